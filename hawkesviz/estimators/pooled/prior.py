"""The learnt prior of a set of sizes, each of which has one value in every class.

A size has a hidden level z. Each class keeps that level, scatters around it, drops to 0 or draws afresh:

    P(z, v_1 … v_K) ∝ levels[z] Π_k transition[z, v_k] potential[k, context_k, v_k]

The potential is log-linear in a few features: whether an edge is a loop, how strongly its ends are tied
through third components, and its class. Every part is learnt by comparing how often the posterior uses it
with how often the prior alone would.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.pooled.grid import Grid, blocks
from hawkesviz.estimators.pooled.shortlist import Shortlist

SCATTERS = (0.1, 0.25, 0.6)  # standard deviations of log(value / level)
TIES = np.geomspace(0.008, 1.2, 27)  # the strengths of a tie that are contexts; one more is for loops
LOOP = len(TIES)
PSEUDO_COUNT = 2.0  # sizes that follow the initial tables, added to every count
RIDGE = 0.5  # on the coefficients of the potential


class Usage(NamedTuple):
    """What a law expects: each class's values, and summed over sizes, the levels and moves."""

    values: np.ndarray  # classes by sizes by points
    levels: np.ndarray
    pairs: np.ndarray  # of (level, value), divided by the transition


class Prior:
    """A prior on `grid` for `n_classes` classes. Only a `sparse` one allows 0."""

    def __init__(self, grid: Grid, n_classes: int, sparse: bool) -> None:
        self.grid, size = grid, len(grid.values)
        self.first_levels = 0.8 * grid.zero + 0.2 * grid.broad if sparse else grid.broad
        self.levels, self.fresh = self.first_levels, grid.broad
        # Keep, scatter (three ways), drop, draw afresh; and their chances from level 0 and from the others.
        self.moves = [np.eye(size), *map(grid.blur, SCATTERS), np.tile(grid.zero, (size, 1))]
        self.first_chances = np.array([[0.95, 0, 0, 0, 0, 0.05], [0.4, 0.1, 0.1, 0.1, 0.1 * sparse, 0.2]])
        self.chances = self.first_chances
        self.features, self.class_features = self._features()
        self.features *= sparse  # Only edges have contexts.
        self.effects, self.class_effects = np.zeros(self.features.shape[-1]), np.zeros((n_classes, 2))
        self.offset = np.zeros(size)  # of every log potential

    def new_contexts(self, laws: np.ndarray, before: np.ndarray, shortlist: Shortlist) -> np.ndarray:
        """Each listed pair's context, given their `laws`. In a block of equal weights a tie has that weight.

        In a dense network all ties would rise and fall together, so the mean log potential is held still.
        """
        weights, size = laws @ np.minimum(self.grid.values, TIES[-1]), len(shortlist.mask)
        links = (weights + weights[:, shortlist.reverses]) / 2 * ~shortlist.loops
        starts = np.searchsorted(shortlist.targets, np.arange(size + 1))
        reach = (
            np.maximum(np.add.reduceat(links, starts[:-1], axis=1)[:, shortlist.targets] - links, 0) + TIES[0]
        )
        squared = _squared(np.ascontiguousarray(links), starts, np.ascontiguousarray(shortlist.sources))
        strength = squared / np.sqrt(reach * reach[:, shortlist.reverses])
        contexts = np.where(shortlist.loops, LOOP, np.digitize(strength, np.sqrt(TIES[1:] * TIES[:-1])))
        left, entered = (np.bincount(each.ravel(), minlength=LOOP + 1) for each in (before, contexts))
        self.offset = self.offset + (left - entered) @ (self.features @ self.effects) / (len(laws) * size**2)
        return contexts

    def sizes_law(self) -> np.ndarray:
        """Of a value that is not 0, with pseudo-counts that keep any size possible."""
        return _normalised(self.levels[1:]) + 0.1 * self.grid.broad[1:]

    def posterior(
        self, likelihoods: np.ndarray, contexts: np.ndarray, repeats: np.ndarray | None
    ) -> np.ndarray:
        """Each value's law given `likelihoods`, both classes by sizes by points.

        With `repeats`, the number of sizes that each one stands for, the prior also learns from them.
        """
        moves = np.array([*self.moves, np.tile(self.fresh, (len(self.fresh), 1))])
        moves *= self.chances[(self.grid.values > 0).astype(int)].T[:, :, None]
        by_class = self.offset + self.class_effects @ self.class_features.T
        potentials = np.exp(self.features @ self.effects + by_class[:, None])
        classes, transition = np.arange(len(contexts))[:, None], moves.sum(axis=0)
        evidence = likelihoods * potentials[classes, contexts]
        seen = self._usage(evidence, transition, np.ones(contexts.shape[1]) if repeats is None else repeats)
        if repeats is not None:
            keys = np.ascontiguousarray(contexts.T, np.uint8).view(f"V{len(contexts)}")[:, 0]
            _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
            alike, one_hot = np.bincount(kind, repeats), np.eye(LOOP + 1)
            expected = self._usage(potentials[classes, contexts[:, first]], transition, alike)
            self._learn_tables(seen, expected, moves, (repeats @ seen.values).mean(axis=0))
            self._learn_potential(
                one_hot[contexts].swapaxes(1, 2) * repeats @ seen.values,
                one_hot[contexts[:, first]].swapaxes(1, 2) * alike @ expected.values,
            )
        return seen.values

    def leave_out(self, laws: np.ndarray, repeats: np.ndarray) -> None:
        """Correct each of the `laws` for what it taught the prior, or a faint edge vouches for itself."""
        counts = (repeats @ laws).mean(axis=0)
        smoother = self._smoother(counts)
        shares = smoother / (counts @ smoother + PSEUDO_COUNT * self.first_levels)

        def correct(block: slice) -> None:
            laws[:, block] = _normalised(laws[:, block] * (1 - laws[:, block].mean(axis=0) @ shares))

        work.parallel(correct, blocks(len(repeats), len(laws)))

    def _smoother(self, counts: np.ndarray) -> np.ndarray:
        """As a density estimate would smooth these `counts` of one class's values."""
        present = counts[1:] + self.grid.broad[1:]
        spread = np.sqrt(np.cov(self.grid.logs, aweights=present, ddof=0))
        return self.grid.blur(0.6 * spread * present.sum() ** -0.2 + 1e-6)

    def _features(self) -> tuple[np.ndarray, np.ndarray]:
        """Contexts by points by features, and points by the features that each class has of its own."""
        logs = self.grid.logs
        size, loop = np.clip(logs - np.median(logs), -2.5, 2.5), np.eye(LOOP + 1)[LOOP][:, None]
        tie = np.log(np.r_[TIES, TIES[0]])[:, None]
        strength = (tie - tie[0]) / 2
        of_loops = [loop, loop * size, loop * size**2 / 2]
        of_ties = [strength, strength * size, np.minimum(strength, 1)]
        near_the_tie = [(1 - loop) * np.exp(-(((logs - tie) / spread) ** 2) / 2) for spread in (0.15, 0.4, 1)]
        features = np.stack(np.broadcast_arrays(*of_loops, *of_ties, *near_the_tie), axis=-1)
        return np.pad(features, ((0, 0), (1, 0), (0, 0))), np.pad(np.c_[size**0, size], ((1, 0), (0, 0)))

    def _usage(self, evidence: np.ndarray, transition: np.ndarray, repeats: np.ndarray) -> Usage:
        values, size = np.empty(evidence.shape), len(transition)

        def of_block(block: slice) -> tuple[np.ndarray, np.ndarray]:
            own = np.ascontiguousarray(evidence[:, block])
            messages, levels = own @ transition.T, self.levels
            for message in messages:
                levels = _normalised(levels * message)
            others = levels / (messages + 1e-300)
            np.multiply(others @ transition, own, out=values[:, block])
            others *= repeats[block, None]
            return repeats[block] @ levels, others.reshape(-1, size).T @ own.reshape(-1, size)

        levels, pairs = zip(*work.parallel(of_block, blocks(len(repeats), len(evidence))), strict=True)
        return Usage(values, np.sum(levels, axis=0), np.sum(pairs, axis=0))

    def _learn_tables(self, seen: Usage, expected: Usage, moves: np.ndarray, counts: np.ndarray) -> None:
        """A double step of iterative scaling: the tables explain much the same data, so they would creep."""
        grid, smoother = self.grid, self._smoother(counts)

        def scaled(table: np.ndarray, used: np.ndarray, due: np.ndarray) -> np.ndarray:
            counts = table * ((used + 1e-9) / (due + 1e-9)) ** 2
            return counts * (used.sum(axis=-1) / counts.sum(axis=-1))[..., None]

        used, due = moves * seen.pairs, moves * expected.pairs
        levels = scaled(self.levels, seen.levels, expected.levels) @ smoother
        fresh = scaled(self.fresh, used[-1].sum(axis=0), due[-1].sum(axis=0)) @ smoother
        used, due = (np.add.reduceat(counts.sum(axis=2), [0, 1], axis=1).T for counts in (used, due))
        chances = scaled(self.chances, used, due)
        self.levels = _normalised(levels + PSEUDO_COUNT * self.first_levels)
        self.fresh = _normalised(fresh + PSEUDO_COUNT * grid.broad)
        self.chances = _normalised(chances + PSEUDO_COUNT * self.first_chances)

    def _learn_potential(self, seen: np.ndarray, expected: np.ndarray) -> None:
        """A damped Newton step from counts, classes by contexts by points. Classes repeat one another."""
        damping = len(seen) + 0.5
        self.effects = _newton(self.effects, self.features, seen.sum(axis=0), expected.sum(axis=0), damping)
        by_class = zip(self.class_effects, seen.sum(axis=1), expected.sum(axis=1), strict=True)
        features = self.class_features[None]
        effects = np.array([_newton(old, features, used[None], due[None], 2) for old, used, due in by_class])
        self.class_effects = effects - effects.mean(axis=0)


@njit(cache=True, nogil=True, fastmath=True)
def _squared(links: np.ndarray, starts: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Each class's symmetric matrix times itself, at the entries of its compressed rows."""
    result, row = np.zeros(links.shape), np.zeros(len(starts) - 1)
    for code, own in enumerate(links):
        for target in range(len(row)):
            entries = slice(starts[target], starts[target + 1])
            row[columns[entries]] = own[entries]
            for entry in range(starts[target], starts[target + 1]):
                total = 0.0
                for other in range(starts[columns[entry]], starts[columns[entry] + 1]):
                    total += own[other] * row[columns[other]]
                result[code, entry] = total
            row[columns[entries]] = 0.0
    return result


def _normalised(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True)


def _newton(
    effects: np.ndarray, features: np.ndarray, seen: np.ndarray, expected: np.ndarray, damping: float
) -> np.ndarray:
    gradient = np.tensordot(seen - expected, features) - RIDGE * effects
    weights = np.maximum(seen, expected)[..., None] + 1e-12
    centred = features - (weights * features).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    curvature = damping * np.tensordot(weights * centred, centred, ((0, 1), (0, 1)))
    return effects + np.linalg.solve(curvature + RIDGE * np.eye(len(effects)), gradient)
