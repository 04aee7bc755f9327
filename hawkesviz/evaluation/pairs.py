"""Residual cross-correlograms: does a target follow a source, at some lag, more or less than a model says?

Let n(t) count a source's events in a bin of lags before t. Under the true model, Σ n over the target's events
has the mean ∫ n λ dt. That integral is taken over control points, which are drawn about as densely as λ.
An event is then like any control point, so the events' share of the two sums is nearly binomial.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from hawkesviz import work
from hawkesviz.evaluation.controls import CONTROLS, draw_controls
from hawkesviz.evaluation.lagged import Weighted, lagged_sums
from hawkesviz.events.paths import Paths
from hawkesviz.model.correlogram import lag_bins
from hawkesviz.model.features import features
from hawkesviz.model.likelihood import Process, rates_at
from hawkesviz.model.link import link
from hawkesviz.model.points import Points, event_points, grouped, history, merge

MOST_CONTROLS = 4_000_000  # More are taken for a part of the targets at a time, to save memory.
GROUP = 8  # Targets that share a pass over the events. With more, their sums leave the processor's cache.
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


class Finding(NamedTuple):
    """The worst bin of one target."""

    pair: Pair
    deviation: float  # in standard deviations. Tiny p-values are all 0, and this ranks those.
    n_tests: int


def worst_pair(process: Process, paths: Paths, tick: float, seed: int) -> tuple[Pair | None, int]:
    """The pair and the bin of lags that fit worst, and the number of bins that were tested."""
    random, edges = np.random.default_rng(seed), _lag_edges(paths, tick)
    targets = np.flatnonzero(process.explained & (np.bincount(paths.kinds, minlength=paths.n_components) > 0))
    sections = np.array_split(targets, min(1 + CONTROLS * paths.n_events // MOST_CONTROLS, CONTROLS))
    findings = []
    for index, section in enumerate(sections):
        with work.step("Testing the pairs", index, len(sections)):
            findings += _test_targets(paths, *_weighted_points(process, paths, section, random), edges, tick)
    if not findings:
        return None, 0
    worst = min(findings, key=lambda finding: (finding.pair.pvalue, -finding.deviation))
    return worst.pair, sum(finding.n_tests for finding in findings)


def _weighted_points(
    process: Process, paths: Paths, targets: np.ndarray, random: np.random.Generator
) -> tuple[Points, np.ndarray]:
    """The events and the controls of some targets, and each control's part of ∫ λ dt.

    λ is scaled to the number of events, so that a wrong baseline is not blamed on a pair.
    """
    size, excitation = paths.n_components, process.terms[process.terms.weights > 0]
    controls = draw_controls(process.baseline, excitation, paths, targets, random)
    # Only a gain needs the events of the other targets, which it follows.
    needed = np.isin(paths.kinds, targets) | process.background.has_gains
    points = merge(Points(*(field[needed] for field in event_points(paths))), controls)[0]
    excited = features(paths, points, excitation, np.zeros(len(excitation), int), 1)[:, 0]
    densities = np.maximum(process.baseline[points.targets] + excited, 1e-300)
    weights = link(*rates_at(process, paths, points)) / densities * ~points.observed
    totals = np.bincount(points.targets, weights, size)
    scales = np.bincount(paths.kinds, minlength=size) / np.where(totals > 0, totals, np.inf)
    return points, weights * scales[points.targets]


def _test_targets(
    paths: Paths, points: Points, weights: np.ndarray, edges: np.ndarray, tick: float
) -> list[Finding]:
    """Each target whose controls have any weight."""
    size, past = paths.n_components, history(paths, points)
    # The variance is ∫ (n - mean)² λ dt, from events and controls together, plus the controls' noise.
    shares = np.where(points.observed, 1 / CONTROLS, weights * (1 - 1 / CONTROLS) + weights**2)
    n_events, total_shares = (np.bincount(points.targets, values, size) for values in (weights, shares))
    weighted = Weighted(points.targets % GROUP, points.observed * 1.0, weights, shares)
    order, starts = grouped((points.targets // GROUP).take(past.order), size // GROUP + 1)
    targets = np.flatnonzero(n_events)

    def test(group: int) -> list[Finding]:
        own = past._replace(order=past.order[order[starts[group] : starts[group + 1]]])
        sums, findings = lagged_sums(own, weighted, edges, GROUP, size), []
        for target in targets[targets // GROUP == group]:
            observed, expected, linear, squares = (field[target % GROUP] for field in sums)
            mean = expected / n_events[target]
            variance = squares - 2 * mean * linear + mean**2 * total_shares[target]
            if finding := _worst_bin(paths.components, target, observed, expected, variance, edges, tick):
                findings.append(finding)
        return findings

    return list(chain(*work.parallel(test, np.unique(targets // GROUP).tolist(), "Testing the pairs")))


def _worst_bin(
    names: list[str],
    target: int,
    observed: np.ndarray,
    expected: np.ndarray,
    variance: np.ndarray,
    edges: np.ndarray,
    tick: float,
) -> Finding | None:
    """From Σ n over the target's events, ∫ n λ dt, and the variance of their difference: bins by sources."""
    # Bursts of the source count an event several times, so the sums are scaled to a binomial's variance.
    pooled = observed / CONTROLS + expected
    dispersion = np.maximum(variance / np.maximum(pooled, 1e-300), 1)
    hits, misses = observed / dispersion, CONTROLS * expected / dispersion
    tested = (hits + misses >= FEWEST) & (edges[:-1, None] >= 2 * tick)
    if not tested.any():
        return None
    # Half a count on each side gives the binomial's mid-p value, also for fractions of a count.
    hits, misses, share = hits[tested] + 0.5, misses[tested] + 0.5, 1 / (1 + CONTROLS)
    pvalues = np.full(tested.shape, np.inf)
    high = hits > share * (hits + misses)
    tails = betainc(*np.where(high, [hits, misses], [misses, hits]), np.where(high, share, 1 - share))
    pvalues[tested] = 2 * np.minimum(tails, 1 - tails)
    deviations = np.abs(observed - expected) / np.sqrt(pooled * dispersion + 1e-300)
    cell = np.unravel_index(np.argmax(np.where(pvalues == pvalues.min(), deviations, -1)), tested.shape)
    lag_bin, source = cell
    pair = Pair(
        source=names[source],
        target=names[target],
        shortest_lag=float(edges[lag_bin]),
        longest_lag=float(edges[lag_bin + 1]),
        observed=round(observed[cell]),
        expected=float(expected[cell]),
        pvalue=float(pvalues[cell]),
    )
    return Finding(pair, float(deviations[cell]), int(tested.sum()))


def _lag_edges(paths: Paths, tick: float) -> np.ndarray:
    """Bins that grow fourfold. On a coarse clock the first holds the blurred lags under two ticks."""
    edges = lag_bins(paths, 1, tick)[1::2]
    return np.unique(np.r_[0, 2 * tick, edges[edges > 3 * tick]])
