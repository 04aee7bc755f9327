"""What all commands share: errors as one sentence, a progress bar, and Ctrl-C."""

import io
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from hawkesviz import work

INTERRUPTED = 130  # the shell's status for Ctrl-C


class Commands(click.Group):
    """A group that serves when no command is named, and ends on bad input without a traceback."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = {flag for option in self.get_params(ctx) for flag in option.opts}
        if not ctx.resilient_parsing and (not args or (args[0].startswith("-") and args[0] not in own)):
            args = ["serve", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # A terminal may lack the letters of users' names.
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
                return super().invoke(ctx)
        except (KeyboardInterrupt, work.Cancelled):
            click.echo("Cancelled.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            raise  # As with `| head`; click then exits quietly.
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}." if error.filename else str(error)
            raise click.ClickException(cause) from None
        except ValueError as error:
            raise click.ClickException(self._with_flags(ctx, str(error))) from None
        except MemoryError:
            raise click.ClickException("There is not enough memory for this job.") from None

    def _with_flags(self, ctx: click.Context, message: str) -> str:
        """The library names its arguments as `end_time`; here the user needs --end-time."""
        command = self.commands.get(ctx.invoked_subcommand or "", self)
        flags = {option.name: max(option.opts, key=len) for option in command.params}
        return re.sub(r"`(\w+)`", lambda word: flags.get(word[1], word[0]), message)


def say(text: object) -> None:
    """Print a line beside the real work, which goes on if the reader has left, as `| head` does."""
    try:
        click.echo(text)
    except BrokenPipeError:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())


def write_output(data: bytes) -> None:
    """Write a command's result whole, or fail. An unbuffered stream may take only a part, and not raise."""
    stream, rest = sys.stdout.buffer, memoryview(data)
    while rest:
        rest = rest[stream.write(rest) or 0 :]
    stream.flush()


@contextmanager
def progress() -> Iterator[None]:
    """Draw the enclosed `work.step`s as a bar, if standard error is a terminal. Ctrl-C stops all threads."""
    from tqdm import tqdm

    interrupted, lock = threading.Event(), threading.Lock()

    def draw(state: work.Progress) -> None:
        if interrupted.is_set():
            raise work.Cancelled
        with lock:
            bar.set_description_str(state.stage or "Working", refresh=False)
            bar.update(max(state.fraction - bar.n, 0))

    def interrupt(*_: Any) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"
    in_charge = threading.current_thread() is threading.main_thread()
    previous = signal.signal(signal.SIGINT, interrupt) if in_charge else None
    try:
        with (
            tqdm(total=1, bar_format=layout, leave=False, disable=None, miniters=0) as bar,
            work.watching(draw),
        ):
            yield
    finally:
        if previous is not None:
            signal.signal(signal.SIGINT, previous)
