"""The parts of a page of answers. Users' words stay plain text in each."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import param
from panel.custom import Children

from hawkesviz.dashboard.components import asset
from hawkesviz.dashboard.internals import Component
from hawkesviz.plots import table


class Words(Component):
    """A heading, a paragraph, facts, a bar of shares and notes. Empty parts take no room."""

    heading = param.String()
    text = param.String()
    facts = param.List(doc="Pairs of a name and a text.")
    bar = param.List(doc="The name, the colour and the share of each part of a whole.")
    notes = param.List()

    _esm = asset("words.js")
    _stylesheets: ClassVar = [asset("words.css")]

    def __init__(self, **params: Any) -> None:
        super().__init__(**{"sizing_mode": "stretch_width", "margin": 0, **params})


class Table(Component):
    """A sortable table. `on_row`, if given, is told the index of a row that is clicked."""

    content = param.Dict(doc="From `plots.table.table_data`.")
    clickable = param.Boolean()
    chosen = param.Integer(-1, doc="The row that is marked.")

    _esm = table.SCRIPT + asset("table.js")
    _stylesheets: ClassVar = [table.STYLE, ":host { min-width: 0; font-size: clamp(14px, 1.02vw, 20px); }"]

    def __init__(self, content: dict[str, Any], on_row: Callable[[int], None] | None = None) -> None:
        super().__init__(content=content, clickable=bool(on_row), sizing_mode="stretch_width", margin=0)
        if on_row:
            self.on_msg(lambda event: on_row(event.data["row"]))


class Menu(Component):
    """A choice among users' words, in which Material's Select would read :material/…: as an icon."""

    label = param.String()
    titles = param.List()
    title = param.String()

    _debounce = 0
    _esm = asset("menu.js")
    _stylesheets: ClassVar = [asset("menu.css")]

    def __init__(self, **params: Any) -> None:
        super().__init__(**params)
        self.options: Mapping[str, Any] = {}
        self._offering = False

    @property
    def value(self) -> Any:
        return self.options.get(self.title)

    def offer(self, options: Mapping[str, Any], value: Any) -> None:
        """Show `options`, titles with their values, and choose `value` among them."""
        title = next(title for title in options if options[title] == value)
        self.options, self._offering = options, True
        try:
            self.param.update(titles=list(options), title=title)
        finally:
            self._offering = False

    def on_choice(self, callback: Callable[[Any], None]) -> None:
        """Tell `callback` each value that the visitor chooses, and none that is offered."""

        def chosen(_: Any) -> None:
            if not self._offering:
                callback(self.value)

        self.param.watch(chosen, "title")


class Frame(Component):
    """One part of a long page. Bokeh lays out a change within it alone; in a Column, the whole page again."""

    header = Children()
    extras = Children()
    cards = Children()
    shown = param.Boolean()

    _esm = asset("frame.js")
    _stylesheets: ClassVar = [asset("frame.css")]

    def __init__(self, **params: Any) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0, **params)
