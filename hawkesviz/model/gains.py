"""The background along paths, each gain being what the path's past makes one expect.

What is believed of a gain is a Gamma law. Silence lowers it, and an event raises it by the chance that the
background caused the event; the law is then the Gamma with the posterior's mean and variance. With no edges
and no ties this is exact. A component's own gain is followed likewise, on the clock of the rate that it
multiplies.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.model.points import Points, thread_parts
from hawkesviz.model.timetable import Nodes, Positions, Timetable


class Drive(NamedTuple):
    rates: np.ndarray  # at each point, of its target
    own_gains: np.ndarray  # at each point; they are included in the rates
    spent: np.ndarray  # the integral of the target's rate up to each point
    totals: np.ndarray  # and to the end: paths by components
    exposures: np.ndarray  # for each place, ∫ common gain × its hat function
    belief: np.ndarray  # of the common gain at the end of the last path: its mean and spread, by 1
    own_beliefs: np.ndarray  # the same, by components


class Rates(NamedTuple):
    """The background before any gain."""

    at_points: np.ndarray
    at_places: np.ndarray  # places by components

    def scaled(self, baseline: np.ndarray, targets: np.ndarray) -> "Rates":
        return Rates(self.at_points * baseline.take(targets), self.at_places * baseline)


def plain_rates(
    timetable: Timetable, positions: Positions, targets: np.ndarray, baseline: np.ndarray, values: np.ndarray
) -> Rates:
    """`values` are those of all factors, components by knots, and `positions` those of the points."""
    at_points = np.empty(len(targets))

    def fill(part: slice) -> None:
        own = Positions(*(field[part] for field in positions))
        _multiply(own, targets[part], baseline, values, at_points[part])

    work.parallel(fill, thread_parts(len(targets)))
    return Rates(at_points, place_factors(timetable, values) * baseline)


def place_factors(timetable: Timetable, values: np.ndarray) -> np.ndarray:
    """The product of the factors: places by components."""
    before, after, along = timetable.places
    return (values.T[before] * (1 - along[..., None]) + values.T[after] * along[..., None]).prod(axis=1)


def drive(
    nodes: Nodes,
    points: Points,
    rates: Rates,
    triggered: np.ndarray,
    gain_sd: float,
    own_gain_sd: float,
    scale: float = 1.0,
) -> Drive:
    """`triggered` is the rest of the intensity at each point. Only own gains respond to `scale`."""
    driven = _common_gain(nodes, points, rates, float(gain_sd) ** 2, triggered)
    if own_gain_sd:
        for part in (driven.rates, driven.spent, driven.totals):
            part *= scale
        _own_gains(points, driven, float(own_gain_sd) ** 2, triggered)
    return driven


def draw(random: np.random.Generator, beliefs: np.ndarray, n_samples: int) -> np.ndarray:
    """Gains from some beliefs: samples by beliefs."""
    means, spreads = beliefs
    if not spreads.all():
        return np.tile(means, (n_samples, 1))
    return random.gamma(means / spreads, spreads, (n_samples, len(means)))


@njit(cache=True, nogil=True)
def _multiply(
    positions: Positions, targets: np.ndarray, baseline: np.ndarray, values: np.ndarray, rates: np.ndarray
) -> None:
    before, after, along = positions
    for point, target in enumerate(targets):
        rates[point] = baseline[target]
        for factor in range(along.shape[1]):
            low = values[target, before[point, factor]]
            rates[point] *= low + along[point, factor] * (values[target, after[point, factor]] - low)


# A belief is its mean (gain) and its variance over its mean (spread).
@njit(inline="always")
def _after_silence(gain: float, spread: float, expected: float) -> tuple[float, float, float]:
    """The belief after a silence with `expected` events at a gain of 1, and the mean gain meanwhile."""
    load = spread * expected
    if load <= 0:
        return gain, spread, gain
    return gain / (1 + load), spread / (1 + load), gain * np.log1p(load) / load


@njit(inline="always")
def _after_events(gain: float, spread: float, caused: float, variance: float) -> tuple[float, float]:
    """The belief after an instant at which the background's number of events has this mean and variance."""
    gain += caused * spread
    return gain, spread + variance * spread**2 / gain


