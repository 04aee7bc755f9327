"""What a visitor can say about their data, by the names of `read_events`' and `analyse`'s arguments."""

import re
from typing import Any

import param

from hawkesviz.dashboard.tab import Settings
from hawkesviz.dashboard.your_data.examples import EXAMPLES
from hawkesviz.evaluation.answers import METHODS
from hawkesviz.events.columns import EVENT_ROLES

TYPED = ("window", "keep", "end_time", "time_unit", "date_format", "encoding", "sheet")
ROLES = (*EVENT_ROLES, "mark")
READING = (*ROLES, "layout", "header", "decimal", *TYPED)
FITTING = ("method", "inputs", "forbidden")
VIEWS = ("network", "timeline", "forecast", "edges", "background", "classes", "checks", "predictions", "data")
NO_COLUMN = "(none)"
FORCE = "Predict anyway"


# A link says nothing about a visitor's file, hence the negative precedence.
def _column(label: str) -> param.String:
    return param.String(None, label=label, doc='None guesses, and "" means none.', precedence=-1)


def _typed(label: str, doc: str) -> param.String:
    return param.String(label=label, doc=doc, precedence=-1)


class DataSettings(Settings):
    example = param.String(
        regex=f"^(|{'|'.join(EXAMPLES)})$", doc="A built-in example, in place of an upload."
    )
    data = param.Parameter(precedence=-1, doc="A table, Paths or an analysis, in place of an upload.")
    view = param.Selector(objects=list(VIEWS))
    now = param.String(doc="A date or a position on the timeline, to which the Forecast view moves.")
    method = param.Selector(objects={title: name for name, title in METHODS.items()}, label="Method")
    inputs = param.List(label="Inputs", precedence=-1)
    forbidden = param.List(label="Forbidden edges", precedence=-1)

    time = _column("Time column")
    component = _column("Component column")
    path = _column("Path column")
    label = _column("Label column")
    group = _column("Group column")
    count = _column("Count column")
    mark = _column("Mark column")
    window = _typed("Window", "Cuts a long log into paths: 30, 1D, or -0.2,0.5 around each trial's start.")

    layout = param.Selector(
        objects={
            "automatic": None,
            "long: a row an event": "long",
            "times: a column a component": "times",
            "counts: a column a component": "counts",
        },
        label="Layout",
        precedence=-1,
    )
    header = param.Selector(
        objects={"automatic": None, "yes": True, "no": False}, label="Header", precedence=-1
    )
    keep = _typed("Keep rows", "Such as Status=START,POINT.")
    end_time = _typed("End time", "The length of every path.")
    time_unit = _typed("Time unit", "Such as ms, if the file states none.")
    decimal = param.Selector(
        objects={"automatic": None, "point: 1.5": ".", "comma: 1,5": ","}, label="Decimal mark", precedence=-1
    )
    date_format = _typed("Date format", "Such as %d/%m/%Y.")
    encoding = _typed("Encoding", "Such as cp1252, or events.csv=cp1252 for one file.")
    sheet = _typed("Sheet", "Of a workbook, if not the first.")

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "example" and value in (True, "true", False, "false"):  # as when there was only one
            value = "flights" if value in (True, "true") else ""
        super().__setattr__(name, value)

    def fitting(self) -> dict[str, Any]:
        """The arguments for `analyse` that differ from its defaults."""
        given: dict[str, Any] = {
            "inputs": list(self.inputs),
            "forbidden": [tuple(pair) for pair in self.forbidden],
        }
        given["method"] = "" if self.method == "recommended" else self.method
        return {name: given[name] for name in FITTING if given[name]}

    def reading(self) -> dict[str, Any]:
        """The arguments for `read_events` that the visitor has given."""
        given = {name: getattr(self, name) for name in READING}
        given |= {name: given[name].strip() or None for name in TYPED}
        return {name: value for name, value in given.items() if value is not None}


def with_labels(message: str, trials: str = "Trials") -> str:
    """The library names an argument as `end_time`; here the visitor needs the control “End time”."""
    labels = {name: DataSettings.param[name].label for name in (*READING, *FITTING)}
    labels |= {"trials": trials, "force": FORCE}
    message = re.sub(r"(?<=` to )''( for none)?|(?<=\(or )'' for none", NO_COLUMN, message)
    return re.sub(r"`(\w+)`", lambda word: f"“{labels[word[1]]}”" if word[1] in labels else word[0], message)
