"""Computes off the event loop and draws on it. The newest request wins."""

import asyncio
import logging
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Hashable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import panel as pn
from panel.io.state import set_curdoc

from hawkesviz import work
from hawkesviz.dashboard.components import Status
from hawkesviz.dashboard.scheduling import QUEUE, Urgency

PROGRESS_SECONDS = 0.5
GRACE_SECONDS = 3  # that a job goes on without its page
STALE = {"opacity": "0.4", "transition": "opacity 0.2s 0.3s"}  # The delay spares quick updates a flicker.
FRESH = {"opacity": "1", "transition": "none"}

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Stage:
    """One result. `compute` runs in a thread and must not touch the page or read live settings.

    If `compute` returns a generator, `draw` is called with each value that it yields.
    """

    label: str  # shown while it runs; also tells this stage from the runner's others
    compute: Callable[[], Any]
    draw: Callable[[Any], None]
    panes: Sequence[Any] = ()  # dimmed until drawn
    urgency: Urgency = Urgency.FIRST
    key: Hashable = None  # the stage is skipped if what it last drew had the same key


class Runner:
    """Runs one request at a time. Its `status` shows progress, a cancel button and errors."""

    def __init__(self) -> None:
        self.status = Status(on_cancel=self.cancel)
        self._cancelled = threading.Event()
        self._drawn: dict[str, Hashable] = {}
        self._stale: set[Any] = set()
        self._updates: deque[tuple[threading.Event, Callable[[], None]]] = deque()
        self._document = pn.state.curdoc if pn.state.curdoc and pn.state.curdoc.session_context else None
        self._loop = None if self._document else _notebook_loop()
        # Panel drops what is drawn between a page's arrival and its first paint, so results wait for that.
        self._ready = pn.state.loaded if self._document else not self._loop
        if self._loop:
            self.status.param.watch(lambda _: self._begin(), "shown")
        elif self._document:
            self._document.on_session_destroyed(lambda _: self._cancelled.set())
            if not self._ready:
                pn.state.onload(self._begin)

    @property
    def busy(self) -> bool:
        return self.status.busy

    def start(self, *stages: Stage) -> None:
        """Drop the running request, and run `stages` in order. A ValueError is shown as its sentence."""
        self._cancelled.set()
        self._cancelled = cancelled = threading.Event()
        todo = [stage for stage in stages if stage.key is None or self._drawn.get(stage.label) != stage.key]
        with pn.io.hold(self._document):
            self._dim(_panes(todo))
            self._report(todo[0].label if todo else "", busy=bool(todo))
        if todo:
            threading.Thread(target=self._run, args=(todo, cancelled), daemon=True).start()

    def cancel(self) -> None:
        self._cancelled.set()
        self._report("Cancelled.")

    def fail(self, sentence: str, outdated: Sequence[Any] = ()) -> None:
        """Drop the running request, and show an error. The `outdated` panes are dimmed."""
        self._dim(self._stale.union(outdated))
        self._cancelled.set()
        self._report(sentence, failed=True)

    def _run(self, stages: list[Stage], cancelled: threading.Event) -> None:
        post = partial(self._post, cancelled)
        reported = seen = time.monotonic()

        def progress(label: str, state: work.Progress) -> None:
            nonlocal reported, seen
            if self._connected():
                seen = time.monotonic()
            elif time.monotonic() - seen > GRACE_SECONDS:
                post(partial(self.fail, "Stopped, as the page lost its connection. Move a control to go on."))
                raise work.Cancelled
            if time.monotonic() - reported > PROGRESS_SECONDS:
                reported = time.monotonic()
                post(partial(self._report, label, busy=True, fraction=state.fraction))

        try:
            for index, stage in enumerate(stages):
                with QUEUE.turn(stage.urgency, cancelled), work.watching(partial(progress, stage.label)):
                    result = stage.compute()
                    if isinstance(result, Generator):
                        with closing(result):
                            for value in result:
                                post(partial(self._draw, stage, value, stages[index + 1 :]))
                                work.checkpoint()
                        post(partial(self._advance, stage, stages[index + 1 :]))
                    else:
                        post(partial(self._finish, stage, result, stages[index + 1 :]))
        except work.Cancelled:
            pass
        except Exception as error:
            post(partial(self.fail, sentence(error)))

    def _connected(self) -> bool:
        if not (self._document and self._ready):
            return True
        session = getattr(self._document.session_context, "session", None)
        return bool(session and session.connection_count)

    def _post(self, cancelled: threading.Event, update: Callable[[], None]) -> None:
        """Have the event loop call `update`, unless the request has been dropped by then."""

        if cancelled.is_set():
            return
        self._updates.append((cancelled, update))  # Bokeh keeps no order among callbacks, so we do.
        if self._document:
            self._document.add_next_tick_callback(self._apply)
        elif self._loop:
            self._loop.call_soon_threadsafe(self._apply)
        else:
            self._apply()

    def _begin(self) -> None:
        self._ready = True
        self._apply()

    def _apply(self) -> None:
        if not (self._ready and self._updates):
            return
        with set_curdoc(self._document), pn.io.hold(self._document):
            while self._updates:
                cancelled, update = self._updates.popleft()
                try:
                    if not cancelled.is_set():
                        update()
                except Exception as error:
                    self.fail(sentence(error))
        pn.io.push_notebook(self.status)

    def _draw(self, stage: Stage, result: Any, later: list[Stage]) -> None:
        self._drawn.pop(stage.label, None)
        self._dim(_panes(later))
        stage.draw(result)

    def _advance(self, stage: Stage, later: list[Stage]) -> None:
        self._drawn[stage.label] = stage.key
        self._report(later[0].label if later else "", busy=bool(later))

    def _finish(self, stage: Stage, result: Any, later: list[Stage]) -> None:
        request = self._cancelled
        self._draw(stage, result, later)
        if not request.is_set():  # Drawing may have started another request.
            self._advance(stage, later)

    def _dim(self, stale: set[Any]) -> None:
        for pane in stale - self._stale:
            pane.styles = pane.styles | STALE
        for pane in self._stale - stale:
            pane.styles = pane.styles | FRESH
        self._stale = stale

    def _report(self, text: str, busy: bool = False, failed: bool = False, fraction: float = 0.0) -> None:
        self.status.param.update(text=text, busy=busy, failed=failed, fraction=float(fraction))


def _panes(stages: list[Stage]) -> set[Any]:
    return {pane for stage in stages for pane in stage.panes}


def _notebook_loop() -> asyncio.AbstractEventLoop | None:
    shell = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    return asyncio.get_running_loop() if hasattr(shell, "kernel") else None


def sentence(error: Exception) -> str:
    """What to tell a visitor. Only a ValueError is written for them; the rest goes to the log."""
    if isinstance(error, ValueError):
        return str(error)
    log.error("A dashboard job failed.", exc_info=error)
    return f"Something went wrong ({type(error).__name__}). Try other settings; the server's log has details."
