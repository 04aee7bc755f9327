"""For each event, the earlier event whose kernels add most to its intensity.

Past the last peak of a pair's kernel, an older event can beat a newer one only by being stronger. So the
search jumps from each event to the last stronger one, and without marks it ends at once.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz.events.paths import Paths
from hawkesviz.model.features import features
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.kernels import Terms
from hawkesviz.model.points import Points, event_points

NO_PARENT = -1


class Pairs(NamedTuple):
    """Positive terms, by target and then by source."""

    pair_starts: np.ndarray  # for each target
    sources: np.ndarray  # for each pair
    peaks: np.ndarray  # for each pair, the lag from which all its terms fall
    term_starts: np.ndarray  # for each pair
    log_heights: np.ndarray  # of each term: log of its weight × its density's constant factor
    scales: np.ndarray
    rises: np.ndarray
    falls: np.ndarray


def likeliest_parents(paths: Paths, terms: Terms, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For `events` in increasing order: the index of that parent, and what its positive `terms` add."""
    size, terms = paths.n_components, terms[terms.weights > 0]
    terms = terms[np.argsort(terms.targets * size + terms.sources, kind="stable")]
    if paths.renewal:
        points = Points(*(field[events] for field in event_points(paths)))
        effects = features(paths, points, terms, np.zeros(len(terms), int), 1)[:, 0]
        keys = paths.owners + 1j * paths.times
        return np.where(effects > 0, np.searchsorted(keys, keys[events]) - 1, NO_PARENT), effects
    cells, starts = np.unique(terms.targets * size + terms.sources, return_index=True)
    modes = terms.scales * ((terms.rises - 1) / terms.falls) ** (1 / terms.falls)
    pairs = Pairs(
        pair_starts=np.searchsorted(cells // size, np.arange(size + 1)),
        sources=cells % size,
        peaks=np.maximum.reduceat(modes, starts),
        term_starts=np.r_[starts, len(terms)],
        log_heights=np.log(terms.weights) + terms.log_constants,
        scales=terms.scales,
        rises=terms.rises,
        falls=terms.falls,
    )
    strengths = np.ones(paths.n_events) if paths.strengths is None else paths.strengths
    return _search(paths.times, paths.kinds, strengths, events, paths.offsets[paths.owners[events]], pairs)


def possible_parents(
    paths: Paths, model: HawkesModel, event: int, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The `count` events of matched `paths` that add most to the intensity at one, and what they add."""
    terms, now = (
        model.edges[(model.edges.weights > 0) & (model.edges.targets == paths.kinds[event])],
        paths.times[event],
    )
    first = paths.offsets[np.searchsorted(paths.offsets, event, side="right") - 1]
    earliest, last = first + np.searchsorted(paths.times[first:event], [now - terms.memory, now])
    if model.renewal:
        earliest = max(earliest, last - 1)
    lags, kinds, added = (
        now - paths.times[earliest:last],
        paths.kinds[earliest:last],
        np.zeros(last - earliest),
    )
    for term in range(len(terms)):
        own = terms[term]
        near = np.flatnonzero((lags < own.memory) & (kinds == own.sources[0]))
        added[near] += own.kernel(lags[near])
    if model.marks and paths.marks is not None:
        added *= model.marks.strengths(paths.marks[earliest:last], kinds)
    best = np.argsort(-added, kind="stable")[: min(count, np.count_nonzero(added))]
    return earliest + best, added[best]


@njit(cache=True, nogil=True, error_model="numpy")
def _search(
    times: np.ndarray,
    kinds: np.ndarray,
    strengths: np.ndarray,
    events: np.ndarray,
    firsts: np.ndarray,
    pairs: Pairs,
) -> tuple[np.ndarray, np.ndarray]:
    """`firsts` has the first event of each one's path."""
    pair_starts, sources, peaks, term_starts, log_heights, scales, rises, falls = pairs
    parents, effects = np.full(len(events), NO_PARENT), np.zeros(len(events))
    # For each component its latest event and its greatest strength, and for each event two of its component.
    latest, strongest = np.full(len(pair_starts) - 1, -1), np.zeros(len(pair_starts) - 1)
    previous, stronger, passed = np.empty(len(times), np.int64), np.empty(len(times), np.int64), 0
    for row, event in enumerate(events):
        now, first, target = times[event], firsts[row], kinds[event]
        passed = max(passed, first)
        while times[passed] < now:
            kind = kinds[passed]
            earlier = previous[passed] = latest[kind]
            while earlier >= first and strengths[earlier] <= strengths[passed]:
                earlier = stronger[earlier]
            stronger[passed], latest[kind] = earlier, passed
            strongest[kind] = max(strongest[kind], strengths[passed])
            passed += 1
        for pair in range(pair_starts[target], pair_starts[target + 1]):
            earlier = latest[sources[pair]]
            while earlier >= first:
                lag, kernel = now - times[earlier], 0.0
                for term in range(term_starts[pair], term_starts[pair + 1]):
                    ratio = lag / scales[term]
                    exponent = log_heights[term] - (ratio if falls[term] == 1 else ratio ** falls[term])
                    if rises[term] > 1:
                        exponent += (rises[term] - 1) * np.log(ratio)
                    kernel += np.exp(exponent)
                if kernel * strengths[earlier] > effects[row]:
                    parents[row], effects[row] = earlier, kernel * strengths[earlier]
                if lag < peaks[pair]:
                    earlier = previous[earlier]
                elif kernel * strongest[sources[pair]] > effects[row]:
                    earlier = stronger[earlier]
                else:
                    break
    return parents, effects
