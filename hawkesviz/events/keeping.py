"""Keeping only the rows with certain values."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hawkesviz.events.columns import Names, listing, named, read_names
from hawkesviz.events.layouts import Table
from hawkesviz.tables.cells import as_text


class Kept(NamedTuple):
    table: Table
    real: np.ndarray | None  # False for a row that only stands for a path with no event left
    dropped_paths: set[str]


def read_keep(keep: Any) -> dict[str, Any]:
    """A mapping from columns to values, or text such as "Status=START,POINT; rat=3", as the mapping."""
    if isinstance(keep, Mapping):
        return {as_text(column): values for column, values in keep.items()}
    rules = [rule.partition("=") for rule in str(keep or "").split(";") if rule.strip()]
    if not isinstance(keep, str | None) or not all(sign for _, sign, _ in rules):
        raise ValueError(
            f"`keep` must name a column and its values, as in 'Status=START,POINT', not {keep!r}."
        )
    found: dict[str, str] = {}
    for column, _, values in rules:
        column = column.strip()
        found[column] = f"{found[column]},{values}" if column in found else values
    return found


def keep_rows(table: Table, keep: Mapping[str, Any]) -> Kept:
    """A rule that takes or leaves whole paths chooses among them. Under any other a path may become empty."""
    if not keep:
        return Kept(table, None, set())
    rows = table.rows
    paths = read_names(rows, table.roles["path"], blanks=True) or Names(np.zeros(len(rows), int), [""])
    wanted, chosen = np.ones((2, len(rows)), bool)
    filters, reasons = [], []
    for column, values in keep.items():
        matching, others = _matching(rows, column, values)
        wanted &= matching
        filters += named(rows, column)
        whole_paths = not np.isin(paths.codes[~matching], paths.codes[matching]).any()
        if whole_paths and filters[-1] not in table.roles["component"]:
            chosen &= matching
        if others:
            reasons.append(f"Left out under {column!r}: {listing(others, 8)}.")
    if not wanted.any():
        raise ValueError(f"No row of {rows.attrs['name']} meets all the conditions of `keep`.")
    emptied = np.flatnonzero(chosen & (paths.codes >= 0) & ~np.isin(paths.codes, paths.codes[wanted]))
    stay = wanted.copy()
    stay[emptied[np.unique(paths.codes[emptied], return_index=True)[1]]] = True
    dropped = set(paths.names).difference(paths.names[code] for code in np.unique(paths.codes[stay]))
    note = " ".join([f"Of {len(rows):,} rows, {wanted.sum():,} were kept.", *reasons])
    kept = replace(table, rows=rows[stay], roles=table.roles | {"keep": filters}, notes=(*table.notes, note))
    return Kept(kept, wanted[stay], dropped)


def _matching(table: pd.DataFrame, column: str, values: Any) -> tuple[np.ndarray, list[str]]:
    """Which rows have one of the values, and what the others have."""
    found = read_names(table, named(table, column), blanks=True, unused=True)
    if found is None:
        raise ValueError(
            f"No column of {table.attrs['name']} with values is called {column!r}; `keep` takes one of "
            f"{listing(table.columns)}."
        )
    if isinstance(values, str) and as_text(values) not in found.names:
        values = values.split(",")
    wanted = {as_text(value) for value in (values if pd.api.types.is_list_like(values) else [values])}
    if absent := sorted(wanted.difference(found.names, [""])):
        raise ValueError(
            f"No row of {table.attrs['name']} has {absent[0]!r} under {column!r}, which holds "
            f"{listing(found.names)}; correct `keep`."
        )
    matching = np.array([name in wanted for name in [*found.names, ""]])[found.codes]
    return matching, [name for name in found.names if name not in wanted]
