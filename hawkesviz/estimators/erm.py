"""The paper's refit: Free AdaGrad on the L2 risk of the class probabilities, on the recovered support.

A path's risk is 4 Σ_k (π_k - 1{k = y})², where π is the softmax of the log-likelihoods F_k plus the log
class weights.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.design import Design
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesMixture


class Parameters:
    """A mixture's baselines and edges as one vector, ordered by target, class and source.

    Source 0 is the baseline, in units of `rate`, so that the descent does not depend on the unit of time.
    Inputs are not scored, so their baselines are left out.
    """

    def __init__(self, mixture: HawkesMixture, rate: float) -> None:
        self.mixture, self.rate = mixture, rate
        dense = np.array([np.c_[model.baseline / rate, model.adjacency] for model in mixture.models])
        self.explained = mixture.models[0].process.explained
        dense[:, ~self.explained] = 0
        self.targets, self.classes, self.sources = np.array(np.nonzero(dense.transpose(1, 0, 2)), order="C")
        self.start = dense[self.classes, self.targets, self.sources]

    def to_mixture(self, values: np.ndarray) -> HawkesMixture:
        models, size = self.mixture.models, self.mixture.models[0].n_components
        dense = np.zeros((len(models), size, size + 1))
        dense[self.classes, self.targets, self.sources] = values
        refitted = [
            replace(
                model,
                baseline=np.where(self.explained, rows[:, 0] * self.rate, model.baseline),
                adjacency=rows[:, 1:],
            )
            for model, rows in zip(models, dense, strict=True)
        ]
        return HawkesMixture(refitted, self.mixture.weights)


class Risk:
    """The risk on some labelled paths as a function of the parameters, with H kept for the sources in use."""

    def __init__(self, parameters: Parameters, paths: Paths, codes: np.ndarray) -> None:
        self.parameters, self.codes = parameters, codes
        self.onehot = np.eye(len(parameters.mixture.models))[codes]
        design, owners = Design(paths, cast(float, parameters.mixture.models[0].decay)), paths.owners
        self.exposures = np.c_[paths.end_times * parameters.rate, design.integrals]
        bounds = np.searchsorted(parameters.targets, range(design.size + 1))

        def prepare(target: int) -> tuple:
            own = slice(bounds[target], bounds[target + 1])
            used, columns = np.unique(parameters.sources[own], return_inverse=True)
            features = design.at(design.events(target), np.maximum(used - 1, 0))
            features /= parameters.rate
            features[0] = 1  # the baseline's
            return own, (features, owners[design.events(target)], parameters.classes[own], columns)

        self.rows = work.parallel(prepare, np.flatnonzero(parameters.explained).tolist())

    def __call__(self, values: np.ndarray) -> "Evaluation":
        classes, sources = self.parameters.classes, self.parameters.sources
        n_classes, width = self.onehot.shape[1], self.exposures.shape[1]
        loads = np.bincount(classes * width + sources, values, n_classes * width).reshape(n_classes, width)
        scores = np.log(self.parameters.mixture.weights)[:, None] - loads @ self.exposures.T
        inverses, products = [], np.ones_like(scores)
        for own, row in self.rows:
            work.checkpoint()
            inverses.append(_forward(*row, values[own], products, scores))
        scores += np.log(products)
        odds = np.exp(scores - scores.max(axis=0))
        return Evaluation(self, (odds / odds.sum(axis=0)).T, inverses)


class Evaluation:
    """The risk at one point. `inverses` holds 1 / λ at each target's events, for the gradient."""

    def __init__(self, risk: Risk, probabilities: np.ndarray, inverses: list[np.ndarray]) -> None:
        self.risk, self.probabilities, self.inverses = risk, probabilities, inverses
        self.residuals = probabilities - risk.onehot
        self.by_path = 4 * (self.residuals**2).sum(axis=1)
        self.value = float(self.by_path.mean())

    @property
    def error(self) -> float:
        return float((self.probabilities.argmax(axis=1) != self.risk.codes).mean())

    def gradient(self) -> np.ndarray:
        # ∂risk/∂F_k = 8 π_k (r_k - π · r), with r = π - 1{k = y}
        centred = self.residuals - (self.probabilities * self.residuals).sum(axis=1, keepdims=True)
        slopes = np.ascontiguousarray((8 * self.probabilities * centred / len(centred)).T)
        parameters = self.risk.parameters
        gradient = -(slopes @ self.risk.exposures)[parameters.classes, parameters.sources]
        for (own, row), inverses in zip(self.risk.rows, self.inverses, strict=True):
            _backward(*row, inverses, slopes, gradient[own])
        return gradient


