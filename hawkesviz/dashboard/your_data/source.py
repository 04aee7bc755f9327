"""Where one visitor's data come from, and the steps from there to an analysis.

Only the analyses of the built-in examples are shared between visitors.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import pandas as pd

import hawkesviz as hz
from hawkesviz.analysis import Analysis
from hawkesviz.dashboard.upload import File
from hawkesviz.dashboard.your_data.examples import EXAMPLES
from hawkesviz.dashboard.your_data.settings import with_labels
from hawkesviz.events.files import open_events
from hawkesviz.events.paths import Paths
from hawkesviz.events.times import with_unit
from hawkesviz.events.trials import trials_table

MAX_COMPONENTS = 500
MAX_CLASSES = 50
FIRST_ROWS = 5


@contextmanager
def naming_controls(trials: str = "Trials") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(with_labels(str(error), trials)) from None


@dataclass(frozen=True, eq=False)
class Source:
    """Events and how to read them."""

    events: Any  # an upload, the name of an example, or from Python a table, Paths or an Analysis
    trials: File | None = None
    options: dict[str, Any] = field(default_factory=dict)
    trials_box: str = "Trials"  # the label of the box that messages should name

    @property
    def is_table(self) -> bool:
        return not isinstance(self.events, str | Paths | Analysis)

    @property
    def title(self) -> str:
        if isinstance(self.events, File):
            return self.events.name
        if isinstance(self.events, str):
            return EXAMPLES[self.events].title
        return (isinstance(self.events, Analysis) and self.events.title) or "Your events"

    def tables(self) -> list[pd.DataFrame]:
        """The events, and the trials if there are any. Paths that need no reading have none."""
        if not self.is_table:
            return []
        options = {name: self.options.get(name) for name in ("header", "encoding", "sheet", "decimal")}
        with naming_controls(self.trials_box):
            events = open_events(
                self.events.opened() if isinstance(self.events, File) else self.events, **options
            )
            trials = trials_table(self.trials and self.trials.opened(), options["encoding"])
        return [events] if trials is None else [events, trials]

    def paths(self, tables: list[pd.DataFrame]) -> Paths:
        if isinstance(self.events, str):
            return hz.load_example(self.events)
        if not self.is_table:
            return getattr(self.events, "paths", self.events)
        with naming_controls(self.trials_box):
            return hz.read_events(*tables, **self.options)

    def following(self, events: File, trials: File | None, unit: str | None) -> "Source":
        """A second file is read as this one was, but for its labels and groups, and perhaps its unit."""
        options = self.options | {"label": "", "group": ""}
        lengths = [name for name in ("window", "end_time") if name in options]
        if lengths and unit:
            options |= {name: with_unit(options[name], unit) for name in lengths} | {"time_unit": unit}
        return Source(events, trials, options, "New trials")

    def code(self) -> str:
        """What was given from Python is called `data`."""
        if isinstance(self.events, str):
            return f"hz.load_example({self.events!r})"
        if not self.is_table:
            return "data.paths" if isinstance(self.events, Analysis) else "data"
        options = ({"trials": self.trials.name} if self.trials else {}) | self.options
        events = repr(self.events.names()) if isinstance(self.events, File) else "data"
        return f"hz.read_events({events}{arguments(options)})"


def arguments(options: dict[str, Any]) -> str:
    return "".join(f", {name}={value!r}" for name, value in options.items())


def fitting_of(analysis: Analysis) -> dict[str, Any]:
    """Its arguments for `analyse` that differ from the defaults, with components by name."""
    names, options = analysis.paths.components, dict(analysis.options)

    def named(component: str | int) -> str:
        return component if isinstance(component, str) else names[component]

    if "inputs" in options:
        options["inputs"] = [named(one) for one in options["inputs"]]
    if "forbidden" in options:
        options["forbidden"] = [(named(source), named(target)) for source, target in options["forbidden"]]
    return options if analysis.method == "recommended" else options | {"method": analysis.method}


@cache
def _example_analysis(name: str, method: str = "recommended") -> Analysis:
    return hz.analyse(Source(name).paths([]), method, title=EXAMPLES[name].title)


@dataclass(eq=False)
class Request:
    """A source, with the arguments for `analyse` or a saved model. Its steps run in order."""

    source: Source
    fitting: dict[str, Any]
    model: File | None = None
    tables: list[pd.DataFrame] | None = None  # until they have been read
    analysis: Any = None

    def open(self) -> Iterator[list[pd.DataFrame]]:
        """Yields the tables' first rows, if they open. The visitor needs them most when the rest fails."""
        try:
            self.tables = self.source.tables()
        except ValueError:
            yield []
            raise
        yield [table.head(FIRST_ROWS).copy() for table in self.tables]

    def read(self) -> Analysis:
        if (tables := self.tables) is not None:
            with naming_controls():
                self.analysis, self.tables = self._analyse(tables), None
        return self.analysis

    def _analyse(self, tables: list[pd.DataFrame]) -> Analysis:
        events, title = self.source.events, self.source.title
        if self.model:
            return hz.analyse(self.source.paths(tables), fitted=hz.load(self.model.opened()), title=title)
        if isinstance(events, str) and set(self.fitting) <= {"method"}:
            return _example_analysis(events, **self.fitting)
        if isinstance(events, Analysis) and fitting_of(events) == self.fitting:
            return events
        return hz.analyse(self.source.paths(tables), title=title, **self.fitting)

    def fit(self) -> Analysis:
        analysis = self.analysis
        classes = len(analysis.summary.classes) if analysis.classifies else 1
        sizes = {
            "components": (analysis.paths.n_components, MAX_COMPONENTS),
            "classes": (classes, MAX_CLASSES),
        }
        for kind, (count, limit) in sizes.items():
            if count > limit:
                raise ValueError(
                    f"There are {count:,} {kind}, and this page's limit is {limit}. Check the choice of "
                    "columns, or fit with Python or `hawkesviz fit`."
                )
        with naming_controls():
            _ = analysis.networks, analysis.communities, analysis.edges, analysis.cautions
        return analysis

    def code(self) -> list[str]:
        options = f", fitted=hz.load({self.model.name!r})" if self.model else arguments(self.fitting)
        analysis = "data" if self.analysis is self.source.events else f"hz.analyse(paths{options})"
        return [
            "import hawkesviz as hz\n",
            f"paths = {self.source.code()}",
            f"analysis = {analysis}.complete()",
            "edges = analysis.edges",
            'print(analysis.summary, analysis, edges, sep="\\n")',
        ]
