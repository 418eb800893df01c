"""`headway diagnose`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
lazy import polars as pl

from headway.cli import options
from headway.cli.output import (
    BadInput,
    check_forms,
    check_output,
    check_report,
    json_option,
    markdown_option,
    print_human_level,
    print_line,
    print_summary,
    working,
)
from headway.diagnosis.causes import GATES
from headway.systems.imports import spare_partners
lazy from headway.api.display import Diagnosis, write_text
lazy from headway.api.human_level import human_level
lazy from headway.views.spreadsheet import to_csv


def _gates(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    gates = [gate.lower().replace("-", "_") for gate in options.split_commas(context, option, values)]
    return [click.Choice(GATES).convert(gate, option, context) for gate in gates]


@click.command(short_help="Diagnose any model from its predictions.")
@click.argument("files", nargs=-1, metavar="[FILE...]")
@options.scoring
@click.option("--annotations", metavar="FILE", help="Votes (id, annotator, label, gold) to measure human level on.")
@click.option("--costs", metavar="FILE", help="The price of each mistake: a row for each true class.")
@click.option("--min-cost", metavar="AMOUNT", help="The least a finding must cost. [default: dev loss / 20]")
@click.option(
    "--backbone", metavar="auto|NAME", multiple=True,
    help="Read texts, images and sounds with a pretrained network, which may be downloaded. Also COLUMN=NAME.",
)  # fmt: skip
@options.prediction_columns
@options.report
@click.option(
    "--suspects", metavar="FILE.csv", type=options.OUTPUT, help="Write the rows, ranked by how suspect their label is."
)
@click.option(
    "--consensus", metavar="FILE.csv", type=options.OUTPUT, help="Write the consensus labels of --annotations."
)
@click.option(
    "--fail-on", metavar="CAUSE", multiple=True, callback=_gates,
    help=f"Exit with status 1 on a finding of this cause: {', '.join(GATES)}.",
)  # fmt: skip
@click.option("--verbose", "-v", is_flag=True, help="Show all the evidence, and why checks were skipped.")
@click.option("--run", metavar="RUN", help="With no FILE, the project's run to diagnose. [default: the best]")
@options.cluster
@options.project
@markdown_option
@json_option
def diagnose(
    files: tuple[str, ...], metric: str | None, report: Path | None, suspects: Path | None, consensus: Path | None,
    fail_on: list[str], verbose: bool, markdown: bool, as_json: bool, run: str | None, project: str, trust: list[str],
    **given: Any,
) -> None:  # fmt: skip
    """Say what holds a model back, what that costs, and what to do.

    FILE is CSV, TSV, xlsx, Parquet or JSON Lines, with the columns label, prediction (or proba_<class>) and
    split. Any others are taken as features. Or give a file for each split: train=a.csv dev=b.csv. A tagger's
    FILE may be CoNLL, with the label and the prediction last. With no FILE, it diagnoses a run of the project.
    """
    check_forms(as_json, markdown)
    check_report(report)
    check_output("--suspects", suspects, ".csv", ",label,suggested,score,flagged")
    check_output("--consensus", consensus, ".csv", "id,label,confidence,votes")
    outputs = {"Report": report, "Suspects": suspects, "Consensus": consensus}
    written = {name: path for name, path in outputs.items() if path is not None}
    if len({path.resolve() for path in written.values()}) < len(written):
        raise BadInput("--report, --suspects and --consensus need a file each.")
    if consensus and not given["annotations"]:
        raise BadInput("--consensus needs --annotations FILE.")
    if files and run:
        raise BadInput("--run names a run of the project, so it goes without FILE.")
    if not files and given["annotations"] and not (report or suspects or fail_on or run or markdown):
        _annotations_alone(given["annotations"], given["encoding"], consensus, as_json)
        return
    in_project = Path(project, ".headway", "project.sqlite").is_file()
    if not (files or in_project):
        raise BadInput("Give a file of predictions, as in: headway diagnose predictions.csv. Or try: headway demo.")

    with working() as progress:
        if files:
            diagnosis = _of_files(
                files, metric, bool(suspects), progress, given | {"project": project if in_project else None}
            )
        else:
            scoring = {name: given.pop(name) for name in ("human", "human_target", "min_cost", "positive", "backbone")}
            if extra := [name for name, value in given.items() if value]:
                raise BadInput(f"--{extra[0]} goes with a FILE. A project's runs follow its headway.toml.")
            diagnosis = options.opened(project, trust, progress).diagnose(
                run, suspects=bool(suspects), metric=metric, **scoring
            )
        if report is not None:
            progress("Writing the report")
            diagnosis.save_report(report)
        _save(diagnosis.suspects, suspects)
        _save(diagnosis.human.consensus if diagnosis.human else None, consensus)
    print_summary(diagnosis, as_json, markdown, verbose=verbose)
    for name, path in written.items():
        print_line(f"{name}: {path}", err=as_json or markdown)

    causes = [finding.cause for finding in diagnosis.findings]
    present = {diagnosis.verdict, *causes, *(["any"] if causes else [])}
    if tripped := [gate for gate in fail_on if gate in present]:
        click.echo(f"Failed on {', '.join(tripped)}.", err=True)
        sys.exit(1)


def _of_files(
    files: tuple[str, ...], metric: str | None, suspects: bool, progress: Callable[[str], None], given: dict[str, Any]
) -> Diagnosis:
    with options.importing():
        from headway.api.diagnose import diagnose as run
        from headway.store.consent import imported

    spare_partners()
    chosen = imported(metric, Path.cwd()) if metric and ":" in metric else metric
    return run(options.sources(files), metric=chosen, suspects=suspects, progress=progress, **given)


def _annotations_alone(annotations: str, encoding: str | None, consensus: Path | None, as_json: bool) -> None:
    with working():
        level = human_level(annotations, encoding=encoding)
        _save(level.consensus, consensus)
    print_human_level(level, as_json)


def _save(frame: pl.DataFrame | None, path: Path | None) -> None:
    if frame is not None and path is not None:
        write_text(path, to_csv(frame))
