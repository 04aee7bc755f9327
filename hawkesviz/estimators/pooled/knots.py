"""Which factors the background needs, and their knots: wherever the rates bend or jump beyond noise."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy  # which loads ndimage on first use, so that a prediction does not wait for it
from scipy import fft, sparse
from scipy.special import chdtri

from hawkesviz.estimators.pooled.sample import scored_events
from hawkesviz.events.clocks import SECONDS
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import CONSTANT, Background, Profile
from hawkesviz.model.timetable import spells

MAX_KNOTS = 64  # for one factor
TRIAL_BINS = 400  # at most, for the course of repeated trials
EVEN_KNOTS = 36  # at most, and one for each 100 events of a component
RHYTHM_COST = 6  # knots, for its even ones. A weekend that has come three times needs more as a drift.
MAX_BINS, EVENTS_A_BIN = 1440, 20  # A day then has a bin a minute.
MAX_COLUMNS = 200  # the busiest components, or pairs of class and component, whose counts are searched
LEVEL = 1e-4  # the chance of noise alone making one given knot look needed
UNREPEATED = 2.0  # times that threshold, where no repeats tell a factor from chance bursts
FURTHER = (
    0.6  # of that threshold for later knots: one too many costs little, and one too few makes false edges
)
PROBES = 20_000  # at which the factors so far are averaged over the bins of the next
CYCLES, HARMONICS = 5, 12  # the fewest cycles that make a rhythm, and the harmonics that count towards it


class Axis(NamedTuple):
    on_clock: bool  # or on the time since the path began
    period: float | None = None


COURSE, DRIFT = Axis(False), Axis(True)


def choose_background(paths: Paths, codes: np.ndarray) -> Background:
    """Knots, with each component's values at them if there were no edges."""
    epoch = None if paths.calendar is None else float(paths.calendar.local(paths.calendar.zeros).min())
    blank = _Layout(paths, codes, epoch)
    layout = copy(blank)
    for axis in _axes(paths, layout, one_class=not codes.any()):
        layout.include(axis)
    # Over a few weeks, one start or stop also passes for a weekly rhythm, which the drift must then undo.
    if (week := Axis(True, 7 * _day(paths))) in layout.profiles and DRIFT in layout.profiles:
        other = copy(blank)
        for axis in sorted(layout.profiles, key=lambda axis: axis == week):
            other.include(axis)
        layout = min(layout, other, key=lambda option: option.cost)
    rhythms_and_drift = tuple(profile for axis, profile in layout.profiles.items() if axis.on_clock)
    background = replace(CONSTANT, epoch=epoch, profiles=rhythms_and_drift)
    if course := layout.profiles.get(COURSE):
        return replace(background, knots=course.knots, course=course.values)
    return background


def _day(paths: Paths) -> float:
    return SECONDS["d"] / SECONDS[paths.time_unit or "s"]


def _axes(paths: Paths, layout: "_Layout", one_class: bool) -> Iterator[Axis]:
    """Classes may well differ by their dates, which must not be put down to drift or to the week."""
    longest, span, tiled = paths.end_times.max(), layout.span(True), paths.cut is not None and paths.cut.tiled
    if paths.calendar is None:
        for _ in range(2):
            if period := layout.rhythm():
                yield Axis(True, period)
        if one_class or not tiled:
            yield COURSE
        return
    day = _day(paths)
    # Over a path that is short against a period, a rhythm is one more gain.
    # Days that all begin at one hour have a course, and a daily rhythm would be the same factor twice.
    phases = np.exp(2j * np.pi * paths.calendar.local(paths.calendar.zeros) / SECONDS["d"])
    aligned = not tiled and longest < 1.1 * day and abs(phases.mean()) > 0.99
    if span > 2 * day and (tiled or longest > day / 12) and not aligned:
        yield Axis(True, day)
    if one_class and span > 13 * day and (tiled or longest > 2 * day):
        yield Axis(True, 7 * day)
    if len(paths) > 1 and not tiled:
        yield COURSE
    if one_class and (tiled or longest > span / 20):
        yield DRIFT


