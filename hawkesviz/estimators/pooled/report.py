"""What a posterior says of each edge: its probability, its weight and an interval."""

from functools import partial
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.pooled.candidates import Candidates
from hawkesviz.estimators.pooled.evidence import NEGLIGIBLE
from hawkesviz.estimators.pooled.models import class_model, weights_of
from hawkesviz.estimators.pooled.posterior import Posterior
from hawkesviz.estimators.pooled.propagation import SIZES
from hawkesviz.estimators.pooled.roles import Roles, roles_of
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.kernels import Terms
from hawkesviz.model.link import link

SURE = 0.95  # A less likely edge may also be too faint to measure, so its interval starts at 0.
# The relative error of a weight from the dictionary having only a shape near the true one. Exponentials lie
# close together, but a kernel of any other form is seldom exactly a gamma law.
EXPONENTIAL_ERROR, SHAPE_ERROR = 0.02, 0.05


class Findings(NamedTuple):
    """Of one class. Matrices are [target, source]."""

    model: HawkesModel
    effects: (
        Terms  # the edges' kernels as events added or prevented, which inhibition makes less than the model's
    )
    probability: np.ndarray
    interval: np.ndarray
    common_cause: np.ndarray
    shared_share: float


def findings(posterior: Posterior) -> list[Findings]:
    roles = roles_of(posterior)
    return work.parallel(partial(_findings, posterior, roles), range(len(posterior.paths)))


def _findings(posterior: Posterior, roles: Roles, code: int) -> Findings:
    kernels, size, is_edge = posterior.candidates, len(posterior.units), ~roles.shared
    # A component that never fires in a class says nothing of its edges there, whatever the prior expects.
    fires = np.r_[posterior.counts[code] > 0, True]
    chances = kernels.probabilities[:, code] * fires[kernels.targets] * fires[kernels.sources]
    sizes = posterior.marginals.kernels.if_positive().moments()[0][code] * (chances > 0.5)
    scales, reported = weights_of(posterior, np.ones((len(kernels), 1)))[:, 0], is_edge & (chances > 0.5)

    # The baseline takes over the events of the kernels that are left out, so that mean rates are kept.
    rates = posterior.samples[code].integrals[kernels.targets, kernels.slots] / posterior.durations[code]
    left_out = np.bincount(kernels.targets, (kernels.sizes[:, code] - sizes) * rates, size)
    baseline = posterior.parameters.rows[code, :, 0]
    model = class_model(
        posterior, code, sizes * scales, is_edge, np.maximum(baseline + left_out, baseline / 2)
    )

    # Pairs that were only screened are not reported, and shared activity is no evidence of an edge.
    listed = posterior.screen.shortlist
    probability = listed.matrix(np.minimum(1 - posterior.marginals.pairs.weights[code, :, 0], 0.5))
    probability[kernels[~kernels.of_population].pairs] = 0
    np.maximum.at(probability, kernels[is_edge].pairs, chances[is_edge])
    probability = np.clip(probability, 0, 1) * np.outer(fires[:-1], fires[:-1]) * posterior.knowledge.allowed

    # An edge's effect is what gets through the link, plus the events that a coarse clock put before their
    # cause.
    edges, totals = kernels[reported], np.zeros((size, size))
    scales = scales * _efficiency(posterior, code)
    np.add.at(totals, edges.pairs, (sizes * scales)[reported])
    swapped = listed.matrix(posterior.search.survey.swapped[code])
    scales[reported] *= (1 + swapped / np.where(totals > 0, totals, np.inf))[edges.pairs]
    shapes = edges.shapes
    if posterior.renewal:
        shapes, lasting = _interrupted(posterior, code, edges)
        scales[reported] *= lasting
    effects = posterior.dictionary.terms(*edges.pairs, shapes, (sizes * scales)[reported])[0]

    interval, common_cause = _missed(posterior, code, effects), np.zeros((size, size), bool)
    _measure(posterior, code, np.flatnonzero(reported), scales, probability > SURE, interval)
    common_cause[kernels[reported & roles.common_cause].pairs] = True
    return Findings(
        model, effects, probability, interval, common_cause, _shared_share(posterior, roles, code)
    )


def _measure(
    posterior: Posterior,
    code: int,
    reported: np.ndarray,
    scales: np.ndarray,
    sure: np.ndarray,
    interval: np.ndarray,
) -> None:
    """Fill in the edges' intervals. A pair's strongest kernel gives the form, and all give the width."""
    kernels, present = posterior.candidates, posterior.marginals.kernels.if_positive()
    means, variances = (moment[code] for moment in present.moments())
    central = np.array([present.quantile(0.05)[code], present.quantile(0.95)[code]])
    one_sided, weights = present.quantile(0.9)[code], means * scales
    misfit = np.where(posterior.dictionary.exponential[kernels.shapes], EXPONENTIAL_ERROR, SHAPE_ERROR)
    # With a given decay, the shape is the user's choice.
    errors = np.hypot(kernels.shape_error, 0 if posterior.dictionary.fixed else misfit) * weights
    for pair, indices in groupby(reported, lambda index: (kernels.targets[index], kernels.sources[index])):
        own = np.array(list(indices))
        strongest, slots, weight = (
            own[np.abs(weights[own]).argmax()],
            1 + kernels.slots[own],
            weights[own].sum(),
        )
        variance = alone = scales[strongest] ** 2 * variances[strongest] + 1e-300
        if len(own) > 1:
            covariance = posterior.marginals.covariances[code, pair[0]][np.ix_(slots, slots)]
            variance = scales[own] @ covariance @ scales[own] * kernels.inflation[own, code].mean()
        stretch = scales[strongest] * np.sqrt((variance + errors[own] @ errors[own]) / alone)
        ends = weight + (central[:, strongest] - means[strongest]) * stretch
        if not sure[pair]:
            ends = np.array([0, weight + (one_sided[strongest] - means[strongest]) * stretch])
        interval[pair] = min(*ends, weight - 1e-12 * abs(weight)), max(*ends, weight + 1e-12 * abs(weight))


