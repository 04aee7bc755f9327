"""The table of trials, and how it is matched with the events."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz.events import columns, times
from hawkesviz.events.columns import Names, listing, read_names
from hawkesviz.tables.cells import place
from hawkesviz.tables.reading import name_of, read_table

TRAITS = ("label", "group")
# Spreadsheets put these at the foot of a table.
SUMS = {"Total", "TOTAL", "Totals", "Grand Total", "Sum"}


@dataclass(frozen=True)
class Trials:
    ids: Names | None
    size: int
    traits: dict[str, Names | None] = field(default_factory=dict)
    edges: dict[str, times.Times] = field(default_factory=dict)  # start, end and duration, if present
    notes: tuple[str, ...] = ()

    def names(self) -> np.ndarray:
        """Trials without names go by their starts, or by number if some start together."""
        if self.ids:
            return self.ids.values()
        start = self.edges.get("start")
        shown = [start.show(value) for value in start.values] if start else []
        return np.array(shown) if len(set(shown)) == self.size else np.arange(self.size)


def trials_table(trials: Any, encoding: str | None) -> pd.DataFrame | None:
    if trials is None:
        return None
    if hasattr(trials, "as_dataframe"):  # as pynapple's IntervalSet has
        trials = trials.as_dataframe()
    elif isinstance(trials, Mapping):
        trials = pd.DataFrame(dict(trials))
    elif isinstance(trials, list | tuple | np.ndarray | pd.Series | pd.Index) and np.ndim(trials) == 1:
        trials = pd.DataFrame({"start": trials}).reset_index(drop=True)
    table = read_table(trials, name=name_of(trials) or "the trials table", encoding=encoding, header=None)
    if table.attrs["numbered"] and table.shape[1] == 1:  # A bare list of times holds the starts.
        return table.set_axis(["start"], axis=1)
    if table.attrs["numbered"]:
        raise ValueError(
            f"The table of `trials` has no header; add a first row to {table.attrs['name']} that names its "
            "columns, such as path, label, start and end."
        )
    return table


def read_trials(
    table: pd.DataFrame,
    choices: Mapping[str, Any],
    decimal: str | None,
    date_format: str | None,
    without: Collection[str] = (),
) -> Trials:
    """The trials, sorted by name or else by start, `without` the paths of those names."""
    asked = {role: choices.get(role) for role in ("path", *TRAITS)}
    asked = {role: name if name == "" or columns.named(table, name) else None for role, name in asked.items()}
    chosen = columns.choose_columns(
        table, {**asked, "path": asked["path"] or None, "start": None, "end": None}
    )
    chosen |= columns.choose_columns(table, {"duration": "" if chosen["end"] else None})
    if not chosen["path"] + chosen["start"]:
        found = listing(table.columns)
        raise ValueError(f"A column called path or start is needed in {table.attrs['name']}, beside {found}.")

    def read(rows: pd.DataFrame, role: str) -> times.Times:
        names = chosen[role] if role == "duration" else times.time_columns(rows, chosen[role], chosen["path"])
        cells = times.time_cells(rows, names)
        return times.finite(times.read_times(cells, decimal, date_format), cells)

    ids = read_names(table, chosen["path"])
    if ids and len(ids.names) < len(table):
        row = int(pd.Series(ids.codes).duplicated().argmax())
        raise ValueError(
            f"{place(table[chosen['path'][0]], row)} repeats the path {ids.names[ids.codes[row]]!r}."
        )
    if ids and without:
        table = table[~pd.Index(ids.names).isin(without)[ids.codes]]
        if table.empty:
            raise ValueError("None of the paths that `keep` leaves has a row in `trials`.")
        ids = read_names(table, chosen["path"])
    order = np.argsort(ids.codes if ids else read(table, "start").values, kind="stable")
    table, notes = table.iloc[order], table.attrs["notes"]
    if not ids and (np.diff(order) < 0).any():
        notes = (*notes, "The paths are in the order of their starts, not that of the trials' rows.")
    return Trials(
        ids,
        len(table),
        {role: read_names(table, chosen[role], blanks=True) for role in TRAITS},
        {role: read(table, role) for role in ("start", "end", "duration") if chosen[role]},
        notes,
    )


def find_owners(paths: Names | None, trials: Trials, n_events: int) -> np.ndarray | None:
    """Each event's trial, or None where it has to be found by its time."""
    if trials.ids and paths is not trials.ids:
        for name in SUMS.intersection(trials.ids.names):
            if not (paths and name in paths.names):
                raise ValueError(f"The row {name!r} of `trials` looks like a sum, not a path; remove it.")
    if paths is None:
        return np.zeros(n_events, int) if trials.size == 1 and "start" not in trials.edges else None
    if trials.ids is None:
        raise ValueError("The events name their paths, so `trials` needs a path column; or set `path` to ''.")
    rows = pd.Index(trials.ids.names).get_indexer(paths.names)
    if rows.min() < 0:
        raise ValueError(
            f"The path {paths.names[rows.argmin()]!r} has events, but no row in `trials`, which has "
            f"{listing(trials.ids.names, 3)}; names must be written alike."
        )
    return rows[paths.codes]


def agreed_trait(
    role: str, ids: np.ndarray, listed: Names | None, logged: Names | None, owners: Any, events: Any
) -> np.ndarray | None:
    """Each path's label or group, on which the trials table and all its events must agree."""
    if not (listed or logged):
        return None
    names = list(dict.fromkeys([*(listed.names if listed else []), *(logged.names if logged else [])]))
    codes = listed.codes if listed else np.full(len(ids), -1, np.int32)
    if logged:
        seen = np.r_[pd.Index(names).get_indexer(logged.names), -1].astype(np.int32)[logged.codes[events]]
        if seen.min(initial=0) < 0:
            owners, seen = owners[seen >= 0], seen[seen >= 0]
        of_events = np.full_like(codes, -1)
        of_events[owners] = seen
        codes = np.where(codes < 0, of_events, codes)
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
