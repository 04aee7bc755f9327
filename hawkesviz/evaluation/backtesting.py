"""A check that needs no labels: fit on the past, and score the future beside simpler models."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from hawkesviz import checks, work
from hawkesviz.estimators.base import Network, check_training
from hawkesviz.estimators.lasso import HawkesLasso
from hawkesviz.estimators.recommended import HawkesNetwork
from hawkesviz.evaluation.answers import duration, model_of
from hawkesviz.evaluation.forecasting import forecast
from hawkesviz.evaluation.uncertainty import uncertain_models
from hawkesviz.events.moments import read_length, until
from hawkesviz.events.paths import Paths
from hawkesviz.model import drift
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.kernels import NO_TERMS
from hawkesviz.model.likelihood import grid, traces
from hawkesviz.model.recordings import clock_tick, joined, spread

PAST = 0.8  # the share of the data that is fitted
FEW_PATHS = 10  # With fewer than this, each path is split in time. With more, the last ones are held out.
ORIGINS, SAMPLES = 100, 200  # Coverage then has a standard error of at most 3%.
EVENTS_AHEAD = 10  # for each component within the default horizon, so that counts are neither 0 nor smooth
CLEAR = np.log(20)  # A rival that is true loses by this much less than once in 20, however long the future.
NETWORK, EXPONENTIAL, NO_EDGES, POISSON = "network", "one exponential", "no edges", "Poisson"


@dataclass(frozen=True, eq=False, repr=False)
class Backtest:
    """What `hawkesviz.backtest` gives."""

    table: pd.DataFrame  # for each model: its log-likelihood per event, and the coverage of its 90% intervals
    fitted: Any  # on the past
    n_past: int  # events that were fitted
    n_future: int  # events that were scored
    horizon: float
    time_unit: str | None

    @property
    def gain(self) -> float:
        """The network's log-likelihood per event, less that of the best model with no edge."""
        scores = self.table["log_likelihood"]
        return float(scores[NETWORK] - scores.drop([NETWORK, EXPONENTIAL]).max())

    @property
    def helps(self) -> bool:
        """Whether the edges predict the future better than chance would."""
        return bool(self.gain * self.n_future > CLEAR)

    @property
    def verdict(self) -> str:
        if self.helps:
            finding = f"The network helps: its edges gain {self.gain:.2g} in log-likelihood per event."
        else:
            finding = "The network does not predict the future clearly better than no edges do."
        return (
            f"{finding} Its 90% intervals for the next {duration(self.horizon, self.time_unit)} held "
            f"{self.table['coverage'][NETWORK]:.0%} of the counts."
        )

    def __str__(self) -> str:
        table = self.table.rename(columns={"log_likelihood": "log-likelihood per event"}).rename_axis(None)
        head = f"Fitted on {self.n_past:,} events, and scored on the {self.n_future:,} that followed:"
        return "\n".join([head, table.to_string(float_format="{:.3f}".format), self.verdict])

    def __repr__(self) -> str:
        return f"<Backtest: a gain of {self.gain:.3g} on {self.n_future:,} events>"


class Split(NamedTuple):
    past: Paths
    future: Paths
    starts: (
        np.ndarray
    )  # Each path's future follows this time. An event at 0 started its path, and is history.


def backtest(
    paths: Paths, estimator: Any = None, at: Any = None, horizon: Any = None, seed: int = 0
) -> Backtest:
    """Fit on the past and score the future, to see whether the network helps.

    The rivals are the paper's Lasso on one exponential, and a Poisson process with the network's rhythm. If
    the fit has drift, gains or shared activity, a third rival keeps those and lacks only the edges.

    Parameters
    ----------
    paths : the recordings. Labels are not used.
    estimator : a `HawkesNetwork`, which is the default, or a `HawkesLasso`. A copy of it is fitted.
    at : the time or date at which each recording's past ends. By default the future is the last fifth of
        each recording, or of the paths if there are ten or more.
    horizon : of the forecasts whose coverage is measured. By default it holds about ten events a component.
    seed : for the forecasts.

    Examples
    --------
    >>> paths = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=8).simulate(1, end_time=1000)
    >>> backtest(paths).helps
    True
    """
    check_training(paths)
    estimator, seed = HawkesNetwork() if estimator is None else estimator, checks.integer("`seed`", seed, 0)
    if not isinstance(estimator, Network):
        raise ValueError(f"`estimator` must be a HawkesNetwork or a HawkesLasso, not {estimator!r}.")
    if horizon is not None:
        horizon = read_length(paths, "horizon", horizon)
    past, future, starts = _split(joined(paths), at)
    if not past.n_events or not (future.times > starts[future.owners]).any():
        raise ValueError("There must be events both in the past and in the future; choose another `at`.")
    lengths = future.end_times - starts
    if horizon is None:
        rate = past.n_events / past.end_times.sum() / past.n_components
        horizon = min(EVENTS_AHEAD / rate, lengths.sum() / ORIGINS, np.median(lengths) / 2 or np.inf)
    if horizon > lengths.max():
        raise ValueError(
            f"`horizon` is longer than the future, of {duration(lengths.max(), paths.time_unit)}."
        )

    with work.step("Fitting the past", 0, 2):
        fitted = clone(estimator).fit(past)
        wiring = {
            name: value for name, value in estimator.get_params().items() if name in ("inputs", "forbidden")
        }
        model = uncertain_models(fitted)[0].model
        lasso = HawkesLasso(decay="auto", **wiring).fit(past)
        rivals = {EXPONENTIAL: replace(lasso.model_, inputs=model.inputs), **_without_edges(model, past)}
    rows, scored = {}, spread(future, clock_tick(past), seed, pooled=True)
    n_future = int((model.process.explained[scored.kinds] & (scored.times > starts[scored.owners])).sum())
    for index, (name, one) in enumerate({NETWORK: fitted, **rivals}.items()):
        with work.step("Scoring the future", len(rivals) + 1 + index, 2 * len(rivals) + 2):
            score = model_of(one).log_likelihood(scored, starts).sum() / max(n_future, 1)  # type: ignore[call-arg]
            rows[name] = score, covered(one, future, starts, horizon, seed).mean()
    table = pd.DataFrame.from_dict(rows, "index", columns=["log_likelihood", "coverage"]).rename_axis("model")
    return Backtest(table, fitted, past.n_events, n_future, float(horizon), paths.time_unit)


