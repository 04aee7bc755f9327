"""One meaning for each colour, and figures that read well on light and dark pages.

Colours are mid-tones from the colour-blind-safe sets of Okabe and Ito and of Paul Tol. Backgrounds are
transparent; the page recolours axes, titles and the words that are tagged "ink" to suit its theme.
"""

from typing import Any

from bokeh.models import ColumnDataSource, Plot, Text
from bokeh.plotting import figure as bokeh_figure

ACCENT = "#2b7bd6"  # excitation: edges, their weights, intensities; and any lone estimate
TRUTH = "#8a8f98"  # the truth, an optimum or any other reference
FALSE = "#d55e00"  # a false edge; more widely, a misfit
MISSED = "#e69f00"  # a missed edge; also inhibition, and the negative side of a signed scale
SHARED = "#44aa99"  # shared activity
CHOSEN = "#d0369d"  # whatever the visitor has selected
METHODS = {
    "Bayes": TRUTH,
    "OES": "#b8a965",
    "PI": "#56b4e9",
    "ERMLR": "#cc79a7",
    "Recommended": "#009e73",
}
CLASSES = ("#8a6fdf", "#44aa99", "#cc6677", "#999933", "#aa4499", "#6699cc", "#a6761d", "#228833")
DASHES = ("solid", "dashed", "dotted", "dashdot")  # so that lines differ by more than colour
INK = "#78818d"  # words and thin marks inside a figure, dark enough for white and light enough for black
EMPTY = "#88888814"  # a cell with no edge


def _ramp(colour: str, low: float, count: int) -> list[str]:
    return [f"{colour}{round(255 * (low + (1 - low) * (i / (count - 1)) ** 0.7)):02x}" for i in range(count)]


# Opacity carries the size, so that zero is the page's own colour in either theme.
WEIGHTS = _ramp(ACCENT, 0.18, 32)
COUNTS = _ramp(INK, 0.12, 32)  # numbers of events, whatever their causes
SIGNED = _ramp(MISSED, 0, 32)[:0:-1] + _ramp(ACCENT, 0, 32)
# For a network, where the faintest edge must still differ from none.
EDGES = [*_ramp(MISSED, 0.18, 255)[::-1], EMPTY, *_ramp(ACCENT, 0.18, 255)]
# For figures whose card or page gives them their size.
FILL: dict[str, Any] = {"sizing_mode": "stretch_both", "height": None}


def plain(text: Any) -> str:
    """Users' text for a title or a tick, where Bokeh would read $$…$$, \\[…\\] or \\(…\\) as mathematics."""
    return str(text).replace("$", "$\u200b").replace("\\", "\\\u200b")


def style(plot: Plot) -> Plot:
    plot.update(background_fill_alpha=0, border_fill_alpha=0, outline_line_color=None)
    plot.toolbar.logo = None
    for axis in plot.axis:
        axis.update(axis_label_text_font_style="normal", minor_tick_line_color=None)
        axis.update(major_tick_in=0, major_tick_out=2, minor_tick_out=0, major_label_standoff=3)
    # The page restyles these in the browser, which would report every property back to the server.
    for part in plot, plot.toolbar, plot.title, *plot.axis, *plot.grid:
        if part is not None:
            part.syncable = False
    for renderer in plot.renderers:
        glyph = getattr(renderer, "glyph", None)  # A graph has none.
        if isinstance(glyph, Text):  # No one grey is clear on white and on black.
            glyph.update(tags=["ink"], syncable=False)
    return plot


def source(*columns: str, name: str | None = None) -> ColumnDataSource:
    """Empty columns, to be filled as results come."""
    return ColumnDataSource({column: [] for column in columns}, name=name)


def hook(plot: Any, _element: Any) -> None:
    """The same look for HoloViews: `.opts(hooks=[theme.hook])`."""
    style(plot.state)


def figure(x_label: str = "", y_label: str = "", **options: Any) -> Any:
    """A Bokeh figure without tools that fills the width that it is given."""
    defaults = {"tools": "", "toolbar_location": None, "sizing_mode": "stretch_width", "height": 260}
    return style(bokeh_figure(x_axis_label=x_label, y_axis_label=y_label, **defaults | options))
