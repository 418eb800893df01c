"""`headway curve`."""

from pathlib import Path

import click

from headway.cli import options
from headway.cli.output import check_report, json_option, print_reported, working


@click.command(short_help="Draw a run's learning curve.")
@click.argument("run", required=False)
@options.cluster
@options.report
@options.project
@json_option
def curve(
    run: str | None, cluster: str | None, report: Path | None, project: str, trust: list[str], as_json: bool
) -> None:
    """Train RUN (by default the best) on growing parts of the data, and say what more data would buy."""
    check_report(report)
    with working() as progress:
        result = options.opened(project, trust, progress).curve(run, cluster=cluster)
    print_reported(result, report, as_json)
