"""Where each path starts and ends, from whatever the user has said about it."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hawkesviz.events import cutting
from hawkesviz.events.columns import Names
from hawkesviz.events.paths import convert
from hawkesviz.events.times import Times, finest_decimals, read_lengths

_CLOCK = (
    "The times are clock times, and nothing says where paths start: give `trials`, a table with a start "
    "for each path, or cut the recording with a `window` length and no end."
)


@dataclass
class Recordings:
    """Events, and the trials or recordings that they come from, before any cutting."""

    times: Times
    components: Names
    ids: np.ndarray
    owners: np.ndarray | None  # each event's index into `ids`; None if only its time can tell
    start: Times | None = None
    end: Times | None = None
    duration: Times | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Windows:
    """The paths to be. `events` indexes the recordings' events; `owners` and `times` go with it."""

    ids: np.ndarray
    sources: np.ndarray
    lengths: np.ndarray
    events: np.ndarray | slice
    owners: np.ndarray
    times: np.ndarray


def find_windows(data: Recordings, window: Any, end_time: Any) -> Windows:
    """Place the events in paths, adding to `data.notes` whatever is assumed or left out."""
    _check_clocks(data)
    span = None if window is None else _read_window(window, data.times)
    around = span is not None and (data.start is not None or len(span.values) == 2)
    if around and end_time is not None:
        raise ValueError("Both `window` and `end_time` say where paths end; give only one.")
    if (around or end_time is not None) and (data.end or data.duration):
        data.notes.append("The ends in the trials table gave way to the window or end time that was given.")
        data.end = data.duration = None
    if end_time is not None:
        lengths = read_lengths("end_time", end_time, data.times).values
        if len(lengths) not in (1, len(data.ids)) or lengths.min() <= 0:
            raise ValueError(f"`end_time` must be a positive number, or one for each path, not {end_time!r}.")
        data.duration = Times(np.resize(lengths, len(data.ids)))
    if data.start is None:
        if data.owners is None:
            raise ValueError("The events name no `path`, so the table of `trials` needs a start column.")
        end = data.end or data.duration
        if span is None or end or around:
            known = bool(end or around)
            if data.times.dated or cutting.on_a_clock(data.times.values, data.owners, len(data.ids), known):
                late = not (known or data.times.dated) and data.times.values.min() < 1e8
                raise ValueError(f"{_CLOCK} If they do count from 0, give `end_time`." if late else _CLOCK)
        if span is None:
            return _from_zero(data, data.owners, end)
    clock = [times for times in (data.times, data.start, data.end) if times]
    decimals = finest_decimals(clock, [lengths for lengths in (span, data.duration) if lengths])
    ticks, scale = data.times.ticks(decimals), 10.0**decimals
    if span is not None and not around:
        cut = _tiles(data, ticks, int(span.ticks(decimals)[0]), decimals)
        if data.times.dated and len(cut.starts) > len(ticks) and re.fullmatch(r"[\d. ]+", str(window)):
            raise ValueError(
                f"In seconds, a `window` of {window} gives more paths than there are events; "
                f"add its unit, as in {window}D, {window}h or {window}s."
            )
    else:
        ticks, cut = _trials(data, ticks, span, decimals)
    times = (ticks[cut.events] - cut.starts[cut.owners]) / scale
    return Windows(
        _ids(data, cut, scale), cut.sources, (cut.ends - cut.starts) / scale, cut.events, cut.owners, times
    )


def _read_window(window: Any, events: Times) -> Times:
    span = read_lengths("window", window, events)
    if len(span.values) > 2 or np.diff(np.r_[0, span.values])[-1] <= 0:
        raise ValueError(f"`window` must be a positive length, or a pair such as -0.2,0.5, not {window!r}.")
    return span


def _check_clocks(data: Recordings) -> None:
    """Starts and ends must be on the events' clock; durations are converted to its unit."""
    events, kinds = data.times, ("numbers", "dates")
    for role, times in {"start": data.start, "end": data.end, "duration": data.duration}.items():
        if times is None:
            continue
        if times.dated != (events.dated and role != "duration"):
            if role == "end" and data.start is None and events.dated:
                raise ValueError(_CLOCK)
            raise ValueError(
                f"The events' times are {kinds[events.dated]}, and the {role}s in `trials` are "
                f"{kinds[times.dated]}; a start or an end must be on the events' clock, and a length "
                "belongs in a column called duration."
            )
        if times.dated and (times.offset is None) != (events.offset is None):
            raise ValueError(
                f"Give a time zone both to the events and to the {role}s in `trials`, or to neither."
            )
        if role == "duration" and times.unit not in (None, events.unit):
            data.duration = Times(convert(times.values, times.unit, events.unit))
        elif times.unit and events.unit and times.unit != events.unit:
            raise ValueError(f"The events are in {events.unit}, but the {role}s in `trials` in {times.unit}.")


