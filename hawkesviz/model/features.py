"""The pass over events: what the past contributes at any points in time.

The feature of a term is x(t) = Σ φ(t - s) over the strictly earlier events s of its source. A path that
was cut from a recording sees all that went before it there. If events carry strengths, each φ is
multiplied by that of its event, unless the source is the population. Under renewal only the latest
event of all has an effect.

For an exponential, x(t) = exp(-(t - o) / mean) Σ exp((s - o) / mean) / mean for any origin o, so passing an
event costs one addition. The origin moves up before the sum can overflow. Any other shape is read from a
table, for each event within its reach.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.kernels import Terms
from hawkesviz.model.points import History, Points, bounds, grouped, history, thread_parts

TABLE = 2048  # entries for a shape: interpolation then errs by about a millionth
TAIL = 1e-8  # the mass beyond a table's reach
MAX_AGE = 100.0  # of the origin, in mean lags; exp(100) is far from overflow


class Shapes(NamedTuple):
    """The distinct shapes of some terms."""

    means: np.ndarray
    families: np.ndarray  # the row of the tables, or -1 for an exponential
    reaches: np.ndarray  # for each row: the lag of its last entry, over the mean
    densities: np.ndarray  # for a mean of 1
    masses: np.ndarray


@lru_cache
def _table(rise: float, fall: float) -> tuple[float, np.ndarray, np.ndarray]:
    shape = Terms([0], [0], 1, 1, rise, fall)
    lags = np.linspace(0, shape.quantiles(1 - TAIL)[0], TABLE)
    return lags[-1], shape.densities(lags)[:, 0], shape.masses(lags)[:, 0]


def distinct_shapes(terms: Terms) -> tuple[Shapes, np.ndarray]:
    """The shapes, and each term's index among them."""
    forms, form = np.unique(terms.rises + 1j * terms.falls, return_inverse=True)
    keys, shape = np.unique(terms.means + 1j * np.where(terms.exponential, -1, form), return_inverse=True)
    tables = [_table(one.real, one.imag) for one in (*forms, 1 + 1j)]
    reaches, densities, masses = map(np.array, zip(*tables, strict=True))
    return Shapes(keys.real.copy(), keys.imag.astype(np.intp), reaches, densities, masses), shape


@njit(inline="always")
def look_up(tables: np.ndarray, row: int, share: float) -> float:
    """A row of `tables` at a `share`, below 1, of its reach."""
    place = share * (TABLE - 1)
    entry = min(int(place), TABLE - 2)
    below = tables[row, np.uint64(entry)]
    return below + (place - entry) * (tables[row, np.uint64(entry + 1)] - below)


class Wiring(NamedTuple):
    """Terms by target, in runs that have one shape and one column.

    Terms with the same source and shape read one channel; channels go by shape. Indices are unsigned, which
    spares a test for negative ones at each use.
    """

    run_starts: np.ndarray  # for each target
    run_shapes: np.ndarray
    run_columns: np.ndarray
    term_starts: np.ndarray  # for each run
    channels: np.ndarray
    weights: np.ndarray
    channel_sources: np.ndarray  # The population is the last source.
    channel_shapes: np.ndarray
    shape_starts: np.ndarray
    fed: np.ndarray  # the exponential channels that each component's events add to
    fed_starts: np.ndarray
    by_source: np.ndarray  # all channels
    source_starts: np.ndarray


