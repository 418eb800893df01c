"""`headway export`."""

import click

from headway.cli import options
from headway.cli.output import json_option, print_result, working


@click.command(short_help="Copy the project's runs to MLflow.")
@click.argument("runs", nargs=-1, metavar="[RUN...]")
@click.option(
    "--mlflow", metavar="URI", required=True, envvar="MLFLOW_TRACKING_URI", show_envvar=True,
    help="A server's address, or a file: sqlite:///mlflow.db.",
)  # fmt: skip
@click.option("--experiment", metavar="NAME", help="[default: the name of the project's folder]")
@options.project
@json_option
def export(
    runs: tuple[str, ...], mlflow: str, experiment: str | None, project: str, trust: list[str], as_json: bool
) -> None:
    """Copy every run, or those named, to MLflow: settings, scores, the diagnosis and its report.

    A run that is there already is brought up to date. Test is never read.
    """
    with working() as progress:
        result = options.opened(project, trust, progress).export(mlflow, runs, experiment=experiment)
    print_result(result, as_json)
