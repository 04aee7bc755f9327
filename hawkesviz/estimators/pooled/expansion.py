"""One class's log-likelihood to second order, in the parameters of each target.

With g = ∂λ/∂parameters,

    gradient = Σ_events g / λ - ∫ g dt,        information = Σ_events g gᵀ / λ².

An inhibition may leave no events to measure it by. So where the kernels add up to one, the information
is Σ g gᵀ / (λ (λ + ρ)) over events and quadrature points of density ρ, which has the same mean.
In the knots a component's own gain is left out of g, whose integral is then exact. The gradient still has
mean 0. In the baseline g allows for how that gain makes up for a change.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.pooled.sample import LULL, Features
from hawkesviz.estimators.pooled.state import Parameters, State
from hawkesviz.model.link import link_and_slopes
from hawkesviz.model.points import Points
from hawkesviz.model.timetable import Positions

NUDGE = 1e-6  # for the derivatives in the gains' variances
# Silence has no greatest likelihood: a kernel could deepen for ever, and leave no information on its shape.
# So where it silences its target, this share of the events that it prevents counts as having happened.
LEAK = 0.03
N_GAINS = 2  # the common one and a component's own


class Layout(NamedTuple):
    """Where a target's parameters lie in a gradient. Those of the knots are the logs of their values."""

    gains: slice
    row: slice
    knots: slice

    @classmethod
    def of(cls, parameters: Parameters) -> "Layout":
        end = N_GAINS + parameters.rows.shape[-1]
        return cls(slice(N_GAINS), slice(N_GAINS, end), slice(end, end + parameters.values.shape[-1]))


class Expansion(NamedTuple):
    gradient: np.ndarray  # targets by parameters
    information: np.ndarray
    cubes: np.ndarray  # the information's diagonal with one more factor |g| / λ, which measures the skew

    def size_of(self, step: np.ndarray) -> np.ndarray:
        """For each target, the log-likelihood that such a step from the maximum would cost."""
        return np.abs(np.vecdot(step, apply(self.information, step))) / 2

    def slope_after(self, step: np.ndarray) -> np.ndarray:
        return self.gradient - apply(self.information, step)


class Along(NamedTuple):
    """At each point."""

    background: np.ndarray
    unprompted: np.ndarray  # that without shared activity, and without the component's own gain
    triggered: np.ndarray
    by_baseline: np.ndarray  # the slope of the background
    by_variance: np.ndarray  # and that in the variances: points by gains
    densities: np.ndarray
    lulls: np.ndarray  # of each target: a background below this is too thin for the link's bend to matter


class Sums(NamedTuple):
    """Targets by parameters. With d the slope of b or of u, so that g = d × the link's slope:"""

    at_events: np.ndarray  # Σ g / λ
    plain: np.ndarray  # Σ d / ρ over quadrature points
    linked: np.ndarray  # Σ g / ρ over them
    cubes: np.ndarray
    information: np.ndarray


def expand(state: State, free_gains: np.ndarray) -> Expansion:
    sample, parameters, baseline, driven = state.sample, state.parameters, state.baseline, state.driven
    layout, timetable, triggered = Layout.of(parameters), sample.timetable, state.triggered
    size, width = len(baseline), layout.knots.stop

    by_variance, integrals = np.zeros((len(triggered), N_GAINS)), np.zeros((size, width))
    for gain in np.flatnonzero(free_gains):
        wider = state.drive(parameters.variances + NUDGE * np.eye(N_GAINS)[gain])
        by_variance[:, gain] = (wider.rates - driven.rates) / NUDGE
        integrals[:, gain] = (wider.totals - driven.totals).sum(axis=0) / NUDGE
    expected = driven.exposures[:, None] * state.plain.at_places
    by_level, totals = driven.rates, driven.totals
    if parameters.variances[1] > 0:
        higher = state.drive(parameters.variances, scale=1 + NUDGE)
        by_level, totals = (higher.rates - driven.rates) / NUDGE, (higher.totals - driven.totals) / NUDGE
    integrals[:, layout.row] = np.c_[totals.sum(axis=0) / baseline, sample.integrals]
    integrals[:, layout.knots] = _by_knot(timetable.places, parameters.values, expected)

    sums = Sums._make([*np.zeros((4, size, width)), np.zeros((size, width, width))])
    along = Along(
        state.background,
        driven.rates / driven.own_gains,
        triggered,
        by_level / baseline[sample.points.targets],
        by_variance,
        sample.densities,
        LULL / 10 * baseline,
    )
    # Neighbouring targets share lines of the cache, so each thread takes a run of them with as many points.
    passed, n_parts = np.cumsum(sample.counts), min(work.available_threads(), size)
    parts = (passed - sample.counts / 2) * n_parts // (passed[-1] + 1)

    def add(part: int) -> None:
        own = np.flatnonzero((parts == part)[sample.points.targets])
        _accumulate(own, sample.points, sample.positions, sample.features, along, parameters.values, sums)

    work.parallel(add, range(n_parts))
    slopes = mean_slopes(sums.linked, sums.plain, integrals, 1.0)
    slopes[:, layout.gains] = 1
    gradient = sums.at_events - sums.linked - (integrals - sums.plain) * slopes
    gradient[:, layout.row] += (
        LEAK * np.minimum(integrals, 0)[:, layout.row] * (1 - slopes[:, layout.row]) ** 4
    )
    information = sums.information + np.tril(sums.information, -1).swapaxes(1, 2)

    # Each factor keeps its mean of 1, so raising one knot lowers them all.
    first = layout.knots.start
    for factor in timetable.factors:
        own = slice(first, first + len(factor.knots))
        shares = (
            parameters.values[:, own.start - layout.knots.start :][:, : len(factor.knots)]
            * factor.knot_weights
        )
        gradient[:, own] -= shares * gradient[:, own].sum(axis=1, keepdims=True)
        information[:, own] -= shares[:, :, None] * information[:, own].sum(axis=1, keepdims=True)
        information[:, :, own] -= shares[:, None] * information[:, :, own].sum(axis=2, keepdims=True)
        first = own.stop
    noise = state.quadrature_noise[:, None]
    return Expansion(gradient / noise, information / noise[..., None], sums.cubes / noise)


