"""CSV, TSV, workbooks, Parquet and DataFrames, all as one kind of table."""

import csv
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby, islice, zip_longest
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hawkesviz import work
from hawkesviz.tables.cells import as_text, shorten, trimmed

MAX_TABLE_BYTES = 1_000_000_000
MAX_TABLE_CELLS = 250_000_000
MAX_SHEET_CELLS = 30_000_000

_HEAD = 200  # the rows in which the separator and the header are sought
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ONE_COLUMN = re.compile(r"[^\d,;\t|\r\n]+([\r\n]+-?\d+(,\d+)?)+\s*")  # with decimal commas
_FORMATS = "CSV, TSV, xlsx or Parquet"


def read_table(
    source: Any, *, name: str | None = None, encoding: str | None = None, sheet: str | None = None
) -> pd.DataFrame:
    """Read a path, bytes, a file object or a DataFrame. The format is told from the content.

    Column names, and the cells of text files and workbooks, are text without the spaces around it.
    Blank cells are missing, and blank rows are left out. The index holds each row's number in the file,
    `attrs["name"]` the file's name, and `attrs["notes"]` what was skipped.

    >>> read_table(b"A title\\n\\nunit; time\\n01; 0,5\\n").to_dict("index")
    {4: {'unit': '01', 'time': '0,5'}}
    """
    if isinstance(source, pd.DataFrame):
        name = source.attrs.get("name") or name or "the table"
        table = _with_index(source)
    else:
        own = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
        name = name or (os.path.basename(own) if isinstance(own, str | os.PathLike) else "the file")
        data = _content(source, name)
        if data.startswith(b"PAR1"):
            table = _parquet(data, name)
        elif data.startswith(_WORKBOOKS):
            table = _workbook(data, name, sheet)
        elif data.startswith(b"\x1f\x8b"):
            raise ValueError(f"Cannot read {name}: it is compressed; unpack it first.")
        else:
            data = _utf8(data, name, encoding or "utf-8")
            table = _delimited(data, name)
    attrs = {"name": name, "notes": (), **table.attrs}
    table = table.set_axis([as_text(column) for column in table.columns], axis=1)
    missing = table.isna().to_numpy()
    unused = missing.all(axis=0) & (table.columns == "")
    if unused.any():
        table = table.loc[:, ~unused]
    # In a DataFrame of one column, NaN is a bad value and not a blank row.
    if (blank := missing.all(axis=1)).any() and (table.shape[1] > 1 or not isinstance(source, pd.DataFrame)):
        table = table.loc[~blank]
    if table.empty:
        raise ValueError(f"There are no rows of data in {name}.")
    table.attrs = attrs
    return table


def _within(amount: int, limit: int, unit: str, name: str) -> None:
    if amount > limit:
        raise ValueError(f"The size of {name} is over the limit of {limit:,} {unit}.")


def _content(source: Any, name: str) -> bytes:
    if isinstance(source, str | os.PathLike):
        with open(os.path.expanduser(source), "rb") as file:
            size = os.fstat(file.fileno()).st_size
            _within(size, MAX_TABLE_BYTES, "bytes", name)
            return file.read() if size else _content(file, name)  # A pipe has no size.
    data = source.read(MAX_TABLE_BYTES + 1) if hasattr(source, "read") else source
    if not isinstance(data, str | bytes | bytearray | memoryview):
        kind = f"{type(source).__module__.partition('.')[0]} {type(source).__name__}".removeprefix(
            "builtins "
        )
        raise ValueError(f"A table must be a file or a pandas DataFrame, not a {kind}.")
    _within(len(data), MAX_TABLE_BYTES, "bytes", name)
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
    _within(file.metadata.num_rows * file.metadata.num_columns, MAX_TABLE_CELLS, "cells", name)
    with _unless_damaged(name, "not Parquet"):
        table = _with_index(file.read().to_pandas())
    table.attrs = {}
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))


def _workbook(data: bytes, name: str, sheet: str | None) -> pd.DataFrame:
    from python_calamine import CalamineWorkbook

    guarded = partial(_unless_damaged, name, "locked, or is not a workbook")
    with guarded():
        unpacked, area = _unpacked_size(data) if data.startswith(b"PK") else (0, 0)
    _within(unpacked, MAX_TABLE_BYTES, "bytes unpacked", name)
    _within(area, MAX_SHEET_CELLS, "cells in a sheet", name)
    with guarded():
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names}
    used = [title for title in sheets if sheets[title].height]
    if not used:
        raise ValueError(f"There are no rows of data in {name}.")
    if sheet is not None and sheet not in used:
        raise ValueError(f"No sheet of {name} with data is called {sheet!r}; it has: {', '.join(used)}.")
    cells = sheets[sheet or used[0]].to_python(skip_empty_area=False)
    rows = [[as_text(cell) for cell in row] for row in cells]
    header, notes = _find_header(rows[:_HEAD], name)
    body = rows[header + 1 :]
    table = pd.DataFrame(body, np.arange(len(body)) + header + 2, rows[header], dtype="str")
    table = table.mask(table == "")
    if sheet is None and len(used) > 1:
        notes += (f"Only the sheet {used[0]!r} of {name} was read; `sheet` chooses another.",)
        table.attrs["name"] = f"{name} (sheet {used[0]!r} of {len(used)}; see `sheet`)"
    table.attrs["notes"] = notes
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


