"""The fit. Each round searches for kernels, expands the likelihood, propagates, and takes a step."""

from copy import copy
from dataclasses import replace

import numpy as np

from hawkesviz import work
from hawkesviz.estimators.pooled.candidates import Candidates, units
from hawkesviz.estimators.pooled.expansion import Expansion, Layout, apply, expand
from hawkesviz.estimators.pooled.gains import first_variances, variance_step
from hawkesviz.estimators.pooled.marks import slope_step
from hawkesviz.estimators.pooled.profiles import FREE, Factor, KnotSteps, without_knots
from hawkesviz.estimators.pooled.propagation import Marginals, Propagation
from hawkesviz.estimators.pooled.residuals import Sources, Unexplained
from hawkesviz.estimators.pooled.sample import LULL, Sample
from hawkesviz.estimators.pooled.search import Screen, Search
from hawkesviz.estimators.pooled.shapes import Dictionary
from hawkesviz.estimators.pooled.state import Parameters, State
from hawkesviz.estimators.pooled.strides import Strides, limit_rows, trusted_shares
from hawkesviz.estimators.wiring import Knowledge
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import Background
from hawkesviz.model.correlogram import lag_bins
from hawkesviz.model.hawkes import as_seen
from hawkesviz.model.marks import Marks
from hawkesviz.model.timetable import knot_values

FRESH_ROUNDS = 3  # that the shapes take to be found
USUAL_ROUNDS = 5  # Only a fit in which next to nothing changes ends sooner.
SEARCH_ROUNDS, MAX_ROUNDS = 12, 24  # After the first number the kernels are left as they are.
SETTLED = 0.5  # the log-likelihood, for each row, of a step that is too small to matter: one standard error
ROUGHLY = 20.0  # and of one that leaves little for the next
SETTLED_SEARCH = 4.0  # the log-odds of a change of the kernels that is too small to matter
STIFF = 100.0  # the log-likelihood of a step that shows, if it recurs in vain, that its row cannot settle
BINS_AN_OCTAVE = 4  # They then resolve the narrowest shape. A given exponential needs half as many.
# A classifier scores every path under every class, which inhibition makes a hundred times slower.
MAX_INHIBITED_EVENTS = 32_000


