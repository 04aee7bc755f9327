"""The causes and the parents of events."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hawkesviz as hz
from tests import futures
from tests.evaluation.test_forecasting import CHAIN, RICH


@pytest.mark.parametrize("seed", range(3))
def test_chances_and_parents_are_those_of_the_sum_over_all_pairs(seed):
    model = replace(RICH, background=None)
    path, terms = model.simulate(1, 60, seed), model.process.terms
    strengths = np.c_[model.marks.strengths(path.marks, path.kinds)]
    sent = np.where(terms.sources == -1, 1, strengths * (path.kinds[:, None] == terms.sources))
    received = (path.kinds[:, None] == terms.targets) * np.maximum(terms.weights, 0)
    added = terms.densities(np.subtract.outer(path.times, path.times)) * sent * received[:, None]
    added *= np.tri(path.n_events, k=-1)[..., None]  # children by parents by terms
    edges, shared = (
        added[..., : len(model.edges)].sum(axis=2),
        added[..., len(model.edges) :].sum(axis=(1, 2)),
    )
    total = model.baseline[path.kinds] + shared + edges.sum(axis=1)

    found = hz.attribute(model, path)
    assert_allclose(found.unprompted, model.baseline[path.kinds] / total, atol=1e-3)
    assert_allclose(found.shared, shared / total, atol=1e-3)
    assert_allclose(found.triggered, edges.sum(axis=1) / total, atol=1e-3)
    assert_allclose(found.parent_probabilities, edges.max(axis=1) / total, atol=1e-3)
    likely = found.parent_probabilities > 0.01
    assert_array_equal(found.parents[likely], edges.argmax(axis=1)[likely])
    event = found.triggered.argmax()
    best = found.parents_of(event, 2)
    assert_allclose(best["probability"], np.sort(edges[event])[::-1][: len(best)] / total[event], atol=1e-3)
    times = np.linspace(30, 60, 7)
    rates = found.rates(times)[["unprompted", "shared", "triggered"]].sum(axis=1)
    assert_allclose(rates, model.intensity(path, times).sum(axis=1), rtol=1e-3)


def test_parents_are_right_as_often_as_they_are_said_to_be():
    paths, true = futures.family_tree(np.random.default_rng(1), 4, 12_000, slope=0.5)
    found = hz.attribute(hz.HawkesNetwork().fit(paths), paths)
    chosen = (found.parent_probabilities >= 0.7) & (found.parent_probabilities <= 0.9)
    assert chosen.sum() > 500
    assert (found.parents == true)[chosen].mean() == pytest.approx(
        found.parent_probabilities[chosen].mean(), abs=0.05
    )
    lower, upper = found.triggered_interval
    assert lower < (true >= 0).mean() < upper < lower + 0.08


def test_under_renewal_each_event_follows_from_the_last():
    paths = futures.rounds(np.random.default_rng(0), 4, 3000).paths
    found = hz.attribute(hz.HawkesNetwork().fit(paths), paths)
    assert (found.parents == np.arange(-1, 2999)).mean() > 0.99
    assert (
        found.triggered_share > 0.97 and 0.9 < found.triggered_interval[0] < found.triggered_interval[1] == 1
    )
    assert found.parents_of(100).index.tolist() == [99] and found.parents_of(100)["probability"][99] <= 1


def test_cascades_join_events_to_their_roots():
    model = hz.HawkesModel(0.01, [[0, 0], [0.5, 0.5]], 2)
    found = hz.attribute(model, hz.Paths.from_lists([[[1, 50], [1.2, 3, 30, 50.1]], [[], [0.1]]], 60))
    assert found.roots.tolist() == [0, 0, 0, 3, 4, 4, 6] and found.parents[[1, 2, 5, 6]].tolist() == [
        0,
        1,
        4,
        -1,
    ]
    assert found.cascades()["size"].to_dict() == {0: 3, 4: 2}
    assert found.cascade(2)["time"].tolist() == [1, 1.2, 3]


def test_windows_of_a_recording_find_parents_across_their_edges():
    table = CHAIN.simulate(1, 200).to_frame()
    whole, cut = (hz.attribute(CHAIN, hz.read_events(table, end_time=200, window=size)) for size in (None, 2))
    assert_allclose(cut.triggered, whole.triggered, atol=1e-6)
    assert_array_equal(cut.parents, whole.parents)


def test_bad_input_is_refused():
    found = hz.attribute(CHAIN, CHAIN.simulate(1, 5))
    calls = {
        "no events": lambda: hz.attribute(CHAIN, hz.Paths.from_lists([[[], []]], 1)),
        "Expected a Hawkes model": lambda: hz.attribute("model", found.paths),
        "`event` must be": lambda: found.cascade(len(found)),
        "within the path's window": lambda: found.rates([6]),
    }
    for message, call in calls.items():
        with pytest.raises(ValueError, match=message):
            call()
