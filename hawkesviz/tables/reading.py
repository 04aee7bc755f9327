"""Text files, JSON Lines, workbooks, Parquet and DataFrames, all as one kind of table."""

import io
import os
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from hawkesviz.tables.cells import TEXT, as_text, from_arrow, shorten
from hawkesviz.tables.delimited import read_delimited
from hawkesviz.tables.headers import HEAD, EmptyTable, find_header

MAX_TABLE_BYTES = 1_000_000_000
MAX_TABLE_CELLS = 250_000_000
MAX_SHEET_CELLS = 30_000_000

_JSON_BLOCK = 2**22  # bytes, which no line may exceed
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_IN_PYTHON = 'read it in Python as under "Spike trains" in the manual, or export it as CSV'
# What files that are no tables begin with, and the way on.
_OTHER_FORMATS = {
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd": "compressed; unpack it first",
    rb"%PDF": "a PDF document; export the table as CSV or xlsx from the program that made it",
    rb"MATLAB \d": f"a MATLAB file; {_IN_PYTHON}",
    rb"\x89HDF": f"an HDF5 or NWB file; {_IN_PYTHON}",
    rb"\x93NUMPY": f"a NumPy array; {_IN_PYTHON}",
    rb"\x80[\x02-\x05]": "a pickle, which could run any code; save the table as CSV or Parquet",
    rb"\x89PNG|\xff\xd8\xff": "a picture; give the table itself, as CSV or xlsx",
    rb"(\xef\xbb\xbf)?\s*\[\s*[{[]": "a JSON array; save it as JSON Lines, with one object a line, or as CSV",
}


