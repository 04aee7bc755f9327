"""The parts of the recommended fit, against finite differences and an exact posterior."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hawkesviz as hz
from hawkesviz.estimators.pooled import propagation
from hawkesviz.estimators.pooled.candidates import Candidates
from hawkesviz.estimators.pooled.expansion import expand
from hawkesviz.estimators.pooled.fitting import fit_posterior
from hawkesviz.estimators.pooled.sample import Sample
from hawkesviz.estimators.pooled.shapes import Dictionary
from hawkesviz.estimators.pooled.state import Parameters, State
from hawkesviz.estimators.wiring import Knowledge


@pytest.mark.parametrize(("sign", "tolerance"), [(1, 0.002), (-1, 0.05)])
def test_the_gradient_matches_finite_differences_of_the_models_likelihood(sign, tolerance):
    background = hz.Background([0, 1, 3], [[1, 3, 1], [2, 1, 1]])
    dictionary = Dictionary(np.r_[0, 0.02 * 2 ** np.arange(0, 8, 0.25)], None)
    bump = np.flatnonzero(~dictionary.exponential & (dictionary.medians > 0.3))[0]
    pairs, shapes = (np.array([0, 0, 1, 1]), np.array([-1, 1, -1, 0])), np.array([40, bump, 40, 30])
    kernels = Candidates.new(pairs, shapes, np.array([1, sign, 1, 1]), np.ones((4, 1)))

    def model(rows, course):
        terms = dictionary.terms(*pairs, shapes, kernels.signs * rows[:, 1:].ravel())[0]
        return hz.HawkesModel(
            rows[:, 0], np.zeros((2, 2)), None, replace(background, course=course), shared=terms
        )

    rows = np.array([[1, 0.1, 0.4], [2, 0.1, 0.3]])
    paths = model(1.5 * rows, background.course[::-1]).simulate(300, np.linspace(2, 4, 300))
    state = State(
        Sample(paths, background, dictionary, kernels, np.ones((2, 3)), background.course),
        Parameters(np.zeros(2), rows, background.course),
    )
    gradient = expand(state, np.zeros(2, bool)).gradient[:, 2:] * state.quadrature_noise[:, None]
    slopes, start = np.zeros((2, 6)), model(rows, background.course).log_likelihood(paths).sum()
    for place in np.ndindex(slopes.shape):
        step = np.zeros((2, 6))
        step[place] = 1e-6
        moved = model(rows + step[:, :3], background.course * np.exp(step[:, 3:]))
        slopes[place] = (moved.log_likelihood(paths).sum() - start) / 1e-6
    assert_allclose(gradient, slopes, atol=tolerance * np.abs(slopes).max())


@pytest.mark.parametrize("seed", range(4))
def test_propagation_is_near_the_exact_posterior_of_a_tiny_problem(seed):
    """The first target's baseline and two edges, summed over the whole grid under the learnt priors."""
    paths = hz.HawkesModel([1, 1], [[0.2, 0.25], [0.3, 0]], 3).simulate(1, 150, seed)
    posterior = fit_posterior(paths, np.zeros(1, int), 3.0, 0.0, Knowledge.of(paths.components))
    priors, sizes = posterior.propagation, propagation.SIZES.values
    baselines = priors.baseline_prior.grid.values
    blank = np.ones((1, 1, len(baselines))), np.zeros((1, 1), int), np.ones(1)
    baseline_law = priors.baseline_prior.posterior(*blank, learn=False)
    blank = np.ones((1, 2, len(sizes))), priors.contexts[:, 0], np.ones(2)
    edge_laws = priors.edge_prior.posterior(*blank, learn=False)[0]
    credence = priors.credence(posterior.screen.errors)[0, :2]
    edge_laws[:, 1:] *= credence * np.exp(posterior.screen.log_occam[0, :2, None])

    first, second = paths.to_lists()[0]
    lags = [np.subtract.outer(first, source) for source in (first, second)]
    features = [np.where(own > 0, 3 * np.exp(-3 * np.abs(own)), 0).sum(axis=1) for own in lags]
    integrals = [-np.expm1(-3 * (150 - source)).sum() for source in (first, second)]
    triggered = sizes[:, None, None] * features[0] + sizes[:, None] * features[1]
    logs = np.array([np.log(level + triggered + 1e-300).sum(axis=-1) - 150 * level for level in baselines])
    logs -= sizes[:, None] * integrals[0] + sizes * integrals[1]
    joint = np.exp(logs - logs.max()) * np.einsum("b,i,j->bij", baseline_law[0, 0], *edge_laws)
    exact = np.array([joint.sum(axis=(0, 2)), joint.sum(axis=(0, 1))]) / joint.sum()

    found = posterior.marginals.pairs[np.arange(2)]
    means, variances = (moment[0] for moment in found.moments())
    assert_allclose(found.weights[0, :, 0], exact[:, 0], atol=0.1)
    assert_allclose(means, exact @ sizes, atol=0.025)
    assert_allclose(np.sqrt(variances), np.sqrt(exact @ sizes**2 - (exact @ sizes) ** 2), atol=0.02)
