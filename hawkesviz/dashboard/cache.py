"""Results shared by all visitors: computed once, and kept up to a bound in bytes."""

import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Any, TypeVar

import numpy as np

from hawkesviz.dashboard.scheduling import QUEUE

CACHE_BYTES = 256 * 2**20

Result = TypeVar("Result")


def size_of(value: Any, seen: set[int] | None = None) -> int:
    """The bytes that `value` keeps alive, through containers, attributes and views of arrays."""
    seen = set() if seen is None else seen
    if id(value) in seen or callable(value):
        return 0
    seen.add(id(value))
    if isinstance(value, np.ndarray):
        return size_of(value.base, seen) if isinstance(value.base, np.ndarray) else value.nbytes + 128
    if isinstance(value, list | tuple):
        parts = value
    else:
        parts = list((value if isinstance(value, dict) else getattr(value, "__dict__", {})).values())
    return sys.getsizeof(value) + sum(size_of(part, seen) for part in parts)


class Cache:
    """Drops the least recently used results first. Whoever asks for one being computed waits for it."""

    def __init__(self, max_bytes: int = CACHE_BYTES) -> None:
        self.max_bytes = max_bytes
        self.bytes = 0
        self._kept: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._computing: dict[Hashable, threading.Event] = {}
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        while True:
            with self._lock:
                if key in self._kept:
                    self._kept.move_to_end(key)
                    return self._kept[key][0]
                if key not in self._computing:
                    self._computing[key] = threading.Event()
                    break
                done = self._computing[key]
            QUEUE.wait_for(done)  # If the other job fails or is cancelled, this one takes over.
        try:
            result = compute()
            self._keep(key, result)
            return result
        finally:
            with self._lock:
                self._computing.pop(key).set()

    def _keep(self, key: Hashable, result: Any) -> None:
        size = size_of(result)
        if size > self.max_bytes:
            return
        with self._lock:
            self._kept[key] = result, size
            self.bytes += size
            while self.bytes > self.max_bytes:
                self.bytes -= self._kept.popitem(last=False)[1][1]


CACHE = Cache()


def cached(function: Callable[..., Result]) -> Callable[..., Result]:
    """Share the results of a pure function of hashable arguments. Not for anything from an upload."""

    @wraps(function)
    def shared(*args: Hashable, **keywords: Hashable) -> Result:
        return CACHE.get((function, args, *sorted(keywords.items())), lambda: function(*args, **keywords))

    return shared
