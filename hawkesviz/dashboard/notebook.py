"""The explorer in a notebook cell.

A cell's output is an empty frame, which asks for its contents each time that a browser draws it. So no
update can precede the output, and neither a saved notebook nor a reloaded one shows an old result.
"""

import asyncio
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import panel as pn

from hawkesviz.dashboard.components import asset
from hawkesviz.dashboard.internals import Component, NotebookRoot, extension_is_loaded

WIDGET_HOSTS = ("vscode", "ipywidgets")  # the values of `pn.config.comms` that go through ipywidgets


def kernel_loop() -> asyncio.AbstractEventLoop | None:
    """The event loop that runs a notebook's cells, if this is a notebook."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    kernel = getattr(shell, "kernel", None)
    return kernel.io_loop.asyncio_loop if kernel else None


def load_panel() -> None:
    """Do what `pn.extension` does, unless the notebook has called it."""
    if not extension_is_loaded():
        pn.extension(inline=True)
    if pn.config.comms in WIDGET_HOSTS and not find_spec("jupyter_bokeh"):
        raise ImportError(
            "In this editor the explorer needs jupyter_bokeh. Run %pip install jupyter_bokeh, "
            "and restart the kernel."
        )


class Placeholder(Component):
    """A line that stands in for the explorer. It calls `on_drawn` whenever a browser has drawn it."""

    _esm = asset("internals.js") + asset("placeholder.js")

    def __init__(self, on_drawn: Callable[[], None]) -> None:
        super().__init__(sizing_mode="stretch_width")
        self._on_drawn = on_drawn

    def _handle_msg(self, _: Any) -> None:
        self._on_drawn()


class Cells:
    """The outputs that display one explorer. A figure can be in only one, so the last drawn has `parts`."""

    def __init__(self, *parts: Any, **looks: Any) -> None:
        self._parts, self._looks = parts, looks
        self._vacate: Callable[[], None] = lambda: None

    def output(self, loop: asyncio.AbstractEventLoop) -> NotebookRoot:
        def fill() -> None:
            self._vacate()
            self._vacate = vacate
            placeholder.visible, frame.objects = False, list(self._parts)

        def vacate() -> None:
            placeholder.visible, frame.objects = True, []

        placeholder, frame = Placeholder(fill), pn.Column(sizing_mode="stretch_width")
        return NotebookRoot(placeholder, frame, loop=loop, **self._looks)
