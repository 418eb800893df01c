"""`headway compare`."""

import click

from headway.cli import options
from headway.cli.output import json_option, print_result, working


@click.command(short_help="Say how two runs differ.")
@click.argument("first", metavar="RUN")
@click.argument("second", metavar="RUN")
@options.project
@json_option
def compare(first: str, second: str, project: str, trust: list[str], as_json: bool) -> None:
    """Give the second run's gain over the first on dev, the rows and slices won and lost, and the knobs that differ."""
    with working() as progress:
        comparison = options.opened(project, trust, progress).compare(first, second)
    print_result(comparison, as_json)
