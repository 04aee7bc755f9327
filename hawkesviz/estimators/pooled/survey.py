"""What a round of the search has to go on: the residuals of the listed pairs, and the bank of all pairs."""

from collections.abc import Sequence

import numpy as np

from hawkesviz import work
from hawkesviz.estimators.pooled.candidates import Candidates
from hawkesviz.estimators.pooled.evidence import Bank
from hawkesviz.estimators.pooled.residuals import Residuals, Sources, Unexplained
from hawkesviz.estimators.pooled.shapes import Dictionary
from hawkesviz.estimators.pooled.shortlist import Shortlist, Sieve, needs_sieve

SIEVE_ROUNDS = 2  # from one sieving to the next: new edges take that long to settle


class Survey:
    """Loops and the pairs of `witnesses` are always listed. The sieve adds only `allowed` pairs."""

    residuals: Residuals  # without each pair's main kernel
    swapped: np.ndarray  # see `_mute_swapped`
    renewal: bool
    probed: np.ndarray  # the targets that need quadrature in some class

    def __init__(
        self,
        dictionary: Dictionary,
        sources: Sequence[Sources],
        units: np.ndarray,
        counts: np.ndarray,
        tick: float,
        allowed: np.ndarray,
        witnesses: np.ndarray,
    ) -> None:
        self.dictionary, self.sources, self.units, self.counts = dictionary, sources, units, counts
        self.tick, self.allowed, self.witnesses, size = tick, allowed, witnesses, len(counts)
        self.sieved, self.n_rounds = needs_sieve(size, counts.sum()), 0
        self.stale = True  # whether the last sieving found edges, or shared activity has changed since
        self.shortlist = Shortlist(np.full((size, size), not self.sieved))
        self.bank = Bank(*np.zeros((2, len(sources), size, size, len(dictionary.bank)), np.float32))

    def look(self, unexplained: Sequence[Unexplained], kernels: Candidates) -> None:
        """At what a model with these `kernels` leaves `unexplained` in each class."""
        if self.sieved and self.stale and self.n_rounds % SIEVE_ROUNDS == 0:
            self._sift(unexplained, kernels)
        self.n_rounds, self.probed = self.n_rounds + 1, np.any([own.probed for own in unexplained], axis=0)
        self.renewal = unexplained[0].past.renewal
        dictionary, listed, positive = self.dictionary, self.shortlist, kernels[kernels.signs > 0]

        def of_class(code: int) -> Residuals:
            weights = positive.sizes[:, code] * self.units[positive.pairs]
            peaks = np.zeros((len(listed), len(dictionary.edges) - 1))
            heights = weights[:, None] * dictionary.densities[positive.shapes]
            np.add.at(peaks, listed.places[positive.pairs], heights)
            every = np.arange(len(self.counts))
            return unexplained[code].between(every, listed.mask, self.sources[code], dictionary.edges, peaks)

        found = work.parallel(of_class, range(len(unexplained)))
        self.residuals = Residuals.stack(found, self.units[listed.pairs])
        self.give_back(kernels[kernels.main], kernels.sizes[kernels.main])
        self.swapped = self._mute_swapped() if self.tick else np.zeros((len(found), len(listed)))
        fresh = Bank.of(dictionary.densities[dictionary.bank], self.residuals)
        for of_all, of_listed in zip(self.bank, fresh, strict=True):
            of_all[:, listed.targets, listed.sources] = of_listed

    def give_back(self, kernels: Candidates, sizes: np.ndarray) -> None:
        """Add to the scores what these kernels, of different pairs, explain at these sizes."""
        places = self.shortlist.places[kernels.pairs]
        heights = (kernels.signs * sizes.T)[..., None] * self.dictionary.densities[kernels.shapes]
        self.residuals.scores[:, places] += self.residuals.information[:, places] * heights

    def _sift(self, unexplained: Sequence[Unexplained], kernels: Candidates) -> None:
        kept = np.eye(len(self.counts), dtype=bool)
        kept[kernels.pairs] = kept[self.witnesses[:, None], self.witnesses] = True
        sieve = Sieve(self.dictionary, self.sources, self.units)
        likeliest = sieve(unexplained, self.allowed & ~kept, self.bank, first=self.n_rounds == 0)
        self.shortlist, self.stale = Shortlist(kept | likeliest), False

    def _mute_swapped(self) -> np.ndarray:
        """Within a tick the order of events is random, so an edge seems to have a brief reverse.

        Where one direction is the stronger, the other's lags within a tick are not heard. This gives
        the weight that each edge has there.
        """
        (scores, information, expected), listed, edges = self.residuals, self.shortlist, self.dictionary.edges
        events, back = self.units[listed.pairs] * (self.counts[listed.sources] + 1), listed.reverses
        near, within = edges[1:] <= 3 * self.tick, edges[1:] <= 1.2 * self.tick
        pulls, precision = (part[..., near].sum(axis=(0, -1)) + 1e-100 for part in (scores, information))
        excess, variance = events * pulls / precision, events**2 / precision
        weaker = excess[back] - excess > 1.5 * np.sqrt(variance + variance[back])
        heights = scores[..., within].sum(axis=-1) / (expected[..., within].sum(axis=-1) + 1e-300)
        scores[:, weaker[:, None] & within] = 0
        swapped = weaker * np.maximum(heights, 0) * edges[within.sum()] * events
        return swapped[:, back] / (self.counts[listed.sources] + 1)
