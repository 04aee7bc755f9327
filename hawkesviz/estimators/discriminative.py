"""The safety net under a generative classifier: ridge regressions of the label on summaries of a path.

Their outputs are blended with the model's log-likelihoods, with weights that are learnt on held-out
paths. Where the model describes the data well, the regressions get no weight.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy  # which loads optimize on first use, so that a prediction does not wait for it
from scipy.linalg import cho_factor, cho_solve
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from hawkesviz import work
from hawkesviz.estimators.design import Design
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesMixture, HawkesModel
from hawkesviz.model.kernels import Terms
from hawkesviz.model.likelihood import rates_at
from hawkesviz.model.points import event_points

MAX_EDGES = 400  # whose scores are used
QUICKER = 5.0  # the second scores' decay, over the model's
MAX_LANDMARKS = 300
PENALTIES = (0.003, 0.03, 0.1, 0.3, 1, 3, 10)  # times the number of paths, on standardised features
EVIDENCE = 4.5  # the held-out log-likelihood that the regressions must add


@dataclass(frozen=True, eq=False)
class Summaries:
    """Four views of a path: counts and length; root rates; closeness to landmarks; root rates and scores.

    A score is the slope of the path's log-likelihood in one edge of `reference`, which is the classes'
    average excitation on one exponential. Each
    edge has a second score for a quicker kernel, since real kernels are seldom one exponential.
    """

    reference: HawkesModel
    edges: np.ndarray  # (target, source) pairs
    landmarks: np.ndarray  # root rates of some training paths, over `widths`
    widths: np.ndarray

    @classmethod
    def of(cls, paths: Paths, mixture: HawkesMixture) -> "Summaries":
        excitation = np.maximum(np.mean([model.adjacency for model in mixture.models], axis=0), 0)
        edges = Terms.join([model.edges for model in mixture.models])
        decay = edges[edges.weights > 0].nearest_decay()
        rates = (np.bincount(paths.kinds, minlength=paths.n_components) + 0.5) / paths.end_times.sum()
        baseline = np.maximum(rates - excitation @ rates, rates / 10)
        reference = HawkesModel(baseline, excitation, decay if decay > 0 else rates.mean(), history=False)
        relevance = np.abs([model.adjacency for model in mixture.models]).max(axis=0)
        order = np.argsort(-relevance.round(6), axis=None, kind="stable")[:MAX_EDGES]
        order = np.sort(order[relevance.flat[order] > 1e-3])
        roots = np.sqrt(paths.counts() / paths.end_times[:, None])
        # Two typical paths are at squared distance 6.
        widths = (roots.std(axis=0) + 1e-3 * paths.end_times.mean() ** -0.5) * np.sqrt(paths.n_components / 3)
        landmarks = roots[np.linspace(0, len(paths) - 1, min(len(paths), MAX_LANDMARKS)).astype(int)]
        return cls(reference, np.c_[np.divmod(order, len(relevance))], landmarks / widths, widths)

    def __call__(self, paths: Paths) -> list[np.ndarray]:
        counts, lengths = paths.counts(), paths.end_times[:, None]
        paths = self.reference.weigh(replace(paths, cut=None))  # whatever another model has made of them
        roots = np.sqrt(counts / lengths)
        closeness = np.exp(-cdist(roots / self.widths, self.landmarks, "sqeuclidean"))
        designs = [Design(paths, (self.reference.decay or 1) * factor) for factor in (1, QUICKER)]
        intensities = np.add(*rates_at(self.reference.process, paths, event_points(paths)))
        scores = [self._scores(design, intensities) / lengths for design in designs]
        return [np.c_[counts, lengths], roots, closeness, np.hstack([roots, *scores])]

    def _scores(self, design: Design, intensities: np.ndarray) -> np.ndarray:
        (targets, sources), owners = self.edges.T, design.paths.owners
        scores = -design.integrals[:, sources]

        def add(target: int) -> None:
            columns = np.flatnonzero(targets == target)
            for events, block in design.blocks(target, sources[columns]):
                rows, first = np.unique(owners[events], return_index=True)
                ratios = block / intensities[events]
                scores[np.ix_(rows, columns)] += np.add.reduceat(ratios, first, axis=1).T

        work.parallel(add, np.unique(targets))
        return scores


@dataclass(frozen=True, eq=False)
class Blend:
    """Class scores: `trust` × the log-likelihoods, plus for each view, view @ slopes + intercepts."""

    trust: float = 1.0
    summaries: Summaries | None = None
    slopes: tuple[np.ndarray, ...] = ()
    intercepts: np.ndarray | float = 0.0
    smoothing: float = 0.0  # the share of the probability that is spread evenly over the classes

    def __call__(self, paths: Paths, log_likelihoods: np.ndarray) -> np.ndarray:
        views = self.summaries(paths) if self.summaries else []
        terms = (view @ slopes for view, slopes in zip(views, self.slopes, strict=True))
        return self.trust * log_likelihoods + self.intercepts + sum(terms)


def fit_blend(
    summaries: Summaries, paths: Paths, codes: np.ndarray, folds: np.ndarray, held_out: np.ndarray
) -> Blend:
    """`held_out` has each path's log-likelihoods under the models that were fitted without its fold."""
    targets = np.eye(held_out.shape[1])[codes]
    shares = targets.mean(axis=0)
    totals, *views = summaries(paths)
    # Real counts vary more than any Poisson law allows, so the likelihood overrates them. The first expert
    # is the likelihood less what counts alone contribute to it.
    timing = held_out.copy()
    for fold in np.unique(folds):
        held = folds == fold
        timing[held] -= totals[held] @ _poisson(totals[~held], targets[~held])
    experts = [(timing, -_poisson(totals, targets), np.zeros(len(shares)))]
    experts += work.parallel(lambda view: _ridge(view, targets, folds), views)
    predictions, slopes, intercepts = zip(*experts, strict=True)
    (alone,), least = _weigh(held_out[None], targets, np.log(shares))
    (trust, *weights), loss = _weigh(np.array([held_out, *predictions]), targets, np.log(shares))
    if least - loss < EVIDENCE:
        return Blend(float(alone))
    slopes = tuple(weight * slope for weight, slope in zip(weights, slopes, strict=True))
    return Blend(float(trust + weights[0]), summaries, slopes, np.dot(weights, intercepts))


