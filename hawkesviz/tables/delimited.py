"""Text whose cells are parted by commas, tabs, semicolons, bars or spaces."""

import csv
import re
from collections.abc import Sequence
from itertools import groupby, islice
from statistics import mode
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hawkesviz import work
from hawkesviz.tables.cells import from_arrow, shorten, trimmed
from hawkesviz.tables.headers import HEAD, EmptyTable, find_header

_DECIMAL_COMMAS = re.compile(r"(?P<heading>[^\d,;\t|\r\n]+[\r\n]+)?( *-?\d+(,\d+)? *[\r\n]+)+")
# The spaces within a date, a duration or a number such as 1 234,5 part no columns.
_ONE_CELL = re.compile(
    r"(\d+ days?|[\d./-]{6,10}|\d\d? [A-Za-z]{3,9} \d+|[A-Za-z]{3,9} \d\d? \d{4})?"
    r"( ?\d\d?:\d\d\S*( [AP]M)?( UTC| GMT| [+-]\d\d:?\d\d)?)?|[1-9]\d{0,2}( \d{3})+[.,]\d+"
)


def read_delimited(data: bytes, name: str, header: bool | None, decimal: str | None) -> pd.DataFrame:
    """`data` is UTF-8. All cells stay text."""
    separator = _separator(_head(data), name, decimal)
    if separator == " ":
        data = _single_spaces(data)
    lines = _head(data)
    rows = _split(lines, separator)
    if separator == " ":
        rows = _whole_titles(rows)
    found = find_header([[cell.strip() for cell in row] for row in rows], name, header)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    list(islice(reader, found.body))  # A quoted cell may span lines.
    body = memoryview(data)[len("".join(lines[: reader.line_num]).encode()) :]
    if f'{separator} "'.encode() in data:  # Arrow sees a quotation mark only right after a separator.
        body = memoryview(re.sub(rf'([{separator}]) +"(?!")'.encode(), rb'\1"', bytes(body)))
    first = next((row for row in rows[found.body :] if "".join(row).strip()), None)
    if first is None and len(lines) < HEAD:
        raise EmptyTable(f"There are no rows of data in {name}.")
    # Either the header or the rows may end in a separator that the other lacks.
    names = found.names
    if first and not "".join(names[len(first) :] + first[len(names) :]).strip():
        names = (names + [""] * len(first))[: len(first)]
    table = _parse(body, separator, len(names), found.body + 1, name, quoted=b'"' in data)
    table.attrs = {"notes": found.notes, "numbered": found.numbered, "separator": separator}
    return table.set_axis(names, axis=1)


def _head(data: bytes) -> list[str]:
    lines = data[: 2**23].splitlines(keepends=True)[:HEAD]
    return [line.decode(errors="ignore") for line in lines]  # The cut may fall within a character.


def _split(lines: Sequence[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _separator(lines: list[str], name: str, decimal: str | None) -> str:
    """The mark that splits the most rows alike."""
    bare = [line.strip() for line in lines]
    bare = [line for line in bare if not (line.startswith("#") or _ONE_CELL.fullmatch(line))]
    try:
        runs = {mark: _longest_run(_split(lines, mark)) for mark in "\t;,|"}
        spaced = _longest_run(_split(bare, " "))
    except csv.Error:
        raise ValueError(f"Cannot read {name}: its first rows are not those of a table.") from None
    best = max(runs, key=lambda mark: runs[mark])
    # Names and titles hold spaces too, so spaces must fit far better than any mark, and beyond one heading.
    decimal_commas = best == "," and not re.search(r"\D,|,\D", "".join(lines))
    if spaced > max(runs[best] if decimal_commas else 2 * runs[best], 1):
        return " "
    if not runs[best]:
        return ","
    # Under one heading, 0,25 is one number. With none it may be two, unless `decimal` says otherwise.
    column = _DECIMAL_COMMAS.fullmatch("".join(lines).strip() + "\n")
    return ";" if column and (column["heading"] or decimal == ",") else best


def _longest_run(rows: Sequence[Sequence[str]]) -> int:
    """The most rows in succession that are split into the same number of cells."""
    widths = (len(row) for row in rows if "".join(row).strip())
    return max((len(list(run)) for width, run in groupby(widths) if width > 1), default=0)


def _whole_titles(rows: list[list[str]]) -> list[list[str]]:
    """Spaces also part the words of a title, and the # that NumPy writes from the header that follows it."""
    width = mode(len(row) for row in rows if row and not row[0].startswith("#"))
    for index, row in enumerate(rows):
        comment = bool(row) and row[0].startswith("#")
        last = not any(below[0].startswith("#") for below in rows[index + 1 : index + 2] if below)
        cells = " ".join(row).removeprefix("#").split() if comment else row
        if len(cells) == width and (last or not comment):
            return [[" ".join(title)] for title in rows[:index]] + [cells] + rows[index + 1 :]
        if not comment and row and not re.search(r"[^\W\d]", "".join(row)):  # a faulty row of numbers
            break
    return rows


def _single_spaces(data: bytes) -> bytes:
    """Arrow parts cells by one character, so the spaces that align them go."""
    data = data.replace(b"\t", b" ")
    while b"  " in data:
        data = data.replace(b"  ", b" ")
    for end in (b"\r", b"\n"):
        data = data.replace(b" " + end, end).replace(end + b" ", end)
    return data.strip(b" ")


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
    return from_arrow(pa.table(cells, keys)).set_axis(numbers)