def _utf8(data: bytes, name: str, encoding: str) -> bytes:
    if encoding == "utf-8" and data.isascii():
        return data
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except LookupError:
        raise ValueError(f"`encoding` must be a name such as utf-8 or cp1252, not {encoding!r}.") from None
    except UnicodeError:
        raise ValueError(
            f"Cannot read {name}: it is not {encoding.upper()} text, xlsx or Parquet; save it as "
            "'CSV UTF-8', or give its `encoding`, such as cp1252 or utf-16."
        ) from None


def _delimited(data: bytes, name: str) -> pd.DataFrame:
    if re.search(rb"[\x00-\x08]", data[:200].partition(b"\n")[0]):
        raise ValueError(f"Cannot read {name}: it is a binary file, not {_FORMATS}.")
    lines = data[: 2**23].splitlines(keepends=True)[:_HEAD]
    text = [line.decode(errors="ignore") for line in lines]  # The cut may fall within a character.
    try:
        heads = {mark: list(csv.reader(text, delimiter=mark, skipinitialspace=True)) for mark in "\t;,|"}
    except csv.Error:
        raise ValueError(f"Cannot read {name}: its first rows are not those of {_FORMATS}.") from None
    separator = max(heads, key=lambda mark: _longest_run(heads[mark]))
    if not _longest_run(heads[separator]):
        separator = ","
    elif _ONE_COLUMN.fullmatch("".join(text)):
        separator = ";"
    rows = [[cell.strip() for cell in row] for row in heads[separator]]
    header, notes = _find_header(rows, name)
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    list(islice(reader, header + 1))
    body = memoryview(data)[sum(map(len, lines[: reader.line_num])) :]
    if f'{separator} "'.encode() in data:  # Arrow sees a quotation mark only right after a separator.
        body = memoryview(re.sub(rf'([{separator}]) +"(?!")'.encode(), rb'\1"', bytes(body)))
    # Either the header or the rows may end in a separator that the other lacks.
    names = rows[header]
    first = next((row for row in rows[header + 1 :] if any(row)), None)
    if first is None and len(lines) < _HEAD:
        raise ValueError(f"There are no rows of data in {name}.")
    if first and not any(names[len(first) :] + first[len(names) :]):
        names = (names + [""] * len(first))[: len(first)]
    table = _parse(body, separator, len(names), header + 2, name, quoted=b'"' in data)
    table.attrs = {"notes": notes, "separator": separator}
    return table.set_axis(names, axis=1)


def _longest_run(rows: Sequence[Sequence[str]]) -> int:
    """The most rows in succession that are split into the same number of cells."""
    widths = (len(row) for row in rows if "".join(row).strip())
    return max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)


def _find_header(rows: Sequence[Sequence[str]], name: str) -> tuple[int, tuple[str, ...]]:
    """The first row with a cell above each column in use, and a note on any titles above it."""
    present = [index for index, row in enumerate(rows) if any(row)]
    if not present:
        raise ValueError(f"There is nothing in {name}: it is empty.")
    filled = np.array(list(zip_longest(*(map(bool, rows[index]) for index in present), fillvalue=False))).T
    used = np.flatnonzero(filled[len(present) // 2 :].mean(axis=0) > 0.5)
    # The first of several columns may lack a name, as row labels often do.
    place = int(np.argmax(filled[:, used[1:] if len(used) > 1 else used].all(axis=1)))
    numeric = [any(cell.lstrip("-")[:1].isdigit() for cell in rows[index]) for index in present]
    while place and numeric[place] and filled[place - 1].sum() > len(used) / 2:
        place -= 1  # That was a row of data, below a header with a gap.
    # A title with a comma can span a narrow table. The header is then a later row of words, set apart.
    last = max((index for index in range(len(present) - 1) if not numeric[index]), default=0)
    if last > place and len(used) <= 3 and numeric[-1] and filled[last, used].all():
        set_apart = present[last] - present[last - 1] > 1 or not filled[last - 1, used].all()
        place = last if set_apart and last < 20 else place
    title = shorten(" ".join(filter(None, rows[present[0]])))
    note = f"The header of {name} is row {present[place] + 1}; the text above it ({title!r}) was skipped."
    return present[place], (note,) if place else ()


def _parse(
    body: memoryview, separator: str, width: int, first_row: int, name: str, quoted: bool
) -> pd.DataFrame:
    blank: list[int] = []
    ragged: list[str] = []

    def on_other_width(row: Any) -> str:
        if row.text.strip(f"{separator} \t\x1a"):
            ragged.append(
                f"Row {first_row + row.number - 1} of {name} ({shorten(row.text)!r}) does not have the "
                f"header's {width} cells: is it a remark, cut short, or missing quotation marks?"
            )
            return "error"
        blank.append(row.number - 1)
        return "skip"

    keys = [str(index) for index in range(width)]
    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(body)),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=2**23),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=quoted,
                ignore_empty_lines=False,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.large_string())),
        ).columns
    except pa.ArrowInvalid:
        raise ValueError(
            ragged[0]
            if ragged
            else f"Cannot read {name}: it is cut short, or a quotation mark is not closed."
        ) from None
    numbers = pd.RangeIndex(first_row, first_row + len(cells[0]) + len(blank)).delete(blank)
    whole_row = rf"[\r\n]([^\r\n{separator}]*[{separator}]){{{min(width - 1, 100)}}}"
    for position in range(width):
        work.checkpoint()
        if (
            quoted
            and (at := pc.index(pc.match_substring_regex(cells[position], whole_row), True).as_py()) >= 0
        ):
            raise ValueError(f"Row {numbers[at]} of {name} opens a quotation mark and does not close it.")
        cells[position] = trimmed(cells[position])
    return pa.table(cells, keys).to_pandas().set_axis(numbers)
