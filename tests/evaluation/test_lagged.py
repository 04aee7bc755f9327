from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import hawkesviz as hz
from hawkesviz.evaluation import lagged
from hawkesviz.model.points import event_points, history, merge, probes


@given(st.integers(0, 999), st.sampled_from([0.0, 0.3, 1e9]), st.sampled_from([7, 1000]))
def test_the_sums_are_those_of_counting_at_each_point(seed, sparse, stretch):
    random, edges = np.random.default_rng(seed), np.array([0, 1, 2, 8, 32]) / 16
    times = random.integers(64, size=60) / 16  # with ties, and lags that fall on the edges
    paths = hz.Paths.from_events(
        random.choice([0, 2], 60), random.integers(3, size=60), times, [4] * 4, "abc"
    )
    controls = probes(random.integers(4, size=20), random.uniform(0, 4, 20), random.integers(3, size=20))
    points = merge(event_points(paths), controls)[0]
    weights, shares = random.random(80) * ~points.observed, random.random(80)
    expected = np.zeros((4, 3, 4, 3))
    for owner, time, target, is_event, weight, share in zip(*points, weights, shares, strict=True):
        for source, train in enumerate(paths[owner].to_lists()[0]):
            n = np.diff(((time - train)[:, None] <= edges).sum(axis=0))
            expected[:, target, :, source] += [is_event * n, weight * n, share * n, share * n**2]
    weighted = lagged.Weighted(points.targets, points.observed * 1.0, weights, shares)
    with patch.multiple(lagged, SPARSE=sparse, STRETCH=stretch):
        assert_allclose(lagged.lagged_sums(history(paths, points), weighted, edges, 3, 3), expected)
