"""`HawkesNetwork()` beside tick's HawkesEM and Elephant's TSPE: one run, one thread each.

pip install tick numpydoc six elephant
python -m benchmarks.spikes [--components 12] [--events 50000] [--seed 0] [--only CASE ...]

Accuracy is the MCC of edges between different neurons, whatever their sign. The peers choose no edges, so
each gets the threshold that is best for the true network. They are also told where to look, and we are not.
"""

import argparse
from typing import NamedTuple

import neo
import numpy as np
import quantities
from elephant.conversion import BinnedSpikeTrain
from elephant.functional_connectivity import total_spiking_probability_edges
from sklearn.metrics import matthews_corrcoef
from threadpoolctl import threadpool_limits
from tick.hawkes import HawkesEM

import hawkesviz as hz
from benchmarks.common import report, timed
from benchmarks.recordings import known_network
from hawkesviz import work
from tests import cases

ITERATIONS, BINS = 100, 12
TSPE_BIN = 1 * quantities.ms  # for which its default windows were chosen
SPEED_TARGET = 4


class Bed(NamedTuple):
    simulator: object  # None for the public recording
    lags: tuple[float, float]  # where HawkesEM's first and last bins end: they span the true kernels
    spiking: bool


SYNAPTIC = (0.001, 0.05)
BEDS = {
    "exponential": Bed(cases.exponential, (0.01, 2.0), spiking=False),
    "delayed": Bed(cases.delayed, (0.03, 3.0), spiking=False),
    "log_linear_neurons": Bed(cases.log_linear_neurons, SYNAPTIC, spiking=True),
    "integrate_and_fire": Bed(cases.integrate_and_fire, SYNAPTIC, spiking=True),
    "neurons": Bed(None, SYNAPTIC, spiking=True),
}


def hawkes_em(lists, end_times, lags):
    """The kernels' integrals, [target, source]."""
    edges = np.r_[0, np.geomspace(*lags, BINS)]
    learner = HawkesEM(kernel_discretization=edges, max_iter=ITERATIONS, tol=0, n_threads=1)
    size = len(lists[0])
    start = np.random.default_rng(0).uniform(0.01, 0.1, (size, size, BINS))  # its own start has no seed
    return learner.fit(lists, end_times, kernel_start=start).get_kernel_norms()


def tspe(paths):
    """The size of each pair's score, [target, source]."""
    (lists,), (end,) = paths.to_lists(), paths.end_times
    trains = [neo.SpikeTrain(times, units="s", t_stop=np.ceil(end)) for times in lists]
    return np.abs(total_spiking_probability_edges(BinnedSpikeTrain(trains, bin_size=TSPE_BIN))[0])


def best_mcc(true, scores):
    return max(matthews_corrcoef(true, scores >= threshold) for threshold in np.unique(scores))


def compare(name, options):
    bed = BEDS[name]
    if bed.simulator is None:
        paths, true = known_network(name)
    else:
        drawn = bed.simulator(np.random.default_rng(options.seed), options.components, options.events)
        paths, true = drawn.paths, drawn.weights != 0
    print(f"{name}: {paths.n_components} components, {paths.n_events:,} events")
    lists = paths.to_lists()
    hz.HawkesNetwork().fit(paths)  # compiles or loads whatever this case needs
    our_time, fit = timed(lambda: hz.HawkesNetwork().fit(paths), repeats=1)
    their_time, norms = timed(lambda: hawkes_em(lists, paths.end_times, bed.lags), repeats=1)
    report(f"    HawkesEM {their_time:.2f} s / ours {our_time:.2f} s", their_time / our_time, SPEED_TARGET)
    if bed.spiking:
        across = ~np.eye(len(true), dtype=bool)
        em, edges = (best_mcc(true[across], scores[across]) for scores in (norms, tspe(paths)))
        ours = matthews_corrcoef(true[across], fit.support_[across])
        report(f"    MCC (HawkesEM {em:.3f}, TSPE {edges:.3f}), ours", ours, max(em, edges))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--components", type=int, default=12)
    parser.add_argument("--events", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=BEDS, default=list(BEDS))
    options = parser.parse_args()
    with threadpool_limits(1), work.threads(1):
        for name in options.only:
            compare(name, options)
