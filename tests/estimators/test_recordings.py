"""Quick versions of benchmarks/recordings.py, and what a fit says about itself."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import trapezoid

import hawkesviz as hz
from hawkesviz.estimators.pooled import fitting
from tests import cases
from tests.scoring import against_the_truth

pytestmark = pytest.mark.filterwarnings("ignore::hawkesviz.FitWarning")


def draw(case, size=8, events=30_000):
    return case(np.random.default_rng(77), size, events)


@pytest.mark.parametrize("case", cases.WITH_EDGES)
def test_true_edges_are_found_with_their_signs_and_sizes(case):
    run = against_the_truth(draw(case))
    assert run["false"] <= np.ceil(0.02 * run["absent"])
    assert run["found"] >= np.floor(0.9 * run["edges"]) and run["found"] > 0
    if run["sized"]:
        assert run["weight"] == pytest.approx(run["true weight"], rel=run["tolerance"])


@pytest.mark.parametrize("case", cases.WITHOUT_EDGES)
def test_what_components_merely_share_is_not_an_edge(case):
    run = against_the_truth(draw(case, events=15_000))
    assert run["false"] <= np.ceil(0.01 * run["absent"])
    assert not run["sure and false"]


@pytest.mark.parametrize(
    ("case", "seed"),
    [
        pytest.param(cases.undated_rhythms, 3000, id="a target that only edges keep from silence"),
        pytest.param(cases.daily_rhythms, 3005, id="a late start that looks like a weekly rhythm"),
        pytest.param(cases.daily_rhythms, 5003, id="a lull that draws kernels to long lags"),
        pytest.param(cases.daily_rhythms, 6004, id="a late start that only shows beside the daily rhythm"),
        pytest.param(cases.delayed, 3005, id="sharp delays both ways"),
        pytest.param(cases.wandering, 3000, id="an edge that hides until the wandering is fitted"),
        pytest.param(cases.wandering, 9001, id="few pairs that differ by direction by chance"),
        pytest.param(cases.coarse_clock, 3007, id="the reverses of edges on a coarse clock"),
    ],
)
def test_hard_draws_are_right(case, seed):
    run = against_the_truth(cases.drawn(case, seed))
    assert run["found"] == run["edges"] and not run["sure and false"] and not run["unconverged"]


def test_cutting_a_recording_does_not_change_its_network():
    log = draw(cases.exponential, 4, 5000).paths.to_frame().drop(columns="path")
    whole, cut = (hz.HawkesNetwork().fit(hz.read_events(log, window=window)) for window in (None, 0.5))
    assert whole.support_.sum() >= 6
    assert_allclose(cut.adjacency_, whole.adjacency_, atol=0.02)


def test_an_edge_has_its_delay_and_its_kernel():
    random, weights = np.random.default_rng(0), np.array([[0, 0], [0.4, 0]])
    paths = cases.recording(
        random, weights, lambda _, __, count: random.normal(0.8, 0.1, count).clip(0), 8000
    )
    fitted, lags = hz.HawkesNetwork().fit(paths), np.linspace(0, 20, 4001)
    assert fitted.delay_[1, 0] == pytest.approx(0.8, rel=0.05)
    assert np.isnan(fitted.delay_[0, 1])
    assert trapezoid(fitted.kernel("0", "1", lags), lags) == pytest.approx(fitted.adjacency_[1, 0], rel=0.01)
    assert fitted.converged_ and fitted.n_iter_ >= 1


def test_a_slow_edge_that_was_missed_is_inside_its_bound():
    random, weights = np.random.default_rng(0), np.array([[0, 0, 0], [0.4, 0, 0], [0.4, 0, 0]])
    delays = cases.exponential_delays(random, np.array([[1, 1, 1], [0.01, 1, 1], [150, 1, 1]]))
    fitted = hz.HawkesNetwork().fit(cases.recording(random, weights, delays, 6000))
    assert fitted.support_[1, 0] and not fitted.support_[2, 0]
    assert fitted.adjacency_interval_[2, 0, 1] >= 0.4


def test_shared_activity_is_measured_and_a_possible_common_cause_is_marked():
    shared, plain, mutual = (
        hz.HawkesNetwork().fit(draw(case, events=15_000).paths)
        for case in (cases.shared_bursts, cases.delayed, cases.order_book)
    )
    assert shared.shared_share_ > 0.3 and plain.shared_share_ < 0.01
    assert np.array_equal(mutual.common_cause_, ~np.eye(len(mutual.components_), dtype=bool))
    assert not plain.common_cause_.any()


def test_with_no_edge_no_time_scale_is_claimed():
    paths = draw(cases.steady, 3, 3000).paths
    fitted = hz.HawkesNetwork().fit(paths)
    assert np.isnan(fitted.decay_) and fitted.model_.decay is None
    assert np.isnan(hz.HawkesNetwork(fitted.decay_).fit(paths).decay_)
    assert hz.HawkesLasso(fitted.decay_).fit(paths).decay_ == hz.HawkesLasso().fit(paths).decay_


def test_an_explosive_or_unfinished_fit_says_so(monkeypatch):
    with pytest.warns(hz.FitWarning, match="explosive"):
        hz.HawkesNetwork().fit(draw(cases.explosive, events=5000).paths)
    monkeypatch.setattr(fitting, "MAX_ROUNDS", 3)
    with pytest.warns(hz.FitWarning, match="not converged in 3 rounds"):
        assert not hz.HawkesNetwork().fit(draw(cases.exponential, 3, 3000).paths).converged_


@pytest.mark.parametrize(
    ("name", "options", "edges"),
    [
        ("two_time_scales", {"end_time": 100}, {"ab": 0.5, "ac": 0.5}),
        ("inhibition", {"end_time": 20}, {"ab": None}),
        ("shared_bursts", {}, {"ab": 0.3}),
        ("coarse_clock", {"end_time": 10}, {"00": 0.3, "01": 0.5, "12": 0.3, "22": 0.2}),
        ("explosive", {"end_time": 5}, {"00": 1.2}),
    ],
)
def test_the_awkward_files(shared_data, name, options, edges):
    table = hz.edge_table(
        hz.HawkesNetwork().fit(hz.read_events(shared_data / f"awkward/{name}.csv", **options))
    )
    found = pd.Series(table.weight.to_numpy(), table.source + table.target)
    # Where an event has one child at most, that child shows the parent to be spent: a negative loop, and a
    # real one.
    found = found[(table.source != table.target).to_numpy() | (found > 0)]
    assert set(found.index) == set(edges)
    for edge, weight in edges.items():
        assert found[edge] < 0 if weight is None else found[edge] == pytest.approx(weight, abs=0.12)


@pytest.mark.parametrize(
    "lists",
    [[[[]]], [[[1.0]]], [[[1.0], []]], [[[1, 1, 1], [1]], [[], []]], [[np.arange(10), np.arange(10)]]],
)
def test_next_to_no_data_gives_a_finite_fit(lists):
    fitted = hz.HawkesNetwork().fit(hz.Paths.from_lists(lists, 10))
    assert np.isfinite(fitted.adjacency_interval_).all() and np.isfinite(fitted.baseline_).all()
