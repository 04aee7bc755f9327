"""Whether new paths are like those that a classifier was fitted to.

Bayes' rule compares the classes only with one another. Far from all of them it still picks one, and is sure.
"""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from hawkesviz.events.paths import Paths

# The nearest units, hours and days, differ 24-fold; its root parts them from the spread among real paths.
_FACTOR = 5
_EVIDENCE = 10  # Fewer events than this may crowd together, or fail to come, by chance.
# Without this share of its usual events a path is another kind of path; a lesser loss gets a warning.
_MISSING_SHARE = 0.4
_OVERRULE = "To predict all the same, use `force`."


@dataclass(frozen=True, eq=False)
class TrainingRange:
    """What the training paths were like, in their own unit of time."""

    components: list[str]
    time_unit: str | None
    rates: np.ndarray  # events a unit of time: classes by components
    longest: float
    emptiest: float  # the largest length / (events + 1) of a path
    reach: float  # the median time of a path's last event
    densest: float  # the first percentile of that time / events

    @classmethod
    def of(cls, paths: Paths, codes: np.ndarray) -> Self:
        size, sizes = paths.n_components, np.diff(paths.offsets)
        counts = np.bincount(np.repeat(codes * size, sizes) + paths.kinds, minlength=(codes.max() + 1) * size)
        last, events = _last_events(paths)
        return cls(
            list(paths.components),
            paths.time_unit,
            counts.reshape(-1, size) / np.bincount(codes, paths.end_times)[:, None],
            float(paths.end_times.max()),
            float(np.max(paths.end_times / (sizes + 1))),
            float(np.median(last)) if len(last) else 0.0,
            float(np.quantile(last / events, 0.01)) if len(last) else 0.0,
        )

    def check(self, paths: Paths) -> None:
        for note in self.review(paths):
            warnings.warn(note, stacklevel=3)

    def review(self, paths: Paths) -> list[str]:
        """Refuse paths that seem to be in another unit or lack many components, and note a lesser lack."""
        if not set(paths.components) <= set(self.components):
            return []  # The model refuses these itself, and for good.
        paths = paths.in_unit(self.time_unit)
        self._check_unit(paths)
        return self._check_components(paths)

    def _check_unit(self, paths: Paths) -> None:
        """Another unit changes lengths and gaps together. Paths that are only longer or only busier pass."""
        advice = f"the unit looks different. Check the times' unit, and `end_time` or `window`. {_OVERRULE}"
        gaps = paths.end_times / (np.diff(paths.offsets) + 1)
        stretched = (paths.end_times > _FACTOR * self.longest) & (gaps > _FACTOR * self.emptiest)
        if stretched.any():
            path = stretched.argmax()
            raise ValueError(
                f"Path {paths.ids[path]} is {paths.end_times[path] / self.longest:,.0f} times as long as "
                f"the longest in training, and far emptier than any: {advice}"
            )
        if paths.n_events < _EVIDENCE:
            return
        last, events = _last_events(paths)
        if _FACTOR * np.median(last) < self.reach and _FACTOR * np.median(last / events) < self.densest:
            raise ValueError(
                f"The events of a new path typically end at {np.median(last):.3g}, against {self.reach:.3g} "
                f"in training, and are far closer together: {advice}"
            )

    def _check_components(self, paths: Paths) -> list[str]:
        """Components that the paths name, even with no event, were recorded. The others may not have been."""
        absent = ~np.isin(self.components, paths.components) & self.rates.any(axis=0)
        expected = self.rates[:, absent].sum(axis=1).min() * paths.end_times.sum()
        if expected < _EVIDENCE:
            return []
        names = np.array(self.components)[absent].tolist()
        shown = ", ".join(map(repr, names[:8]))
        if len(names) > 8:
            shown += ", …"
        problem = (
            f"The new paths lack {len(names):,} of the model's {len(self.components):,} components "
            f"({shown}), which in any class would have had about {expected:,.0f} events or more."
        )
        if max(absent.mean(), self.rates[:, absent].sum() / self.rates.sum()) >= _MISSING_SHARE:
            raise ValueError(f"{problem} If they were recorded and silent, say so with `force`.")
        return [f"{problem} They are taken to have been silent."]


def _last_events(paths: Paths) -> tuple[np.ndarray, np.ndarray]:
    """The time of the last event and the number of events, for each path that has any."""
    sizes = np.diff(paths.offsets)
    return paths.times[paths.offsets[1:][sizes > 0] - 1], sizes[sizes > 0]
