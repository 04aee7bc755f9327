"""The paper's network estimator: a Lasso path on the least-squares contrast, and a choice of κ on it."""

from copy import copy
from itertools import compress
from typing import Any, Self

import numpy as np
from scipy.special import gammaln

from hawkesviz import checks, work
from hawkesviz.estimators.base import Network, check_training
from hawkesviz.estimators.decay import choose_decay, given_decay
from hawkesviz.estimators.design import Design
from hawkesviz.estimators.fista import Contrast
from hawkesviz.estimators.folds import make_folds
from hawkesviz.estimators.path import fit_path
from hawkesviz.estimators.wiring import Knowledge
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesModel

MAX_KAPPAS = 1_000
MAX_PATH_NUMBERS = 500_000_000  # grid points × components², 4 GB


class HawkesLasso(Network):
    """One sparse network for all paths; labels are ignored.

    Parameters
    ----------
    decay : β, or "auto".
    kappas : the number of penalties κ, log-spaced over `kappa_range` × κ_max, or their values.
    gamma : EBIC's γ.
    criterion : what chooses κ: "ebic", or "cv" for the highest likelihood of held-out paths.
    folds : the number of folds for "cv".
    ridge : the penalty is κ Σ (A + ridge × A²).
    inputs : components that act on others and are not themselves explained, by name or position.
    forbidden : (source, target) pairs that cannot be edges.

    After `fit`: `model_`, `baseline_`, `adjacency_`, `support_`, `decay_` and `kappa_`, which is
    `kappas_[index_]`. Along the falling `kappas_`: `ebic_`, `log_likelihood_path_`, `n_edges_path_`,
    `baseline_path_`, `adjacency_path_` and, with "cv", the held-out log-likelihood `held_out_path_`.

    Examples
    --------
    >>> paths = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3).simulate(300, end_time=5)
    >>> HawkesLasso(decay=3).fit(paths).support_.tolist()
    [[False, True], [False, False]]
    >>> HawkesLasso(decay=3, criterion="cv", inputs=[1]).fit(paths).held_out_path_.shape
    (40,)
    """

    def __init__(
        self,
        decay: Any = "auto",
        kappas: Any = 40,
        kappa_range: Any = (1e-3, 1),
        gamma: float = 1.0,
        *,
        criterion: str = "ebic",
        folds: int = 5,
        ridge: float = 0.0,
        inputs: Any = (),
        forbidden: Any = (),
    ) -> None:
        self.decay, self.kappas, self.kappa_range, self.gamma = decay, kappas, kappa_range, gamma
        self.criterion, self.folds, self.ridge = criterion, folds, ridge
        self.inputs, self.forbidden = inputs, forbidden

    def fit(self, paths: Paths, y: None = None) -> Self:
        check_training(paths)
        checks.number("gamma", self.gamma, zero=True)
        ridge = checks.number("ridge", self.ridge, zero=True)
        grid = self._grid()
        if len(grid) * paths.n_components**2 > MAX_PATH_NUMBERS:
            raise ValueError(f"Use fewer kappas: kappas × components² is limited to {MAX_PATH_NUMBERS:,}.")
        inputs, allowed = knowledge = Knowledge.of(paths.components, self.inputs, self.forbidden)
        splits = _splits(paths, self.folds) if _checked(self.criterion) == "cv" else []
        decay = given_decay(self.decay) or choose_decay([paths], allowed)
        with work.serial_blas():
            design = Design(paths, decay)
            contrast = Contrast.of(design, allowed, ridge)
            self.kappa_max_, self.n_paths_ = contrast.kappa_max, len(paths)
            self.kappas_ = grid * self.kappa_max_ if np.ndim(self.kappas) == 0 else grid
            held_out = []
            for index, (training, held) in enumerate(splits):
                with work.step("Cross-validating the Lasso", index, len(splits) + 1):
                    without = Contrast.of(Design(paths[training], decay), allowed, ridge)
                    scored = Design(paths[held], decay)
                    held_out.append(fit_path(without, self.kappas_, scored, inputs).log_likelihoods)
            with work.step("Fitting the Lasso", len(splits), len(splits) + 1):
                path = fit_path(contrast, self.kappas_, design, inputs)
        self.baseline_path_, self.adjacency_path_ = path.baselines, path.adjacency
        self.log_likelihood_path_, self.n_edges_path_ = path.log_likelihoods, path.n_edges
        self.held_out_path_: Any = np.sum(held_out, axis=0) if splits else None
        self._measure(paths, design.totals)
        self._choose(decay, paths.components, paths.time_unit, knowledge)
        return self

    def with_choice(
        self, gamma: float | None = None, index: int | None = None, criterion: str | None = None
    ) -> Self:
        """A copy at grid point `index`, or else at the choice of `criterion`. Nothing is fitted again."""
        other = copy(self)
        other.gamma = self.gamma if gamma is None else checks.number("gamma", gamma, zero=True)
        other.criterion = self.criterion if criterion is None else _checked(criterion)
        if other.criterion == "cv" and getattr(self, "held_out_path_", None) is None:
            raise ValueError('This Lasso has no held-out curve: fit it with criterion="cv".')
        index = None if index is None else checks.integer("index", index, 0, len(self.kappas_) - 1)
        knowledge = Knowledge.of(self.components_, self.inputs, self.forbidden)
        other._choose(self.decay_, self.components_, self.model_.time_unit, knowledge, index)
        return other

    @property
    def at_grid_end_(self) -> bool:
        """Whether the criterion is best at the smallest κ, so that a smaller one might be better still."""
        return len(self.kappas_) > 1 and self._best() == len(self.kappas_) - 1

    def _grid(self) -> np.ndarray:
        if np.ndim(self.kappas) > 0:
            values = np.unique(checks.non_negative("kappas", self.kappas))[::-1].copy()
            checks.integer("The number of kappas", len(values), 1, MAX_KAPPAS)
            return values
        count = checks.integer("kappas", self.kappas, 1, MAX_KAPPAS)
        span = checks.non_negative("kappa_range", self.kappa_range)
        if span.shape != (2,) or not 0 < span[0] < span[1]:
            raise ValueError(f"kappa_range must be (low, high) with 0 < low < high, not {self.kappa_range}.")
        return span[1] * (span[0] / span[1]) ** (np.arange(count) / max(count - 1, 1))

    def _best(self) -> int:
        return int(np.argmax(self.held_out_path_) if self.criterion == "cv" else self.ebic_.argmin())

    def _choose(
        self,
        decay: float,
        components: list[str],
        unit: str | None,
        knowledge: Knowledge,
        index: int | None = None,
    ) -> None:
        edges, cells = self.n_edges_path_, np.count_nonzero(knowledge.allowed)
        supports = gammaln(cells + 1) - gammaln(edges + 1) - gammaln(cells - edges + 1)
        # With few paths log n would let edges in for nothing, so an edge costs at least what AIC asks.
        penalty = edges * max(np.log(self.n_paths_), 2) + 2 * self.gamma * supports
        self.ebic_ = penalty - 2 * self.log_likelihood_path_
        self.index_ = self._best() if index is None else index
        self.kappa_ = float(self.kappas_[self.index_])
        baseline, adjacency = self.baseline_path_[self.index_], self.adjacency_path_[self.index_]
        inputs = tuple(compress(components, knowledge.inputs))
        self._adopt(
            HawkesModel(baseline, adjacency, decay, None, components, unit, history=False, inputs=inputs)
        )


def _checked(criterion: Any) -> str:
    if not isinstance(criterion, str) or criterion not in ("ebic", "cv"):
        raise ValueError(f'criterion must be "ebic" or "cv", not {criterion!r}.')
    return criterion


def _splits(paths: Paths, count: Any) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each fold, masks of the paths to train on and of those to score."""
    folds = make_folds(paths, np.zeros(len(paths), int), checks.integer("folds", count, 2))
    splits = [(folds.training(index), folds.fold == index) for index in range(len(folds))]
    if not all(training.any() for training, _ in splits):
        raise ValueError(
            'criterion="cv" needs paths that share no events, to train on some and score others. '
            "Cut the recording into more windows that do not overlap."
        )
    return splits
