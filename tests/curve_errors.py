"""Errors of function-on-function regression, for tests and benchmarks."""

import numpy as np
from sklearn.model_selection import KFold

from hawkesviz.functional.models import curve_model
from hawkesviz.functional.regression import FunctionalRegression

# The paper's MSPE for each of its models, at n = 200, 400 and 600.
PUBLISHED = {1: (4.93e-5, 2.60e-5, 1.72e-5), 2: (4.9e-3, 2.3e-3, 1.7e-3)}


def mspe(number, n, runs, method, fit_intercept=True):
    """Mean MSPE over `runs` samples. The penalised rule has κ = 0.6 and knows σ²."""
    model = curve_model(number)
    regression = FunctionalRegression(
        method, kappa="calibrated", noise_variance=model.noise_variance, fit_intercept=fit_intercept
    )
    return np.mean([model.prediction_error(regression.fit(*model.simulate(n, seed))) for seed in range(runs)])


def held_out_error(method, X, Y, x_grid, y_grid, folds=10):
    predictions = np.empty_like(Y)
    for train, test in KFold(folds, shuffle=True, random_state=0).split(X):
        predictions[test] = method(X[train], Y[train], X[test], x_grid, y_grid)
    return np.mean((predictions - Y) ** 2)


def ours(X, Y, new, x_grid, y_grid):
    return FunctionalRegression(x_grid=x_grid, y_grid=y_grid).fit(X, Y).predict(new)
