"""The Lasso on the least-squares contrast, by FISTA along a grid of penalties.

For each target j, with D the total time observed, minimise over a ≥ 0 and μ ≥ floor

    (1 / D) (∫ λ_j² dt - 2 Σ_{events of j} λ_j) + κ Σ_l (a_l + ridge a_l²),    λ_j = μ + a · H.

The best μ for a given a is max(floor, (N_j - a · ∫H) / D). Putting it in centres the columns, and
scaling them to unit variance leaves a well-conditioned problem.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from hawkesviz.estimators.design import Design

FLOOR = 0.1  # the least baseline, in events over all the time observed
TOLERANCE = 1e-8
MAX_ITERATIONS = 10_000


@dataclass(frozen=True)
class Contrast:
    """The contrast as a quadratic form in scaled weights, a × scale. It no longer depends on the events."""

    covariance: np.ndarray  # of the scaled H over time
    means: np.ndarray  # of the scaled H
    links: np.ndarray  # covariance of each target's events with the scaled H
    rates: np.ndarray  # of each target
    scale: np.ndarray
    floor: float
    curvature: float  # the covariance's largest eigenvalue
    allowed: np.ndarray  # targets by sources: whether an edge may exist
    ridge: float

    @classmethod
    def of(cls, design: Design, allowed: np.ndarray, ridge: float) -> "Contrast":
        sums, gram = design.moments()
        duration = design.paths.end_times.sum()
        means, rates = design.integrals.sum(axis=0) / duration, design.totals / duration
        covariance = gram / duration - np.outer(means, means)
        varies = np.diag(covariance) > 1e-9 * design.decay / duration
        scale = np.sqrt(np.where(varies, np.diag(covariance), np.inf))
        links = (sums / duration - np.outer(rates, means)) / scale
        covariance = covariance / np.outer(scale, scale)
        curvature = max(float(np.linalg.eigvalsh(covariance)[-1]), 1.0)
        means, scale = means / scale, np.where(varies, scale, 1.0)
        return cls(covariance, means, links, rates, scale, FLOOR / duration, curvature, allowed, ridge)

    @property
    def kappa_max(self) -> float:
        """The least penalty that leaves no edge, or a tiny one if none is needed."""
        return max(2 * (self.links * self.scale * self.allowed).max() * (1 + 1e-12), self.floor**2)

    def solve(self, target: int, kappas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The target's baselines and its rows of A, one for each of the falling `kappas`."""
        row = self.links[target], self.rates[target]
        return _path(
            self.covariance,
            self.means,
            self.scale,
            *row,
            self.floor,
            kappas,
            self.curvature,
            self.allowed[target],
            self.ridge,
        )


@njit(cache=True, nogil=True, fastmath=True)
def _path(
    covariance: np.ndarray,
    means: np.ndarray,
    scale: np.ndarray,
    links: np.ndarray,
    rate: float,
    floor: float,
    kappas: np.ndarray,
    curvature: float,
    allowed: np.ndarray,
    ridge: float,
) -> tuple[np.ndarray, np.ndarray]:
    size = len(links)
    path, baselines = np.zeros((len(kappas), size)), np.empty(len(kappas))
    point, ahead, new, pull, gradient = np.zeros((5, size))
    # The floor adds a penalty ½ max(0, means · x - spare)², and so curvature, only where it binds.
    spare, floor_curvature, accuracy = rate - floor, 0.0, 0.0
    for m in range(size):
        floor_curvature += means[m] ** 2
        accuracy = max(accuracy, TOLERANCE * abs(links[m]))
    for index, kappa in enumerate(kappas):
        # The path is piecewise linear in κ, so the line through the last two solutions is a close start.
        reach = (kappa - kappas[index - 1]) / (kappas[index - 1] - kappas[index - 2]) if index > 1 else 0.0
        for m in range(size):
            point[m] = ahead[m] = max(0.0, point[m] + reach * (point[m] - path[max(index - 2, 0), m]))
            pull[m] = links[m] - kappa / (2 * scale[m])
        step, momentum, binds, used = 1 / curvature, 1.0, False, 0.0
        for _ in range(MAX_ITERATIONS):
            excess = -spare
            for m in range(size):
                excess += means[m] * ahead[m]
            for m in range(size):
                gradient[m] = max(excess, 0.0) * means[m] - pull[m]
            for source in range(size):
                weight = ahead[source]
                if weight != 0:
                    for m in range(size):
                        gradient[m] += weight * covariance[source, m]
            moved, turned, used = 0.0, 0.0, 0.0
            for m in range(size):
                new[m] = (
                    max(0.0, ahead[m] - step * gradient[m])
                    * allowed[m]
                    / (1 + step * kappa * ridge / scale[m] ** 2)
                )
                moved += (new[m] - ahead[m]) ** 2
                turned += (ahead[m] - new[m]) * (new[m] - point[m])
                used += means[m] * new[m]
            if not binds and max(excess, used - spare) > 0:
                step, binds = 1 / (curvature + floor_curvature), True
                continue
            if turned > 0:
                momentum = 1.0
            following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
            inertia, momentum = (momentum - 1) / following, following
            for m in range(size):
                ahead[m] = new[m] + inertia * (new[m] - point[m])
                point[m] = new[m]
            if moved <= (step * accuracy) ** 2 * size:
                break
        for m in range(size):
            path[index, m] = point[m]
        baselines[index] = max(floor, rate - used)
    for index in range(len(kappas)):
        for m in range(size):
            path[index, m] /= scale[m]
    return baselines, path
