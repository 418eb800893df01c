"""Results on standard output; progress and errors on standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from headway.api.display import Diagnosis

_QUIET_SECONDS = 2.0

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")


class BadInput(click.ClickException):
    exit_code = 2


@contextmanager
def working() -> Iterator[Callable[[str], None]]:
    """Yield a way to report progress, keep standard output clean, and turn bad input into a message."""
    from headway.data.errors import InputError

    try:
        with _progress() as progress, redirect_stdout(sys.stderr):
            yield progress
    except InputError as error:
        from headway.views.words import printable

        raise BadInput(printable(error)) from error


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. In a log, a line for each step once the work has proved long."""
    if sys.stderr.isatty():
        from rich.console import Console

        with Console(stderr=True).status("Starting") as status:
            yield status.update
        return
    start = time.monotonic()

    def report(step: str) -> None:
        if time.monotonic() - start > _QUIET_SECONDS:
            click.echo(f"{step}...", err=True)

    yield report


def print_diagnosis(diagnosis: "Diagnosis", as_json: bool, verbose: bool = False) -> None:
    if as_json:
        click.echo(json.dumps(diagnosis.to_dict(), indent=2, allow_nan=False))
        return
    from rich.console import Console

    from headway.views import terminal

    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console()
    console.print(terminal.render(diagnosis, console.width, verbose, console.options.ascii_only), soft_wrap=True)
