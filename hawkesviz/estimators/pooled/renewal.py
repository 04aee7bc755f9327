"""Whether events are the steps of one actor, so that each ends the effects of all earlier ones.

A taxi's drop-off ends its trip, and a pass ends the last player's turn. Such a Markov renewal process has
a rate for each kind of next event that depends only on the latest event's kind and age.
"""

import numpy as np

from hawkesviz.events.paths import Paths

# The log-likelihood an event that renewal must gain. Refractory or bursting components give it far less,
# and are better told as loops.
MARGIN = 0.1
REST = 20  # mean gaps. A Poisson process is silent for so long once in 500 million times.
PSEUDO_COUNT = 0.5  # events at its mean rate that each kind is granted in each state


def renewal_log_likelihood(paths: Paths) -> float:
    """With rates that are constant over each octave of the age. Each event is scored by all the others."""
    size, within = paths.n_components, np.diff(paths.owners) == 0
    gaps, latest, following = np.diff(paths.times)[within], paths.kinds[:-1][within], paths.kinds[1:][within]
    if size < 2 or not gaps.any():
        return -np.inf
    shortest = np.quantile(gaps[gaps > 0], 0.01)
    octaves = np.log2(np.maximum(2 * gaps / shortest, 1)).astype(int)
    count = octaves.max() + 1
    edges, states = np.r_[0, shortest * 2.0 ** np.arange(count)], latest * count + octaves
    ended = np.bincount(states, minlength=size * count).reshape(size, count)
    outlasted = ended.sum(axis=1, keepdims=True) - ended.cumsum(axis=1)
    exposures = (outlasted * np.diff(edges)).ravel() + np.bincount(
        states, gaps - edges[octaves], size * count
    )
    cells, counts = np.unique(states * size + following, return_counts=True)
    totals, duration = np.bincount(paths.kinds, minlength=size), paths.end_times.sum()
    prior_exposures = PSEUDO_COUNT * duration / totals[cells % size]
    steps = counts @ (np.log((counts - 1 + PSEUDO_COUNT) / (exposures[cells // size] + prior_exposures)) - 1)

    # Before a path's first event and after its last, events are taken to come at their mean rates.
    firsts = paths.kinds[np.r_[True, ~within] & (paths.times > 0)]
    return float(
        steps + np.log(totals[firsts] / duration).sum() - paths.n_events * (1 - gaps.sum() / duration)
    )


def never_rests(paths: Paths) -> bool:
    """Whether each event is soon followed by the next one, or by the end of its path."""
    gaps, busy = np.diff(paths.times, append=0), np.diff(paths.offsets) > 0
    lasts = paths.offsets[1:][busy] - 1
    gaps[lasts] = paths.end_times[busy] - paths.times[lasts]
    return bool(gaps.max(initial=0) * paths.n_events < REST * paths.end_times.sum())
