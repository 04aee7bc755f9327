"""The pass over events for the paper's estimators, whose kernels are all one exponential.

Intensities are linear in the parameters: λ_j(t) = μ_j + Σ_l A[j, l] H_l(t), where H_l(t) is the sum of
β exp(-β (t - s)) over the strictly earlier events s of component l. Everything that the estimators need
is H at the events of each target, and the integral of H over each path.

H_l(t) = β exp(-β (t - o)) Σ_s exp(β (s - o)) for any origin o, so passing an event costs one addition
whatever the number of components. The origin moves up before the sum can overflow.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.points import grouped

BLOCK = 100_000  # numbers in a block of H: it stays in the processor's cache
RUN = 256  # events of one target whose intensities are multiplied, to share one logarithm


class Walk(NamedTuple):
    """What passing each event does to the sums."""

    codes: np.ndarray  # the component, with its bits flipped where the origin moves
    growth: np.ndarray  # exp(β (t - origin))
    carry: np.ndarray  # what the sums are multiplied by where the origin moves
    first_tied: np.ndarray  # the first of the events at the same instant
    scale: np.ndarray  # turns the sums over the events before `first_tied` into H


class SparseRows(NamedTuple):
    """Some targets' rows in several networks. The axes are the target, the network and the edge."""

    sources: np.ndarray  # those of a target's edges in any network
    n_sources: np.ndarray
    places: np.ndarray  # of each edge's source in `sources`
    weights: np.ndarray  # of the edges over the mean rate, and then at least three zeros
    n_edges: np.ndarray
    baselines: np.ndarray
    mean_rates: np.ndarray  # Products of λ / mean rate stay in range, whatever the unit of time.


