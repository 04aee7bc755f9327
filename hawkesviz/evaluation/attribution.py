"""Why each event happened: unprompted, with shared activity, or triggered by an earlier event."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz import checks, work
from hawkesviz.evaluation.answers import model_of
from hawkesviz.evaluation.uncertainty import INTERVAL_WIDTH, known_classes, uncertain_models
from hawkesviz.events.components import component_indices
from hawkesviz.events.moments import shown
from hawkesviz.events.paths import Paths
from hawkesviz.model.causes import PARTS, causes, effects, rates_on_path
from hawkesviz.model.hawkes import check_paths
from hawkesviz.model.parents import NO_PARENT, likeliest_parents, possible_parents
from hawkesviz.model.points import Points, event_points
from hawkesviz.model.recordings import clock_tick, positions_in_recordings, spread


def attribute(fitted_or_model: Any, paths: Paths, seed: int = 0) -> "Attribution":
    """For each event, the chances that it was unprompted, shared or triggered, and its likeliest parent.

    Parameters
    ----------
    fitted_or_model : a fitted estimator or a model. With classes, a path follows the model of its label, or
        else the likeliest one.
    paths : the events to explain.
    seed : spreads the times of a coarse clock over their ticks, so that a parent may be in its child's tick.

    Examples
    --------
    >>> from hawkesviz import HawkesModel
    >>> model = HawkesModel([1, 1], [[0, 0.5], [0, 0]], decay=8)
    >>> found = attribute(model, Paths.from_lists([[[1.1, 3.0], [1.0]]], end_time=4))
    >>> found.triggered.round(2).tolist(), found.roots.tolist()
    ([0.0, 0.64, 0.0], [0, 0, 2])
    """
    check_paths(paths)
    if not paths.n_events:
        raise ValueError("There are no events to attribute.")
    return Attribution(fitted_or_model, paths, checks.integer("`seed`", seed, 0))


class Attribution:
    """What `hawkesviz.attribute` gives. Events are numbered as the rows of `paths.to_frame()`.

    Attributes
    ----------
    unprompted, shared, triggered : for each event, chances that add up to 1. Unprompted events are those of
        the background, with its rhythms and gains. Shared ones follow the model's `shared` terms.
    parents : the likeliest event to have triggered each one, or -1 if there is none on the paths.
    parent_probabilities : the chance that this very event did.
    """

    def __init__(self, fitted: Any, paths: Paths, seed: int) -> None:
        self._classes, codes = uncertain_models(fitted), known_classes(fitted, paths)
        if codes is None:
            codes = model_of(fitted).predict_proba(paths).argmax(axis=1)  # type: ignore[union-attr]
        self.paths, self._codes = paths, codes
        self._lay_out(paths if self._classes[0].model.history else replace(paths, cut=None), fitted, seed)
        shares, parents = np.empty((len(PARTS), paths.n_events)), np.empty(paths.n_events, int)
        added, self._proposed = np.empty((2, paths.n_events))
        for code in np.unique(codes):
            with work.step("Attributing", code, len(self._classes)):
                model, rows = self._classes[code].model, np.flatnonzero(codes[paths.owners] == code)
                own, whole = model.visible(paths[codes == code]), model.visible(self._whole)
                events, back = np.unique(self._places[rows], return_inverse=True)
                sums = effects(model, whole, Points(*(field[events] for field in event_points(whole))))
                points = event_points(own)._replace(targets=whole.kinds[self._places[rows]])
                found = causes(model, own, points, sums[:, back])
                shares[:, rows], self._proposed[rows] = found.shares(), np.maximum(found.proposed, 1e-300)
                parents[rows], added[rows] = (
                    one[back] for one in likeliest_parents(whole, model.edges, events)
                )
        self.unprompted, self.shared, self.triggered = shares
        self.parents = self._rows_of(parents, np.arange(paths.n_events))
        self.parent_probabilities = np.minimum(added / self._proposed, self.triggered) * (self.parents >= 0)

    def _lay_out(self, paths: Paths, fitted: Any, seed: int) -> None:
        """Make the recordings as the model sees them, and note where each row's event went in them."""
        whole = paths.cut.recordings if paths.cut else paths
        # An event's number stands in for its mark, and so follows it through matching and spreading.
        numbered = self._classes[0].model.match(replace(whole, marks=np.arange(whole.n_events)))
        tick = clock_tick(numbered) if getattr(fitted, "tick_", 0) else 0
        numbered = spread(numbered, tick, seed, pooled=True)
        self._numbers = np.asarray(numbered.marks)
        self._whole = replace(numbered, marks=None if whole.marks is None else whole.marks[self._numbers])
        self._places = np.argsort(self._numbers, kind="stable")[positions_in_recordings(paths)]
        self._row_at = np.full(whole.n_events, NO_PARENT)
        self._row_at[self._places] = np.arange(paths.n_events)

    def _rows_of(self, parents: np.ndarray, children: np.ndarray) -> np.ndarray:
        """From places in the recordings. Where windows overlap, the row on the child's own path is taken."""
        owners, offsets = np.searchsorted(self.paths.offsets, children, side="right") - 1, self.paths.offsets
        near = children + self._numbers[parents] - self._numbers[self._places[children]]
        rows = np.where((near >= offsets[owners]) & (near < offsets[owners + 1]), near, self._row_at[parents])
        return np.where(parents == NO_PARENT, NO_PARENT, rows)

    def __len__(self) -> int:
        return self.paths.n_events

    def __repr__(self) -> str:
        return f"<Attribution: {len(self):,} events, {self.triggered_share:.0%} triggered>"

    def __str__(self) -> str:
        (lower, upper), shares = self.triggered_interval, self.shares
        ends = f"{lower:.0%} to {upper:.0%}"
        if lower < upper and f"{lower:.0%}" == f"{upper:.0%}":
            ends = f"{lower:.1%} to {upper:.1%}"
        return (
            f"{shares['triggered']:.0%} of the events were triggered (90% interval: {ends}), "
            f"{shares['shared']:.0%} were shared activity and {shares['unprompted']:.0%} were unprompted."
        )

    @cached_property
    def _explained(self) -> np.ndarray:
        return self._classes[0].model.process.explained[self._whole.kinds[self._places]]

    @cached_property
    def shares(self) -> dict[str, float]:
        """The shares of unprompted, shared and triggered events among those that are not inputs."""
        count = max(self._explained.sum(), 1)
        return {part: float(getattr(self, part)[self._explained].sum() / count) for part in PARTS}

    @property
    def triggered_share(self) -> float:
        return self.shares["triggered"]

    @cached_property
    def triggered_interval(self) -> tuple[float, float]:
        """A 90% interval for that share. It allows for the unknown parents, and for the edges' intervals."""
        variance, codes = self.triggered @ (1 - self.triggered), self._codes[self.paths.owners]
        kinds = self._whole.kinds[self._places]
        for code, one in enumerate(self._classes):
            sources = np.bincount(kinds[codes == code], minlength=one.model.n_components)[one.pairs[1]]
            variance += np.sum((sources * (one.effects > 0)) ** 2 * one.variances)
        reach = INTERVAL_WIDTH / 2 * np.sqrt(variance) / max(self._explained.sum(), 1)
        return float(max(self.triggered_share - reach, 0)), float(min(self.triggered_share + reach, 1))

    @cached_property
    def roots(self) -> np.ndarray:
        """The first event of each one's cascade. An event joins its parent's if it was likely triggered."""
        roots = np.where((self.triggered > 0.5) & (self.parents >= 0), self.parents, np.arange(len(self)))
        while not np.array_equal(roots, further := roots[roots]):
            roots = further
        return roots

    def to_frame(self) -> pd.DataFrame:
        """A row an event, with its three chances, its likeliest parent with its chance, and its root."""
        return self._frame(np.arange(len(self)))

    def cascade(self, event: int) -> pd.DataFrame:
        """The rows of all events that have the same root as this one."""
        return self._frame(np.flatnonzero(self.roots == self.roots[self._checked(event)]))

    def cascades(self) -> pd.DataFrame:
        """A row for the root of each cascade of several events, with its size. The largest comes first."""
        sizes = np.bincount(self.roots)
        roots = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > 1)]
        return self._events(roots).assign(size=sizes[roots]).rename_axis("root")

    def parents_of(self, event: int, count: int = 5) -> pd.DataFrame:
        """The `count` likeliest parents of an event, each with its probability."""
        event, count = self._checked(event), checks.integer("`count`", count, 1)
        model = self._classes[self._codes[np.searchsorted(self.paths.offsets, event, side="right") - 1]].model
        places, added = possible_parents(self._whole, model, self._places[event], count)
        rows = self._rows_of(places, np.full(len(places), event))
        probabilities = np.minimum(added / self._proposed[event], self.triggered[event])
        return self._events(rows[rows >= 0]).assign(probability=probabilities[rows >= 0])

    def rates(self, times: Any, path: int = 0, components: Any = None) -> pd.DataFrame:
        """The fitted rate at some times on the path at an index, split into its three parts.

        It is the sum over the `components` named, and by default over all but the inputs.
        """
        path, times = (
            checks.integer("`path`", path, 0, len(self.paths) - 1),
            checks.non_negative("`times`", times).ravel(),
        )
        if not len(times) or times.max() > self.paths.end_times[path]:
            raise ValueError(f"`times` must be within the path's window, 0 to {self.paths.end_times[path]}.")
        model = self._classes[self._codes[path]].model
        targets = np.flatnonzero(model.process.explained)
        if components is not None:
            targets = np.array(component_indices(self._whole.components, "component", components), int)
        parts = rates_on_path(model, self.paths, path, times, targets)
        return pd.DataFrame({"time": times, **dict(zip(PARTS, parts, strict=True))})

    def _checked(self, event: int) -> int:
        return checks.integer("`event`", event, 0, len(self) - 1)

    def _events(self, rows: np.ndarray) -> pd.DataFrame:
        paths = self.paths
        owners, times = np.searchsorted(paths.offsets, rows, side="right") - 1, paths.times[rows]
        names = pd.Categorical.from_codes(paths.kinds[rows], paths.components)
        columns = {"path": paths.ids[owners], "component": names, "time": times}
        if paths.calendar is not None:
            columns["date"] = shown(paths, owners, times)
        if paths.marks is not None:
            columns["mark"] = paths.marks[rows]
        return pd.DataFrame(columns, pd.Index(rows, name="event"))

    def _frame(self, rows: np.ndarray) -> pd.DataFrame:
        return self._events(rows).assign(
            **{part: getattr(self, part)[rows] for part in PARTS},
            parent=self.parents[rows],
            parent_probability=self.parent_probabilities[rows],
            root=self.roots[rows],
        )
