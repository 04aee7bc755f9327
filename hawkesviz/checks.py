"""The library's limits, and checks of arguments that name what is wrong."""

from numbers import Integral, Real
from typing import Any

import numpy as np

MAX_COMPONENTS = 2_000
MAX_CELLS = 250_000_000  # paths × components: estimators hold a few such tables
MAX_SIMULATED_EVENTS = 100_000_000
MAX_FUTURE_EVENTS = 500_000  # in each future that a forecast draws


def number(name: str, value: Any, *, zero: bool = False) -> float:
    """`value` as a finite float above 0, or from 0 on with `zero`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        result = float(value)
        if 0 < result < np.inf or (zero and result == 0):
            return result
    raise ValueError(f"{name} must be a {'non-negative' if zero else 'positive'} number, not {value!r}.")


def integer(name: str, value: Any, low: int, high: float = np.inf) -> int:
    """`value` as an int from `low` to `high`."""
    if isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    span = f"of at least {low}" if high == np.inf else f"from {low} to {high:,}"
    raise ValueError(f"{name} must be a whole number {span}, not {value!r}.")


def finite(name: str, values: Any) -> np.ndarray:
    """A read-only float copy of `values`, all of them finite."""
    try:
        array = np.array(values, dtype=float, order="C")
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers.") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but holds {array[~np.isfinite(array)][0]}.")
    array.flags.writeable = False
    return array


def non_negative(name: str, values: Any) -> np.ndarray:
    """The same, all of them at least 0."""
    array = finite(name, values)
    if (array < 0).any():
        raise ValueError(f"{name} must be non-negative, but holds {array[array < 0][0]}.")
    return array


def component_count(count: int) -> None:
    if not 1 <= count <= MAX_COMPONENTS:
        raise ValueError(f"There are {count:,} components; the limit is 1 to {MAX_COMPONENTS:,} components.")


def cell_count(n_paths: int, n_components: int) -> None:
    if n_paths * n_components > MAX_CELLS:
        raise ValueError(
            f"There are {n_paths:,} paths and {n_components:,} components; "
            f"the limit for their product is {MAX_CELLS:,}."
        )
