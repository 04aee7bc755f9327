"""The choice of the decay β, on a range taken from the data."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hawkesviz import checks, work
from hawkesviz.estimators.design import Design
from hawkesviz.estimators.screening import screened_gain
from hawkesviz.events.paths import Paths

GRID_RATIO = 4.0
REFINEMENTS = 4
ENOUGH_EVENTS, ENOUGH_A_ROW = 150_000, 1_500  # Far more would only slow the search, so it skips paths.
EVIDENCE = 5.0  # the log-likelihood that edges must add before they say anything of the decay


def given_decay(decay: Any) -> float | None:
    """The checked number, or None for "auto". So is NaN, the `decay_` of a fit that found no edge."""
    if isinstance(decay, float) and np.isnan(decay):
        return None
    if isinstance(decay, str) and decay == "auto":
        return None
    return checks.number('decay, unless it is "auto",', decay)


def choose_decay(samples: Sequence[Paths], allowed: np.ndarray) -> float:
    """The one decay at which sparse networks of `allowed` edges, one a sample, are likeliest."""
    enough = max(ENOUGH_EVENTS, ENOUGH_A_ROW * samples[0].n_components * len(samples))
    stride = max(sum(paths.n_events for paths in samples) // enough, 1)
    samples = [paths[::stride] for paths in samples]

    def loss(decay: float) -> float:
        return -sum(screened_gain(Design(paths, decay), allowed) for paths in samples)

    return _minimise(loss, _grid(max(samples, key=lambda paths: paths.n_events)))


def _grid(paths: Paths) -> np.ndarray:
    """Logs of decays, from a memory as long as a path to one as short as the briefest gaps between events."""
    gaps = np.diff(paths.times)[np.diff(paths.owners) == 0]
    longest = paths.end_times.max()
    gaps = gaps[gaps > 1e-12 * longest]
    ratio = max(longest / np.quantile(gaps, 0.01) if len(gaps) else 0, GRID_RATIO**2)
    return np.linspace(
        0, np.log(ratio), 1 + int(np.ceil(np.log(ratio) / np.log(GRID_RATIO) - 1e-6))
    ) - np.log(longest)


def _minimise(loss: Callable[[float], float], grid: np.ndarray) -> float:
    """Scan a grid of log decays, then close in on the least loss by parabolas through the best point."""
    losses: dict[float, float] = {}

    def measure(point: float) -> None:
        with work.step("Choosing the decay", len(losses), len(grid) + REFINEMENTS):
            losses[point] = loss(float(np.exp(point)))

    for point in grid:
        measure(point)
    for _ in range(REFINEMENTS + 1):
        points = np.array(sorted(losses))
        values = np.array([losses[point] for point in points])
        if values.min() > -EVIDENCE:  # no edges at any decay: nothing speaks for one of them
            return float(np.exp(grid.mean()))
        best = int(values.argmin())
        if best in (0, len(points) - 1):
            return float(np.exp(points[best]))
        widths, rises = (
            points[[best - 1, best + 1]] - points[best],
            values[[best - 1, best + 1]] - values[best],
        )
        slopes = rises / widths
        vertex = points[best] + (slopes[1] * widths[0] - slopes[0] * widths[1]) / (
            2 * (slopes[1] - slopes[0])
        )
        if len(losses) == len(grid) + REFINEMENTS or (
            np.abs(widths).max() < 0.5 and abs(vertex - points[best]) < 0.01
        ):
            break
        # A point next to the best one would say little, so step a fair way into the wider side instead.
        wider = widths[np.abs(widths).argmax()]
        measure(vertex if abs(vertex - points[best]) > 0.1 * abs(wider) else points[best] + 0.2 * wider)
    return float(np.exp(vertex))
