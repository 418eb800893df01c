"""`headway runs`."""

import click

from headway.cli import options
from headway.cli.output import check_forms, json_option, markdown_option, print_summary, working


@click.command(short_help="Rank the project's runs.")
@click.option("--all", "every", is_flag=True, help="Show every run, and not just the best twenty.")
@options.project
@markdown_option
@json_option
def runs(every: bool, project: str, trust: list[str], markdown: bool, as_json: bool) -> None:
    """Rank every run on dev, by the metric, limits and weights in headway.toml and by today's labels."""
    check_forms(as_json, markdown)
    with working() as progress:
        ranking = options.opened(project, trust, progress).runs()
    print_summary(ranking, as_json, markdown, most=None if every else 20)
