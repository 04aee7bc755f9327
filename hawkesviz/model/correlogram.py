"""Weighted cross-correlograms of all pairs: what a model has left unexplained at each lag.

With n(t) the number of a source's events in a bin of lags before t, the slope of the log-likelihood in an
extra rate of the target over that bin is Σ_events n λ'/λ - ∫ n λ' dt, where λ' is the link's slope. Both
parts are sums of n over weighted points, or ∫ n dt.
"""

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.features import History, Points, bounds, history

FEWEST_PAIRS = 100  # of events. An edge that is quicker than this many gaps cannot have more events.
FINE, COARSE = 24.0, 1000.0  # lags, in mean gaps of a component, up to which bins are fine and there are bins


def lag_bins(paths: Paths, per_octave: int, tick: float = 0.0) -> np.ndarray:
    """Edges from 0 that grow geometrically, from the briefest gaps between events to the longest of use.

    At lags that hold many events of a source an edge is faint, so that one bin an octave will do.
    """
    whole = paths.cut.recordings if paths.cut else paths
    mean_gap = paths.end_times.sum() * paths.n_components / max(paths.n_events, 1)
    longest = min(whole.end_times.max(), COARSE * mean_gap)
    gaps = np.diff(paths.times)[np.diff(paths.owners) == 0]
    gaps = gaps[gaps > 1e-12 * longest]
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
    past, sums = history(paths, points), np.zeros((n_rows, 2, len(edges) - 1, paths.n_components))
    n_parts = min(work.available_threads(), n_rows)

    def add(part: int) -> None:
        own = (rows >= 0) & (rows % n_parts == part)
        _accumulate(past._replace(order=past.order[own[past.order]]), rows, weights, edges, sums)

    work.parallel(add, range(n_parts))
    return sums


def exposures(paths: Paths, edges: np.ndarray) -> np.ndarray:
    """∫ n dt over all paths: bins by sources."""
    result = np.zeros((len(edges) - 1, paths.n_components))
    _integrate(history(paths, bounds(paths)), edges, result)
    return result


@njit(cache=True, nogil=True, fastmath=True)
def _accumulate(
    past: History, rows: np.ndarray, weights: np.ndarray, edges: np.ndarray, sums: np.ndarray
) -> None:
    times, kinds, offsets, recordings, moments, order = past[:6]
    n_bins, size = sums.shape[2:]
    # For each edge, the first event whose lag has not passed it. Bin b holds cursors[b + 1]:cursors[b].
    cursors, counts = np.zeros(n_bins + 1, np.uint64), np.zeros((n_bins, size))
    # A bin that usually holds few events is read event by event; the others keep counts by source.
    rate = len(times) / max(times[np.maximum(offsets[1:] - 1, 0)].sum(), 1e-300) if len(times) else 0.0
    crowded = np.searchsorted(np.diff(edges) * rate, size / 8)
    recording, last, one = -1, np.uint64(0), np.uint64(1)
    for point in order:
        if recordings[point] != recording:
            recording = recordings[point]
            cursors[:], counts[:], last = offsets[recording], 0.0, np.uint64(offsets[recording + 1])
        now, first, second = moments[point], weights[point, 0], weights[point, 1]
        own = sums[rows[point]]
        for edge in range(crowded, n_bins + 1):
            cursor, limit = cursors[edge], now - edges[edge]
            while cursor < last and times[cursor] < limit:
                kind = np.uint64(kinds[cursor])
                if edge > crowded:
                    counts[edge - 1, kind] -= 1
                if edge < n_bins:
                    counts[edge, kind] += 1
                cursor += one
            cursors[edge] = cursor
        flat, flat_first, flat_second = (
            counts[crowded:].ravel(),
            own[0, crowded:].ravel(),
            own[1, crowded:].ravel(),
        )
        for cell in range(len(flat)):
            flat_first[cell] += first * flat[cell]
            flat_second[cell] += second * flat[cell]
        cursor, lag_bin = cursors[crowded], crowded - 1
        while cursor < last and times[cursor] < now:
            while lag_bin > 0 and now - times[cursor] <= edges[lag_bin]:
                lag_bin -= 1
            own[0, lag_bin, kinds[cursor]] += first
            own[1, lag_bin, kinds[cursor]] += second
            cursor += one


@njit(cache=True, nogil=True)
def _integrate(past: History, edges: np.ndarray, result: np.ndarray) -> None:
    times, kinds, offsets, recordings, moments, _ = past[:6]
    for path in range(len(moments) // 2):
        start, end, recording = moments[2 * path], moments[2 * path + 1], recordings[2 * path]
        own, first = times[offsets[recording] : offsets[recording + 1]], offsets[recording]
        for event in range(np.searchsorted(own, start - edges[-1]), np.searchsorted(own, end)):
            soonest, latest = start - own[event], end - own[event]
            for lag_bin in range(len(edges) - 1):
                overlap = min(edges[lag_bin + 1], latest) - max(edges[lag_bin], soonest)
                result[lag_bin, kinds[first + event]] += max(overlap, 0.0)
