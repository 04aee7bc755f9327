"""Paths from a table of events, or from one continuous recording."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from hawkesviz import checks, work
from hawkesviz.events import columns, times, unused
from hawkesviz.events.clocks import SECONDS
from hawkesviz.events.columns import Names, listing, read_names
from hawkesviz.events.counts import read_counts
from hawkesviz.events.cutting import MAX_CUT_EVENTS
from hawkesviz.events.files import open_events
from hawkesviz.events.keeping import keep_rows, read_keep
from hawkesviz.events.layouts import Table
from hawkesviz.events.paths import Cut, Paths
from hawkesviz.events.roles import long_table
from hawkesviz.events.trains import is_recording, read_trains
from hawkesviz.events.trials import SUMS, TRAITS, Trials, agreed_trait, find_owners, read_trials, trials_table
from hawkesviz.events.windows import Recordings, Windows, find_windows
from hawkesviz.tables.cells import place, to_numbers


def read_events(
    file_or_frame: Any,
    trials: Any = None,
    window: Any = None,
    end_time: Any = None,
    time: str | None = None,
    component: str | None = None,
    path: str | None = None,
    label: str | None = None,
    *,
    group: str | None = None,
    count: str | None = None,
    mark: str | None = None,
    keep: Mapping[str, Any] | str | None = None,
    layout: str | None = None,
    time_unit: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    name: str | None = None,
) -> Paths:
    """Read events from a text file, JSON Lines, xlsx, Parquet, a DataFrame, or a folder or list of files.

    Components and paths are sorted by name. The result's `notes` say what was assumed or left out.

    Parameters
    ----------
    file_or_frame : the events, usually as a table with a row an event.
    trials : a table with a row for each path: path, and any of label, group, start, end, duration.
    window : a length such as 30 or "1D" to cut a recording by, or a pair such as (-0.2, 0.5) around each
        start.
    end_time : the length of each path. For a dated log it may be the date up to which it was kept.
    time, component, path, label, group, count : the names of columns. None guesses, and "" means none.
    mark : the name of a column with a number for each event, such as its magnitude. It is never guessed.
    keep : chooses rows by their values, as {"Status": ["START", "POINT"]} or "Status=START,POINT".
    layout : "long" for a row an event, or "times" or "counts" for a column a component.
    time_unit : such as "ms", for times whose file states none.
    header, decimal, date_format, encoding, sheet : how the file is written, where a guess will not do.
    name : what to call the file in messages.

    Examples
    --------
    >>> paths = read_events(b"trial,unit,time\\n1,b,0.5\\n1,a,2\\n2,a,1", end_time=3)
    >>> paths.components, paths.counts().tolist()
    (['a', 'b'], [[1, 1], [1, 0]])
    """
    choices = dict(zip(columns.EVENT_ROLES, (time, component, path, label, group, count), strict=True))
    choices["mark"] = mark or ""
    if is_recording(file_or_frame):
        if given := [
            option for option, value in (choices | {"keep": keep, "layout": layout}).items() if value
        ]:
            raise ValueError(f"`{given[0]}` is for tables; choose among spike trains with their own library.")
        return read_recording(file_or_frame, trials, window, end_time)
    if time_unit is not None and time_unit not in SECONDS:
        raise ValueError(f"`time_unit` must be one of {listing(list(SECONDS))}, not {time_unit!r}.")
    rules = read_keep(keep)
    rows = open_events(file_or_frame, name, header, encoding=encoding, sheet=sheet, decimal=decimal)
    trials = trials_table(trials, encoding)
    table = long_table(rows, trials, choices, list(rules), layout, decimal, date_format)
    del rows
    table, real, dropped = keep_rows(table, rules)
    components = _components(table, real)
    paths = read_names(table.rows, table.roles["path"])
    work.checkpoint()
    event_times = _times(table, components, paths, decimal, date_format, time_unit)
    if times.has_decimal_commas(table.rows[table.roles["time"][-1]], decimal):
        times.check_length("window", window)
        times.check_length("end_time", end_time)
    if time is None and not (paths or event_times.dated):
        _check_one_day(table)
    counts, marks = _counts(table, real, decimal), _marks(table, real, decimal)
    traits = {role: read_names(table.rows, table.roles[role], blanks=True) for role in TRAITS}
    plan = None if trials is None else read_trials(trials, choices, decimal, date_format, dropped)
    cut = plan is not None and "start" in plan.edges
    notes = list(table.notes)
    notes += unused.review(unused.Reading(table, choices, event_times, components, paths, cut))
    if times.like_day_numbers(event_times):
        notes.append(
            "The times are read as plain numbers. If they are a spreadsheet's dates, give `time_unit` as d."
        )
    if counts is not None and counts.max() > 1:
        notes.append("The events that one row counts all have that row's time.")
    mark_name = table.roles["mark"][0] if table.roles["mark"] else Paths.mark_name
    del table
    work.checkpoint()
    found = _assemble(event_times, components, paths, traits, plan, window, end_time, notes, counts, marks)
    return replace(found, mark_name=mark_name)


def read_recording(recording: Any, trials: Any = None, window: Any = None, end_time: Any = None) -> Paths:
    """Cut one continuous recording as `read_events` cuts a table without paths."""
    cells, components, epochs, notes = read_trains(recording)
    event_times = times.finite(
        times.read_times(cells), cells, lambda row: f" (component {components.names[components.codes[row]]})"
    )
    table = trials_table(trials, None)
    plan = None if table is None else read_trials(table, {}, None, None)
    if epochs is None or plan is not None:
        return _assemble(event_times, components, None, {}, plan, window, end_time, notes)
    # Each epoch is a recording from its own start, and the time between epochs is not silence.
    starts, ends = epochs.T
    owners = np.searchsorted(starts, event_times.values, side="right") - 1
    names = [str(number) for number in range(len(epochs))]
    plan = Trials(
        Names(np.arange(len(names)), names), len(names), edges={"duration": times.Times(ends - starts)}
    )
    event_times = replace(event_times, values=event_times.values - starts[owners])
    return _assemble(event_times, components, Names(owners, names), {}, plan, window, end_time, notes)


def _components(table: Table, real: np.ndarray | None) -> Names:
    """Only `real` rows name components. A category with no row is a silent one, unless `keep` left it out."""
    rows, names = table.rows, table.roles["component"]
    codes = np.zeros(len(rows), np.int32)
    if not names:
        return Names(codes, ["events"])
    if real is None:
        found = read_names(rows, names, unused=True)
    else:
        found = read_names(rows.loc[real, names], names, unused=names[0] not in table.roles["keep"])
    assert found
    checks.component_count(len(found.names))
    codes[slice(None) if real is None else real] = found.codes
    if found.names[codes[-1]] in SUMS and np.count_nonzero(codes == codes[-1]) == 1:
        raise ValueError(
            f"{place(rows[names[0]], len(rows) - 1)} looks like a sum, not an event; remove the row."
        )
    return Names(codes, found.names)


def _times(
    table: Table,
    components: Names,
    paths: Names | None,
    decimal: str | None,
    date_format: str | None,
    unit: str | None,
) -> times.Times:
    def owner(row: int) -> str:
        where = f"path {paths.names[paths.codes[row]]}, " if paths else ""
        return f" ({where}component {components.names[components.codes[row]]})"

    cells = times.time_cells(table.rows, table.roles["time"])
    return times.finite(times.read_times(cells, decimal, date_format, unit), cells, owner)


def _counts(table: Table, real: np.ndarray | None, decimal: str | None) -> np.ndarray | None:
    """How many events each row stands for, or None for one each."""
    if not table.roles["count"]:
        return None if real is None or real.all() else real.astype(np.int32)
    counts = read_counts(table.rows[table.roles["count"][0]], decimal, "set `count` to '' if rows are events")
    return counts if real is None else counts * real


def _marks(table: Table, real: np.ndarray | None, decimal: str | None) -> np.ndarray | None:
    if not table.roles["mark"]:
        return None
    if len(table.roles["mark"]) > 1:
        raise ValueError(f"`mark` must be one column, not {listing(table.roles['mark'])}.")
    cells = table.rows[table.roles["mark"][0]]
    if real is not None:  # The other rows make no event, so their marks do not matter.
        cells = cells.where(real, cells.iloc[real.argmax()])
    marks = to_numbers(cells, decimal)
    if not (known := np.isfinite(marks)).all():
        raise ValueError(
            f"{place(cells, int(known.argmin()))} has no finite mark; fill it or remove the row."
        )
    return marks


def _check_one_day(table: Table) -> None:
    """Numbers beside several dates may start again each day."""
    rows, time = table.rows, table.roles["time"]
    for name in columns.named(rows, "date"):
        if name not in time and rows[name].nunique() > 1:
            raise ValueError(
                f"In {rows.attrs['name']}, each of {listing([name, *time])} could be the time; "
                f"choose one with `time`, or give {name!r} as the `path` if times start again each day."
            )


def _assemble(
    event_times: times.Times,
    components: Names,
    paths: Names | None,
    traits: Mapping[str, Names | None],
    trials: Trials | None,
    window: Any,
    end_time: Any,
    notes: list[str],
    counts: np.ndarray | None = None,
    marks: np.ndarray | None = None,
) -> Paths:
    trials = trials or Trials(paths, len(paths.names) if paths else 1)
    owners = find_owners(paths, trials, len(event_times.values))
    ids = trials.names()
    notes = [*notes, *trials.notes]
    data = Recordings(event_times, components, ids, owners, notes=notes, counts=counts, **trials.edges)
    cut = find_windows(data, window, end_time)
    found: dict[str, Any] = {}
    for role in TRAITS:
        logged = traits.get(role)
        # The windows of a whole recording take its label, even where they hold no event to carry it.
        if paths or (owners is not None and logged and len(logged.names) == 1):
            found[role] = agreed_trait(
                role, ids, trials.traits.get(role), traits.get(role), owners, slice(None)
            )
            found[role] = None if found[role] is None else found[role][cut.sources]
        else:
            listed = trials.traits.get(role)
            listed = listed and Names(listed.codes[cut.sources], listed.names)
            found[role] = agreed_trait(role, cut.ids, listed, traits.get(role), cut.owners, cut.events)
    named = {"components": components.names, "paths": paths.names if paths else []}
    named |= {
        f"{role}s": np.unique(found[role]).astype(str).tolist() for role in TRAITS if found[role] is not None
    }
    for kind, names in named.items():
        if alike := columns.look_alikes(names):
            data.notes.append(f"The {kind} {alike[0]!r} and {alike[1]!r} look alike, but are kept apart.")
    result = _paths(data, cut, found, marks)
    if cut.origin is None:
        return result
    whole, sources = cut.origin.recordings, cut.origin.sources
    recordings = _paths(data, whole, {role: _of_recordings(found[role], sources) for role in TRAITS}, marks)
    if found["group"] is None and 1 < len(ids) < len(cut.ids):
        result = replace(result, groups=ids[cut.sources])
    return replace(result, cut=Cut(recordings, sources, cut.origin.starts, cut.origin.tiled))


def _of_recordings(trait: np.ndarray | None, sources: np.ndarray) -> np.ndarray | None:
    """Each recording's label or group, if its paths agree on one."""
    if trait is None:
        return None
    firsts = trait[np.unique(sources, return_index=True)[1]]
    return firsts if (firsts[sources] == trait).all() else None


def _paths(data: Recordings, windows: Windows, traits: Mapping[str, Any], marks: np.ndarray | None) -> Paths:
    events = [windows.owners, data.components.codes[windows.events], windows.times]
    if marks is not None:
        events.append(marks[windows.events])
    if data.counts is not None:
        if data.n_events(windows.events) > MAX_CUT_EVENTS:
            raise ValueError(f"The counts add up to more than the limit of {MAX_CUT_EVENTS:,} events.")
        events = [np.repeat(values, data.counts[windows.events]) for values in events]
    owners, kinds, event_times = events[:3]
    paths = Paths.from_events(
        owners,
        kinds,
        event_times,
        windows.lengths,
        data.components.names,
        ids=windows.ids,
        labels=traits["label"],
        groups=traits["group"],
        marks=None if marks is None else events[3],
        time_unit=data.times.unit,
        notes=data.notes,
    )
    return replace(paths, calendar=data.times.calendar(windows.zeros))
