"""Folds for every held-out check: stratified, with groups whole, and no event on both sides."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from hawkesviz.events.paths import Paths
from hawkesviz.events.sharing import shared_events

INNER_FOLDS = 4  # Estimators hold out a quarter of their paths at a time.


@dataclass(frozen=True, eq=False)
class Folds:
    fold: np.ndarray  # each path's
    units: np.ndarray  # each path's group or run of overlapping paths, numbered from 0; a fold holds it whole
    shared: sparse.csr_array  # paths by the events that several of them hold

    def __len__(self) -> int:
        return int(self.fold.max()) + 1

    def training(self, index: int) -> np.ndarray:
        """A mask of the paths that are outside a fold and share no event with it."""
        held = self.fold == index
        return ~held & (self.shared @ (self.shared.T @ held) == 0)


def make_folds(paths: Paths, codes: np.ndarray, count: int = INNER_FOLDS, seed: int | None = None) -> Folds:
    """`count` folds, or one for each unit if there are fewer. A single group is split like no group."""
    shared = shared_events(paths)
    units = np.unique(np.zeros(len(paths)) if paths.groups is None else paths.groups, return_inverse=True)[1]
    if units.max() in (0, len(paths) - 1):
        # Two runs a fold leave some freedom to stratify, and few borders at which training paths are lost.
        units = _runs(shared, max(len(paths) // (2 * count), 1))
    return Folds(assign_folds(codes, units, min(count, units.max() + 1), seed), units, shared)


def _runs(shared: sparse.csr_array, longest: int) -> np.ndarray:
    """Each path's run of neighbours that share events. Sliding windows form one chain, which must be cut."""
    n_paths = shared.shape[0]
    if not shared.nnz:
        return np.arange(n_paths)
    graph = sparse.block_array([[None, shared], [shared.T, None]], format="csr")
    chains = csgraph.connected_components(graph, directed=False)[1][:n_paths]
    along = np.argsort(csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True))[:n_paths]
    order = np.lexsort((along, chains))
    place = np.arange(n_paths) - np.searchsorted(chains[order], chains[order])
    runs = np.empty(n_paths, int)
    runs[order] = np.cumsum(place % longest == 0) - 1
    return runs


def assign_folds(codes: np.ndarray, units: np.ndarray, folds: int, seed: int | None) -> np.ndarray:
    """Each path's fold. Units go, largest first, to the fold that has the least of their classes.

    Unlike scikit-learn's StratifiedGroupKFold, this takes classes of any size and leaves no fold empty.
    """
    sizes = np.bincount(units)
    order = np.arange(len(sizes)) if seed is None else np.random.default_rng(seed).permutation(len(sizes))
    if sizes.max() == 1:  # Class by class, the rule then deals the paths out in turn.
        return np.lexsort((order[units], codes)).argsort() % folds
    shares = np.zeros((len(sizes), codes.max() + 1))
    np.add.at(shares, (units, codes), 1 / np.bincount(codes)[codes])
    held, filled, fold = np.zeros((folds, shares.shape[1])), np.zeros(folds), np.empty(len(shares), int)
    for unit in order[np.argsort(-sizes[order], kind="stable")]:
        fold[unit] = best = np.lexsort((filled, held @ shares[unit]))[0]
        held[best] += shares[unit]
        filled[best] += sizes[unit]
    return fold[units]
