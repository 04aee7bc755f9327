"""All paths along one line, and what is to be seen of them in any window of it.

A position is a place on that line, in the paths' unit of time. Paths keep their places on the calendar or in
their recording. Trials that have none, or that overlap there, are laid end to end.
"""

import datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hawkesviz.evaluation.attribution import Attribution
from hawkesviz.events import zones
from hawkesviz.events.clocks import SECONDS
from hawkesviz.events.moments import read_length
from hawkesviz.events.paths import Paths
from hawkesviz.events.times import read_date
from hawkesviz.model.causes import PARTS

MOST_EVENTS = 1000  # that can be told apart across a screen
LARGEST = 250  # events that are still drawn singly over the bins, if they have marks
MOST_PATHS = 12  # along which the rate is followed, as each costs a pass of its own
BINS = 380  # at most, so that each is a few pixels wide
RATES = 100_000  # times by components at which the rate is worked out, in about 50 ms
ROUNDING = 1e-6  # of its length, by which a position may lie off the timeline
AHEAD, FARTHEST = 100, 10_000  # events within the usual horizon of a forecast, and within the longest
MARK_LANES = 24  # into which the marks of a lone component are parted
# In seconds, the lengths that a clock and a calendar divide into evenly.
CLOCK = np.r_[
    1, 2, 5, 10, 30, 60 * np.r_[1, 2, 5, 10, 30], 3600 * np.r_[1, 3, 6, 12], 86400 * np.r_[1, 2, 7, 14, 30]
]


def round_lengths(shortest: float, longest: float, unit: str | None) -> np.ndarray:
    """The round lengths of time from `shortest` to `longest`, and at least the first from `shortest` up.

    >>> round_lengths(0.3, 4, None).tolist(), round_lengths(5, 30, "h").tolist()
    ([0.5, 1.0, 2.0], [6.0, 12.0, 24.0])
    """
    decimal = np.outer(10.0 ** np.arange(-18, 19), [1, 2, 5]).ravel()
    lengths = decimal
    if unit in SECONDS:
        lengths = np.r_[decimal[decimal < 1], CLOCK, SECONDS["d"] * decimal[decimal >= 100]] / SECONDS[unit]
    lengths = lengths[lengths >= shortest]
    return lengths[: max(np.count_nonzero(lengths <= longest), 1)]


class Window(NamedTuple):
    """A stretch of the timeline, as single events if they are few and otherwise in bins."""

    positions: np.ndarray  # at which the rates are given; in bins, both edges of each
    rates: np.ndarray  # PARTS by positions
    events: np.ndarray  # as numbered in the attribution; in bins, only those with the largest marks
    breaks: np.ndarray = np.empty(0)  # the positions at which a path begins that does not go on from another
    width: float = 0.0  # of a bin
    counts: np.ndarray = np.empty((0, 0))  # lanes by bins

    @property
    def in_bins(self) -> bool:
        return self.width > 0


