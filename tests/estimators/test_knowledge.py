"""The recommended fit with marks, inputs and forbidden edges, and on a network that needs the sieve."""

from dataclasses import replace

import numpy as np
import pytest

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.estimators.discriminative import Summaries
from hawkesviz.estimators.pooled.renewal import renewal_log_likelihood
from hawkesviz.model.hawkes import as_seen
from tests import cases


def shocks(random, slope):
    """Two components whose events have exponential magnitudes, and offspring by exp(slope × magnitude)."""
    weights, end = np.array([[0.4, 0], [0.3, 0]]), 4000
    times, kinds = cases.poisson(random, np.ones(2), end)
    found = []
    while len(times):
        marks = random.exponential(0.4, len(times))
        found.append((times, kinds, marks))
        counts = random.poisson(weights[:, kinds] * np.exp(slope * marks) * (1 - 0.4 * slope))
        kinds, parents = (index.ravel().repeat(counts.ravel()) for index in np.indices(counts.shape))
        times = times[parents] + random.exponential(0.1, len(parents))
        times, kinds = times[times < end], kinds[times < end]
    times, kinds, marks = map(np.concatenate, zip(*found, strict=True))
    return cases.as_paths([(times, kinds)], end, 2, marks=marks), weights


@pytest.mark.parametrize("slope", [1.2, 0, -1])
def test_the_effect_of_marks_is_learnt_and_may_be_none(slope):
    paths, weights = shocks(np.random.default_rng(3), slope)
    fit = hz.HawkesNetwork().fit(paths)
    assert fit.model_.marks.slope == pytest.approx(slope, rel=0.15)
    assert fit.adjacency_ == pytest.approx(weights, abs=0.04)
    rescaled = hz.HawkesNetwork().fit(replace(paths, marks=1000 * paths.marks + 5))
    assert rescaled.model_.marks.slope == pytest.approx(fit.model_.marks.slope / 1000, rel=1e-3)


def stimulated(random, onsets):
    """Trials in which component 0 comes at the `onsets` and excites 1, which excites 2."""
    weights, found = np.array([[0, 0, 0], [0.8, 0, 0], [0, 0.4, 0]]), []
    for _ in range(300):
        (times, kinds), given = cases.poisson(random, np.array([0, 1, 1]), 10.0), onsets()
        first = np.r_[given, times], np.r_[np.zeros(len(given), int), kinds]
        found.append(cases.descend(random, *first, weights, cases.exponential_delays(random, 0.2), 10.0))
    return cases.as_paths(found, 10.0, 3), weights


@pytest.mark.parametrize("jitter", [2.0, 0.0])
def test_an_input_gets_its_edges_even_if_it_always_comes_at_the_same_times(jitter):
    random = np.random.default_rng(5)
    paths, weights = stimulated(random, lambda: np.array([2.0, 6.0]) + jitter * random.random(2))
    fit = hz.HawkesNetwork(inputs=["0"]).fit(paths)
    assert fit.model_.inputs == ("0",)
    assert np.array_equal(fit.support_, weights > 0)
    assert fit.adjacency_ == pytest.approx(weights, abs=0.12)


def test_a_classifier_with_marks_or_renewal_sees_new_paths_as_it_saw_its_own():
    paths = shocks(np.random.default_rng(0), 1.2)[0]
    summaries = Summaries.of(paths, hz.HawkesMixture([hz.HawkesModel(1, np.eye(2) / 2, 10)]))
    seen = as_seen(paths, hz.Marks(1.2, paths.marks), renewal=True)
    assert all(map(np.array_equal, summaries(seen), summaries(paths)))


def test_a_forbidden_edge_is_absent_in_every_class():
    paths = hz.HawkesMixture([hz.HawkesModel(1, [[0, w], [0.4, 0]], 3) for w in (0.3, 0.5)]).simulate(200, 5)
    fit = hz.HawkesClassifier(forbidden=[("1", "0")]).fit(paths)
    assert fit.support_[:, 1, 0].all()
    assert not fit.edge_probability_[:, 0, 1].any()
    assert not fit.adjacency_interval_[:, 0, 1].any()
    assert not any(model.adjacency[0, 1] for model in fit.posterior_mean_.models)


def test_the_sieve_finds_a_hubs_many_sources_on_any_number_of_threads():
    random, size = np.random.default_rng(8), 130
    weights = cases.network(random, size, degree=1)
    weights[0, 1:31], weights[:, 0] = 0.25, 0
    paths = cases.recording(random, weights, cases.exponential_delays(random, 0.01), 60_000)
    fit = hz.HawkesNetwork().fit(paths)
    assert fit.support_[weights > 0].mean() > 0.97
    assert fit.support_[weights == 0].sum() < 5
    assert (fit.adjacency_interval_[..., 1] > 0).all()
    with work.threads(1):
        assert np.array_equal(hz.HawkesNetwork().fit(paths).adjacency_, fit.adjacency_)


def test_few_events_of_many_components_are_not_taken_for_one_actors_steps():
    paths = cases.steady(np.random.default_rng(1), 300, 6000).paths
    assert (
        renewal_log_likelihood(paths)
        < hz.HawkesModel(0.8, np.zeros((300, 300)), 1).log_likelihood(paths)[0] + 0.1 * 6000
    )
