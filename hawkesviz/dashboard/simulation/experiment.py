"""From settings to results. Each result is computed again only when a setting that it reads has changed."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

import hawkesviz as hz
from hawkesviz import work
from hawkesviz.dashboard.cache import CACHE
from hawkesviz.dashboard.simulation.settings import MAX_EVENTS, MAX_SEED, SimulationSettings

if TYPE_CHECKING:  # The page is built before these are loaded: see libraries.py.
    from hawkesviz.estimators.classifiers import LearningCurve
    from hawkesviz.model.kernels import Terms

N_TEST = 3_000
MAX_DRAWN_EVENTS = 50_000  # expected on the one path that is drawn; a browser is slow to repaint more
TEST_SEED = MAX_SEED + 1  # No training seed, and the same for all: resampling then moves only the fits.

SHAPE = ("decay", "stimulus", "gain_sd", "end_time", "kernel", "drift", "drift_time")  # `custom_scenario`'s
TRUTH = ("scenario", "n_components", "inhibition", "strength", "edits", "n_classes", "baseline", *SHAPE)
SAMPLE = (*TRUTH, "n_paths", "seed", "fit_decay", "pooled_decay")
GRID = (*SAMPLE, "kappa_low", "kappa_high", "n_kappas", "criterion", "ridge")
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
    expected_events: float | None  # None where no formula gives it


def reads(*names: str) -> Callable[[Callable[[Any], Result]], Callable[[Any], Result]]:
    """Keep a method's result for as long as the settings `names` stay the same."""

    def decorate(method: Callable[[Any], Result]) -> Callable[[Any], Result]:
        @wraps(method)
        def kept(self: Experiment) -> Result:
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
        # Where no one exponential is true, the Lasso is told the nearest and the recommended model nothing.
        no_true_decay = settings.fitting == "true" and (settings.kernel != "exponential" or settings.drift)
        self._values = settings.param.values() | {
            "fit_decay": decays[settings.fitting],
            "pooled_decay": "auto" if no_true_decay else decays[settings.fitting],
            "inhibition": 0.0 if settings.scenario == "custom" else settings.inhibition,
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

    @property
    def inhibits(self) -> bool:
        return bool(self.inhibition) or any(weight < 0 for *_, weight in self.edits)

    @property
    def beyond_paper(self) -> bool:
        """Whether the truth has anything but positive edges on one exponential."""
        return self.kernel != "exponential" or bool(self.drift) or self.inhibits

    def _scenario(self) -> list[hz.HawkesModel]:
        if self.scenario == "custom":
            return [hz.HawkesModel(self.baseline, np.zeros((self.n_components,) * 2), 1)] * self.n_classes
        return hz.scenario(self.scenario, self.n_components, inhibition=self.inhibition).models

    def matrices(self) -> np.ndarray:
        """The scenario's with the edits, before `strength`."""
        matrices = np.array([model.adjacency for model in self._scenario()])
        for number, target, source, weight in self.edits:
            matrices[number - 1, target, source] = weight
        return matrices

    @reads(*TRUTH)
    def truth(self) -> hz.HawkesMixture:
        """With drift, its models have one more component than the paths: the hidden source."""
        shape = {name: self._values[name] for name in SHAPE}
        return hz.custom_scenario(self.strength * self.matrices(), self.true_baseline(), **shape)

    def true_baseline(self) -> float:
        return float(self._scenario()[0].baseline[0])

    def true_matrices(self) -> np.ndarray:
        size = self.n_components
        return np.array([model.adjacency[:size, :size] for model in self.truth().models])

    @reads(*TRUTH)
    def radii(self) -> list[float]:
        """Each class's spectral radius."""
        return [model.spectral_radius for model in self.truth().models]

    def _check_size(self, models: list[hz.HawkesModel], n_paths: int, limit: int) -> None:
        from hawkesviz.model.simulation import check_size

        if self.beyond_paper:
            models = [_upper_bound(model) for model in models]
        check_size(models, np.full(len(models), 1 / len(models)), n_paths, self.end_time, limit)

    def _simulate(self, n_paths: int, seed: int) -> hz.Paths:
        self._check_size(self.truth().models, self.n_paths + N_TEST, MAX_EVENTS)
        return hz.without_hidden(self.truth().simulate(n_paths, self.end_time, seed))

    @reads(*TRUTH, "n_paths", "seed")
    def training(self) -> hz.Paths:
        paths = self._simulate(self.n_paths, self.seed)
        if len(np.unique(np.asarray(paths.labels))) < self.n_classes:
            raise ValueError("One of the classes has no training path. Use more paths, or resample.")
        return paths

    @reads(*TRUTH)
    def test(self) -> hz.Paths:
        return self._simulate(N_TEST, TEST_SEED)

    @reads(*GRID)
    def _lasso_paths(self) -> list[hz.HawkesLasso]:
        if self.kappa_low >= self.kappa_high:
            raise ValueError("The κ grid's low end must be below its high end.")
        span = self.kappa_low, self.kappa_high
        fit = hz.PlugInClassifier(
            self.fit_decay, self.n_kappas, span, criterion=self.criterion, ridge=self.ridge
        )
        return fit.fit(self.training()).lassos_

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
        from hawkesviz.evaluation.validation import error_interval

        wrong = classifier.predict(self.test()) != self.test().labels
        return ErrorRate(float(wrong.mean()), *error_interval(wrong, np.arange(N_TEST)))

    @reads(*TRUTH)
    def _bayes_error(self) -> ErrorRate:
        return self._error(hz.BayesClassifier(self.truth()))

    @reads(*CHOICE)
    def errors(self) -> tuple[dict[str, ErrorRate], int]:
        """Of the paper's classifiers; and the number of steps that ERMLR took.

        Under drift the two oracles are left out: they would need the hidden source's events.
        """
        self.test()
        ermlr = hz.ERMLRClassifier()
        classifiers = {"ERMLR": ermlr, "PI": hz.PlugInClassifier()}
        if not self.drift:
            classifiers["OES"] = hz.OESClassifier(self.truth())
        found = work.parallel(lambda one: self._error(self._fitted(one)), classifiers.values())
        rates = dict(zip(classifiers, found, strict=True))
        if not self.drift:
            rates["Bayes"] = self._bayes_error()
        return rates, ermlr.steps_

    @reads(*SAMPLE)
    def recommended(self) -> tuple[Any, ErrorRate]:
        classifier = hz.HawkesClassifier(self.pooled_decay).fit(self.training())
        return classifier, self._error(classifier)

    def rates(self) -> dict[str, ErrorRate]:
        """The paper's, and the recommended classifier's if it has been fitted."""
        return self.errors()[0] | ({"Recommended": self.recommended()[1]} if self.has_recommended else {})

    def recovered(self) -> list[hz.HawkesModel]:
        """Each class's model, as the shown estimator has fitted it."""
        if self.estimator == "lasso":
            return [lasso.model_ for lasso in self.lassos()]
        return self.recommended()[0].model_.models

    def kernels(self) -> dict[str, Terms]:
        """The shown class's edges: the true ones, the Lasso's, and if fitted the recommended model's."""
        true = self.truth().models[self.label].edges
        found = {
            "true": true[true.sources < self.n_components],
            "Lasso": self.lassos()[self.label].model_.edges,
        }
        if self.has_recommended:
            found["recommended"] = self.recommended()[0].model_.models[self.label].edges
        return found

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
        self._check_size([model], 1, MAX_DRAWN_EVENTS)
        path, parents = model.genealogy(self.end_time, self.seed)
        times = np.linspace(0, self.end_time, min(1000, 12_000 // self.n_components + 60))
        expected = None if self.beyond_paper else float(model.expected_counts(self.end_time).sum())
        return Story(path, parents, times, model.intensity(path, times), self.radii()[self.label], expected)


def _upper_bound(model: hz.HawkesModel) -> hz.HawkesModel:
    """A model of the paper's, whose events can be counted: no inhibition, and all as fast as the fastest."""
    decay = 1 / model.edges.means.min(initial=1.0)
    return hz.HawkesModel(model.baseline, np.maximum(model.adjacency, 0), decay, model.background)
