"""The fit: expand the likelihood, propagate, move the background and the decay, and again."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from hawkesviz import work
from hawkesviz.estimators.decay import choose_decay
from hawkesviz.estimators.pooled.course import course_step, marginal_course, normalised
from hawkesviz.estimators.pooled.expansion import Shared, expand, times
from hawkesviz.estimators.pooled.propagation import Propagation
from hawkesviz.estimators.screening import screened_fit
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import Background, drive
from hawkesviz.model.design import Design
from hawkesviz.model.hawkes import HawkesModel

ROUNDS = 8  # at least; up to three times as many while the estimate still moves
SWEEPS = 5  # in a round
MAX_VARIANCE = 10.0  # of the gain
MAX_NUMBERS = 140_000_000  # classes × components³: the size of the information matrices


class Posterior:
    """The posterior of each class's network. `codes` are the paths' classes; a `decay` of None is estimated.

    `rows` holds the posterior means of (baseline, edges), classes by targets.
    """

    def __init__(self, paths: Paths, codes: np.ndarray, decay: float | None) -> None:
        n_classes, self.components, self.unit = int(codes.max()) + 1, paths.components, paths.time_unit
        if n_classes * paths.n_components**3 > MAX_NUMBERS:
            raise ValueError(
                f"With {n_classes} class{'es' * (n_classes > 1)} the recommended estimator's limit is "
                f"{int(np.cbrt(MAX_NUMBERS / n_classes))} components, and there are {paths.n_components}. "
                "Use fewer, or the paper's method."
            )
        settled = 0.1 * n_classes * paths.n_components
        samples = [paths[codes == code] for code in range(n_classes)]
        with work.step("Fitting the networks", 0, ROUNDS + 1):
            self._start(paths, samples, decay)
        for index in range(3 * ROUNDS):
            with work.step("Fitting the networks", min(index + 1, ROUNDS), ROUNDS + 1):
                if (
                    self._round(samples, free_decay=decay is None, learn=True) < settled
                    and index + 1 >= ROUNDS
                ):
                    break

    def refitted(self, paths: Paths, codes: np.ndarray) -> "Posterior":
        """Nearly the fit to some of the training paths: one more round on them, under the same prior."""
        other = copy(self)
        other.propagation, other._stride, other._last = copy(self.propagation), 1.0, (0.0, np.zeros(1))
        other._round([paths[codes == code] for code in range(len(self.rows))], free_decay=False, learn=False)
        return other

    def model(self, rows: np.ndarray, course: np.ndarray) -> HawkesModel:
        gain_sd, background = np.sqrt(self.shared.variance), None
        if np.ptp(self.course) > 1e-6:
            background = Background(self.shared.knots, course, gain_sd)
        elif gain_sd:
            background = Background(gain_sd=gain_sd)
        return HawkesModel(rows[:, 0], rows[:, 1:], self.shared.decay, background, self.components, self.unit)

    def models(self, rows: np.ndarray) -> list[HawkesModel]:
        """A model a class, with `rows` over that class's background."""
        return list(map(self.model, rows, self.course))

    def _start(self, paths: Paths, samples: Sequence[Paths], decay: float | None) -> None:
        """Let the background explain all that it can, and look for edges in what is left."""
        (knots, course), variance = marginal_course(paths), _overdispersion(samples)
        self.counts = np.array([sample.counts().sum(axis=0) for sample in samples])
        self.durations = np.array([sample.end_times.sum() for sample in samples])

        def background(some: Paths) -> tuple[np.ndarray, np.ndarray]:
            rates = (some.counts().sum(axis=0) + 0.1) / some.end_times.sum()
            driven = drive(some, knots, rates[:, None] * course, np.sqrt(variance), np.zeros(some.n_events))
            return driven.rates / rates[some.kinds], course @ driven.exposures.sum(axis=0)

        decay = decay or choose_decay(samples, background)
        self.rows = np.array([screened_fit(Design(some, decay), *background(some))[0] for some in samples])
        self.course, self.shared = np.tile(course, (len(samples), 1, 1)), Shared(knots, variance, decay)
        self.propagation = Propagation(self.rows, self.counts, self.durations, decay)
        self._stride = 1.0
        self._last: tuple[float, np.ndarray] = 0.0, np.zeros(1)

    def _round(self, samples: Sequence[Paths], free_decay: bool, learn: bool) -> float:
        """Gives the size of the move, as a log-likelihood."""
        classes = zip(samples, self.rows, self.course, strict=True)
        parts = work.parallel(lambda own: expand(*own, self.shared, free_decay), classes)
        gradient, information, cubes, sharpening = map(np.array, zip(*parts, strict=True))
        del parts
        row, rest = slice(self.rows.shape[-1]), slice(self.rows.shape[-1], None)
        expansion = [
            np.ascontiguousarray(a) for a in (gradient[..., row], information[..., row, row], cubes[..., row])
        ]
        for _ in range(SWEEPS):
            mean = self.propagation.sweep(self.rows, *expansion, learn=learn)

        # A Newton step in the other parameters, allowing for how each row would respond to it.
        cross = information[..., rest, row]
        response = self.propagation.covariance @ cross.swapaxes(-1, -2)
        score = gradient[..., rest] - times(cross, mean - self.rows)
        # Uncertain edges cost likelihood, the more so the sharper the kernel. Their means would hide that.
        variances = self.propagation.edges.moments()[1].reshape(sharpening.shape)
        score[..., 1] -= np.vecdot(sharpening, variances) / 2
        reduced = information[..., rest, rest] - cross @ response
        change = np.zeros_like(score)
        if learn:
            change[..., :2] = self._shared_step(score[..., :2].sum((0, 1)), reduced[..., :2, :2].sum((0, 1)))
        score -= times(reduced, change)
        change[..., 2:] = course_step(self.course, score[..., 2:], reduced[..., 2:, 2:])
        mean = np.maximum(mean - times(response, change), mean / 2)
        mean[..., 0] = np.maximum(mean[..., 0], self.rows[..., 0] / 3)  # the expansion holds only so far
        return self._move(np.concatenate([mean - self.rows, change], axis=-1), information)

    def _shared_step(self, score: np.ndarray, information: np.ndarray) -> np.ndarray:
        """The change in the gain's variance and in log β. A gain within noise of none is dropped."""
        information = information + np.diag([1e-6, 10])  # without edges nothing would hold β still
        before = self.shared.variance
        variance = np.clip(before + np.linalg.solve(information, score)[0], before / 10, MAX_VARIANCE)
        change = variance * (variance**2 * information[0, 0] >= 4) - before
        return np.array(
            [change, np.clip((score[1] - information[0, 1] * change) / information[1, 1], -0.5, 0.5)]
        )

    def _move(self, step: np.ndarray, information: np.ndarray) -> float:
        """Take a step in `expand`'s parameters; gives its size as a log-likelihood."""
        pull = times(information, step)
        size, last_size, last_step = float((step * pull).sum() / 2), *self._last
        # The expansion leaves out how the expected gains would follow, so steps can swing to and fro.
        if (last_step * pull).sum() < -max(2.0, last_size / 2):
            self._stride /= 2
        self._last, step = (size, step), self._stride * step
        width = self.rows.shape[-1]
        self.rows = self.rows + step[..., :width]
        self.course = normalised(self.course * np.exp(step[..., width + 2 :]), self.shared.knots)
        variance, faster = step[0, 0, width : width + 2]
        self.shared = Shared(
            self.shared.knots, self.shared.variance + variance, self.shared.decay * np.exp(faster)
        )
        return size * self._stride**2


def _overdispersion(samples: Sequence[Paths]) -> float:
    """The gain's variance if it were all that makes the paths' totals vary more than Poisson counts."""
    excess, squares = 0.0, 1e-300
    for sample in samples:
        expected = sample.end_times * sample.n_events / sample.end_times.sum()
        excess += ((np.diff(sample.offsets) - expected) ** 2 - expected).sum()
        squares += (expected**2).sum()
    return float(np.clip(excess / squares, 0, MAX_VARIANCE))
