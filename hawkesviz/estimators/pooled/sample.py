"""One class's paths, made ready for a likelihood: the points to look at, and the features there.

Without inhibition the integral of λ is exact, and only the events are looked at. A target with a negative
kernel also gets quadrature points, of density ρ: some evenly in time, and some after the events of each
source, at lags that follow the kernel. They estimate only the mean slope of the link along a feature, which
then multiplies the feature's exact integral.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from hawkesviz import work
from hawkesviz.estimators.pooled.candidates import Candidates
from hawkesviz.estimators.pooled.shapes import Dictionary
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import Background
from hawkesviz.model.features import add_features, total_integrals
from hawkesviz.model.gains import Rates, plain_rates
from hawkesviz.model.likelihood import on_paths
from hawkesviz.model.points import Points, event_points, grouped, merge, probes, thread_parts
from hawkesviz.model.timetable import Timetable

# Quadrature points for each event of the target. Their noise is then about a tenth of the events' own.
EVEN_POINTS, KERNEL_POINTS = 1.0, 0.25
FEWEST_POINTS = (
    2000  # A target with fewer events is given the points of this many, which cost next to nothing.
)
LULL = 0.1  # A target whose background falls below this share of its mean gets the even points too.
GOLDEN = 0.7548776662466927, 0.5698402909980532  # Their multiples fill a square most evenly.


class Features(NamedTuple):
    """For each point, those of its target's kernels, laid end to end."""

    values: np.ndarray
    starts: np.ndarray  # of each point
    widths: np.ndarray  # of each target
    n_shared: int  # Every target's first kernels are those from the population.

    def weighted(self, targets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Σ size × feature at each point: a row for the population's kernels, and one for the rest."""
        sums, sizes = np.empty((2, len(targets))), np.ascontiguousarray(sizes)
        work.parallel(
            lambda part: _weighted(self, targets, sizes, part.start, part.stop, sums),
            thread_parts(len(targets)),
        )
        return sums


class Sample:
    """`values` are the present ones at the knots: a lull may show only once the edges are fitted."""

    def __init__(
        self,
        paths: Paths,
        background: Background,
        dictionary: Dictionary,
        candidates: Candidates,
        units: np.ndarray,
        values: np.ndarray,
    ) -> None:
        self.paths, self.timetable = paths, Timetable(paths, background)
        size, signs = paths.n_components, candidates.signs
        inhibited = np.bincount(candidates.targets[signs < 0], minlength=size) > 0
        self.probed = inhibited | (values.min(axis=1) < LULL / 2)
        self.points, even, by_kernel = scored_events(paths), np.zeros(size), np.zeros(len(candidates))
        if self.probed.any():
            self.points, even, by_kernel = _quadrature(paths, dictionary, candidates, self.probed, inhibited)
        self.positions, targets = self.timetable.locate(self.points), self.points.targets

        self.counts = np.bincount(targets, minlength=size)  # of points

        widths = np.bincount(candidates.targets, minlength=size)
        ends = widths[targets].cumsum()
        self.features = Features(
            np.zeros(ends[-1] if len(ends) else 0),
            ends - widths[targets],
            widths,
            int(candidates.of_population.sum()) // size,
        )
        scales = units[candidates.pairs]
        terms, kernel = dictionary.terms(*candidates.pairs, candidates.shapes, signs * scales)
        add_features(
            self.features.values, self.features.starts, paths, self.points, terms, candidates.slots[kernel]
        )
        self.integrals, densities = np.zeros((2, size, widths.max()))  # targets by slots
        np.add.at(self.integrals, (terms.targets, candidates.slots[kernel]), total_integrals(paths, terms))
        densities[candidates.targets, candidates.slots] = by_kernel * signs / scales
        self.densities = even[targets] + self.features.weighted(targets, densities)[1]  # ρ at each point

    @cached_property
    def _by_target(self) -> tuple[np.ndarray, np.ndarray]:
        return grouped(self.points.targets, len(self.probed))

    def points_of(self, target: int) -> np.ndarray:
        order, starts = self._by_target
        return order[starts[target] : starts[target + 1]]

    def plain_rates(self, baseline: np.ndarray, values: np.ndarray) -> Rates:
        return plain_rates(self.timetable, self.positions, self.points.targets, baseline, values)


def scored_events(paths: Paths) -> Points:
    """An event at the very start of a path is what started it, so it is only history."""
    points = event_points(paths)
    if paths.cut is not None or paths.times.all():
        return points
    return Points(*(field[paths.times > 0] for field in points))


def _quadrature(
    paths: Paths, dictionary: Dictionary, candidates: Candidates, probed: np.ndarray, inhibited: np.ndarray
) -> tuple[Points, np.ndarray, np.ndarray]:
    """All points; each target's even density; and each kernel's points for an event of its source."""
    whole, size = paths.cut.recordings if paths.cut else paths, paths.n_components
    counts, clock = np.bincount(paths.kinds, minlength=size), np.r_[0, paths.end_times.cumsum()]
    enough, parts = np.maximum(counts, FEWEST_POINTS) * probed, [scored_events(paths)]
    even = np.ceil(EVEN_POINTS * enough)
    for target in np.flatnonzero(probed):
        steps = np.arange(even[target])
        moments = (steps + (0.5 + steps * GOLDEN[0]) % 1) * clock[-1] / len(steps)
        owners = np.searchsorted(clock, moments, side="right") - 1
        times = np.minimum(moments - clock[owners], paths.end_times[owners])
        parts.append(probes(owners, times, np.full(len(steps), target)))

    order, starts = grouped(whole.kinds, size)
    shapes, recordings = candidates.shapes, whole.owners
    strengths = np.ones(whole.n_events) if whole.strengths is None else whole.strengths
    by_kernel, n_kernels = np.zeros(len(candidates)), np.bincount(candidates.targets, minlength=size)
    for index in np.flatnonzero(inhibited[candidates.targets] & ~candidates.of_population):
        target, source = candidates.targets[index], candidates.sources[index]
        events = order[starts[source] : starts[source + 1]]
        if counts[source]:
            # Many kernels share the points of six, so that the cost stays in step with the events.
            wanted = KERNEL_POINTS * enough[target] * min(6 / n_kernels[target], 1)
            steps = np.arange(np.ceil(wanted * len(events) / counts[source]))
            shift = (target + source) * GOLDEN[1] % 1
            # Events are drawn by their strengths, so that the points' density follows the feature.
            passed = strengths[events].cumsum()
            chosen = events[np.searchsorted(passed, (steps + shift) * passed[-1] / len(steps))]
            lags = dictionary.quantiles(shapes[index], (0.5 + steps * GOLDEN[0]) % 1)
            parts.append(on_paths(paths, recordings[chosen], whole.times[chosen] + lags, target))
            by_kernel[index] = len(steps) / passed[-1]
    return merge(*parts)[0], even / clock[-1], by_kernel


@njit(cache=True, nogil=True, fastmath=True)
def _weighted(
    features: Features, targets: np.ndarray, sizes: np.ndarray, first: int, last: int, sums: np.ndarray
) -> None:
    values, starts, widths, n_shared = features
    for point in range(first, last):
        shared, rest, start, target = 0.0, 0.0, starts[point], targets[point]
        for slot in range(n_shared):
            shared += sizes[target, slot] * values[start + slot]
        for slot in range(n_shared, widths[target]):
            rest += sizes[target, slot] * values[start + slot]
        sums[0, point], sums[1, point] = shared, rest
