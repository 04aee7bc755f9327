"""A model-free look at one edge, against what a Hawkes model says that it should look like.

Paths are cut into equal windows and binned, and the target's curve is regressed on the source's. The
kernel's diagonals average to a lag profile. That holds the whole response, with its echoes through the
network, and not just the direct kernel: so it is compared with the same profile on simulated paths.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order

from hawkesviz import checks, work
from hawkesviz.estimators.base import component_index, positions
from hawkesviz.events.paths import Paths
from hawkesviz.model.features import Points, event_points, features, grouped, integrals
from hawkesviz.model.hawkes import HawkesMixture, HawkesModel
from hawkesviz.model.kernels import POPULATION, Terms
from hawkesviz.model.likelihood import background_of
from hawkesviz.model.recordings import joined

LEVEL = 0.95
MIN_EVENTS = 20
BINS = (6, 25)  # the fewest and the most in a window
SIMULATED_EVENTS = 500_000  # If the band's data sets would hold more, fewer are simulated and recombined.
BLOCKS = 128  # the most that a data set is cut into for that
DEGREES = 600  # of freedom, (copies - 1) × blocks. The band's width then errs by about 3%.
MEMORIES = 20  # A block within a path is this many times as long as a window and as any kernel's mean.


@dataclass(frozen=True, eq=False)
class LagProfile:
    """The extra rate of the target at each lag after an event of the source, and the model's band for it."""

    source: str
    target: str
    edges: np.ndarray  # of the bins in a window
    kernel: np.ndarray  # [source's bin, target's bin], in events of the target per unit of time
    lags: np.ndarray
    profile: np.ndarray
    expected: np.ndarray  # the mean profile under the model
    lower: np.ndarray  # under the model, 95% of profiles stay within these bounds at all lags at once
    upper: np.ndarray
    pvalue: float
    n_windows: int
    sign: int  # of the model's edge: 1 if it excites, -1 if it inhibits, 0 if there is none
    delay: float  # its median lag, or NaN

    @property
    def in_model(self) -> bool:
        return self.sign != 0

    @property
    def outside(self) -> np.ndarray:
        """At which lags the profile is outside the band."""
        return (self.profile < self.lower) | (self.profile > self.upper)

    @property
    def leaves_band(self) -> bool:
        return bool(self.outside.any())

    def to_frame(self) -> pd.DataFrame:
        """A row a lag."""
        columns = ("profile", "expected", "lower", "upper", "outside")
        table = {"source": self.source, "target": self.target, "lag": self.lags}
        return pd.DataFrame(table | {name: getattr(self, name) for name in columns})


@dataclass(frozen=True)
class _Windows:
    """Each path is cut from its start into `counts[path]` windows, each of `bins` bins."""

    length: float
    bins: int
    counts: np.ndarray


