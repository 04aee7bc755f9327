"""`hawkesviz serve`: the dashboard."""

import errno
import threading
from pathlib import Path

import click

from hawkesviz.importing import collector_paused


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=5006, show_default=True)
@click.option("--address", help="Where to listen.  [default: 127.0.0.1, this machine only]")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
@click.option("--classroom", is_flag=True, help="Serve everyone on the local network.")
@click.option(
    "--password",
    prompt=True,
    prompt_required=False,
    hide_input=True,
    envvar="HAWKESVIZ_PASSWORD",
    show_envvar=True,
    help="Ask visitors for this password. Give no value to type it unseen.",
)
@click.option("--origin", multiple=True, metavar="HOST[:PORT]", help="Another name that visitors use for it.")
@click.option(
    "--lessons",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of your own lessons.",
)
def serve(
    port: int,
    address: str | None,
    no_browser: bool,
    classroom: bool,
    password: str | None,
    origin: tuple[str, ...],
    lessons: Path | None,
) -> None:
    """Open the dashboard in a browser."""
    if password is not None:
        password = password.strip()  # Tornado strips what a visitor types.
    if password == "":
        raise click.UsageError("The password is empty.")
    import webbrowser

    from hawkesviz.dashboard.starting import EVERYWHERE, StandIn

    address = address or (EVERYWHERE if classroom else "127.0.0.1")
    try:
        stand_in = StandIn(address, port)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise click.ClickException(f"Port {port} is in use. Choose another with --port.") from None
        raise click.ClickException(f"Cannot listen on {address}, port {port}: {error.strerror}.") from None
    url = f"http://{'localhost' if address in (EVERYWHERE, '127.0.0.1') else address}:{port}/"
    click.echo(f"The dashboard is at {url}  (Ctrl-C stops it)")
    if not no_browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    try:
        with collector_paused():
            from hawkesviz.dashboard.explorer import add_lessons
            from hawkesviz.dashboard.server import make_server, network_hosts

        if lessons:
            add_lessons(lessons)
    finally:
        stand_in.free_port()
    server = make_server(address, port, origin, password)
    stand_in.replaced.set()
    for host in network_hosts() if address == EVERYWHERE else []:
        click.echo(f"Others on your network open http://{host}:{port}/")
    server.run_until_shutdown()
