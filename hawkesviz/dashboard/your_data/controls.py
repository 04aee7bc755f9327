"""The tab's sidebar: where the data come from, and how to read them."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import panel as pn
import panel_material_ui as pmui

from hawkesviz.dashboard.components import folded
from hawkesviz.dashboard.upload import MAX_UPLOAD_BYTES, Upload
from hawkesviz.dashboard.words import Menu
from hawkesviz.dashboard.your_data.files import Files
from hawkesviz.dashboard.your_data.settings import NO_COLUMN, READING, TYPED, DataSettings
from hawkesviz.events.columns import EVENT_ROLES, guess_columns

FORMATS = f"CSV, text, JSON Lines, xlsx or Parquet, up to {MAX_UPLOAD_BYTES // 10**6} MB"


class Controls:
    """Calls `on_change` once for each thing that the visitor changes."""

    def __init__(self, settings: DataSettings, on_change: Callable[[], None]) -> None:
        self.settings, self._on_change, self._quiet = settings, on_change, False
        events = Upload(label="Events", hint=f"Drop a file, or one a component: {FORMATS}", several=True)
        trials = Upload(label="Trials", hint="Optional: a row a path")
        self.files = Files(events, trials, self._uploaded)
        self._chosen_for = ""  # the name of the events that the reading choices are for
        example = pmui.Button(
            label="Try the example", variant="outlined", sizing_mode="stretch_width", margin=(4, 0)
        )
        example.on_click(lambda _: self._try_example())
        self.fields = {name: self._field(name) for name in READING}
        common = (*EVENT_ROLES, "window")
        self.reading = {name: self.fields[name] for name in common}
        more = (self.fields[name] for name in READING if name not in common)
        self.reading["more"] = folded("More about the file", *more)
        self.widgets = {
            "events": events,
            "trials": trials,
            "example": example,
            "method": self._field("method"),
            **self.reading,
        }
        settings.param.watch(self._set, ["example", "method", *READING])
        self._show_reading()

    def _field(self, name: str) -> Any:
        parameter = self.settings.param[name]
        options = {"label": parameter.label, "sizing_mode": "stretch_width", "margin": (7, 0)}
        if name in TYPED:
            words = {"helper_text": parameter.doc, "description": ""}
            return pmui.TextInput.from_param(parameter, size="small", **words, **options)
        menu, value = Menu(**options), getattr(self.settings, name)
        menu.offer({"automatic": value} if name in EVENT_ROLES else parameter.get_range(), value)
        menu.param.watch(lambda _: setattr(self.settings, name, menu.value), "title")
        self.settings.param.watch(
            lambda event: menu.offer(_including(menu.options, event.new), event.new), name
        )
        return menu

    def offer(self, tables: list[pd.DataFrame]) -> None:
        """Put the columns of the events, and for labels and groups those of the trials too, on the menus."""
        guesses = [guess_columns(table) for table in tables]
        for role in EVENT_ROLES:
            count = 2 if role in ("label", "group") else 1
            names = [name for table in tables[:count] for name in table.columns if name]
            guess = next((found[role] for found in guesses[:count] if found[role]), None)
            # Trials may be numbered anew for each subject, and cells for each electrode.
            if role in ("path", "component") and guess:
                names += [f"{name}+{guess}" for name in names if name not in (guess, guesses[0]["time"])]
            options = {f"{guess} (automatic)" if guess else "automatic": None} | {
                name: name for name in names
            }
            options |= {} if role == "time" else {NO_COLUMN: ""}
            chosen = getattr(self.settings, role)
            self.fields[role].offer(_including(options, chosen), chosen)

    def _uploaded(self) -> None:
        events, trials = self.files.events, self.files.trials
        name = events.arriving or (events.value.name if events.value else "")
        with pn.io.hold():
            # The same name means a corrected file. Choices made for any other could misread this one.
            given = bool(name or trials.value or trials.arriving)
            self._reset(example=self.settings.example and not given, choices=name != self._chosen_for)
            self._chosen_for = name
            self.offer([])
            self._changed()

    def _try_example(self) -> None:
        if self.settings.example:
            self._changed()  # It may have been cancelled.
        else:
            self.settings.example = True

    def _set(self, *events: Any) -> None:
        if self._quiet:
            return
        if self.settings.example and any(event.name == "example" for event in events):
            self._reset(example=True, choices=True)
            self.files.clear()
        self._changed()

    def _reset(self, example: bool, choices: bool) -> None:
        self._quiet = True
        try:
            defaults = {name: DataSettings.param[name].default for name in READING if choices}
            self.settings.param.update(example=example, **defaults)
        finally:
            self._quiet = False

    def _changed(self) -> None:
        with pn.io.hold():
            self._show_reading()
            self._on_change()

    def _show_reading(self) -> None:
        for widget in self.reading.values():
            widget.visible = self.files.events.value is not None


def _including(options: Mapping[str, Any], value: Any) -> Mapping[str, Any]:
    """A column stays on its menu while it is chosen, even if the file no longer has it."""
    return options if value in options.values() else {**options, value or "automatic": value}
