"""Keeping only the rows with certain values."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hawkesviz.events.columns import listing, named, read_names
from hawkesviz.tables.cells import as_text


class Kept(NamedTuple):
    rows: pd.DataFrame
    real: np.ndarray  # False for a row that only stands for a path with no event left
    dropped_paths: set[str]
    note: str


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


def keep_rows(table: pd.DataFrame, keep: Mapping[str, Any], path: list[str]) -> Kept:
    """A rule that takes or leaves whole paths chooses among them. Under any other a path may become empty."""
    paths = read_names(table, path, blanks=True)
    codes = paths.codes if paths else np.zeros(len(table), int)
    wanted, chosen = np.ones((2, len(table)), bool)
    reasons = []
    for column, values in keep.items():
        matching, others = _matching(table, column, values)
        if others:
            reasons.append(f" Left out under {column!r}: {listing(others, 8)}.")
        wanted &= matching
        if not np.isin(codes[~matching], codes[matching]).any():
            chosen &= matching
    if not wanted.any():
        raise ValueError(f"No row of {table.attrs['name']} meets all the conditions of `keep`.")
    emptied = chosen & (codes >= 0) & ~np.isin(codes, codes[wanted])
    stay = wanted.copy()
    stay[np.flatnonzero(emptied)[np.unique(codes[emptied], return_index=True)[1]]] = True
    gone = (
        set(paths.names).difference(paths.names[code] for code in np.unique(codes[stay])) if paths else set()
    )
    note = f"Rows were chosen by {listing(list(keep))}: {wanted.sum():,} of {len(table):,} were kept."
    note += "".join(reasons)
    return Kept(table[stay], wanted[stay], gone, note)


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
