"""A recording in time: the rate in its three parts over the events, and a forecast from any moment of it."""

import numpy as np
from bokeh import models

from hawkesviz.evaluation.timeline import Timeline, Window
from hawkesviz.model.causes import PARTS
from hawkesviz.plots import theme
from hawkesviz.plots.axes import (
    date_ticks,
    few_ticks,
    name_ticks,
    per,
    rate_unit,
    readable_unit,
    short,
    with_unit,
)
from hawkesviz.plots.network import LABEL_LENGTH
from hawkesviz.plots.raster import Raster

COLOURS = dict(zip(PARTS, (theme.TRUTH, theme.SHARED, theme.ACCENT), strict=True))
MARGIN = 0.012  # of the recording, at each end
STRIPS = 16  # A chosen row is tinted, over no more than this part of the height.


class Chronicle:
    """The wheel zooms both figures, and dragging moves them. Whoever watches `range` then draws anew."""

    def __init__(self, timeline: Timeline, name: str = "timeline") -> None:
        self.timeline, paths = timeline, timeline.paths
        self.whole = -MARGIN * timeline.length, (1 + MARGIN) * timeline.length
        start, end = timeline.to_axis(np.array(self.whole))
        self.range = models.Range1d(
            start, end, bounds=(start, end), min_interval=1e-12 * max(abs(start), end)
        )
        options = {"x_range": self.range, "lod_threshold": None, **theme.FILL}
        kind = "datetime" if timeline.dated else "linear"
        self.raster = Raster(f"{name} events", largest_dot=7, x_axis_type=kind, **options)
        self.rate = theme.figure(name=f"{name} rate", x_axis_type=kind, y_range=(0, 1), **options)
        self.rates = theme.source("x", *PARTS, name=f"{name} rates")
        self.rate.varea_stack(PARTS, x="x", source=self.rates, color=list(COLOURS.values()), alpha=0.85)
        self.rate.xaxis.visible = False
        few_ticks(self.rate).yaxis.ticker.desired_num_ticks = 3

        self.events = plot = self.raster.figure
        plot.name = f"{name} raster"
        self.counts = theme.source("image", "x", "y", "dw", "dh", name=f"{name} counts")
        self._shades = models.LinearColorMapper(theme.COUNTS, low=1e-30, high=1, low_color="#00000000")
        plot.image(source=self.counts, color_mapper=self._shades, level="underlay", global_alpha=0.8)
        self._rows, self._breaks = theme.source("y", name=f"{name} rows"), theme.source("x")
        plot.vspan(source=self._breaks, color=theme.INK, line_dash="dotted")
        strip = {"height": min(paths.n_components / STRIPS, 1), "left": start, "right": end, "line_width": 0}
        plot.hbar(source=self._rows, color=theme.CHOSEN, alpha=0.14, **strip)
        self.cascade = theme.source("x", "y", "x0", "y0", name=f"{name} cascade")
        self.parents = theme.source("x", "y", "x0", "y0", "width", name=f"{name} parents")
        chosen = {"color": theme.CHOSEN, "x1": "x", "y1": "y"}
        self._links = plot.segment(source=self.cascade, **chosen).glyph
        plot.segment(source=self.parents, line_width="width", alpha=0.6, **chosen)
        self._members = plot.scatter(source=self.cascade, color=theme.CHOSEN).glyph
        self._ring = theme.source("x", "y")
        plot.scatter(source=self._ring, size=18, fill_color=None, line_color=theme.CHOSEN, line_width=3)
        low, high = timeline.span
        if timeline.by_mark:
            plot.y_range.update(start=low - 0.04 * (high - low), end=high + 0.08 * (high - low))
            plot.yaxis.update(
                axis_label=theme.plain(short(paths.mark_name)), ticker=models.BasicTicker(desired_num_ticks=4)
            )
        else:
            plot.y_range.update(start=high, end=low)
            plot.yaxis.update(axis_label="", major_label_text_font_size="12px" if high < 12 else "10px")
            name_ticks(plot.yaxis[0], paths.components, LABEL_LENGTH)
        self._label_time()
        for one in self.rate, plot:
            zoom, pan = (
                models.WheelZoomTool(dimensions="width", speed=1 / 250),
                models.PanTool(dimensions="width"),
            )
            zoom.maintain_focus = False
            one.add_tools(zoom, pan)
            one.toolbar.update(active_scroll=zoom, active_drag=pan)
        rows = [(self.rate, 0, 0), (plot, 1, 0)]
        self.figure = models.GridPlot(
            children=rows, rows=["2fr", "5fr"], toolbar_location=None, sizing_mode="stretch_both"
        )

    def _label_time(self) -> None:
        axis, paths = self.events.xaxis[0], self.timeline.paths
        if self.timeline.dated:
            date_ticks(axis)
        else:
            laid = len(paths) > 1 and not self.timeline.unbroken
            axis.axis_label = with_unit("time, path after path" if laid else "time", paths.time_unit or "")
            axis.formatter.use_scientific = False
            axis.major_label_policy = models.NoOverlap(min_distance=8)

    @property
    def shown(self) -> tuple[float, float]:
        """The positions at the two ends of the axis."""
        return self.timeline.from_axis(self.range.start), self.timeline.from_axis(self.range.end)

    def look_at(self, start: float, end: float) -> None:
        ends = self.timeline.to_axis(np.clip([start, end], *self.whole))
        self.range.update(start=ends[0], end=ends[1])

    def draw(self, window: Window) -> None:
        timeline, events = self.timeline, window.events
        self._draw_rates(window)
        self._draw_counts(window)
        causes = events if window.in_bins else self._causes(events)
        triggered, size = timeline.attribution.triggered[events], timeline.paths.n_components
        self.raster.show_events(*self._points(events), *self._points(causes), triggered, size)
        self._members.size = self.raster.dot_size + 1
        self._breaks.data = {"x": timeline.to_axis(window.breaks)}

    def _draw_rates(self, window: Window) -> None:
        # The instant after a large event would flatten all else, so the axis ends just short of it.
        totals = np.r_[0, window.rates.sum(axis=0)]
        peak = totals.max() if window.in_bins else np.quantile(totals, 0.995)
        factor, unit = rate_unit(peak, self.timeline.paths.time_unit)
        parts = dict(zip(PARTS, (window.rates * factor).astype(np.float32), strict=True))
        self.rates.data = {"x": self.timeline.to_axis(window.positions), **parts}
        self.rate.y_range.end = 1.08 * peak * factor or 1
        self.rate.yaxis.axis_label = per(unit) if unit else "rate"

    def _draw_counts(self, window: Window) -> None:
        if not window.in_bins:
            self.counts.data = {column: [] for column in self.counts.data}
            return
        image, (low, high) = window.counts.astype(np.min_scalar_type(window.counts.max())), self.timeline.span
        left, right = self.timeline.to_axis(
            window.positions[0] + np.array([0, window.width * image.shape[1]])
        )
        self._shades.high = float(np.quantile(image[image > 0], 0.995)) if image.any() else 1
        self.counts.data = {
            "image": [image],
            "x": [left],
            "y": [low],
            "dw": [right - left],
            "dh": [high - low],
        }

    def mark_rows(self, components: list[int]) -> None:
        self._rows.data = {"y": components if self.timeline.paths.n_components > 1 else []}

    def choose(self, event: int, members: np.ndarray, parents: np.ndarray, chances: np.ndarray) -> None:
        """Ring an event, join it to its likely parents, and colour the `members` of its cascade."""
        columns = "x", "y", "x0", "y0"
        points = *self._points(members), *self._points(self._causes(members))
        self.cascade.data = dict(zip(columns, points, strict=True))
        self._links.line_alpha = float(np.clip(40 / len(members), 0.1, 0.9))
        points = *self._points(np.full(len(parents), event)), *self._points(parents)
        self.parents.data = dict(zip(columns, points, strict=True)) | {"width": 1 + 6 * chances}
        self._ring.data = dict(zip("xy", self._points(np.array([event])), strict=True))

    def _points(self, events: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.timeline.to_axis(self.timeline.positions[events]), self.timeline.heights[events]

    def _causes(self, events: np.ndarray) -> np.ndarray:
        """Each event's parent in its cascade, or itself if it is a root."""
        attribution = self.timeline.attribution
        return np.where(attribution.roots[events] == events, events, attribution.parents[events])

    def add_now(self) -> models.Span:
        """A line across both figures. The handle that is returned can be dragged, and the line follows."""
        looks = {"dimension": "height", "line_color": theme.CHOSEN}
        handle = models.Span(
            line_width=16, line_alpha=0.18, hover_line_alpha=0.4, editable=True, name="now", **looks
        )
        handle.update(hover_line_width=16, hover_line_color=theme.CHOSEN)
        line = models.Span(line_width=2, syncable=False, **looks)
        words = {"text_color": "white", "text_font_size": "13px", "text_font_style": "bold"}
        label = models.Label(
            x=0, y=0, y_units="screen", text="now", text_align="right", syncable=False, **words
        )
        label.update(x_offset=-9, y_offset=2, background_fill_color=theme.CHOSEN, padding=3, border_radius=4)
        for plot in self.rate, self.events:
            plot.add_layout(handle)
            plot.add_layout(line)
        self.rate.add_layout(label)
        handle.js_link("location", line, "location")
        handle.js_link("location", label, "x")
        self._now = handle, line, label
        return handle

    def move_now(self, position: float) -> None:
        handle, line, label = self._now
        line.location = label.x = handle.location = float(self.timeline.to_axis(position))


class Fan:
    """The events that are expected from now on, added up, against those that really came."""

    def __init__(self) -> None:
        self.plot = plot = few_ticks(theme.figure("time from now", "events so far", **theme.FILL))
        plot.x_range.range_padding, plot.y_range.start = 0, 0
        bands = "lower", "upper", "lower quartile", "upper quartile"
        self.source = theme.source("lag", "mean", "plain", *bands, name="fan")
        self.real = theme.source("lag", "count", name="followed")
        for low, high in bands[:2], bands[2:]:
            plot.varea("lag", low, high, source=self.source, color=theme.ACCENT, alpha=0.22)
        plot.line("lag", "plain", source=self.source, color=theme.TRUTH, line_width=2.5, line_dash="dashed")
        mean = plot.line("lag", "mean", source=self.source, color=theme.ACCENT, line_width=2.5)
        plot.step("lag", "count", source=self.real, mode="after", color=theme.CHOSEN, line_width=2.5)
        tips = [("after", "@lag"), ("mean", "@mean{0.0}"), ("90% interval", "@lower to @upper")]
        plot.add_tools(models.HoverTool(renderers=[mean], tooltips=tips, mode="vline"))

    def draw(
        self, lags: np.ndarray, lines: dict[str, np.ndarray], real: np.ndarray, known: float, unit: str | None
    ) -> None:
        """`real` has the lags of the events that followed, which are `known` up to that lag."""
        factor, shown = readable_unit(lags[-1], unit)
        self.plot.xaxis.axis_label = with_unit("time from now", shown)
        self.source.data = {"lag": lags * factor, **lines}
        steps = np.r_[0, real[:: 1 + len(real) // 1000], known] if known else np.empty(0)
        self.real.data = {"lag": steps * factor, "count": np.searchsorted(real, steps, side="right")}
