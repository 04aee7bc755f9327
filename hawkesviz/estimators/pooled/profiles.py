"""How far a factor of the background may differ between targets and classes."""

from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.pooled.expansion import Expansion, Layout, apply
from hawkesviz.model.background import Background

VARIANCES = np.r_[0, np.geomspace(1e-4, 0.2, 14)]  # candidates for the spread of a log value
DISTINCT, FREE = 0.15, 10.0  # variances of a log value
# A class's deviation, in units of the variance: each knot's own part, and a part that lasts for a share of
# the span. That one may be wide, since neighbouring knots measure it together.
ABRUPT, SMOOTH, LASTING = 0.2, 5.0, 0.25
TAIL_DEGREES = 3.0  # of freedom, of the Student law of those deviations
FLAT = 0.01  # the range of a factor's values
EVIDENCE = 5.0  # the log Bayes factor that a spread needs over none at all
COMMON_EVIDENCE = 8.0  # and that of the common profile, whose knots were put where noise is largest too


class Factor(NamedTuple):
    knots: slice  # among those of all factors
    root: np.ndarray  # of the covariance between knots of a class's deviation

    @classmethod
    def of(cls, background: Background, n_classes: int) -> list["Factor"]:
        """A class responds for a while, so its deviations at nearby knots go together."""
        factors, first = [], 0
        for profile in background.factors:
            count, span = len(profile.knots), profile.period or profile.knots[-1]
            covariance = np.eye(count)
            if n_classes > 1 and count > 1:
                apart = np.abs(profile.knots[:, None] - profile.knots)
                if profile.period:
                    apart = np.minimum(apart, span - apart)
                covariance = ABRUPT * covariance + SMOOTH * np.exp(-apart / (LASTING * span))
            factors.append(cls(slice(first, first + count), np.linalg.cholesky(covariance)))
            first += count
        return factors


class Curvature(NamedTuple):
    """The information on profiles, with the axes along which it and their prior covariance are diagonal."""

    information: np.ndarray
    strengths: np.ndarray
    axes: np.ndarray
    loadings: np.ndarray  # the information times the axes

    @classmethod
    def of(cls, information: np.ndarray, root: np.ndarray) -> "Curvature":
        """The prior covariance is a multiple of `root` rootᵀ."""
        strengths, axes = np.linalg.eigh(root.T @ information @ root)
        axes = root @ axes
        return cls(information, np.maximum(strengths, 0), axes, information @ axes)


