"""The Data view: the opening screen with its examples, and after a drop the table and what was read."""

from dataclasses import replace
from functools import partial

import pandas as pd
import panel as pn
import panel_material_ui as pmui

from hawkesviz.analysis import Analysis
from hawkesviz.dashboard.components import Card, grid
from hawkesviz.dashboard.words import Words
from hawkesviz.dashboard.your_data import examples
from hawkesviz.dashboard.your_data.controls import Controls
from hawkesviz.dashboard.your_data.roles import Roles
from hawkesviz.dashboard.your_data.section import Section
from hawkesviz.dashboard.your_data.settings import with_labels
from hawkesviz.dashboard.your_data.source import Source
from hawkesviz.dashboard.your_data.widgets import WIDE, Gallery
from hawkesviz.plots.chapters import checks

WELCOME = {
    "heading": "Find out what triggers what",
    "text": "See which events set off which others, how soon, and what comes next. Open an example, or drop "
    "your own table of events.",
}
ADVICE = (
    "Your table needs a row for each event, with a column for its time and, if there are several kinds, one "
    "for its kind. No other visitor sees your files, and the server forgets them when you close this tab."
)
ROLES = (
    "The time is a number or a date, and the component is the kind of event. A path is one recording or "
    "trial, its label is its class, and a group holds related paths. A count says how many events a row "
    "stands for. A mark is a size, such as a magnitude, that may scale an event's effect."
)


class Intake:
    def __init__(self, controls: Controls) -> None:
        self._controls, self._rows = controls, pd.DataFrame()
        self.roles, self.summary = Roles(controls.settings), Section(cards=1)
        self._welcome, self._advice = Words(**WELCOME), Words(text=ADVICE, styles={"opacity": "0.8"})
        self._gallery = Gallery(self._try, examples=examples.cards())
        self._go = pmui.Button(label="See the network →", margin=0, sx={"whiteSpace": "nowrap"})
        self._go.on_click(lambda _: setattr(controls.settings, "view", "network"))
        self._table = Card(
            pn.Column(self.roles.widget, controls.more, **WIDE),
            "Check each column's role",
            note="Change a role in the menu above its column, and the file is read again.",
            tip=ROLES,
            action=self._go,
        )
        files = controls.files
        self.layout = pn.Column(
            self._welcome,
            self._gallery,
            files.events,
            self._table,
            grid(files.trials, controls.model),
            self._advice,
            self.summary.layout,
            styles={"gap": "10px"},
            **WIDE,
        )

    def _try(self, name: str) -> None:
        self._controls.try_example(name)
        self._controls.settings.view = "network"

    def arrange(self, source: Source | None) -> None:
        """A table takes the place of the examples."""
        events = self._controls.files.events
        has_table = bool(events.arriving or (source and source.is_table))
        self._welcome.visible = self._gallery.visible = self._advice.visible = not has_table
        self._table.visible, self._go.disabled = has_table, True
        events.css_classes = [] if has_table else ["large"]

    def show_rows(self, tables: list[pd.DataFrame]) -> None:
        self._rows = tables[0] if tables else pd.DataFrame()
        self._controls.offer_columns(tables)
        self.roles.show(self._rows)

    def show_reading(self, analysis: Analysis) -> None:
        self._go.disabled = False
        self._controls.offer_components(analysis.paths.components)
        self.roles.show(self._rows, analysis.paths.components)
        summary = replace(analysis.summary, notes=tuple(map(with_labels, analysis.summary.notes)))
        self.summary.show(partial(checks.data, summary), analysis)

    def show_error(self, sentence: str) -> None:
        """Open the fold if the sentence names a control in it."""
        if any(f"“{field.label}”" in sentence for field in self._controls.fields.values()):
            self._controls.more.opened = True

    def clear(self) -> None:
        self.show_rows([])
        self.summary.clear()

    def forget(self) -> None:
        self._rows = pd.DataFrame()
