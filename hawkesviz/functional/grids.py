"""Grids of curves, and the quadrature on them."""

from typing import Any

import numpy as np

MAX_POINTS = 5_000  # A kernel on two such grids takes 200 MB.


def checked_grid(name: str, grid: Any, n_points: int) -> np.ndarray:
    """`grid` as increasing floats, one for each point of a curve; evenly spaced on [0, 1] if it is None."""
    if n_points > MAX_POINTS:
        raise ValueError(f"The curves have {n_points:,} points; the limit is {MAX_POINTS:,} points a curve.")
    if grid is None:
        return np.linspace(0, 1, n_points)
    try:
        points = np.array(grid, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a sequence of numbers.") from None
    if points.shape != (n_points,):
        raise ValueError(f"{name} has {points.size} points, but the curves have {n_points}.")
    if not (np.isfinite(points).all() and (np.diff(points) > 0).all()):
        raise ValueError(f"{name} must be finite and strictly increasing.")
    return points


def quadrature(grid: np.ndarray) -> np.ndarray:
    """Weights that sum to the grid's span: equal on an even grid, near the trapezoidal rule's on others.

    >>> quadrature(np.array([0.0, 1.0, 2.0, 3.0])).tolist()
    [0.75, 0.75, 0.75, 0.75]
    """
    if len(grid) == 1:
        return np.ones(1)
    gaps = np.diff(grid)
    widths = np.r_[gaps.min(), gaps] + np.r_[gaps, gaps.min()]
    return widths / widths.sum() * (grid[-1] - grid[0])
