"""Paths as a model should see them: windows joined again, and the times of a coarse clock spread out."""

from dataclasses import replace

import numpy as np

from hawkesviz.events.paths import Cut, Paths
from hawkesviz.model.points import time_order
from hawkesviz.model.timetable import ranges


def joined(paths: Paths) -> Paths:
    """Windows that were laid end to end, as unbroken stretches of their recordings. Other paths stay."""
    if paths.cut is None or not paths.cut.tiled:
        return paths
    cut, order = paths.cut, time_order(paths.cut.sources, paths.cut.starts)
    whole, sources, starts = cut.recordings, cut.sources[order], cut.starts[order]
    ends = starts + paths.end_times[order]
    fresh = np.r_[True, (np.diff(sources) > 0) | ~np.isclose(starts[1:], ends[:-1], rtol=1e-12, atol=0)]
    sources, starts, ends = sources[fresh], starts[fresh], ends[np.r_[fresh[1:], True]]
    if not starts.any() and np.allclose(ends, whole.end_times[sources], rtol=1e-12, atol=0):
        return whole[sources]
    calendar = whole.calendar and whole.calendar.of(sources).later(starts, paths.time_unit)
    stretches = replace(paths[order[fresh]], end_times=ends - starts, calendar=calendar)
    return _cut_anew(stretches, Cut(whole, sources, starts, tiled=True))


def _cut_anew(paths: Paths, cut: Cut) -> Paths:
    """`paths` with the events that their windows hold in the recordings of `cut`."""
    whole, starts = cut.recordings, cut.sources + 1j * cut.starts
    keys = whole.owners + 1j * whole.times
    first, last = np.searchsorted(keys, starts), np.searchsorted(keys, starts + 1j * paths.end_times)
    # An event where two windows meet is in the later one, but none follows the end of a recording.
    final = np.isclose(cut.starts + paths.end_times, whole.end_times[cut.sources], rtol=1e-12, atol=0)
    last[final] = whole.offsets[cut.sources[final] + 1]
    owners, events = ranges(first, last)
    times = np.minimum(whole.times[events] - cut.starts[owners], paths.end_times[owners])
    offsets = np.r_[0, (last - first).cumsum()]
    return replace(paths, **whole.event_fields(events) | {"times": times}, offsets=offsets, cut=cut)


def positions_in_recordings(paths: Paths) -> np.ndarray:
    """The index of each event among those of the recordings that the paths were cut from."""
    if paths.cut is None:
        return np.arange(paths.n_events)
    whole, sizes = paths.cut.recordings, np.diff(paths.offsets)
    moments = paths.cut.starts[sizes > 0] + paths.times[paths.offsets[:-1][sizes > 0]]
    # The sum may have been rounded up.
    keys = paths.cut.sources[sizes > 0] + 1j * (moments - 4 * np.spacing(np.abs(moments)))
    firsts = np.searchsorted(whole.owners + 1j * whole.times, keys)
    return ranges(firsts, firsts + sizes[sizes > 0])[1]


def _recording(paths: Paths, index: int) -> tuple[Paths, int, float]:
    """The recordings, which of them holds a path, and where the path starts in it."""
    if paths.cut is None:
        return paths, index, 0.0
    return paths.cut.recordings, paths.cut.sources[index], paths.cut.starts[index]


def _events_until(whole: Paths, recording: int, moment: float) -> int:
    """The index after the last event up to and at a moment, which may have been rounded down."""
    first, last = whole.offsets[recording : recording + 2]
    return first + np.searchsorted(whole.times[first:last], moment + 2 * np.spacing(moment), side="right")


def recent_start(paths: Paths, index: int, time: float, count: int, own: bool) -> float:
    """When the last `count` events up to `time` began: before the path's start too, unless only its `own`.

    A trial has a course of its own, and is always taken whole.
    """
    if paths.cut is not None and not paths.cut.tiled:
        return 0.0
    whole, recording, shift = _recording(paths, index)
    first = _events_until(whole, recording, shift + time) - count
    start = (whole.times[first] if first > whole.offsets[recording] else 0.0) - shift
    return min(max(start, 0.0) if own else start, time)


