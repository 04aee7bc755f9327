"""Kernels: how the effect of an event unfolds over the lags that follow it.

A kernel is a weighted sum of terms. Each term is a generalised gamma density with a given mean,

    φ(s) ∝ s^(rise - 1) exp(-(s / scale)^fall).

With rise = fall = 1 that is the paper's exponential. A larger `rise` gives a delayed bump, and a larger
`fall` a plateau that ends abruptly. A heavy tail is a sum of exponentials.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammainc, gammaincinv, gammaln, xlogy

from hawkesviz import checks

POPULATION = -1  # as a source, the events of all components together
MAX_LAGS = 600  # at which a median is looked for. Those of all terms would cost the square of their number.


@dataclass(frozen=True, eq=False)
class Terms:
    """The terms whose sums are kernels. Each field has one entry a term, or a number that stands for all.

    Parameters
    ----------
    targets, sources : components, by their position.
    weights : the area under each term.
    means : each term's mean lag.
    rises, falls : the shape, whose density is ∝ s^(rise - 1) exp(-(s / scale)^fall). With both at 1 it is an
        exponential. A larger rise gives a delayed bump, and a larger fall a plateau.

    Examples
    --------
    >>> bump = Terms(targets=[0], sources=[1], weights=1, means=2.0, rises=30)
    >>> bump.kernel([0.5, 2.0]).round(2).tolist(), round(bump.median_lag(), 2)
    ([0.0, 1.09], 1.98)
    """

    targets: Any = ()
    sources: Any = ()
    weights: Any = 1.0
    means: Any = 1.0
    rises: Any = 1.0
    falls: Any = 1.0

    def __post_init__(self) -> None:
        names = [field.name for field in fields(self)]
        try:
            columns = np.broadcast_arrays(*(checks.finite(name, getattr(self, name)) for name in names))
        except ValueError as error:
            raise ValueError(f"Terms need one finite number a term in each field: {error}") from None
        for name, column in zip(names, columns, strict=True):
            kind = int if name in ("targets", "sources") else float
            object.__setattr__(self, name, column.astype(kind).ravel())
        if (self.means <= 0).any() or (self.rises < 1).any() or (self.falls < 1).any():
            raise ValueError("Terms need positive means, and rises and falls of at least 1.")

    @classmethod
    def join(cls, parts: Sequence["Terms"]) -> "Terms":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, key: Any) -> "Terms":
        return Terms(*(getattr(self, field.name)[key] for field in fields(self)))

    def scaled(self, factors: Any) -> "Terms":
        return replace(self, weights=self.weights * factors)

    def between(self, source: int, target: int) -> "Terms":
        return self[(self.sources == source) & (self.targets == target)]

    @property
    def exponential(self) -> np.ndarray:
        return (self.rises == 1) & (self.falls == 1)

    @property
    def of_background(self) -> np.ndarray:
        """Excitation by the population is shared activity, which inhibition thins like the background."""
        return (self.sources == POPULATION) & (self.weights > 0)

    @property
    def scales(self) -> np.ndarray:
        return self.means * np.exp(gammaln(self.rises / self.falls) - gammaln((self.rises + 1) / self.falls))

    @property
    def log_constants(self) -> np.ndarray:
        """log φ is this, plus (rise - 1) log(s / scale) - (s / scale)^fall."""
        return np.log(self.falls / self.scales) - gammaln(self.rises / self.falls)

    @cached_property
    def memory(self) -> float:
        """The lag by which every term has spent all but a millionth of its mass."""
        return float(self.quantiles(1 - 1e-6).max(initial=0))

    @cached_property
    def channels(self) -> tuple["Terms", np.ndarray]:
        """The distinct sources and shapes, as terms of weight 1 on target 0, and each term's index."""
        keys = np.c_[self.sources, self.means, self.rises, self.falls]
        _, first, channel = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return replace(self[first], targets=0, weights=1), channel

    def densities(self, lags: Any) -> np.ndarray:
        """φ without the weights: `lags` by terms."""
        ratios = np.asarray(lags, float)[..., None] / self.scales
        logs = xlogy(self.rises - 1, np.abs(ratios)) - np.abs(ratios) ** self.falls
        return (ratios >= 0) * np.exp(logs + self.log_constants)

    def masses(self, lags: Any) -> np.ndarray:
        """The integral of φ from 0: `lags` by terms."""
        ratios = np.asarray(lags, float)[..., None] / self.scales
        return gammainc(self.rises / self.falls, ratios**self.falls)

    def quantiles(self, shares: Any) -> np.ndarray:
        """The lags at which φ has spent these shares of its mass: `shares` by terms."""
        shares = np.asarray(shares, float)[..., None]
        return self.scales * gammaincinv(self.rises / self.falls, shares) ** (1 / self.falls)

    def kernel(self, lags: Any) -> np.ndarray:
        """The weighted sum of all terms at `lags`."""
        return self.densities(lags) @ self.weights

    def lags(self) -> np.ndarray:
        """Increasing lags from 0 that resolve every term."""
        shares = np.r_[np.linspace(0, 1, 40, endpoint=False), 1 - np.geomspace(0.02, 1e-6, 20)]
        return np.unique(np.r_[0, self.quantiles(shares).ravel()])

    def median_lag(self) -> float:
        """The lag by which half of the kernel's effect, of either sign, has passed. NaN if it has none."""
        lags = self.lags()
        if len(lags) > MAX_LAGS:
            lags = np.quantile(lags, np.linspace(0, 1, MAX_LAGS))
        passed = np.r_[0, np.abs(np.diff(self.masses(lags) @ self.weights)).cumsum()]
        return float(np.interp(passed[-1] / 2, passed, lags)) if passed[-1] else np.nan

    def totals(self, size: int) -> np.ndarray:
        """Each pair's weight, [target, source]."""
        return (
            np.bincount(self.targets * size + self.sources, self.weights, size**2).reshape(size, size) * 1.0
        )

    def median_lags(self, size: int) -> np.ndarray:
        """Each pair's `median_lag`, [target, source]."""
        lags, cells = np.full(size**2, np.nan), self.targets * size + self.sources
        lags[cells] = self.quantiles(0.5)
        for cell in np.flatnonzero(np.bincount(cells) > 1):
            lags[cell] = self[cells == cell].median_lag()
        return lags.reshape(size, size)

    def nearest_decay(self) -> float:
        """The rate of the exponential with the median lag of all terms together. NaN if there are none."""
        shapes, index = np.unique(np.c_[self.means, self.rises, self.falls], axis=0, return_inverse=True)
        together = Terms(0, 0, np.bincount(index, np.abs(self.weights)), *shapes.T)
        if len(together) == 1 and together.exponential.all():
            return float(1 / together.means[0])
        return float(np.log(2) / together.median_lag())


NO_TERMS = Terms()
