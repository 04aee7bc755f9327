"""Function-on-function regression against the paper's figures, and beside scikit-fda and fdars.

python -m benchmarks.curves [--runs 500] [--no-peers]
"""

import argparse
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from hawkesviz.functional.models import curve_model
from hawkesviz.functional.regression import FunctionalRegression

DATA = Path(__file__).parents[2] / "shared" / "data" / "curves"
SIZES = (200, 400, 600)
PUBLISHED = {1: (4.93e-5, 2.60e-5, 1.72e-5), 2: (4.9e-3, 2.3e-3, 1.7e-3)}
COMPONENTS = 10  # The peers choose their dimensions from 1 to this, by 5 inner folds.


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


def seconds(method, *arguments, repeats):
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        method(*arguments)
        times.append(time.perf_counter() - start)
    return np.median(times[1:])


def against_the_paper(runs):
    print("The paper's rule (κ = 0.6, σ² known, no intercept); target: within 15% of the authors' MSPE")
    for number, published in PUBLISHED.items():
        for n, theirs in zip(SIZES, published, strict=True):
            error = mspe(number, n, runs, "penalised", fit_intercept=False)
            print(f"  model {number}, n = {n}: {error:.3g} against {theirs:.3g} ({error / theirs - 1:+.1%})")
    print("The default's MSPE over that rule's, both with an intercept")
    for number, target in {1: 1, 2: 0.6, 3: 1}.items():
        ratios = [mspe(number, n, runs, "shrinkage") / mspe(number, n, runs, "penalised") for n in SIZES]
        print(f"  model {number}, n = {SIZES}: {np.round(ratios, 2)} (target: at most {target})")


def against_the_peers():
    print("Mean squared error in 10 shuffled folds; target: ours is at most both peers'")
    for name in ("appliances", "bike") if DATA.is_dir() else ():
        x, y = (np.loadtxt(DATA / f"{name}_{side}.csv", delimiter=",") for side in "xy")
        methods = (ours, scikit_fda, fdars, mean_curve)
        errors = (f"{m.__name__} {held_out_error(m, x[1:], y[1:], x[0], y[0]):.4f}" for m in methods)
        print(f"  {name}:", ", ".join(errors))
    print("A fit with model selection at n = 400, one thread; target: 100 times faster than both")
    for number in (2, 3):
        model = curve_model(number)
        X, Y = model.simulate(400)
        arguments = (X, Y, X[:1], model.grid, model.grid)
        base = seconds(ours, *arguments, repeats=50)
        for peer in (scikit_fda, fdars):
            took = seconds(peer, *arguments, repeats=3)
            print(f"  model {number}: {base:.4f} s, {peer.__name__} {took:.2f} s: {took / base:.0f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    with threadpool_limits(1):
        against_the_paper(options.runs)
        if not options.no_peers:
            against_the_peers()
