"""Every answer about one set of paths. The page, the command line and the report all take them from here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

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
from hawkesviz.events.paths import Paths, component_index
from hawkesviz.events.summary import Summary, summarize
from hawkesviz.model.hawkes import HawkesMixture, check_paths

if TYPE_CHECKING:
    from hawkesviz.plots.exhibits import Exhibit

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


class Analysis:
    """What `analyse` returns. Each answer is computed when it is first asked for, and then kept.

    Methods take components by name or position. `label` names a class, and defaults to the first.

    Attributes
    ----------
    paths, summary : the events, and what was read.
    fitted, edges : the estimator, and its table of edges.
    attribution : what set off each event.
    goodness : the test of fit.
    backtest : how well a network that is fitted to the past predicts the future.
    validation : the cross-validated error of a classifier.
    """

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
                " ".join([*findings.preamble(network), findings.overview(network, self.paths.time_unit)]),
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

    def plot_timeline(
        self, start: Any = None, end: Any = None, component: Component | None = None
    ) -> Exhibit:
        """The events and their rate by cause, from one date or position on the timeline to another."""
        from hawkesviz.plots.timeline import Chronicle

        plot = Chronicle(self.timeline)
        first = plot.whole[0] if start is None else self.timeline.position(start)
        last = plot.whole[1] if end is None else self.timeline.position(end)
        if first >= last:
            raise ValueError(f"`start` must come before `end`, but they are {start} and {end}.")
        plot.look_at(first, last)
        return _chapters("time").still(plot, self._component(component))

    def plot_forecast(self, *arguments: Any, component: Component | None = None, **options: Any) -> Exhibit:
        """The fan of a `forecast`, which takes the other arguments, against what really followed."""
        return _chapters("time").fan(
            self.timeline, self.forecast(*arguments, **options), self._component(component)
        )

    def plot_matrix(self, label: Any = None) -> Exhibit:
        """The weights, with sources across and targets down."""
        return _chapters("network").matrix(self, self._class(label))

    def plot_graph(self, label: Any = None) -> Exhibit:
        """The strongest edges as arrows."""
        return _chapters("network").graph(self, self._class(label))

    def plot_kernel(self, source: Component, target: Component, label: Any = None) -> Exhibit:
        """An edge's effect against the lag, with its band and its delay."""
        return _chapters("network").kernel(self, self._class(label), self._edge(source, target))

    def plot_lag_profile(self, source: Component, target: Component, label: Any = None) -> Exhibit:
        """The `lag_profile` over the model's band."""
        return _chapters("network").profile(self.lag_profile(source, target, label), self.paths.time_unit)

    def plot_background(self, component: Component | None = None) -> Exhibit:
        """The rate of unprompted events over time, of one component or of all."""
        return _chapters("time").background(self, self._component(component)).exhibits[0]

    def plot_difference(self, first: Any, second: Any) -> Exhibit:
        """The weights of one class less those of another."""
        return _chapters("classes").difference_matrix(self, self._class(first), self._class(second))

    def plot_goodness(self, component: Component | None = None) -> Exhibit:
        """The QQ plot of the gaps between events, with one component picked out."""
        return _chapters("checks").goodness(self.goodness, self._component(component)).exhibits[0]

    def plot_errors(self) -> Exhibit:
        """The cross-validated error, beside two baselines."""
        return _chapters("classes").validation(self.validation).exhibits[0]

    def plot_confusion(self) -> Exhibit:
        """The cross-validated confusion matrix."""
        return _chapters("classes").validation(self.validation).exhibits[1]

    def report(self, file: Any = None) -> str:
        """Compute every answer, and give them as one HTML page that opens offline. `file` gets a copy."""
        from hawkesviz.plots import exhibits, report

        text = report.page(self.complete())
        if file is not None:
            exhibits.write(text, file)
        return text

    def __str__(self) -> str:
        lines = findings.preamble(self.network())
        for name, network in self.networks.items():
            sentences = [findings.overview(network, self.paths.time_unit), *findings.certainty(network)]
            lines.append(" ".join([f"Class {name}:", *sentences] if self.classifies else sentences))
        return "\n".join([*lines, str(self.attribution), " ".join(self._trust())])

    def __repr__(self) -> str:
        return f"<Analysis of {self.paths!r} by {type(self.estimator).__name__}>"

    def _repr_html_(self) -> str:
        from hawkesviz.plots import exhibits

        self.compute(ATTRIBUTING)
        return exhibits.inline([_chapters("network").first_screen(self, self._class(None))])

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

    def _component(self, component: Component | None) -> int | None:
        return None if component is None else component_index(self.paths.components, "component", component)

    def _edge(self, source: Component, target: Component) -> Edge:
        names = self.paths.components
        return Edge(component_index(names, "source", source), component_index(names, "target", target))


