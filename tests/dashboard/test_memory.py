"""The server's threads share glibc's arenas."""

import subprocess
import sys

import pytest

from hawkesviz import work
from hawkesviz.dashboard import memory

# A thread takes an arena at its first allocation, and keeps it while it lives.
CROWD = """import threading
from hawkesviz import work
from hawkesviz.dashboard import server

server.memory.share_arenas()
together = threading.Barrier(8 * work.CORES)
threads = [threading.Thread(target=lambda: [bytes(9000), together.wait()]) for _ in range(together.parties)]
for action in threading.Thread.start, threading.Thread.join:
    list(map(action, threads))
server.memory.GLIBC.malloc_stats()
"""


@pytest.mark.skipif(memory.GLIBC is None, reason="Arenas are glibc's.")
def test_a_crowd_of_threads_does_not_get_an_arena_each():
    statistics = subprocess.run([sys.executable, "-c", CROWD], capture_output=True, text=True, check=True)
    made_by_imports = 2  # Some libraries start a thread of their own.
    assert 1 <= statistics.stderr.count("Arena") <= work.CORES + made_by_imports
