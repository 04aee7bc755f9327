"""The model from which a lag profile's band is simulated: refitted, and cut down to what can matter."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.features import features, integrals
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.kernels import POPULATION, Terms
from hawkesviz.model.likelihood import background_of
from hawkesviz.model.points import Points, event_points, grouped


def refitted(model: HawkesModel, paths: Paths) -> HawkesModel:
    """The baselines and the weights on the model's own edges by maximum likelihood, found by EM.

    Shared activity is scaled with the baseline. EM needs causes that add up, so it skips inhibited targets.
    """
    size, process, events = model.n_components, model.process, event_points(paths)
    backgrounds, totals = background_of(process, paths)
    order, starts = grouped(paths.kinds, size)
    levels, adjacency = np.ones(size), model.adjacency.copy()

    def refit_row(target: int) -> None:
        edges, shared = (terms[terms.targets == target] for terms in (model.edges, model.shared))
        sources, columns = np.unique(edges.sources, return_inverse=True)
        terms, columns = Terms.join([shared, edges]), np.r_[np.zeros(len(shared), int), 1 + columns]
        own = order[starts[target] : starts[target + 1]]
        # Each cause's rate at the target's events, and the number of events that it is expected to cause.
        causes = features(paths, Points(*(field[own] for field in events)), terms, columns, 1 + len(sources))
        expected = integrals(paths, terms, columns, 1 + len(sources)).sum(axis=0)
        causes[:, 0] += backgrounds[own]
        expected[0] += totals[target]
        factors = np.ones(len(expected))
        for _ in range(100):
            work.checkpoint()
            change = (1 / np.maximum(causes @ factors, 1e-300)) @ causes / np.maximum(expected, 1e-300)
            factors *= change
            if (factors * expected * (change - 1) ** 2).max() < 1e-4:  # a hundredth of a standard error
                break
        levels[target] = factors[0]
        adjacency[target, sources] *= factors[1:]

    work.parallel(
        refit_row,
        np.setdiff1d(np.flatnonzero(np.diff(starts) * process.explained), process.inhibited).tolist(),
    )
    shared = model.shared.scaled(levels[model.shared.targets])
    return replace(model, baseline=model.baseline * levels, adjacency=adjacency, shared=shared)


def upstream(model: HawkesModel, source: int, target: int) -> tuple[HawkesModel, np.ndarray]:
    """The model on the pair and all that acts on it, however indirectly. The rest cannot matter."""
    terms, acts = model.process.terms, np.zeros(model.adjacency.shape, bool)
    acts[terms.targets, terms.sources] = True
    acts[terms.targets[terms.sources == POPULATION]] = True
    acts |= model.renewal  # Any event then ends the effects of the others.
    graph = sparse.csr_array(acts)
    kept = np.union1d(
        *(breadth_first_order(graph, end, return_predecessors=False) for end in (source, target))
    )

    def renumbered(terms: Terms) -> Terms:
        of_all = terms.sources == POPULATION
        inside = np.isin(terms.targets, kept) & (np.isin(terms.sources, kept) | of_all)
        sources = np.where(of_all, POPULATION, np.searchsorted(kept, terms.sources))
        return replace(terms, targets=np.searchsorted(kept, terms.targets), sources=sources)[inside]

    marks = model.marks
    if marks is not None and marks.kinds is not None:
        places = np.where(np.isin(marks.kinds, kept), np.searchsorted(kept, marks.kinds), len(kept))
        marks = replace(marks, kinds=places)
    small = HawkesModel(
        model.baseline[kept],
        model.adjacency[np.ix_(kept, kept)],
        model.decay,
        model.background and model.background.of(kept),
        kernels=renumbered(model.kernels),
        shared=renumbered(model.shared),
        marks=marks,
        inputs=tuple(map(str, np.flatnonzero(~model.process.explained[kept]))),
        renewal=model.renewal,
        endless=model.endless,
    )
    return small, kept
