import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

import hawkesviz as hz
from hawkesviz.functional.grids import quadrature
from hawkesviz.functional.models import curve_model
from hawkesviz.functional.regression import METHODS, FunctionalRegression
from hawkesviz.functional.validation import cross_validate_curves
from tests.curve_errors import PUBLISHED, held_out_error, mspe, ours

sizes = st.tuples(st.integers(8, 30), st.integers(2, 40), st.integers(2, 40), st.integers(0, 999))


def sample(n, p, q, seed):
    rng = np.random.default_rng(seed)
    X = 3 + rng.normal(size=(n, p)).cumsum(axis=1)
    Y = X @ rng.normal(size=(p, q)) / p + rng.normal(size=(n, q))
    return X, Y, rng.uniform(0.1, 1, p).cumsum(), rng.uniform(0.1, 1, q).cumsum()


def eigenpairs(curves, grid):
    """Of the covariance operator, from a singular value decomposition."""
    root = np.sqrt(quadrature(grid))
    _, singular, axes = np.linalg.svd(curves * root, full_matrices=False)
    return [
        (d**2 / len(curves), axis / root)
        for d, axis in zip(singular, axes, strict=True)
        if d > 1e-5 * singular[0]
    ]


@given(sizes, st.sampled_from([None, 0.7]))
def test_the_penalised_rule_matches_least_squares_on_each_dimension(size, variance):
    X, Y, s, t = sample(*size)
    fitted = FunctionalRegression("penalised", x_grid=s, y_grid=t, noise_variance=variance, max_components=5)
    fitted.fit(X, Y)
    n, centred = len(X), Y - Y.mean(axis=0)
    basis = np.array([phi for _, phi in eigenpairs(X - X.mean(axis=0), s)])
    scores = (X - X.mean(axis=0)) * quadrature(s) @ basis.T
    fits = [np.linalg.lstsq(scores[:, :m], centred)[0] for m in range(1, min(len(basis), 5) + 1)]
    contrast = np.array([np.mean((centred - scores[:, : len(b)] @ b) ** 2 @ quadrature(t)) for b in fits])
    criterion = contrast + 2 * (variance or contrast) * np.arange(1, len(fits) + 1) / n
    best = fits[criterion.argmin()]
    assert fitted.contrast_ + fitted.penalty_ == pytest.approx(criterion)
    assert fitted.m1_ == len(best)
    assert fitted.kernel_ == pytest.approx(basis[: len(best)].T @ best, abs=1e-7)
    assert fitted.predict(X) == pytest.approx(Y.mean(axis=0) + scores[:, : len(best)] @ best, abs=1e-7)


@given(sizes)
def test_shrinkage_matches_its_definition(size):
    X, Y, s, t = sample(*size)
    fitted = FunctionalRegression(x_grid=s, y_grid=t).fit(X, Y)
    n, X, Y = len(X), X - X.mean(axis=0), Y - Y.mean(axis=0)
    values, phi = map(np.array, zip(*eigenpairs(X, s), strict=True))
    u = X * quadrature(s) @ phi.T / np.sqrt(values)
    priors = np.array([rho * (values / values[0]) ** a for a in (1, 2, 3) for rho in np.logspace(-2, 10, 37)])
    filters, kernel = priors / (1 + priors), 0
    for variance, psi in eigenpairs(Y, t):
        c = u.T @ (Y * quadrature(t) @ psi) / n
        evidence = (1 - filters @ c**2 / variance) ** (-(n - 1) / 2) / np.sqrt(1 + priors).prod(axis=1)
        average = (evidence @ filters / len(filters)) / (evidence.mean() + 1)
        kernel = kernel + np.outer(average * c / np.sqrt(values) @ phi, psi)
    assert fitted.kernel_ == pytest.approx(kernel, abs=1e-3 * np.abs(kernel).max())


