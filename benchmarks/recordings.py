"""Networks from recordings that one exponential kernel does not describe, with default settings.

python -m benchmarks.recordings [simulated] [windows] [known] [--seeds FIRST COUNT] [--only CASE,CASE]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, matthews_corrcoef

import hawkesviz as hz
from benchmarks.common import data_folder, report
from tests import cases
from tests.scoring import against_the_truth


def simulated(seeds, only):
    every = []
    for case in cases.WITH_EDGES + cases.WITHOUT_EDGES:
        if only and case.__name__ not in only:
            continue
        runs = pd.DataFrame([against_the_truth(cases.drawn(case, seed)) for seed in seeds])
        sums, tolerance = runs.sum(), runs.tolerance[0]
        false = sums["false"] / max(sums.absent, 1)
        if sums.edges:
            found, weight = sums.found / sums.edges, sums.weight / sums["true weight"]
            met = false <= 0.02 and found >= 0.9 and not abs(weight - 1) > tolerance
            line = f"found {found:.1%}"
            if sums.sized:
                line += f", weights {weight - 1:+.1%}, covered {sums.covered / sums.sized:.0%}"
        else:
            met = false <= 0.01 and runs["sure and false"].mean() <= 0.1
            line = f"runs with an edge above 0.95: {sums['sure and false']:.0f} of {len(runs)}"
        print(
            f"{case.__name__:24} false {false:.2%}",
            f"(worst run {(runs['false'] / runs.absent.clip(1)).max():.1%}),",
            f"{line}; {runs.seconds.median():.1f} s, {runs.rounds.max()} rounds at most,",
            f"{sums.unconverged:.0f} unconverged: {'met' if met else 'MISSED'}",
            flush=True,
        )
        every.append(runs)
    sums = pd.concat(every).sum()
    if sums.likely:
        print(f"Of {sums.likely:.0f} edges with a mean probability of {sums.promised / sums.likely:.3f}:")
        report("    share that is real, less that", (sums.real - sums.promised) / sums.likely, -0.07, 0.07)
    report("Coverage of the 90% intervals", sums.covered / max(sums.sized, 1), 0.85, 0.95)
    print(f"Missed edges inside their bounds: {sums.bounded:.0f} of {sums.missed:.0f}")


def windows(seeds):
    """One recording, whole and cut into windows of three mean delays."""
    largest = 0
    for seed in seeds:
        random = np.random.default_rng(seed)
        delays = cases.exponential_delays(random, 0.2)
        whole = cases.recording(random, cases.network(random, 12), delays, 50_000)
        log = whole.to_frame().drop(columns="path")
        fits = [hz.HawkesNetwork().fit(hz.read_events(log, window=window)) for window in (None, 0.6)]
        largest = max(largest, np.abs(fits[0].adjacency_ - fits[1].adjacency_).max())
    report("Largest change of a weight by cutting", largest, high=0.02)


def known_network(name):
    """The paths and the true edges, [target, source]."""
    folder = data_folder() / "known"
    options = (
        {"component": "alarm_id", "path": "device_id", "time": "start_timestamp"} if name == "alarms" else {}
    )
    paths = hz.read_events(folder / f"{name}.csv", **options)
    table = pd.read_csv(folder / f"{name}.edges.csv", dtype=str).map(paths.components.index)
    true = np.zeros((paths.n_components,) * 2, bool)
    true[table.target, table.source] = True
    return paths, true


def known():
    for name, measure, target in (("neurons", matthews_corrcoef, 0.9), ("alarms", f1_score, 0.5)):
        paths, true = known_network(name)
        start = time.perf_counter()
        fit, across = hz.HawkesNetwork().fit(paths), ~np.eye(len(true), dtype=bool)
        seconds, found = time.perf_counter() - start, fit.support_ & across
        print(
            f"{name}: {(found & true).sum()} of {true.sum()} edges,",
            f"{(found & ~true).sum()} false, {seconds:.1f} s",
        )
        report(f"    {measure.__name__}", measure(true[across], found[across]), target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=["simulated", "windows", "known"])
    parser.add_argument("--seeds", nargs=2, type=int, default=(1000, 10))
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    warnings.simplefilter("ignore", hz.FitWarning)
    if "simulated" in options.parts:
        simulated(range(options.seeds[0], sum(options.seeds)), set(filter(None, options.only.split(","))))
    if "windows" in options.parts:
        windows(range(options.seeds[0], sum(options.seeds)))
    if "known" in options.parts:
        known()
