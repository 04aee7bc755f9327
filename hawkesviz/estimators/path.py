"""The Lasso's networks along a grid of penalties, and the log-likelihood that each gives to some paths."""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.design import Design
from hawkesviz.estimators.fista import Contrast


class LassoPath(NamedTuple):
    """The first axis of each array follows the falling κ."""

    baselines: np.ndarray
    adjacency: np.ndarray
    n_edges: np.ndarray
    log_likelihoods: np.ndarray


def fit_path(contrast: Contrast, kappas: np.ndarray, scored: Design) -> LassoPath:
    """The paths of `scored` are those of the contrast for EBIC, and others for cross-validation."""
    count, size = len(kappas), scored.size
    baselines, adjacency = np.empty((count, size)), np.empty((count, size, size))

    def fit_row(target: int) -> np.ndarray:
        own, rows = contrast.solve(target, kappas)
        baselines[:, target], adjacency[:, target] = own, rows
        logs, used = np.zeros(count), np.flatnonzero(rows.any(axis=0))
        for _, block in scored.blocks(target, used):
            _add_log_intensities(logs, block, used, rows, own, max(contrast.rates[target], contrast.floor))
        return logs

    logs = np.sum(work.parallel(fit_row, range(size), "Fitting the Lasso"), axis=0)
    expected = baselines.sum(axis=1) * scored.paths.end_times.sum()
    expected += adjacency.sum(axis=1) @ scored.integrals.sum(axis=0)
    n_edges = np.array([np.count_nonzero(matrix) for matrix in adjacency > 0])
    return LassoPath(baselines, adjacency, n_edges, logs - expected)


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _add_log_intensities(
    logs: np.ndarray,
    block: np.ndarray,
    used: np.ndarray,
    rows: np.ndarray,
    baselines: np.ndarray,
    rate: float,
) -> None:
    """Add Σ log λ over a block's events for each κ. Most weights are 0, and many λ share one logarithm."""
    ratios = np.empty(256)  # of λ to the mean rate, so that their product stays in range
    n_events, chosen, weights = block.shape[1], np.zeros(len(used) + 3, np.uint64), np.zeros(len(used) + 3)
    for index in range(len(logs)):
        count, base = 0, baselines[index] / rate
        weights[:] = 0
        for place in range(len(used)):
            chosen[count], weights[count] = place, rows[index, used[place]] / rate
            count += weights[count] > 0
        logs[index] += n_events * np.log(rate if count else baselines[index])
        for start in range(0, n_events if count else 0, len(ratios)):
            length = min(len(ratios), n_events - start)
            for event in range(length):
                ratios[event] = base
            for first in range(0, count, 4):  # four sources at a time, so that the sums stay in registers
                a, b, c, d = weights[first], weights[first + 1], weights[first + 2], weights[first + 3]
                i, j, k, m = chosen[first], chosen[first + 1], chosen[first + 2], chosen[first + 3]
                for event in range(length):
                    at = np.uint64(start + event)
                    ratios[event] += a * block[i, at] + b * block[j, at] + c * block[k, at] + d * block[m, at]
            product = 1.0
            for event in range(length):
                product *= ratios[event]
            logs[index] += np.log(product) if 1e-250 < product < 1e250 else np.log(ratios[:length]).sum()
