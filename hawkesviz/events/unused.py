"""Columns with no role. Where one seems to change the result the user is asked, and all are in a note."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hawkesviz.events import extents
from hawkesviz.events.columns import Names, candidates, listing
from hawkesviz.events.counts import as_counts, evenly_spaced
from hawkesviz.events.files import FILE
from hawkesviz.events.layouts import Table
from hawkesviz.events.times import Times
from hawkesviz.tables.cells import as_text

_SAMPLE = 5000  # rows. If no two of them share a value, the column identifies events and not sets of them.
_FEW_ROWS = 20  # Among fewer, even components need not repeat.
_FRACTION = re.compile(r"[+−-]?\d*[.,]\d*[1-9]\d*([eE][+-]?\d+)?")
_PHASES = (
    {"start", "begin", "on", "onset", "started"},
    {"stop", "end", "off", "offset", "complete", "stopped", "ended"},
)
_RUN_EVENTS = 3  # Sets with fewer events than this on average are hardly recordings.
_MANY_VALUES = 5  # An event's side, sign or quality has fewer values than this; runs have more.
_RISES = 4  # Counts rise this often with no fall only once in about a hundred tables.


class Column(NamedTuple):
    """One whose values repeat, and so might name components, paths or phases."""

    name: str
    cells: pd.Series
    codes: np.ndarray
    values: list[str]


@dataclass(frozen=True)
class Reading:
    """What has been made of a table so far."""

    table: Table
    choices: Mapping[str, Any]  # None where the user has not said
    times: Times
    components: Names
    paths: Names | None
    cut: bool  # There is a table of trials with starts.

    @cached_property
    def trains(self) -> np.ndarray:
        """A number for each row's pair of path and component."""
        paths = self.paths.codes.astype(np.int64) if self.paths else 0
        return self.components.codes + paths * len(self.components.names)

    @cached_property
    def busiest(self) -> np.ndarray:
        """The rows of the longest train, in order of time."""
        rows = np.flatnonzero(self.trains == pd.Series(self.trains).mode()[0])
        return rows[np.argsort(self.times.values[rows], kind="stable")]


def review(reading: Reading) -> list[str]:
    """Raise the first question that the table leaves open, or give a note on the columns passed over."""
    table, choices = reading.table, reading.choices
    # A label column is passed over at the user's word where they asked for no label, and so on.
    refused = [role for role in ("path", "label", "group", "count") if choices[role] == ""]
    known = [name for role in refused for name in candidates(table.others(), role)]
    unused = table.rows.loc[:, table.rows.columns.isin(table.others()) & ~table.rows.columns.isin(known)]
    varying = [(str(name), plain) for name, cells in unused.items() if _varies(plain := _plain(cells))]
    columns = [column for name, cells in varying if (column := _repeating(name, cells))]
    questions = [_phases(columns)]
    if choices["count"] is None:
        questions.append(_counts(reading, columns))
    if choices["path"] is None:
        questions += [_restarts(reading, varying), _overlaid(reading, columns)]
    if choices["component"] is None:
        questions.append(_components(reading, columns))
    for asked in questions:
        for question in asked:
            raise ValueError(f"In {table.rows.attrs['name']}, {question}.")
    names = [name for name, _ in varying]
    if "" in table.rows.columns[1:]:  # In the first place, a column with no heading numbers the rows.
        names.append("")
    if not names:
        return []
    return [
        f"Columns that were not used: {listing(names)}. If one of them parts paths, "
        "counts events or marks rows to leave out, give it as `path`, `count` or `keep`."
    ]


def _plain(cells: pd.Series) -> pd.Series:
    return cells.astype(str) if cells.dtype == object else cells  # Objects may be anything, such as lists.


def _changes(cells: pd.Series) -> np.ndarray:
    """Whether each row but the first differs from the one above."""
    above = cells.shift()
    return (cells.ne(above).fillna(True) & (cells.notna() | above.notna())).to_numpy(bool)[1:]


def _varies(cells: pd.Series) -> bool:
    """A column of one value changes nothing, unless the table has just one row."""
    return bool(len(cells) == 1 or _changes(cells.iloc[:_SAMPLE]).any() or _changes(cells).any())


def _repeating(name: str, cells: pd.Series) -> Column | None:
    rows = np.random.default_rng(0).choice(len(cells), min(len(cells), _SAMPLE), replace=False)
    sample = [as_text(cell) for cell in cells.iloc[rows].dropna().tolist()]
    measured = sum(bool(_FRACTION.fullmatch(cell)) for cell in sample) > len(sample) / 4
    if measured or _FEW_ROWS <= len(sample) == len(set(sample)):
        return None
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return Column(name, cells, codes, [as_text(value) for value in distinct.tolist() if not pd.isna(value)])


def _phases(columns: list[Column]) -> Iterator[str]:
    """A row for the start and another for the end would count each bout twice."""
    starts, stops = _PHASES
    for column in columns:
        words = {value.casefold() for value in column.values}
        if words & starts and words & stops:
            kept = ",".join(value for value in column.values if value.casefold() not in stops)
            yield (
                f"{column.name!r} seems to mark where events start and stop. To count each once, set "
                f"`keep` to '{column.name}={kept}'; to count every row, name all its values there"
            )


