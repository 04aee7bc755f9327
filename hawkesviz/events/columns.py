"""Which column of a table plays which role, and columns of names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz.tables.cells import as_text, place, shorten

_UNITS = {
    "ns": "ns nanoseconds",
    "µs": "us µs μs microseconds",
    "ms": "ms msec milliseconds",
    "s": "s sec secs seconds",
    "min": "min mins minutes",
    "h": "h hr hrs hours",
    "d": "d days",
}

# Headings in lower case, without spaces, signs or a unit. Those of an earlier string win over a later one's.
_ROLES = {
    "time": (
        "time times t timestamp timestamps ts datetime eventtime spiketime spiketimes timetimestamp",
        "onset",
        "date",
        "begintime starttime starttimestamp start",
    ),
    "component": (
        "component",
        "componentid unit unitid neuron neuronid cell cellid channel channelid node nodeid cluster clusterid "
        "sensor sensorid eventtype mark dimension dim",
        "type kind event eventname activity action conceptname",
        "behavior behaviour",
    ),
    "path": (
        "path",
        "pathid trial trialid trialnumber trialindex sequence sequenceid seq seqid session sessionid "
        "recording recordingid episode episodeid sweep caseid caseconceptname",
    ),
    "count": ("count counts eventcount spikecount nevents nspikes numevents numspikes", "spike spikes fired"),
    # Columns with these names are asked about, and never taken.
    "possible count": ("n num cases freq frequency",),
    "possible flag": ("event activity action",),
    "possible path": (
        "run runid rep repeat repetition replicate block epoch subject subjectid participant patient animal "
        "match game case simulation realization realisation",
    ),
    "label": ("label", "labels class classlabel condition trialtype"),
    "group": ("group", "groups groupid"),
    "start": ("start", "starts starttime tstart trialstart begin", "onset time timestamp"),
    "end": ("end", "ends endtime tend trialend stop stoptime tstop"),
    "duration": ("duration", "length"),
}
EVENT_ROLES = ("time", "component", "path", "label", "group", "count")


def _words(heading: str) -> tuple[str, str | None]:
    """A heading's letters, and its unit: "Spike time (ms)" gives "spiketime" and "ms"."""
    words = re.findall(r"[^\W_]+", heading.casefold())
    unit = next((unit for unit, names in _UNITS.items() if words[1:] and words[-1] in names.split()), None)
    return "".join(words[:-1] if unit or words[-1:] == ["utc"] else words), unit


def unit_of(heading: str) -> str | None:
    return _words(heading)[1]


def time_heading(headings: Sequence[str], name: str) -> str:
    """One heading for several columns of times. They may bear components' names, so unit_d states no unit."""
    stating = [one for one in headings if one.endswith((")", "]")) or candidates([one], "time")]
    units = sorted({unit for one in stating if (unit := unit_of(one))})
    if len(units) > 1:
        raise ValueError(
            f"The times in {name} are in both {units[0]} and {units[1]}; convert them to one unit."
        )
    return f"time ({units[0]})" if units else "time"


def candidates(headings: Sequence[str], role: str) -> list[str]:
    for names in _ROLES[role]:
        if found := [heading for heading in headings if _words(heading)[0] in names.split()]:
            return found
    return []


def guess_columns(table: pd.DataFrame) -> dict[str, str | None]:
    """For each role in a table of events, the one column whose name suggests it, or None.

    >>> guess_columns(pd.DataFrame(columns=["Neuron", "Time (s)", "trial"]))
    {'time': 'Time (s)', 'component': 'Neuron', 'path': 'trial', 'label': None, 'group': None, 'count': None}
    """
    found = {role: candidates(list(table.columns), role) for role in EVENT_ROLES}
    return {role: names[0] if len(names) == 1 else None for role, names in found.items()}


def listing(names: Sequence[Any], most: int = 25) -> str:
    return ", ".join(repr(shorten(str(name))) for name in list(names)[:most]) + ", …" * (len(names) > most)


