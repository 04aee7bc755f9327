"""What the model leaves unexplained between each pair, as a quadratic log-likelihood in each bin of lags.

Adding e to the kernel over one bin changes the log-likelihood by about score × e - information × e² / 2.
The information is two thirds the expected one and one third the observed one, which makes that parabola's
peak as high as the Poisson likelihood's even when the counts are small.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz.estimators.pooled.expansion import mean_slopes
from hawkesviz.estimators.pooled.sample import LULL
from hawkesviz.estimators.pooled.state import State
from hawkesviz.events.paths import Paths
from hawkesviz.model.correlogram import correlograms, exposures
from hawkesviz.model.link import link, link_slope


class Residuals(NamedTuple):
    """Targets by sources by bins, after any axis for the classes."""

    scores: np.ndarray
    information: np.ndarray
    expected_information: np.ndarray


class Sources(NamedTuple):
    """What does not depend on the model: sources by bins."""

    exposures: np.ndarray
    clustering: np.ndarray  # the variance of a feature, over that for a Poisson source; at least 1

    @classmethod
    def of(cls, paths: Paths, edges: np.ndarray) -> "Sources":
        size, lags = paths.n_components, edges[1:]
        counts = np.bincount(paths.kinds, minlength=size)
        # Windows of twice the lag see the clusters that an exponential with that mean would.
        widths = 2 * lags[0] * 2.0 ** np.arange(np.log2(lags[-1] / lags[0]) + 0.99)
        clock = np.r_[0, paths.end_times.cumsum()]
        widths = clock[-1] / np.ceil(
            clock[-1] / np.minimum(widths, min(paths.end_times.max(), clock[-1] / 16)) - 1e-6
        )
        factors = _allan_factors(paths.times + clock[paths.owners], paths.kinds, size, widths) / (
            counts[:, None] + 1
        )
        steps = np.log2(lags / lags[0])
        clustering = np.array([np.interp(steps, np.arange(len(widths)), own) for own in factors])
        # A path starts with no history, so its features rise at first.
        rising = (
            counts[:, None]
            / clock[-1]
            * np.minimum(lags, clock[-1] / len(paths) / 2) ** 2
            * len(paths)
            / clock[-1]
        )
        return cls(exposures(paths, edges).T, np.maximum(clustering, 1) + rising * (paths.cut is None))


def residuals(state: State, sources: Sources, edges: np.ndarray, peaks: np.ndarray) -> Residuals:
    """`peaks` are the excitatory kernels in the bins between `edges`: targets by sources by bins."""
    sample = state.sample
    points, size = sample.points, sample.paths.n_components
    slopes = link_slope(state.background, state.triggered)
    # In a lull one event would outweigh all the others, so there the weights are capped.
    floors = (
        LULL * np.bincount(sample.paths.kinds, minlength=size) / sample.paths.end_times.sum() * sample.probed
    )
    slopes /= np.maximum(
        floors[points.targets] / (state.background + np.maximum(state.triggered, 0) + 1e-150), 1
    )
    leverages = slopes / (link(state.background, state.triggered) + 1e-150)
    # An event weighs λ'/λ and its square; a quadrature point λ'/ρ and 1/ρ.
    with np.errstate(divide="ignore"):
        spans = 1 / sample.densities
    weights = np.where(
        points.observed[:, None],
        np.column_stack([leverages, leverages**2]),
        np.column_stack([slopes * spans, spans]),
    )
    rows, n_rows = points.targets + size * ~points.observed, size * (1 + sample.probed.any())
    sums = correlograms(sample.paths, points, rows, n_rows, weights, edges).swapaxes(2, 3)
    totals = (
        np.array([np.bincount(rows, column, 2 * size) for column in weights.T]).T[..., None, None] + 1e-150
    )

    observed, squares, expected = sums[:size, 0], sums[:size, 1], sources.exposures
    usual = totals[size:, 0] / totals[size:, 1]  # the link's mean slope
    if sample.probed.any():
        expected = expected * mean_slopes(sums[size:, 0], sums[size:, 1], expected, usual)
    # The baseline is free, so what a constant rate would explain is taken out.
    constant = totals[:size, 0] - usual * sample.paths.end_times.sum()
    scores = observed - expected - constant * squares / totals[:size, 1]
    # Σ n (λ'/λ)² ought to be Σ n λ'/λ times a mean of λ'/λ. The few events at low rates that would dominate
    # that mean may not have happened, so three are assumed; but the rate is at least the pair's own kernel.
    overall = totals[:size, 1] / totals[:size, 0]
    leverage = np.minimum((squares + 3 * overall**2) / (observed + 3 * overall), 1 / (peaks + 1e-300))
    noise = state.quadrature_noise[:, None, None]
    # Clustering blurs a kernel's size more than its shape, which is all that is asked of a kernel in the
    # model.
    clustering = np.where(peaks.any(axis=-1, keepdims=True), np.sqrt(sources.clustering), sources.clustering)
    fisher = expected * leverage * clustering / noise
    return Residuals(scores / noise, (2 * fisher + squares * clustering / noise) / 3, fisher)


@njit(cache=True, nogil=True)
def _allan_factors(times: np.ndarray, kinds: np.ndarray, size: int, widths: np.ndarray) -> np.ndarray:
    """Half the sum of squared differences between neighbouring windows' counts. Drift hardly moves it."""
    sums = np.zeros((size, len(widths)))
    for index, width in enumerate(widths):
        windows, counts, earlier = np.full(size, -9), np.zeros(size), np.zeros(size)
        for time, source in zip(times, kinds):  # noqa: B905  Numba's zip takes no keywords.
            window = int(time / width * (1 - 1e-12))
            if window != windows[source]:
                earlier[source] = counts[source] if window == windows[source] + 1 else 0.0
                windows[source], counts[source] = window, 0.0
            sums[source, index] += 2 * counts[source] + 1 - earlier[source]
            counts[source] += 1
        # The first and the last window have only one neighbour.
        first = np.bincount(kinds[: np.searchsorted(times, width)], minlength=size)
        sums[:, index] -= (first**2 + counts**2 * (windows == windows.max())) / 2
    return sums
