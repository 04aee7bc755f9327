"""Simulation by the cluster representation: the background sends immigrants, and events have children."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numba import njit
from scipy.linalg import expm

from hawkesviz import checks, work
from hawkesviz.events.paths import Paths, window_lengths
from hawkesviz.model.background import CONSTANT

if TYPE_CHECKING:
    from hawkesviz.model.hawkes import HawkesModel

BATCH = 128  # Paths that share a random stream. It is fixed, so that threads do not change the result.


def expected_counts(model: HawkesModel, end_time: float) -> np.ndarray:
    """Solve dm/dt = β (λ - m) and dN/dt = λ, with λ = μ(t) + A m, exactly from knot to knot."""
    size, knots = model.n_components, (model.background or CONSTANT).knots
    times = np.r_[knots[knots < end_time], end_time]
    rates = model.background_rates(times)
    state = np.zeros(2 * size)
    with np.errstate(all="ignore"), work.serial_blas():
        for width, start, stop in zip(np.diff(times), rates.T, rates.T[1:], strict=False):
            # The state is (m, N, 1, share of the way to the next knot).
            intensity = np.c_[model.adjacency, np.zeros((size, size)), start, stop - start] * width
            system = np.r_[model.decay * intensity, intensity, np.zeros((2, 2 * size + 2))]
            system[range(size), range(size)] -= model.decay * width
            system[-1, -2] = 1
            state = (expm(system) @ np.r_[state, 1, 0])[:-2]
    return np.where(np.isfinite(state[size:]), state[size:], np.inf)


def check_size(
    models: Sequence[HawkesModel],
    weights: np.ndarray,
    n_paths: int,
    end_time: float,
    limit: int = checks.MAX_SIMULATED_EVENTS,
) -> float:
    """Refuse a simulation that is expected to pass `limit` events; else bound their expected number."""
    possible = [(weight, model) for weight, model in zip(weights, models, strict=True) if weight]
    events = n_paths * end_time * sum(weight * _rate_bound(model) for weight, model in possible)
    if events > limit:
        events = n_paths * sum(weight * expected_counts(model, end_time).sum() for weight, model in possible)
    if events > limit:
        amount = f"{events:,.0f}" if events < 1e10 else f"{events:.2g}" if events < np.inf else "over 1e300"
        radius = max(model.spectral_radius for _, model in possible)
        raise ValueError(
            f"This simulation is expected to have {amount} events, and the limit is {limit:,}. "
            f"Use fewer or shorter paths, or weaker edges (the spectral radius is {radius:.2f})."
        )
    return events


def _rate_bound(model: HawkesModel) -> float:
    """The total rate at which activity would settle under the peak background; infinite if it would not."""
    try:
        with work.serial_blas():
            family = np.linalg.solve(
                np.eye(model.n_components) - model.adjacency.T, np.ones(model.n_components)
            )
    except np.linalg.LinAlgError:
        return np.inf
    peak = model.baseline * (model.background or CONSTANT).course.max(axis=-1)
    return float(family @ peak) if (family > 0).all() else np.inf


def simulate(
    models: Sequence[HawkesModel], weights: np.ndarray, n_paths: int, end_time: Any, seed: Any
) -> tuple[Paths, list[np.ndarray]]:
    """Labelled paths of a mixture, and for each batch the index within its path of each event's parent."""
    n_paths = checks.integer("n_paths", n_paths, 1, checks.MAX_SIMULATED_EVENTS)
    checks.cell_count(n_paths, models[0].n_components)
    ends = window_lengths(end_time, n_paths)
    try:
        entropy = np.random.SeedSequence(seed).entropy
    except (TypeError, ValueError):
        raise ValueError(f"seed must be a whole number from 0, or a list of them, not {seed!r}.") from None
    events_a_path = check_size(models, weights, n_paths, ends.max()) / n_paths
    backgrounds = [model.background or CONSTANT for model in models]
    knots = np.unique(np.concatenate([background.knots for background in backgrounds]))
    rates = np.array([model.background_rates(knots) for model in models])
    # The background is one more source, the last, whose children are proposed at their peak rate.
    sources = np.array(
        [np.r_[model.adjacency.T, [peak]] for model, peak in zip(models, rates.max(2), strict=True)]
    )
    law = (
        weights.cumsum(),
        np.ascontiguousarray(sources.cumsum(axis=2)),
        np.array([model.decay for model in models]),
        np.array([background.gain_sd for background in backgrounds]),
        knots,
        rates / np.maximum(rates.max(axis=2, keepdims=True), 1e-300),
    )

    def batch(start: int) -> tuple[np.ndarray, ...]:
        some = ends[start : start + BATCH]
        room = int(1.5 * events_a_path * len(some)) + 1000
        while True:
            random = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(start,)))
            *result, fits = _simulate(random, some, room, *law)
            if fits:
                return tuple(result)
            room *= 4

    labels, sizes, times, kinds, parents = zip(*work.parallel(batch, range(0, n_paths, BATCH)), strict=True)
    offsets = np.r_[0, np.concatenate(sizes).cumsum()]
    events = np.concatenate(times), np.concatenate(kinds), offsets
    names, unit = list(models[0].names), models[0].time_unit
    return Paths(*events, ends, names, np.arange(n_paths), np.concatenate(labels), None, unit), list(parents)


