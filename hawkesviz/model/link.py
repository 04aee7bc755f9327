"""The link, which turns the background b and the sum u of all kernels into an intensity.

    λ = b + u           where u ≥ 0
    λ = b exp(u / b)    where u < 0

The background includes excitation by the population. Other excitation adds events, exactly as in the
paper's linear model, and net inhibition thins the background.
The two branches meet with the same slope, and there is nothing to tune.
"""

import math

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


@vectorize(["float64(float64, float64)"], cache=True)
def link(background: float, triggered: float) -> float:
    return link_and_slopes(background, triggered)[0]


@vectorize(["float64(float64, float64)"], cache=True)
def link_slope(background: float, triggered: float) -> float:
    """∂λ/∂u."""
    return link_and_slopes(background, triggered)[1]