def _counts(reading: Reading, columns: list[Column]) -> Iterator[str]:
    """Rows that stand for any number of events, or a count that only numbers the rows."""
    rows, roles = reading.table.rows, reading.table.roles
    for name in roles["count"]:
        steps = np.diff(as_counts(rows[name].iloc[reading.busiest], None))
        if (steps >= 0).all() and np.count_nonzero(steps) >= _RISES:
            yield (
                f"{name!r} only ever rises, as a running number does. If it counts each row's events, set "
                f"`count` to {name!r}; if not, set `count` to ''"
            )
    if roles["count"]:
        return
    for column in columns:
        distinct = as_counts(pd.Series(column.values), None)
        if not len(distinct) or distinct.min() < 0:
            continue
        binned = distinct.min() == 0 and evenly_spaced(reading.times.values[reading.busiest])
        if binned and (len(columns) > 1 or not roles["component"]):
            wide = "if each such column is a component, set `layout` to 'counts'"
            yield f"{_count_question(column.name)}; {wide}"
        elif binned or candidates([column.name], "possible count"):
            yield _count_question(column.name)
    flags = candidates(roles["component"], "possible flag") and reading.components.names == ["0", "1"]
    if flags and reading.choices["component"] is None:
        first = reading.paths.codes == 0 if reading.paths else slice(None)
        if evenly_spaced(reading.times.values[first]):
            yield _count_question(roles["component"][0])


def _count_question(name: str) -> str:
    return (
        f"{name!r} may say how many events each row stands for. If so, set `count` to {name!r}; if each "
        "row is one event, set `count` to ''"
    )


def _components(reading: Reading, columns: list[Column]) -> Iterator[str]:
    """Kinds of event that would be merged into one."""
    roles = reading.table.roles
    if roles["component"] not in ([], [FILE]) and len(reading.components.names) > 1:
        return
    if reading.paths:
        names = [column.name for column in columns if not _follows(column, reading.paths.codes)]
    else:  # With no paths to describe, a label may be the kind of event.
        names = [column.name for column in columns] + roles["label"] + roles["group"]
    if not names:
        return
    if roles["component"] in ([], [FILE]):
        yield (
            f"no column looks like the component; choose one of {listing(reading.table.rows.columns)} with "
            "`component`. For one kind of event, set `component` to ''; for a column of counts for each "
            "component, set `layout` to 'counts'"
        )
    elif len(reading.table.rows) > 1 and roles["component"][0] not in ("component", *roles["keep"]):
        guess = roles["component"][0]
        yield f"{guess!r} has one value only; choose it or one of {listing(names)} with `component`"


def _restarts(reading: Reading, varying: list[tuple[str, pd.Series]]) -> Iterator[str]:
    """A column whose rows come in blocks, where time starts again with most blocks and nowhere else."""
    times = reading.times.values
    numbered = ((name, np.r_[0, _changes(cells)].cumsum(dtype=np.int32)) for name, cells in varying)
    blocks = {name: block for name, block in numbered if 0 < block[-1] < len(times) / _RUN_EVENTS}
    if not blocks:
        return
    order = np.argsort(reading.trains, kind="stable")
    within = np.diff(reading.trains[order]) == 0
    steps = np.sign(np.diff(times[order]))[within]
    back = steps == (-1 if steps.sum() >= 0 else 1)  # The newest may come first.
    for name, block in blocks.items():
        new = np.diff(block[order])[within] != 0
        if new[back].all() and back.sum() > max(new.sum() / 2, 1):
            yield _path_question(f"time starts again wherever {name!r} changes", name, reading)


def _overlaid(reading: Reading, columns: list[Column]) -> Iterator[str]:
    """In rows of any order, recordings that all count from 0 show as values that share a span of time."""
    times, rows = reading.times.values, reading.table.rows
    for column in columns:
        if column.name == FILE and rows.attrs.get("stacked") and not _follows(column, reading.trains):
            yield _path_question(f"{FILE!r}, the name of each file, is not used", FILE, reading)
    if reading.cut or reading.times.dated or extents.like_unix(times):
        return
    for column in columns:
        count = column.codes.max() + 1
        likely = candidates([column.name], "possible path") or (not reading.paths and count >= _MANY_VALUES)
        if not likely or len(times) < _RUN_EVENTS * count or _follows(column, reading.trains):
            continue
        first, last = extents.first_and_last(times, column.codes, count)
        # Values that follow one another add up to the span, and two that lie on each other to twice that.
        if (last - first).sum() > 1.5 * np.ptp(times):
            yield _path_question(f"the values of {column.name!r} cover the same times", column.name, reading)


def _follows(column: Column, keys: np.ndarray) -> bool:
    """Whether each row's key settles its value, as a neuron does its brain area."""
    codes, distinct = pd.factorize(keys)
    values = np.empty(len(distinct), column.codes.dtype)
    values[codes] = column.codes
    return bool((values[codes] == column.codes).all())


def _path_question(evidence: str, name: str, reading: Reading) -> str:
    roles = reading.table.roles
    path, component = ("+".join([name, *roles[role]]) for role in ("path", "component"))
    return (
        f"{evidence}. If that column parts recordings, set `path` to {path!r}; if components, set "
        f"`component` to {component!r}; if neither, set `path` to {'+'.join(roles['path'])!r}"
    )
