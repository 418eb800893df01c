"""`headway demo`."""

import shlex
from itertools import count
from pathlib import Path

import click

from headway.cli.output import BadInput, json_option, print_notes, print_result, working
lazy from headway.api.demo import HUMAN, demo_table, write_sample
lazy from headway.api.project import Project
lazy from headway.data.errors import listing

_MARK = ".headway-demo"
_KINDS = ("table", "text", "sound", "tagger")


@click.command(short_help="Train a small model, diagnose it, and repair it.")
@click.argument("folder", metavar="[DIR]", default="headway-demo", type=click.Path(file_okay=False, path_type=Path))
@click.option("--budget", type=float, default=8, metavar="SECONDS", help="For the repair. [default: 8]")
@click.option("--data", type=click.Choice(_KINDS), help="Only write made-up raw files of this kind, for its tutorial.")
@json_option
def demo(folder: Path, budget: float, data: str | None, as_json: bool) -> None:
    """Train on clean scans of digits, meet blurred phone photos, diagnose the mismatch, and repair it.

    Writes predictions.csv, report.html and a project to DIR (by default, headway-demo). Nothing is downloaded.
    """
    if data is not None:
        _write_sample(data, folder, as_json)
        return
    table, report = folder / "predictions.csv", folder / "report.html"
    if not (folder / _MARK).exists() and (table.exists() or report.exists()):
        raise BadInput(f"The demo would overwrite {table.name} or {report.name} in {folder}. Give another folder.")
    # An earlier demo's project may hold the user's own runs by now.
    place = next(path for n in count(1) if not (path := folder / f"project{n if n > 1 else ''}").exists())
    with working() as progress:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / _MARK).touch()
        except OSError as error:
            raise BadInput(f"{folder} cannot be written: {error.strerror}. Give another folder.") from error
        project, rows = Project(place, progress=progress), demo_table()
        diagnosis = project.fit(rows, model="linear", human=HUMAN, name="scans-only")
        project.predict(rows.filter(rows["split"] != "test"), table)
        diagnosis.save_report(report)
    if not as_json:
        click.echo("A digit reader was trained on clean scans, then met blurred phone photos.\n")
        print_result(diagnosis, as_json)
        click.echo(f"\nNow the repair: headway improve --budget {budget:g}\n")
    with working() as progress:
        story = Project(place, progress=progress).improve(budget)
        story.save_report(place / "improve.html")
    if as_json:
        print_notes(diagnosis.to_dict() | {"improve": story.to_dict()}, [], as_json)
    else:
        print_result(story, as_json)
    lines = [
        f"\nReports: {report} and {place / 'improve.html'}",
        f"Diagnose it again: headway diagnose {shlex.quote(str(table))} --human {HUMAN:.0%}",
        f"Check the repair on the sealed rows: headway test --project {shlex.quote(str(place))}",
    ]
    click.echo("\n".join(lines), err=as_json)


def _write_sample(kind: str, folder: Path, as_json: bool) -> None:
    with working():
        names = write_sample(kind, folder)
    print_notes({"folder": str(folder), "files": names}, [f"Wrote {listing(names)} to {folder}: all made up."], as_json)
