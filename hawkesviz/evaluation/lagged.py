"""Sums of n and of n² over each target's points, where n counts a source's events in a bin of lags before.

The squares give the test of pairs its variance. A correlogram cannot sum them, since it takes one pair of
events at a time.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.model.points import History

SPARSE = 0.3  # events a component. A bin that usually holds fewer is quicker to read event by event.
STRETCH = 20_000  # points between two checkpoints


class Weighted(NamedTuple):
    """What each point adds to the sums of its row."""

    rows: np.ndarray
    observed: np.ndarray  # times n
    expected: np.ndarray  # times n
    shares: np.ndarray  # times n, and times n²


class Sums(NamedTuple):
    """Each is rows by bins by sources."""

    observed: np.ndarray
    expected: np.ndarray
    shares: np.ndarray
    squares: np.ndarray


def lagged_sums(past: History, points: Weighted, edges: np.ndarray, n_rows: int, size: int) -> Sums:
    """Over the points of `past.order`, for `size` sources. A bin includes its upper edge, not its lower."""
    span = past.times[np.maximum(past.offsets[1:] - 1, 0)].sum()
    n_sparse = int(np.searchsorted(np.diff(edges) * len(past.times), SPARSE * size * span))
    sparse = np.zeros((n_rows, n_sparse, size, len(Sums._fields)))
    dense = np.zeros((len(Sums._fields), n_rows, len(edges) - 1 - n_sparse, size))
    for start in range(0, len(past.order), STRETCH):
        work.checkpoint()
        some = past._replace(order=past.order[start : start + STRETCH])
        _add_sparse(some, points, edges[: n_sparse + 1], sparse)
        _add_dense(some, points, edges[n_sparse:], dense)
    return Sums(*np.concatenate([np.moveaxis(sparse, -1, 0), dense], axis=2))


@njit(inline="always")
def _first_from(times: np.ndarray, cursor: int, last: int, moment: float) -> int:
    """The first event from `cursor` on that is not before `moment`. It is usually near, so strides double."""
    stride = 1
    while cursor + stride < last and times[cursor + stride] < moment:
        cursor, stride = cursor + stride, 2 * stride
    while cursor < last and times[cursor] < moment:
        stride = max(stride // 2, 1)
        if stride == 1 or (cursor + stride < last and times[cursor + stride] < moment):
            cursor += stride
    return cursor


@njit(cache=True, nogil=True, fastmath=True)
def _add_sparse(past: History, points: Weighted, edges: np.ndarray, sums: np.ndarray) -> None:
    """Walk back from each point through the events within reach. `sums` has the fields of `Sums` last."""
    times, kinds, offsets, recordings, moments, order = past[:6]
    size = sums.shape[2]
    counts, stamps = np.zeros(size), np.full(size, -1)  # A count holds for the bin and point of its stamp.
    recording, cursor, stamp = -1, 0, 0
    for point in order:
        if recordings[point] != recording:
            recording = recordings[point]
            cursor = offsets[recording]
        now, row, first = moments[point], points.rows[point], offsets[recording]
        observed, expected, share = points.observed[point], points.expected[point], points.shares[point]
        cursor = _first_from(times, cursor, offsets[recording + 1], now)
        event = cursor - 1
        for lag_bin in range(len(edges) - 1):
            stamp, limit = stamp + 1, now - edges[lag_bin + 1]
            while event >= first and times[np.uint64(event)] >= limit:
                source = np.uint64(kinds[np.uint64(event)])
                before = counts[source] * (stamps[source] == stamp)
                counts[source], stamps[source] = before + 1, stamp
                sums[row, lag_bin, source, 0] += observed
                sums[row, lag_bin, source, 1] += expected
                sums[row, lag_bin, source, 2] += share
                sums[row, lag_bin, source, 3] += share * (2 * before + 1)
                event -= 1


@njit(cache=True, nogil=True, fastmath=True)
def _add_dense(past: History, points: Weighted, edges: np.ndarray, sums: np.ndarray) -> None:
    """Keep n for all bins and sources as time passes. `sums` has the fields of `Sums` first."""
    times, kinds, offsets, recordings, moments, order = past[:6]
    n_rows, n_bins, size = sums.shape[1:]
    # For each edge, the first event whose lag has not passed it. Events cross from row `edge` to the next.
    cursors, counts = np.zeros(n_bins + 1, np.uint64), np.zeros((n_bins + 2, size))
    flat, totals = counts[1:-1].ravel(), sums.reshape(len(sums), n_rows, n_bins * size)
    recording, last, one = -1, np.uint64(0), np.uint64(1)
    for point in order:
        now, row = moments[point], points.rows[point]
        if recordings[point] != recording:
            recording = recordings[point]
            start, stop = offsets[recording], offsets[recording + 1]
            cursors[:], counts[:], last = (
                _first_from(times, start, stop, now - edges[-1]),
                0.0,
                np.uint64(stop),
            )
        for edge in range(n_bins + 1):
            cursor, limit = cursors[edge], now - edges[edge]
            while cursor < last and times[cursor] < limit:
                source = np.uint64(kinds[cursor])
                counts[edge, source] -= 1
                counts[edge + 1, source] += 1
                cursor += one
            cursors[edge] = cursor
        # A point is an event or a control, so one of the first two sums has nothing to add.
        is_event, share = points.observed[point] > 0, points.shares[point]
        field, weight = (0, points.observed[point]) if is_event else (1, points.expected[point])
        for cell in range(len(flat)):
            totals[field, row, cell] += weight * flat[cell]
        for cell in range(len(flat)):
            totals[2, row, cell] += share * flat[cell]
        for cell in range(len(flat)):
            totals[3, row, cell] += share * flat[cell] * flat[cell]
