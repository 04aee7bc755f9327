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
from hawkesviz.dashboard.tab import Focus, Tab
from hawkesviz.dashboard.upload import File, Upload, on_leaving, waiting_for
from hawkesviz.dashboard.words import Frame, Words
from hawkesviz.dashboard.your_data.analysis import Analysis, Source
from hawkesviz.dashboard.your_data.controls import FORMATS, Controls
from hawkesviz.dashboard.your_data.files import Files
from hawkesviz.dashboard.your_data.section import Section
from hawkesviz.dashboard.your_data.settings import FORCE, DataSettings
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
        "Counts, a column or a file for each component, and files with no header are read too.",
        "A trials table has a row for each path: path, and any of label, group, start and end.",
        "No other visitor sees your files. The server forgets them when you close this browser tab.",
    ],
}


class DataTab(Tab):
    Settings = DataSettings
    pins_progress = True

    def __init__(self, settings: Any = None, focus: Focus | None = None) -> None:
        super().__init__(settings, focus)
        self.analysis: Analysis | None = None
        self.predictions: dict[str, pd.DataFrame] = {}
        self._events: File | None = None  # the file that the answers on the page are of
        self.inputs = Controls(self.settings, self._update)
        self.welcome = Words(**WELCOME, max_width=820)
        new_events = Upload(label="New events", hint=FORMATS, several=True)
        new_trials = Upload(label="New trials", hint="Optional: their paths' starts and ends")
        self.new_files = Files(new_events, new_trials, self._new_files_changed)
        self.force = pmui.Checkbox(label=FORCE, visible=False)
        self.force.param.watch(lambda _: self._predict(), "value")
        self.sections = {
            "data": Section("Path", urgency=Urgency.FIRST),
            "networks": Section("Class", urgency=Urgency.FIRST, on_click=self._check_edge),
            "edges": Section(cards=1, on_click=self._check_edge),
            "difference": Section("First class", "Second class"),
            "background": Section("Background of", cards=1),
            "goodness": Section("Highlight", on_click=self._highlight),
            "validation": Section(),
            "predictions": Section(cards=1, inputs=[new_events, new_trials, self.force]),
        }
        self.sections["predictions"].runner.status.param.watch(self._offer_force, "text")
        self.check = EdgeCheck()
        self.check_words = Words(heading="Does an edge act as the model assumes?")
        self.check_layout = Frame(header=[self.check_words], extras=[self.check.layout])
        data, networks, *rest = (section.layout for section in self.sections.values())
        parts = self.welcome, data, networks, self.check_layout, *rest
        self.arrange(self.inputs.widgets, [pn.Column(*parts, sizing_mode="stretch_width", margin=0)])
        on_leaving(self._forget)
        self._update()

    def _update(self) -> None:
        """Start on what the controls now say. Old answers stay, dimmed, if they are of the same events."""
        files = self.inputs.files
        source = Source(files.events.value, files.trials.value, self.settings.reading())
        wanted = bool(source.events or self.settings.example)
        with pn.io.hold():
            self.welcome.visible, self.predictions = not (wanted or files.arriving), {}
            self.check.clear()
            self.check_layout.shown = False
            self.sections["predictions"].clear()
            if source.events is not self._events or not wanted:
                for section in self.sections.values():
                    section.clear()
                self.new_files.clear()
            self._events = source.events
            if wanted and not files.arriving:
                self._analyse(source)
            else:
                self.analysis = None
                self.runner.drop(waiting_for(files.arriving))

    def _analyse(self, source: Source) -> None:
        self.analysis = analysis = Analysis(source, self.settings.method)
        self.force.param.update(value=False, visible=False)

        def stage(label: str, compute: Any, draw: Any, shown: str, urgency: Urgency = Urgency.FIRST) -> Stage:
            panes = [self.sections[name].layout for name in shown.split()]
            return Stage(label, compute, partial(draw, analysis), panes, urgency)

        self.runner.start(
            stage("Opening the file", analysis.open, self._offer_columns, ""),
            stage("Reading", analysis.read, self._draw_data, "data"),
            stage(
                "Fitting the networks", analysis.fit, self._draw_fit, "networks edges difference background"
            ),
            stage("Testing the fit", analysis.test, self._draw_goodness, "goodness", Urgency.SECOND),
            stage("Cross-validating", analysis.validate, self._draw_validation, "validation", Urgency.EXTRA),
        )

    def _offer_columns(self, _: Analysis, headings: list[pd.DataFrame]) -> None:
        self.inputs.offer(headings)

    def _draw_data(self, analysis: Analysis, _: None) -> None:
        paths = analysis.paths
        self.inputs.files.were_read(analysis.source.events, analysis.source.trials)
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
        events, trials = self.new_files.events.value, self.new_files.trials.value
        return self.analysis.new_source(events, trials) if self.analysis and events else None

    def _new_files_changed(self) -> None:
        """A refusal is overruled only for the files that met it."""
        if self.force.value:
            self.force.value = False  # This predicts.
        else:
            self._predict()

    def _offer_force(self, status: Any) -> None:
        self.force.visible = self.force.value or f"“{FORCE}”" in status.new

    def _predict(self) -> None:
        if not (self.analysis and self.analysis.classifies):
            return
        analysis, source, section = self.analysis, self._new_source(), self.sections["predictions"]
        force = self.force.value
        self.predictions = found = {}  # A request that has been dropped fills a dict that nobody holds.

        def build() -> chapters.Chapter:
            if not source:
                return chapters.predictions(None)
            paths = source.paths(source.tables())
            self.new_files.were_read(source.events, source.trials)
            found["predictions"], notes = analysis.predict(paths, force)
            return chapters.predictions(found["predictions"], notes)

        if self.new_files.arriving:
            section.runner.drop(waiting_for(self.new_files.arriving))
        else:
            section.show(build)

    def _forget(self) -> None:
        """Let go of all that came from uploads, even if something still refers to the closed page."""
        self.analysis, self.predictions, self._events = None, {}, None
        for section in self.sections.values():
            section.forget()

    def results(self) -> dict[str, Any]:
        if not self.analysis:
            return {}
        self.sections["predictions"].runner.wait()
        return self.analysis.results() | self.predictions | self.check.results()

    def code(self) -> str:
        if not self.analysis or self.analysis.paths is None:
            raise ValueError("There is code to copy once a file has been read.")
        if self.new_files.arriving:
            raise ValueError(f"There is code to copy once {self.new_files.arriving} has arrived.")
        return self.analysis.code(self._new_source(), self.force.value)

    def downloads(self) -> dict[str, Callable[[], str | bytes]]:
        analysis = self.analysis
        if not analysis or analysis.fitted is None:
            return {}
        files: dict[str, Callable[[], Any]] = {
            "edges.csv": lambda: write_table(answers.edge_table(analysis.fitted)),
            **{f"{name}.csv": partial(write_table, table) for name, table in self.predictions.items()},
            f"model{SUFFIX}": analysis.model_file,
            "report.html": analysis.report,
        }
        return files | self.check.downloads()


def _components(nothing: str, paths: Any) -> dict[str, str | None]:
    return {nothing: None} | {name: name for name in paths.components}
