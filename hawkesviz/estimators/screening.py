"""A quick sparse fit by likelihood: keep the sources that a score test finds, then run EM on those."""

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.design import Design
from hawkesviz.estimators.fista import FLOOR

THRESHOLD = 2.5  # of a source's score, in standard deviations
ITERATIONS = 20


def screened_gain(design: Design, allowed: np.ndarray) -> float:
    """The log-likelihood that `allowed` edges add to constant rates, beyond what chance would."""
    integrals, exposure = design.integrals.sum(axis=0), design.paths.end_times.sum()

    def fit(target: int) -> float:
        events = design.events(target)
        rate = max(len(events), FLOOR) / exposure
        return _row_gain(design.at(events), rate, exposure, integrals, allowed[target])

    return sum(work.parallel(fit, range(design.size)))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _row_gain(
    block: np.ndarray,
    rate: float,
    exposure: float,
    integrals: np.ndarray,
    allowed: np.ndarray,
) -> float:
    count, size = block.shape
    scores, information = -integrals, np.zeros(size)
    inverse = 1 / rate
    for event in range(count):
        for source in range(size):
            scores[source] += block[event, source] * inverse
            information[source] += (block[event, source] * inverse) ** 2
    used = np.flatnonzero((scores > THRESHOLD * np.sqrt(information)) & (integrals > 0) & allowed)
    if not len(used):
        return 0.0
    features = np.empty((len(used), count))
    for event in range(count):
        for cause in range(len(used)):
            features[cause, event] = block[event, used[cause]]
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
    # EM keeps the expected number of events at the observed one, so the compensators cancel.
    chance = np.minimum(weights**2 * information[used], THRESHOLD**2).sum() / 2
    return np.log(rates / rate).sum() - chance