@njit(cache=True, nogil=True, error_model="numpy")
def _common_gain(nodes: Nodes, points: Points, plain: Rates, prior: float, triggered: np.ndarray) -> Drive:
    offsets, node_times, places = nodes
    owners, times, targets, observed = points
    at_points, table = plain
    rates, spent = np.empty(len(times)), np.empty(len(times))
    totals, exposures = np.zeros((len(offsets) - 1, table.shape[1])), np.zeros(len(table))
    belief, own_beliefs = np.empty((2, 1)), np.zeros((2, table.shape[1]))
    own_beliefs[0] = 1
    all_components, point = np.zeros(len(table)), 0
    for place in range(len(table)):  # Numba takes two seconds to compile a sum along an axis.
        for kind in range(table.shape[1]):
            all_components[place] += table[place, kind]
    for path in range(len(totals)):
        gain, spread, caused, variance = 1.0, prior, 0.0, 0.0
        for node in range(offsets[path], offsets[path + 1] - 1):
            start, stop, here, there = node_times[node], node_times[node + 1], places[node], places[node + 1]
            now, left, right = start, 0.0, 0.0  # the exposures of this node and the next so far
            while True:
                inside = point < len(times) and owners[point] == path and times[point] <= stop
                time = times[point] if inside else stop
                if time > now:
                    later = (time - now) * ((now + time) / 2 - start) / (stop - start)
                    sooner, mean = time - now - later, 1.0
                    if prior > 0:
                        gain, spread = _after_events(gain, spread, caused, variance)
                        expected = sooner * all_components[here] + later * all_components[there]
                        gain, spread, mean = _after_silence(gain, spread, expected)
                    now, caused, variance = time, 0.0, 0.0
                    left, right = left + mean * sooner, right + mean * later
                if not inside:
                    break
                target = np.uint64(targets[point])
                rates[point] = gain * at_points[point]
                spent[point] = (
                    totals[path, target] + left * table[here, target] + right * table[there, target]
                )
                if prior > 0 and observed[point] and rates[point] > 0:
                    chance = rates[point] / (rates[point] + max(triggered[point], 0.0))
                    caused, variance = caused + chance, variance + chance * (1 - chance)
                point += 1
            exposures[here] += left
            exposures[there] += right
            for kind in range(table.shape[1]):
                totals[path, kind] += left * table[here, kind] + right * table[there, kind]
        belief[0, 0], belief[1, 0] = _after_events(gain, spread, caused, variance)
    return Drive(rates, np.ones(len(times)), spent, totals, exposures, belief, own_beliefs)


@njit(cache=True, nogil=True, error_model="numpy")
def _own_gains(points: Points, driven: Drive, prior: float, triggered: np.ndarray) -> None:
    """Multiply each component's own gain into `driven`."""
    owners, _, targets, observed = points
    rates, own_gains, spent, totals = driven[:4]
    gains, spreads, caused, variances, clocks, sums = np.empty((6, totals.shape[1]))

    def advance(target: int, clock: float) -> None:
        if clock > clocks[target]:
            gain, spread = _after_events(gains[target], spreads[target], caused[target], variances[target])
            gains[target], spreads[target], mean = _after_silence(gain, spread, clock - clocks[target])
            sums[target] += mean * (clock - clocks[target])
            clocks[target], caused[target], variances[target] = clock, 0.0, 0.0

    point = 0
    for path in range(len(totals)):
        gains[:], spreads[:], caused[:], variances[:], clocks[:], sums[:] = 1.0, prior, 0.0, 0.0, 0.0, 0.0
        while point < len(owners) and owners[point] == path:
            target = targets[point]
            advance(target, spent[point])
            own_gains[point], spent[point] = gains[target], sums[target]
            rates[point] *= gains[target]
            if observed[point] and rates[point] > 0:
                chance = rates[point] / (rates[point] + max(triggered[point], 0.0))
                caused[target] += chance
                variances[target] += chance * (1 - chance)
            point += 1
        for target in range(totals.shape[1]):
            advance(target, totals[path, target])
            totals[path, target] = sums[target]
            belief = _after_events(gains[target], spreads[target], caused[target], variances[target])
            driven.own_beliefs[0, target], driven.own_beliefs[1, target] = belief