def _poisson(totals: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The slopes that turn a path's counts and length into its Poisson log-likelihood in each class."""
    sums = totals.T @ targets
    lengths = np.where(
        sums[-1] > 0, sums[-1], totals[:, -1].mean()
    )  # A class may have no path outside a fold.
    rates = (sums[:-1] + 0.5) / lengths
    return np.r_[np.log(rates / rates.mean(axis=1, keepdims=True)), -rates.sum(axis=0, keepdims=True)]


def _ridge(
    view: np.ndarray, targets: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Held-out predictions at the best penalty, and the slopes and intercepts of the fit to all paths."""
    centre, spread = view.mean(axis=0), view.std(axis=0)
    spread[spread <= 1e-9 * np.abs(centre)] = np.inf
    scaled = (view - centre) / spread
    # The slopes lie in the span of the paths, which is the smaller problem where those are few.
    basis = np.eye(view.shape[1])
    if len(view) < len(basis):
        basis = np.linalg.qr(scaled.T)[0]
        scaled = scaled @ basis
    features = np.c_[scaled, np.ones(len(view))]
    # Dividing by the class's share makes the fit a ratio of densities, as the likelihoods are.
    targets = targets / targets.mean(axis=0) - 1
    gram, links = features.T @ features, features.T @ targets
    ridges = [np.diag(np.r_[np.full(basis.shape[1], penalty * len(view)), 0]) for penalty in PENALTIES]
    predictions = np.empty((len(ridges), *targets.shape))
    for fold in np.unique(folds):
        held = features[folds == fold]
        rest = gram - held.T @ held, links - held.T @ targets[folds == fold]
        for prediction, ridge in zip(predictions, ridges, strict=True):
            work.checkpoint()
            prediction[folds == fold] = held @ cho_solve(cho_factor(rest[0] + ridge), rest[1])
    best = ((predictions - targets) ** 2).sum(axis=(1, 2)).argmin()
    fit = cho_solve(cho_factor(gram + ridges[best]), links)
    slopes = basis @ fit[:-1] / spread[:, None]
    return predictions[best], slopes, fit[-1] - centre @ slopes


def _weigh(experts: np.ndarray, targets: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, float]:
    """The non-negative weights with the least log loss, and that loss. The model's weight is at most 1."""
    experts = experts - experts.mean(axis=2, keepdims=True)
    scales = np.sqrt((experts**2).mean(axis=(1, 2))) + 1e-9
    experts /= scales[:, None, None]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.tensordot(weights, experts, 1) + offsets, axis=1)
        value, gradient = -(logs * targets).sum(), np.tensordot(experts, np.exp(logs) - targets)
        # Weak priors: the model is never wholly distrusted, and separable classes leave the rest finite.
        value += weights[1:] @ weights[1:] / 20 - np.log(weights[0])
        return value, gradient + np.r_[-1 / weights[0], weights[1:] / 10]

    bounds = [(1e-6 * scales[0], scales[0])] + [(0, None)] * (len(experts) - 1)
    start = np.eye(len(experts))[0] * min(scales[0], 1)
    result = scipy.optimize.minimize(
        loss, start, jac=True, bounds=bounds, options={"ftol": 1e-13, "gtol": 1e-7}
    )
    return result.x / scales, float(result.fun)