def stretch(paths: Paths, index: int, start: float, end: float, memory: float) -> Paths:
    """One path from `start` to `end`, with the history of `memory` before it and with nothing after it.

    A trial keeps its own start.
    """
    tiled = paths.cut is None or paths.cut.tiled
    whole, recording, shift = _recording(paths, index)
    start = start if tiled else 0.0
    begins, ends, first = shift + start, shift + end, whole.offsets[recording]
    last = _events_until(whole, recording, ends)
    earliest, own = first + np.searchsorted(whole.times[first:last], [begins - memory, begins])

    def path(events: slice, origin: float, length: float) -> Paths:
        fields = whole.event_fields(events)
        fields["times"] = np.minimum(fields["times"] - origin, length)
        ends, offsets = np.array([length], float), np.array([0, len(fields["times"])])
        names, ids, unit = paths.components, paths.ids[[index]], paths.time_unit
        return Paths(**fields, offsets=offsets, end_times=ends, components=names, ids=ids, time_unit=unit)

    history = Cut(path(slice(earliest, last), 0.0, ends), np.zeros(1, int), np.array([begins], float), tiled)
    calendar = paths.calendar and paths.calendar.of([index]).later(start, paths.time_unit)
    return replace(path(slice(own, last), begins, end - start), calendar=calendar, cut=history)


def clock_tick(paths: Paths) -> float:
    """The step of the clock, if events are tied and all gaps are multiples of the shortest; else 0.

    Without ties nothing is spread: events at 1, 2, 3, … may well be evenly spaced.
    """
    gaps = np.diff(paths.times)[np.diff(paths.owners) == 0]
    apart = gaps[gaps > 1e-12 * paths.end_times.max()]
    if len(apart) in (0, len(gaps)):
        return 0.0
    tick = np.median(apart[apart < 1.5 * apart.min()])
    steps = apart[apart < 100 * tick] / tick
    return float(tick) if np.abs(steps - steps.round()).max() < 0.05 else 0.0


def spread(paths: Paths, tick: float, seed: int = 0, pooled: bool = False) -> Paths:
    """Each time drawn anew within its tick. A path gets the same times whatever other paths come with it.

    A clock truncates or rounds, and the two differ only at a path's ends. One that rounds shows itself by
    putting events at the very end. If `pooled`, one path that does so speaks for all, which short paths need.
    """
    if not tick:
        return paths
    if paths.cut is not None:
        return _cut_anew(
            paths, replace(paths.cut, recordings=spread(paths.cut.recordings, tick, seed, pooled))
        )
    owners, ends = paths.owners, paths.end_times[paths.owners]
    rounded = paths.sums(1.0 * (paths.times > ends - tick / 2))[owners] > 0
    earliest = paths.times - (rounded.any() if pooled else rounded) * tick / 2
    low, high = np.maximum(earliest, 0), np.minimum(earliest + tick, ends)
    signature = paths.sums(np.round(paths.times / tick) % 2**20)[owners].astype(np.uint64) << np.uint64(24)
    ranks = (np.arange(paths.n_events) - paths.offsets[owners]).astype(np.uint64)
    times = low + (high - low) * _uniform(signature + ranks, seed)
    order = time_order(owners, times)
    return replace(paths, **paths.event_fields(order) | {"times": times[order]})


def _uniform(keys: np.ndarray, seed: int) -> np.ndarray:
    """A pseudo-random number in [0, 1) that depends on its key alone: the SplitMix64 generator's output."""
    mixed = (keys + np.uint64(seed % 2**16 << 48)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((mixed ^ (mixed >> np.uint64(31))) >> np.uint64(11)) / 2.0**53
