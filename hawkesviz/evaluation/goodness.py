"""Goodness of fit by time rescaling.

Under the true model, each component's events, timed by its compensator, are a Poisson process of rate 1.
A short path cuts off its last gap, so its complete gaps are too short. Laying the rescaled paths end to end
mends that: the cut-off gap goes on in the next path, and the whole is again a Poisson process of rate 1.

A component's own gaps hardly show who excites it. So all events are also tested as one stream, timed by
the sum of the compensators, where a missing edge leaves too many short gaps.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hawkesviz import checks, work
from hawkesviz.estimators.base import positions
from hawkesviz.evaluation.answers import classes_of, model_of
from hawkesviz.events.columns import listing
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.tables.cells import as_text


@dataclass(frozen=True, eq=False, repr=False)
class Goodness:
    """A Kolmogorov-Smirnov test that the rescaled gaps are exponential with mean 1."""

    pvalue: float
    statistic: float  # the largest distance between the two distribution functions: the size of the misfit
    residuals: np.ndarray  # the rescaled gaps of all components, or of the one stream if those fit worse
    by_component: pd.DataFrame  # component, events, expected, statistic, pvalue
    component_residuals: dict[str, np.ndarray]
    notes: tuple[str, ...] = ()

    def quantiles(self, component: str | None = None, points: int = 200) -> tuple[np.ndarray, np.ndarray]:
        """Expected and observed quantiles for a QQ plot. A model that fits gives the diagonal."""
        if component is not None and component not in self.component_residuals:
            raise ValueError(f"There is no component {component!r}.")
        gaps = np.sort(self.residuals if component is None else self.component_residuals[component])
        ranks = np.linspace(0, len(gaps) - 1, min(points, len(gaps))).round().astype(int)
        return -np.log1p(-(ranks + 0.5) / max(len(gaps), 1)), gaps[ranks]

    def __str__(self) -> str:
        tested = self.by_component
        poor = tested["component"][tested["pvalue"] < 0.05 / len(tested)].tolist()
        lines = [
            f"Goodness of fit: p = {self.pvalue:.2g}, at a distance of {self.statistic:.3f}.",
            f"Components that misfit at 5%, allowing for {len(tested)} tests: {listing(poor, 8) or 'none'}.",
        ]
        return "\n".join([*lines, *self.notes])

    def __repr__(self) -> str:
        return f"<Goodness: p = {self.pvalue:.3g}, distance {self.statistic:.3g}>"


def goodness_of_fit(fitted_or_model: Any, paths: Paths, seed: int = 0) -> Goodness:
    """Test whether a model could have made `paths`, overall and by component.

    A mixture or a classifier scores each path by the model of its label, or else of its predicted class.
    Times from a coarse clock are first spread at random over their ticks, by `seed`.

    >>> model = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3)
    >>> goodness_of_fit(model, model.simulate(100, end_time=5)).pvalue > 0.05
    True
    """
    model, notes = model_of(fitted_or_model), []
    models = [model] if isinstance(model, HawkesModel) else model.models
    paths = models[0].match(paths)
    if not paths.n_events:
        raise ValueError("There are no events to test the model on.")
    codes = np.zeros(len(paths), int) if isinstance(model, HawkesModel) else _codes(fitted_or_model, paths)
    if len(models) > 1 and paths.labels is None:
        notes.append("The paths have no labels, so each was tested under its predicted class.")
    if tick := clock_tick(paths):
        paths = _spread(paths, tick, np.random.default_rng(checks.integer("seed", seed, 0)))
        notes.append(f"Times are on a clock with ticks of {tick:.6g}, and were spread at random within them.")
    rescaled, totals = np.empty(paths.n_events), np.empty((len(paths), paths.n_components))
    owners, stream = paths.owners, np.empty(paths.n_events)
    for code in np.unique(codes):
        with work.step("Testing the fit", code, len(models)):
            own, events = paths[codes == code], codes[owners] == code
            rescaled[events], totals[codes == code] = models[code].rescaled_times(own)
            stream[events] = models[code].rescaled_times(own, merged=True)[0]
    stream += (totals.cumsum(axis=0) - totals).sum(axis=1)[owners]
    rescaled += (totals.cumsum(axis=0) - totals)[owners, paths.kinds]
    counts = np.bincount(paths.kinds, minlength=paths.n_components)
    trains = np.split(rescaled[np.argsort(paths.kinds, kind="stable")], counts.cumsum()[:-1])
    expected = totals.sum(axis=0)
    gaps = [np.maximum(np.diff(train, prepend=0), 0) for train in trains]
    # For the overall test the components, too, are laid end to end.
    joined = np.concatenate(
        [train + start for train, start in zip(trains, expected.cumsum() - expected, strict=True)]
    )
    views = [np.maximum(np.diff(train, prepend=0), 0) for train in (joined, stream)]
    table = pd.DataFrame({"component": paths.components, "events": counts, "expected": expected})
    table[["statistic", "pvalue"]] = [_test(some) for some in gaps]
    table.loc[counts == 0, "pvalue"] = np.exp(-expected[counts == 0])  # the chance of no event at all
    (statistic, pvalue), residuals = max(
        zip(map(_test, views), views, strict=True), key=lambda view: view[0][0]
    )
    # Šidák's correction. The views are one test if one component has all events, and two if many share them.
    tests = 2 - ((counts / counts.sum()) ** 2).sum()
    pvalue = float(stats.beta.cdf(pvalue, 1, tests))
    return Goodness(
        pvalue, statistic, residuals, table, dict(zip(paths.components, gaps, strict=True)), tuple(notes)
    )


def _codes(fitted: Any, paths: Paths) -> np.ndarray:
    if paths.labels is None:
        return fitted.predict_proba(paths).argmax(axis=1)
    codes = positions(paths.labels, classes_of(fitted))
    if codes.min() < 0:
        raise ValueError(f"The model has no class {as_text(paths.labels[codes.argmin()])!r}.")
    return codes


def _test(gaps: np.ndarray) -> tuple[float, float]:
    if not len(gaps):
        return np.nan, np.nan
    result = stats.ks_1samp(-np.expm1(-gaps), lambda uniform: uniform)
    return float(result.statistic), float(result.pvalue)


def clock_tick(paths: Paths) -> float:
    """The step of the clock, if events are tied and all gaps are multiples of the shortest; else 0.

    Without ties nothing is spread: events at 1, 2, 3, … may well be evenly spaced.
    """
    gaps = np.diff(paths.times)[np.diff(paths.owners) == 0]
    apart = gaps[gaps > 1e-12 * paths.end_times.max()]
    if len(apart) in (0, len(gaps)):
        return 0.0
    tick = np.median(apart[apart < 1.5 * apart.min()])
    steps = apart[apart < 100 * tick] / tick
    return float(tick) if np.abs(steps - steps.round()).max() < 0.05 else 0.0


def _spread(paths: Paths, tick: float, random: np.random.Generator) -> Paths:
    """Each time drawn anew within half a tick of itself, and within its window."""
    ends = paths.end_times[paths.owners]
    times = random.uniform(np.maximum(paths.times - tick / 2, 0), np.minimum(paths.times + tick / 2, ends))
    order = np.argsort(paths.owners + 1j * times, kind="stable")
    return replace(paths, times=times[order], kinds=paths.kinds[order])
