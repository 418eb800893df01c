"""`headway test`."""

import click

from headway.cli import options
from headway.cli.output import json_option, print_result, working


@click.command(short_help="Score a run on the sealed test rows.")
@click.argument("run", required=False)
@options.project
@json_option
def test(run: str | None, project: str, trust: list[str], as_json: bool) -> None:
    """Check that the dev score of RUN (by default the best) holds on test. Every use is counted: save it for last."""
    with working() as progress:
        result = options.opened(project, trust, progress).test(run)
    print_result(result, as_json)
