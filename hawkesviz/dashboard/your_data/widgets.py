"""The tab's own components. Users' words stay plain text in each.

Every page imports this file as it starts, so it must import nothing that is slow.
"""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import param
from panel.custom import JSComponent

from hawkesviz.dashboard.components import asset

WIDE = {"sizing_mode": "stretch_width", "margin": 0}


class Navigation(JSComponent):
    """The name of the data, over a list of views."""

    title = param.String()
    entries = param.List(doc="The name, the title and a hint of each view.")
    value = param.String()

    _debounce = 0
    _esm = asset("navigation.js")
    _stylesheets: ClassVar = [asset("navigation.css")]


class Gallery(JSComponent):
    """A card for each example. `on_click` is told its name."""

    examples = param.List(doc="Each has a name, a title, a text and the strokes of a picture.")

    _esm = asset("gallery.js")
    _stylesheets: ClassVar = [asset("gallery.css")]

    def __init__(self, on_click: Callable[[str], None], **params: Any) -> None:
        super().__init__(**WIDE, **params)
        self._on_click = on_click

    def _handle_msg(self, name: str) -> None:
        self._on_click(name)


class Preview(JSComponent):
    """A table's first rows, with a menu of roles above each column. `on_role` is told a column and a role."""

    columns = param.List(doc="Each has a name, cells, a role, and roles: the value and title of each option.")

    _esm = asset("preview.js")
    _stylesheets: ClassVar = [asset("preview.css")]

    def __init__(self, on_role: Callable[[str, str], None]) -> None:
        super().__init__(**WIDE)
        self._on_role = on_role

    def _handle_msg(self, message: dict[str, Any]) -> None:
        if message["column"] < len(self.columns):  # unless another file has come meanwhile
            self._on_role(self.columns[message["column"]]["name"], message["role"])


class Picker(JSComponent):
    """A list that grows from menus of `names`. An entry has one name for each of the `prompts`."""

    label = param.String()
    prompts = param.List()
    names = param.List()
    entries = param.List()

    _esm = asset("picker.js")
    _stylesheets: ClassVar = [asset("picker.css")]

    def _handle_msg(self, message: dict[str, list[str]]) -> None:
        kept = [entry for entry in self.entries if entry not in message.values()]
        self.entries = [*kept, message["add"]] if "add" in message else kept


class Buttons(JSComponent):
    """Small buttons in a row, from their labels and what each does."""

    labels = param.List()

    _esm = asset("buttons.js")
    _stylesheets: ClassVar = [asset("buttons.css")]

    def __init__(self, actions: Mapping[str, Callable[[], None]]) -> None:
        super().__init__(labels=list(actions), margin=0)
        self._actions = actions

    def _handle_msg(self, label: str) -> None:
        self._actions[label]()