def _missed(posterior: Posterior, code: int, effects: Terms) -> np.ndarray:
    """For each pair, the weights within which 95% of an edge that was missed would lie, whatever its delay.

    An edge can hide where it is slow, so each time scale counts by how well the data leave room for it.
    Inhibition is allowed for if the network has any.
    """
    dictionary, bank = posterior.dictionary, posterior.search.survey.bank
    shapes = dictionary.bank == 0 if dictionary.fixed else slice(None)
    pulls, information = (np.ascontiguousarray(part[code][..., shapes]) for part in bank)
    law, ends = posterior.propagation.edge_prior.sizes_law(), (SIZES.values + SIZES.widths)[1:]
    bounds = np.zeros((*pulls.shape[:2], 2))
    bounds[..., 1] = ends[_upper_points(pulls, information, 1.0, SIZES.values[1:], law)]
    if (effects.weights < 0).any():  # An event can hardly prevent more than one other.
        bounds[..., 0] = -np.minimum(ends[_upper_points(pulls, information, -1.0, SIZES.values[1:], law)], 1)
    return bounds * (posterior.units[:, :-1] * posterior.knowledge.allowed)[..., None]


@njit(cache=True, nogil=True, fastmath=True)
def _upper_points(
    pulls: np.ndarray, information: np.ndarray, sign: float, sizes: np.ndarray, law: np.ndarray
) -> np.ndarray:
    """For each pair, the index of the size below which it has 95% of its posterior over shapes and sizes."""
    points, chances = np.zeros(pulls.shape[:2], np.intp), np.empty(len(sizes))
    logs = np.empty((pulls.shape[2], len(sizes)))
    for pair in np.ndindex(points.shape):
        top = -1e300
        for shape in range(len(logs)):
            pull, curvature = sign * pulls[pair][shape], information[pair][shape] - 1
            for point in range(len(sizes)):
                logs[shape, point] = sizes[point] * (pull - curvature * sizes[point] / 2)
                top = max(top, logs[shape, point])
        chances[:] = 0.0
        for shape in range(len(logs)):
            for point in range(len(sizes)):
                if logs[shape, point] > top - NEGLIGIBLE:
                    chances[point] += np.exp(logs[shape, point] - top)
        below = (chances * law).cumsum()
        points[pair] = np.searchsorted(below, 0.95 * below[-1])
    return points


def _efficiency(posterior: Posterior, code: int) -> np.ndarray:
    """The share of each kernel that gets through the link: its pair adds λ - (λ without that pair)."""
    kernels, sample, state = posterior.candidates, posterior.samples[code], posterior.states[code]
    efficiency = np.ones(len(kernels))
    for target in np.unique(kernels.targets[kernels.signs < 0]):
        own, probes = (
            np.flatnonzero((kernels.targets == target) & ~kernels.of_population),
            sample.points_of(target),
        )
        probes = probes[~sample.points.observed[probes]]
        background, triggered = state.background[probes], state.triggered[probes]
        rates = link(background, triggered)
        features = sample.features.values[sample.features.starts[probes, None] + kernels.slots[own]]
        for start, stop in pairwise(np.r_[np.flatnonzero(kernels.main[own]), len(own)]):
            added = features[:, start:stop] @ kernels.sizes[own[start:stop], code]
            change = rates - link(background, triggered - added)
            slopes = np.where(np.abs(added) > 1e-9 * rates, change / (added + 1e-300), 1).clip(0, 1)
            spans = np.abs(features[:, start:stop]) / sample.densities[probes, None] + 1e-300
            efficiency[own[start:stop]] = slopes @ spans / spans.sum(axis=0)
    return efficiency


def _interrupted(posterior: Posterior, code: int, edges: Candidates) -> tuple[np.ndarray, np.ndarray]:
    """Under renewal: the shape nearest to each kernel as the next event cuts it short, and the share left."""
    dictionary, exposures = posterior.dictionary, posterior.search.survey.sources[code].exposures
    masses = (
        dictionary.densities[edges.shapes]
        * (exposures / (posterior.counts[code, :, None] + 1e-9))[edges.sources]
    )
    affinities = np.sqrt(masses) @ np.sqrt(np.maximum(dictionary.densities, 0) * np.diff(dictionary.edges)).T
    return affinities.argmax(axis=1), masses.sum(axis=1)


def _shared_share(posterior: Posterior, roles: Roles, code: int) -> float:
    """The share of events that the background and shared activity make by lifting a target above its mean."""
    kernels, sample, state = posterior.candidates, posterior.samples[code], posterior.states[code]
    sizes, points = np.zeros(sample.integrals.shape), sample.points
    sizes[kernels.targets, kernels.slots] = kernels.sizes[:, code] * roles.shared
    levels = state.driven.rates + sample.features.weighted(points.targets, sizes).sum(axis=0)
    usual = (state.driven.totals.sum(axis=0) + np.vecdot(sizes, sample.integrals)) / posterior.durations[code]
    rates = np.maximum(link(state.background, state.triggered), levels) + 1e-300
    lifted = np.maximum(levels - usual[points.targets], 0) / rates
    return float(lifted[points.observed].sum() / max(sample.paths.n_events, 1))
