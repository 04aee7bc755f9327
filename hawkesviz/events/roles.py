"""From a table as it was saved, and the user's choices, to the long table with a role for each column."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from hawkesviz.events import columns, layouts, times
from hawkesviz.events.columns import listing
from hawkesviz.events.files import FILE
from hawkesviz.events.layouts import LAYOUTS, Table
from hawkesviz.events.trials import TRAITS
from hawkesviz.tables.cells import as_text, shorten


def long_table(
    rows: pd.DataFrame,
    trials: pd.DataFrame | None,
    choices: Mapping[str, Any],
    filters: list[str],
    layout: str | None,
    decimal: str | None,
    date_format: str | None,
) -> Table:
    """Give the columns their roles, and bring a wide table to the long layout."""
    if layout is not None and layout not in LAYOUTS:
        raise ValueError(f"`layout` must be one of {listing(list(LAYOUTS))}, not {layout!r}.")
    absent = LAYOUTS[layout or "long"]
    for role, choice in choices.items():
        if choice in (None, ""):
            continue
        if role in absent:
            raise ValueError(
                f"With the `layout` {layout!r}, no one column is the `{role}`; leave one of them out."
            )
        searched = [rows, trials] if trials is not None and role in TRAITS else [rows]
        if not any(columns.named(one, choice) for one in searched):
            raise ValueError(_no_column(rows, f"No column is called {choice!r}", role))
    roles = columns.choose_columns(rows, {**choices, **dict.fromkeys(absent, "")})
    roles["keep"] = [name for column in filters for name in columns.named(rows, column)]
    # A lone column can only be the time, whatever heads it.
    if not roles["time"] and rows.shape[1] == 1 and not any(roles.values()) and not absent:
        rows = rows.set_axis([columns.time_heading(list(rows.columns), rows.attrs["name"])], axis=1)
        roles["time"] = list(rows.columns)
    roles["time"] = times.time_columns(rows, roles["time"], roles["path"])
    notes = list(rows.attrs["notes"])
    if rows.attrs["numbered"]:
        notes.append(f"There is no header in {rows.attrs['name']}, so the first row is data.")
    if guessed := [
        f"{role} from {listing(roles[role])}" for role in choices if _guessed(role, roles, choices)
    ]:
        notes.append(f"Columns were guessed by name: {', '.join(guessed)}.")
    table = Table(rows, roles, tuple(notes))
    stacked = rows.attrs.get("stacked") and FILE in table.others()
    if layout is None and choices["component"] is None and not stacked:
        layout = layouts.guess_layout(table, decimal, date_format)
    if not roles["time"] and layout != "times":
        raise ValueError(_no_time(rows))
    if stacked and not roles["component"] and choices["component"] is None and not absent:
        return replace(table, roles=roles | {"component": [FILE]})
    return layouts.to_long(table, layout or "long", decimal)


def _no_column(rows: pd.DataFrame, problem: str, role: str) -> str:
    offered = listing(rows.columns)
    if rows.attrs["numbered"]:
        first = shorten(", ".join(map(as_text, rows.iloc[0].dropna())))
        offered += f" (there is no header, and the first row is {first})"
    return f"{problem} in {rows.attrs['name']}; choose one of {offered} with `{role}`."


def _no_time(rows: pd.DataFrame) -> str:
    message = _no_column(rows, "No column looks like the time", "time")
    message += " If each column holds one component's times, set `layout` to 'times'."
    if rows.attrs["numbered"] and rows.attrs.get("separator") == ",":
        message += " If each row is one time with a decimal comma, give that as `decimal`."
    return message


def _guessed(role: str, chosen: Mapping[str, list[str]], choices: Mapping[str, Any]) -> bool:
    return choices[role] is None and [name.casefold() for name in chosen[role]] not in ([], [role])
