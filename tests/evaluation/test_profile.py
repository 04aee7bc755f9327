import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.evaluation import null_model, profile
from hawkesviz.evaluation.response import Windows
from tests.lag_cases import CASES, EDGE, LOOP, share_outside

QUICK = {"n_simulations": 39}


def binned(paths, component, edges):
    """A curve for each whole window of each path."""
    return np.array(
        [
            np.histogram(path[component], edges + index * edges[-1])[0]
            for path, end in zip(paths.to_lists(), paths.end_times, strict=True)
            for index in range(int(end / edges[-1] + 1e-6))
        ]
    )


@given(st.integers(0, 999), st.integers(20, 60), st.floats(1, 30))
def test_the_kernel_is_the_regression_of_binned_curves(seed, n_paths, decay):
    ends = np.random.default_rng(seed).uniform(1, 12, n_paths)
    model = replace(LOOP, decay=decay)
    paths = model.simulate(n_paths, ends, seed)
    result = hz.lag_profile(paths, model, 0, 1, refit=False, n_simulations=19)
    X, Y = (binned(paths, component, result.edges) for component in (0, 1))
    bins, width = X.shape[1], result.edges[1]
    # The regression's integral over [0, 1] is a mean over the bins, and counts over the width are rates.
    kernel = hz.FunctionalRegression("penalised", m1=bins).fit(X, Y).kernel_ / bins / width
    assert result.n_windows == len(X) and len(X) * result.edges[-1] >= 0.8 * ends.sum()
    assert result.kernel == pytest.approx(kernel, abs=0.01 * np.abs(kernel).max())
    for lag, value in zip(np.round(result.lags / width).astype(int), result.profile, strict=True):
        rows = np.arange(max(-lag, 0), min(bins - lag, bins))
        expected = np.average(kernel.diagonal(lag), weights=X.var(axis=0)[rows])
        assert value == pytest.approx(expected, abs=0.01 * np.abs(kernel).max())


def test_a_component_is_regressed_on_its_own_past():
    paths = LOOP.simulate(200, 5)
    result = hz.lag_profile(paths, LOOP, 1, 1, **QUICK)
    X = binned(paths, 1, result.edges)
    slopes = np.linalg.lstsq(np.c_[X[:, :9], np.ones(200)], X[:, 9])[0][:9]
    assert result.kernel[:, 9] * 0.2 == pytest.approx(np.r_[slopes, np.zeros(16)], abs=1e-3)
    assert result.lags[0] == pytest.approx(0.2)


def test_the_profile_of_a_lone_edge_is_its_kernel():
    result = hz.lag_profile(EDGE.simulate(5000, 5), EDGE, 0, 1, n_simulations=19)
    # Binning both components averages 0.6 × 3 exp(-3 t) over a triangle around each lag.
    fine = np.linspace(0, 3, 30_001)
    triangles = np.maximum(1 - np.abs(fine - result.lags[:, None]) / 0.2, 0) / 0.2
    assert result.profile == pytest.approx(np.trapezoid(triangles * 1.8 * np.exp(-3 * fine), fine), abs=0.07)


def test_the_band_holds_95_percent_of_whole_profiles():
    rng, results = np.random.default_rng(0), []
    for _ in range(3000):
        draws = rng.normal(size=(40, 12)) * np.arange(1, 13)
        _, lower, upper, pvalue = profile._band(draws[1:], draws[0])
        results.append(((draws[0] < lower) | (draws[0] > upper)).any())
        assert results[-1] == (pvalue <= 0.05)
    assert np.mean(results) == pytest.approx(0.05, abs=0.012)


@pytest.mark.parametrize("name", ["feedback", "source is target", "10 paths", "long, unequal paths"])
def test_an_exponential_kernel_stays_in_the_band_of_its_fitted_model(name):
    assert share_outside(CASES[name], "lasso", 13, **QUICK) <= 0.08


def test_a_delayed_kernel_leaves_the_band_of_its_fitted_model():
    assert share_outside(CASES["delayed"], "lasso", 10, **QUICK) >= 0.9


