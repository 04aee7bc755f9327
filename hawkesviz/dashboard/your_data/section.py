"""A chapter on the page, with the choices that say which of its views to show."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

import panel as pn
from bokeh.events import Tap

from hawkesviz.dashboard.components import Card
from hawkesviz.dashboard.runner import Runner, Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.words import Frame, Menu, Table, Words
from hawkesviz.plots.chapters import Chapter, Exhibit


class Section:
    """Hidden until it is shown. Figures are made in its own runner, so a choice never interrupts a fit.

    With `inputs` of its own, a section may have long work to do, and shows its progress.
    """

    def __init__(
        self,
        *choices: str,
        cards: int = 2,
        urgency: Urgency = Urgency.SECOND,
        on_click: Callable[..., None] | None = None,
        inputs: Sequence[Any] = (),
    ) -> None:
        self.runner, self.words = Runner(), Words()
        self.choices = [Menu(label=label, width=190, margin=(8, 0, 0, 0)) for label in choices]
        # Only the cards' contents change: Bokeh may lay out a figure in a new card before it is ready.
        self.cards = [Card(pn.Column(sizing_mode="stretch_width", margin=0)) for _ in range(cards)]
        status = self.runner.status
        status.param.update(visible=False, styles={"min-width": "100%"})
        self.layout = Frame(header=[self.words, *self.choices], extras=[*inputs, status], cards=self.cards)
        self._urgency, self._on_click, self._slow = urgency, on_click, bool(inputs)
        self._build: Callable[..., Chapter] | None = None
        for choice in self.choices:
            choice.param.watch(self._refresh, "title")
        status.param.watch(self._show_status, "text")

    def show(self, build: Callable[..., Chapter], *options: Mapping[str, Any]) -> None:
        """Show `build(*chosen)`, with one mapping of titles to values for each choice."""
        self._build = None
        for place, (choice, offered) in enumerate(zip(self.choices, options, strict=True)):
            values = list(offered.values())
            first = values[min(place, len(values) - 1)]
            choice.offer(offered, choice.value if choice.options == offered else first)
            choice.visible = len(values) > 1
        self._build = build
        self._refresh()

    def clear(self) -> None:
        self._build, self.layout.shown = None, False
        self.runner.drop()
        self._fill([])

    def forget(self) -> None:
        """Drop the data behind the figures, without touching the page."""
        self._build = None

    def _refresh(self, *_: Any) -> None:
        if self._build:
            build = partial(self._build, *(choice.value for choice in self.choices))
            self.runner.start(Stage("Working", build, self._draw, [self.words, *self.cards], self._urgency))

    def _show_status(self, *_: Any) -> None:
        status = self.runner.status
        status.visible = bool(status.text) and (status.failed or self._slow)
        if status.failed:
            self.words.param.update(text="", notes=[])
            self._fill([])
            self.layout.shown = True

    def _draw(self, chapter: Chapter) -> None:
        self.words.param.update(heading=chapter.question, text=chapter.answer, notes=list(chapter.notes))
        self.layout.shown = True
        self._fill(chapter.exhibits)

    def _fill(self, exhibits: Sequence[Exhibit]) -> None:
        for card, one in zip_longest(self.cards, exhibits):
            card.visible = one is not None
            card.body[:] = [self._body(one)] if one else []
            if one:
                card.param.update(title=one.title, note=one.note, tip=one.tip, key=list(one.key))

    def _body(self, exhibit: Exhibit) -> Any:
        at, tell = exhibit.at, self._on_click

        def click(*place: float) -> None:
            if at and tell and (found := at(*place)):
                tell(*found)

        if exhibit.table:
            return Table(exhibit.table, click if at else None)
        if not exhibit.figure:
            return Words(facts=list(exhibit.facts))
        if at:
            exhibit.figure.on_event(Tap, lambda event: click(event.x, event.y))
        return pn.pane.Bokeh(exhibit.figure)
