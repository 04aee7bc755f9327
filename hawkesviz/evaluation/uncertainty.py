"""How far a fit may be from the truth, as draws of its weights and baselines.

An edge exists with its probability, and its weight is then Gaussian with the width of its interval. The data
fix each component's mean rate far better than its parts, so the baseline gives up what an edge gains. The
shapes of the kernels, shared activity and the marks' slope are taken as fitted.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from hawkesviz.estimators.base import positions
from hawkesviz.evaluation.answers import classes_of, model_of, networks
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import CONSTANT
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.tables.cells import as_text

INTERVAL_WIDTH = 2 * ndtri(0.95)  # of a 90% interval, in standard deviations


@dataclass(frozen=True, eq=False)
class UncertainModel:
    """One class's model. The arrays have an entry for each of its edges, in the order of `pairs`."""

    model: HawkesModel
    effects: np.ndarray  # the events that one event adds or prevents
    probabilities: np.ndarray
    relative_errors: np.ndarray
    duration: float  # of the training data; infinite if that is not known
    mean_rates: np.ndarray  # of each component in the training data

    @property
    def pairs(self) -> tuple[np.ndarray, ...]:
        """The edges' targets and sources."""
        return np.nonzero(self.model.adjacency)

    @property
    def variances(self) -> np.ndarray:
        """Of the `effects`."""
        return self.effects**2 * self.probabilities * (self.relative_errors**2 + 1 - self.probabilities)

    def edge_factors(self, random: np.random.Generator, n_samples: int) -> np.ndarray:
        """What multiplies each edge: samples by edges."""
        shape = n_samples, len(self.effects)
        sizes = np.maximum(random.normal(1, self.relative_errors, shape), 0)
        return sizes * (random.random(shape) < self.probabilities)

    def baseline_factors(self, random: np.random.Generator, edge_factors: np.ndarray) -> np.ndarray:
        """What multiplies each baseline, if the edges have those factors: samples by components."""
        (targets, sources), baseline, rates = self.pairs, self.model.baseline, self.mean_rates
        changes = random.normal(0, np.sqrt(rates / self.duration), (len(edge_factors), len(baseline)))
        np.subtract.at(changes.T, targets, ((edge_factors - 1) * self.effects * rates[sources]).T)
        # A baseline cannot lose more than it has. It gains no more either, so that its mean stays as fitted.
        return 1 + np.clip(changes, -baseline, baseline) / np.maximum(baseline, 1e-300)


def uncertain_models(fitted: Any) -> list[UncertainModel]:
    """One for each class. A bare model is certain, and so are the edges of an estimator with no intervals."""
    found, classes = [], list(networks(fitted).values())
    durations = np.broadcast_to(getattr(fitted, "duration_", np.inf), len(classes))
    # A bare model, or a fit that release 0.1 saved, has no rates but its baselines.
    rates = np.atleast_2d(getattr(fitted, "mean_rates_", [network.model.baseline for network in classes]))
    for network, duration, mean_rates in zip(classes, durations, rates, strict=True):
        pairs = np.nonzero(network.model.adjacency)
        effects = network.adjacency[pairs]
        probabilities, errors = np.ones(len(effects)), np.zeros(len(effects))
        if network.probability is not None and network.lower is not None and network.upper is not None:
            probabilities = network.probability[pairs]
            errors = (
                (network.upper - network.lower)[pairs] / INTERVAL_WIDTH / np.maximum(np.abs(effects), 1e-300)
            )
        if network.model.renewal and duration < np.inf:
            # Every step was seen, so its rate is known as well as its count, whatever its kernel's shape.
            errors = 1 / np.sqrt(1 + effects * mean_rates[pairs[1]] * duration)
        model = _with_drift(network.model, duration)
        errors *= effects != 0
        found.append(UncertainModel(model, effects, probabilities, errors, duration, mean_rates))
    return found


def _with_drift(model: HawkesModel, duration: float) -> HawkesModel:
    """A course that spans over half of the training data was never seen to repeat, and so is a drift."""
    background = model.background
    if background is None or background.epoch is not None or background.knots[-1] <= duration / 2:
        return model
    course, *profiles = background.factors
    moved = replace(background, knots=CONSTANT.knots, course=CONSTANT.course, profiles=(*profiles, course))
    return replace(model, background=moved)


def known_classes(fitted: Any, paths: Paths) -> np.ndarray | None:
    """The index of each path's model, or None if there are several and the paths have no labels."""
    if isinstance(model_of(fitted), HawkesModel):
        return np.zeros(len(paths), int)
    if paths.labels is None:
        return None
    codes = positions(paths.labels, classes_of(fitted))
    if codes.min() < 0:
        raise ValueError(f"The model has no class {as_text(paths.labels[codes.argmin()])!r}.")
    return codes