def descend(risk: Risk) -> Iterator[tuple[np.ndarray, Evaluation]]:
    """Free AdaGrad (Chzhen, Giraud and Stoltz, 2023): the start and then every step, each with its risk."""
    parameters, n_paths = risk.parameters, len(risk.codes)
    start, edge, classes = parameters.start, parameters.sources > 0, parameters.classes

    def norms(values: np.ndarray) -> np.ndarray:
        return np.sqrt(np.bincount(classes, values**2 * edge))

    # The paper's bounds, widened where needed to hold the start.
    low = np.where(edge, 0, np.minimum(1 / n_paths, start))
    high = np.where(edge, np.inf, np.maximum(np.log(n_paths), start))
    radii = np.maximum(np.log(n_paths), norms(start))

    def project(values: np.ndarray) -> np.ndarray:
        values = np.minimum(np.maximum(values, low), high)
        return values * np.where(edge, (radii / np.maximum(norms(values), radii))[classes], 1)

    point, squares, travelled, phase, reach = start, 0.0, 0.0, 1, 0.1
    while True:
        evaluation = risk(point)
        yield point, evaluation
        gradient = evaluation.gradient()
        squares += gradient @ gradient
        damping = np.sqrt((squares + 1) * (1 + np.log1p(squares)))
        while True:
            step = reach * gradient / damping
            moved = project(point - step)
            if np.linalg.norm(moved - start) <= 2 * reach / np.sqrt(phase) + np.sqrt(travelled + step @ step):
                break
            phase, reach = phase + 1, 2 * reach
        point, travelled = moved, travelled + step @ step


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _forward(
    features: np.ndarray,
    owners: np.ndarray,
    classes: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    products: np.ndarray,
    logs: np.ndarray,
) -> np.ndarray:
    """Multiply each path's `products` by λ at its events, moving them to `logs` before they overflow."""
    rates = np.zeros((len(logs), len(owners)))
    for entry, value in enumerate(values):
        rate, feature = rates[classes[entry]], features[columns[entry]]
        for event in range(len(owners)):
            rate[event] += value * feature[event]
    for event in range(len(owners)):
        path = np.uint64(owners[event])
        for label in range(len(logs)):
            product = products[label, path] * rates[label, event]
            if not 1e-200 < product < 1e200:
                logs[label, path] += np.log(product)
                product = 1.0
            products[label, path] = product
    for rate in rates:
        for event in range(len(owners)):
            rate[event] = 1 / rate[event]
    return rates


@njit(cache=True, nogil=True, fastmath=True)
def _backward(
    features: np.ndarray,
    owners: np.ndarray,
    classes: np.ndarray,
    columns: np.ndarray,
    inverses: np.ndarray,
    slopes: np.ndarray,
    gradient: np.ndarray,
) -> None:
    weights = np.empty(len(owners))
    for entry, label in enumerate(classes):
        if entry == 0 or label != classes[entry - 1]:
            for event in range(len(owners)):
                weights[event] = slopes[label, np.uint64(owners[event])] * inverses[label, event]
        total, feature = 0.0, features[columns[entry]]
        for event in range(len(owners)):
            total += weights[event] * feature[event]
        gradient[entry] += total
