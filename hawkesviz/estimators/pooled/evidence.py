"""The evidence for each shape of the dictionary, from a pair's quadratic log-likelihood over bins of lags.

With pull = Σ φ × score and information = Σ φ² × information, a shape φ has z = pull / √information, and its
log Bayes factor is about z² / 2 - SIZE_COST. Classes have either one size, or each its own at that cost.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz.estimators.pooled.residuals import Residuals
from hawkesviz.estimators.pooled.shapes import Dictionary

SIZE_COST = 1.5  # the log of the sizes that are plausible, over those that the data leave
RULED_OUT = -20.0  # a log Bayes factor that no law of shapes makes up for
DISTINCT = 0.1  # the least share of its information that a second kernel keeps: the bins tell no finer
NEGLIGIBLE = 12.0  # the log-odds below the best at which a shape or a size no longer counts
INERTIA = 0.5  # the log-odds by which another shape must beat the present one, so that the search settles


class Choice(NamedTuple):
    """The likeliest shape for each of some kernels."""

    shapes: np.ndarray
    signs: np.ndarray
    log_factors: np.ndarray  # of an edge of any shape against none
    gains: np.ndarray  # the log-odds of the chosen shape against the present one
    # Kernels by classes, for the chosen shape and sign:
    pulls: np.ndarray
    information: np.ndarray
    bias: np.ndarray  # of an estimate that took chance to be Poisson noise
    inflation: np.ndarray  # and how many times too small its variance would be
    log_occam: np.ndarray  # The classes share the Occam factor as they share the evidence.

    @property
    def sizes(self) -> np.ndarray:
        """By least squares."""
        return np.maximum(self.pulls, 0) / self.information

    def of(self, kernels: np.ndarray) -> "Choice":
        return Choice(*(field[kernels] for field in self))


class Bank(NamedTuple):
    """Pairs under a few shapes, such as the dictionary's bank: classes, then pairs, then shapes."""

    pulls: np.ndarray
    information: np.ndarray

    @classmethod
    def of(cls, densities: np.ndarray, residuals: Residuals) -> "Bank":
        """`densities` are shapes by bins."""
        return cls(_by_shape(residuals.scores, densities), _by_shape(residuals.information, densities**2) + 1)


class Null(NamedTuple):
    """What chance looks like. A pair with no edge has the kernel level × `mean`, and around that its z-scores
    over the bins have the variance `scale`, or that many times more along some directions.
    """

    levels: np.ndarray  # of each pair
    mean: np.ndarray  # over the bins
    scale: float = 1.0
    directions: Sequence[np.ndarray] = ()  # orthonormal
    variances: Sequence[float] = ()


