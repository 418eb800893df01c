"""Results on standard output; progress and errors on standard error."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any, Protocol

import click
lazy from rich.console import Console
lazy from rich.text import Text

from headway.data.errors import InputError, printable
lazy from headway.diagnosis.humans.level import HumanLevel
lazy from headway.diagnosis.result import FORMAT
lazy from headway.views import terminal
lazy from headway.views.projects import paragraphs

_QUIET_SECONDS = 2.0

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")
markdown_option = click.option("--markdown", is_flag=True, help="Print Markdown, for a pull request, and nothing else.")


class Result(Protocol):
    def to_dict(self) -> dict[str, Any]: ...

    def text(self, width: int, ascii_only: bool) -> Text: ...


class BadInput(click.ClickException):
    exit_code = 2

    def format_message(self) -> str:
        return printable(self.message)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:  # it may quote a file's name, which the shell filled in
            raise click.UsageError(printable(error.format_message()), error.ctx) from error


@contextmanager
def working() -> Iterator[Callable[[str], None]]:
    """Yield a way to report progress, keep standard output clean, and turn bad input into a message."""
    try:
        with _progress() as progress, redirect_stdout(sys.stderr), _native_output_aside():
            yield progress
    except InputError as error:
        raise BadInput(str(error)) from error
    except MemoryError as error:
        raise BadInput("There is not enough memory for this input. Give fewer rows or columns.") from error


@contextmanager
def _native_output_aside() -> Iterator[None]:
    """A user's estimator may print from compiled code, which knows nothing of `sys.stdout`."""
    own = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        os.dup2(own, 1)
        os.close(own)


@contextmanager
def _progress() -> Iterator[Callable[[str], None]]:
    """A spinner on a terminal. In a log, a line for each step once the work has proved long."""
    if sys.stderr.isatty():
        with Console(stderr=True).status("Starting") as status:
            yield lambda step: status.update(Text(printable(step)))  # a string would be read as markup
        return
    start = time.monotonic()

    def report(step: str) -> None:
        if time.monotonic() - start > _QUIET_SECONDS:
            print_line(f"{step}...", err=True)

    yield report


def check_output(option: str, path: Path | None, ending: str, mark: str) -> None:
    """Refuse, before any work, a place that cannot be written or a file that is not an earlier output of this kind.

    `mark` is in the first line of every such output.
    """
    if path is None:
        return
    if not path.parent.is_dir():
        raise BadInput(f"{option} cannot be written: there is no folder {path.parent}.")
    if path.is_file() and os.access(path, os.R_OK):
        with path.open("rb") as file:
            head = file.readline(200)
        if head and mark.encode() not in head.lower():
            raise BadInput(
                f"{option} would overwrite {path}, which holds something else. Give a new name that ends in {ending}."
            )


def check_report(path: Path | None) -> None:
    check_output("--report", path, ".html", "<!doctype html")


def print_line(line: str, err: bool) -> None:
    click.echo(printable(line), err=err)


def print_result(result: Result, as_json: bool, **options: Any) -> None:
    _print(result.to_dict, lambda console: result.text(console.width, console.options.ascii_only, **options), as_json)


def check_forms(as_json: bool, markdown: bool) -> None:
    if as_json and markdown:
        raise BadInput("--json and --markdown each take the whole of standard output. Give one of them.")


def print_summary(result: Any, as_json: bool, markdown: bool, **options: Any) -> None:
    """Print a result that has a Markdown form too. That is UTF-8, whatever the terminal's encoding."""
    if markdown:
        click.echo(result.to_markdown(**options).encode(), nl=False)
    else:
        print_result(result, as_json, **options)


def print_reported(result: Any, report: Path | None, as_json: bool, **options: Any) -> None:
    print_result(result, as_json, **options)
    if report is not None:
        with working():
            result.save_report(report)
        print_line(f"Report: {report}", err=as_json)


def print_notes(document: dict[str, Any], lines: list[str], as_json: bool) -> None:
    _print(lambda: {"format": FORMAT, **document}, lambda console: paragraphs(lines, console.width), as_json)


def print_human_level(level: HumanLevel, as_json: bool) -> None:
    _print(
        lambda: {"format": FORMAT, "human": level.to_dict()},
        lambda console: terminal.render_human_level(level, console.width),
        as_json,
    )


def _print(document: Callable[[], dict[str, Any]], text: Callable[[Console], Text], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(document(), indent=2, allow_nan=False))
        return
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console()
    console.print(text(console), soft_wrap=True)
