"""Slow, obvious versions of what the package computes quickly, and awkward paths to compare them on."""

import numpy as np
from hypothesis import strategies as st
from scipy.integrate import quad

import hawkesviz as hz


@st.composite
def cases(draw, min_paths=1):
    """A model and paths with ties, duplicates, empty paths, events at both ends and unequal lengths."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    size, n_paths = draw(st.integers(1, 4)), draw(st.integers(min_paths, 6))
    decay, tick = draw(st.sampled_from([0.05, 3.0, 400.0])), draw(st.sampled_from([0.5, 1e-3]))
    ends = random.integers(1, 5, n_paths).astype(float)
    lists = [
        [
            np.round(random.uniform(0, end, random.poisson(2) * (random.random() > 0.2)) / tick) * tick
            for _ in range(size)
        ]
        for end in ends
    ]
    adjacency = random.uniform(0, 0.5, (size, size)) * (random.random((size, size)) < 0.7)
    return hz.HawkesModel(random.uniform(0.2, 2, size), adjacency, decay), hz.Paths.from_lists(lists, ends)


def excitation(path, time, decay):
    return np.array([decay * np.exp(-decay * (time - times[times < time])).sum() for times in path])


def intensity(model, path, time, gain=1.0):
    return gain * model.background_rates([time])[:, 0] + model.adjacency @ excitation(path, time, model.decay)


def compensator(model, path, time, gain=1.0):
    knots = model.background.knots if model.background else np.zeros(1)
    grid = np.r_[knots[knots < time], time]
    spent = [(1 - np.exp(-model.decay * (time - times[times < time]))).sum() for times in path]
    return gain * np.trapezoid(model.background_rates(grid), grid) + model.adjacency @ spent


def log_likelihood(model, path, end, gain=1.0):
    logs = [
        np.log(intensity(model, path, time, gain)[target])
        for target, times in enumerate(path)
        for time in times
    ]
    return sum(logs) - compensator(model, path, end, gain).sum()


def gram(paths, decay):
    """∫ x xᵀ dt for x = (1, H), by quadrature between events."""
    size = paths.n_components + 1
    total = np.zeros((size, size))
    for path, end in zip(paths.to_lists(), paths.end_times, strict=True):
        cuts = np.unique(np.concatenate([[0, end], *path]))
        for start, width in zip(cuts, np.diff(cuts), strict=False):
            after = np.r_[1, excitation(path, np.nextafter(start, np.inf), decay)]
            span = min(width, 60 / decay)
            once, twice = (quad(lambda t, k=k: np.exp(-k * decay * t), 0, span)[0] for k in (1, 2))
            fades = np.full((size, size), twice)
            fades[0, :] = fades[:, 0] = once
            fades[0, 0] = width
            total += np.outer(after, after) * fades
    return total


def event_sums(paths, decay):
    """For each target, the sum of x = (1, H) over its events."""
    sums = np.zeros((paths.n_components, paths.n_components + 1))
    for path in paths.to_lists():
        for target, times in enumerate(path):
            for time in times:
                sums[target] += np.r_[1, excitation(path, time, decay)]
    return sums


def l2_risk(mixture, paths, codes):
    risks = []
    for path, end, code in zip(paths.to_lists(), paths.end_times, codes, strict=True):
        odds = mixture.weights * np.exp([log_likelihood(model, path, end) for model in mixture.models])
        signs = 2 * (np.arange(len(odds)) == code) - 1
        risks.append(((signs - (2 * odds / odds.sum() - 1)) ** 2).sum())
    return np.mean(risks)
