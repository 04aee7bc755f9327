"""Expectation propagation between each row's expanded likelihood and the priors that span rows and classes.

A row is one target's baseline and edges in one class. Each coefficient has a site: a Gaussian that stands
in for its prior while the other coefficients of its row are integrated out.
"""

from dataclasses import replace

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.pooled.grid import Grid, Mixture
from hawkesviz.estimators.pooled.prior import Prior

DAMPING = 0.6
FAINTEST = 0.8  # the least edge on the grid, in standard errors; anything less could not be told from 0
SCEPTICS = 3  # the number of coefficients at which the doubt of faint edges is halved


class Propagation:
    """Starts at `rows`, for classes with event `counts` (classes by components) over `durations`."""

    edges: Mixture  # the posterior after the last sweep
    covariance: np.ndarray  # of each row, likewise

    def __init__(self, rows: np.ndarray, counts: np.ndarray, durations: np.ndarray, decay: float) -> None:
        n_classes, size = counts.shape
        rates = (counts + 1) / durations[:, None]
        # An absent edge's variance is the target's rate over ∫ H² dt.
        errors = np.sqrt(rates[:, :, None] / ((counts[:, None] + 1) * decay / 2))
        error, high = float(np.quantile(errors, 0.25)), max(1.5 * rows[..., 1:].max(), 1.0)
        grid = Grid(min(FAINTEST * error, 0.05), high)
        # Faint edges explain noise as well as none do. Only many coefficients can show that they are real.
        doubt = np.r_[1, -np.expm1(-((grid.values[1:] / error) ** 2) / 8)] ** (
            SCEPTICS / (SCEPTICS + size**2)
        )
        self.baseline_prior = Prior(Grid(rows[..., 0].min() / 4, 1.5 * rates.max()), n_classes, sparse=False)
        self.edge_prior = Prior(grid, n_classes, sparse=True, doubt=doubt)
        self.contexts = np.zeros((n_classes, size * size), int)
        self.precision = _join(rates, np.clip(errors, 2 * rows[..., 1:], high)) ** -2
        self.shift = self.precision * rows
        self.least_precision = _join(rates, np.full_like(errors, 10 * high)) ** -2

    def sweep(
        self,
        rows: np.ndarray,
        gradient: np.ndarray,
        information: np.ndarray,
        cubes: np.ndarray,
        *,
        learn: bool,
    ) -> np.ndarray:
        """Update all sites once for the likelihood expanded at `rows`, and give the posterior means."""
        self.covariance = np.empty_like(information)
        slope, curvature = np.empty_like(rows), np.empty_like(rows)
        arrays = rows, gradient, information, self.precision, self.shift, self.covariance, slope, curvature
        size = rows.shape[1]
        length = max(4_000_000 // size**3, 1)
        parts = [
            (label, slice(start, start + length))
            for label in range(len(rows))
            for start in range(0, size, length)
        ]
        work.parallel(lambda part: _cavities(*(array[part] for array in arrays)), parts)
        # What the rest of the row can make up for loses its skew along with its curvature.
        alone = np.einsum("...ii->...i", information) + 1e-100
        likelihood = rows, slope, curvature, cubes / alone * np.minimum(curvature / alone, 1)

        def update(prior: Prior, columns: slice, contexts: np.ndarray) -> Mixture:
            points = prior.grid.weigh(*(array[..., columns] for array in likelihood))
            return replace(points, weights=prior.posterior(points.weights, contexts, learn))

        baselines = update(self.baseline_prior, slice(1), np.zeros(rows.shape[:2], int))
        self.edges = update(self.edge_prior, slice(1, None), self.contexts)
        mean, variance = map(_join, baselines.moments(), self.edges.moments())
        variance = np.maximum(variance, 1e-4 / (curvature + self.least_precision))
        # A posterior with two modes can be wider than its likelihood, but a site must stay a Gaussian.
        precision = np.maximum(1 / variance - curvature, np.maximum(self.least_precision, 0.3 * curvature))
        shift = mean * (precision + curvature) - slope - curvature * rows
        self.precision = self.precision + DAMPING * (precision - self.precision)
        self.shift = self.shift + DAMPING * (shift - self.shift)
        if learn:
            self.contexts = self.edge_prior.recontextualise(self.edges.weights, self.contexts)
        return mean


def _join(baselines: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.concatenate([baselines[..., None], edges.reshape(*baselines.shape, -1)], axis=-1)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cavities(
    rows: np.ndarray,
    gradients: np.ndarray,
    informations: np.ndarray,
    precisions: np.ndarray,
    shifts: np.ndarray,
    covariances: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
) -> None:
    """Fill in each row's covariance, and each coefficient's log-likelihood with the others integrated out."""
    size = rows.shape[1]
    pivot, pull = np.empty(size), np.empty(size)
    for row in range(len(rows)):
        matrix = covariances[row]
        for i in range(size):
            for j in range(size):
                matrix[i, j] = informations[row, i, j]
            matrix[i, i] += precisions[row, i]
            pull[i] = gradients[row, i] + shifts[row, i] - precisions[row, i] * rows[row, i]
        # The sweep operator on the lower triangle: a positive definite matrix needs no pivoting or scaling.
        for k in range(size):
            inverse = 1 / matrix[k, k]
            for j in range(size):
                pivot[j] = matrix[max(j, k), min(j, k)]
            for i in range(size):
                factor = pivot[i] * inverse
                for j in range(min((i | 7) + 1, size)):  # on to a multiple of 8, which vectorises whole
                    matrix[i, j] -= factor * pivot[j]
            for j in range(size):
                matrix[max(j, k), min(j, k)] = pivot[j] * inverse
            matrix[k, k] = -inverse
        for i in range(size):
            for j in range(i + 1):
                matrix[i, j] = matrix[j, i] = -matrix[i, j]
        for i in range(size):
            step = 0.0
            for j in range(size):
                step += matrix[i, j] * pull[j]
            curvatures[row, i] = max(1 / matrix[i, i] - precisions[row, i], 0.0)
            slopes[row, i] = step / matrix[i, i] - pull[i] + gradients[row, i]
