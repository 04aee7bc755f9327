"""What the commands that read events share: their options, and the checks of their outputs."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

INPUT = click.Path(exists=True, dir_okay=False)
EVENTS = click.Path(exists=True)
OUTPUT = click.Path(dir_okay=False, readable=False)
_SUFFIXES = {".hawkes", ".csv", ".html", ".tsv", ".xlsx", ".xls", ".parquet", ".pdf"}
_READ_OPTIONS: dict[str, dict[str, Any]] = {
    "--trials": {"type": INPUT, "help": "A table with a row a path: path, label, group, start, end."},
    "--window": {
        "metavar": "W",
        "help": "A length such as 30 or 1D, or a pair such as -0.2,0.5 around starts.",
    },
    "--end-time": {"metavar": "T", "help": "The length of each path."},
    **{
        f"--{role}": {"metavar": "COLUMN", "help": f"The {role} column, if its name is not an obvious one."}
        for role in ("time", "component", "path", "label", "group", "count")
    },
    "--mark": {"metavar": "COLUMN", "help": "A number for each event, such as its magnitude."},
    "--keep": {
        "metavar": "COLUMN=VALUES",
        "multiple": True,
        "callback": lambda _context, _option, rules: ";".join(rules),
        "help": "Only the rows with one of these values, as in Status=START,POINT.",
    },
    "--layout": {
        "type": click.Choice(["long", "times", "counts"]),
        "help": "A row an event, or a column of times or of counts for each component.",
    },
    "--time-unit": {"metavar": "UNIT", "help": "Such as ms, where the file states none."},
    "--header": {"type": bool, "metavar": "yes|no", "help": "Whether the first row names the columns."},
    "--decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark, where 1,234 is ambiguous."},
    "--date-format": {"metavar": "FORMAT", "help": "Such as %d/%m/%Y, where 01/02/2024 is ambiguous."},
    "--encoding": {
        "metavar": "NAME",
        "help": "Such as cp1252, or events.csv=cp1252 for one file, if not UTF-8.",
    },
    "--sheet": {"metavar": "NAME", "help": "The workbook's sheet, if not the first."},
}


def read_options(command: Callable[..., None]) -> Callable[..., None]:
    for flag, settings in reversed(_READ_OPTIONS.items()):
        command = click.option(flag, **settings)(command)
    return command


def source(events: tuple[str, ...]) -> str | tuple[str, ...]:
    if len(events) == 1:
        return events[0]
    return events


def check_outputs(outputs: dict[str, str | None], inputs: list[str | None]) -> None:
    """Refuse early an output that cannot be written, would replace a file in use or is named as another kind.

    `outputs` are by their usual suffix.
    """
    from hawkesviz.tables.writing import check_writable

    used = [name for name in inputs if name]
    for suffix, output in outputs.items():
        if output is None:
            continue
        check_writable(output)
        for other in used:
            if Path(output).resolve().parent == Path(other).resolve():
                raise ValueError(
                    f"{output} would be read as events with the rest of {other}; write it elsewhere."
                )
            both_exist = os.path.exists(output) and os.path.exists(other)
            if (
                os.path.samefile(output, other)
                if both_exist
                else Path(output).resolve() == Path(other).resolve()
            ):
                role = "an input" if other in inputs else "another output"
                raise ValueError(
                    f"Writing to {output} would overwrite {role} of this command; choose another name."
                )
        if Path(output).suffix.lower() in _SUFFIXES - {suffix}:
            raise ValueError(f"{output} would not hold what its name says; end the name in {suffix}.")
        used.append(output)
