"""`headway runs`."""

import click

from headway.cli import options
from headway.cli.output import json_option, print_result, working


@click.command(short_help="Rank the project's runs.")
@click.option("--all", "every", is_flag=True, help="Show every run, and not just the best twenty.")
@options.project
@json_option
def runs(every: bool, project: str, trust: list[str], as_json: bool) -> None:
    """Rank every run on dev, by the metric, limits and weights in headway.toml and by today's labels."""
    with working() as progress:
        ranking = options.opened(project, trust, progress).runs()
    print_result(ranking, as_json, most=None if every else 20)
