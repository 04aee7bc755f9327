"""The link, which turns the background b and the sum u of all kernels into an intensity.

    λ = b + u           where u ≥ 0
    λ = b exp(u / b)    where u < 0

The background includes excitation by the population. Other excitation adds events, exactly as in the
paper's linear model, and net inhibition thins the background.
The two branches meet with the same slope, and there is nothing to tune.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit, vectorize


@njit(inline="always")
def link_and_slopes(background: float, triggered: float) -> tuple[float, float, float]:
    """λ, ∂λ/∂u and ∂λ/∂b."""
    if triggered >= 0:
        return background + triggered, 1.0, 1.0
    if background <= 0:
        return 0.0, 0.0, 0.0
    depth = max(triggered / background, -200.0)  # so that λ² stays above 0
    kept = math.exp(depth)
    return background * kept, kept, kept * (1 - depth)


def link(background: Any, triggered: Any) -> Any:
    return _ufunc(_link)(background, triggered)


def link_slope(background: Any, triggered: Any) -> Any:
    """∂λ/∂u."""
    return _ufunc(_slope)(background, triggered)


def _link(background: float, triggered: float) -> float:
    return link_and_slopes(background, triggered)[0]


def _slope(background: float, triggered: float) -> float:
    return link_and_slopes(background, triggered)[1]


@cache
def _ufunc(function: Callable[[float, float], float]) -> Any:
    """Made on first use. At import it would start Numba's compiler, for which the first page would wait."""
    return vectorize(["float64(float64, float64)"], cache=True)(function)
