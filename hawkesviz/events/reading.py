"""Paths from a long table of events, or from one continuous recording."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz import checks, work
from hawkesviz.events import columns, times
from hawkesviz.events.columns import Names, listing, read_names
from hawkesviz.events.paths import Paths, component_names
from hawkesviz.events.windows import Recordings, find_windows
from hawkesviz.tables import read_table
from hawkesviz.tables.cells import place

_TRAITS = ("label", "group")


@dataclass(frozen=True)
class _Trials:
    ids: Names | None
    size: int
    traits: dict[str, Names | None] = field(default_factory=dict)
    edges: dict[str, times.Times] = field(default_factory=dict)  # start, end and duration, if present
    notes: tuple[str, ...] = ()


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
    trials = _trials_table(trials, encoding)
    choices = {"time": time, "component": component, "path": path, "label": label, "group": group}
    for role, choice in choices.items():
        searched = [table, trials] if trials is not None and role in _TRAITS else [table]
        if choice not in (None, "") and not any(columns.named(one, choice) for one in searched):
            raise _no_column(table, f"No column is called {choice!r}", role)
    chosen = columns.choose_columns(table, choices)
    if not chosen["time"]:
        raise _no_column(table, "No column looks like the time", "time")
    cells = _time_cells(table, chosen)
    if not chosen["component"] and component is None and _unexplained(table, chosen):
        raise _no_column(table, "No column looks like the component", "component")
    components = read_names(table, chosen["component"], unused=True) or Names(
        np.zeros(len(table), int), ["events"]
    )
    checks.component_count(len(components.names))
    paths = read_names(table, chosen["path"])
    work.checkpoint()

    def owner(row: int) -> str:
        where = f"path {paths.names[paths.codes[row]]}, " if paths else ""
        return f" ({where}component {components.names[components.codes[row]]})"

    event_times = times.finite(times.read_times(cells, decimal, date_format), cells, owner)
    traits = {role: read_names(table, chosen[role], blanks=True) for role in _TRAITS}
    notes = list(table.attrs["notes"])
    if renamed := [
        f"{role} from {listing(chosen[role])}" for role in choices if _guessed(role, chosen, choices)
    ]:
        notes.append(f"Columns were guessed by name: {', '.join(renamed)}.")
    plan = None if trials is None else _read_trials(trials, choices, decimal, date_format)
    del table, cells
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
    table = _trials_table(trials, None)
    plan = None if table is None else _read_trials(table, {}, None, None)
    return _assemble(event_times, Names(codes, names), None, {}, plan, window, None, [])


def _no_column(table: pd.DataFrame, problem: str, role: str) -> ValueError:
    return ValueError(
        f"{problem} in {table.attrs['name']}; choose one of {listing(table.columns)} with `{role}`."
    )


def _unexplained(table: pd.DataFrame, chosen: Mapping[str, list[str]]) -> set[str]:
    """The columns that might be the component. With no path, a label may be the kind of event."""
    traits = _TRAITS if chosen["path"] else ()
    known = [chosen[role] + columns.candidates(list(table.columns), role) for role in traits]
    return set(table.columns).difference(chosen["time"], chosen["path"], *known)


def _guessed(role: str, chosen: Mapping[str, list[str]], choices: Mapping[str, Any]) -> bool:
    return choices[role] is None and [name.casefold() for name in chosen[role]] not in ([], [role])


def _time_cells(table: pd.DataFrame, chosen: dict[str, list[str]]) -> pd.Series:
    """The time column. Times of day are joined to a column of dates, unless that names the paths."""
    *days, clock = chosen["time"]
    if not days and times.is_time_of_day(table[clock]):
        days = [name for name in columns.named(table, "date") if name not in chosen["path"]]
    chosen["time"] = [*days, clock]
    return times.joined(table[days[0]], table[clock]) if days else table[clock]


def _trials_table(trials: Any, encoding: str | None) -> pd.DataFrame | None:
    if trials is None:
        return None
    if isinstance(trials, Mapping):
        trials = pd.DataFrame(dict(trials))
    elif isinstance(trials, list | tuple | np.ndarray | pd.Series | pd.Index) and np.ndim(trials) == 1:
        trials = pd.DataFrame({"start": trials}).reset_index(drop=True)
    unnamed = isinstance(trials, pd.DataFrame | bytes)
    return read_table(trials, name="the trials table" if unnamed else None, encoding=encoding)


def _read_trials(
    table: pd.DataFrame, choices: Mapping[str, Any], decimal: str | None, date_format: str | None
) -> _Trials:
    """The trials, sorted by name or else by start."""
    asked = {role: choices.get(role) for role in ("path", *_TRAITS)}
    asked = {role: name if name == "" or columns.named(table, name) else None for role, name in asked.items()}
    chosen = columns.choose_columns(
        table, {**asked, "path": asked["path"] or None, "start": None, "end": None}
    )
    chosen |= columns.choose_columns(table, {"duration": "" if chosen["end"] else None})
    if not chosen["path"] + chosen["start"]:
        found = listing(table.columns)
        raise ValueError(f"A column called path or start is needed in {table.attrs['name']}, beside {found}.")

    def read(rows: pd.DataFrame, role: str) -> times.Times:
        cells = (
            rows[chosen[role][0]]
            if role == "duration"
            else _time_cells(rows, {**chosen, "time": chosen[role]})
        )
        return times.finite(times.read_times(cells, decimal, date_format), cells)

    ids = read_names(table, chosen["path"])
    if ids and len(ids.names) < len(table):
        row = int(pd.Series(ids.codes).duplicated().argmax())
        raise ValueError(
            f"{place(table[chosen['path'][0]], row)} repeats the path {ids.names[ids.codes[row]]!r}."
        )
    table = table.iloc[np.argsort(ids.codes if ids else read(table, "start").values, kind="stable")]
    return _Trials(
        ids,
        len(table),
        {role: read_names(table, chosen[role], blanks=True) for role in _TRAITS},
        {role: read(table, role) for role in ("start", "end", "duration") if chosen[role]},
        table.attrs["notes"],
    )


def _assemble(
    event_times: times.Times,
    components: Names,
    paths: Names | None,
    traits: Mapping[str, Names | None],
    trials: _Trials | None,
    window: Any,
    end_time: Any,
    notes: list[str],
) -> Paths:
    trials = trials or _Trials(paths, len(paths.names) if paths else 1)
    owners = _owners(paths, trials, len(event_times.values))
    ids = trials.ids.values() if trials.ids else np.arange(trials.size)
    data = Recordings(event_times, components, ids, owners, notes=[*notes, *trials.notes], **trials.edges)
    cut = find_windows(data, window, end_time)
    found: dict[str, Any] = {}
    for role in _TRAITS:
        if paths:
            found[role] = _one_a_path(
                role, ids, trials.traits.get(role), traits.get(role), owners, slice(None)
            )
            found[role] = None if found[role] is None else found[role][cut.sources]
        else:
            listed = trials.traits.get(role)
            listed = listed and Names(listed.codes[cut.sources], listed.names)
            found[role] = _one_a_path(role, cut.ids, listed, traits.get(role), cut.owners, cut.events)
    if found["group"] is None and 1 < len(ids) < len(cut.ids):
        found["group"] = ids[cut.sources]
    labels = [] if found["label"] is None else np.unique(found["label"]).astype(str).tolist()
    for kind, names in {"components": components.names, "labels": labels}.items():
        if alike := columns.look_alikes(names):
            data.notes.append(f"The {kind} {alike[0]!r} and {alike[1]!r} look alike, but are kept apart.")
    return Paths.from_events(
        cut.owners,
        components.codes[cut.events],
        cut.times,
        cut.lengths,
        components.names,
        ids=cut.ids,
        labels=found["label"],
        groups=found["group"],
        time_unit=event_times.unit,
        notes=data.notes,
    )


def _owners(paths: Names | None, trials: _Trials, n_events: int) -> np.ndarray | None:
    """Each event's trial, or None where it has to be found by its time."""
    if trials.ids and paths is not trials.ids:
        for name in {"Total", "TOTAL", "Totals", "Sum"}.intersection(trials.ids.names):
            if not (paths and name in paths.names):
                raise ValueError(f"The row {name!r} of `trials` looks like a sum, not a path; remove it.")
    if paths is None:
        return np.zeros(n_events, int) if trials.size == 1 and "start" not in trials.edges else None
    if trials.ids is None:
        raise ValueError("The events name their paths, so `trials` needs a path column; or set `path` to ''.")
    rows = pd.Index(trials.ids.names).get_indexer(paths.names)
    if rows.min() < 0:
        raise ValueError(f"The path {paths.names[rows.argmin()]!r} has events, but no row in `trials`.")
    return rows[paths.codes]


