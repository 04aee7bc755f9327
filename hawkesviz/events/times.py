"""Times as numbers or dates, and the whole ticks in which they are compared and subtracted exactly."""

import datetime
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hawkesviz.events import zones
from hawkesviz.events.clocks import SECONDS, Calendar
from hawkesviz.events.columns import listing, named, unit_of
from hawkesviz.events.dates import COMPACT, parse_dates
from hawkesviz.tables.cells import TEXT, as_text, place, read_numbers, shorten, to_text

_MAX_TICKS = 4e18  # Differences of ticks then fit in 64 bits.
# What no number holds: a colon, two marks between digits, a month's name, or the days of a duration
_DATE = re.compile(
    r"\d:\d|\d[-/.]\d+[-/.]\d{1,2}\b|\d[-/.]\d+[-/.]\d{4}|\d[- ][A-Za-z]{3,}[- ]\d|[a-z] \d+, \d| day"
)
_DAY = re.compile(
    r"\d{4}([-/.])\d\d?\1\d\d?|\d\d?([-/. ])(\d\d?|[A-Za-z]{3,})\2(\d\d){1,2}|[A-Za-z]+ \d\d?, \d{4}"
)


@dataclass(frozen=True)
class Times:
    """Floats, and the digits or nanoseconds that they were rounded from. Dates count seconds from 1970."""

    values: np.ndarray
    digits: Any = None
    nanoseconds: np.ndarray | None = None
    unit: str | None = None
    dated: bool = False
    zone: Calendar | None = None  # for dates that have one

    def ticks(self, decimals: int) -> np.ndarray:
        """The times in units of 10^-decimals. A float stands for its shortest decimal form, as 0.1 does."""
        if self.nanoseconds is not None:
            return self.nanoseconds * 10 ** max(decimals - 9, 0) // 10 ** max(9 - decimals, 0)
        text = pc.cast(pa.array(self.values) if self.digits is None else self.digits, pa.large_string())
        # Arrow's decimals overflow on more than 38 digits, and on numbers far below their scale.
        if (tiny := np.abs(self.values) < 10.0**-decimals).any():
            text = pc.if_else(tiny, "0", text)
        if len(text) and pc.max(pc.binary_length(text)).as_py() > 36:
            text = pc.replace_substring_regex(text, r"(\.\d{18})\d+", r"\1")
        exact = pa.chunked_array(pc.cast(text, pa.decimal128(38, decimals), safe=False)).combine_chunks()
        return pc.cast(exact.view(pa.decimal128(38, 0)), pa.int64()).to_numpy()

    def show(self, value: float) -> str:
        """One of these times, for a message or as a window's name."""
        if not self.dated:
            return f"{value:.15g}"
        local = self.zone.local(np.array(value)) if self.zone else value
        return as_text(pd.Timestamp(round(local * 1e6), unit="us"))

    def calendar(self, zeros: np.ndarray) -> Calendar | None:
        """For paths that start at these of the times."""
        return replace(self.zone or zones.fixed(), zeros=zeros) if self.dated else None


def finest_decimals(times: Iterable[Times], lengths: Iterable[Times]) -> int:
    """The most decimals at which any of the times, plus any of the lengths, can be held as ticks."""
    reach = sum(
        max((np.abs(one.values).max(initial=0) for one in kind), default=0) for kind in (times, lengths)
    )
    if reach > _MAX_TICKS:
        raise ValueError(f"Times and windows reach {reach:g}; the limit is {_MAX_TICKS:g}.")
    return math.floor(math.log10(_MAX_TICKS / max(reach, 1e-4)))


