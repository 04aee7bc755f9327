"""HoloViews figures of the data, and of how well a fitted model describes and classifies them."""

from collections.abc import Mapping
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh import models

from hawkesviz.evaluation.goodness import Goodness
from hawkesviz.events.paths import Paths
from hawkesviz.model.gains import place_factors
from hawkesviz.model.hawkes import HawkesModel
from hawkesviz.model.timetable import Timetable, knot_values
from hawkesviz.plots import theme
from hawkesviz.plots.elements import framed, name_ticks, readable_unit, styled

RASTER_EVENTS = 5000
QQ_REACH = 5.0  # Of exponential gaps, 99.3% are shorter than this.


def raster(path: Paths) -> Any:
    """The first `RASTER_EVENTS` events of one path: a row a component, a tick an event."""
    times, kinds = path.times[:RASTER_EVENTS], path.kinds[:RASTER_EVENTS]
    end = path.end_times[0] if path.n_events <= RASTER_EVENTS else times[-1] or path.end_times[0]
    factor, unit = readable_unit(end, path.time_unit)
    size, names = path.n_components, np.array(path.components, dtype=object)
    height = int(np.clip(65 + 15 * size, 210, 305))
    ticks = styled(
        hv.Scatter((times * factor, kinds, names[kinds]), "time", ["row", "component"]),
        marker="dash",
        angle=90,
        size=float(np.clip(0.8 * (height - 60) / size, 5, 12)),
        line_width=1.4,
        color=theme.ACCENT,
        hover_tooltips=[("component", "@component"), ("time", "@time")],
    )
    return framed(
        ticks,
        lambda plot: name_ticks(plot.yaxis[0], names),
        height=height,
        xlim=(-0.01 * end * factor, 1.01 * end * factor),
        ylim=(-0.5, size - 0.5),
        invert_yaxis=True,
        xlabel=f"time since the path's start ({unit})",
        ylabel="",
    )


def class_style(index: int) -> tuple[str, str]:
    """The colour and the dashes of a class's line."""
    turn = index // len(theme.CLASSES)
    return theme.CLASSES[index % len(theme.CLASSES)], theme.DASHES[(index + turn) % len(theme.DASHES)]


def time_course(fitted: Mapping[str, HawkesModel], path: Paths, component: int | None = None) -> Any:
    """Each class's background rate along one path, with its rhythms and drift: of a component, or of all."""
    factor, unit = readable_unit(path.end_times[0], path.time_unit)
    curves, top = [], 0.0
    for index, (name, model) in enumerate(fitted.items()):
        background = model.process.background
        timetable = Timetable(path, background)
        factors = place_factors(timetable, knot_values(background, model.n_components))
        times, rates = timetable.nodes.times, (factors[timetable.nodes.places] * model.baseline).T / factor
        rates = rates.sum(axis=0) if component is None else rates[component]
        table = pd.DataFrame({"time": times * factor, "rate": rates, "name": name})
        colour, dashes = class_style(index) if len(fitted) > 1 else (theme.ACCENT, "solid")
        tips = [("class", "@name")] * (len(fitted) > 1) + [("time", "@time"), ("rate", "@rate")]
        options = {"color": colour, "line_dash": dashes, "line_width": 2.5, "hover_tooltips": tips}
        curves.append(styled(hv.Curve(table, "time", ["rate", "name"]), **options))
        top = max(top, rates.max())
    return framed(
        hv.Overlay(curves),
        height=240,
        ylim=(0, 1.1 * top or 1),
        xlabel=f"time since the path's start ({unit})",
        ylabel=f"events per {unit.removesuffix('s') if len(unit) > 2 else unit}",
    )


def errors(scores: pd.DataFrame) -> Any:
    """A bar for each row of method, error, lower and upper. The first is the one in question."""
    table = scores.assign(row=np.arange(len(scores)), zero=0.0)
    table["colour"] = [theme.ACCENT] + [theme.TRUTH] * (len(table) - 1)
    table["text"] = [f"  {error:.1%}" for error in table["error"]]
    table["top"], table["bottom"], table["same"] = table["row"] - 0.3, table["row"] + 0.3, table["row"]
    tips = [("error", "@error{0.0%}"), ("95% interval", "@lower{0.0%} to @upper{0.0%}")]
    bars = hv.Rectangles(table, ["zero", "top", "error", "bottom"], ["colour", "lower", "upper"])
    reach = hv.Segments(table, ["lower", "row", "upper", "same"], ["colour"])
    parts = (
        styled(bars, color="colour", alpha=0.45, line_width=0, hover_tooltips=tips)
        * styled(reach, color="colour", line_width=3)
        * styled(hv.Labels(table, ["upper", "row"], "text"), text_align="left", **_words("15px"))
    )

    def adjust(plot: Any) -> None:
        name_ticks(plot.yaxis[0], table["method"])
        plot.xaxis.formatter = models.NumeralTickFormatter(format="0.[0]%")

    limits = {"xlim": (0, 1.25 * table["upper"].max()), "ylim": (-0.6, len(table) - 0.4)}
    return framed(parts, adjust, invert_yaxis=True, xlabel="paths classified wrongly", ylabel="", **limits)


