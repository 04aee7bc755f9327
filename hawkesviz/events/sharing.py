"""Which paths hold the same events, as overlapping windows of one recording do.

Of two windows that share any event, one holds the other's first. So only first events need to be sought.
"""

import numpy as np
import pandas as pd
from scipy import sparse

from hawkesviz.events.paths import Cut, Paths

# A run of ten events with six different gaps hardly recurs by chance, even on a coarse clock.
_RUN, _DIFFERENT_GAPS = 10, 6
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: 2^64 over the golden ratio


def shared_events(paths: Paths) -> sparse.csr_array:
    """Paths by the first events that several of them hold: positive where the path holds the event."""
    found = [_by_pattern(paths)]
    if paths.cut is not None:
        found.append(_by_place(paths, paths.cut))
    holders = sparse.hstack(found, format="csc")
    return sparse.csr_array(holders[:, np.diff(holders.indptr) > 1])


def _holders(paths: Paths, keys: np.ndarray, firsts: np.ndarray) -> sparse.csc_array:
    """Paths by distinct keys of the events `firsts`. `keys` tells which events are the same."""
    wanted = pd.Index(np.unique(keys[firsts]))
    columns = wanted.get_indexer(keys)
    events = np.flatnonzero(columns >= 0)
    owners = np.searchsorted(paths.offsets, events, side="right") - 1
    return sparse.csc_array((np.ones(len(events)), (owners, columns[events])), (len(paths), len(wanted)))


def _by_place(paths: Paths, cut: Cut) -> sparse.csc_array:
    """Paths that were cut here know their places in the recordings."""
    busy = np.flatnonzero(np.diff(paths.offsets))
    firsts, whole = paths.offsets[busy], cut.recordings
    early = cut.starts[busy] + paths.times[firsts] - 2 * np.spacing(whole.end_times[cut.sources[busy]])
    places = np.searchsorted(whole.owners + 1j * whole.times, cut.sources[busy] + 1j * early)
    keys = np.arange(paths.n_events) + np.repeat(places - firsts, np.diff(paths.offsets)[busy])
    return _holders(paths, keys, firsts)


def _by_pattern(paths: Paths) -> sparse.csc_array:
    """In paths that were cut elsewhere, an event is known by the components and gaps of those that follow."""
    firsts = paths.offsets[:-1][np.diff(paths.offsets) >= _RUN]
    if len(paths) < 2 or not len(firsts):
        return sparse.csc_array((len(paths), 0))
    # Subtracting different starts leaves different rounding errors. Steps of about a thousandth of a mean gap
    # hide them, and an irrational step puts no decimal gap on the edge between two steps.
    step = 10 ** np.floor(np.log10(paths.end_times.sum() / paths.n_events) - 3) * np.sqrt(2)
    gaps = np.round(np.diff(paths.times, append=0) / step).astype(np.int64)
    variety = 1 + np.count_nonzero(np.diff(np.sort(gaps[firsts[:, None] + np.arange(_RUN - 1)])), axis=1)
    words = gaps.view(np.uint64) * np.uint64(paths.n_components) + paths.kinds.astype(np.uint64)
    keys = np.zeros(paths.n_events - _RUN + 1, np.uint64)
    for shift in range(_RUN - 1):
        keys += words[shift : shift + len(keys)]
        keys *= _MULTIPLIER
    return _holders(paths, keys, firsts[variety >= _DIFFERENT_GAPS])
