"""Recordings with known networks, from simulators that share no code with the package.

A case takes a random generator, a number of components and a rough number of events. It gives the paths and
the true weights, [target, source]. Rates, time scales and networks are drawn anew each time.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from scipy.signal import lfilter

import hawkesviz as hz

HOUR, DAY = 3600.0, 86400.0


class Case(NamedTuple):
    paths: hz.Paths
    weights: np.ndarray
    tolerance: float = 0.15  # of the summed weights; NaN where the truth has signs but no sizes
    loops: bool = True  # whether the diagonal of `weights` is known


def network(random, size, degree=1.5):
    """Edges of 0.15 to 0.4 between different components, which settle."""
    while True:
        pairs = np.flatnonzero(~np.eye(size, dtype=bool))
        weights = np.zeros((size, size))
        chosen = random.choice(pairs, round(degree * size), replace=False)
        weights.flat[chosen] = random.uniform(0.15, 0.4, len(chosen))
        if np.abs(np.linalg.eigvals(weights)).max() < 0.6:
            return weights


def descend(random, times, kinds, weights, delays, end):
    """The given events and all their offspring. `delays(target, source, count)` draws the lags."""
    generations = [(times, kinds)]
    while len(times):
        children = [(np.zeros(0), np.zeros(0, int))]
        for target, source in zip(*np.nonzero(weights), strict=True):
            parents = times[kinds == source]
            parents = parents.repeat(random.poisson(weights[target, source], len(parents)))
            born = parents + delays(target, source, len(parents))
            children.append((born[born < end], np.full((born < end).sum(), target)))
        times, kinds = map(np.concatenate, zip(*children, strict=True))
        generations.append((times, kinds))
    return tuple(map(np.concatenate, zip(*generations, strict=True)))


def poisson(random, rates, end):
    """Events at `rates`, components by equal steps of time."""
    rates = rates.reshape(len(rates), -1)
    counts = random.poisson(rates * end / rates.shape[1])
    kinds, steps = (index.ravel().repeat(counts.ravel()) for index in np.indices(counts.shape))
    return (steps + random.random(len(steps))) * end / rates.shape[1], kinds


def as_paths(recordings, ends, size, **columns):
    owners = np.repeat(np.arange(len(recordings)), [len(times) for times, _ in recordings])
    times, kinds = map(np.concatenate, zip(*recordings, strict=True))
    return hz.Paths.from_events(owners, kinds, times, np.full(len(recordings), ends), range(size), **columns)


def duration(rates, weights, events):
    return events / np.linalg.solve(np.eye(len(rates)) - weights, rates).sum()


def recording(random, weights, delays, events, factors=None):
    """One long path, at rates near 1 that `factors(times)` may modulate."""
    rates = random.uniform(0.4, 1.2, len(weights))
    end = duration(rates, weights, events)
    shape = 1 if factors is None else factors(np.linspace(0, end, 2 * events))
    found = descend(random, *poisson(random, rates[:, None] * shape, end), weights, delays, end)
    return as_paths([found], end, len(weights))


def exponential_delays(random, means):
    return lambda target, source, count: random.exponential(
        means[target, source] if np.ndim(means) else means, count
    )


def smooth_noise(random, count, memory):
    """An Ornstein-Uhlenbeck process of unit variance, whose `memory` is in steps."""
    kept = np.exp(-1 / memory)
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], random.normal(size=count), zi=[random.normal()])[0]


def dated(times, kinds, start, zone=None, **options):
    """A log whose `times` are seconds from `start`."""
    order = np.argsort(times)
    moments = pd.Timestamp(start, tz=zone) + pd.to_timedelta(times[order].round(3), unit="s")
    names = [f"{kind:03}" for kind in kinds[order]]
    return hz.read_events(pd.DataFrame({"time": moments, "component": names}), **options)


def rush_hours(random, hours, size, jitter=0.7):
    """Two peaks a day over a quiet night, at hours of each component's own."""
    centres = np.array([8, 17.5]) + random.normal(0, jitter, (size, 2))
    away = (hours % 24 - centres[..., None] + 12) % 24 - 12
    peaks = random.uniform(1.5, 4, (size, 2, 1)) * np.exp(-((away / random.uniform(0.8, 1.6)) ** 2) / 2)
    shape = 0.15 + peaks.sum(axis=1)
    return shape / shape.mean(axis=1, keepdims=True)


# Cases with true edges


