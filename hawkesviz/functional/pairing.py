"""What the row names and the header of a DataFrame of curves say. Arrays say nothing."""

from typing import Any

import numpy as np
import pandas as pd

from hawkesviz.tables.cells import shorten


def pair_curves(X: Any, Y: Any) -> tuple[Any, Any]:
    """Inputs and outputs with their rows in one order: by name if both have a named index."""
    if not (isinstance(X, pd.DataFrame) and isinstance(Y, pd.DataFrame | pd.Series)):
        return X, Y
    x_name, y_name = X.attrs.get("name", "the inputs"), Y.attrs.get("name", "the outputs")
    if len(X) != len(Y):
        raise ValueError(f"There are {len(X):,} curves in {x_name} but {len(Y):,} in {y_name}.")
    if X.index.name is None or Y.index.name is None or X.index.equals(Y.index):
        return X, Y
    if X.index.has_duplicates:
        fault = f"{shorten(str(X.index[X.index.duplicated()][0]))!r} names several curves of {x_name}"
    elif len(alone := X.index.difference(Y.index)):
        fault = f"{shorten(str(alone[0]))!r} of {x_name} is not in {y_name}"
    else:
        return X, Y.loc[X.index]
    raise ValueError(
        f"Curves are paired by name, but {fault}. To pair them by row, take one table's names out."
    )


def header_grid(curves: Any) -> np.ndarray | None:
    """A header of floats, as `read_curves` gives."""
    headed = isinstance(curves, pd.DataFrame) and curves.columns.dtype.kind == "f"
    return curves.columns.to_numpy(float) if headed else None


def check_header(curves: Any, grid: np.ndarray) -> None:
    """Refuse new curves that are headed by another grid."""
    header = header_grid(curves)
    # A spreadsheet may have rounded one header and not the other.
    slack = 0.01 * np.diff(grid).min(initial=np.ptp(grid))
    if header is not None and (len(header) != len(grid) or np.abs(header - grid).max() > slack):
        name = curves.attrs.get("name", "the new curves")
        raise ValueError(f"The grid of {name} must be the inputs': {describe_grid(grid)}.")


def describe_grid(grid: Any) -> str:
    return f"{len(grid):,} points from {grid[0]:g} to {grid[-1]:g}"