def read_times(
    cells: pd.Series, decimal: str | None = None, date_format: str | None = None, unit: str | None = None
) -> Times:
    """Numbers, dates or durations. Blank cells give NaN. A unit in the heading wins over `unit`."""
    unit = unit_of(str(cells.name)) or unit
    blank = cells.isna().to_numpy()
    if blank.any():
        return Times(np.where(blank, np.nan, 0.0))
    written = None
    if cells.dtype.kind not in "mM":
        if has_dates(cells) or _compact_dates(cells, date_format, unit):
            written, cells = cells, parse_dates(cells, date_format)
        elif cells.dtype.kind in "iuf":
            whole = None if cells.dtype.kind == "f" else pa.array(cells.to_numpy())
            return Times(cells.to_numpy(float), whole, unit=unit)
        else:
            return Times(*read_numbers(cells, decimal), unit=unit)
    try:
        index = pd.DatetimeIndex(cells) if cells.dtype.kind == "M" else pd.TimedeltaIndex(cells)
        nanoseconds = index.as_unit("ns").asi8
    except (pd.errors.OutOfBoundsDatetime, pd.errors.OutOfBoundsTimedelta):
        raise ValueError(f"The times in {cells.name!r} must be within the years 1678 to 2261.") from None
    seconds, zone = nanoseconds / 1e9, None
    if getattr(index, "tz", None) is not None:
        zone = (
            zones.named_zone(index.tz, seconds)
            if written is None
            else zones.written_zone(to_text(written), seconds)
        )
    return Times(seconds, None, nanoseconds, "s", cells.dtype.kind == "M", zone)


