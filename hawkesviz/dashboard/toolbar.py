"""The bar above every tab: tabs, lessons, and copying or downloading what is shown."""

import asyncio
import base64
import threading
from collections.abc import Callable
from typing import Any, ClassVar

import param

from hawkesviz.dashboard.components import asset
from hawkesviz.dashboard.internals import Component
from hawkesviz.dashboard.runner import sentence
from hawkesviz.dashboard.scheduling import QUEUE, Urgency
from hawkesviz.dashboard.tab import Tab


class Toolbar(Component):
    tabs = param.List(doc="(name, title) of each tab.")
    lessons = param.List(doc="(name, title) of each lesson.")
    tab = param.String(doc="The name of the open tab or lesson.")
    query = param.String(doc="The part of the link that holds the state.")
    omitted = param.List(doc="Settings that are too long for the link.")
    unsaved = param.Boolean(doc="Whether a reload would lose something that the visitor has made.")
    dark = param.Boolean(doc="Whether the page is dark, which its link then says.")
    served = param.Boolean(doc="Whether the page's address is ours to change, unlike a notebook's.")

    _esm = asset("internals.js") + asset("toolbar.js")
    _stylesheets: ClassVar = [asset("toolbar.css")]

    def __init__(self, current: Callable[[], Tab], **params: Any) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0, **params)
        self._current = current
        self.on_msg(self._answer)

    async def _answer(self, event: Any) -> None:
        tab, request = self._current(), event.data
        try:
            if request["want"] == "code":
                self._send_msg({"code": tab.code()})
            elif request["want"] == "files":
                self._send_msg({"files": list(tab.downloads())})
            elif make := tab.downloads().get(request["name"]):
                data = await asyncio.to_thread(_make, request["name"], make)
                self._send_msg({"name": request["name"], "base64": base64.b64encode(data).decode()})
            else:
                self._send_msg({"error": f"There is no {request['name']} for the present settings yet."})
        except Exception as error:
            self._send_msg({"error": sentence(error)})


def _make(name: str, make: Callable[[], str | bytes]) -> bytes:
    with QUEUE.turn(Urgency.EXTRA, threading.Event()):
        content = make()
    if isinstance(content, bytes):
        return content
    # Without a byte-order mark, Excel garbles accents.
    return content.encode("utf-8-sig" if name.endswith(".csv") and not content.isascii() else "utf-8")
