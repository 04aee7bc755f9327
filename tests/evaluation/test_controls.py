from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import hawkesviz as hz
from hawkesviz.evaluation.controls import CONTROLS, draw_controls

MARKED = hz.HawkesModel(
    [1, 0.2], [[0, 0.2], [0.9, 0]], 3, kernels=hz.Terms([1], [0], 1, 1.0, 4), marks=hz.Marks(1.5, [0, 0, 2])
)


@pytest.mark.parametrize("model", [MARKED, replace(MARKED, adjacency=MARKED.adjacency * 10, renewal=True)])
def test_controls_are_spread_as_the_intensity_is(model):
    path = model.visible(model.simulate(1, 1000))
    points = draw_controls(model.baseline, model.edges, path, np.array([1]), np.random.default_rng(0))
    assert len(points.times) == pytest.approx(CONTROLS * path.counts()[0, 1], rel=0.1)
    gaps = np.diff(model.compensator(path, np.sort(points.times))[:, 1])
    assert stats.kstest(gaps / gaps.mean(), "expon").pvalue > 0.01


def test_each_class_is_tested_with_its_own_marks():
    mixture = hz.HawkesMixture([replace(MARKED, marks=replace(MARKED.marks, slope=-1.5)), MARKED])
    assert hz.goodness_of_fit(mixture, mixture.simulate(400, 10)).pvalue > 0.01
