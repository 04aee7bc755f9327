"""The passes over events, against sums over all pairs."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.model import features
from hawkesviz.model.correlogram import correlograms, exposures
from hawkesviz.model.points import event_points, merge, probes
from tests import naive
from tests.model.examples import SHAPES, randoms, some_terms, whole_or_cut

TABLE_ERROR = 1e-4  # of interpolating a shape, as a share of its height


def events_and_probes(random, paths):
    owners = random.integers(len(paths), size=8)
    times = np.r_[0, 1, random.random(6)] * paths.end_times[owners]
    asked = probes(owners, times, random.integers(paths.n_components, size=8))
    return merge(event_points(paths), asked)[0]


@pytest.mark.parametrize(("rise", "fall"), np.unique(SHAPES, axis=0))
def test_a_term_is_a_generalised_gamma_law(rise, fall):
    term, law, lags = hz.Terms([0], [0], 1, 0.7, rise, fall), naive.lag_law(0.7, rise, fall), [0.1, 0.7, 1.2]
    assert_allclose(term.kernel(lags), law.pdf(lags))
    assert_allclose(term.masses(lags)[:, 0], law.cdf(lags))
    assert_allclose(term.median_lag(), law.median(), rtol=1e-4)


@pytest.mark.parametrize("integrated", [False, True])
@given(random=randoms)
def test_features_are_sums_over_the_past(random, integrated):
    paths = whole_or_cut(random)
    terms, points = some_terms(random, paths.n_components, -0.5), events_and_probes(random, paths)
    columns = random.integers(3, size=len(terms))
    expected, slack = np.zeros((2, len(points.times), 3))
    for term, owner in np.ndindex(len(terms), len(paths)):
        own = (points.owners == owner) & (points.targets == terms.targets[term])
        expected[own, columns[term]] += naive.feature(
            paths, owner, points.times[own], terms, term, integrated
        )
        if not terms.exponential[term]:
            slack[own, columns[term]] += TABLE_ERROR / (1 if integrated else terms.means[term])
    found = features.features(paths, points, terms, columns, 3, integrated)
    assert (np.abs(found - expected) <= slack + 1e-9).all()


@given(randoms)
def test_integrals_are_the_mass_that_falls_within_each_path(random):
    paths = whole_or_cut(random)
    terms = some_terms(random, paths.n_components, -0.5)
    expected = np.zeros((len(paths), len(terms)))
    for owner, term in np.ndindex(expected.shape):
        before, after = naive.feature(paths, owner, [0, paths.end_times[owner]], terms, term, integrated=True)
        expected[owner, term] = after - before
    columns = random.integers(2, size=len(terms))
    assert_allclose(
        features.integrals(paths, terms, columns, 2), expected @ np.eye(2)[columns], atol=TABLE_ERROR
    )
    assert_allclose(features.total_integrals(paths, terms), expected.sum(axis=0), atol=TABLE_ERROR)


def test_threads_do_not_change_features(monkeypatch):
    monkeypatch.setattr("hawkesviz.model.points.PARALLEL_POINTS", 0)
    paths, terms = hz.scenario(1, 4).simulate(5, 5), some_terms(np.random.default_rng(0), 4, count=30)
    arguments = paths, event_points(paths), terms, np.arange(30) % 3, 3
    with work.threads(1):
        alone = features.features(*arguments)
    with work.threads(2):
        assert_allclose(features.features(*arguments), alone, rtol=1e-10, atol=1e-30)


# Bins that are all read event by event, that all keep counts, and some of each. Ties fall on edges.
@pytest.mark.parametrize("edges", [[0, 0.01, 0.03], [0, 1.1, 2.3], [0, 0.01, 0.04, 0.25, 0.5, 8]])
@given(random=randoms)
def test_correlograms_and_exposures_count_pairs(random, edges):
    paths = whole_or_cut(random)
    points, size = events_and_probes(random, paths), paths.n_components
    rows, weights = random.integers(-1, 3, len(points.times)), random.normal(size=(len(points.times), 2))
    sums, exposed = np.zeros((3, 2, len(edges) - 1, size)), np.zeros((len(edges) - 1, size))
    for owner, source in np.ndindex(len(paths), size):
        own = (points.owners == owner) & (rows >= 0)
        lags = naive.lags(paths, owner, points.times[own], source)
        ends = naive.lags(paths, owner, [0, paths.end_times[owner]], source)
        for index, (low, high) in enumerate(pairwise(edges)):
            counts = ((lags > low) & (lags <= high)).sum(axis=1)
            sums[:, :, index, source] += np.eye(3)[rows[own]].T @ (counts[:, None] * weights[own])
            exposed[index, source] += np.diff(ends.clip(low, high), axis=0).sum()
    assert_allclose(correlograms(paths, points, rows, 3, weights, np.array(edges)), sums, atol=1e-10)
    assert_allclose(exposures(paths, np.array(edges)), exposed, atol=1e-10)
