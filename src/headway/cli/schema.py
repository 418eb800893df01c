"""`headway schema`."""

from pathlib import Path

import click

from headway.cli.output import json_option

_FOLDER = Path(__file__).parents[1] / "schemas"


@click.command(short_help="Print the JSON Schema of a command's --json.")
@click.argument("document", default="diagnose", type=click.Choice(sorted(one.stem for one in _FOLDER.glob("*.json"))))
@json_option
def schema(document: str, as_json: bool) -> None:
    """Print the JSON Schema of a command's --json. That of diagnose, the default, is also that of fit and add."""
    click.echo((_FOLDER / f"{document}.json").read_bytes(), nl=False)
