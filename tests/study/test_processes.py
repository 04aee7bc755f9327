"""Studies that are killed, and studies on a real Dask cluster on loopback."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import pytest

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.study import execution, read_study
from tests.browser import PATIENCE, free_port
from tests.studies import SMALL, arguments, assert_same

LONG = SMALL | {"repeats": 25}
ROWS = 25 * 2 * 4


@pytest.fixture(scope="module")
def local():
    return hz.run_study(**LONG)


@contextmanager
def running(*words, **options):
    with subprocess.Popen([sys.executable, *words], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def command(file, *more, **options):
    words = "-c", "from hawkesviz.cli import main; main()", *arguments(LONG), "-o", file, *more
    return running(*words, stdout=subprocess.DEVNULL, **options)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def has_rows(file, count):
    return file.exists() and file.read_bytes().count(b"\n") > count


def test_a_killed_study_shuts_out_others_while_it_lives_and_resumes_to_the_same_table(local, tmp_path):
    file = tmp_path / "results.csv"
    with command(file, "--jobs", "1"):
        wait_until(lambda: has_rows(file, 10))
        with pytest.raises(ValueError, match="Another study"):
            hz.run_study(**LONG, output=file)
    saved = read_study(file)
    assert 10 <= len(saved) < ROWS
    resumed = hz.run_study(**LONG, output=file)
    assert_same(resumed, local)
    assert len(resumed.merge(saved)) == len(saved)  # Their seconds too: they were not run again.


@pytest.fixture
def cluster(tmp_path):
    """A client of a scheduler with two worker processes, and the processes: the scheduler's first."""
    distributed = pytest.importorskip("distributed")
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    private = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    scheduler = "-m", "distributed.cli.dask_scheduler", "--port", str(port)
    worker = "-m", "distributed.cli.dask_worker", address, "--no-nanny", "--nthreads", "1"
    with ExitStack() as stack:
        processes = [
            stack.enter_context(running(*words, *private, cwd=tmp_path))
            for words in (scheduler, worker, worker)
        ]
        client = stack.enter_context(distributed.Client(address, timeout=PATIENCE, set_as_default=False))
        client.wait_for_workers(2, timeout=PATIENCE)
        yield client, address, processes
        client.close()


def test_dask_gives_the_local_result_even_if_a_worker_is_killed(local, cluster, tmp_path):
    client, address, (_, victim, _) = cluster
    assert_same(hz.run_study(**LONG, scheduler=address), local)
    executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2 and min(executed.values()) > 0

    file, killed_at = tmp_path / "results.csv", []

    def kill_midway(progress):
        if progress.fraction > 0.1 and not killed_at:
            killed_at.append(sum(map(len, client.processing().values())))
            victim.kill()

    with work.watching(kill_midway):
        table = hz.run_study(**LONG, scheduler=address, output=file)
    assert killed_at[0] >= 2 and len(client.nthreads()) == 1
    assert_same(table, local)


def test_no_scheduler_at_the_address_is_one_sentence(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(execution, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours, pytest.raises(ConnectionError, match="No Dask scheduler answers"):
        ours.bind(("127.0.0.1", 0))  # Bound and not listening: nobody else can be there.
        hz.run_study(**SMALL, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
