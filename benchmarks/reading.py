"""Time and peak memory to read 5 million events: python -m benchmarks.reading [EVENTS]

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
import pandas as pd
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
OTHER_LAYOUTS = {
    "no header": {"time": 1, "component": 2},
    "aligned by spaces": {},
    "JSON Lines": {},
    "a count column": {},
    "a 0/1 column, half zeros": {},
    "a column of times each": {},
    "a column of counts each": {},
    "a column of 0/1 each, 20% ones": {},
    "a file for each component": {},
    "a catalogue of one kind": {},
    "cases from their first events": {},
    "half of the rows kept": {"keep": "status=start"},
}
NAMES = [f"unit_{index}" for index in range(50)]


def write(file, layout, size):
    random = np.random.default_rng(0)
    component = pa.array(NAMES).take(random.integers(50, size=size))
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


def write_other(file, layout, size):
    random = np.random.default_rng(0)
    size *= 2 if "half" in layout else 1
    kinds, times = random.integers(50, size=size), np.sort(random.integers(10**11, size=size)) / 1e6
    columns = {"time": times, "unit": pa.array(NAMES).take(kinds)}
    trains = {name: pd.Series(times[kinds == index]) for index, name in enumerate(NAMES)}
    match layout:
        case "aligned by spaces":
            cells = [pc.utf8_lpad(pa.array(values).cast(pa.string()), 14) for values in columns.values()]
            columns = {"time unit": pc.binary_join_element_wise(*cells, "")}
        case "JSON Lines":
            return pa.table(columns).to_pandas().to_json(file, orient="records", lines=True)
        case "a count column":
            columns["count"] = random.multinomial(size, np.full(size, 1 / size))
        case "a 0/1 column, half zeros":
            columns["spike"] = random.permutation(size) % 2
        case "a column of times each":
            columns = pd.DataFrame(trains)
        case "a column of counts each" | "a column of 0/1 each, 20% ones":
            bins = random.multinomial(size, np.full(size, 1 / size))
            if "0/1" in layout:
                bins = (random.permutation(5 * size) < size).astype(np.int8)
            columns = {
                "time": np.arange(len(bins) // 50) / 100,
                **dict(zip(NAMES, bins.reshape(50, -1), strict=True)),
            }
        case "a file for each component":
            file.mkdir()
            for name, train in trains.items():
                train.to_csv(file / f"{name}.txt", header=False, index=False)
            return None
        case "a catalogue of one kind":
            columns = {"time": times, "depth": random.random(size).round(3), "magnitude": kinds / 10 + 0.05}
        case "cases from their first events":
            stamps = pa.array((times * 10**8).astype(int) + 1_700_000_000 * 10**6, pa.timestamp("us"))
            columns |= {"time": stamps, "case id": (np.arange(size) + kinds) // 250}
        case "half of the rows kept":
            columns["status"] = pa.array(["start", "stop"]).take(np.arange(size) % 2)
    table = pa.table(columns)
    with open(file, "wb") as stream:
        if layout != "no header":
            stream.write(",".join(table.column_names).encode() + b"\n")
        return pyarrow.csv.write_csv(
            table, stream, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
        )


def read(file, options):
    from hawkesviz import read_events

    wall, cpu = time.perf_counter(), time.process_time()
    paths = read_events(file, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return paths.n_events, time.perf_counter() - wall, time.process_time() - cpu, peak / 1e9


def main(size=5_000_000):
    print(f"{size:,} events; the target for 5 million is 5 s and 1.5 GB, and twice that from 'no header' on")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        for number, (layout, options) in enumerate((LAYOUTS | OTHER_LAYOUTS).items()):
            file = Path(folder) / str(number)
            fresh.submit(write if layout in LAYOUTS else write_other, file, layout, size).result()
            count, wall, cpu, peak = fresh.submit(read, file, options).result()
            assert count == size
            files = list(file.iterdir()) if file.is_dir() else [file]
            megabytes = sum(one.stat().st_size for one in files) / 1e6
            for one in files:
                one.unlink()
            print(f"{layout:31}{megabytes:5.0f} MB {wall:6.2f} s ({cpu:.2f} s CPU) {peak:5.2f} GB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
