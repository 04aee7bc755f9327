"""Intensities, their integrals, and the log-likelihood Σ_events log λ - Σ_j ∫ λ_j dt.

Without inhibition λ = b + u, whose integral is exact. A target with a negative kernel is integrated over
steps that are short wherever the link bends: the link is applied to the exact means of b and u on each.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hawkesviz import work
from hawkesviz.events.paths import Paths
from hawkesviz.model.background import Background
from hawkesviz.model.features import add_features, features, integrals
from hawkesviz.model.gains import Drive, drive, plain_rates
from hawkesviz.model.kernels import POPULATION, Terms
from hawkesviz.model.link import link
from hawkesviz.model.points import Points, event_points, grouped, merge, probes
from hawkesviz.model.timetable import Timetable, knot_values, ranges

# A step ends when one kernel has moved the link's slope this far. A path's integral then errs by under 1%.
STEP = 0.15
# Or when it has added or removed this many events: strong kernels of opposite signs would cancel in one.
STEP_MASS = 0.1
PART = 65_536  # events that are scored at once, unless one path has more


class Process(NamedTuple):
    """All that decides a model's intensity."""

    baseline: np.ndarray
    background: Background
    terms: Terms
    inputs: tuple[int, ...] = ()  # the components that are not scored, and have no gain
    renewal: bool = False
    endless: bool = False

    @property
    def inhibited(self) -> np.ndarray:
        """The targets that have a negative term."""
        return np.unique(self.terms.targets[self.terms.weights < 0])

    @property
    def explained(self) -> np.ndarray:
        """For each component, whether it is not an input."""
        return ~np.isin(np.arange(len(self.baseline)), self.inputs)

    def background_rates(self, times: np.ndarray) -> np.ndarray:
        return self.baseline[:, None] * self.background.at(times)


class Trace(NamedTuple):
    """A process at some points."""

    background: np.ndarray
    triggered: np.ndarray
    compensators: np.ndarray  # ∫ λ from the path's start

    @property
    def intensities(self) -> np.ndarray:
        return link(self.background, self.triggered)


def _stacked(processes: Sequence[Process]) -> tuple[Terms, np.ndarray, int]:
    """The arguments of `features` that give each process a column."""
    columns = np.repeat(np.arange(len(processes)), [len(process.terms) for process in processes])
    return Terms.join([process.terms for process in processes]), columns, len(processes)


def _split_features(
    processes: Sequence[Process], paths: Paths, points: Points, integrated: bool = False
) -> np.ndarray:
    """The sums of the kernels that belong to the background, and of the rest: 2 by processes by points."""
    terms, columns, count = _stacked(processes)
    found = features(paths, points, terms, columns + count * ~terms.of_background, 2 * count, integrated)
    return found.T.reshape(2, count, -1)


def drives(
    processes: Sequence[Process], paths: Paths, points: Points, triggered: Iterable[np.ndarray]
) -> Iterator[Drive]:
    """The background of each process. Neighbours that have the same one share its layout along the paths."""
    background = None
    for process, own in zip(processes, triggered, strict=True):
        work.checkpoint()
        if process.background is not background:
            background = process.background
            timetable, values = Timetable(paths, background), knot_values(background, paths.n_components)
            ones = np.ones(paths.n_components)
            unit = plain_rates(timetable, timetable.locate(points), points.targets, ones, values)
        rates = unit.scaled(process.baseline * process.explained, points.targets)
        driven = drive(timetable.nodes, points, rates, own, background.gain_sd, background.own_gain_sd)
        if process.inputs:
            rates = unit.scaled(process.baseline * ~process.explained, points.targets)
            given = drive(timetable.nodes, points, rates, own, 0, 0)
            driven = driven._replace(
                rates=driven.rates + given.rates,
                spent=driven.spent + given.spent,
                totals=driven.totals + given.totals,
            )
        yield driven


