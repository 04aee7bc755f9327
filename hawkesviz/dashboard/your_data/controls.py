"""Where the data come from, how to read them and how to fit them."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import panel_material_ui as pmui

from hawkesviz.analysis import Analysis
from hawkesviz.dashboard.components import folded, grid
from hawkesviz.dashboard.upload import MAX_UPLOAD_BYTES, Upload
from hawkesviz.dashboard.words import Menu
from hawkesviz.dashboard.your_data.files import Files
from hawkesviz.dashboard.your_data.roles import JOIN, JOINED
from hawkesviz.dashboard.your_data.settings import FITTING, NO_COLUMN, READING, ROLES, TYPED, DataSettings
from hawkesviz.dashboard.your_data.source import Request, Source, fitting_of
from hawkesviz.dashboard.your_data.widgets import WIDE, Picker
from hawkesviz.events.columns import guess_columns

FORMATS = f"CSV, text, JSON Lines, xlsx or Parquet, up to {MAX_UPLOAD_BYTES // 10**6} MB"
FOR_ONE_FILE = (*READING, "inputs", "forbidden", "now")  # the settings that could be wrong for other events


class Controls:
    """Calls `on_change` once for each thing that the visitor changes.

    An upload, an example and data from Python each take the place of the other two.
    """

    def __init__(self, settings: DataSettings, on_change: Callable[[], None]) -> None:
        self.settings, self._on_change, self._quiet = settings, on_change, False
        events = Upload(label="Events", prompt="Drop your events here, or click", hint=FORMATS, several=True)
        trials = Upload(label="Trials", hint="Optional: a table of each path's label, start or end")
        self.files = Files(events, trials, self._uploaded)
        self.model = Upload(
            label="Saved model", hint="Optional: a .hawkes file, to use in place of a new fit"
        )
        self.model.param.watch(self._set, ["value", "arriving"])
        self._chosen_for = ""  # the name of the events that the reading choices are for
        self.fields = {name: self._field(name) for name in (*READING, "method")}
        self.more = folded(
            "More about the file", grid(*(self.fields[name] for name in READING), min_width=200)
        )
        self.pickers = {
            "inputs": self._picker("inputs", "add a component"),
            "forbidden": self._picker("forbidden", "source", "target"),
        }
        self.fitting = folded("Change the fit", self.fields["method"], *self.pickers.values())
        self._adopt_data()
        settings.param.watch(self._set, ["example", "data", *FITTING, *READING])

    @property
    def arriving(self) -> str:
        return self.files.arriving or self.model.arriving

    @property
    def events(self) -> Any:
        """Those of a `Source`, or None."""
        if self.settings.data is not None:
            return self.settings.data
        return self.files.events.value or self.settings.example or None

    def request(self) -> Request:
        fitting = self.settings.fitting()
        if isinstance(self.events, Analysis) and "decay" in self.events.options:
            fitting["decay"] = self.events.options["decay"]
        source = Source(self.events, self.files.trials.value, self.settings.reading())
        return Request(source, fitting, self.model.value)

    def _field(self, name: str) -> Any:
        parameter = self.settings.param[name]
        options = {"label": parameter.label, "sizing_mode": "stretch_width", "margin": (7, 0)}
        if name in TYPED:
            words = {"helper_text": parameter.doc, "description": ""}
            return pmui.TextInput.from_param(parameter, size="small", **words, **options)
        menu, value = Menu(**options), getattr(self.settings, name)
        menu.offer({value or "automatic": value} if name in ROLES else parameter.get_range(), value)
        menu.on_choice(lambda chosen: setattr(self.settings, name, chosen))
        self.settings.param.watch(
            lambda event: menu.offer(_including(menu.options, event.new), event.new), name
        )
        return menu

    def _picker(self, name: str, *prompts: str) -> Picker:
        def entries() -> list[list[str]]:
            return [list(one) if len(prompts) > 1 else [one] for one in getattr(self.settings, name)]

        def picked(_: Any) -> None:
            if picker.entries != entries():
                setattr(self.settings, name, [one if len(prompts) > 1 else one[0] for one in picker.entries])

        picker = Picker(
            label=self.settings.param[name].label, prompts=list(prompts), entries=entries(), **WIDE
        )
        picker.param.watch(picked, "entries")
        self.settings.param.watch(lambda _: setattr(picker, "entries", entries()), name)
        return picker

    def offer_columns(self, tables: list[pd.DataFrame]) -> None:
        """Put the columns of the events, and for labels and groups those of the trials too, on the menus."""
        guesses = [guess_columns(table) for table in tables]
        for role in ROLES:
            count = 2 if role in ("label", "group") else 1
            names = [name for table in tables[:count] for name in table.columns if name]
            guess = next((found[role] for found in guesses[:count] if found.get(role)), None)
            if role in JOINED and guess:
                names += [f"{name}{JOIN}{guess}" for name in names if name not in (guess, guesses[0]["time"])]
            options = {f"{guess} (automatic)" if guess else "automatic": None} | {
                name: name for name in names
            }
            options |= {} if role == "time" else {NO_COLUMN: ""}
            chosen = getattr(self.settings, role)
            self.fields[role].offer(_including(options, chosen), chosen)

    def offer_components(self, names: list[str]) -> None:
        for picker in self.pickers.values():
            picker.names = names

    def try_example(self, name: str) -> None:
        if self.settings.example == name:
            self._on_change()  # It may have been cancelled.
        else:
            self.settings.example = name

    def _uploaded(self) -> None:
        events, trials = self.files.events, self.files.trials
        name = events.arriving or (events.value.name if events.value else "")
        values: dict[str, Any] = {"data": None} if name else {}
        if name or trials.value or trials.arriving:
            values["example"] = ""
        # The same name means a corrected file. Choices made for any other could misread this one.
        self._quietly(values if name == self._chosen_for else values | _defaults())
        self._chosen_for = name
        self.offer_columns([])
        self._on_change()

    def _set(self, *events: Any) -> None:
        if self._quiet:
            return
        changed = {event.name for event in events}
        fresh = {name: value for name, value in _defaults().items() if name not in changed}
        if "example" in changed and self.settings.example:
            self._quietly(fresh | {"data": None}, empty=True)
        elif "data" in changed and self.settings.data is not None:
            self._quietly(fresh | {"example": ""}, empty=True)
            self._adopt_data()
        self._on_change()

    def _adopt_data(self) -> None:
        """The controls show how an analysis from Python was made."""
        if isinstance(self.settings.data, Analysis):
            own = {"method": "recommended"} | fitting_of(self.settings.data)
            self._quietly({name: own[name] for name in FITTING if name in own})

    def _quietly(self, values: Mapping[str, Any], empty: bool = False) -> None:
        """Change settings, and perhaps empty the upload boxes, without calling `on_change`."""
        self._quiet = True
        try:
            self.settings.param.update(**values)
            if empty:
                self._chosen_for = ""
                self.files.clear()
                self.model.empty()
        finally:
            self._quiet = False


def _defaults() -> dict[str, Any]:
    return {name: DataSettings.param[name].default for name in FOR_ONE_FILE}


def _including(options: Mapping[str, Any], value: Any) -> Mapping[str, Any]:
    """A column stays on its menu while it is chosen, even if the file no longer has it."""
    return options if value in options.values() else {**options, value or "automatic": value}
