"""The Lasso's networks along a grid of penalties, and the log-likelihood that each gives to some paths."""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.design import Design, SparseRows
from hawkesviz.estimators.fista import Contrast

GROUP = 32  # Targets that share a pass over the events. With more, their blocks of H leave the cache.


class LassoPath(NamedTuple):
    """The first axis of each array follows the falling κ."""

    baselines: np.ndarray
    adjacency: np.ndarray
    n_edges: np.ndarray
    log_likelihoods: np.ndarray


def fit_path(contrast: Contrast, kappas: np.ndarray, scored: Design, inputs: np.ndarray) -> LassoPath:
    """The paths of `scored` are the contrast's for EBIC, and others for cross-validation.

    The events of `inputs`, a mask of components, are not scored.
    """
    count, size = len(kappas), scored.size
    baselines, adjacency = np.empty((count, size)), np.zeros((count, size, size))
    duration, integrals = scored.paths.end_times.sum(), scored.integrals.sum(axis=0)
    mean_rates = np.maximum(scored.totals, 1) / duration

    def fit_rows(targets: range) -> tuple[np.ndarray, np.ndarray]:
        contrast.solve(targets, kappas, baselines, adjacency)
        rows = _sparse(targets.start, targets.stop, baselines, adjacency, mean_rates)
        return rows.n_edges.sum(axis=0), scored.log_intensities(targets, rows)

    n_groups = -(-size // GROUP)
    groups = [range(size * part // n_groups, size * (part + 1) // n_groups) for part in range(n_groups)]
    n_edges, logs = zip(*work.parallel(fit_rows, groups, "Fitting the Lasso"), strict=True)
    expected = baselines * duration + (adjacency.reshape(-1, size) @ integrals).reshape(count, size)
    of_inputs = np.log(baselines[0, inputs]) @ scored.totals[inputs]
    log_likelihoods = sum(logs) - of_inputs - expected @ ~inputs
    return LassoPath(baselines, adjacency, sum(n_edges, np.zeros(count, int)), log_likelihoods)


@njit(cache=True, nogil=True)
def _sparse(
    first: int, stop: int, baselines: np.ndarray, adjacency: np.ndarray, mean_rates: np.ndarray
) -> SparseRows:
    """The rows of the targets from `first` to `stop`."""
    (count, size), n_rows = baselines.shape, stop - first
    sources, n_sources = np.zeros((n_rows, size), np.uint64), np.zeros(n_rows, np.int64)
    for row in range(n_rows):
        totals = np.zeros(size)
        for index in range(count):
            for source in range(size):
                totals[source] += adjacency[index, first + row, source]
        for source in range(size):
            sources[row, n_sources[row]] = source
            n_sources[row] += totals[source] > 0
    shape = n_rows, count, max(n_sources) + 3
    places, weights, n_edges = np.zeros(shape, np.uint64), np.zeros(shape), np.zeros(shape[:2], np.int64)
    for row in range(n_rows):
        for index in range(count):
            edge = 0
            for place in range(n_sources[row]):
                weight = adjacency[index, first + row, sources[row, place]]
                places[row, index, edge], weights[row, index, edge] = place, weight / mean_rates[first + row]
                edge += weight > 0
            n_edges[row, index] = edge
    own = baselines[:, first:stop].T.copy()
    return SparseRows(sources, n_sources, places, weights, n_edges, own, mean_rates[first:stop].copy())
