"""What all networks have in common, and all classifiers."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from hawkesviz import checks
from hawkesviz.estimators.novelty import TrainingRange
from hawkesviz.events.components import component_index
from hawkesviz.events.paths import Paths, one_a_path
from hawkesviz.model.hawkes import HawkesMixture, HawkesModel, check_paths
from hawkesviz.model.kernels import Terms
from hawkesviz.tables.cells import as_text


def check_training(paths: Paths) -> None:
    check_paths(paths)
    if not len(paths):
        raise ValueError("There are no paths to fit.")


class Network(BaseEstimator):
    """An estimator of one model, `model_`."""

    model_: HawkesModel
    decay_: Any

    def _measure(self, paths: Paths, counts: np.ndarray) -> None:
        """Keep what a forecast needs to know of the training data, with these `counts` of each component."""
        self.duration_ = float(paths.end_times.sum())
        self.mean_rates_ = counts / self.duration_

    def _adopt(self, model: HawkesModel) -> None:
        self.model_, self.components_ = model, model.names
        self.baseline_, self.adjacency_, self.decay_ = model.baseline, model.adjacency, model.decay
        self.support_ = model.adjacency != 0

    def kernel(self, source: str | int, target: str | int, lags: Any) -> np.ndarray:
        """The events that one event of `source` adds to `target`, per unit of time, at `lags` after it."""
        check_is_fitted(self)
        return _kernel(
            getattr(self, "effects_", [self.model_.edges])[0], self.components_, source, target, lags
        )

    def score(self, paths: Paths, y: None = None) -> float:
        """The mean log-likelihood of a path."""
        check_is_fitted(self)
        return float(self.model_.log_likelihood(paths).mean())


class Classifier(ClassifierMixin, BaseEstimator):
    """An estimator of a mixture, `model_`, whose models are those of `classes_`."""

    model_: HawkesMixture

    def _read_labels(self, paths: Paths, y: Any) -> np.ndarray:
        """Set `classes_`, note what each class's paths are like, and give each path's class by index."""
        check_training(paths)
        self.classes_, codes = np.unique(labels_of(paths, y), return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(
                f"A classifier needs two classes, but there is only one class: {self.classes_[0]}."
            )
        self.training_range_ = TrainingRange.of(paths, codes)
        self.duration_, self.mean_rates_ = np.bincount(codes, paths.end_times), self.training_range_.rates
        return codes

    def _adopt(self, mixture: HawkesMixture) -> None:
        self.model_, self.components_, self.decay_ = mixture, mixture.models[0].names, mixture.models[0].decay
        self.baseline_ = np.array([model.baseline for model in mixture.models])
        self.adjacency_ = np.array([model.adjacency for model in mixture.models])
        self.support_ = self.adjacency_ != 0

    def kernel(self, source: str | int, target: str | int, lags: Any) -> np.ndarray:
        """The events that one event of `source` adds to `target`, per unit of time: classes by `lags`."""
        check_is_fitted(self)
        effects = getattr(self, "effects_", [model.edges for model in self.model_.models])
        return np.array([_kernel(terms, self.components_, source, target, lags) for terms in effects])

    def _probabilities(self, paths: Paths) -> np.ndarray:
        check_is_fitted(self)
        return self.model_.predict_proba(paths)

    def predict_proba(self, paths: Paths, *, force: bool = False) -> np.ndarray:
        """Paths by `classes_`. Paths that are unlike any in training are refused, unless `force` is set."""
        check_paths(paths)
        # Bayes' classifier has no training paths, and files of format 1 do not describe theirs.
        if not force and hasattr(self, "training_range_"):
            self.training_range_.check(paths)
        return self._probabilities(paths)

    def predict(self, paths: Paths, *, force: bool = False) -> np.ndarray:
        best = self.predict_proba(paths, force=force).argmax(axis=1)
        return self.classes_[best]

    def score(self, paths: Paths, y: Any = None, sample_weight: Any = None) -> float:
        """The share of paths that are classified rightly, however unlike the training paths they are."""
        best = self.predict_proba(paths, force=True).argmax(axis=1)
        labels = labels_of(paths, y)
        codes = positions(labels, self.classes_)
        if (codes < 0).any():
            warnings.warn(
                f"The class {str(labels[codes.argmin()])!r} was missing from training, so its paths are "
                "all errors. scikit-learn stratifies its folds only if it is given y, such as paths.labels.",
                stacklevel=2,
            )
        return float(np.average(best == codes, weights=sample_weight))


def _kernel(
    terms: Terms, components: list[str], source: str | int, target: str | int, lags: Any
) -> np.ndarray:
    ends = component_index(components, "source", source), component_index(components, "target", target)
    return terms.between(*ends).kernel(checks.finite("lags", lags))


def labels_of(paths: Paths, y: Any) -> np.ndarray:
    if y is not None:
        return one_a_path("y", _by_name(y, paths) if isinstance(y, pd.Series) else y, len(paths))
    if paths.labels is None:
        raise ValueError("The paths have no labels: give them labels, or pass y.")
    return paths.labels


def _by_name(y: pd.Series, paths: Paths) -> pd.Series:
    """Labels in the paths' order, if their index holds the paths' names and not mere row numbers."""
    rows, numbers = positions(paths.ids, y.index), y.index.dtype.kind in "iu"
    if not y.index.is_unique or (rows < 0).all() or (numbers and (y.index.name is None or (rows < 0).any())):
        return y
    if (rows < 0).any():
        raise ValueError(f"y is indexed by the paths' names, but lacks {paths.ids[rows.argmin()]}.")
    return y.iloc[rows]


def positions(names: Any, among: Any) -> np.ndarray:
    """Each name's place `among` others, or -1. They are compared as text: 1 in one file is "1" in another."""
    places = {as_text(name): place for place, name in enumerate(among)}
    distinct, codes = np.unique(names, return_inverse=True)
    return np.array([places.get(as_text(name), -1) for name in distinct], int)[codes]
