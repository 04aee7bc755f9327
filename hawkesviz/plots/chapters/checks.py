"""What was read, and how far the model can be trusted."""

from hawkesviz.evaluation import findings
from hawkesviz.evaluation.answers import duration
from hawkesviz.evaluation.backtesting import Backtest
from hawkesviz.evaluation.findings import LEVEL, PLAIN_MISFIT
from hawkesviz.evaluation.goodness import Goodness
from hawkesviz.events.summary import Summary
from hawkesviz.plots import diagnostics, theme
from hawkesviz.plots.exhibits import Chapter, Exhibit
from hawkesviz.plots.table import table_data

PREDICTS = "Does the past predict the future?"
DESCRIBES = "Does the model describe the data?"


def data(summary: Summary) -> Chapter:
    rows = dict(summary.facts())
    if summary.time_unit:
        lengths = (duration(length, summary.time_unit) for length in (summary.shortest, summary.longest))
        rows["Window length"] = " to ".join(dict.fromkeys(lengths))
    facts = Exhibit(
        "Summary",
        facts=list(rows.items()),
        tip="Paths of one group are related, so they are held out together. Tied events happen at the same "
        "instant, and cannot excite each other.",
    )
    return Chapter(
        "What was read?",
        "A path is one recording, and a component one kind of event. Paths with one label are a class.",
        [facts],
        summary.notes,
    )


def backtest(result: Backtest) -> Chapter:
    table = result.table.reset_index().rename(columns={"log_likelihood": "log-likelihood per event"})
    exhibit = Exhibit(
        "Scores on the future",
        note="A higher log-likelihood is better. Coverage is the share of counts within their 90% intervals.",
        table=table_data(table, {"coverage": 2}),
        tip="Poisson has the network's rhythm and no edges. One exponential is the paper's Lasso.",
    )
    split = f"The model was fitted again to the first {result.n_past:,} events alone"
    return Chapter(
        PREDICTS, f"{split}, and scored on the next {result.n_future:,}. {result.verdict}", [exhibit]
    )


def goodness(result: Goodness, chosen: int | None = None) -> Chapter:
    pvalue = findings.pvalue(result.pvalue)
    component = None if chosen is None else result.by_component["component"].iloc[chosen]
    answer = f"No misfit was found: the gaps between events are as the model expects ({pvalue})."
    if result.pvalue < LEVEL and result.pairs_pvalue < LEVEL:
        answer = (
            f"No ({pvalue}): an edge may be missing, false or of another shape. {result.describe_pairs()} "
            f"The gaps between events miss by a distance of {result.statistic:.2g}, on a scale from 0 to 1. "
            "With many events even a slight misfit is detected, so judge by its size."
        )
    elif result.pvalue < LEVEL:
        verdict = "Not exactly" if result.statistic < PLAIN_MISFIT else "No"
        answer = (
            f"{verdict} ({pvalue}): the gaps between events miss by a distance of {result.statistic:.2g}, "
            "on a scale from 0 to 1. With many events even a slight misfit is detected, so judge by the "
            "distance and the curve."
        )
    elif result.pairs_pvalue >= LEVEL:
        answer += f" {result.describe_pairs()}"
    key = [
        ("━", theme.ACCENT, "all together"),
        ("─", theme.TRUTH, "a component"),
        ("- -", theme.INK, "a perfect fit"),
    ]
    if component is not None:
        key.append(("━", theme.CHOSEN, component))
    plot = Exhibit(
        "Gaps between events (QQ plot)",
        diagnostics.qq(result, component),
        tip="Time is stretched by the fitted rates, so that gaps should average 1. A curve that starts below "
        "the diagonal and ends above it means more bursts than the model has; the reverse means a rhythm, or "
        "a pause after each event.",
        key=key,
    )
    table = result.by_component.rename(columns={"statistic": "distance", "pvalue": "p-value"})
    table = table.sort_values(["p-value", "distance"], ascending=[True, False])
    table["p-value"] = table["p-value"].clip(lower=1e-8)  # The table would round a smaller one to 0.
    rejected = (table["p-value"] < 0.05).sum()
    by_component = Exhibit(
        "By component",
        note=f"p < 0.05 for {rejected} of {len(table)}; a perfect model gives that for 1 in 20.",
        table=table_data(table, {"expected": 0}),
        at=lambda row: int(table.index[row]),
    )
    return Chapter(DESCRIBES, answer, [plot, by_component], result.notes)