def exponential(random, size, events):
    weights = network(random, size)
    return Case(
        recording(random, weights, exponential_delays(random, random.uniform(0.05, 0.3)), events), weights
    )


def delayed(random, size, events):
    weights, means = network(random, size), np.exp(random.uniform(np.log(0.05), np.log(1.5), (size, size)))
    width = random.uniform(0.08, 0.25)

    def delays(target, source, count):
        return means[target, source] * random.lognormal(0, width, count)

    return Case(recording(random, weights, delays, events), weights)


def two_time_scales(random, size, events):
    weights, slow = network(random, size), random.uniform(1, 2)
    means = np.where(random.random((size, size)) < 0.5, slow, slow / 1000)
    return Case(recording(random, weights, exponential_delays(random, means), events), weights)


def power_law(random, size, events):
    weights, scale, power = network(random, size), random.uniform(0.01, 0.05), random.uniform(0.6, 1.2)
    paths = recording(random, weights, lambda _, __, count: scale * random.pareto(power, count), events)
    return Case(paths, weights, tolerance=0.2)


def own_bursts(random, size, events):
    weights = 0.8 * network(random, size) + np.diag(random.uniform(0.25, 0.4, size))
    means = np.where(np.eye(size), 0.004, random.uniform(0.2, 0.5))
    return Case(recording(random, weights, exponential_delays(random, means), events), weights)


def wandering(random, size, events):
    weights, mean = network(random, size), random.uniform(0.05, 0.15)
    depths = random.uniform(0.5, 0.7, (size, 1))

    def factors(times):
        return np.exp(depths * smooth_noise(random, len(times), 100 * mean / times[1]) - depths**2 / 2)

    return Case(recording(random, weights, exponential_delays(random, mean), events, factors), weights)


def daily_rhythms(random, size, events, is_dated=True):
    weights, days = network(random, size), int(random.integers(14, 40))
    hours = np.arange(days * 288) / 12
    rates = random.uniform(0.5, 1.5, (size, 1)) * rush_hours(random, hours, size, jitter=3)
    rates[0, hours < random.uniform(0.2, 0.5) * hours[-1]] = 0
    rates[1, hours > random.uniform(0.5, 0.8) * hours[-1]] = 0
    end = days * DAY
    rates *= duration(rates.mean(axis=1), weights, events) / end
    delays = exponential_delays(random, random.uniform(20, 90))
    found = descend(random, *poisson(random, rates, end), weights, delays, end)
    return Case(dated(*found, "2024-05-06") if is_dated else as_paths([found], end, size), weights)


def undated_rhythms(random, size, events):
    return daily_rhythms(random, size, events, is_dated=False)


@njit(cache=True)
def _spike(random, levels, couplings, fade, silence, steps):
    """Log-linear neurons in steps of 1 ms; and the events that each edge added, against its absence."""
    size = len(levels)
    traces, since = np.zeros(size), np.full(size, silence)
    added, spikes = np.zeros((size, size)), []
    for step in range(steps):
        for target in range(size):
            since[target] += 1
            if since[target] > silence:
                rate = levels[target] * np.exp((couplings[target] * traces).sum())
                for source in np.flatnonzero(couplings[target]):
                    without = rate * np.exp(-couplings[target, source] * traces[source])
                    added[target, source] += np.exp(-without) - np.exp(-rate)
                if random.random() < -np.expm1(-rate):
                    spikes.append((step, target))
                    since[target] = 0
        traces *= fade
        traces += since == 0
    return np.array(spikes), added


def log_linear_neurons(random, size, events):
    signs = np.where(np.arange(size) % 3 == 0, -1.6, 1.0)
    couplings = (network(random, size) > 0) * signs * random.uniform(0.7, 1.2, (size, size))
    levels = random.uniform(5, 12, size) / 1000
    steps = int(events / levels.sum())
    spikes, added = _spike(random, levels, couplings, np.exp(-1 / random.uniform(6, 12)), 4, steps)
    paths = as_paths([((spikes[:, 0] + random.random(len(spikes))) / 1000, spikes[:, 1])], steps / 1000, size)
    return Case(paths, added / paths.counts()[0], loops=False)


