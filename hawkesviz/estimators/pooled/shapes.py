"""The dictionary of shapes that a kernel may have, and the law of shapes that is learnt from all edges."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammaincc

from hawkesviz.model.kernels import Terms
from hawkesviz.model.timetable import ranges


class Family(NamedTuple):
    rise: float
    fall: float
    per_octave: int  # Neighbours are then so alike that a shape between them loses little.
    prior: float


FAMILIES = (
    Family(1, 1, 8, 0.38),  # the exponential
    Family(1.4, 1, 4, 0.08),  # a quick rise and a slow fall, as at a synapse
    Family(2, 1, 3, 0.08),
    Family(4, 1, 3, 0.1),
    Family(10, 1, 4, 0.08),
    Family(30, 1, 5, 0.06),
    Family(100, 1, 7, 0.04),  # a delay that varies by a tenth
    Family(1, 8, 4, 0.06),  # a plateau, such as a refractory period
)
POWERS, POWER_PRIOR = (0.5, 1.0, 2.0), 0.04  # tails like lag^-(1 + power), and the prior of each
ROUNDING = 1e-6  # Scales often fall exactly on a bound, where the unit of time must not tip the choice.
POWER_MEANS = 2.0 ** np.arange(-2, 9, 2)  # of the exponentials that make up such a tail, over its scale


class Dictionary:
    """Shapes at all the scales that the lag bins with these `edges` resolve.

    With a `decay`, edges have that exponential alone, and a few others serve shared activity.
    A signed shape is a number below 2 × len(dictionary): the excitatory shapes, then the inhibitory ones.
    """

    def __init__(self, edges: np.ndarray, decay: float | None, inhibition: bool = True) -> None:
        self.edges, self.fixed = edges, decay is not None
        if decay is None:
            families = [_family(family, edges) for family in FAMILIES] + [_tails(p, edges) for p in POWERS]
            priors = [family.prior for family in FAMILIES] + [POWER_PRIOR] * len(POWERS)
        else:
            families, priors = [Terms([0], 0, 1, 1 / decay), _family(Family(1, 1, 1, 0), edges)], [0.5, 0.5]
        sizes = np.array([family.targets.max(initial=-1) + 1 for family in families])
        self.parts = Terms.join(families)  # Their targets count the shapes of each family.
        firsts = np.repeat(sizes.cumsum() - sizes, [len(family) for family in families])
        self.starts = np.searchsorted(self.parts.targets + firsts, np.arange(sizes.sum() + 1))
        masses = np.add.reduceat(self.parts.masses(edges) * self.parts.weights, self.starts[:-1], axis=1).T
        self.densities = np.diff(masses) / np.diff(edges)  # shapes by bins
        self.squares = self.densities**2
        self.medians = np.array([np.interp(0.5, own, edges) for own in masses])
        self.exponential = self.parts.exponential[self.starts[:-1]] & (np.diff(self.starts) == 1)
        prior = np.repeat(priors / np.maximum(sizes, 1), sizes)
        signs = [0.5, 0.5] if inhibition else [1.0, 0.0]
        self.prior = np.outer(signs, prior / prior.sum()).ravel()
        self.edge_prior = self.prior
        if self.fixed:
            self.edge_prior = np.outer(signs, np.eye(len(self))[0]).ravel()
        self._quantiles: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self.medians)

    def split(self, signed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The signs and the shapes."""
        negative, shapes = np.divmod(signed, len(self))
        return 1 - 2 * negative, shapes

    def signed(self, signs: np.ndarray, shapes: np.ndarray) -> np.ndarray:
        return shapes + len(self) * (signs < 0)

    @cached_property
    def bank(self) -> np.ndarray:
        """One exponential an octave, which between them notice any slow or quick excess."""
        shapes = np.flatnonzero(self.exponential)
        return shapes[
            np.unique(
                np.floor(np.log2(self.parts.means[self.starts[shapes]] / self.edges[1]) + 1e-9),
                return_index=True,
            )[1]
        ]

    def terms(
        self, targets: np.ndarray, sources: np.ndarray, shapes: np.ndarray, weights: np.ndarray
    ) -> tuple[Terms, np.ndarray]:
        """These kernels as `Terms`, and the index of the kernel that each term is part of."""
        kernel, part = ranges(self.starts[shapes], self.starts[shapes + 1])
        own = self.parts[part]
        weights = own.weights * weights[kernel]
        return Terms(targets[kernel], sources[kernel], weights, own.means, own.rises, own.falls), kernel

    def quantiles(self, shape: int, shares: np.ndarray) -> np.ndarray:
        if shape not in self._quantiles:
            own = self.parts[self.starts[shape] : self.starts[shape + 1]]
            self._quantiles[shape] = own.masses(own.lags()) @ own.weights, own.lags()
        return np.interp(shares, *self._quantiles[shape])


