"""`headway demo`."""

import shlex
from pathlib import Path

import click

from headway.cli.output import BadInput, json_option, print_result, working

_MARK = ".headway-demo"


@click.command(short_help="Train a small model, and diagnose it.")
@click.argument("folder", metavar="[DIR]", default="headway-demo", type=click.Path(file_okay=False, path_type=Path))
@json_option
def demo(folder: Path, as_json: bool) -> None:
    """Train on clean scans of digits, meet blurred phone photos, and diagnose the result.

    Writes predictions.csv and report.html to DIR (by default, headway-demo). Nothing is downloaded.
    """
    table, report = folder / "predictions.csv", folder / "report.html"
    if not (folder / _MARK).exists() and (table.exists() or report.exists()):
        raise BadInput(f"The demo would overwrite {table.name} or {report.name} in {folder}. Give another folder.")
    with working() as progress:
        from headway.api.demo import HUMAN, demo_predictions
        from headway.api.diagnose import diagnose

        progress("Training a digit reader on clean scans")
        predictions = demo_predictions()
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / _MARK).touch()
            table.write_text(predictions.write_csv(), encoding="utf-8")
        except OSError as error:
            raise BadInput(f"{folder} cannot be written: {error.strerror}. Give another folder.") from error
        diagnosis = diagnose(table, human=HUMAN, progress=progress)
        diagnosis.save_report(report)
    click.echo("A digit reader was trained on clean scans, then met blurred phone photos.\n", err=as_json)
    print_result(diagnosis, as_json)
    click.echo(
        f"\nReport: {report}\nRun it again: headway diagnose {shlex.quote(str(table))} --human {HUMAN:.0%}", err=as_json
    )
