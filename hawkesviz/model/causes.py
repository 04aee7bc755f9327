"""The intensity as the sum of three parts: unprompted, shared and triggered.

The background, shared activity and the edges each propose events at the rate of their positive terms, and
inhibition thins all proposals alike. The chance that an event came from a part is so its share of them.
"""

from typing import NamedTuple

import numpy as np

from hawkesviz.events.clocks import convert
from hawkesviz.events.paths import Paths
from hawkesviz.model.features import features
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.likelihood import drives
from hawkesviz.model.link import link
from hawkesviz.model.points import Points, event_points, merge, probes

PARTS = "unprompted", "shared", "triggered"


class Effects(NamedTuple):
    """Sums of kernels at some points."""

    edges: np.ndarray  # the positive terms of the edges
    population: np.ndarray  # those of all events together, which count as background in the link
    other_shared: np.ndarray
    inhibition: np.ndarray  # all negative terms


class Causes(NamedTuple):
    """The rates at which events are proposed at some points, and the intensity that inhibition leaves."""

    unprompted: np.ndarray
    shared: np.ndarray
    triggered: np.ndarray
    intensities: np.ndarray

    @property
    def proposed(self) -> np.ndarray:
        return self.unprompted + self.shared + self.triggered

    def shares(self) -> np.ndarray:
        """The three parts by points. An event that the model cannot make counts as unprompted."""
        proposed, shares = self.proposed, np.zeros((3, len(self.shared)))
        shares[0] = 1
        return np.divide(self[:3], proposed, out=shares, where=proposed > 0)


def effects(model: HawkesModel, paths: Paths, points: Points) -> np.ndarray:
    """The fields of `Effects` by points."""
    terms = model.process.terms
    is_edge = np.arange(len(terms)) < len(model.edges)
    columns = np.select([terms.weights < 0, is_edge, terms.of_background], [3, 0, 1], 2)
    return features(paths, points, terms, columns, len(Effects._fields)).T


def causes(model: HawkesModel, paths: Paths, points: Points, found: np.ndarray) -> Causes:
    """At `points`, which include all events, and at which the `effects` were `found`."""
    (driven,), sums = drives([model.process], paths, points, [found.sum(axis=0)]), Effects(*found)
    intensities = link(driven.rates + sums.population, sums.edges + sums.other_shared + sums.inhibition)
    return Causes(driven.rates, sums.population + sums.other_shared, sums.edges, intensities)


def rates_on_path(
    model: HawkesModel, paths: Paths, index: int, times: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """The parts of the summed intensity of `targets`, by `times`. Both are in the unit of `paths`."""
    recent = model.recent(
        paths, index, times.min(), times.max(), with_levels=model.process.background.has_gains
    )
    own = np.maximum(recent.end_times[0] - convert(times.max() - times, paths.time_unit, recent.time_unit), 0)
    asked = probes(np.zeros(len(own) * len(targets)), own.repeat(len(targets)), np.tile(targets, len(own)))
    # Only gains learn from the events themselves.
    points, positions = (
        merge(asked, event_points(recent)) if model.process.background.has_gains else merge(asked)
    )
    found = causes(model, recent, points, effects(model, recent, points))
    parts = (found.shares() * found.intensities)[:, positions[: len(asked.times)]]
    return convert(parts.reshape(len(PARTS), len(times), -1).sum(axis=2), paths.time_unit, recent.time_unit)
