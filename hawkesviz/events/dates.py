"""Dates and times of day, as people write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hawkesviz.tables.cells import place, shorten, to_text

_STAMP = (
    r"(?i)^(?P<day>.*?)[ T,]*(?:(?P<hour>\d{1,5}):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d|60)(?:[.,](?P<fraction>\d{1,9})\d*)?)?[ \x{202f}]?(?P<half>[AP]M)?"
    r" ?(?P<zone>Z|UTC|GMT|[+-][01]\d(?::?[0-5]\d)?)?)?$"
)
COMPACT = (
    r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])"
    r"(?:[T_ -]?([01]\d|2[0-3])([0-5]\d)(?:([0-5]\d)(?:[.,]?(\d{3}|\d{6})|[.,](\d+))?)?(Z?))?"
)  # as in 20240131, 20240131235959 and 20240131T235959.5Z
_ISO_DAY = r"\d{4}-\d\d-\d\d"
# Dashes stand for whatever separates the parts.
_DAYS = (
    *("%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d"),
    *("%d-%b-%Y", "%b-%d-%Y", "%d-%B-%Y", "%B-%d-%Y", "%d-%b-%y", "%Y%m%d"),
)


def parse_dates(cells: pd.Series, date_format: str | None) -> pd.Series:
    """Text as dates, or as durations if it has no day. Dates with offsets are given in UTC."""
    text = to_text(cells)
    if re.sub(r"%[HMSf]|[T_ .Z-]", "", date_format or "%Y%m%d") == "%Y%m%d" and re.fullmatch(
        COMPACT, text[0].as_py()
    ):
        text, date_format = _punctuated(text), None
    if date_format and re.search("%[HIMXc]", date_format):
        dates = pd.to_datetime(text.to_pandas(), format=date_format, errors="coerce", utc="%z" in date_format)
        _refuse(cells, dates.isna(), f"does not fit the `date_format` {date_format!r}")
        return dates if re.search("%[djxc]", date_format) else dates - dates.dt.normalize()
    if not (date_format or "").startswith("%Y"):  # The user may mean year, day, month, which looks like ISO.
        for zone in (None, "UTC"):
            try:
                pc.cast(text[:100], pa.timestamp("ns", zone))  # Failing on all rows would be slow.
                return pc.cast(text, pa.timestamp("ns", zone)).to_pandas()
            except pa.ArrowInvalid:
                continue
    return _from_parts(cells, pc.extract_regex(text, _STAMP), date_format)


def _punctuated(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Compact dates in the usual ISO form, with the parts that they lack left out."""
    text = pc.replace_substring_regex(text, f"^{COMPACT}$", r"\1-\2-\3T\4:\5:\6.\7\8\9")
    return pc.replace_substring_regex(text, r"T?:*\.(Z?)$", r"\1")


def _refuse(cells: pd.Series, bad: np.ndarray | pd.Series, cause: str) -> None:
    if bad.any():
        at = int(bad.argmax())
        raise ValueError(f"{place(cells, at)}: {shorten(str(cells.iloc[at]))!r} {cause}.")


def _from_parts(cells: pd.Series, parts: pa.ChunkedArray, date_format: str | None) -> pd.Series:
    def part(name: str) -> pd.Series:
        return pc.struct_field(parts, name).to_pandas().fillna("")

    def number(digits: pd.Series) -> np.ndarray:
        return pc.cast(pa.array("0" + digits), pa.int64()).to_numpy()

    _refuse(cells, parts.is_null().to_numpy(), "is neither a number nor a date")
    day, hour, half = part("day"), number(part("hour")), part("half").str.upper()
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "PM"))
    seconds = hour * 3600 + number(part("minute")) * 60 + number(part("second"))
    clock = pd.Series(pd.to_timedelta(seconds * 10**9 + number(part("fraction").str.ljust(9, "0")), "ns"))
    if day.str.fullmatch(r"(\d{1,4} days?)?").all():
        unclear = (part("second") == "") & (half == "") & (day == "")
        _refuse(
            cells, unclear, "may be hours or minutes; write h:mm:ss, or give a `date_format` such as %H:%M"
        )
        return clock + pd.to_timedelta(number(day.str.replace(r"\D", "", regex=True)), "D")
    _refuse(cells, hour > 24, "is not a time of day")
    days, form = _days(cells, day, date_format and date_format.removesuffix(" UTC"))
    dates, in_utc = days.to_numpy() + clock, ["UTC", "GMT"]
    if (date_format or "").endswith(" UTC"):
        in_utc.append("")
    codes, zones = pd.factorize(part("zone").str.upper().replace(in_utc, "Z"))
    if list(zones) == [""]:
        return dates
    if (bare := zones[codes] == "").any():
        cure = (
            f"unlike other rows; write them alike or, if all are in UTC, give the `date_format` '{form} UTC'"
        )
        if bare.mean() > 0.5:
            _refuse(cells, ~bare, f"has a time zone, {cure}")
        _refuse(cells, bare, f"has no time zone, {cure}")
    offsets = pd.to_timedelta([pd.Timestamp(f"2000-01-01T00:00{zone}").utcoffset() for zone in zones])[codes]
    return (dates - offsets).dt.tz_localize("UTC")


def _days(cells: pd.Series, day: pd.Series, date_format: str | None) -> tuple[pd.DatetimeIndex, str]:
    """The one reading that fits all days, and its format. An ISO date among others reads only one way."""
    codes, distinct = pd.factorize(day)
    iso = pd.to_datetime(distinct.where(distinct.str.fullmatch(_ISO_DAY)), format="%Y-%m-%d", errors="coerce")
    example = distinct[iso.isna().argmax()]
    formats = [date_format] if date_format else list(_DAYS)
    if not date_format:
        # Nobody writes the month first with dots, nor a short year first without dashes.
        formats = [form for form in formats if not ("." in example and form.startswith("%m"))]
        formats = [form for form in formats if "-" in example or not form.startswith("%y")]
    dashed = distinct.str.replace(r"[-/., ]+", "-", regex=True)
    readings = {
        form: pd.to_datetime(dashed, format=re.sub(r"[-/., ]+", "-", form), errors="coerce")
        for form in formats
    }
    readings = {form: reading.where(reading.notna(), iso) for form, reading in readings.items()}
    best = min(readings, key=lambda form: readings[form].isna()[codes].sum())
    cause = "is neither a number nor a date like the others; `date_format` can say how dates are written"
    _refuse(cells, readings[best].isna()[codes], cause)
    _refuse(
        cells, ~readings[best].year.isin(range(1678, 2262))[codes], "is not within the years 1678 to 2261"
    )
    mark = re.sub(r"\w", "", example)[:1]
    for form, reading in readings.items():
        if not reading.hasnans and not reading.equals(readings[best]):
            first, second = (name.replace("-", mark) for name in (best, form))
            cause = f"may have the day or the month first; give the `date_format`, {first} or {second}"
            _refuse(cells, (reading != readings[best])[codes], cause)
    return readings[best].as_unit("ns")[codes], best.replace("-", mark)
