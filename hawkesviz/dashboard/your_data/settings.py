"""What a visitor can say about their file. The names are those of `read_events`' arguments."""

import re
from typing import Any

import param

from hawkesviz.dashboard.tab import Settings
from hawkesviz.evaluation.answers import METHODS
from hawkesviz.events.columns import EVENT_ROLES

TYPED = ("window", "keep", "end_time", "time_unit", "date_format", "encoding", "sheet")
READING = (*EVENT_ROLES, "layout", "header", "decimal", *TYPED)
NO_COLUMN = "(none)"
FORCE = "Predict anyway"


# A link says nothing about a visitor's file, hence the negative precedence.
def _column(label: str) -> param.String:
    return param.String(None, label=label, doc='None guesses, and "" means none.', precedence=-1)


def _typed(label: str, doc: str) -> param.String:
    return param.String(label=label, doc=doc, precedence=-1)


class DataSettings(Settings):
    example = param.Boolean(False, doc="Show the built-in example in place of an upload.")
    method = param.Selector(objects={title: name for name, title in METHODS.items()}, label="Method")

    time = _column("Time column")
    component = _column("Component column")
    path = _column("Path column")
    label = _column("Label column")
    group = _column("Group column")
    count = _column("Count column")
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

    def reading(self) -> dict[str, Any]:
        """The arguments for `read_events` that the visitor has given."""
        given = {name: getattr(self, name) for name in READING}
        given |= {name: given[name].strip() or None for name in TYPED}
        return {name: value for name, value in given.items() if value is not None}


def with_labels(message: str, trials: str = "Trials") -> str:
    """The library names an argument as `end_time`; here the visitor needs the control “End time”."""
    labels = {name: DataSettings.param[name].label for name in (*READING, "method")}
    labels |= {"trials": trials, "force": FORCE}
    message = re.sub(r"(?<=` to )''( for none)?|(?<=\(or )'' for none", NO_COLUMN, message)
    return re.sub(r"`(\w+)`", lambda word: f"“{labels[word[1]]}”" if word[1] in labels else word[0], message)
