from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import logsumexp

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.estimators import design
from tests import naive
from tests.model.examples import at_events

COURSE = hz.Background([0, 0.7, 1.5, 2.5], [1, 4, 0.2, 1])


@pytest.mark.parametrize("background", [None, COURSE])
@given(case=naive.cases())
def test_likelihood_intensity_and_compensator_match_the_definitions(case, background):
    model, paths = replace(case[0], background=background), case[1]
    lists = paths.to_lists()
    expected = [
        naive.log_likelihood(model, path, end) for path, end in zip(lists, paths.end_times, strict=True)
    ]
    assert_allclose(model.log_likelihood(paths), expected, rtol=1e-9)
    times = np.r_[paths.end_times[0], 0, 0.5, 0.501, paths[0].times]
    assert_allclose(
        model.intensity(paths[0], times), [naive.intensity(model, lists[0], t) for t in times], 1e-9
    )
    compensators = [naive.compensator(model, lists[0], t) for t in times]
    assert_allclose(model.compensator(paths[0], times), compensators, atol=1e-9)
    events = zip(paths.owners, paths.times, paths.kinds, strict=True)
    rescaled = [naive.compensator(model, lists[owner], time)[kind] for owner, time, kind in events]
    assert_allclose(at_events(model, paths).compensators, rescaled, atol=1e-9)


