"""`headway split`."""

from pathlib import Path
from typing import Any

import click

from headway.cli import options
from headway.cli.output import json_option, print_line, print_result, working


@click.command(short_help="Split a table into train, dev and test.")
@click.argument("files", nargs=-1, metavar="[DATA...]")
@click.option("--out", metavar="FILE", type=options.OUTPUT, required=True, help="CSV, TSV, Parquet or JSON Lines.")
@options.splitting
@click.option("--seed", type=click.IntRange(0, 99_999), default=0, metavar="N", help="For another deal.")
@click.option("--fresh", is_flag=True, help="Disregard the splits in an earlier FILE.")
@options.project
@json_option
def split(
    files: tuple[str, ...],
    out: Path,
    label: tuple[str, ...],
    test: bool | None,
    project: str,
    trust: list[str],
    as_json: bool,
    **given: Any,
) -> None:
    """Write DATA with a split column, in sizes that follow the amount of data.

    Classes are spread evenly, and groups and duplicates stay together. A row keeps the split that it has in DATA, or in
    an earlier FILE, so data can be added later. With no DATA, it writes the project's own rows and splits.
    """
    with working() as progress:
        progress("Splitting the rows")
        given |= {} if test is None else {"test": test}
        result = options.opened(project, trust, progress).split(
            options.sources(files) or None, label or None, out, **given
        )
    print_result(result, as_json)
    print_line(f"Written: {out}", err=as_json)
