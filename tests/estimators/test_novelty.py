"""Predictions for paths that are unlike any in training."""

import io
from dataclasses import replace

import numpy as np
import pytest

import hawkesviz as hz

TRUTH = hz.scenario(1, n_components=10)
TRAINING, NEW = TRUTH.simulate(60, 5), TRUTH.simulate(20, 5, seed=1)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(scope="module", params=[hz.PlugInClassifier, hz.HawkesClassifier])
def fitted(request):
    hz.save(request.param(3).fit(TRAINING), file := io.BytesIO())
    return hz.load(file.getvalue())


def scaled(paths, times, ends):
    return replace(paths, times=paths.times * times, end_times=paths.end_times * ends)


def only(count):
    return hz.Paths.from_lists([path[:count] for path in NEW.to_lists()], 5)


@pytest.mark.parametrize(
    ("times", "ends"), [(1000, 1000), (60, 60), (1, 1000), (1e-3, 1e-3), (1 / 60, 1 / 60), (1e-3, 1)]
)
def test_another_unit_is_refused_unless_forced(fitted, times, ends):
    paths = scaled(NEW, times, ends)
    for predict in (fitted.predict, fitted.predict_proba, lambda some: hz.prediction_table(fitted, some)):
        with pytest.raises(ValueError, match=r"unit looks different.*`force`"):
            predict(paths)
    assert len(hz.prediction_table(fitted, paths, force=True)) == len(fitted.predict(paths, force=True)) == 20


def test_a_stated_unit_is_converted():
    fitted = hz.PlugInClassifier(3, 3).fit(replace(TRAINING, time_unit="s"))
    milliseconds = replace(scaled(NEW, 1000, 1000), time_unit="ms")
    np.testing.assert_allclose(fitted.predict_proba(milliseconds), fitted.predict_proba(NEW))


def test_missing_components_are_refused_unless_they_were_silent(fitted):
    with pytest.raises(ValueError, match=r"lack 5 of the model's 10 components \('5', .*silent.*`force`"):
        fitted.predict(only(5))
    silent = only(5).with_components(NEW.components)
    np.testing.assert_array_equal(fitted.predict_proba(only(5), force=True), fitted.predict_proba(silent))
    with pytest.warns(UserWarning, match="lack 1 of .* taken to have been silent"):
        fitted.predict(only(9))


def test_paths_that_are_only_longer_shorter_or_empty_are_predicted(fitted):
    brief = hz.read_events(b"component,time\n3,0.01", end_time=0.05)
    empty = hz.Paths.from_lists([[[]] * 10], 5)
    for paths in (TRUTH.simulate(2, 400), TRUTH.simulate(50, 0.3), brief, empty, *NEW):
        np.testing.assert_allclose(fitted.predict_proba(paths).sum(axis=1), 1)
