"""An analysis as its user meets it: the answers, with a plot of each and a report of all."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hawkesviz.analysis.computing import ATTRIBUTING, Answers, Component
from hawkesviz.evaluation.goodness import Goodness
from hawkesviz.evaluation.validation import Validation
from hawkesviz.events.components import component_index
from hawkesviz.events.paths import Paths

if TYPE_CHECKING:
    from hawkesviz.plots.exhibits import Exhibit


class Analysis(Answers):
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
        from bokeh.core.properties import validate

        from hawkesviz.plots import exhibits, report

        self.complete()
        with validate(False):  # Bokeh's checks of each colour and size take a quarter of the drawing's time.
            text = report.page(self)
        if file is not None:
            exhibits.write(text, file)
        return text

    def _repr_html_(self) -> str:
        from hawkesviz.plots import exhibits

        self.compute(ATTRIBUTING)
        return exhibits.inline([_chapters("network").first_screen(self, self._class(None))])

    def _component(self, component: Component | None) -> int | None:
        return None if component is None else component_index(self.paths.components, "component", component)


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
