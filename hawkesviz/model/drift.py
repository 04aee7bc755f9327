"""The level that a drifting background will have, which no fit can know beforehand.

A fitted drift saw the events on both sides of each moment, and says nothing beyond its last knot. So a
forecast does not read its level there. It measures the level in a recent window, and uses the fitted drift
only as a sample of how levels move. For a moment u drawn at random from that sample,

    level = measured level + (mean after u - mean over the window before u).

Nothing pulls the level back to its earlier mean, since a drift often leaves the range that the fit saw. Each
component takes the window that leaves the least error, that of counting included. All share u, so that those
which drifted together do so again.
"""

from dataclasses import replace

import numpy as np

from hawkesviz.events.paths import Paths
from hawkesviz.model.background import Background, Profile
from hawkesviz.model.kernels import NO_TERMS
from hawkesviz.model.likelihood import Process, traces
from hawkesviz.model.points import probes

MOMENTS = 1024  # at which the fitted drift is read: it has at most a few dozen bends
WINDOWS = 8  # each half as long as the one before
CLEAR = 4  # standard errors, which chance seldom gives in any of the windows


def separate(background: Background) -> tuple[Background, list[Profile]]:
    """What repeats in a background, and its profiles that do not."""
    drifts = [one for one in background.profiles if one.period is None and len(one.knots) > 1]
    if not drifts:
        return background, []
    return replace(background, profiles=tuple(one for one in background.profiles if one.period)), drifts


def levels(
    random: np.random.Generator,
    steady: Process,
    drifts: list[Profile],
    recent: Paths,
    gains: np.ndarray,
    horizon: float,
    n_samples: int,
) -> np.ndarray:
    """Samples by components, for the `horizon` after the end of `recent`. `steady` lacks the `drifts`."""
    span = max(one.knots[-1] for one in drifts)
    # Longer stretches would leave too few moments that have both a past and a future.
    windows = min(recent.end_times[0], span / 3) / 2 ** np.arange(WINDOWS)
    after, before = _means(drifts, span, min(horizon, span / 3), windows, recent.n_components)
    counts, expected, exposures = _recent_counts(steady, recent, windows)
    exposures = np.maximum(exposures * gains, 1e-30)

    changes = after - before  # windows by moments by components
    noise = (counts + expected + 1) / 2 / exposures**2  # the variance of a measured level
    found = 1 + (counts - expected) / exposures
    # A window is too long if the level has clearly fallen within it, as when a sensor stops. A sudden rise
    # is left to the edges, since it is more often a cascade that will pass.
    ceilings = np.minimum.accumulate((found + CLEAR * np.sqrt(noise))[::-1])[::-1]
    squared_errors = np.where(found > ceilings, np.inf, (changes**2).mean(axis=1) + noise)
    best, every = squared_errors.argmin(axis=0), np.arange(recent.n_components)
    measured = found[best, every]
    measuring = ((counts + 1) / exposures**2)[best, every]
    # The fit smoothed away the moves that were no larger than the noise of counting between two knots.
    spacing = span / max(len(one.knots) - 1 for one in drifts)
    unseen = noise[0] * windows[0] / max(spacing, horizon)

    moments = random.integers(len(after), size=n_samples)
    errors = random.normal(0, np.sqrt(measuring + unseen), (n_samples, len(every)))
    moved = np.maximum(measured + errors + changes[best, moments[:, None], every], 0)
    # A level that the fit saw is the better guess if the history is too short to tell it from those.
    fitted_error = after.var(axis=0) + (measured - after.mean(axis=0)) ** 2 / CLEAR**2
    return np.where(squared_errors[best, every] < fitted_error, moved, after[moments])


def _means(
    drifts: list[Profile], span: float, horizon: float, windows: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """The drift's mean after each moment, moments by components, and the same before it for each window."""
    values = np.ones((size, MOMENTS))
    for one in drifts:
        values = values * one.at((np.arange(MOMENTS) + 0.5) * span / MOMENTS)
    sums = np.pad(values.T.cumsum(axis=0), ((1, 0), (0, 0)))
    ahead, *backs = np.maximum(np.round(np.r_[horizon, windows] * MOMENTS / span).astype(int), 1)
    moments = np.arange(1, MOMENTS + 1 - ahead)
    firsts = np.maximum(moments - np.c_[backs], 0)
    return (sums[moments + ahead] - sums[moments]) / ahead, (sums[moments] - sums[firsts]) / (
        moments - firsts
    )[..., None]


def _recent_counts(
    steady: Process, recent: Paths, windows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Windows by components: the events, those expected at a level of 1, and the background's part."""
    size, times = recent.n_components, recent.end_times[0] - np.r_[0, windows]
    if not windows[0]:
        return np.zeros((WINDOWS, size)), np.zeros((WINDOWS, size)), np.zeros((WINDOWS, size))
    asked = probes(np.zeros(len(times) * size), times.repeat(size), np.tile(np.arange(size), len(times)))
    alone = steady._replace(background=replace(steady.background, gain_sd=0, own_gain_sd=0), terms=NO_TERMS)
    expected, exposures = (
        trace.compensators[recent.n_events :].reshape(-1, size)
        for trace in traces([steady, alone], recent, asked)
    )
    firsts = np.searchsorted(recent.times, times[1:], side="right")
    counts = np.array([np.bincount(recent.kinds[first:], minlength=size) for first in firsts])
    return counts, expected[0] - expected[1:], exposures[0] - exposures[1:]
