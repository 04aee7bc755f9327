"""A round of the search: each pair gets its likeliest shape, and kernels that may be real are candidates."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from hawkesviz import work
from hawkesviz.estimators.pooled.candidates import Candidates
from hawkesviz.estimators.pooled.evidence import Bank, Choice, Evidence
from hawkesviz.estimators.pooled.residuals import Residuals
from hawkesviz.estimators.pooled.shapes import Dictionary, ShapeLaw, learn_law
from hawkesviz.estimators.pooled.shared import SharedActivity

ENTER, LEAVE = 0.1, 0.03  # the probabilities at which a pair becomes a candidate, and ceases to be one
FURTHER = 4.0  # the log Bayes factor that a second kernel of a pair needs
MAX_RANK = 6  # kernels for one pair
MAX_NEW, MAX_KERNELS = 16, 128  # for one target, in a round and in all: a row's cost is cubic in them
SLOW_INHIBITION = 0.2  # events of the source within the median lag, of which a peak has five times as many
DENSE = 0.25  # the share of pairs that are likely edges
TEACHERS = 400  # the likeliest pairs, from which the law of shapes is learnt
CHUNK = 200_000  # numbers in a block of evidence: it stays in the processor's cache


class Screen(NamedTuple):
    """Each pair's log-likelihood in the size of its main kernel, from 0: classes by targets by sources."""

    slopes: np.ndarray
    curvatures: np.ndarray
    errors: np.ndarray  # standard errors
    log_occam: np.ndarray

    @classmethod
    def blank(cls, n_classes: int, size: int) -> "Screen":
        return cls(*np.zeros((4, n_classes, size, size)))


class Revision(NamedTuple):
    kept: Candidates
    new: Candidates
    screen: Screen
    gain: float  # the most log-odds that one change promises


