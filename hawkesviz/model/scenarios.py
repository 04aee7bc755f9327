"""The paper's two three-class scenarios, rebuilt from its summary figures and extended to any size."""

import json
from functools import lru_cache
from importlib.resources import files

import numpy as np

from hawkesviz import checks, work
from hawkesviz.model.background import Background, Profile
from hawkesviz.model.hawkes import HawkesMixture, HawkesModel

SIZES = (10, 25, 50)  # the paper's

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


def scenario(
    number: int,
    n_components: int = 25,
    decay: float = 3.0,
    stimulus: float = 0.0,
    gain_sd: float = 0.0,
    end_time: float = 5.0,
) -> HawkesMixture:
    """Scenario 1 (diagonal blocks that move between classes) or 2 (random edges whose weights move).

    The other arguments go to `confounded_background`.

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
    baseline = np.full(size, np.interp(full, SIZES, _TOTAL_BASELINES[number]) / full)
    background = confounded_background(stimulus, gain_sd, end_time)
    return HawkesMixture([HawkesModel(baseline, adjacency, decay, background) for adjacency in adjacencies])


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
