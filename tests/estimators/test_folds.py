"""No event is in training and test together."""

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score

import hawkesviz as hz
from hawkesviz.estimators.folds import make_folds
from hawkesviz.events.sharing import shared_events

LOG = hz.HawkesModel(0.5, np.zeros((8, 8)), 1).simulate(1, 1230).to_frame().drop(columns="path")
STARTS = np.arange(0, 1200, 3.0)
LABELS = np.arange(len(STARTS)) // 10 % 2  # in blocks, and meaningless


def cut_here():
    return hz.read_events(LOG, {"start": STARTS, "label": LABELS}, window=30)


def cut_elsewhere():
    trains = [rows["time"].to_numpy() for _, rows in LOG.groupby("component")]
    lists = [[train[(train >= start) & (train < start + 30)] - start for train in trains] for start in STARTS]
    return hz.Paths.from_lists(lists, 30, LABELS)


@pytest.mark.parametrize("cut", [cut_here, cut_elsewhere])
def test_overlapping_windows_are_never_on_both_sides(cut):
    order = np.random.default_rng(0).permutation(len(STARTS))
    paths, starts = cut()[order], STARTS[order]
    folds = make_folds(paths, paths.labels, 5, seed=0)
    for index in range(5):
        training, test = starts[folds.training(index)], starts[folds.fold == index]
        assert len(training) > len(paths) / 2 and len(test) == len(paths) / 5
        assert np.abs(training[:, None] - test).min() >= (30 if paths.cut else 24)


def test_meaningless_labels_on_overlapping_windows_give_chance():
    validation = hz.cross_validate(hz.PlugInClassifier(1, 3), cut_here())
    assert validation.scores["error"].min() > 0.35 and "share events" in validation.notes[0]


def test_one_shared_event_counts_and_a_shared_silence_does_not():
    paths = hz.Paths.from_recording({"a": [0.1, 1.7, 2.1, 4.2]}, [0, 1.5, 3], window=2)
    assert shared_events(paths).toarray().tolist() == [[1], [1], [0]]
    assert not shared_events(hz.Paths.from_recording({"a": LOG["time"]}, window=7)).nnz


@pytest.mark.parametrize("tick", [1e-9, 0.1, 1])
def test_independent_paths_share_nothing_even_on_a_coarse_clock(tick):
    events = hz.HawkesModel(3, [[0.3]], 1).simulate(300, 10).to_frame()
    assert not shared_events(
        hz.read_events(events.assign(time=events["time"] // tick), end_time=10 / tick)
    ).nnz


def test_windows_that_all_overlap_cannot_be_validated():
    paths = hz.read_events(LOG, {"start": range(8), "label": [0, 1] * 4}, window=100)
    with pytest.raises(ValueError, match="overlap less"):
        hz.cross_validate(hz.PlugInClassifier(1, 3), paths)


def test_guessing_errs_as_often_as_the_counts_of_classes_say():
    paths = hz.load_example()
    few = hz.read_events(paths.to_frame().query("component == 'AA JFK'"), paths.to_trials())
    scores = hz.cross_validate(hz.PlugInClassifier(1, 1), few).scores.set_index("method")
    assert scores.loc["Majority class", "error"] == (365 - 92) / 365


def test_a_class_that_is_missing_from_training_is_reported():
    paths = hz.scenario(1, 10).simulate(45, 5)
    paths = paths[np.argsort(paths.labels)]
    with pytest.warns(UserWarning, match="class '.' was missing from training.*paths.labels"):
        cross_val_score(hz.PlugInClassifier(3, 2), paths, cv=2)
