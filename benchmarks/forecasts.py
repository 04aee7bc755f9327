"""Forecasts and attribution, with default settings.

python -m benchmarks.forecasts [quakes] [taxi] [coverage] [means] [parents] [speed] [--seeds FIRST COUNT]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd

import hawkesviz as hz
from benchmarks.common import data_folder, report, timed
from hawkesviz.evaluation.backtesting import covered
from tests import cases, futures

COVERED = (
    cases.exponential,
    cases.delayed,
    cases.power_law,
    cases.log_linear_neurons,
    cases.integrate_and_fire,
    futures.aftershocks,
    cases.wandering,
    cases.opposite_drifts,
    cases.late_sensors,
    cases.daily_rhythms,
    cases.own_gains,
    futures.inhibition_marks_and_drift,
    futures.rounds,
)
EVENTS_AHEAD = 10, 100  # a component, for a short horizon and a long one


def timed_fit(paths):
    hz.HawkesNetwork().fit(hz.until(paths[:200], paths.end_times[:200] / 4))  # compiles or loads the kernels
    start, cpu = time.perf_counter(), time.process_time()
    fit = hz.HawkesNetwork().fit(paths)
    report(
        f"    seconds to fit ({time.process_time() - cpu:.1f} of CPU)", time.perf_counter() - start, high=20
    )
    return fit


def quakes(_):
    """Fit to the end of 2015, and score 2016 and 2017 given all that went before."""
    print("quakes")
    paths = hz.load_example("quakes")
    past = hz.until(paths, "2016-01-01")
    fit, start = timed_fit(past), past.end_times
    score = fit.model_.log_likelihood(paths, start)[0] / (paths.n_events - past.n_events)
    report("    held-out log-likelihood an event", score, 1.14)
    report(
        "    coverage of each day's 90% interval",
        covered(fit, paths, start, 1, n_origins=730).mean(),
        0.85,
        0.95,
    )
    report(
        "    seconds for 1,000 futures of a day", timed(lambda: hz.forecast(fit, paths, "1D"))[0], high=0.2
    )


def taxi(_):
    """A path runs from its first event, which is history, to its last."""
    print("taxi")
    table = pd.read_csv(data_folder() / "logs" / "taxi.csv")

    def split(name):
        rows = table[table.split == name]
        owners = pd.factorize(rows.path)[0]
        ends = rows.time.groupby(owners).max()
        return hz.Paths.from_events(owners, rows.component, rows.time, ends, range(table.component.max() + 1))

    fit, test = timed_fit(split("train")), split("test")
    score = fit.model_.log_likelihood(test, start=0).sum() / np.count_nonzero(test.times)
    report("    held-out log-likelihood an event", score, 0.42)
    given_time = [
        fit.model_.intensity(path, path.times[1:]).argmax(axis=1) == path.kinds[1:] for path in test
    ]
    report("    next kind right, given its time", np.concatenate(given_time).mean(), 0.92)
    ahead = []
    for path in test[:100]:
        kinds = hz.forecast(fit, path, horizon=2, at=path.times[:-1], n_samples=100).next_kinds
        ahead.append(
            (kinds[..., None] == range(test.n_components)).sum(axis=1).argmax(axis=1) == path.kinds[1:]
        )
    print(f"    next kind right, from the event before, on 100 paths: {np.concatenate(ahead).mean():.3f}")


def coverage(seeds):
    """Fit the first three quarters of 40,000 events, and forecast from 100 moments in the rest."""
    for case in COVERED:
        inside = []
        for seed in seeds:
            paths = case(np.random.default_rng([seed, len(case.__name__)]), 6, 40_000).paths
            if len(paths) == 1:
                past, starts = hz.until(paths, 0.75 * paths.end_times), 0.75 * paths.end_times
            else:
                past, paths = paths[: 3 * len(paths) // 4], paths[3 * len(paths) // 4 :]
                starts = np.zeros(len(paths))
            fit, gap = hz.HawkesNetwork().fit(past), 6 * past.end_times.sum() / past.n_events
            horizons = np.minimum(np.multiply(EVENTS_AHEAD, gap), [0.2, 0.6] * (paths.end_times - starts)[:1])
            inside.append([covered(fit, paths, starts, horizon, seed).mean() for horizon in horizons])
        for name, share in zip(("short", "long"), np.mean(inside, axis=0), strict=True):
            report(f"{case.__name__}, {name} horizon: coverage", share, 0.85, 0.95)


def means(seeds):
    errors = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        marks = hz.Marks(0.7, random.exponential(0.5, 100))
        model = hz.HawkesModel(random.uniform(0.2, 1, 5), cases.network(random, 5), 2, marks=marks)
        path = model.simulate(1, 20, seed)
        counts = hz.forecast(model, path, 2, n_samples=100_000, seed=seed).counts[0]
        errors.append(
            (counts.mean(axis=0) - futures.exact_means(model, path, 2))
            / counts.std(axis=0)
            * len(counts) ** 0.5
        )
    report(
        "Largest error of a forecast's mean over 100,000 futures, in standard errors",
        np.abs(errors).max(),
        high=4,
    )


def parents(seeds):
    for name, slope in (("no marks", 0), ("marks", 0.5)):
        promised, right, inside = [], [], []
        for seed in seeds:
            paths, true = futures.family_tree(np.random.default_rng(seed), 6, 30_000, slope)
            found = hz.attribute(hz.HawkesNetwork().fit(paths), paths)
            chosen = (found.parent_probabilities >= 0.7) & (found.parent_probabilities <= 0.9)
            promised.append(found.parent_probabilities[chosen])
            right.append((found.parents == true)[chosen])
            inside.append(found.triggered_interval[0] <= (true >= 0).mean() <= found.triggered_interval[1])
            print(f"    {(true >= 0).mean():.1%} were triggered. {found}")
        gap = np.concatenate(right).mean() - np.concatenate(promised).mean()
        report(f"Parents at 0.7 to 0.9, {name}: share right less mean probability", gap, -0.05, 0.05)
        print(f"    The interval held the triggered share in {sum(inside)} of {len(inside)} recordings.")


def interactions(fit, found):
    """What the page asks for while one drags or clicks."""
    paths, last = found.paths, len(found) - 1
    horizon, end = paths.times[200], paths.end_times[0]
    calls = {
        "a fan of 1,000 futures of 200 events": lambda: hz.forecast(fit, paths, horizon, steps=50).fan(),
        "an event's parents and cascade": lambda: (found.parents_of(last), found.cascade(last)),
        "the rate's parts at 500 times": lambda: found.rates(np.linspace(end - horizon, end, 500)),
    }
    for name, call in calls.items():
        report(f"After {last:,} events, seconds for {name}", timed(call)[0], high=0.4)


def speed(_):
    """Power laws and marks, which make the search for parents longest."""
    seconds = {}
    paths = futures.family_tree(np.random.default_rng(0), 12, 4_000_000, slope=0.5)[0]
    fit = hz.HawkesNetwork().fit(hz.until(paths, paths.times[40_000]))
    for count in (10_000, 1_000_000, 3_000_000):
        some = hz.until(paths, paths.times[count])
        seconds[count], found = timed(lambda some=some: hz.attribute(fit, some))
        interactions(fit, found)
    report("Seconds to attribute a million events", seconds[1_000_000], high=3)
    report("    three million, over three times that", seconds[3_000_000] / 3 / seconds[1_000_000], high=1.3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quakes, taxi, coverage, means, parents, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seeds", nargs=2, type=int, default=(1000, 3))
    options = parser.parse_args()
    warnings.simplefilter("ignore", hz.FitWarning)
    for name in options.parts:
        parts[name](range(options.seeds[0], sum(options.seeds)))
