"""The answers of an analysis, as one HTML file that opens offline."""

from __future__ import annotations

from contextlib import suppress
from itertools import combinations, islice
from typing import TYPE_CHECKING

from hawkesviz.plots import exhibits
from hawkesviz.plots.chapters import checks, classes, network, time

if TYPE_CHECKING:
    from hawkesviz.analysis import Analysis

PAIRS = 6  # of classes that are compared: all pairs of four classes
TOPICS = {
    "timeline": "the timeline and the forecast",
    "goodness": "the goodness of fit",
    "backtest": "the check on the future",
    "validation": "the cross-validated error",
}


def page(analysis: Analysis) -> str:
    """It has the checks that are computed, and names those that are not."""
    first, *others = labels = list(analysis.networks)
    parts = [
        network.first_screen(analysis, first),
        *(network.further_class(analysis, label) for label in others),
        checks.data(analysis.summary),
        network.edges(analysis),
        *(classes.difference(analysis, *pair) for pair in islice(combinations(labels, 2), PAIRS)),
        time.background(analysis),
    ]
    if analysis.has("timeline"):
        parts.append(time.whole(analysis))
        with suppress(ValueError):  # An explosive model has no forecast, and its caution says why.
            parts.append(time.outlook(analysis))
    if analysis.has("backtest"):
        parts.append(checks.backtest(analysis.backtest))
    if analysis.has("goodness"):
        parts.append(checks.goodness(analysis.goodness))
    if analysis.has("validation"):
        parts.append(classes.validation(analysis.validation))
    preface = [
        f"Made by hawkesviz with {type(analysis.fitted).__name__}. In a Hawkes model, each event briefly "
        "raises or lowers the rate of other events; an edge from a source to a target says by how much."
    ]
    if omitted := [TOPICS[step.answer] for step in analysis.steps() if step.answer not in analysis.done]:
        preface.append(f"This report leaves out what had not been computed: {', '.join(omitted)}.")
    preface += analysis.refusals.values()
    return exhibits.page(parts, analysis.title or "Events", preface)
