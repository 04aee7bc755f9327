"""HoloViews elements in the page's looks."""

from collections.abc import Callable
from typing import Any

from bokeh.document import Document
from holoviews.plotting.bokeh import BokehRenderer

from hawkesviz.plots import theme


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
