"""The tab's cards. Their figures are made in the job's thread, so that the event loop only swaps data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import panel as pn

from hawkesviz import work
from hawkesviz.dashboard.components import Card, grid
from hawkesviz.model.scenarios import scenario
from hawkesviz.plots import theme
from hawkesviz.plots.elements import to_bokeh
from hawkesviz.plots.study import COLOURS, MARKS, StudyPlots, supports
from hawkesviz.study.plan import Study
from hawkesviz.study.runs import Outcome
from hawkesviz.study.summary import edge_shares

BANDS = "Lines are means over the repeats, and bands one standard deviation."
TITLES = {
    "error": ("Error against n", f"The share of test paths classified wrongly. None can beat Bayes. {BANDS}"),
    "excess": (
        "Error above Bayes",
        "On log axes. Theorem 2 bounds ERMLR's by C √((M + s) log(nM) / n), with s edges. C is unknown, so "
        "compare slopes, not heights. A mean of 0 or less cannot be drawn.",
    ),
    "seconds": (
        "Time against M",
        "Processor time of a fit on one core; for a classifier, all three classes. The paper's is for the "
        "Lasso of one class, on its authors' machine.",
    ),
    "hamming": ("Wrong edges", f"The share of entries that are false or missed edges. {BANDS}"),
    "l2": ("Wrong weights", f"The ℓ2 distance from the true matrix. {BANDS}"),
    "supports": (
        "The support as n grows",
        "For class 1, how often each entry was reported as an edge. True edges turn solid as n grows; "
        "false ones fall elsewhere in each repeat, and stay faint.",
    ),
}
HEIGHTS = dict.fromkeys(TITLES, 240) | {"supports": 259}  # Its key takes one line, and the others' two.


@dataclass(frozen=True)
class Picture:
    figure: Any
    note: str
    key: list[tuple]


def pictures(
    study: Study, table: pd.DataFrame, outcomes: Sequence[Outcome], shown: tuple[int, int], paper: bool
) -> dict[str, Picture]:
    number, size = shown
    plots, largest = StudyPlots(table, number, paper, legend=False), study.n_paths[-1]
    cell = f"Scenario {number}, M = {size}"
    makers = {
        "error": (lambda: plots.error(size), cell),
        "excess": (
            lambda: plots.excess(size),
            cell if "Bayes" in study.methods else "Add Bayes to the methods.",
        ),
        "seconds": (lambda: plots.seconds(largest), f"Scenario {number}, n = {largest}"),
        "hamming": (lambda: plots.distance("hamming", size), cell),
        "l2": (lambda: plots.distance("l2", size), cell),
    }
    made = {}
    for name, (make, note) in makers.items():
        work.checkpoint()
        plot = make()
        made[name] = Picture(_render(plot, name), note, _key(plot))
    own = [outcome for outcome in outcomes if (outcome.run.scenario, outcome.run.n_components) == shown]
    scale = [("never found", [theme.EMPTY, theme.ACCENT], "always")]
    figure = _supports(study, own, shown)
    figure.height = HEIGHTS["supports"]
    return made | {"supports": Picture(figure, f"{cell}, class 1", scale)}


def _supports(study: Study, outcomes: list[Outcome], shown: tuple[int, int]) -> Any:
    # The paper's three classifiers have the same Lassos, and so one support.
    lassos = [name for name in ("PI", "ERMLR", "OES", "Lasso") if name in study.methods]
    rows = {"Lasso": lassos[0]} if lassos else {}
    rows |= {name: name for name in study.methods if name == "Recommended"}
    n_paths = sorted({study.n_paths[index] for index in (0, (len(study.n_paths) - 1) // 2, -1)})
    shares = {title: edge_shares(outcomes, method) for title, method in rows.items()}
    return supports(scenario(*shown).models[0].adjacency > 0, shares, n_paths)


def _render(plot: Any, name: str) -> Any:
    figure = to_bokeh(plot, name)
    figure.height = HEIGHTS[name]
    return figure


def _key(plot: Any) -> list[tuple]:
    ours, theirs = plot.get("Scatter.Ours"), plot.get("Scatter.Paper")
    key = [(MARKS[name][1], COLOURS[name], name) for name in MARKS if name in ours.data["name"].tolist()]
    if len(plot.get("Curve.I")):
        key.append(("╍╍", theme.TRUTH, "Theorem 2"))
    if len(theirs) and (theirs.data["method"] == "Lasso").all():
        sizes = np.unique(theirs.data["n_paths"])
        key.append(("◇", COLOURS["Lasso"], "paper's Lasso" + f", n = {sizes[0]}" * (len(sizes) == 1)))
    elif len(theirs):
        key.append(("◇", theme.TRUTH, "paper's"))
    return key


class Panels:
    def __init__(self) -> None:
        self.cards = {
            name: Card(
                pn.pane.Bokeh(height=HEIGHTS[name], sizing_mode="stretch_width", margin=0), title, tip=tip
            )
            for name, (title, tip) in TITLES.items()
        }
        error, excess, seconds, hamming, l2, support = self.cards.values()
        self.rows = [
            grid(error, excess, seconds),
            grid(grid(hamming, l2, min_width=220), support, min_width=450),
        ]

    def show(self, made: dict[str, Picture]) -> None:
        for name, picture in made.items():
            card = self.cards[name]
            card.param.update(note=picture.note, key=picture.key)
            if _build(card.body.object) == _build(picture.figure):
                _refill(card.body.object, picture.figure)
            else:
                card.body.object = picture.figure


def _build(figure: Any) -> Any:
    """What `_refill` cannot change."""
    if figure is None:
        return None
    # HoloViews styles an empty element differently.
    layers = [(set(one.data_source.data), not one.data_source.length) for one in figure.renderers]
    return layers, [axis.major_label_overrides for axis in figure.axis]


def _refill(shown: Any, new: Any) -> None:
    """Move the data and the axes of `new` into the figure on the page, which spares it a flicker."""
    for old, renderer in zip(shown.renderers, new.renderers, strict=True):
        old.data_source.data = dict(renderer.data_source.data)
    if not new.match_aspect:
        for old, span in (shown.x_range, new.x_range), (shown.y_range, new.y_range):
            old.update(start=span.start, end=span.end)
        for old, axis in zip(shown.axis, new.axis, strict=True):
            old.ticker.update(**axis.ticker.properties_with_values(include_defaults=False))
