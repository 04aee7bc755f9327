"""A round of the search: each pair gets its likeliest shape, and kernels that may be real are candidates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from hawkesviz import work
from hawkesviz.estimators.pooled.candidates import Candidates
from hawkesviz.estimators.pooled.evidence import Choice, Evidence
from hawkesviz.estimators.pooled.residuals import Sources, Unexplained
from hawkesviz.estimators.pooled.shapes import Dictionary, ShapeLaw, learn_law
from hawkesviz.estimators.pooled.shared import SharedActivity
from hawkesviz.estimators.pooled.shortlist import Shortlist
from hawkesviz.estimators.pooled.survey import Survey
from hawkesviz.estimators.wiring import Knowledge

ENTER, LEAVE = 0.1, 0.03  # the probabilities at which a pair becomes a candidate, and ceases to be one
SURE = 0.9  # and that from which its sign is kept, and a second kernel is looked for
FURTHER = 4.0  # the log Bayes factor that a second kernel of a pair needs
MAX_RANK = 6  # kernels for one pair
MAX_NEW, MAX_KERNELS = 16, 128  # for one target, in a round and in all: a row's cost is cubic in them
SLOW_INHIBITION = 0.2  # events of the source within the median lag, of which a peak has five times as many
CONSTANT = 24.0  # events within the median lag, from which a kernel's sum varies by only a tenth
SLIGHT = 0.02  # of an edge's log Bayes factor: a shape that gains less moves its weight by about as little
LEAP = 4.0  # the factor in median lag beyond which a kernel's size says nothing of that under a new shape
DENSE = 0.25  # the share of pairs that are likely edges
TEACHERS = 400  # the likeliest pairs, from which the law of shapes is learnt
CHUNK = 200_000  # numbers in a block of evidence: it stays in the processor's cache


class Screen(NamedTuple):
    """Each listed pair's log-likelihood in the size of its main kernel, from 0: classes by pairs."""

    shortlist: Shortlist
    slopes: np.ndarray
    curvatures: np.ndarray
    errors: np.ndarray  # standard errors
    log_occam: np.ndarray

    @classmethod
    def blank(cls, n_classes: int, size: int) -> "Screen":
        return cls(Shortlist(np.eye(size, dtype=bool)), *np.zeros((4, n_classes, size)))


class Revision(NamedTuple):
    kept: Candidates
    new: Candidates
    screen: Screen
    gain: float  # the most log-odds that one change promises


