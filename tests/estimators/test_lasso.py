import io
from dataclasses import replace
from math import comb, log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hawkesviz as hz
from tests import naive


def assert_optimal(paths, decay, ridge=0, forbidden=()):
    lasso = hz.HawkesLasso(decay, kappas=8, ridge=ridge, forbidden=forbidden).fit(paths)
    gram, sums, duration = naive.gram(paths, decay), naive.event_sums(paths, decay), paths.end_times.sum()
    tolerance = 1e-5 * max(lasso.kappa_max_, 1)
    for kappa, baseline, adjacency in zip(
        lasso.kappas_, lasso.baseline_path_, lasso.adjacency_path_, strict=True
    ):
        rows = np.c_[baseline, adjacency]
        slack = 2 * (rows @ gram - sums) / duration + kappa * (1 + 2 * ridge * rows) * (
            np.arange(len(gram)) > 0
        )
        for source, target in forbidden:
            assert adjacency[target, source] == 0
            slack[target, 1 + source] = 0
        free = np.c_[baseline > 0.1001 / duration, adjacency > 0]
        assert (baseline > 0).all()
        assert (adjacency >= 0).all()
        assert (slack > -tolerance).all()
        assert (np.abs(slack[free]) < tolerance).all()
    return lasso


@given(naive.cases(), st.sampled_from([0, 0, 0.5, 100]), st.booleans())
def test_the_path_meets_the_optimality_conditions(case, ridge, wired):
    model, paths = case
    assert_optimal(paths, model.decay, ridge, [(0, paths.n_components - 1)] if wired else [])


def test_optimality_where_a_baseline_is_at_its_floor():
    paths = hz.HawkesModel([2, 0, 0], [[0, 0, 0], [1.5, 0, 0], [0, 1, 0]], 3).simulate(10, 3)
    assert assert_optimal(paths, 2.0).baseline_path_.min() == pytest.approx(0.1 / 30)


def test_the_grid_starts_where_the_first_edge_enters():
    paths = hz.scenario(1, 10).models[0].simulate(50, 5)
    lasso = hz.HawkesLasso(3).fit(paths)
    assert_allclose(lasso.kappas_[[0, -1]], [lasso.kappa_max_, lasso.kappa_max_ / 1000])
    assert hz.HawkesLasso(3, [lasso.kappa_max_, lasso.kappa_max_ * 0.999]).fit(
        paths
    ).n_edges_path_.tolist() == [0, 1]


def test_ebic_is_the_papers_formula_and_needs_no_refit():
    paths = hz.scenario(2, 10).models[0].simulate(40, 5)
    lasso = hz.HawkesLasso(3, kappas=10).fit(paths)
    other = lasso.with_choice(gamma=0.3)
    for index in range(10):
        model = lasso.with_choice(index=index).model_
        edges = np.count_nonzero(model.adjacency)
        expected = -2 * model.log_likelihood(paths).sum() + edges * log(40) + 0.6 * log(comb(100, edges))
        assert other.ebic_[index] == pytest.approx(expected, rel=1e-10)
    assert other.kappa_ == hz.HawkesLasso(3, kappas=10, gamma=0.3).fit(paths).kappa_
    assert hz.HawkesLasso(3, kappas=3, kappa_range=(0.3, 1)).fit(paths).at_grid_end_
    assert not lasso.at_grid_end_


