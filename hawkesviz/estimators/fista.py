"""The Lasso on the least-squares contrast, by FISTA along a grid of penalties.

For each target j, with D the total time observed, minimise over a ≥ 0 and μ ≥ floor

    (1 / D) (∫ λ_j² dt - 2 Σ_{events of j} λ_j) + κ Σ_l (a_l + ridge a_l²),    λ_j = μ + a · H.

The best μ for a given a is max(floor, (N_j - a · ∫H) / D). Putting it in centres the columns, and
scaling them to unit variance leaves a well-conditioned problem.

Few sources have weight, so FISTA runs on a working set of them, which grows until no other source would
lower the objective. On all sources it would be slowest with the least data: chance correlations then
shorten its step, and each step would cost M times the number of edges.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz.estimators.design import Design

FLOOR = 0.1  # the least baseline, in events over all the time observed
CONSTANT = 1e-9  # of the variance that one event gives H. Anything less can only be rounding.
TOLERANCE = 1e-8
MAX_ITERATIONS = 10_000


class Contrast(NamedTuple):
    """The contrast as a quadratic form in scaled weights, a × scale. It no longer depends on the events."""

    covariance: np.ndarray  # of the scaled H over time
    means: np.ndarray  # of the scaled H
    links: np.ndarray  # covariance of each target's events with the scaled H
    rates: np.ndarray  # of each target
    scale: np.ndarray
    floor: float
    allowed: np.ndarray  # targets by sources: whether an edge may exist
    ridge: float

    @classmethod
    def of(cls, design: Design, allowed: np.ndarray, ridge: float) -> "Contrast":
        sums, gram = design.moments()
        duration = design.paths.end_times.sum()
        means, rates = design.integrals.sum(axis=0) / duration, design.totals / duration
        covariance, links = gram / duration, sums / duration
        scale = _standardise(covariance, links, means, rates, CONSTANT * design.decay / duration)
        return cls(covariance, means, links, rates, scale, float(FLOOR / duration), allowed, ridge)

    @property
    def kappa_max(self) -> float:
        """The least penalty that leaves no edge, or a tiny one if none is needed."""
        return max(2 * (self.links * self.scale * self.allowed).max() * (1 + 1e-12), self.floor**2)

    def solve(self, targets: range, kappas: np.ndarray, baselines: np.ndarray, adjacency: np.ndarray) -> None:
        """Fill in the targets' baselines and rows of A, which start at 0, along the falling `kappas`."""
        _solve(self, targets.start, targets.stop, kappas, baselines, adjacency)


@njit(cache=True, nogil=True)
def _standardise(
    covariance: np.ndarray, links: np.ndarray, means: np.ndarray, rates: np.ndarray, least: float
) -> np.ndarray:
    """Centre and scale the moments of H in place, and give the scales. Below the `least` variance H is 0."""
    scale, factors = np.ones(len(means)), np.zeros(len(means))
    for source, mean in enumerate(means):
        variance = covariance[source, source] - mean**2
        if variance > least:
            scale[source] = np.sqrt(variance)
            factors[source] = 1 / scale[source]
        means[source] *= factors[source]
    for row in range(len(means)):
        for source, factor in enumerate(factors):
            covariance[row, source] = (
                covariance[row, source] * factors[row] * factor - means[row] * means[source]
            )
            links[row, source] = links[row, source] * factor - rates[row] * means[source]
    return scale


