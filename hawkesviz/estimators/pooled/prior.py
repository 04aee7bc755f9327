"""The learnt prior of a set of coefficients, each of which has one value in every class.

A coefficient has a hidden level z. Each class keeps that level, strays from it, drops to 0 or draws afresh:

    P(z, v_1 … v_K) ∝ levels[z] Π_k transition[z, v_k] hint[k, context_k, v_k]

The hint is log-linear in a few features: whether an edge is a loop, how strongly its ends are tied through
third components, and its class. Every part is learnt by comparing how often the posterior uses it with how
often the prior alone would.
"""

import math
from dataclasses import dataclass

import numpy as np

from hawkesviz.estimators.pooled.grid import Grid

STRAYS = (0.1, 0.25, 0.6)  # standard deviations of log(value / level)
TIES = 27  # contexts for the strength of a tie; one more is for loops
IMAGINED = 2.0  # coefficients that follow the initial tables, added to every count
ECHO = 0.4  # the share of an edge's own hint that it does not pass on to others
RIDGE = 0.5  # on the hints' effects


@dataclass(frozen=True)
class Usage:
    """What a law expects: each class's values, and summed over coefficients, the levels and moves."""

    values: np.ndarray  # classes by coefficients by points
    levels: np.ndarray
    pairs: np.ndarray  # of (level, value), divided by the transition


