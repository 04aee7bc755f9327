"""Cross-validated error of a regression of curves, beside that of the mean curve."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold

from hawkesviz import checks, work
from hawkesviz.functional.grids import quadrature
from hawkesviz.functional.pairing import pair_curves
from hawkesviz.functional.regression import FunctionalRegression


@dataclass(frozen=True, eq=False)
class CurveValidation:
    """Mean squared errors on held-out curves, of a regression and of the mean curve."""

    error: float
    mean_curve_error: float
    gain_se: float  # the standard error of their difference
    pointwise: np.ndarray  # the regression's and the mean curve's error at each point of the output's grid
    predictions: np.ndarray  # of each curve, from the folds that do not hold it


def cross_validate_curves(
    regression: FunctionalRegression, X: Any, Y: Any, folds: int = 10, seed: int = 0
) -> CurveValidation:
    """Cross-validate over shuffled folds; with fewer curves than `folds`, leave one out at a time.

    Parameters
    ----------
    regression : a `FunctionalRegression`. It need not be fitted, and is left as it is.
    X, Y : the inputs and the outputs, with a curve a row.
    folds, seed : the number of folds, and the seed that shuffles the curves into them.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> X, Y = hz.curve_model(1).simulate(40, seed=0)
    >>> scores = hz.cross_validate_curves(hz.FunctionalRegression(), X, Y, folds=4)
    >>> scores.error < scores.mean_curve_error
    True
    """
    # A fit to everything comes first, so that a fault is named by its row in the data and not in a fold.
    X, Y = pair_curves(X, Y)
    whole = clone(regression).fit(X, Y)
    regression = clone(regression).set_params(x_grid=whole.x_grid_, y_grid=whole.y_grid_)
    weights = quadrature(whole.y_grid_)
    X, Y = np.asarray(X, float), np.asarray(Y, float).reshape(len(Y), -1)
    if len(X) < 3:
        raise ValueError(f"Cross-validation needs at least 3 pairs of curves, but there are {len(X)}.")
    folds = min(checks.integer("folds", folds, 2), len(X))
    predictions = np.empty((2, *Y.shape))
    for index, (train, test) in enumerate(KFold(folds, shuffle=True, random_state=seed).split(X)):
        with work.step("Cross-validating", index, folds):
            predictions[0, test] = clone(regression).fit(X[train], Y[train]).predict(X[test])
            predictions[1, test] = Y[train].mean(axis=0)
    squares = (predictions - Y) ** 2
    ours, plain = squares @ weights / weights.sum()
    gain_se = float((plain - ours).std(ddof=1) / len(X) ** 0.5)
    return CurveValidation(
        float(ours.mean()), float(plain.mean()), gain_se, squares.mean(axis=1), predictions[0]
    )