def _one_a_path(
    role: str, ids: np.ndarray, listed: Names | None, logged: Names | None, owners: Any, events: Any
) -> np.ndarray | None:
    """Each path's label or group, on which the trials table and all its events must agree."""
    if not (listed or logged):
        return None
    names = list(dict.fromkeys([*(listed.names if listed else []), *(logged.names if logged else [])]))
    codes = listed.codes.copy() if listed else np.full(len(ids), -1)
    if logged:
        seen = np.r_[pd.Index(names).get_indexer(logged.names), -1][logged.codes[events]]
        owners, seen = owners[seen >= 0], seen[seen >= 0]
        unlisted = codes[owners] < 0
        codes[owners[unlisted]] = seen[unlisted]
        if (clash := codes[owners] != seen).any():
            path = owners[clash.argmax()]
            both = sorted([names[codes[path]], names[seen[clash.argmax()]]])
            raise ValueError(
                f"Path {ids[path]} has two {role}s, {both[0]!r} and {both[1]!r}; correct one, choose another "
                f"column (or '' for none) as `{role}`, or join two columns as `path`, as in {role}+trial."
            )
    if codes.min() < 0:
        raise ValueError(
            f"Path {ids[codes.argmin()]} has no {role}; give it one, or set `{role}` to '' for none."
        )
    return Names(codes, names).values()[codes]
