"""What the figures of a user's own data share: HoloViews options, named axes, units of time."""

from collections.abc import Callable, Iterable
from typing import Any

from bokeh import models
from bokeh.document import Document
from holoviews.plotting.bokeh import BokehRenderer

from hawkesviz.events.paths import SECONDS
from hawkesviz.plots import theme

NAME_LENGTH = 28  # characters beside an axis; a hover has the whole name


def styled(element: Any, **options: Any) -> Any:
    return element.opts(backend="bokeh", **options)


def framed(element: Any, adjust: Callable[[Any], None] | None = None, **options: Any) -> Any:
    """`element` as a whole figure that fills its width. `adjust` gets the Bokeh figure."""
    hooks = [theme.hook, *([lambda plot, _: adjust(plot.state)] if adjust else [])]
    defaults = {
        "responsive": True,
        "height": 280,
        "toolbar": None,
        "show_legend": False,
        "shared_axes": False,
    }
    return styled(element, hooks=hooks, title="", active_tools=[], **defaults | options)


def to_bokeh(element: Any, name: str) -> Any:
    # In its default mode HoloViews ties the plot, and so the user's data, to a document that never ends.
    figure = BokehRenderer.instance(mode="server").get_plot(element, doc=Document()).state
    # The page repaints every figure when its layout changes, which is slow for WebGL on a modest machine.
    figure.update(name=name, output_backend="canvas")
    return figure


def short(name: str, length: int = NAME_LENGTH) -> str:
    """Long names often differ only at their ends, so the middle goes."""
    return name if len(name) <= length else f"{name[: length // 2]}…{name[1 - length // 2 :]}"


def name_ticks(axis: Any, names: Iterable[Any]) -> None:
    """Put `names` at 0, 1, 2, …: all that fit, and more as one zooms in."""
    labels = [short(str(name)) for name in names]
    axis.ticker = models.FixedTicker(ticks=list(range(len(labels))))
    axis.formatter = models.CustomJSTickFormatter(args={"labels": labels}, code="return labels[tick]")
    axis.major_label_policy = models.NoOverlap(min_distance=0)
    axis.major_tick_in = axis.major_tick_out = 0


def readable_unit(length: float, unit: str | None) -> tuple[float, str]:
    """The unit in which `length` is a handy number, and what to multiply by to get there.

    >>> readable_unit(7200, "s")[1], readable_unit(7200, None)
    ('h', (1.0, 'time units'))
    """
    if unit not in SECONDS:
        return 1.0, unit or "time units"
    fitting = [name for name, size in SECONDS.items() if length * SECONDS[unit] >= 2 * size]
    best = max(fitting, key=SECONDS.__getitem__, default=unit)
    return SECONDS[unit] / SECONDS[best], best
