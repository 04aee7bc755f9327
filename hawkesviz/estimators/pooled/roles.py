"""Which kernels are edges, which are shared activity, and which a common cause would explain as well."""

from typing import NamedTuple

import numpy as np

from hawkesviz.estimators.pooled.posterior import Posterior

ALIKE = 3.9  # Two kernels have the same time scale if their median lags are within this factor.
FAINT = 4.5  # the z-score that an edge needs if it looks like the shared activity, whose tails are heavy
LASTING = 0.1  # the share of a path that the median lag of a kernel must span to pass for a gain


class Roles(NamedTuple):
    """Masks over the candidates."""

    shared: np.ndarray
    common_cause: np.ndarray


def roles_of(posterior: Posterior) -> Roles:
    kernels, dictionary = posterior.candidates, posterior.dictionary
    if posterior.renewal:  # One actor's steps share nothing, and have no other cause.
        return Roles(*np.zeros((2, len(kernels)), bool))
    (targets, sources), lags = kernels.pairs, dictionary.medians[kernels.shapes]
    loops, population = targets == sources, kernels.of_population
    likely = (kernels.probabilities.max(axis=1) > 0.5) & (kernels.signs > 0) & ~population
    by_pair: dict[tuple[int, int], list[int]] = {}
    for index in np.flatnonzero(likely):
        by_pair.setdefault((targets[index], sources[index]), []).append(int(index))

    def matched(into: np.ndarray, out_of: np.ndarray, eligible: np.ndarray) -> np.ndarray:
        """For each eligible kernel, whether that other pair has an eligible one at the same time scale."""
        result = np.zeros(len(kernels), bool)
        for index in np.flatnonzero(eligible):
            others = [other for other in by_pair.get((into[index], out_of[index]), []) if eligible[other]]
            result[index] = (np.abs(np.log(lags[others] / lags[index])) < np.log(ALIKE)).any()
        return result

    octaves = np.abs(np.log(dictionary.medians[dictionary.bank] / lags[:, None])).argmin(axis=1)

    def z_scores(into: np.ndarray, out_of: np.ndarray) -> np.ndarray:
        pulls, information = (
            part[:, into, out_of, octaves].sum(axis=0) for part in posterior.search.survey.bank
        )
        return pulls / np.sqrt(information)

    forward, backward = z_scores(targets, sources), z_scores(sources, targets)
    # Against the spread of the bulk of the pairs
    clear = np.where(
        kernels.main, _own_z_scores(posterior), forward / np.sqrt(kernels.inflation.mean(axis=1))
    )
    mutual = likely & ~loops & (backward > np.maximum(forward / 3, 2))

    slow_lag, shared = posterior.search.shared.slow_lag, population.copy()
    briefest = (
        max(2 * posterior.search.survey.tick, dictionary.edges[1]) if posterior.search.survey.tick else 0
    )
    # An edge within two ticks of a coarse clock may be only the reverse edge's events, put out of order.
    # So may a slower one that does not show beyond the first tick, which the screening has muted.
    for index in np.flatnonzero(likely & ~loops & (lags < ALIKE * briefest)):
        reverse = lags[by_pair.get((sources[index], targets[index]), [])]
        within = lags[index] < briefest and (reverse > ALIKE * lags[index]).any()
        shared[index] = within or (len(reverse) > 0 and clear[index] < FAINT)
    activity = population & (lags > briefest)  # Within a tick it follows only the events that were swapped.
    if activity.any():
        # Shared activity ties some pairs more than the null allows for, but not by much, and either both ways
        # or at its own time scales. What is slower than it and mutual, or slow outright, is more of the same.
        own = np.log(lags[activity])
        nearby = np.log(lags) > own.min() - np.log(ALIKE) / 2
        shared |= likely & ~loops & (mutual | nearby) & (clear < FAINT)
        if not dictionary.fixed:
            typical = np.exp(np.average(own, weights=kernels.sizes[activity].mean(axis=1)))
            # A hidden cause that ties two components clearly also ties each to itself.
            looped = matched(targets, targets, likely) | matched(sources, sources, likely)
            shared |= (mutual & (lags > typical) & (looped | (clear < 2 * FAINT))) | (lags > slow_lag)
    if not dictionary.fixed:
        shared |= (lags > slow_lag) & (clear < FAINT)  # Any slight drift would give as much.
        # Slow activity that only two components share ties them both ways, and each to itself.
        slow = likely & (lags > slow_lag / ALIKE)
        looped = matched(targets, targets, slow) | matched(sources, sources, slow)
        together = mutual & looped & (lags > slow_lag)
        shared |= together | (loops & slow & np.isin(targets, targets[together]))
        shared |= (lags > slow_lag) & posterior.search.uneven[targets]  # a jump that knots have not quite met
        if posterior.parameters.variances[1] > 0:  # a gain that the Gamma laws have not quite followed
            shared |= lags > LASTING * posterior.durations.sum() / sum(map(len, posterior.paths))

    at_once = likely & ~shared & (dictionary.parts.rises[dictionary.starts[kernels.shapes]] < 2)
    return Roles(shared, matched(sources, targets, at_once) & ~loops)


def _own_z_scores(posterior: Posterior) -> np.ndarray:
    """Of each kernel's pair under its likeliest shape, less what the choice of that shape has gained."""
    screen, kernels = posterior.screen, posterior.candidates
    squares = screen.slopes.sum(axis=0) ** 2 / (screen.curvatures.sum(axis=0) + 1e-300)
    z_scores = np.sqrt(np.maximum(squares + 2 * screen.log_occam.sum(axis=0), 0))
    return z_scores[screen.shortlist.places[kernels.pairs]] * ~kernels.of_population
