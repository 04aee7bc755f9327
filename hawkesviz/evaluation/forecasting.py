"""Forecasts: many possible futures of a path, simulated onwards from its history."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from hawkesviz import checks, work
from hawkesviz.evaluation.answers import model_of
from hawkesviz.evaluation.forecasts import Forecast
from hawkesviz.evaluation.uncertainty import UncertainModel, known_classes, uncertain_models
from hawkesviz.events.clocks import convert
from hawkesviz.events.components import component_index
from hawkesviz.events.moments import read_length, read_moments
from hawkesviz.events.paths import Paths
from hawkesviz.model import thinning
from hawkesviz.model.hawkes import HawkesModel, check_paths
from hawkesviz.model.outlook import Outlook
from hawkesviz.model.recordings import stretch
from hawkesviz.model.thinning import Added

# Futures that share a random stream, and a part of the limit on events. It is fixed, so that threads do not
# change the result, and small, so that an explosion soon uses up that part.
BATCH = 20


class Futures(NamedTuple):
    """Each field has the samples as its first axis."""

    cumulative: np.ndarray
    next_times: np.ndarray
    next_kinds: np.ndarray


def forecast(
    fitted_or_model: Any,
    paths: Paths,
    horizon: Any,
    at: Any = None,
    n_samples: int = 1000,
    seed: int = 0,
    *,
    steps: int = 1,
    add: Sequence[Any] = (),
    cut: Sequence[Any] = (),
) -> Forecast:
    """Forecast each path from its events up to and at some moment. Later events are never read.

    Parameters
    ----------
    fitted_or_model : a fitted estimator, whose uncertainty is allowed for, or a model. With classes, a path
        follows its label's model, or else each class as far as its history makes that likely.
    paths : the recordings so far.
    horizon : how far ahead to look: a number in the paths' unit, or a duration such as "1D".
    at : a time, or a date if the paths are dated; by default each path's end. A list gives one moment for
        each path, or several on a lone path.
    n_samples, seed : how many futures to draw, and their seed.
    steps : the number of equal parts of the horizon, at the end of each of which events are counted.
    add : what if these events happened too? Each is a component, or (component, delay after `at`), or
        (component, delay, mark). They are not counted, and an input that is given events makes no others.
    cut : what if these edges, each as (source, target), were cut at that moment?

    Examples
    --------
    >>> model = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3)
    >>> paths = model.simulate(2, end_time=5)
    >>> forecast(model, paths, horizon=2).counts.shape
    (2, 1000, 2)
    >>> forecast(model, paths, horizon=2, cut=[(1, 0)]).counts.mean(axis=(0, 1)).round().tolist()
    [2.0, 2.0]
    """
    check_paths(paths)
    if not len(paths):
        raise ValueError("There are no paths to forecast.")
    horizon, seed = read_length(paths, "horizon", horizon), checks.integer("`seed`", seed, 0)
    n_samples, steps = checks.integer("`n_samples`", n_samples, 1), checks.integer("`steps`", steps, 1)
    owners, origins = read_moments(paths, "at", paths.end_times if at is None else at)
    classes, codes = uncertain_models(fitted_or_model), known_classes(fitted_or_model, paths)
    first = classes[0].model
    names = first.match(stretch(paths, 0, 0, 0, 0)).components
    if len(owners) * n_samples * steps * len(names) > checks.MAX_CELLS:
        raise ValueError(
            f"Paths × samples × steps × components is over the limit of {checks.MAX_CELLS:,} for a forecast."
        )
    span = convert(horizon, paths.time_unit, first.time_unit)
    samplers = [
        _Sampler(one, span, steps, n_samples, _added(one.model, paths, names, add), _cut(names, cut))
        for one in classes
    ]

    def futures(row: int) -> Futures:
        random, index, origin = np.random.default_rng([seed, row]), owners[row], origins[row]
        if codes is None:
            chances = model_of(fitted_or_model).predict_proba(stretch(paths, index, 0, origin, np.inf))[0]  # type: ignore[union-attr]
        else:
            chances = np.eye(len(classes))[codes[index]]
        parts = [
            part
            for sampler, count in zip(samplers, random.multinomial(n_samples, chances), strict=True)
            if count
            for part in sampler.sample(random, paths, index, origin, count)
        ]
        return Futures(*map(np.concatenate, zip(*parts, strict=True)))

    found = Futures(
        *map(np.array, zip(*work.parallel(futures, range(len(owners)), "Forecasting"), strict=True))
    )
    next_times = convert(found.next_times, first.time_unit, paths.time_unit)
    inputs = tuple(names[index] for index in first.process.inputs)
    return Forecast(
        found.cumulative, next_times, found.next_kinds, names, inputs, horizon, owners, origins, paths
    )


class _Sampler:
    """Draws the futures of one class, in its model's unit of time."""

    def __init__(
        self,
        uncertain: UncertainModel,
        horizon: float,
        steps: int,
        n_samples: int,
        added: Added,
        cut: np.ndarray,
    ) -> None:
        self.uncertain, self.horizon, self.steps, self.added = uncertain, horizon, steps, added
        model, edges = uncertain.model, uncertain.model.edges
        self.limit = min(checks.MAX_SIMULATED_EVENTS // n_samples, checks.MAX_FUTURE_EVENTS)
        if model.baseline.sum() * horizon > self.limit:
            raise self._too_many()
        rules, *laws = thinning.rules(model.process, model.marks)
        self.rules = rules._replace(endless=rules.endless & ~cut.any(axis=0)), *laws
        # Edges come first among a process's terms, and shared activity after them.
        cells = np.ravel_multi_index(uncertain.pairs, cut.shape)
        self.edge_of = np.searchsorted(cells, edges.targets * len(cut) + edges.sources)
        self.kept = ~cut[edges.targets, edges.sources]
        self.unscheduled = model.process.explained | ~np.isin(np.arange(len(cut)), added.kinds)

    def sample(
        self, random: np.random.Generator, paths: Paths, index: int, at: float, count: int
    ) -> list[Futures]:
        model = self.uncertain.model
        outlook = Outlook(model, paths, index, at, self.horizon)
        (knots, rates), legacy = outlook.background(), outlook.legacy()
        factors = self.uncertain.edge_factors(random, count)
        levels = (
            outlook.levels(random, count)
            * self.uncertain.baseline_factors(random, factors)
            * self.unscheduled
        )
        starts, explained = range(0, count, BATCH), model.process.explained

        def batch(item: tuple[int, np.random.Generator]) -> Futures:
            own, stream = slice(item[0], item[0] + BATCH), item[1]
            weights = np.tile(model.process.terms.weights, (len(levels[own]), 1))
            weights[:, : len(self.kept)] *= factors[own, self.edge_of] * self.kept
            *found, whole = thinning.futures(
                stream,
                knots,
                rates,
                levels[own],
                weights,
                *self.rules,
                legacy,
                self.added,
                explained,
                self.steps,
                self.limit,
            )
            if not whole:
                raise self._too_many()
            return Futures(*found)

        return work.parallel(batch, zip(starts, random.spawn(len(starts)), strict=True))

    def _too_many(self) -> ValueError:
        radius = self.uncertain.model.spectral_radius
        if radius >= 1:
            return ValueError(
                f"The model is explosive (its spectral radius is {radius:.2f}), and this forecast's futures "
                f"pass the limit of {self.limit:,} events each. Use a shorter `horizon`."
            )
        return ValueError(
            f"This forecast's futures pass the limit of {self.limit:,} events each. Use a shorter `horizon`, "
            f"or lower `n_samples`, which raises the limit to at most {checks.MAX_FUTURE_EVENTS:,}."
        )


def _added(model: HawkesModel, paths: Paths, names: list[str], add: Any) -> Added:
    """An event with no mark has the average strength."""
    events = []
    for event in add if isinstance(add, list) or (isinstance(add, tuple) and not add) else [add]:
        component, *rest = event if isinstance(event, tuple | list) and event else [event]
        if len(rest) > 2:
            raise ValueError(f"An event to `add` is (component, delay, mark), not {event!r}.")
        kind, delay, strength = component_index(names, "component to `add`", component), 0.0, 1.0
        if rest:
            delay = read_length(paths, "add", rest[0], zero=True)
        if len(rest) == 2 and rest[1] is not None and model.marks:
            strength = float(model.marks.strengths(checks.finite("The mark to `add`", rest[1]), kind))
        events.append((delay, kind, strength))
    delays, kinds, strengths = np.array(sorted(events)).reshape(-1, 3).T.copy()
    return Added(convert(delays, paths.time_unit, model.time_unit), kinds.astype(int), strengths)


def _cut(names: list[str], cut: Any) -> np.ndarray:
    """A mask, [target, source]."""
    mask = np.zeros((len(names), len(names)), bool)
    for pair in cut if np.iterable(cut) else [cut]:
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) != 2:
            raise ValueError(f"`cut` must be a list of (source, target) pairs, but holds {pair!r}.")
        mask[component_index(names, "target", pair[1]), component_index(names, "source", pair[0])] = True
    return mask
