"""Simulation of any process, by proposing events in order of time and thinning them.

The background and the positive terms propose events as in the cluster representation, at the rate b + u⁺.
A proposal is kept with probability λ / (b + u⁺), and only then does it propose others. A forecast
starts with the proposals that its history has left. Under renewal each event withdraws the earlier ones.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz.model.features import Shapes, distinct_shapes, look_up
from hawkesviz.model.likelihood import Process
from hawkesviz.model.link import link_and_slopes
from hawkesviz.model.marks import MAX_LOG_STRENGTH, Marks
from hawkesviz.model.points import grouped

# As parents. A proposal of the k-th added event has the parent ADDED - k.
UNPROMPTED, INHERITED, ADDED = -1, -2, -3
# No data reach beyond the longest gap, so a fit leaves a small chance at each step that nothing follows.
RARE = 0.05  # A larger chance of a stop is taken as real, even for an actor who never rests.
TRIES = 4  # for a next step, which then all fail once in 100,000 steps or less
STRETCH = 20_000  # events between two checkpoints


class Rules(NamedTuple):
    """Terms, found by source and by target. The population is the last source."""

    targets: np.ndarray
    sources: np.ndarray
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
    renewal: bool
    endless: np.ndarray  # for each source, whether an event that proposes nothing tries again


class MarkLaw(NamedTuple):
    """Component j draws its marks from `values[starts[j] : stops[j]]`. There are no values if it has none."""

    values: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    slope: float
    log_means: np.ndarray


class Legacy(NamedTuple):
    """The features of the events before time 0, as their integrals from then to some lags."""

    lags: np.ndarray
    masses: np.ndarray  # channels by lags
    channels: np.ndarray  # for each term


class Added(NamedTuple):
    """Events that are supposed to happen, whatever the intensity."""

    times: np.ndarray
    kinds: np.ndarray
    strengths: np.ndarray


class Unprompted(NamedTuple):
    """A background for whole paths: `rates` are components by `knots`, and each path draws its gains."""

    knots: np.ndarray
    rates: np.ndarray
    gain_sd: float
    own_gain_sd: float
    explained: np.ndarray  # The others are inputs, which have no gain.


NOTHING_ADDED = Added(np.zeros(0), np.zeros(0, int), np.zeros(0))
NO_MARKS = MarkLaw(np.zeros(0), np.zeros(0, int), np.zeros(0, int), 0.0, np.zeros(0))
NO_LEGACY = Legacy(np.zeros(0), np.zeros((0, 0)), np.zeros(0, np.intp))


def rules(process: Process, marks: Marks | None) -> tuple[Rules, Shapes, MarkLaw]:
    terms, size = process.terms, len(process.baseline)
    law = MarkLaw(*marks.pools, marks.slope, marks.log_means) if marks else NO_MARKS
    shapes, shape_of = distinct_shapes(terms)
    sources = terms.sources % (size + 1)
    own = terms.targets, sources, terms.scales, terms.rises, terms.falls, shape_of
    inhibited = np.bincount(terms.targets, terms.weights < 0, size) > 0
    orders = *grouped(sources, size + 1), *grouped(terms.targets, size)
    endless = process.endless & (np.bincount(sources, terms.weights, size)[:size] > -np.log(RARE))
    return Rules(*own, *orders, terms.of_background, inhibited, process.renewal, endless), shapes, law


@njit(cache=True, nogil=True, error_model="numpy")
def thin(
    random: np.random.Generator,
    knots: np.ndarray,
    rates: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    end: float,
    own: Rules,
    shapes: Shapes,
    law: MarkLaw,
    legacy: Legacy,
    added: Added,
    limit: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, bool]:
    """One path's times, kinds, parents and marks, and whether it came to its end within `limit` events.

    The background is `gains` × `rates`, components by `knots`, linear in between; the knots reach `end`.
    """
    size = len(gains)
    queue = [(np.inf, 0, 0)]  # time, target, parent
    times, kinds, parents, previous = [0.0], [0], [0], [0]  # Entry 0 only tells Numba the types.
    marks, strengths = [0.0], [0.0]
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
            density = look_up(shapes.densities, family, (now - times[earlier]) / reach)
            if own.sources[term] == size:
                total, earlier = total + density, earlier - 1
            else:
                total, earlier = total + density * strengths[earlier], previous[earlier]
        return total / mean

    def how_many(mean: float) -> int:
        """A Poisson number, which is only drawn as far as it takes to pass the limit."""
        return random.poisson(min(max(mean, 0.0), 2.0 * limit + 100))

    def propose(source: int, factor: float, now: float, event: int) -> int:
        """Queue an event's proposals. It gives their number, with those that would come after the end."""
        count, earliest = 0, end
        for term in own.by_source[own.source_starts[source] : own.source_starts[source + 1]]:
            child = own.targets[term]
            if own.inhibited[child]:
                fade = np.exp((stamps[term] - now) / own.scales[term])
                levels[term], stamps[term] = levels[term] * fade + factor, now
            for _ in range(how_many(weights[term] * factor)):
                drawn = random.standard_gamma(own.rises[term] / own.falls[term])
                time, count = now + own.scales[term] * drawn ** (1 / own.falls[term]), count + 1
                if time <= earliest:
                    heapq.heappush(queue, (time, child, event - 1))
                    if own.renewal:  # It will withdraw any later one.
                        earliest = time
        return count

    def withdrawn(parent: int) -> bool:
        """Whether an event has come since that parent of a proposal."""
        if parent == INHERITED:
            return len(times) > 1
        return 0 <= parent < len(times) - 2

    # Unprompted proposals come at each component's peak rate, one ahead at a time.
    peaks = np.array([gains[target] * rates[target].max() for target in range(size)])
    for target in range(size):
        heapq.heappush(queue, (random.standard_exponential() / peaks[target], target, UNPROMPTED))
    for index, time in enumerate(added.times):
        heapq.heappush(queue, (time, added.kinds[index], ADDED - index))
    lags, room = legacy.lags, limit + len(queue) + 1
    if own.endless.any() and not len(lags):  # The path opens on a step that some earlier one has led to.
        steps = np.flatnonzero(own.endless)
        heapq.heappush(queue, (0.0, steps[int(random.random() * len(steps))], INHERITED))
    for term, channel in enumerate(legacy.channels):
        masses = legacy.masses[channel]
        for _ in range(how_many(weights[term] * masses[-1]) if len(queue) <= room else 0):
            mass = random.random() * masses[-1]
            step = int(np.searchsorted(masses, mass, side="right"))
            along = (mass - masses[step - 1]) / (masses[step] - masses[step - 1])
            time = lags[step - 1] + along * (lags[step] - lags[step - 1])
            heapq.heappush(queue, (time, own.targets[term], INHERITED))
    while queue[0][0] <= end and len(times) + len(queue) <= room:
        now, target, parent = heapq.heappop(queue)
        if own.renewal and withdrawn(parent):
            continue
        if parent == UNPROMPTED:
            heapq.heappush(queue, (now + random.standard_exponential() / peaks[target], target, parent))
            if random.random() * peaks[target] >= background(target, now):
                continue
        if own.inhibited[target] and parent > ADDED:
            rate, triggered = background(target, now), 0.0
            proposed, step = rate, min(int(np.searchsorted(lags, now, side="right")), len(lags) - 1)
            for term in own.by_target[own.target_starts[target] : own.target_starts[target + 1]]:
                effect = feature(term, now)
                if len(lags):
                    channel = legacy.channels[term]
                    mass = legacy.masses[channel, step] - legacy.masses[channel, step - 1]
                    effect += mass / (lags[step] - lags[step - 1])
                effect *= weights[term]
                proposed += max(effect, 0.0)
                if own.of_background[term]:
                    rate += effect
                else:
                    triggered += effect
            if random.random() * proposed >= link_and_slopes(rate, triggered)[0]:
                continue
        event, mark, strength = len(times), 0.0, 1.0
        if parent <= ADDED:
            strength = added.strengths[ADDED - parent]
        elif len(law.values):
            mark = law.values[
                law.starts[target] + int(random.random() * (law.stops[target] - law.starts[target]))
            ]
            strength = np.exp(min(law.slope * mark - law.log_means[target], MAX_LOG_STRENGTH))
        marks.append(mark)
        strengths.append(strength)
        times.append(now)
        kinds.append(target)
        parents.append(parent)
        previous.append(latest[target])
        latest[target] = latest[size] = event
        for _ in range(TRIES if own.endless[target] else 1):
            if propose(target, strength, now, event):
                break
        propose(size, 1.0, now, event)
    whole = queue[0][0] > end
    kind_array, parent_array = np.array(kinds, np.int32)[1:], np.array(parents, np.int32)[1:]
    return np.array(times)[1:], kind_array, parent_array, np.array(marks)[1:], whole


