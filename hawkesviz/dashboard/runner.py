"""Computes off the event loop and draws on it. The newest request wins.

A result belongs to the request that made it. Once another is made, the result is no longer given out,
and its panes are dimmed and left out of pictures, whether the new request ends well, fails or is cancelled.
"""

import asyncio
import logging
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
from hawkesviz.dashboard import libraries
from hawkesviz.dashboard.components import Status
from hawkesviz.dashboard.internals import send_every_update
from hawkesviz.dashboard.notebook import kernel_loop
from hawkesviz.dashboard.scheduling import QUEUE, Urgency

PROGRESS_SECONDS = 0.5
POLL_SECONDS = 0.05  # between two looks at a page that is loading
GRACE_SECONDS = 3  # that a job goes on without its page
# The delay spares quick updates a flicker. Whatever is inside a pane inherits --stale, for pictures to read.
STALE = {"opacity": "0.4", "transition": "opacity 0.2s 0.3s", "--stale": "1"}
FRESH = {"opacity": "1", "transition": "none", "--stale": "inherit"}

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


@dataclass
class _Drawn:
    key: Hashable
    value: Any
    finished: bool = False  # False while a generator may yield more


class Runner:
    """Runs one request at a time. Its `status` shows progress and errors, and can cancel or go on."""

    def __init__(self) -> None:
        self.status = Status(on_cancel=self.cancel, on_resume=self._launch)
        self._request: Sequence[Stage] = ()
        self._drawn: dict[str, _Drawn] = {}  # by label, and of the present request only
        self._stale: dict[Any, bool] = {}  # every pane that a stage has named
        self._cancelled = threading.Event()
        self._thread: threading.Thread | None = None
        self._updates: deque[tuple[threading.Event, Callable[[], None]]] = deque()
        self._document = pn.state.curdoc if pn.state.curdoc and pn.state.curdoc.session_context else None
        self._loop = asyncio.get_running_loop() if self._document else kernel_loop()
        # Panel drops what is drawn between a page's arrival and its first paint, so results wait for that.
        self._ready = pn.state.loaded if self._document else True
        if self._document:
            send_every_update()
            self._document.on_session_destroyed(lambda _: self._forget())
            if not self._ready:
                pn.state.onload(self._begin)
        else:
            libraries.load()  # Not in a job's thread, as a notebook's next cell may import them too.

    @property
    def busy(self) -> bool:
        return self.status.busy

    def start(self, *stages: Stage) -> None:
        """Drop the running request, and run `stages` in order. A ValueError is shown as its sentence."""
        keys = {stage.label: stage.key for stage in stages if stage.key is not None}
        self._request = stages
        self._drawn = {
            label: drawn for label, drawn in self._drawn.items() if label in keys and keys[label] == drawn.key
        }
        self._launch()

    def drop(self, text: str = "", failed: bool = False) -> None:
        """Say why there is nothing to compute for now. All results so far become stale."""
        with pn.io.hold(self._document):
            self.start()
            self._report(text, failed=failed)

    def cancel(self, text: str = "Cancelled.") -> None:
        self._cancelled.set()
        self._report(text, stopped=True)

    def result(self, label: str) -> Any:
        """What that stage of the present request has drawn, or None."""
        return self._drawn[label].value if label in self._drawn else None

    def wait(self) -> None:
        """Block until the request has ended and is drawn. If it failed, raise its sentence."""
        while self.busy and self._thread:
            self._begin()
            self._thread.join()
        if self.status.failed:
            raise ValueError(self.status.text)

    def _launch(self) -> None:
        """Run the stages of the request that have not finished."""
        self._cancelled.set()
        self._cancelled = cancelled = threading.Event()
        finished = {label for label, drawn in self._drawn.items() if drawn.finished}
        todo = [stage for stage in self._request if stage.label not in finished]
        with pn.io.hold(self._document):
            self._dim()
            self._report(todo[0].label if todo else "", busy=bool(todo))
        if todo:
            self._thread = threading.Thread(target=self._run, args=(todo, cancelled), daemon=True)
            self._thread.start()

    def _fail(self, sentence: str) -> None:
        self._cancelled.set()
        self._report(sentence, failed=True)

    def _forget(self) -> None:
        """The visit has ended, and the stages and their results may hold its uploads."""
        self._cancelled.set()
        self._request, self._drawn = (), {}
        self._updates.clear()

    def _run(self, stages: list[Stage], cancelled: threading.Event) -> None:
        post = partial(self._post, cancelled)
        reported = seen = time.monotonic()

        def progress(label: str, state: work.Progress) -> None:
            nonlocal reported, seen
            if self._connected():
                seen = time.monotonic()
            elif time.monotonic() - seen > GRACE_SECONDS:
                post(partial(self.cancel, "Stopped, as the page lost its connection."))
                raise work.Cancelled
            if time.monotonic() - reported > PROGRESS_SECONDS:
                reported = time.monotonic()
                post(partial(self._report, label, busy=True, fraction=state.fraction))

        try:
            for index, stage in enumerate(stages):
                self._let_page_load(stage.urgency, cancelled)
                libraries.load()
                with QUEUE.turn(stage.urgency, cancelled), work.watching(partial(progress, stage.label)):
                    advance = partial(self._advance, stage, stages[index + 1 :])
                    result = stage.compute()
                    if isinstance(result, Generator):
                        with closing(result):
                            for value in result:
                                post(partial(self._draw, stage, value))
                                work.checkpoint()
                        post(advance)
                    else:
                        post(partial(self._draw, stage, result), advance)
        except work.Cancelled:
            pass
        except Exception as error:
            post(partial(self._fail, sentence(error)))

    def _let_page_load(self, urgency: Urgency, cancelled: threading.Event) -> None:
        """Work slows a loading page: urgent work starts once it connects, and the rest once it is drawn."""
        while not (self._ready or (urgency < Urgency.EXTRA and self._has_connection())):
            if cancelled.wait(POLL_SECONDS):
                raise work.Cancelled

    def _connected(self) -> bool:
        return not (self._document and self._ready) or self._has_connection()

    def _has_connection(self) -> bool:
        session = getattr(self._document and self._document.session_context, "session", None)
        return bool(session and session.connection_count)

    def _post(self, cancelled: threading.Event, *updates: Callable[[], None]) -> None:
        """Have the event loop call each of `updates`, unless the request has been dropped by then."""
        if cancelled.is_set():
            return
        # Bokeh keeps no order among callbacks, so we do.
        self._updates.extend([(cancelled, update) for update in updates])
        if self._loop and self._document:
            # A callback that another thread adds just as the loop ends a hold stays held, and never runs.
            self._loop.call_soon_threadsafe(self._document.add_next_tick_callback, self._apply)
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
                    self._fail(sentence(error))
        pn.io.push_notebook(self.status)

    def _draw(self, stage: Stage, value: Any) -> None:
        self._drawn[stage.label] = _Drawn(stage.key, value)
        try:
            stage.draw(value)  # which may start another request
        except Exception:
            self._drawn.pop(stage.label, None)
            raise
        finally:
            self._dim()

    def _advance(self, stage: Stage, later: list[Stage]) -> None:
        self._drawn.setdefault(stage.label, _Drawn(stage.key, None)).finished = True
        self._report(later[0].label if later else "", busy=bool(later))

    def _dim(self) -> None:
        """A pane is fresh once every stage of the present request that names it has drawn."""
        waiting = _panes([stage for stage in self._request if stage.label not in self._drawn])
        named = _panes(self._request)
        for pane in named.union(self._stale):
            stale = pane in waiting or pane not in named
            if stale != self._stale.get(pane, False):
                pane.styles = pane.styles | (STALE if stale else FRESH)
            self._stale[pane] = stale

    def _report(
        self, text: str, busy: bool = False, failed: bool = False, stopped: bool = False, fraction: float = 0
    ) -> None:
        self.status.param.update(
            text=text, busy=busy, failed=failed, stopped=stopped, fraction=float(fraction)
        )


def _panes(stages: Sequence[Stage]) -> set[Any]:
    return {pane for stage in stages for pane in stage.panes}


def sentence(error: Exception) -> str:
    """What to tell a visitor. Only a ValueError is written for them; the rest goes to the log."""
    if isinstance(error, ValueError):
        return str(error)
    log.error("A dashboard job failed.", exc_info=error)
    return f"Something went wrong ({type(error).__name__}). Try other settings; the server's log has details."
