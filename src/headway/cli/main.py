"""The `headway` command. Commands import the library only once they run, so that `--help` is instant."""

import click

from headway.cli.add import add
from headway.cli.compare import compare
from headway.cli.completion import completing, completion
from headway.cli.curve import curve
from headway.cli.demo import demo
from headway.cli.diagnose import diagnose
from headway.cli.export import export
from headway.cli.fit import fit
from headway.cli.improve import improve
from headway.cli.output import Commands
from headway.cli.predict import predict
from headway.cli.review import review
from headway.cli.runs import runs
from headway.cli.schema import schema
from headway.cli.split import split
from headway.cli.test import test

_COMMANDS = [
    demo,
    diagnose,
    split,
    fit,
    add,
    improve,
    runs,
    compare,
    curve,
    review,
    test,
    predict,
    export,
    schema,
    completion,
]


@click.group(
    cls=Commands, commands=list(map(completing, _COMMANDS)), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="headway")
def main() -> None:
    """Find what holds a model back, what that costs, and what to do next.

    Start with `headway demo`, `headway diagnose predictions.csv`, or `headway fit data.csv --label COLUMN`.
    """
