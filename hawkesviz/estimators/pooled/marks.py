"""The slope by which a mark scales its event's effect. It is the same for all edges and classes.

With d the derivative of the kernels' sum u in the slope, the score is Σ_events d λ'/λ - ∫ d λ' dt. The
weights of the edges would follow a new slope, so the Newton step also lets b and u change in scale.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hawkesviz.estimators.pooled.state import State
from hawkesviz.model.features import features, total_integrals
from hawkesviz.model.kernels import Terms
from hawkesviz.model.link import link, link_slope
from hawkesviz.model.marks import Marks

EVIDENT = 3.0  # the standard errors from 0 that a slope needs, or else marks have no effect
STRIDE = 3.0  # the most that one step changes the log strength of any event, within which Newton's holds


class SlopeStep(NamedTuple):
    marks: Marks
    gain: float  # the log-likelihood that it promises


def slope_step(marks: Marks, states: Sequence[State], edges: Sequence[Terms]) -> SlopeStep:
    """`edges` are the kernels from components, in the class of each of the `states`."""
    parts = [_expand(marks, state, own) for state, own in zip(states, edges, strict=True)]
    score, information = np.sum(parts, axis=0)
    if information <= 0:
        return SlopeStep(marks, 0.0)
    aim = marks.slope + score / information
    if aim**2 * information < EVIDENT**2:
        aim = 0.0
    longest = STRIDE / np.abs(marks.values - marks.values.mean()).max()
    change = float(np.clip(aim - marks.slope, -longest, longest))
    return SlopeStep(replace(marks, slope=marks.slope + change), (aim - marks.slope) ** 2 * information / 2)


def _expand(marks: Marks, state: State, edges: Terms) -> tuple[float, float]:
    """One class's score and information in the slope, with the scales of b and u at their best."""
    if not len(edges):
        return 0.0, 0.0
    sample = state.sample
    points, tilted = sample.points, sample.paths.weighted(marks.derivatives)
    derivatives = features(tilted, points, edges, np.zeros(len(edges), int), 1)[:, 0]
    rates, slopes = link(state.background, state.triggered), link_slope(state.background, state.triggered)
    observed, probes = points.observed, ~points.observed

    # The integral is exact but for what inhibition takes away, which the quadrature points measure.
    spans = derivatives[probes] / sample.densities[probes]
    integral = total_integrals(tilted, edges).sum() - spans @ (1 - slopes[probes])
    leverages = (slopes / (rates + 1e-150))[observed]
    by_slope, by_scale = derivatives[observed] * leverages, state.triggered[observed] * leverages
    # Scaling b and u together scales λ, so that direction is a column of ones.
    others = np.c_[np.ones(len(by_scale)), by_scale]
    unexplained = by_slope - others @ np.linalg.lstsq(others, by_slope)[0]
    return by_slope.sum() - integral, unexplained @ unexplained
