"""One analysis gives what the separate calls give, each answer once and only when it is asked for."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hawkesviz as hz

MODELS = [hz.HawkesModel(1, 0.5 * np.eye(2, k=k), 3, components=["a", "b"]) for k in (1, -1)]
PATHS = hz.HawkesMixture(MODELS).simulate(60, end_time=5)


@pytest.fixture(scope="module")
def analysis():
    return hz.analyse(PATHS, "plugin", decay=3)


def test_answers_are_computed_on_demand_and_once():
    analysis = hz.analyse(PATHS, "plugin", decay=3)
    assert not analysis.has("fitted")
    fitted = hz.PlugInClassifier(decay=3).fit(PATHS)
    pd.testing.assert_frame_equal(analysis.edges, hz.edge_table(fitted))
    assert analysis.fitted is analysis.fitted and not analysis.has("validation")
    assert "Not every check" in str(analysis) and "Not every check" not in str(analysis.complete())
    assert analysis.validation.error == hz.cross_validate(fitted, PATHS).error
    assert analysis.goodness.pvalue == hz.goodness_of_fit(fitted, PATHS).pvalue
    np.testing.assert_array_equal(analysis.attribution.triggered, hz.attribute(fitted, PATHS).triggered)
    expected = hz.forecast(fitted, PATHS[3], 2, at=1).counts
    found = analysis.forecast(2, 1, path=3)
    np.testing.assert_array_equal(found.counts, expected)
    assert found.to_frame()["path"].tolist() == [3, 3]


def test_a_model_that_came_fitted_is_never_fitted_again(analysis, monkeypatch):
    fitted = analysis.fitted
    monkeypatch.setattr(type(fitted), "fit", lambda *_: pytest.fail("it was fitted"))
    again = hz.analyse(replace(PATHS, labels=None).with_components(["b", "a"]), fitted=fitted)
    assert "Who excites whom?" in again.report() and again.paths.components == ["a", "b"]
    with pytest.raises(ValueError, match="`decay` is for a new fit"):
        hz.analyse(PATHS, fitted=fitted, decay=3)


def test_every_plot_is_one_call(analysis, tmp_path):
    arguments = {"kernel": ("b", "a"), "lag_profile": ("b", "a", 0), "difference": (0, 1)}
    names = [name for name in dir(analysis) if name.startswith("plot_")]
    for name in names:
        exhibit = getattr(analysis, name)(*arguments.get(name.removeprefix("plot_"), ()))
        exhibit.save(tmp_path / "plot.html")
        assert exhibit.figure.id in (tmp_path / "plot.html").read_text(encoding="utf-8")
    assert len(names) == 11 and exhibit.figure.id in exhibit._repr_html_()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda one: one.plot_matrix("other"), "no class 'other'"),
        (lambda one: one.plot_kernel("a", "z"), "'z' is not one of the components"),
        (lambda one: one.forecast(path=60), "path"),
        (lambda one: one.forecast(at=301), "timeline runs from 0 to 300"),
        (lambda one: one.plot_timeline(20, 10), "before"),
        (lambda _: hz.analyse(PATHS.to_frame()), "Expected Paths"),
        (lambda _: hz.analyse(PATHS, "best"), "must be one of"),
    ],
)
def test_bad_arguments_are_named(analysis, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(analysis)
