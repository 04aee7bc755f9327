"""The queue, the cache and the runner, without a browser."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import numpy as np
import panel as pn
import pytest
from bokeh.document import Document, callbacks
from panel.io.state import set_curdoc

from hawkesviz import work
from hawkesviz.dashboard import scheduling
from hawkesviz.dashboard.cache import Cache, size_of
from hawkesviz.dashboard.runner import Runner, Stage
from hawkesviz.dashboard.scheduling import QUEUE, Queue, Urgency


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


class Spinner:
    """A job that counts its checkpoints until it is stopped."""

    def __init__(self, queue, urgency):
        self.count, self.stop = 0, threading.Event()
        self.thread = threading.Thread(target=self.run, args=(queue, urgency), daemon=True)
        before = len(queue)
        self.thread.start()
        until(lambda: len(queue) > before)

    def run(self, queue, urgency):
        with pytest.raises(work.Cancelled), queue.turn(urgency, self.stop):
            while True:
                work.checkpoint()
                self.count += 1
                time.sleep(0.001)

    def paused(self):
        before = self.count
        time.sleep(0.1)
        return self.count <= before + 1

    def resumes(self):
        before = self.count
        until(lambda: self.count > before + 5)

    def end(self):
        self.stop.set()
        self.thread.join()


def test_jobs_run_by_urgency_and_then_by_arrival(monkeypatch):
    monkeypatch.setattr(scheduling, "LIGHT_SECONDS", 1000)
    queue = Queue(slots=2)
    errors = Spinner(queue, Urgency.SECOND)
    errors.resumes()
    first, second, third = (Spinner(queue, Urgency.FIRST) for _ in range(3))
    first.resumes(), second.resumes()
    assert errors.paused() and third.count == 0
    first.end(), second.end(), third.resumes()
    assert errors.paused()
    third.end(), errors.resumes(), errors.end()
    assert len(queue) == 0


def test_a_long_job_gives_way_and_heavy_jobs_take_turns(monkeypatch):
    monkeypatch.setattr(scheduling, "LIGHT_SECONDS", 0.1)
    queue = Queue(slots=1)
    long, study = Spinner(queue, Urgency.FIRST), Spinner(queue, Urgency.HEAVY)
    time.sleep(0.15)
    with queue.turn(Urgency.EXTRA, threading.Event()):
        monkeypatch.setattr(scheduling, "LIGHT_SECONDS", 0.149)
        assert long.paused()
    study.resumes()
    long.end(), study.end()


def test_identical_requests_are_computed_once_even_by_a_less_urgent_job(monkeypatch):
    monkeypatch.setattr(scheduling, "LIGHT_SECONDS", 1000)
    cache, calls = Cache(), []

    def compute():
        calls.append(1)
        for _ in range(50):
            work.checkpoint()
            time.sleep(0.002)
        return 7

    def ask(urgency):
        with QUEUE.turn(urgency, threading.Event()):
            return cache.get("key", compute)

    with ThreadPoolExecutor(6) as pool:
        slow = pool.submit(ask, Urgency.HEAVY)
        until(lambda: calls)
        assert [*pool.map(ask, [Urgency.FIRST] * 5, timeout=60), slow.result()] == [7] * 6
    assert len(calls) == 1


def test_the_cache_keeps_to_its_bytes_and_forgets_failures():
    cache = Cache(max_bytes=25_000)
    for key in "abac":
        cache.get(key, lambda: np.zeros(1000))
    cache.get("d", lambda: np.zeros(1000))
    cache.get("huge", lambda: np.zeros(10_000))
    assert 24_000 < cache.bytes <= 25_000
    assert [np.ndim(cache.get(key, int)) for key in ("a", "c", "d", "b", "huge")] == [1, 1, 1, 0, 0]
    with pytest.raises(ZeroDivisionError):
        cache.get("bad", lambda: 1 / 0)
    assert cache.get("bad", lambda: 2) == 2


def test_a_view_counts_as_the_whole_array_once():
    array = np.zeros(10_000)
    assert 80_000 < size_of({"views": [array[:1], array[1:2]]}) < 81_000


def test_the_newest_request_wins_and_the_old_one_stops():
    runner, drawn, started, ended = Runner(), [], threading.Event(), threading.Event()

    def endless():
        started.set()
        try:
            while True:
                work.checkpoint()
        finally:
            ended.set()

    pane = pn.Spacer()
    runner.start(Stage("Old", endless, drawn.append, [pane]))
    assert started.wait(60) and runner.busy and pane.styles["opacity"] == "0.4"
    runner.start(
        Stage("One", lambda: 1, drawn.append, [pane]),
        Stage("More", lambda: (n for n in (2, 3)), drawn.append),
    )
    until(lambda: not runner.busy)
    assert drawn == [1, 2, 3] and ended.wait(60) and pane.styles["opacity"] == "1"


def test_a_result_ends_with_its_request_and_a_cancelled_request_goes_on():
    runner, drawn, gate = Runner(), [], threading.Event()
    first, second = pn.Spacer(), pn.Spacer()
    runner.start(
        Stage("First", lambda: 1, drawn.append, [first]), Stage("Second", int, drawn.append, [second])
    )
    runner.wait()
    runner.start(
        Stage("First", lambda: 2, drawn.append, [first]), Stage("Second", gate.wait, drawn.append, [second])
    )
    until(lambda: runner.status.text == "Second")
    runner.cancel()
    assert (runner.result("First"), runner.result("Second")) == (2, None)
    assert (first.styles["opacity"], second.styles["opacity"]) == ("1", "0.4")
    gate.set()
    runner.status.on_resume()
    runner.wait()
    assert drawn == [1, 0, 2, True] and second.styles["opacity"] == "1"
    runner.start(Stage("Other", int, drawn.append))
    runner.wait()
    assert runner.result("First") is None and first.styles["opacity"] == "0.4"


def test_a_result_that_comes_just_as_the_page_ends_a_hold_is_drawn(monkeypatch):
    document, drawn = Document(), []
    computed, posted, ended = (threading.Event() for _ in range(3))
    combine = callbacks._combine_document_events

    def combine_late(*arguments):
        """Bokeh has seen that the page is held, and the hold ends before it acts on that."""
        posted.set()
        ended.wait()
        combine(*arguments)

    async def visit():
        loop = asyncio.get_running_loop()
        server = Mock(_session_callback_added=lambda event: loop.call_soon(event.callback.callback))
        document._session_context = Mock
        document.on_change_dispatch_to(server)
        with set_curdoc(document):
            runner = Runner()
        runner.start(Stage("Stage", computed.wait, drawn.append))
        runner._begin()
        monkeypatch.setattr(callbacks, "_combine_document_events", combine_late)
        document.hold()
        computed.set()
        until(lambda: posted.is_set() or not runner._thread.is_alive())
        document.unhold()
        ended.set()
        runner._thread.join()
        for _ in range(5):
            await asyncio.sleep(0)
        assert drawn == [True] and not runner.busy

    with ThreadPoolExecutor() as pool:  # Playwright may have a loop running in this thread.
        pool.submit(asyncio.run, visit()).result()


def test_a_stage_is_skipped_while_its_key_stays():
    runner, drawn = Runner(), []
    for key in 1, 1, 2:
        runner.start(Stage("Stage", lambda key=key: key, drawn.append, key=key))
        until(lambda: not runner.busy)
    assert drawn == [1, 2]


@pytest.mark.parametrize(
    ("error", "text"),
    [(ValueError("Use <b>fewer</b>."), "Use <b>fewer</b>."), (KeyError("secret"), "KeyError")],
)
def test_an_error_is_a_sentence(error, text):
    def fail():
        raise error

    runner = Runner()
    runner.start(Stage("Stage", fail, print))
    until(lambda: runner.status.failed)
    assert text in runner.status.text and "secret" not in runner.status.text and not runner.busy
