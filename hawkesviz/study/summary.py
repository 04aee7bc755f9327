"""Means over repeats, beside the paper's: as a tidy table, and as the paper's Tables 2, 3 and 4."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hawkesviz.model.scenarios import scenario
from hawkesviz.study import published
from hawkesviz.study.plan import METHODS
from hawkesviz.study.results import KEY, settings_of
from hawkesviz.study.runs import Outcome

CELL = ["scenario", "n_components", "n_paths"]
MEASURES = ["error", "excess", "hamming", "l2", "events", "seconds"]

# A table's name: its title, its measure, whether it is of the one-class Lasso, and the format of a figure.
_TABLES = {
    "hamming": ("Table 2: the Lasso's Hamming distance, from n paths of one class", "hamming", True, ".3f"),
    "l2": ("Table 2: the Lasso's ℓ2 distance", "l2", True, ".2f"),
    "events": ("Table 3: events in n paths of one class", "events", True, ".0f"),
    "seconds": ("Table 3: seconds to fit the Lasso", "seconds", True, ".3f"),
    "error": ("Table 4: test error, from n paths of all classes", "error", False, ".3f"),
}
_PAPER_FORMATS = {"hamming": ".2f", "seconds": ".2f"}  # as many digits as it prints


def summarize_study(table: pd.DataFrame) -> pd.DataFrame:
    """A row for each scenario, M, n, method and measure: `mean`, `sd`, `repeats`, `paper_mean`, `paper_sd`.

    The measure `excess` is the error less that of Bayes on the same test paths. Failed rows are left out.

    Parameters
    ----------
    table : from `run_study` or `read_study`.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> table = hz.run_study(1, n_components=4, n_paths=60, repeats=2, methods="PI", n_test=100)
    >>> hz.summarize_study(table).set_index("measure").loc["error", ["method", "repeats"]].tolist()
    ['PI', np.int64(2)]
    """
    for name in published.CONDITIONS:
        if len({settings_of(signed)[name] for signed in table["study"].unique()}) > 1:
            raise ValueError(f"These rows come from studies that differ in `{name}`; summarize each alone.")
    figures = table.assign(excess=_above_bayes(table, "error", KEY[:4])).astype({"events": float})
    long = figures.melt([*CELL, "method"], MEASURES, "measure").dropna()
    groups = long.groupby([*CELL, "method", "measure"], sort=False)["value"]
    summary = groups.agg(mean="mean", sd="std", repeats="count").reset_index()
    return summary.merge(paper_figures(table), how="left")


def paper_figures(table: pd.DataFrame) -> pd.DataFrame:
    """What the paper prints, or no rows if the study's window or decay is not the paper's."""
    alike = all(
        float(settings_of(signed)[name]) == value
        for signed in table["study"].unique()
        for name, value in published.CONDITIONS.items()
    )
    printed = published.published()
    errors = printed[printed["measure"] == "error"]
    excess = errors.assign(
        measure="excess", paper_mean=_above_bayes(errors, "paper_mean", CELL), paper_sd=np.nan
    )
    figures = pd.concat([printed, excess.dropna(subset="paper_mean")], ignore_index=True)
    return figures if alike else figures.iloc[:0]


def _above_bayes(table: pd.DataFrame, column: str, by: list[str]) -> pd.Series:
    bayes = table["method"] == "Bayes"
    floor = table[column].where(bayes).groupby([table[name] for name in by]).transform("max")
    return (table[column] - floor).where(~bayes)


def edge_shares(outcomes: Iterable[Outcome], method: str) -> dict[int, np.ndarray]:
    """For runs of one scenario and M: by n, the share of repeats in which `method` found each edge."""
    found: dict[int, list[np.ndarray]] = {}
    for outcome in outcomes:
        if method in outcome.edges:
            size = outcome.run.n_components
            found.setdefault(outcome.run.n_paths, []).append(outcome.edges[method])
    return {
        n: np.bincount(np.concatenate(edges), minlength=size**2).reshape(size, size) / len(edges)
        for n, edges in found.items()
    }


def theorem_rate(number: int, n_components: int, n_paths: np.ndarray) -> np.ndarray:
    """Theorem 2's bound on the excess error, but for its constant: √((M + s) log(n M) / n), with s edges."""
    edges = max(np.count_nonzero(model.adjacency) for model in scenario(number, n_components).models)
    return np.sqrt((n_components + edges) * np.log(n_paths * n_components) / n_paths)


def study_tables(table: pd.DataFrame) -> dict[str, str]:
    """Markdown tables with the paper's figures beside ours: those of its five that the study has rows for.

    Parameters
    ----------
    table : from `run_study` or `read_study`.

    Examples
    --------
    >>> import hawkesviz as hz
    >>> table = hz.run_study(1, n_components=4, n_paths=60, repeats=2, methods="PI", n_test=100)
    >>> list(hz.study_tables(table))
    ['error']
    """
    summary, texts = summarize_study(table), {}
    for name, (title, measure, lasso, layout) in _TABLES.items():
        rows = summary[(summary["measure"] == measure) & ((summary["method"] == "Lasso") == lasso)]
        if len(rows):
            repeats = " to ".join(map(str, sorted({rows["repeats"].min(), rows["repeats"].max()})))
            note = f"Mean (standard deviation); repeats: {repeats} here"
            note += ", 30 in the paper." if rows["paper_mean"].notna().any() else "."
            grid = _side_by_side(rows, lasso, layout, _PAPER_FORMATS.get(name, layout))
            texts[name] = f"**{title}.** {note}\n\n{_markdown(grid)}"
    return texts


def _side_by_side(rows: pd.DataFrame, lasso: bool, layout: str, paper_layout: str) -> pd.DataFrame:
    across = "n_paths" if lasso else "method"
    down = [name for name in ["n_paths", "scenario", "n_components"] if name != across]
    groups, columns = dict(list(rows.set_index(down).groupby(across))), {}
    for value in sorted(groups, key=None if lasso else METHODS.index):
        some = groups[value]
        columns[f"n = {value}" if lasso else value] = _figures(some["mean"], some["sd"], layout)
        if some["paper_mean"].notna().any():
            paper = _figures(some["paper_mean"], some["paper_sd"], paper_layout)
            columns[f"paper's, {value}" if lasso else f"paper's {value}"] = paper
    grid = pd.DataFrame(columns).sort_index().fillna("").reset_index()
    return grid.rename(columns={"n_paths": "n", "n_components": "M"})


def _figures(means: pd.Series, deviations: pd.Series, layout: str) -> pd.Series:
    texts = [
        "" if np.isnan(mean) else f"{mean:{layout}}" + ("" if np.isnan(sd) else f" ({sd:{layout}})")
        for mean, sd in zip(means, deviations, strict=True)
    ]
    return pd.Series(texts, means.index)


def _markdown(grid: pd.DataFrame) -> str:
    """Padded, so that it reads as well in a terminal."""
    columns = [[str(name), *map(str, cells)] for name, cells in grid.items()]
    widths = [max(2, *map(len, column)) for column in columns]
    lines = [list(map(str.rjust, line, widths)) for line in zip(*columns, strict=True)]
    lines.insert(1, [":".rjust(width, "-") for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
