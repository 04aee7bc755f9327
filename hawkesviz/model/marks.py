"""Marks: a number on each event, such as a magnitude, that scales the event's effect.

    strength = exp(slope × mark) / the mean of that over the marks seen of the event's component

Strengths therefore average 1, and the adjacency remains the effect of an average event. Shared activity
follows the number of events, whatever their marks.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hawkesviz import checks
from hawkesviz.events.paths import Paths
from hawkesviz.model.points import grouped

MAX_LOG_STRENGTH = 100.0  # so that sums of strengths cannot overflow


@dataclass(frozen=True, eq=False, repr=False)
class Marks:
    """How an event's mark scales its effect, and which marks to expect.

    Parameters
    ----------
    slope : one more unit of the mark multiplies the effect by exp(slope).
    values : the marks seen. Simulations and forecasts draw from them.
    kinds : the position of each value's component, or None if all components have the same marks.
        A component with no value of its own takes those of all.

    Examples
    --------
    >>> Marks(slope=np.log(3), values=[1, 2]).strengths([1, 2, 3], kinds=[0, 0, 0]).round(2).tolist()
    [0.5, 1.5, 4.5]
    """

    slope: float
    values: Any
    kinds: Any = None

    def __post_init__(self) -> None:
        slope, values = checks.finite("slope", self.slope), checks.finite("values", self.values)
        if slope.ndim or values.ndim != 1 or not len(values):
            raise ValueError("Marks need one slope, and a list of at least one value.")
        object.__setattr__(self, "slope", float(slope))
        object.__setattr__(self, "values", values)
        if self.kinds is not None:
            kinds = checks.non_negative("kinds", self.kinds)
            if kinds.shape != values.shape or kinds.max() >= checks.MAX_COMPONENTS:
                raise ValueError("kinds must hold the position of a component for each of the values.")
            object.__setattr__(self, "kinds", kinds.astype(np.int32))

    def __repr__(self) -> str:
        return f"<Marks: slope {self.slope:.3g}, from {self.values.min():g} to {self.values.max():g}>"

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """For each possible component: log mean exp(slope × mark), and the derivative of that."""
        exponents = self.slope * self.values
        peak = exponents.max()
        tilts = np.exp(np.maximum(exponents - peak, -2 * MAX_LOG_STRENGTH))
        parts = np.ones(len(tilts)), tilts, tilts * self.values
        sums = np.tile([[part.sum()] for part in parts], checks.MAX_COMPONENTS)
        if self.kinds is not None:
            own = np.array([np.bincount(self.kinds, part, checks.MAX_COMPONENTS) for part in parts])
            sums = np.where(own[0] > 0, own, sums)
        counts, totals, moments = sums
        return peak + np.log(totals / counts), moments / totals

    @property
    def log_means(self) -> np.ndarray:
        """The logarithm of the strengths' divisor, for each possible component."""
        return self._moments[0]

    def strengths(self, marks: Any, kinds: Any) -> np.ndarray:
        """What multiplies the effects of events with these marks, of the components at these positions."""
        logs = self.slope * np.asarray(marks, float) - self.log_means[kinds]
        return np.exp(np.minimum(logs, MAX_LOG_STRENGTH))

    def derivatives(self, marks: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        """Of the `strengths`, in the slope."""
        return self.strengths(marks, kinds) * (marks - self._moments[1][kinds])

    @cached_property
    def pools(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values in order of component, and where those that each one draws from start and stop."""
        size = checks.MAX_COMPONENTS
        if self.kinds is None:
            return self.values.copy(), np.zeros(size, int), np.full(size, len(self.values))
        order, bounds = grouped(self.kinds, size)
        own = np.diff(bounds) > 0
        return self.values[order], bounds[:-1] * own, np.where(own, bounds[1:], len(order))

    def weigh(self, paths: Paths) -> Paths:
        """`paths` whose events, and those of their history, carry their strengths."""
        return paths.weighted(self.strengths if self.slope else None)
