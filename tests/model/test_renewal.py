"""Models in which each event ends the effects of the earlier ones."""

import io
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import hawkesviz as hz
from hawkesviz.model import features
from hawkesviz.model.correlogram import correlograms, exposures
from hawkesviz.model.points import event_points
from tests import naive
from tests.model.examples import randoms, some_terms, whole_or_cut
from tests.model.test_features import events_and_probes

# After 0 comes 1, with a delay; after 1 comes 0 or 1.
TURNS = hz.HawkesModel(
    [0.02, 0.01], [[0, 6], [8, 3]], 0.5, kernels=hz.Terms([1], [0], 1, 2.0, 4), renewal=True
)


def turns(paths, owner):
    """The start, end and kind of each event's turn, on the clock of one path."""
    whole, recording, start = paths, owner, 0
    if paths.cut is not None:
        whole, recording, start = paths.cut.recordings, paths.cut.sources[owner], paths.cut.starts[owner]
    own = whole[recording]
    return own.times - start, np.r_[own.times[1:] - start, np.inf][: own.n_events], own.kinds


@pytest.mark.parametrize("integrated", [False, True])
@given(random=randoms)
def test_features_come_from_the_latest_event(random, integrated):
    paths = replace(whole_or_cut(random), renewal=True)
    terms, points = some_terms(random, paths.n_components, 0.1), events_and_probes(random, paths)
    expected = np.zeros(len(points.times))
    for point, (owner, now, target, _) in enumerate(zip(*points, strict=True)):
        starts, ends, kinds = turns(paths, owner)
        for term in np.flatnonzero(terms.targets == target):
            law = naive.lag_law(terms.means[term], terms.rises[term], terms.falls[term])
            begun = (starts < now - 1e-12) & ((kinds == terms.sources[term]) | (terms.sources[term] < 0))
            lags = (np.minimum(ends, now) - starts)[begun]
            values = law.cdf(lags) if integrated else law.pdf(lags) * (ends[begun] > now - 1e-12)
            expected[point] += terms.weights[term] * values.sum()
    found = features.features(paths, points, terms, np.zeros(len(terms), int), 1, integrated)
    assert_allclose(found[:, 0], expected, rtol=1e-3, atol=1e-3)


def test_correlograms_count_the_latest_event():
    paths, edges = replace(TURNS.simulate(3, 40), renewal=True), np.array([0, 0.1, 0.5, 2, 30])
    points, weights = event_points(paths), np.ones((paths.n_events, 2))
    counts, exposed = np.zeros((2, 4, 2)), np.zeros((4, 2))
    for owner in range(3):
        starts, ends, kinds = turns(paths, owner)
        for index, (low, high) in enumerate(pairwise(edges)):
            np.add.at(exposed[index], kinds, (np.minimum(ends, 40) - starts).clip(low, high) - low)
            inside = (low < np.diff(starts)) & (np.diff(starts) <= high)
            np.add.at(counts[:, index], (kinds[1:], kinds[:-1]), inside)
    assert_allclose(correlograms(paths, points, points.targets, 2, weights, edges)[:, 0], counts)
    assert_allclose(exposures(paths, edges), exposed)


def test_simulations_follow_the_intensity():
    paths = TURNS.simulate(200, 100)
    spent = np.sum([TURNS.compensator(path, [100])[0] for path in paths], axis=0)
    assert np.abs(paths.counts().sum(axis=0) - spent).max() < 3.5 * np.sqrt(spent.max())
    assert hz.goodness_of_fit(TURNS, paths).pvalue > 0.001
    assert hz.goodness_of_fit(replace(TURNS, adjacency=TURNS.adjacency * 1.2), paths).pvalue < 0.001


def test_a_forecast_and_a_parent_heed_only_the_latest_event():
    path = hz.Paths.from_lists([[[9.5], [8.0, 9.0]]], 10)
    lags = np.linspace(0, 3, 3001)
    rates = TURNS.intensity(replace(path, end_times=np.array([13.0])), 10 + lags)
    chances = np.trapezoid(rates * np.exp(-rates.sum(axis=1).cumsum() / 1000)[:, None], lags, axis=0)
    kinds = hz.forecast(TURNS, path, horizon=3, n_samples=4000).next_kinds
    assert_allclose([(kinds == 0).mean(), (kinds == 1).mean()], chances, atol=0.015)
    assert hz.attribute(TURNS, path).to_frame().parent.tolist()[1:] == [0, 1]


def test_a_saved_model_renews_and_a_negative_edge_is_refused():
    file, paths = io.BytesIO(), TURNS.simulate(3, 20)
    hz.save(TURNS, file)
    assert_allclose(hz.load(file.getvalue()).log_likelihood(paths), TURNS.log_likelihood(paths))
    with pytest.raises(ValueError, match="only positive edges"):
        replace(TURNS, adjacency=-TURNS.adjacency)
