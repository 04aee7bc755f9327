"""The learnt prior of a set of sizes, each of which has one value in every class.

A size has a hidden level z. Each class keeps that level, scatters around it, drops to 0 or draws afresh:

    P(z, v_1 … v_K) ∝ levels[z] Π_k transition[z, v_k] potential[k, context_k, v_k]

The potential is log-linear in a few features: whether an edge is a loop, how strongly its ends are tied
through third components, and its class. Every part is learnt by comparing how often the posterior uses it
with how often the prior alone would.
"""

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.pooled.grid import Grid, blocks
from hawkesviz.estimators.pooled.shortlist import Shortlist
from hawkesviz.estimators.pooled.usage import Tables, Usage, posterior_usage, prior_usage

SCATTERS = (0.1, 0.25, 0.6)  # standard deviations of log(value / level)
TIES = np.geomspace(0.008, 1.2, 27)  # the strengths of a tie that are contexts; one more is for loops
LOOP = len(TIES)
PSEUDO_COUNT = 2.0  # sizes that follow the initial tables, added to every count
STRIDE = 1.5  # of a step in the tables. From 2 on they would swing to and fro for ever.
HASTENING, MAX_HASTE = 1.5, 8.0  # how a step in the chances grows. Longer ones gained nothing.
RIDGE = 0.5  # on the coefficients of the potential


