"""Cross-validation, goodness of fit, and the tables of answers."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.estimators.folds import assign_folds
from hawkesviz.evaluation import answers, pairs
from hawkesviz.evaluation.validation import error_interval
from tests.saved_models import RICH

FORWARD = hz.HawkesModel([1, 1], [[0, 0.6], [0, 0]], 3, components=["a", "b"])
# The same mean counts with no edge, so that only timing tells the classes apart.
TRUTH = hz.HawkesMixture(
    [FORWARD, hz.HawkesModel(FORWARD.expected_counts(10) / 10, np.zeros((2, 2)), 3, None, ["a", "b"])]
)
QUICK = hz.PlugInClassifier(3, kappas=8)


@pytest.fixture(scope="module")
def paths():
    paths = TRUTH.simulate(300, end_time=10)
    return replace(paths, labels=np.array(["edge", "none"])[paths.labels], groups=np.arange(300) // 4)


def test_cross_validation_agrees_with_scikit_learn_and_shows_that_timing_helps(paths):
    seen = []
    with work.watching(seen.append):
        result = hz.cross_validate(QUICK, paths)
    expected = cross_val_predict(QUICK, paths, paths.labels, cv=PredefinedSplit(result.fold))
    assert result.predictions.tolist() == expected.tolist()
    assert result.interval[0] < result.error == np.mean(expected != paths.labels) < result.interval[1]
    assert result.confusion.loc["edge", "none"] == np.sum((paths.labels == "edge") & (expected == "none"))
    assert result.grouped and not np.ptp(result.fold.reshape(-1, 4), axis=1).any()
    assert result.interval[1] < result.scores["lower"][1:].min()
    assert {state.stage for state in seen} == {"Cross-validating"} and seen[-1].fraction >= 0.8
    assert not hasattr(QUICK, "model_")


@given(st.lists(st.integers(1, 12), min_size=2, max_size=6), st.integers(2, 5), st.integers(0, 9))
def test_folds_share_out_each_class_and_none_is_empty(sizes, folds, seed):
    codes, folds = np.repeat(np.arange(len(sizes)), sizes), min(folds, sum(sizes))
    fold = assign_folds(codes, np.arange(len(codes)), folds, seed)
    assert set(fold) == set(range(folds))
    assert all(np.ptp(np.bincount(fold[codes == code], minlength=folds)) <= 1 for code in range(len(sizes)))


@pytest.mark.parametrize("spread", [0.01, 1])
def test_the_interval_covers_when_errors_come_in_groups(spread):
    random, units = np.random.default_rng(0), np.arange(300) // 10
    rates = random.beta(0.5 / spread, 1.5 / spread, (400, 30))
    intervals = np.array([error_interval(random.random(300) < rate[units], units) for rate in rates])
    assert 0.92 < np.mean((intervals[:, 0] < 0.25) & (intervals[:, 1] > 0.25)) < 0.99


@pytest.mark.parametrize(
    ("labels", "groups", "folds", "note"),
    [
        ("aaabbc", None, 5, "never predicted rightly here: 'c'"),
        ("ababab", [1] * 6, 5, "one group"),
        ("aaabbb", [1, 1, 1, 2, 2, 2], 2, "'a', 'b'"),
        ("ab", None, 2, "'a', 'b'"),
    ],
)
def test_tiny_classes_and_few_groups(paths, labels, groups, folds, note):
    few = hz.Paths.from_lists(paths[: len(labels)].to_lists(), 10, list(labels), groups=groups)
    result = hz.cross_validate(QUICK, few)
    assert result.folds == folds and note in result.notes[0]
    assert result.confusion.to_numpy().sum() == len(labels) and np.isfinite(result.interval).all()


def test_cross_validation_needs_a_classifier_and_classes(paths):
    for estimator, some, cause in [
        (QUICK, replace(paths, labels=None), "no labels"),
        (QUICK, paths[paths.labels == "edge"], "one class"),
        (hz.HawkesLasso(), paths, "needs a classifier"),
    ]:
        with pytest.raises(ValueError, match=cause):
            hz.cross_validate(estimator, some)


def test_residuals_are_the_compensators_gaps_with_paths_laid_end_to_end():
    some = FORWARD.simulate(6, end_time=1)
    result = hz.goodness_of_fit(FORWARD, some)
    for index, name in enumerate(some.components):
        passed, times = 0, [0]
        for path in some:
            values = FORWARD.compensator(path, [*path.to_lists()[0][index], 1])[:, index]
            times, passed = [*times, *(passed + values[:-1])], passed + values[-1]
        np.testing.assert_allclose(result.component_residuals[name], np.diff(times))
        assert result.by_component["pvalue"][index] == pytest.approx(
            stats.kstest(np.diff(times), "expon").pvalue
        )


@pytest.mark.parametrize("tick", [1e-9, 0.1])
def test_the_test_holds_its_level_on_short_paths_and_coarse_clocks(tick):
    def pvalue(seed):
        some = FORWARD.simulate(200, end_time=2, seed=seed)
        times = np.round(some.times / tick) * tick
        return hz.goodness_of_fit(
            FORWARD, hz.Paths.from_events(some.owners, some.kinds, times, [2] * 200, "ab")
        ).pvalue

    pvalues = np.array([pvalue(seed) for seed in range(150)])
    assert np.mean(pvalues < 0.05) < 0.1 and stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_misfits_are_rejected_and_traced_to_their_component():
    result = hz.goodness_of_fit(replace(FORWARD, decay=30), FORWARD.simulate(1000, end_time=5))
    assert result.by_component["pvalue"][0] < 0.001 < result.by_component["pvalue"][1]
    assert result.pvalue < 0.01 and "2 tests: 'a'." in str(result)
    for trains in (1, 2):
        even = hz.Paths.from_lists([[np.arange(1, 101)] * trains], end_time=100)
        assert hz.goodness_of_fit(hz.HawkesLasso(1).fit(even), even).pvalue < 0.001
    silent = hz.goodness_of_fit(FORWARD, hz.Paths.from_lists([[[1, 3]]], 20, components=["a"]))
    assert silent.by_component["pvalue"][1] < 1e-6 and len(silent.quantiles("b")[0]) == 0


def test_each_path_is_tested_under_its_class(paths):
    fitted = hz.PlugInClassifier(3).fit(paths)
    right = hz.goodness_of_fit(fitted, paths)
    for label, model in zip(fitted.classes_, fitted.model_.models, strict=True):
        some = paths[paths.labels == label]
        assert hz.goodness_of_fit(fitted, some).pvalue == hz.goodness_of_fit(model, some).pvalue
    assert right.pvalue > 0.05
    np.testing.assert_allclose(*np.array(right.quantiles())[:, :-5], atol=0.15)
    assert "predicted class" in hz.goodness_of_fit(fitted, replace(paths, labels=None)).notes[0]
    with pytest.raises(ValueError, match=r"no class '(edge|none)'"):
        hz.goodness_of_fit(TRUTH, paths)


@pytest.mark.parametrize("method", ["recommended", "plugin"])
def test_tables_name_source_and_target(paths, method):
    fitted = hz.analyse(paths, method, decay=3).fitted
    edge, change = hz.edge_table(fitted).iloc[0], hz.difference_table(fitted, "none", "edge").iloc[0]
    assert edge[["class", "source", "target"]].tolist() == ["edge", "b", "a"]
    assert (change["source"], change["target"], change["difference"]) == (
        "b",
        "a",
        pytest.approx(-0.6, abs=0.1),
    )
    if method == "recommended":
        assert (
            edge["lower"] < edge["weight"] < edge["upper"]
            and edge["probability"] > 0.99
            and change["distinct"]
        )
    table = hz.prediction_table(fitted, paths)
    assert table["predicted"].tolist() == fitted.predict(paths).tolist()
    np.testing.assert_array_equal(table[["P(edge)", "P(none)"]], fitted.predict_proba(paths))


def test_without_two_classes_every_method_gives_a_network(paths):
    for some in (replace(paths, labels=None), paths[paths.labels == "edge"]):
        kinds = [type(answers.make_estimator(method, some)) for method in answers.METHODS]
        assert kinds == [hz.HawkesNetwork, hz.HawkesLasso, hz.HawkesLasso, hz.HawkesNetwork, hz.HawkesLasso]
    with pytest.raises(ValueError, match=r"no classes to predict"):
        hz.prediction_table(FORWARD, paths)


def test_a_missing_edge_between_two_components_is_rejected():
    true = hz.HawkesModel([1, 0.2], [[0, 0], [0.7, 0]], 10)
    paths = true.simulate(200, 5)
    independent = hz.HawkesModel(paths.counts().mean(axis=0) / 5, np.zeros((2, 2)), 10)
    assert (
        hz.goodness_of_fit(independent, paths).pvalue < 1e-6 < 0.01 < hz.goodness_of_fit(true, paths).pvalue
    )


def test_the_pairs_hold_their_level_under_delays_inhibition_and_shared_activity():
    # The likelihood follows an inhibited component's gain only roughly, so this model has none.
    model = replace(RICH, background=replace(RICH.background, own_gain_sd=0))
    results = [hz.goodness_of_fit(model, model.simulate(10, 40, seed)) for seed in range(80)]
    pvalues = np.array([result.pairs_pvalue for result in results])
    assert np.mean(pvalues < 0.05) <= 0.1 and 0.3 < pvalues.mean() < 0.7


@pytest.mark.parametrize("weight", [0.2, -0.5])
def test_one_missing_edge_among_many_components_is_named(weight):
    adjacency = np.zeros((10, 10))
    adjacency[7, 2] = weight
    true = hz.HawkesModel(1, adjacency, None, kernels=hz.Terms(7, 2, means=0.3, rises=20))
    paths = true.simulate(1, 3000)
    result = hz.goodness_of_fit(hz.HawkesModel(paths.counts()[0] / 3000, 0 * adjacency, None), paths)
    pair = result.worst_pair
    assert result.pvalue < 1e-3 and (pair.source, pair.target) == ("2", "7") and "“2” → “7”" in str(result)
    assert pair.shortest_lag < 0.4 and pair.longest_lag > 0.2
    assert np.sign(pair.observed - pair.expected) == np.sign(weight)


def test_inputs_are_not_tested_and_marks_are_heeded():
    model = hz.HawkesModel(1, [[0, 0], [0.8, 0]], 3, marks=hz.Marks(1.5, [0, 0, 0, 2]), inputs=[0])
    paths = model.simulate(1000, 5)
    result = hz.goodness_of_fit(replace(model, baseline=[50, 1]), paths)
    assert result.pvalue > 0.01 and result.by_component["component"].tolist() == ["1"]
    assert hz.goodness_of_fit(replace(model, adjacency=model.adjacency / 2), paths).pairs_pvalue < 1e-6


def test_the_worst_pair_is_found_among_groups_and_sections_of_targets(monkeypatch):
    monkeypatch.setattr(pairs, "MOST_CONTROLS", 1)
    adjacency = np.zeros((19, 19))
    adjacency[17, 3] = 0.5
    paths = hz.HawkesModel(1, adjacency, 20).simulate(1, 300)
    pair = hz.goodness_of_fit(hz.HawkesModel(paths.counts()[0] / 300, 0 * adjacency, None), paths).worst_pair
    lags = np.subtract.outer(*(paths.times[paths.kinds == kind] for kind in (17, 3)))
    assert (pair.source, pair.target) == ("3", "17")
    assert pair.observed == np.sum((lags > pair.shortest_lag) & (lags <= pair.longest_lag))


def test_the_true_model_passes_on_truncated_times():
    some = FORWARD.simulate(3000, end_time=2)
    coarse = hz.Paths.from_events(some.owners, some.kinds, np.floor(some.times * 10) / 10, [2] * 3000, "ab")
    result = hz.goodness_of_fit(FORWARD, coarse)
    assert result.pvalue > 0.01 and result.worst_pair.shortest_lag > 0.199


def test_edges_are_ordered_by_size_and_have_their_own_delays():
    table = hz.edge_table(RICH)
    assert table["weight"].tolist() == [-0.8, 0.5] and table["common_cause"].isna().all()
    assert table["delay"].tolist() == pytest.approx([np.log(2) / 3, stats.gamma(20, scale=0.04).median()])


@pytest.mark.parametrize(
    ("first", "second", "distinct"),
    [
        ((-0.5, -0.3, 1), (0, 0.1, 0.01), True),
        ((-0.5, -0.3, 1), (-0.4, -0.2, 1), False),
        ((-0.5, -0.3, 0.6), (0, 0.1, 0.01), False),
        ((-0.5, -0.3, 0.6), (0.1, 0.2, 1), True),
        ((-0.2, -0.1, 1), (-0.6, -0.5, 0.6), False),
    ],
)
def test_a_difference_is_clear_whatever_the_signs(first, second, distinct):
    lower, upper, probability = np.transpose([first, second])[..., None, None]
    fitted = SimpleNamespace(
        model_=hz.HawkesMixture([hz.HawkesModel(1, weight, 1) for weight in (lower + upper) / 2]),
        adjacency_interval_=np.stack([lower, upper], axis=-1),
        edge_probability_=probability,
    )
    for order in ((0, 1), (1, 0)):
        assert hz.difference_table(fitted, *order)["distinct"].tolist() == [distinct]