class Search:
    """`counts` are the events of each component in all classes together, over `duration`.

    The `uneven` components have a background with deep lulls.
    """

    def __init__(
        self,
        dictionary: Dictionary,
        units: np.ndarray,
        counts: np.ndarray,
        duration: float,
        tick: float,
        uneven: np.ndarray,
    ) -> None:
        self.dictionary, self.units, self.counts, self.size = dictionary, units, counts, len(counts)
        self.edge_law = self.loop_law = ShapeLaw(dictionary.edge_prior, ENTER)
        self.shared = SharedActivity(dictionary, units, counts, duration)
        # The screening's log-odds for the pairs that proved absent.
        self.refuted = np.full((self.size, self.size), -np.inf)
        self.dense = False
        self.tick, self.uneven, self.rates = tick, uneven, counts / duration

    def revise(
        self,
        candidates: Candidates,
        residuals: Residuals,
        probabilities: np.ndarray,
        own_gains: bool,
        steady: np.ndarray,
    ) -> Revision:
        """`probabilities` are the highest that any class has for each pair. It uses up the `residuals`.

        A target is `steady` if its last step was small. If not, its residuals may show an overshoot.
        """
        self.scores, self.information, self.expected = self.residuals = residuals
        for array, power in zip(residuals, (1, 2, 2), strict=True):
            array *= self.units[:, :-1, None] ** power
        population, kernels = candidates[candidates.of_population], candidates[~candidates.of_population]
        mains, further = kernels[kernels.main], kernels[~kernels.main]
        self._give_back(mains, mains.sizes)
        self.swapped = self._mute_swapped() if self.tick else np.zeros(self.scores.shape[:-1])
        self.bank = Bank.of(self.dictionary, residuals)

        population, joining, gain = self.shared.revise(population, self.bank)
        self.null = self.shared.null(residuals, own_gains)
        choice = self._screen(mains)
        densities = np.where(np.eye(self.size), self.loop_law.density, self.edge_law.density)
        log_odds = choice.log_factors.reshape(self.size, self.size) + logit(np.minimum(densities, 0.5))
        mains, refit = self._rechoose(mains)
        barred = self._barred(*np.divmod(np.arange(self.size**2), self.size), choice).reshape(log_odds.shape)
        stays = (mains.probabilities.max(axis=1) > LEAVE) | (
            (refit.gains > FURTHER) & (log_odds[mains.pairs] > 0)
        )
        stays &= ~self._barred(*mains.pairs, refit)
        # The exact likelihood overrules the screening, until that has new evidence, unless it was
        # itself unsettled or discounted.
        self.refuted = np.minimum(self.refuted, log_odds)
        absent = mains[~stays & steady[mains.targets] & (mains.inflation.max(axis=1) < 1.5)]
        self.refuted[absent.pairs] = log_odds[absent.pairs]
        refuted = (
            (log_odds > logit(ENTER)) & (log_odds < self.refuted + FURTHER) & (self.refuted > logit(ENTER))
        )
        refuted |= barred
        # Where the data say nothing, a sparse prior alone must not bring a pair in.
        hinted = choice.log_factors.reshape(log_odds.shape) > -0.5
        wanted = (
            (hinted & (log_odds > logit(ENTER))) | (probabilities > np.where(hinted, ENTER, 1.5 * ENTER))
        ) & ~refuted
        # In a dense network faint edges add up, and only the exact likelihood can share that among them.
        self.dense = (probabilities.mean() > DENSE) and not self.shared.suspected and self.dictionary.fixed
        wanted |= self.dense & (choice.signs > 0).reshape(wanted.shape)
        wanted &= np.outer(self.counts > 0, self.counts > 0)
        wanted[mains.pairs] = False
        # New shared activity first takes what it can explain.
        allowed = wanted & np.eye(self.size, dtype=bool) if len(joining) else wanted
        allowed = allowed & (steady[:, None] | (choice.signs > 0).reshape(allowed.shape))
        admitted = self._most_promising(np.where(allowed, log_odds, -np.inf), candidates)
        new = self._new(np.nonzero(admitted), choice.of(admitted.ravel()))

        further = self._revise_further(further[further.probabilities.max(axis=1) > ENTER])
        settled = (
            stays
            & steady[mains.targets]
            & (mains.probabilities.max(axis=1) > 0.9)
            & (refit.gains < 3 + refit.log_factors / 50)
        )
        refinements, promised = self._refinements(mains[settled], kernels)
        gains = (
            gain,
            promised,
            refit.gains[stays & (mains.targets != mains.sources)].max(initial=0),
            log_odds[admitted].max(initial=0),
        )

        # Pairs that must wait their turn may owe their excess to those that go first, so they say nothing
        # yet.
        heard = ~(wanted & ~admitted).reshape(-1, 1)
        parts = (
            choice.pulls * heard * ~refuted.reshape(-1, 1),
            choice.information * heard,
            choice.information**-0.5,
            choice.log_occam,
        )
        screen = Screen(*(part.T.reshape(-1, self.size, self.size) for part in parts))
        del self.residuals, self.scores, self.information, self.expected
        kept = Candidates.join([population, mains[stays], further])
        return Revision(kept, Candidates.join([joining, new, refinements]), screen, max(gains))

    def _barred(self, targets: np.ndarray, sources: np.ndarray, choice: Choice) -> np.ndarray:
        """A slow inhibition would only reshape lulls or shared activity, which is the background's job."""
        slow = self.dictionary.medians[choice.shapes] * self.rates[sources] > SLOW_INHIBITION
        return (
            (choice.signs < 0)
            & slow
            & (self.uneven[targets] | (self.shared.suspected & (targets != sources)))
        )

    def _mute_swapped(self) -> np.ndarray:
        """Within a tick the order of events is random, so an edge seems to have a brief reverse.

        Where one direction is the stronger, the other's lags within a tick are not heard. This gives
        the weight that each edge has there.
        """
        edges, events = self.dictionary.edges, self.units[:, :-1] * (self.counts + 1)
        near, within = edges[1:] <= 3 * self.tick, edges[1:] <= 1.2 * self.tick
        pulls, information = (
            part[..., near].sum(axis=(0, -1)) + 1e-100 for part in (self.scores, self.information)
        )
        excess, variance = events * pulls / information, events**2 / information
        weaker = excess.T - excess > 1.5 * np.sqrt(variance + variance.T)
        heights = self.scores[..., within].sum(axis=-1) / (self.expected[..., within].sum(axis=-1) + 1e-300)
        muted = weaker[..., None] & within
        self.scores[:, muted] = 0
        return (weaker * np.maximum(heights, 0) * edges[within.sum()] * events).swapaxes(1, 2) / (
            self.counts + 1
        )

    def _give_back(self, kernels: Candidates, sizes: np.ndarray) -> None:
        """Add to the scores what these kernels, of different pairs, explain at these sizes."""
        own = slice(None), *kernels.pairs
        heights = (kernels.signs * sizes.T)[..., None] * self.dictionary.densities[kernels.shapes]
        self.scores[own] += self.information[own] * heights

    def _evidence(self, targets: np.ndarray, sources: np.ndarray) -> Evidence:
        return Evidence(self.dictionary, self.residuals, self.null, (targets, sources))

    def _choose(self, targets: np.ndarray, sources: np.ndarray, further: bool = False) -> Choice:
        """For any pairs that have no kernel to keep."""
        loops, length = targets == sources, max(CHUNK // len(self.dictionary) // len(self.scores), 1)
        groups = [np.flatnonzero(~loops), np.flatnonzero(loops)]
        blocks = [
            (group[start : start + length], kind)
            for kind, group in enumerate(groups)
            for start in range(0, len(group) + 1, length)
        ]

        def choose(block: tuple[np.ndarray, int]) -> Choice:
            chosen, are_loops = block[0], bool(block[1])
            return self._evidence(targets[chosen], sources[chosen]).choose(self._law(are_loops, further))

        joined = Choice(*map(np.concatenate, zip(*work.parallel(choose, blocks), strict=True)))
        return joined.of(np.argsort(np.concatenate(groups)))

    def _law(self, loops: bool, further: bool) -> np.ndarray:
        if further:
            return self.dictionary.prior
        return (self.loop_law if loops else self.edge_law).probabilities

    def _screen(self, mains: Candidates) -> Choice:
        """Each pair's best shape, after learning the laws of shapes from the likeliest pairs."""
        targets, sources = np.divmod(np.arange(self.size**2), self.size)
        choice, first = self._choose(targets, sources), self.dictionary.edge_prior
        for loops in (False, True):
            cells = np.flatnonzero((targets == sources) == loops)
            if len(cells):
                best = cells[np.argsort(-choice.log_factors[cells], kind="stable")[:TEACHERS]]
                best = best[(choice.log_factors[best] > -1) | (np.arange(len(best)) < 8)]
                evidence = self._evidence(targets[best], sources[best])
                law = learn_law(self.dictionary, first, evidence.log_factors, len(cells))
                for field, values in zip(choice, evidence.choose(law.probabilities), strict=True):
                    field[best] = values
                if loops:
                    self.loop_law = law
                else:  # Loops may be like the other edges, or unlike them.
                    self.edge_law, first = law, (first + law.probabilities) / 2
        return choice

    def _most_promising(self, log_odds: np.ndarray, candidates: Candidates) -> np.ndarray:
        room = np.minimum(MAX_KERNELS - np.bincount(candidates.targets, minlength=self.size), MAX_NEW)
        places = np.argsort(np.argsort(-log_odds, axis=1, kind="stable"), axis=1)
        return np.isfinite(log_odds) & (places < room[:, None])

    def _new(self, pairs: tuple[np.ndarray, ...], choice: Choice) -> Candidates:
        """Newton's steps only creep up a high peak, so kernels start at Fisher scoring's lead over them."""
        expected = np.vecdot(
            self.expected[:, pairs[0], pairs[1]], self.dictionary.densities[choice.shapes] ** 2
        ).T
        sizes = np.clip(choice.pulls / (expected / choice.inflation + 1), 0, 1)
        new = Candidates.new(pairs, choice.shapes, choice.signs, sizes)
        return replace(
            new,
            sizes=np.maximum(sizes - choice.sizes, 1e-6),
            log_occam=choice.log_occam,
            bias=choice.bias,
            inflation=choice.inflation,
        )

    def _rechoose(self, kernels: Candidates, further: bool = False) -> tuple[Candidates, Choice]:
        """New shapes for kernels of different pairs. What they gave back to the scores is taken again."""
        loops, parts, choices = kernels.targets == kernels.sources, [], []
        for are_loops in (False, True):
            some, law = kernels[loops == are_loops], self._law(are_loops, further)
            evidence, before = self._evidence(*some.pairs), self.dictionary.signed(some.signs, some.shapes)
            choice = evidence.choose(law, before)
            after = self.dictionary.signed(choice.signs, choice.shapes)
            ratios = np.clip(evidence.pooled_sizes(after) / evidence.pooled_sizes(before), 0.2, 2)[:, None]
            ratios[choice.signs != some.signs] = 0.01
            some = replace(
                some,
                shapes=choice.shapes,
                signs=choice.signs,
                bias=choice.bias,
                inflation=choice.inflation,
                shape_error=evidence.shape_errors(law, after),
                sizes=some.sizes * ratios,
                log_occam=choice.log_occam,
                site_precisions=some.site_precisions / ratios**2,
                site_shifts=some.site_shifts / ratios,
            )
            self._give_back(some, -choice.sizes)
            parts.append(some)
            choices.append(choice)
        choice = Choice(*map(np.concatenate, zip(*choices, strict=True)))
        return Candidates.join(parts), choice.of(np.argsort(np.argsort(loops, kind="stable")))

    def _revise_further(self, further: Candidates) -> Candidates:
        parts = [further[:0]]
        for rank in np.unique(further.ranks):
            some = further[further.ranks == rank]
            self._give_back(some, some.sizes)
            revised = self._rechoose(some, further=True)[0]
            parts.append(revised[revised.signs == some.signs])
        return Candidates.join(parts)

    def _refinements(self, mains: Candidates, kernels: Candidates) -> tuple[Candidates, float]:
        """Another kernel for each of these pairs whose residuals ask for one."""
        full = np.zeros((self.size, self.size), bool)
        full[kernels[kernels.ranks == MAX_RANK - 1].pairs] = True
        mains = mains[~full[mains.pairs] & (not self.dictionary.fixed)]
        choice = self._choose(*mains.pairs, further=True)
        # Kernels that cancel could deny events outright. Only a loop needs them: a pause, and then a burst.
        chosen = (
            (choice.log_factors > FURTHER)
            & ~self._barred(*mains.pairs, choice)
            & ((choice.signs == mains.signs) | (mains.targets == mains.sources))
        )
        return self._new(mains[chosen].pairs, choice.of(chosen)), (choice.log_factors[chosen] - FURTHER).max(
            initial=0
        )
