"""A time zone's offsets from UTC, as a calendar that has no paths yet."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hawkesviz.events.clocks import Calendar

DAY = 86_400
_YEAR = 366 * DAY
_CHANGES_A_YEAR = 4  # Morocco has had four, for summer and Ramadan. More come from several places' clocks.


def fixed(offset: float = 0.0) -> Calendar:
    return Calendar(np.empty(0), np.empty(0), np.array([offset], float))


def named_zone(zone: datetime.tzinfo, seconds: np.ndarray) -> Calendar:
    """The changes of a zone such as Europe/Paris, to the minute, within a year of the times."""

    def offsets(moments: np.ndarray) -> np.ndarray:
        utc = pd.DatetimeIndex(moments.ravel().astype("datetime64[s]"), tz="UTC")
        return utc.tz_convert(zone).tz_localize(None).as_unit("s").asi8.reshape(moments.shape) - moments

    days = np.arange(int(seconds.min() - _YEAR) // DAY, int(seconds.max() + _YEAR) // DAY) * DAY
    daily = offsets(days)
    changed = np.flatnonzero(np.diff(daily))
    minutes = days[changed, None] + np.arange(0, DAY + 1, 60)
    minute = (offsets(minutes) != daily[changed, None]).argmax(axis=1)
    return Calendar(np.empty(0), days[changed] + 60.0 * minute, daily[np.r_[0, changed + 1]].astype(float))


def written_zone(text: pa.ChunkedArray, seconds: np.ndarray) -> Calendar:
    """The offsets with which dates end. Clocks change on the hour midway between two that differ."""
    endings = pc.utf8_slice_codeunits(text, -len("+01:00")).combine_chunks().dictionary_encode()
    parts = endings.dictionary.to_pandas().str.extract(r"([+-])(\d\d):?(\d\d)?$")
    sizes = parts[1].astype(float).fillna(0) * 3600 + parts[2].astype(float).fillna(0) * 60
    distinct = np.where(parts[0] == "-", -sizes, sizes)
    if not np.ptp(distinct):
        return fixed(distinct[0])
    order = np.argsort(seconds, kind="stable")
    seconds, offsets = seconds[order], distinct[endings.indices.to_numpy()[order]]
    changed = np.flatnonzero(np.diff(offsets))
    if len(changed) > _CHANGES_A_YEAR * (1 + np.ptp(seconds) / _YEAR):
        values, counts = np.unique(offsets, return_counts=True)
        return fixed(values[counts.argmax()])
    before, after, old = seconds[changed], seconds[changed + 1], offsets[changed]
    hours = np.round(((before + after) / 2 + old) / 3600) * 3600 - old
    changes = np.where((before < hours) & (hours < after), hours, after)
    return Calendar(np.empty(0), changes, offsets[np.r_[0, changed + 1]])


def first_shown(zone: Calendar, local: np.ndarray) -> np.ndarray:
    """The moments from which the wall clock shows `local` or later: the inverse of `Calendar.local`."""
    settled = zone.changes + np.maximum(zone.offsets[:-1], zone.offsets[1:])
    period = np.searchsorted(np.maximum.accumulate(settled), local, side="right")
    return np.minimum(local - zone.offsets[period], np.r_[zone.changes, np.inf][period])
