"""`headway diagnose`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from headway.cli.output import BadInput, check_output, json_option, print_diagnosis, print_human_level, working
from headway.diagnosis.causes import TITLES

if TYPE_CHECKING:
    import polars as pl

_GATES = [*TITLES, "undetermined", "any"]
_OUTPUT = click.Path(dir_okay=False, path_type=Path)


def _split_commas(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def _gates(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    gates = [gate.lower().replace("-", "_") for gate in _split_commas(context, option, values)]
    return [click.Choice(_GATES).convert(gate, option, context) for gate in gates]


@click.command(short_help="Diagnose any model from its predictions.")
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option("--human", metavar="ERROR", help="The best person's score in the metric's units: 0.01 or 1%.")
@click.option("--human-target", metavar="ERROR", help="The same on data like dev's, where that differs.")
@click.option(
    "--metric",
    metavar="NAME",
    help="error (the default for classes), accuracy, balanced_error, precision, recall, f1, each of the last "
    "three with _micro or _macro, log_loss, roc_auc, average_precision, cost; rmse (the default for numbers), "
    "mae, r2; or your own module:function.",
)
@click.option("--annotations", metavar="FILE", help="Votes (id, annotator, label, gold) to measure human level on.")
@click.option("--costs", metavar="FILE", help="The price of each mistake: a row for each true class.")
@click.option("--min-cost", metavar="AMOUNT", help="The least a finding must cost. [default: dev loss / 20]")
@click.option("--label", metavar="COLUMN", help="The column of true answers.")
@click.option("--prediction", metavar="COLUMN", help="The column of the model's answers.")
@click.option("--id", metavar="COLUMN", help="The column that names each row.")
@click.option("--group", metavar="COLUMN", help="Rows with the same value are not independent.")
@click.option("--weight", metavar="COLUMN", help="How much each row counts.")
@click.option("--ignore", metavar="COLUMN", multiple=True, callback=_split_commas, help="Columns to leave out.")
@click.option("--task", metavar="TASK", help="classification, multilabel or regression. [default: inferred]")
@click.option("--positive", metavar="CLASS", help="The class that precision, recall and F1 are about.")
@click.option("--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or cp1252.")
@click.option("--report", metavar="FILE.html", type=_OUTPUT, help="Write an HTML report.")
@click.option(
    "--suspects", metavar="FILE.csv", type=_OUTPUT, help="Write the rows, ranked by how suspect their label is."
)
@click.option("--consensus", metavar="FILE.csv", type=_OUTPUT, help="Write the consensus labels of --annotations.")
@click.option(
    "--fail-on", metavar="CAUSE", multiple=True, callback=_gates,
    help=f"Exit with status 1 on a finding of this cause: {', '.join(_GATES)}.",
)  # fmt: skip
@click.option("--verbose", "-v", is_flag=True, help="Show all the evidence, and why checks were skipped.")
@json_option
def diagnose(
    files: tuple[str, ...], metric: str | None, report: Path | None, suspects: Path | None, consensus: Path | None,
    fail_on: list[str], verbose: bool, as_json: bool, **options: Any,
) -> None:  # fmt: skip
    """Say what holds a model back, what that costs, and what to do.

    FILE is CSV, TSV, xlsx, Parquet or JSON Lines, with the columns label, prediction (or proba_<class>) and
    split. Any others are taken as features. Or give a file for each split: train=a.csv dev=b.csv.
    """
    check_output("--report", report, ".html", "<!doctype html")
    check_output("--suspects", suspects, ".csv", ",label,suggested,score,flagged")
    check_output("--consensus", consensus, ".csv", "id,label,confidence,votes")
    outputs = {"Report": report, "Suspects": suspects, "Consensus": consensus}
    written = {name: path for name, path in outputs.items() if path is not None}
    if len({path.resolve() for path in written.values()}) < len(written):
        raise BadInput("--report, --suspects and --consensus need a file each.")
    if consensus and not options["annotations"]:
        raise BadInput("--consensus needs --annotations FILE.")
    if not files and (not options["annotations"] or report or suspects or fail_on):
        raise BadInput("Give a file of predictions, as in: headway diagnose predictions.csv. Or try: headway demo.")
    if not files:
        _annotations_alone(options["annotations"], options["encoding"], consensus, as_json)
        return

    with working() as progress:
        from headway.api.diagnose import diagnose as run

        chosen = _imported(metric) if metric and ":" in metric else metric
        sources = [_source(file) for file in files]
        with nullcontext() if callable(chosen) else _hiding("sklearn", "pandas"):
            diagnosis = run(sources, metric=chosen, suspects=bool(suspects), progress=progress, **options)
        if report is not None:
            progress("Writing the report")
            diagnosis.save_report(report)
        _save(diagnosis.suspects, suspects)
        _save(diagnosis.human.consensus if diagnosis.human else None, consensus)
    print_diagnosis(diagnosis, as_json, verbose)
    for name, path in written.items():
        click.echo(f"{name}: {path}", err=as_json)

    causes = [finding.cause for finding in diagnosis.findings]
    present = {diagnosis.verdict, *causes, *(["any"] if causes else [])}
    if tripped := [gate for gate in fail_on if gate in present]:
        click.echo(f"Failed on {', '.join(tripped)}.", err=True)
        sys.exit(1)


def _annotations_alone(annotations: str, encoding: str | None, consensus: Path | None, as_json: bool) -> None:
    with working():
        from headway.api.human_level import human_level

        level = human_level(annotations, encoding=encoding)
        _save(level.consensus, consensus)
    print_human_level(level, as_json)


def _save(frame: "pl.DataFrame | None", path: Path | None) -> None:
    if frame is not None and path is not None:
        from headway.api.display import write_text
        from headway.views.spreadsheet import to_csv

        write_text(path, to_csv(frame))


def _source(argument: str) -> str | tuple[str, str]:
    split, equals, path = argument.partition("=")
    return (
        (split, path) if equals and split.replace("-", "_").isidentifier() and not Path(argument).exists() else argument
    )


@contextmanager
def _hiding(*packages: str) -> Iterator[None]:
    """LightGBM imports its optional partners if it finds them, which takes longer than most diagnoses."""
    hidden = [name for name in packages if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def _imported(name: str) -> Callable[..., float]:
    module, _, function = name.partition(":")
    sys.path.append(str(Path.cwd()))  # last, so that a file here cannot stand in for an installed package
    try:
        found = getattr(import_module(module.removesuffix(".py")), function)
    except Exception as error:
        raise BadInput(f"--metric {name} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise BadInput(f"--metric {name} is not a function.")
    return found
