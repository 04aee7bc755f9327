"""Units of time, and the places of dated paths in local time."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": 86400.0}


def convert(times: Any, unit: str | None, other: str | None) -> Any:
    """`times` from `unit` to `other`; as they are if either is unknown."""
    return times * (SECONDS[unit] / SECONDS[other]) if unit and other else times


@dataclass(frozen=True, eq=False)
class Calendar:
    """Where dated paths lie in local time.

    A calendar counts seconds, as paths read from dates do. Paths in another unit, such as the built-in
    example's hours, show `local(zeros[i] + t * SECONDS[time_unit])` at time t on path i.
    """

    zeros: np.ndarray  # each path's time 0, in seconds from 1970: in UTC, or as written if dates have no zone
    changes: np.ndarray  # the increasing moments, on the same scale, at which the zone's offset changes
    offsets: np.ndarray  # local time less UTC in seconds: before the first change, then after each

    def local(self, moments: np.ndarray) -> np.ndarray:
        """What the wall clock shows at `moments`, in seconds from 1970."""
        return moments + self.offsets[np.searchsorted(self.changes, moments, side="right")]

    def of(self, chosen: Any) -> Calendar:
        """That of some of the paths."""
        return replace(self, zeros=self.zeros[chosen])

    def later(self, times: Any, unit: str | None) -> Calendar:
        """That of paths which start at `times` on these."""
        return replace(self, zeros=self.zeros + times * SECONDS[unit or "s"])
