"""Figures of curves and of regressions between them, built once and updated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from bokeh import models

from hawkesviz.plots import theme
from hawkesviz.plots.axes import few_ticks, per, readable_unit, with_unit

if TYPE_CHECKING:
    from hawkesviz.evaluation.profile import LagProfile

PAPER, SHRINKAGE = theme.METHODS["ERMLR"], theme.METHODS["Recommended"]
PIXELS = 200  # a side of a kernel's image
SAMPLES = 5


class Kernels:
    """A figure for each of `columns`, on one colour scale: the input's time across, the output's upwards."""

    def __init__(
        self, *columns: str, name: str, labels: Sequence[str] = ("input s", "output t"), **options: Any
    ) -> None:
        self.source = theme.source(*columns, "x", "y", "dw", "dh", name=name)
        self.colours = models.LinearColorMapper(palette=theme.SIGNED, low=-1, high=1)
        ranges = {side: models.DataRange1d(range_padding=0) for side in ("x_range", "y_range")}
        tips = [*zip(labels, ("$x", "$y"), strict=True), *((column, f"@{{{column}}}") for column in columns)]
        self.figures = {
            column: few_ticks(theme.figure(labels[0], labels[1], **ranges, **options)) for column in columns
        }
        for column, plot in self.figures.items():
            plot.grid.visible = False
            image = plot.image(column, "x", "y", "dw", "dh", source=self.source, color_mapper=self.colours)
            plot.add_tools(models.HoverTool(renderers=[image], tooltips=tips))

    def show(self, s: np.ndarray, t: np.ndarray, high: float | None = None, **kernels: np.ndarray) -> None:
        """Draw `kernels[column][s, t]`, with colours up to `high` or else to the largest entry."""
        high = float(high or max(np.abs(kernel).max() for kernel in kernels.values()) or 1)
        self.colours.update(low=-high, high=high)
        (columns, x, dw), (rows, y, dh) = _pixels(s), _pixels(t)
        images = {
            name: [kernel.T[np.ix_(rows, columns)].astype(np.float32)] for name, kernel in kernels.items()
        }
        self.source.data = {**images, "x": [x], "y": [y], "dw": [dw], "dh": [dh]}

    def mark_diagonal(self) -> None:
        for plot in self.figures.values():
            plot.add_layout(
                models.Slope(gradient=1, y_intercept=0, line_color=theme.TRUTH, line_dash="dotted")
            )

    def key(self) -> list[tuple[str, list[str], str]]:
        low, high = (f"{float(f'{end:.2g}'):g}" for end in (self.colours.low, self.colours.high))
        return [(low, list(self.colours.palette[::2]), high)]


def _pixels(grid: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The grid point nearest to each of a row of equal pixels, and that row's start and length."""
    gaps = np.diff(grid) if len(grid) > 1 else np.ones(1)
    start, length = grid[0] - gaps.min() / 2, grid[-1] - grid[0] + gaps.min()
    count = min(len(grid), PIXELS) if np.allclose(gaps, gaps[0], rtol=0.01, atol=0) else PIXELS
    centres = start + (np.arange(count) + 0.5) * length / count
    return np.searchsorted((grid[1:] + grid[:-1]) / 2, centres), float(start), float(length)


class Samples:
    """The first few pairs of curves, each pair in its own colour: a figure of inputs and one of outputs."""

    def __init__(self, name: str, **options: Any) -> None:
        self.source = theme.source("s", "X", "t", "Y", "colour", name=name)
        self.figures = [few_ticks(theme.figure("", label, **options)) for label in ("X(s)", "Y(t)")]
        for plot, columns in zip(self.figures, ("sX", "tY"), strict=True):
            plot.x_range.range_padding, plot.min_border_left = 0, 52
            plot.multi_line(*columns, source=self.source, color="colour", line_width=1.5)

    def show(self, s: np.ndarray, X: np.ndarray, t: np.ndarray, Y: np.ndarray) -> None:
        count = min(len(X), SAMPLES)
        curves = {"s": [s] * count, "X": list(X[:count]), "t": [t] * count, "Y": list(Y[:count])}
        self.source.data = {**curves, "colour": list(theme.CLASSES[:count])}


class Predictions:
    """Predicted curves, each over the observed one in the same colour if there is one."""

    key = (("━", theme.TRUTH, "predicted"), ("···", theme.TRUTH, "observed"))

    def __init__(self, **options: Any) -> None:
        self.source = theme.source("t", "predicted", "observed", "colour", name="predictions")
        self.figure = plot = few_ticks(theme.figure("output t", "Y(t)", **options))
        plot.multi_line("t", "observed", source=self.source, color="colour", line_dash=[2, 2], line_width=1.2)
        plot.multi_line("t", "predicted", source=self.source, color="colour", line_width=2.5)

    def show(self, t: np.ndarray, predicted: np.ndarray, observed: np.ndarray | None = None) -> None:
        count, observed = len(predicted), np.full_like(predicted, np.nan) if observed is None else observed
        curves = {"t": [t] * count, "predicted": list(predicted), "observed": list(observed)}
        self.source.data = {**curves, "colour": list(theme.CLASSES[:count])}


