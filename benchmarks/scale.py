"""Time and peak memory of the core, from small inputs to ten times the usual, each in a fresh process.

python -m benchmarks.scale [features] [lasso] [recommended]
"""

import resource
import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import hawkesviz as hz
from benchmarks.common import report, timed
from hawkesviz import work


def network(size, n_classes=1, baseline=0.2):
    """On average four random edges of 0.15 a component. Classes differ by ±30% on each edge."""
    random = np.random.default_rng(size)
    edges = 0.15 * (random.random((size, size)) < 4 / size)
    factors = random.uniform(0.7, 1.3, (n_classes, size, size)) if n_classes > 1 else [1]
    return hz.HawkesMixture([hz.HawkesModel(baseline, edges * factor, 3.0) for factor in factors])


def _fit(estimator, truth, n_paths, threads):
    with work.threads(threads):
        estimator.fit(network(5, len(truth.models)).simulate(30, 5))  # load the compiled code
        paths = truth.simulate(n_paths, 5)
        seconds, _ = timed(lambda: type(estimator)(**estimator.get_params()).fit(paths).decay_)
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, paths.n_events


def fit(estimator, truth, n_paths, threads=2):
    """Seconds and gigabytes."""
    with ProcessPoolExecutor(1) as process:
        seconds, gigabytes, events = process.submit(_fit, estimator, truth, n_paths, threads).result()
    size = truth.models[0].n_components
    print(f"{estimator}, M = {size}, n = {n_paths}, {events:,} events, {threads} threads:", end=" ")
    print(f"{seconds:.2f} s, {gigabytes:.2f} GB", flush=True)
    return seconds, gigabytes


def lasso():
    estimator = hz.HawkesLasso(3.0)
    seconds, gigabytes = fit(estimator, network(500), 2000)
    report("    seconds", seconds, high=10)
    report("    gigabytes", gigabytes, high=1.5)
    report("    speed-up from the second thread", fit(estimator, network(500), 2000, 1)[0] / seconds, 1.6)
    fit(estimator, network(1000), 2000)
    for size, n_paths in ((50, 1000), (200, 1000)):
        few, many = (fit(estimator, network(size), count)[0] for count in (n_paths, 10 * n_paths))
        report("    cost of ten times the paths", many / few, high=12)


def recommended():
    for size, n_paths, limit in ((25, 600, 1.5), (50, 1500, 5)):
        given, estimated = (
            fit(hz.HawkesClassifier(decay), hz.scenario(1, size), n_paths)[0] for decay in (3.0, "auto")
        )
        report("    seconds", given, high=limit)
        report("    cost of estimating the decay", estimated / given, high=2)
    for truth in (hz.scenario(1, 200), network(200, 3)):
        seconds, gigabytes = fit(hz.HawkesClassifier(3.0), truth, 2000)
        report("    seconds", seconds, high=120)
        report("    gigabytes", gigabytes, high=3)


def feature_times(size, n_paths):
    truth = network(size, 3, baseline=0.5)
    paths = truth.simulate(n_paths, 5)
    frame, trials, plug_in = paths.to_frame(), paths.to_trials(), hz.PlugInClassifier(3.0).fit(paths)
    ours = hz.HawkesClassifier().fit(paths)
    calls = {
        "simulate": lambda: truth.simulate(n_paths, 5),
        "read_events, a DataFrame": lambda: hz.read_events(frame, trials),
        "log_likelihood, three classes": lambda: truth.log_likelihood(paths),
        "HawkesLasso(3)": lambda: hz.HawkesLasso(3.0).fit(paths),
        "HawkesLasso()": lambda: hz.HawkesLasso().fit(paths),
        "ERMLRClassifier(3)": lambda: hz.ERMLRClassifier(3.0).fit(paths),
        "HawkesNetwork()": lambda: hz.HawkesNetwork().fit(paths),
        "HawkesClassifier()": lambda: hz.HawkesClassifier().fit(paths),
        "its predict": lambda: ours.predict(paths),
        "cross_validate, PI": lambda: hz.cross_validate(plug_in, paths),
        "goodness_of_fit": lambda: hz.goodness_of_fit(ours, paths),
        "lag_profile": lambda: hz.lag_profile(paths, truth.models[0], 0, 1),
    }
    return {"events": paths.n_events} | {name: 1e3 * timed(call, 3, 2)[0] for name, call in calls.items()}


def features():
    columns = {cell: feature_times(*cell) for cell in ((10, 100), (25, 600), (25, 6000), (100, 1500))}
    print("| ms |", " | ".join(f"M = {size}, n = {n_paths}" for size, n_paths in columns), "|")
    for name in columns[10, 100]:
        print(
            f"| {name} |",
            " | ".join(f"{column[name]:,.{int(column[name] < 10)}f}" for column in columns.values()),
            "|",
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (lasso, recommended, features)}
    for name in sys.argv[1:] or parts:
        parts[name]()