def _wire(terms: Terms, columns: np.ndarray, size: int) -> tuple[Shapes, Wiring]:
    shapes, shape = distinct_shapes(terms)
    keys, channel = np.unique(shape * (size + 1) + terms.sources % (size + 1), return_inverse=True)
    channel_shapes, sources = np.divmod(keys, size + 1)
    dimensions = size, len(shapes.means), columns.max() + 1
    runs, run = np.unique(
        np.ravel_multi_index((terms.targets, shape, columns), dimensions), return_inverse=True
    )
    run_targets, run_shapes, run_columns = np.unravel_index(runs, dimensions)
    # Terms of a run that read the same channel are added up.
    pairs, pair = np.unique(run * len(keys) + channel, return_inverse=True)
    exponential = shapes.families[channel_shapes] < 0
    own, common = (
        np.flatnonzero(exponential & (sources < size)),
        np.flatnonzero(exponential & (sources == size)),
    )
    order, fed_starts = grouped(np.concatenate([sources[own], np.arange(size).repeat(len(common))]), size)
    by_source, source_starts = grouped(sources, size + 1)
    return shapes, Wiring(
        run_starts=_starts(run_targets, size),
        run_shapes=run_shapes.astype(np.uint32),
        run_columns=run_columns.astype(np.uint32),
        term_starts=_starts(pairs // len(keys), len(runs)),
        channels=(pairs % len(keys)).astype(np.uint32),
        weights=np.bincount(pair, terms.weights),
        channel_sources=sources.astype(np.uint32),
        channel_shapes=channel_shapes.astype(np.uint32),
        shape_starts=_starts(channel_shapes, len(shapes.means)),
        fed=np.concatenate([own, np.tile(common, size)])[order].astype(np.uint32),
        fed_starts=fed_starts.astype(np.uint32),
        by_source=by_source,
        source_starts=source_starts,
    )


def _starts(ordered_keys: np.ndarray, count: int) -> np.ndarray:
    return np.searchsorted(ordered_keys, np.arange(count + 1)).astype(np.uint32)


def add_features(
    out: np.ndarray,
    slots: np.ndarray,
    paths: Paths,
    points: Points,
    terms: Terms,
    columns: np.ndarray,
    integrated: bool = False,
) -> None:
    """For each point and each term of its target, add weight × x to `out[slots[point] + columns[term]]`.

    If `integrated`, x gives way to its integral since the recording began.
    """
    past = history(paths, points)
    if len(terms):
        shapes, wiring = _wire(terms, columns, paths.n_components)
        walk = _walk_renewed if past.renewal else _walk

        def add(part: slice) -> None:
            walk(
                past._replace(order=past.order[part]), points.targets, shapes, wiring, integrated, slots, out
            )

        work.parallel(add, thread_parts(len(slots)))


def features(
    paths: Paths, points: Points, terms: Terms, columns: np.ndarray, width: int, integrated: bool = False
) -> np.ndarray:
    """`add_features` as a table: points by `width` columns."""
    out = np.zeros((len(points.times), width))
    add_features(out.ravel(), np.arange(len(out)) * width, paths, points, terms, columns, integrated)
    return out


def integrals(paths: Paths, terms: Terms, columns: np.ndarray, width: int) -> np.ndarray:
    """Σ weight × ∫ x over each path, over all terms of a column: paths by columns."""
    totals = features(paths, bounds(paths), replace(terms, targets=0), columns, width, integrated=True)
    return totals[1::2] - totals[::2]


def total_integrals(paths: Paths, terms: Terms) -> np.ndarray:
    """Each term's weight × ∫ x over all paths."""
    distinct, channel = terms.channels
    count = len(distinct)
    totals, slots = np.zeros((2, count)), np.tile([0, count], len(paths))
    with work.threads(1):  # All paths add to the same slots.
        add_features(totals.ravel(), slots, paths, bounds(paths), distinct, np.arange(count), integrated=True)
    return terms.weights * (totals[1] - totals[0])[channel]


@njit(cache=True, nogil=True, fastmath={"contract"}, error_model="numpy")
def _walk(
    past: History,
    targets: np.ndarray,
    shapes: Shapes,
    wiring: Wiring,
    integrated: bool,
    slots: np.ndarray,
    out: np.ndarray,
) -> None:
    times, kinds, offsets, recordings, moments, order, strengths, _ = past
    means, families, reaches, densities, masses = shapes
    run_starts, run_shapes, run_columns, term_starts, channels, weights = wiring[:6]
    sources, shape_of, shape_starts, fed, fed_starts = wiring[6:11]
    table, decays, one = masses if integrated else densities, 1 / means, np.uint64(1)
    population = len(fed_starts) - 1
    sums, counts = np.zeros(len(sources)), np.zeros(population + 1)
    # For each shape: the origin, the time at which it was last needed, and exp(age) at that time.
    origins, stamps, growths = np.zeros(len(means)), np.zeros(len(means)), np.ones(len(means))
    # For the tables, the times and strengths of the present recording's events so far, sorted by component.
    heads, sorted_events = np.zeros(population + 1, np.uint64), np.empty((len(times), 2))
    tabled = (families >= 0).any()
    if tabled:  # Loops, here and for `tails`: Numba takes seconds to compile the copying of a slice.
        for component in kinds:
            heads[component + 1] += one
        for component in range(population):
            heads[component + 1] += heads[component]
    tails = heads.copy()

    def growth(shape: int, now: float) -> float:
        if stamps[shape] != now:
            age = (now - origins[shape]) * decays[shape]
            if age > MAX_AGE:
                # Origins lie on a grid, so that a point's result does not depend on which others are asked.
                origin = np.floor(now * decays[shape] / MAX_AGE) * MAX_AGE * means[shape]
                fade = np.exp((origins[shape] - origin) * decays[shape])
                for channel in range(shape_starts[shape], shape_starts[shape + one]):
                    kept = sums[channel] * fade
                    sums[channel] = kept if kept > 1e-60 else 0.0  # subnormal numbers are slow
                origins[shape], age = origin, (now - origin) * decays[shape]
            stamps[shape], growths[shape] = now, np.exp(age)
        return growths[shape]

    recording, first, event, last = -1, 0, np.uint64(0), np.uint64(0)
    for index in range(len(order)):
        point = np.uint64(order[index])
        target, now = np.uint64(targets[point]), moments[point]
        if run_starts[target] == run_starts[target + one]:
            continue
        if recordings[point] != recording:
            recording = recordings[point]
            first = offsets[recording]
            event, last = np.uint64(first), np.uint64(offsets[recording + 1])
            sums[:], counts[:], origins[:], stamps[:] = 0.0, 0.0, 0.0, -1.0
            for component in range(len(heads)):
                tails[component] = heads[component]
        while event < last and times[event] < now:
            kind = np.uint64(kinds[event])
            if tabled:
                sorted_events[tails[kind], 0], sorted_events[tails[kind], 1] = times[event], strengths[event]
                tails[kind] += one
            counts[kind] += strengths[event]
            for entry in range(fed_starts[kind], fed_starts[kind + one]):
                grown = growth(shape_of[fed[entry]], times[event])  # which may rescale the sums
                sums[fed[entry]] += grown * (1.0 if sources[fed[entry]] == population else strengths[event])
            event += one
        counts[population] = np.int64(event) - first
        for run in range(run_starts[target], run_starts[target + one]):
            shape, total = run_shapes[run], 0.0
            start, stop = term_starts[run], term_starts[run + one]
            if families[shape] < 0:
                fade = 1 / growth(shape, now)
                for term in range(start, stop):
                    total += weights[term] * sums[channels[term]]
                total *= -fade if integrated else fade
            else:
                family = np.uint64(families[shape])
                scale = 1 / (reaches[family] * means[shape])
                for term in range(start, stop):
                    source, value = sources[channels[term]], 0.0
                    if source == population:
                        for earlier in range(np.int64(event) - 1, first - 1, -1):
                            share = (now - times[earlier]) * scale
                            if share >= 1:
                                break
                            value += look_up(table, family, share) - integrated
                    else:
                        head, cursor = heads[source], tails[source]
                        while cursor > head:
                            cursor -= one
                            share = (now - sorted_events[cursor, 0]) * scale
                            if share >= 1:
                                break
                            value += (look_up(table, family, share) - integrated) * sorted_events[cursor, 1]
                    total += weights[term] * value
            if integrated:  # So far, the total is minus the mass that is yet to come.
                for term in range(start, stop):
                    total += weights[term] * counts[sources[channels[term]]]
            else:
                total *= decays[shape]
            out[np.uint64(slots[point] + run_columns[run])] += total


@njit(cache=True, nogil=True, error_model="numpy")
def _walk_renewed(
    past: History,
    targets: np.ndarray,
    shapes: Shapes,
    wiring: Wiring,
    integrated: bool,
    slots: np.ndarray,
    out: np.ndarray,
) -> None:
    """`_walk`, where an event's effect ends at the next event."""
    times, kinds, offsets, recordings, moments, order, strengths, _ = past
    sources, population = wiring.channel_sources, len(wiring.fed_starts) - 1
    ended = np.zeros(len(sources))  # for each channel, the integral of the effects that have ended
    by_source, starts = wiring.by_source, wiring.source_starts

    def effect(channel: int, event: int, lag: float) -> float:
        if sources[channel] != kinds[event] and sources[channel] != population:
            return 0.0
        shape = wiring.channel_shapes[channel]
        mean, family = shapes.means[shape], shapes.families[shape]
        if family < 0:
            value = -np.expm1(-lag / mean) if integrated else np.exp(-lag / mean)
        elif lag < shapes.reaches[family] * mean:
            table = shapes.masses if integrated else shapes.densities
            value = look_up(table, family, lag / (shapes.reaches[family] * mean))
        else:
            value = 1.0 * integrated
        strength = 1.0 if sources[channel] == population else strengths[event]
        return strength * (value if integrated else value / mean)

    recording, first, event = -1, 0, 0
    for point in order:
        target, now = targets[point], moments[point]
        if recordings[point] != recording:
            recording = recordings[point]
            first, event, ended[:] = offsets[recording], offsets[recording], 0.0
        while event < offsets[recording + 1] and times[event] < now:
            if integrated and event > first:
                for source in (np.int64(kinds[event - 1]), population):
                    for channel in by_source[starts[source] : starts[source + 1]]:
                        ended[channel] += effect(channel, event - 1, times[event] - times[event - 1])
            event += 1
        if event == first:
            continue
        latest = kinds[event - 1]
        for run in range(wiring.run_starts[target], wiring.run_starts[target + 1]):
            for term in range(wiring.term_starts[run], wiring.term_starts[run + 1]):
                channel = wiring.channels[term]
                if not (integrated or sources[channel] == latest or sources[channel] == population):
                    continue
                value = ended[channel] + effect(channel, event - 1, now - times[event - 1])
                out[slots[point] + wiring.run_columns[run]] += wiring.weights[term] * value
