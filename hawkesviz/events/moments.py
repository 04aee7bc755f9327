"""Moments and lengths of time on paths, as users write them: numbers, dates and durations."""

import datetime
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz import checks
from hawkesviz.events.clocks import SECONDS
from hawkesviz.events.paths import Paths
from hawkesviz.events.times import Times, read_date, read_lengths

ROUNDING = 1e-6  # seconds, by which a date may differ from the time that it was made from


def read_length(paths: Paths, name: str, given: Any, *, zero: bool = False) -> float:
    """A number, or a duration such as "1D", in the unit of `paths`."""
    if isinstance(given, str | datetime.timedelta | np.timedelta64):
        lengths = read_lengths(name, given, Times(np.empty(0), unit=paths.time_unit)).values
        given = float(lengths[0]) if len(lengths) == 1 else given
    return checks.number(f"`{name}`", given, zero=zero)


def read_moments(paths: Paths, name: str, given: Any) -> tuple[np.ndarray, np.ndarray]:
    """The path and the time of each moment: one for all paths, one a path, or several on a lone path."""
    moments = [given] if np.ndim(given) == 0 else list(given)
    if len(paths) == 1 and moments:
        owners = np.zeros(len(moments), np.intp)
    elif len(moments) in (1, len(paths)):
        owners, moments = np.arange(len(paths)), moments * (len(paths) // len(moments))
    else:
        raise ValueError(f"`{name}` must be one moment, or one for each of the {len(paths):,} paths.")
    times = np.array([_time(paths, owner, name, one) for owner, one in zip(owners, moments, strict=True)])
    outside = np.flatnonzero(~((times >= 0) & (times <= paths.end_times[owners])))
    if len(outside):
        owner = owners[outside[0]]
        start, end = shown(paths, np.array([owner, owner]), np.array([0, paths.end_times[owner]]))
        message = (
            f"`{name}` is {moments[outside[0]]}, but path {paths.ids[owner]} runs from {start} to {end}."
        )
        if times[outside[0]] > paths.end_times[owner]:
            message += " If it was recorded for longer, say so with `end_time`."
        raise ValueError(message)
    return owners, times


def _time(paths: Paths, owner: Any, name: str, moment: Any) -> float:
    if isinstance(moment, Real) and not isinstance(moment, bool | np.timedelta64):
        return float(moment)
    if paths.calendar is None or isinstance(moment, datetime.timedelta | np.timedelta64):
        return read_length(paths, name, moment, zero=True)
    seconds = read_date(name, moment, paths.calendar)
    second, end = 1 / SECONDS[paths.time_unit or "s"], paths.end_times[owner]
    time = (seconds - paths.calendar.zeros[owner]) * second
    # A date that is copied from an event, or from a path's end, must not fall on the wrong side of it.
    own = paths.times[paths.offsets[owner] : paths.offsets[owner + 1]]
    latest = time + ROUNDING * second
    before = int(np.searchsorted(own, latest, side="right"))
    near = [one for one in (end, *own[before - 1 : before], 0.0) if abs(one - time) <= ROUNDING * second]
    return float(near[0] if near else time)


def shown(paths: Paths, owners: np.ndarray, times: np.ndarray) -> Any:
    """Times on paths as local dates, if the paths are dated; else as they are."""
    if paths.calendar is None:
        return times
    moments = paths.calendar.zeros[owners] + times * SECONDS[paths.time_unit or "s"]
    return pd.to_datetime(np.round(paths.calendar.local(moments) * 1e6), unit="us")


def until(paths: Paths, moment: Any) -> Paths:
    """What had been recorded by some moment, to fit on the past alone.

    Parameters
    ----------
    paths : the whole recordings.
    moment : a time, or a date if the paths are dated; or one for each path. Events at it are kept.

    Examples
    --------
    >>> until(Paths.from_lists([[[1, 2, 3]]], end_time=4), 2.5).times.tolist()
    [1.0, 2.0]
    """
    owners, ends = read_moments(paths, "moment", moment)
    if len(owners) != len(paths) or not ends.all():
        raise ValueError("`moment` must be one moment for each path, and after the path's start.")
    kept = np.flatnonzero(paths.times <= ends[paths.owners])
    offsets = np.searchsorted(kept, paths.offsets)
    return replace(paths, **paths.event_fields(kept), offsets=offsets, end_times=ends)
