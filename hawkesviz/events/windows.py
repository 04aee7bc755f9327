"""Where each path starts and ends, from whatever the user has said about it."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hawkesviz.events import cutting, extents, zones
from hawkesviz.events.clocks import convert
from hawkesviz.events.columns import Names
from hawkesviz.events.times import Times, finest_decimals, is_date, read_date, read_lengths

_ROUNDING = 4e-16  # the relative error of a sum of two floats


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
    counts: np.ndarray | None = None  # how many events each time stands for, if not one

    def n_events(self, chosen: np.ndarray | slice) -> int:
        if self.counts is None:
            return len(self.times.values[chosen])
        return int(self.counts[chosen].sum())


@dataclass(frozen=True)
class Windows:
    """The paths to be. `events` indexes the recordings' events; `owners` and `times` go with it."""

    ids: np.ndarray
    sources: np.ndarray  # each one's index into the `ids` of the recordings or trials
    zeros: np.ndarray  # each one's start, on the events' clock
    lengths: np.ndarray
    events: np.ndarray | slice
    owners: np.ndarray
    times: np.ndarray
    origin: "Origin | None" = None


@dataclass(frozen=True)
class Origin:
    """What windows were cut from: the fields of a `Cut`, before the recordings are paths."""

    recordings: Windows
    sources: np.ndarray
    starts: np.ndarray
    tiled: bool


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
    if data.times.dated and is_date(end_time):
        end, last = read_date("end_time", end_time, data.times.zone), data.times.values.max()
        if end < last:
            raise ValueError(f"`end_time` is {end_time}, but the events go on to {data.times.show(last)}.")
        data.end = Times(np.full(len(data.ids), end))
    elif end_time is not None:
        lengths = read_lengths("end_time", end_time, data.times).values
        if len(lengths) not in (1, len(data.ids)) or lengths.min() <= 0:
            raise ValueError(f"`end_time` must be a positive number, or one for each path, not {end_time!r}.")
        data.duration = Times(np.resize(lengths, len(data.ids)))
    if data.start is not None:
        return _trials(data, span)
    if data.owners is None:
        raise ValueError("The events name no `path`, so the table of `trials` needs a start column.")
    if not len(data.times.values) and not (data.end or data.duration):
        raise ValueError("There are no events, and nothing else says how long the recording is.")
    clock = data.times.dated or extents.like_unix(data.times.values)
    if around:
        if clock:
            raise ValueError(
                "The times are clock times, so a `window` that is a pair needs `trials`, a table with a "
                "start for each path."
            )
        return _trials(data, span)
    if not (clock or data.end or data.duration):
        # Before 0, an event is an error in a trial; but a recording that is to be cut may lie anywhere.
        negative = span is not None and data.times.values.min() < 0
        clock = negative or extents.on_a_clock(data.times.values, data.owners, len(data.ids))
    whole = _from_first_events(data, data.owners) if clock else _from_zero(data, data.owners)
    if span is None:
        return whole
    tiles = _tiles(data, whole, span, clock)
    # Beside dates, whoever writes 7 means days or hours more often than seconds.
    if data.times.dated and len(tiles.ids) > len(tiles.times) and re.fullmatch(r"[\d. ]+", str(window)):
        raise ValueError(
            f"In seconds, a `window` of {window} gives more paths than there are events; "
            f"add its unit, as in {window}D, {window}h or {window}s."
        )
    return tiles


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
            raise ValueError(
                f"The events' times are {kinds[events.dated]}, and the {role}s in `trials` are "
                f"{kinds[times.dated]}; a start or an end must be on the events' clock, and a length "
                "belongs in a column called duration."
            )
        if times.dated and (times.zone is None) != (events.zone is None):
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


def _decimals(data: Recordings, span: Times | None) -> int:
    clock = [times for times in (data.times, data.start, data.end) if times]
    return finest_decimals(clock, [lengths for lengths in (span, data.duration) if lengths])


def _windows(ids: np.ndarray, pieces: cutting.Pieces, ticks: np.ndarray, scale: float) -> Windows:
    times = (ticks[pieces.events] - pieces.starts[pieces.owners]) / scale
    zeros, lengths = pieces.starts / scale, (pieces.ends - pieces.starts) / scale
    return Windows(ids, pieces.sources, zeros, lengths, pieces.events, pieces.owners, times)