class Timeline:
    def __init__(self, attribution: Attribution, inputs: tuple[int, ...] = ()) -> None:
        self.attribution, self.paths = attribution, attribution.paths
        paths = self.paths
        self.origins, self.dated, self.unbroken = _origins(paths)
        self.ends = self.origins + paths.end_times
        self.length = float(self.ends.max())
        self.positions = self.origins[paths.owners] + paths.times  # of the events
        self._order = np.argsort(self.positions, kind="stable")
        self._sorted, self._kinds = self.positions[self._order], paths.kinds[self._order]
        self._explained = ~np.isin(self._kinds, inputs)
        self._chances = np.array([getattr(attribution, part)[self._order] for part in PARTS], np.float32)
        # An event's height is its component's row. A lone component has room to show its marks.
        self.by_mark = bool(paths.n_components == 1 and paths.marks is not None and np.ptp(paths.marks))
        self.heights = np.asarray(paths.marks if self.by_mark else paths.kinds)
        self.span = -0.5, paths.n_components - 0.5
        self._lanes, self._n_lanes = self._kinds, paths.n_components
        if self.by_mark:
            self.span = float(self.heights.min()), float(self.heights.max())
            shares = (self.heights[self._order] - self.span[0]) / np.ptp(self.span)
            self._lanes = np.minimum(shares * MARK_LANES, MARK_LANES - 1).astype(int)
            self._n_lanes = MARK_LANES

    def to_axis(self, positions: Any) -> Any:
        """What a plot's axis holds: the wall clock in milliseconds from 1970, or else the positions."""
        if not (self.dated and (calendar := self.paths.calendar)):
            return positions
        return 1000 * calendar.local(calendar.zeros.min() + positions * SECONDS[self.paths.time_unit or "s"])

    def from_axis(self, value: float) -> float:
        if not (self.dated and (calendar := self.paths.calendar)):
            return value
        moment = float(zones.first_shown(calendar, np.array(value / 1000)))
        return (moment - calendar.zeros.min()) / SECONDS[self.paths.time_unit or "s"]

    def position(self, given: Any) -> float:
        """From a number, a duration such as "90min", or on a dated timeline a date."""
        position = self._read(given)
        if not -ROUNDING <= position / self.length <= 1 + ROUNDING:
            ends = self.to_axis(np.array([0, self.length]))
            first, last = (
                pd.to_datetime(ends, unit="ms").round("s") if self.dated else (f"{end:g}" for end in ends)
            )
            raise ValueError(f"The timeline runs from {first} to {last}, and {given} is not on it.")
        return position

    def _read(self, given: Any) -> float:
        if self.dated and isinstance(given, str | datetime.date | np.datetime64):
            assert self.paths.calendar
            seconds = read_date("position", given, self.paths.calendar) - self.paths.calendar.zeros.min()
            return seconds / SECONDS[self.paths.time_unit or "s"]
        return read_length(self.paths, "position", given, zero=True)

    def locate(self, position: float) -> tuple[int, float]:
        """The last path to begin by then, and the time on it that is nearest."""
        path = int(
            np.where(self.origins <= max(position, self.origins.min()), self.origins, -np.inf).argmax()
        )
        return path, float(np.clip(position - self.origins[path], 0, self.paths.end_times[path]))

    def moment(self, event: int) -> tuple[int, float]:
        return int(np.searchsorted(self.paths.offsets, event, side="right") - 1), float(
            self.paths.times[event]
        )

    def window(self, start: float, end: float, component: int | None = None) -> Window:
        """The rates are of one component, or of all but the inputs."""
        own = slice(np.searchsorted(self._sorted, start), np.searchsorted(self._sorted, end, side="right"))
        paths = np.flatnonzero((self.origins < end) & (self.ends > start))
        if own.stop - own.start <= MOST_EVENTS and len(paths) <= MOST_PATHS:
            breaks = self.origins[paths[:0] if self.unbroken else paths]
            return Window(*self._fitted_rates(start, end, paths, component), self._order[own], breaks)
        return self._binned(max(start, 0), min(end, self.length), component)

    def _binned(self, start: float, end: float, component: int | None) -> Window:
        """Each event counts towards each part by its chance. Bins keep their places as a window moves."""
        width = float(round_lengths((end - start) / BINS, 0, self.paths.time_unit)[0])
        edges = width * np.arange(np.floor(start / width), np.floor(end / width) + 2)
        bounds = np.searchsorted(self._sorted, edges)
        own, count = slice(bounds[0], bounds[-1]), len(edges) - 1
        bins = np.repeat(np.arange(count), np.diff(bounds))
        counts = np.bincount(self._lanes[own] * count + bins, minlength=self._n_lanes * count)
        counted = self._explained[own] if component is None else self._kinds[own] == component
        sums = np.array([np.bincount(bins, chances[own] * counted, count) for chances in self._chances])
        edges[-1] = np.clip(self.length, edges[-2] + width / 2, edges[-1])  # The last bin may be cut short.
        events = self._order[own] if self.by_mark else self._order[:0]
        if len(events) > LARGEST:
            events = events[np.argpartition(-self.heights[events], LARGEST)[:LARGEST]]
        rates = (sums / np.diff(edges)).repeat(2, axis=1)
        return Window(edges.repeat(2)[1:-1], rates, events, width=width, counts=counts.reshape(-1, count))

    def _fitted_rates(
        self, start: float, end: float, paths: np.ndarray, component: int | None
    ) -> tuple[np.ndarray, np.ndarray]:
        names = None if component is None else [self.paths.components[component]]
        count = min(RATES // (1 if names else self.paths.n_components), MOST_EVENTS)
        positions, rates = [np.empty(0)], [np.empty((len(PARTS), 0))]
        for path in paths[np.argsort(self.origins[paths])]:
            first, last = np.clip(np.array([start, end]) - self.origins[path], 0, self.paths.end_times[path])
            times = np.linspace(first, last, 2 + round(count * (last - first) / (end - start)))
            found = self.attribution.rates(times, int(path), names)[list(PARTS)].to_numpy().T
            # Between paths nothing is known, so the rate is drawn down to 0 at their ends.
            positions.append(self.origins[path] + np.r_[first, times, last])
            rates.append(np.pad(found, ((0, 0), (1, 1))))
        return np.concatenate(positions), np.hstack(rates)

    def nearest(self, position: float, height: float | None, length: float) -> int | None:
        """The event nearest to a point, in a picture of that `length`, five times as wide as high."""
        first, last = np.searchsorted(self._sorted, [position - length / 20, position + length / 20])
        if not len(events := self._order[first:last]):
            return None
        across = 5 * (self.positions[events] - position) / length
        down = 0 if height is None else (self.heights[events] - height) / np.ptp(self.span)
        return int(events[np.hypot(across, down).argmin()])

    def horizons(self) -> tuple[np.ndarray, float]:
        """The lengths over which a forecast is worth making, and the usual one among them."""
        paths = self.paths
        gap = paths.end_times.sum() / paths.n_events
        room = self.length / 4 if self.unbroken else float(np.median(paths.end_times)) / 2
        lengths = round_lengths(min(gap, room) / 5, min(room, FARTHEST * gap), paths.time_unit)
        day = SECONDS["d"] / SECONDS[paths.time_unit or "s"]
        if self.dated and lengths[0] <= day <= min(lengths[-1], FARTHEST / 10 * gap):
            return lengths, day
        return lengths, float(lengths[lengths <= max(AHEAD * gap, lengths[0])][-1])

    def latest(self) -> tuple[int, float]:
        """The moment from which to forecast: the recording's end, or the middle of the last trial."""
        path = int(self.ends.argmax())
        return path, float(self.paths.end_times[path] / (1 if self.unbroken else 2))

    def followed(self, path: int, at: float, horizon: float) -> tuple[np.ndarray, np.ndarray, float]:
        """The lags and the components of the events after a moment, and how far the recording goes on."""
        now = self.origins[path] + at
        known = min(horizon, (self.length if self.unbroken else self.ends[path]) - now)
        own = slice(*np.searchsorted(self._sorted, [now, now + known], side="right"))
        return self._sorted[own] - now, self._kinds[own], max(float(known), 0)


def _origins(paths: Paths) -> tuple[np.ndarray, bool, bool]:
    """Each path's position; whether those are on the calendar; and whether each path goes on in the next."""
    starts = None
    if paths.calendar is not None:
        starts = (paths.calendar.zeros - paths.calendar.zeros.min()) / SECONDS[paths.time_unit or "s"]
    elif paths.cut is not None and len(paths.cut.recordings) == 1:
        starts = paths.cut.starts - min(paths.cut.starts.min(), 0)
    if starts is not None:
        order = np.argsort(starts)
        gaps = np.diff(starts[order]) / paths.end_times[order][:-1] - 1  # in lengths of the path before
        if (gaps > -ROUNDING).all():
            tiled = len(paths) == 1 or bool(paths.cut and paths.cut.tiled and (gaps < ROUNDING).all())
            return starts, paths.calendar is not None, tiled
    return np.r_[0, paths.end_times[:-1].cumsum()], False, len(paths) == 1
