"""The Hawkes process, and mixtures of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from hawkesviz import checks, work
from hawkesviz.events.clocks import SECONDS, convert
from hawkesviz.events.components import component_indices, component_names
from hawkesviz.events.paths import Paths
from hawkesviz.model import likelihood, simulation
from hawkesviz.model.background import CONSTANT, Background
from hawkesviz.model.kernels import NO_TERMS, POPULATION, Terms
from hawkesviz.model.likelihood import Process, Trace
from hawkesviz.model.marks import Marks
from hawkesviz.model.points import probes
from hawkesviz.model.recordings import recent_start, stretch

# The level of the background is read from this many of the latest events, which give it to about 3%.
RECENT_EVENTS_A_COMPONENT, MAX_RECENT_EVENTS = 1_000, 20_000


@dataclass(frozen=True, eq=False, repr=False)
class HawkesModel:
    """λ_j(t) = μ_j + Σ_l A[j, l] Σ_{s < t in l} β exp(-β (t - s)), and what real recordings add to that.

    Parameters
    ----------
    baseline : μ, a number or one a component.
    adjacency : A, as `adjacency[target, source]`. Where the sum over sources is negative, it thins μ.
    decay : β. It may be None if every edge is in `kernels`.
    background : a `Background`, which makes μ vary in time and between paths.
    components : names, by which paths are then matched to the model.
    time_unit : such as "ms". Paths that know their own unit are converted to it.
    kernels : `Terms` that replace the exponential on some edges. The weights of an edge's terms sum to 1.
    shared : `Terms` that follow shared activity and are not edges. The source -1 is all components.
    history : whether a path that was cut from a recording sees what went before it there.
    marks : `Marks`, by which a number on each event scales its effect.
    inputs : names or positions of components that act on others, and are not explained or scored themselves.
        Simulations draw them from their baseline and its course, with no gain.
    renewal : whether each event ends the effects of all earlier ones, as when one actor does one thing
        after another. This is a Markov renewal process, and its weights may be far above 1.
    endless : under `renewal`, whether the actor never rests. Simulated paths then begin with a step, and
        a step that is nearly always followed by another always is.

    Examples
    --------
    >>> model = HawkesModel([1.0, 1.0], [[0, 0.5], [0, 0]], decay=3)  # component 1 excites component 0
    >>> model.expected_counts(end_time=5).round(2).tolist()
    [7.33, 5.0]
    >>> model.log_likelihood(model.simulate(n_paths=4, end_time=5)).shape
    (4,)
    """

    baseline: np.ndarray
    adjacency: np.ndarray
    decay: float | None
    background: Background | None = None
    components: list[str] | None = None
    time_unit: str | None = None
    kernels: Terms = NO_TERMS
    shared: Terms = NO_TERMS
    history: bool = True
    marks: Marks | None = None
    inputs: tuple[str, ...] = ()
    renewal: bool = False
    endless: bool = False

    def __post_init__(self) -> None:
        adjacency = checks.finite("adjacency", self.adjacency)
        if adjacency.ndim != 2 or adjacency.shape[0] != adjacency.shape[1]:
            raise ValueError(f"adjacency must be a square matrix, but has shape {adjacency.shape}.")
        size = len(adjacency)
        checks.component_count(size)
        baseline = checks.non_negative("baseline", self.baseline)
        if baseline.shape not in ((), (size,)):
            raise ValueError(f"baseline has shape {baseline.shape}, but adjacency has {size} components.")
        if self.background is not None:
            if not isinstance(self.background, Background):
                raise ValueError("background must be a hawkesviz.Background, or None.")
            if any(factor.values.shape[:-1] not in ((), (size,)) for factor in self.background.factors):
                raise ValueError(f"background must have one course, or one for each of {size} components.")
        if self.components is not None:
            object.__setattr__(self, "components", component_names(self.components))
            if len(self.components) != size:
                raise ValueError(f"components has {len(self.components)} names, but adjacency has {size}.")
        if self.time_unit not in (None, *SECONDS):
            raise ValueError(f"time_unit must be one of {', '.join(SECONDS)}, not {self.time_unit!r}.")
        object.__setattr__(self, "adjacency", adjacency)
        if not baseline.shape:
            baseline = checks.finite("baseline", np.full(size, baseline))
        object.__setattr__(self, "baseline", baseline)
        self._check_terms()
        if not isinstance(self.marks, Marks | None):
            raise ValueError("marks must be hawkesviz.Marks, or None.")
        if self.renewal and ((adjacency < 0).any() or (self.kernels.weights < 0).any() or len(self.shared)):
            raise ValueError("A renewal model has only positive edges, and no shared terms.")
        if self.endless and not self.renewal:
            raise ValueError("Only a renewal model can be endless.")
        inputs = component_indices(self.names, "input", self.inputs)
        if inputs and (adjacency[inputs].any() or np.isin(self.shared.targets, inputs).any()):
            raise ValueError("Nothing acts on inputs, so their rows of adjacency must be 0.")
        object.__setattr__(self, "inputs", tuple(self.names[index] for index in inputs))
        if self.decay is not None or self._exponential_edges.any():
            object.__setattr__(self, "decay", checks.number("decay", self.decay))

    def _check_terms(self) -> None:
        size = self.n_components
        for name, terms, lowest in (("kernels", self.kernels, 0), ("shared", self.shared, POPULATION)):
            if not isinstance(terms, Terms):
                raise ValueError(f"{name} must be hawkesviz.Terms.")
            if not len(terms):
                continue
            ends = np.r_[terms.targets, terms.sources]
            if (ends >= size).any() or (terms.targets < 0).any() or (terms.sources < lowest).any():
                raise ValueError(f"{name} must give components by their position, 0 to {size - 1}.")
        if not len(self.kernels):
            return
        edge = np.unique(self.kernels.targets * size + self.kernels.sources, return_inverse=True)[1]
        if not np.allclose(np.bincount(edge, self.kernels.weights), 1):
            raise ValueError(
                "kernels must have weights that sum to 1 on each edge: adjacency gives its size."
            )

    def __repr__(self) -> str:
        shapes = f"decay {self.decay:.4g}" if self.decay and not len(self.kernels) else "kernels of their own"
        if not self.adjacency.any() and not self.decay:
            shapes = "no time scale"
        edges = np.count_nonzero(self.adjacency)
        return f"<HawkesModel: {self.n_components} components, {edges} edges, {shapes}>"

    @property
    def n_components(self) -> int:
        return len(self.baseline)

    @property
    def names(self) -> list[str]:
        """`components`, or the components' numbers if they have no names."""
        return self.components or [str(index) for index in range(self.n_components)]

    @property
    def _exponential_edges(self) -> np.ndarray:
        edges = self.adjacency != 0
        edges[self.kernels.targets, self.kernels.sources] = False
        return edges

    @cached_property
    def edges(self) -> Terms:
        """The kernels of all edges, with their weights."""
        plain = self._exponential_edges
        own = self.kernels.scaled(self.adjacency[self.kernels.targets, self.kernels.sources])
        targets, sources = np.nonzero(plain)
        common = Terms(targets, sources, self.adjacency[plain], 1 / (self.decay or 1))
        return Terms.join([common, own[own.weights != 0]])

    @cached_property
    def process(self) -> Process:
        terms, inputs = Terms.join([self.edges, self.shared]), tuple(map(self.names.index, self.inputs))
        return Process(self.baseline, self.background or CONSTANT, terms, inputs, self.renewal, self.endless)

    @property
    def spectral_radius(self) -> float:
        """Of the positive weights. Activity settles if it is below 1; if not, only inhibition can hold it.

        Under `renewal` effects never add up, and it is 0.
        """
        if self.renewal:
            return 0.0
        with work.serial_blas():
            return float(np.abs(np.linalg.eigvals(np.maximum(self.adjacency, 0))).max())

    def background_rates(self, times: Any) -> np.ndarray:
        """The mean background rate, components by `times`."""
        return self.process.background_rates(times)

    def simulate(self, n_paths: int, end_time: Any, seed: Any = 0) -> Paths:
        """Independent paths. `end_time` is a number, or one for each path."""
        return replace(HawkesMixture([self]).simulate(n_paths, end_time, seed), labels=None)

    def genealogy(self, end_time: float, seed: Any = 0) -> tuple[Paths, np.ndarray]:
        """One simulated path, and for each event the index of the event that triggered it, or -1."""
        path, parents = simulation.simulate([self], np.ones(1), 1, end_time, seed)
        return replace(path, labels=None), parents[0]

    def expected_counts(self, end_time: float) -> np.ndarray:
        """The mean number of events of each component on a path.

        It is exact for positive edges on one exponential, and otherwise the mean over simulated paths.
        """
        return simulation.expected_counts(self, checks.number("end_time", end_time))

    def match(self, paths: Paths) -> Paths:
        """`paths` in this model's unit of time and on its components: by name, or else by position."""
        check_paths(paths)
        paths = paths.in_unit(self.time_unit)
        if self.components is not None or set(paths.components) <= set(self.names):
            return paths.with_components(self.names)
        if paths.n_components != self.n_components:
            raise ValueError(
                f"The paths have {paths.n_components} components, the model {self.n_components}."
            )
        return paths

    def visible(self, paths: Paths) -> Paths:
        """`match`, with the events' strengths, and with no history unless the model looks at that."""
        return self.weigh(self.match(paths) if self.history else replace(self.match(paths), cut=None))

    def weigh(self, paths: Paths) -> Paths:
        """Matched `paths` with the strengths that this model gives their events, and its `renewal`."""
        return as_seen(paths, self.marks, self.renewal)

    def recent(self, paths: Paths, index: int, start: float, end: float, with_levels: bool) -> Paths:
        """What is `visible` of one path from `start` to `end`, with only the history that matters.

        `with_levels`, it starts early enough to show the level of the background.
        """
        if not self.history:
            paths = replace(paths, cut=None)
        if with_levels:
            count = min(RECENT_EVENTS_A_COMPONENT * self.n_components, MAX_RECENT_EVENTS)
            start = recent_start(paths, index, start, count, own=self.process.background.has_gains)
        memory = convert(self.process.terms.memory, self.time_unit, paths.time_unit)
        return self.weigh(self.match(stretch(paths, index, start, end, memory)))

    def log_likelihood(self, paths: Paths, start: Any = None) -> np.ndarray:
        """Σ_events log λ - Σ_j ∫ λ_j dt, for each path.

        With a `start`, a number or one a path, events up to and at it are history and are not scored.
        """
        return log_likelihoods([self], paths, start)[:, 0]

    def intensity(self, path: Paths, times: Any) -> np.ndarray:
        """λ on one path, given the strictly earlier events: times by components, in the unit of μ."""
        return self._probe(path, times).intensities

    def compensator(self, path: Paths, times: Any) -> np.ndarray:
        """The integral of λ from 0 on one path: times by components."""
        return self._probe(path, times).compensators

    def _probe(self, path: Paths, times: Any) -> Trace:
        matched, times = self.visible(path), checks.non_negative("times", times).ravel()
        if len(path) != 1:
            raise ValueError(f"Give one path, such as paths[0], not {len(path)}.")
        if (times > path.end_times[0]).any():
            raise ValueError(f"times must be within the path's window, 0 to {path.end_times[0]}.")
        times, size = convert(times, path.time_unit, self.time_unit), self.n_components
        asked = probes(np.zeros(len(times) * size), times.repeat(size), np.tile(np.arange(size), len(times)))
        (trace,) = likelihood.traces([self.process], matched, asked)
        return Trace(*(values[matched.n_events :].reshape(-1, size) for values in trace))