def _uncut(owners: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> cutting.Pieces:
    return cutting.Pieces(starts, ends, np.arange(len(starts)), slice(None), owners)


def _within(
    data: Recordings,
    ticks: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    scale: float,
) -> np.ndarray:
    """The ticks, all within their paths. A time computed as start + length may miss by a rounding error."""
    within = np.clip(ticks, starts[owners], ends[owners])
    outside = np.abs(ticks - within) > _ROUNDING * np.abs(ticks)
    _refuse_outside(data, owners, outside, starts / scale, ends / scale)
    return within


def _from_zero(data: Recordings, owners: np.ndarray) -> Windows:
    times, count = data.times.values, len(data.ids)
    if end := data.end or data.duration:
        ends = end.values
    else:
        _, ends, notes = extents.ends_from_zero(times, owners, count)
        data.notes += notes
    _refuse_outside(data, owners, (times < 0) | (times > ends[owners]), np.zeros(count), ends)
    _refuse_empty(data, ends)
    return Windows(data.ids, np.arange(count), np.zeros(count), ends, slice(None), owners, times)


def _from_first_events(data: Recordings, owners: np.ndarray) -> Windows:
    decimals, end = _decimals(data, None), data.end or data.duration
    ticks, scale = data.times.ticks(decimals), 10.0**decimals
    given = end.ticks(decimals) if end else None
    starts, ends, notes = extents.from_first_events(ticks, owners, len(data.ids), given, 10**decimals)
    data.notes += notes
    _refuse_empty(data, ends - starts)
    ticks = _within(data, ticks, owners, starts, ends, scale)
    return _windows(data.ids, _uncut(owners, starts, ends), ticks, scale)


def _trials(data: Recordings, span: Times | None) -> Windows:
    """One window a trial."""
    owners, decimals = data.owners, _decimals(data, span)
    ticks, scale = data.times.ticks(decimals), 10.0**decimals
    starts = data.start.ticks(decimals) if data.start else np.zeros(len(data.ids), np.int64)
    if span is not None:
        before, after = np.r_[0, span.ticks(decimals)][-2:]
        starts, ends = starts + before, starts + after
    elif data.end is not None:
        ends = data.end.ticks(decimals)
    elif data.duration is not None:
        ends = starts + data.duration.ticks(decimals)
    elif owners is not None:
        _, lengths, notes = extents.ends_from_zero(ticks - starts[owners], owners, len(starts), scale)
        ends = starts + lengths
        data.notes += notes
    else:
        raise ValueError("The table of `trials` has no end column: add one, or give a `window`.")
    _refuse_empty(data, ends - starts)
    if owners is None:
        pieces = cutting.by_time(ticks, starts, ends)
    else:
        if span is None:
            ticks = _within(data, ticks, owners, starts, ends, scale)
        pieces = cutting.by_owner(ticks, owners, starts, ends)
    uses = np.bincount(np.arange(len(ticks))[pieces.events], minlength=len(ticks))
    if len(ticks) and not uses.any():
        raise ValueError(
            "No event is within any window: are `trials` and `window` on the events' clock and unit?"
        )
    if outside := data.n_events(uses == 0):
        total = data.n_events(slice(None))
        data.notes.append(f"Events outside every window were left out: {outside:,} of {total:,}.")
    if shared := data.n_events(uses > 1):
        data.notes.append(f"Windows overlap, so that some events are in more than one path: {shared:,}.")
    return replace(_windows(data.ids, pieces, ticks, scale), origin=_around(data, pieces, ticks, scale))


def _around(data: Recordings, trials: cutting.Pieces, ticks: np.ndarray, scale: float) -> Origin:
    """The shortest recordings that hold all trials and all events: one in all, or one for each named path."""
    if data.owners is None:
        ids, sources, owners = np.arange(1), np.zeros(len(data.ids), int), np.zeros(len(ticks), int)
    else:
        ids, sources, owners = data.ids, trials.sources, data.owners
    starts, ends = extents.first_and_last(
        np.r_[ticks, trials.starts, trials.ends], np.r_[owners, sources, sources], len(ids)
    )
    whole = _windows(ids, _uncut(owners, starts, ends), ticks, scale)
    offsets = (trials.starts - starts[sources]) / scale
    # Rounded to floats, a trial's start and length may add up to a little more than its end.
    np.maximum.at(whole.lengths, sources, offsets + (trials.ends - trials.starts) / scale)
    return Origin(whole, sources, offsets, tiled=False)


def _tiles(data: Recordings, whole: Windows, span: Times, clock: bool) -> Windows:
    """Windows of one length, end to end over each whole recording."""
    if not len(whole.times):
        raise ValueError("There are no events to cut into windows.")
    decimals = _decimals(data, span)
    ticks, scale = data.times.ticks(decimals), 10.0**decimals
    first, last = extents.first_and_last(ticks, whole.owners, len(whole.ids))
    starts = np.zeros_like(first)
    if clock:
        starts = np.where(np.bincount(whole.owners, minlength=len(first)) > 0, first, ticks.min())
    lengths = Times(whole.lengths).ticks(decimals)
    # A length that was rounded to a float must neither lose the last event nor add a sliver after it.
    ends = np.where(lengths - (last - starts) <= _ROUNDING * lengths, last, starts + lengths)
    grid = _grid(data.times, int(starts.min()), int(span.ticks(decimals)[0]), decimals)
    pieces = cutting.by_grid(ticks, whole.owners, starts, np.maximum(ends, starts + 1), grid)
    ids = _tile_names(data, pieces.sources, grid.edge(grid.number(pieces.starts)) / scale)
    origin = Origin(whole, pieces.sources, (pieces.starts - starts[pieces.sources]) / scale, tiled=True)
    return replace(_windows(ids, pieces, ticks, scale), origin=origin)


def _grid(times: Times, start: int, width: int, decimals: int) -> cutting.Grid:
    """Numbers are cut from 0, and dates from the first day's midnight. Whole days keep to local midnight."""
    if width < 1:
        raise ValueError(f"This `window` is too short: the limit is {cutting.MAX_WINDOWS:,} paths.")
    if not times.dated:
        return cutting.Grid(width)
    zone, second = times.zone or zones.fixed(), 10**decimals
    midnight = int(zone.local(np.array(start // second)) // zones.DAY) * zones.DAY
    if width % (zones.DAY * second) == 0:
        return cutting.Grid(width, midnight * second, zone, second)
    return cutting.Grid(width, int(zones.first_shown(zone, np.array(midnight))) * second)


def _tile_names(data: Recordings, sources: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """A window that is a part of a recording is named by its edge on the grid, even if it starts later."""
    if len(sources) == len(data.ids):
        return data.ids
    shown = [data.times.show(edge) for edge in edges]
    if len(data.ids) == 1:
        return np.array(shown)
    return np.array([f"{name}/{edge}" for name, edge in zip(data.ids[sources], shown, strict=True)])
