"""The recommended fit on large networks with delayed kernels: accuracy, time and memory.

python -m benchmarks.large [100] [400] [1000] [2000] [classifier] [growth] [threads]

Each fit runs in a process of its own, so that the peak memory is its own. That includes the data.
"""

import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from sklearn.metrics import matthews_corrcoef

import hawkesviz as hz
from benchmarks.common import report
from hawkesviz import work
from tests import cases

SEED = 7001
# By components: the events, and the most seconds and gigabytes. The library's limit has no target.
TARGETS = {
    100: (1_000_000, 10, None),
    400: (5_000_000, 90, 3),
    1000: (5_000_000, 300, 4),
    2000: (5_000_000, None, None),
}


def three_sources(random, size):
    weights = np.zeros((size, size))
    for target, row in enumerate(weights):
        row[random.choice(np.delete(np.arange(size), target), 3, replace=False)] = random.uniform(0.1, 0.3, 3)
    return weights


def delayed_network(size, events, seed=SEED):
    """Each edge has a log-normal delay of its own, from a twentieth of a component's gap to a whole one."""
    random = np.random.default_rng([seed, size])
    weights, means = three_sources(random, size), np.exp(random.uniform(-4, -1, (size, size)))

    def delays(target, source, count):
        return means[target, source] * random.lognormal(0, 0.25, count)

    return cases.recording(random, weights, delays, events), weights


def three_classes(size, events, seed=SEED):
    random = np.random.default_rng(seed)
    models = [
        hz.HawkesModel(events / (300 * 5 * size) * 0.44, three_sources(random, size), 3) for _ in range(3)
    ]
    return hz.HawkesMixture(models).simulate(300, 5, seed), np.array([model.adjacency for model in models])


def _fit(draw, size, events, threads):
    for paths, weights in (draw(70, 5000), draw(size, events)):  # noqa: B007  The first loads the compiled code.
        estimator, start = (
            hz.HawkesNetwork if paths.labels is None else hz.HawkesClassifier,
            time.perf_counter(),
        )
        with work.threads(threads):
            fit = estimator().fit(paths)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"M = {size}, {paths.n_events:,} events, {threads} threads: {fit.n_iter_} rounds", flush=True)
    return seconds, peak, matthews_corrcoef(weights.ravel() > 0, fit.support_.ravel())


def fit_apart(draw, size, events, threads=2):
    """Seconds, gigabytes, and Matthews' coefficient."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_fit, draw, size, events, threads).result()


def main(parts):
    for size, (events, most_seconds, most_memory) in TARGETS.items():
        if str(size) in parts:
            seconds, peak, mcc = fit_apart(delayed_network, size, events)
            report("    Matthews' coefficient", mcc, 0.95)
            report("    seconds", seconds, high=most_seconds)
            report("    gigabytes", peak, high=most_memory)
    if "classifier" in parts:
        seconds, peak, _ = fit_apart(three_classes, 360, 25_000)
        report("    seconds", seconds, high=10)
        report("    gigabytes", peak, high=1)
    if "growth" in parts:
        few, many = (fit_apart(delayed_network, 50, events)[0] for events in (200_000, 2_000_000))
        report(f"    time for ten times the events ({few:.1f} s, {many:.1f} s)", many / few, high=12)
    if "threads" in parts:
        one, two = (fit_apart(delayed_network, 200, 2_000_000, threads)[0] for threads in (1, 2))
        report(f"    speed on two threads ({one:.1f} s, {two:.1f} s)", one / two, 1.6)


if __name__ == "__main__":
    main(sys.argv[1:] or [*map(str, TARGETS), "classifier", "growth", "threads"])
