"""Events into windows. All times here are whole ticks, so that no event crosses an edge by rounding."""

from dataclasses import dataclass

import numpy as np

MAX_WINDOWS = 2_000_000
MAX_CUT_EVENTS = 100_000_000


@dataclass(frozen=True)
class Cut:
    """Windows, and the events in them."""

    starts: np.ndarray
    ends: np.ndarray
    sources: np.ndarray  # the trial or the recording that each window comes from
    events: np.ndarray | slice  # which events are kept; one is repeated where windows overlap
    owners: np.ndarray  # the window of each of these


def by_time(times: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Cut:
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
    return Cut(starts, ends, np.arange(len(starts)), events, owners)


def by_owner(times: np.ndarray, owners: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Cut:
    """Each window keeps those of its own events that lie within it."""
    inside = np.flatnonzero((times >= starts[owners]) & (times <= ends[owners]))
    return Cut(starts, ends, np.arange(len(starts)), inside, owners[inside])


def into_windows(
    times: np.ndarray, owners: np.ndarray, starts: np.ndarray, ends: np.ndarray, width: int, origin: int
) -> Cut:
    """Split each recording wherever a whole number of widths has passed since `origin`."""
    grid = starts - (starts - origin) % width
    counts = -((grid - ends) // width)
    if (total := counts.sum(dtype=float)) > MAX_WINDOWS:
        raise ValueError(f"This `window` gives {total:,.0f} paths; the limit is {MAX_WINDOWS:,}.")
    before = counts.cumsum() - counts
    sources = np.repeat(np.arange(len(counts)), counts)
    edges = grid[sources] + (np.arange(len(sources)) - before[sources]) * width
    windows = before[owners] + np.minimum((times - grid[owners]) // width, counts[owners] - 1)
    return Cut(
        np.maximum(edges, starts[sources]),
        np.minimum(edges + width, ends[sources]),
        sources,
        slice(None),
        windows,
    )


def extents(times: np.ndarray, owners: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each recording's first and last time, both 0 where it has no event."""
    first, last = np.zeros((2, count), times.dtype)
    first[owners] = last[owners] = times
    np.minimum.at(first, owners, times)
    np.maximum.at(last, owners, times)
    return first, last


def plausible_silence(times: np.ndarray, owners: np.ndarray, first: np.ndarray, last: np.ndarray) -> float:
    """A longer silence than this, before the first event or after the last, was not being recorded."""
    spans = (last - first).astype(float)
    gaps = np.diff(np.sort(times - first[owners] + (spans.cumsum() - spans)[owners]))
    return max(gaps.max(), 20 * gaps.mean()) if len(gaps) else 0.0


def on_a_clock(times: np.ndarray, owners: np.ndarray, count: int, end_known: bool) -> bool:
    """Whether numbers seem not to be times since the start of their paths."""
    if not len(times):
        return False
    lead, span = times.min(), np.ptp(times)
    if lead >= 1e8 and lead * len(times) > 50 * span:  # as Unix times are
        return True
    if end_known:
        return False
    if len(times) < 3 * count:
        return bool(lead > 100 * span > 0)
    first, last = extents(times, owners, count)
    if lead > span / 100 > 0 and lead > plausible_silence(times, owners, first, last) > 0:
        return True
    first, last = (edge[np.bincount(owners, minlength=count) > 0] for edge in (first, last))
    in_turn = len(first) > 1 and len(times) >= 20 and (np.sort(first)[1:] >= np.sort(last)[:-1]).all()
    return bool(in_turn or first.sum() > 20 * (last - first).sum() > 0)
