"""The answers about one set of paths, each computed once, and the order of the slow ones."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import pandas as pd
from sklearn.base import clone

from hawkesviz import checks, work
from hawkesviz.estimators.cautions import cautions
from hawkesviz.evaluation import answers, findings
from hawkesviz.evaluation.answers import Edge, Network
from hawkesviz.evaluation.attribution import Attribution, attribute
from hawkesviz.evaluation.backtesting import Backtest, backtest
from hawkesviz.evaluation.communities import communities
from hawkesviz.evaluation.forecasting import forecast
from hawkesviz.evaluation.forecasts import Forecast
from hawkesviz.evaluation.goodness import Goodness, goodness_of_fit
from hawkesviz.evaluation.profile import LagProfile, lag_profile
from hawkesviz.evaluation.timeline import Timeline
from hawkesviz.evaluation.validation import Validation, cross_validate
from hawkesviz.events.components import component_index
from hawkesviz.events.paths import Paths
from hawkesviz.events.summary import Summary, summarize
from hawkesviz.model.hawkes import HawkesMixture, check_paths

FAN_STEPS = 32  # parts of a forecast's horizon, enough for a smooth fan

Value = TypeVar("Value")
Component = str | int  # a name or a position


class answer(Generic[Value]):
    """A property that is computed once. In Python 3.11, `cached_property` makes all instances queue."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute, self.__doc__ = compute, compute.__doc__

    def __get__(self, analysis: Any, _: type | None = None) -> Value:
        if analysis is None:
            return self  # type: ignore[return-value]
        return vars(analysis).setdefault(self._compute.__name__, self._compute(analysis))


class Step(NamedTuple):
    answer: str  # the attribute that it computes
    doing: str
    check: bool = False


# The slow answers, cheapest first.
ATTRIBUTING = Step("timeline", "Finding what set off each event")
STEPS = (
    Step("networks", "Fitting the networks"),
    ATTRIBUTING,
    Step("goodness", "Testing the fit", check=True),
    Step("backtest", "Testing the past against the future", check=True),
    Step("validation", "Cross-validating", check=True),
)


