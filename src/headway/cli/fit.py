"""`headway fit`."""

import json
from pathlib import Path
from typing import Any

import click

from headway.cli import options
from headway.cli.output import check_report, json_option, print_notes, print_reported, working
lazy from headway.views.next_steps import after_fit

_PYTHON = {"True": "true", "False": "false", "None": "null"}


def _whole(text: str) -> int | float:
    """No setting is counted past 64 bits."""
    return int(text) if len(text) < 19 else float(text)


def _settings(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, Any]:
    settings = {}
    for value in values:
        name, equals, text = (part.strip() for part in value.partition("="))
        if not (name and equals):
            raise click.BadParameter(f"write {value!r} as KEY=VALUE, such as num_leaves=63.")
        if name.endswith("hidden_layer_sizes"):  # as 64,64 or (64,) too
            text = f"[{text.strip('()[], ')}]"
        try:
            settings[name] = json.loads(_PYTHON.get(text, text), parse_int=_whole)
        except ValueError, RecursionError:
            settings[name] = float(text) if text.replace(".", "", 1).isdecimal() else text
    return settings


@click.command(short_help="Train a system, record it as a run, and diagnose it.")
@click.argument("files", nargs=-1, metavar="[DATA...]")
@options.splitting
@options.weight
@click.option(
    "--model", metavar="NAME",
    help="auto (the better of trees and linear), trees, linear, forest, kernel, svm, linear-svm, mlp, dann, "
    "constant, or your own module:factory. With a backbone also fine-tune, zero-shot and few-shot. For tagging: "
    "crf (the default), perceptron, structured-svm or hmm.",
)  # fmt: skip
@click.option(
    "--set", "settings", metavar="KEY=VALUE", multiple=True, callback=_settings, help="A setting of the model."
)
@click.option(
    "--backbone", metavar="[COLUMN=]NAME", multiple=True, callback=options.unless_absent,
    help="What reads text, images or sound: auto, none, a name on Hugging Face, or a folder. [default: auto]",
)  # fmt: skip
@click.option(
    "--augment", metavar="KIND[=STRENGTH]", multiple=True, callback=options.unless_absent,
    help="Train on altered copies too. Images: flip, crop, rotation, turn, blur, noise, compression, brightness. "
    "Sound: recorded_noise, white_noise, pink_noise, gain, speed. Text: typos.",
)  # fmt: skip
@options.aids
@click.option("--classes", metavar="FILE", help="Each class and its description, for zero-shot and few-shot.")
@click.option("--run", metavar="RUN", help="Start from this run's recipe.")
@click.option("--seed", type=int, metavar="N", help="The model's seed. [default: 0]")
@options.name
@options.scoring
@options.report
@options.project
@json_option
def fit(
    files: tuple[str, ...], label: tuple[str, ...], ignore: list[str], report: Path | None,
    project: str, trust: list[str], as_json: bool, **given: Any,
) -> None:  # fmt: skip
    """Train on a table as it comes, and say what holds the result back.

    The first fit makes this folder a project, and remembers DATA and its options in headway.toml. Later ones need
    only what changes, as in: headway fit --model forest. CoNLL or CoNLL-U trains a tagger, as in: headway fit
    train=a.conll dev=b.conll.
    """
    check_report(report)
    with working() as progress:
        opened = options.opened(project, trust, progress)
        diagnosis = opened.fit(options.sources(files) or None, label or None, ignore=ignore or None, **given)
    print_reported(diagnosis, report, as_json)
    if not as_json:
        print_notes({}, [after_fit(diagnosis)], as_json)
