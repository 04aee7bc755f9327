"""One visitor's files and what has been computed from them. None of it enters the shared cache."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

import hawkesviz as hz
from hawkesviz.dashboard.upload import File
from hawkesviz.dashboard.your_data.settings import with_labels
from hawkesviz.evaluation import answers
from hawkesviz.evaluation.validation import Validation
from hawkesviz.events.files import open_events
from hawkesviz.events.paths import Paths
from hawkesviz.events.times import with_unit
from hawkesviz.events.trials import trials_table
from hawkesviz.plots.report import report

MAX_COMPONENTS = 500
MAX_CLASSES = 50


@contextmanager
def _naming_controls(trials: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(with_labels(str(error), trials)) from None


@dataclass(frozen=True)
class Source:
    """Uploads and how to read them. With no `events`, it is the built-in example."""

    events: File | None = None
    trials: File | None = None
    options: dict[str, Any] = field(default_factory=dict)
    trials_box: str = "Trials"  # the label of the box that messages should name

    @property
    def title(self) -> str:
        return self.events.name if self.events else "Late departures from New York"

    def tables(self) -> list[pd.DataFrame]:
        """The events, and the trials if there are any."""
        if not self.events:
            return []
        options = {name: self.options.get(name) for name in ("header", "encoding", "sheet", "decimal")}
        with _naming_controls(self.trials_box):
            events = open_events(self.events.opened(), **options)
            trials = trials_table(self.trials and self.trials.opened(), options["encoding"])
        return [events] if trials is None else [events, trials]

    def paths(self, tables: list[pd.DataFrame]) -> Paths:
        with _naming_controls(self.trials_box):
            return hz.read_events(*tables, **self.options) if tables else hz.load_example()

    def code(self) -> str:
        if not self.events:
            return "hz.load_example()"
        options = ({"trials": self.trials.name} if self.trials else {}) | self.options
        arguments = "".join(f", {name}={value!r}" for name, value in options.items())
        return f"hz.read_events({self.events.names()!r}{arguments})"


@dataclass
class Analysis:
    """The steps from a source to its answers, in order. Each keeps its result for the next."""

    source: Source
    method: str
    tables: list[pd.DataFrame] | None = None  # until they have been read
    paths: Any = None
    fitted: Any = None
    goodness: Any = None
    validation: Validation | None = None

    def open(self) -> Iterator[list[pd.DataFrame]]:
        """Yields the tables' headings, if they open. The visitor needs them most when the rest fails."""
        try:
            self.tables = self.source.tables()
        except ValueError:
            yield []
            raise
        yield [pd.DataFrame(columns=table.columns) for table in self.tables]

    def read(self) -> None:
        if (tables := self.tables) is not None:
            self.paths, self.tables = self.source.paths(tables), None

    def fit(self) -> None:
        estimator = answers.make_estimator(self.method, self.paths)
        classes = len(hz.summarize(self.paths).classes) if hasattr(estimator, "predict") else 1
        sizes = {"components": (self.paths.n_components, MAX_COMPONENTS), "classes": (classes, MAX_CLASSES)}
        for kind, (count, limit) in sizes.items():
            if count > limit:
                raise ValueError(
                    f"There are {count:,} {kind}, and this page's limit is {limit}. Check the choice of "
                    "columns, or fit with Python or `hawkesviz fit`."
                )
        self.fitted = estimator.fit(self.paths)

    @property
    def classifies(self) -> bool:
        return hasattr(self.fitted, "classes_")

    def test(self) -> None:
        self.goodness = hz.goodness_of_fit(self.fitted, self.paths)

    def validate(self) -> None:
        if self.classifies:
            self.validation = hz.cross_validate(self.fitted, self.paths)

    def new_source(self, events: File, trials: File | None) -> Source:
        """A second file is read as the first was, but for its labels and groups, and perhaps its unit."""
        options = self.source.options | {"label": "", "group": ""}
        lengths = [name for name in ("window", "end_time") if name in options]
        if lengths and (unit := self.paths.time_unit):
            options |= {name: with_unit(options[name], unit) for name in lengths} | {"time_unit": unit}
        return Source(events, trials, options, "New trials")

    def predict(self, paths: Paths, force: bool) -> tuple[pd.DataFrame, list[str]]:
        """The table of predictions, and notes on the new paths."""
        with _naming_controls("New trials"):
            notes = [] if force else self.fitted.training_range_.review(paths)
        return answers.prediction_table(self.fitted, paths, force=True), [*paths.notes, *notes]

    def results(self) -> dict[str, Any]:
        """Those that are finished."""
        found = {name: getattr(self, name) for name in ("paths", "fitted", "goodness", "validation")}
        if self.fitted is not None:
            found["edges"] = answers.edge_table(self.fitted)
        return {name: result for name, result in found.items() if result is not None}

    def model_file(self) -> bytes:
        file = io.BytesIO()
        hz.save(self.fitted, file)
        return file.getvalue()

    def report(self) -> str:
        return report(self.paths, self.fitted, self.validation, self.goodness, self.source.title)

    def code(self, new: Source | None, force: bool = False) -> str:
        estimator = answers.make_estimator(self.method, self.paths)
        lines = [
            "import hawkesviz as hz\n",
            f"paths = {self.source.code()}",
            "print(hz.summarize(paths))",
            f"fitted = hz.{type(estimator).__name__}().fit(paths)",
            "edges = hz.edge_table(fitted)",
            "goodness = hz.goodness_of_fit(fitted, paths)",
            'print(edges, goodness, sep="\\n")',
        ]
        if hasattr(estimator, "predict"):
            lines += ["validation = hz.cross_validate(fitted, paths)", "print(validation)"]
            if new:
                arguments = f"{new.code()}, force=True" if force else new.code()
                lines += [f"predictions = hz.prediction_table(fitted, {arguments})", "print(predictions)"]
        return "\n".join(lines) + "\n"
