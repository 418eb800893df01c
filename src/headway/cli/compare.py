"""`headway compare`."""

import click

from headway.cli import options
from headway.cli.output import check_forms, json_option, markdown_option, print_summary, working


@click.command(short_help="Say how two runs differ.")
@click.argument("first", metavar="RUN")
@click.argument("second", metavar="[RUN]", required=False)
@options.project
@markdown_option
@json_option
def compare(first: str, second: str | None, project: str, trust: list[str], markdown: bool, as_json: bool) -> None:
    """Give the second run's gain over the first on dev, the rows and slices won and lost, and the knobs that differ.

    The second is by default the best run that has a model, or else the best of all.
    """
    check_forms(as_json, markdown)
    with working() as progress:
        comparison = options.opened(project, trust, progress).compare(first, second)
    print_summary(comparison, as_json, markdown)
