"""From settings to results. Each result is computed again only when a setting that it reads has changed."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial, wraps
from typing import Any, TypeVar

import numpy as np

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.dashboard.cache import CACHE
from hawkesviz.dashboard.simulation.settings import MAX_EVENTS, MAX_SEED, SimulationSettings
from hawkesviz.estimators.base import labels_of
from hawkesviz.estimators.classifiers import LearningCurve
from hawkesviz.evaluation.validation import error_interval
from hawkesviz.model.scenarios import confounded_background
from hawkesviz.model.simulation import check_size

N_TEST = 3_000
MAX_DRAWN_EVENTS = 50_000  # expected on the one path that is drawn; a browser is slow to repaint more
TEST_SEED = MAX_SEED + 1  # No training seed, and the same for all: resampling then moves only the fits.

BACKGROUND = ("stimulus", "gain_sd", "end_time")
TRUTH = ("scenario", "n_components", "decay", "strength", "edits", "n_classes", "baseline", *BACKGROUND)
SAMPLE = (*TRUTH, "n_paths", "seed", "fit_decay")
GRID = (*SAMPLE, "kappa_low", "kappa_high", "n_kappas")
CHOICE = (*GRID, "gamma", "kappa")
PATH = (*TRUTH, "seed", "shown_class")
CURVE = (*CHOICE, "curve_steps")

Result = TypeVar("Result")


@dataclass(frozen=True)
class ErrorRate:
    error: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Story:
    """One path, who triggered whom on it, and its intensities (times by components)."""

    path: hz.Paths
    parents: np.ndarray
    times: np.ndarray
    intensities: np.ndarray
    radius: float
    expected_events: float


def reads(*names: str) -> Callable[[Callable[[Any], Result]], Callable[[Any], Result]]:
    """Keep a method's result for as long as the settings `names` stay the same."""

    def decorate(method: Callable[[Any], Result]) -> Callable[[Any], Result]:
        @wraps(method)
        def kept(self: "Experiment") -> Result:
            key = method.__name__, self.key(*names)
            known, result = self._own.get(key) or self.latest.get(method.__name__, (None, None))
            if known != key:
                # A visitor's own networks stay out of the shared cache, and so end with their visit.
                private = self.scenario == "custom"
                result = method(self) if private else CACHE.get(key, partial(method, self))
            self._own[key] = self.latest[method.__name__] = key, result
            return result

        return kept

    return decorate


