"""The variances of the two gains: the one that is common to a path, and each component's own."""

from collections.abc import Sequence

import numpy as np

from hawkesviz.events.paths import Paths

MAX_VARIANCE = 10.0


def first_variances(samples: Sequence[Paths]) -> np.ndarray:
    """From how the counts in the first third of a path go with those in its last, which edges hardly tie."""
    products, norms = np.zeros(2), np.full(2, 1e-300)  # over all pairs, and over each component with itself
    for paths in samples:
        thirds, size = (3 * paths.times / paths.end_times[paths.owners]).astype(int), paths.n_components
        cells, shares = paths.owners * size + paths.kinds, paths.end_times / paths.end_times.sum()
        counts = [
            np.bincount(cells[thirds == third], minlength=len(paths) * size).reshape(-1, size)
            for third in (0, 2)
        ]
        expected = [np.outer(shares, own.sum(axis=0)) for own in counts]
        for sums, (early, late) in ((products, np.subtract(counts, expected)), (norms, expected)):
            sums += early.sum(axis=1) @ late.sum(axis=1), (early * late).sum()
    between = norms[0] - norms[1]  # It is 0 if only one component has events.
    common = max(
        (products[0] - products[1]) / between if between > 1e-9 * norms[0] else products[0] / norms[0], 0
    )
    return np.clip([common, (products[1] / norms[1] - common) / (1 + common)], 0, MAX_VARIANCE)


def variance_step(
    variances: np.ndarray, score: np.ndarray, information: np.ndarray, events: float, size: int
) -> np.ndarray:
    """A Newton step. A path has so many `events`, of `size` components.

    A gain is dropped if it is within two standard errors of none, unless it dwarfs the Poisson noise: a few
    long paths show that surely, though they cannot measure it well. Own gains must also show by one standard
    error in each component. Fainter ones could not pass for edges, whereas faint edges do pass for them.
    """
    information = information + 1e-6 * np.eye(2)
    aim = np.clip(variances + np.linalg.solve(information, score), variances / 10, MAX_VARIANCE)
    kept = (aim**2 * information.diagonal() >= [4, max(4, size)]) | (aim * events / [1, size] > 10)
    step = -variances * ~kept
    step[kept] = np.linalg.solve(information[np.ix_(kept, kept)], (score - information @ step)[kept])
    return (
        np.clip(variances + step, kept * variances / 10, np.minimum(2 * variances + 0.2, MAX_VARIANCE))
        - variances
    )