class Posterior:
    """The posterior of each class's network. It starts with no edge, on the `background`'s knots.

    With no `decay`, the kernels' shapes are learnt. `codes` are the paths' classes, and `tick` is that of
    the clock, whose times must have been spread.
    """

    marginals: Marginals
    moves: np.ndarray  # the size of each target's last step
    drifting: bool  # whether that step changed the gains

    def __init__(
        self,
        paths: Paths,
        codes: np.ndarray,
        decay: float | None,
        tick: float,
        knowledge: Knowledge,
        background: Background,
    ) -> None:
        self.background = background
        self.decay, self.knowledge, self.renewal = decay, knowledge, paths.renewal
        self.n_rounds, self.earliest, self.searching, self.converged = 0, FRESH_ROUNDS, True, False
        with work.step("Fitting the networks", 0, 10):
            self._start(paths, codes, tick)

    def iterate(self, last_round: int) -> None:
        while not self.converged and self.n_rounds < last_round:
            with work.step("Fitting the networks", min(1 + self.n_rounds, 9), 10):
                gain = self._revise() if self.searching else 0.0
                # Residuals mislead the search unless the sizes are nearly right.
                for _ in range(3 if self.n_rounds < 2 else 2):
                    if (moved := self._step(learn=True)) < ROUGHLY:
                        break
            self.n_rounds += 1
            self._check_convergence(gain, moved)

    def _check_convergence(self, gain: float, moved: float) -> None:
        """From the log-odds of the round's best change of kernels, and the size of its last step."""
        if gain == np.inf:  # What counts as shared has changed, and the edges start afresh.
            self.earliest = max(self.earliest, self.n_rounds + FRESH_ROUNDS)
        if self.n_rounds < max(self.earliest, USUAL_ROUNDS * self.search.shared.suspected):
            return
        # Real data always offer one more small change, so the search asks more of it in each round.
        demand = 4.0 ** (self.n_rounds - max(self.earliest, USUAL_ROUNDS))
        changing = gain > SETTLED_SEARCH * demand or moved > 2 * SETTLED * demand or self.drifting
        self.searching &= changing and self.n_rounds < SEARCH_ROUNDS
        # A row may be settled by a third of a standard error in each of its kernels.
        self.converged = not self.searching and moved < SETTLED + len(self.candidates) / len(self.units) / 18

    def refitted(self, paths: Paths, codes: np.ndarray) -> "Posterior":
        """Nearly the fit to some of the training paths: one more step, with the same shapes and priors."""
        other = copy(self)
        other.propagation, other.strides = copy(self.propagation), Strides()
        other.paths = [paths[codes == code] for code in range(len(self.paths))]
        other._prepare(self.parameters.values)
        other._adopt(self.parameters)
        other._step(learn=False)
        return other

    def _start(self, paths: Paths, codes: np.ndarray, tick: float) -> None:
        """Let the background explain all that it can. Edges are looked for in what is left."""
        n_classes, size = codes.max() + 1, paths.n_components
        self.marks = (
            None if paths.marks is None or not np.ptp(paths.marks) else Marks(0, paths.marks, paths.kinds)
        )
        self.paths = [paths[codes == code] for code in range(n_classes)] if n_classes > 1 else [paths]
        self.counts = np.array([np.bincount(some.kinds, minlength=size) for some in self.paths])
        self.durations = np.array([some.end_times.sum() for some in self.paths])
        rates, totals = (self.counts + 0.5) / self.durations[:, None], self.counts.sum(axis=0)
        inhibition = (n_classes == 1 or paths.n_events <= MAX_INHIBITED_EVENTS) and not self.renewal
        edges = lag_bins(paths, BINS_AN_OCTAVE if self.decay is None else BINS_AN_OCTAVE // 2, tick)
        self.dictionary, self.units = Dictionary(edges, self.decay, inhibition), units(totals)
        sources = work.parallel(lambda some: Sources.of(some, self.dictionary.edges), self.paths)
        self.propagation, self.screen = (
            Propagation(rates, self.knowledge.allowed),
            Screen.blank(n_classes, size),
        )
        uneven = knot_values(self.background, size).min(axis=1) < 4 * LULL
        self.search = Search(
            self.dictionary, sources, self.units, totals, self.durations.sum(), tick, uneven, self.knowledge
        )
        self.search.shared.allowed &= not self.renewal
        self.factors = Factor.of(self.background, n_classes)
        self.freed = np.zeros(
            self.factors[-1].knots.stop, bool
        )  # the knots at which each target is left to itself
        self.free_gains = np.array([len(paths) > n_classes, len(paths) > n_classes and size > 1])
        self.free_gains &= not self.renewal  # One actor leaves next to nothing to the background.
        self.strides, self.gain_stride, self.gain_change = Strides(), 1.0, np.zeros(2)
        none, self.swings = np.zeros(0, int), np.zeros(size, int)
        self.best = np.full(size, -np.inf)  # each target's highest log-likelihood at the end of a round
        self.candidates = Candidates.new((none, none), none, none, np.zeros((0, n_classes)))
        values = np.tile(knot_values(self.background, size), (n_classes, 1, 1))
        self._prepare(values)
        self._adopt(Parameters(first_variances(self.paths) * self.free_gains, rates[..., None], values))
        for _ in range(4):
            if self._step(learn=False) < 2 * SETTLED:
                break

    def _prepare(self, values: np.ndarray) -> None:
        self.samples: list[Sample] = []  # so that the old features are freed first
        self.states: list[State] = []

        def sample(code: int) -> Sample:
            paths = as_seen(self.paths[code], self.marks, self.renewal)
            return Sample(paths, self.background, self.dictionary, self.candidates, self.units, values[code])

        self.samples = work.parallel(sample, range(len(self.paths)))

    def _adopt(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.states = work.parallel(
            lambda code: State(self.samples[code], parameters.of(code)), range(len(self.paths))
        )

    @property
    def _inhibitory(self) -> np.ndarray:
        """A mask over one class's rows."""
        mask = np.zeros(self.parameters.rows.shape[1:], bool)
        mask[self.candidates.targets, 1 + self.candidates.slots] = self.candidates.signs < 0
        return mask

    @property
    def log_likelihood(self) -> float:
        return float(self._log_likelihoods.sum())

    @property
    def _log_likelihoods(self) -> np.ndarray:
        return np.array([state.log_likelihoods for state in self.states])

    def _revise(self) -> float:
        """Change the kernels. Gives the log-odds that the most promising change was made for."""
        own_gains = self.parameters.variances[1] > 0
        probabilities = self.screen.shortlist.matrix(1 - self.marginals.pairs.weights[..., 0].min(axis=0))
        probabilities *= self.n_rounds > 0
        steady = (self.moves < ROUGHLY) & (self.n_rounds == 0 or not self.drifting)
        kept, new, self.screen, gain = self.search.revise(
            self.candidates, work.parallel(Unexplained, self.states), probabilities, own_gains, steady
        )
        if self.marks:
            edges = self.candidates[~self.candidates.of_population]
            weights = edges.sizes.T * edges.signs * self.units[edges.pairs]
            terms = [self.dictionary.terms(*edges.pairs, edges.shapes, own)[0] for own in weights]
            self.marks, promised = slope_step(self.marks, self.states, terms)
            gain = max(gain, promised)
        # Over a background of next to nothing the link has a sharp corner, around which steps swing for ever.
        # Such a target keeps no inhibition but its refractory period.
        fitted, baseline = self._log_likelihoods, self.parameters.rows[..., 0]
        vain = (self.moves > STIFF) & (fitted.sum(axis=0) < self.best + STIFF)
        self.swings += vain & self._inhibitory.any(axis=1) & (self.n_rounds > 2)
        self.best = np.maximum(self.best, fitted.sum(axis=0))
        candidates = Candidates.join([kept, new])
        refractory = (candidates.targets == candidates.sources) & candidates.main
        candidates = candidates[(candidates.signs > 0) | refractory | (self.swings[candidates.targets] < 2)]
        before = self._excitation(self.parameters.rows).sum(axis=-1)
        self.candidates = candidates
        self._prepare(self.parameters.values)

        # The mean rate stays as it was. New kernels may all claim the same events, so the baseline keeps a
        # third.
        rows = np.zeros((*baseline.shape, 2 + candidates.slots.max(initial=-1)))
        rows[:, candidates.targets, 1 + candidates.slots] = candidates.sizes.T
        excitation = self._excitation(rows)
        granted = np.minimum((before + 2 / 3 * baseline) / (excitation.sum(axis=-1) + 1e-300), 1)
        rows *= np.where(excitation > 0, granted[..., None], 1)
        rows[..., 0] = baseline + before - granted * excitation.sum(axis=-1)
        self._adopt(self.parameters._replace(rows=rows))
        self._soften_inhibition(fitted - 3 * np.sqrt(self.counts) - ROUGHLY)
        return gain

    def _excitation(self, rows: np.ndarray) -> np.ndarray:
        """The mean rate that each kernel of the `rows` adds."""
        integrals = np.pad([sample.integrals for sample in self.samples], ((0, 0), (0, 0), (1, 0)))
        return rows * np.maximum(integrals, 0) / self.durations[:, None, None]

    def _soften_inhibition(self, least: np.ndarray) -> None:
        """A reshaped inhibition may now deny events that happened. Halve it while that helps."""
        negative = self._inhibitory
        while (
            negative.any()
            and (denying := ((reached := self._log_likelihoods) < least) & negative.any(axis=1)).any()
        ):
            rows = self.parameters.rows
            self._adopt(
                self.parameters._replace(rows=np.where(denying[..., None] & negative, rows / 2, rows))
            )
            if (vain := denying & ~(self._log_likelihoods > reached + ROUGHLY)).any():
                self._adopt(
                    self.parameters._replace(rows=np.where(vain[..., None], rows, self.parameters.rows))
                )
                least = np.where(vain, -np.inf, least)

    def _step(self, learn: bool) -> float:
        """Move towards the posterior means. Gives the move's size, as a log-likelihood for each row."""
        free_gains, (variances, rows, values) = self.free_gains & learn, self.parameters
        parts = work.parallel(lambda state: expand(state, free_gains), self.states)
        expansion, layout = Expansion(*map(np.array, zip(*parts, strict=True))), Layout.of(self.parameters)
        del parts
        gains, row, knots = layout
        knot_steps, step = KnotSteps(expansion, values, self.factors), np.zeros_like(expansion.gradient)
        step[..., knots], knot_variances = knot_steps.after(step, self.freed)
        # As a silent stretch nears 0 the expansion loses sight of it, and the evidence would come and go.
        self.freed = (knot_variances >= FREE) & (self.n_rounds >= 2)
        alone = np.einsum("...ii->...i", expansion.information[..., row, row]) + 1e-100
        of_rows = without_knots(expansion, layout, step, knot_variances)
        self.marginals, candidates = self.propagation.run(
            rows, of_rows, alone, self._discounted(), self.screen, learn
        )
        step[..., row] = self.marginals.means - rows
        if free_gains.any():
            self._add_gain_step(expansion, step, free_gains)
        own = step[..., row]
        limit_rows(own, rows, self.counts / self.durations[:, None])
        # An inhibition deepens by about one factor of e at a time, until it has silenced its target.
        np.minimum(own, alone / (expansion.cubes[..., row] + 1e-300) + rows, out=own, where=self._inhibitory)
        step[..., knots] = knot_steps.after(step, self.freed)[0]
        moves = expansion.size_of(step)
        step[..., gains.stop :] *= trusted_shares(moves, self.counts)[..., None]
        if not self.searching:
            step[..., gains.stop :] *= self.strides.next(expansion, step)[..., None]
        self._line_search(expansion, step)
        self.candidates = replace(
            candidates,
            inflation=self.candidates.inflation,
            sizes=self.parameters.rows[:, candidates.targets, 1 + candidates.slots].T,
        )
        self.moves = moves.max(axis=0)
        self.drifting = not np.allclose(self.parameters.variances, variances, rtol=0.05, atol=1e-3)
        return float(moves.mean())

    def _add_gain_step(self, expansion: Expansion, step: np.ndarray, free_gains: np.ndarray) -> None:
        """A Newton step in the gains' variances that allows for how the rows would respond."""
        (gains, row, _), size = Layout.of(self.parameters), len(self.units)
        cross = expansion.information[..., gains, row]
        response = self.marginals.covariances @ cross.swapaxes(-1, -2)
        score = expansion.slope_after(step)[..., gains].sum(axis=(0, 1))
        reduced = (expansion.information[..., gains, gains] - cross @ response).sum(axis=(0, 1))
        events = self.counts.sum() / sum(map(len, self.paths))
        change = variance_step(self.parameters.variances, score, reduced, events, size) * free_gains
        # The expansion leaves out how the expected gains would follow, so steps can swing to and fro.
        if change @ self.gain_change < 0 and self.n_rounds > 2:
            self.gain_stride /= 2
        dropped = self.parameters.variances + change <= 0
        step[..., gains], self.gain_change = np.where(dropped, 1, self.gain_stride) * change, change
        step[..., row] -= np.minimum(apply(response, step[..., gains]), self.marginals.means / 2)

    def _discounted(self) -> Candidates:
        """The candidates, with the variance of each inhibitory edge raised by its `overstatement`."""
        kernels, inflation = self.candidates, self.candidates.inflation.copy()
        for index in np.flatnonzero(
            (kernels.signs < 0) & kernels.main & (kernels.probabilities.max(axis=1) > 0.1)
        ):
            place = kernels.targets[index], kernels.slots[index]
            inflation[index] *= [state.overstatement(*place) for state in self.states]
        return replace(kernels, inflation=inflation)

    def _line_search(self, expansion: Expansion, step: np.ndarray) -> None:
        """Take the `step`, halved in each row whose likelihood falls far short of the expansion's promise."""
        (gains, row, knots), origin = Layout.of(self.parameters), self.parameters
        start = self._log_likelihoods if expansion.size_of(step).max() > ROUGHLY else None
        variances = origin.variances + step[0, 0, gains]
        for _ in range(5):
            values = origin.values * (1 + step[..., knots])
            for factor, (own, _) in zip(self.background.factors, self.factors, strict=True):
                values[..., own] /= (values[..., own] @ factor.knot_weights)[..., None]
            self._adopt(Parameters(variances * (variances > 1e-4), origin.rows + step[..., row], values))
            moves = expansion.size_of(step)
            promised = np.vecdot(step, expansion.gradient) - moves
            # The prior may ask for a loss, but never for a large one. Quadrature adds noise.
            least = (
                np.maximum(np.minimum(promised - moves / 2, promised / 3), -ROUGHLY)
                - ROUGHLY
                - 3 * np.sqrt(moves)
            )
            if start is None or not (failed := self._log_likelihoods - start < least).any():
                return
            step[failed, gains.stop :] /= 2
