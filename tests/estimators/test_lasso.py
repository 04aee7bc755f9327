from math import comb, log

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import hawkesviz as hz
from tests import naive


def assert_optimal(paths, decay):
    lasso = hz.HawkesLasso(decay, kappas=8).fit(paths)
    gram, sums, duration = naive.gram(paths, decay), naive.event_sums(paths, decay), paths.end_times.sum()
    tolerance = 1e-5 * max(lasso.kappa_max_, 1)
    for kappa, baseline, adjacency in zip(
        lasso.kappas_, lasso.baseline_path_, lasso.adjacency_path_, strict=True
    ):
        rows = np.c_[baseline, adjacency]
        slack = 2 * (rows @ gram - sums) / duration + kappa * (np.arange(len(gram)) > 0)
        free = np.c_[baseline > 0.1001 / duration, adjacency > 0]
        assert (baseline > 0).all()
        assert (adjacency >= 0).all()
        assert (slack > -tolerance).all()
        assert (np.abs(slack[free]) < tolerance).all()
    return lasso


@given(naive.cases())
def test_the_path_meets_the_optimality_conditions(case):
    assert_optimal(case[1], case[0].decay)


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
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        hz.HawkesLasso(**bad).fit(hz.Paths.from_lists([[[1, 2]]], 3))
