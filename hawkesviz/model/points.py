"""The moments at which a model is looked at, and their places in the recordings that paths were cut from."""

from typing import NamedTuple

import numpy as np

from hawkesviz import work
from hawkesviz.events.paths import Paths

PARALLEL_POINTS = 20_000  # fewer are not worth a second thread


class Points(NamedTuple):
    """Moments at which a target is looked at, ordered by path and time."""

    owners: np.ndarray  # the index of the path
    times: np.ndarray
    targets: np.ndarray
    observed: np.ndarray  # The target has an event here.


def event_points(paths: Paths) -> Points:
    return Points(paths.owners, paths.times, paths.kinds, np.ones(paths.n_events, bool))


def probes(owners: np.ndarray, times: np.ndarray, targets: np.ndarray) -> Points:
    """Points that are not events."""
    arrays = np.asarray(owners, np.intp), np.asarray(times, float), np.asarray(targets, np.int32)
    return Points(*arrays, np.zeros(len(owners), bool))


def bounds(paths: Paths) -> Points:
    """The start and the end of each path, for the first target."""
    times = np.c_[np.zeros(len(paths)), paths.end_times].ravel()
    return probes(np.arange(len(times)) // 2, times, np.zeros(len(times)))


def merge(*parts: Points) -> tuple[Points, np.ndarray]:
    """All points in order, and the position among them of each point of the `parts`, laid end to end."""
    joined = Points(*map(np.concatenate, zip(*parts, strict=True)))
    order = time_order(joined.owners, joined.times)
    positions = np.empty(len(order), np.intp)
    positions[order] = np.arange(len(order))
    return Points(*(field[order] for field in joined)), positions


def time_order(owners: np.ndarray, times: np.ndarray) -> np.ndarray:
    # Complex numbers sort by real part, then imaginary part, and a stable sort is quick on ordered runs.
    return np.argsort(owners + 1j * times, kind="stable")


class History(NamedTuple):
    """Whole recordings, and some points placed on them."""

    times: np.ndarray
    kinds: np.ndarray
    offsets: np.ndarray
    recordings: np.ndarray  # of each point
    moments: np.ndarray  # each point's time in its recording
    order: np.ndarray  # of the points, by recording and moment
    strengths: np.ndarray  # of the events
    renewal: bool


def history(paths: Paths, points: Points) -> History:
    whole = paths.cut.recordings if paths.cut else paths
    strengths = np.ones(whole.n_events) if whole.strengths is None else whole.strengths
    if paths.cut is None:
        order = np.arange(len(points.times))
        return History(
            paths.times,
            paths.kinds,
            paths.offsets,
            points.owners,
            points.times,
            order,
            strengths,
            paths.renewal,
        )
    recordings = paths.cut.sources[points.owners].astype(np.intp)
    # The sum may be rounded up, and an event must not come out later than itself.
    moments = (paths.cut.starts[points.owners] + points.times) * (1 - 1e-15)
    order = time_order(recordings, moments)
    return History(
        whole.times, whole.kinds, whole.offsets, recordings, moments, order, strengths, paths.renewal
    )


def grouped(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`order[starts[key] : starts[key + 1]]` are the indices that have each key below `count`."""
    small = keys.astype(np.uint16) if count < 2**16 else keys  # which NumPy sorts in linear time
    return np.argsort(small, kind="stable"), np.r_[0, np.bincount(keys, minlength=count).cumsum()]


def thread_parts(n_points: int) -> list[slice]:
    """A run of the points for each thread."""
    count = work.available_threads() if n_points > PARALLEL_POINTS else 1
    return [slice(n_points * part // count, n_points * (part + 1) // count) for part in range(count)]
