"""The paper's whole pipeline, live."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import panel as pn
from bokeh.events import Tap

from hawkesviz import work
from hawkesviz.dashboard import links
from hawkesviz.dashboard.components import grid
from hawkesviz.dashboard.runner import Runner, Stage, sentence
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.simulation import exports
from hawkesviz.dashboard.simulation.controls import BEYOND, Controls
from hawkesviz.dashboard.simulation.experiment import CHOICE, CURVE, PATH, Experiment
from hawkesviz.dashboard.simulation.panels import KERNELS, NETWORKS, OPENING, Panels, remarks
from hawkesviz.dashboard.simulation.settings import SimulationSettings
from hawkesviz.dashboard.tab import Focus, Tab

if TYPE_CHECKING:
    from hawkesviz.dashboard.edge_check import EdgeCheck

CROWD = 3 * work.CORES  # With more visitors than this, the recommended classifier waits to be asked for.
VIEW = (*CHOICE, "shown_class", "estimator", "fitting")  # the settings behind the networks
STARTING = "Starting (the very first start compiles for some seconds)"

Drawing = Callable[[], None]


class Estimate(NamedTuple):
    view: Hashable
    paths: Any  # those of all classes
    model: Any
    remarks: list[str]


def visitors() -> int:
    context = pn.state.curdoc and pn.state.curdoc.session_context
    sessions = context.server_context.sessions if context else []
    return sum(session.connection_count > 0 for session in sessions)


def _estimate(e: Experiment) -> Estimate:
    return Estimate(e.key(*VIEW), e.training(), e.recovered()[e.label], remarks(e))


class SimulationTab(Tab):
    Settings = SimulationSettings
    _started = False  # whether any visitor has had a result from this process

    def __init__(self, settings: Any = None, focus: Focus | None = None) -> None:
        super().__init__(settings, focus)
        self.panels = Panels(focus.panels if focus and focus.panels else OPENING)
        self.widgets = Controls(self.settings, self._read_upload)
        self.experiment = Experiment(self.settings)
        self.check: EdgeCheck | None = None
        self._checked: tuple[int, int] | None = None
        self._estimate: Estimate | None = None  # the one that is drawn
        self._kernels: tuple[Experiment, dict[str, Any]] | None = None  # likewise
        self._reader = Runner()  # its own, so that a file that is refused leaves the results alone
        self._edits_aside: dict[Any, list[Any]] = {}  # of each scenario but the present one
        self._asked = False

        cards = [card for name, card in self.panels.items() if name != "path"]
        if len(cards) <= 3:
            for card in cards:
                card.css_classes = [*card.css_classes, "alone"]
        self._grid = grid(*cards, min_width=290, most=3)
        rows = [self._grid, self.panels["path"]] if "path" in self.panels else [self._grid]
        self.arrange(self.widgets, rows, () if focus else self.widgets.sidebar(self._fold_opened))
        self._listen()
        self._changed()

    def _listen(self) -> None:
        for name in self.panels.keys() & NETWORKS:
            recovery = self.panels.recovery
            recovery.on_tap(recovery.figures[name], self._edit if name == "true" else self._check_edge)
        if "ebic" in self.panels:
            self.panels.criterion.figure.on_event(Tap, self._pick_kappa)
        if self.panels.ask:
            self.panels.ask.on_click(self._ask)
        self.settings.param.watch(self._changed, links.fields(self.settings))

    def has_unlinked_work(self, is_open: bool) -> bool:
        return any(self._edits_aside.values()) or bool(self.settings.edits and not (is_open or self.focus))

    def results(self) -> dict[str, Any]:
        return exports.results(self.experiment, self.panels) | (self.check.results() if self.check else {})

    def code(self) -> str:
        return exports.code(self.experiment)

    def downloads(self) -> dict[str, Callable[[], str | bytes]]:
        return exports.downloads(self.experiment) | (self.check.downloads() if self.check else {})

    def refresh(self) -> None:
        before, self.experiment = self.experiment, Experiment(self.settings, self.experiment.latest)
        with pn.io.hold():
            if self.experiment.key(*VIEW) != before.key(*VIEW):
                self._close_check()
            if self.experiment.beyond_paper:
                self._add_kernel_cards()
            self.widgets.follow()
            self.runner.start(*self._stages(self.experiment))

    @property
    def _has_kernel_cards(self) -> bool:
        return not self.panels.keys().isdisjoint(KERNELS)

    def _add_kernel_cards(self) -> None:
        """The paper's view has no use for them, and figures are the costly part of a page."""
        if self._has_kernel_cards or (self.focus and self.focus.panels):
            return
        self.panels.add(KERNELS)
        later = [self.panels[name] for name in (*KERNELS, "errors", "ebic", "refit")]
        self._grid.objects = [*(card for card in self._grid if card not in later), *later]

    def _fold_opened(self, title: str) -> None:
        if title == BEYOND and not self._has_kernel_cards:
            self._add_kernel_cards()
            self.refresh()

    def _stages(self, e: Experiment) -> list[Stage]:
        """Cheapest first. Each computes in a thread, and gives back the call that draws its result."""
        pooled = e.estimator == "recommended"
        waiting = pooled and not e.has_recommended
        affordable = pooled or self._asked or e.has_recommended or visitors() <= CROWD
        if self.panels.ask:
            self.panels.ask.visible = not affordable
        stages = []

        def add(label: str, compute: Any, names: Sequence[str], urgency: Urgency, key: Any) -> None:
            if cards := [self.panels[name] for name in names if name in self.panels]:
                stages.append(Stage(label, partial(compute, e), operator.call, cards, urgency, key))

        label = "Fitting the Lasso" if SimulationTab._started else STARTING
        view = None if waiting else e.key(*VIEW)
        add(label, partial(self._networks, waiting=waiting), [*NETWORKS, "ebic"], Urgency.FIRST, view)
        add("Drawing the kernels", self._edge_kernels, KERNELS, Urgency.FIRST, e.key(*VIEW))
        add("Classifying the test paths", self._errors, ["errors"], Urgency.SECOND, e.key(*CHOICE))
        add("Drawing a path", self._story, ["path"], Urgency.SECOND, e.key(*PATH))
        if waiting or (affordable and ("errors" in self.panels or self._has_kernel_cards)):
            compute = partial(self._recommended, e, waiting)
            stages.append(Stage("Fitting the recommended model", compute, operator.call, (), Urgency.EXTRA))
        add("Following the refit", self._refit, ["refit"], Urgency.EXTRA, e.key(*CURVE))
        return stages

    def _networks(self, e: Experiment, waiting: bool) -> Iterator[Drawing]:
        e.radii()
        try:
            lassos = e.lassos()
        except ValueError:  # Show the truth even so: it may be an edit that made it explode.
            yield partial(self._draw_fit, e, None, None)
            raise
        yield partial(self._draw_fit, e, lassos, None if waiting else _estimate(e))

    def _draw_fit(self, e: Experiment, lassos: list[Any] | None, estimate: Estimate | None) -> None:
        self._draw_networks(e, estimate)
        self.panels.show_criterion(e, lassos)
        if lassos:
            SimulationTab._started = True
            self.widgets.adjust("kappa", automatic=float(f"{e.grid[lassos[e.label].index_]:.2g}"))

    def _draw_networks(self, e: Experiment, estimate: Estimate | None) -> None:
        self._estimate = estimate
        if estimate:
            self.panels.show_networks(e, estimate.model, estimate.remarks)
        else:
            self.panels.show_networks(e)

    def _edge_kernels(self, e: Experiment) -> Drawing:
        return partial(self._draw_kernels, e, e.kernels())

    def _draw_kernels(self, e: Experiment, edges: dict[str, Any]) -> None:
        self._kernels = e, edges
        self.panels.show_kernels(e, edges, self._checked)

    def _errors(self, e: Experiment) -> Drawing:
        return partial(self.panels.show_errors, e.rates(), e.n_classes)

    def _story(self, e: Experiment) -> Drawing:
        return partial(self.panels.show_story, e, e.story())

    def _recommended(self, e: Experiment, waiting: bool) -> Drawing:
        rate = e.recommended()[1]
        estimate = _estimate(e) if waiting else None
        kernels = e.kernels() if self._has_kernel_cards else None

        def draw() -> None:
            self.panels.add_error("Recommended", rate, e.n_classes)
            if estimate:
                self._draw_networks(e, estimate)
            if kernels:
                self._draw_kernels(e, kernels)

        return draw

    def _refit(self, e: Experiment) -> Drawing:
        return partial(self.panels.show_descent, e.learning_curve(), e.errors()[1])

    def _changed(self, *events: Any) -> None:
        """Bring the settings into agreement, which calls us again, and then compute."""
        changes, settings = {event.name: event for event in events}, self.settings
        self._asked = False
        if "scenario" in changes:  # Each scenario keeps its own edits.
            left = changes["edits"].old if "edits" in changes else settings.edits
            self._edits_aside[changes["scenario"].old] = left
            edits = self._edits_aside.pop(settings.scenario, [])
            if "edits" not in changes and edits != settings.edits:
                settings.edits = edits
                return
        if settings.shown_class > settings.classes:
            settings.shown_class = settings.classes
        elif settings.kappa is not None and settings.kappa != self._within_grid(settings.kappa):
            settings.kappa = self._within_grid(settings.kappa)
        else:
            self.refresh()

    def _within_grid(self, kappa: float) -> float:
        low, high = sorted((self.settings.kappa_low, self.settings.kappa_high))
        return min(max(kappa, low), high)

    def _ask(self, _: Any) -> None:
        self._asked = True
        self.refresh()

    def _pick_kappa(self, event: Tap) -> None:
        self.settings.kappa = float(f"{self._within_grid(event.x):.2g}")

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
        def read() -> dict[str, Any] | str:
            try:
                return exports.read_matrices(event.new.data, event.new.name)
            except Exception as error:
                return sentence(error)

        if event.new:
            self._reader.start(Stage("Reading the matrices", read, self._adopt))
        else:
            self._reader.drop()

    def _adopt(self, values: dict[str, Any] | str) -> None:
        """The box is left empty either way: the network is in the settings, and may be edited there."""
        if isinstance(values, str):
            self.widgets["upload"].empty(values)
            return
        self.widgets["upload"].empty()
        if self.settings.scenario != "custom":  # The file holds no baseline, and may be this scenario's.
            values["baseline"] = self.experiment.true_baseline()
        self.settings.param.update(values)

    def _check_edge(self, target: int, source: int) -> None:
        e, estimate = self.experiment, self._estimate
        if not estimate or estimate.view != e.key(*VIEW):  # The picture is of earlier settings.
            return
        if self.check is None:
            from hawkesviz.dashboard.edge_check import EdgeCheck

            self.check = EdgeCheck(height=190)
            self.check.layout.styles = {"grid-column": "1 / -1"}
            self._grid.insert(sum(name in NETWORKS for name in self.panels), self.check.layout)
        if self._checked == (target, source):
            self._close_check()
            return
        paths = estimate.paths
        self._checked, self.check.layout.visible = (target, source), True
        self.check.show(paths[paths.labels == e.label], estimate.model, source, target)
        if self._kernels and self._kernels[0].key(*VIEW) == estimate.view:
            self._draw_kernels(*self._kernels)

    def _close_check(self) -> None:
        if self.check and self._checked:
            self.check.clear()
            self._checked, self.check.layout.visible = None, False