def _refuse_outside(
    data: Recordings, owners: np.ndarray, outside: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> None:
    if outside.any():
        event = int(outside.argmax())
        path, show = owners[event], data.times.show
        component = data.components.names[data.components.codes[event]]
        raise ValueError(
            f"Path {data.ids[path]}, component {component}: the time "
            f"{show(data.times.values[event])} is not within the path's window, {show(starts[path])} to "
            f"{show(ends[path])}; `trials` or `window` can say where paths start and end."
        )


def _refuse_empty(data: Recordings, lengths: np.ndarray) -> None:
    if lengths.min() <= 0:
        raise ValueError(
            f"Path {data.ids[lengths.argmin()]} must end after it starts; see `trials` or `end_time`."
        )


def _last_event(data: Recordings, last: float) -> None:
    data.notes.append(f"No end was given, so each path lasts {last:.15g}, up to the table's last event.")


def _from_zero(data: Recordings, owners: np.ndarray, end: Times | None) -> Windows:
    times, count = data.times.values, len(data.ids)
    ends = end.values if end else np.full(count, times.max(initial=0))
    if end is None:
        _last_event(data, ends[0])
    _refuse_outside(data, owners, (times < 0) | (times > ends[owners]), np.zeros(count), ends)
    _refuse_empty(data, ends)
    return Windows(data.ids, np.arange(count), ends, slice(None), owners, times)


def _trials(
    data: Recordings, ticks: np.ndarray, span: Times | None, decimals: int
) -> tuple[np.ndarray, cutting.Cut]:
    """One window a trial."""
    owners, scale = data.owners, 10.0**decimals
    starts = data.start.ticks(decimals) if data.start else np.zeros(len(data.ids), np.int64)
    if span is not None:
        before, after = np.r_[0, span.ticks(decimals)][-2:]
        starts, ends = starts + before, starts + after
    elif data.end is not None:
        ends = data.end.ticks(decimals)
    elif data.duration is not None:
        ends = starts + data.duration.ticks(decimals)
    elif owners is not None:
        ends = starts + (ticks - starts[owners]).max()
        _last_event(data, (ends[0] - starts[0]) / scale)
    else:
        raise ValueError("The table of `trials` has no end column: add one, or give a `window`.")
    _refuse_empty(data, ends - starts)
    if owners is not None and span is None:
        # A time computed as start + length may miss the end by a rounding error.
        within = np.clip(ticks, starts[owners], ends[owners])
        _refuse_outside(
            data, owners, np.abs(ticks - within) > 4e-16 * np.abs(ticks), starts / scale, ends / scale
        )
        ticks = within
    cut = (
        cutting.by_time(ticks, starts, ends)
        if owners is None
        else cutting.by_owner(ticks, owners, starts, ends)
    )
    uses = np.bincount(np.arange(len(ticks))[cut.events], minlength=len(ticks))
    if len(ticks) and not uses.any():
        raise ValueError(
            "No event is within any window: are `trials` and `window` on the events' clock and unit?"
        )
    if outside := int((uses == 0).sum()):
        data.notes.append(f"Events outside every window were left out: {outside:,} of {len(ticks):,}.")
    if shared := int((uses > 1).sum()):
        data.notes.append(f"Windows overlap, so that some events are in more than one path: {shared:,}.")
    return ticks, cut


def _tiles(data: Recordings, ticks: np.ndarray, width: int, decimals: int) -> cutting.Cut:
    """Windows of one length, end to end over each recording."""
    owners, count, scale = data.owners, len(data.ids), 10.0**decimals
    assert owners is not None
    if width < 1:
        raise ValueError(f"This `window` is too short: the limit is {cutting.MAX_WINDOWS:,} paths.")
    if end := data.end or data.duration:
        starts, ends = np.zeros(count, np.int64), end.ticks(decimals)
        _refuse_empty(data, ends)
        _refuse_outside(data, owners, (ticks < 0) | (ticks > ends[owners]), starts, ends / scale)
        return cutting.into_windows(ticks, owners, starts, ends, width, 0)
    if not len(ticks):
        raise ValueError("There are no events to cut into windows.")
    origin = 0
    if data.times.dated:  # Count windows from the first day's midnight.
        offset = round(data.times.offset or 0) * 10**decimals
        origin = int(ticks.min() - (ticks.min() + offset) % (86_400 * 10**decimals))
    first, last = cutting.extents(ticks, owners, count)
    silence = cutting.plausible_silence(ticks, owners, first, last)
    from_zero = not data.times.dated and first.min() >= 0 and np.median(first) <= max(silence, width)
    if from_zero:
        first, last = np.zeros_like(first), np.full(count, last.max())
    starts = first - (first - origin) % width
    ends = np.maximum(last + (origin - last) % width, starts + width)
    late, early = ((gap > silence) & (last > first) for gap in (first - starts, ends - last))
    if late.any():
        data.notes.append(
            "The recording seems to begin within its first window, which starts at the first event."
        )
    if early.any():
        data.notes.append("The recording seems to stop within its last window, which ends at the last event.")
    starts, ends = np.where(late, first, starts), np.where(early, last, ends)
    return cutting.into_windows(ticks, owners, starts, ends, width, origin)


def _ids(data: Recordings, cut: cutting.Cut, scale: float) -> np.ndarray:
    """A window that is a part of a recording is named by its start."""
    if len(cut.sources) == len(data.ids):
        return data.ids
    starts = [data.times.show(start) for start in cut.starts / scale]
    if len(data.ids) == 1:
        return np.array(starts)
    return np.array([f"{name}/{start}" for name, start in zip(data.ids[cut.sources], starts, strict=True)])
