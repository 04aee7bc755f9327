"""`hawkesviz study`."""

import warnings
from typing import Any

import click

from hawkesviz.cli.terminal import progress


def _several(*names: str, help: str, **options: Any) -> Any:
    return click.option(*names, multiple=True, help=f"{help} Repeat the option for several.", **options)


@click.command(short_help="Run the paper's Monte-Carlo study, or your own.")
@_several("--scenario", "scenarios", type=int, metavar="S", help="1 or 2 [default: both].")
@_several("-M", "n_components", type=int, metavar="M", help="Components [default: 10, 25, 50].")
@_several(
    "-n",
    "n_paths",
    type=int,
    metavar="N",
    help="Training paths [default: 300, 600, 1500; for Lasso, 100, 500, 1000 of one class].",
)
@_several(
    "--method",
    "methods",
    metavar="NAME",
    help="Bayes, OES, PI, ERMLR, Recommended, Lasso or all [default: all but Recommended].",
)
@click.option("--repeats", type=int, metavar="R", help="Monte-Carlo repeats [default: 30].")
@click.option("--n-test", type=int, metavar="N", help="Test paths [default: 3000].")
@click.option("--end-time", type=float, metavar="T", help="The length of a path [default: 5].")
@click.option("--decay", type=float, metavar="BETA", help="The kernel's decay [default: 3].")
@click.option("--seed", type=int, help="The same seed gives the same results [default: 0].")
@click.option("--jobs", type=int, metavar="J", help="Local cores to use [default: all].")
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to this Dask scheduler.")
@click.option("-o", "--output", required=True, metavar="RESULTS.csv", help="Rows are saved as they finish.")
def study(**options: Any) -> None:
    """Run a Monte-Carlo study, and print its tables beside the paper's.

    With no option but -o, this is the paper's study in full. After a stop, the same command goes on where
    it was, and tries failed runs again.
    """
    from hawkesviz.study import run_study, study_tables
    from hawkesviz.study.execution import FailedRuns, failure_report

    with progress(), warnings.catch_warnings(action="ignore", category=FailedRuns):
        table = run_study(**{name: value for name, value in options.items() if value not in (None, ())})
    click.echo("\n\n".join(study_tables(table).values()))
    if report := failure_report(table):
        raise click.ClickException(report)
