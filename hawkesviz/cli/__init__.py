"""The `hawkesviz` command. Heavy libraries are imported inside the commands, so that --help is instant."""

import click

from hawkesviz.cli.fit import fit, predict
from hawkesviz.cli.forecast import forecast
from hawkesviz.cli.serve import serve
from hawkesviz.cli.study import study
from hawkesviz.cli.terminal import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="hawkesviz")
def main() -> None:
    """Learn who excites whom from recordings of events.

    With no command, `hawkesviz` serves the dashboard and takes the options of `hawkesviz serve`.
    """


main.add_command(serve)
main.add_command(fit)
main.add_command(predict)
main.add_command(forecast)
main.add_command(study)
