"""`hawkesviz forecast`."""

from typing import Any

import click

from hawkesviz.cli.files import EVENTS, INPUT, OUTPUT, check_outputs, read_options, source
from hawkesviz.cli.terminal import progress, write_output
from hawkesviz.importing import quick_imports


@click.command()
@click.argument("model", type=INPUT)
@click.argument("events", type=EVENTS, nargs=-1, required=True)
@click.option(
    "--horizon", metavar="H", required=True, help="How far ahead: 1D, 6h, or a number in the events' unit."
)
@click.option("--at", metavar="T", help="The date or time to forecast from, if not the end of the events.")
@click.option("--level", default=0.9, show_default=True, help="The chance that an interval holds its count.")
@click.option("--at-least", default=1, show_default=True, help="Give the chance of this many events or more.")
@click.option(
    "--add",
    metavar="COMPONENT",
    multiple=True,
    help="What if this component had an event at that moment? May be repeated.",
)
@click.option(
    "--cut",
    metavar="SOURCE TARGET",
    nargs=2,
    multiple=True,
    help="What if this edge were cut at that moment? May be repeated.",
)
@click.option("--samples", "n_samples", default=1000, show_default=True, help="How many futures to draw.")
@click.option("--seed", default=0, show_default=True, help="For those futures.")
@click.option("-o", "--output", type=OUTPUT, help="Write here, and not to standard output.")
@read_options
def forecast(
    model: str,
    events: tuple[str, ...],
    horizon: str,
    at: str | None,
    level: float,
    at_least: int,
    add: tuple[str, ...],
    cut: tuple[tuple[str, str], ...],
    n_samples: int,
    seed: int,
    output: str | None,
    **reading: Any,
) -> None:
    """Write what comes next as CSV, for a saved MODEL and the EVENTS so far.

    A row is a path and a component, with the mean count, its interval, and the time of the next event.
    """
    with quick_imports():
        from hawkesviz import forecast, load, read_events
        from hawkesviz.tables import write_table

    check_outputs({".csv": output}, [model, *events, reading["trials"]])
    fitted, paths = load(model), read_events(source(events), **reading)
    for note in paths.notes:
        click.echo(note, err=True)
    with progress():
        found = forecast(fitted, paths, horizon, at, n_samples, seed, add=list(add), cut=cut)
    if text := write_table(found.to_frame(level, at_least), output):
        write_output(text.encode())
