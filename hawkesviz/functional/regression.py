"""Function-on-function regression: Y(t) = a(t) + ∫ K(s, t) X(s) ds + ε(t).

With (λ_j, φ_j) the eigenpairs of X's covariance, u_ij = ⟨X_i, φ_j⟩ / √λ_j and z_j = mean_i u_ij Y_i, least
squares gives K(s, t) = Σ_j φ_j(s) z_j(t) / √λ_j. The paper cuts this sum short; we shrink its terms.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from hawkesviz import checks, work
from hawkesviz.functional.grids import checked_grid, quadrature
from hawkesviz.functional.pairing import check_header, header_grid, pair_curves

METHODS = ("shrinkage", "penalised")
# The theory asks for 8(1 + δ) with any δ > 0, here 0.1; the authors' experiments use 0.6.
KAPPAS = {"theoretical": 8.8, "calibrated": 0.6}

_FLOATS = {"dtype": np.float64, "ensure_all_finite": False}


class FunctionalRegression(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Predict a curve from a curve. X and Y hold one curve a row; two named indexes pair rows by name.

    Parameters
    ----------
    method : "shrinkage", which has nothing to tune, or "penalised", the rule of Chagny, Meynaoui and Roche.
    x_grid, y_grid : where the curves were measured, increasing. By default a DataFrame's header of floats,
        or else evenly on [0, 1].
    fit_intercept : whether to centre X and Y.

    Only the penalised method reads the others:

    m1 : how many of X's principal components to keep (m₁); by default chosen by penalised contrast.
    m2 : project the output on this many of X's components (m₂); by default it is left whole.
    kappa : the penalty's constant (κ): a number, "theoretical" or "calibrated".
    noise_variance : σ² = E‖ε‖² if it is known; by default the contrast stands in for it.
    max_components : the largest m₁ to consider; by default min(50, n / 4), or n / ln² n under "theoretical".

    Dimensions above the rank of X count as that rank.

    Attributes
    ----------
    kernel_ : K, input points by output points; with `intercept_`, `x_grid_` and `y_grid_`.
    components_, responses_ : a row for each j, φ_j and the output that it causes. K sums their first `m1_`
        outer products.
    eigenvalues_ : the λ_j.
    contrast_, penalty_ : for m₁ = 1, 2, …, under the penalised method.

    Examples
    --------
    >>> from hawkesviz.functional.models import curve_model
    >>> X, Y = curve_model(1).simulate(200)
    >>> fitted = FunctionalRegression().fit(X, Y)
    >>> fitted.kernel_.shape, fitted.predict(X[:3]).shape
    ((100, 100), (3, 100))
    """

    def __init__(
        self,
        method: str = "shrinkage",
        *,
        x_grid: Any = None,
        y_grid: Any = None,
        fit_intercept: bool = True,
        m1: int | None = None,
        m2: int | None = None,
        kappa: float | str = 2.0,
        noise_variance: float | None = None,
        max_components: int | None = None,
    ) -> None:
        self.method = method
        self.x_grid = x_grid
        self.y_grid = y_grid
        self.fit_intercept = fit_intercept
        self.m1 = m1
        self.m2 = m2
        self.kappa = kappa
        self.noise_variance = noise_variance
        self.max_components = max_components

    def fit(self, X: Any, y: Any) -> FunctionalRegression:
        if self.method not in METHODS:
            raise ValueError(f"method must be 'shrinkage' or 'penalised', not {self.method!r}.")
        X, y = pair_curves(X, y)
        self.x_header_, y_header = header_grid(X), header_grid(y)
        X, y = validate_data(self, X, y, validate_separately=(_FLOATS, _FLOATS | {"ensure_2d": False}))
        if hasattr(self, "feature_names_in_"):
            self.feature_names_in_: np.ndarray = self.feature_names_in_.astype(
                str
            )  # Objects cannot be saved.
        if len(X) != len(y):
            raise ValueError(f"There are {len(X):,} input curves but {len(y):,} output curves; one a row.")
        if len(X) < 2:
            raise ValueError("A fit needs at least 2 pairs of curves, but there is one sample only.")
        X, Y = _finite("input", X), _finite("output", y.reshape(len(y), -1))
        self.x_grid_ = checked_grid(
            "x_grid", self.x_header_ if self.x_grid is None else self.x_grid, X.shape[1]
        )
        self.y_grid_ = checked_grid("y_grid", y_header if self.y_grid is None else self.y_grid, Y.shape[1])
        self.y_ndim_ = y.ndim

        # Times the root of the quadrature weights, inner products of curves are plain dot products.
        x_root, y_root = np.sqrt(quadrature(self.x_grid_)), np.sqrt(quadrature(self.y_grid_))
        self.x_mean_, self.y_mean_ = self._centre(X), self._centre(Y)
        X, Y = (X - self.x_mean_) * x_root, (Y - self.y_mean_) * y_root
        with work.serial_blas():
            variances, axes = principal_axes(X)
            scale = np.sqrt(variances)[:, None]
            z = (axes @ X.T) @ Y / (len(X) * scale)
            if self.method == "shrinkage":
                z, self.m1_ = shrink(z, variances, Y, len(Y) - bool(self.fit_intercept)), len(z)
            else:
                z = self._project(z, axes)
                self.m1_ = self._choose(z, Y)
            self.eigenvalues_ = variances
            self.components_, self.responses_ = axes / x_root, z / scale / y_root
            self.kernel_ = self.components_[: self.m1_].T @ self.responses_[: self.m1_]
        self.intercept_ = self.y_mean_ - (self.x_mean_ * x_root**2) @ self.kernel_
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        if self.x_header_ is not None:
            check_header(X, self.x_header_)
        X = _finite("input", validate_data(self, X, reset=False, **_FLOATS))
        predicted = self.intercept_ + (X * quadrature(self.x_grid_)) @ self.kernel_
        return predicted if self.y_ndim_ == 2 else predicted[:, 0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², averaged over the output's grid."""
        return super().score(*pair_curves(X, y), sample_weight)

    def _centre(self, curves: np.ndarray) -> np.ndarray:
        # Measured from the first curve, a constant column centres to exactly 0 and not to rounding noise.
        return curves[0] + (curves - curves[0]).mean(axis=0) if self.fit_intercept else 0 * curves[0]

    def _project(self, z: np.ndarray, axes: np.ndarray) -> np.ndarray:
        if self.m2 is None:
            return z
        if self.x_grid_.shape != self.y_grid_.shape or not np.allclose(self.x_grid_, self.y_grid_, atol=0):
            raise ValueError("m2 projects the output on the input's components, so both need the same grid.")
        kept = axes[: checks.integer("m2", self.m2, 1)]
        return z @ kept.T @ kept

    def _choose(self, z: np.ndarray, Y: np.ndarray) -> int:
        """Minimise γ(m) + κ σ² m / n, where γ(m) = mean ‖Y_i‖² - Σ_{j ≤ m} ‖z_j‖²."""
        n = len(Y)
        if isinstance(self.kappa, str) and self.kappa not in KAPPAS:
            raise ValueError(f"kappa must be a number, 'theoretical' or 'calibrated', not {self.kappa!r}.")
        kappa = KAPPAS[self.kappa] if isinstance(self.kappa, str) else self.kappa
        if self.max_components is not None:
            largest = checks.integer("max_components", self.max_components, 1)
        elif self.kappa == "theoretical":
            largest = min(int(n / np.log(n) ** 2), n - 1)
        else:
            largest = max(min(50, n // 4), 1)
        self.contrast_ = np.maximum((Y**2).sum() / n - (z[:largest] ** 2).sum(axis=1).cumsum(), 0)
        noise: Any = self.contrast_
        if self.noise_variance is not None:
            noise = checks.number("noise_variance", self.noise_variance, zero=True)
        dimensions = np.arange(1, len(self.contrast_) + 1)
        self.penalty_ = checks.number("kappa", kappa, zero=True) * noise * dimensions / n
        if self.m1 is not None:
            return min(checks.integer("m1", self.m1, 1), len(z))
        return int(np.argmin(self.contrast_ + self.penalty_)) + 1 if len(z) else 0


def principal_axes(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues of the second moment, from the largest down to 1e-10 of it, and eigenvectors as rows."""
    n, points = curves.shape
    work.checkpoint()
    # Both products have the same non-zero eigenvalues, so the smaller one serves.
    values, vectors = np.linalg.eigh((curves.T @ curves if points <= n else curves @ curves.T) / n)
    kept = np.flatnonzero(values > 1e-10 * values[-1])[::-1]
    values, vectors = values[kept], vectors.T[kept]
    return values, vectors if points <= n else vectors @ curves / np.sqrt(n * values)[:, None]


def shrink(z: np.ndarray, variances: np.ndarray, Y: np.ndarray, freedom: int) -> np.ndarray:
    """Shrink the z_j along each of Y's principal axes, by filters averaged by their evidence.

    A filter is the posterior mean's factor t_j / (1 + t_j) under a normal prior whose variance, relative to
    the noise, is t_j = ρ (λ_j / λ_1)^a. The filter 0, for an axis of pure noise, has half the prior weight.
    """
    y_variances, y_axes = principal_axes(Y)
    if not len(z):
        return z
    c = z @ y_axes.T
    relative = (variances / variances[0]) ** np.array([[1], [2], [3]])
    t = np.multiply.outer(np.logspace(-2, 10, 37), relative).reshape(-1, len(z))
    explained = c**2 / y_variances
    # 1 - Σ_j f_j c_jk² / v_k, as a sum of non-negative terms so that rounding cannot take it below 0.
    left = np.maximum(1 - explained.sum(axis=0), 0) + (1 / (1 + t)) @ explained
    evidence = -freedom / 2 * np.log(left) - np.log1p(t).sum(axis=1)[:, None] / 2 - np.log(len(t))
    top = np.maximum(evidence.max(axis=0), 0)
    weights = np.exp(np.maximum(evidence - top, -200))  # Denormal numbers would slow the product.
    filters = (t / (1 + t)).T @ weights / (weights.sum(axis=0) + np.exp(-top))
    return (filters * c) @ y_axes


def _finite(role: str, curves: np.ndarray) -> np.ndarray:
    if not np.isfinite(curves).all():
        row, column = np.argwhere(~np.isfinite(curves))[0]
        value = curves[row, column]
        raise ValueError(
            f"The {role} curves have {'a missing value (NaN)' if np.isnan(value) else value} in row {row}, "
            f"column {column}, counting from 0. Fill it in or leave that pair of curves out."
        )
    return curves
