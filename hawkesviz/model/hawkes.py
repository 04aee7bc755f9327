"""The linear Hawkes process with an exponential kernel, and mixtures of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from hawkesviz import checks, work
from hawkesviz.events.paths import SECONDS, Paths, component_names, convert
from hawkesviz.model import simulation
from hawkesviz.model.background import CONSTANT, Background, Drive, drive
from hawkesviz.model.design import Design


@dataclass(frozen=True, eq=False, repr=False)
class HawkesModel:
    """λ_j(t) = μ_j + Σ_l A[j, l] Σ_{s < t in l} β exp(-β (t - s)).

    `baseline` is μ (a number, or one a component), `adjacency` is A with `adjacency[target, source]`, and
    `decay` is β. A `background` makes μ vary in time and between paths. With `components`, paths are
    matched to the model by name. With a `time_unit`, paths that know theirs are converted to it.

    >>> model = HawkesModel([1.0, 1.0], [[0, 0.5], [0, 0]], decay=3)  # component 1 excites component 0
    >>> model.expected_counts(end_time=5).round(2).tolist()
    [7.33, 5.0]
    >>> model.log_likelihood(model.simulate(n_paths=4, end_time=5)).shape
    (4,)
    """

    baseline: np.ndarray
    adjacency: np.ndarray
    decay: float
    background: Background | None = None
    components: list[str] | None = None
    time_unit: str | None = None

    def __post_init__(self) -> None:
        adjacency = checks.non_negative("adjacency", self.adjacency)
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
            if self.background.course.shape[:-1] not in ((), (size,)):
                raise ValueError(f"background must have one course, or one for each of {size} components.")
        if self.components is not None:
            object.__setattr__(self, "components", component_names(self.components))
            if len(self.components) != size:
                raise ValueError(f"components has {len(self.components)} names, but adjacency has {size}.")
        if self.time_unit not in (None, *SECONDS):
            raise ValueError(f"time_unit must be one of {', '.join(SECONDS)}, not {self.time_unit!r}.")
        object.__setattr__(self, "adjacency", adjacency)
        object.__setattr__(self, "baseline", checks.non_negative("baseline", np.full(size, baseline)))
        object.__setattr__(self, "decay", checks.number("decay", self.decay))

    def __repr__(self) -> str:
        edges = np.count_nonzero(self.adjacency)
        return f"<HawkesModel: {self.n_components} components, {edges} edges, decay {self.decay:.4g}>"

    @property
    def n_components(self) -> int:
        return len(self.baseline)

    @property
    def names(self) -> list[str]:
        """`components`, or the components' numbers if they have no names."""
        return self.components or [str(index) for index in range(self.n_components)]

    @property
    def spectral_radius(self) -> float:
        """Activity settles if this is below 1, and grows without end otherwise."""
        with work.serial_blas():
            return float(np.abs(np.linalg.eigvals(self.adjacency)).max())

    def background_rates(self, times: Any) -> np.ndarray:
        """The mean background rate, components by `times`."""
        return self.baseline[:, None] * (self.background or CONSTANT).at(times)

    def simulate(self, n_paths: int, end_time: Any, seed: Any = 0) -> Paths:
        """Independent paths. `end_time` is a number, or one for each path."""
        return replace(HawkesMixture([self]).simulate(n_paths, end_time, seed), labels=None)

    def genealogy(self, end_time: float, seed: Any = 0) -> tuple[Paths, np.ndarray]:
        """One simulated path, and for each event the index of the event that triggered it, or -1."""
        path, parents = simulation.simulate([self], np.ones(1), 1, end_time, seed)
        return replace(path, labels=None), parents[0]

    def expected_counts(self, end_time: float) -> np.ndarray:
        """The exact mean number of events of each component on a path."""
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

    def log_likelihood(self, paths: Paths) -> np.ndarray:
        """Σ_events log λ - Σ_j ∫ λ_j dt, for each path."""
        return log_likelihoods([self], paths)[:, 0]

    def intensity(self, path: Paths, times: Any) -> np.ndarray:
        """λ on one path, given the strictly earlier events: times by components, in the unit of μ."""
        return self._probe(path, times)[0]

    def compensator(self, path: Paths, times: Any) -> np.ndarray:
        """The integral of λ from 0 on one path: times by components."""
        return self._probe(path, times)[1]

    def rescaled_times(self, paths: Paths, merged: bool = False) -> tuple[np.ndarray, ...]:
        """For `self.match(paths)`: each event's own compensator, and all compensators at the paths' ends.

        With `merged`, an event is timed by the sum of all components' compensators instead.
        """
        return self._along(self.match(paths), merged=merged)[1:]

    def event_intensities(self, design: Design) -> np.ndarray:
        """At each event of a design with this model's decay, the intensity of the event's component."""
        triggered = design.triggered(self.adjacency[None])[0]
        return self._drive(design.paths, triggered).rates + triggered

    @property
    def _knot_rates(self) -> np.ndarray:
        return self.baseline[:, None] * (self.background or CONSTANT).course

    def _drive(self, paths: Paths, triggered: np.ndarray, **options: Any) -> Drive:
        background = self.background or CONSTANT
        return drive(paths, background.knots, self._knot_rates, background.gain_sd, triggered, **options)

    def _along(
        self, paths: Paths, probes: np.ndarray | None = None, merged: bool = False
    ) -> tuple[np.ndarray, ...]:
        """Intensity and compensator at each event, and the compensators at the ends."""
        design, rates, weights = Design(paths, self.decay, probes), self._knot_rates, self.adjacency
        if merged:
            rates, weights = (np.tile(rows.sum(axis=0), (len(rows), 1)) for rows in (rates, weights))
        triggered, pending = design.triggered(np.array([self.adjacency, weights]))
        driven = self._drive(paths, triggered, probes=probes, integrands=rates)
        # An earlier event has added its whole weight, less what is still to come: ∫ H_l = N_l - H_l / β.
        compensators = driven.spent - pending / self.decay
        starts, counted = paths.offsets[paths.owners], 1.0 if probes is None else ~probes

        def add_weights(target: int) -> None:
            events, summed = design.events(target), np.zeros(paths.n_events + 1)
            np.cumsum(weights[target].take(paths.kinds) * counted, out=summed[1:])
            compensators[events] += summed[design.first_tied[events]] - summed[starts[events]]

        work.parallel(add_weights, range(self.n_components))
        ends = driven.exposures @ self._knot_rates.T + design.integrals @ self.adjacency.T
        return driven.rates + triggered, np.maximum(compensators, 0), ends

    def _probe(self, path: Paths, times: Any) -> list[np.ndarray]:
        matched, times = self.match(path), checks.non_negative("times", times).ravel()
        if len(path) != 1:
            raise ValueError(f"Give one path, such as paths[0], not {len(path)}.")
        if (times > path.end_times[0]).any():
            raise ValueError(f"times must be within the path's window, 0 to {path.end_times[0]}.")
        path, times = matched, convert(times, path.time_unit, self.time_unit)
        size = self.n_components
        merged = np.r_[np.repeat(times, size), path.times]
        kinds = np.r_[np.tile(np.arange(size, dtype=np.int32), len(times)), path.kinds]
        order = np.argsort(merged, kind="stable")
        probed = replace(path, times=merged[order], kinds=kinds[order], offsets=np.array([0, len(order)]))
        places = np.argsort(order)[: len(times) * size].reshape(-1, size)
        return [values[places] for values in self._along(probed, order < places.size)[:2]]


