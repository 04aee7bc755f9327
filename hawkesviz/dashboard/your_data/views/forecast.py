"""A forecast from any moment, against what followed, and what an added event or a cut edge would change."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import panel as pn

from hawkesviz.dashboard.runner import Stage
from hawkesviz.dashboard.words import Menu
from hawkesviz.dashboard.your_data.selection import Scene, Selection, edge_options
from hawkesviz.dashboard.your_data.source import arguments
from hawkesviz.dashboard.your_data.views.timeline import OnTimeline
from hawkesviz.evaluation.answers import spoken
from hawkesviz.evaluation.forecasts import Forecast
from hawkesviz.evaluation.timeline import Timeline
from hawkesviz.plots.chapters import time
from hawkesviz.plots.timeline import Fan
from hawkesviz.tables import write_table

FORECASTING = "Forecasting"
NOTHING = "(none)"
SAMPLES = 200, 1000  # the fewest and the most futures
EVENTS = 100_000  # in all futures together, which a dragged line can still keep up with
AROUND = 3  # horizons that are shown on each side of a moment


class ForecastView(OnTimeline):
    title, hint = "Forecast", "What comes next"
    question = time.NEXT
    advice = "Drag the line marked “now”, or click, to forecast from another moment."

    def __init__(self, selection: Selection) -> None:
        labels = {"horizon": "How far ahead", "add": "What if: add an event", "cut": "What if: cut an edge"}
        self._menus = {
            name: Menu(label=label, width=172, margin=(11, 0, 1, 0)) for name, label in labels.items()
        }
        for menu in self._menus.values():
            menu.on_choice(lambda _: self._refresh())
        together = {"flex-wrap": "wrap", "gap": "0 12px", "max-width": "100%"}
        super().__init__(
            selection, "low", controls=[pn.Row(*self._menus.values(), styles=together, margin=0)]
        )
        self._fan, self._moving = Fan(), False
        self.on_move: Callable[[], None] = lambda: None  # when the visitor moves "now"

    def go_to(self, moment: str) -> None:
        """Move "now" to a date or a position, and zoom in on it."""
        if not (self.scene and moment):
            return
        try:
            position = self.plot.timeline.position(moment)
        except ValueError as error:
            self._words.text = f"{error} {self.advice}"
            return
        if (now := self.plot.timeline.locate(position)) != self.now:
            reach = AROUND * self._menus["horizon"].value
            self._move(*now)
            self.plot.look_at(position - reach, position + reach)
            self._look()
            self._refresh()

    def lead_with_fan(self) -> None:
        """Under a lesson's words there is no room on the first screen for the timeline too."""
        self.layout.cards = [case.card for case in (*self.cases, self._above)]

    def _begin(self, timeline: Timeline, same_events: bool) -> None:
        if not same_events:
            self.now = timeline.latest()
            lengths, usual = timeline.horizons()
            self._menus["horizon"].offer(
                {spoken(one, timeline.paths.time_unit): float(one) for one in lengths}, usual
            )
        self._offer("add", _additions(timeline))
        self.plot.add_now().on_change("location", lambda attr, old, new: self._dragged(new))
        self._move(*self.now)

    def _offer(self, name: str, options: dict[str, Any]) -> None:
        """A choice stays for as long as it is on offer."""
        menu = self._menus[name]
        menu.offer({NOTHING: None} | options, menu.value if menu.value in options.values() else None)

    def _focus(self) -> float:
        path, at = self.now
        return self.plot.timeline.origins[path] + at

    def _move(self, path: int, at: float) -> None:
        self.now, self._moving = (path, at), True
        try:
            self.plot.move_now(self._focus())
        finally:
            self._moving = False

    def _dragged(self, x: float) -> None:
        if not self._moving:
            self.now = self.plot.timeline.locate(self.plot.timeline.from_axis(x))
            self.on_move()
            self._refresh()

    def _point_at(self, position: float, event: int | None, among_events: bool) -> None:
        """A click among the events stops just after one of them."""
        timeline = self.plot.timeline
        self._move(
            *(timeline.moment(event) if among_events and event is not None else timeline.locate(position))
        )
        self.on_move()
        self._refresh()

    def _options(self, scene: Scene) -> tuple[dict[str, Any], dict[str, Any]]:
        """The arguments of `Analysis.forecast`: those of any forecast, and those of the what-if."""
        horizon, add, cut = (menu.value for menu in self._menus.values())
        paths, (path, at) = scene.analysis.paths, self.now
        expected = horizon * paths.n_events / paths.end_times.sum()
        plain = {
            "horizon": horizon,
            "at": at,
            "path": path,
            "n_samples": int(np.clip(EVENTS / expected, *SAMPLES)),
        }
        supposed = {"add": [add]} if add else {}
        if cut:
            supposed["cut"] = [tuple(paths.components[end] for end in cut)]
        return plain, supposed

    def _refresh(self) -> None:
        if not (scene := self.scene):
            return
        edges = edge_options(scene.network)
        chosen = {name: edge for name, edge in edges.items() if edge == scene.edge}
        self._offer("cut", chosen | edges)
        plain, supposed = self._options(scene)

        def compute() -> tuple[Forecast, Forecast | None]:
            found = scene.analysis.forecast(**plain, **supposed)
            return found, scene.analysis.forecast(**plain) if supposed else None

        key, cards = (
            (scene.analysis, scene.component, repr(plain | supposed)),
            [case.card for case in self.cases],
        )
        self.runners[1].start(Stage(FORECASTING, compute, partial(self._draw, scene), cards, key=key))

    def _draw(self, scene: Scene, forecasts: tuple[Forecast, Forecast | None]) -> None:
        (found, plain), timeline = forecasts, self.plot.timeline
        self.cases[0].show(time.fan(timeline, found, scene.component, plain, self._fan))
        self.cases[1].show(time.by_component(timeline, found))

    def results(self) -> dict[str, Any]:
        forecasts = self.runners[1].result(FORECASTING)
        return {"forecast": forecasts[0]} if forecasts else {}

    def code(self, scene: Scene) -> list[str]:
        if not self.scene:
            return []
        plain, supposed = self._options(scene)
        given = arguments(plain | supposed).removeprefix(", ")
        return [f"forecast = analysis.forecast({given})", "print(forecast.to_frame())"]

    def downloads(self) -> dict[str, Callable[[], Any]]:
        return {f"{name}.csv": partial(write_table, one.to_frame()) for name, one in self.results().items()}


def _additions(timeline: Timeline) -> dict[str, Any]:
    """An event of each component now, and if there are marks, one with the largest mark that it has had."""
    paths = timeline.paths
    options: dict[str, Any] = {name: (name, 0) for name in paths.components}
    if paths.marks is not None:
        largest = np.full(paths.n_components, -np.inf)
        np.maximum.at(largest, paths.kinds, paths.marks)
        for name, mark in zip(paths.components, largest.tolist(), strict=True):
            if np.isfinite(mark):
                options[f"{name}, of {paths.mark_name} {mark:g}"] = name, 0, mark
    return options
