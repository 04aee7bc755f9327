"""Each question about a user's data, answered in words and figures for the page and the report.

Every text here is plain text, and may hold users' words.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from hawkesviz.estimators.cautions import cautions
from hawkesviz.evaluation import answers
from hawkesviz.evaluation.goodness import Goodness
from hawkesviz.evaluation.validation import Validation
from hawkesviz.events.paths import Paths
from hawkesviz.events.summary import summarize
from hawkesviz.model.recordings import joined
from hawkesviz.plots import diagnostics, network, theme
from hawkesviz.plots.elements import readable_unit, to_bokeh
from hawkesviz.plots.table import row_count, table_data

PLAIN_MISFIT = 0.1  # a Kolmogorov-Smirnov distance that anyone can see in a QQ plot


@dataclass(frozen=True)
class Exhibit:
    title: str
    figure: Any = None  # of Bokeh
    note: str = ""
    tip: str = ""  # how to read it
    key: Sequence[tuple[str, Any, str]] = ()  # mark, colour, meaning; several colours make a scale
    facts: Sequence[tuple[str, str]] = ()  # in place of a figure
    table: dict[str, Any] | None = None  # likewise; from `table_data`
    at: Callable[..., Sequence[str] | None] | None = None  # what a click is on, from its x and y or its row


@dataclass(frozen=True)
class Chapter:
    question: str
    answer: str
    exhibits: Sequence[Exhibit] = ()
    notes: Sequence[str] = ()


def data(paths: Paths, index: int = 0) -> Chapter:
    summary, path = summarize(paths), paths[index]
    shown = f"{theme.count(path.n_events, 'event')}, each a tick in its component's row."
    if path.n_events > diagnostics.RASTER_EVENTS:
        shown = f"The first {diagnostics.RASTER_EVENTS:,} of {shown}"
    facts = Exhibit(
        "Summary",
        facts=summary.facts(),
        tip="Paths of one group are related, so they are held out together. Tied events happen at the same "
        "instant, and cannot excite each other.",
    )
    title = f"Path {path.ids[0]}" + ("" if path.labels is None else f", of class {path.labels[0]}")
    return Chapter(
        "What was read?",
        "A path is one recording, and a component one kind of event. Paths with one label are a class.",
        [facts, Exhibit(title, to_bokeh(diagnostics.raster(path), "raster"), shown)],
        summary.notes,
    )


def networks(paths: Paths, fitted: Any, name: str) -> Chapter:
    """The network of the class called `name`. A click tells the class, the source and the target."""
    found = answers.networks(fitted)
    adjacency, names = found[name].adjacency, found[name].components
    adjacencies = [one.adjacency for one in found.values()]
    groups, high = network.communities(adjacencies), float(np.abs(adjacencies).max())
    signed, marked = bool(np.min(adjacencies) < 0), found[name].common_cause
    cells = network.heatmap(adjacency, names, groups, high=high, signed=signed, marked=marked)
    cell_key: list[tuple[str, Any, str]] = [*cells.key()]
    if marked is not None and marked.any():
        cell_key.append(("×", theme.FALSE, "a common cause would explain it equally"))
    graph_key = [("→", theme.ACCENT, "excites"), ("●", theme.ACCENT, "excites itself")]
    if signed:
        graph_key += [("→", theme.MISSED, "inhibits"), ("●", theme.MISSED, "inhibits itself")]
    graph_key.append(("○", theme.ACCENT, "does neither" if signed else "does not"))
    order = cells.names.data["name"]

    def cell_at(x: float, y: float) -> list[str] | None:
        inside = all(0 <= round(place) < len(order) for place in (x, y))
        return [name, order[round(x)], order[round(y)]] if inside else None

    def arrow_at(x: float, y: float) -> list[str] | None:
        ends = network.edge_at(adjacency, groups, x, y)
        return [name, *(names[end] for end in ends)] if ends else None

    between = adjacency * (1 - np.eye(len(names)))
    answer = "No component was found to excite or inhibit another."
    if loops := int(np.count_nonzero(adjacency)):
        answer += f" Of {len(names):,}, {loops:,} {'acts on itself' if loops == 1 else 'act on themselves'}."
    if between.any():
        target, source = np.unravel_index(np.abs(between).argmax(), between.shape)
        weight = between[target, source]
        effect = f"triggers {weight:.2g} extra" if weight > 0 else f"prevents {-weight:.2g}"
        answer = (
            f"The strongest edge between two components: each “{names[source]}” event {effect} "
            f"“{names[target]}” events on average."
        )
    answer = " ".join([answer, *answers.remarks(found[name], paths.time_unit)])
    whose = f" of class {name}" if len(found) > 1 else ""
    drawn, total = len(network.drawn_edges(adjacency)[0]), int(np.count_nonzero(between))
    zoom = " Drag to zoom." * (len(names) > network.ZOOM_ABOVE)
    heatmap = Exhibit(
        f"Edges{whose}",
        cells.figures["weight"],
        f"{found[name].support.sum():,} of {adjacency.size:,} possible edges.{zoom}",
        "Each event of a column's source triggers, on average, this many events of the row's target, or "
        "prevents them if the weight is negative. Boxes hold components that act on one another, and those "
        "that stand alone come last. An edge shows what follows what; a cause that was not recorded can also "
        "produce one.",
        cell_key,
        at=cell_at,
    )
    graph = Exhibit(
        f"Graph{whose}",
        to_bokeh(network.graph(adjacency, names, groups, high), "graph"),
        f"{f'The strongest {drawn} of ' * (drawn < total)}{theme.count(total, 'edge')} "
        f"between components.{zoom}",
        "An arrow runs from source to target, and is thicker for a stronger edge. Point at a component to "
        "see what it acts on.",
        graph_key,
        at=arrow_at,
    )
    # A model that was written by hand can be explosive too.
    notes = cautions(fitted if hasattr(fitted, "adjacency_") else SimpleNamespace(adjacency_=adjacency))
    return Chapter("Who excites whom?", answer, [heatmap, graph], notes)


def edges(fitted: Any) -> Chapter:
    """A click tells the class, the source and the target."""
    found = list(answers.networks(fitted).values())
    table = answers.edge_table(fitted).sort_values("weight", key=abs, ascending=False, kind="stable")
    shortest = table["delay"].min() if len(table) else 1.0
    factor, unit = readable_unit(shortest, found[0].model.time_unit)
    decimals = max(1 - int(np.floor(np.log10(shortest * factor))), 0)  # two digits of the shortest delay
    shown = table.assign(
        delay=table["delay"] * factor, common_cause=table["common_cause"].map({True: "possible", False: ""})
    ).rename(columns={"delay": f"delay ({unit})", "common_cause": "common cause"})
    if len(found) == 1:
        shown = shown.drop(columns="class")
    if not table["common_cause"].any():
        shown = shown.drop(columns="common cause")
    answer = (
        "An edge's weight is how many of the target's events one event of the source triggers or, if "
        "negative, prevents. Half of that effect has passed after the delay. "
    )
    if table.empty:
        answer = "No edge was found: the data look like events that do not trigger one another."
    elif table["probability"].isna().all():
        answer += "The paper's methods give no intervals or probabilities; the recommended one does."
    else:
        answer += (
            "Probability is the chance that the edge exists; if so, lower and upper are its 90% interval."
        )
    exhibit = Exhibit(
        "All edges",
        note=f"{row_count(table)} Click a heading to sort.",
        table=table_data(shown, {"probability": 2, f"delay ({unit})": decimals}),
        at=lambda row: table.iloc[row][["class", "source", "target"]].tolist(),
    )
    return Chapter("How strong and how sure is each edge?", answer, [exhibit] * (not table.empty))


def difference(fitted: Any, first: str, second: str) -> Chapter:
    question = "How do two classes differ?"
    found, table = answers.networks(fitted), answers.difference_table(fitted, first, second)
    if not table["difference"].any():
        same = (
            "Choose two different classes."
            if first == second
            else f"{first} and {second} have the same edges."
        )
        return Chapter(question, same)
    top = table.iloc[0]
    answer = (
        f"The largest difference is from “{top['source']}” to “{top['target']}”: {top['first']:.2g} in "
        f"class {first}, and {top['second']:.2g} in class {second}."
    )
    if table["distinct"].notna().all():
        clear = table["distinct"].sum()
        edges = theme.count(len(table), "edge")
        answer += f" The difference is clear (the 90% intervals are apart) for {clear:,} of {edges}."
    groups = network.communities([one.adjacency for one in found.values()])
    change = found[first].adjacency - found[second].adjacency
    cells = network.heatmap(change, found[first].components, groups, "difference", signed=True)
    key = [("■", theme.MISSED, f"stronger in {second}"), ("■", theme.ACCENT, f"stronger in {first}")]
    table = table.assign(distinct=table["distinct"].map({True: "yes", False: "no"})).query("difference != 0")
    table = table.set_axis(["source", "target", first, second, "difference", "clear"], axis=1)
    exhibits = [
        Exhibit(
            f"Class {first} minus class {second}",
            cells.figures["difference"],
            "Difference in weight.",
            key=[*cells.key(), *key],
        ),
        Exhibit("Largest differences", note=row_count(table), table=table_data(table, visible=20)),
    ]
    return Chapter(question, answer, exhibits)


def background(paths: Paths, fitted: Any, component: str | None = None) -> Chapter:
    found = {name: one.model for name, one in answers.networks(fitted).items()}
    courses = [model.background for model in found.values() if model.background]
    answer = "The background is the rate of events that no other event triggered. "
    if any(len(factor.knots) > 1 for course in courses for factor in course.factors):
        answer += "Rhythms, drift and shared rises, such as a rush hour, belong here and not among the edges."
    elif hasattr(fitted, "edge_probability_"):
        answer += "No rise or fall that all paths share was found."
    else:
        answer += "This method takes it to be constant, so a rush hour can show up as false edges."
    if (spread := max((course.gain_sd for course in courses), default=0)) >= 0.005:
        answer += (
            f" Some paths are busier than others, typically by {'up to ' * (len(found) > 1)}{spread:.0%}."
        )
    if (spread := max((course.own_gain_sd for course in courses), default=0)) >= 0.005:
        answer += f" A component's own level varies between paths, typically by up to {spread:.0%}."
    if any(len(model.shared) for model in found.values()):
        answer += " Shared activity that follows recent events comes on top of this curve."
    recordings = joined(next(iter(found.values())).visible(paths))
    longest = recordings[int(recordings.end_times.argmax())]
    index = None if component is None else paths.components.index(component)
    curves = diagnostics.time_course(found, longest, index)
    styles = [diagnostics.class_style(place) for place in range(len(found))]
    marks = {"solid": "━━", "dashed": "╍╍", "dotted": "┅┅", "dashdot": "━╸"}
    key = [(marks[dashes], colour, name) for name, (colour, dashes) in zip(found, styles, strict=True)]
    title = f"Background of {'all components together' if component is None else component}"
    note = ""
    if len(recordings) > 1 and any(course.profiles for course in courses):
        note = f"Along path {longest.ids[0]}. Rhythms and drift follow the clock, so other paths may differ."
    exhibit = Exhibit(title, to_bokeh(curves, "time course"), note, key=key * (len(found) > 1))
    return Chapter("When do events happen by themselves?", answer, [exhibit])


def goodness(result: Goodness, component: str | None = None) -> Chapter:
    """A click tells a component."""
    pvalue = "p < 0.001" if result.pvalue < 0.001 else f"p = {result.pvalue:.2g}"
    answer = f"No misfit was found: the gaps between events are as the model expects ({pvalue})."
    if result.pvalue < 0.05 and result.pairs_pvalue < 0.05:
        answer = (
            f"No ({pvalue}): an edge may be missing, false or of another shape. {result.describe_pairs()} "
            f"The gaps between events miss by a distance of {result.statistic:.2g}, on a scale from 0 to 1. "
            "With many events even a slight misfit is detected, so judge by its size."
        )
    elif result.pvalue < 0.05:
        verdict = "Not exactly" if result.statistic < PLAIN_MISFIT else "No"
        answer = (
            f"{verdict} ({pvalue}): the gaps between events miss by a distance of {result.statistic:.2g}, "
            "on a scale from 0 to 1. With many events even a slight misfit is detected, so judge by the "
            "distance and the curve."
        )
    elif result.pairs_pvalue >= 0.05:
        answer += f" {result.describe_pairs()}"
    key = [
        ("━", theme.ACCENT, "all together"),
        ("─", theme.TRUTH, "a component"),
        ("╍╍", theme.INK, "a perfect fit"),
    ]
    plot = Exhibit(
        "Gaps between events (QQ plot)",
        to_bokeh(diagnostics.qq(result, component), "qq"),
        tip="Time is stretched by the fitted rates, so that gaps should average 1. A curve that starts below "
        "the diagonal and ends above it means more bursts than the model has; the reverse means a rhythm, or "
        "a pause after each event.",
        key=key + [("━", theme.FALSE, component or "")] * (component is not None),
    )
    table = result.by_component.rename(columns={"statistic": "distance", "pvalue": "p-value"})
    table = table.sort_values(["p-value", "distance"], ascending=[True, False])
    table["p-value"] = table["p-value"].clip(lower=1e-8)  # The table would round a smaller one to 0.
    rejected = (table["p-value"] < 0.05).sum()
    by_component = Exhibit(
        "By component",
        note=f"{rejected} of {len(table)} have p < 0.05; a perfect model gives 1 in 20.",
        table=table_data(table, {"expected": 0}),
        at=lambda row: [table["component"].iloc[row]],
    )
    return Chapter("Does the model describe the data?", answer, [plot, by_component], result.notes)


def validation(result: Validation) -> Chapter:
    scores = result.scores.assign(method=["Hawkes model", *result.scores["method"][1:]])
    own, counts, majority = scores.itertuples()
    if own.error >= majority.error:
        verdict = "This model does not tell the classes apart."
    elif own.upper < counts.lower:
        verdict = "Timing clearly helps."
    elif own.error < counts.error:
        verdict = "Timing may help, but the intervals overlap."
    else:
        verdict = "Timing adds nothing here."
    answer = (
        f"{verdict} On paths that it had not seen, the model was wrong {own.error:.1%} of the time. Counting "
        f"events alone gives {counts.error:.1%}, and guessing the commonest class {majority.error:.1%}."
    )
    errors = Exhibit(
        "Cross-validated error",
        to_bokeh(diagnostics.errors(scores), "errors"),
        f"{result.folds} folds{', each group kept whole' * result.grouped}. Lines are 95% intervals.",
        "Each fold of paths is classified by a model fitted to the others. “Counts only” is logistic "
        "regression on each component's number of events.",
    )
    confusion = Exhibit(
        "Confusion matrix",
        to_bokeh(diagnostics.confusion(result.confusion), "confusion"),
        "Numbers of paths. Those on the diagonal were classified rightly.",
    )
    return Chapter("Can the classes be told apart?", answer, [errors, confusion], result.notes)


def predictions(table: pd.DataFrame | None, notes: Sequence[str] = ()) -> Chapter:
    """`table` is a `prediction_table`, or None while there are no new paths."""
    question = "Which class is a new path?"
    if table is None:
        return Chapter(question, "Upload more events, laid out like the first file. They need no labels.")
    counts = ", ".join(f"{label} ({count:,})" for label, count in table["predicted"].value_counts().items())
    note = f"{row_count(table)} Each P(…) is the probability of that class."
    exhibit = Exhibit(
        "Predictions", note=note, table=table_data(table.astype({"path": str, "predicted": str}))
    )
    return Chapter(question, f"Paths by most likely class: {counts}.", [exhibit], notes)
