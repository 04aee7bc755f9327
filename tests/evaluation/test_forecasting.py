"""Forecasts, and the check of the past against the future."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.evaluation.backtesting import covered
from tests import cases, futures
from tests.model.test_renewal import TURNS

CHAIN = hz.HawkesModel([1, 0.5], [[0.3, 0], [0.6, 0]], 2, components=["a", "b"])
MARKED = replace(CHAIN, marks=hz.Marks(0.7, [0, 0.5, 2]))
# A delay, inhibition, marks, shared activity, a rhythm, a drift and gains.
RICH = replace(
    MARKED,
    adjacency=np.array([[0.3, -0.5], [0.6, 0]]),
    kernels=hz.Terms([1], [0], 1, 0.8, 4),
    shared=hz.Terms([0, 1], -1, 0.05, 3.0),
    background=hz.Background(
        gain_sd=0.3, profiles=(hz.Profile([0, 2], [1, 3], 4), hz.Profile([0, 20, 40, 60], [1, 2, 0.5, 1]))
    ),
)


def assert_means(counts, expected):
    errors = counts.std(axis=0) / np.sqrt(len(counts))
    assert (np.abs(counts.mean(axis=0) - expected) <= 4 * errors).all(), (counts.mean(axis=0), expected)


def with_event(path, time, kind, mark):
    events = np.r_[path.kinds, kind], np.r_[path.times, time], path.end_times, path.components
    return hz.Paths.from_events(np.zeros(path.n_events + 1), *events, marks=np.r_[path.marks, mark])


@pytest.mark.parametrize("model", [CHAIN, MARKED], ids=["plain", "marked"])
def test_means_are_those_of_the_linear_model(model):
    path = model.simulate(1, 20, seed=1)
    path = hz.until(path, path.times[-1])  # The latest event's effect is then still whole.
    found = hz.forecast(model, path, 2, n_samples=20_000, steps=4)
    assert_means(found.counts[0], futures.exact_means(model, path, 2))
    assert_means(found.cumulative[0, :, 0], futures.exact_means(model, path, 0.5))


def test_the_tables_hold_the_laws_of_a_poisson_process():
    model = hz.HawkesModel([3, 1], np.zeros((2, 2)), 1)
    found = hz.forecast(model, model.simulate(1, 5), 2, n_samples=20_000, steps=2)
    table = found.to_frame(at_least=2)
    assert table[["start", "end", "lower", "median", "upper"]].to_numpy().tolist() == [
        [5, 7, 2, 6, 10],
        [5, 7, 0, 2, 5],
    ]
    assert_allclose(table["chance_of_2_or_more"], [1 - 7 * np.exp(-6), 1 - 3 * np.exp(-2)], atol=0.015)
    assert_allclose(table["chance_next"], [0.75, 0.25], atol=0.015)
    assert_allclose(table["next_time"], 5 + np.log(2) / 4, atol=0.015)
    assert_allclose(found.chance(1, components=["1"]), 1 - np.exp(-2), atol=0.015)
    assert_allclose(found.fan()[["time", "mean"]], [[5, 0], [6, 4], [7, 8]], atol=0.1)


@pytest.mark.parametrize(
    "model", [RICH, TURNS, hz.HawkesMixture([CHAIN, RICH])], ids=["rich", "renewal", "classes"]
)
@pytest.mark.parametrize("window", [None, 25])
def test_nothing_after_the_origin_is_read(model, window):
    first, second = (model.simulate(1, 50, seed).to_frame() for seed in (1, 2))
    changed = pd.concat([first[first.time <= 40], second[second.time > 40]])

    def forecast(table, seed=0):
        marks = "mark" if "mark" in table else None
        paths = hz.read_events(table, end_time=50, window=window, mark=marks, label="")
        return hz.forecast(model, paths[-1:], 5, at=40 - (window or 0), n_samples=100, seed=seed)

    found = forecast(first)
    with work.threads(1):
        other = forecast(changed)
    assert not first[first.time > 40].equals(changed[changed.time > 40])
    assert_array_equal(found.counts, other.counts)
    assert_array_equal(found.next_times, other.next_times)
    assert (found.next_times != forecast(first, seed=1).next_times).any()


@pytest.mark.parametrize("case", [futures.inhibition_marks_and_drift, futures.rounds])
def test_intervals_cover_the_future_of_an_independent_simulator(case):
    paths = case(np.random.default_rng(2), 4, 8000).paths
    past = hz.until(paths, 0.6 * paths.end_times)
    fit, horizon = hz.HawkesNetwork().fit(past), 30 * paths.end_times[0] / paths.n_events
    assert fit.model_.renewal == (case is futures.rounds)
    assert 0.85 <= covered(fit, paths, past.end_times, horizon).mean() <= 0.95


@pytest.mark.parametrize("estimator", [hz.HawkesNetwork, hz.HawkesLasso])
def test_a_fit_to_few_events_gives_wider_intervals_than_its_model(estimator):
    paths = hz.HawkesModel(1, [[0]], 1).simulate(1, 100)
    fit = estimator(decay=1).fit(paths)
    unsure, sure = (hz.forecast(one, paths, 100).counts.var() for one in (fit, fit.model_))
    assert unsure / sure == pytest.approx(2, rel=0.2)  # The future is as long as the past.


def test_a_forecast_follows_the_rhythm_and_the_present_level():
    flat = hz.HawkesModel(10, [[0]], 1)
    daily = replace(flat, background=hz.Background(profiles=(hz.Profile([0, 12], [0, 2], 24),)))
    found = hz.forecast(daily, daily.simulate(1, 72), 6, at=[48, 54], n_samples=2000)
    assert_means(found.counts[..., 0].T, [30, 90])
    uneven, busy = replace(flat, background=hz.Background(gain_sd=0.5)), replace(flat, baseline=20)
    path = busy.simulate(1, 5)
    assert_means(hz.forecast(uneven, path, 1).counts[0], 10 * (4 + path.n_events) / (4 + 50))


def test_a_drifting_level_is_measured_even_beyond_the_range_that_was_fitted():
    drift = hz.Profile(np.arange(7) * 50, [0.6, 0.8, 1.2, 1.4, 1.2, 0.8, 0.6])
    model = hz.HawkesModel(20, [[0]], 1, hz.Background(profiles=(drift,)))
    path = hz.HawkesModel(60, [[0]], 1).simulate(1, 400)
    late, unknown = hz.forecast(model, path, 1, at=[400, 0]).counts.mean(axis=(1, 2))
    assert (late, unknown) == pytest.approx((60, 20), rel=0.1)


def test_the_forecast_falls_soon_after_a_component_stops():
    steady = hz.Background(profiles=(hz.Profile([0, 300], [1, 1]),))
    model, working = hz.HawkesModel(20, [[0]], 1, steady), hz.HawkesModel(20, [[0]], 1).simulate(1, 300)
    stopped = replace(working, end_times=np.array([305.0]))
    before, after = hz.forecast(model, stopped, 1, at=[300, 305]).counts.mean(axis=(1, 2))
    assert before == pytest.approx(20, rel=0.05) and after < before / 3


def test_an_added_event_acts_as_a_real_one_and_a_cut_edge_as_none():
    path = MARKED.simulate(1, 20)
    added = hz.forecast(MARKED, path, 2, n_samples=10_000, add=[("a", 0, 3.0)])
    assert_means(added.counts[0], futures.exact_means(MARKED, with_event(path, 20, 0, 3.0), 2))
    late = hz.forecast(MARKED, path, 2, n_samples=10_000, steps=2, add=[("a", 1, 3.0)])
    offspring = futures.exact_means(MARKED, with_event(path, 20, 0, 3.0), 1) - futures.exact_means(
        MARKED, path, 1
    )
    assert_means(late.cumulative[0, :, 0], futures.exact_means(MARKED, path, 1))
    assert_means(late.counts[0], futures.exact_means(MARKED, path, 2) + offspring)
    cut = hz.forecast(MARKED, path, 2, n_samples=10_000, cut=[("a", "b")])
    assert_means(cut.counts[0], [futures.exact_means(MARKED, path, 2)[0], 1])


def test_an_added_event_inhibits_and_is_not_itself_inhibited():
    model, path = hz.HawkesModel([0, 2], [[-9, 0], [-1, 0]], 2), hz.Paths.from_lists([[[0.99], []]], 1)
    supposed = hz.Paths.from_lists([[[0.99, 1.5], []]], 3)
    spent = np.diff(model.compensator(supposed, [1, 3]), axis=0)[0]
    assert_means(hz.forecast(model, path, 2, n_samples=10_000, add=[(0, 0.5)]).counts[0], spent)


@pytest.mark.parametrize("delay", [0, 1])
def test_under_renewal_an_added_event_ends_all_earlier_effects(delay):
    found = hz.forecast(
        TURNS, hz.Paths.from_lists([[[], [9.9]]], 10), 2, None, 10_000, steps=2, add=[(0, delay)]
    )
    real = hz.forecast(TURNS, hz.Paths.from_lists([[[10], []]], 10), 1, None, 40_000)
    following = np.diff(found.cumulative[0], axis=1, prepend=0)[:, delay]
    assert_allclose(following.mean(axis=0), real.counts[0].mean(axis=0), atol=0.03)


def test_an_actor_who_never_stopped_goes_on_over_a_long_horizon():
    paths = futures.rounds(np.random.default_rng(0), 4, 3000).paths
    fitted, end = hz.HawkesNetwork().fit(paths), paths.end_times[0]
    forecast, simulated = hz.forecast(fitted, paths, end, n_samples=40), fitted.model_.simulate(40, end)
    for totals in (forecast.counts.sum(axis=2), simulated.counts().sum(axis=1)):
        assert totals.min() > 2700 and totals.mean() == pytest.approx(3000, rel=0.05)
    rested = hz.HawkesNetwork().fit(replace(paths, end_times=paths.end_times + 40))
    assert hz.forecast(rested, paths, paths.end_times[0], n_samples=40).counts.mean() * 4 < 2600


def test_an_input_that_is_given_events_makes_no_others():
    model = hz.HawkesModel([5, 0], [[0, 0], [2, 0]], 50, inputs=[0])
    found = hz.forecast(model, hz.Paths.from_lists([[[], []]], 1), 3, add=[(0, 1), (0, 2)])
    assert_means(found.counts[0], [0, 4])
    assert set(found.next_kinds.ravel()) == {-1, 1}


def test_an_explosion_ends_with_a_message_and_a_short_look_ahead_does_not():
    model, path = hz.HawkesModel(1, [[3]], 5), hz.Paths.from_lists([[[0.5]]], 1)
    with pytest.raises(ValueError, match=r"explosive \(its spectral radius is 3.00\).*shorter `horizon`"):
        hz.forecast(model, path, 100, n_samples=2)
    assert_means(hz.forecast(model, path, 0.2).counts[0], futures.exact_means(model, path, 0.2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"horizon": 0}, "`horizon` must be a positive"),
        ({"horizon": np.nan}, "`horizon` must be a positive"),
        ({"horizon": "1D"}, "numbers with no unit"),
        ({"horizon": 1e12}, "limit of 100,000 events"),
        ({"at": 6}, "runs from 0.0 to 5.0. If it was recorded for longer"),
        ({"at": [1, 2, 3]}, "one for each of the 2 paths"),
        ({"at": "2016-01-01"}, "`at` must be a number"),
        ({"n_samples": 0}, "`n_samples` must be a whole number"),
        ({"n_samples": 10**9}, "over the limit"),
        ({"seed": -1}, "`seed`"),
        ({"add": ["c"]}, "'c'"),
        ({"add": [("a", -1)]}, "`add` must be a non-negative"),
        ({"cut": ["a"]}, "pairs"),
        ({"paths": [[1.0]]}, "Expected Paths"),
        ({"paths": hz.Paths.from_lists([[[1]]], 2, components=["c"])}, "'c'"),
        ({"fitted_or_model": hz.HawkesNetwork()}, "not fitted"),
        ({"fitted_or_model": MARKED}, "these events have none"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        hz.forecast(**{"fitted_or_model": CHAIN, "paths": CHAIN.simulate(2, 5), "horizon": 1} | arguments)


def test_a_saved_fit_gives_the_same_forecast():
    paths, file = MARKED.simulate(1, 300), io.BytesIO()
    fit = hz.HawkesNetwork().fit(paths)
    hz.save(fit, file)
    assert_array_equal(
        hz.forecast(hz.load(file.getvalue()), paths, 5).counts, hz.forecast(fit, paths, 5).counts
    )


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("name", ["HawkesNetwork", "HawkesLasso", "HawkesClassifier", "ERMLRClassifier"])
def test_the_saved_fits_of_every_version_forecast(version, name):
    fit = hz.load(Path(__file__).parents[1] / "saved" / f"version{version}" / f"{name}.hawkes")
    paths = replace(fit.model_.simulate(30, 5), labels=None)
    found = hz.forecast(fit, paths, 4, at=1, n_samples=20)
    assert found.counts.mean() == pytest.approx(found.observed().mean(), rel=0.25)


def test_a_path_follows_its_label_or_else_the_class_that_its_history_suggests():
    mixture = hz.HawkesMixture([hz.HawkesModel(rate, [[0]], 1) for rate in (1, 10)])
    busy = mixture.models[1].simulate(1, 10)
    assert_means(hz.forecast(mixture, busy, 1).counts[0], 10)
    assert_means(hz.forecast(mixture, busy, 1, at=0).counts[0], 5.5)
    assert_means(hz.forecast(mixture, replace(busy, labels=np.array([0])), 1).counts[0], 1)


def test_the_backtest_scores_the_future_and_tells_whether_edges_help():
    paths = CHAIN.simulate(1, 1500)
    check, past = hz.backtest(paths), hz.until(paths, 1200)
    assert (check.n_past, check.n_future) == (past.n_events, paths.n_events - past.n_events)
    assert_array_equal(check.fitted.adjacency_, hz.HawkesNetwork().fit(past).adjacency_)
    poisson = hz.HawkesModel(past.counts()[0] / 1200, np.zeros((2, 2)), 1)
    expected = [model.log_likelihood(paths, 1200)[0] / check.n_future for model in (CHAIN, CHAIN, poisson)]
    assert_allclose(
        check.table["log_likelihood"][["network", "one exponential", "Poisson"]], expected, atol=0.015
    )
    assert check.helps and "The network helps" in str(check)
    assert check.table["coverage"]["Poisson"] < 0.85 < check.table["coverage"]["network"]
    assert not hz.backtest(cases.steady(np.random.default_rng(0), 3, 3000).paths).helps
    with pytest.raises(ValueError, match="both in the past and in the future"):
        hz.backtest(paths, at=1500)


def test_the_backtest_takes_the_event_that_starts_a_path_as_history():
    shifts = futures.rounds(np.random.default_rng(0), 3, 1500).paths
    owners, firsts = np.arange(1500) // 150, shifts.times[::150]
    times = shifts.times - firsts[owners]
    paths = hz.Paths.from_events(owners, shifts.kinds, times, times[149::150], shifts.components)
    check = hz.backtest(paths)
    assert check.fitted.model_.renewal and check.helps and check.n_future == 2 * 149