def rates_at(process: Process, paths: Paths, points: Points) -> tuple[np.ndarray, np.ndarray]:
    """The background and the sum of the kernels at `points`, which include all events if there is a gain."""
    shared, triggered = _split_features([process], paths, points)[:, 0]
    (driven,) = drives([process], paths, points, [shared + triggered])
    return driven.rates + shared, triggered


def background_of(process: Process, paths: Paths) -> tuple[np.ndarray, np.ndarray]:
    """The background without any kernel: at each event, and its integral for each component."""
    points = event_points(paths)
    # Kernels matter here only through a gain, which follows the events that they leave unexplained.
    triggered = (
        _split_features([process], paths, points).sum(axis=0)
        if process.background.has_gains
        else np.zeros((1, paths.n_events))
    )
    (driven,) = drives([process], paths, points, triggered)
    return driven.rates, driven.totals.sum(axis=0)


def grid(times: np.ndarray, targets: np.ndarray) -> Points:
    """Each of the `targets` on each path, at that path's entry of `times`."""
    owners = np.repeat(np.arange(len(times)), len(targets))
    return probes(owners, times[owners], np.tile(targets, len(times)))


def traces(processes: Sequence[Process], paths: Paths, asked: Points) -> list[Trace]:
    """Each process at the events, followed by the points that are `asked` for."""
    size = paths.n_components
    starts = grid(np.zeros(len(paths)), np.arange(size))
    points, positions = merge(starts, event_points(paths), asked, _steps(processes, paths))
    wanted = positions[len(starts.times) :][: paths.n_events + len(asked.times)]
    # Each target's points in order. The first on each path is at its start.
    order = grouped(points.targets, size)[0]
    fresh = np.r_[True, np.diff(points.owners[order] * size + points.targets[order]) != 0]
    first = np.maximum.accumulate(np.arange(len(order)) * fresh)
    at_events = Points(*(field[wanted] for field in points))
    shared_sums, sums = _split_features(processes, paths, points, integrated=True)
    ordered, back = merge(at_events)
    shared, triggered = both = np.zeros((2, len(processes), len(order)))
    both[..., wanted] = _split_features(processes, paths, ordered)[..., back]
    results = []
    for index, driven in enumerate(drives(processes, paths, points, shared + triggered)):
        spent = driven.spent + shared_sums[index], sums[index]
        steps = [np.diff(values[order], prepend=0) * ~fresh for values in spent]
        total = link(*steps).cumsum()  # Scaling b and u by a step's length scales λ alike.
        compensators = np.empty(len(order))
        compensators[order] = total - total[first]
        background = driven.rates + shared[index]
        results.append(Trace(background[wanted], triggered[index, wanted], compensators[wanted]))
    return results


def _steps(processes: Sequence[Process], paths: Paths) -> Points:
    """The ends of the steps for every inhibited target: some lags after each event of each of its sources."""
    whole = paths.cut.recordings if paths.cut else paths
    order, starts = grouped(whole.kinds, paths.n_components)
    stacked, columns, count = _stacked(processes)
    # Shared activity only scales the background, whose mean over a step will do.
    stacked, columns = stacked[~stacked.of_background], columns[~stacked.of_background]
    levels = np.array([process.baseline for process in processes]) + 1e-300
    parts, owners = [probes(*np.zeros((3, 0)))], whole.owners
    for target in np.unique(np.concatenate([process.inhibited for process in processes])):
        for source in np.unique(stacked.sources[stacked.targets == target]):
            own = (stacked.targets == target) & (stacked.sources == source)
            terms = stacked[own]
            lags, of_process = terms.lags(), np.eye(count)[columns[own]]
            depths = terms.densities(lags) * terms.weights @ of_process / levels[:, target]
            # Excitation bends the link only where it lifts an inhibition, so it needs fewer steps.
            bends = np.where(depths < 0, np.expm1(np.minimum(depths, 0)), np.tanh(depths / 2) / 2)
            moved = np.abs(np.diff(bends, axis=0, prepend=0)).max(axis=1)
            spent = np.diff(terms.masses(lags) * np.abs(terms.weights) @ of_process, axis=0, prepend=0)
            progress = np.maximum(moved / STEP, spent.max(axis=1) / STEP_MASS).cumsum()
            chosen = lags[np.diff(np.floor(progress + 0.5), prepend=0) > 0]
            events = slice(None) if source == POPULATION else order[starts[source] : starts[source + 1]]
            for lag in chosen:
                parts.append(on_paths(paths, owners[events], whole.times[events] + lag, target))
    return Points(*map(np.concatenate, zip(*parts, strict=True)))


