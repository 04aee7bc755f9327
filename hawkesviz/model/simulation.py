"""Simulated paths of a mixture, and how many events to expect of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from scipy.linalg import expm

from hawkesviz import checks, work
from hawkesviz.events.paths import Paths, window_lengths
from hawkesviz.model.clusters import cluster
from hawkesviz.model.likelihood import Process
from hawkesviz.model.marks import Marks
from hawkesviz.model.thinning import (
    NO_LEGACY,
    NOTHING_ADDED,
    UNPROMPTED,
    Unprompted,
    draw_class,
    rules,
    run_of_paths,
)
from hawkesviz.model.timetable import Timetable

BATCH = 128  # Paths that share a random stream. It is fixed, so that threads do not change the result.
MEAN_EVENTS = 1_000_000  # simulated for a mean that has no formula: it then errs by well under 1%

# Gives the labels and sizes of paths with these ends, and their events' times, kinds, parents and marks.
Sampler = Callable[[np.random.SeedSequence, np.ndarray], Sequence[np.ndarray]]


class Model(Protocol):
    """What simulation needs of a `HawkesModel`."""

    @property
    def process(self) -> Process: ...
    @property
    def adjacency(self) -> np.ndarray: ...
    @property
    def decay(self) -> float | None: ...
    @property
    def marks(self) -> Marks | None: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def time_unit(self) -> str | None: ...
    @property
    def spectral_radius(self) -> float: ...


def _is_papers(model: Model) -> bool:
    """Whether it has only positive edges on one exponential, over at most a course and a common gain."""
    background, terms = model.process.background, model.process.terms
    plain = terms.exponential & (terms.means == 1 / (model.decay or 1)) & (terms.weights > 0)
    edges_alone = len(terms) == np.count_nonzero(model.adjacency)
    one_gain = not background.own_gain_sd and not (background.gain_sd and model.process.inputs)
    return (
        bool(plain.all()) and edges_alone and one_gain and not (background.profiles or model.process.renewal)
    )


def expected_counts(model: Model, end_time: float) -> np.ndarray:
    if _is_papers(model):
        return _exponential_counts(model, end_time)
    first = simulate([model], np.ones(1), 1, end_time, 0)[0]
    n_paths = int(np.clip(MEAN_EVENTS // (first.n_events + 1), 1, 20_000))
    return simulate([model], np.ones(1), n_paths, end_time, 0)[0].counts().mean(axis=0)


def _exponential_counts(model: Model, end_time: float) -> np.ndarray:
    """Solve dm/dt = β (λ - m) and dN/dt = λ, with λ = μ(t) + A m, exactly from knot to knot."""
    process, size, decay = model.process, len(model.adjacency), model.decay or 1.0
    knots = process.background.knots
    times = np.r_[knots[knots < end_time], end_time]
    rates = process.background_rates(times)
    state = np.zeros(2 * size)
    with np.errstate(all="ignore"), work.serial_blas():
        for width, start, stop in zip(np.diff(times), rates.T, rates.T[1:], strict=False):
            # The state is (m, N, 1, share of the way to the next knot).
            intensity = np.c_[model.adjacency, np.zeros((size, size)), start, stop - start] * width
            system = np.r_[decay * intensity, intensity, np.zeros((2, 2 * size + 2))]
            system[range(size), range(size)] -= decay * width
            system[-1, -2] = 1
            state = (expm(system) @ np.r_[state, 1, 0])[:-2]
    return np.where(np.isfinite(state[size:]), state[size:], np.inf)


def check_size(
    models: Sequence[Model],
    weights: np.ndarray,
    n_paths: int,
    end_time: float,
    limit: int = checks.MAX_SIMULATED_EVENTS,
) -> float:
    """Refuse a simulation that is expected to pass `limit` events; else give a rough number of them."""
    possible = [(weight, model) for weight, model in zip(weights, models, strict=True) if weight]
    events = n_paths * end_time * sum(weight * _rate_bound(model) for weight, model in possible)
    if events > limit:
        events = n_paths * sum(weight * _rough_count(model, end_time) for weight, model in possible)
    if events > limit:
        amount = f"{events:,.0f}" if events < 1e10 else f"{events:.2g}" if events < np.inf else "over 1e300"
        raise _too_many(f"is expected to have {amount} events", [model for _, model in possible], limit)
    return events


def _too_many(finding: str, models: Sequence[Model], limit: int) -> ValueError:
    radius = max(model.spectral_radius for model in models)
    return ValueError(
        f"This simulation {finding}, and the limit is {limit:,}. "
        f"Use fewer or shorter paths, or weaker edges (the spectral radius is {radius:.2f})."
    )


def _rough_count(model: Model, end_time: float) -> float:
    """As if all edges were exponential. Inhibition or renewal may hold any excitation: then the baseline."""
    if model.decay is None or model.process.renewal or (model.adjacency < 0).any():
        return float(model.process.baseline.sum() * end_time)
    return float(_exponential_counts(model, end_time).sum())


def _rate_bound(model: Model) -> float:
    """The total rate at which activity would settle under the peak course; infinite if it would not."""
    size, baseline, background = len(model.adjacency), model.process.baseline, model.process.background
    try:
        with work.serial_blas():
            family = np.linalg.solve(np.eye(size) - np.maximum(model.adjacency.T, 0), np.ones(size))
    except np.linalg.LinAlgError:
        return np.inf
    return float(family @ (baseline * background.course.max(axis=-1))) if (family > 0).all() else np.inf


def simulate(
    models: Sequence[Model], weights: np.ndarray, n_paths: int, end_time: Any, seed: Any
) -> tuple[Paths, list[np.ndarray]]:
    """Labelled paths of a mixture, and for each batch the index within its path of each event's parent."""
    n_paths = checks.integer("n_paths", n_paths, 1, checks.MAX_SIMULATED_EVENTS)
    checks.cell_count(n_paths, len(models[0].names))
    ends = window_lengths(end_time, n_paths)
    try:
        entropy = np.random.SeedSequence(seed).entropy
    except (TypeError, ValueError):
        raise ValueError(f"seed must be a whole number from 0, or a list of them, not {seed!r}.") from None
    events_a_path = check_size(models, weights, n_paths, ends.max()) / n_paths
    marked = any(model.marks for model in models)
    if all(map(_is_papers, models)) and not marked:
        sample = _cluster_sampler(models, weights, events_a_path)
    else:
        sample = _thinning_sampler(models, weights, ends)

    def batch(start: int) -> Sequence[np.ndarray]:
        return sample(np.random.SeedSequence(entropy, spawn_key=(start,)), ends[start : start + BATCH])

    labels, sizes, times, kinds, parents, *marks = zip(
        *work.parallel(batch, range(0, n_paths, BATCH)), strict=True
    )
    offsets = np.r_[0, np.concatenate(sizes).cumsum()]
    events = np.concatenate(times), np.concatenate(kinds), offsets
    names, unit = list(models[0].names), models[0].time_unit
    paths = Paths(*events, ends, names, np.arange(n_paths), np.concatenate(labels), None, unit)
    return replace(paths, marks=np.concatenate(marks[0]) if marked else None), list(parents)


