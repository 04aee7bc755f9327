"""Wide tables, with a column for each component, as the long table with a row for each event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hawkesviz import checks, work
from hawkesviz.events import times
from hawkesviz.events.columns import time_heading
from hawkesviz.events.counts import as_counts, evenly_spaced, read_counts
from hawkesviz.events.padding import padding_notes, unpadded_lengths
from hawkesviz.events.trials import SUMS
from hawkesviz.tables.cells import MISSING, as_text, to_numbers

# The roles that no column has in each layout
LAYOUTS = {
    "long": (),
    "times": ("time", "component", "count", "mark"),
    "counts": ("component", "count", "mark"),
}

_ZEROS = 0.2  # This share of bins is empty at a mean count of 1.6. Busier ones need the option.
_SAMPLE = 1000  # rows, from which counts are recognised


@dataclass(frozen=True)
class Table:
    """Rows, and what their columns are for."""

    rows: pd.DataFrame
    roles: dict[str, list[str]]
    notes: tuple[str, ...] = ()

    def others(self) -> list[str]:
        """The columns with no role. One with no heading holds the rows' numbers."""
        taken = {name for names in self.roles.values() for name in names}
        return [name for name in self.rows.columns if name and name not in taken]

    def numeric(self) -> list[str]:
        """Those of them that could be components in a wide table. The rest hold words, such as remarks."""
        head = self.rows.iloc[:_SAMPLE, self.rows.columns.isin(self.others())]
        return [str(name) for name, cells in head.items() if not _worded(cells.dropna())]


def _worded(cells: pd.Series) -> bool:
    starts = (
        as_text(cell).lstrip("+−-.,")[:1] for cell in cells.tolist() if cell not in (*MISSING, "NaN", "nan")
    )
    letters = [start.isalpha() for start in starts]
    return bool(letters) and all(letters) and as_counts(cells, None).max() < 0


def guess_layout(table: Table, decimal: str | None, date_format: str | None) -> str:
    """A table is wide only on evidence that no long one would give."""
    if (
        table.roles["component"]
        or table.roles["count"]
        or table.roles["mark"]
        or table.rows.columns.has_duplicates
    ):
        return "long"
    others = table.numeric()
    if len(others) < 2:
        return "long"
    if not table.roles["time"]:
        return "times" if _ragged_trains(table.rows[others], decimal) else "long"
    head = table.rows.iloc[:_SAMPLE]
    counts = np.array([as_counts(head[name], decimal) for name in others])
    # Senders, positions and flags are whole numbers too. Counts are of even bins and often 0, or they
    # mark with a 1 which components each event is of.
    if counts.min() != 0:
        return "long"
    worded = others != table.others()  # Words beside repeated times may be the components.
    if not worded and counts.max() == 1 and counts.any(axis=0).all():
        return "counts"
    moments = times.read_times(times.time_cells(table.rows, table.roles["time"]), decimal, date_format).values
    if evenly_spaced(moments if worded else np.unique(moments)) and (counts == 0).mean() > _ZEROS:
        return "counts"
    return "long"


def _ragged_trains(cells: pd.DataFrame, decimal: str | None) -> bool:
    """Whether every column rises, and some end before others."""
    try:
        trains = [to_numbers(column, decimal) for _, column in cells.items()]
    except ValueError:
        return False
    lengths = unpadded_lengths(trains)
    steps = [np.diff(train[:length]) for train, length in zip(trains, lengths, strict=True)]
    rising = all((step >= 0).all() and np.count_nonzero(step) >= len(step) / 2 for step in steps)
    return rising and min(lengths) < len(cells) and sorted(lengths)[-2] > 1


def to_long(table: Table, layout: str, decimal: str | None) -> Table:
    if layout == "long":
        return table
    names = table.numeric()
    if not names:
        raise ValueError(f"No column of {table.rows.attrs['name']} is left to be a component; see `layout`.")
    checks.component_count(len(names))
    if sums := SUMS.intersection(name.title() for name in names):
        raise ValueError(f"The column {sums.pop()!r} looks like a sum, not a component; remove it.")
    if table.rows.columns.has_duplicates:
        twice = table.rows.columns[table.rows.columns.duplicated()][0]
        raise ValueError(f"Two columns of {table.rows.attrs['name']} are called {twice!r}; rename one.")
    if layout == "times":
        return _from_times(table, names, decimal)
    return _from_counts(table, names, decimal)


def _from_times(table: Table, names: list[str], decimal: str | None) -> Table:
    wide, path = table.rows, table.roles["path"]
    by_path = (
        list(wide.groupby(path, dropna=False, observed=True).indices.values()) if path else [slice(None)]
    )
    filled, zeros = wide[names].notna().to_numpy(copy=True).T, 0
    if not times.has_dates(wide[names[filled.sum(axis=1).argmax()]].dropna()):
        values = np.array([to_numbers(wide[name], decimal) for name in names])
        filled = ~np.isnan(values)
        for rows in by_path:
            trains = values[:, rows]
            padding = np.arange(trains.shape[1]) >= np.c_[unpadded_lengths(list(trains))]
            zeros += int((filled[:, rows] & padding).sum())
            filled[:, rows] &= ~padding
    notes = [*table.notes, "Each column was read as the times of one component.", *padding_notes(zeros)]
    if lost := sum(not filled[:, rows].any() for rows in by_path):
        notes.append(f"Paths with no time at all are kept only if `trials` lists them: {lost:,}.")
    kept = [np.flatnonzero(column) for column in filled]
    if not filled.any():
        raise ValueError(f"There are no times in {wide.attrs['name']}.")
    cells = pd.concat([wide[name].iloc[rows] for name, rows in zip(names, kept, strict=True) if len(rows)])
    long = _with(_melted(table, names, kept), "time", time_heading(names, wide.attrs["name"]), cells.array)
    return replace(long, notes=tuple(notes))


def _from_counts(table: Table, names: list[str], decimal: str | None) -> Table:
    kept, counts = [], []
    silent = np.ones(len(table.rows), bool)
    for name in names:
        work.checkpoint()
        column = read_counts(table.rows[name], decimal, "choose another `layout`")
        silent &= column == 0
        # A row of zeros still says that its path was being recorded, so the last component takes it along.
        kept.append(np.flatnonzero((column > 0) | (silent & (name == names[-1]))))
        counts.append(column[kept[-1]])
    long = _with(_melted(table, names, kept), "count", "count", np.concatenate(counts))
    return replace(long, notes=(*table.notes, "Each column was read as the counts of one component."))


def _melted(table: Table, names: list[str], kept: Sequence[np.ndarray]) -> Table:
    """A row for each kept cell of the named columns, with the other columns of its row."""
    rows = table.rows.drop(columns=[*names, ""], errors="ignore").iloc[np.concatenate(kept)]
    codes = np.repeat(np.arange(len(names), dtype=np.int32), [len(some) for some in kept])
    return _with(replace(table, rows=rows), "component", "component", pd.Categorical.from_codes(codes, names))


def _with(table: Table, role: str, heading: str, values: object) -> Table:
    while heading in table.rows.columns:
        heading = f"_{heading}"
    return replace(table, rows=table.rows.assign(**{heading: values}), roles=table.roles | {role: [heading]})