def read_table(
    source: Any,
    *,
    name: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    header: bool | None = True,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a path, bytes, a file object, or a DataFrame of pandas, Polars or Arrow. Content tells the format.

    Column names, and the cells of text files and workbooks, are text without the spaces around it.
    Blank cells are missing, and blank rows are left out. The index holds each row's number in the file,
    `attrs["name"]` the file's name, and `attrs["notes"]` what was skipped. Without a `header`, columns are
    called 1, 2, 3 and `attrs["numbered"]` is set; None leaves it to the first rows.

    >>> read_table(b"A title\\n\\nunit; time\\n01; 0,5\\n").to_dict("index")
    {4: {'unit': '01', 'time': '0,5'}}
    """
    if isinstance(source, pd.DataFrame):
        name = source.attrs.get("name") or name or "the table"
        table = _with_index(source)
    elif hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns"):
        name = name or "the table"
        table = from_arrow(pa.table(source))
    else:
        name = name or name_of(source) or "the file"
        data = _content(source, name)
        if data.startswith(b"PAR1"):
            table = _parquet(data, name)
        elif data.startswith(_WORKBOOKS):
            table = _workbook(data, name, sheet, header)
        else:
            data = _text(data, name, encoding)
            json = re.match(rb'\s*\{\s*"', data)
            table = _json_lines(data, name) if json else read_delimited(data, name, header, decimal)
    attrs = {"name": name, "notes": (), "numbered": False, **table.attrs}
    table = table.set_axis([as_text(column) for column in table.columns], axis=1)
    missing = table.isna().to_numpy()
    unused = missing.all(axis=0) & ((table.columns == "") | attrs["numbered"])
    if unused.any():
        table = table.loc[:, ~unused]
    # In a DataFrame of one column, NaN is a bad value and not a blank row.
    if (blank := missing.all(axis=1)).any() and (table.shape[1] > 1 or not isinstance(source, pd.DataFrame)):
        table = table.loc[~blank]
    if table.empty:
        raise EmptyTable(f"There are no rows of data in {name}.")
    table.attrs = attrs
    return table


def name_of(source: Any) -> str | None:
    """The name of a path or of an open file, without its folder."""
    own = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.path.basename(own) if isinstance(own, str | os.PathLike) else None


def within_limit(amount: int, limit: int, unit: str, name: str) -> None:
    if amount > limit:
        raise ValueError(f"The size of {name} is over the limit of {limit:,} {unit}.")


def _content(source: Any, name: str) -> bytes:
    if isinstance(source, str | os.PathLike):
        with open(os.path.expanduser(source), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            within_limit(size, MAX_TABLE_BYTES, "bytes", name)
            return file.read() if size else _content(file, name)  # A pipe has no size.
    data = source.read(MAX_TABLE_BYTES + 1) if hasattr(source, "read") else source
    if not isinstance(data, str | bytes | bytearray | memoryview):
        kind = f"{type(source).__module__.partition('.')[0]} {type(source).__name__}".removeprefix(
            "builtins "
        )
        raise ValueError(f"A table must be a file or a DataFrame, not a {kind}.")
    within_limit(len(data), MAX_TABLE_BYTES, "bytes", name)
    return data.encode() if isinstance(data, str) else bytes(data)


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name or holds dates is data: make it a column."""
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("time")
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    return frame.reset_index(levels) if levels else frame


@contextmanager
def _unless_damaged(name: str, cause: str) -> Iterator[None]:
    """A damaged binary file can make its library raise nearly anything."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise ValueError(f"Cannot read {name}: it is damaged, cut short or {cause}.") from error


def _parquet(data: bytes, name: str) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    with _unless_damaged(name, "not Parquet"):
        file = ParquetFile(pa.BufferReader(data))
    within_limit(file.metadata.num_rows * file.metadata.num_columns, MAX_TABLE_CELLS, "cells", name)
    with _unless_damaged(name, "not Parquet"):
        return _rows_from_one(_with_index(from_arrow(file.read())))


def _rows_from_one(table: pd.DataFrame) -> pd.DataFrame:
    table.attrs = {}
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _json_lines(data: bytes, name: str) -> pd.DataFrame:
    """Nested objects give columns such as user.id."""
    from pyarrow import json

    def read(part: bytes, schema: pa.Schema | None = None) -> pa.Table:
        options = json.ReadOptions(use_threads=False, block_size=_JSON_BLOCK)
        return json.read_json(pa.BufferReader(part), options, json.ParseOptions(explicit_schema=schema))

    try:
        # Arrow would turn text into dates, and lose their zones.
        sample = read(data[: data.find(b"\n", _JSON_BLOCK) + 1 or None])
        dates = [(field.name, pa.string()) for field in sample.schema if pa.types.is_timestamp(field.type)]
        table = read(data, pa.schema(dates))
    except pa.ArrowInvalid as error:
        raise ValueError(
            f"Cannot read {name} as JSON Lines, which has one object a line and one type for each key "
            f"({shorten(str(error).removeprefix('JSON parse error: '))})."
        ) from None
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return _rows_from_one(from_arrow(table))


def _workbook(data: bytes, name: str, sheet: str | None, header: bool | None) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook, CellError

    guarded = partial(_unless_damaged, name, "locked, or is not a workbook")
    with guarded():
        unpacked, area = _unpacked_size(data) if data.startswith(b"PK") else (0, 0)
    within_limit(unpacked, MAX_TABLE_BYTES, "bytes unpacked", name)
    within_limit(area, MAX_SHEET_CELLS, "cells in a sheet", name)
    with guarded():
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names}
    used = [title for title in sheets if sheets[title].height]
    if not used:
        raise EmptyTable(f"There are no rows of data in {name}.")
    if sheet is not None and sheet not in used:
        raise ValueError(f"No sheet of {name} with data is called {sheet!r}; it has: {', '.join(used)}.")
    cells = sheets[sheet or used[0]].to_python(skip_empty_area=False, preserve_errors=True)
    rows = [[cell.value if isinstance(cell, CellError) else as_text(cell) for cell in row] for row in cells]
    found = find_header(rows[:HEAD], name, header)
    body = [[cell or None for cell in row] for row in rows[found.body :]]
    table = pd.DataFrame(body, np.arange(len(body)) + found.body + 1, found.names, dtype=TEXT)
    notes = found.notes
    if sheet is None and len(used) > 1:
        notes += (f"Only the sheet {used[0]!r} of {name} was read; `sheet` chooses another.",)
        table.attrs["name"] = f"{name} (sheet {used[0]!r} of {len(used)}; see `sheet`)"
    table.attrs |= {"notes": notes, "numbered": found.numbered}
    return table


def _unpacked_size(data: bytes) -> tuple[int, int]:
    """Bytes, and cells of the largest sheet. That is held as a rectangle, which one stray cell makes huge."""
    area = 0
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for entry in archive.namelist():
            with archive.open(entry) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                area = max(area, width * int(corner[2]))
        return sum(entry.file_size for entry in archive.infolist()), area


def _text(data: bytes, name: str, encoding: str | None) -> bytes:
    """The file as UTF-8. `encoding` is one for all files, or names them: "a.csv=cp1252, b.csv=utf-16"."""
    for start, kind in _OTHER_FORMATS.items():
        if re.match(start, data):
            raise ValueError(f"Cannot read {name}: it is {kind}.")
    by_file = {file.strip(): own for file, own in re.findall(r"([^=]+)=\s*([\w-]+)[,;]?", encoding or "")}
    codec = by_file.get(name, "utf-8") if by_file else encoding or "utf-8"
    text = data if codec == "utf-8" and data.isascii() else _recoded(data, name, codec)
    # An encoding that was meant for another file would garble the names in this one without a word.
    if not by_file and not data.endswith(text) and b"\0" not in data and _is_utf8(data):
        raise ValueError(
            f"{name} is UTF-8 text, not {codec}; name the file that needs the `encoding`, as in "
            f"'other.csv={codec}'."
        )
    if re.search(rb"[\x00-\x08]", text[:200].partition(b"\n")[0]):
        raise ValueError(f"Cannot read {name}: it is a binary file; save the table as CSV, xlsx or Parquet.")
    return text


def _recoded(data: bytes, name: str, encoding: str) -> bytes:
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise ValueError(f"`encoding` must be a name such as utf-8 or cp1252, not {encoding!r}.") from None
    except UnicodeError:
        raise ValueError(
            f"Cannot read {name}: it is not {encoding.upper()} text, xlsx or Parquet; save it as "
            f"'CSV UTF-8', or give its `encoding`, as in '{name}=cp1252' or '{name}=utf-16'."
        ) from None


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