class Evidence:
    """For the pairs at some `places` among the residuals, by generalised least squares."""

    def __init__(self, dictionary: Dictionary, residuals: Residuals, null: Null, places: np.ndarray) -> None:
        scores, information = self.by_bin = residuals.scores[:, places], residuals.information[:, places]
        self.dictionary = dictionary
        scores = (scores - information * null.levels[places, None] * null.mean) / null.scale
        information = information / null.scale
        self.information = _by_shape(information, dictionary.squares)
        # Sizes are seldom beyond 1, so a shape of which the data say little has no evidence.
        self.information += 1
        for direction, variance in zip(null.directions, null.variances, strict=True):
            roots, discounted = np.sqrt(information), np.sqrt(1 - 1 / variance) * direction
            scores -= roots * discounted * (scores / (roots + 1e-150) @ discounted)[..., None]
            overlaps = _by_shape(roots * discounted, dictionary.densities)
            self.information -= np.square(overlaps, out=overlaps)
        self.pulls = _by_shape(scores, dictionary.densities)
        self.log_factors = log_factors(self.pulls, self.information)  # kernels by signed shapes

    def beside(self, shapes: np.ndarray) -> None:
        """Let each pair's present kernel, of these `shapes`, give way as far as a new one overlaps it."""
        every, densities = np.arange(len(shapes)), self.dictionary.densities
        plain = _by_shape(self.by_bin[1], self.dictionary.squares) + 1
        overlaps = _by_shape(self.by_bin[1] * densities[shapes], densities)
        cosines = overlaps / np.sqrt(plain * plain[:, every, shapes, None])
        present = self.pulls[:, every, shapes, None] / np.sqrt(self.information[:, every, shapes, None])
        self.pulls -= cosines * np.sqrt(self.information) * present
        self.information = np.maximum(self.information * np.maximum(1 - cosines**2, DISTINCT), 1)
        self.log_factors = log_factors(self.pulls, self.information)

    def rule_out(self, excluded: np.ndarray) -> None:
        """From a mask of kernels by signed shapes."""
        self.log_factors[excluded] = RULED_OUT

    def choose(self, law: np.ndarray, present: np.ndarray | None = None) -> Choice:
        """Under the `law` of signed shapes. `present` are the signed shapes that the kernels have now."""
        log_law, every = _log(law), np.arange(len(self.log_factors))
        best, marginal = _likeliest(self.log_factors, log_law)
        gains = np.zeros(len(best))
        if present is not None:
            gains = self.log_factors[every, best] + log_law[best]
            gains -= self.log_factors[every, present] + log_law[present]
            best, gains = np.where(gains > INERTIA, best, present), np.where(gains > INERTIA, gains, 0)
        signs, shapes = self.dictionary.split(best)
        pulls, information = (signs * self.pulls[:, every, shapes]).T, self.information[:, every, shapes].T
        shares = np.maximum(pulls, 0) ** 2 / information + 1e-9
        log_occam = np.minimum(marginal - self.log_factors[every, best], 0)[:, None]
        log_occam = log_occam * shares / shares.sum(axis=1, keepdims=True)
        densities = self.dictionary.densities[shapes]
        plain = np.vecdot(self.by_bin[1], densities**2).T + 1
        # Shared activity may explain an excess away, but is never taken as proof of an edge that it hides.
        bias = np.maximum((signs * np.vecdot(self.by_bin[0], densities)).T / plain - pulls / information, 0)
        return Choice(
            shapes, signs, marginal, gains, pulls, information, bias, plain / information, log_occam
        )

    @cached_property
    def _sizes(self) -> np.ndarray:
        sizes = self.pulls.sum(axis=0) / self.information.sum(axis=0)
        return np.maximum(np.c_[sizes, -sizes], 1e-9)

    def pooled_sizes(self, signed: np.ndarray) -> np.ndarray:
        """Each kernel's least-squares size under one of the `signed` shapes, for all classes together."""
        return self._sizes[np.arange(len(signed)), signed]

    def shape_errors(self, law: np.ndarray, signed: np.ndarray) -> np.ndarray:
        """How much the size would differ under other likely shapes, relative to that of the `signed` ones."""
        logs = self.log_factors + _log(law)
        chances = np.exp(logs - logs.max(axis=1, keepdims=True))
        ratios = np.minimum(self._sizes / self.pooled_sizes(signed)[:, None], 3)
        return np.sqrt((chances * (ratios - 1) ** 2).sum(axis=1) / chances.sum(axis=1))


def _by_shape(by_bin: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Classes by pairs by bins, summed under `shapes` by bins. Unlike `@`, this is one call of BLAS."""
    return np.tensordot(by_bin, shapes, (-1, -1))


def _log(law: np.ndarray) -> np.ndarray:
    return np.log(law, out=np.full(len(law), -np.inf), where=law > 0)


@njit(cache=True, nogil=True)
def _likeliest(factors: np.ndarray, log_law: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of log `factors`, the likeliest signed shape and the log Bayes factor of any."""
    best, marginals = np.zeros(len(factors), np.intp), np.empty(len(factors))
    for kernel, own in enumerate(factors):
        top, total = -np.inf, 0.0
        for shape in range(len(own)):
            if own[shape] + log_law[shape] > top:
                top, best[kernel] = own[shape] + log_law[shape], shape
        for shape in range(len(own)):
            if own[shape] + log_law[shape] > top - NEGLIGIBLE:
                total += np.exp(own[shape] + log_law[shape] - top)
        marginals[kernel] = top + np.log(total)
    return best, marginals


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def log_factors(pulls: np.ndarray, information: np.ndarray) -> np.ndarray:
    """From classes by kernels by shapes, to kernels by signed shapes."""
    n_classes, n_kernels, n_shapes = pulls.shape
    result = np.zeros((n_kernels, 2, n_shapes))
    pooled, precision = np.empty((2, n_shapes))
    for kernel in range(n_kernels):
        pooled[:], precision[:], up, down = 0.0, 0.0, result[kernel, 0], result[kernel, 1]
        for label in range(n_classes):
            own_pulls, own_information = pulls[label, kernel], information[label, kernel]
            for shape in range(n_shapes):
                pull = own_pulls[shape]
                alone = max(pull**2 / own_information[shape] / 2 - SIZE_COST, 0.0)
                up[shape] += alone if pull > 0 else 0.0
                down[shape] += alone if pull < 0 else 0.0
                pooled[shape] += pull
                precision[shape] += own_information[shape]
        for shape in range(n_shapes):
            together = pooled[shape] ** 2 / precision[shape] / 2
            up[shape] = max(up[shape], together if pooled[shape] > 0 else 0.0) - SIZE_COST
            down[shape] = max(down[shape], together if pooled[shape] < 0 else 0.0) - SIZE_COST
    return result.reshape(n_kernels, 2 * n_shapes)
