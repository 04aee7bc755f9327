"""Kernels of every shape, and recordings cut in awkward ways."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

import hawkesviz as hz
from hawkesviz.events.paths import Cut
from hawkesviz.model.likelihood import traces
from hawkesviz.model.points import probes

SHAPES = np.array([(1, 1), (1, 1), (2, 1), (30, 1), (1, 8), (4, 2)])  # rise and fall
randoms = st.integers(0, 10**6).map(np.random.default_rng)


def at_events(model, paths):
    return traces([model.process], paths, probes([], [], []))[0]


def some_terms(random, size, lowest=0.0, count=6):
    """Some share a pair or a shape, some follow the population, and some are so quick that origins move."""
    return hz.Terms(
        random.integers(size, size=count),
        random.integers(-1, size, size=count),
        random.uniform(lowest, 0.5, count),
        random.choice([0.004, 0.3, 2.0], count),
        *random.choice(SHAPES, count).T,
    )


def model_of(random, size, terms, background=None):
    return hz.HawkesModel(
        random.uniform(0.5, 2, size), np.zeros((size, size)), None, background, shared=terms
    )


def recordings(random, tick=None):
    """Up to three, some empty. A clock with a `tick` gives ties, and events where windows meet."""
    size, ends = random.integers(1, 4), random.integers(2, 6, random.integers(1, 4))
    lists = [
        [random.uniform(0, end, random.poisson(4) * (random.random() > 0.2)) for _ in range(size)]
        for end in ends
    ]
    if tick:
        lists = [[np.floor(times / tick) * tick for times in path] for path in lists]
    return hz.Paths.from_lists(lists, ends)


def windows(whole, sources, starts, ends, tiled=False):
    lists = [
        [times[(times >= start) & (times < end)] - start for times in whole.to_lists()[source]]
        for source, start, end in zip(sources, starts, ends, strict=True)
    ]
    cut = Cut(whole, np.array(sources), np.array(starts, float), tiled)
    return replace(hz.Paths.from_lists(lists, np.subtract(ends, starts)), cut=cut)


def tiles(random, whole):
    """Windows of length 1 that cover the recordings, shuffled."""
    places = [(source, start) for source, end in enumerate(whole.end_times) for start in range(int(end))]
    sources, starts = random.permutation(places).T
    return windows(whole, sources, starts, starts + 1, tiled=True)


def whole_or_cut(random):
    """Recordings as they are, or trials in them that overlap and come in any order."""
    whole = recordings(random, tick=random.choice([0, 0.25]))
    if random.random() < 0.4:
        return whole
    sources = random.integers(len(whole), size=4)
    starts = random.integers(0, 2 * whole.end_times[sources] - 1) / 2
    return windows(whole, sources, starts, starts + 1)
