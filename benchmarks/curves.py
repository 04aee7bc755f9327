"""Function-on-function regression against the paper's figures, and beside scikit-fda and fdars.

python -m benchmarks.curves [--runs 500] [--no-peers]
"""

import argparse
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import data_folder, report, timed
from hawkesviz.functional.models import curve_model
from tests.curve_errors import PUBLISHED, held_out_error, mspe, ours

SIZES = (200, 400, 600)
COMPONENTS = 10  # The peers choose their dimensions from 1 to this, by 5 inner folds.


def mean_curve(X, Y, new, x_grid, y_grid):
    return Y.mean(axis=0)


def scikit_fda(X, Y, new, x_grid, y_grid):
    from skfda import FDataGrid
    from skfda.ml.regression import FPLSRegression

    # FPLS fails on a constant column, which carries nothing, so it is given the others.
    s, t = np.ptp(X, axis=0) > 0, np.ptp(Y, axis=0) > 0

    def with_components(count):
        def predict(X, Y, new, *grids):
            fitted = FPLSRegression(count).fit(FDataGrid(X[:, s], x_grid[s]), FDataGrid(Y[:, t], y_grid[t]))
            predictions = np.tile(Y[0], (len(new), 1))
            predictions[:, t] = fitted.predict(FDataGrid(new[:, s], x_grid[s])).data_matrix[..., 0]
            return predictions

        return predict

    candidates = map(with_components, range(1, min(COMPONENTS, np.linalg.matrix_rank(X)) + 1))
    return min(candidates, key=lambda method: held_out_error(method, X, Y, x_grid, y_grid, 5))(X, Y, new)


def fdars(X, Y, new, x_grid, y_grid):
    from fdars.regression import fof_cv, predict_fof

    best = fof_cv(X, Y, x_grid, y_grid, COMPONENTS, COMPONENTS)["optimal"]
    return predict_fof(X, Y, new, x_grid, y_grid, *best)


def against_the_paper(runs):
    print("The paper's rule (κ = 0.6, σ² known, no intercept): its MSPE over the authors'")
    for number, published in PUBLISHED.items():
        for n, theirs in zip(SIZES, published, strict=True):
            error = mspe(number, n, runs, "penalised", fit_intercept=False)
            report(f"  model {number}, n = {n}, {error:.3g} / {theirs:.3g}", error / theirs, 0.85, 1.15)
    print("The default's MSPE over that rule's, both with an intercept")
    for number, target in {1: 1, 2: 0.6, 3: 1}.items():
        for n in SIZES:
            ratio = mspe(number, n, runs, "shrinkage") / mspe(number, n, runs, "penalised")
            report(f"  model {number}, n = {n}", ratio, high=target)


def against_the_peers():
    print("A fit with model selection at n = 400, on one thread: how many times faster")
    for number in 2, 3:
        model = curve_model(number)
        X, Y = model.simulate(400)
        arguments = X, Y, X[:1], model.grid, model.grid
        base = timed(partial(ours, *arguments))[0]
        for peer in scikit_fda, fdars:
            took = timed(partial(peer, *arguments))[0]
            report(f"  model {number}, {peer.__name__} {took:.2f} s / {base:.4f} s", took / base, low=100)
    print("Mean squared error in 10 shuffled folds")
    for name in "appliances", "bike":
        x, y = (np.loadtxt(data_folder() / "curves" / f"{name}_{side}.csv", delimiter=",") for side in "xy")
        methods = ours, scikit_fda, fdars, mean_curve
        errors = {method.__name__: held_out_error(method, x[1:], y[1:], x[0], y[0]) for method in methods}
        others = ", ".join(f"{method} {error:.4f}" for method, error in list(errors.items())[1:])
        report(f"  {name} ({others})", errors["ours"], high=min(errors["scikit_fda"], errors["fdars"]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    with threadpool_limits(1):
        against_the_paper(options.runs)
        if not options.no_peers:
            against_the_peers()