class Prior:
    """A prior on `grid` for `n_classes` classes. Only a `sparse` one allows 0."""

    def __init__(self, grid: Grid, n_classes: int, sparse: bool) -> None:
        self.grid, size = grid, len(grid.values)
        self.first_levels = 0.8 * grid.zero + 0.2 * grid.broad if sparse else grid.broad
        self.levels, self.fresh = self.first_levels, grid.broad
        # Keep, scatter (three ways), drop, draw afresh; and their chances from level 0 and from the others.
        anew = [np.tile(law, (size, 1)) for law in (grid.zero, self.fresh)]
        self.moves = np.array([np.eye(size), *map(grid.blur, SCATTERS), *anew])
        self.first_chances = np.array([[0.95, 0, 0, 0, 0, 0.05], [0.4, 0.1, 0.1, 0.1, 0.1 * sparse, 0.2]])
        self.chances = self.first_chances
        self.haste = self.ratios = np.ones(self.chances.shape)
        self.features, self.class_features = self._features()
        if not sparse:  # Only edges have contexts.
            self.features = self.features[:1, :, :0]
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
        self, likelihoods: np.ndarray, contexts: np.ndarray, repeats: np.ndarray, learn: bool
    ) -> np.ndarray:
        """Each value's law given `likelihoods`, both classes by sizes by points.

        Each size stands for a positive number of `repeats`. The prior may also `learn` from them.
        """
        self.moves[-1] = self.fresh
        moves = self.moves * self.chances[(self.grid.values > 0).astype(int)].T[:, :, None]
        tables, laws = Tables(self.levels, moves.sum(axis=0), self._potentials()), np.empty(likelihoods.shape)
        contexts = np.ascontiguousarray(contexts, np.intp)
        parts = work.parallel(
            lambda block: posterior_usage(
                tables, contexts, repeats, likelihoods, block.start, block.stop, laws
            ),
            blocks(len(repeats), len(laws)),
        )
        if learn:
            seen = Usage(*(np.sum(field, axis=0) for field in zip(*parts, strict=True)))
            self._learn_potential(seen.values, prior_usage(tables, contexts, repeats).values)
            # Both parts can explain the same excess, so the tables are left only what the potential leaves.
            tables = tables._replace(potentials=self._potentials())
            self._learn_tables(seen, prior_usage(tables, contexts, repeats), moves)
        return laws

    def leave_out(self, laws: np.ndarray, repeats: np.ndarray) -> None:
        """Correct each of the `laws` for what it taught the prior, or a faint edge vouches for itself."""
        counts = (repeats @ laws).mean(axis=0)
        smoother = self._smoother(counts)
        shares = smoother / (counts @ smoother + PSEUDO_COUNT * self.first_levels)

        def correct(block: slice) -> None:
            own = laws[:, block]
            own *= 1 - own.mean(axis=0) @ shares
            own /= own @ np.ones((len(counts), 1))

        work.parallel(correct, blocks(len(repeats), len(laws)))

    def _potentials(self) -> np.ndarray:
        """Classes by contexts by points."""
        by_class = self.offset + self.class_effects @ self.class_features.T
        return np.exp(self.features @ self.effects + by_class[:, None])

    def _smoother(self, counts: np.ndarray) -> np.ndarray:
        """As a density estimate would smooth these `counts` of one class's values."""
        present, logs = counts[1:] + self.grid.broad[1:], self.grid.logs
        total = present.sum()
        spread = np.sqrt(present @ (logs - present @ logs / total) ** 2 / total)
        return self.grid.blur(0.6 * spread * total**-0.2 + 1e-6)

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

    def _learn_tables(self, seen: Usage, expected: Usage, moves: np.ndarray) -> None:
        """A long step of iterative scaling: the tables explain much the same data, so they would creep."""
        grid, smoother = self.grid, self._smoother(seen.values.sum(axis=1).mean(axis=0))

        def scaled(table: np.ndarray, used: np.ndarray, due: np.ndarray) -> np.ndarray:
            counts = table * ((used + 1e-9) / (due + 1e-9)) ** STRIDE
            return counts * (used.sum(axis=-1) / counts.sum(axis=-1))[..., None]

        used, due = moves * seen.pairs, moves * expected.pairs
        levels = scaled(self.levels, seen.levels, expected.levels) @ smoother
        fresh = scaled(self.fresh, used[-1].sum(axis=0), due[-1].sum(axis=0)) @ smoother
        used, due = (np.add.reduceat(counts.sum(axis=2), [0, 1], axis=1).T for counts in (used, due))
        chances = scaled(self.chances, used, due)
        self.levels = _normalised(levels + PSEUDO_COUNT * self.first_levels)
        self.fresh = _normalised(fresh + PSEUDO_COUNT * grid.broad)
        self._hasten(_normalised(chances + PSEUDO_COUNT * self.first_chances))

    def _hasten(self, chances: np.ndarray) -> None:
        """The moves are so alike that their `chances` creep. Each goes further while it keeps its way."""
        ratios = (chances + 1e-300) / (self.chances + 1e-300)
        kept = (ratios - 1) * (self.ratios - 1) > 0
        self.haste, self.ratios = np.where(kept, np.minimum(HASTENING * self.haste, MAX_HASTE), 1), ratios
        self.chances = _normalised(chances * np.clip(ratios ** (self.haste - 1), 0.5, 2))

    def _learn_potential(self, seen: np.ndarray, expected: np.ndarray) -> None:
        """A damped Newton step from counts, classes by contexts by points. Classes repeat one another."""
        if len(self.effects):
            totals = seen.sum(axis=0), expected.sum(axis=0)
            self.effects = _newton(self.effects, self.features, *totals, damping=len(seen) + 0.5)
        if len(seen) > 1:
            by_class = seen.sum(axis=1, keepdims=True), expected.sum(axis=1, keepdims=True)
            effects = _newton(self.class_effects, self.class_features[None], *by_class, damping=2)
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
    """`features` are contexts by points by effects. The rest may have the class as a first axis."""
    weights, flat = np.maximum(seen, expected) + 1e-12, features.reshape(-1, features.shape[-1])
    gradient = (seen - expected).reshape(*effects.shape[:-1], -1) @ flat - RIDGE * effects
    sums = (weights[..., None, :] @ features)[..., 0, :]  # of each context, whose mean is taken out
    squares = flat.T * weights.reshape(*effects.shape[:-1], 1, -1) @ flat
    curvature = squares - sums.swapaxes(-1, -2) @ (sums / weights.sum(axis=-1, keepdims=True))
    ridge = RIDGE * np.eye(effects.shape[-1])
    return effects + np.linalg.solve(damping * curvature + ridge, gradient[..., None])[..., 0]