def _chapters(name: str) -> Any:
    """Bokeh takes a second to import, which a script that draws nothing is spared."""
    return import_module(f"hawkesviz.plots.chapters.{name}")


def analyse(
    paths: Paths,
    method: str = "recommended",
    *,
    decay: Any = "auto",
    inputs: Sequence[Component] = (),
    forbidden: Sequence[tuple[Component, Component]] = (),
    fitted: Any = None,
    title: str = "",
) -> Analysis:
    """Every answer about some paths, each computed when it is first asked for.

    The result displays itself in a notebook, and has a `plot_` method for each plot.

    Parameters
    ----------
    paths : from `read_events`, `load_example` or `Paths`.
    method : "recommended", or the paper's "ermlr" or "plugin", fit a network for each class if the paths
        have several. "network" (recommended) and "lasso" (the paper's) fit one for all paths.
    decay : "auto" to learn the kernels, or a number that fixes one exponential.
    inputs : components, such as a stimulus, that act on others and are not explained themselves.
    forbidden : (source, target) pairs that cannot be edges.
    fitted : a model or a fitted estimator, as from `load`, to use in place of a new fit.
    title : for the report.

    Examples
    --------
    >>> from hawkesviz import HawkesModel
    >>> model = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3, components=["a", "b"])
    >>> analysis = analyse(model.simulate(300, end_time=5), decay=3)
    >>> analysis.edges[["source", "target"]].values.tolist()
    [['b', 'a']]
    >>> analysis.plot_kernel("b", "a")
    <Exhibit: Kernel of b → a>
    """
    options = {"decay": decay, "inputs": inputs, "forbidden": forbidden}
    usual = {"decay": "auto", "inputs": (), "forbidden": ()}
    options = {name: value for name, value in options.items() if repr(value) not in (repr(usual[name]), "[]")}
    if fitted is not None and options:
        raise ValueError(f"`{next(iter(options))}` is for a new fit, but the model is fitted already.")
    return Analysis(paths, method, fitted, title, **options)


def report(
    paths: Paths,
    fitted: Any,
    validation: Validation | None = None,
    goodness: Goodness | None = None,
    title: str = "",
) -> str:
    """The HTML of a report on a fit that you have made yourself. `analyse(paths).report()` does it all.

    Parameters
    ----------
    paths, fitted : the events, and a model or an estimator that is fitted to them.
    validation, goodness : the results of `cross_validate` and `goodness_of_fit`, if they are to be in it.
    title : the page's heading.

    Examples
    --------
    >>> from hawkesviz import HawkesModel
    >>> model = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=3)
    >>> "Who excites whom?" in report(model.simulate(10, end_time=5), model)
    True
    """
    from hawkesviz.plots.report import page

    analysis = analyse(paths, fitted=fitted, title=title)
    checks = {"validation": validation, "goodness": goodness}
    vars(analysis).update({name: result for name, result in checks.items() if result is not None})
    analysis.compute(ATTRIBUTING)
    return page(analysis)
