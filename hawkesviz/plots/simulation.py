"""Figures that follow a slider: recovery of a network and its kernels, EBIC, errors and the refit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from bokeh import models

from hawkesviz.plots import theme
from hawkesviz.plots.curves import Lines
from hawkesviz.plots.matrix import Matrices

if TYPE_CHECKING:
    from hawkesviz.model.kernels import Terms

RIGHT = f"{theme.ACCENT}88"
SIGNED = [*theme.SIGNED[:31], theme.EMPTY, *theme.SIGNED[32:]]  # with the usual empty cell
MOST_MARKED = 64  # components; beyond that a cell is too small to hold a mark


class Recovery(Matrices):
    """The true and the recovered matrix, and a map of the edges: 1 is right, 2 false and 3 missed.

    An edge that is recovered with the wrong sign is false.
    """

    def __init__(self, hidden: Sequence[str] = (), **options: Any) -> None:
        super().__init__("true", "recovered", hidden=hidden, **options)
        palette = [theme.EMPTY, RIGHT, theme.FALSE, f"{theme.MISSED}44"]
        verdicts = models.LinearColorMapper(palette=palette, low=-0.5, high=3.5)
        self.figures["edges"] = plot = self.figure("edges", verdicts, **options)
        self._crosses = theme.source("x0", "y0", "x1", "y1")
        self._rings = theme.source("x", "y")
        plot.segment("x0", "y0", "x1", "y1", source=self._crosses, color="white", line_width=1.2)
        ring = {"fill_color": None, "line_color": theme.MISSED, "line_width": 2}
        plot.circle("x", "y", 0.33, source=self._rings, **ring)
        self.tally: list[tuple[str, str, str]] = []

    def compare(self, components: Sequence[str], true: np.ndarray, recovered: np.ndarray | None) -> None:
        fitted = recovered is not None
        recovered = np.zeros_like(true) if recovered is None else recovered
        edges = fitted * np.array([[0, 2], [3, 1]])[(true != 0) * 1, (recovered != 0) * 1]
        edges[true * recovered < 0] = 2
        both = np.array([true, recovered])
        self._set_signed(bool((both < 0).any()))
        self.show(components, np.abs(both).max() or 1, true=true, recovered=recovered, edges=edges)
        marked = edges * (len(true) <= MOST_MARKED)
        y, x = np.array(np.nonzero(marked == 2), np.float32)
        left, right, up, down = x - 0.28, x + 0.28, y - 0.28, y + 0.28
        ends = {"x0": (left, left), "y0": (up, down), "x1": (right, right), "y1": (down, up)}
        self._crosses.data = {name: np.concatenate(pair) for name, pair in ends.items()}
        self._rings.data = dict(zip("yx", np.array(np.nonzero(marked == 3), np.float32), strict=True))
        marks = ("■", RIGHT, "right"), ("✖", theme.FALSE, "false"), ("○", theme.MISSED, "missed")
        counts = np.bincount(edges.ravel(), minlength=4)[1:]
        self.tally = [
            (mark, colour, f"{n:,} {word}") for (mark, colour, word), n in zip(marks, counts, strict=True)
        ]

    def _set_signed(self, signed: bool) -> None:
        if signed and not self.signed:
            self.colours.update(palette=SIGNED, low_color=None)
        elif self.signed and not signed:
            self.colours.update(palette=theme.WEIGHTS, low=1e-30, low_color=theme.EMPTY)
        self.signed = signed


class EdgeKernels:
    """One edge's true and recovered kernels, and their integrals on a scale that shows every time scale."""

    def __init__(self, **options: Any) -> None:
        styles = {
            "true": (theme.TRUTH, "solid"),
            "Lasso": (theme.METHODS["PI"], "dotted"),
            "recommended": (theme.METHODS["Recommended"], "dashed"),
        }
        self.kernels = Lines("kernels", ("lag", "rate added"), styles, **options)
        self.totals = Lines("totals", ("lag", "events added"), styles, x_axis_type="log", **options)
        self.totals.figure.xaxis.formatter = models.PrintfTickFormatter(format="%g")
        self._names = list(styles)

    def show(self, kernels: Mapping[str, Terms], decay: float, end_time: float) -> None:
        """A line that `kernels` lacks is left out."""
        near = np.linspace(0, min(3 / decay, end_time), 200)  # An exponential has then spent 95%.
        wide = np.geomspace(near[-1] / 300, end_time, 200)
        rates: dict[str, Any] = dict.fromkeys(self._names, np.nan)
        totals = rates.copy()
        for name, terms in kernels.items():
            rates[name], totals[name] = terms.kernel(near), terms.masses(wide) @ terms.weights
        self.kernels.show(near, *rates.values())
        self.totals.show(wide, *totals.values())


def _ticks(axis: Any, values: Sequence[float], places: Any, texts: Sequence[str] = ()) -> None:
    places = np.round(places, 6).tolist()
    axis.ticker = models.FixedTicker(ticks=places)
    axis.major_label_overrides = dict(zip(places, texts or map(str, values), strict=True))


