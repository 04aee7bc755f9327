"""Inhibition, rhythms, gains and history in the likelihood, and simulation against it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln

import hawkesviz as hz
from tests import naive
from tests.model.examples import at_events, model_of, randoms, recordings, some_terms, tiles

RHYTHM = hz.Background(profiles=[hz.Profile([0, 0.4, 1.1], [1, 4, 0.5], period=1.7)])
STEP_ERROR = 0.01  # of a path's integral under inhibition, as `likelihood.STEP` promises
PIECE_ERROR = 0.01  # of the integral of two steep factors, as `timetable.PIECES` promises
SIGNED = hz.HawkesModel(
    [1.0, 2.0, 1.5],
    [[-0.1, 0, 0.3], [0.5, 0, -0.4], [0, -0.3, 0.2]],
    4.0,
    kernels=hz.Terms(
        [0, 1, 1, 2], [0, 0, 0, 1], [1, 0.7, 0.3, 1], [0.05, 0.8, 0.1, 0.5], [1, 30, 1, 4], [8, 1, 1, 1]
    ),
    shared=hz.Terms([2], [-1], 0.05, 1.0, 2),
)


@pytest.mark.parametrize("background", [None, RHYTHM])
@pytest.mark.parametrize(("lowest", "tolerance"), [(0.0, 1e-3), (-0.5, STEP_ERROR)])
@settings(max_examples=12)
@given(random=randoms)
def test_the_likelihood_of_any_kernels_matches_quadrature(random, lowest, tolerance, background):
    path = recordings(random)[0]
    model = model_of(random, path.n_components, some_terms(random, path.n_components, lowest), background)
    whole = naive.linked_parts(model, path)[1]
    for start in (None, path.times[len(path.times) // 2] if path.n_events else 1.0):
        logs, integral = naive.linked_parts(model, path, start or 0.0)
        assert_allclose(logs - model.log_likelihood(path, start), integral, atol=tolerance * whole)


@pytest.mark.parametrize("background", [None, replace(RHYTHM, gain_sd=0.5, own_gain_sd=0.3)])
@settings(max_examples=15)
@given(random=randoms)
def test_scoring_from_a_start_leaves_out_the_path_up_to_it(random, background):
    paths = recordings(random, tick=0.25)
    model = model_of(random, paths.n_components, some_terms(random, paths.n_components), background)
    starts = random.integers(1, 9, len(paths)) / 4
    heads = [
        [times[times <= start] for times in path]
        for path, start in zip(paths.to_lists(), starts, strict=True)
    ]
    expected = model.log_likelihood(paths) - model.log_likelihood(hz.Paths.from_lists(heads, starts))
    assert_allclose(model.log_likelihood(paths, starts), expected, atol=1e-8)


@pytest.mark.parametrize(("lowest", "tolerance"), [(0.0, 1e-10), (-0.5, STEP_ERROR)])
@settings(max_examples=20)
@given(random=randoms)
def test_cutting_a_recording_keeps_its_likelihood(random, lowest, tolerance):
    whole = recordings(random, tick=random.choice([0, 0.25]))
    model = model_of(random, whole.n_components, some_terms(random, whole.n_components, lowest), RHYTHM)
    pieces = tiles(random, whole)
    summed = np.bincount(pieces.cut.sources, model.log_likelihood(pieces))
    integrals = np.array([model.compensator(path, path.end_times).sum() for path in whole])
    assert (np.abs(summed - model.log_likelihood(whole)) < tolerance * integrals).all()


def test_windows_of_a_table_keep_their_history_unless_the_model_has_none():
    model = replace(SIGNED, adjacency=np.abs(SIGNED.adjacency) / 2)
    whole = model.simulate(1, 70)
    pieces = hz.read_events(whole.to_frame().drop(columns="path"), window=0.7, end_time=70)
    assert_allclose(model.log_likelihood(pieces).sum(), model.log_likelihood(whole), rtol=1e-10)
    forgetful = replace(model, history=False).log_likelihood(pieces)
    assert_allclose(forgetful, model.log_likelihood(replace(pieces, cut=None)))


@settings(max_examples=15)
@given(randoms)
def test_a_mixture_scores_as_its_models_do_alone(random):
    whole = recordings(random)
    paths, size = tiles(random, whole), whole.n_components
    backgrounds = None, RHYTHM, replace(RHYTHM, gain_sd=0.4), RHYTHM
    models = [model_of(random, size, some_terms(random, size), background) for background in backgrounds]
    models[0] = replace(models[0], history=random.random() < 0.5)
    alone = np.transpose([model.log_likelihood(paths) for model in models])
    assert_allclose(hz.HawkesMixture(models).log_likelihood(paths), alone, atol=1e-9)


@pytest.mark.parametrize("window", [None, "7h"])
@pytest.mark.parametrize("first_day", ["2024-03-30", "2024-10-26"])
def test_rhythms_follow_the_wall_clock_when_it_changes(first_day, window):
    day, random = 86400.0, np.random.default_rng(0)
    start, epoch = pd.Timestamp(first_day, tz="Europe/Paris"), pd.Timestamp("2024-01-01")
    moments = start + pd.to_timedelta(np.sort(random.integers(3 * day, size=200)), unit="s")
    paths = hz.read_events(pd.DataFrame({"time": moments, "component": "a"}), window=window)
    assert moments[0].utcoffset() != moments[-1].utcoffset()
    daily = hz.Profile(np.array([0, 2.5, 8, 17]) * 3600, [1, 6, 0.2, 3], period=day)
    weekly = hz.Profile(np.arange(7) * day, [3, 1, 2, 2, 1, 0.3, 2], period=7 * day)
    model = hz.HawkesModel(
        1e-3, [[0]], None, hz.Background(profiles=[daily, weekly], epoch=epoch.timestamp())
    )

    def rate(seconds):
        wall = pd.to_datetime(seconds, unit="s", utc=True).tz_convert("Europe/Paris").tz_localize(None)
        clock = (wall - epoch).total_seconds().to_numpy()
        factors = [np.interp(clock, one.knots, one.values, period=one.period) for one in (daily, weekly)]
        return 1e-3 * factors[0] * factors[1]

    for path, score in zip(paths, model.log_likelihood(paths), strict=True):
        zero, end = path.calendar.zeros[0], path.end_times[0]
        integral = rate(zero + (np.arange(5000) + 0.5) * end / 5000).mean() * end
        assert_allclose(at_events(model, path).intensities, rate(zero + path.times), rtol=1e-9)
        assert_allclose(np.log(rate(zero + path.times)).sum() - score, integral, rtol=PIECE_ERROR)


@pytest.mark.parametrize("kind", ["gain_sd", "own_gain_sd"])
@given(random=randoms)
def test_gains_without_edges_give_the_negative_binomial(random, kind):
    paths, sd = recordings(random), random.uniform(0.1, 2)  # no ties: those do not inform each other's gain
    model = model_of(random, paths.n_components, hz.Terms(), replace(RHYTHM, **{kind: sd}))
    for path, score in zip(paths, model.log_likelihood(paths), strict=True):
        counts, means = path.counts()[0], naive.background_integrals(model, path.end_times[0])
        if kind == "gain_sd":
            counts, means = counts.sum(), means.sum()
        # Given their number, events are ordered draws from the background's shape.
        numbers = stats.nbinom.logpmf(counts, sd**-2, 1 / (1 + means * sd**2))
        rates = model.background_rates(path.times)[path.kinds, range(path.n_events)]
        exact = np.sum(numbers + gammaln(counts + 1) - counts * np.log(means)) + np.log(rates).sum()
        assert_allclose(score, exact, atol=1e-5)


def rescaling_p_value(model, paths):
    """Each component's paths are laid end to end on the clock of its compensator."""
    rescaled, gaps = at_events(model, paths).compensators, []
    totals = np.array([model.compensator(path, path.end_times)[0] for path in paths])
    rescaled = rescaled + (totals.cumsum(axis=0) - totals)[paths.owners, paths.kinds]
    for kind in range(paths.n_components):
        gaps.append(np.diff(rescaled[paths.kinds == kind]))
    return stats.kstest(np.concatenate(gaps), "expon").pvalue