def _cluster_sampler(models: Sequence[Model], weights: np.ndarray, events_a_path: float) -> Sampler:
    processes = [model.process for model in models]
    knots = np.unique(np.concatenate([process.background.knots for process in processes]))
    rates = np.array([process.background_rates(knots) for process in processes])
    # The background is one more source, the last, whose children are proposed at their peak rate.
    sources = np.array(
        [np.r_[model.adjacency.T, [peak]] for model, peak in zip(models, rates.max(2), strict=True)]
    )
    law = (
        weights.cumsum(),
        np.ascontiguousarray(sources.cumsum(axis=2)),
        np.array([model.decay or 1.0 for model in models]),
        np.array([process.background.gain_sd for process in processes]),
        knots,
        rates / np.maximum(rates.max(axis=2, keepdims=True), 1e-300),
    )

    def sample(seed: np.random.SeedSequence, ends: np.ndarray) -> Sequence[np.ndarray]:
        room = int(1.5 * events_a_path * len(ends)) + 1000
        while True:
            *result, fits = cluster(np.random.default_rng(seed), ends, room, *law)
            if fits:
                return result
            room *= 4

    return sample


def _thinning_sampler(models: Sequence[Model], weights: np.ndarray, all_ends: np.ndarray) -> Sampler:
    longest, class_sums = Paths.from_events([], [], [], [all_ends.max()], models[0].names), weights.cumsum()
    laws = [
        (_unprompted(model.process, longest), model.process.terms.weights, *rules(model.process, model.marks))
        for model in models
    ]

    def sample(seed: np.random.SeedSequence, ends: np.ndarray) -> Sequence[np.ndarray]:
        random, labels, paths = np.random.default_rng(seed), list[int](), []
        room = checks.MAX_SIMULATED_EVENTS * len(ends) // len(all_ends)  # this batch's part of the limit
        label = draw_class(random, class_sums)
        while len(labels) < len(ends):
            work.checkpoint()
            run, following, fits = run_of_paths(
                random, ends[len(labels) :], label, class_sums, *laws[label], NO_LEGACY, NOTHING_ADDED, room
            )
            if not fits:
                raise _too_many("has too many events", models, checks.MAX_SIMULATED_EVENTS)
            room -= sum(len(times) for times, *_ in run)
            labels += [label] * len(run)
            paths += run
            label = following
        sizes = [len(times) for times, *_ in paths]
        times, kinds, parents, marks = map(np.concatenate, zip(*paths, strict=True))
        return np.array(labels), np.array(sizes), times, kinds, np.maximum(parents, UNPROMPTED), marks

    return sample


def _unprompted(process: Process, longest: Paths) -> Unprompted:
    background = process.background
    knots = np.unique(Timetable(longest, background).nodes.times)
    rates = np.ascontiguousarray(process.background_rates(knots))
    return Unprompted(knots, rates, background.gain_sd, background.own_gain_sd, process.explained)
