"""One of everything that can be saved. For a new format version, run `python -m tests.saved_models`."""

import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

import hawkesviz as hz
from hawkesviz import storage

NAMES = ["a", "é", "=1+1"]
BACKGROUND = hz.Background([0, 2, 5], [1, 4, 1], gain_sd=0.4)
TRUTH = hz.HawkesMixture(
    [hz.HawkesModel([1, 0.5, 1], 0.4 * np.eye(3, k=k), 3, BACKGROUND, NAMES) for k in (1, -1)], [1, 2]
)
# A delayed edge, an inhibition, a response to all components together, and a rhythm.
RICH = hz.HawkesModel(
    [1, 1.5, 1],
    [[0, 0.5, 0], [0, 0, 0], [0, -0.8, 0]],
    3,
    hz.Background(profiles=(hz.Profile([0, 2], [1, 3], period=4),), own_gain_sd=0.2),
    NAMES,
    kernels=hz.Terms(targets=0, sources=1, means=0.8, rises=20),
    shared=hz.Terms(targets=[0, 1, 2], sources=-1, weights=0.05, means=2),
)
CURVES = pd.DataFrame(np.sin(np.arange(100.0) ** 2).reshape(20, 5), columns=list("vwxyz"))
NEW_PATHS = hz.Paths.from_lists(
    [[[0.5, 2], [0.4, 1.9], []], [[1], [1.1], [1.2, 6]]], [5, 7], components=NAMES
)


def fitted(estimator, labels=("rest", "task")):
    paths = TRUTH.simulate(60, end_time=5)
    return estimator.fit(replace(paths, labels=np.array(labels)[paths.labels]))


def blended():
    """Classes that no Hawkes model tells apart, so that the classifier keeps its discriminative step."""
    counts, random = list(product((3, 12), repeat=3)) * 8, np.random.default_rng(0)
    lists = [[random.uniform(0, 5, count) for count in path] for path in counts]
    labels = [1 + path.count(3) % 2 for path in counts]  # No two components tell the class; all three do.
    classifier = hz.HawkesClassifier(3).fit(hz.Paths.from_lists(lists, 5, labels, NAMES))
    assert classifier.blend_.summaries is not None
    return classifier


MAKERS = {
    "HawkesModel": lambda: TRUTH.models[0],
    "HawkesModel-rich": lambda: RICH,
    "HawkesMixture": lambda: TRUTH,
    "HawkesLasso": lambda: fitted(hz.HawkesLasso(3, np.array([0.1, 0.01]))),
    "PlugInClassifier": lambda: fitted(hz.PlugInClassifier(3, 4), (-1, 1)),
    "ERMLRClassifier": lambda: fitted(hz.ERMLRClassifier(3, steps=2, kappas=4)),
    "OESClassifier": lambda: fitted(hz.OESClassifier(TRUTH, kappas=4), (0, 1)),
    "BayesClassifier": lambda: hz.BayesClassifier(TRUTH).fit(),
    "HawkesNetwork": lambda: fitted(hz.HawkesNetwork(3)),
    "HawkesNetwork-rich": lambda: hz.HawkesNetwork().fit(RICH.simulate(40, end_time=20)),
    "HawkesClassifier": lambda: fitted(hz.HawkesClassifier(3)),
    "HawkesClassifier-blended": blended,
    "FunctionalRegression": lambda: hz.FunctionalRegression().fit(CURVES, CURVES.cumsum(axis=1)),
    "FunctionalRegression-penalised": lambda: hz.FunctionalRegression("penalised").fit(CURVES, CURVES**2),
}
FIRST_VERSIONS = {"HawkesModel-rich": 2, "HawkesNetwork-rich": 2}  # All others are there since version 1.


def answers(loaded):
    if isinstance(loaded, hz.FunctionalRegression):
        return loaded.predict(CURVES[:2]).tolist()
    if hasattr(loaded, "predict_proba"):
        return loaded.predict_proba(NEW_PATHS).tolist()
    return getattr(loaded, "model_", loaded).log_likelihood(NEW_PATHS).tolist()


def folder(version):
    return Path(__file__).parent / "saved" / f"version{version}"


if __name__ == "__main__":
    target = folder(storage.VERSION)
    target.mkdir(parents=True)  # The files of a released version are never made again.
    made = {name: make() for name, make in MAKERS.items()}
    for name, one in made.items():
        hz.save(one, target / f"{name}.hawkes")
    (target / "answers.json").write_text(
        json.dumps({name: answers(one) for name, one in made.items()}) + "\n"
    )
