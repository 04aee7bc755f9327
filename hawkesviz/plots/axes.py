"""What axes share: short numbers, users' names, and units of time."""

from collections.abc import Iterable
from typing import Any

from bokeh import models

from hawkesviz.events.clocks import SECONDS

NAME_LENGTH = 16  # characters beside an axis; a hover has the whole name
SHORT = """const value = Number(tick.toPrecision(12)), size = Math.abs(value)
return (size >= 1e6 || size > 0 && size < 0.001 ? value.toExponential() : `${value}`).replaceAll("-", "−")"""
DATES = {
    "microseconds": "%T.%f",
    "milliseconds": "%T.%3N",
    "seconds": "%T",
    "minsec": "%T",
    "minutes": "%R",
    "hourmin": "%R",
    "hours": "%R",
    "days": "%e %b",
    "months": "%b %Y",
}


def few_ticks(plot: Any) -> Any:
    for axis in plot.axis:
        axis.ticker.desired_num_ticks = 4
        axis.formatter = models.CustomJSTickFormatter(code=SHORT)
    return plot


def date_ticks(axis: Any) -> None:
    """For a datetime axis. The first tick also has the day or the year that the others leave out."""
    context = dict.fromkeys(DATES, "%e %b %Y") | {"days": "%Y", "months": "", "years": ""}
    axis.formatter = models.DatetimeTickFormatter(
        **DATES, context=models.DatetimeTickFormatter(**context), context_which="start"
    )
    axis.axis_label = ""


def short(name: str, length: int = NAME_LENGTH) -> str:
    """Long names often differ only at their ends, so the middle goes."""
    return name if len(name) <= length else f"{name[: length // 2]}…{name[1 - length // 2 :]}"


def name_ticks(axis: Any, names: Iterable[Any], length: int = NAME_LENGTH) -> None:
    """Put `names` at 0, 1, 2, …: all that fit, and more as one zooms in."""
    labels = [short(str(name), length) for name in names]
    axis.ticker = models.FixedTicker(ticks=list(range(len(labels))))
    axis.formatter = models.CustomJSTickFormatter(args={"labels": labels}, code="return labels[tick]")
    axis.major_label_policy = models.NoOverlap(min_distance=0)
    axis.major_tick_in = axis.major_tick_out = 0


def readable_unit(length: float, unit: str | None) -> tuple[float, str]:
    """The unit in which `length` is a handy number, and what to multiply by to get there.

    >>> readable_unit(7200, "s")[1], readable_unit(7200, None)
    ('h', (1.0, ''))
    """
    if unit not in SECONDS:
        return 1.0, unit or ""
    fitting = [name for name, size in SECONDS.items() if length * SECONDS[unit] >= 2 * size]
    best = max(fitting, key=SECONDS.__getitem__, default=unit)
    return SECONDS[unit] / SECONDS[best], best


def rate_unit(rate: float, unit: str | None) -> tuple[float, str]:
    """The shortest unit of time that holds an event at this `rate`, and what to multiply rates by.

    >>> rate_unit(0.02, "s")
    (60.0, 'min')
    """
    if unit not in SECONDS:
        return 1.0, ""
    best = next((name for name, size in SECONDS.items() if rate * size >= SECONDS[unit]), "d")
    return SECONDS[best] / SECONDS[unit], best


def with_unit(label: str, unit: str) -> str:
    return f"{label} ({'days' if unit == 'd' else unit})" if unit else label


def per(unit: str) -> str:
    return "per " + {"": "unit of time", "d": "day", "h": "hour"}.get(unit, unit)
