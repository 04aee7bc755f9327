"""The paper's two three-class scenarios, rebuilt from its summary figures and extended to any size."""

import json
from dataclasses import replace
from functools import lru_cache
from importlib.resources import files
from typing import Any

import numpy as np

from hawkesviz import checks, work
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import Background, Profile
from hawkesviz.model.hawkes import HawkesMixture, HawkesModel, check_paths
from hawkesviz.model.kernels import Terms

SIZES = (10, 25, 50)  # the paper's
HIDDEN = "hidden"  # the name of the component that causes drift

# Scenario 1 at each of those sizes: class 1's block sizes, their radii, and each class's order of blocks.
_BLOCKS = {
    10: (
        [1, 1, 1, 1, 1, 2, 1, 2],
        [0.34, 0.29, 0.43, 0.40, 0.48, 0.76, 0.21, 0.69],
        ["01234657", "01235476"],
    ),
    25: ([2, 4, 3, 4, 5, 4, 3], [0.52, 0.42, 0.89, 0.44, 0.90, 0.31, 0.57], ["0123546", "0124356"]),
    50: ([8, 4, 10, 7, 6, 7, 8], [0.36, 0.47, 0.90, 0.41, 0.72, 0.27, 0.62], ["1023546", "0134256"]),
}
# Scenario 2 at each size: the number of edges, the spread of their three levels, and each class's norm.
_EDGES = (11, 50, 150)
_SPREADS = (0.68, 0.30, 0.24)
_NORMS = ((1.44, 2.07, 2.55), (1.54, 2.25, 2.77), (1.31, 2.07, 2.42))
_MAX_RADIUS = 0.8

_TOTAL_BASELINES = {1: (6.0, 10.0, 10.0), 2: (6.76, 9.45, 10.25)}
# Smaller networks are the first components of size 10 in this order, which keeps the classes distinct.
_KEPT_FIRST = {1: [5, 6, 7, 4, 8, 9, 3, 2, 1, 0], 2: [5, 4, 8, 3, 0, 6, 9, 7, 1, 2]}

# The shapes that a scenario's edges can have, up to their weight and their unit of time.
_SCALES = 4.0 ** np.arange(5)
KERNELS = {
    "exponential": Terms(0, 0),
    "delayed": Terms(0, 0, rises=16),  # a bump whose standard deviation is a quarter of its delay
    "two_scales": Terms(0, 0, means=[1, 30]),
    "power_law": Terms(0, 0, _SCALES**-0.5, _SCALES),  # falls like lag^-1.5 over two decades
}


def scenario(
    number: int,
    n_components: int = 25,
    decay: float = 3.0,
    stimulus: float = 0.0,
    gain_sd: float = 0.0,
    end_time: float = 5.0,
    *,
    inhibition: float = 0.0,
    kernel: str = "exponential",
    drift: float = 0.0,
    drift_time: float = 2.0,
) -> HawkesMixture:
    """One of the paper's two scenarios, each of which has three classes.

    Parameters
    ----------
    number : 1 for diagonal blocks that move between classes, or 2 for random edges whose weights move.
    n_components : M, from 2.
    inhibition : the share of the edges whose sign is reversed. They are the same edges in every class.
    decay, stimulus, gain_sd, end_time, kernel, drift, drift_time : as in `custom_scenario`.

    Examples
    --------
    >>> round(scenario(1, n_components=25).models[0].spectral_radius, 2)
    0.9
    """
    number = checks.integer("The scenario", number, 1, 2)
    size = checks.integer("n_components", n_components, 2, checks.MAX_COMPONENTS)
    full = max(size, SIZES[0])
    adjacencies = _blocks(full) if number == 1 else _random_edges(full)
    if size < full:
        kept = sorted(_KEPT_FIRST[number][:size])
        adjacencies = adjacencies[:, kept][:, :, kept]
    if inhibition:
        adjacencies = _with_inhibition(adjacencies, inhibition)
    baseline = np.interp(full, SIZES, _TOTAL_BASELINES[number]) / full
    background = stimulus, gain_sd, end_time
    return custom_scenario(
        adjacencies, baseline, decay, *background, kernel=kernel, drift=drift, drift_time=drift_time
    )


