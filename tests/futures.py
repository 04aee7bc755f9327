"""Recordings with marks and with known parents, from simulators that share no code with the package."""

import numpy as np
from numba import njit
from scipy.linalg import expm

from tests import cases


def family_tree(random, size, events, slope=0.0):
    """Power-law cascades whose marks are exponential, as magnitudes are; and each event's parent or -1."""
    weights = 0.7 * cases.network(random, size) + np.diag(random.uniform(0.1, 0.25, size))
    rates, scale = random.uniform(0.1, 0.3, size), random.uniform(0.02, 0.1)
    end = cases.duration(rates, weights, events)
    times, kinds = cases.poisson(random, rates, end)
    parents, generations, first = np.full(len(times), -1), [], 0
    while len(times):
        marks = random.exponential(size=len(times))
        generations.append((times, kinds, marks, parents))
        counts = random.poisson(weights.T[kinds] * np.c_[np.exp(slope * marks) * (1 - slope)])
        own, targets = (index.ravel().repeat(counts.ravel()) for index in np.indices(counts.shape))
        born = times[own] + scale * random.pareto(1.5, len(own))
        parents, first = first + own[born < end], first + len(times)
        times, kinds = born[born < end], targets[born < end]
    times, kinds, marks, parents = map(np.concatenate, zip(*generations, strict=True))
    order = np.argsort(times)
    paths = cases.as_paths([(times, kinds)], end, size, marks=marks if slope else None)
    return paths, np.r_[np.argsort(order), -1][parents[order]]


def aftershocks(random, size, events):
    return cases.Case(family_tree(random, size, events, random.uniform(0.35, 0.5))[0], None)


@njit(cache=True)
def _marked_spikes(random, levels, couplings, drift, steps):
    """Log-linear units in steps of time. A mark from 0.3 to 1.7 multiplies its event's effect."""
    drive, events = np.zeros(len(levels)), []
    for step in range(steps):
        rates = levels * drift[:, step * drift.shape[1] // steps] * np.exp(np.minimum(drive, 3))
        drive *= 0.9
        for unit, rate in enumerate(rates):
            if random.random() < rate:
                mark = random.uniform(0.3, 1.7)
                events.append((step + random.random(), float(unit), mark))
                drive += couplings[:, unit] * mark
    return np.array(events)


def inhibition_marks_and_drift(random, size, events):
    couplings = (cases.network(random, size) > 0) * np.where(np.arange(size) % 3 == 0, -1.6, 0.9)
    levels = random.uniform(5, 12, size) / 1000
    drift = np.exp([0.4 * cases.smooth_noise(random, 1000, 200) for _ in range(size)])
    steps = int(events / levels.sum())
    times, kinds, marks = _marked_spikes(random, levels, couplings, drift, steps).T
    return cases.Case(cases.as_paths([(times, kinds)], steps, size, marks=marks), None)


def rounds(random, size, events):
    """One actor's steps: each kind is followed by one of two others, after a gamma delay of its own."""
    following = (np.arange(size)[:, None] + [1, 2]) % size
    means, kinds = random.uniform(0.5, 2, size), [0]
    for second in random.random(events - 1) < 0.25:
        kinds.append(following[kinds[-1], int(second)])
    times = np.r_[1, random.gamma(3, means[kinds[:-1]] / 3)].cumsum()
    return cases.Case(cases.as_paths([(times, np.array(kinds))], times[-1], size), None)


def exact_means(model, path, horizon):
    """The mean counts after the end of a path, for positive edges on one exponential and no background."""
    size, decay, end = model.n_components, model.decay, path.end_times[0]
    effects = decay * np.exp(-decay * (end - path.times))
    if model.marks:
        tilts = np.exp(model.marks.slope * model.marks.values)
        effects *= np.exp(model.marks.slope * path.marks) / tilts.mean()
    # The state is the kernels' sums m, the counts N and 1: dm/dt = β (λ - m) and dN/dt = λ = μ + A m.
    intensity = np.c_[model.adjacency, np.zeros((size, size)), model.baseline]
    system = np.r_[decay * (intensity - np.eye(size, 2 * size + 1)), intensity, np.zeros((1, 2 * size + 1))]
    return (expm(system * horizon) @ np.r_[np.bincount(path.kinds, effects, size), np.zeros(size), 1])[
        size:-1
    ]
