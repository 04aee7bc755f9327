"""Slow, obvious versions of what the package computes quickly, and awkward paths to compare them on."""

from functools import cache

import numpy as np
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.stats import gengamma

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


def lags(paths, owner, times, source):
    """From each event of a source, or of all for -1, to `times` on a path, its history included."""
    whole, start = paths[owner], 0.0
    if paths.cut is not None:
        whole, start = paths.cut.recordings[paths.cut.sources[owner]], paths.cut.starts[owner]
    return np.subtract.outer(times, whole.times[(whole.kinds == source) | (source == -1)] - start)


@cache
def lag_law(mean, rise, fall):
    return gengamma(rise / fall, fall, scale=mean / gengamma.mean(rise / fall, fall))


def feature(paths, owner, times, terms, term, integrated=False):
    """A term's weight × Σ φ(t - s) at `times` on a path, or its integral since the recording began."""
    law = lag_law(terms.means[term], terms.rises[term], terms.falls[term])
    passed = lags(paths, owner, times, terms.sources[term])
    values = law.cdf(passed) if integrated else law.pdf(passed)
    return terms.weights[term] * np.where(passed > 0, values, 0).sum(axis=-1)


def linked_intensity(model, paths, owner, times, target):
    """λ of a model with any kernels, on a path that is its whole recording."""
    terms, triggered = model.process.terms, np.zeros(len(times))
    background = model.background_rates(times)[target].copy()
    for term in np.flatnonzero(terms.targets == target):
        if terms.sources[term] == -1 and terms.weights[term] > 0:
            background += feature(paths, owner, times, terms, term)
        else:
            triggered += feature(paths, owner, times, terms, term)
    return np.where(
        triggered >= 0, background + triggered, background * np.exp(np.minimum(triggered, 0) / background)
    )


def linked_parts(model, path, start=0.0):
    """Σ log λ and Σ ∫ λ after `start`, by the midpoint rule on steps that are shortest just after events."""
    end = path.end_times[0]
    cuts = np.r_[
        start,
        np.linspace(0, end, 600),
        np.add.outer(path.times, np.r_[0, np.geomspace(1e-5, 0.3, 90)]).ravel(),
    ]
    cuts = np.unique(cuts.clip(start, end))
    logs = integral = 0.0
    for target, times in enumerate(path.to_lists()[0]):
        logs += np.log(linked_intensity(model, path, 0, times[times > start], target)).sum()
        integral += linked_intensity(model, path, 0, (cuts[1:] + cuts[:-1]) / 2, target) @ np.diff(cuts)
    return logs, integral


def background_integrals(model, end):
    grid = np.linspace(0, end, 20_001)
    return np.trapezoid(model.background_rates(grid), grid)