class Lines:
    """Lines against one x. `styles` gives each column's colour and dash, and `key` is the legend to match."""

    def __init__(
        self, name: str, labels: Sequence[str], styles: dict[str, tuple[str, str]], **options: Any
    ) -> None:
        self.source = theme.source("x", *styles, name=name)
        self.figure = few_ticks(theme.figure(*labels, name=f"{name} figure", **options))
        lines = [
            self.figure.line("x", column, source=self.source, color=colour, line_dash=dash, line_width=2.5)
            for column, (colour, dash) in styles.items()
        ]
        tips = [(labels[0], "@x"), *((column, f"@{{{column}}}") for column in styles)]
        self.figure.add_tools(models.HoverTool(renderers=lines[:1], tooltips=tips, mode="vline"))
        marks = {"solid": "━", "dashed": "- -", "dotted": "···"}
        self.key = [(marks[dash], colour, column) for column, (colour, dash) in styles.items()]

    def show(self, x: Any, *lines: Any) -> None:
        columns = np.broadcast_arrays(x, *lines)
        self.source.data = {
            name: column.astype(float) for name, column in zip(self.source.data, columns, strict=True)
        }


class Dimensions:
    """Against m₁: the contrast, the penalty and their sum, and the true error, with two m₁ marked."""

    def __init__(self, **options: Any) -> None:
        styles = {
            "sum": (PAPER, "solid"),
            "contrast": (theme.ACCENT, "dashed"),
            "penalty": (theme.MISSED, "dotted"),
        }
        labels, options = ("dimension m₁", "above the lowest contrast"), {"x_axis_type": "log", **options}
        self.criterion = Lines("criterion", labels, styles, y_range=(0, 1), **options)
        styles = {"paper's rule": (PAPER, "solid"), "shrinkage": (SHRINKAGE, "dashed")}
        self.risk = Lines("risk", (labels[0], "MSPE"), styles, y_axis_type="log", **options)
        self.risk.figure.y_range.range_padding = 0.2
        self.risk.figure.yaxis.ticker = [
            digit * 10.0**power for power in range(-12, 8) for digit in (1, 2, 5)
        ]
        self.marks = theme.source(
            "m", "criterion", "risk", "marker", "size", "colour", "fill", name="dimensions"
        )
        for column, lines in ("criterion", self.criterion), ("risk", self.risk):
            lines.figure.xaxis.ticker = [1, 2, 3, 5, 8, 20, 50]
            looks = {"size": "size", "marker": "marker", "color": "colour", "fill_alpha": "fill"}
            lines.figure.scatter("m", column, source=self.marks, line_width=2, **looks)

    def show(
        self, contrast: np.ndarray, penalty: np.ndarray, errors: np.ndarray, chosen: int, other: float
    ) -> None:
        """`errors` are those of each m₁, and `other` is that of shrinkage."""
        m = np.arange(1, len(errors) + 1)
        # Most of the contrast is noise that no m₁ removes, and it would flatten the picture.
        contrast, penalty = (
            np.interp(m, m[: len(line)], line, right=np.nan) for line in (contrast - contrast.min(), penalty)
        )
        total = contrast + penalty
        self.criterion.show(m, total, contrast, penalty)
        self.risk.show(m, errors, other)
        marked = np.array([chosen - 1, errors.argmin()])
        top = 1.5 * np.nanmax([*total[marked], np.nanmedian(total), np.nanmax(penalty)]) or 1
        self.criterion.figure.y_range.update(start=-0.04 * top, end=top)
        looks = {
            "marker": ["circle", "diamond"],
            "size": [10, 24],
            "colour": [PAPER, theme.TRUTH],
            "fill": [1, 0],
        }
        self.marks.data = {"m": m[marked], "criterion": total[marked], "risk": errors[marked], **looks}


class Profile:
    """A lag profile over the model's band. Points outside it are crosses."""

    key = (
        ("●", theme.ACCENT, "data"),
        ("- -", theme.TRUTH, "model"),
        ("█", f"{theme.TRUTH}55", "95% band"),
        ("✖", theme.FALSE, "outside"),
    )
    verdicts: ClassVar = {  # by whether the profile leaves the band, and whether the model has the edge
        (False, True): "Inside the band: nothing speaks against the fitted kernel",
        (False, False): "Inside the band: no sign of an edge here, and the model has none",
        (True, True): "Leaves the band: the model does not explain this shape",
        (True, False): "Leaves the band, and the model has no such edge",
    }

    def __init__(self, **options: Any) -> None:
        self.source = source = theme.source(
            "lag", "data", "model", "lower", "upper", "outside", name="lag profile"
        )
        labels = "lag after a source event", "target's extra rate"
        self.figure = plot = few_ticks(theme.figure(*labels, **options))
        plot.varea("lag", "lower", "upper", source=source, color=theme.TRUTH, alpha=0.25)
        plot.line("lag", "model", source=source, color=theme.TRUTH, line_dash="dashed", line_width=2)
        line = plot.line("lag", "data", source=source, color=theme.ACCENT, line_width=2)
        plot.scatter("lag", "data", source=source, color=theme.ACCENT, size=7)
        plot.scatter("lag", "outside", source=source, color=theme.FALSE, marker="x", size=14, line_width=3.5)
        tips = [(column, f"@{column}") for column in ("lag", "data", "model", "lower", "upper")]
        plot.add_tools(models.HoverTool(renderers=[line], tooltips=tips, mode="vline"))

    def show(self, result: LagProfile, unit: str | None = None) -> None:
        factor, unit = readable_unit(result.lags.max(), unit)
        self.figure.xaxis.axis_label = with_unit("lag after a source event", unit)
        self.figure.yaxis.axis_label = f"extra events {per(unit)}" if unit else "target's extra rate"
        rates = {
            "data": result.profile,
            "model": result.expected,
            "lower": result.lower,
            "upper": result.upper,
            "outside": np.where(result.outside, result.profile, np.nan),
        }
        self.source.data = {"lag": result.lags * factor} | {name: rates[name] / factor for name in rates}
