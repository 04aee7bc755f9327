"""One class's log-likelihood to second order, in each target's coefficients and the shared parameters."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import drive, knot_weights
from hawkesviz.model.design import Design

NUDGE = 1e-6  # for the derivatives in the gain's variance and in log β


@dataclass(frozen=True)
class Shared:
    """What is common to all classes and targets."""

    knots: np.ndarray
    variance: float  # of the gain
    decay: float


def expand(
    paths: Paths, rows: np.ndarray, course: np.ndarray, shared: Shared, free_decay: bool
) -> tuple[np.ndarray, ...]:
    """For each target at `rows` of (baseline, edges): the gradient, the information matrix, Σ_events (x/λ)³,
    and the slope in log β of each edge's information.

    The parameters are the row, the gain's variance, log β, and the log of the course at each knot with the
    course's mean held at 1. With x = ∂λ/∂parameters, the gradient is Σ_events x/λ - ∫ x dt and the
    information is Σ_events x xᵀ/λ².
    """
    baseline, adjacency = rows[:, 0], rows[:, 1:]
    design = Design(paths, shared.decay)
    triggered = design.triggered(adjacency[None])[0]
    rates = baseline[:, None] * course
    driven, wider = (
        drive(paths, shared.knots, rates, np.sqrt(shared.variance + more), triggered) for more in (0, NUDGE)
    )
    faster = Design(paths, shared.decay * np.exp(NUDGE)) if free_decay else design
    sooner = faster.triggered(adjacency[None])[0] if free_decay else triggered
    slopes = (wider.rates - driven.rates) / NUDGE, (sooner - triggered) / NUDGE

    exposure, shares = driven.exposures.sum(axis=0), course * knot_weights(shared.knots)
    integrals = np.c_[
        course @ exposure,
        np.tile(design.integrals.sum(axis=0), (len(rows), 1)),
        rates @ (wider.exposures - driven.exposures).sum(axis=0) / NUDGE,
        adjacency @ (faster.integrals - design.integrals).sum(axis=0) / NUDGE,
        rates * exposure - (rates @ exposure)[:, None] * shares,
    ]
    gradient, information = -integrals, np.zeros(integrals.shape + integrals.shape[1:])
    cubes, sharpening = np.zeros_like(gradient), np.zeros_like(adjacency)
    along = paths.times, driven.rates, triggered, *slopes, shared.knots

    def add(target: int) -> None:
        for events, block in design.blocks(target):
            own = baseline[target], course[target], shares[target]
            scores = _scores(events, block, *along, *own, gradient[target], cubes[target])
            information[target] += scores.T @ scores
            if free_decay:
                nudged = faster.at(events) / (driven.rates[events] + sooner[events])[:, None]
                before = scores[:, 1 : design.size + 1]
                sharpening[target] += 2 * np.einsum("el,el->l", before, nudged - before) / NUDGE

    work.parallel(add, range(len(rows)))
    return gradient, information, cubes, sharpening


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each matrix of a stack times its vector."""
    return (matrices @ vectors[..., None])[..., 0]


@njit(cache=True, nogil=True, error_model="numpy")
def _scores(
    events: np.ndarray,
    block: np.ndarray,
    moments: np.ndarray,
    background: np.ndarray,
    triggered: np.ndarray,
    by_variance: np.ndarray,
    by_decay: np.ndarray,
    knots: np.ndarray,
    baseline: float,
    course: np.ndarray,
    shares: np.ndarray,
    total: np.ndarray,
    cubes: np.ndarray,
) -> np.ndarray:
    """x/λ at the events, which is also added to `total`, and its cube to `cubes`."""
    size = block.shape[1]
    scores = np.empty((len(events), size + 3 + len(knots)))
    for row, event in enumerate(events):
        inverse = 1 / (background[event] + triggered[event])
        chance = background[event] * inverse
        scores[row, 0] = chance / baseline
        for source in range(size):
            scores[row, 1 + source] = block[row, source] * inverse
        scores[row, size + 1], scores[row, size + 2] = by_variance[event] * inverse, by_decay[event] * inverse
        for knot in range(len(knots)):
            scores[row, size + 3 + knot] = -chance * shares[knot]
        knot, right = 0, 0.0
        if len(knots) > 1:
            for inner in range(1, len(knots) - 1):
                knot += knots[inner] <= moments[event]
            along = min((moments[event] - knots[knot]) / (knots[knot + 1] - knots[knot]), 1.0)
            right = along * course[knot + 1] / (along * course[knot + 1] + (1 - along) * course[knot])
            scores[row, size + 4 + knot] += chance * right
        scores[row, size + 3 + knot] += chance * (1 - right)
        for column in range(len(total)):
            total[column] += scores[row, column]
            cubes[column] += scores[row, column] ** 3
    return scores