def on_paths(paths: Paths, recordings: np.ndarray, moments: np.ndarray, target: int) -> Points:
    """Probes of a target at those of some moments in recordings that fall within a path."""
    if paths.cut is None:
        inside = moments <= paths.end_times[recordings]
        owners, times = recordings[inside], moments[inside]
    else:
        keys, starts = np.sort(recordings + 1j * moments), paths.cut.sources + 1j * paths.cut.starts
        owners, index = ranges(
            np.searchsorted(keys, starts), np.searchsorted(keys, starts + 1j * paths.end_times)
        )
        times = np.minimum(keys[index].imag - paths.cut.starts[owners], paths.end_times[owners])
    return probes(owners, times, np.full(len(owners), target))


def log_likelihoods(processes: Sequence[Process], paths: Paths, starts: np.ndarray | None) -> np.ndarray:
    """Paths by processes. Events up to and at a path's entry of `starts` are history, and are not scored."""
    result = np.empty((len(paths), len(processes)))
    linear = starts is None and not any(len(process.inhibited) for process in processes)
    stacked = _stacked(processes)

    def score(part: slice) -> None:
        some = paths[part]
        if linear:
            intensities, expected = _linear(processes, stacked, some)
        else:
            intensities, expected = _stepped(processes, some, starts[part] if starts is not None else None)
        for process, own in zip(processes, intensities, strict=True):
            if process.inputs:
                own[~process.explained[some.kinds]] = 1
        with np.errstate(divide="ignore"):
            result[part] = np.transpose([some.sums(np.log(own)) for own in intensities]) - expected

    # Each part walks the whole history of its paths, so the pieces of a recording stay together.
    work.parallel(score, [slice(None)] if paths.cut else paths.parts(max(PART, 256 * paths.n_components)))
    return result


def _linear(
    processes: Sequence[Process], stacked: tuple[Terms, np.ndarray, int], paths: Paths
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each process at the events, and its integral over each path, which needs no points in between."""
    points = event_points(paths)
    expected, intensities = integrals(paths, *stacked), []
    terms, columns, _ = stacked
    triggered = np.zeros((len(processes), paths.n_events))
    add_features(triggered.ravel(), np.arange(paths.n_events), paths, points, terms, columns * paths.n_events)
    for index, driven in enumerate(drives(processes, paths, points, triggered)):
        intensities.append(driven.rates + triggered[index])
        expected[:, index] += driven.totals.sum(axis=1, where=processes[index].explained)
    return intensities, expected


def _stepped(
    processes: Sequence[Process], paths: Paths, starts: np.ndarray | None
) -> tuple[list[np.ndarray], np.ndarray]:
    every, count = np.arange(paths.n_components), paths.n_events
    bounds = grid(np.zeros(len(paths)) if starts is None else starts, every), grid(paths.end_times, every)
    found = traces(processes, paths, Points(*map(np.concatenate, zip(*bounds, strict=True))))
    scored = True if starts is None else paths.times > starts[paths.owners]
    spent = np.array(
        [
            trace.compensators[count:].reshape(2, len(paths), -1).sum(axis=2, where=process.explained)
            for process, trace in zip(processes, found, strict=True)
        ]
    )
    return [np.where(scored, trace.intensities[:count], 1) for trace in found], (spent[:, 1] - spent[:, 0]).T
