"""Keeps a server on Linux from holding on to the memory that its jobs have freed."""

import ctypes
import platform
import time

from hawkesviz import work
from hawkesviz.dashboard.scheduling import QUEUE

GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
M_ARENA_MAX = -8  # the option's number in malloc.h
TRIM_SECONDS = 5  # A trim locks the arenas, so it is rare and waits until no job runs.


def share_arenas() -> None:
    """Each job has a thread, and glibc would give those up to eight arenas a core.

    An arena's free memory serves no other arena, and as much as 64 MB of it cannot be given back.
    """
    if GLIBC:
        GLIBC.mallopt(M_ARENA_MAX, work.CORES)


def give_back_when_idle() -> None:
    """With glibc, which keeps freed memory unless it is asked for it, this never returns."""
    while GLIBC:
        time.sleep(TRIM_SECONDS)
        if not len(QUEUE):
            GLIBC.malloc_trim(0)
