"""The recommended estimators: quick versions of benchmarks/accuracy.py."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score

import hawkesviz as hz
from benchmarks.common import beds
from hawkesviz import work
from tests import networks
from tests.scoring import against_the_paper


def totals(cells, **options):
    runs = work.parallel(
        lambda cell: against_the_paper(*cell[1], seed=cell[0], n_test=2000, **options), enumerate(cells)
    )
    return pd.DataFrame(runs).sum()


def test_it_halves_the_papers_excess_error():
    total = totals([(hz.scenario(number, size), 600) for number in (1, 2) for size in (10, 25)] * 2)
    assert total.ours < 0.5 * min(total.PI, total.ERMLR)
    assert total["our Hamming"] < 0.25 * total["Lasso Hamming"]
    assert total["our l2"] < 0.6 * total["Lasso l2"]


def test_it_does_as_well_on_other_networks_and_its_intervals_cover():
    truths = [networks.mixture(family, 100) for family in networks.FAMILIES]
    total = totals([(truth, 120 * len(truth.models)) for truth in truths])
    assert total.ours < 0.65 * min(total.PI, total.ERMLR)
    assert 0.85 < total.covered / total.edges < 0.95


def test_large_strong_blocks_are_not_taken_for_shared_activity(shared_data):
    truth = beds()[1, 50]
    fitted = hz.HawkesClassifier().fit(truth.simulate(600, 5, [7000, 0]))
    assert fitted.support_[np.array([model.adjacency > 0 for model in truth.models])].mean() > 0.9


@pytest.mark.parametrize("case", networks.CONFOUNDERS)
@pytest.mark.parametrize("n_edges", [0, 15])
def test_the_background_is_not_taken_for_edges(case, n_edges):
    model = networks.confounded(case, n_edges, seed=50)
    fitted, true = hz.HawkesNetwork().fit(model.simulate(400, 5, seed=50)), model.adjacency > 0
    assert fitted.support_[~true].mean() <= 0.02
    assert fitted.support_[true].sum() >= 0.9 * n_edges
    assert fitted.model_.background.gain_sd == pytest.approx(model.background.gain_sd, abs=0.08)


def test_the_fitted_background_is_the_true_one_and_can_be_simulated():
    model = networks.confounded("both", 15, seed=1)
    paths = model.simulate(400, 5)
    fitted, times = hz.HawkesNetwork().fit(paths).model_, np.linspace(0, 5, 11)
    assert_allclose(fitted.background_rates(times).mean(axis=0), model.background_rates(times)[0], rtol=0.15)
    assert fitted.simulate(4000, 5).n_events / 10 == pytest.approx(paths.n_events, rel=0.04)


def test_nothing_is_added_where_the_plain_model_is_right():
    fitted = hz.HawkesClassifier().fit(hz.scenario(1, 10).simulate(300, 5))
    assert [model.background for model in fitted.model_.models] == [None] * 3
    assert fitted.blend_.summaries is None
    lower, upper = np.moveaxis(fitted.adjacency_interval_, -1, 0)
    assert ((lower <= fitted.adjacency_) & (fitted.adjacency_ <= upper)).all()
    assert np.array_equal(fitted.support_, fitted.edge_probability_ > 0.5)


def test_counts_rescue_data_that_no_hawkes_model_describes():
    def rhythms(seed):
        """Evenly spaced events. Class 0 has both components quick or both slow; class 1, one of each."""
        random = np.random.default_rng(seed)
        quick = random.integers(0, 2, (200, 2))
        lists = [[np.arange(random.random(), 10, 1 / (1 + 2 * own)) for own in pair] for pair in quick]
        return hz.Paths.from_lists(lists, 10, quick.sum(axis=1) % 2)

    assert hz.HawkesClassifier().fit(rhythms(0)).score(rhythms(1)) > 0.97


def test_it_beats_counts_on_passes(shared_data):
    paths = hz.read_events(
        shared_data / "events/pass_zones.csv", trials=shared_data / "events/pass_zones.trials.csv"
    )
    ours, counts = (
        1
        - cross_val_score(method, data, paths.labels, groups=paths.groups, cv=StratifiedGroupKFold(2)).mean()
        for method, data in (
            (hz.HawkesClassifier(), paths),
            (RandomForestClassifier(random_state=0), paths.counts()),
        )
    )
    assert ours < 0.85 * counts


def test_too_many_components_are_refused_at_once():
    paths = hz.Paths.from_lists([[[1]]] * 8, 2, labels=[0, 1, 2, 3] * 2)
    with pytest.raises(ValueError, match="limit is 1732 components"):
        hz.HawkesClassifier().fit(replace(paths, components=[str(name) for name in range(1800)]))


def test_a_small_network_does_not_fill_with_faint_edges():
    ring = 0.5 * np.roll(np.eye(3), 1, axis=0)
    truth = hz.HawkesMixture([hz.HawkesModel(0.5, matrix, 3) for matrix in (ring, ring.T)])
    supports = np.array(
        [hz.HawkesClassifier(3).fit(truth.simulate(60, 10, seed)).support_ for seed in range(8)]
    )
    assert (supports != np.array([ring, ring.T]).astype(bool)).mean() < 0.03


def test_a_kernel_far_quicker_than_the_rates():
    model = hz.HawkesModel([1, 0.5, 1e-3, 2], 0.5 * np.eye(4, k=1), 1e7)
    fitted = hz.HawkesNetwork(1e7).fit(model.simulate(20, 500))
    assert np.array_equal(fitted.support_, model.adjacency > 0)
    assert_allclose(fitted.adjacency_, model.adjacency, atol=0.03)


@pytest.mark.parametrize("seed", [506, 514])
def test_many_faint_edges_are_not_taken_for_uneven_gains(seed):
    truth = networks.mixture("dense", seed)
    fitted = hz.HawkesClassifier(3).fit(truth.simulate(100 * len(truth.models), 5, [seed, 0]))
    true, found = ([one.adjacency for one in mixture.models] for mixture in (truth, fitted.posterior_mean_))
    assert np.sum(found) == pytest.approx(np.sum(true), rel=0.1)
    assert fitted.model_.models[0].background is None


def test_probabilities_stay_honest_with_tiny_classes():
    """Two paths a class, and nothing that tells the classes apart."""
    model, surest = hz.HawkesModel(1, 0.3 * np.eye(5, k=1), 3, hz.Background(own_gain_sd=0.5)), []
    for seed in range(6):
        fitted = hz.HawkesClassifier().fit(model.simulate(4, 40, seed), [0, 0, 1, 1])
        surest.append(fitted.predict_proba(model.simulate(40, 40, seed + 100), force=True).max(axis=1))
    assert np.mean(np.array(surest) > 0.95) < 0.1


def test_it_beats_a_forest_on_bursty_counts():
    train, test = (networks.bursty(seed, 500) for seed in (0, 1))
    forest = RandomForestClassifier(200, random_state=0).fit(train.counts(), train.labels)
    assert 1 - hz.HawkesClassifier().fit(train).score(test) < 0.9 * (
        1 - forest.score(test.counts(), test.labels)
    )