def custom_scenario(
    matrices: Any,
    baseline: Any,
    decay: float = 3.0,
    stimulus: float = 0.0,
    gain_sd: float = 0.0,
    end_time: float = 5.0,
    *,
    kernel: str = "exponential",
    drift: float = 0.0,
    drift_time: float = 2.0,
) -> HawkesMixture:
    """Equally likely classes with networks of your own, and with what real recordings add to them.

    Parameters
    ----------
    matrices : the weights, as [class, target, source]. A negative weight inhibits.
    baseline : the rate of unprompted events, a number or one a component.
    decay : β. Whatever the kernel, half of an event's effect has passed after log(2) / β.
    stimulus : the share of the baseline's events that fall in one burst, at the same time on every path.
    gain_sd : the standard deviation of a factor that makes some paths busier than others.
    end_time : the length of the paths. The stimulus comes at 0.4 of it.
    kernel : the shape of every edge: "exponential", "delayed", "two_scales" or "power_law".
    drift : the share of the baseline that wanders, alike in all components and differently on each path.
        Its cause is one more component, the last, which is named "hidden". `without_hidden` takes it out.
    drift_time : about how long a rise of the drift lasts.

    Examples
    --------
    >>> truth = custom_scenario([[[0, 0.5], [-0.2, 0]]], baseline=1, kernel="delayed", drift=0.5)
    >>> paths = truth.simulate(10, end_time=5)
    >>> paths.components
    ['0', '1', 'hidden']
    """
    matrices = checks.finite("matrices", matrices)
    if matrices.ndim != 3:
        raise ValueError(
            f"matrices must hold a square matrix for each class, but has shape {matrices.shape}."
        )
    if kernel not in list(KERNELS):
        raise ValueError(f"kernel must be one of {', '.join(KERNELS)}, not {kernel!r}.")
    background = confounded_background(stimulus, gain_sd, end_time)
    models = [HawkesModel(baseline, matrix, decay, background) for matrix in matrices]
    if kernel != "exponential":
        models = [_with_kernel(model, KERNELS[kernel], decay) for model in models]
    if drift:
        models = [_with_drift(model, drift, drift_time) for model in models]
    return HawkesMixture(models)


def without_hidden(paths: Paths) -> Paths:
    """Paths of a scenario with drift as they would be recorded, that is, without the drift's hidden source.

    Parameters
    ----------
    paths : simulated from `scenario` or `custom_scenario`. Those with no hidden source stay as they are.

    Examples
    --------
    >>> without_hidden(scenario(1, n_components=3, drift=0.5).simulate(10, end_time=5)).components
    ['0', '1', '2']
    """
    check_paths(paths)
    if paths.components[-1] != HIDDEN:
        return paths
    seen = paths.kinds < paths.n_components - 1
    events = paths.owners[seen], paths.kinds[seen], paths.times[seen]
    return Paths.from_events(*events, paths.end_times, paths.components[:-1], labels=paths.labels)


def _with_inhibition(adjacencies: np.ndarray, share: float) -> np.ndarray:
    """A larger share keeps the inhibitory edges of a smaller one."""
    if checks.number("inhibition", share, zero=True) > 1:
        raise ValueError(f"inhibition is a share of the edges and must be at most 1, not {share}.")
    cells = np.random.default_rng(0).permutation(np.argwhere(adjacencies.any(axis=0)))
    targets, sources = cells[: round(share * len(cells))].T
    signed = adjacencies.copy()
    signed[:, targets, sources] = 0 - signed[:, targets, sources]  # A bare minus would write -0.0.
    return signed


def _with_kernel(model: HawkesModel, shape: Terms, decay: float) -> HawkesModel:
    targets, sources = np.nonzero(model.adjacency)
    weights, means = shape.weights / shape.weights.sum(), shape.means * shape.nearest_decay() / decay
    return replace(model, kernels=Terms(targets[:, None], sources[:, None], weights, means, shape.rises))