class Search:
    """`counts` are the events of each component in all classes together, over `duration`.

    The `uneven` components have a background with deep lulls. Only the `allowed` pairs can become edges.
    """

    def __init__(
        self,
        dictionary: Dictionary,
        sources: Sequence[Sources],
        units: np.ndarray,
        counts: np.ndarray,
        duration: float,
        tick: float,
        uneven: np.ndarray,
        knowledge: Knowledge,
    ) -> None:
        self.dictionary, self.units, self.counts = dictionary, units, counts
        self.uneven, self.rates, self.size = uneven, counts / duration, len(counts)
        self.edge_law = self.loop_law = ShapeLaw(dictionary.edge_prior, ENTER)
        self.shared = SharedActivity(dictionary, units, counts, duration, ~knowledge.inputs)
        self.allowed = knowledge.allowed & np.outer(counts > 0, counts > 0)
        self.survey = Survey(dictionary, sources, units, counts, tick, self.allowed, self.shared.witnesses)
        # The screening's log-odds for the pairs that proved absent.
        self.refuted = np.full((self.size, self.size), -np.inf)

    def revise(
        self,
        candidates: Candidates,
        unexplained: Sequence[Unexplained],
        probabilities: np.ndarray,
        own_gains: bool,
        steady: np.ndarray,
    ) -> Revision:
        """`probabilities` are the highest that any class has for each pair, [target, source].

        A target is `steady` if its last step was small. If not, its residuals may show an overshoot.
        """
        population, kernels = candidates[candidates.of_population], candidates[~candidates.of_population]
        mains, further = kernels[kernels.main], kernels[~kernels.main]
        former = self.survey.shortlist
        self.survey.look(unexplained, kernels)
        population, joining, gain = self.shared.revise(
            population, mains[mains.probabilities.max(axis=1) > SURE], self.survey.bank
        )
        self.null = self.shared.null(self.survey.residuals, self.survey.shortlist, own_gains)

        listed, choice = self.survey.shortlist, self._screen()
        densities = np.where(listed.loops, self.loop_law.density, self.edge_law.density)
        log_odds = choice.log_factors + logit(np.minimum(densities, 0.5))
        mains, refit = self._rechoose(mains)
        present = listed.places[mains.pairs]
        stays = (mains.probabilities.max(axis=1) > LEAVE) | (
            (refit.gains > FURTHER) & (log_odds[present] > 0)
        )
        stays &= ~self._barred(*mains.pairs, refit)
        absent = present[~stays & steady[mains.targets] & (mains.inflation.max(axis=1) < 1.5)]
        refuted = self._refuted(log_odds, absent) | self._barred(*listed.pairs, choice)

        wanted = self._wanted(choice, log_odds, probabilities[listed.pairs], refuted)
        wanted[present] = False
        ready = wanted & (steady[listed.targets] | (choice.signs > 0))
        if len(joining):  # New shared activity first takes what it can explain.
            ready &= listed.loops
        admitted = self._most_promising(np.where(ready, log_odds, -np.inf), candidates)
        new = self._new(np.flatnonzero(admitted), choice.of(admitted))

        further = self._revise_further(further[further.probabilities.max(axis=1) > ENTER])
        settled = (
            stays
            & (not self.dictionary.fixed)
            & steady[mains.targets]
            & (mains.probabilities.max(axis=1) > SURE)
            & (refit.gains < 3 + SLIGHT * refit.log_factors)
        )
        refinements, promised = self._refinements(mains[settled], kernels)
        self.survey.stale |= (
            max(gain, log_odds[admitted & ~former.mask[listed.pairs]].max(initial=0)) > FURTHER
        )
        # A better shape matters only if it adds a fair part to the evidence that its edge has.
        slight = SLIGHT * np.maximum(refit.log_factors, 0)
        reshaped = (refit.gains - slight)[stays & (mains.targets != mains.sources)]
        gain = np.r_[gain, promised - slight[settled], reshaped, log_odds[admitted]].max()

        # Pairs that must wait their turn may owe their excess to those that go first, so they are not heard.
        heard = admitted | ~wanted
        slopes, curvatures = choice.pulls.T * (heard & ~refuted), choice.information.T * heard
        screen = Screen(listed, slopes, curvatures, choice.information.T**-0.5, choice.log_occam.T)
        del self.survey.residuals
        kept = Candidates.join([population, mains[stays], further])
        return Revision(kept, Candidates.join([joining, new, refinements]), screen, gain)

    def _refuted(self, log_odds: np.ndarray, absent: np.ndarray) -> np.ndarray:
        """The exact likelihood overrules the screening, until that has new evidence."""
        if self.shared.age < 2:  # Verdicts from before shared activity had settled no longer hold.
            self.refuted[:] = -np.inf
            return np.zeros(len(log_odds), bool)
        known = np.minimum(self.refuted[self.survey.shortlist.pairs], log_odds)
        known[absent] = log_odds[absent]
        self.refuted[self.survey.shortlist.pairs] = known
        return (known > logit(ENTER)) & (log_odds < known + FURTHER)

    def _wanted(
        self, choice: Choice, log_odds: np.ndarray, probabilities: np.ndarray, refuted: np.ndarray
    ) -> np.ndarray:
        """The listed pairs that deserve the exact likelihood."""
        # Where the data say nothing, a sparse prior alone must not bring a pair in.
        hinted = choice.log_factors > -0.5
        wanted = (hinted & (log_odds > logit(ENTER))) | (probabilities > np.where(hinted, ENTER, 1.5 * ENTER))
        # In a dense network faint edges add up, and only the exact likelihood can share that among them.
        dense = probabilities.sum() > DENSE * self.size**2
        dense &= self.dictionary.fixed and not self.shared.suspected
        allowed = self.allowed[self.survey.shortlist.pairs]
        return ((wanted & ~refuted) | (dense & (choice.signs > 0))) & allowed

    def _barred(self, targets: np.ndarray, sources: np.ndarray, choice: Choice) -> np.ndarray:
        """A slow inhibition would only reshape lulls or shared activity, which is the background's job."""
        slow = self.dictionary.medians[choice.shapes] * self.rates[sources] > SLOW_INHIBITION
        return (
            (choice.signs < 0)
            & slow
            & (self.uneven[targets] | (self.shared.suspected & (targets != sources)))
        )

    def _evidence(self, places: np.ndarray, beside: np.ndarray | None = None) -> Evidence:
        evidence = Evidence(self.dictionary, self.survey.residuals, self.null, places)
        # Where the link bends, a kernel that is all but constant would only serve to move the bend.
        if beside is not None:
            evidence.beside(beside)
        rates = (
            self.rates[self.survey.shortlist.sources[places]]
            * self.survey.probed[self.survey.shortlist.targets[places]]
        )
        if rates.any():
            evidence.rule_out(np.tile(np.outer(rates, self.dictionary.medians) > CONSTANT, 2))
        return evidence

    def _choose(self, places: np.ndarray, beside: np.ndarray | None = None) -> Choice:
        """A new kernel for any pairs: their first, or one `beside` their main kernels' shapes."""
        loops, length = (
            self.survey.shortlist.loops[places],
            max(CHUNK // len(self.dictionary) // len(self.survey.sources), 1),
        )
        groups = [np.flatnonzero(~loops), np.flatnonzero(loops)]
        blocks = [
            (group[start : start + length], kind)
            for kind, group in enumerate(groups)
            for start in range(0, len(group) + 1, length)
        ]

        def choose(block: tuple[np.ndarray, int]) -> Choice:
            chosen, are_loops = block[0], bool(block[1])
            evidence = self._evidence(places[chosen], None if beside is None else beside[chosen])
            return evidence.choose(self._law(are_loops, further=beside is not None))

        joined = Choice(*map(np.concatenate, zip(*work.parallel(choose, blocks), strict=True)))
        return joined.of(np.argsort(np.concatenate(groups)))

    def _law(self, loops: bool, further: bool) -> np.ndarray:
        if further:
            return self.dictionary.prior
        return (self.loop_law if loops else self.edge_law).probabilities

    def _screen(self) -> Choice:
        """Each pair's best shape, after learning the laws of shapes from the likeliest pairs."""
        choice, first = self._choose(np.arange(len(self.survey.shortlist))), self.dictionary.edge_prior
        allowed = self.allowed[self.survey.shortlist.pairs]
        for loops in (False, True):
            cells = np.flatnonzero((self.survey.shortlist.loops == loops) & allowed)
            if len(cells):
                best = cells[np.argsort(-choice.log_factors[cells], kind="stable")[:TEACHERS]]
                best = best[(choice.log_factors[best] > -1) | (np.arange(len(best)) < 8)]
                evidence = self._evidence(best)
                n_pairs = len(cells) if loops else self.allowed.sum() - self.allowed.trace()
                law = learn_law(self.dictionary, first, evidence.log_factors, n_pairs)
                for field, values in zip(choice, evidence.choose(law.probabilities), strict=True):
                    field[best] = values
                if loops:
                    self.loop_law = law
                else:  # Loops may be like the other edges, or unlike them.
                    self.edge_law, first = law, (first + law.probabilities) / 2
        return choice

    def _most_promising(self, log_odds: np.ndarray, candidates: Candidates) -> np.ndarray:
        room = np.minimum(MAX_KERNELS - np.bincount(candidates.targets, minlength=self.size), MAX_NEW)
        targets, ranks = self.survey.shortlist.targets, np.empty(len(log_odds), int)
        ranks[np.lexsort((-log_odds, targets))] = np.arange(len(targets)) - np.searchsorted(targets, targets)
        return np.isfinite(log_odds) & (ranks < room[targets])

    def _new(self, places: np.ndarray, choice: Choice) -> Candidates:
        """Newton's steps only creep up a high peak, so kernels start at Fisher scoring's lead over them."""
        pairs = self.survey.shortlist.targets[places], self.survey.shortlist.sources[places]
        squares = self.dictionary.densities[choice.shapes] ** 2
        expected = np.vecdot(self.survey.residuals.expected_information[:, places], squares).T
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
            evidence = self._evidence(self.survey.shortlist.places[some.pairs])
            before = self.dictionary.signed(some.signs, some.shapes)
            # The exact likelihood has vouched for the sign of a sure kernel.
            other_sign = self.dictionary.split(np.arange(len(law)))[0] != some.signs[:, None]
            chances, medians = some.probabilities.max(axis=1, keepdims=True), self.dictionary.medians
            evidence.rule_out(other_sign & (chances > SURE))
            # Any misfit of the background shows at long lags, so a likely kernel slows down only by steps.
            evidence.rule_out((np.tile(medians, 2) > LEAP * medians[some.shapes, None]) & (chances > 0.5))
            choice = evidence.choose(law, before)
            after = self.dictionary.signed(choice.signs, choice.shapes)
            ratios = self._resizing(some, choice, evidence.pooled_sizes(before), evidence.pooled_sizes(after))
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
            self.survey.give_back(some, -choice.sizes)
            parts.append(some)
            choices.append(choice)
        choice = Choice(*map(np.concatenate, zip(*choices, strict=True)))
        return Candidates.join(parts), choice.of(np.argsort(np.argsort(loops, kind="stable")))

    def _resizing(
        self, kernels: Candidates, choice: Choice, before: np.ndarray, after: np.ndarray
    ) -> np.ndarray:
        """What multiplies each size, from its least-squares size `before` and `after` the choice."""
        if (
            self.survey.renewal
        ):  # Little of a slow shape is ever reached, so the pair keeps its events instead.
            exposures = np.sum([own.exposures for own in self.survey.sources], axis=0)[kernels.sources]
            old, new = (
                np.vecdot(self.dictionary.densities[own.shapes], exposures) for own in (kernels, choice)
            )
            return ((old + 1e-9) / (new + 1e-9))[:, None]
        medians = self.dictionary.medians
        leaps = np.abs(np.log(medians[choice.shapes] / medians[kernels.shapes])) > np.log(LEAP)
        afresh = np.clip(after / (kernels.sizes.mean(axis=1) + 1e-9), 0.01, 1)
        ratios = np.where(leaps, afresh, np.clip(after / before, 0.2, 2))
        return np.where(choice.signs == kernels.signs, ratios, 0.01)[:, None]

    def _revise_further(self, further: Candidates) -> Candidates:
        parts = [further[:0]]
        for rank in np.unique(further.ranks):
            some = further[further.ranks == rank]
            self.survey.give_back(some, some.sizes)
            revised = self._rechoose(some, further=True)[0]
            parts.append(revised[revised.signs == some.signs])
        return Candidates.join(parts)

    def _refinements(self, mains: Candidates, kernels: Candidates) -> tuple[Candidates, np.ndarray]:
        """Another kernel for each of these pairs whose residuals ask for one, and each pair's gain by it."""
        full = np.zeros((self.size, self.size), bool)
        full[kernels[kernels.ranks == MAX_RANK - 1].pairs] = True
        places = self.survey.shortlist.places[mains.pairs]
        choice = self._choose(places, beside=mains.shapes)
        # Kernels that cancel could deny events outright. Only a loop needs them: a pause, and then a burst.
        chosen = (
            (choice.log_factors > FURTHER)
            & ~full[mains.pairs]
            & ~self._barred(*mains.pairs, choice)
            & ((choice.signs == mains.signs) | (mains.targets == mains.sources))
        )
        return self._new(places[chosen], choice.of(chosen)), (choice.log_factors - FURTHER) * chosen