class _Problem(NamedTuple):
    """Minimise ½ x · quadratic x - linear · x + ½ max(0, means · x - spare)² over x ≥ 0.

    The last term is what the baseline's floor costs. Each array is filled as far as the working set goes.
    """

    quadratic: np.ndarray
    linear: np.ndarray
    means: np.ndarray
    point: np.ndarray  # x: the start, and then the solution
    ahead: np.ndarray  # where the momentum leads
    new: np.ndarray  # one gradient step from there
    curvature: np.ndarray  # a diagonal matrix that bounds the Hessian


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _solve(
    contrast: Contrast,
    first: int,
    stop: int,
    kappas: np.ndarray,
    baselines: np.ndarray,
    adjacency: np.ndarray,
) -> None:
    covariance, means, links, rates, scale, floor, allowed, ridge = contrast
    size = len(means)
    linear, own_means, own_point, ahead, new, curvature = np.empty((6, size))
    problem = _Problem(np.empty((size, size)), linear, own_means, own_point, ahead, new, curvature)
    working, inside = np.empty(size, np.uint64), np.empty(size, np.bool_)
    for target in range(first, stop):
        point, before, threshold = np.zeros((3, size))
        pull = links[target].copy()  # minus half the gradient: a source enters when it passes its threshold
        spare, accuracy = rates[target] - floor, TOLERANCE * max(max(pull), -min(pull)) * np.sqrt(size)
        for index, kappa in enumerate(kappas):
            # The path is piecewise linear in κ, so the line through the last two solutions is a close start.
            reach = (kappa - kappas[index - 1]) / (kappas[index - 1] - kappas[index - 2]) if index > 1 else 0
            for m in range(size):
                point[m], before[m] = max(0.0, point[m] + reach * (point[m] - before[m])), point[m]
                threshold[m], inside[m] = kappa / (2 * scale[m]), False
            count, explained = 0, 0.0
            while True:
                solved = count
                for m in range(size):
                    if (point[m] > 0 or pull[m] > threshold[m]) and allowed[target, m] and not inside[m]:
                        working[count], inside[m] = m, True
                        count += 1
                if count == solved:
                    break
                for a in range(count):
                    m = working[a]
                    own_point[a], own_means[a], linear[a] = (
                        point[m],
                        means[m],
                        links[target, m] - threshold[m],
                    )
                    for b in range(count):
                        problem.quadratic[a, b] = covariance[m, working[b]]
                    problem.quadratic[a, a] += kappa * ridge / scale[m] ** 2
                explained = _fista(problem, count, spare, accuracy)
                for m in range(size):
                    pull[m] = links[target, m] - max(explained - spare, 0.0) * means[m]
                for a in range(count):
                    source, weight = working[a], own_point[a]
                    point[source], adjacency[index, target, source] = weight, weight / scale[source]
                    for m in range(size if weight > 0 else 0):
                        pull[m] -= weight * covariance[source, m]
            baselines[index, target] = max(floor, rates[target] - explained)


@njit(inline="always")
def _fista(problem: _Problem, count: int, spare: float, accuracy: float) -> float:
    """Solve for the first `count` weights, and give the rate that they explain, means · x."""
    quadratic, linear, means, point, ahead, new, curvature = problem
    total = 0.0
    for a in range(count):
        bound = 0.0  # Gershgorin's
        for b in range(count):
            bound += abs(quadratic[a, b])
        curvature[a], ahead[a] = bound, point[a]
        total += means[a]
    momentum, binds, explained = 1.0, False, 0.0
    for _ in range(MAX_ITERATIONS):
        excess = -spare
        for a in range(count):
            excess += means[a] * ahead[a]
        moved, turned, explained = 0.0, 0.0, 0.0
        for a in range(count):
            gradient = max(excess, 0.0) * means[a] - linear[a]
            for b in range(count):
                gradient += quadratic[a, b] * ahead[b]
            new[a] = max(0.0, ahead[a] - gradient / curvature[a])
            change = (ahead[a] - new[a]) * curvature[a]
            moved += change**2
            turned += change * (new[a] - point[a])
            explained += means[a] * new[a]
        if not binds and max(excess, explained - spare) > 0:  # The floor adds curvature only where it binds.
            binds = True
            for a in range(count):
                curvature[a] += means[a] * total
            continue
        if turned > 0:
            momentum = 1.0
        following = (1 + np.sqrt(1 + 4 * momentum**2)) / 2
        inertia, momentum = (momentum - 1) / following, following
        for a in range(count):
            ahead[a] = new[a] + inertia * (new[a] - point[a])
            point[a] = new[a]
        if moved <= accuracy**2:
            break
    return explained
