"""Threads, progress and cancelling for long computations.

Computations call `checkpoint` every few milliseconds. Whoever wants to follow one runs it inside
`watching`: the watcher may draw progress, wait to let other work pass, or raise to cancel.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Cancelled(Exception):
    """Raised by a watcher to stop the computation that it watches."""


@dataclass(frozen=True)
class Progress:
    """What the outermost `step` is doing, and the share of it that is done."""

    stage: str = ""
    fraction: float = 0.0


Watcher = Callable[[Progress], None]

_watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())
_span: ContextVar[tuple[str, float, float]] = ContextVar("span", default=("", 0.0, 1.0))
_threads: ContextVar[int] = ContextVar("threads", default=CORES)


class _Setting:
    """A context in which a variable has a value. A generator would take a share of a small fit's time."""

    def __init__(self, variable: ContextVar[Any], value: Any) -> None:
        self._variable, self._value = variable, value

    def __enter__(self) -> None:
        self._token = self._variable.set(self._value)

    def __exit__(self, *_: object) -> None:
        self._variable.reset(self._token)


def watching(watcher: Watcher) -> _Setting:
    """A context in which every checkpoint calls `watcher`, from whichever thread reaches it."""
    return _Setting(_watchers, (*_watchers.get(), watcher))


def threads(count: int) -> _Setting:
    """A context in which computations use at most `count` threads. Results do not depend on it."""
    return _Setting(_threads, max(count, 1))


def available_threads() -> int:
    return _threads.get()


def checkpoint() -> None:
    stage, start, _ = _span.get()
    for watcher in _watchers.get():
        watcher(Progress(stage, start))


@contextmanager
def step(stage: str, index: int, count: int) -> Iterator[None]:
    """Mark the enclosed work as part `index` of `count`. Nested steps subdivide the outer one."""
    outer, start, width = _span.get()
    with _Setting(_span, (outer or stage, start + width * index / count, width / count)):
        checkpoint()
        yield


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(CORES, thread_name_prefix="hawkesviz")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  SciPy has its own BLAS, which must be loaded to be found.

    return ThreadpoolController().select(user_api="blas")


def _set_blas_threads(counts: list[int]) -> None:
    # Once a thread has set a count no other can, until it leaves a `limit`. An empty one restores nothing.
    with _blas().select(user_api=[]).limit():
        for library, count in zip(_blas().lib_controllers, counts, strict=True):
            library.set_num_threads(count)


class _SerialBlas(ContextDecorator):
    """A class and not a generator, since a small fit enters it many times in a millisecond."""

    def __init__(self) -> None:
        self._lock, self._entered = threading.Lock(), 0
        self._counts: list[int] = []  # to restore

    def __enter__(self) -> None:
        with self._lock:
            if not self._entered:
                self._counts = [library.num_threads for library in _blas().lib_controllers]
                self._change([1] * len(self._counts))
            self._entered += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entered -= 1
            if not self._entered:
                self._change(self._counts)

    def _change(self, counts: list[int]) -> None:
        if max(self._counts, default=1) > 1:
            _set_blas_threads(counts)


_SERIAL_BLAS = _SerialBlas()


def serial_blas() -> _SerialBlas:
    """Keep BLAS's threads from multiplying with ours, until the last computation in the process ends."""
    return _SERIAL_BLAS


def parallel(function: Callable[[Item], Result], items: Iterable[Item], stage: str = "") -> list[Result]:
    """`[function(item) for item in items]` on several threads, with a checkpoint before each item.

    The caller works too and pool threads join when they are free, so calls can nest and a large job
    never makes a small one queue. With a `stage`, each item is a `step` of it.
    """
    todo, count = list(enumerate(items))[::-1], _threads.get()
    results: list[Any] = [None] * len(todo)

    def perform(index: int, item: Item) -> Result:
        if stage:
            with step(stage, index, len(results)):
                return function(item)
        checkpoint()
        return function(item)

    def drain() -> None:
        try:
            while True:
                try:
                    index, item = todo.pop()
                except IndexError:
                    return
                # The last items may be fewer than the threads, and then share those that are left over.
                with threads(count // min(count, len(results) - index // count * count)):
                    results[index] = perform(index, item)
        finally:
            todo.clear()

    with serial_blas():
        if len(todo) == 1:
            return [perform(*todo[0])]
        helpers = [_pool().submit(copy_context().run, drain) for _ in range(min(count, len(todo)) - 1)]
        try:
            drain()
        finally:
            errors = [helper.exception() for helper in helpers if not helper.cancel()]
    for error in filter(None, errors):
        raise error
    return results