def _split(paths: Paths, at: Any) -> Split:
    if at is None and len(paths) >= FEW_PATHS:
        order = np.arange(len(paths))
        if paths.calendar is not None:
            order = np.argsort(paths.calendar.zeros, kind="stable")
        count = round(PAST * len(paths))
        return Split(paths[order[:count]], paths[order[count:]], np.zeros(len(paths) - count))
    past = until(paths, PAST * paths.end_times if at is None else at)
    return Split(past, paths, past.end_times)


def _without_edges(model: HawkesModel, past: Paths) -> dict[str, HawkesModel]:
    """Models whose baselines take over the events that the edges explained."""
    background, positive = model.process.background, model.shared[model.shared.weights > 0]
    plain = replace(model, adjacency=0 * model.adjacency, kernels=NO_TERMS, shared=NO_TERMS, marks=None)
    steady = replace(background, gain_sd=0, own_gain_sd=0)
    rhythm, drifts = drift.separate(steady)

    def expected(one: HawkesModel) -> np.ndarray:
        (trace,) = traces([one.process], past, grid(past.end_times, np.arange(past.n_components)))
        return trace.compensators[past.n_events :].reshape(len(past), -1).sum(axis=0)

    counts = past.counts().sum(axis=0) + 0.5  # Jeffreys' prior, so that a silent component may yet fire
    baseline = counts / expected(replace(plain, baseline=np.ones(len(counts)), background=rhythm))
    found = {POISSON: replace(plain, baseline=baseline, background=rhythm)}
    if drifts or background.has_gains or len(positive):
        shared = expected(replace(plain, baseline=np.zeros(len(counts)), background=None, shared=positive))
        exposures = expected(replace(plain, baseline=np.ones(len(counts)), background=steady))
        baseline = np.maximum(counts - shared, 0.5) / exposures
        found = {NO_EDGES: replace(plain, baseline=baseline, shared=positive), **found}
    return found


def covered(
    fitted: Any, paths: Paths, starts: np.ndarray, horizon: float, seed: int = 0, n_origins: int = ORIGINS
) -> np.ndarray:
    """Whether 90% intervals held the counts: origins by components, inputs apart.

    The origins are spread evenly over the paths after their `starts`. Counts are whole numbers, so the rank
    of the observed one among the samples is drawn at random where they tie.
    """
    room = np.maximum(paths.end_times - horizon - starts, -1e-300) + 1e-300
    moments = (np.arange(n_origins) + 0.5) / n_origins * room.sum()
    owners = np.searchsorted(room.cumsum(), moments)
    origins = starts[owners] + moments - (room.cumsum() - room)[owners]
    random, inside = np.random.default_rng(seed), []
    for owner in np.unique(owners):
        path = paths[owner]
        found = forecast(
            fitted, path, horizon, origins[owners == owner], SAMPLES, int(random.integers(2**32))
        )
        observed = found.observed()[:, None]
        below, ties = (found.counts < observed).sum(axis=1), (found.counts == observed).sum(axis=1)
        ranks = (below + random.random(below.shape) * (ties + 1)) / (SAMPLES + 1)
        inside.append(np.abs(ranks - 0.5)[:, ~np.isin(found.components, found.inputs)] < 0.45)
    return np.concatenate(inside)
