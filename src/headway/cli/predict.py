"""`headway predict`."""

from pathlib import Path

import click

from headway.cli import options
from headway.cli.output import json_option, print_notes, working
from headway.data.errors import counted


@click.command(short_help="Answer new rows with a saved model.")
@click.argument("file")
@click.option(
    "--out",
    metavar="FILE",
    type=options.OUTPUT,
    required=True,
    help="CSV, TSV, Parquet or JSON Lines; for a tagger, CoNLL or CoNLL-U too.",
)
@click.option("--run", metavar="RUN", help="The run whose model to use. [default: the best that has one]")
@options.encoding
@options.cluster
@options.project
@json_option
def predict(
    file: str, out: Path, run: str | None, encoding: str | None, cluster: str | None,
    project: str, trust: list[str], as_json: bool,
) -> None:  # fmt: skip
    """Write the rows of FILE in order, with a prediction column and the probabilities. Columns may be in any order."""
    with working() as progress:
        opened = options.opened(project, trust, progress)
        rows = opened.write_predictions(file, out, run=run, encoding=encoding, cluster=cluster)
    document = {"run": opened.last_run, "rows": rows, "out": str(out), "notes": opened.notes}
    wrote = f"Wrote {counted(rows, opened.row_name)} to {out}, answered by {opened.last_run}."
    print_notes(document, [*opened.notes, wrote], as_json)
