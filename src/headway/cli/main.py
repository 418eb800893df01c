"""The `headway` command. Commands import the library only once they run, so that `--help` is instant."""

import click

from headway.cli.demo import demo
from headway.cli.diagnose import diagnose


@click.group(commands=[diagnose, demo], context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="headway")
def main() -> None:
    """Find what holds a model back, what that costs, and what to do next.

    Start with `headway demo`, or `headway diagnose predictions.csv`.
    """
