"""Expectation propagation between each row's expanded likelihood and the priors that span rows and classes.

A row is one target's baseline and the sizes of its kernels, in one class. Each coefficient has a site: a
Gaussian that stands in for its prior while the other coefficients of its row are integrated out. Pairs
that are not in the model take part with the likelihood that their screening gave.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz.estimators.pooled.candidates import Candidates
from hawkesviz.estimators.pooled.expansion import Expansion, apply
from hawkesviz.estimators.pooled.grid import Grid, Mixture, cubic_steps
from hawkesviz.estimators.pooled.prior import Prior
from hawkesviz.estimators.pooled.search import Screen
from hawkesviz.estimators.pooled.shortlist import Shortlist

SWEEPS = 3  # that the sites need for one expansion
MAX_SWEEPS = 16  # Faint edges teach the prior slowly, so sweeps go on while their probabilities move
STEADY = 0.002  # by more than this share of their sum.
DAMPING = 0.6
STALE = 2.0  # the most precision that an old site keeps, over that of the new posterior
# Excitation beyond 1 is rare, but a kernel that silences its target can be very deep.
SIZES = Grid(np.r_[cubic_steps(0.001, 1.5, 46), np.geomspace(1.5, 50, 11)[1:]], plausible=1.0)
SHARES = Grid(cubic_steps(0.001, 4, len(SIZES.logs)), plausible=1.0)  # for the population's kernels
FAR = 3.0  # standard errors
FAINTEST = 0.8  # The least size of an edge, in standard errors: anything less could not be told from 0.
# A handful of faint edges look like as many absent ones, and the prior would learn them from noise. So that
# many are not believed: faint sizes are discounted by their share of all, though never wholly.
DISBELIEVED, LEAST_BELIEF = 5.0, 0.3
ALWAYS_POSSIBLE = 0.05  # a size that is allowed however few the data


class Likelihood(NamedTuple):
    """Of single coefficients, with the rest of their rows integrated out. See `Grid.weigh`."""

    origin: np.ndarray
    slope: np.ndarray
    curvature: np.ndarray
    skew: np.ndarray

    def at(self, targets: np.ndarray, columns: np.ndarray) -> "Likelihood":
        return Likelihood(*(part[:, targets, columns] for part in self))


class Marginals(NamedTuple):
    means: np.ndarray  # of the rows
    covariances: np.ndarray
    pairs: Mixture  # the main kernel of every listed pair, whether it is a candidate or not
    kernels: Mixture  # of the candidates


class Listed(NamedTuple):
    """The listed pairs during one run. One more, surely absent, stands for all that the sieve let go."""

    shortlist: Shortlist
    cells: np.ndarray  # the candidates among them
    points: Mixture  # Each sweep renews those of the candidates.
    factors: np.ndarray  # on the candidates' points
    faint: np.ndarray  # a mask of the points
    repeats: np.ndarray


class Propagation:
    """`rates` are each component's mean rate in each class, and `allowed` the pairs that can be edges."""

    def __init__(self, rates: np.ndarray, allowed: np.ndarray) -> None:
        n_classes, size = rates.shape
        # Excitation can make nearly all events, and inhibition can hide most of a baseline.
        self.baseline_prior = Prior(
            Grid(cubic_steps(rates.min() / 200, 4 * rates.max(), 56)), n_classes, False
        )
        self.edge_prior = Prior(SIZES, n_classes, sparse=True)
        # These two are not learnt: they would only hear back what the search and the first rounds put in.
        self.further_prior = Prior(SIZES, n_classes, sparse=True)
        self.population_prior = Prior(SHARES, n_classes, sparse=False)
        self.contexts = np.zeros((n_classes, size, size), np.uint8)
        self.baseline_sites = rates**-2, 1 / rates
        self.rates, self.allowed = rates, allowed
        self.n_faint = np.inf  # the edges under FAR standard errors, in all classes

    def run(
        self,
        rows: np.ndarray,
        expansion: Expansion,
        alone: np.ndarray,
        candidates: Candidates,
        screen: Screen,
        learn: bool,
    ) -> tuple[Marginals, Candidates]:
        """The posterior for the likelihood expanded in `rows`, and the candidates with their new sites."""
        own = slice(None), candidates.targets, 1 + candidates.slots
        precision, shift = np.ones_like(rows), np.zeros_like(rows)
        precision[..., 0], shift[..., 0] = self.baseline_sites
        precision[own], shift[own] = candidates.site_precisions.T, candidates.site_shifts.T
        vaguest = np.full_like(rows, 0.01)
        vaguest[..., 0] = self.rates**-2
        widths = 1 + np.bincount(candidates.targets, minlength=rows.shape[1])
        covariances, slope, curvature = np.zeros(expansion.information.shape), *np.zeros((2, *rows.shape))
        chances, listed = np.zeros(screen.slopes.shape), self._listed(screen, candidates)
        for sweep in range(1, MAX_SWEEPS + 1):
            arrays = (
                rows,
                expansion.gradient,
                expansion.information,
                precision,
                shift,
                covariances,
                slope,
                curvature,
            )
            for of_class in zip(*arrays, strict=True):
                _cavities(widths, *map(np.ascontiguousarray, of_class))
            # What the rest of the row can make up for loses its skew along with its curvature.
            likelihood = Likelihood(
                rows, slope, curvature, expansion.cubes / alone * np.minimum(curvature / alone, 1)
            )
            baselines = self._update(
                self.baseline_prior, Likelihood(*(part[..., 0] for part in likelihood)), learn
            )
            pairs, kernels = self._sizes(likelihood.at(*own[1:]), candidates, listed, learn)
            mean, variance = np.zeros_like(rows), np.ones_like(rows)
            mean[..., 0], variance[..., 0] = baselines.moments()
            mean[own], variance[own] = kernels.moments()
            variance = np.maximum(variance, 1e-4 / (curvature + vaguest))
            # A posterior with two modes can be wider than its likelihood, but a site must stay a Gaussian.
            wanted = np.maximum(1 / variance - curvature, np.maximum(vaguest, 0.3 * curvature))
            # A site that pinned its kernel at 0 would outlast any damping, so it is first loosened.
            kept = np.minimum(STALE * (wanted + curvature) / precision, 1)
            precision *= kept
            shift *= kept
            shift += DAMPING * (mean * (wanted + curvature) - slope - curvature * rows - shift)
            precision += DAMPING * (wanted - precision)
            earlier, chances = chances, 1 - pairs.weights[..., 0]
            moving = learn and np.abs(chances - earlier).sum() > STEADY * (chances.sum() + len(chances))
            if sweep >= SWEEPS and not moving:
                break
        # Until the sites have settled, only the rows' Gaussians keep coefficients that stand in for each
        # other in step.
        for of_class in zip(*arrays, strict=True):
            _cavities(widths, *map(np.ascontiguousarray, of_class))
        mean = np.maximum(rows + apply(covariances, expansion.gradient + shift - precision * rows), mean / 10)
        self.baseline_sites = precision[..., 0], shift[..., 0]
        if learn:
            self.n_faint = pairs.weights.sum(where=listed.faint[:, :-1])
        updated = replace(
            candidates,
            probabilities=1 - kernels.weights[..., 0].T,
            site_precisions=precision[own].T,
            site_shifts=shift[own].T,
        )
        return Marginals(mean, covariances, pairs, kernels), updated

    def _sizes(
        self, likelihood: Likelihood, candidates: Candidates, listed: Listed, learn: bool
    ) -> tuple[Mixture, Mixture]:
        origin, slope, curvature, skew = likelihood
        # Under the link's exponential the curvature fades as an inhibition deepens, which is half the skew.
        skew = np.where(candidates.signs < 0, -np.expm1(-skew * origin / 2) / (origin + 1e-300), skew)
        # Far from the optimum that overshoots, and the rest of the row would follow further at each sweep.
        skew[(candidates.signs < 0) & (slope**2 > FAR**2 * curvature)] = 0
        slope, inflation = slope - curvature * candidates.bias.T, candidates.inflation.T
        likelihood = Likelihood(origin, slope / inflation, curvature / inflation, skew)

        edges = candidates.main & ~candidates.of_population
        pairs = self._pairs(listed, Likelihood(*(part[:, edges] for part in likelihood)), learn)

        kernels = Mixture(*np.zeros((3, *origin.shape, len(SIZES.values))))
        found = [(edges, pairs[listed.cells])]
        further = ~candidates.main & ~candidates.of_population
        for prior, chosen in (
            (self.further_prior, further),
            (self.population_prior, candidates.of_population),
        ):
            if chosen.any():
                own, occam = (
                    Likelihood(*(part[:, chosen] for part in likelihood)),
                    candidates.log_occam[chosen],
                )
                found.append((chosen, self._update(prior, own, False, np.exp(occam.T)[..., None])))
        for chosen, mixture in found:
            kernels.weights[:, chosen], kernels.means[:, chosen] = mixture.weights, mixture.means
            kernels.variances[:, chosen] = mixture.variances
        return pairs, kernels

    def _listed(self, screen: Screen, candidates: Candidates) -> Listed:
        shortlist, edges = screen.shortlist, candidates[candidates.main & ~candidates.of_population]
        cells, allowed = shortlist.places[edges.pairs], np.append(self.allowed[shortlist.pairs], False)
        slopes, curvatures, errors, occam = np.pad(screen[1:], ((0, 0), (0, 0), (0, 1)))
        occam[:, cells] = edges.log_occam.T
        factors = np.ones((*errors.shape, len(SIZES.values)))
        factors[..., 1:] = (allowed * np.exp(occam))[..., None] * self.credence(errors)
        points = SIZES.weigh(0 * slopes, slopes, curvatures, 0 * slopes)
        points.weights[:] *= factors
        faint = (SIZES.values > 0) & (SIZES.values < FAR * errors[..., None])
        repeats = np.append(allowed[:-1], np.count_nonzero(self.allowed) - allowed.sum()) + 1e-12
        return Listed(shortlist, cells, points, factors[:, cells], faint, repeats)

    def _pairs(self, listed: Listed, exact: Likelihood, learn: bool) -> Mixture:
        """The posterior of all listed pairs, of which the candidates have the `exact` likelihood."""
        shortlist, cells, points, found = listed.shortlist, listed.cells, listed.points, SIZES.weigh(*exact)
        points.weights[:, cells] = found.weights * listed.factors
        points.means[:, cells], points.variances[:, cells] = found.means, found.variances
        before = self.contexts[:, shortlist.targets, shortlist.sources]
        contexts = np.c_[before, np.zeros(len(before), np.uint8)]
        laws = self.edge_prior.posterior(points.weights, contexts, listed.repeats, learn)
        self.edge_prior.leave_out(laws, listed.repeats)
        pairs = replace(points, weights=laws)[:-1]
        if learn:
            after = self.edge_prior.new_contexts(pairs.weights, before, shortlist)
            self.contexts[:, shortlist.targets, shortlist.sources] = after
        return pairs

    def credence(self, errors: np.ndarray) -> np.ndarray:
        """The prior's factor on each positive size, given standard `errors`: classes by pairs by sizes."""
        floors = np.minimum(FAINTEST * errors, ALWAYS_POSSIBLE)[..., None]
        belief = max(1 - DISBELIEVED / (self.n_faint + 1e-9), LEAST_BELIEF) ** (1 / len(errors))
        sizes = SIZES.values[1:]
        return np.where(sizes < FAR * errors[..., None], belief, 1) * (sizes >= floors)

    def _update(
        self, prior: Prior, likelihood: Likelihood, learn: bool, factors: np.ndarray | float = 1.0
    ) -> Mixture:
        """The posterior under `prior`, with `factors` on the positive values."""
        points = prior.grid.weigh(*likelihood)
        points.weights[..., 1:] *= factors
        contexts = np.zeros(points.weights.shape[:2], int)
        laws = prior.posterior(points.weights, contexts, np.ones(len(contexts.T)), learn)
        return replace(points, weights=laws)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _cavities(
    widths: np.ndarray,
    rows: np.ndarray,
    gradients: np.ndarray,
    informations: np.ndarray,
    precisions: np.ndarray,
    shifts: np.ndarray,
    covariances: np.ndarray,
    slopes: np.ndarray,
    curvatures: np.ndarray,
) -> None:
    """Fill in each row's covariance, and each coefficient's log-likelihood with the others integrated out."""
    pivot, pull = np.empty((2, rows.shape[1]))
    for row, size in enumerate(widths):
        matrix = covariances[row]
        for i in range(size):
            for j in range(size):
                matrix[i, j] = informations[row, i, j]
            matrix[i, i] += precisions[row, i]
            pull[i] = gradients[row, i] + shifts[row, i] - precisions[row, i] * rows[row, i]
        # The sweep operator on the lower triangle: a positive definite matrix needs no pivoting or scaling.
        for k in range(size):
            inverse = 1 / matrix[k, k]
            for j in range(size):
                pivot[j] = matrix[max(j, k), min(j, k)]
            for i in range(size):
                factor = pivot[i] * inverse
                for j in range(min((i | 7) + 1, size)):  # on to a multiple of 8, which vectorises whole
                    matrix[i, j] -= factor * pivot[j]
            for j in range(size):
                matrix[max(j, k), min(j, k)] = pivot[j] * inverse
            matrix[k, k] = -inverse
        for i in range(size):
            for j in range(i + 1):
                matrix[i, j] = matrix[j, i] = -matrix[i, j]
        for i in range(size):
            step = 0.0
            for j in range(size):
                step += matrix[i, j] * pull[j]
            curvatures[row, i] = max(1 / matrix[i, i] - precisions[row, i], 0.0)
            slopes[row, i] = step / matrix[i, i] - pull[i] + gradients[row, i]