@njit(cache=True, nogil=True)
def draw_class(random: np.random.Generator, class_sums: np.ndarray) -> int:
    return int(np.searchsorted(class_sums, random.random() * class_sums[-1], side="right"))


@njit(cache=True, nogil=True)
def run_of_paths(
    random: np.random.Generator,
    ends: np.ndarray,
    label: int,
    class_sums: np.ndarray,
    unprompted: Unprompted,
    weights: np.ndarray,
    own: Rules,
    shapes: Shapes,
    law: MarkLaw,
    legacy: Legacy,
    added: Added,
    limit: int,
) -> tuple[list[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]], int, bool]:
    """Paths of the class `label`, for as long as it is drawn again. A call costs more than a short path.

    It gives each path's events as `thin` does, the next path's class, and whether they kept to the `limit`.
    """
    knots, rates, gain_sd, own_gain_sd, explained = unprompted
    gains, count, following = np.ones(len(explained)), 0, label
    paths = []
    for end in ends:
        common = random.gamma(gain_sd**-2, gain_sd**2) if gain_sd else 1.0
        for target in range(len(gains)):
            gain = random.gamma(own_gain_sd**-2, own_gain_sd**2) if own_gain_sd else 1.0
            gains[target] = common * gain if explained[target] else 1.0
        times, kinds, parents, marks, whole = thin(
            random, knots, rates, gains, weights, end, own, shapes, law, legacy, added, limit - count
        )
        paths.append((times, kinds, parents, marks))
        count, following = count + len(times), draw_class(random, class_sums)
        if following != label or count > STRETCH or not whole:
            break
    return paths, following, whole


