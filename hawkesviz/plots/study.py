"""HoloViews figures of a study's table. Lines are means over repeats, and bands one standard deviation.

With `paper`, the values that the paper prints are added as hollow diamonds.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
from bokeh import models
from bokeh.core.properties import field

from hawkesviz.plots import theme
from hawkesviz.plots.elements import framed, styled
from hawkesviz.plots.matrix import Matrices
from hawkesviz.study.plan import N_CLASSES
from hawkesviz.study.summary import paper_figures, summarize_study, theorem_rate

COLOURS = theme.METHODS | {"Lasso": theme.ACCENT}
# Methods differ by more than colour: Bokeh's marker, and the character that stands for it in a key.
MARKS = {
    "Bayes": ("plus", "✚"),
    "OES": ("inverted_triangle", "▼"),
    "PI": ("square", "■"),
    "ERMLR": ("triangle", "▲"),
    "Recommended": ("circle", "●"),
    "Lasso": ("star", "★"),
}
LEARNERS = ("PI", "ERMLR", "Recommended", "Lasso")  # the methods that never see the truth
SHARES = [f"{theme.ACCENT}{round(255 * (step / 63) ** 1.5):02x}" for step in range(12, 64)]
GAP = 0.12  # between matrices, as a share of their side


class StudyPlots:
    """The figures of one scenario of `table`, which is what `run_study` or `read_study` returns.

    >>> from hawkesviz import run_study
    >>> plots = StudyPlots(run_study(1, 10, [300, 600], repeats=2, methods="PI"), scenario=1)
    >>> plots.error(n_components=10).get("Scatter.Ours").dimension_values("x").tolist()
    [300.0, 600.0]
    """

    def __init__(self, table: pd.DataFrame, scenario: int, paper: bool = True, legend: bool = True) -> None:
        self.scenario, self.legend = scenario, legend
        ours, theirs = summarize_study(table), paper_figures(table)
        theirs = theirs.rename(columns={"paper_mean": "mean", "paper_sd": "sd"}).assign(repeats=30)
        self.ours = ours[ours["scenario"] == scenario]
        self.theirs = theirs[
            paper
            & (theirs["scenario"] == scenario)
            & theirs["method"].isin([*table["method"].unique(), "Lasso"])
        ]

    def error(self, n_components: int) -> Any:
        ours, theirs = self._against_n("error", n_components)
        return self._figure(ours, theirs, "training paths n", "test error")

    def excess(self, n_components: int) -> Any:
        """Error above Bayes on log axes, with Theorem 2's rate drawn through the highest learner's start."""
        ours, theirs = self._against_n("excess", n_components)
        ours, rate = ours[ours["mean"] > 0], None
        if ours["x"].nunique() > 1:
            n = np.geomspace(ours["x"].min(), ours["x"].max(), 20)
            first = ours[ours["x"] == ours["x"].min()]
            start = first["mean"].where(first["method"].isin(LEARNERS), 0).max() or first["mean"].max()
            bound = theorem_rate(self.scenario, n_components, n)
            rate = n, start * bound / bound[0]
        labels = "training paths n", "error above Bayes"
        return self._figure(ours, theirs[theirs["mean"] > 0], *labels, log=True, reference=rate)

    def distance(self, measure: str, n_components: int) -> Any:
        """`measure` is "hamming" or "l2". Counting one class's paths puts all methods on one axis."""
        ours, theirs = self._against_n(measure, n_components)
        ours = ours[ours["method"].isin(LEARNERS)]
        ours = ours.assign(x=ours["x"].where(ours["method"] == "Lasso", ours["x"] / N_CLASSES))
        name = "Hamming distance" if measure == "hamming" else "ℓ2 distance"
        return self._figure(ours, theirs, "paths of a class", name)

    def seconds(self, n_paths: int) -> Any:
        """Time to fit against M. The paper's is that of its Lasso, at its n nearest to `n_paths`."""
        ours, theirs = (rows[rows["measure"] == "seconds"] for rows in (self.ours, self.theirs))
        ours = ours[(ours["n_paths"] == n_paths) & ours["method"].isin(LEARNERS) & (ours["mean"] > 0)]
        distances = (theirs["n_paths"] - n_paths).abs()
        both = (
            rows.assign(x=rows["n_components"] * 1.0) for rows in (ours, theirs[distances == distances.min()])
        )
        return self._figure(next(both), next(both), "components M", "seconds to fit", log=True)

    def _against_n(self, measure: str, n_components: int) -> list[pd.DataFrame]:
        both = self.ours, self.theirs
        chosen = [
            rows[(rows["measure"] == measure) & (rows["n_components"] == n_components)] for rows in both
        ]
        return [rows.assign(x=rows["n_paths"] * 1.0) for rows in chosen]

    def _figure(
        self,
        ours: pd.DataFrame,
        theirs: pd.DataFrame,
        x_label: str,
        y_label: str,
        log: bool = False,
        reference: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> Any:
        ours, theirs = _marked(ours.sort_values("x"), ""), _marked(theirs, "paper's ")
        spread = ours["sd"].fillna(0)
        low, high = (ours["mean"] - spread).clip(0), ours["mean"] + spread
        reach = [*(ours["mean"] if log else low), *high, *theirs["mean"], *(reference or [[], []])[1]]
        x_limits, y_limits = _limits([*ours["x"], *theirs["x"]], log=True), _limits(reach, log)
        columns = ["mean", "sd", "repeats", "n_paths", "name", "colour", "marker"]
        tips = [
            ("", "@name"),
            ("n", "@n_paths"),
            (y_label, "@mean"),
            ("deviation", "@sd"),
            ("repeats", "@repeats"),
        ]
        marks = {"color": "colour", "hover_tooltips": tips}
        hollow = {"marker": "diamond", "fill_alpha": 0, "line_width": 2, "size": 14}
        parts = [
            *_bands_and_lines(ours.assign(low=low.clip(y_limits[0]), high=high)),
            styled(hv.Curve(reference or [], "x", "mean"), color=theme.TRUTH, line_dash="dashed"),
            styled(hv.Scatter(ours, "x", columns, label="Ours"), marker="marker", size=8, **marks),
            styled(hv.Scatter(theirs, "x", columns, label="Paper"), **hollow, **marks),
        ]

        def adjust(plot: Any) -> None:
            across = models.FixedTicker(ticks=sorted({*ours["x"].round(), *theirs["x"]}))
            up = (
                models.FixedTicker(ticks=_log_ticks(*y_limits))
                if log
                else models.BasicTicker(desired_num_ticks=4)
            )
            plot.xaxis.ticker, plot.xgrid.ticker, plot.yaxis.ticker, plot.ygrid.ticker = (
                across,
                across,
                up,
                up,
            )
            plot.xaxis.major_label_policy = models.NoOverlap(min_distance=4)
            plot.axis.formatter = models.CustomJSTickFormatter(code="return String(+tick.toPrecision(4))")
            *_, rate, our_marks, their_marks = plot.renderers
            our_marks.data_source.name, their_marks.data_source.name = y_label, f"paper's {y_label}"
            if self.legend:
                items = [(field("name"), our_marks, len(ours)), ("the paper's", their_marks, len(theirs))]
                items.append(("Theorem 2's rate", rate, bool(reference)))
                entries = [models.LegendItem(label=label, renderers=[one]) for label, one, n in items if n]
                plot.add_layout(models.Legend(items=entries), "right")

        limits = {"xlim": x_limits, "ylim": y_limits, "logx": True, "logy": log}
        return framed(hv.Overlay(parts), adjust, xlabel=x_label, ylabel=y_label, show_grid=True, **limits)


def supports(true: np.ndarray, shares: Mapping[str, Mapping[int, np.ndarray]], n_paths: Sequence[int]) -> Any:
    """The true support and then, a row a method and a column an n, how often each entry was found.

    The matrices are laid out as one, on a Bokeh figure.
    """
    size = len(true)
    pitch = size + max(round(GAP * size), 1)
    image = np.full((pitch * max(len(shares), 1), pitch * (len(n_paths) + 1)), np.nan, np.float32)
    for row, found in enumerate(shares.values() or [{}]):
        for column, matrix in enumerate([true, *(found.get(n, np.nan) for n in n_paths)]):
            image[row * pitch : row * pitch + size, column * pitch : column * pitch + size] = matrix
    image = image[: size - pitch, : size - pitch]
    height, width = image.shape
    # Ranges that follow the data are what lets Bokeh keep the cells square at any size.
    across, down = models.DataRange1d(range_padding=0), models.DataRange1d(range_padding=0, flipped=True)
    cells = Matrices("share", name="supports", x_range=across, y_range=down, match_aspect=True)
    cells.colours.update(palette=SHARES, nan_color="#00000000")
    names = [*map(str, range(size)), *[""] * (pitch - size)]
    cells.show(np.resize(names, max(width, height)).tolist(), 1, share=image)
    plot = cells.figures["share"]
    plot.renderers[0].glyph.update(dw=width, dh=height)
    for axis, titles in (plot.xaxis, ["true", *(f"n = {n}" for n in n_paths)]), (plot.yaxis, shares):
        labels = {index * pitch + (size - 1) / 2: title for index, title in enumerate(titles)}
        axis.update(ticker=list(labels), formatter=models.BasicTickFormatter(), major_label_overrides=labels)
        axis.update(major_tick_out=0, axis_line_width=0)
    plot.yaxis.major_label_orientation = "vertical"
    return plot


def _bands_and_lines(ours: pd.DataFrame) -> list[Any]:
    """One element of each for all methods, since drawing costs time by the element."""
    bands, lines = [], []
    for colour, rows in ours.groupby("colour", sort=False):
        x, low, high, mean = (rows[name].to_numpy() for name in ("x", "low", "high", "mean"))
        lines.append({"x": x, "mean": mean, "colour": colour})
        bands.append({"x": np.r_[x, x[::-1]], "mean": np.r_[low, high[::-1]], "colour": colour})
    return [
        styled(hv.Polygons(bands, ["x", "mean"], "colour"), color="colour", alpha=0.16, line_width=0),
        styled(hv.Contours(lines, ["x", "mean"], "colour"), color="colour", line_width=2.5),
    ]


def _marked(rows: pd.DataFrame, prefix: str) -> pd.DataFrame:
    names = rows["method"].tolist()
    return rows.assign(
        name=[prefix + name for name in names],
        colour=[COLOURS[name] for name in names],
        marker=[MARKS[name][0] for name in names],
    )


def _limits(values: Sequence[float], log: bool) -> tuple[float, float]:
    """The span of `values` with a margin."""
    low, high = (min(values), max(values)) if len(values) else (0.1, 1.0)
    if log:
        margin = max((high / low) ** 0.07, 1.1)
        return low / margin, high * margin
    margin = 0.07 * (high - low) or 0.01
    return low - margin, high + margin


def _log_ticks(low: float, high: float) -> list[float]:
    """Up to six round numbers, since Bokeh's own are not round when the span is under two decades."""
    powers = range(int(np.floor(np.log10(low))), int(np.log10(high)) + 1)
    for leads, stride in (range(1, 10), 1), ((1, 2, 5), 1), ((1, 3), 1), ((1,), 1), ((1,), 2):
        ticks = [lead * 10.0**power for power in powers if power % stride == 0 for lead in leads]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= 6:
            break
    return ticks
