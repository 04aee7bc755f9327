"""Paths from a long table of events, or from one continuous recording."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz import checks, work
from hawkesviz.events import columns, times
from hawkesviz.events.columns import Names, listing, read_names
from hawkesviz.events.overlap import parting_column
from hawkesviz.events.paths import Cut, Paths, component_names
from hawkesviz.events.trials import SUMS, TRAITS, Trials, agreed_trait, find_owners, read_trials, trials_table
from hawkesviz.events.windows import Recordings, Windows, find_windows
from hawkesviz.tables import read_table
from hawkesviz.tables.cells import place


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
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    name: str | None = None,
) -> Paths:
    """Read a table with a row for each event: CSV, TSV, xlsx, Parquet or a DataFrame.

    `trials` is a table with a row for each path: path, and any of label, group, start, end, duration.
    `window` is a length such as 30 or "1D", or a pair such as (-0.2, 0.5) around each start.
    `end_time` is the length of each path.
    `time`, `component`, `path`, `label` and `group` name columns: None guesses, and "" means none.
    `decimal`, `date_format`, `encoding` and `sheet` say how a file is written; `name` is for messages.

    Components and paths are sorted by name. The result's `notes` say what was assumed or left out.

    >>> paths = read_events(b"trial,unit,time\\n1,b,0.5\\n1,a,2\\n2,a,1", end_time=3)
    >>> paths.components, paths.counts().tolist()
    (['a', 'b'], [[1, 1], [1, 0]])
    """
    table = read_table(file_or_frame, name=name, encoding=encoding, sheet=sheet)
    trials = trials_table(trials, encoding)
    choices = {"time": time, "component": component, "path": path, "label": label, "group": group}
    for role, choice in choices.items():
        searched = [table, trials] if trials is not None and role in TRAITS else [table]
        if choice not in (None, "") and not any(columns.named(one, choice) for one in searched):
            raise _no_column(table, f"No column is called {choice!r}", role)
    chosen = columns.choose_columns(table, choices)
    if not chosen["time"]:
        raise _no_column(table, "No column looks like the time", "time")
    cells = times.time_cells(table, chosen["time"], chosen["path"])
    if not chosen["component"] and component is None and _unexplained(table, chosen):
        raise _no_column(table, "No column looks like the component", "component")
    components = read_names(table, chosen["component"], unused=True) or Names(
        np.zeros(len(table), int), ["events"]
    )
    checks.component_count(len(components.names))
    paths = read_names(table, chosen["path"])
    last = components.codes[-1]
    if components.names[last] in SUMS and np.count_nonzero(components.codes == last) == 1:
        raise ValueError(f"{place(cells, len(table) - 1)} looks like a sum, not an event; remove the row.")
    work.checkpoint()

    def owner(row: int) -> str:
        where = f"path {paths.names[paths.codes[row]]}, " if paths else ""
        return f" ({where}component {components.names[components.codes[row]]})"

    event_times = times.finite(times.read_times(cells, decimal, date_format), cells, owner)
    if time is None and not (paths or event_times.dated):
        _check_one_day(table, chosen)
    traits = {role: read_names(table, chosen[role], blanks=True) for role in TRAITS}
    notes = list(table.attrs["notes"])
    if renamed := [
        f"{role} from {listing(chosen[role])}" for role in choices if _guessed(role, chosen, choices)
    ]:
        notes.append(f"Columns were guessed by name: {', '.join(renamed)}.")
    unused = table.loc[:, ~table.columns.isin([name for names in chosen.values() for name in names])]
    if path is None and (parting := parting_column(unused, event_times.values, components, paths)):
        raise _overlaid(table, parting, chosen)
    plan = None if trials is None else read_trials(trials, choices, decimal, date_format)
    del table, cells, unused
    work.checkpoint()
    return _assemble(event_times, components, paths, traits, plan, window, end_time, notes)


def read_recording(recording: Mapping[Any, Any], trials: Any = None, window: Any = None) -> Paths:
    """Cut one continuous recording, `{component: times}`, as `read_events` cuts a table without paths."""
    if not hasattr(recording, "items"):
        raise ValueError("recording must be a dict from each component's name to its times.")
    names = component_names(list(recording.keys()))
    trains = []
    for name, (_, train) in zip(names, recording.items(), strict=True):
        if sum(size > 1 for size in np.shape(train)) > 1:
            raise ValueError(f"The times of component {name} must be a flat sequence.")
        cells = pd.Series(train if np.ndim(train) == 1 else np.ravel(train))
        trains.append(cells.astype(float) if cells.dtype.kind == "f" else cells)
    codes = np.repeat(np.arange(len(names)), [len(train) for train in trains])
    cells = pd.concat([train for train in trains if len(train)] or [pd.Series(dtype=float)]).rename("time")
    cells.attrs["name"] = "the recording"
    event_times = times.finite(
        times.read_times(cells), cells, lambda row: f" (component {names[codes[row]]})"
    )
    table = trials_table(trials, None)
    plan = None if table is None else read_trials(table, {}, None, None)
    return _assemble(event_times, Names(codes, names), None, {}, plan, window, None, [])


def _no_column(table: pd.DataFrame, problem: str, role: str) -> ValueError:
    return ValueError(
        f"{problem} in {table.attrs['name']}; choose one of {listing(table.columns)} with `{role}`."
    )


def _unexplained(table: pd.DataFrame, chosen: Mapping[str, list[str]]) -> set[str]:
    """The columns that might be the component. With no path, a label may be the kind of event."""
    traits = TRAITS if chosen["path"] else ()
    known = [chosen[role] + columns.candidates(list(table.columns), role) for role in traits]
    return set(table.columns).difference(
        ["", *columns.named(table, "date")], chosen["time"], chosen["path"], *known
    )


def _check_one_day(table: pd.DataFrame, chosen: Mapping[str, list[str]]) -> None:
    """Numbers beside several dates may start again each day."""
    for name in columns.named(table, "date"):
        if name not in chosen["time"] and table[name].nunique() > 1:
            raise ValueError(
                f"In {table.attrs['name']}, each of {listing([name, *chosen['time']])} could be the time; "
                f"choose one with `time`, or give {name!r} as the `path` if times start again each day."
            )


def _overlaid(table: pd.DataFrame, column: str, chosen: Mapping[str, list[str]]) -> ValueError:
    path, component = ("+".join([column, *chosen[role]]) for role in ("path", "component"))
    return ValueError(
        f"In {table.attrs['name']}, time starts again wherever {column!r} changes. If that column parts "
        f"recordings, set `path` to {path!r}; if components, set `component` to {component!r}; "
        f"if neither, set `path` to {'+'.join(chosen['path'])!r}."
    )


def _guessed(role: str, chosen: Mapping[str, list[str]], choices: Mapping[str, Any]) -> bool:
    return choices[role] is None and [name.casefold() for name in chosen[role]] not in ([], [role])


def _assemble(
    event_times: times.Times,
    components: Names,
    paths: Names | None,
    traits: Mapping[str, Names | None],
    trials: Trials | None,
    window: Any,
    end_time: Any,
    notes: list[str],
) -> Paths:
    trials = trials or Trials(paths, len(paths.names) if paths else 1)
    owners = find_owners(paths, trials, len(event_times.values))
    ids = trials.names()
    data = Recordings(event_times, components, ids, owners, notes=[*notes, *trials.notes], **trials.edges)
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
    labels = [] if found["label"] is None else np.unique(found["label"]).astype(str).tolist()
    for kind, names in {"components": components.names, "labels": labels}.items():
        if alike := columns.look_alikes(names):
            data.notes.append(f"The {kind} {alike[0]!r} and {alike[1]!r} look alike, but are kept apart.")
    result = _paths(data, cut, found)
    if cut.origin is None:
        return result
    whole, sources = cut.origin.recordings, cut.origin.sources
    recordings = _paths(data, whole, {role: _of_recordings(found[role], sources) for role in TRAITS})
    if found["group"] is None and 1 < len(ids) < len(cut.ids):
        result = replace(result, groups=ids[cut.sources])
    return replace(result, cut=Cut(recordings, sources, cut.origin.starts, cut.origin.tiled))


def _of_recordings(trait: np.ndarray | None, sources: np.ndarray) -> np.ndarray | None:
    """Each recording's label or group, if its paths agree on one."""
    if trait is None:
        return None
    firsts = trait[np.unique(sources, return_index=True)[1]]
    return firsts if (firsts[sources] == trait).all() else None


def _paths(data: Recordings, windows: Windows, traits: Mapping[str, Any]) -> Paths:
    paths = Paths.from_events(
        windows.owners,
        data.components.codes[windows.events],
        windows.times,
        windows.lengths,
        data.components.names,
        ids=windows.ids,
        labels=traits["label"],
        groups=traits["group"],
        time_unit=data.times.unit,
        notes=data.notes,
    )
    return replace(paths, calendar=data.times.calendar(windows.zeros))
