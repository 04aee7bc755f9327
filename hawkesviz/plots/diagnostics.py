"""Figures of the background, and of how well a fitted model describes and classifies the data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from bokeh import models

from hawkesviz.evaluation.goodness import Goodness
from hawkesviz.events.moments import shown
from hawkesviz.events.paths import Paths
from hawkesviz.model.gains import place_factors
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.timetable import Timetable, knot_values
from hawkesviz.plots import theme
from hawkesviz.plots.axes import date_ticks, name_ticks, per, rate_unit, readable_unit, with_unit

QQ_REACH = 5.0  # Of exponential gaps, 99.3% are shorter than this.
MOST_WRITTEN = 15  # classes; beyond that a cell of the confusion matrix is too small for its number


def class_style(index: int) -> tuple[str, str]:
    """The colour and the dashes of a class's line."""
    turn = index // len(theme.CLASSES)
    return theme.CLASSES[index % len(theme.CLASSES)], theme.DASHES[(index + turn) % len(theme.DASHES)]


def time_course(
    fitted: Mapping[str, HawkesModel], path: Paths, component: int | None = None, dated: bool = False
) -> Any:
    """Each class's background rate along one path, with its rhythms and drift: of a component, or of all."""
    factor, unit = readable_unit(path.end_times[0], path.time_unit)
    curves = []
    for index, (name, model) in enumerate(fitted.items()):
        background = model.process.background
        timetable = Timetable(path, background)
        factors = place_factors(timetable, knot_values(background, model.n_components))
        rates = (factors[timetable.nodes.places] * model.baseline).T
        rates = rates.sum(axis=0) if component is None else rates[component]
        style = class_style(index) if len(fitted) > 1 else (theme.ACCENT, "solid")
        times = timetable.nodes.times * factor
        if dated:  # An axis holds dates as milliseconds from 1970.
            dates = shown(path, np.zeros(len(times), int), timetable.nodes.times)
            times = dates.as_unit("ms").asi8.astype(float)
        curves.append((times, rates, name, *style))
    names = "time", "rate", "name", "colour", "dash"
    columns = dict(zip(names, map(list, zip(*curves, strict=True)), strict=True))
    peak = max(rates.max() for rates in columns["rate"])
    scale, per_unit = rate_unit(peak, path.time_unit)
    columns["rate"] = [scale * rates for rates in columns["rate"]]
    source, top = models.ColumnDataSource(columns, name="background"), 1.1 * scale * peak or 1
    labels = with_unit("time since the path's start", unit), f"events {per(per_unit)}"
    plot = theme.figure(
        *labels, x_axis_type="datetime" if dated else "linear", y_range=(0, top), **theme.FILL
    )
    plot.x_range.range_padding = 0
    plot.multi_line("time", "rate", source=source, color="colour", line_dash="dash", line_width=2.5)
    tips = [("class", "@name")] if len(fitted) > 1 else []
    hover = models.HoverTool(tooltips=[*tips, ("time", "$snap_x"), ("rate", "$snap_y")])
    if dated:
        date_ticks(plot.xaxis[0])
        tips += [("date", "$snap_x{%F %R}"), ("rate", "$snap_y")]
        hover.update(tooltips=tips, formatters={"$snap_x": "datetime"})
    plot.add_tools(hover)
    return plot


def confusion(counts: pd.DataFrame) -> Any:
    """Numbers of paths, a row a true class and a column a predicted one, shaded by their share of the row."""
    names, size = np.array([str(label) for label in counts.index], dtype=object), len(counts)
    rows, columns = np.indices(counts.shape).reshape(2, -1)
    paths = counts.to_numpy().ravel()
    shares = paths / counts.sum(axis=1).to_numpy()[rows]
    cells = {
        "x": columns,
        "y": rows,
        "true": names[rows].tolist(),
        "predicted": names[columns].tolist(),
        "paths": paths,
        "share": shares,
        "colour": np.where(rows == columns, theme.ACCENT, theme.FALSE).tolist(),
        "alpha": np.where(paths > 0, 0.12 + 0.7 * shares, 0),
        "text": [str(count) if count and size <= MOST_WRITTEN else "" for count in paths],
    }
    source = models.ColumnDataSource(cells, name="confusion")
    ranges = {"x_range": (-0.5, size - 0.5), "y_range": (size - 0.5, -0.5)}
    plot = theme.figure("predicted", "true", **ranges, **theme.FILL)
    plot.grid.visible = False
    shaded = plot.rect(
        "x", "y", 0.96, 0.96, source=source, fill_color="colour", fill_alpha="alpha", line_color=theme.EMPTY
    )
    words = {"text_font_size": "13px", "text_font_style": "bold", "text_baseline": "middle"}
    plot.text(source=source, color=theme.INK, text_align="center", **words)
    tips = [("true", "@true"), ("predicted", "@predicted"), ("paths", "@paths (@share{0%})")]
    plot.add_tools(models.HoverTool(renderers=[shaded], tooltips=tips))
    for axis in plot.axis:
        name_ticks(axis, names)
    if max(map(len, names)) * size > 40:  # the letters that fit across
        plot.xaxis.major_label_orientation = 0.5 if size <= 5 else "vertical"
    return theme.style(plot)


def qq(goodness: Goodness, component: str | None = None) -> Any:
    """Rescaled gaps against what the model expects: all together, each component faintly, and one boldly."""
    ranges = {"x_range": (0, QQ_REACH), "y_range": (0, 1.5 * QQ_REACH)}
    plot = theme.figure("gaps that the model expects", "gaps in the data", **ranges, **theme.FILL)

    def lines(names: list[Any], points: int, **style: Any) -> Any:
        curves = [np.array(goodness.quantiles(name, points), np.float32) for name in names]
        expected, observed = ([curve[row, curve[0] <= QQ_REACH] for curve in curves] for row in (0, 1))
        columns = {"xs": expected, "ys": observed, "name": [name or "all together" for name in names]}
        return plot.multi_line(source=models.ColumnDataSource(columns), **style)

    each = lines(list(goodness.component_residuals), 100, color=theme.TRUTH, alpha=0.35)
    plot.line([0, QQ_REACH], [0, QQ_REACH], color=theme.INK, line_width=2, line_dash="dashed")
    lines([None], 400, color=theme.ACCENT, line_width=3.5).data_source.name = "qq"
    if component is not None:
        lines([component], 400, color=theme.CHOSEN, line_width=3).data_source.name = "chosen qq"
    plot.add_tools(models.HoverTool(renderers=[each], tooltips=[("component", "@name")]))
    return plot