def named(table: pd.DataFrame, choice: Any) -> list[str]:
    """The columns that a user means: one, in any letter case, or several joined by "+"."""
    wanted = as_text(choice)
    for same in (lambda name: name == wanted, lambda name: name.casefold() == wanted.casefold()):
        if found := [name for name in table.columns if same(name)]:
            if len(found) > 1:
                raise ValueError(f"Two columns of {table.attrs['name']} are called {wanted!r}; rename one.")
            return found
    parts = [named(table, part) for part in wanted.split("+")] if "+" in wanted else []
    return [part[0] for part in parts] if all(parts) else []


def choose_columns(table: pd.DataFrame, choices: Mapping[str, Any]) -> dict[str, list[str]]:
    """The columns for each role: the user's choice, none for "", and a guess for None."""
    chosen = {
        role: named(table, name) if name != "" else [] for role, name in choices.items() if name is not None
    }
    free = [name for name in table.columns if not any(name in names for names in chosen.values())]
    for role in choices:
        if role in chosen:
            continue
        found = candidates(free, role)
        if role == "path" and not found:  # Each path may be its own group or class.
            found = candidates([*chosen.get("label", []), *chosen.get("group", [])], role)
        if len(set(found)) > 1:
            cure = f"choose one with `{role}`" if role in EVENT_ROLES else "rename or remove all but one"
            raise ValueError(
                f"In {table.attrs['name']}, each of {listing(found)} could be the {role}; {cure}."
            )
        chosen[role] = named(table, found[0]) if found else []
    return chosen


@dataclass(frozen=True)
class Names:
    """A column of identifiers: each row's index into the distinct names, or -1 where it is blank."""

    codes: np.ndarray
    names: list[str]

    def values(self) -> np.ndarray:
        """The names, as numbers if that loses nothing: 1 and 2 become numbers, but 01 and 1 stay text."""
        for kind in (int, float, {"True": True, "False": False}.__getitem__):
            try:
                values = np.array([kind(name) for name in self.names])
            except (ValueError, KeyError):
                continue
            exact = values.dtype != object and list(map(as_text, values.tolist())) == self.names
            if exact and np.isfinite(values).all():
                return values
        return np.array(self.names)


def _natural(name: str) -> tuple[list[Any], str]:
    """Sorts "unit 2" before "unit 10"."""
    parts = re.split(r"([0-9]{1,30})", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _ranked(codes: np.ndarray, texts: list[str]) -> Names:
    names = sorted(set(texts) - {""}, key=_natural)
    rank = {name: index for index, name in enumerate(names)}
    return Names(np.array([*(rank.get(text, -1) for text in texts), -1], np.int32)[codes], names)


def read_names(
    table: pd.DataFrame, columns: Sequence[str], *, blanks: bool = False, unused: bool = False
) -> Names | None:
    """The names in one column, or in several together, in an order that does not depend on the rows'.

    With `blanks` a row may lack its name; with `unused` a categorical column keeps all its categories.
    """
    result = None
    for column in columns:
        cells = table[column]
        if unused and isinstance(cells.dtype, pd.CategoricalDtype):
            codes, distinct = cells.cat.codes.to_numpy(), cells.cat.categories
        else:
            try:
                codes, distinct = pd.factorize(cells)
            except TypeError:
                raise ValueError(f"The column {column!r} must hold one name a row, not lists.") from None
        found = _ranked(codes, [as_text(value) for value in distinct.tolist()])
        if (not blanks or len(columns) > 1) and found.codes.min() < 0:
            raise ValueError(
                f"{place(cells, int(found.codes.argmin()))} is blank; fill it or remove the row."
            )
        if result is not None:
            codes, pairs = pd.factorize(result.codes.astype(np.int64) * len(found.names) + found.codes)
            parts = zip(*np.divmod(pairs, len(found.names)), strict=True)
            found = _ranked(codes, [f"{result.names[left]}/{found.names[right]}" for left, right in parts])
        result = found
    return result if result and result.names else None


def look_alikes(names: Sequence[str]) -> list[str]:
    """The first two names that differ only in letter case, width, spaces, a full stop, or as 1 and 1.0."""
    seen: dict[str, str] = {}
    keys = pd.Series(names, dtype=object).str.normalize("NFKC").str.casefold().str.replace(" ", "")
    for key, name in zip(keys.str.replace(r"[.,]0*$", "", regex=True), names, strict=True):
        if seen.setdefault(key, name) != name:
            return [seen[key], name]
    return []
