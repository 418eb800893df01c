"""The options that several commands share."""

import gc
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import click

lazy from headway.api.project import Project
lazy from headway.data.sources import source_named

Decorator = Callable[[Any], Any]
OUTPUT = click.Path(dir_okay=False, path_type=Path)


def split_commas(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [part.strip() for value in values for part in value.split(",") if part.strip()]


def unless_absent(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    return list(values) or None


def sources(files: Sequence[str]) -> list[str | tuple[str, str]]:
    return [source_named(file, Path()) for file in files]


@contextmanager
def importing() -> Iterator[None]:
    """Modules last as long as the command, and searching them for garbage takes a fifth of a short one's time."""
    is_first = "polars" not in sys.modules
    gc.disable()
    try:
        yield
    finally:
        if is_first:
            gc.freeze()
        gc.enable()


def opened(folder: str, trust: list[str], progress: Callable[[str], None]) -> Project:
    with importing():
        from headway.api.project import Project
        from headway.systems.imports import spare_partners

    spare_partners()
    return Project(folder, trust=trust, progress=progress)


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


report = click.option("--report", metavar="FILE.html", type=OUTPUT, help="Write an HTML report.")
name = click.option("--name", metavar="NAME", help="What to call the run.")
encoding = click.option("--encoding", metavar="NAME", help="For text that is not UTF-8, UTF-16 or cp1252.")
weight = click.option("--weight", metavar="COLUMN", help="How much each row counts.")
cluster = click.option("--cluster", metavar="ADDRESS", help="Do the work on Dask: a scheduler's address, or local.")
aids = _together(
    click.option("--unlabelled", metavar="FILE", help="More rows like dev's, with no labels: a table or a folder."),
    click.option(
        "--noise", metavar="PATH", multiple=True, callback=unless_absent,
        help="Recordings of background noise, to mix into training clips: a folder, a table or a file.",
    ),
)  # fmt: skip
project = _together(
    click.option("--project", "-C", metavar="DIR", default=".", help="The project's folder. [default: this one]"),
    click.option(
        "--trust", metavar="MODULE", multiple=True, callback=split_commas, help="Let the project import this code."
    ),
)
scoring = _together(
    click.option("--human", metavar="ERROR", help="The best person's score in the metric's units: 0.01 or 1%."),
    click.option("--human-target", metavar="ERROR", help="The same on data like dev's, where that differs."),
    click.option(
        "--metric",
        metavar="NAME",
        help="error (the default for classes), accuracy, balanced_error, precision, recall, f1, each of the last "
        "three with _micro or _macro, log_loss, roc_auc, average_precision, cost; rmse (the default for numbers), "
        "mae, r2; span_f1 (the default for chunk tags), span_precision, span_recall; or your own module:function.",
    ),
    click.option("--positive", metavar="CLASS", help="The class that precision, recall and F1 are about."),
)
_columns = _together(
    click.option("--id", metavar="COLUMN", help="The column that names each row."),
    click.option("--group", metavar="COLUMN", help="Rows with the same value are not independent."),
    click.option("--ignore", metavar="COLUMN", multiple=True, callback=split_commas, help="Columns to leave out."),
    click.option(
        "--task", metavar="TASK", help="classification, multilabel, regression or tagging. [default: inferred]"
    ),
    encoding,
)
prediction_columns = _together(
    click.option("--label", metavar="COLUMN", help="The column of true answers."),
    click.option("--prediction", metavar="COLUMN", help="The column of the model's answers."),
    weight,
    _columns,
)
splitting = _together(
    click.option(
        "--label", metavar="COLUMN", multiple=True, help="The column to predict. For multilabel: a,b,c or 'tag_*'."
    ),
    _columns,
    click.option("--target", metavar="COLUMN=VALUE", help="Draw dev and test from these rows alone."),
    click.option("--time", metavar="COLUMN", help="The latest rows are test, and those before them dev."),
    click.option("--stratify", metavar="COLUMN", multiple=True, callback=split_commas, help="Spread these evenly too."),
    click.option("--test/--no-test", default=None, help="Whether to keep a test set apart from dev. [default: test]"),
)
