"""Repeated recordings of events, held in flat arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from hawkesviz import checks
from hawkesviz.events import extents
from hawkesviz.events.clocks import Calendar, convert
from hawkesviz.events.components import component_names
from hawkesviz.events.padding import padding_notes, unpadded_lengths

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Cut:
    """How paths were cut from longer recordings, so that each keeps its history."""

    recordings: Paths  # whole, each from its own time 0, on the components and in the unit of the paths
    sources: np.ndarray  # each path's index into `recordings`
    starts: np.ndarray  # each path's time 0, in its recording's time
    tiled: bool  # The paths are windows laid end to end, and not trials whose starts mean something.


@dataclass(frozen=True, eq=False, repr=False)
class Paths:
    """Recordings (paths) of the same components, each on its own window from 0 to its end time.

    Build them with `from_lists`, `from_events`, `from_recording` or `hawkesviz.read_events`.

    Parameters
    ----------
    times, kinds : of all events, in order of path and then of time. A kind is an index into `components`.
    offsets : path i holds the events offsets[i]:offsets[i + 1].
    end_times, ids : each path's length and its name.
    components : the names of the kinds of event.
    labels, groups : each path's class, and its group, which cross-validation keeps whole. Both may be None.
    time_unit : such as "s", where it is known.
    notes : what a reader assumed or left out.
    calendar, cut : the paths' dates, and their places in the recordings that they were cut from.
    marks, mark_name : a number for each event, and what plots and sentences call it, such as "magnitude".
    strengths, renewal : set by a model: each event's factor, and whether it ends the effects of earlier ones.

    Examples
    --------
    >>> paths = Paths.from_lists([[[2.0, 1.0], [0.5]], [[], []]], end_time=3)
    >>> len(paths), paths.n_events, paths.counts().tolist()
    (2, 3, [[2, 1], [0, 0]])
    """

    times: np.ndarray  # of all events, ordered by path, then time, then component
    kinds: np.ndarray  # each event's index into `components`
    offsets: np.ndarray  # path i holds the events offsets[i]:offsets[i + 1]
    end_times: np.ndarray
    components: list[str]
    ids: np.ndarray  # the paths' names
    labels: np.ndarray | None = None
    groups: np.ndarray | None = None
    time_unit: str | None = None  # where it is known, as for times read from dates
    notes: tuple[str, ...] = ()  # what a reader assumed or left out, for the data summary
    calendar: Calendar | None = None
    cut: Cut | None = None
    marks: np.ndarray | None = None  # a number for each event, such as its magnitude
    strengths: np.ndarray | None = None  # what a model makes of the marks: see `weighted`
    renewal: bool = False  # and whether, for that model, each event ends the effects of all earlier ones
    mark_name: str = "mark"

    from_recording: ClassVar[Callable[..., Paths]]  # It reads tables, so the package's __init__ supplies it.

    @classmethod
    def from_events(
        cls,
        path: Any,
        component: Any,
        time: Any,
        end_times: Any,
        components: Sequence[Any],
        *,
        ids: Any = None,
        labels: Any = None,
        groups: Any = None,
        marks: Any = None,
        time_unit: str | None = None,
        notes: Sequence[str] = (),
    ) -> Paths:
        """From one entry an event, in any order: indices into `end_times` and `components`, and a time."""
        ends = window_lengths(end_times, len(end_times))
        names = component_names(components)
        checks.cell_count(len(ends), len(names))
        ids = np.arange(len(ends)) if ids is None else one_a_path("ids", ids, len(ends))
        path, kinds, time = (
            np.asarray(path, np.intp),
            np.asarray(component, np.int32),
            np.asarray(time, float),
        )
        outside = np.flatnonzero(~((time >= 0) & (time <= ends[path])))
        if len(outside):
            event = outside[0]
            raise ValueError(
                f"Path {ids[path[event]]}, component {names[kinds[event]]}: the time {time[event]} is not "
                f"within the path's window, 0 to {ends[path[event]]}."
            )
        if marks is not None:
            marks = checks.finite("marks", marks)
            if marks.shape != time.shape:
                raise ValueError(f"marks must hold one number for each of the {len(time):,} events.")
        order = _event_order(path, kinds, time)
        return cls(
            time[order],
            kinds[order],
            np.r_[0, np.bincount(path, minlength=len(ends)).cumsum()],
            ends,
            names,
            ids,
            None if labels is None else one_a_path("labels", labels, len(ends)),
            None if groups is None else one_a_path("groups", groups, len(ends)),
            time_unit,
            tuple(notes),
            marks=None if marks is None else marks[order],
        )

    @classmethod
    def from_lists(
        cls,
        lists: Any,
        end_time: Any,
        labels: Any = None,
        components: Any = None,
        groups: Any = None,
        marks: Any = None,
    ) -> Paths:
        """From `lists[path][component]`, a sequence of times. `end_time` is a number, or one a path.

        Unix times are counted from each path's first event; `end_time` is then a length or a Unix time.
        `marks[path][component]` holds a number for each of those times.
        """
        try:
            cells = [[np.asarray(times, dtype=float) for times in path] for path in lists]
        except (TypeError, ValueError) as error:
            raise ValueError(f"lists[path][component] must be a sequence of numbers: {error}") from None
        if not cells:
            raise ValueError("lists holds no path.")
        names = list(range(len(cells[0])) if components is None else components)
        checks.component_count(len(names))
        for index, path in enumerate(cells):
            if len(path) != len(names):
                raise ValueError(f"Path {index} has {len(path)} components, but {len(names)} are expected.")
            if any(times.ndim != 1 for times in path):
                raise ValueError(f"Path {index}: lists[path][component] must be a flat sequence of times.")
        given = [times for path in cells for times in path]
        flat = [times[:length] for times, length in zip(given, unpadded_lengths(given), strict=True)]
        if marks is not None:
            marks = _flat_marks(marks, given, flat)
        cell = np.repeat(np.arange(len(flat)), [len(times) for times in flat])
        owner, kind = np.divmod(cell, len(names))
        ends = window_lengths(end_time, len(cells))
        times = np.concatenate(flat)
        notes = padding_notes(sum(map(len, given)) - len(times))
        if np.isfinite(times).all() and extents.like_unix(times):
            starts, ends, assumed = extents.from_first_events(times, owner, len(cells), ends)
            notes += assumed
            times, ends = times - starts[owner], ends - starts
        return cls.from_events(
            owner, kind, times, ends, names, labels=labels, groups=groups, marks=marks, notes=notes
        )

    def __len__(self) -> int:
        return len(self.end_times)

    def __iter__(self) -> Iterator[Paths]:
        return (self[index] for index in range(len(self)))

    def __repr__(self) -> str:
        return f"<Paths: {len(self):,} paths, {self.n_components:,} components, {self.n_events:,} events>"

    def __getitem__(self, key: Any) -> Paths:
        """The paths at an index, a slice, a list of indices or a mask."""
        chosen = np.atleast_1d(np.arange(len(self))[key])
        sizes = np.diff(self.offsets)[chosen]
        offsets = np.r_[0, sizes.cumsum()]
        events = np.repeat(self.offsets[chosen] - offsets[:-1], sizes)
        events += np.arange(offsets[-1])
        return replace(
            self,
            **self.event_fields(events),
            offsets=offsets,
            end_times=self.end_times[chosen],
            ids=self.ids[chosen],
            labels=None if self.labels is None else self.labels[chosen],
            groups=None if self.groups is None else self.groups[chosen],
            calendar=self.calendar and self.calendar.of(chosen),
            cut=self.cut
            and replace(self.cut, sources=self.cut.sources[chosen], starts=self.cut.starts[chosen]),
        )

    def event_fields(self, events: np.ndarray | slice) -> dict[str, Any]:
        """Each field that has an entry an event, at some events."""
        fields = {"times": self.times, "kinds": self.kinds, "marks": self.marks, "strengths": self.strengths}
        return {name: None if values is None else values[events] for name, values in fields.items()}

    def weighted(self, strength: Callable[[np.ndarray, np.ndarray], np.ndarray] | None) -> Paths:
        """The same events, with the effect of each multiplied by `strength(marks, kinds)`, or by 1."""
        if strength is None and self.strengths is None:
            return self
        strengths = None
        if strength is not None:
            if self.marks is None:
                raise ValueError(
                    "The model uses marks, but these events have none: name their column with `mark`."
                )
            strengths = strength(self.marks, self.kinds)
        cut = self.cut and replace(self.cut, recordings=self.cut.recordings.weighted(strength))
        return replace(self, strengths=strengths, cut=cut)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def n_events(self) -> int:
        return len(self.times)

    @property
    def n_components(self) -> int:
        return len(self.components)

    @property
    def owners(self) -> np.ndarray:
        """The index of each event's path."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def counts(self) -> np.ndarray:
        """Numbers of events, paths by components."""
        size = self.n_components
        return np.bincount(self.owners * size + self.kinds, minlength=len(self) * size).reshape(-1, size)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each path, the sum of `values` over its events."""
        sums, busy = np.zeros(len(self)), np.diff(self.offsets) > 0
        sums[busy] = np.add.reduceat(values, self.offsets[:-1][busy])
        return sums

    def parts(self, n_events: int) -> list[slice]:
        """Runs of whole paths with about `n_events` events each."""
        runs = np.concatenate([[-1], self.offsets[:-1] // n_events, [-1]])
        cuts = (runs[1:] != runs[:-1]).nonzero()[0]
        return [slice(start, stop) for start, stop in pairwise(cuts)]

    def with_components(self, components: Sequence[str]) -> Paths:
        """The same events on `components`, matched by name. Those that are absent here have no events."""
        if list(components) == self.components:
            return self
        position = {name: index for index, name in enumerate(components)}
        for name in self.components:
            if name not in position:
                known = ", ".join([*components[:8], "…"] if len(components) > 8 else components)
                raise ValueError(f"The component {name!r} is unknown to the model, which has: {known}.")
        kinds = np.array([position[name] for name in self.components], np.int32)[self.kinds]
        order = _event_order(self.owners, kinds, self.times)
        cut = self.cut and replace(self.cut, recordings=self.cut.recordings.with_components(components))
        events = self.event_fields(order) | {"kinds": kinds[order]}
        return replace(self, **events, components=list(components), cut=cut)

    def in_unit(self, unit: str | None) -> Paths:
        """The same events timed in `unit`, if that and their own unit are both known."""
        if unit is None or self.time_unit in (None, unit):
            return self
        times, ends = (convert(some, self.time_unit, unit) for some in (self.times, self.end_times))
        cut = self.cut and replace(
            self.cut,
            recordings=self.cut.recordings.in_unit(unit),
            starts=convert(self.cut.starts, self.time_unit, unit),
        )
        return replace(self, times=times, end_times=ends, time_unit=unit, cut=cut)

    def to_lists(self) -> list[list[np.ndarray]]:
        """`lists[path][component]`, the layout of tick and Sparklen."""
        size = self.n_components
        order = np.argsort(self.owners * size + self.kinds, kind="stable")
        cells = np.split(self.times[order], self.counts().cumsum()[:-1])
        return [cells[index * size : (index + 1) * size] for index in range(len(self))]

    def to_frame(self) -> pd.DataFrame:
        """A row an event: path, label (if any), component, time, mark (if any). `to_trials` has the rest."""
        import pandas as pd

        owners = self.owners
        label = {} if self.labels is None else {"label": self.labels[owners]}
        names = pd.Categorical.from_codes(self.kinds, self.components)
        mark = {} if self.marks is None else {"mark": self.marks}
        return pd.DataFrame(
            {"path": self.ids[owners], **label, "component": names, "time": self.times, **mark}
        )

    def to_trials(self) -> pd.DataFrame:
        """A row a path, empty ones included: path, label and group (if any), end."""
        import pandas as pd

        columns = {"path": self.ids, "label": self.labels, "group": self.groups, "end": self.end_times}
        return pd.DataFrame({name: values for name, values in columns.items() if values is not None})


def window_lengths(end_time: Any, n_paths: int) -> np.ndarray:
    """One positive length a path, from a number or from one for each path."""
    ends = checks.non_negative("end_time", end_time)
    if ends.shape not in ((), (n_paths,)):
        raise ValueError(f"end_time must be a number or one for each of the {n_paths} paths.")
    if not ends.all():
        raise ValueError("end_time must be positive, but holds 0.")
    return np.full(n_paths, ends)


def one_a_path(name: str, values: Any, n_paths: int) -> np.ndarray:
    """`values` as an array with one present value for each path."""
    import pandas as pd

    array = np.array(values)
    if array.shape != (n_paths,):
        found = array.size if array.ndim == 1 else f"an array of shape {array.shape}"
        raise ValueError(f"{name} must hold one value for each of the {n_paths} paths, not {found}.")
    missing = np.flatnonzero(pd.isna(np.array(values, dtype=object)))
    if len(missing):
        raise ValueError(f"{name} has no value for path {missing[0]}.")
    return np.array(array.tolist()) if array.dtype == object else array


def _flat_marks(marks: Any, given: list[np.ndarray], kept: list[np.ndarray]) -> np.ndarray:
    """The marks of the `given` trains of times, of which those `kept` are left without their padding."""
    try:
        cells = [np.asarray(values, dtype=float) for path in marks for values in path]
    except (TypeError, ValueError) as error:
        raise ValueError(f"marks[path][component] must be a sequence of numbers: {error}") from None
    if [values.shape for values in cells] != [times.shape for times in given]:
        raise ValueError(
            "marks[path][component] must hold one number for each time in lists[path][component]."
        )
    return np.concatenate([values[: len(times)] for values, times in zip(cells, kept, strict=True)])


def _event_order(path: np.ndarray, kinds: np.ndarray, time: np.ndarray) -> np.ndarray:
    # Complex numbers sort by real part, then imaginary part, and a stable sort is quick on ordered runs.
    key = path + 1j * time
    order = np.argsort(key, kind="stable")
    key = key[order]
    fresh = np.r_[True, key[1:] != key[:-1]]
    if fresh.all():
        return order
    return order[np.argsort(fresh.cumsum() * checks.MAX_COMPONENTS + kinds[order], kind="stable")]
