"""The Your data tab: from a table of events to its network, its timeline and what comes next."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

import hawkesviz as hz
from hawkesviz.analysis import STEPS, Analysis, Step
from hawkesviz.dashboard.runner import Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.tab import Focus, Tab
from hawkesviz.dashboard.upload import File, on_leaving, waiting_for
from hawkesviz.dashboard.your_data.controls import Controls
from hawkesviz.dashboard.your_data.intake import Intake
from hawkesviz.dashboard.your_data.section import STYLE
from hawkesviz.dashboard.your_data.selection import Selection
from hawkesviz.dashboard.your_data.settings import DataSettings
from hawkesviz.dashboard.your_data.source import Request, naming_controls
from hawkesviz.dashboard.your_data.views.base import View
from hawkesviz.dashboard.your_data.views.chapters import BackgroundView, ChecksView, ClassesView
from hawkesviz.dashboard.your_data.views.forecast import ForecastView
from hawkesviz.dashboard.your_data.views.network import EdgesView, NetworkView
from hawkesviz.dashboard.your_data.views.predictions import PredictionsView
from hawkesviz.dashboard.your_data.views.timeline import TimelineView
from hawkesviz.dashboard.your_data.widgets import WIDE, Navigation
from hawkesviz.plots import report
from hawkesviz.storage import SUFFIX
from hawkesviz.tables import write_table

VIEWS: dict[str, type[View]] = {
    "network": NetworkView,
    "timeline": TimelineView,
    "forecast": ForecastView,
    "edges": EdgesView,
    "background": BackgroundView,
    "classes": ClassesView,
    "checks": ChecksView,
    "predictions": PredictionsView,
}
DATA = "data", "Data", "File, columns, examples"  # the view that needs no fit
READING = "Reading"


class DataTab(Tab):
    Settings = DataSettings
    pins_progress = True

    def __init__(self, settings: Any = None, focus: Focus | None = None) -> None:
        super().__init__(settings, focus)
        self.request: Request | None = None
        self.views: dict[str, View] = {}
        self._events: Any = None  # those that the answers on the page are of
        self.controls, self.selection = Controls(self.settings, self._update), Selection(self._show)
        self.intake, self._answers = Intake(self.controls), pn.Column(**WIDE)
        self._navigation = Navigation(**WIDE)
        self._navigation.param.watch(lambda event: setattr(self.settings, "view", event.new), "value")
        self.controls.fitting.param.update(css_classes=["whole"], stylesheets=[STYLE])
        sidebar = [self._navigation, *self.selection.menus.values(), self.controls.fitting]
        self.arrange({"view": self._navigation}, [self.intake.layout, self._answers], sidebar)
        self.sidebar.stylesheets = [*self.sidebar.stylesheets, STYLE]
        self.settings.param.watch(lambda _: self._show(), ["view", "now"])
        self.runner.status.param.watch(self._show_failure, "failed")
        on_leaving(self._forget)
        self._update()

    @property
    def _one_view(self) -> bool:
        """Whether this is a lesson with no controls, and so with no way to the other views."""
        return self.focus is not None and not self.focus.controls

    def _update(self) -> None:
        """Start on what the controls now say. Old answers stay, dimmed, if they are of the same events."""
        events, arriving = self.controls.events, self.controls.arriving
        self.request = self.controls.request() if events is not None and not arriving else None
        with pn.io.hold():
            self.selection.suspend()
            for view in self.views.values():
                view.suspend()
            if events is not self._events or events is None:
                self._clear()
                if isinstance(events, File) or self.controls.files.events.arriving:
                    self.settings.view = "data"
            self._events = events
            self.intake.arrange(None if events is None else self.controls.request().source)
            self.controls.fitting.visible = not self.controls.model.value
            self._show()
            if self.request:
                self._start(self.request)
            elif self.controls.model.value and not arriving:
                self.runner.drop("Now drop the events that this model should explain, forecast or classify.")
            else:
                self.runner.drop(waiting_for(arriving))

    def _clear(self) -> None:
        self.views = {}
        self._answers.clear()
        self.selection.clear()
        self.intake.clear()
        self._offer_views(None)

    def _start(self, request: Request) -> None:
        fit, *later = STEPS
        if self._one_view:
            later = [step for step in later if not step.check]
        self.runner.start(
            Stage("Opening the file", request.open, self.intake.show_rows),
            Stage(READING, request.read, partial(self._draw_reading, request), [self.intake.summary.layout]),
            Stage(fit.doing, request.fit, self.selection.adopt, [self._answers]),
            *(
                Stage(
                    step.doing,
                    partial(_compute, request, step),
                    lambda _: self._show(),
                    (),
                    Urgency.EXTRA if step.check else Urgency.FIRST,
                )
                for step in later
            ),
        )

    def _draw_reading(self, request: Request, analysis: Analysis) -> None:
        self.controls.files.were_read(request.source.events, request.source.trials)
        self.intake.show_reading(analysis)
        self._offer_views(analysis)
        if self.settings.view in VIEWS and not VIEWS[self.settings.view].applies(analysis):
            self.settings.view = "network"

    def _offer_views(self, analysis: Analysis | None) -> None:
        offered = [name for name, view in VIEWS.items() if analysis and view.applies(analysis)]
        entries = [(name, VIEWS[name].title, VIEWS[name].hint) for name in offered]
        self._navigation.param.update(title=analysis.title if analysis else "", entries=[*entries, DATA])

    def _show_failure(self, failed: Any) -> None:
        """What keeps the events from being read is mended in the Data view."""
        if failed.new and self.request and self.request.analysis is None:
            self.intake.show_error(self.runner.status.text)
            self.settings.view = "data"

    def _show(self) -> None:
        """Open the chosen view, and bring it up to date."""
        scene, name = self.selection.scene, self.settings.view
        begun = self._events is not None or bool(self.controls.files.events.arriving)
        with pn.io.hold():
            self._navigation.value = name
            self.sidebar.css_classes = ["controls"] if begun and not self._one_view else ["controls", "away"]
            self.intake.layout.visible = name == "data" or not begun
            if scene and self.request and name in VIEWS and VIEWS[name].applies(scene.analysis):
                if name not in self.views:
                    self.views[name] = self._new_view(name)
                    self._answers.append(self.views[name].layout)
                self.views[name].show(scene, self.request.source)
                if isinstance(opened := self.views[name], ForecastView):
                    opened.go_to(self.settings.now)
            for other, view in self.views.items():
                view.layout.visible = other == name

    def _new_view(self, name: str) -> View:
        view = VIEWS[name](self.selection)
        if isinstance(view, ForecastView):
            view.on_move = partial(setattr, self.settings, "now", "")
            if self.focus:
                view.lead_with_fan()
        return view

    def _forget(self) -> None:
        """Let go of all that came from uploads, even if something still refers to the closed page."""
        self.request, self._events, self.views = None, None, {}
        self.selection.forget()
        self.intake.forget()

    @property
    def _open_view(self) -> View | None:
        return self.views.get(self.settings.view) if self.selection.scene else None

    def results(self) -> dict[str, Any]:
        if not (analysis := self.runner.result(READING)):
            return {}
        names = ["fitted", "edges", "attribution", *(step.answer for step in STEPS if step.check)]
        found = {name: getattr(analysis, name) for name in names if analysis.has(name)}
        if view := self._open_view:
            view.wait()
            found |= view.results()
        return {"analysis": analysis, "paths": analysis.paths} | found

    def code(self) -> str:
        if not (self.request and self.request.analysis):
            raise ValueError("There is code to copy once a file has been read.")
        view, scene = self._open_view, self.selection.scene
        return "\n".join([*self.request.code(), *(view.code(scene) if view and scene else [])]) + "\n"

    def downloads(self) -> dict[str, Callable[[], str | bytes]]:
        if not (scene := self.selection.scene):
            return {}
        files: dict[str, Callable[[], Any]] = {
            "edges.csv": partial(write_table, scene.analysis.edges),
            f"model{SUFFIX}": partial(_saved, scene.analysis.fitted),
            "report.html": partial(report.page, scene.analysis),
        }
        return files | (view.downloads() if (view := self._open_view) else {})


def _compute(request: Request, step: Step) -> None:
    if step in request.analysis.steps():
        with naming_controls():
            request.analysis.compute(step)


def _saved(fitted: Any) -> bytes:
    file = io.BytesIO()
    hz.save(fitted, file)
    return file.getvalue()
