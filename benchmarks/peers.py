"""Our Lasso, simulation and ERMLR against tick, hawkes-rs and Sparklen: one run, one thread each.

pip install tick numpydoc six hawkes-rs sparklen==1.0.0  # Sparklen needs swig and g++
python -m benchmarks.peers [lasso] [simulation] [ermlr]
"""

import sys

import numpy as np
from scipy.special import gammaln
from threadpoolctl import threadpool_limits
from tick.hawkes import ModelHawkesExpKernLeastSq, ModelHawkesExpKernLogLik
from tick.prox import ProxL1
from tick.solver import AGD

import hawkesviz as hz
from benchmarks.common import beds, report, timed
from hawkesviz import work

END, DECAY, ERM_STEPS = 5.0, 3.0, 100


def tick_lasso(lists, kappas):
    """tick at its best: its two models built once, warm starts, and one solver for the whole grid."""
    n_paths, size = len(lists), len(lists[0])
    ends, n_events = np.full(n_paths, END), sum(len(times) for path in lists for times in path)
    contrast = ModelHawkesExpKernLeastSq(DECAY, n_threads=1).fit(lists, ends)
    likelihood = ModelHawkesExpKernLogLik(DECAY, n_threads=1).fit(lists, ends)
    solver = AGD(max_iter=200, tol=1e-7, step=1.0, verbose=False).set_model(contrast)
    point, scores, path = np.r_[np.ones(size), np.zeros(size**2)], [], []
    for kappa in kappas:
        solver.set_prox(ProxL1(kappa * n_paths * END / n_events, range=(size, size + size**2), positive=True))
        point = solver.solve(point).copy()
        point[:size] = np.maximum(point[:size], 1e-6)
        edges = np.count_nonzero(point[size:])
        supports = gammaln(size**2 + 1) - gammaln(edges + 1) - gammaln(size**2 - edges + 1)
        scores.append(2 * n_events * likelihood.loss(point) + edges * np.log(n_paths) + 2 * supports)
        path.append(point[size:].reshape(size, size))
    return path[np.argmin(scores)]


def compare(name, ours, theirs, target):
    ours()
    (our_time, our_result), (their_time, their_result) = timed(ours, 20), timed(theirs)
    report(
        f"{name}: {our_time * 1e3:.2f} ms against {their_time * 1e3:.0f} ms, ratio",
        their_time / our_time,
        target,
    )
    return our_result, their_result


def lasso(name, truth, n_paths, target):
    paths = truth.models[0].simulate(n_paths, END)
    lists, kappas = paths.to_lists(), hz.HawkesLasso(DECAY).fit(paths).kappas_
    ours, theirs = compare(
        f"Lasso, {name}, tick",
        lambda: hz.HawkesLasso(DECAY).fit(paths),
        lambda: tick_lasso(lists, kappas),
        target,
    )
    print(f"    largest difference between the chosen matrices: {np.abs(ours.adjacency_ - theirs).max():.1e}")


def simulation(name, truth, n_paths, target):
    from hawkes import multivariate

    model = truth.models[0]
    parameters = multivariate.Parameters(model.baseline.copy(), model.adjacency.copy(), DECAY)
    ours, theirs = compare(
        f"Simulation, {name}, hawkes-rs",
        lambda: model.simulate(n_paths, END),
        lambda: [multivariate.simulate(parameters, END, seed) for seed in range(n_paths)],
        target,
    )
    print(f"    events: {ours.n_events:,} and {sum(len(times) for path in theirs for times in path):,}")


def ermlr(name, truth, n_paths, target):
    from sparklen.hawkes.classification import ERMLRCLassifier

    paths = truth.simulate(n_paths, END)
    lists = paths.to_lists()
    peer = ERMLRCLassifier(DECAY, max_iter=ERM_STEPS, tol=0, verbose=False, verbose_bar=False)
    compare(
        f"ERMLR, {ERM_STEPS} steps, {name}, Sparklen",
        lambda: hz.ERMLRClassifier(DECAY, steps=ERM_STEPS).fit(paths),
        lambda: peer.fit(lists, paths.labels, END),
        target,
    )


CELLS = {  # components, paths and the least ratio of times
    lasso: [(10, 100, 150), (25, 500, 200), (50, 1000, 400)],
    simulation: [(10, 100, None), (25, 500, 5), (50, 1000, 20)],
    ermlr: [(10, 300, 200)],
}

if __name__ == "__main__":
    truths, tasks = beds(), {task.__name__: task for task in CELLS}
    with threadpool_limits(1), work.threads(1):
        for task in (tasks[name] for name in sys.argv[1:] or tasks):
            for number in (1, 2):
                for size, n_paths, target in CELLS[task]:
                    task(f"scenario {number} ({size}, {n_paths})", truths[number, size], n_paths, target)
