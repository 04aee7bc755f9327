"""The background: what makes events happen that no other event triggered."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hawkesviz import checks


@dataclass(frozen=True, eq=False)
class Profile:
    """A factor of the background that is linear between its knots, and is scaled here to average 1.

    Parameters
    ----------
    knots : increasing times that start at 0.
    values : one a knot, or one row of them a component.
    period : if given, the profile repeats, and runs from the last knot back to the first. Without one it is
        constant after the last knot.

    Examples
    --------
    >>> Profile(knots=[0, 12], values=[1, 3], period=24).at([6, 12, 48]).tolist()
    [[1.0, 1.5, 0.5]]
    """

    knots: Any
    values: Any
    period: float | None = None

    def __post_init__(self) -> None:
        knots, values = checks.non_negative("knots", self.knots), checks.non_negative("course", self.values)
        if knots.ndim != 1 or not len(knots) or knots[0] != 0 or (np.diff(knots) <= 0).any():
            raise ValueError("knots must be increasing times that start at 0.")
        if self.period is not None and checks.number("period", self.period) <= knots[-1]:
            raise ValueError("period must be longer than the last of the knots.")
        if values.ndim not in (1, 2) or values.shape[-1] != len(knots):
            raise ValueError(f"course must have one value for each of the {len(knots)} knots.")
        object.__setattr__(self, "knots", knots)
        mean = (values @ self.knot_weights)[..., None]
        if not mean.all():
            raise ValueError("course must be positive somewhere.")
        if np.abs(mean - 1).max() > 1e-12:
            values = checks.non_negative("course", values / mean)
        object.__setattr__(self, "values", values)

    @property
    def knot_weights(self) -> np.ndarray:
        """The weights that average the values over a period, or up to the last knot."""
        if len(self.knots) == 1:
            return np.ones(1)
        widths = np.diff(self.knots, append=self.period or self.knots[-1])
        return (widths + np.roll(widths, 1)) / (2 * widths.sum())

    def locate(self, times: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each time: the knot before it, the knot after it, and the share of the way between them."""
        count = len(self.knots)
        if self.period is None:
            places = np.interp(times, self.knots, np.arange(count))
        else:
            places = np.interp(
                np.mod(times, self.period), np.r_[self.knots, self.period], np.arange(count + 1)
            )
        before = np.minimum(places.astype(np.intp), count - 1)
        return before, (before + 1) % count, places - before

    def at(self, times: Any) -> np.ndarray:
        """The factor at `times`: one row, or one a component."""
        before, after, along = self.locate(np.asarray(times, float))
        values = np.atleast_2d(self.values)
        return values[:, before] * (1 - along) + values[:, after] * along

    def of(self, components: np.ndarray) -> "Profile":
        return self if self.values.ndim == 1 else replace(self, values=self.values[components])


@dataclass(frozen=True, eq=False)
class Background:
    """How the rate of unprompted events varies in time and between paths.

    On a path, component j has the background rate

        baseline[j] × course[j](t) × Π profiles[j](clock) × gain × own gain[j].

    Parameters
    ----------
    knots, course : a `Profile` in time since the path began.
    gain_sd : each path draws its gain from a Gamma law with mean 1 and this standard deviation.
    own_gain_sd : the same for a further gain of each component on the path.
    profiles : rhythms and drift, each a `Profile` on the clock. Undated paths start with the clock at 0.
    epoch : on dated paths the clock is local time since this moment, which is in seconds from 1970.

    Examples
    --------
    >>> Background(knots=[0, 1, 2], course=[1, 3, 1]).at([0, 1, 9]).tolist()
    [[0.5, 1.5, 0.5]]
    """

    knots: Any = (0.0,)
    course: Any = (1.0,)
    gain_sd: float = 0.0
    own_gain_sd: float = 0.0
    profiles: tuple[Profile, ...] = ()
    epoch: float | None = None

    def __post_init__(self) -> None:
        course = Profile(self.knots, self.course)
        if not np.iterable(self.profiles) or not all(isinstance(one, Profile) for one in self.profiles):
            raise ValueError("profiles must be a list of hawkesviz.Profile.")
        object.__setattr__(self, "knots", course.knots)
        object.__setattr__(self, "course", course.values)
        object.__setattr__(self, "profiles", tuple(self.profiles))
        for name in ("gain_sd", "own_gain_sd"):
            object.__setattr__(self, name, checks.number(name, getattr(self, name), zero=True))

    @cached_property
    def factors(self) -> tuple[Profile, ...]:
        """The course, and then the profiles."""
        return Profile(self.knots, self.course), *self.profiles

    @property
    def has_gains(self) -> bool:
        return bool(self.gain_sd or self.own_gain_sd)

    def at(self, times: Any) -> np.ndarray:
        """The product of the factors, if the clock starts with the path: one row, or one a component."""
        product = np.ones(1)
        for factor in self.factors:
            product = product * factor.at(times)
        return product

    def of(self, components: np.ndarray) -> "Background":
        """The background of some components."""
        course, *profiles = (factor.of(components) for factor in self.factors)
        return replace(self, course=course.values, profiles=tuple(profiles))


CONSTANT = Background()
