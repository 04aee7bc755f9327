"""Imports are most of a short command's time, and these two measures save about a third of theirs."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


@contextmanager
def quick_imports() -> Iterator[None]:
    """A context for a command's imports, scikit-learn among them."""
    with collector_paused():
        import_scikit_learn()
        yield


@contextmanager
def collector_paused() -> Iterator[None]:
    gc.disable()  # Imports make no garbage, and looking for it takes a fifth of their time.
    try:
        yield
    finally:
        gc.freeze()  # Nor need the collector walk the libraries later, or as the command ends.
        gc.enable()


def import_scikit_learn() -> None:
    """No other thread should be importing meanwhile."""
    with _put_off("scipy.stats"):  # scikit-learn imports it for functions that we seldom call.
        import_module("sklearn.base")


@contextmanager
def _put_off(name: str) -> Iterator[None]:
    """Within this, `import name` loads nothing until the module is used. SciPy finds it later on its own."""
    placeholder = ModuleType(name)

    def withdraw() -> None:
        if sys.modules.get(name) is placeholder:
            del sys.modules[name]

    def look_up(attribute: str) -> Any:
        withdraw()
        return getattr(import_module(name), attribute)

    vars(placeholder)["__getattr__"] = look_up
    sys.modules.setdefault(name, placeholder)
    try:
        yield
    finally:
        withdraw()