def test_m2_projects_the_output_on_the_inputs_components():
    X, Y = curve_model(3).simulate(80)
    whole, cut = (FunctionalRegression("penalised", m1=4, m2=m2).fit(X, Y) for m2 in (None, 3))
    first = whole.components_[:3]
    assert cut.kernel_ == pytest.approx(whole.kernel_ @ first.T @ first / 100)
    assert cut.m1_ == 4 and (cut.contrast_ > whole.contrast_).all()


def test_the_constants_and_caps_of_the_penalised_rule():
    X, Y = curve_model(3).simulate(400)
    for kappa, value, cap in [("theoretical", 8.8, 11), ("calibrated", 0.6, 50), (2, 2, 50)]:
        fitted = FunctionalRegression("penalised", kappa=kappa, noise_variance=3).fit(X, Y)
        assert fitted.penalty_ == pytest.approx(value * 3 * np.arange(1, cap + 1) / 400)
    assert len(FunctionalRegression("penalised").fit(X[:40], Y[:40]).contrast_) == 10
    assert FunctionalRegression("penalised", m1=30).fit(*curve_model(1).simulate(100)).m1_ == 8


@pytest.mark.parametrize("method", METHODS)
def test_the_kernel_is_recovered_on_different_uneven_grids(method):
    fine, s, t = np.linspace(0, 2, 4001), 2 * np.linspace(0, 1, 90) ** 2, np.geomspace(5, 50, 7)
    scores = np.random.default_rng(0).normal(size=(60, 3))
    X, exact = (scores @ np.vander(grid, 3).T for grid in (s, fine))
    Y = 4 + np.trapezoid(exact * fine**2, fine)[:, None] * np.log(t)
    fitted = FunctionalRegression(method, x_grid=s, y_grid=t).fit(X, Y)
    assert fitted.kernel_ == pytest.approx(np.outer(s**2, np.log(t)), abs=0.05)
    assert fitted.intercept_ == pytest.approx(4, abs=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_constant_columns_and_units_change_nothing(method):
    X, Y, _, _ = sample(30, 10, 8, 0)
    regression = FunctionalRegression(method)
    expected = regression.fit(X, Y).predict(X)
    wide = np.c_[X, np.full(30, 0.1)]
    padded = regression.fit(wide, np.c_[Y, np.full(30, 0.7)]).predict(wide)
    assert padded == pytest.approx(np.c_[expected, np.full(30, 0.7)])
    assert regression.fit(X * 1e9, Y * 1e-9).predict(X * 1e9) * 1e9 == pytest.approx(expected)
    assert regression.fit(np.full_like(X, 0.1), Y).predict(X) == pytest.approx(
        np.tile(Y.mean(axis=0), (30, 1))
    )
    assert regression.fit(X, np.full_like(Y, 0.1)).predict(X) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("settings", "change", "message"),
    [
        ({}, lambda X, Y: (X[1:], Y), "19 input curves but 20 output"),
        ({}, lambda X, Y: (X, np.where(Y[3, 2] == Y, np.nan, Y)), "output.*missing.*row 3, column 2"),
        ({}, lambda X, Y: (np.where(X[1, 0] == X, np.inf, X), Y), "input curves have inf in row 1"),
        ({}, lambda X, Y: (X[:1], Y[:1]), "at least 2"),
        ({}, lambda X, Y: (np.tile(X, 1001), Y), "limit is 5,000"),
        ({"x_grid": [0, 1]}, None, "x_grid has 2 points, but the curves have 5"),
        ({"y_grid": [0, 2, 1, 3]}, None, "y_grid must be finite and strictly increasing"),
        ({"method": "lasso"}, None, "method must be"),
        ({"method": "penalised", "m1": 0}, None, "m1 must be"),
        ({"method": "penalised", "m2": 2}, None, "same grid"),
        ({"method": "penalised", "kappa": "large"}, None, "kappa must be"),
        ({"method": "penalised", "noise_variance": -1}, None, "noise_variance must be"),
    ],
)
def test_bad_input_is_named(settings, change, message):
    data = sample(20, 5, 4, 0)[:2]
    with pytest.raises(ValueError, match=message):
        FunctionalRegression(**settings).fit(*(change(*data) if change else data))


