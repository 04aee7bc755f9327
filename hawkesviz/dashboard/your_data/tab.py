"""The Your data tab: from an uploaded table to checked networks and predictions."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import panel as pn
import panel_material_ui as pmui

from hawkesviz.dashboard.edge_check import EdgeCheck
from hawkesviz.dashboard.runner import Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.tab import Tab
from hawkesviz.dashboard.upload import Upload, on_leaving
from hawkesviz.dashboard.words import Frame, Words
from hawkesviz.dashboard.your_data.analysis import Analysis, Source
from hawkesviz.dashboard.your_data.controls import FORMATS, Controls
from hawkesviz.dashboard.your_data.section import Section
from hawkesviz.dashboard.your_data.settings import DataSettings
from hawkesviz.evaluation import answers
from hawkesviz.plots import chapters
from hawkesviz.storage import SUFFIX
from hawkesviz.tables import write_table

OFFERED_PATHS = 200
ASSUMPTION = "The model has the target's rate jump at each event of the source, and then fade."
WELCOME = {
    "heading": "Find out who excites whom in your own events",
    "text": "Upload a table with a row for each event and columns like those below, or try the example: a "
    "year of late flights from New York. You get the network of what triggers what, a check of the model "
    "and, if paths have labels, predictions.",
    "facts": [
        ("time", "When it happened: a number or a date."),
        ("component", "The kind of event: a neuron, a sensor, an action."),
        ("path", "The recording or trial that it is in. Without one, a window such as 1D cuts a long log."),
        ("label", "Optional: the class of the path."),
    ],
    "notes": [
        "Other column names are fine: you can choose the columns once the file is in.",
        "A trials table has a row for each path: path, and any of label, group, start and end.",
        "No other visitor sees your files. The server forgets them when you close this browser tab.",
    ],
}


class DataTab(Tab):
    Settings = DataSettings
    pins_progress = True

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        self.analysis: Analysis | None = None
        self.predictions: dict[str, pd.DataFrame] = {}
        self.inputs = Controls(self.settings, self._update)
        self.welcome = Words(**WELCOME, max_width=820)
        self.new_events = Upload(label="New events", hint=FORMATS)
        self.new_trials = Upload(label="New trials", hint="Optional: their paths' starts and ends")
        self.sections = {
            "data": Section("Path", urgency=Urgency.FIRST),
            "networks": Section("Class", urgency=Urgency.FIRST, on_click=self._check_edge),
            "edges": Section(cards=1, on_click=self._check_edge),
            "difference": Section("First class", "Second class"),
            "background": Section("Background of", cards=1),
            "goodness": Section("Highlight", on_click=self._highlight),
            "validation": Section(),
            "predictions": Section(cards=1, inputs=[self.new_events, self.new_trials]),
        }
        self.check = EdgeCheck()
        self.check_words = Words(heading="Does an edge act as the model assumes?")
        self.check_layout = Frame(header=[self.check_words], extras=[self.check.layout])
        self.resume = pmui.Button(label="Go on", size="small", variant="outlined", margin=0, visible=False)
        self.resume.on_click(lambda _: self._run())
        self.runner.status.param.watch(self._follow_status, ["text", "busy", "failed"])
        for upload in self.new_events, self.new_trials:
            upload.param.watch(self._predict, "value")
        data, networks, *rest = (section.layout for section in self.sections.values())
        parts = self.welcome, data, networks, self.check_layout, *rest
        self.arrange(
            self.inputs.widgets, [self.resume, pn.Column(*parts, sizing_mode="stretch_width", margin=0)]
        )
        on_leaving(self._forget)
        self._update()

    def _update(self) -> None:
        """Start on what the controls now say. Old answers stay, dimmed, if they are of the same file."""
        source = Source(self.inputs.events.value, self.inputs.trials.value, self.settings.reading())
        old, wanted = self.analysis, bool(source.events or self.settings.example)
        with pn.io.hold():
            self.analysis = Analysis(source, self.settings.method) if wanted else None
            self.welcome.visible, self.predictions = not wanted, {}
            self.check.clear()
            self.check_layout.shown = False
            self.sections["predictions"].clear()
            if not (old and wanted and old.source.events is source.events):
                for section in self.sections.values():
                    section.clear()
                self.new_events.value = self.new_trials.value = None
            self._run()

    def _run(self) -> None:
        """Run the stages that this analysis has not yet finished."""
        if not (analysis := self.analysis):
            self.runner.start()
            return

        def stage(label: str, compute: Any, draw: Any, shown: str, urgency: Urgency = Urgency.FIRST) -> Stage:
            panes = [self.sections[name].layout for name in shown.split()]
            return Stage(label, compute, partial(draw, analysis), panes, urgency, analysis.key)

        self.runner.start(
            stage("Opening the file", analysis.open, self._offer_columns, ""),
            stage("Reading", analysis.read, self._draw_data, "data"),
            stage(
                "Fitting the networks", analysis.fit, self._draw_fit, "networks edges difference background"
            ),
            stage("Testing the fit", analysis.test, self._draw_goodness, "goodness", Urgency.SECOND),
            stage("Cross-validating", analysis.validate, self._draw_validation, "validation", Urgency.EXTRA),
        )

    def _follow_status(self, *_: Any) -> None:
        status = self.runner.status
        self.resume.visible = bool(status.text) and not (status.busy or status.failed)

    def _offer_columns(self, _: Analysis, headings: list[pd.DataFrame]) -> None:
        self.inputs.offer(headings)

    def _draw_data(self, analysis: Analysis, _: None) -> None:
        paths = analysis.paths
        offered = range(0, len(paths), -(-len(paths) // OFFERED_PATHS))
        self.sections["data"].show(partial(chapters.data, paths), {str(paths.ids[i]): i for i in offered})

    def _draw_fit(self, analysis: Analysis, _: None) -> None:
        paths, fitted, sections = analysis.paths, analysis.fitted, self.sections
        classes = {name: name for name in answers.networks(fitted)}
        sections["networks"].show(partial(chapters.networks, paths, fitted), classes)
        sections["edges"].show(partial(chapters.edges, fitted))
        sections["background"].show(partial(chapters.background, paths, fitted), _components("(all)", paths))
        if analysis.classifies:
            sections["difference"].show(partial(chapters.difference, fitted), classes, classes)
        else:
            sections["difference"].clear()
            sections["validation"].clear()
        self.check_words.text, self.check_layout.shown = ASSUMPTION, True
        self._predict()

    def _draw_goodness(self, analysis: Analysis, _: None) -> None:
        build = partial(chapters.goodness, analysis.goodness)
        self.sections["goodness"].show(build, _components("(none)", analysis.paths))

    def _draw_validation(self, analysis: Analysis, _: None) -> None:
        if analysis.validation:
            self.sections["validation"].show(partial(chapters.validation, analysis.validation))

    def _highlight(self, component: str) -> None:
        self.sections["goodness"].choices[0].title = component

    def _check_edge(self, name: str, source: str, target: str) -> None:
        analysis = self.analysis
        if not (analysis and self.check_layout.shown):  # The click was on a dimmed picture of an old fit.
            return
        label = None
        if analysis.classifies:
            label = analysis.fitted.classes_.tolist()[list(answers.networks(analysis.fitted)).index(name)]
        self.check_words.text = (
            f"{ASSUMPTION} This is “{source}” to “{target}”{f' in class {name}' * analysis.classifies}."
        )
        self.check.show(analysis.paths, analysis.fitted, source, target, label)
        self.check_words.reveal()

    def _new_source(self) -> Source | None:
        events = self.new_events.value
        return self.analysis.new_source(events, self.new_trials.value) if self.analysis and events else None

    def _predict(self, *_: Any) -> None:
        if not (self.analysis and self.analysis.classifies):
            return
        fitted, source = self.analysis.fitted, self._new_source()
        self.predictions = found = {}  # A request that has been dropped fills a dict that nobody holds.

        def build() -> chapters.Chapter:
            if not source:
                return chapters.predictions(None)
            paths = source.paths(source.tables())
            found["predictions.csv"] = table = answers.prediction_table(fitted, paths)
            return chapters.predictions(table, paths.notes)

        self.sections["predictions"].show(build)

    def _forget(self) -> None:
        """Let go of all that came from uploads, even if something still refers to the closed page."""
        self.analysis, self.predictions = None, {}
        for section in self.sections.values():
            section.forget()

    def code(self) -> str:
        if not self.analysis or self.analysis.paths is None:
            raise ValueError("There is code to copy once a file has been read.")
        return self.analysis.code(self._new_source())

    def downloads(self) -> dict[str, Callable[[], str | bytes]]:
        analysis = self.analysis
        if not analysis or analysis.fitted is None:
            return {}
        files: dict[str, Callable[[], Any]] = {
            "edges.csv": lambda: write_table(answers.edge_table(analysis.fitted)),
            **{name: partial(write_table, table) for name, table in self.predictions.items()},
            f"model{SUFFIX}": analysis.model_file,
            "report.html": analysis.report,
        }
        return files | self.check.downloads()


def _components(nothing: str, paths: Any) -> dict[str, str | None]:
    return {nothing: None} | {name: name for name in paths.components}
