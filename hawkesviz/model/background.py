"""The background: what makes events happen that no other event triggered."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from hawkesviz import checks
from hawkesviz.events.paths import Paths


@dataclass(frozen=True, eq=False)
class Background:
    """A time course common to all paths, and a spread of gains between paths.

    The background rate of component j on a path is `gain × baseline[j] × course[j](t)`. The course is
    linear between `knots`, constant after the last, and scaled here to average 1 up to the last knot. It
    has one value a knot, or one row of them a component. Each path draws its gain from a Gamma law with
    mean 1 and standard deviation `gain_sd`.

    >>> Background(knots=[0, 1, 2], course=[1, 3, 1]).at([0, 1, 9]).tolist()
    [[0.5, 1.5, 0.5]]
    """

    knots: np.ndarray = (0.0,)  # type: ignore[assignment]
    course: np.ndarray = (1.0,)  # type: ignore[assignment]
    gain_sd: float = 0.0

    def __post_init__(self) -> None:
        knots, course = checks.non_negative("knots", self.knots), checks.non_negative("course", self.course)
        if knots.ndim != 1 or not len(knots) or knots[0] != 0 or (np.diff(knots) <= 0).any():
            raise ValueError("knots must be increasing times that start at 0.")
        if course.ndim not in (1, 2) or course.shape[-1] != len(knots):
            raise ValueError(f"course must have one value for each of the {len(knots)} knots.")
        mean = (course @ knot_weights(knots))[..., None]
        if not mean.all():
            raise ValueError("course must be positive somewhere.")
        if np.abs(mean - 1).max() > 1e-12:
            course = checks.non_negative("course", course / mean)
        object.__setattr__(self, "knots", knots)
        object.__setattr__(self, "course", course)
        object.__setattr__(self, "gain_sd", checks.number("gain_sd", self.gain_sd, zero=True))

    def at(self, times: np.ndarray) -> np.ndarray:
        """The course at `times`: one row, or one a component."""
        return np.array([np.interp(times, self.knots, row) for row in np.atleast_2d(self.course)])


def knot_weights(knots: np.ndarray) -> np.ndarray:
    """The weights that average a piecewise-linear function up to its last knot."""
    if len(knots) == 1:
        return np.ones(1)
    widths = np.diff(knots)
    return (np.r_[0, widths] + np.r_[widths, 0]) / (2 * knots[-1])


CONSTANT = Background()


@dataclass(frozen=True)
class Drive:
    """The background along some paths, each path's gain being what its past makes one expect."""

    gains: np.ndarray  # at each event
    rates: np.ndarray  # at each event, of the event's component
    spent: np.ndarray  # ∫ gain × the component's row of `integrands` up to each event, if they are given
    exposures: np.ndarray  # ∫ gain × hat function, paths by knots


def drive(
    paths: Paths,
    knots: np.ndarray,
    rates: np.ndarray,
    gain_sd: float,
    triggered: np.ndarray,
    probes: np.ndarray | None = None,
    integrands: np.ndarray | None = None,
) -> Drive:
    """Follow the background, whose `rates` are components by knots, along each path.

    `triggered` is the rest of the intensity at each event. What is believed of a path's gain is a Gamma
    law. Silence lowers it, and an event raises it by the chance that the background caused the event;
    the law is then the Gamma with the posterior's mean and variance. With no edges this is exact.
    """
    counted = np.ones(paths.n_events, bool) if probes is None else ~probes
    integrands = (rates[:0] if integrands is None else integrands).copy()
    arrays = paths.times, paths.kinds, counted, paths.offsets, paths.end_times
    return Drive(*_follow(*arrays, knots.copy(), rates.copy(), float(gain_sd), triggered, integrands))


@njit(cache=True, nogil=True, error_model="numpy")
def _follow(
    times: np.ndarray,
    kinds: np.ndarray,
    counted: np.ndarray,
    offsets: np.ndarray,
    ends: np.ndarray,
    knots: np.ndarray,
    rates: np.ndarray,
    gain_sd: float,
    triggered: np.ndarray,
    integrands: np.ndarray,
) -> tuple[np.ndarray, ...]:
    gains, own, spent = np.empty(len(times)), np.empty(len(times)), np.zeros(len(times))
    exposures, total, last = np.zeros((len(ends), len(knots))), rates.sum(axis=0), len(knots) - 1
    for path in range(len(ends)):
        now, knot, along = 0.0, 0, 0.0  # `along` is the share of the way to the next knot
        gain, spread = 1.0, gain_sd**2  # the mean, and the variance over the mean, of the gain
        caused, doubt = 0.0, 0.0  # mean and variance of the number of background events at this instant
        for event in range(offsets[path], offsets[path + 1] + 1):
            time = times[event] if event < offsets[path + 1] else ends[path]
            if caused > 0 and time > now:
                gain += caused * spread
                spread += doubt * spread**2 / gain
                caused, doubt = 0.0, 0.0
            while now < time:
                following = min(knot + 1, last)
                stop = min(time, knots[following]) if knot < last else time
                reached = (stop - knots[knot]) / (knots[following] - knots[knot]) if knot < last else 0.0
                right = (stop - now) * (along + reached) / 2
                left = stop - now - right
                mean_gain = gain
                if spread > 0:
                    load = spread * (left * total[knot] + right * total[following])
                    mean_gain *= np.log1p(load) / load if load > 0 else 1.0
                    gain, spread = gain / (1 + load), spread / (1 + load)
                exposures[path, knot] += mean_gain * left
                exposures[path, following] += mean_gain * right
                now, along = stop, reached
                if knot < last and stop == knots[following]:
                    knot, along = following, 0.0
            if event == offsets[path + 1]:
                break
            kind = kinds[event]
            gains[event] = gain
            own[event] = gain * (rates[kind, knot] * (1 - along) + rates[kind, min(knot + 1, last)] * along)
            if spread > 0 and counted[event] and own[event] > 0:
                chance = own[event] / (own[event] + triggered[event])
                caused, doubt = caused + chance, doubt + chance * (1 - chance)
            if len(integrands):
                for passed in range(min(knot + 1, last) + 1):
                    spent[event] += integrands[kind, passed] * exposures[path, passed]
    return gains, own, spent, exposures
