"""A box that takes a file or several from a visitor, and keeps them in memory until their tab closes."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import panel as pn
import param

from hawkesviz.dashboard.components import asset
from hawkesviz.dashboard.internals import Component

MAX_UPLOAD_BYTES = 200_000_000


@dataclass(frozen=True, eq=False)
class File:
    name: str
    data: bytes = field(repr=False)
    parts: tuple[tuple[str, int], ...] = ()  # the names and sizes of several files that came end to end

    def opened(self) -> Any:
        """As a file object with its name, or a list of them."""
        whole = _Opened(self.name, self.data)
        return [_Opened(name, whole.read(size)) for name, size in self.parts] or whole

    def names(self) -> str | list[str]:
        """What stands for the same files in a program that is run beside them."""
        return [name for name, _ in self.parts] or self.name


class _Opened(io.BytesIO):
    def __init__(self, name: str, data: bytes) -> None:
        super().__init__(data)
        self.name = name


def on_leaving(forget: Callable[[], None]) -> None:
    """Call `forget` when the visitor's session ends."""
    document = pn.state.curdoc
    if document and document.session_context:
        document.on_session_destroyed(lambda _: forget())


def waiting_for(arriving: str) -> str:
    """What a status line says while the file of that name, if any, is on its way."""
    return f"Waiting for {arriving}…" if arriving else ""


class Upload(Component):
    """Click it or drop a file on it. The file comes in pieces, each asked for once the last has arrived.

    The first piece is empty, so the earlier file is gone from the moment that another is chosen.
    """

    value = param.ClassSelector(class_=File, precedence=-1, doc="Stays on the server. None empties the box.")
    arriving = param.String(doc="The name of the file that is on its way, if any.")
    several = param.Boolean(doc="Whether several files can be chosen at once.")
    label = param.String()
    prompt = param.String(doc="Stands in place of the label while the box is empty.")
    hint = param.String()
    filename = param.String()
    remark = param.String(doc="Why the box was emptied.")
    offer = param.String(doc="The words of a button that brings back the file that was set aside.")

    _rename: ClassVar = {"value": None}
    _esm = asset("upload.js")
    _stylesheets: ClassVar = [asset("upload.css")]

    def __init__(self, **params: Any) -> None:
        super().__init__(**{"sizing_mode": "stretch_width", "margin": (4, 0), **params})
        self._received = bytearray()
        self._aside: File | None = None
        on_leaving(self._forget)

    def empty(self, remark: str = "", offer: str = "") -> None:
        """Take the file out, and say why. With an `offer`, a button of those words puts it back."""
        self._received, self._aside = bytearray(), self.value if offer else None
        self.param.update(value=None, arriving="", remark=remark, offer=offer)

    @param.depends("value", watch=True)
    def _show_name(self) -> None:
        self.filename = self.value.name if self.value else ""

    def _handle_msg(self, message: dict[str, Any] | str) -> None:
        if isinstance(message, dict):
            self._take(message)
        elif message == "restore" and self._aside:
            self._hold(self._aside)
        elif message == "remove":
            self._hold(None)

    def _hold(self, file: File | None, arriving: str = "") -> None:
        self._received, self._aside = bytearray(), None
        self.param.update(value=file, arriving=arriving, remark="", offer="")

    def _take(self, piece: dict[str, Any]) -> None:
        name = str(piece["name"])
        if piece["start"] == 0:
            self._hold(None, arriving=name)
        if self.arriving:  # unless the box has been emptied meanwhile
            self._received += base64.b64decode(piece["base64"])
            if max(len(self._received), piece["size"]) > MAX_UPLOAD_BYTES:
                self.empty(f"{name} is over the limit of {MAX_UPLOAD_BYTES // 10**6} MB for an upload.")
            elif len(self._received) >= piece["size"]:
                parts = tuple((str(part["name"]), int(part["size"])) for part in piece.get("parts", ()))
                self._hold(File(name, bytes(self._received), parts))
        self._send_msg({"ticket": piece["ticket"], "more": bool(self.arriving), "start": len(self._received)})

    def _forget(self) -> None:
        with param.discard_events(self):
            self._hold(None)
