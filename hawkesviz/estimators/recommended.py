"""The estimators that we recommend. They have no setting to tune; docs/model.md explains the model."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from hawkesviz import work
from hawkesviz.estimators.base import Classifier, Network, check_training
from hawkesviz.estimators.cautions import FitWarning, cautions
from hawkesviz.estimators.decay import given_decay
from hawkesviz.estimators.discriminative import Blend, Summaries, fit_blend
from hawkesviz.estimators.folds import Folds, make_folds
from hawkesviz.estimators.pooled.fitting import check_size, fit_posterior
from hawkesviz.estimators.pooled.models import mean_models
from hawkesviz.estimators.pooled.posterior import Posterior
from hawkesviz.estimators.pooled.report import Findings, findings
from hawkesviz.estimators.wiring import Knowledge
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesMixture, log_likelihoods
from hawkesviz.model.kernels import Terms
from hawkesviz.model.recordings import clock_tick, joined, spread


def _adopt_findings(fitted: Any, posterior: Posterior, found: list[Findings]) -> None:
    """Set the attributes that both estimators have. A classifier's have the class as a first axis."""
    size = len(fitted.components_)
    by_class: dict[str, list[Any]] = {
        "adjacency_": [one.effects.totals(size) for one in found],
        "delay_": [one.effects.median_lags(size) for one in found],
        "edge_probability_": [one.probability for one in found],
        "adjacency_interval_": [one.interval for one in found],
        "common_cause_": [one.common_cause for one in found],
        "shared_share_": [one.shared_share for one in found],
    }
    for name, values in by_class.items():
        setattr(fitted, name, np.array(values) if isinstance(fitted, Classifier) else values[0])
    fitted.effects_ = [one.effects for one in found]
    fitted.support_ = fitted.adjacency_ != 0
    fitted.decay_ = posterior.decay or Terms.join(fitted.effects_).nearest_decay()
    fitted.n_iter_, fitted.converged_ = posterior.n_rounds, posterior.converged
    for caution in cautions(fitted):
        warnings.warn(caution, FitWarning, stacklevel=3)


class HawkesNetwork(Network):
    """One network for all paths, with kernels of any shape and sign, over what components merely share.

    Parameters
    ----------
    decay : "auto" to learn the kernels' shapes, or a number that fixes one exponential for all edges.
    inputs : components, such as a stimulus, that act on others and are not explained themselves.
    forbidden : (source, target) pairs that cannot be edges.

    Attributes
    ----------
    adjacency_ : [target, source], the events that one event directly adds, or if negative prevents.
    support_, edge_probability_ : the edges that are more likely than not, and every pair's probability.
    adjacency_interval_ : its last axis holds the bounds of a 90% interval for the weight, if the edge exists.
    delay_, decay_ : each edge's median lag, and the rate of the exponential that is nearest to all edges.
    common_cause_ : the edges that a hidden common cause would explain as well.
    shared_share_ : the share of the events that were set aside as shared activity.
    model_, baseline_, n_iter_, converged_

    Examples
    --------
    >>> from hawkesviz import HawkesModel
    >>> paths = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3).simulate(300, end_time=5)
    >>> HawkesNetwork().fit(paths).support_.tolist()
    [[False, True], [False, False]]
    """

    def __init__(self, decay: Any = "auto", inputs: Any = (), forbidden: Any = ()) -> None:
        self.decay, self.inputs, self.forbidden = decay, inputs, forbidden

    def fit(self, paths: Paths, y: None = None) -> Self:
        check_training(paths)
        decay, paths = given_decay(self.decay), joined(paths)
        knowledge, self.tick_ = Knowledge.of(paths.components, self.inputs, self.forbidden), clock_tick(paths)
        with work.serial_blas():
            posterior = fit_posterior(
                spread(paths, self.tick_, pooled=True),
                np.zeros(len(paths), int),
                decay,
                self.tick_,
                knowledge,
            )
            found = findings(posterior)
        self._measure(paths, np.bincount(paths.kinds, minlength=paths.n_components))
        self._adopt(found[0].model)
        _adopt_findings(self, posterior, found)
        return self


class HawkesClassifier(Classifier):
    """A network for each class, the classes sharing what the data say they have in common.

    It is like `HawkesNetwork`, with the class as the first axis of its attributes. It predicts with
    `posterior_mean_`, a mixture that keeps uncertain edges at their expected weights, and with `blend_`,
    which adds regressions on counts and scores where held-out paths show that the model alone falls short.

    Parameters
    ----------
    decay : "auto" to learn the kernels' shapes, or a number that fixes one exponential for all edges.
    inputs : components, such as a stimulus, that act on others and are not explained themselves.
    forbidden : (source, target) pairs that cannot be edges.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> truth = hz.scenario(1, n_components=4)
    >>> classifier = hz.HawkesClassifier().fit(truth.simulate(90, end_time=5))
    >>> classifier.adjacency_.shape, classifier.predict_proba(truth.simulate(2, end_time=5, seed=1)).shape
    ((3, 4, 4), (2, 3))
    """

    def __init__(self, decay: Any = "auto", inputs: Any = (), forbidden: Any = ()) -> None:
        self.decay, self.inputs, self.forbidden = decay, inputs, forbidden

    def fit(self, paths: Paths, y: Any = None) -> Self:
        codes, decay = self._read_labels(paths, y), given_decay(self.decay)
        check_size(len(self.classes_), paths.n_components)
        folds, self.tick_ = make_folds(paths, codes), clock_tick(paths)
        knowledge, paths = (
            Knowledge.of(paths.components, self.inputs, self.forbidden),
            spread(paths, self.tick_),
        )
        with work.serial_blas():
            with work.step("Fitting the networks", 0, 2):
                posterior = fit_posterior(paths, codes, decay, self.tick_, knowledge)
                found = findings(posterior)
            self._adopt(HawkesMixture([one.model for one in found], np.bincount(codes)))
            self.posterior_mean_ = HawkesMixture(mean_models(posterior), self.model_.weights)
            with work.step("Checking on held-out paths", 1, 2):
                self.blend_ = self._blend(posterior, paths, codes, folds)
        _adopt_findings(self, posterior, found)
        return self

    def _probabilities(self, paths: Paths) -> np.ndarray:
        check_is_fitted(self)
        mixture = self.posterior_mean_
        paths = spread(mixture.models[0].visible(paths), self.tick_)
        scores = self.blend_(paths, mixture.log_likelihood(paths)) + np.log(mixture.weights)
        return softmax(scores, axis=1) * (1 - self.blend_.smoothing) + self.blend_.smoothing / len(
            self.classes_
        )

    def _blend(self, posterior: Posterior, paths: Paths, codes: np.ndarray, folds: Folds) -> Blend:
        held_out = np.zeros((len(paths), len(self.classes_)))
        for index in range(len(folds)):
            with work.step("Checking on held-out paths", index, len(folds) + 1):
                kept, held = folds.training(index), folds.fold == index
                # A class with no other path keeps its own, which cannot then speak for the model.
                lone = ~np.isin(codes, codes[kept])
                refitted = posterior.refitted(paths[kept | lone], codes[kept | lone])
                held_out[held] = log_likelihoods(mean_models(refitted), paths[held]) * ~lone[held, None]
        blend = fit_blend(Summaries.of(paths, self.posterior_mean_), paths, codes, folds.fold, held_out)
        # Laplace's rule of succession: n paths that were all classified rightly still leave this much doubt.
        return replace(blend, smoothing=len(self.classes_) / (len(paths) + len(self.classes_)))
