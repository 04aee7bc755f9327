"""A box that takes one file from a visitor, and keeps it in memory until their tab closes."""

import base64
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import panel as pn
import param
from panel.custom import JSComponent

from hawkesviz.dashboard.components import asset

MAX_UPLOAD_BYTES = 200_000_000


@dataclass(frozen=True, eq=False)
class File:
    name: str
    data: bytes = field(repr=False)


def on_leaving(forget: Callable[[], None]) -> None:
    """Call `forget` when the visitor's session ends."""
    document = pn.state.curdoc
    if document and document.session_context:
        document.on_session_destroyed(lambda _: forget())


class Upload(JSComponent):
    """Click it or drop a file on it. The file comes in pieces, each asked for once the last has arrived."""

    value = param.ClassSelector(class_=File, precedence=-1, doc="Stays on the server. None empties the box.")
    label = param.String()
    hint = param.String()
    filename = param.String()
    limit = param.Integer(MAX_UPLOAD_BYTES, constant=True)

    _rename: ClassVar = {"value": None}
    _esm = asset("upload.js")
    _stylesheets: ClassVar = [asset("upload.css")]

    def __init__(self, **params: Any) -> None:
        super().__init__(**{"sizing_mode": "stretch_width", "margin": (4, 0), **params})
        self._received = bytearray()
        on_leaving(self._forget)

    @param.depends("value", watch=True)
    def _show_name(self) -> None:
        self.filename = self.value.name if self.value else ""

    def _handle_msg(self, piece: dict[str, Any]) -> None:
        if piece["start"] == 0:
            self._received = bytearray()
        if "name" not in piece:
            self.value = None
            return
        self._received += base64.b64decode(piece["base64"])
        size = len(self._received)
        if max(size, piece["size"]) > MAX_UPLOAD_BYTES:
            self._received = bytearray()
            self._send_msg({"ticket": piece["ticket"], "refused": True})
            return
        if size >= piece["size"]:
            data, self._received = bytes(self._received), bytearray()
            self.value = File(str(piece["name"]), data)
        self._send_msg({"ticket": piece["ticket"], "received": size})

    def _forget(self) -> None:
        with param.discard_events(self):
            self.value, self._received = None, bytearray()