@dataclass(frozen=True, eq=False)
class HawkesMixture:
    """Classes 0 … K-1, each with its own model.

    Parameters
    ----------
    models : a `HawkesModel` for each class, all on the same components.
    weights : the classes' probabilities, which are equal by default.

    Examples
    --------
    >>> quiet, busy = HawkesModel(1, [[0]], decay=3), HawkesModel(1, [[0.7]], decay=3)
    >>> mixture = HawkesMixture([quiet, busy])
    >>> mixture.predict_proba(mixture.simulate(10, end_time=5)).shape
    (10, 2)
    """

    models: list[HawkesModel]
    weights: np.ndarray = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        models = list(self.models) if np.iterable(self.models) else []
        if not models or not all(isinstance(model, HawkesModel) for model in models):
            raise ValueError("models must be a list of at least one HawkesModel.")
        if any((model.names, model.time_unit) != (models[0].names, models[0].time_unit) for model in models):
            raise ValueError("models must all have the same components and time_unit.")
        weights = checks.non_negative(
            "weights", np.ones(len(models)) if self.weights is None else self.weights
        )
        if weights.shape != (len(models),) or not weights.any():
            raise ValueError(f"weights must hold one number for each of the {len(models)} models, not all 0.")
        if abs(weights.sum() - 1) > 1e-12:
            weights = checks.non_negative("weights", weights / weights.sum())
        object.__setattr__(self, "models", models)
        object.__setattr__(self, "weights", weights)

    def simulate(self, n_paths: int, end_time: Any, seed: Any = 0) -> Paths:
        """Independent labelled paths. A larger `n_paths` keeps the earlier ones."""
        return simulation.simulate(self.models, self.weights, n_paths, end_time, seed)[0]

    def expected_events(self, end_time: float) -> float:
        """The mean number of events on a path."""
        return float(self.weights @ [model.expected_counts(end_time).sum() for model in self.models])

    def log_likelihood(self, paths: Paths) -> np.ndarray:
        """Each path's log-likelihood under each class's model: paths by classes."""
        return log_likelihoods(self.models, paths)

    def predict_proba(self, paths: Paths) -> np.ndarray:
        """Bayes' rule: paths by classes."""
        with np.errstate(divide="ignore"):
            scores = self.log_likelihood(paths) + np.log(self.weights)
            scores[np.isneginf(scores).all(axis=1)] = np.log(self.weights)  # no class can make such a path
        return softmax(scores, axis=1)