class Prior:
    """A prior on `grid` for `n_classes` classes. Only a `sparse` one allows 0.

    `doubt` is a factor for each grid point that learning cannot undo.
    """

    def __init__(self, grid: Grid, n_classes: int, sparse: bool, doubt: np.ndarray | float = 1.0) -> None:
        self.doubt = doubt
        self.grid, size = grid, len(grid.values)
        self.first_levels = 0.8 * grid.zero + 0.2 * grid.even if sparse else grid.even
        self.levels, self.fresh = self.first_levels, grid.even
        # Keep, stray (three ways), drop, draw afresh; and their weights from level 0 and from the others.
        self.moves = [np.eye(size), *map(grid.blur, STRAYS), np.tile(grid.zero, (size, 1))]
        self.first_habits = np.array([[0.95, 0, 0, 0, 0, 0.05], [0.4, 0.1, 0.1, 0.1, 0.1 * sparse, 0.2]])
        self.habits = self.first_habits
        self.ties = np.linspace(grid.logs[0] - 1.2, grid.logs[-1], TIES)
        self.features, self.class_features = self._features()
        self.effects, self.class_effects = np.zeros(self.features.shape[-1]), np.zeros((n_classes, 2))
        self.offset = np.zeros(size)  # of every log hint

    def recontextualise(self, laws: np.ndarray, before: np.ndarray) -> np.ndarray:
        """Each edge's new context. Within a block of equal weights, the strength of the tie is that weight.

        Edges would talk one another into existence, so their `laws` first give back part of their own hint.
        In a dense network all ties would also rise and fall together, so the mean log hint is held still.
        """
        log_hints = self.features @ self.effects
        laws = laws * np.exp(-ECHO * log_hints)[before]
        size = math.isqrt(laws.shape[1])
        adjacencies = (laws @ self.grid.values / laws.sum(axis=-1)).reshape(-1, size, size)
        links = (adjacencies + adjacencies.swapaxes(1, 2)) / 2 * (1 - np.eye(size))
        reach = np.maximum(links.sum(axis=2, keepdims=True) - links, 0) + np.exp(self.ties[0])
        strength = links @ links / np.sqrt(reach * reach.swapaxes(1, 2))
        contexts = np.digitize(strength, np.exp((self.ties[1:] + self.ties[:-1]) / 2))
        contexts[:, range(size), range(size)] = TIES
        left, entered = (np.bincount(each.ravel(), minlength=TIES + 1) for each in (before, contexts))
        self.offset = self.offset + (left - entered) @ log_hints / contexts.size
        return contexts.reshape(before.shape)

    def posterior(self, likelihoods: np.ndarray, contexts: np.ndarray, learn: bool) -> np.ndarray:
        """Each value's law given `likelihoods`, both classes by coefficients by points."""
        moves = np.array([*self.moves, np.tile(self.fresh, (len(self.fresh), 1))])
        moves *= self.habits[(self.grid.values > 0).astype(int)].T[:, :, None]
        by_class = self.offset + self.class_effects @ self.class_features.T
        hints = np.exp(self.features @ self.effects + by_class[:, None])
        classes, transition = np.arange(len(contexts))[:, None], moves.sum(axis=0)
        seen = self._usage(likelihoods * (hints * self.doubt)[classes, contexts], transition)
        if learn:
            keys = np.ascontiguousarray(contexts.T, np.uint8).view(f"V{len(contexts)}")[:, 0]
            _, first, repeats = np.unique(keys, return_index=True, return_counts=True)
            expected = self._usage(hints[classes, contexts[:, first]], transition, repeats[:, None])
            self._learn_tables(seen, expected, moves)
            one_hot = np.eye(TIES + 1)
            self._learn_hints(
                one_hot[contexts].swapaxes(1, 2) @ seen.values,
                one_hot[contexts[:, first]].swapaxes(1, 2) @ expected.values,
            )
        return seen.values

    def _features(self) -> tuple[np.ndarray, np.ndarray]:
        """Contexts by points by features, and points by the features that each class has of its own."""
        logs = self.grid.logs
        size, loop = logs - logs.mean(), np.eye(TIES + 1)[-1][:, None]
        tie = np.r_[self.ties, self.ties[0]][:, None]
        strength = (tie - tie[0]) / 2
        near = [(1 - loop) * np.exp(-(((logs - tie) / spread) ** 2) / 2) for spread in (0.15, 0.4, 1.0)]
        terms = [
            loop,
            loop * size,
            loop * size**2 / 2,
            strength,
            strength * size,
            np.minimum(strength, 1),
            *near,
        ]
        features = np.stack(np.broadcast_arrays(*terms), axis=-1)
        return np.pad(features, ((0, 0), (1, 0), (0, 0))), np.pad(np.c_[size**0, size], ((1, 0), (0, 0)))

    def _usage(self, evidence: np.ndarray, transition: np.ndarray, repeats: np.ndarray | int = 1) -> Usage:
        messages, levels = evidence @ transition.T, self.levels
        for message in messages:
            levels = levels * message
            levels /= levels.sum(axis=1, keepdims=True)
        levels *= repeats
        others, size = levels / (messages + 1e-300), len(transition)
        pairs = others.reshape(-1, size).T @ evidence.reshape(-1, size)
        return Usage(evidence * (others @ transition), levels.sum(axis=0), pairs)

    def _learn_tables(self, seen: Usage, expected: Usage, moves: np.ndarray) -> None:
        """One step of iterative scaling. Laws of values are smoothed as a density estimate would be."""
        grid = self.grid
        present = seen.values.sum(axis=(0, 1))[1:] + grid.even[1:]
        spread = np.sqrt(np.cov(grid.logs, aweights=present, ddof=0))
        smoother = grid.blur(0.6 * spread * (present.sum() / len(seen.values)) ** -0.2 + 1e-6)

        def scaled(table: np.ndarray, used: np.ndarray, due: np.ndarray, power: int = 1) -> np.ndarray:
            counts = table * ((used + 1e-9) / (due + 1e-9)) ** power
            return counts * (used.sum(axis=-1) / counts.sum(axis=-1))[..., None]

        used, due = moves * seen.pairs, moves * expected.pairs
        levels = scaled(self.levels, seen.levels, expected.levels) @ smoother + IMAGINED * self.first_levels
        fresh = (
            scaled(self.fresh, used[-1].sum(axis=0), due[-1].sum(axis=0)) @ smoother + IMAGINED * grid.even
        )
        # The moves explain much the same data, so their weights would creep: they take double steps.
        used, due = (np.add.reduceat(counts.sum(axis=2), [0, 1], axis=1).T for counts in (used, due))
        habits = scaled(self.habits, used, due, power=2) + IMAGINED * self.first_habits
        self.levels, self.fresh, self.habits = (
            t / t.sum(axis=-1, keepdims=True) for t in (levels, fresh, habits)
        )

    def _learn_hints(self, seen: np.ndarray, expected: np.ndarray) -> None:
        """A short Newton step from counts, classes by contexts by points. Classes repeat one another."""
        caution = len(seen) + 0.5
        self.effects = _newton(self.effects, self.features, seen.sum(axis=0), expected.sum(axis=0), caution)
        own = zip(
            self.class_effects,
            seen.sum(axis=1, keepdims=True),
            expected.sum(axis=1, keepdims=True),
            strict=True,
        )
        effects = np.array([_newton(old, self.class_features[None], used, due, 2) for old, used, due in own])
        self.class_effects = effects - effects.mean(axis=0)


def _newton(
    effects: np.ndarray, features: np.ndarray, seen: np.ndarray, expected: np.ndarray, caution: float
) -> np.ndarray:
    gradient = np.tensordot(seen - expected, features) - RIDGE * effects
    weights = np.maximum(seen, expected)[..., None] + 1e-12
    centred = features - (weights * features).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    curvature = caution * np.tensordot(weights * centred, centred, ((0, 1), (0, 1)))
    return effects + np.linalg.solve(curvature + RIDGE * np.eye(len(effects)), gradient)