def mean_slopes(
    linked: np.ndarray, plain: np.ndarray, integrals: np.ndarray, usual: np.ndarray | float
) -> np.ndarray:
    """The link's mean slope along features, by quadrature; the `usual` one where few points fell on them."""
    missed = np.maximum(np.abs(integrals) - 2 * np.abs(plain), 0) + 1e-300
    return (np.abs(linked) + missed * usual) / (np.abs(plain) + missed)


def _by_knot(places: Positions, values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Share the `expected` events, places by targets, among the knots of each factor: targets by knots."""
    totals, firsts = np.zeros(values.size), np.arange(len(values)) * values.shape[1]
    for before, after, along in zip(*(field.T for field in places), strict=True):
        left, right = values.T[before] * (1 - along[:, None]), values.T[after] * along[:, None]
        scaled = expected / (left + right)
        for knots, part in ((before, left), (after, right)):
            totals += np.bincount((knots[:, None] + firsts).ravel(), (scaled * part).ravel(), values.size)
    return totals.reshape(values.shape)


def apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each matrix of a stack times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _accumulate(
    chosen: np.ndarray,
    points: Points,
    positions: Positions,
    features: Features,
    along: Along,
    values: np.ndarray,
    sums: Sums,
) -> None:
    """Fill in `sums`; of the information only the lower triangle."""
    at_events, plain, linked, cubes, information = sums
    backgrounds, unprompted, triggered, by_baseline, by_variance, densities, lulls = along
    befores, afters, shares = positions
    feature_values, starts, widths, n_shared = features
    width, n_factors = at_events.shape[1], shares.shape[1]
    first_knot = width - values.shape[1]
    # Of a point: the parameters that it bears on, and its d and g in them.
    room = width + 2 * n_factors
    columns, inner, outer = np.empty(room, np.uint64), np.empty(room), np.empty(room)
    for point in chosen:
        target, density = points.targets[point], densities[point]
        rate, by_triggered, by_background = link_and_slopes(backgrounds[point], triggered[point])
        background, dense = unprompted[point], N_GAINS + 1 + widths[target]
        inner[0], inner[1], inner[2] = by_variance[point, 0], by_variance[point, 1], by_baseline[point]
        for column in range(dense):
            columns[column] = column
            if column > N_GAINS:
                inner[column] = feature_values[starts[point] + column - N_GAINS - 1]
            outer[column] = inner[column] * (by_triggered if column > N_GAINS + n_shared else by_background)
        count = dense
        for factor in range(n_factors):
            before, after = befores[point, factor], afters[point, factor]
            right = shares[point, factor] * values[target, after]
            right /= right + (1 - shares[point, factor]) * values[target, before]
            columns[count], inner[count] = first_knot + before, background * (1 - right)
            columns[count + 1], inner[count + 1] = first_knot + after, background * right
            outer[count], outer[count + 1] = inner[count] * by_background, inner[count + 1] * by_background
            count += 1 if before == after else 2
        inverse = 1 / (rate + 1e-150)
        matrix = information[target]
        if triggered[point] < 0:
            weight = inverse / (rate + density) * backgrounds[point] / (backgrounds[point] + lulls[target])
        else:
            weight = inverse**2 if points.observed[point] else 0.0
        for entry in range(count):
            if inner[entry] == 0:  # as most are, with sharp delays or under renewal
                continue
            column, scaled = columns[entry], outer[entry] * weight
            if points.observed[point]:
                at_events[target, column] += outer[entry] * inverse
            else:
                plain[target, column] += inner[entry] / density
                linked[target, column] += outer[entry] / density
            cubes[target, column] += scaled * outer[entry] * abs(outer[entry]) * inverse
            for other in range(min(entry + 1, dense)):
                matrix[column, other] += scaled * outer[other]
            for other in range(dense, entry + 1):
                matrix[max(column, columns[other]), min(column, columns[other])] += scaled * outer[other]