def as_seen(paths: Paths, marks: Marks | None, renewal: bool) -> Paths:
    """`paths` as the pass over events needs them, for a model with these `marks` and this `renewal`."""
    paths = marks.weigh(paths) if marks else paths.weighted(None)
    return paths if paths.renewal == renewal else replace(paths, renewal=renewal)


def check_paths(paths: Any) -> None:
    if not isinstance(paths, Paths):
        raise ValueError(
            f"Expected Paths, not {type(paths).__name__}: make them with read_events or Paths.from_lists."
        )


def log_likelihoods(models: Sequence[HawkesModel], paths: Paths, start: Any = None) -> np.ndarray:
    """Paths by models, which share one pass over the events."""
    check_paths(paths)
    # Models share a pass only if they see the same history, with the same strengths.
    if len({(model.history or paths.cut is None, model.marks, model.renewal) for model in models}) > 1:
        return np.hstack([log_likelihoods([model], paths, start) for model in models])
    matched = models[0].visible(paths)
    if start is not None:
        start = checks.non_negative("start", start)
        if start.shape not in ((), (len(paths),)) or (start > paths.end_times).any():
            raise ValueError("start must be a number or one for each path, and within the paths' windows.")
        start = convert(np.full(len(paths), start), paths.time_unit, matched.time_unit)
    return likelihood.log_likelihoods([model.process for model in models], matched, start)
