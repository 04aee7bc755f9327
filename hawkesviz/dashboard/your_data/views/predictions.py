"""The classes of new paths."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import panel_material_ui as pmui

from hawkesviz.analysis import Analysis
from hawkesviz.dashboard.upload import Upload, waiting_for
from hawkesviz.dashboard.your_data.controls import FORMATS
from hawkesviz.dashboard.your_data.files import Files
from hawkesviz.dashboard.your_data.section import Section
from hawkesviz.dashboard.your_data.selection import Scene, Selection
from hawkesviz.dashboard.your_data.settings import FORCE
from hawkesviz.dashboard.your_data.source import Source, naming_controls
from hawkesviz.dashboard.your_data.views.base import View
from hawkesviz.plots.chapters import classes
from hawkesviz.plots.exhibits import Chapter
from hawkesviz.tables import write_table


class PredictionsView(View):
    """A model that came fitted predicts for the page's own events, until there are new ones."""

    title, hint = "Predictions", "Classify new paths"

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection)
        events = Upload(label="New events", hint=FORMATS, several=True)
        trials = Upload(label="New trials", hint="Optional: their paths' starts and ends")
        self.files = Files(events, trials, self._files_changed)
        self.force = pmui.Checkbox(label=FORCE, visible=False)
        self.force.param.watch(lambda _: self._predict(), "value")
        self.section = Section(cards=1, inputs=[events, trials, self.force])
        self.section.runner.status.param.watch(self._offer_force, "text")
        self.layout, self.runners = self.section.layout, [self.section.runner]
        self._shown: tuple[Analysis, Source] | None = None
        self._found: dict[str, pd.DataFrame] = {}

    @staticmethod
    def applies(analysis: Analysis) -> bool:
        return analysis.classifies

    def show(self, scene: Scene, source: Source) -> None:
        if self._shown != (scene.analysis, source):
            self._shown = scene.analysis, source
            self._predict()

    def suspend(self) -> None:
        super().suspend()
        self._shown, self._found = None, {}
        self.force.param.update(value=False, visible=False)

    def _new_source(self) -> Source | None:
        if not (self._shown and self.files.events.value):
            return None
        analysis, source = self._shown
        return source.following(self.files.events.value, self.files.trials.value, analysis.paths.time_unit)

    def _files_changed(self) -> None:
        """A refusal is overruled only for the files that met it."""
        if self.force.value:
            self.force.value = False  # This predicts.
        else:
            self._predict()

    def _offer_force(self, status: Any) -> None:
        self.force.visible = self.force.value or f"“{FORCE}”" in status.new

    def _predict(self) -> None:
        if not self._shown:
            return
        analysis, source, force = self._shown[0], self._new_source(), self.force.value
        self._found = found = {}  # A request that has been dropped fills a dict that nobody holds.

        def build() -> Chapter:
            if not source and analysis.refits:
                return classes.predictions(None)
            paths, notes = analysis.paths, []
            if source:
                paths = source.paths(source.tables())
                self.files.were_read(source.events, source.trials)
            if not force and hasattr(analysis.fitted, "training_range_"):
                with naming_controls("New trials"):
                    notes = analysis.fitted.training_range_.review(paths)
            found["predictions"] = analysis.predict(paths, force=True)
            return classes.predictions(found["predictions"], [*paths.notes, *notes])

        if self.files.arriving:
            self.section.runner.drop(waiting_for(self.files.arriving))
        else:
            self.section.show(build, None)

    def results(self) -> dict[str, Any]:
        return self._found

    def code(self, scene: Scene) -> list[str]:
        if self.files.arriving:
            raise ValueError(f"There is code to copy once {self.files.arriving} has arrived.")
        if not (source := self._new_source()) and scene.analysis.refits:
            return []
        force = ", force=True" if self.force.value else ""
        return [
            f"predictions = analysis.predict({source.code() if source else 'paths'}{force})",
            "print(predictions)",
        ]

    def downloads(self) -> dict[str, Callable[[], Any]]:
        return {f"{name}.csv": partial(write_table, table) for name, table in self._found.items()}