@dataclass(frozen=True, eq=False)
class HawkesMixture:
    """Classes 0 … K-1 with probabilities `weights` (equal by default), each with its own model."""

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
        """The exact mean number of events on a path."""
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


def check_paths(paths: Any) -> None:
    if not isinstance(paths, Paths):
        raise ValueError(
            f"Expected Paths, not {type(paths).__name__}: make them with read_events or Paths.from_lists."
        )


def log_likelihoods(models: Sequence[HawkesModel], paths: Paths) -> np.ndarray:
    """Paths by models. Models with the same decay share one pass over the events."""
    paths = models[0].match(paths)
    result = np.empty((len(paths), len(models)))

    def score(part: slice) -> None:
        some = paths[part]
        for decay in {model.decay for model in models}:
            design = Design(some, decay)
            alike = [index for index, model in enumerate(models) if model.decay == decay]
            adjacencies = np.array([models[index].adjacency for index in alike])
            for index, triggered in zip(alike, design.triggered(adjacencies), strict=True):
                driven = models[index]._drive(some, triggered)
                with np.errstate(divide="ignore"):
                    result[part, index] = some.sums(np.log(driven.rates + triggered))
                result[part, index] -= driven.exposures @ models[index]._knot_rates.sum(axis=0)
                result[part, index] -= design.integrals @ models[index].adjacency.sum(axis=0)

    work.parallel(score, paths.parts(max(65_536, 256 * paths.n_components)))
    return result
