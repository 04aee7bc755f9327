"""The paper's network estimator: a Lasso path on the least-squares contrast, and EBIC to choose on it."""

from copy import copy
from typing import Any, Self

import numpy as np
from numba import njit
from scipy.special import gammaln

from hawkesviz import checks, work
from hawkesviz.estimators.base import Network, check_training
from hawkesviz.estimators.decay import choose_decay, given_decay
from hawkesviz.estimators.design import Design
from hawkesviz.estimators.fista import Contrast
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesModel

MAX_KAPPAS = 1_000
MAX_PATH_NUMBERS = 500_000_000  # grid points × components², 4 GB


class HawkesLasso(Network):
    """One sparse network for all paths; labels are ignored.

    `decay` is β, or "auto". `kappas` is the number of penalties κ, log-spaced over `kappa_range` × κ_max,
    or their values. `gamma` is EBIC's γ.

    After `fit`: `model_`, `baseline_`, `adjacency_`, `support_`, `decay_` and `kappa_`, which is
    `kappas_[index_]`. Along the falling `kappas_`: `ebic_`, `log_likelihood_path_`, `n_edges_path_`,
    `baseline_path_` and `adjacency_path_`.

    >>> paths = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3).simulate(300, end_time=5)
    >>> HawkesLasso(decay=3).fit(paths).support_.tolist()
    [[False, True], [False, False]]
    """

    def __init__(
        self, decay: Any = "auto", kappas: Any = 40, kappa_range: Any = (1e-3, 1), gamma: float = 1.0
    ) -> None:
        self.decay, self.kappas, self.kappa_range, self.gamma = decay, kappas, kappa_range, gamma

    def fit(self, paths: Paths, y: None = None) -> Self:
        check_training(paths)
        checks.number("gamma", self.gamma, zero=True)
        grid = self._grid()
        if len(grid) * paths.n_components**2 > MAX_PATH_NUMBERS:
            raise ValueError(f"Use fewer kappas: kappas × components² is limited to {MAX_PATH_NUMBERS:,}.")
        decay = given_decay(self.decay) or choose_decay([paths])
        with work.serial_blas():
            with work.step("Fitting the Lasso", 0, 1):
                design = Design(paths, decay)
                contrast = Contrast.of(design)
            self.kappa_max_, self.n_paths_ = contrast.kappa_max, len(paths)
            self.kappas_ = grid * self.kappa_max_ if np.ndim(self.kappas) == 0 else grid
            self._fit_path(design, contrast)
        self._choose(decay, paths.components, paths.time_unit)
        return self

    def with_choice(self, gamma: float | None = None, index: int | None = None) -> Self:
        """A copy at grid point `index`, or else at EBIC's choice for `gamma`. Nothing is fitted again."""
        other = copy(self)
        other.gamma = self.gamma if gamma is None else checks.number("gamma", gamma, zero=True)
        index = None if index is None else checks.integer("index", index, 0, len(self.kappas_) - 1)
        other._choose(self.decay_, self.components_, self.model_.time_unit, index)
        return other

    @property
    def at_grid_end_(self) -> bool:
        """Whether EBIC is least at the smallest κ, so that a smaller one might be better still."""
        return len(self.kappas_) > 1 and bool(self.ebic_.argmin() == len(self.kappas_) - 1)

    def _grid(self) -> np.ndarray:
        if np.ndim(self.kappas) > 0:
            values = np.unique(checks.non_negative("kappas", self.kappas))[::-1].copy()
            checks.integer("The number of kappas", len(values), 1, MAX_KAPPAS)
            return values
        count = checks.integer("kappas", self.kappas, 1, MAX_KAPPAS)
        span = checks.non_negative("kappa_range", self.kappa_range)
        if span.shape != (2,) or not 0 < span[0] < span[1]:
            raise ValueError(f"kappa_range must be (low, high) with 0 < low < high, not {self.kappa_range}.")
        return span[1] * (span[0] / span[1]) ** np.linspace(0, 1, count)

    def _fit_path(self, design: Design, contrast: Contrast) -> None:
        count, size = len(self.kappas_), design.size
        self.baseline_path_, self.adjacency_path_ = np.empty((count, size)), np.empty((count, size, size))

        def fit_row(target: int) -> np.ndarray:
            baselines, rows = contrast.solve(target, self.kappas_)
            self.baseline_path_[:, target], self.adjacency_path_[:, target] = baselines, rows
            logs, used = np.zeros(count), np.flatnonzero(rows.any(axis=0))
            for _, block in design.blocks(target, used):
                _add_log_intensities(logs, block, used, rows, baselines, contrast.rates[target])
            return logs

        logs = np.sum(work.parallel(fit_row, range(size), "Fitting the Lasso"), axis=0)
        expected = self.baseline_path_.sum(axis=1) * design.paths.end_times.sum()
        expected += self.adjacency_path_.sum(axis=1) @ design.integrals.sum(axis=0)
        self.log_likelihood_path_ = logs - expected
        self.n_edges_path_ = np.array([np.count_nonzero(matrix) for matrix in self.adjacency_path_ > 0])

    def _choose(
        self, decay: float, components: list[str], unit: str | None, index: int | None = None
    ) -> None:
        edges, cells = self.n_edges_path_, len(components) ** 2
        supports = gammaln(cells + 1) - gammaln(edges + 1) - gammaln(cells - edges + 1)
        # With few paths log n would let edges in for nothing, so an edge costs at least what AIC asks.
        penalty = edges * max(np.log(self.n_paths_), 2) + 2 * self.gamma * supports
        self.ebic_ = penalty - 2 * self.log_likelihood_path_
        self.index_ = int(self.ebic_.argmin()) if index is None else index
        self.kappa_ = float(self.kappas_[self.index_])
        baseline, adjacency = self.baseline_path_[self.index_], self.adjacency_path_[self.index_]
        self._adopt(HawkesModel(baseline, adjacency, decay, None, components, unit, history=False))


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