@pytest.mark.parametrize(("n_paths", "end_time"), [(300, 5), (1, 15_000)])
def test_a_recombined_band_is_as_wide_as_a_simulated_one(monkeypatch, n_paths, end_time):
    model = replace(LOOP, baseline=1 if n_paths > 1 else 0.05)
    paths = model.simulate(n_paths, end_time)
    monkeypatch.setattr(profile, "SIMULATED_EVENTS", 10**9)
    full = hz.lag_profile(paths, model, 0, 1, refit=False)
    monkeypatch.setattr(profile, "SIMULATED_EVENTS", 0)
    quick = hz.lag_profile(paths, model, 0, 1, refit=False)
    assert 0.9 < np.mean((quick.upper - quick.lower) / (full.upper - full.lower)) < 1.25
    assert 0 < np.abs(quick.expected - full.expected).max() < 0.5 * (full.upper - full.expected).max()


def test_recombined_data_sets_vary_about_their_mean_as_new_ones_do():
    random = np.random.default_rng(0)
    copies, new = random.normal(size=(3, 20, 50, 50)), random.normal(size=(20, 50, 50)).sum(axis=0)
    drawn = profile._recombined(copies, lambda moments: moments, 100, random)
    assert drawn.var(axis=0).mean() == pytest.approx(np.mean((new - drawn.mean(axis=0)) ** 2), rel=0.1)


def test_a_path_with_a_gain_is_not_cut_into_blocks():
    windows = Windows(5.0, 25, np.array([0, 50, 0, 24]))
    assert profile._blocks(windows, LOOP).tolist() == [0, 20, 40, 50, 70]
    assert profile._blocks(windows, replace(LOOP, background=hz.Background(gain_sd=0.3))).tolist() == [0, 50]


def test_the_band_follows_marks():
    marks = hz.Marks(1.5, [5, 0, 0, 0, 2, 1], kinds=[0, 1, 1, 1, 1, 2])
    model = hz.HawkesModel(1, [[0, 0, 0], [0, 0, 0], [0, 0.5, 0]], 3, marks=marks, inputs=[1])
    small = null_model.upstream(model, 1, 2)[0]
    assert small.inputs == ("0",) and small.marks.strengths(2, 0) == marks.strengths(2, 1)
    assert not hz.lag_profile(model.simulate(200, 5), model, 1, 2, **QUICK).leaves_band


def test_a_shrunken_weight_is_refitted_but_a_missing_edge_is_not():
    paths = EDGE.simulate(1000, 5)
    shrunken, missing = (replace(EDGE, adjacency=EDGE.adjacency * factor) for factor in (0.5, 0))
    assert not hz.lag_profile(paths, shrunken, 0, 1, **QUICK).leaves_band
    assert hz.lag_profile(paths, shrunken, 0, 1, refit=False, **QUICK).leaves_band
    result = hz.lag_profile(paths, missing, 0, 1, **QUICK)
    assert result.leaves_band and not result.in_model


def test_the_refit_maximises_the_likelihood():
    paths = LOOP.simulate(60, 5)

    def loss(values):
        return -hz.HawkesModel(values[:2], values[2:].reshape(2, 2), 3).log_likelihood(paths).sum()

    refitted = null_model.refitted(replace(LOOP, adjacency=LOOP.adjacency / 2), paths)
    best = minimize(loss, np.full(6, 0.5), bounds=[(0.01, 3)] * 6).x
    assert np.r_[refitted.baseline, refitted.adjacency.ravel()] == pytest.approx(best, abs=0.01)


def test_the_band_follows_a_background_and_a_common_cause():
    adjacency = np.zeros((5, 5))
    adjacency[[1, 4], 3] = adjacency[3, 2] = 0.7
    course = np.array([[1, 1, 1], [1, 5, 1], [1, 3, 0], [2, 1, 1], [1, 5, 1]])
    model = hz.HawkesModel(1.0, adjacency, 3, hz.Background([0, 2, 5], course, gain_sd=0.5))
    paths = model.simulate(1500, 5)
    assert null_model.upstream(model, 1, 4)[1].tolist() == [1, 2, 3, 4]
    assert not hz.lag_profile(paths, model, 1, 4, **QUICK).leaves_band
    assert hz.lag_profile(paths, replace(model, background=None), 1, 4, **QUICK).leaves_band


