"""Residual cross-correlograms: does a target follow a source, at some lag, more or less than a model says?

Let n(t) count a source's events in a bin of lags before t. Under the true model, Σ n over the target's events
has the mean ∫ n λ dt. That integral is taken over control points, which are drawn about as densely as λ.
An event is then like any control point, so the events' share of the two sums is nearly binomial.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.correlogram import correlograms, lag_bins
from hawkesviz.model.features import Points, event_points, features, grouped, merge, probes
from hawkesviz.model.kernels import POPULATION, Terms
from hawkesviz.model.likelihood import Process, on_paths, rates_at
from hawkesviz.model.link import link

CONTROLS = 4  # for each event. Their noise then adds a quarter to the variance.
BATCHES = 256  # of events, and as many of controls, which give a variance to within a tenth
FEWEST = 10  # events and controls in a bin. With fewer it could hardly reject, and would dilute the rest.


class Pair(NamedTuple):
    """How often the target's events followed the source's within some lags, and how often they should."""

    source: str
    target: str
    shortest_lag: float
    longest_lag: float
    observed: int
    expected: float
    pvalue: float  # of this bin alone


def worst_pair(process: Process, paths: Paths, tick: float, seed: int) -> tuple[Pair | None, int]:
    """The pair and the bin of lags that fit worst, and the number of bins that were tested."""
    random, edges = np.random.default_rng(seed), _lag_edges(paths, tick)
    excitation = process.terms[process.terms.weights > 0]
    points = merge(event_points(paths), *_controls(process.baseline, excitation, paths, random))[0]
    excited = features(paths, points, excitation, np.zeros(len(excitation), int), 1)[:, 0]
    densities = np.maximum(process.baseline[points.targets] + excited, 1e-300)
    weights = link(*rates_at(process, paths, points)) / densities * ~points.observed
    order, starts = grouped(points.targets, paths.n_components)
    worst, largest, n_tests = None, (-np.inf, -np.inf), 0
    for target in range(paths.n_components):
        work.checkpoint()
        own = order[starts[target] : starts[target + 1]]
        if not weights[own].any():
            continue
        some = Points(*(field[own] for field in points))
        observed, expected, variance = _sums(paths, some, weights[own], edges, random)
        # Bursts of the source count an event several times, so the sums are scaled to a binomial's variance.
        pooled = observed / CONTROLS + expected
        dispersion = np.maximum(variance / np.maximum(pooled, 1e-300), 1)
        hits, misses = observed / dispersion, CONTROLS * expected / dispersion
        tested = (hits + misses >= FEWEST) & (edges[:-1, None] >= 2 * tick)
        if not tested.any():
            continue
        n_tests += int(tested.sum())
        # Half a count on each side gives the binomial's mid-p value, also for fractions of a count.
        share = 1 / (1 + CONTROLS)
        tails = betainc(hits + 0.5, misses + 0.5, share), betainc(misses + 0.5, hits + 0.5, 1 - share)
        pvalues = np.where(tested, 2 * np.minimum(*tails), np.inf)
        # Tiny p-values are all 0, and among those the largest deviation is the worst.
        deviations = np.abs(observed - expected) / np.sqrt(pooled * dispersion + 1e-300)
        cell = np.unravel_index(np.argmax(np.where(pvalues == pvalues.min(), deviations, -1)), tested.shape)
        if (-pvalues[cell], deviations[cell]) > largest:
            largest = -pvalues[cell], deviations[cell]
            lag_bin, source = cell
            worst = Pair(
                source=paths.components[source],
                target=paths.components[target],
                shortest_lag=float(edges[lag_bin]),
                longest_lag=float(edges[lag_bin + 1]),
                observed=round(observed[cell]),
                expected=float(expected[cell]),
                pvalue=float(pvalues[cell]),
            )
    return worst, n_tests


def _lag_edges(paths: Paths, tick: float) -> np.ndarray:
    """Bins that grow fourfold. On a coarse clock the first holds the blurred lags under two ticks."""
    edges = lag_bins(paths, 1, tick)[1::2]
    return np.unique(np.r_[0, 2 * tick, edges[edges > 3 * tick]])


def _controls(
    baseline: np.ndarray, excitation: Terms, paths: Paths, random: np.random.Generator
) -> list[Points]:
    """Poisson points for each target, at a rate in proportion to its baseline plus its excitation."""
    whole = paths.cut.recordings if paths.cut else paths
    order, starts = grouped(whole.kinds, paths.n_components)
    counts, clock = np.bincount(paths.kinds, minlength=paths.n_components), np.r_[0, paths.end_times.cumsum()]
    parts, recordings = [], whole.owners
    for target in np.flatnonzero(counts).tolist():
        terms = excitation[excitation.targets == target]
        of_all = terms.sources == POPULATION
        total = baseline[target] * clock[-1] + terms.weights @ np.where(
            of_all, paths.n_events, counts[terms.sources]
        )
        if not total:
            continue
        scale = CONTROLS * counts[target] / total
        moments = np.sort(random.uniform(0, clock[-1], random.poisson(scale * baseline[target] * clock[-1])))
        owners = np.searchsorted(clock[:-1], moments, side="right") - 1
        times = np.minimum(moments - clock[owners], paths.end_times[owners])
        parts.append(probes(owners, times, np.full(len(owners), target)))

        first = np.where(of_all, 0, starts[terms.sources])
        last = np.where(of_all, whole.n_events, starts[terms.sources + 1])
        term = np.repeat(np.arange(len(terms)), random.poisson(scale * terms.weights * (last - first)))
        parents = order[random.integers(first[term], last[term])]
        lags = terms.scales[term] * random.gamma((terms.rises / terms.falls)[term]) ** (1 / terms.falls[term])
        parts.append(on_paths(paths, recordings[parents], whole.times[parents] + lags, target))
    return parts


def _sums(
    paths: Paths, points: Points, weights: np.ndarray, edges: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For one target: Σ n over its events, ∫ n λ dt, and the variance of their difference, bins by sources.

    λ is scaled to the number of events, so that a wrong baseline is not blamed on a pair.
    """
    is_event, n_events = points.observed, points.observed.sum()
    weights = weights * n_events / weights.sum()
    # The variance is ∫ (n - mean)² λ dt, from events and controls together, plus the controls' noise.
    shares = np.where(is_event, 1 / CONTROLS, weights * (1 - 1 / CONTROLS) + weights**2)
    # A correlogram cannot sum n². With random signs, a batch's squared sum estimates its sum of squares.
    signed = random.choice([-1, 1], len(weights)) * np.sqrt(shares)
    rows = random.integers(BATCHES, size=len(weights)) + BATCHES * is_event
    sums = correlograms(paths, points, rows, 2 * BATCHES, np.c_[weights + is_event, signed], edges)
    expected, observed = sums[:BATCHES, 0].sum(axis=0), sums[BATCHES:, 0].sum(axis=0)
    centred = sums[:, 1] - np.bincount(rows, signed, 2 * BATCHES)[:, None, None] * expected / n_events
    return observed, expected, (centred**2).sum(axis=0)
