"""What the model leaves unexplained between each pair, as a quadratic log-likelihood in each bin of lags.

Adding e to the kernel over one bin changes the log-likelihood by about score × e - information × e² / 2.
The information is two thirds the expected one and one third the observed one, which makes that parabola's
peak as high as the Poisson likelihood's even when the counts are small.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.pooled.expansion import mean_slopes
from hawkesviz.estimators.pooled.sample import LULL
from hawkesviz.estimators.pooled.state import State
from hawkesviz.events.paths import Paths
from hawkesviz.model.correlogram import exposures, listed_correlograms
from hawkesviz.model.link import link_and_slopes
from hawkesviz.model.points import Points, history


class Residuals(NamedTuple):
    """Pairs by bins, after any axis for the classes."""

    scores: np.ndarray
    information: np.ndarray
    expected_information: np.ndarray

    @classmethod
    def stack(cls, by_class: Sequence["Residuals"], units: np.ndarray) -> "Residuals":
        """With the class as a first axis, and for kernels in each pair's `units`."""
        arrays = [np.array(parts) for parts in zip(*by_class, strict=True)]
        for array, power in zip(arrays, (1, 2, 2), strict=True):
            array *= units[:, None] ** power
        return cls(*arrays)


class Sources(NamedTuple):
    """What does not depend on the model: sources by bins."""

    exposures: np.ndarray
    clustering: np.ndarray  # the variance of a feature, over that for a Poisson source; at least 1

    @classmethod
    def of(cls, paths: Paths, edges: np.ndarray) -> "Sources":
        size, lags = paths.n_components, edges[1:]
        if paths.renewal:  # Only one event counts at a time.
            return cls(exposures(paths, edges).T, np.ones((size, len(lags))))
        counts = np.bincount(paths.kinds, minlength=size)
        # Windows of twice the lag see the clusters that an exponential with that mean would.
        widths = 2 * lags[0] * 2.0 ** np.arange(np.log2(lags[-1] / lags[0]) + 0.99)
        clock = np.r_[0, paths.end_times.cumsum()]
        widths = clock[-1] / np.ceil(
            clock[-1] / np.minimum(widths, min(paths.end_times.max(), clock[-1] / 16)) - 1e-6
        )
        times = paths.times + clock[paths.owners]
        sums = work.parallel(lambda width: _allan_sums(times, paths.kinds, size, width), widths)
        factors = np.transpose(sums) / (counts[:, None] + 1)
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


class Unexplained:
    """One class's points, weighted so that their correlograms give the `Residuals` of a `state`."""

    def __init__(self, state: State) -> None:
        sample = state.sample
        points, paths, size = sample.points, sample.paths, sample.paths.n_components
        self.duration, self.probed, self.noise = paths.end_times.sum(), sample.probed, state.quadrature_noise
        # In a lull one event would outweigh all the others, so there the weights are capped.
        floors = LULL * np.bincount(paths.kinds, minlength=size) / self.duration * sample.probed
        self.weights = _weights(points, sample.densities, state.background, state.triggered, floors)
        # Each target has a row for its events, and then one for its quadrature points.
        self.past, self.rows = history(paths, points), points.targets + size * ~points.observed
        totals = np.array([np.bincount(self.rows, column, 2 * size) for column in self.weights.T]) + 1e-150
        self.at_events, self.at_probes = totals[:, :size], totals[:, size:]

    def between(
        self,
        targets: np.ndarray,
        listed: np.ndarray,
        sources: Sources,
        edges: np.ndarray,
        peaks: np.ndarray | None = None,
    ) -> Residuals:
        """For the `listed` pairs, a mask of the `targets` by all sources, in the bins between `edges`.

        `peaks` are their excitatory kernels in those bins.
        """
        size, probed = len(self.probed), self.probed[targets]
        rows = np.full(2 * size, -1, np.int32)
        rows[np.r_[targets, size + targets[probed]]] = np.arange(len(targets) + probed.sum())
        both = np.r_[listed, listed[probed]]
        sums = listed_correlograms(self.past, rows[self.rows], self.weights, edges, both)

        row, source = np.nonzero(listed)
        target, quadrature = targets[row, None], probed[row]
        (observed, squares), (linked, plain) = sums[:, : len(row)], sums[:, len(row) :]
        leverages, squared_leverages = self.at_events[:, target]
        usual = np.divide(*self.at_probes[:, target])  # the link's mean slope
        expected, clustering = sources.exposures[source], sources.clustering[source]
        expected[quadrature] *= mean_slopes(linked, plain, expected[quadrature], usual[quadrature])
        # The baseline is free, so what a constant rate would explain is taken out.
        scores = observed - expected - (leverages - usual * self.duration) / squared_leverages * squares
        # Σ n (λ'/λ)² ought to be Σ n λ'/λ times a mean of λ'/λ. The few events at low rates that would
        # dominate that mean may not have happened, so three are assumed.
        overall = squared_leverages / leverages
        leverage = (squares + 3 * overall**2) / (observed + 3 * overall)
        if peaks is not None:
            leverage = np.minimum(
                leverage, 1 / (peaks + 1e-300)
            )  # The rate is at least the pair's own kernel.
            # Clustering blurs a kernel's size more than its shape, which is all that is asked of one here.
            clustering[peaks.any(axis=1)] **= 0.5
        clustering /= self.noise[target]
        fisher = expected * leverage * clustering
        return Residuals(scores / self.noise[target], (2 * fisher + squares * clustering) / 3, fisher)


@njit(cache=True, nogil=True, error_model="numpy")
def _weights(
    points: Points, densities: np.ndarray, backgrounds: np.ndarray, triggered: np.ndarray, floors: np.ndarray
) -> np.ndarray:
    """An event weighs λ'/λ and its square; a quadrature point λ'/ρ and 1/ρ. Points by those two."""
    weights, observed = np.empty((len(densities), 2)), points.observed
    for point, target in enumerate(points.targets):
        rate, slope, _ = link_and_slopes(backgrounds[point], triggered[point])
        slope /= max(floors[target] / (backgrounds[point] + max(triggered[point], 0.0) + 1e-150), 1.0)
        if observed[point]:
            weights[point, 0] = slope / (rate + 1e-150)
            weights[point, 1] = weights[point, 0] ** 2
        else:
            weights[point, 0], weights[point, 1] = slope / densities[point], 1 / densities[point]
    return weights


@njit(cache=True, nogil=True)
def _allan_sums(times: np.ndarray, kinds: np.ndarray, size: int, width: float) -> np.ndarray:
    """Half the sum of squared differences between neighbouring windows' counts. Drift hardly moves it."""
    windows, counts, earlier, sums = np.full(size, -9), np.zeros(size), np.zeros(size), np.zeros(size)
    for time, source in zip(times, kinds):  # noqa: B905  Numba's zip takes no keywords.
        window = int(time / width * (1 - 1e-12))
        if window != windows[source]:
            earlier[source] = counts[source] if window == windows[source] + 1 else 0.0
            windows[source], counts[source] = window, 0.0
        sums[source] += 2 * counts[source] + 1 - earlier[source]
        counts[source] += 1
    # The first and the last window have only one neighbour.
    first = np.bincount(kinds[: np.searchsorted(times, width)], minlength=size)
    return sums - (first**2 + counts**2 * (windows == windows.max())) / 2
