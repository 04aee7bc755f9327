"""Events into windows. All times here are whole ticks, so that no event crosses an edge by rounding."""

from dataclasses import dataclass

import numpy as np

from hawkesviz.events import zones
from hawkesviz.events.clocks import Calendar

MAX_WINDOWS = 2_000_000
MAX_CUT_EVENTS = 100_000_000


@dataclass(frozen=True)
class Pieces:
    """Windows, and the events in them."""

    starts: np.ndarray
    ends: np.ndarray
    sources: np.ndarray  # the trial or the recording that each window comes from
    events: np.ndarray | slice  # which events are kept; one is repeated where windows overlap
    owners: np.ndarray  # the window of each of these


@dataclass(frozen=True)
class Grid:
    """Edges at whole numbers of widths from an origin. With a zone, they are on its wall clock."""

    width: int
    origin: int = 0
    zone: Calendar | None = None
    second: int = 1  # in ticks

    def edge(self, numbers: np.ndarray) -> np.ndarray:
        edges = self.origin + numbers * self.width
        if self.zone is None:
            return edges
        return zones.first_shown(self.zone, edges // self.second).astype(np.int64) * self.second

    def number(self, times: np.ndarray) -> np.ndarray:
        """Of the last edge at or before each time."""
        numbers = (times - self.origin) // self.width
        if self.zone is None:
            return numbers
        near = np.arange(numbers.min() - 1, numbers.max() + 2)  # An offset is less than a width.
        return near[np.searchsorted(self.edge(near), times, side="right") - 1]


def by_time(times: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Pieces:
    """Each window takes the events within it. One on the edge between two windows goes to the later."""
    order = np.argsort(times, kind="stable")
    ordered = times[order]
    first = np.searchsorted(ordered, starts)
    sizes = np.searchsorted(ordered, ends + ~np.isin(ends, starts)) - first
    if sizes.sum() > MAX_CUT_EVENTS:
        raise ValueError(
            f"The windows overlap and hold {sizes.sum():,} events; the limit is {MAX_CUT_EVENTS:,}."
        )
    owners = np.repeat(np.arange(len(starts)), sizes)
    events = order[np.arange(len(owners)) + (first - sizes.cumsum() + sizes)[owners]]
    return Pieces(starts, ends, np.arange(len(starts)), events, owners)


def by_owner(times: np.ndarray, owners: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Pieces:
    """Each window keeps those of its own events that lie within it."""
    inside = np.flatnonzero((times >= starts[owners]) & (times <= ends[owners]))
    return Pieces(starts, ends, np.arange(len(starts)), inside, owners[inside])


def by_grid(
    times: np.ndarray, owners: np.ndarray, starts: np.ndarray, ends: np.ndarray, grid: Grid
) -> Pieces:
    """Split each recording at the grid's edges."""
    first = grid.number(starts)
    counts = grid.number(ends - 1) - first + 1
    if (total := counts.sum(dtype=float)) > MAX_WINDOWS:
        raise ValueError(f"This `window` gives {total:,.0f} paths; the limit is {MAX_WINDOWS:,}.")
    before = counts.cumsum() - counts
    sources = np.repeat(np.arange(len(counts)), counts)
    numbers = np.arange(len(sources)) + (first - before)[sources]
    return Pieces(
        np.maximum(grid.edge(numbers), starts[sources]),
        np.minimum(grid.edge(numbers + 1), ends[sources]),
        sources,
        slice(None),
        before[owners] + np.minimum(grid.number(times) - first[owners], counts[owners] - 1),
    )
