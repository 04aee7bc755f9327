"""Who excites whom. A function that takes a `plot` draws on it, and otherwise makes a new one."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from hawkesviz.evaluation import findings
from hawkesviz.evaluation.answers import Edge, duration
from hawkesviz.evaluation.profile import LagProfile
from hawkesviz.plots import theme
from hawkesviz.plots.axes import readable_unit, with_unit
from hawkesviz.plots.curves import Profile
from hawkesviz.plots.exhibits import Chapter, Exhibit
from hawkesviz.plots.kernel import Kernel
from hawkesviz.plots.network import ZOOM_ABOVE, Graph, Heatmap, drawn_edges
from hawkesviz.plots.table import row_count, table_data
from hawkesviz.plots.timeline import COLOURS

if TYPE_CHECKING:
    from hawkesviz.analysis import Analysis

QUESTION = "Who excites whom?"


def _whose(analysis: Analysis, label: str) -> str:
    return f" in class {label}" if analysis.classifies else ""


def found(analysis: Analysis, label: str) -> Exhibit:
    shares = analysis.attribution.shares if analysis.has("attribution") else {}
    return Exhibit(
        f"What was found{_whose(analysis, label)}",
        facts=analysis.findings(label),
        bar=[(part, COLOURS[part], shares[part]) for part in reversed(shares)],
        shape="wide",
        tip="A component is one kind of event. An edge from a source to a target means that the source's "
        "events help to predict the target's; a cause that was not recorded can also produce one.",
    )


def _weight(analysis: Analysis) -> str:
    if analysis.network().model.renewal:
        return "A weight is the chance that the event after one of the source is the target's."
    return "A weight is how many target events one source event triggers or, if negative, prevents."


def _draw(plot: Heatmap | Graph, analysis: Analysis, label: str) -> None:
    """All classes have one order and one scale. Loops have no arrows, so they do not set the graph's."""
    network = analysis.networks[label]
    scaled = 1 - np.eye(len(network.components)) if isinstance(plot, Graph) else 1
    high = max(float(np.abs(one.adjacency * scaled).max()) for one in analysis.networks.values())
    plot.draw(network.adjacency, network.components, analysis.communities, high, network.common_cause)


def _zoom(analysis: Analysis) -> str:
    return (
        " Drag to zoom in, and double-click to zoom out." if analysis.paths.n_components > ZOOM_ABOVE else ""
    )


def matrix(analysis: Analysis, label: str, plot: Heatmap | None = None) -> Exhibit:
    plot, network = plot or Heatmap(), analysis.networks[label]
    _draw(plot, analysis, label)
    key: list[tuple[str, Any, str]] = [*plot.key()]
    if np.any(network.common_cause):
        key.append(("◇", "inherit", "common cause?"))
    return Exhibit(
        f"Weights{_whose(analysis, label)}",
        plot.plot,
        f"{network.support.sum():,} of {network.support.size:,} possible edges.{_zoom(analysis)}",
        f"{_weight(analysis)} Boxes hold components that act on one another.",
        key,
        "square",
        steering="Click a cell to choose an edge, or a name to choose a component.",
        at=plot.at,
    )


def graph(analysis: Analysis, label: str, plot: Graph | None = None) -> Exhibit:
    plot, network = plot or Graph(), analysis.networks[label]
    _draw(plot, analysis, label)
    arrows = network.adjacency[drawn_edges(network.adjacency)]
    key = []
    if (arrows > 0).any():
        key.append(("━", theme.ACCENT, "excites"))
    if (arrows < 0).any():
        key.append(("━", theme.MISSED, "inhibits"))
    if (network.adjacency.diagonal() > 0).any():
        key.append(("●", theme.ACCENT, "excites itself"))
    if (network.adjacency.diagonal() < 0).any():
        key.append(("●", theme.MISSED, "inhibits itself"))
    if np.any(network.common_cause):
        key.append(("- -", theme.ACCENT, "common cause?"))
    drawn = len(arrows)
    total = np.count_nonzero(network.adjacency) - np.count_nonzero(network.adjacency.diagonal())
    note = f"The strongest {drawn:,} of {total:,} arrows." if drawn < total else "From source to target."
    if not total:
        note = "No edge joins two components."
    return Exhibit(
        f"Graph{_whose(analysis, label)}",
        plot.plot,
        note + _zoom(analysis),
        "A stronger edge has a thicker arrow, and a coloured dot is a component that acts on itself.",
        key,
        "square",
        steering="Click an arrow to choose an edge, or a dot to choose a component.",
        at=plot.at,
    )


