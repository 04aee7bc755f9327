"""The results table and its file: CSV that grows run by run. docs/study.md describes the format.

Every row ends with the format's version and all settings, so the file needs no companion to tell whose
it is, and a row that was cut short is known by its end.
"""

import csv
import errno
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path

import locket
import numpy as np
import pandas as pd

from hawkesviz.study.plan import METHODS, Study
from hawkesviz.study.runs import Row
from hawkesviz.tables import write_table

FORMAT = "1"
COLUMNS = [*Row._fields, "study"]
KEY = COLUMNS[:5]
_TYPES = dict(
    zip(COLUMNS, [*["int64"] * 4, "str", *["float64"] * 3, "Int64", "float64", "str", "str"], strict=True)
)

File = str | os.PathLike[str]


def signature(study: Study) -> str:
    """What each row of the study has in its `study` column."""
    words = {"format": FORMAT, **study.words(), "hawkesviz": version("hawkesviz")}
    return " ".join(f"{name}={word}" for name, word in words.items())


def settings_of(text: str) -> dict[str, str]:
    return dict(word.partition("=")[::2] for word in text.split())


def to_table(rows: Iterable[Row], signed: str) -> pd.DataFrame:
    ordered = sorted(rows, key=lambda row: (row.method == "Lasso", *row[:4], METHODS.index(row.method)))
    return pd.DataFrame([(*row, signed) for row in ordered], columns=COLUMNS).astype(_TYPES)


def read_study(file: File) -> pd.DataFrame:
    """The table in a results file, finished or not, as `run_study` returns it.

    Parameters
    ----------
    file : the `output` of `run_study`, or of the command `hawkesviz study`.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = hz.run_study(1, 4, 60, repeats=2, methods="PI", n_test=100, output=f"{folder}/study.csv")
    ...     hz.read_study(f"{folder}/study.csv")["repeat"].tolist()
    [0, 1]
    """
    return to_table(*_read(file))


@contextmanager
def recording(file: File, study: Study) -> Iterator[tuple[list[Row], Callable[[list[Row]], None]]]:
    """Hold `file` for this process. Gives the rows that need no new run, and a function that saves more.

    The list grows as rows are saved. When the block ends well, the file is put in the table's order.
    """
    path = Path(os.path.realpath(file))
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", os.fspath(Path(file).parent))
    _resumable(file, study)  # A file that is refused gets no lock beside it either.
    lock = path.with_name(f".{path.name}.lock")
    with ExitStack() as stack:
        try:
            stack.enter_context(locket.lock_file(os.fspath(lock), timeout=0))
        except locket.LockError:
            raise ValueError(
                f"Another study is writing to {file}. Wait for it, or name another file."
            ) from None
        rows, signed = _resumable(file, study)

        def save(new: list[Row]) -> None:
            with path.open("a", encoding="utf-8", newline="") as stream:
                stream.write(str(write_table(to_table(new, signed))).partition("\n")[2])
            rows.extend(new)

        unfinished = len(rows) < len(_keys(study))
        if unfinished:
            write_table(to_table(rows, signed), path)
        yield rows, save
        if unfinished:
            write_table(to_table(rows, signed), path)
    # Nobody writes to a whole study again, so only then can the lock go without a race for it.
    if not any(row.failure for row in rows):
        lock.unlink(missing_ok=True)


def _keys(study: Study) -> set[tuple]:
    return {run.key(method) for run in study.runs() for method in run.methods}


def _resumable(file: File, study: Study) -> tuple[list[Row], str]:
    """The rows of `study` in `file` that did not fail, and their signature."""
    rows, signed = _read(file) if os.path.exists(file) else ([], "")
    if not rows:
        return [], signature(study)
    theirs, ours, keys = settings_of(signed), settings_of(signature(study)), _keys(study)
    kept = [row for row in rows if not row.failure]
    if len(kept) == len(keys):
        del ours["hawkesviz"]  # A whole study gains no rows, so it may come from any release.
    if others := [
        f"{name} is {theirs.get(name, 'missing')} there and {word} here"
        for name, word in ours.items()
        if theirs.get(name) != word
    ]:
        raise ValueError(
            f"{file} holds a study with other settings ({'; '.join(others)}), and is left as it is. "
            "Name another file, or give the same settings to go on with it."
        )
    if not {row.key for row in rows} <= keys:
        raise ValueError(f"{file} has rows that its settings do not call for, and is left as it is.")
    return kept, signed


def _read(file: File) -> tuple[list[Row], str]:
    foreign = ValueError(f"{file} is not the results file of a study, and is left as it is.")
    if os.path.exists(file) and not os.path.isfile(file):
        raise foreign
    with open(file, encoding="utf-8-sig", errors="replace") as stream:
        header = stream.readline(1000)
        if header and header.rstrip("\n").split(",") != COLUMNS:
            raise foreign
        lines = stream.readlines()
    if lines and not lines[-1].endswith("\n") and not _whole(lines[-1], lines[0]):
        lines.pop()
    rows: dict[tuple, Row] = {}
    signed = _ending(lines[0]) if lines else ""
    if settings_of(signed).get("format", FORMAT) != FORMAT:
        raise ValueError(f"{file} is in a later format, and is left as it is. Upgrade hawkesviz to read it.")
    for number, line in enumerate(lines, start=2):
        if not line.strip():
            continue
        row = _parse(line)
        if row is None or row.key in rows or _ending(line) != signed or not signed.startswith("format="):
            raise ValueError(f"Line {number} of {file} is not a row of its study. The file is left as it is.")
        rows[row.key] = row
    return list(rows.values()), signed


def _ending(line: str) -> str:
    return line.rpartition(",")[2].strip()


def _whole(last: str, first: str) -> bool:
    """Whether a last line with no line break has all its text, as when an editor saved the file."""
    return first.endswith("\n") and _ending(last) == _ending(first)


def _parse(line: str) -> Row | None:
    try:
        cells = dict(zip(COLUMNS, next(csv.reader([line])), strict=True))
        values = [int(cells[name]) for name in KEY[:4]]
        figures = [float(cells[name] or np.nan) for name in COLUMNS[5:10]]
    except (ValueError, csv.Error):
        return None
    known = cells["method"] in METHODS
    return Row._make([*values, cells["method"], *figures, cells["failure"]]) if known else None
