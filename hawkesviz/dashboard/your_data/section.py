"""A chapter on the page, with the choices that say which of its views to show."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import panel as pn
from bokeh.events import Tap

from hawkesviz.dashboard.components import Card, grid
from hawkesviz.dashboard.runner import Runner, Stage
from hawkesviz.dashboard.words import Menu, Table, Words
from hawkesviz.plots.chapters import Chapter, Exhibit

CARD_WIDTH = 495  # pixels; the graph needs them


class Section:
    """Hidden until it is shown. Figures are made in its own runner, so a choice never interrupts a fit."""

    def __init__(
        self, *choices: str, cards: int = 2, on_click: Callable[..., None] | None = None, extra: Any = None
    ) -> None:
        self.runner, self.words = Runner(), Words()
        # Only the cards' contents change: Bokeh may lay out a figure in a new card before it is ready.
        bodies = [pn.Column(sizing_mode="stretch_width", margin=0) for _ in range(cards)]
        self.cards = grid(*(Card(body, styles={"height": "auto"}) for body in bodies), min_width=CARD_WIDTH)
        self.choices = [Menu(label=label, width=190, margin=(8, 0, 0, 12)) for label in choices]
        self._on_click = on_click
        self._build: Callable[..., Chapter] | None = None
        for choice in self.choices:
            choice.param.watch(self._refresh, "title")
        self.runner.status.param.watch(self._show_status, ["failed", "busy"])
        self.runner.status.visible = False
        header = pn.Row(self.words, *self.choices, sizing_mode="stretch_width", margin=(0, 0, 6, 0))
        parts = [header, *([] if extra is None else [extra]), self.runner.status, self.cards]
        self.layout = pn.Column(*parts, sizing_mode="stretch_width", margin=(0, 0, 14, 0), visible=False)

    def show(self, build: Callable[..., Chapter], *options: Mapping[str, Any]) -> None:
        """Show `build(*chosen)`, with one mapping of titles to values for each choice."""
        self._build = None
        for place, (choice, offered) in enumerate(zip(self.choices, options, strict=True)):
            values = list(offered.values())
            choice.offer(
                offered, choice.value if choice.options == offered else values[min(place, len(values) - 1)]
            )
            choice.visible = len(values) > 1
        self._build = build
        self._refresh()

    def clear(self) -> None:
        self._build, self.layout.visible = None, False
        self.runner.start()
        self._fill([])

    def forget(self) -> None:
        """Drop the data behind the figures, without touching the page."""
        self._build = None

    def _refresh(self, *_: Any) -> None:
        if build := self._build:
            chosen = [choice.value for choice in self.choices]
            self.runner.start(Stage("Drawing", lambda: build(*chosen), self._draw, [self.cards]))

    def _show_status(self, *_: Any) -> None:
        status = self.runner.status
        status.visible = status.failed
        if status.failed:
            self._fill([])
            self.layout.visible = True

    def _draw(self, chapter: Chapter) -> None:
        self.words.param.update(heading=chapter.question, text=chapter.answer, notes=list(chapter.notes))
        self._fill(chapter.exhibits)
        self.layout.visible = True

    def _fill(self, exhibits: Sequence[Exhibit]) -> None:
        for card, exhibit in zip_longest(self.cards, exhibits):
            card.visible = exhibit is not None
            card.body[:] = [self._body(exhibit)] if exhibit else []
            if exhibit:
                card.param.update(
                    title=exhibit.title, note=exhibit.note, tip=exhibit.tip, key=list(exhibit.key)
                )

    def _body(self, exhibit: Exhibit) -> Any:
        at, tell = exhibit.at, self._on_click

        def click(*place: float) -> None:
            if at and tell and (found := at(*place)):
                tell(*found)

        if exhibit.figure:
            if at:
                exhibit.figure.on_event(Tap, lambda event: click(event.x, event.y))
            return pn.pane.Bokeh(exhibit.figure)
        return (
            Table(exhibit.table, click if at else None) if exhibit.table else Words(facts=list(exhibit.facts))
        )
