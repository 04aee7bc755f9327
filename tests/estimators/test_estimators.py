"""What every estimator owes its users, on the inputs that they really bring."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score

import hawkesviz as hz
from hawkesviz import work
from tests import naive

TRUTH = hz.scenario(2, 5)
PATHS = replace(TRUTH.simulate(90, 5), components=list("abcde"))
NETWORKS = [hz.HawkesLasso, hz.HawkesNetwork]
CLASSIFIERS = [hz.PlugInClassifier, hz.ERMLRClassifier, hz.HawkesClassifier]
networks, classifiers = (pytest.mark.parametrize("kind", kinds) for kinds in (NETWORKS, CLASSIFIERS))
everything = pytest.mark.parametrize("kind", NETWORKS + CLASSIFIERS)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def assert_probabilities(classifier, paths):
    probabilities = classifier.predict_proba(paths)
    assert np.isfinite(probabilities).all()
    assert_allclose(probabilities.sum(axis=1), 1)


@everything
@pytest.mark.parametrize("paths", [PATHS, hz.scenario(2, 5, stimulus=0.4, gain_sd=0.5).simulate(90, 5)])
@pytest.mark.parametrize("factor", [1e3, 1e-6])
def test_the_unit_of_time_does_not_matter(kind, paths, factor):
    scaled = replace(paths, times=paths.times * factor, end_times=paths.end_times * factor)
    first, second = kind().fit(paths), kind().fit(scaled)
    assert np.array_equal(first.support_, second.support_)
    assert_allclose(second.adjacency_, first.adjacency_, atol=1e-5)
    assert_allclose(second.baseline_ * factor, first.baseline_, rtol=1e-4)
    assert second.decay_ * factor == pytest.approx(first.decay_, rel=1e-5)
    if kind in CLASSIFIERS:
        assert_allclose(second.predict_proba(scaled), first.predict_proba(paths), atol=1e-4)


@everything
def test_neither_threads_nor_the_order_of_components_matter(kind):
    fitted = kind().fit(PATHS)
    with work.threads(1):
        assert np.array_equal(kind().fit(PATHS).adjacency_, fitted.adjacency_)
    reverse = kind().fit(PATHS.with_components(list("edcba")))
    assert_allclose(reverse.adjacency_[..., ::-1, ::-1], fitted.adjacency_, atol=1e-5)


@everything
@given(case=naive.cases(min_paths=2))
def test_tiny_awkward_data_give_finite_answers(kind, case):
    paths = replace(case[1], labels=np.arange(len(case[1])) % 2)
    fitted = kind().fit(paths)
    assert np.isfinite(fitted.score(paths))
    assert (fitted.baseline_ > 0).all()
    if kind in CLASSIFIERS:
        assert_probabilities(fitted, paths)


@classifiers
@pytest.mark.parametrize("names", [["x", "y", "z"], [1, 2, 5], [-1, 0, 1]])
def test_predictions_are_the_users_labels(kind, names):
    plain = kind(3).fit(PATHS).predict(PATHS)
    assert np.array_equal(
        kind(3).fit(PATHS, np.array(names)[PATHS.labels]).predict(PATHS), np.array(names)[plain]
    )


@classifiers
def test_a_classifier_needs_two_labelled_classes(kind):
    with pytest.raises(ValueError, match="no labels"):
        kind().fit(replace(PATHS, labels=None))
    with pytest.raises(ValueError, match="only one class"):
        kind().fit(PATHS[PATHS.labels == 1])
    with pytest.raises(ValueError, match="Expected Paths"):
        kind().fit(PATHS.to_lists(), PATHS.labels)


@classifiers
def test_a_silent_component_and_a_class_of_one_path(kind):
    lists = PATHS.to_lists()
    labels = np.r_[2, PATHS.labels[1:] % 2]
    for path, label in zip(lists, labels, strict=True):
        path[4], path[1] = [], path[1] if label else []
    fitted = kind().fit(hz.Paths.from_lists(lists, 5, labels, PATHS.components))
    assert not fitted.support_[:, :, 4].any()
    assert not fitted.support_[0, :, 1].any()
    assert 0 < fitted.baseline_[0, 4] < 0.02
    assert_probabilities(fitted, PATHS)


@classifiers
def test_new_paths_are_matched_by_name(kind):
    fitted = kind(3).fit(PATHS)
    lists = PATHS.to_lists()
    full = hz.Paths.from_lists([[[], b, [], d, []] for _, b, _, d, _ in lists], 5, components=list("abcde"))
    some = hz.Paths.from_lists([[d, b] for _, b, _, d, _ in lists], 5, components=["d", "b"])
    assert np.array_equal(fitted.predict_proba(some, force=True), fitted.predict_proba(full))
    with pytest.raises(ValueError, match="'q' is unknown"):
        fitted.predict(replace(some, components=["d", "q"]))


@classifiers
def test_likelihoods_in_the_thousands(kind):
    paths = hz.HawkesMixture(
        [replace(model, baseline=30 + 5 * k) for k, model in enumerate(TRUTH.models)]
    ).simulate(15, 40)
    fitted = kind(3).fit(paths)
    assert_probabilities(fitted, paths)
    assert fitted.score(paths) == 1


@networks
def test_one_long_path(kind):
    model = hz.HawkesModel([0.5, 0.5, 0.5], [[0, 0.5, 0], [0, 0, 0], [0, 0, 0.4]], 2)
    fitted = kind().fit(model.simulate(1, 4000))
    assert_allclose(fitted.adjacency_, model.adjacency, atol=0.06)
    assert fitted.decay_ == pytest.approx(2, rel=0.15)


@networks
def test_one_slow_component(kind):
    fitted = kind().fit(hz.HawkesModel(0.01, [[0.8]], 0.025).simulate(1, 2922, seed=1))
    assert 0.5 < fitted.adjacency_[0, 0] < 1
    assert 0.01 < fitted.decay_ < 0.06


@networks
def test_paths_of_unequal_length(kind):
    model = TRUTH.models[0]
    fitted = kind().fit(model.simulate(500, np.random.default_rng(0).uniform(0.5, 12, 500)))
    assert_allclose(fitted.adjacency_, model.adjacency, atol=0.1)
    assert_allclose(fitted.baseline_, model.baseline, rtol=0.2)


@everything
def test_scikit_learn_tools_work(kind):
    labels = PATHS.labels if kind in CLASSIFIERS else None
    search = GridSearchCV(clone(kind()), {"decay": [3, 300]}, cv=2, error_score="raise").fit(PATHS, labels)
    assert search.best_params_ == {"decay": 3}
    assert np.isfinite(cross_val_score(kind(3), PATHS, cv=2)).all()


@everything
def test_new_paths_in_another_unit_are_converted(kind, tmp_path):
    seconds = replace(PATHS, time_unit="s")
    millis = replace(PATHS, times=PATHS.times * 1000, end_times=PATHS.end_times * 1000, time_unit="ms")
    hz.save(kind(3).fit(seconds), tmp_path / "model")
    fitted = hz.load(tmp_path / "model")
    assert fitted.score(millis) == pytest.approx(fitted.score(seconds))
    assert_allclose(hz.goodness_of_fit(fitted, millis).pvalue, hz.goodness_of_fit(fitted, seconds).pvalue)
    model = getattr(fitted.model_, "models", [fitted.model_])[0]
    assert_allclose(model.compensator(millis[0], [2000, 5000]), model.compensator(seconds[0], [2, 5]))
    assert model.simulate(1, 5).time_unit == "s"


def test_labels_that_one_file_holds_as_text_and_another_as_numbers():
    fitted = hz.PlugInClassifier(3).fit(PATHS, np.array(["0", "1", "control"])[PATHS.labels])
    some = PATHS[PATHS.labels < 2]
    assert fitted.score(some) == fitted.score(some, some.labels.astype(str)) > 0.5


@pytest.mark.parametrize("ids", [np.arange(90) + 1, np.array([f"t{number}" for number in range(90)])])
def test_labels_indexed_by_the_paths_names_are_matched_by_name(ids):
    paths, fitted = replace(PATHS, ids=ids), hz.PlugInClassifier(3).fit(PATHS)
    y = pd.Series(PATHS.labels, pd.Index(ids, name="trial")).iloc[::-1]
    assert_allclose(hz.PlugInClassifier(3).fit(paths, y).adjacency_, fitted.adjacency_)


def test_labels_indexed_by_row_go_by_position():
    fitted, backwards = hz.PlugInClassifier(3).fit(PATHS), PATHS[::-1]
    assert fitted.score(backwards, pd.Series(backwards.labels)) == fitted.score(PATHS)
    with pytest.raises(ValueError, match="lacks a"):
        fitted.score(replace(PATHS[:2], ids=np.array(["a", "b"])), pd.Series([0, 1], ["b", "c"]))
