"""Exhibits and chapters on the page."""

from collections.abc import Callable, Hashable, Sequence
from itertools import zip_longest
from typing import Any

import panel as pn
from bokeh.events import Tap

from hawkesviz.dashboard.components import Card, asset
from hawkesviz.dashboard.runner import Runner, Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.words import Frame, Table, Words
from hawkesviz.plots.exhibits import Chapter, Exhibit

STYLE = asset("your-data.css")


class Showcase:
    """A card for one exhibit at a time. `on_click` is told what a click on it has chosen."""

    def __init__(
        self, on_click: Callable[[Any], None] | None = None, *classes: str, action: Any = None
    ) -> None:
        # Only the card's contents change: Bokeh may lay out a figure in a new card before it is ready.
        self._body = pn.Column(sizing_mode="stretch_both", margin=0)
        self.card = Card(self._body, stylesheets=[STYLE], visible=False, action=action)
        self._on_click, self._classes = on_click, classes
        self.exhibit: Exhibit | None = None

    def show(self, exhibit: Exhibit | None) -> None:
        before, self.exhibit = self.exhibit, exhibit
        self.card.visible = exhibit is not None
        if exhibit is None:
            self._body.clear()
            return
        if exhibit.facts and before and before.facts:
            self._body[0].param.update(facts=list(exhibit.facts), bar=list(exhibit.bar))
        elif exhibit.table and before and before.table and bool(exhibit.at) == bool(before.at):
            self._body[0].param.update(content=exhibit.table, chosen=-1)
        elif not (exhibit.figure and before and before.figure is exhibit.figure):
            self._body.sizing_mode = "stretch_both" if exhibit.figure else "stretch_width"
            self._body[:] = [self._content(exhibit)]
        classes = [*self._classes, exhibit.shape] if exhibit.figure else list(self._classes)
        tip = f"{exhibit.tip} {exhibit.steering}".strip()
        words = {"title": exhibit.title, "note": exhibit.note, "tip": tip, "key": list(exhibit.key)}
        self.card.param.update(css_classes=classes, **words)

    def mark_row(self, row: int) -> None:
        if self.exhibit and self.exhibit.table:
            self._body[0].chosen = row

    def _content(self, exhibit: Exhibit) -> Any:
        if exhibit.table:
            return Table(exhibit.table, self._click if exhibit.at else None)
        if not exhibit.figure:
            return Words(facts=list(exhibit.facts), bar=list(exhibit.bar))
        if exhibit.at:
            exhibit.figure.on_event(Tap, lambda event: self._click(event.x, event.y))
        return pn.pane.Bokeh(exhibit.figure, margin=0, sizing_mode="stretch_both")

    def _click(self, *place: float) -> None:
        if self.exhibit and self.exhibit.at and self._on_click:
            chosen = self.exhibit.at(*place)
            if chosen is not None:
                self._on_click(chosen)


def quiet_runner(shows_progress: bool = False) -> Runner:
    """For a part of a view, whose status line takes room only while it has something to say."""
    runner = Runner()
    status = runner.status
    status.param.update(visible=False, styles={"min-width": "100%"})

    def follow(*_: Any) -> None:
        status.visible = bool(status.text) and (status.failed or shows_progress)

    status.param.watch(follow, ["text", "failed"])
    return runner


class Section:
    """A chapter, hidden until it is shown. It is made in its own runner, so it never interrupts a fit.

    With `inputs` of its own, a section may have long work to do, and shows its progress.
    """

    def __init__(
        self,
        on_click: Callable[[Any], None] | None = None,
        cards: int = 2,
        menus: Sequence[Any] = (),
        inputs: Sequence[Any] = (),
    ) -> None:
        self.runner, self.words = quiet_runner(bool(inputs)), Words()
        self.showcases = [Showcase(on_click) for _ in range(cards)]
        self._cards = [showcase.card for showcase in self.showcases]
        self.layout = Frame(
            header=[self.words, *menus], extras=[*inputs, self.runner.status], cards=self._cards
        )
        self.runner.status.param.watch(self._show_failure, "failed")

    def show(self, build: Callable[[], Chapter], key: Hashable, *then: Stage) -> None:
        """Nothing is built while the `key` stays the same."""
        stage = Stage("Working", build, self._draw, [self.words, *self._cards], Urgency.FIRST, key)
        self.runner.start(stage, *then)

    def say(self, chapter: Chapter) -> None:
        """Show words alone."""
        self.show(lambda: chapter, (chapter.question, chapter.answer))

    def clear(self) -> None:
        self.runner.drop()
        self._fill([])
        self.layout.shown = False

    def _show_failure(self, failed: Any) -> None:
        if failed.new:
            self.words.param.update(text="", notes=[])
            self._fill([])
            self.layout.shown = True

    def _draw(self, chapter: Chapter) -> None:
        self.words.param.update(heading=chapter.question, text=chapter.answer, notes=list(chapter.notes))
        self.layout.shown = True
        self._fill(chapter.exhibits)

    def _fill(self, exhibits: Sequence[Exhibit]) -> None:
        for showcase, exhibit in zip_longest(self.showcases, exhibits):
            showcase.show(exhibit)
