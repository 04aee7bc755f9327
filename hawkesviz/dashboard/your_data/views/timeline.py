"""The whole recording, from years down to single events, and what set off any one of them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from bokeh.events import Tap

from hawkesviz.dashboard.runner import Stage
from hawkesviz.dashboard.words import Frame, Words
from hawkesviz.dashboard.your_data.section import Showcase, quiet_runner
from hawkesviz.dashboard.your_data.selection import Scene, Selection
from hawkesviz.dashboard.your_data.source import Source
from hawkesviz.dashboard.your_data.views.base import PENDING, View
from hawkesviz.dashboard.your_data.widgets import Buttons
from hawkesviz.evaluation.timeline import Timeline, Window
from hawkesviz.plots.chapters import time
from hawkesviz.plots.timeline import Chronicle
from hawkesviz.tables import write_table

ZOOM = 4  # for a click on + or −
NEIGHBOURS = 60  # events on each side of one that stands alone; a cascade needs fewer


class OnTimeline(View):
    """A timeline over two cards, which a subclass fills in `_refresh`. The second may have an `action`."""

    question: str
    advice: str

    def __init__(self, selection: Selection, *classes: str, controls: Any = (), action: Any = None) -> None:
        super().__init__(selection)
        self.scene: Scene | None = None
        self.plot: Any = None
        self.runners = [quiet_runner(), quiet_runner()]  # of the timeline, and of the cards
        self._words = Words(heading=self.question)
        zooms = {
            "+": partial(self._zoom, 1 / ZOOM),
            "−": partial(self._zoom, ZOOM),
            "All": partial(self._zoom, np.inf),
        }
        self._above = Showcase(None, *classes, action=Buttons(zooms))
        self.cases = [Showcase(selection.choose), Showcase(selection.choose, action=action)]
        statuses = [runner.status for runner in self.runners]
        cards = [case.card for case in (self._above, *self.cases)]
        self.layout = Frame(header=[self._words, *controls], extras=statuses, cards=cards, shown=True)

    def show(self, scene: Scene, source: Source) -> None:
        if not scene.analysis.has("timeline"):
            self._words.text = PENDING
            return
        self._words.text, timeline = self.advice, scene.analysis.timeline
        if not (self.plot and self.plot.timeline is timeline):
            self.scene, before = None, self.plot
            self.plot = Chronicle(timeline, self.title.lower())
            same = bool(before) and np.array_equal(before.timeline.positions, timeline.positions)
            if same:  # The events have only been fitted anew.
                self.plot.look_at(*before.shown)
            self._begin(timeline, same)
            for end in "start", "end":
                self.plot.range.on_change(end, lambda attr, old, new: self._look())
            self.plot.rate.on_event(Tap, lambda event: self._tapped(event.x, None))
            self.plot.events.on_event(Tap, lambda event: self._tapped(event.x, event.y))
        if scene != self.scene:
            self.scene = scene
            self._look()
            self._refresh()

    def suspend(self) -> None:
        super().suspend()
        self.scene = None

    def _look(self) -> None:
        if scene := self.scene:
            shown = self.plot.shown
            window = partial(self.plot.timeline.window, *shown, scene.component)
            draw = partial(self._draw_window, scene)
            self.runners[0].start(Stage("Drawing", window, draw, [self._above.card], key=(scene, shown)))

    def _draw_window(self, scene: Scene, window: Window) -> None:
        self._above.show(time.chronicle(self.plot, window, scene.component))
        self.plot.mark_rows(sorted(set(scene.edge)) if scene.component is None else [scene.component])

    def _zoom(self, factor: float) -> None:
        """Around the view's own moment, if that is in sight."""
        if self.scene:
            (start, end), centre = self.plot.shown, self._focus()
            if not start <= centre <= end:
                centre = (start + end) / 2
            reach = factor * (end - start) / 2
            self.plot.look_at(centre - reach, centre + reach)

    def _tapped(self, x: float, y: float | None) -> None:
        """Left of the axis are the components' names."""
        if not self.scene:
            return
        timeline, (start, end) = self.plot.timeline, self.plot.shown
        position = timeline.from_axis(x)
        if position >= start:
            self._point_at(position, timeline.nearest(position, y, end - start), y is not None)
        elif y is not None and not timeline.by_mark and 0 <= round(y) < timeline.paths.n_components:
            self.selection.choose(round(y))

    def _begin(self, timeline: Timeline, same_events: bool) -> None:
        raise NotImplementedError

    def _focus(self) -> float:
        raise NotImplementedError

    def _point_at(self, position: float, event: int | None, among_events: bool) -> None:
        raise NotImplementedError

    def _refresh(self) -> None:
        raise NotImplementedError


class TimelineView(OnTimeline):
    title, hint = "Timeline", "What set off each event"
    question = time.CAUSES
    advice = "Scroll to zoom, drag to move, and click an event to see its likely parents and its cascade."

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection, action=Buttons({"Zoom to it": self._zoom_to_cascade}))

    def _begin(self, timeline: Timeline, same_events: bool) -> None:
        """The first event to be shown is one from the middle of the largest cascade."""
        if not same_events:
            roots = timeline.attribution.roots
            members = np.flatnonzero(roots == np.bincount(roots).argmax())
            self.event = int(members[len(members) // 2])

    def _focus(self) -> float:
        return self.plot.timeline.positions[self.event]

    def _point_at(self, position: float, event: int | None, among_events: bool) -> None:
        if event is None:
            return
        self.event = event
        self._refresh()
        if self.plot.counts.data["image"] and not self.plot.timeline.by_mark:  # No single event is in sight.
            self._zoom_to_cascade()

    def _zoom_to_cascade(self) -> None:
        if self.scene:
            timeline = self.plot.timeline
            roots = timeline.attribution.roots
            own = timeline.positions[roots == roots[self.event]]
            gap = timeline.paths.end_times.sum() / len(roots)
            margin = max(np.ptp(own) / 8, NEIGHBOURS * gap / len(own))
            self.plot.look_at(own.min() - margin, own.max() + margin)

    def _refresh(self) -> None:
        family = partial(time.Family.of, self.plot.timeline, self.event)
        cards = [case.card for case in self.cases]
        self.runners[1].start(Stage("Tracing", family, self._draw_family, cards, key=(self.plot, self.event)))

    def _draw_family(self, family: time.Family) -> None:
        family.draw(self.plot)
        self.cases[0].show(time.parents(self.plot.timeline, family))
        self.cases[1].show(time.cascade(self.plot.timeline, family))

    def code(self, scene: Scene) -> list[str]:
        if not self.scene:
            return []
        return [
            f"parents = analysis.attribution.parents_of({self.event})",
            f"cascade = analysis.attribution.cascade({self.event})",
            'print(parents, cascade, sep="\\n")',
        ]

    def downloads(self) -> dict[str, Callable[[], Any]]:
        if not (scene := self.scene):
            return {}
        return {"attribution.csv": lambda: write_table(scene.analysis.attribution.to_frame().reset_index())}
