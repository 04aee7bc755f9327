"""One table of events from one file, or from a folder or a list of files."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz import work
from hawkesviz.events.columns import listing, time_heading
from hawkesviz.tables.headers import EmptyTable
from hawkesviz.tables.reading import MAX_TABLE_BYTES, name_of, read_table, within_limit

FILE = "file"  # the column that holds the names of several files


def open_events(
    source: Any, name: str | None = None, header: bool | None = None, **options: Any
) -> pd.DataFrame:
    """The rows of several files are stacked, and gain a column with each file's name less its suffix."""
    if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
        name, source = name or Path(source).resolve().name, files_in(source)
    if not isinstance(source, list | tuple):
        return read_table(source, name=name, header=header, **options)
    name = name or "the files"
    names = [name_of(file) or f"file {number}" for number, file in enumerate(source, 1)]
    stems = [Path(own).stem for own in names]
    if twice := [
        stem for stem, repeated in zip(stems, pd.Index(stems).duplicated(), strict=True) if repeated
    ]:
        raise ValueError(f"Two of the files are called {twice[0]!r}; give each a name of its own.")
    sizes = (Path(file).expanduser().stat().st_size for file in source if isinstance(file, str | os.PathLike))
    within_limit(sum(sizes), MAX_TABLE_BYTES, "bytes", name)
    tables, notes = {}, []
    for own, file in zip(names, source, strict=True):
        work.checkpoint()
        try:
            tables[own] = read_table(file, name=own, header=header, **options)
        except EmptyTable:
            continue
        notes += tables[own].attrs["notes"]
    if not tables:
        raise ValueError(f"There are no rows of data in {name}.")
    if empty := [own for own in names if own not in tables]:
        notes.append(f"Files with no events: {listing(empty)}.")
    table = _stacked(tables)
    codes = np.repeat([names.index(own) for own in tables], [len(one) for one in tables.values()])
    table[FILE] = pd.Categorical.from_codes(codes, stems)
    first = next(iter(tables.values()))
    table.attrs = first.attrs | {"name": name, "notes": tuple(notes), "stacked": True}
    return table


def files_in(folder: Any) -> list[Path]:
    """All but the files that systems and spreadsheets keep for themselves."""
    found = sorted(Path(folder).expanduser().iterdir())
    found = [file for file in found if not file.name.startswith((".", "~$", "Thumbs.db", "desktop.ini"))]
    if inner := [file.name for file in found if file.is_dir()]:
        raise ValueError(f"{folder} holds the folder {inner[0]!r}; give a list of the files to read.")
    return found


def _stacked(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """Files of one column hold times, whatever heads them. Others must have the same columns."""
    first, model = next(iter(tables.items()))
    if all(table.shape[1] == 1 for table in tables.values()):
        heading = time_heading([table.columns[0] for table in tables.values()], "the files")
        return pd.concat({name: table.set_axis([heading], axis=1) for name, table in tables.items()})
    headings = {heading.casefold(): heading for heading in model.columns}
    if FILE in headings or len(headings) < model.shape[1]:
        raise ValueError(
            f"To be read with other files, {first} needs distinct columns, none called {FILE!r}."
        )
    for name, table in tables.items():
        if sorted(table.columns.str.casefold()) != sorted(headings):
            raise ValueError(
                f"The files must have the same columns, but {first} has {listing(model.columns)} and "
                f"{name} has {listing(table.columns)}; leave out files that hold no events."
            )
    return pd.concat(
        {name: table.rename(columns=lambda own: headings[own.casefold()]) for name, table in tables.items()}
    )
