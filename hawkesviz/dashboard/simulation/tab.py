"""The paper's whole pipeline, live."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import panel as pn
from bokeh.events import Tap

from hawkesviz import work
from hawkesviz.dashboard import links
from hawkesviz.dashboard.components import grid
from hawkesviz.dashboard.edge_check import EdgeCheck
from hawkesviz.dashboard.runner import Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.simulation import exports
from hawkesviz.dashboard.simulation.controls import Controls
from hawkesviz.dashboard.simulation.experiment import CHOICE, CURVE, PATH, Experiment
from hawkesviz.dashboard.simulation.panels import Panels
from hawkesviz.dashboard.simulation.settings import SimulationSettings
from hawkesviz.dashboard.tab import Tab

CROWD = 3 * work.CORES  # With more visitors than this, the recommended classifier waits to be asked for.
NETWORKS = ("true", "recovered", "edges")
STARTING = "Starting (the very first start compiles for some seconds)"

Drawing = Callable[[], None]


def visitors() -> int:
    context = pn.state.curdoc and pn.state.curdoc.session_context
    sessions = context.server_context.sessions if context else []
    return sum(session.connection_count > 0 for session in sessions)


class SimulationTab(Tab):
    Settings = SimulationSettings
    _started = False  # whether any visitor has had a result from this process

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        self.panels, self.widgets = Panels(), Controls(self.settings)
        self.shown = list(self.panels)
        self.experiment = Experiment(self.settings)
        self.check: EdgeCheck | None = None
        self._checked: tuple[int, int] | None = None
        self._estimate: Any = None  # the label, the training paths and the model that are drawn
        self._asked = False
        self._grid = grid(*list(self.panels.values())[:-1], min_width=290, most=3)
        self.arrange(self.widgets, [self._grid, self.panels["path"]], self.widgets.sidebar())

        recovery = self.panels.recovery
        recovery.on_tap(recovery.figures["true"], self._edit)
        recovery.on_tap(recovery.figures["recovered"], self._check_edge)
        recovery.on_tap(recovery.figures["edges"], self._check_edge)
        self.panels.criterion.figure.on_event(Tap, self._pick_kappa)
        self.panels.ask.on_click(self._ask)
        self.widgets["upload"].param.watch(self._read_upload, "value")
        self.settings.param.watch(self._changed, links.fields(self.settings))
        self._changed()

    def focus(self, controls: Sequence[str], panels: Sequence[str] = ()) -> None:
        super().focus(controls)
        self.shown = list(panels or self.panels)
        self._grid[:] = [self.panels[name] for name in self.shown if name != "path"]
        for card in self._grid if len(self._grid) <= 3 else ():
            card.css_classes = [*card.css_classes, "alone"]
        self.results[:] = [self.runner.status, self._grid, *[self.panels["path"]] * ("path" in self.shown)]
        self.refresh()

    def code(self) -> str:
        return exports.code(self.experiment)

    def downloads(self) -> dict[str, Callable[[], str | bytes]]:
        return exports.downloads(self.experiment) | (self.check.downloads() if self.check else {})

    def refresh(self) -> None:
        self.experiment = Experiment(self.settings, self.experiment.latest)
        with pn.io.hold():
            self.widgets.follow()
            self.runner.start(*self._stages(self.experiment))

    def _stages(self, e: Experiment) -> list[Stage]:
        """Cheapest first. Each computes in a thread, and gives back the call that draws its result."""
        pooled = e.estimator == "recommended"
        waiting = pooled and not e.has_recommended
        affordable = pooled or self._asked or e.has_recommended or visitors() <= CROWD
        self.panels.ask.visible = not affordable
        stages = []

        def add(label: str, compute: Any, names: Sequence[str], urgency: Urgency, key: Any) -> None:
            if cards := [self.panels[name] for name in names if name in self.shown]:
                stages.append(Stage(label, partial(compute, e), operator.call, cards, urgency, key))

        label = "Fitting the Lasso" if SimulationTab._started else STARTING
        view = None if waiting else e.key(*CHOICE, "shown_class", "estimator", "fitting")
        add(label, partial(self._networks, waiting=waiting), [*NETWORKS, "ebic"], Urgency.FIRST, view)
        add("Classifying the test paths", self._errors, ["errors"], Urgency.SECOND, e.key(*CHOICE))
        add("Drawing a path", self._story, ["path"], Urgency.SECOND, e.key(*PATH))
        if waiting or (affordable and "errors" in self.shown):
            compute = partial(self._recommended, e, waiting)
            stages.append(Stage("Fitting the recommended model", compute, operator.call, (), Urgency.EXTRA))
        add("Following the refit", self._refit, ["refit"], Urgency.EXTRA, e.key(*CURVE))
        return stages

    def _networks(self, e: Experiment, waiting: bool) -> Drawing | Iterator[Drawing]:
        e.radius()
        try:
            lassos = e.lassos()
        except ValueError as error:
            return self._refusal(e, error)
        estimate = None if waiting else (e.training(), *e.recovered())

        def draw() -> None:
            SimulationTab._started = True
            self._draw_networks(e, estimate)
            self.panels.show_criterion(e, lassos)
            self.widgets["kappa"].automatic = float(f"{e.grid[lassos[e.label].index_]:.2g}")

        return draw

    def _refusal(self, e: Experiment, error: ValueError) -> Iterator[Drawing]:
        """Show the truth even so: it may be an edit that made it explode."""
        yield partial(self._draw_networks, e, None)
        yield self.panels.clear_criterion
        raise error

    def _draw_networks(self, e: Experiment, estimate: Any) -> None:
        self._close_check()
        self._estimate = estimate and (e.label, *estimate[:2])
        self.panels.show_networks(e, *(estimate[1:] if estimate else ()))

    def _errors(self, e: Experiment) -> Drawing:
        rates = e.errors()[0] | ({"Recommended": e.recommended()[1]} if e.has_recommended else {})
        return partial(self.panels.show_errors, rates, e.n_classes)

    def _story(self, e: Experiment) -> Drawing:
        return partial(self.panels.show_story, e.shown_class, e.story())

    def _recommended(self, e: Experiment, waiting: bool) -> Drawing:
        rate = e.recommended()[1]
        estimate = (e.training(), *e.recovered()) if waiting else None

        def draw() -> None:
            self.panels.add_error("Recommended", rate, e.n_classes)
            if estimate:
                self._draw_networks(e, estimate)

        return draw

    def _refit(self, e: Experiment) -> Drawing:
        return partial(self.panels.show_descent, e.learning_curve(), e.errors()[1])

    def _changed(self, *events: Any) -> None:
        names, settings = {event.name for event in events}, self.settings
        self._asked = False
        if "scenario" in names and "edits" not in names and settings.edits:
            self.widgets["upload"].value = None
            settings.edits = []  # They were edits of the other scenario. This calls us again.
        elif settings.shown_class > settings.classes:
            settings.shown_class = settings.classes
        else:
            self.refresh()

    def _ask(self, _: Any) -> None:
        self._asked = True
        self.refresh()

    def _pick_kappa(self, event: Tap) -> None:
        self.settings.kappa = float(
            f"{min(max(event.x, self.settings.kappa_low), self.settings.kappa_high):.2g}"
        )

    def _edit(self, target: int, source: int) -> None:
        e = self.experiment
        if max(target, source) >= e.n_components:  # The picture is of earlier settings.
            return
        cell = [e.shown_class, target, source]
        weight = 0 if e.matrices()[e.label, target, source] else e.edge_weight
        self.settings.edits = [edit for edit in self.settings.edits if list(edit[:3]) != cell] + [
            [*cell, weight]
        ]

    def _read_upload(self, event: Any) -> None:
        if event.new:
            read = partial(exports.read_matrices, event.new.data, event.new.name)
            self.runner.start(Stage("Reading the matrices", read, self._adopt))

    def _adopt(self, values: dict[str, Any]) -> None:
        if self.settings.scenario != "custom":  # The file holds no baseline, and may be this scenario's.
            values["baseline"] = float(self.experiment.truth().models[0].baseline[0])
        self.settings.param.update(values)
        self.refresh()  # Reading took the runner's turn, even if no setting has changed.

    def _check_edge(self, target: int, source: int) -> None:
        if not self._estimate:
            return
        if self.check is None:
            self.check = EdgeCheck(height=190)
            self.check.layout.styles = {"grid-column": "1 / -1"}
            self._grid.insert(sum(name in NETWORKS for name in self.shown), self.check.layout)
        if self._checked == (target, source):
            self._close_check()
            return
        label, paths, model = self._estimate
        self._checked, self.check.layout.visible = (target, source), True
        self.check.show(paths[paths.labels == label], model, source, target)

    def _close_check(self) -> None:
        if self.check and self._checked:
            self.check.clear()
            self._checked, self.check.layout.visible = None, False
