"""One run: simulate, fit each method, and measure it. The same run gives the same figures anywhere."""

import time
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from hawkesviz import work
from hawkesviz.estimators.classifiers import BayesClassifier, ERMLRClassifier, OESClassifier, PlugInClassifier
from hawkesviz.estimators.lasso import HawkesLasso
from hawkesviz.estimators.recommended import HawkesClassifier
from hawkesviz.evaluation.distances import hamming_distance, l2_distance
from hawkesviz.events.paths import Paths
from hawkesviz.model.scenarios import scenario
from hawkesviz.study.plan import Run


class Row(NamedTuple):
    scenario: int
    n_components: int
    n_paths: int
    repeat: int
    method: str
    error: float = np.nan
    hamming: float = np.nan
    l2: float = np.nan
    events: float = np.nan
    seconds: float = np.nan
    failure: str = ""

    @property
    def key(self) -> tuple[int, int, int, int, str]:
        return self[:5]


@dataclass(frozen=True)
class Outcome:
    """A row for each method of a run, and the edges that each found in the first class, as flat indices."""

    run: Run
    rows: list[Row]
    edges: dict[str, np.ndarray] = field(default_factory=dict)


def perform(run: Run) -> Outcome:
    """Carry out `run` on the calling thread alone. A method that fails gets a row that says why."""
    with work.threads(1), work.serial_blas():
        _load_kernels(run.methods)
        return _Trial(run).outcome()


def failed(run: Run, method: str, error: BaseException) -> Row:
    return Row(*run.key(method), failure=" ".join(f"{type(error).__name__}: {error}".split())[:300])


@cache
def _load_kernels(methods: tuple[str, ...]) -> None:
    """A tiny run, so that compiling is not counted in the seconds of a real one."""
    _Trial(Run(1, 3, 40, 0, methods, n_test=10, end_time=5.0, decay=3.0, seed=0)).outcome()


class _Trial:
    """The data and the Lassos that the methods of a run share, each made when it is first needed."""

    def __init__(self, run: Run) -> None:
        self.run, self.truth = run, scenario(run.scenario, run.n_components, run.decay)

    def outcome(self) -> Outcome:
        rows, edges = [], {}
        for method in self.run.methods:
            try:
                row, edges[method] = self._measure(method)
            except work.Cancelled:
                raise
            except Exception as error:
                row = failed(self.run, method, error)
            rows.append(row)
        return Outcome(self.run, rows, edges)

    def _simulate(self, source: Any, n_paths: int, stream: int) -> Paths:
        # n is not in the seed: a larger sample extends a smaller one, and is tested on the same paths.
        run = self.run
        seed = [run.scenario, run.n_components, run.repeat, stream, run.seed]
        return source.simulate(n_paths, run.end_time, seed)

    @cached_property
    def training(self) -> Paths:
        one_class = self.run.methods == ("Lasso",)
        return self._simulate(
            self.truth.models[0] if one_class else self.truth, self.run.n_paths, int(one_class)
        )

    @cached_property
    def test(self) -> Paths:
        return self._simulate(self.truth, self.run.n_test, 2)

    @cached_property
    def plug_in(self) -> tuple[Any, float]:
        return _timed(PlugInClassifier(self.run.decay), self.training)

    def _fit(self, method: str) -> tuple[Any, float]:
        decay = self.run.decay
        if method == "PI":
            return self.plug_in
        if method in ("OES", "ERMLR"):
            plug_in, shared = self.plug_in
            estimator = OESClassifier(self.truth) if method == "OES" else ERMLRClassifier(decay)
            fitted, own = _timed(estimator, self.training, lassos=plug_in.lassos_)
            return fitted, shared + own
        if method == "Recommended":
            return _timed(HawkesClassifier(decay), self.training)
        return _timed(HawkesLasso(decay) if method == "Lasso" else BayesClassifier(self.truth), self.training)

    def _measure(self, method: str) -> tuple[Row, np.ndarray]:
        fitted, seconds = self._fit(method)
        one_class = method == "Lasso"
        true = np.array([model.adjacency for model in self.truth.models[: 1 if one_class else None]])
        # A class that the training paths lack has no edge found.
        seen, support, adjacency = 0 if one_class else fitted.classes_, true < 0, np.zeros_like(true)
        support[seen], adjacency[seen] = fitted.support_, fitted.adjacency_
        row = Row(
            *self.run.key(method),
            error=np.nan if one_class else _rounded(np.mean(fitted.predict(self.test) != self.test.labels)),
            hamming=_rounded(hamming_distance(true, support)),
            l2=_rounded(np.mean(list(map(l2_distance, true, adjacency)))),
            events=self.training.n_events,
            seconds=round(seconds, 6),
        )
        return row, np.flatnonzero(support[0]).astype(np.int32)


def _timed(estimator: Any, paths: Paths, **options: Any) -> tuple[Any, float]:
    """The thread's processor time leaves out waiting, so other work on the machine hardly changes it."""
    start = time.thread_time()
    return estimator.fit(paths, **options), time.thread_time() - start


def _rounded(value: Any) -> float:
    """Processors differ in a sum's last digits, and a cluster may mix them."""
    return round(float(value), 6)