def _scales(low: float, high: float, per_octave: int) -> np.ndarray:
    return low * 2 ** np.arange(0, np.log2(high / low) - ROUNDING, 1 / per_octave)


def _family(family: Family, edges: np.ndarray) -> Terms:
    low, high = edges[1] / 2, edges[-1] / 2
    if family.rise > 1 or family.fall > 1:  # Only fine bins resolve these.
        high = edges[2:][edges[2:] < 1.9 * edges[1:-1]].max() / 1.5
    if family.rise > 2 or family.fall > 1:
        low = edges[1]
    means = _scales(low, high, family.per_octave)
    return Terms(np.arange(len(means)), 0, 1, means, family.rise, family.fall)


def _tails(power: float, edges: np.ndarray) -> Terms:
    """The density ∝ (1 + lag / scale)^-(1 + power) is a mixture of exponentials with Gamma rates."""
    shares = np.diff(np.r_[0, gammaincc(power, 1 / (2 * POWER_MEANS))])
    means = _scales(edges[1] / 2, edges[-1] / 32, 2)[:, None] * POWER_MEANS
    weights = shares * (means < edges[-1] / 2 * (1 - ROUNDING))
    weights /= weights.sum(axis=1, keepdims=True)
    return Terms(np.nonzero(weights)[0], 0, weights[weights > 0], means[weights > 0])


class ShapeLaw(NamedTuple):
    probabilities: np.ndarray  # of each signed shape, given an edge
    density: float  # the share of pairs that have an edge


PSEUDO_COUNT = 2.0  # edges that are drawn from the first law, whatever the others look like
MAX_ATOMS = 8


def learn_law(dictionary: Dictionary, first: np.ndarray, log_factors: np.ndarray, n_pairs: int) -> ShapeLaw:
    """The law, from the log Bayes factors of each signed shape on the likeliest of `n_pairs` pairs.

    It is a broad part, which favours the signs and time scales that edges have, plus atoms: shapes that so
    many edges share that naming them once explains more than it costs. The paper's model is one atom.
    """
    scale = np.maximum(log_factors.max(axis=1, initial=0, where=first > 0), 0)[:, None]
    factors, absent = np.exp(np.minimum(log_factors - scale, 0)), np.exp(-scale[:, 0])

    def fit(laws: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray, float]:
        """EM for the weights of no edge and of each law; with each pair's likelihood, and the total."""
        likelihoods = np.c_[absent, factors @ np.transpose(laws)]
        extra = np.r_[n_pairs - len(factors) + 1, 1, np.zeros(len(laws) - 1)]
        weights = np.full(len(extra), 1 / len(extra))
        for _ in range(20):
            weights = weights * ((1 / (likelihoods @ weights)) @ likelihoods) + extra
            weights /= weights.sum()
        return (
            weights,
            likelihoods @ weights,
            np.log(likelihoods @ weights).sum() + extra[:2] @ np.log(weights[:2]),
        )

    weights, mixed, _ = fit([first])
    counts = weights[1] * first * ((1 / mixed) @ factors)
    laws = [_smoothed(dictionary, first, counts)]
    weights, mixed, reached = fit(laws)
    while len(laws) <= MAX_ATOMS:
        # The shape that would gain most from half of the edges, or from a tenth.
        options = np.argsort(-laws[0] * ((1 / mixed) @ factors))[:64]
        ratios = (weights[0] * absent / mixed)[:, None] + (1 - weights[0]) * factors[:, options] / mixed[
            :, None
        ]
        gains = np.max([np.log(1 + share * (ratios - 1)).sum(axis=0) for share in (0.1, 0.5, 0.9)], axis=0)
        shape = options[np.argmax(gains + np.log(laws[0][options] + 1e-300))]
        atom = 1.0 * (np.arange(len(first)) == shape)
        trial = fit([*laws, atom])
        if trial[2] + np.log(laws[0][shape] + 1e-300) <= reached:
            break
        laws.append(atom)
        weights, mixed, reached = trial
    return ShapeLaw(weights[1:] @ laws / weights[1:].sum(), 1 - weights[0])


def _smoothed(dictionary: Dictionary, first: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`first`, with weight moved to the signs and the octaves of lags that have `counts`."""
    octaves = np.log2(dictionary.medians / dictionary.medians.min() + ROUNDING).astype(int) + 1
    cells = np.r_[octaves, octaves + octaves.max() + 2]
    masses, found = np.bincount(cells, first), np.bincount(cells, counts)
    smoothed = np.convolve(found, [0.25, 0.5, 0.25], "same")
    law = first * (PSEUDO_COUNT + (smoothed / (masses + 1e-300))[cells])
    return law / law.sum()