def _sample(cells: pd.Series) -> list[str]:
    """About ten cells from all over a column: enough for a majority despite a faulty row."""
    return [as_text(cell) for cell in cells.iloc[:: max(len(cells) // 9, 1)]]


def has_dates(cells: pd.Series) -> bool:
    sample = _sample(cells)
    return sum(bool(_DATE.search(cell)) for cell in sample) > len(sample) / 2


def _compact_dates(cells: pd.Series, date_format: str | None, unit: str | None) -> bool:
    """Whether the numbers are dates such as 20240131235959. No Unix time of our day has 12 or 14 digits."""
    heading, sample = str(cells.name), _sample(cells)
    if not sample or not all(re.fullmatch(COMPACT, cell) for cell in sample):
        return False
    if date_format or "date" in heading.casefold():
        return True
    if unit:
        return False
    if all(len(cell) > len("20240131") for cell in sample):
        return True
    raise ValueError(
        f"{place(cells, 0)}: {sample[0]!r} may be a date or a number. For dates give the `date_format` "
        "%Y%m%d; for numbers their `time_unit`, or a heading such as 'time (ms)'."
    )


def like_day_numbers(times: Times) -> bool:
    """A spreadsheet saves a date that has lost its format as days from 1900: 36,526 to 54,789 up to 2050."""
    return times.unit is None and bool(times.values.min() >= 36_526 and times.values.max() <= 54_789)


def has_decimal_commas(cells: pd.Series, decimal: str | None) -> bool:
    if decimal:
        return decimal == ","
    return cells.attrs.get("separator") == ";" or any(re.search(r"\d,\d+$", cell) for cell in _sample(cells))


def check_length(name: str, given: Any) -> None:
    """For a user who writes decimal commas, 2,5 may be one length or two."""
    if isinstance(given, str) and (both := re.fullmatch(r"(\d+),(\d+)([a-zA-Z ]*)", given.strip())):
        raise ValueError(
            f"Beside decimal commas, `{name}` {given!r} may be one number or two; write "
            f"'{both[1]}.{both[2]}{both[3]}' or '{both[1]} to {both[2]}{both[3]}'."
        )


def time_columns(table: pd.DataFrame, chosen: list[str], path: list[str]) -> list[str]:
    """Times of day go with the column of dates, unless that names the paths."""
    if len(chosen) != 1 or not any(re.match(r"\d?\d:\d\d", cell) for cell in _sample(table[chosen[0]])):
        return chosen
    found = named(table, "date") or ([] if path else _date_columns(table))
    return [name for name in found if name not in path + chosen] + chosen


def time_cells(table: pd.DataFrame, chosen: list[str]) -> pd.Series:
    """The chosen column, or a date and a time of day joined. A time that has its own date stays as it is."""
    *days, clock = (table[name] for name in chosen)
    if not days:
        return clock
    day, own = to_text(days[0]), to_text(clock)
    joined = pc.binary_join_element_wise(day, own, pa.scalar(" ", day.type))
    joined = pc.if_else(pc.match_substring_regex(own, r"^\d{4}-\d\d-"), own, joined)
    text = pd.Series(pd.array(joined, TEXT), clock.index, name=clock.name)
    text.attrs = clock.attrs
    return text


def _date_columns(table: pd.DataFrame) -> list[str]:
    """The column of several days, whatever it is called: without it they would lie on one another."""
    found = [
        str(name)
        for name, cells in table.items()
        if _DAY.fullmatch(as_text(cells.iloc[0])) and cells.nunique() > 1
    ]
    if len(found) > 1:
        raise ValueError(
            f"In {table.attrs['name']}, each of {listing(found)} could be the date of the times; "
            "call the right one date."
        )
    return found


def finite(times: Times, cells: pd.Series, owner: Any = lambda row: "") -> Times:
    """Refuse a blank, NaN or infinite time. `owner(position)` adds whose it is."""
    bad = ~np.isfinite(times.values)
    if bad.any():
        at = int(bad.argmax())
        value = "blank (NaN)" if pd.isna(cells.iloc[at]) else repr(shorten(str(cells.iloc[at])))
        raise ValueError(f"{place(cells, at)}{owner(at)}: the time is {value}; fill it in or remove the row.")
    return times


def _parts(lengths: str) -> list[str]:
    parts = re.split(r"\s*;\s*|,\s+|\s+to\s+|(?<=\d)\s+(?=[-+.\d])", lengths.strip("()[] "))
    if len(parts) == 1:
        return parts[0].split(",")
    return [part.replace(",", ".") for part in parts]  # Something else parts them, so commas are decimal.


def with_unit(lengths: str, unit: str) -> str:
    """A window or an end time that means the same beside events in any unit.

    >>> with_unit("-200,500", "ms"), with_unit("1D", "s")
    ('-200ms to 500ms', '1D')
    """

    def stated(part: str) -> str:
        try:
            return np.format_float_positional(float(part), trim="-") + unit
        except ValueError:
            return part

    return " to ".join(map(stated, _parts(lengths)))


def is_date(given: Any) -> bool:
    """Whether an option's value is meant as a date, and not as a length."""
    if isinstance(given, str):
        return bool(_DAY.match(given.strip()))
    return isinstance(given, datetime.date | np.datetime64)


def read_date(name: str, given: Any, zone: Calendar | None) -> float:
    """In seconds from 1970. A date with no zone of its own is on the wall clock of `zone`."""
    try:
        # Text must be in ISO form: other forms may have the day or the month first.
        date = pd.Timestamp(
            datetime.datetime.fromisoformat(given.strip()) if isinstance(given, str) else given
        )
        seconds = date.timestamp()
    except (TypeError, ValueError):
        raise ValueError(f"`{name}` must be a date such as 2016-06-10 08:30, not {given!r}.") from None
    if date.tz is None and zone is not None:
        return float(zones.first_shown(zone, np.array(seconds)))
    return seconds


def read_lengths(name: str, given: Any, events: Times) -> Times:
    """`window` or `end_time` in the events' unit, from one or several numbers or durations such as "1D"."""
    if isinstance(given, str):
        given = _parts(given)
    values = [_length(name, one, events) for one in np.ravel(np.array(given, dtype=object))]
    if not values or not np.isfinite(values).all():
        raise ValueError(f"`{name}` must be finite, not {given!r}.")
    return Times(np.array(values))


def _length(name: str, given: Any, events: Times) -> float:
    problem = f"`{name}` must be a number or a duration such as 30s, 15min, 6h or 1D, not {given!r}."
    if not isinstance(given, datetime.timedelta | np.timedelta64):
        try:
            return float(given)
        except (TypeError, ValueError):
            # To pandas "1m" and "1M" are both a minute, which not everyone means.
            if not isinstance(given, str) or re.search(r"(?i)\d\s*m$", given):
                raise ValueError(problem) from None
            given = re.sub(r"(?<=[\d ])[dwHS]\b", lambda letter: letter[0].swapcase(), given)
    try:
        seconds = pd.Timedelta(given) / pd.Timedelta(1, "s")
    except (ValueError, OverflowError):
        raise ValueError(problem) from None
    # Between 1973 and 2286, Unix times in seconds lie in this range, and those in smaller units do not.
    unix = len(events.values) and 1e8 < events.values.min() < 1e10
    if events.unit is None and not unix:
        raise ValueError(f"The times are numbers with no unit, so give `{name}` as a number in their unit.")
    return float(f"{seconds / SECONDS[events.unit or 's']:.15g}")