class _Layout:
    """Events, stretches of paths and evenly spaced probes, each on the course's axis and on the clock's."""

    def __init__(self, paths: Paths, codes: np.ndarray, epoch: float | None) -> None:
        own, self.size, self.n_classes = spells(paths, epoch), paths.n_components, codes.max() + 1
        events = scored_events(paths)
        self.events = own.axes(events.owners, events.times)
        self.cells = codes[events.owners] * self.size + events.targets
        self.starts = own.starts + own.course_shifts, own.starts + own.clock_shifts
        self.lengths, self.spell_codes = own.ends - own.starts, codes[own.owners]
        clock, steps = np.r_[0, paths.end_times.cumsum()], np.arange(PROBES)
        moments = (steps + steps * 0.618034 % 1) * clock[-1] / PROBES
        owners = np.searchsorted(clock, moments, side="right") - 1
        self.probes, self.factors = own.axes(owners, moments - clock[owners]), np.ones((1, PROBES))
        self.profiles: dict[Axis, Profile] = {}
        self.cost = 0  # the knots that the data have asked for, and a `RHYTHM_COST` for each rhythm

    def span(self, on_clock: bool) -> float:
        return float((self.starts[on_clock] + self.lengths).max())

    def binned(self, axis: Axis, bins: int) -> tuple[np.ndarray, np.ndarray]:
        """Counts, and those to expect from the factors so far: bins by classes by components."""
        length = axis.period or self.span(axis.on_clock)

        def locate(times: np.ndarray) -> np.ndarray:
            return np.clip(
                ((times % length if axis.period else times) * bins / length).astype(int), 0, bins - 1
            )

        cells = locate(self.events[axis.on_clock]) * self.n_classes * self.size + self.cells
        counts = np.bincount(cells, minlength=bins * self.n_classes * self.size).reshape(bins, -1, self.size)
        edges, starts = np.linspace(0, length, bins + 1), self.starts[axis.on_clock]
        spent = [
            _time_below(edges, starts[own] + self.lengths[own]) - _time_below(edges, starts[own])
            for own in self.spell_codes == np.arange(self.n_classes)[:, None]
        ]
        probed = sparse.csc_array(
            (np.ones(PROBES), locate(self.probes[axis.on_clock]), np.arange(PROBES + 1)), (bins, PROBES)
        )
        means = (probed @ self.factors.T + 1e-6) / (probed.sum(axis=1)[:, None] + 1e-6)
        expected = np.maximum(np.diff(spent).T, 0)[..., None] * means[:, None]
        return counts, expected * counts.sum(axis=0) / (expected.sum(axis=0) + 1e-300)

    def include(self, axis: Axis) -> None:
        """Add a factor along that axis, if the rates need one."""
        bins = int(
            np.clip(
                len(self.cells) // EVENTS_A_BIN,
                8,
                MAX_BINS if axis.on_clock or len(self.lengths) < CYCLES else TRIAL_BINS,
            )
        )
        counts, expected = self.binned(axis, bins)
        places = _pursue(
            *_columns(counts, expected), 1 if axis.period or len(self.lengths) >= CYCLES else UNREPEATED
        )
        if not len(places):
            return
        self.cost += len(places) + RHYTHM_COST * bool(axis.period)
        # A rhythm's small bends recur in every cycle, and so add up to more than any one shows.
        if axis.period:
            count = min(EVEN_KNOTS, len(self.cells) // (100 * self.size))
            even = np.arange(1, count) * bins / max(count, 1)
            places = np.r_[
                places, even[np.abs(even[:, None] - places).min(axis=1) > bins / max(count, 1) / 2]
            ]
        places = np.unique(np.r_[0, places, bins - 0.5 if axis.period else bins])
        hats = np.array([np.interp(np.arange(bins) + 0.5, places, hat) for hat in np.eye(len(places))])
        counts, expected, values = counts.sum(axis=1), expected.sum(axis=1), np.ones((len(places), self.size))
        for _ in range(8):  # EM, with one pseudo-count at each knot
            values = (values * (hats @ (counts / (hats.T @ values))) + 1) / (hats @ expected + 1)
        profile = Profile(places / bins * (axis.period or self.span(axis.on_clock)), values.T, axis.period)
        self.profiles = self.profiles | {axis: profile}
        self.factors = self.factors * profile.at(self.probes[axis.on_clock])

    def rhythm(self) -> float | None:
        """The period whose harmonics stand out most from the periodogram around them, if any do."""
        bins, padding = 2 ** int(np.clip(np.log2(len(self.cells) / 8 + 1), 7, 14)), 16
        counts, expected = (part.sum(axis=1) for part in self.binned(DRIFT, bins))
        busiest = np.argsort(-counts.sum(axis=0), kind="stable")[:12]
        scaled = (counts - expected)[:, busiest] / np.sqrt(counts.sum(axis=0)[busiest] + 1)
        # Tapered, so that drift does not leak into the high frequencies.
        tapered = (scaled * np.hanning(bins)[:, None]).T.astype(np.float32)
        power = (np.abs(fft.rfft(tapered, padding * bins)) ** 2).sum(axis=0) + 1e-30
        medians = scipy.ndimage.median_filter(power[::padding], 31, mode="mirror")
        usual = np.repeat(medians, padding)[: len(power)]
        # Of one exponential variable, which varies the most, 30 medians are passed once in a billion times.
        excess = np.maximum(power / usual - 30, 0)
        options = np.arange(CYCLES * padding, len(power) // 4)
        scores = np.add.reduce(
            [excess[np.minimum(options * harmonic, len(power) - 1)] for harmonic in range(1, HARMONICS + 1)]
        )
        if not scores.max():
            return None
        best = options[
            scores > 0.9 * scores.max()
        ].max()  # A half of the frequency has most of the same harmonics.
        near = slice(max(best - padding - options[0], 0), best + padding - options[0])
        return float(self.span(True) * padding / options[near][scores[near].argmax()])


def _time_below(edges: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Of the time from 0 to each of `ends`, folded over the last edge, how much lies below each edge."""
    cycles, phases = np.divmod(ends, edges[-1])
    phases = np.sort(phases)
    below = np.searchsorted(phases, edges)
    return np.r_[0, phases.cumsum()][below] + edges * (len(phases) - below + cycles.sum())


def _columns(counts: np.ndarray, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Series to search, bins by series: all events, each component's, each class's, and some of both."""
    both = np.array([counts, expected])
    groups = [both.sum(axis=(2, 3))[..., None], both.sum(axis=2)]
    if counts.shape[1] > 1:
        groups += [
            both.sum(axis=3),
            both.reshape(2, len(counts), -1)[..., np.argsort(-counts.sum(axis=0), axis=None)[:24]],
        ]
    series = np.concatenate(groups, axis=2)
    totals = series[0].sum(axis=0)
    busiest = np.argsort(-totals, kind="stable")[: min(MAX_COLUMNS, max(np.count_nonzero(totals), 1))]
    return series[0][:, busiest], series[1][:, busiest]


def _pursue(counts: np.ndarray, expected: np.ndarray, threshold: float) -> np.ndarray:
    """Places, in bins, of the bends and jumps of counts / expected, by orthogonal matching pursuit."""
    bins, n_series = counts.shape
    smooth = scipy.ndimage.uniform_filter1d(np.array([counts, expected]), max(bins // 64, 3), axis=1)
    noise = np.sqrt(expected * (1 + smooth[0].clip(0) / (smooth[1].clip(0) + 1e-9)) / 2 + 1e-9)
    noise = noise * np.sqrt(_dispersion(counts, expected))
    residuals, level = (counts - expected) / noise, expected / noise

    def tails(values: np.ndarray) -> np.ndarray:
        return values[::-1].cumsum(axis=0)[::-1]

    def project(values: np.ndarray) -> np.ndarray:
        """On a jump at each bin's left edge, and on a bend there."""
        jumps = tails(values * level)
        return np.array([jumps, tails(jumps) - jumps / 2])

    jumps = tails(level**2)
    norms = np.array([jumps, 2 * tails(tails(jumps)) - 2 * tails(jumps) + jumps / 4])
    least, basis, places = 1e-11 * norms + 1e-9, np.zeros((0, bins, n_series)), list[float]()
    ramp, shapes = np.arange(bins)[:, None] + 0.5, [np.ones((bins, 1))]
    while len(places) < MAX_KNOTS - 3:
        for shape in shapes:
            direction = shape * level
            for _ in range(2):  # Gram-Schmidt needs a second pass for such nearly parallel shapes.
                direction = direction - np.einsum(
                    "kbs,ks->bs", basis, np.einsum("kbs,bs->ks", basis, direction)
                )
            lengths = np.linalg.norm(direction, axis=0)
            direction /= np.where(lengths > 1e-4, lengths, np.inf)
            residuals = residuals - direction * (direction * residuals).sum(axis=0)
            norms, basis = norms - project(direction) ** 2, np.r_[basis, [direction]]
        squares = project(residuals) ** 2 / np.maximum(norms, least) * (norms > least)
        gains = np.maximum(
            squares.max(axis=2) / chdtri(1, LEVEL / n_series),
            squares.sum(axis=2) / (2 * chdtri(n_series, LEVEL) - n_series),
        )
        bend, place = np.unravel_index(gains.argmax(), gains.shape)
        if gains.max() < (FURTHER if places else threshold):
            break
        # A jump is two knots a bin apart, and the slope may change there too.
        new = [place] if bend else [place - 0.5, place + 0.5]
        shapes = [
            np.maximum(ramp - knot, 0) for knot in (*new, *([] if places else [0])) if knot not in places
        ]
        places += new
        if not shapes:
            break
    return np.clip(places, 0, bins - 0.5)


def _dispersion(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """How many times the Poisson variance each series has, from the second differences of about 100 bins."""
    starts = np.arange(0, len(counts), max(len(counts) // 100, 1))
    counts, expected = (np.add.reduceat(part, starts) for part in (counts, expected))
    ratios, variances = counts / (expected + 1e-9), (counts + 1) / (expected + 1e-9) ** 2
    squares = np.diff(ratios, 2, axis=0) ** 2 / (variances[:-2] + 4 * variances[1:-1] + variances[2:])
    return np.maximum(np.median(squares, axis=0) / chdtri(1, 0.5), 1)