@njit(cache=True, nogil=True, error_model="numpy")
def _simulate(
    random: np.random.Generator,
    ends: np.ndarray,
    room: int,
    class_sums: np.ndarray,
    sums: np.ndarray,
    decays: np.ndarray,
    gain_sds: np.ndarray,
    knots: np.ndarray,
    acceptance: np.ndarray,
) -> tuple[Any, ...]:
    labels, sizes = np.empty(len(ends), np.int64), np.empty(len(ends), np.int64)
    times, kinds, parents = np.empty(room), np.empty(room, np.int32), np.empty(room, np.int32)
    size, count = sums.shape[2], 0
    for path, end in enumerate(ends):
        label = labels[path] = np.searchsorted(class_sums, random.random() * class_sums[-1], side="right")
        variance = gain_sds[label] ** 2
        gain = random.gamma(1 / variance, variance) if variance > 0 else 1.0
        start, parent = count, count - 1  # the event before the first stands for the background
        while parent < count:
            source = kinds[parent] if parent >= start else size
            mean = sums[label, source, size - 1]
            mass = 0.0  # Children arrive at rate 1 on the scale of the kernel's integral.
            while mean > 0:
                mass += random.standard_exponential()
                if parent < start:
                    time = mass / (gain * mean)
                elif mass < mean:
                    time = times[parent] - np.log(1 - mass / mean) / decays[label]
                else:
                    break
                if time > end:
                    break
                drawn, target, span = random.random() * mean, 0, size
                while span > 1:  # a binary search without branches to mispredict
                    half = span // 2
                    target += half * (sums[label, source, target + half - 1] <= drawn)
                    span -= half
                if parent < start and len(knots) > 1:
                    knot = min(np.searchsorted(knots, time, side="right"), len(knots) - 1)
                    along = min((time - knots[knot - 1]) / (knots[knot] - knots[knot - 1]), 1.0)
                    before, after = acceptance[label, target, knot - 1], acceptance[label, target, knot]
                    if random.random() >= before + along * (after - before):
                        continue
                if count == room:
                    return labels, sizes, times, kinds, parents, False
                times[count], kinds[count], parents[count] = time, target, parent - start
                count += 1
            parent += 1
        sizes[path] = count - start
        _sort(times[start:count], kinds[start:count], parents[start:count], end)
    return labels, sizes, times[:count], kinds[:count], parents[:count], True


@njit(cache=True, nogil=True)
def _sort(times: np.ndarray, kinds: np.ndarray, parents: np.ndarray, end: float) -> None:
    """Order one path's events in place: into narrow buckets of time, then by insertion."""
    count = len(times)
    scale = 2 * count / end
    cursors, order = np.zeros(2 * count + 2, np.int32), np.empty(count, np.int32)
    for time in times:
        cursors[int(time * scale) + 1] += 1
    for bucket in range(1, len(cursors)):
        cursors[bucket] += cursors[bucket - 1]
    old_times, old_kinds, old_parents = times.copy(), kinds.copy(), parents.copy()
    for event, time in enumerate(old_times):
        place = cursors[int(time * scale)]
        times[place], order[place] = time, event
        cursors[int(time * scale)] += 1
    for event in range(1, count):
        time, index, place = times[event], order[event], event
        while place > 0 and times[place - 1] > time:
            times[place], order[place] = times[place - 1], order[place - 1]
            place -= 1
        times[place], order[place] = time, index
    for place in range(count):
        cursors[order[place] + 1] = place
    cursors[0] = -1
    for place in range(count):
        event = order[place]
        kinds[place], parents[place] = old_kinds[event], cursors[old_parents[event] + 1]
