"""Tables of curves: a row a curve, under a header that gives the grid."""

import re
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz.events.dates import parse_dates
from hawkesviz.functional.grids import checked_grid, quadrature
from hawkesviz.tables import read_table, to_numbers
from hawkesviz.tables.cells import as_text, place, shorten, to_text

_NUMBER = re.compile(r"(\D*?)([+\-−]?\d[\d.,]*(?:[eE][+-]?\d+)?)(\D*)")
_BARE, _DATED, _CLOCKED = ("", ""), ("", "date"), ("", "clock")  # the forms of titles with no words
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")
_DATE = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d\d?:.*)?")
_NAMING = re.compile(r"(?i)^$|(\b|_)(id|name|curve|day|date|sample|subject|unnamed: 0)$")
_AXES = re.compile(r"(?i)([stx]|times?|hours?|minutes?|seconds?|wavelength|frequency|grid)([ _(].*)?")
_TRANSPOSE = "If each column is a curve, transpose the table, as Paste Special or a DataFrame's .T does."
_LAYOUT = "A table of curves has a row for each curve, under a header of grid points"


def read_curves(
    source: Any,
    *,
    header: bool | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Read a file or a DataFrame as a DataFrame with a curve a row, whose columns are the grid.

    The header holds numbers (0.5), numbers in a common text (t1, 400nm), times of day (06:30, read as
    hours) or dates (read as days from the first). One more column, the first or the last, may name the
    curves: it becomes the index.

    Parameters
    ----------
    source : a path, bytes, a file object or a DataFrame.
    header : whether the first row is the grid; None guesses. Without one, the grid is 1, 2, 3 and so on.
    decimal, date_format : how numbers and dates are written, where a guess will not do.
    options : `name`, `encoding` and `sheet`, as for `read_events`.

    Examples
    --------
    >>> read_curves(b"day,06:00,06:30\\nMonday,3,4\\n").to_dict("index")
    {'Monday': {6.0: 3.0, 6.5: 4.0}}
    """
    table = read_table(source, header=header is not False, **options)
    if table.attrs["numbered"]:
        table = _with_grid(table)
    name, titles = table.attrs["name"], list(table.columns)
    forms = [_form(title) for title in titles]
    if not any(forms):
        raise ValueError(f"The header of {name} holds no number. {_LAYOUT}. {_TRANSPOSE}")
    usual = mode(filter(None, forms))
    others = [index for index, form in enumerate(forms) if form != usual]
    # Taking a mistyped grid point for the names would drop a column unseen.
    named = [index for index in others if index in (0, len(titles) - 1) and not titles[index][:1].isdigit()]
    if (odd := next((index for index in others if index not in named[:1]), None)) is not None:
        raise ValueError(
            f"Column {odd + 1} of {name} is headed {shorten(titles[odd])!r}, which is not a grid point. "
            f"{_LAYOUT}, and at most one column of names. {_TRANSPOSE}"
        )
    cells = table.iloc[:, [form == usual for form in forms]]
    grid = _grid(cells, decimal, date_format)
    values = to_numbers(cells, decimal)
    if len(bad := np.flatnonzero(~np.isfinite(values.T))):
        raise ValueError(
            f"{place(cells, bad[0])}: the value is missing or infinite. Fill it in, or leave that curve out."
        )
    title = titles[others[0]] if others else None
    surely = header or isinstance(source, pd.DataFrame) or (title is not None and _NAMING.search(title))
    if not surely and usual == _BARE and _like_a_curve(grid, values):
        raise ValueError(
            f"The first row of {name} may be the grid or a curve; say with `header` whether the file has one."
        )
    if title and usual[0] and _AXES.fullmatch(title) and _rising(table.iloc[:, others[0]]):
        raise ValueError(
            f"The column {title!r} of {name} looks like a grid. {_TRANSPOSE} If that column names the "
            "curves, call it id."
        )
    index = _names(table.iloc[:, others[0]]) if others else pd.RangeIndex(1, len(table) + 1)
    curves = pd.DataFrame(values, index, grid).sort_index(axis=1)
    curves.attrs = {"name": name, "notes": table.attrs["notes"]}
    if title and index.str.isdigit().all():
        curves.attrs["notes"] += (
            f"The numbers under {shorten(index.name)!r} were taken as the curves' names.",
        )
    if usual == _DATED:
        curves.attrs["notes"] += (f"The grid of {name} counts days from {cells.columns[grid.argmin()]}.",)
    return curves


def prediction_table(fitted: Any, X: pd.DataFrame) -> pd.DataFrame:
    """Predictions for a table from `read_curves`, laid out as such a table again."""
    table = pd.DataFrame(fitted.predict(X), X.index, fitted.y_grid_)
    return table.reset_index(drop=X.index.name is None)


def kernel_table(fitted: Any) -> pd.DataFrame:
    """K with a row for each s, beside its weight ds in the integral, and a column for each t; then a(t)."""
    rows = pd.Index([*fitted.x_grid_, "intercept"], name="s")
    table = pd.DataFrame([*fitted.kernel_, fitted.intercept_], rows, fitted.y_grid_)
    table.insert(0, "ds", [*quadrature(fitted.x_grid_), np.nan])
    return table.reset_index()


def _with_grid(table: pd.DataFrame) -> pd.DataFrame:
    """Head a table that has no header 1, 2, 3, apart from a first column of words."""
    titles = [str(number) for number in range(1, table.shape[1] + 1)]
    if _form(as_text(table.iloc[0, 0])) != _BARE:
        titles = ["curve", *titles[:-1]]
    return table.set_axis(titles, axis=1)


def _like_a_curve(grid: np.ndarray, values: np.ndarray) -> bool:
    """Whether a header of bare numbers has none of the marks of a grid, and lies among the curves."""
    steps = np.diff(grid)
    # A grid such as 0.167, 0.333, 0.5 is even but for its rounding.
    even = len(steps) > 1 and np.ptp(steps) <= abs(steps.mean()) / 100
    whole = not (grid % 1).any() and (values % 1).any()
    from_zero = not grid.all() and values[:, grid == 0].any()
    # A curve may lie beyond a few others, but hardly by three times the range of all their values.
    reach = 3 * np.ptp(values)
    among = ((grid >= values.min(axis=0) - reach) & (grid <= values.max(axis=0) + reach)).all()
    return bool(among and not (even or whole or from_zero))


def _rising(cells: pd.Series) -> bool:
    numbers = pd.to_numeric(to_text(cells).to_pandas().str.replace(",", "."), errors="coerce")
    return len(numbers) > 1 and bool((np.diff(numbers) > 0).all())


def _names(cells: pd.Series) -> pd.Index:
    names = pd.Index(to_text(cells).fill_null("").to_pylist(), name=cells.name or "curve")
    if names[-1].casefold() in ("total", "grand total", "sum", "mean", "average"):
        raise ValueError(
            f"{place(cells, len(cells) - 1)}: {names[-1]!r} is a summary, not a curve. Take it out."
        )
    fractions = names.str.fullmatch(r"-?\d+[.,]\d+")
    if not cells.name and fractions.any():
        raise ValueError(f"{place(cells, fractions.argmax())}: this value has no grid point above it.")
    if fractions.any() and not re.search(r"(?i)(\b|_)(id|name|curve)$", str(cells.name)):
        raise ValueError(
            f"{place(cells, fractions.argmax())}: this looks like a value, but has no grid point above it. "
            f"Head the column like the others, or call it id if it names the curves. {_TRANSPOSE}"
        )
    return names


def _form(title: str) -> tuple[str, ...] | None:
    """What a title has around its number, which all of a grid's titles share."""
    if _CLOCK.fullmatch(title):
        return _CLOCKED
    if _DATE.fullmatch(title):
        return _DATED
    match = _NUMBER.fullmatch(title.casefold())
    # pandas writes "Unnamed: 0" over row labels that it once read without a name.
    return (match[1], match[3]) if match and match[1] != "unnamed: " else None


def _grid(cells: pd.DataFrame, decimal: str | None, date_format: str | None) -> np.ndarray:
    name, form = cells.attrs["name"], _form(cells.columns[0])
    header = pd.Series(cells.columns)
    header.attrs = {**cells.attrs, "is_header": True}
    if form == _CLOCKED:
        grid = header.str.extract(_CLOCK).fillna("0").to_numpy(float) @ [1, 1 / 60, 1 / 3600]
    elif form == _DATED:
        dates = parse_dates(header, date_format)
        grid = ((dates - dates.min()) / pd.Timedelta(days=1)).to_numpy()
    else:
        numbers = header.str.extract(_NUMBER)[1]
        numbers.attrs = header.attrs
        grid = to_numbers(numbers, decimal)
        # In day-1, day-2 the dash is a hyphen. In t-2, t-1 the grid rises only if it is a minus sign.
        if form and form[0][-1:].isalpha() and numbers.str.startswith("-").all() and grid[0] > grid[-1]:
            grid = np.abs(grid)
    steps = np.sign(np.diff(grid))
    if len(turns := np.flatnonzero(steps * steps[:1] <= 0)):
        before, after = cells.columns[turns[0] : turns[0] + 2]
        raise ValueError(
            f"The header of {name} is out of order: {after} follows {before}. {_LAYOUT}, in order. "
            "If the first row is a curve, say with `header` that the file has none."
        )
    checked_grid(f"The header of {name}", np.sort(grid), len(grid))
    return grid