class Answers:
    """The numbers and the sentences of an `Analysis`."""

    def __init__(self, paths: Paths, method: str, fitted: Any, title: str, **options: Any) -> None:
        check_paths(paths)
        self.method, self.options, self.title, self.refits = method, options, title, fitted is None
        self.refusals: dict[str, str] = {}
        self._profiles: dict[tuple[str, Edge], LagProfile] = {}
        if fitted is None:
            self.paths, self.estimator = paths, answers.make_estimator(method, paths, **options)
            self.classifies = hasattr(self.estimator, "predict")
        else:
            self.estimator = vars(self)["fitted"] = fitted
            self.paths = self.network().model.match(paths)
            self.classifies = isinstance(answers.model_of(fitted), HawkesMixture)

    def steps(self) -> list[Step]:
        """Those that apply. A model that came fitted is never fitted again."""
        applies = {
            "backtest": self.refits and not self.classifies,
            "validation": self.refits and self.classifies,
        }
        return [step for step in STEPS if applies.get(step.answer, True)]

    def has(self, name: str) -> bool:
        """Whether that answer has been computed."""
        return name in vars(self)

    @property
    def done(self) -> tuple[str, ...]:
        return tuple(step.answer for step in STEPS if self.has(step.answer) or step.answer in self.refusals)

    def compute(self, step: Step) -> Any:
        """The step's answer. A check that the data do not allow gives its reason, and stops nothing."""
        if step.answer not in self.refusals:
            try:
                with work.step(step.doing, 0, 1):
                    return getattr(self, step.answer)
            except ValueError as error:
                if not step.check:
                    raise
                self.refusals[step.answer] = f"{step.doing} was not possible. {error}"
        return self.refusals[step.answer]

    def complete(self) -> Self:
        """Compute every answer now, the checks included."""
        for step in self.steps():
            self.compute(step)
        return self

    @answer
    def summary(self) -> Summary:
        return summarize(self.paths)

    @answer
    def fitted(self) -> Any:
        return clone(self.estimator).fit(self.paths)

    @answer
    def networks(self) -> dict[str, Network]:
        """Each class's network, by the class's name."""
        return answers.networks(self.fitted)

    @answer
    def communities(self) -> list[list[int]]:
        return communities([network.adjacency for network in self.networks.values()])

    @answer
    def cautions(self) -> list[str]:
        """On a fit that has not converged or is explosive, as a hand-written model can be too."""
        if hasattr(self.fitted, "adjacency_"):
            return cautions(self.fitted)
        adjacency = [one.adjacency for one in self.networks.values()]
        return cautions(SimpleNamespace(adjacency_=adjacency, model_=answers.model_of(self.fitted)))

    @answer
    def edges(self) -> pd.DataFrame:
        return answers.edge_table(self.fitted)

    @answer
    def attribution(self) -> Attribution:
        return attribute(self.fitted, self.labelled)

    @answer
    def timeline(self) -> Timeline:
        return Timeline(self.attribution, self.network().model.process.inputs)

    @answer
    def backtest(self) -> Backtest:
        return backtest(self.paths, self.estimator)

    @answer
    def goodness(self) -> Goodness:
        return goodness_of_fit(self.fitted, self.paths)

    @answer
    def validation(self) -> Validation:
        return cross_validate(self.estimator, self.paths)

    def network(self, label: Any = None) -> Network:
        return self.networks[self._class(label)]

    def findings(self, label: Any = None) -> list[tuple[str, str]]:
        """Titles with their sentences. Only the checks that have been computed are mentioned."""
        network, causes = self.network(label), "What set off the events has not been worked out yet."
        if self.has("attribution"):
            causes = f"Over all classes, {self.attribution}" if self.classifies else str(self.attribution)
        return [
            (
                "Found",
                " ".join([*findings.preamble(network), findings.overview(network, self.paths)]),
            ),
            ("Trust", " ".join([*findings.certainty(network), *self._trust()])),
            ("Causes", causes),
        ]

    def _trust(self) -> list[str]:
        verdicts: dict[str, Callable[[Any], str]] = {
            "backtest": findings.future,
            "validation": findings.timing,
            "goodness": findings.misfit,
        }
        found = [verdict(getattr(self, name)) for name, verdict in verdicts.items() if self.has(name)]
        if any(step.check and step.answer not in self.done for step in self.steps()):
            found.append("Not every check has been made yet.")
        return [*self.cautions, *found]

    def lag_profile(self, source: Component, target: Component, label: Any = None) -> LagProfile:
        """What follows the source's events in the data, against what the model expects."""
        name, edge = key = self._class(label), self._edge(source, target)
        if key not in self._profiles:
            ends = (self.paths.components[end] for end in edge)
            own = None
            if self.classifies:
                own = answers.classes_of(self.fitted)[list(self.networks).index(name)]
            self._profiles[key] = lag_profile(self.labelled, self.fitted, *ends, label=own)
        return self._profiles[key]

    @answer
    def labelled(self) -> Paths:
        """The paths, with their likeliest classes if a classifier was given paths that have none."""
        if self.classifies and self.paths.labels is None:
            return replace(self.paths, labels=self.predict(self.paths, force=True)["predicted"].to_numpy())
        return self.paths

    def predict(self, paths: Paths, *, force: bool = False) -> pd.DataFrame:
        """The class of each new path, and its probabilities."""
        return answers.prediction_table(self.fitted, paths, force=force)

    def forecast(
        self, horizon: Any = None, at: Any = None, *, path: int | None = None, **options: Any
    ) -> Forecast:
        """The futures from a date or a position on the timeline, or from a time on the `path` at an index.

        By default that is the end of the recording, or the middle of the last trial, and the horizon is a
        day or holds about a hundred events. The `options` are those of `hawkesviz.forecast`, such as `add`.
        """
        index, time = self._moment(at, path)
        horizon = self.timeline.horizons()[1] if horizon is None else horizon
        own = self.labelled if len(self.paths) == 1 else self.labelled[index]
        options.setdefault("steps", FAN_STEPS)
        found = forecast(self.fitted, own, horizon, time, **options)
        return replace(found, owners=found.owners + index, paths=self.labelled)

    def __str__(self) -> str:
        lines = findings.preamble(self.network())
        for name, network in self.networks.items():
            sentences = [findings.overview(network, self.paths), *findings.certainty(network)]
            lines.append(" ".join([f"Class {name}:", *sentences] if self.classifies else sentences))
        return "\n".join([*lines, str(self.attribution), " ".join(self._trust())])

    def __repr__(self) -> str:
        return f"<Analysis of {self.paths!r} by {type(self.estimator).__name__}>"

    def _class(self, label: Any) -> str:
        names = list(self.networks)
        if label is None:
            return names[0]
        if str(label) not in names:
            raise ValueError(f"There is no class {label!r}; the classes are {', '.join(names)}.")
        return str(label)

    def _moment(self, at: Any, path: int | None) -> tuple[int, float]:
        """With no path, `at` is a place on the timeline."""
        if path is None:
            return self.timeline.latest() if at is None else self.timeline.locate(self.timeline.position(at))
        path = checks.integer("`path`", path, 0, len(self.paths) - 1)
        return path, self.paths.end_times[path] if at is None else at

    def _edge(self, source: Component, target: Component) -> Edge:
        names = self.paths.components
        return Edge(component_index(names, "source", source), component_index(names, "target", target))