class Experiment:
    """The settings at one moment, as attributes. `latest` carries results over from the one before."""

    def __init__(self, settings: SimulationSettings, latest: dict[str, Any] | None = None) -> None:
        self.latest = {} if latest is None else latest
        self._own: dict[Hashable, Any] = {}  # unlike `latest`, never overwritten by another request
        decays = {"true": settings.decay, "set": settings.fit_decay, "estimated": "auto"}
        size, classes = settings.n_components, settings.classes
        edits = [edit for edit in settings.edits if edit[0] <= classes and max(edit[1:3]) < size]
        self._values = settings.param.values() | {
            "fit_decay": decays[settings.fitting],
            "edits": tuple(map(tuple, edits)),
            "n_classes": classes,
            "shown_class": min(settings.shown_class, classes),
        }

    def __getattr__(self, name: str) -> Any:
        if name not in self._values:
            raise AttributeError(name)
        return self._values[name]

    def key(self, *names: str) -> Hashable:
        return tuple(self._values[name] for name in names)

    @property
    def label(self) -> int:
        """The shown class's index."""
        return self.shown_class - 1

    @property
    def has_recommended(self) -> bool:
        return self.latest.get("recommended", [None])[0] == ("recommended", self.key(*SAMPLE))

    def _scenario(self) -> list[hz.HawkesModel]:
        if self.scenario == "custom":
            return [hz.HawkesModel(self.baseline, np.zeros((self.n_components,) * 2), 1)] * self.n_classes
        return hz.scenario(self.scenario, self.n_components).models

    def matrices(self) -> np.ndarray:
        """The scenario's with the edits, before `strength`."""
        matrices = np.array([model.adjacency for model in self._scenario()])
        for number, target, source, weight in self.edits:
            matrices[number - 1, target, source] = weight
        return matrices

    @reads(*TRUTH)
    def truth(self) -> hz.HawkesMixture:
        baseline = self._scenario()[0].baseline
        background = confounded_background(self.stimulus, self.gain_sd, self.end_time)
        matrices = self.strength * self.matrices()
        return hz.HawkesMixture([hz.HawkesModel(baseline, one, self.decay, background) for one in matrices])

    @reads(*TRUTH)
    def radii(self) -> list[float]:
        """Each class's spectral radius."""
        return [model.spectral_radius for model in self.truth().models]

    def _affordable_truth(self) -> hz.HawkesMixture:
        truth = self.truth()
        check_size(truth.models, truth.weights, self.n_paths + N_TEST, self.end_time, MAX_EVENTS)
        return truth

    @reads(*TRUTH, "n_paths", "seed")
    def training(self) -> hz.Paths:
        paths = self._affordable_truth().simulate(self.n_paths, self.end_time, self.seed)
        if len(np.unique(labels_of(paths, None))) < self.n_classes:
            raise ValueError("One of the classes has no training path. Use more paths, or resample.")
        return paths

    @reads(*TRUTH)
    def test(self) -> hz.Paths:
        return self._affordable_truth().simulate(N_TEST, self.end_time, TEST_SEED)

    @reads(*GRID)
    def _lasso_paths(self) -> list[hz.HawkesLasso]:
        if self.kappa_low >= self.kappa_high:
            raise ValueError("The κ grid's low end must be below its high end.")
        span = self.kappa_low, self.kappa_high
        return hz.PlugInClassifier(self.fit_decay, self.n_kappas, span).fit(self.training()).lassos_

    @property
    def grid(self) -> np.ndarray:
        """κ / κ_max at each grid point."""
        return np.geomspace(self.kappa_high, self.kappa_low, self.n_kappas)

    @property
    def index(self) -> int | None:
        """The grid point nearest to a κ that was set by hand."""
        return None if self.kappa is None else int(np.abs(np.log(self.grid / self.kappa)).argmin())

    def lassos(self) -> list[hz.HawkesLasso]:
        return [lasso.with_choice(self.gamma, self.index) for lasso in self._lasso_paths()]

    def _fitted(self, classifier: Any) -> Any:
        return classifier.fit(self.training(), lassos=self.lassos())

    def _error(self, classifier: Any) -> ErrorRate:
        wrong = classifier.predict(self.test()) != self.test().labels
        return ErrorRate(float(wrong.mean()), *error_interval(wrong, np.arange(N_TEST)))

    @reads(*TRUTH)
    def _bayes_error(self) -> ErrorRate:
        return self._error(hz.BayesClassifier(self.truth()))

    @reads(*CHOICE)
    def errors(self) -> tuple[dict[str, ErrorRate], int]:
        """Of the paper's four classifiers; and the number of steps that ERMLR took."""
        self.test()
        ermlr = hz.ERMLRClassifier()
        classifiers = {"ERMLR": ermlr, "PI": hz.PlugInClassifier(), "OES": hz.OESClassifier(self.truth())}
        rates = work.parallel(lambda one: self._error(self._fitted(one)), classifiers.values())
        return dict(zip(classifiers, rates, strict=True)) | {"Bayes": self._bayes_error()}, ermlr.steps_

    @reads(*SAMPLE)
    def recommended(self) -> tuple[Any, ErrorRate]:
        classifier = hz.HawkesClassifier(self.fit_decay).fit(self.training())
        return classifier, self._error(classifier)

    def rates(self) -> dict[str, ErrorRate]:
        """The paper's four, and the recommended classifier's if it has been fitted."""
        return self.errors()[0] | ({"Recommended": self.recommended()[1]} if self.has_recommended else {})

    def recovered(self) -> tuple[hz.HawkesModel, np.ndarray]:
        """The shown class's fitted model, and its matrix with only the edges that are reported."""
        if self.estimator == "lasso":
            model = self.lassos()[self.label].model_
            return model, model.adjacency
        classifier = self.recommended()[0]
        return classifier.model_.models[self.label], (classifier.adjacency_ * classifier.support_)[self.label]

    @property
    def steps(self) -> list[int]:
        return [0, *np.unique(np.geomspace(1, self.curve_steps, 9).round().astype(int)).tolist()]

    @reads(*CURVE)
    def learning_curve(self) -> LearningCurve:
        start = self._fitted(hz.ERMLRClassifier(steps=0))
        return start.learning_curve(self.training(), self.test(), self.steps)

    @reads(*PATH)
    def story(self) -> Story:
        model = self.truth().models[self.label]
        check_size([model], np.ones(1), 1, self.end_time, MAX_DRAWN_EVENTS)
        path, parents = model.genealogy(self.end_time, self.seed)
        times = np.linspace(0, self.end_time, min(1000, 12_000 // self.n_components + 60))
        expected = float(model.expected_counts(self.end_time).sum())
        return Story(path, parents, times, model.intensity(path, times), self.radii()[self.label], expected)