def confusion(counts: pd.DataFrame) -> Any:
    """Numbers of paths, a row a true class and a column a predicted one, shaded by their share of the row."""
    names, size = np.array([str(label) for label in counts.index], dtype=object), len(counts)
    rows, columns = np.indices(counts.shape).reshape(2, -1)
    table = pd.DataFrame({"x": columns, "y": rows, "true": names[rows], "predicted": names[columns]})
    table["paths"] = counts.to_numpy().ravel()
    table["share"] = table["paths"] / counts.sum(axis=1).to_numpy()[rows]
    table = table.assign(x0=columns - 0.48, y0=rows - 0.48, x1=columns + 0.48, y1=rows + 0.48)
    table["colour"] = np.where(rows == columns, theme.ACCENT, theme.FALSE)
    table["alpha"] = np.where(table["paths"] > 0, 0.12 + 0.88 * table["share"], 0)
    cells = styled(
        hv.Rectangles(
            table, ["x0", "y0", "x1", "y1"], ["colour", "alpha", "true", "predicted", "paths", "share"]
        ),
        fill_color="colour",
        fill_alpha="alpha",
        line_color=theme.EMPTY,
        hover_tooltips=[("true", "@true"), ("predicted", "@predicted"), ("paths", "@paths (@share{0%})")],
    )
    written = table[(table["paths"] > 0) & (size <= 15)]
    written = written.assign(
        text=written["paths"].astype(str), ink=np.where(written["share"] > 0.4, "white", theme.INK)
    )
    numbers = styled(
        hv.Labels(written, ["x", "y"], ["text", "ink"]), **_words("13px") | {"text_color": "ink"}
    )

    def adjust(plot: Any) -> None:
        for axis in plot.axis:
            name_ticks(axis, names)
        if max(map(len, names)) * size > 40:
            plot.xaxis.major_label_orientation = 0.5 if size <= 5 else "vertical"

    limits = {"xlim": (-0.5, size - 0.5), "ylim": (-0.5, size - 0.5), "height": 280 if size <= 7 else 420}
    return framed(cells * numbers, adjust, invert_yaxis=True, xlabel="predicted", ylabel="true", **limits)


def qq(goodness: Goodness, component: str | None = None) -> Any:
    """Rescaled gaps against what the model expects: all together, each component faintly, and one boldly."""

    def line(name: str | None, points: int) -> dict[str, Any]:
        expected, observed = goodness.quantiles(name, points)
        shown = expected <= QQ_REACH
        return {"expected": expected[shown], "observed": observed[shown], "name": name or "all together"}

    def lines(names: list[Any], points: int, **style: Any) -> Any:
        drawn = [one for one in (line(name, points) for name in names) if len(one["expected"]) > 1]
        paths = hv.Contours(drawn, ["expected", "observed"], "name")
        return styled(paths, hover_tooltips=[("component", "@name")], **style)

    diagonal = hv.Curve([(0, 0), (QQ_REACH, QQ_REACH)], "expected", "observed")
    parts = [
        lines(list(goodness.component_residuals), 100, color=theme.TRUTH, alpha=0.35),
        styled(diagonal, color=theme.INK, line_width=2, line_dash="dashed"),
        lines([None], 400, color=theme.ACCENT, line_width=3.5),
    ]
    if component is not None:
        parts.append(lines([component], 400, color=theme.FALSE, line_width=3))
    labels: dict[str, Any] = {"xlabel": "gaps that the model expects", "ylabel": "gaps in the data"}
    return framed(hv.Overlay(parts), xlim=(0, QQ_REACH), ylim=(0, 1.5 * QQ_REACH), **labels)


def _words(size: str) -> dict[str, str]:
    return {"text_color": theme.INK, "text_font_size": size, "text_font_style": "bold"}