def worst_lag_residual(model, path):
    """Events less their compensator, as a z-score, by pair and lag since the source's last event."""
    lists, worst = path.to_lists()[0], 0.0
    for source in lists:
        cuts = np.minimum(source[:-1, None] + [0, 0.05, 0.3, 0.65, 1], source[1:, None])
        expected = np.diff(model.compensator(path, cuts).reshape(*cuts.shape, -1), axis=1).sum(axis=0).T
        counts = [np.diff(np.searchsorted(target, cuts, side="right")).sum(axis=0) for target in lists]
        worst = max(worst, np.abs((counts - expected) / np.sqrt(expected)).max())
    return worst


@pytest.mark.parametrize("background", [None, RHYTHM])
def test_a_signed_delayed_model_passes_time_rescaling_and_wrong_ones_fail(background):
    model = replace(SIGNED, background=background)
    paths = model.simulate(2, 2000, seed=1)
    assert rescaling_p_value(model, paths) > 0.01
    assert rescaling_p_value(replace(model, adjacency=np.maximum(model.adjacency, 0)), paths) < 1e-4
    # The gaps hardly notice a wrong delay, so each lag is looked at too.
    assert worst_lag_residual(model, paths[0]) < 4
    assert worst_lag_residual(replace(model, kernels=hz.Terms()), paths[0]) > 8


def test_simulated_gains_have_their_variances():
    model = hz.HawkesModel([2, 2], np.zeros((2, 2)), None, hz.Background(gain_sd=0.3, own_gain_sd=0.4))
    common, both = 0.3**2, (1 + 0.3**2) * (1 + 0.4**2) - 1
    expected = 10 * np.eye(2) + 10**2 * np.array([[both, common], [common, both]])
    assert_allclose(np.cov(model.simulate(8000, 5).counts().T), expected, atol=2.5)
