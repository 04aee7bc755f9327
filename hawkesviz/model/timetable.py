"""Where paths lie on the background's two axes: the time since their start, and the local clock."""

from typing import NamedTuple

import numpy as np

from hawkesviz.events.clocks import SECONDS
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import Background, Profile
from hawkesviz.model.points import Points, time_order

# A product of factors bends between knots. In this many pieces its integral errs by about 0.1%, and by under
# 1% where two factors are steep.
PIECES = 4


class Spells(NamedTuple):
    """Stretches of paths on which the clock runs without a jump, in order."""

    owners: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    course_shifts: np.ndarray  # what turns the path's time into the course's
    clock_shifts: np.ndarray  # and into the clock's

    def axes(self, owners: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The course's time and the clock's, at times on paths."""
        spell = owners
        if len(self.owners) > self.owners[-1] + 1:
            spell = np.searchsorted(self.owners + 1j * self.starts, owners + 1j * times, side="right") - 1
        return times + self.course_shifts[spell], times + self.clock_shifts[spell]


def spells(paths: Paths, epoch: float | None) -> Spells:
    """A window of a long recording keeps its place there; a trial has a course of its own."""
    owners, starts = np.arange(len(paths)), np.zeros(len(paths))
    shifts = paths.cut.starts if paths.cut is not None and paths.cut.tiled else starts
    if epoch is None or paths.calendar is None:
        return Spells(owners, starts, paths.end_times, shifts, shifts)
    calendar, second = paths.calendar, 1 / SECONDS[paths.time_unit or "s"]
    first = np.searchsorted(calendar.changes, calendar.zeros, side="right")
    last = np.searchsorted(calendar.changes, calendar.zeros + paths.end_times / second)
    owners, zones = ranges(first, np.maximum(last, first) + 1)
    bounds, zeros = np.r_[-np.inf, calendar.changes, np.inf], calendar.zeros[owners]
    starts, ends = (np.clip((bounds[zones + k] - zeros) * second, 0, paths.end_times[owners]) for k in (0, 1))
    return Spells(owners, starts, ends, shifts[owners], (zeros - epoch + calendar.offsets[zones]) * second)


def ranges(starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the numbers of some ranges, after the index of the range that each is in."""
    sizes = np.maximum(stops - starts, 0)
    which = np.repeat(np.arange(len(sizes)), sizes)
    return which, np.arange(len(which)) + (starts - sizes.cumsum() + sizes)[which]


class Positions(NamedTuple):
    """`Profile.locate` for each factor: places by factors. Knots are numbered through all factors."""

    before: np.ndarray
    after: np.ndarray
    along: np.ndarray


class Nodes(NamedTuple):
    """Each path's start, end and knots. Rates are integrated as linear from node to node."""

    offsets: np.ndarray  # Path i has the nodes offsets[i]:offsets[i + 1].
    times: np.ndarray
    places: np.ndarray  # Nodes at the same position on both axes have one place.


class Timetable:
    """The knots of a background laid out along some paths. It serves any values at those knots."""

    def __init__(self, paths: Paths, background: Background) -> None:
        self.factors, self.spells = background.factors, spells(paths, background.epoch)
        own, every = self.spells, np.arange(len(self.spells.owners))
        parts = [(every, own.starts), (every, own.ends), _knots(self.factors[0], own, own.course_shifts)]
        parts += [_knots(profile, own, own.clock_shifts) for profile in background.profiles]
        spell, times = map(np.concatenate, zip(*parts, strict=True))
        order = time_order(spell, times)
        spell, times = spell[order], times[order]
        if sum(len(factor.knots) > 1 for factor in self.factors) > 1:
            widths = np.diff(times, append=0) * (np.diff(spell, append=-1) == 0)
            spell, times = (
                spell.repeat(PIECES),
                (times[:, None] + np.outer(widths, range(PIECES)) / PIECES).ravel(),
            )
        axes = times + own.course_shifts[spell] + 0j
        if background.profiles:
            axes += 1j * (times + own.clock_shifts[spell])
        axes, places = np.unique(axes, return_inverse=True)
        self.nodes = Nodes(np.searchsorted(own.owners[spell], np.arange(len(paths) + 1)), times, places)
        self.places = self._positions(axes.real, axes.imag)

    def locate(self, points: Points) -> Positions:
        return self._positions(*self.spells.axes(points.owners, points.times))

    def _positions(self, course: np.ndarray, clock: np.ndarray) -> Positions:
        shape, first = (len(course), len(self.factors)), 0
        found = Positions(np.zeros(shape, np.int32), np.zeros(shape, np.int32), np.zeros(shape))
        for index, factor in enumerate(self.factors):
            before, after, along = (
                factor.locate(clock if index else course) if len(factor.knots) > 1 else (0, 0, 0)
            )
            found.before[:, index], found.after[:, index] = first + before, first + after
            found.along[:, index] = along
            first += len(factor.knots)
        return found


def knot_values(background: Background, size: int) -> np.ndarray:
    """The values of all factors, side by side: components by knots."""
    return np.hstack([np.broadcast_to(one.values, (size, len(one.knots))) for one in background.factors])


def _knots(factor: Profile, own: Spells, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spell and the time on its path of each knot inside a spell."""
    count, period = len(factor.knots), factor.period or 0.0

    def passed(times: np.ndarray) -> np.ndarray:
        cycles, phases = np.divmod(times, period) if period else (np.zeros(len(times)), times)
        return cycles.astype(np.intp) * count + np.searchsorted(factor.knots, phases, side="right")

    spell, knots = ranges(passed(own.starts + shifts), passed(own.ends + shifts))
    times = knots // count * period + factor.knots[knots % count] - shifts[spell]
    return spell, np.clip(times, own.starts[spell], own.ends[spell])
