"""A posterior's kernels and background as Hawkes models."""

from dataclasses import replace

import numpy as np

from hawkesviz.estimators.pooled.posterior import Posterior
from hawkesviz.estimators.pooled.profiles import FLAT
from hawkesviz.estimators.pooled.renewal import never_rests
from hawkesviz.model.background import Background, Profile
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.kernels import NO_TERMS, Terms


def mean_models(posterior: Posterior) -> list[HawkesModel]:
    """Each class's model with every kernel at its posterior mean, but for unlikely inhibition."""
    kernels = posterior.candidates
    kept = (kernels.signs > 0) | (kernels.probabilities.max(axis=1) > 0.5)
    weights, is_edge = weights_of(posterior, kernels.sizes) * kept[:, None], ~kernels.of_population
    return [
        class_model(posterior, code, weights[:, code], is_edge, baseline)
        for code, baseline in enumerate(posterior.parameters.rows[..., 0])
    ]


def weights_of(posterior: Posterior, sizes: np.ndarray) -> np.ndarray:
    """From sizes, kernels by classes."""
    kernels = posterior.candidates
    return sizes * (kernels.signs * posterior.units[kernels.pairs])[:, None]


def class_model(
    posterior: Posterior, code: int, weights: np.ndarray, is_edge: np.ndarray, baseline: np.ndarray
) -> HawkesModel:
    kernels, size, paths = posterior.candidates, len(baseline), posterior.paths[code]
    inputs = posterior.knowledge.inputs
    baseline = np.where(inputs, posterior.counts[code] / posterior.durations[code], baseline)

    def terms(chosen: np.ndarray) -> Terms:
        chosen = chosen & (weights != 0) & ~inputs[kernels.targets]
        return posterior.dictionary.terms(*kernels[chosen].pairs, kernels.shapes[chosen], weights[chosen])[0]

    edges, adjacency = terms(is_edge), np.zeros((size, size))
    np.add.at(adjacency, (edges.targets, edges.sources), edges.weights)
    decay, shapes = posterior.decay, NO_TERMS
    if len(edges):
        # The commonest exponential is the model's own, so that the paper's model comes out as just that.
        cells = edges.targets * size + edges.sources
        plain = edges.exponential & (np.bincount(cells)[cells] == 1)
        if decay is None and plain.any():
            means, counts = np.unique(edges.means[plain], return_counts=True)
            decay = 1 / means[counts.argmax()]
        shapes = edges[~(plain & np.isclose(edges.means * (decay or 0), 1, rtol=1e-9))]
        shapes = shapes.scaled(1 / adjacency[shapes.targets, shapes.sources])
    background = _background(posterior, code)
    return HawkesModel(
        baseline,
        adjacency,
        decay,
        background,
        paths.components,
        paths.time_unit,
        shapes,
        terms(~is_edge),
        marks=posterior.marks,
        renewal=posterior.renewal,
        endless=posterior.renewal and never_rests(paths),
        inputs=tuple(np.flatnonzero(inputs)),
    )


def _background(posterior: Posterior, code: int) -> Background | None:
    """Without the factors that came out flat."""
    factors, (gain_sd, own_gain_sd) = [], np.sqrt(posterior.parameters.variances)
    for factor, (own, _) in zip(posterior.background.factors, posterior.factors, strict=True):
        values = posterior.parameters.values[..., own]
        factors.append(replace(factor, values=values[code]) if np.ptp(values) > FLAT else None)
    course, profiles = factors[0] or Profile([0], [1]), tuple(filter(None, factors[1:]))
    if not (factors[0] or profiles or gain_sd or own_gain_sd):
        return None
    return Background(
        course.knots,
        course.values,
        gain_sd,
        own_gain_sd,
        profiles,
        posterior.background.epoch if profiles else None,
    )