class KnotSteps:
    """Steps in the `factors` from one `expansion` at these `values`."""

    def __init__(self, expansion: Expansion, values: np.ndarray, factors: list[Factor]) -> None:
        self.expansion, self.values = expansion, values
        self.first = expansion.gradient.shape[-1] - values.shape[-1]
        # A factor that the edges have made flat stays so.
        self.factors = [
            (own, self._curvature(own, root))
            for own, root in factors
            if own.stop > own.start + 1 and np.ptp(values[..., own]) > FLAT
        ]

    def after(self, step: np.ndarray, freed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """After a `step` in the rest: the relative change of each factor in turn, and its prior variance.

        Factors whose knots are `freed` have the variance FREE, whatever the evidence.
        """
        step, variances = step.copy(), np.zeros(self.values.shape[-1])
        step[..., self.first :] = 0
        for own, curvature in self.factors:
            score = self.expansion.slope_after(step)[..., self._columns(own)]
            step[..., self._columns(own)], variances[own] = _profile_step(
                self.values[..., own], score, curvature, bool(freed[own].any())
            )
        return step[..., self.first :], variances

    def _columns(self, knots: slice) -> slice:
        return slice(self.first + knots.start, self.first + knots.stop)

    def _curvature(self, knots: slice, root: np.ndarray) -> Curvature:
        columns, identity = self._columns(knots), np.eye(len(root))
        centring = identity - 1 / len(identity)  # a factor's level is the baseline's business

        def of_class(code: int) -> Curvature:
            # At a knot with no events the information is 0, and the curvature in its log is minus the score.
            empty = np.maximum(-self.expansion.gradient[code, :, columns], 0)[..., None] * identity
            information = self.expansion.information[code, :, columns, columns] + empty
            return Curvature.of(centring @ information @ centring, root)

        return Curvature(*map(np.array, zip(*work.parallel(of_class, range(len(self.values))), strict=True)))


def without_knots(expansion: Expansion, layout: Layout, step: np.ndarray, variances: np.ndarray) -> Expansion:
    """The rows' likelihood after a `step` in the knots, with each target's own part integrated out."""
    row, free, information = layout.row, layout.knots.start + np.flatnonzero(variances), expansion.information
    precision = information[..., free[:, None], free] + np.diag(1 / variances[variances > 0])
    cross = information[..., free, :][..., row]
    explained = cross.swapaxes(-1, -2) @ np.linalg.solve(precision, cross)
    return Expansion(
        expansion.slope_after(step)[..., row],
        information[..., row, row] - explained,
        expansion.cubes[..., row],
    )


def _profile_step(
    values: np.ndarray, score: np.ndarray, curvature: Curvature, free: bool
) -> tuple[np.ndarray, float]:
    """The change that takes a factor's log values, classes by targets by knots, to their posterior mean.

    With it comes the variance by which one target's values may differ from those of the others.
    """
    information, logs = curvature.information, np.log(values)
    logs -= logs.mean(axis=-1, keepdims=True)
    means, variance = _pool(score + apply(information, logs), curvature, logs, free)
    # The likelihood does not see the level, so the step leaves that of the well-measured knots alone.
    change, weights = means - logs, values * np.einsum("...ii->...i", information).sum(axis=(0, 1)) + 1e-300
    change -= (np.vecdot(change, weights) / weights.sum(axis=-1))[..., None]
    return np.clip(change, -0.7, 1), variance


def _pool(
    linear: np.ndarray, curvature: Curvature, current: np.ndarray, free: bool = False
) -> tuple[np.ndarray, float]:
    """The posterior mean of profiles x with log-likelihoods linear·x - ½ x·information·x.

    Profiles along the first axis scatter around a parent, and so on upwards: classes around their target's
    profile, targets around the common one, and that around a flat one. Each scatter is Gaussian with the
    variance that has the most evidence, which is 0 unless the data ask for more. The first has the
    covariance of the `curvature` times that, and in the others knots are independent.
    """
    parent = current.mean(axis=0) if current.ndim > 1 else np.zeros_like(current)
    information, strengths, axes, loadings = curvature
    pulls, inherited, variance = apply(axes.swapaxes(-1, -2), linear), 0.0, np.nan
    needed = EVIDENCE if current.ndim > 1 else COMMON_EVIDENCE
    for _ in range(2):  # the variance depends on the parent, and the parent on the variance
        squares = (pulls - apply(loadings.swapaxes(-1, -2), parent)) ** 2
        evidence = _evidence(squares.ravel(), strengths.ravel())
        last, variance = variance, VARIANCES[evidence.argmax()] if evidence.max() > needed else 0.0
        # Profiles that differ this much are left almost free: shrinking their peaks would leave those to
        # edges.
        variance = FREE if free or variance > DISTINCT else variance
        if variance == last:
            break
        spreads = variance / (1 + variance * strengths)  # of the posterior, along the axes
        if current.ndim == 3 and len(current) > 1 and 0 < variance < FREE:
            spreads = _heavy_tailed(variance, squares, strengths)
        if current.ndim > 1:
            left = information - (loadings * spreads[..., None, :]) @ loadings.swapaxes(-1, -2)
            pull = linear - apply(loadings, spreads * pulls)
            above = Curvature.of(left.sum(axis=0), np.eye(left.shape[-1]))
            parent, inherited = _pool(pull.sum(axis=0), above, parent)
    means = parent + apply(axes, spreads * (pulls - apply(loadings.swapaxes(-1, -2), parent)))
    of_all_targets = current.ndim == 2 and len(current) > 1
    return means, variance if of_all_targets else variance + inherited


def _heavy_tailed(variance: float, squares: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """The posterior variances if each profile has a variance of its own around that one, by MacKay's updates.

    A few components respond strongly to a few classes, and those are what tells the classes apart.
    """
    own = np.full((*squares.shape[:-1], 1), variance)
    for _ in range(4):
        spreads = own / (1 + own * strengths)
        deviation, measured = np.vecdot(spreads**2, squares), np.vecdot(spreads, strengths)
        own = ((TAIL_DEGREES * variance + deviation) / (TAIL_DEGREES + measured))[..., None]
    return own / (1 + own * strengths)


@njit(cache=True, nogil=True, fastmath=True)
def _evidence(squares: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """The log Bayes factor of each of the `VARIANCES`, from the squared pulls and the information."""
    evidence = np.zeros(len(VARIANCES))
    for index, variance in enumerate(VARIANCES):
        widening = 1 + variance * strengths
        evidence[index] = (variance * squares / widening - np.log(widening)).sum() / 2
    return evidence