def test_it_follows_scikit_learn():
    check_estimator(FunctionalRegression(), on_skip=None)
    X, Y = curve_model(1).simulate(60)
    assert GridSearchCV(FunctionalRegression("penalised"), {"m1": [1, 4]}).fit(X, Y).best_params_ == {"m1": 4}
    frame = pd.DataFrame(X).add_prefix("t")
    with pytest.raises(ValueError, match="same order"):
        FunctionalRegression().fit(frame, Y).predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_model_knows_its_noise_and_prediction_error(number):
    model = curve_model(number)
    X, Y = model.simulate(10_000, seed=1)
    clean = X @ model.kernel / 100
    fitted = FunctionalRegression("penalised", m1=2).fit(X[:30], Y[:30])
    assert np.mean((Y - clean) ** 2) == pytest.approx(model.noise_variance, rel=0.05)
    assert np.mean((fitted.predict(X) - clean) ** 2) == pytest.approx(
        model.prediction_error(fitted), rel=0.05
    )
    assert model.simulate(7, seed=1)[1] == pytest.approx(Y[:7])


def test_cross_validation_matches_scikit_learns():
    X, Y = curve_model(2).simulate(50)
    result = cross_validate_curves(FunctionalRegression(), X, Y)
    expected = cross_val_predict(FunctionalRegression(), X, Y, cv=KFold(10, shuffle=True, random_state=0))
    assert result.predictions == pytest.approx(expected)
    assert result.error == pytest.approx(np.mean((expected - Y) ** 2))
    few = cross_validate_curves(FunctionalRegression(), X[:5], Y[:5])
    assert few.mean_curve_error == pytest.approx(Y[:5].var(axis=0).mean() * (5 / 4) ** 2)


@pytest.mark.parametrize("number", [1, 2])
def test_the_papers_rule_reproduces_the_published_error(number):
    error = mspe(number, 200, 150, "penalised", fit_intercept=False)
    assert error == pytest.approx(PUBLISHED[number][0], rel=0.15)


@pytest.mark.parametrize(("number", "ratio"), [(1, 1), (2, 0.6), (3, 1)])
def test_the_default_beats_the_papers_rule(number, ratio):
    assert mspe(number, 200, 40, "shrinkage") <= ratio * mspe(number, 200, 40, "penalised")


# The better peer's error, from `python -m benchmarks.curves`.
@pytest.mark.parametrize(("name", "peers"), [("appliances", 0.3129), ("bike", 0.4724)])
def test_the_default_is_as_good_as_the_peers_on_real_curves(shared_data, name, peers):
    x, y = (np.loadtxt(shared_data / "curves" / f"{name}_{side}.csv", delimiter=",") for side in "xy")
    assert held_out_error(ours, x[1:], y[1:], x[0], y[0]) <= peers


@pytest.mark.parametrize("m2", [None, 2])
def test_the_errors_of_all_dimensions_come_from_one_fit(m2):
    model = curve_model(3)
    data = model.simulate(40)
    errors = model.dimension_errors(FunctionalRegression("penalised", m2=m2).fit(*data))
    refits = [FunctionalRegression("penalised", m1=m, m2=m2).fit(*data) for m in range(1, 40)]
    assert errors == pytest.approx([model.prediction_error(fitted) for fitted in refits])


def test_the_error_falls_at_about_the_minimax_rate():
    model = curve_model(3)
    small, large = model.learning_curve(FunctionalRegression("penalised"), [100, 1600])
    assert np.log(small / large) / np.log(16) == pytest.approx(model.rate, abs=0.15)


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_fit_predicts_the_same(method, tmp_path):
    X, Y, s, t = sample(20, 5, 4, 0)
    X = pd.DataFrame(X).add_prefix("t")
    fitted = FunctionalRegression(method, x_grid=pd.Index(s), y_grid=list(t)).fit(X, Y)
    hz.save(fitted, tmp_path / "fit.hawkes")
    assert hz.load(tmp_path / "fit.hawkes").predict(X).tolist() == fitted.predict(X).tolist()
