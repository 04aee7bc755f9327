"""A model-free look at one edge, against what a Hawkes model says that it should look like.

A lag profile holds the target's whole response to the source, with its echoes through the network, and not
just the direct kernel: so it is compared with the same profile on simulated paths.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz import checks, work
from hawkesviz.estimators.base import positions
from hawkesviz.evaluation.null_model import refitted, upstream
from hawkesviz.evaluation.response import Windows, block_moments, cut_windows, regress
from hawkesviz.events.components import component_index
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesMixture, HawkesModel
from hawkesviz.model.recordings import joined

LEVEL = 0.95
MIN_EVENTS = 20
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
    windows = cut_windows(paths.end_times, _pace(model, paths, source, target))
    # Later lags rest on few cells of the kernel. Earlier ones show feedback and common causes.
    lags = np.arange(1 if source == target else -(windows.bins // 4), windows.bins // 2 + 1)
    whole = block_moments(paths, source, target, windows, np.zeros(1, np.int64))[0]
    kernel, profile = regress(whole, source == target, windows, lags)

    small, kept = upstream(refitted(model, paths) if refit else model, source, target)
    first, second = np.searchsorted(kept, (source, target))
    blocks = _blocks(windows, small)
    n_events = np.bincount(paths.kinds, minlength=paths.n_components)[kept].sum()
    n_copies = min(max(SIMULATED_EVENTS // n_events, 1 + DEGREES // len(blocks)), n_simulations)
    if n_copies == n_simulations:
        blocks = blocks[:1]
    # Many copies give enough degrees of freedom with few blocks, each of which costs a matrix in every copy.
    blocks = blocks[:: max((n_copies - 1) * len(blocks) // (2 * DEGREES), 1)]

    def simulate(seed: int) -> np.ndarray:
        sample = small.simulate(len(paths), paths.end_times, int(seed))
        return block_moments(sample, first, second, windows, blocks)

    copies = np.array(work.parallel(simulate, seeds[:n_copies], "Simulating the band"))

    def profile_of(moments: np.ndarray) -> np.ndarray:
        return regress(moments, source == target, windows, lags)[1]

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


def _blocks(windows: Windows, model: HawkesModel) -> np.ndarray:
    """The first windows of runs that are independent, or so long that their borders do not matter."""
    firsts, background = windows.counts.cumsum() - windows.counts, model.process.background
    total = windows.counts.sum()
    cuts = np.arange(BLOCKS) * total // BLOCKS
    length = int(MEMORIES * max(model.process.terms.means.max(initial=0) / windows.length, 1))
    if background.has_gains:  # A gain ties all of a path together.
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