@njit(cache=True)
def _integrate_and_fire(random, synapses, delays, drives, common, step):
    size = len(drives)
    voltages, resting, arriving = random.random(size), np.zeros(size), np.zeros((64, size))
    currents, spikes = np.zeros(size), []
    for now, shared in enumerate(common):
        currents = currents * (1 - step / 0.002) + arriving[now % 64]
        arriving[now % 64] = 0
        for neuron in range(size):
            resting[neuron] -= step
            if resting[neuron] <= 0:
                voltages[neuron] += step / 0.02 * (drives[neuron] + shared - voltages[neuron])
                voltages[neuron] += (
                    step / 0.002 * currents[neuron] + np.sqrt(step / 0.02) * 0.25 * random.normal()
                )
                if voltages[neuron] > 1:
                    spikes.append((now, neuron))
                    voltages[neuron], resting[neuron] = 0.0, 0.003
                    for target in np.flatnonzero(synapses[:, neuron]):
                        arriving[(now + delays[target, neuron]) % 64, target] += synapses[target, neuron]
    return np.array(spikes)


def integrate_and_fire(random, size, events):
    """A quarter of the neurons are seen, and all share a noisy input."""
    total, step = 4 * size, 0.0005
    signs = np.where(np.arange(total) % 4 == 0, -2.2, 1.0)
    synapses = random.random((total, total)) < 1.5 / size
    synapses = synapses * ~np.eye(total, dtype=bool) * signs * random.uniform(0.07, 0.12, (total, total))
    steps = int(events / size / 5 / step)
    common = 0.15 * smooth_noise(random, steps, random.uniform(0.01, 0.04) / step)
    delays, drives = random.integers(2, 8, (total, total)), random.uniform(0.6, 0.72, total)
    spikes = _integrate_and_fire(random, synapses, delays, drives, common, step)
    spikes = spikes[spikes[:, 1] < size]
    paths = as_paths([((spikes[:, 0] + random.random(len(spikes))) * step, spikes[:, 1])], steps * step, size)
    return Case(paths, synapses[:size, :size], tolerance=np.nan, loops=False)


def shared_bursts(random, size, events):
    weights = np.zeros((size, size))
    weights[1, 0] = 0.3
    length = random.uniform(0.3, 1)

    def factors(times):
        onsets = random.random(len(times)) < times[1] / (15 * length)
        return 0.4 + 9 * np.convolve(onsets, np.ones(max(round(length / times[1]), 1)), "same")

    return Case(recording(random, weights, exponential_delays(random, 0.02), events, factors), weights)


def coarse_clock(random, size, events):
    weights, rates = network(random, size), random.uniform(0.02, 0.06, size)
    end = np.ceil(duration(rates, weights, events))
    times, kinds = descend(random, *poisson(random, rates, end), weights, exponential_delays(random, 3), end)
    return Case(as_paths([(np.floor(times), kinds)], end, size), weights, tolerance=0.2)


def trials(random, weights, rates, mean_delay, n_paths, end):
    delays = exponential_delays(random, mean_delay)
    found = [descend(random, *poisson(random, rates, end), weights, delays, end) for _ in range(n_paths)]
    return as_paths(found, end, len(weights))


