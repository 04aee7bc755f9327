"""The background's time course: where its knots go, and how far it may differ between targets and classes."""

import numpy as np
from scipy.special import chdtri

from hawkesviz.estimators.pooled.expansion import times
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import knot_weights

MAX_KNOTS = 40
VARIANCES = np.r_[0, np.geomspace(1e-4, 10, 26)]  # candidates for the spread of a log course
EVIDENCE = 5.0  # the log Bayes factor that a spread needs over none at all


def marginal_course(paths: Paths) -> tuple[np.ndarray, np.ndarray]:
    """Knots, and each component's course at them if there were no edges."""
    bins, size = int(np.clip(paths.n_events // 40, 4, 400)), paths.n_components
    edges = np.linspace(0, paths.end_times.max(), bins + 1)
    ends = np.sort(paths.end_times)
    below = np.searchsorted(ends, edges)
    exposure = np.diff(np.r_[0, ends.cumsum()][below] + edges * (len(ends) - below))
    cells = np.minimum((paths.times / edges[1]).astype(int), bins - 1) * size + paths.kinds
    counts = np.bincount(cells, minlength=bins * size).reshape(bins, size)
    # A few paths cannot tell a time course from chance bursts, so there are never more knots than paths.
    knots = edges[_bends(counts, exposure, min(MAX_KNOTS, len(paths), bins // 2))]
    hats = np.array([np.interp(edges[:-1] + edges[1] / 2, knots, hat) for hat in np.eye(len(knots))])

    def deconvolve(observed: np.ndarray, usual: np.ndarray, weight: float) -> np.ndarray:
        """EM for the rates at the knots, each with `weight` imagined events at the `usual` rate."""
        rates = usual
        for _ in range(50):
            shares = rates * ((observed / (rates @ hats)) @ hats.T)
            rates = (shares + weight) / (hats @ exposure + weight / usual)
        return rates

    totals = counts.sum(axis=0) + 1
    common = deconvolve(counts.sum(axis=1), np.full(len(knots), totals.sum() / ends.sum()), 0.5)
    return knots, normalised(deconvolve(counts.T, np.outer(totals / totals.sum(), common), 5), knots)


def _bends(counts: np.ndarray, exposure: np.ndarray, most: int) -> list[int]:
    """Bin edges, added one at a time, where the mean rate of all components or of each bends beyond noise."""
    bins, size = counts.shape
    # Scale each bin and component to unit Poisson noise, then pursue the residuals with hinge functions.
    pooled = counts.sum(axis=1)
    noise = np.sqrt(np.convolve(pooled + 1, [0.25, 0.5, 0.25], "same"))[:, None]
    shares = np.sqrt((counts.sum(axis=0) + 1) / (counts.sum() + size))
    residuals, steady = counts / noise / shares, exposure[:, None] / noise
    hinges = np.maximum(np.arange(bins)[:, None] + 0.5 - np.arange(bins), 0) * steady
    hinges /= np.linalg.norm(hinges, axis=0)
    direction, chosen = steady[:, 0], list[int]()
    while len(chosen) + 2 <= most:
        for column in (direction, hinges[:, 0].copy()) if len(chosen) == 1 else (direction,):
            unit = column / max(np.linalg.norm(column), 1e-9)
            residuals, hinges = (part - np.outer(unit, unit @ part) for part in (residuals, hinges))
        fits = hinges.T @ residuals / np.maximum(np.linalg.norm(hinges, axis=0), 1e-7)[:, None]
        gains = np.maximum((fits @ shares) ** 2 / chdtri(1, 1e-4), (fits**2).sum(axis=1) / chdtri(size, 1e-4))
        if gains.max() < 1:
            break
        chosen.append(int(gains.argmax()))
        direction = hinges[:, chosen[-1]]
    return sorted({0, *chosen, bins}) if chosen else [0]


def normalised(course: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return course / (course @ knot_weights(knots))[..., None]


def course_step(course: np.ndarray, score: np.ndarray, information: np.ndarray) -> np.ndarray:
    """The change in log courses (classes by targets by knots) that takes them to their posterior mean."""
    identity = np.eye(course.shape[-1])
    centring = identity - 1 / len(identity)  # a course's level is the baseline's business
    # Where a knot has no events the information is 0, and the curvature in its log is minus the score.
    information = centring @ (information + np.maximum(-score, 0)[..., None] * identity) @ centring
    logs = np.log(course) @ centring
    return np.clip(_pool(score + times(information, logs), information, logs) - logs, -1, 1)


def _pool(linear: np.ndarray, information: np.ndarray, current: np.ndarray) -> np.ndarray:
    """The posterior mean of courses x with log-likelihoods linear·x - ½ x·information·x.

    Courses along the first axis scatter around a parent, and so on upwards: classes around their target's
    course, targets around the common one, and that around a flat one. Each scatter is Gaussian with the
    variance that has the most evidence, which is 0 unless the data ask for more.
    """
    parent = current.mean(axis=0) if current.ndim > 1 else np.zeros_like(current)
    strengths, axes = np.linalg.eigh(information)
    strengths, project = np.maximum(strengths, 0), axes.swapaxes(-1, -2)
    pulls = times(project, linear)
    for _ in range(2):  # the variance depends on the parent, and the parent on the variance
        squares = (pulls - strengths * times(project, parent)) ** 2
        evidence = [
            (v * squares / (1 + v * strengths) - np.log1p(v * strengths)).sum() / 2 for v in VARIANCES
        ]
        variance = VARIANCES[np.argmax(evidence)] if max(evidence) > EVIDENCE else 0.0
        kept = 1 / (1 + variance * strengths)
        if current.ndim > 1:
            weights = (axes * (kept * strengths)[..., None, :]) @ project
            parent = _pool(times(axes, kept * pulls).sum(axis=0), weights.sum(axis=0), parent)
    return parent + times(axes, variance * kept * (pulls - strengths * times(project, parent)))
