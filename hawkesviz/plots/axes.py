"""What axes share: short numbers, users' names, and units of time."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from bokeh import models

from hawkesviz.events.clocks import SECONDS

NAME_LENGTH = 16  # characters beside an axis; a hover has the whole name
NAMES = 24  # about the most along an axis. The browser measures each at every paint, even if it is hidden.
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
    axis.update(axis_label="", major_label_policy=models.NoOverlap(min_distance=8), major_label_standoff=7)


def short(name: str, length: int = NAME_LENGTH) -> str:
    """Long names often differ only at their ends, so the middle goes."""
    return name if len(name) <= length else f"{name[: length // 2]}…{name[1 - length // 2 :]}"


def abbreviations(names: Sequence[str], length: int = NAME_LENGTH) -> list[str]:
    """A long name loses the words that all names have, and then the ends of its other words. Numbers stay.

    >>> abbreviations(["North pumping station 12, low pressure", "South pumping station 3, leak"], 13)
    ['Nort12LowPres', 'South 3 leak']
    """
    words = [re.findall(r"\d+|[^\W\d_]+", name) for name in names]
    common = set(words[0]).intersection(*words)

    def abbreviated(name: str, own: list[str]) -> str:
        own = [word for word in own if word not in common]
        if len(name) <= length or not own:
            return short(name, length)
        if len(text := " ".join(own)) <= length or len(own) == 1:
            return short(text, length)
        for letters in range(length, 0, -1):
            text = "".join(word if word.isdigit() else word[0].upper() + word[1:letters] for word in own)
            if len(text) <= length:
                break
        return short(text, length)

    return [abbreviated(name, own) for name, own in zip(names, words, strict=True)]


def name_ticks(axis: Any, names: Iterable[Any], length: int = NAME_LENGTH) -> None:
    """Put `names` at 0, 1, 2, …: all that fit, and more as one zooms in."""
    labels = abbreviations([str(name) for name in names], length)
    axis.ticker = models.BasicTicker(min_interval=1, desired_num_ticks=NAMES, num_minor_ticks=0)
    axis.formatter = models.CustomJSTickFormatter(args={"labels": labels}, code="return labels[tick] ?? ''")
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
