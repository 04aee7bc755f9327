"""`hawkesviz fit` and `hawkesviz predict`."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from hawkesviz import work
from hawkesviz.cli.importing import quick_imports
from hawkesviz.cli.terminal import progress, say, write_output

_INPUT = click.Path(exists=True, dir_okay=False)
_EVENTS = click.Path(exists=True)
_OUTPUT = click.Path(dir_okay=False, readable=False)
_SUFFIXES = {".hawkes", ".csv", ".html", ".tsv", ".xlsx", ".xls", ".parquet", ".pdf"}
_READ_OPTIONS: dict[str, dict[str, Any]] = {
    "--trials": {"type": _INPUT, "help": "A table with a row a path: path, label, group, start, end."},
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


def _read_options(command: Callable[..., None]) -> Callable[..., None]:
    for flag, settings in reversed(_READ_OPTIONS.items()):
        command = click.option(flag, **settings)(command)
    return command


@click.command()
@click.argument("events", type=_EVENTS, nargs=-1, required=True)
@click.option("-o", "--output", type=_OUTPUT, required=True, help="Where to save the model.")
@click.option(
    "--method",
    default="recommended",
    metavar="M",
    help="recommended (the default), or the paper's ermlr or plugin. network and lasso ignore labels.",
)
@click.option("--decay", type=float, help="Fix one exponential kernel with this decay β, per unit of time.")
@click.option(
    "--input",
    "inputs",
    metavar="COMPONENT",
    multiple=True,
    help="A component, such as a stimulus, that acts on others and is not explained. May be repeated.",
)
@click.option(
    "--forbid",
    "forbidden",
    metavar="SOURCE TARGET",
    nargs=2,
    multiple=True,
    help="An edge that cannot exist. May be repeated.",
)
@click.option("--edges", type=_OUTPUT, help="Write the table of edges here, as CSV.")
@click.option(
    "--check",
    is_flag=True,
    help="Test the fit. Then cross-validate, or with no labels test the past against the future.",
)
@click.option("--report", type=_OUTPUT, help="Check the fit, and write a one-file HTML report here.")
@_read_options
def fit(
    events: tuple[str, ...],
    output: str,
    method: str,
    decay: float | None,
    inputs: tuple[str, ...],
    forbidden: tuple[tuple[str, str], ...],
    edges: str | None,
    check: bool,
    report: str | None,
    **reading: Any,
) -> None:
    """Fit networks to EVENTS, and a classifier if the paths have labels.

    EVENTS is a table, or a folder or several files with one for each component.
    """
    from hawkesviz import read_events, save, summarize
    from hawkesviz.storage import SUFFIX
    from hawkesviz.tables import write_table

    _check_outputs({SUFFIX: output, ".csv": edges, ".html": report}, [*events, reading["trials"]])
    paths = read_events(_source(events), **reading)
    say(summarize(paths))

    from hawkesviz.analysis import analyse
    from hawkesviz.estimators.cautions import FitWarning

    title = ", ".join(Path(name).resolve().name for name in events)
    shapes = "auto" if decay is None else decay
    analysis = analyse(paths, method, decay=shapes, inputs=inputs, forbidden=forbidden, title=title)
    fitting, *later = analysis.steps()
    # The cautions are printed once below, and not again for each fold of a check.
    warnings.simplefilter("ignore", FitWarning)
    with progress():
        analysis.compute(fitting)
    save(analysis.fitted, output)
    say(f"\nSaved a {type(analysis.fitted).__name__} to {output}.")
    for caution in analysis.cautions:
        click.echo(f"Warning: {caution}", err=True)
    if edges:
        write_table(analysis.edges, edges)
    for step in later:
        if check or report or not step.check:
            with progress():
                result = analysis.compute(step)
            if step.check:
                say(f"\n{result}")
    say(f"\n{analysis}")
    if report:
        analysis.report(report)
        say(f"\nWrote the report to {report}.")


def _source(events: tuple[str, ...]) -> str | tuple[str, ...]:
    if len(events) == 1:
        return events[0]
    return events


@click.command()
@click.argument("model", type=_INPUT)
@click.argument("events", type=_EVENTS, nargs=-1, required=True)
@click.option("-o", "--output", type=_OUTPUT, help="Write here, and not to standard output.")
@click.option("--force", is_flag=True, help="Predict even if the paths are unlike any in training.")
@_read_options
def predict(model: str, events: tuple[str, ...], output: str | None, force: bool, **reading: Any) -> None:
    """Write each path's class and probabilities as CSV, for a saved MODEL and a table of EVENTS."""
    with quick_imports():
        from hawkesviz import load, read_events
        from hawkesviz.evaluation import answers
        from hawkesviz.tables import write_table

    _check_outputs({".csv": output}, [model, *events, reading["trials"]])
    fitted = load(model)
    answers.classes_of(fitted)  # Refuse a network alone before reading a large file.
    reading |= {role: reading[role] or "" for role in ("label", "group")}
    paths = read_events(_source(events), **reading)
    with progress(), work.step("Predicting", 0, 1):
        table = answers.prediction_table(fitted, paths, force=force)
    for note in paths.notes:
        click.echo(note, err=True)
    if text := write_table(table, output):
        write_output(text.encode())


def _check_outputs(outputs: dict[str, str | None], inputs: list[str | None]) -> None:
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