def test_the_held_out_curve_scores_each_group_by_a_fit_to_the_others():
    paths = hz.scenario(2, 10).models[0].simulate(60, 5)
    paths = replace(paths, groups=np.arange(60) // 20)
    lasso = hz.HawkesLasso(3, 12, criterion="cv", folds=3, ridge=1).fit(paths)
    expected = np.zeros(12)
    for group in range(3):
        others = hz.HawkesLasso(3, lasso.kappas_, ridge=1).fit(paths[paths.groups != group])
        held = paths[paths.groups == group]
        expected += [others.with_choice(index=index).score(held) * 20 for index in range(12)]
    assert_allclose(lasso.held_out_path_, expected, rtol=1e-9)
    by_ebic = hz.HawkesLasso(3, 12, ridge=1).fit(paths)
    assert lasso.index_ == expected.argmax() != by_ebic.index_
    assert_allclose(lasso.with_choice(criterion="ebic").adjacency_, by_ebic.adjacency_)
    with pytest.raises(ValueError, match="no held-out curve"):
        by_ebic.with_choice(criterion="cv")


def test_copies_of_a_path_do_not_vouch_for_each_other():
    paths = hz.HawkesModel(1, np.zeros((10, 10)), 3).simulate(12, 5)
    lasso = hz.HawkesLasso(3, criterion="cv").fit(paths[np.arange(12).repeat(5)])
    assert lasso.held_out_path_[-1] < lasso.held_out_path_[0] < lasso.log_likelihood_path_[-1]


def test_a_component_that_fires_only_in_a_held_out_path_has_a_finite_score():
    paths = hz.Paths.from_lists([[[1, 2], [1.1]], [[1, 1.2], []], [[2], []]], 3)
    assert np.isfinite(hz.HawkesLasso(3, criterion="cv").fit(paths).held_out_path_).all()


def test_the_grid_the_ebic_and_the_decay_heed_only_allowed_edges():
    edges = hz.Terms([1, 2], [0, 1], [1, 1], [1 / 50, 1 / 2])
    paths = hz.HawkesModel(1, [[0, 0, 0], [0.9, 0, 0], [0, 0.4, 0]], None, kernels=edges).simulate(300, 5)
    assert hz.HawkesLasso().fit(paths).decay_ > 10
    lasso = hz.HawkesLasso(inputs=["0", "1"], forbidden=[("0", "2")]).fit(paths)
    assert lasso.decay_ == pytest.approx(2, rel=0.25)
    assert lasso.n_edges_path_[:2].tolist() == [0, 1]
    assert lasso.ebic_[1] == pytest.approx(-2 * lasso.log_likelihood_path_[1] + log(300) + 2 * log(2))
    assert lasso.model_.inputs == ("0", "1")
    assert lasso.log_likelihood_path_[lasso.index_] == pytest.approx(300 * lasso.score(paths))
    assert_allclose(lasso.baseline_[:2], paths.counts().mean(axis=0)[:2] / 5)


@pytest.mark.parametrize("name", ["PlugInClassifier", "ERMLRClassifier", "OESClassifier"])
def test_classifiers_pass_their_settings_on_and_keep_them_when_saved(name):
    truth = hz.scenario(1, 10)
    paths, file = truth.simulate(90, 5), io.BytesIO()
    settings = {"criterion": "cv", "folds": 3, "ridge": 0.5, "inputs": ["8"], "forbidden": [("5", "6")]}
    first = truth if name == "OESClassifier" else 3
    hz.save(getattr(hz, name)(first, **settings).fit(paths), file)
    loaded = hz.load(file.getvalue())
    alone = hz.HawkesLasso(3, **settings).fit(paths[paths.labels == 0])
    assert loaded.get_params().items() >= settings.items()
    assert_allclose(loaded.lassos_[0].held_out_path_, alone.held_out_path_)
    assert loaded.adjacency_[0, 5, 6] > 0 and loaded.model_.models[0].inputs == ("8",)
    assert not loaded.adjacency_[:, 8].any() and not loaded.adjacency_[:, 6, 5].any()


def test_the_refit_lowers_the_risk_of_predictions_that_leave_inputs_out():
    paths = hz.scenario(1, 10).simulate(90, 5)
    fitted = hz.ERMLRClassifier(3, steps=3, inputs=["8"]).fit(paths)
    risk = 4 * ((fitted.predict_proba(paths) - np.eye(3)[paths.labels]) ** 2).sum(axis=1).mean()
    before, after = fitted.learning_curve(paths, paths, [0, 3]).training_risk
    assert before > after == pytest.approx(risk)
    assert fitted.baseline_[0, 8] == fitted.lassos_[0].baseline_[8]


def test_many_components_with_few_events_are_scored_in_groups_and_blocks():
    lists = hz.scenario(2, 40).models[0].simulate(3, 5).to_lists()
    lists[0][39] = np.linspace(0, 5, 600)
    paths = hz.Paths.from_lists(lists, 5)
    lasso = hz.HawkesLasso(3, kappas=4).fit(paths)
    expected = [3 * lasso.with_choice(index=index).score(paths) for index in range(4)]
    assert_allclose(lasso.log_likelihood_path_, expected, rtol=1e-9)


def test_identical_sources_share_their_weight():
    lists = hz.HawkesModel(1, [[0, 0.6], [0, 0]], 3).simulate(200, 5).to_lists()
    row = hz.HawkesLasso(3).fit(hz.Paths.from_lists([[*path, path[1]] for path in lists], 5)).adjacency_[0]
    assert row[1] == pytest.approx(row[2]) == pytest.approx(0.3, abs=0.05)


@pytest.mark.parametrize("decay", [1.5, 3, 80])
def test_the_decay_is_estimated(decay):
    paths = hz.scenario(2, 10, decay).models[0].simulate(600, 5)
    assert hz.HawkesLasso().fit(paths).decay_ == pytest.approx(decay, rel=0.1)


@pytest.mark.parametrize(
    "bad",
    [
        {"decay": -1},
        {"decay": "fast"},
        {"kappas": 0},
        {"kappas": [-1]},
        {"kappa_range": (1, 0.1)},
        {"gamma": -1},
        {"ridge": -1},
        {"criterion": "aic"},
        {"criterion": "cv"},  # with one path
        {"folds": 1, "criterion": "cv"},
        {"inputs": "0"},
        {"forbidden": ("0", "0")},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        hz.HawkesLasso(**bad).fit(hz.Paths.from_lists([[[1, 2]]], 3))
