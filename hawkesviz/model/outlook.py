"""What a history leaves to the future: the kernels that are still at work, and the level of the background.

Only events up to the origin are read, and only as far back as they matter. The cost of a forecast therefore
depends on the model's memory, and not on the length of the recording.
"""

from dataclasses import replace

import numpy as np

from hawkesviz.events.paths import Paths
from hawkesviz.model import drift
from hawkesviz.model.features import features
from hawkesviz.model.gains import draw, place_factors
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.kernels import Terms
from hawkesviz.model.likelihood import drives
from hawkesviz.model.points import event_points, probes
from hawkesviz.model.thinning import Legacy
from hawkesviz.model.timetable import Timetable, knot_values

# Lags grow by this ratio, so that the narrowest bump, a tenth of its delay wide, spans several of them.
LAG_RATIO = 1.06


class Outlook:
    """A model, as seen from time `at` on one of `paths`. The `horizon` is in the model's unit."""

    def __init__(self, model: HawkesModel, paths: Paths, index: int, at: float, horizon: float) -> None:
        self.model, self.horizon = model, horizon
        background, self.drifts = drift.separate(model.process.background)
        self.process = model.process._replace(background=background)
        self.recent = model.recent(
            paths, index, at, at, with_levels=background.has_gains or bool(self.drifts)
        )

    def background(self) -> tuple[np.ndarray, np.ndarray]:
        """Lags from the origin, and the rates that rhythm and course give there: components by lags."""
        background = self.process.background
        timetable = Timetable(self._future(), background)
        factors = place_factors(timetable, knot_values(background, self.model.n_components))
        lags, first = np.unique(timetable.nodes.times, return_index=True)
        return lags, np.ascontiguousarray((factors[timetable.nodes.places[first]] * self.process.baseline).T)

    def _future(self) -> Paths:
        """A path from the origin to the horizon, in its place on the course and on the clock."""
        recent, length = self.recent, self.recent.end_times[0]
        assert recent.cut
        passed = recent.cut.starts * recent.cut.tiled + length
        return replace(
            recent,
            end_times=np.array([self.horizon]),
            calendar=recent.calendar and recent.calendar.later(length, recent.time_unit),
            cut=replace(recent.cut, starts=passed, tiled=True),
        )

    def levels(self, random: np.random.Generator, n_samples: int) -> np.ndarray:
        """Draws of what multiplies the `background` over the horizon: samples by components."""
        levels, gains = np.ones((n_samples, self.model.n_components)), np.ones(self.model.n_components)
        if self.process.background.has_gains:
            points, terms = event_points(self.recent), self.process.terms
            triggered = features(self.recent, points, terms, np.zeros(len(terms), int), 1).T
            (driven,) = drives([self.process], self.recent, points, triggered)
            common, own = driven.belief, driven.own_beliefs
            explained = self.process.explained
            levels = np.where(explained, draw(random, common, n_samples) * draw(random, own, n_samples), 1)
            gains = levels.mean(axis=0)
        if self.drifts:
            levels *= drift.levels(
                random, self.process, self.drifts, self.recent, gains, self.horizon, n_samples
            )
        return levels

    def legacy(self) -> Legacy:
        """What the history leaves to each term."""
        terms = self.process.terms
        channels, channel_of = terms.channels
        briefest = min(terms.means.min(initial=np.inf), self.horizon) / 20  # An exponential falls by 5%.
        count = int(np.log(self.horizon / briefest) / np.log(LAG_RATIO)) + 2
        lags = np.unique(np.r_[0, np.geomspace(briefest, self.horizon, count)])
        assert self.recent.cut
        history = replace(self.recent.cut.recordings, renewal=self.model.renewal)
        masses = _spent(history, history.end_times[0] + lags, channels)
        return Legacy(lags, np.maximum.accumulate(masses, axis=1), channel_of)


def _spent(path: Paths, times: np.ndarray, channels: Terms) -> np.ndarray:
    """The integral of each feature from the first of `times`: channels by times."""
    points, count = probes(np.zeros(len(times)), times, np.zeros(len(times))), len(channels)
    integrals = features(path, points, channels, np.arange(count), count, integrated=True)
    return np.ascontiguousarray((integrals - integrals[0]).T)
