"""The safety net under a generative classifier: ridge regressions of the label on summaries of a path.

Their outputs are blended with the model's log-likelihoods, with weights that are learnt on held-out
paths. Where the model describes the data well, the regressions get no weight.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.design import Design
from hawkesviz.model.hawkes import HawkesModel

MAX_EDGES = 600  # whose scores are used
MAX_LANDMARKS = 300
PENALTIES = (0.003, 0.03, 0.1, 0.3, 1, 3, 10)  # times the number of paths, on standardised features
EVIDENCE = 4.0  # the held-out log-likelihood that the regressions must add


@dataclass(frozen=True, eq=False)
class Summaries:
    """Three views of a path: its root counts; those and their closeness to landmarks; those and its scores.

    A score is the slope of the path's log-likelihood in one edge of `reference`, the average model.
    """

    reference: HawkesModel
    edges: np.ndarray  # (target, source) pairs, sorted
    landmarks: np.ndarray  # root counts of some training paths, in units of their typical distance
    distance: float

    @classmethod
    def of(cls, paths: Paths, reference: HawkesModel, relevance: np.ndarray) -> "Summaries":
        order = np.argsort(-relevance, axis=None, kind="stable")[:MAX_EDGES]
        order = np.sort(order[relevance.flat[order] > 0.05])
        roots = _root_rates(paths)
        landmarks = roots[np.linspace(0, len(paths) - 1, min(len(paths), MAX_LANDMARKS)).astype(int)]
        distance = float(np.sqrt(roots.var(axis=0).sum())) or 1.0
        return cls(reference, np.c_[np.divmod(order, len(relevance))], landmarks / distance, distance)

    def __call__(self, paths: Paths) -> list[np.ndarray]:
        roots = _root_rates(paths)
        closeness = np.exp(-cdist(roots / self.distance, self.landmarks, "sqeuclidean"))
        return [roots, closeness, np.c_[roots, self._scores(paths)]]

    def _scores(self, paths: Paths) -> np.ndarray:
        design, owners = Design(paths, self.reference.decay), paths.owners
        intensities = self.reference.event_intensities(design)
        targets, sources = self.edges.T
        scores = -design.integrals[:, sources]

        def add(target: int) -> None:
            columns = np.flatnonzero(targets == target)
            for events, block in design.blocks(target):
                rows, first = np.unique(owners[events], return_index=True)
                ratios = block[:, sources[columns]] / intensities[events, None]
                scores[np.ix_(rows, columns)] += np.add.reduceat(ratios, first)

        work.parallel(add, np.unique(targets))
        return scores / paths.end_times[:, None]


@dataclass(frozen=True, eq=False)
class Blend:
    """Class scores: `trust` × the log-likelihoods, plus for each view, view @ slopes + intercepts."""

    trust: float = 1.0
    summaries: Summaries | None = None
    slopes: tuple[np.ndarray, ...] = ()
    intercepts: np.ndarray | float = 0.0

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
    ridges = work.parallel(lambda view: _ridge(view, targets, folds), summaries(paths))
    experts = np.array([held_out, *(predictions for predictions, _, _ in ridges)])
    alone, least = _weigh(experts[:1], targets, np.log(shares))
    weights, loss = _weigh(experts, targets, np.log(shares))
    model_only = Blend(float(alone[0]))
    if least - loss < EVIDENCE:
        return model_only
    slopes = tuple(weight * ridge[1] for weight, ridge in zip(weights[1:], ridges, strict=True))
    intercepts = weights[1:] @ np.array([ridge[2] for ridge in ridges])
    return replace(
        model_only, trust=float(weights[0]), summaries=summaries, slopes=slopes, intercepts=intercepts
    )


def _root_rates(paths: Paths) -> np.ndarray:
    return np.sqrt(paths.counts() / paths.end_times[:, None])


def _ridge(
    view: np.ndarray, targets: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Held-out predictions at the best penalty, and the slopes and intercepts of the fit to all paths."""
    centre, spread = view.mean(axis=0), view.std(axis=0)
    spread[spread <= 1e-9 * np.abs(centre)] = np.inf
    features = np.c_[(view - centre) / spread, np.ones(len(view))]
    # Dividing by the class's share makes the fit a ratio of densities, as the likelihoods are.
    targets = targets / targets.mean(axis=0) - 1
    gram, links = features.T @ features, features.T @ targets
    ridges = [np.diag(np.r_[np.full(view.shape[1], penalty * len(view)), 0]) for penalty in PENALTIES]
    predictions = np.empty((len(ridges), *targets.shape))
    for fold in np.unique(folds):
        held = features[folds == fold]
        rest = gram - held.T @ held, links - held.T @ targets[folds == fold]
        for prediction, ridge in zip(predictions, ridges, strict=True):
            work.checkpoint()
            prediction[folds == fold] = held @ solve(rest[0] + ridge, rest[1], assume_a="pos")
    best = ((predictions - targets) ** 2).sum(axis=(1, 2)).argmin()
    fit = solve(gram + ridges[best], links, assume_a="pos")
    slopes = fit[:-1] / spread[:, None]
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
    result = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-13, "gtol": 1e-7})
    return result.x / scales, float(result.fun)
