"""How well one fit does, for the benchmarks and for their quick versions among the tests."""

import time

import numpy as np

import hawkesviz as hz


def against_the_paper(truth, n_paths, seed, estimate_decay=False, n_test=3000):
    """Every method on one training set and one test set."""
    train, test = truth.simulate(n_paths, 5, [seed, 0]), truth.simulate(n_test, 5, [seed, 1])
    true = np.array([model.adjacency for model in truth.models])
    plug_in, ours = hz.PlugInClassifier(3.0).fit(train), hz.HawkesClassifier(3.0).fit(train)
    methods = {
        "PI": plug_in,
        "ERMLR": hz.ERMLRClassifier(3.0).fit(train, lassos=plug_in.lassos_),
        "ours": ours,
    }
    if estimate_decay:
        methods["ours, auto"] = hz.HawkesClassifier().fit(train)
    bayes = hz.BayesClassifier(truth).score(test)
    row = {name: bayes - method.score(test) for name, method in methods.items()}
    for name, method in (("Lasso", plug_in), ("our", ours)):
        row[f"{name} Hamming"] = hz.hamming_distance(true, method.adjacency_)
        row[f"{name} l2"] = np.mean(
            [hz.l2_distance(*pair) for pair in zip(true, method.adjacency_, strict=True)]
        )
    likely = (ours.edge_probability_ >= 0.8) & (ours.edge_probability_ <= 0.95)
    covered = (ours.adjacency_interval_[..., 0] <= true) & (true <= ours.adjacency_interval_[..., 1])
    counts = {
        "likely": likely,
        "real": likely & (true > 0),
        "edges": true > 0,
        "covered": covered & (true > 0),
    }
    return (
        row
        | {name: mask.sum() for name, mask in counts.items()}
        | {"promised": ours.edge_probability_[likely].sum()}
    )


def against_the_truth(drawn):
    """A default fit to one of `cases`, in counts that can be summed over runs."""
    start = time.perf_counter()
    fit = (hz.HawkesNetwork() if drawn.paths.labels is None else hz.HawkesClassifier()).fit(drawn.paths)
    seconds = time.perf_counter() - start
    true = np.broadcast_to(drawn.weights, fit.adjacency_.shape)
    known = np.broadcast_to(drawn.loops | ~np.eye(len(drawn.weights), dtype=bool), true.shape)
    edges, absent = known & (true != 0), known & (true == 0)
    likely = known & (fit.edge_probability_ >= 0.8) & (fit.edge_probability_ <= 0.95)
    lower, upper = np.moveaxis(fit.adjacency_interval_, -1, 0)
    sized = edges & np.isfinite(drawn.tolerance)
    inside = sized & (lower <= true) & (true <= upper)
    return {
        "absent": absent.sum(),
        "false": (fit.support_ & absent).sum(),
        "sure and false": (fit.edge_probability_[absent] > 0.95).any(),
        "edges": edges.sum(),
        "found": (np.sign(fit.adjacency_) == np.sign(true))[edges].sum(),
        "weight": np.abs(fit.adjacency_[edges]).sum(),
        "true weight": np.abs(true[edges]).sum(),
        "tolerance": drawn.tolerance,
        "likely": likely.sum(),
        "promised": fit.edge_probability_[likely].sum(),
        "real": (likely & edges).sum(),
        "sized": sized.sum(),
        "covered": inside.sum(),
        "missed": (sized & ~fit.support_).sum(),
        "bounded": (inside & ~fit.support_).sum(),
        "unconverged": not fit.converged_,
        "rounds": fit.n_iter_,
        "seconds": seconds,
    }