def kernel(analysis: Analysis, label: str, edge: Edge, plot: Kernel | None = None) -> Exhibit:
    plot, network, cell = plot or Kernel(), analysis.networks[label], edge[::-1]
    interval, key = None, []
    if network.lower is not None and network.upper is not None:
        interval = network.lower[cell], network.upper[cell]
    if network.support[cell]:
        weight, unit = network.adjacency[cell], analysis.paths.time_unit
        plot.draw(network.effects.between(*edge), interval, unit)
        colour = theme.ACCENT if weight > 0 else theme.MISSED
        reach = f" ({interval[0]:.2g} to {interval[1]:.2g})" if interval else ""
        note = f"Weight {weight:.2g}{reach}, delay {duration(network.delay[cell], unit)}."
        if network.common_cause is not None and network.common_cause[cell]:
            note += " A hidden common cause would explain it as well."
        key = [("━", colour, "effect"), ("┆", theme.INK, "delay")]
        if interval:
            key.insert(1, ("█", f"{colour}55", "90% band"))
    else:
        plot.clear()
        note = "The model has no edge here."
    return Exhibit(
        f"Kernel of {network.edge_name(edge)}",
        plot.plot,
        note,
        "The target's events that one event of the source adds or prevents, at each lag after it. The area "
        "under the curve is the weight, and half of it lies before the delay. The band is the 90% interval "
        "of the weight; it does not show doubt about the shape.",
        key,
    )


def profile(result: LagProfile, unit: str | None, plot: Profile | None = None) -> Exhibit:
    plot = plot or Profile(**theme.FILL)
    plot.show(result, unit)
    return Exhibit(
        f"Lag profile of {result.source} → {result.target}",
        plot.figure,
        f"{Profile.verdicts[result.leaves_band, result.in_model]} ({findings.pvalue(result.pvalue)}).",
        "How much more often the target fires at each lag after the source, measured with no model. It "
        "includes echoes through the network, so it is compared with simulations of the fitted model: 95% of "
        "their profiles stay inside the band.",
        Profile.key,
    )


def first_screen(analysis: Analysis, label: str) -> Chapter:
    """The findings, the network and its strongest edge."""
    exhibits = [found(analysis, label)]
    if (edge := analysis.networks[label].strongest()) is not None:
        if analysis.paths.n_components > 1:
            exhibits += [matrix(analysis, label), graph(analysis, label)]
        exhibits.append(kernel(analysis, label, edge))
        with suppress(ValueError):  # Too few events have no profile.
            source, target = (analysis.paths.components[end] for end in edge)
            exhibits.append(profile(analysis.lag_profile(source, target, label), analysis.paths.time_unit))
    return Chapter(QUESTION, "", exhibits)


def further_class(analysis: Analysis, label: str) -> Chapter:
    network = analysis.networks[label]
    sentences = [findings.overview(network, analysis.paths), *findings.certainty(network)]
    exhibits = [matrix(analysis, label), graph(analysis, label)] if network.support.any() else []
    return Chapter(QUESTION, " ".join([f"Class {label}:", *sentences]), exhibits)


def edge_rows(analysis: Analysis, label: str | None) -> Any:
    """The edges of one class or of all, strongest first."""
    table = analysis.edges if label is None else analysis.edges[analysis.edges["class"] == label]
    return table.sort_values("weight", key=abs, ascending=False, kind="stable")


def edges(analysis: Analysis, label: str | None = None) -> Chapter:
    question, table = "How strong and how sure is each edge?", edge_rows(analysis, label)
    if table.empty:
        return Chapter(question, "No edge was found: the data look like events that do not trigger others.")
    factor, unit = readable_unit(table["delay"].min(), analysis.paths.time_unit)
    shortest = table["delay"].min() * factor
    decimals = max(1 - int(np.floor(np.log10(shortest))), 0)  # so that it has two digits
    delay = with_unit("delay", unit)
    shown = table[["class", "source", "target", "weight", "lower", "upper", "probability"]].copy()
    shown.insert(
        3, delay, table["delay"] * factor
    )  # among the first columns, which are all that a phone shows
    if table["common_cause"].any():
        shown["common cause"] = table["common_cause"].map({True: "possible", False: ""})
    if label is not None or not analysis.classifies:
        shown = shown.drop(columns="class")
    answer = f"{_weight(analysis)} Half of that effect comes before the delay. "
    if table["probability"].isna().all():
        answer += "The paper's methods give no intervals or probabilities; the recommended one does."
    else:
        answer += (
            "Lower and upper are the weight's 90% interval if the edge exists, which has that probability."
        )
    names = analysis.paths.components
    exhibit = Exhibit(
        f"All edges{_whose(analysis, label) if label else ''}",
        note=f"{row_count(table)} Click a heading to sort.",
        table=table_data(shown, {"probability": 2, delay: decimals}, visible=18),
        at=lambda row: Edge(*(names.index(name) for name in table.iloc[row][["source", "target"]])),
    )
    return Chapter(question, answer, [exhibit])
