"""Models on which the lag profile should stay in its band or leave it, for tests and benchmarks."""

from dataclasses import dataclass, replace

import numpy as np

import hawkesviz as hz
from hawkesviz import work

EDGE = hz.HawkesModel(1.0, [[0, 0], [0.6, 0]], 3.0)
LOOP = replace(EDGE, adjacency=[[0.2, 0.3], [0.5, 0.3]])


@dataclass(frozen=True)
class Case:
    model: hz.HawkesModel
    n_paths: int = 400
    end_time: object = 5.0
    edge: tuple = (0, 1)
    delay: tuple | None = None  # the shape and mean of a Gamma kernel that replaces the exponential

    def simulate(self, seed):
        if self.delay is None:
            return self.model.simulate(self.n_paths, self.end_time, seed)
        return simulate_delayed(self.model, self.n_paths, self.end_time, *self.delay, seed)


def simulate_delayed(model, n_paths, end_time, shape, mean, seed):
    """The cluster representation, a generation at a time, with Gamma delays."""
    rng, size = np.random.default_rng(seed), model.n_components
    events = [(np.arange(n_paths), np.zeros(n_paths, int), np.zeros(n_paths))]
    means = np.tile(model.baseline * end_time, (n_paths, 1))
    while len(means):
        path, _, time = events[-1]
        parent, mark = np.divmod(np.repeat(np.arange(means.size), rng.poisson(means).ravel()), size)
        first = len(events) == 1
        waits = rng.uniform(0, end_time, len(mark)) if first else rng.gamma(shape, mean / shape, len(mark))
        inside = time[parent] + waits < end_time
        events.append((path[parent][inside], mark[inside], (time[parent] + waits)[inside]))
        means = model.adjacency.T[mark[inside]]
    columns = map(np.concatenate, zip(*events[1:], strict=True))
    return hz.Paths.from_events(*columns, np.full(n_paths, end_time), range(size))


def random_network(size):
    rng = np.random.default_rng(0)
    adjacency = rng.uniform(0.1, 0.3, (size, size)) * (rng.random((size, size)) < 2.5 / size)
    adjacency[1, 0] = 0.3
    return hz.HawkesModel(0.4, adjacency, 3.0)


CASES = {
    "one edge": Case(EDGE),
    "self-exciting target": Case(replace(EDGE, adjacency=[[0, 0], [0.6, 0.4]])),
    "feedback": Case(LOOP),
    "source is target": Case(LOOP, edge=(1, 1)),
    "100 paths": Case(LOOP, 100),
    "10 paths": Case(LOOP, 10),
    "long, unequal paths": Case(replace(LOOP, baseline=0.02, decay=0.3), 12, np.linspace(900, 3000, 12)),
    "20 components": Case(random_network(20), 200),
    "background": Case(replace(LOOP, background=hz.Background([0, 1, 2, 3], [1, 1, 4, 1], 0.4)), 200),
    "20,000 paths": Case(LOOP, 20_000),
    "one very long path": Case(LOOP, 1, 100_000),
    "delayed": Case(EDGE, delay=(4, 0.8)),
    "delayed, same mean": Case(EDGE, delay=(3, 1 / 3)),
    "delayed feedback": Case(LOOP, delay=(4, 0.8)),
}
FITS = {
    "true": lambda case, paths: case.model,
    "lasso": lambda case, paths: hz.HawkesLasso().fit(paths),
    "network": lambda case, paths: hz.HawkesNetwork().fit(paths),
}


def share_outside(case, fit, runs, **options):
    def leaves(seed):
        paths = case.simulate(seed)
        return hz.lag_profile(paths, FITS[fit](case, paths), *case.edge, seed=seed, **options).leaves_band

    return np.mean(work.parallel(leaves, range(runs)))
