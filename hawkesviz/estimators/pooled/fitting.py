"""From paths to a posterior: the choices that come before its rounds can settle."""

from dataclasses import replace

import numpy as np

from hawkesviz.estimators.pooled.knots import choose_background
from hawkesviz.estimators.pooled.posterior import FRESH_ROUNDS, MAX_ROUNDS, Posterior
from hawkesviz.estimators.pooled.renewal import MARGIN, renewal_log_likelihood
from hawkesviz.estimators.pooled.sample import GOLDEN
from hawkesviz.estimators.wiring import Knowledge
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import CONSTANT
from hawkesviz.model.hawkes import as_seen

MAX_PAIRS = 12_000_000  # classes × components². What is kept of each pair then takes about 4 GB.


def check_size(n_classes: int, size: int) -> None:
    if n_classes * size**2 > MAX_PAIRS:
        limit = int(np.sqrt(MAX_PAIRS / n_classes))
        raise ValueError(
            f"With {n_classes} classes the recommended estimator's limit is {limit} "
            f"components, and there are {size}. Use fewer, or the paper's method."
        )


def fit_posterior(
    paths: Paths, codes: np.ndarray, decay: float | None, tick: float, knowledge: Knowledge
) -> Posterior:
    """The `Posterior` in which effects add up, unless that under renewal is far likelier."""
    paths = as_seen(paths, None, renewal=False)
    if knowledge.inputs.any():
        background = choose_background(_without_responses(paths, decay, tick, knowledge), codes)
    else:
        background = choose_background(paths, codes)
    posterior = Posterior(paths, codes, decay, tick, knowledge, background)
    posterior.iterate(FRESH_ROUNDS)
    if decay is None and renewal_log_likelihood(paths) > posterior.log_likelihood + MARGIN * paths.n_events:
        posterior = Posterior(as_seen(paths, None, renewal=True), codes, decay, tick, knowledge, background)
    posterior.iterate(MAX_ROUNDS)
    return posterior


def _without_responses(paths: Paths, decay: float | None, tick: float, knowledge: Knowledge) -> Paths:
    """`paths` less the inputs' events, and less each other event by the chance that an input caused it.

    A stimulus often comes at the same time in every trial. The response is then its edge, and not a course.
    """
    from_inputs = knowledge._replace(allowed=knowledge.allowed & knowledge.inputs)
    trial = Posterior(paths, np.zeros(len(paths), int), decay, tick, from_inputs, CONSTANT)
    trial.search.shared.allowed[:] = False
    trial.iterate(FRESH_ROUNDS)
    (state,), observed = trial.states, trial.samples[0].points.observed
    chances = np.zeros(paths.n_events)
    scored = (paths.times > 0) | (paths.cut is not None)
    chances[scored] = (state.triggered / (state.background + np.abs(state.triggered)))[observed]
    kept = (np.arange(paths.n_events) * GOLDEN[0] % 1 >= chances) & ~knowledge.inputs[paths.kinds]
    return replace(paths, **paths.event_fields(kept), offsets=np.r_[0, kept.cumsum()][paths.offsets])