class Design:
    """H for some paths and one decay. It is made a block at a time, so memory grows only with the events."""

    def __init__(self, paths: Paths, decay: float) -> None:
        self.paths, self.decay, self.size = paths, decay, paths.n_components
        count = paths.n_events
        # tails: H just after each path's end. integrals: of H over each path. Both are paths by sources.
        self.tails, self.integrals = np.zeros((2, len(paths), self.size))
        growth, carry, scale = np.empty((3, count))  # One piece of memory is reused; several are mapped anew.
        self._walk = Walk(np.empty(count, np.int16), growth, carry, np.empty(count, np.int32), scale)

        def prepare(part: slice) -> None:
            own = paths.offsets[part.start : part.stop + 1], paths.end_times[part]
            results = self.tails[part], self.integrals[part]
            _prepare(paths.times, paths.kinds, *own, decay, self._walk, *results)

        # Up to about 8 parts: in `moments` each needs a matrix of its own.
        parts = paths.parts(max(count // 8, 100_000))
        work.parallel(prepare, parts)
        self._spans = [(paths.offsets[part.start], paths.offsets[part.stop]) for part in parts]
        self.totals = np.bincount(paths.kinds, minlength=self.size)

    @cached_property
    def _by_target(self) -> tuple[np.ndarray, np.ndarray]:
        return grouped(self.paths.kinds, self.size)

    def events(self, target: int) -> np.ndarray:
        """The indices of the target's events."""
        order, starts = self._by_target
        return order[starts[target] : starts[target + 1]]

    def at(self, events: np.ndarray, sources: np.ndarray | None = None) -> np.ndarray:
        """H at events given in increasing order: events by all sources, or the chosen `sources` by events."""
        if sources is None:
            return _excitation(events, self._walk, self.size, None, np.empty((len(events), self.size)))
        return _excitation(events, self._walk, self.size, sources, np.empty((len(sources), len(events))))

    def blocks(
        self, target: int, sources: np.ndarray | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The target's events, a block at a time, each with H `at` them."""
        events, length = self.events(target), max(BLOCK // self.size, 250)
        for start in range(0, len(events), length):
            yield events[start : start + length], self.at(events[start : start + length], sources)

    def log_intensities(self, targets: range, rows: SparseRows) -> np.ndarray:
        """For each network, Σ log λ over the events of all `targets`, which share one pass."""
        return sum(
            work.parallel(
                lambda span: _log_intensities(*span, self._walk, self.size, targets.start, rows), self._spans
            ),
            np.zeros(rows.baselines.shape[1]),
        )

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """B[j, l], the sum of H_l over the events of j, and G[l, m] = ∫ H_l H_m dt, both over all paths.

        G needs no integration, because d(H_l H_m) = -2β H_l H_m dt + jumps.
        """
        paths, size = self.paths, self.size
        parts = work.parallel(lambda span: _event_sums(*span, self._walk, size), self._spans)
        sums, pairs = sum(parts, np.zeros(1)), _simultaneous_pairs(paths.kinds, self._walk.first_tied, size)
        return sums, (sums + sums.T + self.decay * pairs - self.tails.T @ self.tails / self.decay) / 2


@njit(cache=True, nogil=True, error_model="numpy")
def _prepare(
    times: np.ndarray,
    kinds: np.ndarray,
    offsets: np.ndarray,
    ends: np.ndarray,
    decay: float,
    walk: Walk,
    tails: np.ndarray,
    integrals: np.ndarray,
) -> None:
    codes, growth, carry, first_tied, scale = walk
    size = tails.shape[1]
    for path in range(len(ends)):
        origin, latest, head, grown, factor = -np.inf, -np.inf, np.int64(0), 1.0, 0.0
        for event in range(np.uint64(offsets[path]), np.uint64(offsets[path + 1])):
            kind, time = np.uint16(kinds[event]), times[event]
            codes[event], carry[event] = kind, 1.0
            if time > latest:
                latest, head, age = time, np.int64(event), decay * (time - origin)
                if age > 100:
                    origin, age, carry[event], codes[event] = time, 0.0, np.exp(-age), ~codes[event]
                    for source in range(size):
                        tails[path, source] *= carry[event]
                grown = np.exp(age)
                factor = decay * carry[event] / grown
            first_tied[event], scale[event], growth[event] = head, factor, grown
            tails[path, kind] += grown
            integrals[path, kind] += 1
        fade = np.exp(-decay * (ends[path] - origin))
        for source in range(size):
            integrals[path, source] = max(integrals[path, source] - tails[path, source] * fade, 0.0)
            tails[path, source] *= fade * decay


@njit(inline="always")
def _advance(
    sums: np.ndarray, start: int, stop: int, codes: np.ndarray, growth: np.ndarray, carry: np.ndarray
) -> None:
    """Add the events from `start` to `stop` to the sums. Unsigned indices spare a test for negative ones."""
    for past in range(np.uint64(start), np.uint64(stop)):
        code = codes[past]
        if code < 0:
            code, factor = ~code, carry[past]
            for source in range(len(sums)):
                kept = sums[source] * factor
                sums[source] = kept if kept > 1e-60 else 0.0  # subnormal numbers are slow
        sums[np.uint16(code)] += growth[past]


@njit(cache=True, nogil=True)
def _excitation(
    events: np.ndarray,
    walk: Walk,
    size: int,
    sources: np.ndarray | None,
    out: np.ndarray,
) -> np.ndarray:
    codes, growth, carry, first_tied, scale = walk
    sums = np.zeros(size)
    start = first_tied[events[0]] if len(events) else 0
    memory = 1.0
    while start > 0 and memory > 1e-60:  # back to the path's start, or to where nothing is remembered
        start -= 1
        memory *= carry[start]
    for row in range(len(events)):
        stop = first_tied[events[row]]
        _advance(sums, start, stop, codes, growth, carry)
        start, factor = stop, scale[events[row]]
        if sources is None:
            for source in range(size):
                out[row, source] = sums[source] * factor
        else:
            for chosen in range(len(sources)):
                out[chosen, row] = sums[np.uint64(sources[chosen])] * factor
    return out


@njit(cache=True, nogil=True, fastmath={"contract"})
def _event_sums(
    start: int,
    stop: int,
    walk: Walk,
    size: int,
) -> np.ndarray:
    """B over the events of some whole paths, for all targets at once."""
    codes, growth, carry, first_tied, scale = walk
    totals, sums = np.zeros((size, size)), np.zeros(size)
    for event in range(np.uint64(start), np.uint64(stop)):
        _advance(sums, start, first_tied[event], codes, growth, carry)
        start, factor = first_tied[event], scale[event]
        target = np.uint16(max(codes[event], ~codes[event]))
        for source in range(size):
            totals[target, source] += sums[source] * factor
    return totals


@njit(cache=True, nogil=True)
def _simultaneous_pairs(kinds: np.ndarray, first_tied: np.ndarray, size: int) -> np.ndarray:
    """C[l, m]: ordered pairs of events at one instant, each event paired with itself included."""
    pairs, counts, present = np.zeros((size, size)), np.zeros(size), np.empty(size, np.int64)
    n_present = 0
    for event, kind in enumerate(kinds):
        is_last = event + 1 == len(kinds) or first_tied[event + 1] != first_tied[event]
        if is_last and not n_present:
            pairs[kind, kind] += 1
            continue
        if counts[kind] == 0:
            present[n_present] = kind
            n_present += 1
        counts[kind] += 1
        if is_last:
            for a in range(n_present):
                for b in range(n_present):
                    pairs[present[a], present[b]] += counts[present[a]] * counts[present[b]]
            for a in range(n_present):
                counts[present[a]] = 0
            n_present = 0
    return pairs


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _log_intensities(
    start: int, stop: int, walk: Walk, size: int, first: int, rows: SparseRows
) -> np.ndarray:
    """Over the events of some whole paths. Each target collects H in a block, which is scored when full."""
    codes, growth, carry, first_tied, scale = walk
    sources, n_sources = rows.sources, rows.n_sources
    n_rows, count = rows.baselines.shape
    # With lines of RUN numbers, a power of two, an event's sources would compete for one set of the cache.
    blocks, filled = np.empty((n_rows, max(n_sources), RUN + 8)), np.zeros(n_rows, np.int64)
    sums, logs, ratios = np.zeros(size), np.zeros(count), np.empty(RUN)
    for event in range(np.uint64(start), np.uint64(stop)):
        row = max(codes[event], ~codes[event]) - first
        if not 0 <= row < n_rows:
            continue
        _advance(sums, start, first_tied[event], codes, growth, carry)
        start, factor, column = first_tied[event], scale[event], np.uint64(filled[row])
        for place in range(n_sources[row]):
            blocks[row, place, column] = sums[sources[row, place]] * factor
        filled[row] += 1
        if filled[row] == RUN:
            _score_block(logs, blocks[row], filled[row], rows, row, ratios)
            filled[row] = 0
    for row in range(n_rows):
        if filled[row]:
            _score_block(logs, blocks[row], filled[row], rows, row, ratios)
    return logs


@njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
def _score_block(
    logs: np.ndarray, block: np.ndarray, length: int, rows: SparseRows, row: int, ratios: np.ndarray
) -> None:
    """Add Σ log λ over a block's first `length` events to `logs`, for each network."""
    places, weights = rows.places[row], rows.weights[row]
    n_edges, baselines = rows.n_edges[row], rows.baselines[row]
    rate, log_rate = rows.mean_rates[row], np.log(rows.mean_rates[row])
    for index in range(len(logs)):
        if not n_edges[index]:
            logs[index] += length * np.log(baselines[index])
            continue
        # Four sources at a time, so that the sums stay in registers. The last four are not even stored.
        base, last = baselines[index] / rate, (n_edges[index] - 1) // 4 * 4
        for edge in range(0, last, 4):
            four = _four_edges(weights, places, index, edge)
            for at in range(length):
                ratios[at] = (ratios[at] if edge else base) + _excited(four, block, at)
        four, product = _four_edges(weights, places, index, last), 1.0
        for at in range(length):
            product *= (ratios[at] if last else base) + _excited(four, block, at)
        if 1e-250 < product < 1e250:
            logs[index] += np.log(product)
        else:
            for at in range(length):
                logs[index] += np.log((ratios[at] if last else base) + _excited(four, block, at))
        logs[index] += length * log_rate


@njit(inline="always")
def _four_edges(weights: np.ndarray, places: np.ndarray, index: int, edge: int) -> tuple:
    return (
        (weights[index, edge], places[index, edge]),
        (weights[index, edge + 1], places[index, edge + 1]),
        (weights[index, edge + 2], places[index, edge + 2]),
        (weights[index, edge + 3], places[index, edge + 3]),
    )


@njit(inline="always")
def _excited(four: tuple, block: np.ndarray, at: int) -> float:
    (a, i), (b, j), (c, k), (d, m) = four
    return a * block[i, at] + b * block[j, at] + c * block[k, at] + d * block[m, at]