def _with_drift(model: HawkesModel, share: float, duration: float) -> HawkesModel:
    """Each hidden event lifts all rates for about `duration`, in place of a `share` of their baselines."""
    if checks.number("drift", share, zero=True) >= 1:
        raise ValueError(f"drift is a share of the baseline and must be below 1, not {share}.")
    size = model.n_components
    rate = 1 / (2 * checks.number("drift_time", duration))  # so that the lift's sd equals its mean
    adjacency = np.pad(model.adjacency, (0, 1))
    adjacency[:size, size] = share * model.baseline / rate
    return replace(
        model,
        baseline=np.r_[(1 - share) * model.baseline, rate],
        adjacency=adjacency,
        components=[*model.names, HIDDEN],
        kernels=Terms.join([model.kernels, Terms(np.arange(size), size, means=duration)]),
    )


def confounded_background(stimulus: float, gain_sd: float, end_time: float = 5.0) -> Background | None:
    """The share `stimulus` of background events falls in a bump at 0.4 × `end_time`, and gains vary."""
    if checks.number("stimulus", stimulus, zero=True) >= 1:
        raise ValueError(f"stimulus is a share of the background and must be below 1, not {stimulus}.")
    if not stimulus:
        return Background(gain_sd=gain_sd) if gain_sd else None
    offsets = np.linspace(-4, 4, 25)
    knots = np.r_[0, 0.4 + 0.07 * offsets, 1] * checks.number("end_time", end_time)
    bump = np.r_[0, np.exp(-(offsets**2) / 2), 0]
    return Background(
        knots, 1 - stimulus + stimulus * bump / (bump @ Profile(knots, bump).knot_weights), gain_sd
    )


def _blocks(size: int) -> np.ndarray:
    """The blocks of the paper's nearest size, stretched."""
    nearest = min(SIZES, key=lambda anchor: abs(anchor - size))
    widths, radii, orders = _BLOCKS[nearest]
    widths = np.diff(np.round(np.r_[0, np.cumsum(widths)] * size / nearest)).astype(int).tolist()
    adjacencies = np.zeros((3, size, size))
    for adjacency, order in zip(adjacencies, ["01234567"[: len(widths)], *orders], strict=True):
        start = 0
        for block in map(int, order):
            stop = start + widths[block]
            adjacency[start:stop, start:stop] = radii[block] / widths[block]
            start = stop
    return adjacencies


@lru_cache(maxsize=4)
def _random_edges(size: int) -> np.ndarray:
    """The edges of the paper's next smaller size, and for each further component a few of its own."""
    anchor = max(anchor for anchor in SIZES if anchor <= size)
    stored = json.loads(files(__package__).joinpath("scenario2_edges.json").read_text())
    targets, sources, first_levels = np.array(stored[str(anchor)]).T
    levels = np.full((size, size), -1)
    levels[targets, sources] = first_levels
    edges = np.round(
        np.interp(range(size + 1), SIZES, _EDGES) * np.maximum(np.arange(size + 1) / SIZES[-1], 1)
    )
    for new in range(anchor, size):
        random = np.random.default_rng(new)
        for other in random.choice(new, int(edges[new + 1] - edges[new]), replace=False):
            levels[(new, other) if random.random() < 0.5 else (other, new)] = random.integers(3)
    spread = np.interp(size, SIZES, _SPREADS)
    adjacencies = np.array([(levels >= 0) * (1 + spread * ((levels + turn) % 3 - 1)) for turn in range(3)])
    for adjacency, norms in zip(adjacencies, _NORMS, strict=True):
        adjacency *= (
            np.interp(size, SIZES, norms) * max(size / SIZES[-1], 1) ** 0.5 / np.linalg.norm(adjacency)
        )
    with work.serial_blas():
        radius = np.abs(np.linalg.eigvals(adjacencies)).max()
    return (adjacencies * _MAX_RADIUS / max(radius, _MAX_RADIUS)).round(3)
