"""`hawkesviz fit` and `hawkesviz predict`."""

import warnings
from pathlib import Path
from typing import Any

import click

from hawkesviz import work
from hawkesviz.cli.files import EVENTS, INPUT, OUTPUT, check_outputs, read_options, source
from hawkesviz.cli.terminal import progress, say, write_output
from hawkesviz.importing import quick_imports


@click.command()
@click.argument("events", type=EVENTS, nargs=-1, required=True)
@click.option("-o", "--output", type=OUTPUT, required=True, help="Where to save the model.")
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
@click.option("--edges", type=OUTPUT, help="Write the table of edges here, as CSV.")
@click.option(
    "--check",
    is_flag=True,
    help="Test the fit. Then cross-validate, or with no labels test the past against the future.",
)
@click.option("--report", type=OUTPUT, help="Check the fit, and write a one-file HTML report here.")
@read_options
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

    check_outputs({SUFFIX: output, ".csv": edges, ".html": report}, [*events, reading["trials"]])
    paths = read_events(source(events), **reading)
    say(summarize(paths))

    with quick_imports():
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


@click.command()
@click.argument("model", type=INPUT)
@click.argument("events", type=EVENTS, nargs=-1, required=True)
@click.option("-o", "--output", type=OUTPUT, help="Write here, and not to standard output.")
@click.option("--force", is_flag=True, help="Predict even if the paths are unlike any in training.")
@read_options
def predict(model: str, events: tuple[str, ...], output: str | None, force: bool, **reading: Any) -> None:
    """Write each path's class and probabilities as CSV, for a saved MODEL and a table of EVENTS."""
    with quick_imports():
        from hawkesviz import load, read_events
        from hawkesviz.evaluation import answers
        from hawkesviz.tables import write_table

    check_outputs({".csv": output}, [model, *events, reading["trials"]])
    fitted = load(model)
    answers.classes_of(fitted)  # Refuse a network alone before reading a large file.
    reading |= {role: reading[role] or "" for role in ("label", "group")}
    paths = read_events(source(events), **reading)
    with progress(), work.step("Predicting", 0, 1):
        table = answers.prediction_table(fitted, paths, force=force)
    for note in paths.notes:
        click.echo(note, err=True)
    if text := write_table(table, output):
        write_output(text.encode())
