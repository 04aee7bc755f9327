"""Weighted cross-correlograms of all pairs: what a model has left unexplained at each lag.

With n(t) the number of a source's events in a bin of lags before t, the slope of the log-likelihood in an
extra rate of the target over that bin is Σ_events n λ'/λ - ∫ n λ' dt, where λ' is the link's slope. Both
parts are sums of n over weighted points, or ∫ n dt. Under renewal only the latest event of all is counted.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.points import History, Points, bounds, grouped, history

FEWEST_PAIRS = 100  # of events. An edge that is quicker than this many gaps cannot have more events.
FINE, COARSE = 24.0, 1000.0  # lags, in mean gaps of a component, up to which bins are fine and there are bins
LONG = 50_000  # points
CACHED = 1_000_000  # sums that are added to in one pass over the events: they stay in the processor's cache


def lag_bins(paths: Paths, per_octave: int, tick: float = 0.0) -> np.ndarray:
    """Edges from 0 that grow geometrically, from the briefest gaps between events to the longest of use.

    At lags that hold many events of a source an edge is faint, so that one bin an octave will do.
    """
    whole = paths.cut.recordings if paths.cut else paths
    mean_gap = paths.end_times.sum() * paths.n_components / max(paths.n_events, 1)
    longest = min(whole.end_times.max(), COARSE * mean_gap)
    gaps = np.diff(paths.times)[np.diff(paths.owners) == 0]
    gaps = gaps[gaps > 1e-12 * longest]
    if paths.renewal and len(gaps):  # No effect outlasts a gap.
        longest = min(longest, 2 * np.quantile(gaps, 0.999))
    shortest = np.quantile(gaps, min(FEWEST_PAIRS / len(gaps), 0.02)) if len(gaps) else longest
    shortest = min(max(shortest, tick / 4), longest / 16)
    fine = np.arange(0, np.log2(max(min(FINE * mean_gap, longest) / shortest, 2)) - 1e-6, 1 / per_octave)
    coarse = np.arange(fine[-1] + 1, np.log2(longest / shortest) + 1 - 1e-6)
    return np.r_[0, shortest * 2 ** np.r_[fine, coarse]]


def correlograms(
    paths: Paths, points: Points, rows: np.ndarray, n_rows: int, weights: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    """Σ weight × n over the points of each row: rows by the two columns of `weights` by bins by sources.

    A point whose row is -1 is left out.
    """
    listed = np.ones((n_rows, paths.n_components), bool)
    sums = listed_correlograms(history(paths, points), rows.astype(np.int32), weights, edges, listed)
    return sums.reshape(2, *listed.shape, -1).transpose(1, 0, 3, 2)


class Listing(NamedTuple):
    """The pairs of row and source that are wanted, numbered in order, and their runs of adjacent sources."""

    places: np.ndarray  # rows by sources; -1 for the others
    run_starts: np.ndarray  # for each row
    run_sources: np.ndarray  # the first of each run
    run_places: np.ndarray  # and one more, for the end of the last

    @classmethod
    def of(cls, listed: np.ndarray) -> "Listing":
        places = np.where(listed, listed.cumsum().reshape(listed.shape) - 1, -1)
        rows, sources = np.nonzero(listed & ~np.c_[np.zeros(len(listed), bool), listed[:, :-1]])
        starts = np.searchsorted(rows, np.arange(len(listed) + 1))
        return cls(places, starts, sources.copy(), np.r_[places[rows, sources], listed.sum()])


def listed_correlograms(
    past: History, rows: np.ndarray, weights: np.ndarray, edges: np.ndarray, listed: np.ndarray
) -> np.ndarray:
    """`correlograms` where `listed`, a mask of rows by sources: two columns by those pairs by bins."""
    listing, n_pairs, n_rows = Listing.of(listed), int(listed.sum()), len(listed)
    # A bin that usually holds few events is read event by event; the others keep counts by source.
    span = past.times[np.maximum(past.offsets[1:] - 1, 0)].sum() if len(past.times) else 0.0
    n_quick = int(np.searchsorted(np.diff(edges) * len(past.times), (1.5 + n_pairs / n_rows / 16) * span))
    if past.renewal:
        n_quick = len(edges) - 1
    n_slow, wanted = len(edges) - 1 - n_quick, past.order[rows[past.order] >= 0]

    # Blocks of rows each pass over all events, so a long job is first halved in time. The halves do not
    # depend on the number of threads, and so neither do the sums.
    spans = np.array_split(wanted, 2 if len(wanted) > LONG else 1)
    quick, slow = np.zeros((len(spans), n_pairs, n_quick, 2)), np.zeros((len(spans), 2, n_pairs, n_slow))
    n_blocks = min(max(work.available_threads() // len(spans), 1 + 2 * n_pairs * n_slow // CACHED), n_rows)
    groups = [grouped(rows[span] % n_blocks, n_blocks) for span in spans]

    def add(part: tuple[int, ...]) -> None:
        (span, block), (order, starts) = part, groups[part[0]]
        own = past._replace(order=spans[span][order[starts[block] : starts[block + 1]]])
        _accumulate(own, rows, weights, edges, listing, quick[span], slow[span])

    work.parallel(add, np.ndindex(len(spans), n_blocks))
    return np.concatenate([quick.sum(axis=0).transpose(2, 0, 1), slow.sum(axis=0)], axis=2)


def exposures(paths: Paths, edges: np.ndarray) -> np.ndarray:
    """∫ n dt over all paths: bins by sources."""
    result = np.zeros((len(edges) - 1, paths.n_components))
    _integrate(history(paths, bounds(paths)), edges, result)
    return result


@njit(cache=True, nogil=True, fastmath=True)
def _accumulate(
    past: History,
    rows: np.ndarray,
    weights: np.ndarray,
    edges: np.ndarray,
    listing: Listing,
    quick: np.ndarray,
    slow: np.ndarray,
) -> None:
    times, kinds, offsets, recordings, moments, order, _, renewal = past
    places, run_starts, run_sources, run_places = listing
    n_quick, n_slow = quick.shape[1], np.uint64(slow.shape[2])
    # For each edge of the slow bins, the first event whose lag has not passed it.
    cursors = np.zeros(slow.shape[2] + 1, np.uint64)
    counts = np.zeros(places.shape[1] * slow.shape[2], np.int32)  # by source, then by bin
    firsts, seconds = slow[0].ravel(), slow[1].ravel()
    recording, last, one = -1, np.uint64(0), np.uint64(1)
    for point in order:
        if recordings[point] != recording:
            recording = recordings[point]
            first_event, last = offsets[recording], np.uint64(offsets[recording + 1])
            cursors[:] = first_event + np.searchsorted(times[first_event:last], moments[point] - edges[-1])
            counts[:] = 0
        now, row, first, second = moments[point], rows[point], weights[point, 0], weights[point, 1]
        for edge in range(n_slow + one):
            cursor, limit = cursors[edge], now - edges[np.uint64(n_quick) + edge]
            while cursor < last and times[cursor] < limit:
                cell = np.uint64(kinds[cursor]) * n_slow + edge
                if edge > 0:
                    counts[cell - one] -= 1
                if edge < n_slow:
                    counts[cell] += 1
                cursor += one
            cursors[edge] = cursor
        for run in range(run_starts[row], run_starts[row + 1]):
            start, origin = np.uint64(run_places[run]) * n_slow, np.uint64(run_sources[run]) * n_slow
            for step in range(np.uint64(run_places[run + 1]) * n_slow - start):
                count = counts[origin + step]
                firsts[start + step] += first * count
                seconds[start + step] += second * count
        cursor, lag_bin = cursors[0], n_quick - 1
        while renewal and cursor + one < last and times[cursor + one] < now:
            cursor += one
        while cursor < last and times[cursor] < now:
            place = places[row, np.uint64(kinds[cursor])]
            if place >= 0:
                while lag_bin > 0 and now - times[cursor] <= edges[lag_bin]:
                    lag_bin -= 1
                quick[place, lag_bin, 0] += first
                quick[place, lag_bin, 1] += second
            cursor += one


@njit(cache=True, nogil=True)
def _integrate(past: History, edges: np.ndarray, result: np.ndarray) -> None:
    times, kinds, offsets, recordings, moments, _, _, renewal = past
    whole = np.zeros(result.shape[1])  # the events that are followed through every lag
    for path in range(len(moments) // 2):
        start, end, recording = moments[2 * path], moments[2 * path + 1], recordings[2 * path]
        own, first = times[offsets[recording] : offsets[recording + 1]], offsets[recording]
        for event in range(np.searchsorted(own, start - edges[-1]), np.searchsorted(own, end)):
            soonest, latest = start - own[event], end - own[event]
            if renewal and event + 1 < len(own):
                latest = min(latest, own[event + 1] - own[event])
            if soonest <= 0 and latest >= edges[-1]:
                whole[kinds[first + event]] += 1
                continue
            for lag_bin in range(len(edges) - 1):
                overlap = min(edges[lag_bin + 1], latest) - max(edges[lag_bin], soonest)
                result[lag_bin, kinds[first + event]] += max(overlap, 0.0)
    for lag_bin, source in np.ndindex(result.shape):
        result[lag_bin, source] += whole[source] * (edges[lag_bin + 1] - edges[lag_bin])
