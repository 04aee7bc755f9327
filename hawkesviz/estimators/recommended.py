"""The estimators that we recommend. They have no setting to tune; docs/model.md explains the model."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from hawkesviz import work
from hawkesviz.estimators.base import Classifier, Network, check_training
from hawkesviz.estimators.decay import given_decay
from hawkesviz.estimators.discriminative import Blend, Summaries, fit_blend
from hawkesviz.estimators.folds import make_folds
from hawkesviz.estimators.pooled.posterior import Posterior
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesMixture, HawkesModel, log_likelihoods


class HawkesNetwork(Network):
    """One network for all paths, over a background that absorbs a time course and uneven path gains.

    After `fit`: `model_`, `baseline_`, `decay_`, `edge_probability_`, `support_` (probability over one half),
    `adjacency_` (0 off the support) and `adjacency_interval_`, whose last axis holds the bounds of a 90%
    interval for the weight if the edge exists. It starts at 0 unless the probability is over 0.95.

    >>> paths = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3).simulate(300, end_time=5)
    >>> HawkesNetwork().fit(paths).support_.tolist()
    [[False, True], [False, False]]
    """

    def __init__(self, decay: Any = "auto") -> None:
        self.decay = decay

    def fit(self, paths: Paths, y: None = None) -> Self:
        check_training(paths)
        with work.serial_blas():
            posterior = Posterior(paths, np.zeros(len(paths), int), given_decay(self.decay))
        (model,), (self.edge_probability_,), (self.adjacency_interval_,) = _report(posterior)
        self._adopt(model)
        return self


class HawkesClassifier(Classifier):
    """A network for each class, the classes sharing what the data say they have in common.

    It has `HawkesNetwork`'s attributes with the class as their first axis. It predicts with
    `posterior_mean_`, a mixture that keeps uncertain edges at their expected weights, and with `blend_`,
    which adds regressions on counts and scores where held-out paths show that the model alone falls short.
    """

    def __init__(self, decay: Any = "auto") -> None:
        self.decay = decay

    def fit(self, paths: Paths, y: Any = None) -> Self:
        codes = self._read_labels(paths, y)
        with work.serial_blas():
            with work.step("Fitting the networks", 0, 2):
                posterior = Posterior(paths, codes, given_decay(self.decay))
            models, self.edge_probability_, self.adjacency_interval_ = _report(posterior)
            self._adopt(HawkesMixture(models, np.bincount(codes)))
            self.posterior_mean_ = HawkesMixture(posterior.models(posterior.rows), self.model_.weights)
            with work.step("Checking on held-out paths", 1, 2):
                self.blend_ = self._blend(posterior, paths, codes)
        return self

    def _probabilities(self, paths: Paths) -> np.ndarray:
        check_is_fitted(self)
        mixture = self.posterior_mean_
        paths = mixture.models[0].match(paths)
        return softmax(self.blend_(paths, mixture.log_likelihood(paths)) + np.log(mixture.weights), axis=1)

    def _blend(self, posterior: Posterior, paths: Paths, codes: np.ndarray) -> Blend:
        folds = make_folds(paths, codes)
        masks = [folds.training(index) for index in range(len(folds))]
        if any(len(np.unique(codes[kept])) < len(self.classes_) for kept in masks):
            return Blend()
        held_out = np.empty((len(paths), len(self.classes_)))
        for index, kept in enumerate(masks):
            with work.step("Checking on held-out paths", index, len(masks) + 1):
                refitted, held = posterior.refitted(paths[kept], codes[kept]), folds.fold == index
                held_out[held] = log_likelihoods(refitted.models(refitted.rows), paths[held])
        reference = posterior.model(posterior.rows.mean(axis=0), posterior.course.mean(axis=0))
        summaries = Summaries.of(paths, reference, self.edge_probability_.max(axis=0))
        return fit_blend(summaries, paths, codes, folds.fold, held_out)


def _report(posterior: Posterior) -> tuple[list[HawkesModel], np.ndarray, np.ndarray]:
    """Each class's model of the edges that are more likely than not, with all probabilities and intervals."""
    edges, means = posterior.propagation.edges, posterior.rows[..., 1:]
    present = edges.if_positive()
    # The interval of a doubtful edge is one-sided, since it may also be too faint to measure.
    sure = edges.weights[..., 0] < 0.05
    bounds = sure * present.quantile(0.05), present.quantile(np.where(sure, 0.95, 0.9))
    parts = 1 - edges.weights[..., 0], present.moments()[0], *bounds
    probability, weights, lower, upper = (part.reshape(means.shape) for part in parts)
    # A component that never fires in a class says nothing of its edges there, whatever the prior expects.
    fires = posterior.counts > 0
    probability = np.clip(probability, 0, 1) * fires[:, None] * fires[:, :, None]
    adjacency = np.where(probability > 0.5, weights, 0)
    interval = np.stack([np.clip(lower, 0, adjacency), np.maximum(upper, adjacency)], axis=-1)
    # The baseline takes over the events of the edges that are left out, so that mean rates are kept.
    baseline = posterior.rows[..., 0]
    rates = posterior.counts / posterior.durations[:, None]
    baseline = np.maximum(baseline + np.einsum("kjl,kl->kj", means - adjacency, rates), baseline / 2)
    return posterior.models(np.concatenate([baseline[..., None], adjacency], axis=-1)), probability, interval
