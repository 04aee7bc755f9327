"""Runs as independent tasks on an executor: local threads, a Dask cluster, or the caller's own."""

import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import copy_context
from dataclasses import replace
from itertools import islice
from queue import Empty, SimpleQueue
from threading import Event
from typing import Any

import pandas as pd

from hawkesviz import checks, work
from hawkesviz.study import results
from hawkesviz.study.plan import Run, Study
from hawkesviz.study.runs import Outcome, Row, failed, perform

CONNECT_SECONDS = 10
MAX_SUBMITTED = 5_000  # enough to keep a large cluster busy
POLL_SECONDS = 0.1


class FailedRuns(UserWarning):
    """Some runs of a study failed. Their rows say why, in the column `failure`."""


def run_study(
    scenarios: Any = Study.scenarios,
    n_components: Any = Study.n_components,
    n_paths: Any = Study.n_paths,
    repeats: int = Study.repeats,
    methods: Any = Study.methods,
    *,
    n_test: int = Study.n_test,
    end_time: float = Study.end_time,
    decay: float = Study.decay,
    seed: int = Study.seed,
    output: results.File | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    executor: Executor | None = None,
) -> pd.DataFrame:
    """A Monte-Carlo study, by default the paper's, as a table with a row for each run and method.

    Parameters
    ----------
    scenarios, n_components : one value or several, as for `scenario`.
    n_paths : n, one value or several. By default it is the paper's: 300, 600 and 1500 for classifiers, and
        100, 500 and 1000 for the Lasso.
    repeats : how often each setting is run, each time on new data.
    methods : any of the classifiers "Bayes", "OES", "PI", "ERMLR" and "Recommended", which share n training
        paths, and "Lasso", which gets n paths of the first class. "all" names them all.
    n_test : the number of new paths on which errors are measured.
    end_time, decay, seed : the paths' length, the β that makes them and that all methods are told, and their
        seed.
    output : a CSV file to which rows are saved as they finish. The same call goes on where it stopped.
    jobs : the number of local cores to use, by default all.
    scheduler, executor : a Dask scheduler's address, or a `concurrent.futures` executor, to use in their
        place.

    Examples
    --------
    >>> run_study(1, n_components=10, n_paths=300, repeats=2, methods=["Bayes", "PI"])["method"].tolist()
    ['Bayes', 'PI', 'Bayes', 'PI']
    """
    study = Study(scenarios, n_components, n_paths, repeats, methods, n_test, end_time, decay, seed)
    places = {"jobs": jobs, "scheduler": scheduler, "executor": executor}
    if len(given := [f"`{name}`" for name, value in places.items() if value is not None]) > 1:
        raise ValueError(f"Give only one of {' and '.join(given)}: each says where the runs go.")
    jobs = work.CORES if jobs is None else checks.integer("`jobs`", jobs, 1, 1024)
    study.check_size()
    with ExitStack() as stack:
        rows: list[Row] = []
        save: Callable[[list[Row]], None] = rows.extend
        if output is not None:
            rows, save = stack.enter_context(results.recording(output, study))
        runs = _missing(study.runs(), {row.key for row in rows})
        if runs and scheduler is not None:
            executor = stack.enter_context(_cluster(scheduler))
        stream = on_threads(runs, jobs) if executor is None else on_executor(runs, executor)
        for outcome in stack.enter_context(closing(stream)):
            save(outcome.rows)
    table = results.to_table(rows, results.signature(study)) if output is None else results.read_study(output)
    if report := failure_report(table):
        warnings.warn(report, FailedRuns, stacklevel=2)
    return table


def failure_report(table: pd.DataFrame) -> str:
    """A sentence on the rows that failed, or "" if none did."""
    failures = table[table["failure"] != ""]
    if failures.empty:
        return ""
    first = failures.iloc[0]
    return (
        f"{len(failures):,} of {len(table):,} rows failed; the others are kept. The first is "
        f"{first['method']} in scenario {first['scenario']}, M = {first['n_components']}, "
        f"n = {first['n_paths']}, repeat {first['repeat']}: {first['failure']}"
    )


def on_threads(
    runs: Sequence[Run], jobs: int, task: Callable[[Run], Outcome] = perform
) -> Generator[Outcome]:
    """Outcomes as they finish. The caller's watchers reach into the runs, to pause or cancel them."""
    stopped = Event()

    def stop(_: work.Progress) -> None:
        if stopped.is_set():
            raise work.Cancelled

    def watched(run: Run) -> Outcome:
        with work.watching(stop):
            return task(run)

    pool = ThreadPoolExecutor(jobs, thread_name_prefix="study")
    try:
        yield from _outcomes(runs, lambda run: pool.submit(copy_context().run, watched, run), jobs)
    finally:
        stopped.set()
        pool.shutdown(wait=False, cancel_futures=True)


def on_executor(runs: Sequence[Run], executor: Executor) -> Generator[Outcome]:
    return _outcomes(runs, lambda run: executor.submit(perform, run), MAX_SUBMITTED)


def _outcomes(runs: Sequence[Run], submit: Callable[[Run], Future], at_once: int) -> Generator[Outcome]:
    waiting = iter(runs)
    running: dict[Future, Run] = {}
    finished: SimpleQueue[Future] = SimpleQueue()
    try:
        for count in range(len(runs)):
            with work.step(f"Run {count + 1:,} of {len(runs):,}", count, len(runs)):
                for run in islice(waiting, at_once - len(running)):
                    submitted = submit(run)
                    running[submitted] = run
                    submitted.add_done_callback(finished.put)
                future = _next(finished)
            yield _outcome(running.pop(future), future)
    finally:
        for future in running:
            future.cancel()


def _next(finished: SimpleQueue[Future]) -> Future:
    while True:
        with suppress(Empty):
            return finished.get(timeout=POLL_SECONDS)
        work.checkpoint()


def _outcome(run: Run, future: Future) -> Outcome:
    if future.cancelled():
        raise ConnectionError("The executor dropped its runs, as when a scheduler goes away. Start again.")
    error = future.exception()
    if isinstance(error, work.Cancelled):
        raise error
    return Outcome(run, [failed(run, name, error) for name in run.methods]) if error else future.result()


def _missing(runs: list[Run], done: set[tuple]) -> list[Run]:
    rest = [
        replace(run, methods=tuple(name for name in run.methods if run.key(name) not in done)) for run in runs
    ]
    return [run for run in rest if run.methods]


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("`scheduler` needs Dask, which comes with the extra hawkesviz[dask].") from None
    if not isinstance(address, str) or not address.strip():
        raise ValueError(f"`scheduler` must be an address such as tcp://127.0.0.1:8786, not {address!r}.")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError:
        raise ConnectionError(f"No Dask scheduler answers at {address}.") from None
    with closing(client):
        while not client.nthreads():
            with work.step("Waiting for a worker", 0, 1):
                time.sleep(POLL_SECONDS)
        yield client.get_executor(pure=False)
