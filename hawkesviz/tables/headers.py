"""Where a table starts below its titles, and whether its first row names the columns."""

import re
from collections.abc import Sequence
from itertools import takewhile, zip_longest
from typing import NamedTuple

import numpy as np

from hawkesviz.tables.cells import MISSING, shorten

HEAD = 200  # the rows in which the separator and the header are sought

_DAY_IN_WORDS = r"\d\d?[- ][A-Za-z]{3,9}[- ]\d+|[A-Za-z]{3,9} \d\d?,? \d{4}|\d+ days?"
_VALUE = re.compile(  # a number, a date or a duration
    rf"([+−-]?[.,]?\d|{_DAY_IN_WORDS})[\d\s.,:/'_+-]*([eE][+-]?\d+|T[\d.,:+-]+)? ?([AP]M|Z|UTC|GMT)?"
)
_MISSING = {word.casefold() for word in (*MISSING, "nan", "inf")}


class EmptyTable(ValueError):
    """A sound file with no rows of data. Among the files of several components, it is a silent one."""


class Header(NamedTuple):
    names: list[str]
    body: int  # the index of the first row of data
    numbered: bool  # The file has no header, so its columns are called 1, 2, 3.
    notes: tuple[str, ...]


def find_header(rows: Sequence[Sequence[str]], name: str, header: bool | None) -> Header:
    """From a table's first rows. `header` says whether there is one; with None, the rows tell."""
    present = [index for index, row in enumerate(rows) if any(row)]
    if not present:
        raise EmptyTable(f"There is nothing in {name}: it is empty.")
    # Of several lines of comment, only the last can be the header.
    comments = len(list(takewhile(lambda index: rows[index][0].startswith("#"), present)))
    first = _first_full_row(rows, present[max(comments - 1, 0) :])
    notes = []
    if first > present[0]:
        title = shorten(" ".join(filter(None, rows[present[0]])))
        notes.append(
            f"The table in {name} starts at row {first + 1}; the text above it ({title!r}) was skipped."
        )
    if header or (header is None and _is_header(rows[first], rows[first + 1 :], name)):
        return Header(list(rows[first]), first + 1, False, tuple(notes))
    names = [str(number) for number in range(1, len(rows[first]) + 1)]
    return Header(names, first, True, tuple(notes))


def _first_full_row(rows: Sequence[Sequence[str]], present: list[int]) -> int:
    """The first row with a cell above each column in use. Titles are narrower than their table."""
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
        place = last if set_apart and last < 20 else place  # Further down it is a faulty row of data.
    return present[place]


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell))


def _is_header(first: Sequence[str], below: Sequence[Sequence[str]], name: str) -> bool:
    """Every table of events has a column of numbers or dates, and a header has a word above it."""
    if not any(map(_is_value, first)):
        return True
    columns = [[cell for cell in column if cell] for column in zip_longest(*below)]
    for cell, column in zip(first, columns, strict=False):
        # A faulty number, such as #DIV/0! or "about 5", is no heading.
        word = cell and not re.search(r"\d|^#[A-Z/]+[!?]", cell) and cell.casefold() not in _MISSING
        if word and column and all(map(_is_value, column)):
            return True
    if not first[0] and columns and columns[0][:2] == ["0", "1"]:  # pandas numbers its rows under no heading.
        return True
    # Programs head their columns 0, 1, 2 or with the units' numbers, which could as well be a row of times.
    cells = [cell for cell in first if cell]
    if len(cells) > 1 and all(cell.isdecimal() for cell in cells):
        counting = list(map(int, cells)) in (list(range(len(cells))), list(range(1, len(cells) + 1)))
        if counting or (columns and not any(all(map(str.isdecimal, column)) for column in columns)):
            raise ValueError(
                f"The first row of {name} ({shorten(' '.join(cells))}) may be a header or data; "
                "say with `header` whether the file has one."
            )
    return False