@njit(cache=True, nogil=True)
def futures(
    random: np.random.Generator,
    knots: np.ndarray,
    rates: np.ndarray,
    gains: np.ndarray,
    weights: np.ndarray,
    own: Rules,
    shapes: Shapes,
    law: MarkLaw,
    legacy: Legacy,
    added: Added,
    explained: np.ndarray,
    steps: int,
    limit: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool]:
    """For each row of `gains` and `weights`, a path up to the last knot, with `limit` events on average.

    It gives their cumulative counts, and the time and kind of their first event that is `explained`. The
    `added` events themselves are left out.
    """
    count, size = gains.shape
    counts, end, room = np.zeros((count, steps, size), np.int32), knots[-1], limit * count
    next_times, next_kinds = np.full(count, np.inf), np.full(count, -1, np.int32)
    for sample in range(count):
        times, kinds, parents, _, whole = thin(
            random, knots, rates, gains[sample], weights[sample], end, own, shapes, law, legacy, added, room
        )
        if not whole:
            return counts, next_times, next_kinds, False
        room -= len(times)
        for event, kind in enumerate(kinds):
            if parents[event] <= ADDED:
                continue
            counts[sample, min(int(times[event] / end * steps), steps - 1), kind] += 1
            if next_kinds[sample] < 0 and explained[kind]:
                next_times[sample], next_kinds[sample] = times[event], kind
        for step in range(1, steps):
            for kind in range(size):
                counts[sample, step, kind] += counts[sample, step - 1, kind]
    return counts, next_times, next_kinds, True
