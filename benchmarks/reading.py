"""Time and peak memory to read a CSV of 5 million events: python -m benchmarks.reading [EVENTS]

Each layout is read in a fresh process, so the memory is the whole process's, libraries included.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

LAYOUTS = {
    "trials, rows in order": {"end_time": 5},
    "trials, rows shuffled": {"end_time": 5},
    "semicolons and decimal commas": {"end_time": 5},
    "log with Unix times": {"window": 3600},
    "log with ISO dates": {"window": "1h"},
}


def write(file, layout, size):
    random = np.random.default_rng(0)
    component = pa.array([f"unit {index}" for index in range(50)]).take(random.integers(50, size=size))
    if layout.startswith("log"):
        micros = np.sort(random.integers(30 * 86_400 * 10**6, size=size)) + 1_700_000_000 * 10**6
        stamps = pa.array(micros, pa.timestamp("us")) if "ISO" in layout else micros / 1e6
        table = pa.table({"time": stamps, "component": component})
    else:
        path, times = random.integers(size // 250, size=size), random.integers(5 * 10**6, size=size) / 1e6
        order = slice(None) if "shuffled" in layout else np.lexsort((times, path))
        path, times = path[order], pa.array(times[order])
        if "commas" in layout:
            times = pc.replace_substring(times.cast(pa.string()), ".", ",")
        label = pa.array(["rest", "task", "sleep"]).take(path % 3)
        table = pa.table({"path": path, "label": label, "component": component, "time": times})
    separator = ";" if "semicolons" in layout else ","
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(delimiter=separator, quoting_style="none"))


def read(file, options):
    from hawkesviz import read_events

    wall, cpu = time.perf_counter(), time.process_time()
    paths = read_events(file, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return paths.n_events, time.perf_counter() - wall, time.process_time() - cpu, peak / 1e9


def main(size=5_000_000):
    print(f"{size:,} events; the target for 5 million is under 5 s and 1.5 GB")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        file = Path(folder) / "events.csv"
        for layout, options in LAYOUTS.items():
            fresh.submit(write, file, layout, size).result()
            count, wall, cpu, peak = fresh.submit(read, file, options).result()
            assert count == size
            megabytes = file.stat().st_size / 1e6
            print(f"{layout:31}{megabytes:5.0f} MB {wall:6.2f} s ({cpu:.2f} s CPU) {peak:5.2f} GB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