def lag_profile(
    paths: Paths,
    model: Any,
    source: str | int,
    target: str | int,
    *,
    label: Any = None,
    refit: bool = True,
    n_simulations: int = 199,
    seed: int = 0,
) -> LagProfile:
    """Measure one edge's kernel with no model assumed, and check whether a model could have made it.

    Parameters
    ----------
    paths : the recordings to check against.
    model : a `HawkesModel` or a fitted estimator.
    source, target : the edge's ends, each a name or an index in `paths`.
    label : with a classifier, the class to check.
    refit : whether the band keeps the model's edges, kernels and background but takes their sizes from
        `paths`, so that a weight that a penalty has shrunk is not mistaken for a wrong shape.
    n_simulations, seed : how many data sets are simulated from the model to make the band, and their seed.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> weights = [[0, 0], [0.6, 0]]
    >>> late = hz.custom_scenario([weights], baseline=1, decay=1, kernel="delayed").simulate(100, end_time=5)
    >>> hz.lag_profile(late, hz.HawkesModel(1, weights, decay=1), source=0, target=1).leaves_band
    True
    """
    model, matched = _one_class(paths, model, label)
    source, target = _index(paths, matched, "source", source), _index(paths, matched, "target", target)
    paths = matched
    n_simulations = checks.integer("n_simulations", n_simulations, 19)
    random = np.random.default_rng(checks.integer("seed", seed, 0))
    seeds = random.integers(2**31, size=n_simulations)
    for component in (source, target):
        if (count := np.count_nonzero(paths.kinds == component)) < MIN_EVENTS:
            name = paths.components[component]
            raise ValueError(f"A lag profile needs {MIN_EVENTS} events of {name!r}, but there are {count}.")
    windows = _cut(paths.end_times, _pace(model, paths, source, target))
    # Later lags rest on few cells of the kernel. Earlier ones show feedback and common causes.
    lags = np.arange(1 if source == target else -(windows.bins // 4), windows.bins // 2 + 1)
    whole = _moments(paths, source, target, windows, np.zeros(1, np.int64))[0]
    kernel, profile = _regress(whole, source == target, windows, lags)

    small, kept = _upstream(_refit(model, paths) if refit else model, source, target)
    first, second = np.searchsorted(kept, (source, target))
    blocks = _blocks(windows, small)
    n_events = np.bincount(paths.kinds, minlength=paths.n_components)[kept].sum()
    n_copies = min(max(SIMULATED_EVENTS // n_events, 1 + DEGREES // len(blocks)), n_simulations)
    if n_copies == n_simulations:
        blocks = blocks[:1]

    def simulate(seed: int) -> np.ndarray:
        sample = small.simulate(len(paths), paths.end_times, int(seed))
        return _moments(sample, first, second, windows, blocks)

    copies = np.array(work.parallel(simulate, seeds[:n_copies], "Simulating the band"))

    def profile_of(moments: np.ndarray) -> np.ndarray:
        return _regress(moments, source == target, windows, lags)[1]

    if n_copies == n_simulations:
        simulated = np.array([profile_of(copy[0]) for copy in copies])
    else:
        simulated = _recombined(copies, profile_of, n_simulations, random)
    width = windows.length / windows.bins
    return LagProfile(
        paths.components[source],
        paths.components[target],
        np.arange(windows.bins + 1) * width,
        kernel,
        lags * width,
        profile,
        *_band(simulated, profile),
        int(windows.counts.sum()),
        int(np.sign(model.adjacency[target, source])),
        model.edges.between(source, target).median_lag(),
    )


def _one_class(paths: Paths, fitted: Any, label: Any) -> tuple[HawkesModel, Paths]:
    model = getattr(fitted, "model_", fitted)
    if isinstance(model, HawkesMixture):
        classes = np.asarray(getattr(fitted, "classes_", range(len(model.models)))).tolist()
        if label is None or (code := positions([label], classes)[0]) < 0:
            raise ValueError(f"label must name the class to check, one of {classes}, not {label!r}.")
        model = model.models[code]
    if not isinstance(model, HawkesModel):
        raise ValueError("model must be a HawkesModel or a fitted estimator.")
    paths = model.visible(paths)
    if label is None:
        return model, joined(paths)
    if paths.labels is None or not (own := positions(paths.labels, [label]) == 0).any():
        raise ValueError(f"No path has the label {label!r}.")
    return model, paths[own]


def _index(given: Paths, matched: Paths, role: str, component: str | int) -> int:
    """A position counts among the components of the `given` paths, which the model may order otherwise."""
    if not isinstance(component, str):
        component = given.components[component_index(given.components, role, component)]
    return component_index(matched.components, role, component)


def _pace(model: HawkesModel, paths: Paths, source: int, target: int) -> float:
    """The decay that the bins should resolve: the edge's, or else the model's, or else the source's rate."""
    if len(own := model.edges.between(source, target)):
        return own.nearest_decay()
    if model.decay is not None:
        return model.decay
    if len(model.edges):
        return model.edges.nearest_decay()
    return float(np.count_nonzero(paths.kinds == source) / paths.end_times.sum())


def _cut(end_times: np.ndarray, decay: float) -> _Windows:
    """Windows that resolve the kernel, are numerous enough for the regression and leave little time out."""
    typical = np.quantile(end_times, 0.5, weights=end_times, method="inverted_cdf")
    # In units of a typical path, and rounded, so that the data's unit of time cannot tip a choice.
    lengths = np.round(end_times / typical, 12)
    cells = max(round(typical * decay / 0.6, 6), BINS[1])  # The kernel about halves from a bin to the next.
    most = int(np.clip(np.sqrt(lengths.sum() * cells / 4), *BINS))  # four windows for each coefficient
    pieces = max(round(cells / most), 1)
    while True:
        counts = np.floor(lengths * pieces + 1e-9).astype(np.int64)
        if counts.sum() >= max(0.8 * lengths.sum() * pieces, 3 * BINS[0]):
            return _Windows(typical / pieces, int(np.clip(round(cells / pieces), BINS[0], most)), counts)
        pieces += 1 + pieces // 10


def _blocks(windows: _Windows, model: HawkesModel) -> np.ndarray:
    """The first windows of runs that are independent, or so long that their borders do not matter."""
    firsts, background = windows.counts.cumsum() - windows.counts, model.process.background
    total = windows.counts.sum()
    cuts = np.arange(BLOCKS) * total // BLOCKS
    length = int(MEMORIES * max(model.process.terms.means.max(initial=0) / windows.length, 1))
    if background.gain_sd or background.own_gain_sd:  # A gain ties all of a path together.
        length = total
    owners = np.searchsorted(firsts, cuts, side="right") - 1
    return np.unique(cuts - (cuts - firsts[owners]) % length)


def _recombined(
    copies: np.ndarray, statistic: Callable[[np.ndarray], np.ndarray], count: int, random: np.random.Generator
) -> np.ndarray:
    """A statistic of the moments of `count` data sets, which take each block from a copy drawn at random."""
    n_copies, n_blocks = copies.shape[:2]
    choices = random.integers(n_copies, size=(count, n_blocks))
    drawn = np.array([statistic(copies[chosen, range(n_blocks)].sum(axis=0)) for chosen in choices])
    # About the mean of c copies, draws have (c - 1) / c of a data set's variance, and new data (c + 1) / c.
    mean = drawn.mean(axis=0)
    return mean + (drawn - mean) * np.sqrt((n_copies + 1) / (n_copies - 1))


def _moments(paths: Paths, source: int, target: int, windows: _Windows, blocks: np.ndarray) -> np.ndarray:
    """For each block, Σ z zᵀ over its windows. z holds the source's counts by bin, the target's, and 1."""
    bins, width = windows.bins, windows.length / windows.bins
    events = np.flatnonzero((paths.kinds == source) | (paths.kinds == target))
    owner = np.searchsorted(paths.offsets, events, side="right") - 1
    # Times on a clock's ticks often fall on the edges of bins, where rounding must not decide.
    window, cell = np.divmod((paths.times[events] / width + 1e-7).astype(np.int64), bins)
    used = window < windows.counts[owner]
    # A row for each window that holds an event: memory follows the events, however long the silences.
    starts = np.flatnonzero(np.diff(owner[used], prepend=-1) | np.diff(window[used], prepend=-1))
    column = (cell + bins * (paths.kinds[events] != source))[used]
    number = (window + (windows.counts.cumsum() - windows.counts)[owner])[used]
    # Each block has columns of its own, so that one product serves all.
    size = 2 * bins
    column += size * (np.searchsorted(blocks, number, side="right") - 1)
    shape = len(starts), size * len(blocks)
    curves = sparse.csr_array((np.ones(len(column)), column, np.r_[starts, len(column)]), shape)
    products, moments = (curves.T @ curves).tocoo(), np.zeros((len(blocks), size + 1, size + 1))
    moments[products.row // size, products.row % size, products.col % size] = products.data
    moments[:, -1, :-1] = moments[:, :-1, -1] = np.bincount(column, minlength=shape[1]).reshape(-1, size)
    moments[:, -1, -1] = np.diff(blocks, append=windows.counts.sum())
    return moments


def _regress(
    moments: np.ndarray, on_itself: bool, windows: _Windows, lags: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares kernel and its profile. Counts have a flat spectrum: truncating would lose signal."""
    bins, width = windows.bins, windows.length / windows.bins
    sums, count = moments[-1, :-1], moments[-1, -1]
    products = moments[:-1, :-1] - np.outer(sums, sums) / count
    gram = products[:bins, :bins] + 0.01 * np.eye(bins)  # A trace of ridge, for bins with no event.
    if on_itself:
        # A curve explains itself, so each bin is regressed on the earlier ones: gram = L D Lᵀ gives I - L⁻¹.
        factor = np.linalg.cholesky(gram)
        kernel = np.triu(-np.linalg.inv(factor / factor.diagonal()).T, 1) / width
    else:
        kernel = np.linalg.solve(gram, products[:bins, bins:]) / width
    # A row of the kernel is as precise as its bin is busy.
    weights = np.broadcast_to(gram.diagonal()[:, None], kernel.shape)
    diagonal = (np.arange(bins) - np.arange(bins)[:, None] + bins).ravel()
    totals, norms = (
        np.bincount(diagonal, cells.ravel())[lags + bins] for cells in (kernel * weights, weights)
    )
    return kernel, totals / norms


def _refit(model: HawkesModel, paths: Paths) -> HawkesModel:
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


def _upstream(model: HawkesModel, source: int, target: int) -> tuple[HawkesModel, np.ndarray]:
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
    )
    return small, kept


def _band(simulated: np.ndarray, profile: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The mean, bounds and p-value by the largest standardised deviation over the lags."""
    count, mean = len(simulated), simulated.mean(axis=0)
    floor = 1e-9 * max(np.abs(profile).max(), np.abs(simulated).max()) + 1e-100
    squares = (simulated - mean) ** 2
    spread = np.sqrt(squares.sum(axis=0) / (count - 1)) + floor
    # Each simulation is measured against the others, as the data are, or the band would be too narrow.
    ratio = count / (count - 1)
    others = np.sqrt(np.maximum(squares.sum(axis=0) - ratio * squares, 0) / (count - 2)) + floor
    largest = np.sort((ratio * np.sqrt(squares) / others).max(axis=1))
    reach = largest[int(np.ceil(LEVEL * (count + 1) - 1e-9)) - 1] * spread
    beyond = np.count_nonzero(largest >= (np.abs(profile - mean) / spread).max())
    return mean, mean - reach, mean + reach, (1 + int(beyond)) / (count + 1)
