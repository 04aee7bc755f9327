"""The parameters of a fit, and the intensities that they give on one class's sample."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.pooled.sample import Sample
from hawkesviz.model.gains import Drive, drive
from hawkesviz.model.link import link, link_and_slopes, link_slope
from hawkesviz.model.points import Points

PART = 200_000  # points that a thread adds up at a time


class Parameters(NamedTuple):
    """Those of one class, or of all with the class as a first axis."""

    variances: np.ndarray  # of the two gains; the same in all classes
    rows: np.ndarray  # targets by (baseline, sizes of the kernels), padded with zeros
    values: np.ndarray  # targets by the knots of all factors of the background

    def of(self, code: int) -> "Parameters":
        return Parameters(self.variances, self.rows[code], self.values[code])


class Totals(NamedTuple):
    """For each target. With λ' the link's slope, and ρ the density of quadrature points:"""

    logs: np.ndarray  # Σ log λ over the events
    leverages: np.ndarray  # Σ (λ' / λ)² over them
    integrals: np.ndarray  # Σ λ / ρ over the quadrature points
    spans: np.ndarray  # Σ λ'^k / ρ over them, for k = 0 and 1
    squares: np.ndarray  # Σ λ'^k / ρ², for k = 0, 1 and 2


class State:
    def __init__(self, sample: Sample, parameters: Parameters) -> None:
        self.sample, self.parameters, self.baseline = sample, parameters, parameters.rows[:, 0].copy()
        self.shared, self.triggered = sample.features.weighted(sample.points.targets, parameters.rows[:, 1:])
        self.plain = sample.plain_rates(self.baseline, parameters.values)
        self.driven = self.drive(parameters.variances)
        self.background = self.driven.rates + self.shared

    def drive(self, variances: np.ndarray, scale: float = 1.0) -> Drive:
        """The background if the gains had these variances; see `drive` for the `scale`."""
        return drive(
            self.sample.timetable.nodes,
            self.sample.points,
            self.plain,
            self.shared + self.triggered,
            np.sqrt(variances[0]),
            np.sqrt(variances[1]),
            scale,
        )

    @cached_property
    def _totals(self) -> Totals:
        size = len(self.baseline)

        def of_part(first: int) -> Totals:
            part = slice(first, first + PART)
            totals = Totals._make([*np.zeros((3, size)), np.zeros((2, size)), np.zeros((3, size))])
            points = Points(*(field[part] for field in self.sample.points))
            _add_up(points, self.sample.densities[part], self.background[part], self.triggered[part], totals)
            return totals

        parts = work.parallel(of_part, range(0, len(self.triggered) + 1, PART))
        return Totals(*(np.sum(field, axis=0) for field in zip(*parts, strict=True)))

    @property
    def log_likelihoods(self) -> np.ndarray:
        """Each target's. Any quadrature points alone integrate λ, which will do to check a step."""
        linear = self.driven.totals.sum(axis=0) + np.vecdot(
            self.parameters.rows[:, 1:], self.sample.integrals
        )
        return self._totals.logs - np.where(self.sample.probed, self._totals.integrals, linear)

    def overstatement(self, target: int, slot: int) -> float:
        """How many times the curvature at an inhibition's size overstates the evidence that it exists.

        One that takes most of an excitation away has a sharp optimum, though removing it would cost little.
        """
        sample, own = self.sample, self.sample.points_of(target)
        removed = (
            -self.parameters.rows[target, 1 + slot]
            * sample.features.values[sample.features.starts[own] + slot]
        )
        background, triggered = self.background[own], self.triggered[own]
        rates, without = link(background, triggered) + 1e-150, link(background, triggered + removed) + 1e-150
        spans = 1 / (rates + sample.densities[own])
        divergence = spans @ (rates * np.log(rates / without) - rates + without)
        parabola = spans @ ((link_slope(background, triggered) * removed) ** 2 / rates) / 2
        return max((parabola + 0.1) / (divergence + 0.1), 1)

    @property
    def quadrature_noise(self) -> np.ndarray:
        """For each target, the variance of a score over what it would be if the integrals were exact."""
        if not self.sample.probed.any():
            return np.ones(len(self.baseline))
        spans, squares = self._totals.spans, self._totals.squares
        usual = spans[1] / (spans[0] + 1e-300)
        added = np.maximum(squares[2] - 2 * usual * squares[1] + usual**2 * squares[0], 0)
        return 1 + np.minimum(added / (self._totals.leverages + 1e-300), 10)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _add_up(
    points: Points, densities: np.ndarray, backgrounds: np.ndarray, triggered: np.ndarray, totals: Totals
) -> None:
    logs, leverages, integrals, spans, squares = totals
    observed = points.observed
    for point, target in enumerate(points.targets):
        rate, slope, _ = link_and_slopes(backgrounds[point], triggered[point])
        if observed[point]:
            logs[target] += np.log(rate + 1e-150)
            leverages[target] += (slope / (rate + 1e-150)) ** 2
        else:
            span = 1 / densities[point]
            integrals[target] += rate * span
            spans[0, target] += span
            spans[1, target] += slope * span
            squares[0, target] += span**2
            squares[1, target] += slope * span**2
            squares[2, target] += (slope * span) ** 2
