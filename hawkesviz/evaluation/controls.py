"""Control points for the test of pairs: a Poisson process whose rate follows a model's intensity.

The rate is in proportion to the baseline plus the excitation by the observed events, so the points are drawn
as immigrants and as those events' children.
"""

from functools import cached_property

import numpy as np

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.features import total_integrals
from hawkesviz.model.kernels import POPULATION, Terms
from hawkesviz.model.likelihood import on_paths
from hawkesviz.model.points import Points, grouped, probes

CONTROLS = 4  # for each event. Their noise then adds a quarter to the variance.


def draw_controls(
    baseline: np.ndarray, excitation: Terms, paths: Paths, targets: np.ndarray, random: np.random.Generator
) -> Points:
    """About `CONTROLS` points for each event of the `targets`."""
    size, clock = paths.n_components, np.r_[0, paths.end_times.cumsum()]
    counts = np.bincount(paths.kinds, minlength=size)
    totals = baseline * clock[-1] + np.bincount(excitation.targets, total_integrals(paths, excitation), size)
    whole = paths.cut.recordings if paths.cut else paths
    parents, recordings = _Parents(whole, random), whole.owners
    children = parents.renewed_children if paths.renewal else parents.children
    parts = [probes(*np.zeros((3, 0)))]
    for target in targets[totals[targets] > 0].tolist():
        work.checkpoint()
        scale = CONTROLS * counts[target] / totals[target]
        moments = np.sort(random.uniform(0, clock[-1], random.poisson(scale * baseline[target] * clock[-1])))
        owners = np.searchsorted(clock[:-1], moments, side="right") - 1
        times = np.minimum(moments - clock[owners], paths.end_times[owners])
        parts.append(probes(owners, times, np.full(len(owners), target)))
        events, lags = children(excitation[excitation.targets == target].scaled(scale))
        parts.append(on_paths(paths, recordings[events], whole.times[events] + lags, target))
    controls = Points(*map(np.concatenate, zip(*parts, strict=True)))
    nearly = np.argsort(clock[controls.owners] + controls.times)  # which spares `merge` most of its work
    return Points(*(field[nearly] for field in controls))


class _Parents:
    """The events of whole recordings. Their children are given as each one's parent and lag."""

    def __init__(self, whole: Paths, random: np.random.Generator) -> None:
        self.whole, self.random = whole, random
        self.order, self.starts = grouped(whole.kinds, whole.n_components)
        self.strengths = np.ones(whole.n_events) if whole.strengths is None else whole.strengths

    @cached_property
    def _lengths(self) -> np.ndarray:
        """The events lie end to end, each as long as its strength, so that a uniform draw picks a parent."""
        return np.r_[0, self.strengths[self.order].cumsum()]

    @cached_property
    def _gaps(self) -> np.ndarray:
        """From each event to the next one, or to the end of its recording."""
        times, owners = self.whole.times, self.whole.owners
        is_last = np.diff(owners, append=-1) != 0
        return np.where(is_last, self.whole.end_times[owners], np.roll(times, -1)) - times

    def children(self, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
        of_all, lengths, random = terms.sources == POPULATION, self._lengths, self.random
        first = np.where(of_all, 0, lengths[self.starts[terms.sources]])
        last = np.where(of_all, self.whole.n_events, lengths[self.starts[terms.sources + 1]])
        term = np.repeat(np.arange(len(terms)), random.poisson(terms.weights * (last - first)))
        drawn = random.uniform(first[term], last[term])
        places = drawn.astype(int)
        if self.whole.strengths is not None:  # which the population's terms do not heed
            places = np.where(of_all[term], places, np.searchsorted(lengths[1:-1], drawn, side="right"))
        lags = terms.scales[term] * random.gamma((terms.rises / terms.falls)[term]) ** (1 / terms.falls[term])
        return self.order[places], lags

    def renewed_children(self, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
        """Each kernel is cut off at the next event, where it may have spent very little of its weight."""
        parents, lags = [np.zeros(0, int)], [np.zeros(0)]
        for index, source in enumerate(terms.sources):
            term, events = terms[[index]], self.order[self.starts[source] : self.starts[source + 1]]
            spent = term.masses(self._gaps[events])[:, 0]
            counts = self.random.poisson(term.weights * self.strengths[events] * spent)
            parents.append(events.repeat(counts))
            lags.append(term.quantiles(self.random.uniform(0, spent.repeat(counts)))[:, 0])
        return np.concatenate(parents), np.concatenate(lags)
