"""`headway add`."""

from pathlib import Path
from typing import Any

import click

from headway.cli import options
from headway.cli.output import check_report, json_option, print_reported, working


@click.command(short_help="Record the predictions of a model trained elsewhere.")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@options.name
@click.option("--latency-ms", type=float, metavar="MS", help="The model's time for one row, for the project's limits.")
@click.option("--size-mb", type=float, metavar="MB", help="The model's size, likewise.")
@click.option("--new-dev", is_flag=True, help="Rank the project on these dev rows from now on.")
@options.prediction_columns
@options.scoring
@options.report
@options.project
@json_option
def add(
    files: tuple[str, ...], ignore: list[str], report: Path | None, project: str, trust: list[str], as_json: bool,
    **given: Any,
) -> None:  # fmt: skip
    """Record a table of predictions as a run, and diagnose it. Its test rows are sealed until headway test.

    FILE is as for headway diagnose. The first add makes this folder a project.
    """
    check_report(report)
    with working() as progress:
        diagnosis = options.opened(project, trust, progress).add(options.sources(files), ignore=ignore or None, **given)
    print_reported(diagnosis, report, as_json)