def explosive(random, size, events):
    weights = np.full((1, 1), 1.2)
    return Case(trials(random, weights, np.ones(1), 0.5, events // 75, 5.0), weights)


def one_actor(random, size, events):
    """A walk among the components that stays at each for a log-normal time. A weight is a step's chance."""
    chances = random.uniform(1, 2, (size, size)) * (network(random, size) + np.roll(np.eye(size), 1, 0) > 0)
    chances /= chances.sum(axis=0)
    kinds, cumulative = [0], chances.cumsum(axis=0).T.copy()
    for draw in random.random(events - 1):
        kinds.append(int(np.searchsorted(cumulative[kinds[-1]], draw)))
    stays = random.uniform(0.5, 2, size)[kinds] * random.lognormal(0, 0.6, events)
    return Case(as_paths([(stays.cumsum() - stays, np.array(kinds))], stays.sum(), size), chances)


# True networks that look like shared activity


def blocks(random, size, events):
    groups = np.arange(size) // 3
    weights = (groups[:, None] == groups) * random.uniform(0.1, 0.25, size)[groups]
    return Case(trials(random, weights, np.full(size, 0.4), 1 / 3, events // (4 * size), 5.0), weights)


def dense(random, size, events):
    size = min(size, 8)
    weights = (random.random((size, size)) < 0.85) * random.uniform(0.3, 1.7, (size, size))
    weights *= 0.7 / np.abs(np.linalg.eigvals(weights)).max()
    return Case(recording(random, weights, exponential_delays(random, 0.05), events), weights)


def order_book(random, size, events):
    size = int(random.integers(2, 5))
    weights = random.uniform(0.55, 0.75) / size * random.uniform(0.9, 1.1, (size, size))
    return Case(recording(random, weights, exponential_delays(random, 0.03), events), weights)


# Cases with no edge


def _independent(paths):
    return Case(paths, np.zeros((paths.n_components,) * 2))


def _rush_log(random, size, events, days, first_hour, **options):
    hours = first_hour + np.arange(days * 288) / 12
    rates = rush_hours(random, hours, size) * events / size / (days * DAY)
    return _independent(dated(*poisson(random, rates, days * DAY), f"2024-05-06 {first_hour}:00", **options))


def rush_hours_from_three(random, size, events):
    return _rush_log(random, size, events, 30, 15, window="1D")


def rush_hours_for_a_week(random, size, events):
    window = [None, "6h", "10h", "30h", "1D"][random.integers(5)]
    return _rush_log(random, size, events, 7, 0, window=window)


def office_hours(random, size, events):
    """Weekdays from nine to five, in a zone whose clocks change in the middle."""
    clock = pd.date_range("2024-03-04", periods=56 * 288, freq="5min", tz="Europe/Paris")
    shape = 0.05 + (clock.hour >= 9) * (clock.hour < 17) * (clock.day_of_week < 5)
    rates = random.uniform(0.5, 1.5, (size, 1)) * shape / shape.mean() * events / size / (56 * DAY)
    return _independent(dated(*poisson(random, rates, 56 * DAY), "2024-03-04", "Europe/Paris", window="1D"))


def opposite_drifts(random, size, events):
    def factors(times):
        return 1 + np.outer((-1) ** np.arange(size), 1.6 * (times / times[-1] - 0.5))

    return _independent(recording(random, np.zeros((size, size)), None, events, factors))


def late_sensors(random, size, events):
    def factors(times):
        return (np.arange(size)[:, None] >= 3) | (times > random.uniform(0.4, 0.6) * times[-1])

    return _independent(recording(random, np.zeros((size, size)), None, events, factors))


def opposite_ramps(random, size, events):
    n_paths, ramp = events // (10 * size), np.linspace(0.2, 1.8, 200)
    labels = np.arange(n_paths) % 2
    found = [poisson(random, np.tile(ramp[:: 1 - 2 * label], (size, 1)), 10.0) for label in labels]
    return _independent(as_paths(found, 10.0, size, labels=labels))


def unequal_trials(random, size, events):
    """Trials of 2 to 18 time units, in a table that does not say where they end."""
    found = [poisson(random, np.ones(size), end) for end in random.uniform(2, 18, events // (10 * size))]
    table = as_paths(found, 18.0, size).to_frame()
    return _independent(hz.read_events(table))


def _gains(random, gains, **columns):
    return _independent(
        as_paths([poisson(random, own, 10.0) for own in gains], 10.0, gains.shape[1], **columns)
    )


def own_gains(random, size, events):
    return _gains(random, random.lognormal(-0.18, 0.6, (events // (10 * size), size)))


def subjects(random, size, events):
    groups = np.arange(events // (10 * size)) % random.integers(6, 20)
    return _gains(random, random.lognormal(-0.18, 0.6, (groups.max() + 1, size))[groups], groups=groups)


def two_populations(random, size, events):
    return _gains(random, random.gamma(4, 1 / 4, (events // (10 * size), 2))[:, np.arange(size) % 2])


def steady(random, size, events):
    return _independent(recording(random, np.zeros((size, size)), None, events))


WITH_EDGES = (
    exponential,
    delayed,
    two_time_scales,
    power_law,
    own_bursts,
    wandering,
    daily_rhythms,
    undated_rhythms,
    log_linear_neurons,
    integrate_and_fire,
    shared_bursts,
    coarse_clock,
    explosive,
    one_actor,
    blocks,
    dense,
    order_book,
)
WITHOUT_EDGES = (
    steady,
    rush_hours_from_three,
    rush_hours_for_a_week,
    office_hours,
    opposite_drifts,
    late_sensors,
    opposite_ramps,
    unequal_trials,
    own_gains,
    subjects,
    two_populations,
)


def drawn(case, seed):
    """With 8 to 20 components, and 40,000 to 75,000 events."""
    random = np.random.default_rng([seed, len(case.__name__)])
    return case(random, int(random.integers(8, 21)), int(random.integers(40_000, 75_000)))
