"""The futures that a forecast drew, and the tables that sum them up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz import checks
from hawkesviz.events.components import component_indices
from hawkesviz.events.moments import shown
from hawkesviz.events.paths import Paths


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """What `hawkesviz.forecast` gives. The first axis of each array is the path, or the moment on a lone one.

    Times are in the paths' unit, and tables show dates where the paths have them. Where a method takes
    `components`, it adds up the events of those named, and by default of all but the inputs.
    """

    cumulative: np.ndarray  # events by the end of each step: paths by samples by steps by components
    next_times: np.ndarray  # the wait for the next event that is not an input, or infinity: paths by samples
    next_kinds: np.ndarray  # its index into `components`, or -1 if there is none within the horizon
    components: list[str]
    inputs: tuple[str, ...]
    horizon: float
    owners: np.ndarray  # the index of the path
    origins: np.ndarray  # the time on it from which the forecast starts
    paths: Paths

    def __repr__(self) -> str:
        n_paths, n_samples, size = self.counts.shape
        return f"<Forecast: {n_paths:,} paths, {n_samples:,} samples, {size:,} components>"

    @property
    def counts(self) -> np.ndarray:
        """Events within the horizon: paths by samples by components."""
        return self.cumulative[:, :, -1]

    def observed(self) -> np.ndarray:
        """The events that really followed, as far as the paths hold them: paths by components."""
        paths, counts = self.paths, np.zeros(self.counts[:, 0].shape, int)
        own = [self.components.index(name) for name in paths.components]
        for row, (owner, origin) in enumerate(zip(self.owners, self.origins, strict=True)):
            events = slice(*paths.offsets[owner : owner + 2])
            first, last = np.searchsorted(paths.times[events], [origin, origin + self.horizon], side="right")
            counts[row, own] = np.bincount(paths.kinds[events][first:last], minlength=len(own))
        return counts

    def chance(self, at_least: int = 1, components: Any = None) -> np.ndarray:
        """For each path, the chance of at least so many events within the horizon."""
        totals = self.counts[..., self._chosen(components)].sum(axis=2)
        return (totals >= checks.integer("`at_least`", at_least, 0)).mean(axis=1)

    def to_frame(self, level: float = 0.9, at_least: int = 1) -> pd.DataFrame:
        """A row for each path and component.

        It has the mean count and its interval, the chance of `at_least` so many events, the chance that the
        next event is this component's, and the median time of the next event if it is.
        """
        size, at_least = len(self.components), checks.integer("`at_least`", at_least, 0)
        owners, origins = self.owners.repeat(size), self.origins.repeat(size)
        rows = np.arange(len(self.owners))[:, None] * size + self.next_kinds
        waits = pd.Series(self.next_times[self.next_kinds >= 0]).groupby(rows[self.next_kinds >= 0])
        every = np.arange(len(owners))
        return pd.DataFrame(
            {
                "path": self.paths.ids[owners],
                "component": self.components * len(self.owners),
                "start": shown(self.paths, owners, origins),
                "end": shown(self.paths, owners, origins + self.horizon),
                **_summary(self.counts, level),
                f"chance_of_{at_least}_or_more": (self.counts >= at_least).mean(axis=1).ravel(),
                "chance_next": waits.size().reindex(every, fill_value=0).to_numpy() / rows.shape[1],
                "next_time": shown(self.paths, owners, origins + waits.median().reindex(every).to_numpy()),
            }
        )

    def fan(self, components: Any = None, level: float = 0.9) -> pd.DataFrame:
        """A row for the start and for the end of each step: the events so far, with their interval."""
        totals = np.pad(self.cumulative[..., self._chosen(components)].sum(axis=3), ((0, 0), (0, 0), (1, 0)))
        lags = np.linspace(0, self.horizon, totals.shape[2])
        owners, times = self.owners.repeat(len(lags)), np.add.outer(self.origins, lags).ravel()
        date = {} if self.paths.calendar is None else {"date": shown(self.paths, owners, times)}
        return pd.DataFrame(
            {"path": self.paths.ids[owners], "time": times, **date, **_summary(totals, level)}
        )

    def _chosen(self, components: Any) -> list[int]:
        if components is None:
            return [index for index, name in enumerate(self.components) if name not in self.inputs]
        return component_indices(self.components, "component", components)


def _summary(counts: np.ndarray, level: float) -> dict[str, np.ndarray]:
    """Over the samples, which are the second axis."""
    if checks.number("`level`", level) >= 1:
        raise ValueError(f"`level` must be below 1, such as 0.9, not {level!r}.")
    shares = (1 - level) / 2, 0.5, (1 + level) / 2
    lower, median, upper = np.quantile(counts, shares, axis=1, method="inverted_cdf").reshape(3, -1)
    return {"mean": counts.mean(axis=1).ravel(), "median": median, "lower": lower, "upper": upper}
