"""Simulation of any process, by proposing events in order of time and thinning them.

The background and the positive terms propose events as in the cluster representation, at the rate b + u⁺.
A proposal is kept with probability λ / (b + u⁺), and only then does it propose others.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz.model.features import Shapes, distinct_shapes, grouped, look_up
from hawkesviz.model.kernels import Terms
from hawkesviz.model.link import link_and_slopes

UNPROMPTED = -1  # as a parent


class Rules(NamedTuple):
    """Terms, found by source and by target. The population is the last source."""

    targets: np.ndarray
    sources: np.ndarray
    weights: np.ndarray
    scales: np.ndarray
    rises: np.ndarray
    falls: np.ndarray
    shape_of: np.ndarray
    by_source: np.ndarray
    source_starts: np.ndarray
    by_target: np.ndarray
    target_starts: np.ndarray
    of_background: np.ndarray
    inhibited: np.ndarray  # for each target


def rules(terms: Terms, size: int) -> tuple[Rules, Shapes]:
    shapes, shape_of = distinct_shapes(terms)
    sources = terms.sources % (size + 1)
    own = terms.targets, sources, terms.weights, terms.scales, terms.rises, terms.falls, shape_of
    inhibited = np.bincount(terms.targets, terms.weights < 0, size) > 0
    orders = *grouped(sources, size + 1), *grouped(terms.targets, size)
    return Rules(*own, *orders, terms.of_background, inhibited), shapes


@njit(cache=True, nogil=True, error_model="numpy")
def thin(
    random: np.random.Generator,
    knots: np.ndarray,
    rates: np.ndarray,
    gains: np.ndarray,
    end: float,
    own: Rules,
    shapes: Shapes,
    limit: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """One path's times, kinds and parents, and whether it came to its end within `limit` events.

    The background is `gains` × `rates`, components by `knots`, linear in between; the knots reach `end`.
    """
    size = len(gains)
    queue = [(np.inf, 0, 0)]  # time, target, parent
    times, kinds, parents, previous = [0.0], [0], [0], [0]  # Entry 0 only tells Numba the types.
    latest = np.zeros(size + 1, np.int64)
    levels, stamps = np.zeros(len(own.targets)), np.zeros(len(own.targets))  # of the exponential terms

    def background(target: int, time: float) -> float:
        knot = min(int(np.searchsorted(knots, time, side="right")), len(knots) - 1)
        along = (time - knots[knot - 1]) / (knots[knot] - knots[knot - 1])
        return gains[target] * (rates[target, knot - 1] * (1 - along) + rates[target, knot] * along)

    def feature(term: int, now: float) -> float:
        mean, family = shapes.means[own.shape_of[term]], shapes.families[own.shape_of[term]]
        if family < 0:
            return levels[term] * np.exp((stamps[term] - now) / mean) / mean
        total, earlier, reach = 0.0, latest[own.sources[term]], shapes.reaches[family] * mean
        while earlier > 0 and now - times[earlier] < reach:
            total += look_up(shapes.densities, family, (now - times[earlier]) / reach)
            earlier = earlier - 1 if own.sources[term] == size else previous[earlier]
        return total / mean

    # Unprompted proposals come at each component's peak rate, one ahead at a time.
    peaks = np.array([gains[target] * rates[target].max() for target in range(size)])
    for target in range(size):
        heapq.heappush(queue, (random.standard_exponential() / peaks[target], target, UNPROMPTED))
    while queue[0][0] <= end and len(times) + len(queue) <= limit + size + 2:
        now, target, parent = heapq.heappop(queue)
        if parent == UNPROMPTED:
            heapq.heappush(queue, (now + random.standard_exponential() / peaks[target], target, parent))
            if random.random() * peaks[target] >= background(target, now):
                continue
        if own.inhibited[target]:
            rate, triggered = background(target, now), 0.0
            proposed = rate
            for term in own.by_target[own.target_starts[target] : own.target_starts[target + 1]]:
                effect = own.weights[term] * feature(term, now)
                proposed += max(effect, 0.0)
                if own.of_background[term]:
                    rate += effect
                else:
                    triggered += effect
            if random.random() * proposed >= link_and_slopes(rate, triggered)[0]:
                continue
        event = len(times)
        times.append(now)
        kinds.append(target)
        parents.append(parent)
        previous.append(latest[target])
        for source in (target, size):
            latest[source] = event
            for term in own.by_source[own.source_starts[source] : own.source_starts[source + 1]]:
                child = own.targets[term]
                if own.inhibited[child]:
                    fade = np.exp((stamps[term] - now) / own.scales[term])
                    levels[term], stamps[term] = levels[term] * fade + 1, now
                for _ in range(random.poisson(max(own.weights[term], 0.0))):
                    drawn = random.standard_gamma(own.rises[term] / own.falls[term])
                    time = now + own.scales[term] * drawn ** (1 / own.falls[term])
                    if time <= end:
                        heapq.heappush(queue, (time, child, event - 1))
    whole = queue[0][0] > end
    return np.array(times)[1:], np.array(kinds, np.int32)[1:], np.array(parents, np.int32)[1:], whole
