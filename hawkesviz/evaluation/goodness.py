"""Goodness of fit by time rescaling.

Under the true model, each component's events, timed by its compensator, are a Poisson process of rate 1.
A short path cuts off its last gap, so its complete gaps are too short. Laying the rescaled paths end to end
mends that: the cut-off gap goes on in the next path, and the whole is again a Poisson process of rate 1.

A component's own gaps hardly show who excites it. So every pair's cross-correlogram is also compared with
the model's, in `pairs`.
"""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import scipy  # which loads stats on first use, so that a fit with no test does not wait for it

from hawkesviz import checks, work
from hawkesviz.estimators.base import positions
from hawkesviz.evaluation.answers import classes_of, duration, model_of
from hawkesviz.evaluation.pairs import Pair, worst_pair
from hawkesviz.events.columns import listing
from hawkesviz.events.paths import Paths
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.likelihood import grid, traces
from hawkesviz.model.points import grouped
from hawkesviz.model.recordings import clock_tick, joined, spread
from hawkesviz.tables.cells import as_text

EXACT_GAPS = 10_000  # Beyond, the exact p-value is slow, and the limiting one errs by under 0.004.


@dataclass(frozen=True, eq=False, repr=False)
class Goodness:
    """Two tests: that the rescaled gaps are exponential, and that each pair is as tied as it should be."""

    pvalue: float  # of both together
    statistic: float  # the Kolmogorov-Smirnov distance of the gaps: the size of their misfit
    residuals: np.ndarray  # the rescaled gaps of all components
    by_component: pd.DataFrame  # component, events, expected, statistic, pvalue
    component_residuals: dict[str, np.ndarray]
    pairs_pvalue: float  # allowing for all pairs, lags and classes; NaN if there are too few events
    worst_pair: Pair | None
    time_unit: str | None
    notes: tuple[str, ...] = ()

    def describe_pairs(self) -> str:
        pair = self.worst_pair
        if pair is None:
            return "There are too few events to test the pairs."
        if self.pairs_pvalue >= 0.05:
            return "No pair of components misfits at 5%."
        lags = " to ".join(duration(lag, self.time_unit) for lag in (pair.shortest_lag, pair.longest_lag))
        return (
            f"The pair that fits worst is “{pair.source}” → “{pair.target}”: at lags of {lags}, the second "
            f"follows the first {pair.observed:,} times, where the model expects {pair.expected:,.0f}."
        )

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
            self.describe_pairs(),
        ]
        return "\n".join([*lines, *self.notes])

    def __repr__(self) -> str:
        return f"<Goodness: p = {self.pvalue:.3g}, distance {self.statistic:.3g}>"


def goodness_of_fit(fitted_or_model: Any, paths: Paths, seed: int = 0) -> Goodness:
    """Test whether a model could have made `paths`, overall, by component and by pair.

    Parameters
    ----------
    fitted_or_model : a fitted estimator or a model. One with classes scores each path by the model of its
        label, or else of its predicted class. Inputs are tested only as sources.
    paths : the recordings to test it on.
    seed : draws the pairs' control points, and spreads the times of a coarse clock over their ticks.

    Examples
    --------
    >>> model = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3)
    >>> goodness_of_fit(model, model.simulate(100, end_time=5)).pvalue > 0.05
    True
    """
    model, notes = model_of(fitted_or_model), []
    models = [model] if isinstance(model, HawkesModel) else model.models
    paths, seed = models[0].visible(paths), checks.integer("seed", seed, 0)
    if isinstance(model, HawkesModel):
        paths = joined(paths)
    explained = models[0].process.explained
    if not explained[paths.kinds].any():
        raise ValueError("There are no events to test the model on.")
    codes = np.zeros(len(paths), int) if isinstance(model, HawkesModel) else _codes(fitted_or_model, paths)
    if len(models) > 1 and paths.labels is None:
        notes.append("The paths have no labels, so each was tested under its predicted class.")
    if tick := clock_tick(paths):
        paths = spread(paths, tick, seed, pooled=True)
        length = duration(tick, paths.time_unit)
        notes.append(f"Times are on a clock with ticks of {length}, and were spread at random within them.")
    rescaled, totals = np.empty(paths.n_events), np.empty((len(paths), paths.n_components))
    owners, pairs, n_tests = paths.owners, [], 0
    for code in np.unique(codes):
        with work.step("Testing the fit", code, len(models)):
            own, process = models[code].weigh(paths[codes == code]), models[code].process
            (trace,) = traces([process], own, grid(own.end_times, np.arange(own.n_components)))
            rescaled[codes[owners] == code] = trace.compensators[: own.n_events]
            totals[codes == code] = trace.compensators[own.n_events :].reshape(len(own), -1)
            pair, count = worst_pair(process, own, tick, seed)
            if pair is not None:
                pairs.append(pair)
                n_tests += count
    rescaled += (totals.cumsum(axis=0) - totals)[owners, paths.kinds]
    counts = np.bincount(paths.kinds, minlength=paths.n_components)
    trains = np.split(rescaled[grouped(paths.kinds, paths.n_components)[0]], counts.cumsum()[:-1])
    trains, names = list(compress(trains, explained)), list(compress(paths.components, explained))
    counts, expected = counts[explained], totals.sum(axis=0)[explained]
    gaps = [np.maximum(np.diff(train, prepend=0), 0) for train in trains]
    # For the overall test the components, too, are laid end to end.
    in_line = np.concatenate(
        [train + start for train, start in zip(trains, expected.cumsum() - expected, strict=True)]
    )
    residuals = np.maximum(np.diff(in_line, prepend=0), 0)
    table = pd.DataFrame({"component": names, "events": counts, "expected": expected})
    table[["statistic", "pvalue"]] = [_test(some) for some in gaps]
    table.loc[counts == 0, "pvalue"] = np.exp(-expected[counts == 0])  # the chance of no event at all
    statistic, pvalue = _test(residuals)
    worst, pairs_pvalue = min(pairs, key=lambda pair: pair.pvalue, default=None), np.nan
    if worst is not None:
        pairs_pvalue = _sidak(worst.pvalue, n_tests)
        pvalue = _sidak(min(pvalue, pairs_pvalue), 2)
    return Goodness(
        pvalue=pvalue,
        statistic=statistic,
        residuals=residuals,
        by_component=table,
        component_residuals=dict(zip(names, gaps, strict=True)),
        pairs_pvalue=pairs_pvalue,
        worst_pair=worst,
        time_unit=paths.time_unit,
        notes=tuple(notes),
    )


def _sidak(smallest: float, n_tests: int) -> float:
    """The chance that the smallest of this many independent p-values is so small."""
    return float(scipy.stats.beta.cdf(smallest, 1, n_tests))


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
    method = "exact" if len(gaps) <= EXACT_GAPS else "asymp"
    result = scipy.stats.ks_1samp(-np.expm1(-gaps), lambda uniform: uniform, method=method)
    return float(result.statistic), float(result.pvalue)
