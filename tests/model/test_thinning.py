"""Thinning many paths in one call, against one call for each path."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hawkesviz as hz
from hawkesviz.model import thinning


def path_by_path(mixture, ends, seed):
    random, labels, times = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0,))), [], []
    knots, no_history = np.array([0, ends.max()]), (thinning.NO_LEGACY, thinning.NOTHING_ADDED)
    for end in ends:
        labels.append(int(np.searchsorted(mixture.weights.cumsum(), random.random(), side="right")))
        process = mixture.models[labels[-1]].process
        common, own = process.background.gain_sd, process.background.own_gain_sd
        gains = random.gamma(common**-2, common**2) * random.gamma(own**-2, own**2, len(process.baseline))
        gains[~process.explained] = 1
        rates, rules = np.outer(process.baseline, [1, 1]), thinning.rules(process, None)
        weights = process.terms.weights
        times.append(thinning.thin(random, knots, rates, gains, weights, end, *rules, *no_history, 10**6)[0])
    return labels, times


@pytest.mark.parametrize("longest", [1, 2000])  # The long paths end a run before another class does.
@pytest.mark.parametrize("shares", [[1], [4, 1]])
def test_runs_of_paths_draw_what_single_paths_do(shares, longest):
    background = hz.Background(gain_sd=0.4, own_gain_sd=0.7)
    models = [hz.HawkesModel(1, [[0, 0], [0.5, loop]], 3, background, inputs=[0]) for loop in (0.3, -0.3)]
    mixture, ends = hz.HawkesMixture(models[: len(shares)], shares), np.linspace(0.1, 1, 60) * longest
    paths, (labels, times) = mixture.simulate(len(ends), ends, 5), path_by_path(mixture, ends, 5)
    assert_array_equal(paths.labels, labels)
    assert_array_equal(np.diff(paths.offsets), list(map(len, times)))
    assert_allclose(paths.times, np.concatenate(times))
