from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import hawkesviz as hz
from hawkesviz.estimators.erm import Parameters, Risk
from hawkesviz.estimators.folds import assign_folds
from tests import naive

TRUTH = hz.scenario(1, 10)
TRAIN, TEST = TRUTH.simulate(150, 5), TRUTH.simulate(500, 5, seed=1)


@given(naive.cases(min_paths=2))
def test_the_risk_and_its_gradient_match_the_definition(case):
    model, paths = case
    mixture = hz.HawkesMixture([model, replace(model, adjacency=0.7 * model.adjacency.T)], [0.4, 0.6])
    codes, parameters = np.arange(len(paths)) % 2, Parameters(mixture, rate=1.7)
    evaluation = Risk(parameters, paths, codes)(parameters.start)
    assert evaluation.value == pytest.approx(naive.l2_risk(mixture, paths, codes), abs=1e-10)
    direction = parameters.start * np.random.default_rng(0).normal(size=len(parameters.start))
    up, down = (
        naive.l2_risk(parameters.to_mixture(parameters.start + h * direction), paths, codes)
        for h in (1e-6, -1e-6)
    )
    assert evaluation.gradient() @ direction == pytest.approx((up - down) / 2e-6, abs=1e-6)


def test_the_refit_lowers_the_risk_on_the_lassos_support():
    plug_in = hz.PlugInClassifier(3).fit(TRAIN)
    refit = hz.ERMLRClassifier(3, steps=20).fit(TRAIN, lassos=plug_in.lassos_)
    assert refit.lassos_[0] is plug_in.lassos_[0]
    assert not refit.adjacency_[~plug_in.support_].any()
    curve = refit.learning_curve(TRAIN, TEST, steps=[0, 20])
    assert curve.training_risk[1] < curve.training_risk[0]
    assert_allclose(curve.test_error, [1 - plug_in.score(TEST), 1 - refit.score(TEST)])


def test_oes_is_the_truth_on_the_recovered_support():
    oracle = hz.OESClassifier(TRUTH).fit(TRAIN[:12])
    true = np.array([model.adjacency for model in TRUTH.models])
    assert (true[~oracle.support_] > 0).any()
    assert np.array_equal(oracle.adjacency_, true * oracle.support_)


def test_inner_folds_keep_groups_together_and_classes_even():
    codes = np.arange(48) // 2 % 3
    folds = assign_folds(codes, np.arange(48) // 2, 4, None)
    assert np.array_equal(folds[::2], folds[1::2])
    assert (np.bincount(folds * 3 + codes) == 4).all()
