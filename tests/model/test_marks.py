"""Marks and inputs, in the data and in the model."""

import io
from dataclasses import replace

import numpy as np
import pytest

import hawkesviz as hz
from hawkesviz.model.recordings import joined, spread

LOG = b"time,component,size\n5,b,50\n1,a,10\n3,b,30\n3,a,31\n8,a,80\n"


def marked_paths(seed=0):
    random = np.random.default_rng(seed)
    times = [[random.uniform(0, 4, 6) for _ in range(2)] for _ in range(3)]
    return hz.Paths.from_lists(times, 4, marks=random.normal(size=(3, 2, 6)))


def test_marks_stay_with_their_events():
    whole = hz.read_events(LOG, mark="size", end_time=9)
    windows = hz.read_events(LOG, mark="size", end_time=9, window=3)
    assert whole.marks.tolist() == windows.cut.recordings.marks.tolist() == [10, 31, 30, 50, 80]
    assert joined(windows[1:]).marks.tolist() == windows[1:].to_frame()["mark"].tolist() == [31, 30, 50, 80]
    assert whole.with_components(["b", "a"]).marks.tolist() == [10, 30, 31, 50, 80]
    for seed in range(4):
        moved = spread(windows, 1.0, seed)
        assert dict(zip(moved.marks, moved.kinds, strict=True)) == {10: 0, 31: 0, 30: 1, 50: 1, 80: 0}
    assert hz.read_events(LOG, end_time=9).marks is None


def test_bad_marks_are_refused():
    with pytest.raises(ValueError, match=r"Row 3.*no finite mark"):
        hz.read_events(b"time,size\n1,2\n2,\n3,1", mark="size")
    with pytest.raises(ValueError, match="No column is called 'weight'"):
        hz.read_events(LOG, mark="weight")
    with pytest.raises(ValueError, match="one number for each time"):
        hz.Paths.from_lists([[[1, 2]]], 3, marks=[[[1]]])
    with pytest.raises(ValueError, match="these events have none"):
        hz.HawkesModel(1, [[0.5]], 1, marks=hz.Marks(1, [0, 1])).log_likelihood(
            hz.Paths.from_lists([[[1]]], 3)
        )


def test_strengths_average_one_and_have_their_derivatives():
    paths = marked_paths()
    events = paths.marks, paths.kinds
    marks = hz.Marks(0.8, *events)
    assert np.bincount(paths.kinds, marks.strengths(*events)) == pytest.approx([18, 18])
    step = (replace(marks, slope=0.8 + 1e-7).strengths(*events) - marks.strengths(*events)) / 1e-7
    assert marks.derivatives(*events) == pytest.approx(step, abs=1e-5)


def test_strengths_scale_edges_and_not_shared_activity():
    paths = marked_paths()
    bump, shared = hz.Terms([0], [1], 1, 0.5, 4), hz.Terms([0, 1], -1, 0.1, 2.0, [1, 3])
    marks = hz.Marks(0.8, paths.marks, paths.kinds)
    model = hz.HawkesModel(1, [[0.2, 0.5], [0.3, 0]], 3, kernels=bump, shared=shared, marks=marks)
    path, terms, times = paths[1], model.process.terms, np.linspace(0, 4, 9)
    strengths = np.c_[marks.strengths(path.marks, path.kinds)]
    factors = np.where(terms.sources == -1, 1, strengths * (path.kinds[:, None] == terms.sources))
    lags, weights = np.subtract.outer(times, path.times), terms.weights[:, None] * np.eye(2)[terms.targets]
    rates = (terms.densities(lags) * factors).sum(axis=1) @ weights
    spent = (terms.masses(lags.clip(0)) * factors).sum(axis=1) @ weights
    assert model.intensity(path, times) == pytest.approx(1 + rates, rel=1e-4)
    assert model.compensator(path, times) == pytest.approx(times[:, None] + spent, rel=1e-4)


@pytest.mark.parametrize("start", [None, 1.0])
def test_inputs_are_not_scored_and_say_nothing_of_the_gain(start):
    paths, background = marked_paths(), hz.Background(gain_sd=0.5)
    alone = hz.Paths.from_lists([path[:1] for path in paths.to_lists()], 4)
    model = hz.HawkesModel([1, 7], np.zeros((2, 2)), 3, background, inputs=[1])
    expected = hz.HawkesModel([1], [[0]], 3, background).log_likelihood(alone, start)
    assert model.log_likelihood(paths, start) == pytest.approx(expected)
    assert model.compensator(paths[0], [2])[0, 1] == pytest.approx(14)
    with pytest.raises(ValueError, match="Nothing acts on inputs"):
        replace(model, adjacency=np.ones((2, 2)))


def test_marks_and_inputs_are_saved():
    paths, file = marked_paths(), io.BytesIO()
    marks = hz.Marks(0.8, paths.marks, paths.kinds)
    model = hz.HawkesModel(1, [[0.2, 0.5], [0, 0]], 3, marks=marks, inputs="1")
    hz.save(model, file)
    loaded = hz.load(file.getvalue())
    assert loaded.inputs == ("1",)
    assert loaded.log_likelihood(paths).tolist() == model.log_likelihood(paths).tolist()
