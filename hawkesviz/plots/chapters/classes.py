"""How classes differ, whether they can be told apart, and which class a new path has."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hawkesviz.evaluation import answers, findings
from hawkesviz.evaluation.answers import Edge
from hawkesviz.evaluation.validation import Validation
from hawkesviz.plots import diagnostics, theme
from hawkesviz.plots.exhibits import Chapter, Exhibit
from hawkesviz.plots.network import Heatmap
from hawkesviz.plots.simulation import ErrorBars
from hawkesviz.plots.table import row_count, table_data
from hawkesviz.wording import count

if TYPE_CHECKING:
    from hawkesviz.analysis import Analysis

TOLD_APART = "Can the classes be told apart?"
Chosen = tuple[Edge | None, int | None]  # the edge and the component to outline


def difference(analysis: Analysis, first: str, second: str, chosen: Chosen = (None, None)) -> Chapter:
    question = "How do two classes differ?"
    table = answers.difference_table(analysis.fitted, first, second)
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
        edges = count(len(table), "edge")
        if clear:
            answer += f" The difference is clear (the 90% intervals are apart) for {clear:,} of {edges}."
        else:
            answer += " No difference is clear, since the 90% intervals overlap."
    table = table.assign(distinct=table["distinct"].map({True: "yes", False: "no"})).query("difference != 0")
    table = table.set_axis(["source", "target", first, second, "difference", "clear"], axis=1)

    def at(row: int) -> Edge:
        return Edge(*(analysis.paths.components.index(name) for name in table.iloc[row, :2]))

    largest = Exhibit(
        "Largest differences", note=row_count(table), table=table_data(table, visible=16), at=at
    )
    return Chapter(question, answer, [difference_matrix(analysis, first, second, chosen), largest])


def difference_matrix(analysis: Analysis, first: str, second: str, chosen: Chosen = (None, None)) -> Exhibit:
    """On the scale of the weights themselves, so that a slight difference looks slight."""
    plot, (one, other) = (
        Heatmap("difference"),
        (analysis.networks[name].adjacency for name in (first, second)),
    )
    high = np.abs([one, other, one - other]).max()
    plot.draw(one - other, analysis.paths.components, analysis.communities, high)
    plot.choose(*chosen)
    key = [("■", theme.MISSED, f"stronger in {second}"), ("■", theme.ACCENT, f"stronger in {first}")]
    title, note = f"Class {first} minus class {second}", "Difference in weight."
    return Exhibit(title, plot.plot, note, key=[*plot.key(), *key], shape="square", at=plot.at)


def validation(result: Validation) -> Chapter:
    own, counts, majority = result.scores.itertuples()
    rows = {"Hawkes model": own, counts.method: counts, majority.method: majority}
    bars = ErrorBars(dict.fromkeys(rows, f"{theme.TRUTH}66") | {"Hawkes model": theme.ACCENT}, **theme.FILL)
    bars.show({name: (row.error, row.lower, row.upper) for name, row in rows.items()})
    answer = (
        f"{findings.timing(result)} On paths that it had not seen, the model was wrong {own.error:.1%} of "
        f"the time. Counting events alone gives {counts.error:.1%}, and guessing the commonest class "
        f"{majority.error:.1%}."
    )
    whole = ", each group kept whole" if result.grouped else ""
    errors = Exhibit(
        "Cross-validated error",
        bars.figure,
        f"{result.folds} folds{whole}. Lines are 95% intervals.",
        "Each fold of paths is classified by a model fitted to the others. “Counts only” is logistic "
        "regression on each component's number of events.",
    )
    confusion = Exhibit(
        "Confusion matrix",
        diagnostics.confusion(result.confusion),
        "Numbers of paths. Those on the diagonal were classified rightly.",
    )
    return Chapter(TOLD_APART, answer, [errors, confusion], result.notes)


def predictions(table: pd.DataFrame | None, notes: Sequence[str] = ()) -> Chapter:
    """`table` is a `prediction_table`, or None while there are no new paths."""
    question = "Which class is a new path?"
    if table is None:
        return Chapter(question, "Upload new paths of the same components. They need no labels.")
    counts = ", ".join(f"{label} ({size:,})" for label, size in table["predicted"].value_counts().items())
    note = f"{row_count(table)} Each P(…) is the probability of that class."
    exhibit = Exhibit(
        "Predictions", note=note, table=table_data(table.astype({"path": str, "predicted": str}))
    )
    return Chapter(question, f"Paths by most likely class: {counts}.", [exhibit], notes)
