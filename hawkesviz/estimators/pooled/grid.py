"""Laws of non-negative values, as an atom at 0 plus narrow Gaussians on a grid."""

import math
from dataclasses import dataclass

import numpy as np
from numba import njit

from hawkesviz import work

BLOCK = 1000  # laws that a thread takes at a time
WIDTH = 0.35  # of the Gaussian at a point, in grid spacings: they then add up to a nearly smooth density


def blocks(count: int, classes: int = 1) -> list[slice]:
    """Runs of that many coefficients, whose laws in all `classes` stay in the processor's cache."""
    length = max(BLOCK // classes, 1)
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def cubic_steps(low: float, high: float, count: int) -> np.ndarray:
    """Values that are closer where they are better measured."""
    return np.linspace(np.cbrt(low), np.cbrt(high), count) ** 3


class Grid:
    """Point 0 is exactly 0, and the others are `positive`."""

    def __init__(self, positive: np.ndarray, plausible: float = np.inf) -> None:
        self.values, self.widths = np.r_[0, positive], np.r_[0, WIDTH * np.gradient(positive)]
        self.logs = np.log(positive)
        self.zero = np.eye(len(self.values))[0]
        # A law that is uniform in the log, and thins out above the `plausible` values.
        broad = np.gradient(self.logs) / np.maximum(positive / plausible, 1)
        self.broad = np.r_[0, broad / broad.sum()]

    def blur(self, spread: float) -> np.ndarray:
        """The transition that multiplies a value by a log-normal factor."""
        kernel = np.eye(len(self.values))
        kernel[1:, 1:] = np.exp(-(((self.logs[:, None] - self.logs) / spread) ** 2) / 2) * self.broad[1:]
        return kernel / kernel.sum(axis=1, keepdims=True)

    def weigh(
        self, origin: np.ndarray, slope: np.ndarray, curvature: np.ndarray, skew: np.ndarray
    ) -> "Mixture":
        """Each point's likelihood and posterior Gaussian, for values whose log-likelihood is

            slope × d + curvature / skew² × (log(1 + skew × d) - skew × d),    d = value - origin.

        That is the shape of a Poisson likelihood; as `skew` goes to 0 it becomes a parabola.
        """
        flat = np.array([origin, slope, curvature, skew]).reshape(4, -1)
        parts = np.empty((3, origin.size, len(self.values)))
        work.parallel(
            lambda block: _weigh(*flat[:, block], self.values, self.widths, *parts[:, block]),
            blocks(origin.size),
        )
        return Mixture(*parts.reshape(3, len(origin), origin[0].size, len(self.values)))


@dataclass(frozen=True)
class Mixture:
    """Gaussian mixtures: classes by coefficients by grid points."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def __getitem__(self, coefficients: np.ndarray | slice) -> "Mixture":
        return Mixture(
            self.weights[:, coefficients], self.means[:, coefficients], self.variances[:, coefficients]
        )

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        weighted = self.weights * self.means
        mean = weighted.sum(axis=-1)
        return mean, np.vecdot(weighted, self.means) + np.vecdot(self.weights, self.variances) - mean**2

    def if_positive(self) -> "Mixture":
        weights = self.weights[..., 1:] + 1e-300
        return Mixture(
            weights / weights.sum(axis=-1, keepdims=True), self.means[..., 1:], self.variances[..., 1:]
        )

    def quantile(self, share: np.ndarray | float) -> np.ndarray:
        parts = (part.reshape(-1, part.shape[-1]) for part in (self.weights, self.means, self.variances))
        shares = np.full(self.weights.shape[:-1], share)
        return _quantiles(*map(np.ascontiguousarray, parts), shares.ravel()).reshape(shares.shape)


@njit(cache=True, nogil=True, error_model="numpy")
def _quantiles(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """By bisection, from 0 up."""
    result = np.empty(len(weights))
    for entry, share in enumerate(shares):
        widths = np.sqrt(2 * variances[entry])
        low, high = 0.0, (means[entry] + 4 * widths).max()
        for _ in range(20):
            middle, below = (low + high) / 2, 0.0
            for point, width in enumerate(widths):
                distance = (middle - means[entry, point]) / width
                below += weights[entry, point] * (
                    math.erfc(-distance) / 2 if abs(distance) < 3 else distance > 0
                )
            low, high = (middle, high) if below < share else (low, middle)
        result[entry] = (low + high) / 2
    return result


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _weigh(
    origins: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
    skews: np.ndarray,
    centres: np.ndarray,
    widths: np.ndarray,
    likelihoods: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    logs, kept = np.empty(len(centres)), np.empty(len(centres))
    for entry in range(len(origins)):
        slope, curvature, skew = slopes[entry], curvatures[entry], skews[entry]
        if skew * origins[entry] > 1:  # No rate is negative at a value of 0, so the pole cannot lie above it.
            skew = 1 / origins[entry]
        if slope > 0:
            skew = min(skew, 0.5 * curvature / slope)  # or the likelihood would rise for ever
        skew = max(skew, 1e-3 / centres[len(centres) // 2])  # or the formula would lose its digits
        for point in range(len(centres)):
            logs[point] = np.log(max(1 + skew * (centres[point] - origins[entry]), 1e-6))
        for point in range(len(centres)):
            distance, width = centres[point] - origins[entry], widths[point]
            ratio = max(1 + skew * distance, 1e-6)
            here = slope - curvature * distance / ratio
            kept[point] = 1 / (1 + curvature * (width / ratio) ** 2)
            variance = variances[entry, point] = kept[point] * width**2
            # The Gaussian has no far tails, and none below 0.
            move = min(max(here * variance, -2.5 * width, -0.9 * centres[point]), 2.5 * width)
            means[entry, point] = centres[point] + move
            logs[point] = slope * distance + curvature / skew**2 * (logs[point] - skew * distance)
            logs[point] += move * (here - move / (2 * variance + 1e-300))
        # The best positive point sets the scale, so that one is possible even if 0 is ruled out.
        top = logs[1:].max()
        for point in range(len(centres)):
            log = min(logs[point] - top, 100.0)
            likelihoods[entry, point] = np.exp(log) * np.sqrt(kept[point]) if log > -40 else 1e-18
