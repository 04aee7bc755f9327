"""A quick sparse fit by likelihood: keep the sources that a score test finds, then run EM on those."""

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.design import Design
from hawkesviz.estimators.fista import FLOOR

THRESHOLD = 2.5  # of a source's score, in standard deviations
ITERATIONS = 20


def screened_fit(design: Design, background: np.ndarray, exposure: np.ndarray) -> tuple[np.ndarray, float]:
    """Each target's (baseline, edges), and the log-likelihood that the edges add beyond what chance would.

    `background` multiplies the baseline at each event, and `exposure` is its integral for each target.
    """
    rows, integrals = np.zeros((design.size, 1 + design.size)), design.integrals.sum(axis=0)

    def fit(target: int) -> float:
        events = design.events(target)
        rate = max(len(events), FLOOR) / exposure[target]
        return _fit_row(
            design.at(events), background[events], rate, exposure[target], integrals, rows[target]
        )

    return rows, sum(work.parallel(fit, range(design.size)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fit_row(
    block: np.ndarray,
    background: np.ndarray,
    rate: float,
    exposure: float,
    integrals: np.ndarray,
    row: np.ndarray,
) -> float:
    count, size = block.shape
    scores, information = -integrals, np.zeros(size)
    for event in range(count):
        inverse = 1 / (rate * background[event])
        for source in range(size):
            scores[source] += block[event, source] * inverse
            information[source] += (block[event, source] * inverse) ** 2
    used = np.flatnonzero((scores > THRESHOLD * np.sqrt(information)) & (integrals > 0))
    row[0] = rate
    if not len(used):
        return 0.0
    features = np.empty((len(used), count))
    for event in range(count):
        for cause in range(len(used)):
            features[cause, event] = block[event, used[cause]] / background[event]
    weights = scores[used] / information[used]  # each source's own Newton step, then scaled to fit together
    weights *= min(1.0, 0.5 * count / (weights * integrals[used]).sum())
    baseline, rates = rate - (weights * integrals[used]).sum() / exposure, np.empty(count)
    for iteration in range(ITERATIONS + 1):
        rates[:] = baseline
        for cause, weight in enumerate(weights):
            for event in range(count):
                rates[event] += weight * features[cause, event]
        if iteration == ITERATIONS:
            break
        # Share each event among its possible causes, and set each coefficient to its share.
        for event in range(count):
            rates[event] = 1 / rates[event]
        for cause in range(len(used)):
            share = 0.0
            for event in range(count):
                share += features[cause, event] * rates[event]
            weights[cause] *= share / integrals[used[cause]]
        baseline = max(baseline * rates.sum(), FLOOR) / exposure
    row[0], row[used + 1] = baseline, weights
    # EM keeps the expected number of events at the observed one, so the compensators cancel.
    chance = np.minimum(weights**2 * information[used], THRESHOLD**2).sum() / 2
    return np.log(rates / rate).sum() - chance
