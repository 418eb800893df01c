"""`headway improve`."""

import time
from pathlib import Path
from typing import Any

import click

from headway.cli import options
from headway.cli.output import check_report, json_option, print_reported, working

_TO_START_AND_END, _TO_REPORT = 0.2, 0.1  # seconds of the budget


@click.command(short_help="Act on the diagnosis, and keep what dev confirms.")
@click.option("--budget", type=float, default=60, metavar="SECONDS", help="The most time to take. [default: 60]")
@click.option("--run", metavar="RUN", help="The run to start from. [default: the best that has a model]")
@click.option("--keep-model", is_flag=True, help="Try no other family of model.")
@options.aids
@options.cluster
@options.report
@click.option("--verbose", "-v", is_flag=True, help="Show every try.")
@options.project
@json_option
def improve(
    budget: float, run: str | None, keep_model: bool, cluster: str | None, report: Path | None, verbose: bool,
    project: str, trust: list[str], as_json: bool, **aids: Any,
) -> None:  # fmt: skip
    """Turn the knobs of the dearest cause one at a time, until the budget ends or nothing is left to try.

    Every try is a run. Ctrl-C keeps the best so far, and the next call goes on from there. Test is never read.
    """
    began = time.monotonic() - _TO_START_AND_END - _TO_REPORT * bool(report)
    check_report(report)
    with working() as progress:
        story = options.opened(project, trust, progress).improve(
            budget, run=run, cluster=cluster, keep_model=keep_model, began=began, **aids
        )
    print_reported(story, report, as_json, verbose=verbose)