class Criterion:
    """Each class's EBIC or held-out loss against κ, with the minimum marked and a line at the κ in use."""

    EBIC = "EBIC above minimum"

    def __init__(self, **options: Any) -> None:
        self.figure = plot = theme.figure(
            "penalty κ / κmax", self.EBIC, x_axis_type="log", name="ebic figure", **options
        )
        self.curves = theme.source("x", "y", "ebic", "colour", "width", "dash", name="ebic")
        self.minima = theme.source("x", "colour", name="ebic minima")
        self.used = models.Span(dimension="height", line_color=theme.TRUTH, line_width=2, line_dash="dashed")
        plot.add_layout(self.used)
        lines = {"color": "colour", "line_width": "width", "line_dash": "dash"}
        plot.multi_line("x", "y", source=self.curves, **lines)
        plot.scatter("x", 0, color="colour", size=11, source=self.minima)
        values = [0, *10 ** np.arange(2, 8)]
        _ticks(plot.yaxis, values, self._height(values), ["0", "100", "1k", "10k", "100k", "1M", "10M"])
        plot.xaxis.formatter = models.PrintfTickFormatter(format="%g")

    @staticmethod
    def _height(excess: Any) -> np.ndarray:
        return np.log10(1 + np.asarray(excess) / 10)  # A linear scale would hide the shallow minimum.

    def show(self, grid: np.ndarray, ebics: list[np.ndarray], shown: int, index: int, measure: str) -> None:
        self.figure.yaxis.axis_label = measure
        labels = range(len(ebics))
        colours = [theme.CLASSES[label] for label in labels]
        self.curves.data = {
            "x": [grid.tolist() for _ in labels],
            "y": [self._height(ebic - ebic.min()).round(4).tolist() for ebic in ebics],
            "ebic": [ebic.tolist() for ebic in ebics],
            "colour": colours,
            "width": [3.5 if label == shown else 1.8 for label in labels],
            "dash": ["solid" if label == shown else theme.DASHES[1 + label % 3] for label in labels],
        }
        self.minima.data = {"x": [grid[ebic.argmin()] for ebic in ebics], "colour": colours}
        self.used.location = grid[index]

    def clear(self) -> None:
        for source in self.curves, self.minima:
            source.data = {column: [] for column in source.data}
        self.used.location = None


class ErrorBars:
    """A bar and an interval for each method, and a line at Bayes' error, which none can beat."""

    def __init__(self, colours: Any = theme.METHODS, **options: Any) -> None:
        self._colours, rows = colours, models.FactorRange(factors=list(colours)[::-1])
        scale = models.Range1d(0, 0.2)
        self.figure = plot = theme.figure("test error", y_range=rows, x_range=scale, **options)
        self.source = theme.source("method", "error", "lower", "upper", "colour", "text", name="errors")
        plot.hbar("method", 0.68, "error", color="colour", source=self.source)
        plot.segment(
            "lower", "method", "upper", "method", color=theme.INK, line_width=2.5, source=self.source
        )
        words = {"text_font_size": "1.2em", "text_font_style": "bold", "text_baseline": "middle"}
        plot.text("upper", "method", "text", x_offset=6, color=theme.INK, source=self.source, **words)
        self.bayes = models.Span(dimension="height", line_color=theme.INK, line_dash="dashed")
        plot.add_layout(self.bayes)
        plot.ygrid.visible = False
        _percent(plot.xaxis[0])
        theme.style(plot)

    def show(self, rates: Mapping[str, tuple[float, float, float]]) -> None:
        """`rates` has the error, and its interval's two ends."""
        self.figure.y_range.factors = [
            name for name in reversed(self._colours) if "Bayes" in rates or name not in ("Bayes", "OES")
        ]
        error, lower, upper = map(list, zip(*rates.values(), strict=True))
        self.source.data = {
            "method": list(rates),
            "error": error,
            "lower": lower,
            "upper": upper,
            "colour": [self._colours[name] for name in rates],
            "text": [f"{value:.1%}" for value in error],
        }
        self.bayes.location = rates["Bayes"][0] if "Bayes" in rates else None
        self.figure.x_range.end = np.ceil(max(upper) * 1.4 / 0.05) * 0.05  # in steps, so that bars move


class Descent:
    """Test error and training risk against the number of ERM steps."""

    key = (("●", theme.METHODS["ERMLR"], "test error"), ("╍", theme.TRUTH, "training risk"))

    def __init__(self, **options: Any) -> None:
        self.figure = plot = theme.figure("steps", "test error", **options)
        self.source = theme.source("place", "steps", "risk", "error", name="refit")
        plot.extra_y_ranges["risk"] = risks = models.DataRange1d()
        plot.add_layout(models.LinearAxis(y_range_name="risk", axis_label="training risk"), "right")
        dashed = {"color": theme.TRUTH, "line_dash": "dashed", "y_range_name": "risk"}
        risks.renderers = [plot.line("place", "risk", source=self.source, line_width=2.5, **dashed)]
        colour = theme.METHODS["ERMLR"]
        plot.y_range.renderers = [plot.line("place", "error", source=self.source, line_width=3, color=colour)]
        plot.scatter("place", "error", source=self.source, size=7, color=colour)
        self.taken = models.Span(dimension="height", line_color=colour, line_dash="dotted", line_width=2)
        plot.add_layout(self.taken)
        values = [0, 1, 3, 10, 30, 100, 300, 1000]
        _ticks(plot.xaxis, values, np.log1p(values))
        _percent(plot.yaxis[0])
        plot.yaxis[1].ticker.desired_num_ticks = 4
        theme.style(plot)

    def show(self, steps: np.ndarray, risks: np.ndarray, errors: np.ndarray, taken: int) -> None:
        self.source.data = {"place": np.log1p(steps), "steps": steps.tolist(), "risk": risks, "error": errors}
        self.taken.location = np.log1p(taken)


def _percent(axis: Any) -> None:
    axis.formatter = models.NumeralTickFormatter(format="0.[00]%")
    axis.ticker.desired_num_ticks = 4
