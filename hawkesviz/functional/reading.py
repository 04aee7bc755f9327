"""Tables of curves: a row a curve, under a header that gives the grid."""

import re
from statistics import mode
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz.functional.grids import checked_grid, quadrature
from hawkesviz.tables import read_table, to_numbers
from hawkesviz.tables.cells import place, shorten, to_text

_NUMBER = re.compile(r"(\D*?)([+\-−]?\d[\d.,]*(?:[eE][+-]?\d+)?)(\D*)")
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d))?")
_LAYOUT = "A table of curves has a row for each curve, under a header of grid points"


def read_curves(source: Any, *, decimal: str | None = None, **options: Any) -> pd.DataFrame:
    """Read a file or a DataFrame as a DataFrame with a curve a row, whose columns are the grid.

    The header holds numbers (0.5), numbers in a common text (t1, 400nm) or times of day (06:30, read as
    hours). One more column, the first or the last, may name the curves: it becomes the index. `options` are
    `name`, `encoding` and `sheet`, as for any table.

    >>> read_curves(b"day,06:00,06:30\\nMonday,3,4\\n").to_dict("index")
    {'Monday': {6.0: 3.0, 6.5: 4.0}}
    """
    table = read_table(source, **options)
    name, titles = table.attrs["name"], list(table.columns)
    forms = [_form(title) for title in titles]
    if not any(forms):
        raise ValueError(f"The header of {name} holds no number. {_LAYOUT}.")
    usual = mode(filter(None, forms))
    others = [index for index, form in enumerate(forms) if form != usual]
    # Taking a mistyped grid point for the names would drop a column unseen.
    named = [index for index in others if index in (0, len(titles) - 1) and not titles[index][:1].isdigit()]
    if (odd := next((index for index in others if index not in named[:1]), None)) is not None:
        raise ValueError(
            f"Column {odd + 1} of {name} is headed {shorten(titles[odd])!r}, which is not a grid point. "
            f"{_LAYOUT}, and at most one column of names."
        )
    cells = table.iloc[:, [form == usual for form in forms]]
    grid = _grid(cells, decimal)
    values = to_numbers(cells, decimal)
    if len(bad := np.flatnonzero(~np.isfinite(values.T))):
        raise ValueError(
            f"{place(cells, bad[0])}: the value is missing or infinite. Fill it in, or leave that curve out."
        )
    index = _names(table.iloc[:, others[0]]) if others else pd.RangeIndex(1, len(table) + 1)
    curves = pd.DataFrame(values, index, grid).sort_index(axis=1)
    curves.attrs = {"name": name, "notes": table.attrs["notes"]}
    if others and titles[others[0]] and index.str.isdigit().all():
        curves.attrs["notes"] += (
            f"The numbers under {shorten(index.name)!r} were taken as the curves' names.",
        )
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
            "Head the column like the others, or call it id if it names the curves."
        )
    return names


def _form(title: str) -> tuple[str, ...] | None:
    """What a title has around its number, which all of a grid's titles share."""
    if _CLOCK.fullmatch(title):
        return (":",)
    match = _NUMBER.fullmatch(title.casefold())
    # pandas writes "Unnamed: 0" over row labels that it once read without a name.
    return (match[1], match[3]) if match and match[1] != "unnamed: " else None


def _grid(cells: pd.DataFrame, decimal: str | None) -> np.ndarray:
    name = cells.attrs["name"]
    if _CLOCK.fullmatch(cells.columns[0]):
        grid = cells.columns.str.extract(_CLOCK).fillna("0").to_numpy(float) @ [1, 1 / 60, 1 / 3600]
    else:
        header = pd.Series(cells.columns.str.extract(_NUMBER)[1])
        header.attrs = {**cells.attrs, "is_header": True}
        grid = to_numbers(header, decimal)
    steps = np.sign(np.diff(grid))
    if len(turns := np.flatnonzero(steps * steps[:1] <= 0)):
        before, after = cells.columns[turns[0] : turns[0] + 2]
        raise ValueError(
            f"The header of {name} is out of order: {after} follows {before}. {_LAYOUT}, in order."
        )
    checked_grid(f"The header of {name}", np.sort(grid), len(grid))
    return grid