@given(naive.cases())
def test_moments_match_quadrature(case):
    model, paths = case
    sums, gram = design.Design(paths, model.decay).moments()
    assert_allclose(sums, naive.event_sums(paths, model.decay)[:, 1:], atol=1e-8)
    assert_allclose(gram, naive.gram(paths, model.decay)[1:, 1:], rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("decay", [0.01, 2.0])
def test_a_long_path_is_the_same_in_many_blocks(monkeypatch, decay):
    monkeypatch.setattr(design, "BLOCK", 1)
    model = hz.HawkesModel([0.5, 0.5], [[0.2, 0.3], [0.3, 0]], decay)
    path = model.simulate(1, 900)
    assert path.counts().min() > 512
    assert_allclose(
        model.log_likelihood(path), naive.log_likelihood(model, path.to_lists()[0], 900), rtol=1e-10
    )
    blocks = list(design.Design(path, decay).blocks(0))
    assert len(blocks) > 2
    lists = path.to_lists()[0]
    expected = [naive.excitation(lists, time, decay) for time in lists[0]]
    assert_allclose(np.concatenate([block for _, block in blocks]), expected, rtol=1e-10, atol=1e-15)


@pytest.mark.parametrize(("weight", "tolerance"), [(0.0, 1e-4), (0.35, 0.05)])
def test_the_gain_filter_agrees_with_integrating_over_the_gain(weight, tolerance):
    model = hz.HawkesModel([1, 2], np.full((2, 2), weight), 3, replace(COURSE, gain_sd=0.5))
    paths, gains = model.simulate(4, 3), np.linspace(0.005, 6, 150)
    prior = stats.gamma.logpdf(gains, 4, scale=0.25) + np.log(gains[1] - gains[0])
    exact = [
        logsumexp(prior + [naive.log_likelihood(model, path, 3, g) for g in gains])
        for path in paths.to_lists()
    ]
    assert_allclose(model.log_likelihood(paths), exact, atol=tolerance)


def test_without_edges_the_likelihood_is_poisson():
    paths = hz.Paths.from_lists([[[0, 1, 1], [5]], [[], []]], 5)
    likelihoods = hz.HawkesModel([2, 3], np.zeros((2, 2)), 3).log_likelihood(paths)
    assert_allclose(likelihoods, [3 * np.log(2) + np.log(3) - 25, -25], rtol=1e-14)


def test_columns_excite_rows():
    model = hz.HawkesModel([1, 1], [[0, 0.5], [0, 0]], 2)
    after_component_1 = model.intensity(hz.Paths.from_lists([[[], [1]]], 2), [1.5])
    assert_allclose(after_component_1, [[1 + np.exp(-1), 1]])


@pytest.mark.parametrize(
    "model",
    [
        hz.scenario(1, 10).models[0],
        hz.scenario(2, 10, decay=0.3, stimulus=0.5, gain_sd=0.6).models[1],
        hz.HawkesModel([1, 0], [[0.6, 0.9], [0.5, 0.3]], 1.0),
        hz.HawkesModel([1, 2], [[0, 0.5], [0.2, 0]], 3, hz.Background([0, 1, 2], [[0, 1, 0], [3, 0, 1]])),
    ],
)
def test_simulated_counts_match_the_exact_means(model):
    counts = model.simulate(20_000, 5, seed=1).counts()
    errors = counts.std(axis=0) / np.sqrt(len(counts))
    assert (np.abs(counts.mean(axis=0) - model.expected_counts(5)) < 4 * errors).all()


def test_the_exact_mean_of_one_component():
    exact = 2 * 5 / 0.5 - 2 * 0.5 / (3 * 0.25) * (1 - np.exp(-3 * 0.5 * 5))
    assert_allclose(hz.HawkesModel(2, [[0.5]], 3).expected_counts(5), exact)


def test_simulated_times_rescale_to_a_unit_poisson_process():
    model = hz.scenario(2, 10).models[0]
    path = model.simulate(1, 3000, seed=2)
    rescaled = at_events(model, path).compensators
    gaps = np.concatenate([np.diff(rescaled[path.kinds == mark]) for mark in range(10)])
    assert stats.kstest(gaps, "expon").pvalue > 0.01


def test_a_seed_fixes_the_paths_whatever_the_threads_or_their_number():
    truth = hz.scenario(1, 10)
    with work.threads(1):
        few = truth.simulate(200, 5, seed=3)
    many = truth.simulate(700, 5, seed=3)[:200]
    assert np.array_equal(few.times, many.times)
    assert np.array_equal(few.labels, many.labels)
    assert few.times[0] != truth.simulate(200, 5, seed=4).times[0]


def test_parents_are_earlier_events_along_edges():
    model = hz.HawkesModel([1, 1], [[0, 0.9], [0, 0]], 3)
    path, parents = model.genealogy(50)
    children = np.flatnonzero(parents >= 0)
    assert len(children) > 20
    assert (parents[children] < children).all()
    assert (set(path.kinds[children]), set(path.kinds[parents[children]])) == ({0}, {1})


@pytest.mark.parametrize(("end_time", "amount"), [(6, r"[\d,]{11,}"), (1000, "over 1e300")])
def test_an_explosion_is_refused_with_its_size(end_time, amount):
    with pytest.raises(ValueError, match=f"expected to have {amount} events, and the limit is 100,000,000"):
        hz.HawkesModel(1, [[2.0]], 3).simulate(10, end_time)


@pytest.mark.parametrize(
    "bad",
    [
        {"decay": 0},
        {"decay": "3"},
        {"baseline": [-1, 1]},
        {"baseline": [1, 1, 1]},
        {"kernels": hz.Terms([0], [2])},
        {"kernels": hz.Terms([0], [1], weights=0.5)},
        {"shared": hz.Terms([0], [-2])},
        {"adjacency": [[0, np.nan], [0, 0]]},
        {"adjacency": [[0, 1]]},
        {"background": hz.Background([0, 1], np.ones((3, 2)))},
        {"components": ["a"]},
    ],
)
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=f"^{next(iter(bad))}"):
        hz.HawkesModel(**{"baseline": [1, 1], "adjacency": np.zeros((2, 2)), "decay": 1} | bad)


def test_a_large_sample_is_the_sum_of_its_pieces():
    model = hz.scenario(1, 10).models[0]
    paths = model.simulate(4000, 5)
    whole, pieces = (
        design.Design(paths, 3.0),
        [design.Design(paths[i : i + 500], 3.0) for i in range(0, 4000, 500)],
    )
    assert_allclose(whole.moments(), np.sum([piece.moments() for piece in pieces], axis=0), rtol=1e-10)
    scores = np.concatenate([model.log_likelihood(piece.paths) for piece in pieces])
    assert_allclose(model.log_likelihood(paths), scores, rtol=1e-12)


def test_too_many_paths_by_components_are_refused():
    with pytest.raises(ValueError, match="product is 250,000,000"):
        hz.scenario(1, 200).simulate(2_000_000, 1e-6)
    with pytest.raises(ValueError, match="product is 250,000,000"):
        hz.Paths.from_events([0], [0], [0.5], np.ones(200_000), range(2000))
