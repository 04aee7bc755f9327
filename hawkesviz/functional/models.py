"""Simulation models for curves, with the exact prediction error of any fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from hawkesviz import checks, work
from hawkesviz.functional.grids import quadrature
from hawkesviz.functional.regression import FunctionalRegression


@dataclass(frozen=True, eq=False)
class CurveModel:
    """Y = ∫ K(s, ·) X(s) ds + ε, where X and ε are sums of curves with independent scores of variance 1."""

    grid: np.ndarray
    kernel: np.ndarray  # K[s, t]
    input_basis: np.ndarray  # a curve a row
    noise_basis: np.ndarray
    uniform: bool = False  # whether X's scores are uniform rather than normal
    smoothness: float | None = None  # the paper's α, where its minimax rate applies

    @property
    def noise_variance(self) -> float:
        """σ² = E‖ε‖²."""
        return self._energy(self.noise_basis)

    @property
    def rate(self) -> float:
        """The MSPE falls as n to minus this power: the minimax rate, or 1 with finitely many components."""
        return 1.0 if self.smoothness is None else self.smoothness / (self.smoothness + 1)

    def simulate(self, n_curves: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Inputs and outputs, a curve a row. A larger `n_curves` keeps the earlier curves."""
        shape = (checks.integer("n_curves", n_curves, 1, 1_000_000), len(self.input_basis))
        inputs, noise = np.random.default_rng(checks.integer("seed", seed, 0)).spawn(2)
        scores = inputs.uniform(-(3**0.5), 3**0.5, shape) if self.uniform else inputs.standard_normal(shape)
        errors = noise.standard_normal((n_curves, len(self.noise_basis))) @ self.noise_basis
        return scores @ self.input_basis, scores @ self._apply(self.kernel) + errors

    def prediction_error(self, fitted: FunctionalRegression) -> float:
        """The MSPE: the expected squared distance of a new curve's prediction from its noiseless output."""
        # X has mean 0, so the intercept's error adds to the kernel's. The fit may have been given any grid.
        offset = fitted.predict(np.zeros((1, len(self.grid))))
        errors = fitted.predict(self.input_basis) - offset - self._apply(self.kernel)
        return self._energy(errors) + self._energy(offset)

    def dimension_errors(self, fitted: FunctionalRegression) -> np.ndarray:
        """The MSPE that a penalised fit would have at m₁ = 1, 2, …. The oracle's m₁ has the least."""
        inputs = np.r_[self.input_basis, -fitted.x_mean_[None]] * quadrature(fitted.x_grid_)
        # The last row is the intercept's error.
        errors, result = np.r_[-self._apply(self.kernel), fitted.y_mean_[None]], []
        for component, response in zip(fitted.components_, fitted.responses_, strict=True):
            errors += np.outer(inputs @ component, response)
            result.append(self._energy(errors))
        return np.array(result)

    def learning_curve(
        self, regression: FunctionalRegression, sizes: Sequence[int], repeats: int = 8, seed: int = 0
    ) -> np.ndarray:
        """The mean MSPE of `regression` at each number of curves, over the seeds from `seed` on."""
        regression, errors = clone(regression), np.empty((checks.integer("repeats", repeats, 1), len(sizes)))
        with work.serial_blas():
            for index in range(repeats):
                with work.step("Repeating at each n", index, repeats):
                    X, Y = self.simulate(max(sizes), seed + index)
                    errors[index] = [self.prediction_error(regression.fit(X[:n], Y[:n])) for n in sizes]
        return errors.mean(axis=0)

    def _apply(self, kernel: np.ndarray) -> np.ndarray:
        return (self.input_basis * quadrature(self.grid)) @ kernel

    def _energy(self, curves: np.ndarray) -> float:
        return float((curves**2 @ quadrature(self.grid)).sum())


def curve_model(number: int, noise: float = 1.0) -> CurveModel:
    """A model of Chagny, Meynaoui and Roche, from which to simulate pairs of curves on 100 points.

    Parameters
    ----------
    number : 1 or 2 for smooth curves with little or with much noise, or 3 for rough ones.
    noise : a factor on the model's noise.

    Examples
    --------
    >>> X, Y = curve_model(2).simulate(30, seed=0)
    >>> X.shape, Y.shape
    ((30, 100), (30, 100))
    """
    number, noise = checks.integer("number", number, 1, 3), checks.number("noise", noise, zero=True)
    grid = np.linspace(0, 1, 100)
    if number < 3:
        frequency = (np.arange(1, 9)[:, None] - 0.5) * np.pi
        brownian = np.triu(np.full((100, 100), 0.1))
        inputs = 2**0.5 * np.sin(frequency * grid) / frequency
        return CurveModel(grid, grid[:, None] ** 2 + grid**2, inputs, noise * brownian / (20, 2)[number - 1])
    k = np.arange(1.0, 51)[:, None]
    cosines = 2**0.5 * np.cos(k * np.pi * grid)
    kernel = 4 * np.outer(*(((-1) ** k * k**-power * cosines).sum(axis=0) for power in (3, 2.5)))
    # Component j adds λ_j j^-6 = j^-7.2 to E‖SX‖², and Σ j^α j^-7.2 is finite for α up to 6.2.
    return CurveModel(grid, kernel, k**-0.6 * cosines, noise * k**-0.55 * cosines, True, 6.2)
