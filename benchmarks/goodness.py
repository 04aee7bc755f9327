"""Level and power of the goodness-of-fit test: python -m benchmarks.goodness [RUNS]"""

import sys
from dataclasses import replace

import numpy as np
from scipy import stats

import hawkesviz as hz
from hawkesviz.model.likelihood import traces
from hawkesviz.model.points import probes

END_TIME, N_PATHS, LEVEL = 5, 100, 0.05


def on_a_clock(paths, rounding, tick=0.05):
    times = np.minimum(rounding(paths.times / tick) * tick, END_TIME)
    return hz.Paths.from_events(paths.owners, paths.kinds, times, paths.end_times, paths.components)


def naive_pvalue(model, paths):
    """The textbook test, which drops the cut-off last gap of each path."""
    (trace,) = traces([model.process], paths, probes([], [], []))
    rescaled = replace(paths, times=trace.compensators)
    gaps = [np.diff(train, prepend=0) for path in rescaled.to_lists() for train in path]
    return stats.kstest(np.concatenate(gaps), "expon").pvalue


def ring(weights):
    """Bursty components, each of which acts on the next after a delay."""
    sources = np.arange(len(weights))
    targets, adjacency = np.roll(sources, -1), 0.4 * np.eye(len(weights))
    adjacency[targets, sources] = weights
    return hz.HawkesModel(1, adjacency, 30, kernels=hz.Terms(targets, sources, means=0.3, rises=20))


def without_first_edge(model):
    """The baseline makes up for the lost events, as that of a fit would."""
    adjacency, rates = model.adjacency.copy(), model.expected_counts(END_TIME) / END_TIME
    adjacency[1, 0] = 0
    baseline = model.baseline.copy()
    baseline[1] *= rates[1] * END_TIME / replace(model, adjacency=adjacency).expected_counts(END_TIME)[1]
    return replace(model, baseline=baseline, adjacency=adjacency)


def main(runs=1000):
    mixture = hz.scenario(1, n_components=10)
    model, confounded = (
        mixture.models[0],
        hz.scenario(2, n_components=10, stimulus=0.4, gain_sd=0.4).models[0],
    )

    def report(title, target, truth, tested=None, change=lambda paths: paths, test=None, count=runs):
        test = test or (lambda model, paths: hz.goodness_of_fit(model, paths).pvalue)
        samples = (change(truth.simulate(N_PATHS, END_TIME, seed)) for seed in range(count))
        rejected = np.mean([test(tested or truth, paths) < LEVEL for paths in samples])
        print(f"{title:44}{rejected:7.1%} of {count:<6,}{target}", flush=True)

    print(f"Runs rejected at the {LEVEL:.0%} level: {N_PATHS} paths of length {END_TIME}, 10 components")
    level, few = "target 3 to 8%", max(runs // 10, 1)
    report("true model", level, model)
    report("true mixture of three classes", level, mixture)
    report("true model with a stimulus and uneven gains", level, confounded)
    signed = ring([0.3, -0.5] * 5)
    report("true model with delays and inhibition", level, signed)
    report(
        "true model, times rounded to 0.05", level, model, change=lambda paths: on_a_clock(paths, np.round)
    )
    report(
        "true model, times truncated to 0.05", level, model, change=lambda paths: on_a_clock(paths, np.floor)
    )
    report(
        "one delayed edge of 0.3 left out", "target: rejects", signed, without_first_edge(signed), count=few
    )
    report("true model, naive test", "for comparison", model, test=naive_pvalue, count=few)
    for factor in (10, 0.1):
        report(
            f"decay × {factor}",
            "target: rejects",
            model,
            replace(model, decay=model.decay * factor),
            count=few,
        )
    even = hz.Paths.from_lists([[np.arange(1.0, 101)]], end_time=100)
    pvalue = hz.goodness_of_fit(hz.HawkesLasso().fit(even), even).pvalue
    print(f"{'100 evenly spaced events, fitted model':44}p = {pvalue:<13.1g}target: rejects")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
