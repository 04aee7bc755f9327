"""The first screen, and the table of edges."""

from collections.abc import Callable
from functools import partial
from time import sleep
from typing import Any

import numpy as np
import panel as pn

from hawkesviz import work
from hawkesviz.analysis import Analysis
from hawkesviz.dashboard.runner import Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.your_data.section import STYLE, Section, Showcase, quiet_runner
from hawkesviz.dashboard.your_data.selection import Scene, Selection
from hawkesviz.dashboard.your_data.source import Source
from hawkesviz.dashboard.your_data.views.base import View
from hawkesviz.dashboard.your_data.widgets import WIDE
from hawkesviz.evaluation.profile import LagProfile
from hawkesviz.plots import theme
from hawkesviz.plots.chapters import network, time
from hawkesviz.plots.curves import Profile
from hawkesviz.plots.exhibits import Exhibit
from hawkesviz.plots.kernel import Kernel
from hawkesviz.plots.network import Graph, Heatmap
from hawkesviz.plots.timeline import Chronicle
from hawkesviz.tables import write_table

CHECKING = "Checking the edge"
PAINTING_SECONDS = 0.2  # that a new choice is given to appear, before its lag profile takes all cores


def _box(name: str, *parts: Any) -> pn.Column:
    return pn.Column(*parts, css_classes=["box", name], stylesheets=[STYLE], **WIDE)


class NetworkView(View):
    title, hint = "Network", "Who excites whom"

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection)
        self._heatmap, self._graph, self._kernel = Heatmap(), Graph(), Kernel()
        self._profile = Profile(**theme.FILL)
        self._found, self._lone = Showcase(None, "findings"), Showcase(None, "fitted")
        self._cases = {
            name: Showcase(selection.choose, "fitted", name)
            for name in ("matrix", "graph", "kernel", "profile")
        }
        matrix, graph, kernel, profile = (case.card for case in self._cases.values())
        # The lag profile takes a while, and must not start again whenever the findings gain a sentence.
        self.runners = [quiet_runner(), quiet_runner()]
        screen = _box(
            "screen",
            self._found.card,
            _box("networks", matrix, graph, self._lone.card),
            _box("edge", kernel, profile),
        )
        self.layout = pn.Column(*(runner.status for runner in self.runners), screen, **WIDE)
        self._checked: Any = None

    def show(self, scene: Scene, source: Source) -> None:
        analysis, label, edge, _ = scene
        matrix, graph, kernel, profile = (case.card for case in self._cases.values())
        findings = partial(network.found, analysis, label)
        self.runners[0].start(
            Stage("Networks", lambda: scene, self._draw_networks, [matrix, graph], key=(analysis, label)),
            Stage("Edge", lambda: scene, self._draw_edge, [kernel], key=scene),
            Stage(
                "Events", partial(_lone, analysis), self._lone.show, key=(analysis, analysis.has("timeline"))
            ),
            Stage(
                "Findings",
                findings,
                self._found.show,
                [self._found.card],
                key=(analysis, label, analysis.done),
            ),
        )
        if self._checked != (analysis, label, edge):
            compute = partial(_profile, scene, PAINTING_SECONDS if self._checked else 0)
            self._checked = analysis, label, edge
            draw = partial(self._draw_profile, scene)
            self.runners[1].start(Stage(CHECKING, compute, draw, [profile], Urgency.SECOND))

    def suspend(self) -> None:
        super().suspend()
        self._checked = None

    def _draw_networks(self, scene: Scene) -> None:
        self._cases["matrix"].show(network.matrix(scene.analysis, scene.label, self._heatmap))
        self._cases["graph"].show(network.graph(scene.analysis, scene.label, self._graph))
        for name in "matrix", "graph":
            self._cases[name].card.visible = scene.analysis.paths.n_components > 1
        if not self._cases["profile"].exhibit:
            self._cases["profile"].show(Exhibit("Lag profile", self._profile.figure, "Simulating its band…"))

    def _draw_edge(self, scene: Scene) -> None:
        self._heatmap.choose(scene.edge, scene.component)
        self._graph.choose(scene.edge, scene.component)
        self._cases["kernel"].show(network.kernel(scene.analysis, scene.label, scene.edge, self._kernel))

    def _draw_profile(self, scene: Scene, result: LagProfile | str) -> None:
        if isinstance(result, LagProfile):
            exhibit = network.profile(result, scene.analysis.paths.time_unit, self._profile)
        else:
            self._profile.source.data = {column: [] for column in self._profile.source.data}
            exhibit = Exhibit(
                f"Lag profile of {scene.network.edge_name(scene.edge)}", self._profile.figure, result
            )
        self._cases["profile"].show(exhibit)

    def results(self) -> dict[str, Any]:
        result = self.runners[1].result(CHECKING)
        return {"lag_profile": result} if isinstance(result, LagProfile) else {}

    def code(self, scene: Scene) -> list[str]:
        ends = ", ".join(map(repr, scene.ends))
        label = f", label={scene.label!r}" if scene.analysis.classifies else ""
        lines = [f"lag_profile = analysis.lag_profile({ends}{label})"] if self.results() else []
        return [*lines, f"analysis.plot_kernel({ends}{label})  # A notebook shows it; .save(file) writes it."]

    def downloads(self) -> dict[str, Callable[[], Any]]:
        return {f"{name}.csv": partial(write_table, one.to_frame()) for name, one in self.results().items()}


def _lone(analysis: Analysis) -> Exhibit | None:
    """A matrix and a graph of one component say nothing, so its events take their place."""
    if analysis.paths.n_components > 1 or not analysis.has("timeline"):
        return None
    return time.still(Chronicle(analysis.timeline, "lone"))


def _profile(scene: Scene, pause: float) -> LagProfile | str:
    """Or the reason that there is none, which is no fault of the page or the visitor."""
    sleep(pause)
    work.checkpoint()
    try:
        return scene.analysis.lag_profile(*scene.ends, scene.label)
    except ValueError as error:
        return str(error)


class EdgesView(View):
    title, hint = "Edges", "Weights and delays"

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection)
        self._section, self._kernel = Section(selection.choose), Kernel()
        self.layout, self.runners = self._section.layout, [self._section.runner]
        self.layout.param.update(css_classes=["edges"], stylesheets=[STYLE])

    def show(self, scene: Scene, source: Source) -> None:
        chosen = Stage("Edge", lambda: scene, self._draw_edge, key=scene)
        self._section.show(partial(network.edges, scene.analysis, scene.label), scene[:2], chosen)

    def _draw_edge(self, scene: Scene) -> None:
        table, kernel = self._section.showcases
        if table.exhibit:
            rows = network.edge_rows(scene.analysis, scene.label)[["source", "target"]]
            table.mark_row(int(np.flatnonzero((rows == list(scene.ends)).all(axis=1)).max(initial=-1)))
            kernel.show(network.kernel(scene.analysis, scene.label, scene.edge, self._kernel))