def test_units_names_threads_and_classes_do_not_matter():
    paths = hz.HawkesMixture([EDGE, LOOP]).simulate(200, 5)
    paths = replace(paths, components=["a", "b"], labels=np.array(["edge", "loop"])[paths.labels])
    fitted = hz.PlugInClassifier(decay=3).fit(paths)
    expected = hz.lag_profile(paths, fitted, "a", "b", label="loop", **QUICK)
    some, model = paths[paths.labels == "loop"], fitted.model_.models[1]
    some = replace(some, times=some.times * 1000, end_times=some.end_times * 1000).with_components(["b", "a"])
    with work.threads(1):
        result = hz.lag_profile(
            some, replace(model, baseline=model.baseline / 1000, decay=0.003), 1, 0, **QUICK
        )
    assert (result.source, result.target, result.pvalue) == ("a", "b", expected.pvalue)
    assert result.lags == pytest.approx(expected.lags * 1000)
    assert result.upper * 1000 == pytest.approx(expected.upper)
    with pytest.raises(ValueError, match=r"one of \['edge', 'loop'\]"):
        hz.lag_profile(paths, fitted, "a", "b")


def test_one_long_path_with_a_brief_kernel_needs_little_memory():
    model = replace(EDGE, baseline=1e-6, decay=1000)  # 1e12 bins
    result = hz.lag_profile(model.simulate(1, 6e8), model, 0, 1, **QUICK)
    assert result.profile[result.lags >= 0].sum() * result.edges[1] == pytest.approx(0.6, abs=0.1)


@pytest.mark.parametrize(
    ("n_paths", "arguments", "message"),
    [
        (1, (EDGE, 0, 1), "needs 20 events of '0'"),
        (20, (EDGE, "x", 1), "source 'x' is not one of"),
        (20, (EDGE, 0, 2), "target must be a whole number from 0 to 1"),
        (20, (hz.HawkesLasso(), 0, 1), "HawkesModel or a fitted estimator"),
    ],
)
def test_bad_input_is_named(n_paths, arguments, message):
    with pytest.raises(ValueError, match=message):
        hz.lag_profile(EDGE.simulate(n_paths, 5), *arguments)


def test_a_number_that_is_both_a_name_and_another_index_is_refused():
    model = replace(EDGE, components=["1", "2"])
    with pytest.raises(ValueError, match="give its name as text"):
        hz.lag_profile(model.simulate(20, 5), model, 1, "2")


@pytest.mark.parametrize("weight", [0.5, -0.8])
def test_the_band_follows_a_delayed_edge_of_either_sign(weight):
    bump = hz.Terms(targets=2, sources=1, means=0.8, rises=20)
    model = hz.HawkesModel(1, [[0, 0, 0], [0, 0, 0], [0, weight, 0]], None, kernels=bump)
    paths = model.simulate(300, 10)
    result = hz.lag_profile(paths, model, 1, 2, **QUICK)
    assert not result.leaves_band and result.sign == np.sign(weight)
    assert result.delay == pytest.approx(0.79, abs=0.01)
    assert hz.lag_profile(paths, replace(model, decay=10, kernels=hz.Terms()), 1, 2, **QUICK).leaves_band
    no_edge = hz.lag_profile(paths, hz.HawkesModel(1, np.zeros((3, 3)), None), 1, 2, **QUICK)
    assert no_edge.leaves_band and np.isnan(no_edge.delay)


def test_activity_that_follows_all_components_keeps_them_all():
    model = hz.HawkesModel(1, np.zeros((4, 4)), None, shared=hz.Terms(targets=1, sources=-1, weights=0.1))
    assert null_model.upstream(model, 0, 1)[1].tolist() == [0, 1, 2, 3]
    small, kept = null_model.upstream(model, 0, 2)
    assert kept.tolist() == [0, 2] and not len(small.shared)


def test_the_band_follows_renewal_by_a_component_that_excites_nothing():
    model = hz.HawkesModel([0.5, 0.1, 2], [[0, 0, 0], [3, 0, 0], [0, 0, 0]], 1, renewal=True)
    paths = model.simulate(100, 20)
    assert not hz.lag_profile(paths, model, 0, 1, **QUICK).leaves_band
    assert hz.lag_profile(paths, replace(model, renewal=False), 0, 1, **QUICK).leaves_band


def test_a_few_thousand_events_need_little_memory():
    model = hz.HawkesModel(1.0, [[0, 0], [0.6, 0]], decay=3)
    paths = model.simulate(400, 5)
    hz.lag_profile(paths[:20], model, 0, 1, n_simulations=19)  # Compiling takes memory too.
    tracemalloc.start()
    hz.lag_profile(paths, model, 0, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
