"""The recommended estimators against the paper's, and against classifiers on counts.

python -m benchmarks.accuracy [paper] [other] [confounded] [real]
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import hawkesviz as hz
from benchmarks.common import beds, data_folder, report
from hawkesviz import work
from tests import networks
from tests.scoring import against_the_paper

FIRST_RELEASE = {"football": 0.207, "pass_zones": 0.328, "spikes": 0.490, "drums": 0.334}  # errors, by `real`


def compare(cells, repeats, target, **options):
    """`cells` maps a name to a function from a seed to (truth, number of paths)."""
    tasks = [(name, 1000 * index + repeat) for index, name in enumerate(cells) for repeat in range(repeats)]
    rows = work.parallel(lambda task: against_the_paper(*cells[task[0]](task[1]), task[1], **options), tasks)
    runs = pd.DataFrame(rows, [name for name, _ in tasks])
    means = runs.groupby(level=0, sort=False).mean()
    print("Error above Bayes, and distances:", means.iloc[:, :-5].round(4).to_string(), sep="\n")
    report(
        "Excess error over the better of PI and ERMLR",
        means.ours.sum() / means[["PI", "ERMLR"]].min(axis=1).sum(),
        high=target,
    )
    behind = (runs.ours - runs[["PI", "ERMLR"]].T).T.groupby(level=0)
    worse = (behind.mean() > 2 * behind.sem()).any(axis=1)
    report("Cells where ours is worse than either by two standard errors", worse.sum(), high=0)
    totals = runs.sum()
    print(f"Of {totals.likely:.0f} edges with a mean probability of {totals.promised / totals.likely:.3f}:")
    report("    share that is real, less that", (totals.real - totals.promised) / totals.likely, -0.07, 0.07)
    report("Coverage of the 90% intervals", totals.covered / totals.edges, 0.85, 0.95)
    return means.assign(better=means[["PI", "ERMLR"]].min(axis=1)).mean()


def paper():
    cells = {
        f"scenario {number}, M = {size}, n = {n_paths}": lambda seed, cell=(truth, n_paths): cell
        for (number, size), truth in beds().items()
        for n_paths in (300, 600, 1500)
    }
    means = compare(cells, 5, 0.42, estimate_decay=True)
    report("The same with nothing given", means["ours, auto"] / means.better, high=0.46)
    report("Hamming distance over the Lasso's", means["our Hamming"] / means["Lasso Hamming"], high=0.25)
    report("l2 distance over the Lasso's", means["our l2"] / means["Lasso l2"], high=0.6)


def other():
    def draw(family, seed):
        truth = networks.mixture(family, seed)
        return truth, len(truth.models) * (100, 250)[seed % 2]

    cells = {family: lambda seed, family=family: draw(family, seed) for family in networks.FAMILIES}
    means = compare(cells, 6, 0.65, estimate_decay=True)
    report("Cost in error of estimating the decay", means["ours, auto"] - means.ours, high=0.005)


def confounded(repeats=5):
    for case in networks.CONFOUNDERS:
        for n_edges in (0, 15):
            found, true = {hz.HawkesLasso: [], hz.HawkesNetwork: []}, []
            for seed in range(repeats):
                model = networks.confounded(case, n_edges, seed)
                paths = model.simulate(400, 5, seed)
                true.append(model.adjacency > 0)
                for estimator, supports in found.items():
                    supports.append(estimator().fit(paths).support_)
            lasso, ours, true = *map(np.array, found.values()), np.array(true)
            name = f"{case}, {n_edges} edges"
            report(
                f"{name}: absent edges reported (Lasso {lasso[~true].mean():.2f})",
                ours[~true].mean(),
                high=0.02,
            )
            if n_edges:
                report(f"{name}: true edges reported", ours[true].mean(), 0.9)


def real_errors(paths, seed):
    counts, splitter = paths.counts(), StratifiedGroupKFold(5, shuffle=True, random_state=seed)
    folds = list(splitter.split(counts, paths.labels, paths.groups))
    tuned = LogisticRegressionCV(
        scoring="neg_log_loss", max_iter=1000, l1_ratios=(0,), use_legacy_attributes=False
    )
    methods = {
        "logistic": (make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)), counts),
        "forest": (RandomForestClassifier(300, random_state=seed), counts),
        "tuned logistic on roots": (make_pipeline(StandardScaler(), tuned), np.sqrt(counts)),
        "ours": (hz.HawkesClassifier(), paths),
    }
    return {
        name: (cross_val_predict(method, data, paths.labels, cv=folds) != paths.labels).mean()
        for name, (method, data) in methods.items()
    }


def real():
    folder = data_folder() / "events"
    for name, ratio in {"football": 0.85, "pass_zones": 0.85, "spikes": 0.95, "drums": None}.items():
        paths = hz.read_events(folder / f"{name}.csv", trials=folder / f"{name}.trials.csv")
        errors = pd.DataFrame(work.parallel(partial(real_errors, paths), range(3))).mean()
        print(name, errors.round(3).to_dict())
        report("    ours, against release 0.1.0's plus 0.01", errors.ours, high=FIRST_RELEASE[name] + 0.01)
        for rivals, best in (
            ("logistic and forest", errors.iloc[:2].min()),
            ("all three", errors.iloc[:3].min()),
        ):
            if ratio:
                report(f"    ours over the best of {rivals}", errors.ours / best, high=ratio)
            else:
                report(f"    ours less the best of {rivals}", errors.ours - best, high=0.02)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (paper, other, confounded, real)}
    for name in sys.argv[1:] or parts:
        parts[name]()
