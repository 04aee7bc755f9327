"""The first rows of a table, with each column's role above it."""

from typing import Any

import pandas as pd

from hawkesviz.dashboard.your_data.settings import ROLES, DataSettings
from hawkesviz.dashboard.your_data.widgets import Preview
from hawkesviz.events.columns import guess_columns
from hawkesviz.tables.cells import as_text, shorten

MAX_COLUMNS = 60
JOINED = ("path", "component")  # Trials may be numbered anew for each subject, and cells for each electrode.
JOIN = "+"  # as in `read_events`
TITLES = {"": "not used"} | {role: role for role in ROLES}


class Roles:
    """A change of a role is a change of the `settings`, which are the only record of it."""

    def __init__(self, settings: DataSettings) -> None:
        self._settings, self.widget = settings, Preview(self._give)
        self._rows = pd.DataFrame()

    def show(self, rows: pd.DataFrame, components: Any = ()) -> None:
        """In a wide table, the names of some columns are among the `components` that were read."""
        self._rows, holders = rows, self._holders(rows)
        columns = []
        for name, cells in rows.iloc[:, :MAX_COLUMNS].items():
            role = next((role for role in ROLES if name in holders[role]), "")
            options = TITLES | ({"": "a component"} if name in components and not role else {})
            for joined in JOINED:
                if holders[joined] and name not in holders[joined]:
                    options[JOIN + joined] = f"{joined}, with {shorten(holders[joined][0])}"
            texts = ["" if pd.isna(cell) is True else shorten(as_text(cell)) for cell in cells.tolist()]
            columns.append({"name": name, "cells": texts, "role": role, "roles": list(options.items())})
        self.widget.param.update(columns=columns, visible=bool(columns))

    def _holders(self, rows: pd.DataFrame) -> dict[str, list[str]]:
        """Each role's columns: those that were chosen, or else a guess among the rest."""
        chosen = {role: name for role in ROLES if (name := getattr(self._settings, role)) is not None}
        holders = {role: [name] if name in rows else name.split(JOIN) for role, name in chosen.items()}
        taken = {name for names in holders.values() for name in names}
        guesses = guess_columns(rows.loc[:, ~rows.columns.isin(taken)])
        return {
            role: [name for name in holders.get(role, [guesses.get(role)]) if name and name in rows]
            for role in ROLES
        }

    def _give(self, column: str, wanted: str) -> None:
        holders, role = self._holders(self._rows), wanted.removeprefix(JOIN)
        changes: dict[str, str | None] = {
            other: JOIN.join(name for name in names if name != column)
            for other, names in holders.items()
            if column in names
        }
        if changes.get("time") == "":  # There is no reading without a time, so another column is looked for.
            changes["time"] = None
        if role in ROLES:
            changes[role] = JOIN.join([*holders[role], column]) if role != wanted else column
        self._settings.param.update(**changes)
