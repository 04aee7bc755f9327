"""The pairs that the search looks at closely, so that its cost follows the components and not their square.

A small network has all its pairs on the list. In a large one a sieve goes over all pairs, with one bin of
lags an octave, and keeps each target's likeliest sources.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hawkesviz import work
from hawkesviz.estimators.pooled.evidence import Bank, log_factors
from hawkesviz.estimators.pooled.residuals import Residuals, Sources, Unexplained
from hawkesviz.estimators.pooled.shapes import Dictionary

SMALL = 64  # components. Up to here a sieve would save less than it costs.
FEW_EVENTS = 500_000  # With fewer that holds up to twice as many, and faint edges gain from seeing all pairs.
LIKELIEST = 8  # sources that one sieving adds for each target
CLEAR, MOST = (
    10.0,
    48,
)  # It also adds up to this many with that log Bayes factor, once indirect ties are explained.
CHUNK = 50_000  # pairs that are sieved at once, which bounds the memory


def needs_sieve(size: int, n_events: int) -> bool:
    return size > (2 * SMALL if n_events < FEW_EVENTS else SMALL)


class Shortlist:
    """The pairs of a `mask`, [target, source], and their reverses: in order of target and source."""

    def __init__(self, mask: np.ndarray) -> None:
        self.mask = mask | mask.T
        self.targets, self.sources = np.nonzero(self.mask)
        self.pairs = self.targets, self.sources
        self.places = np.full(mask.shape, -1)
        self.places[self.pairs] = np.arange(len(self))

    def __len__(self) -> int:
        return len(self.targets)

    @cached_property
    def loops(self) -> np.ndarray:
        return self.targets == self.sources

    @cached_property
    def reverses(self) -> np.ndarray:
        return self.places[self.sources, self.targets]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """From a value for each pair along the last axis, to targets by sources. Other pairs get 0."""
        result = np.zeros((*values.shape[:-1], *self.mask.shape), values.dtype)
        result[..., self.targets, self.sources] = values
        return result


class Sieve:
    """`sources` are those of each class, in the bins of the `dictionary`."""

    def __init__(self, dictionary: Dictionary, sources: Sequence[Sources], units: np.ndarray) -> None:
        edges, self.units = dictionary.edges, units
        # Bins are joined up to whole octaves from the longest lag.
        octaves = np.log2(edges[-1] / edges[1:])
        ends = 1 + np.flatnonzero(np.abs(octaves - octaves.round()) < 1e-6)
        starts, self.edges = np.r_[0, ends[:-1]], np.r_[0, edges[ends]]
        self.sources = [
            Sources(np.add.reduceat(own.exposures, starts, axis=1), own.clustering[:, ends - 1])
            for own in sources
        ]
        masses = np.add.reduceat(dictionary.densities[dictionary.bank] * np.diff(edges), starts, axis=1)
        # The exponentials of the bank, and for delayed edges each bin alone: shapes by bins.
        self.densities = np.r_[masses, np.eye(len(starts))] / np.diff(self.edges)

    def __call__(
        self, unexplained: Sequence[Unexplained], eligible: np.ndarray, bank: Bank, first: bool
    ) -> np.ndarray:
        """A mask of the likeliest among the `eligible` pairs. All pairs are entered in the `bank`."""
        size = len(eligible)
        likeliest, n_shapes = np.zeros((size, size), bool), bank.pulls.shape[-1]

        def sift(targets: np.ndarray) -> None:
            pulls, information = self._evidence(unexplained, targets)
            bank.pulls[:, targets] = pulls[..., :n_shapes]
            bank.information[:, targets] = information[..., :n_shapes]
            # Shared activity lifts all of a target's sources, and an edge must stand out from them.
            z = pulls[:, :, :: size // SMALL] / np.sqrt(information[:, :, :: size // SMALL])
            pulls -= np.median(z, axis=2, keepdims=True) * np.sqrt(information)
            flat = (part.reshape(len(part), -1, part.shape[-1]) for part in (pulls, information))
            best = log_factors(*flat).max(axis=1).reshape(len(targets), size)
            order = np.argsort(np.where(eligible[targets], -best, np.inf), axis=1, kind="stable")[:, :MOST]
            clear = (np.take_along_axis(best, order, axis=1) > CLEAR) & (not first)
            likeliest[targets[:, None], order] = clear | (np.arange(MOST) < LIKELIEST)

        n_chunks = -(-len(unexplained) * size**2 // CHUNK)
        work.parallel(sift, np.array_split(np.arange(size), min(n_chunks, size)))
        return likeliest & eligible

    def _evidence(self, unexplained: Sequence[Unexplained], targets: np.ndarray) -> Bank:
        size = len(self.units)
        listed = np.ones((len(targets), size), bool)
        found = [
            own.between(targets, listed, sources, self.edges)
            for own, sources in zip(unexplained, self.sources, strict=True)
        ]
        residuals = Residuals.stack(found, self.units[targets, :-1].ravel())
        parts = Bank.of(self.densities, residuals)
        return Bank(*(part.reshape(len(found), len(targets), size, -1) for part in parts))
