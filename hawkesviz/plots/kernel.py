"""One edge's effect against the lag, with a band and its delay."""

import numpy as np
from bokeh import models

from hawkesviz.evaluation.answers import duration
from hawkesviz.events.clocks import SECONDS
from hawkesviz.model.kernels import Terms
from hawkesviz.plots import theme
from hawkesviz.plots.axes import few_ticks, per, readable_unit, with_unit

POINTS = 200
SHOWN = 0.99  # of the effect, by its size
WIDE = 50  # If the last lag is over this many delays, the first half of the effect would take a few pixels.


class Kernel:
    """The area under the curve is the edge's weight, also where a long tail needs a logarithmic axis."""

    def __init__(self) -> None:
        self.source = theme.source("x", "lag", "effect", "lower", "upper", name="kernel")
        self.plot = plot = few_ticks(theme.figure("lag", "extra events", name="kernel figure", **theme.FILL))
        plot.x_range.range_padding = 0
        plot.line("x", 0, source=self.source, color=theme.TRUTH)
        self._band = plot.varea("x", "lower", "upper", source=self.source, alpha=0.3).glyph
        line = plot.line("x", "effect", source=self.source, line_width=2.5)
        self._line = line.glyph
        self._delay = models.Span(dimension="height", line_color=theme.INK, line_dash="dashed", line_width=2)
        plot.add_layout(self._delay)
        tips = [("lag", "@lag"), ("effect", "@effect")]
        plot.add_tools(models.HoverTool(renderers=[line], tooltips=tips, mode="vline"))
        self._even = plot.xaxis[0].ticker

    def draw(self, terms: Terms, interval: tuple[float, float] | None, unit: str | None) -> None:
        """The band is the curve, scaled to each end of the weight's `interval`."""
        lags = terms.lags()
        passed = terms.masses(lags) @ np.abs(terms.weights) / np.abs(terms.weights).sum()
        first, last = np.interp([1 - SHOWN, SHOWN], passed, lags)
        delay, axis = terms.median_lag(), self.plot.xaxis[0]
        if last > WIDE * delay:
            lags = np.geomspace(first, last, POINTS)
            factor, x, self._delay.location = 1.0, np.log10(lags), np.log10(delay)
            effect = terms.kernel(lags) * lags * np.log(10)
            marks = {round(np.log10(lag), 6): duration(lag, unit) for lag in _round_lags(first, last, unit)}
            axis.update(ticker=list(marks), major_label_overrides=marks, axis_label="lag, on a log scale")
            self.plot.yaxis.axis_label = "events per tenfold lag"
        else:
            lags, (factor, shown) = np.linspace(0, last, POINTS), readable_unit(last, unit)
            x, effect, self._delay.location = lags * factor, terms.kernel(lags) / factor, delay * factor
            axis.update(ticker=self._even, major_label_overrides={})
            axis.axis_label = with_unit("lag after a source event", shown)
            self.plot.yaxis.axis_label = f"events {per(shown)}"
        weight = terms.weights.sum()
        lower, upper = np.outer(np.divide(interval or (weight, weight), weight), effect)
        self.source.data = {"x": x, "lag": lags * factor, "effect": effect, "lower": lower, "upper": upper}
        self._band.fill_color = self._line.line_color = theme.ACCENT if weight > 0 else theme.MISSED

    def clear(self) -> None:
        self.source.data = {column: [] for column in self.source.data}
        self._delay.location = None


def _round_lags(first: float, last: float, unit: str | None) -> np.ndarray:
    """About four lags to mark: a second, a minute, an hour and their like, or else powers of ten."""
    lags = 10.0 ** np.arange(np.ceil(np.log10(first)), np.log10(last))
    if unit in SECONDS:
        named = np.array([*SECONDS.values(), 30 * SECONDS["d"], 1000 * SECONDS["d"]]) / SECONDS[unit]
        named = named[(first <= named) & (named <= last)]
        lags = named if len(named) > 1 else lags
    return lags[:: 1 + len(lags) // 6]
