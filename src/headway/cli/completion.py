"""`headway completion`, and the values that the Tab key offers. It runs at each press, so it loads nothing heavy."""

import re
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

import click
from click.shell_completion import CompletionItem, get_completion_class
from click.types import StringParamType

from headway.cli.output import json_option, print_notes
from headway.diagnosis.causes import GATES

# Importing the catalogues would take ten times as long as all the rest. A test keeps these equal to them.
METRICS = """error accuracy balanced_error precision precision_micro precision_macro recall recall_micro recall_macro
f1 f1_micro f1_macro span_precision span_recall span_f1 log_loss roc_auc average_precision cost mae rmse r2""".split()  # noqa: SIM905
MODELS = """auto trees linear forest kernel svm linear-svm mlp dann fine-tune constant zero-shot few-shot crf perceptron
structured-svm hmm""".split()  # noqa: SIM905
TASKS = ["classification", "multilabel", "regression", "tagging"]

Completer = Callable[[click.Context, str], list[CompletionItem]]


@click.command(short_help="Print the script that makes the Tab key complete commands.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@json_option
def completion(shell: str, as_json: bool) -> None:
    """Print the completion script for a shell.

    \b
    In ~/.bashrc:  eval "$(headway completion bash)"
    In ~/.zshrc:   eval "$(headway completion zsh)"
    For fish:      headway completion fish > ~/.config/fish/completions/headway.fish
    """
    kind = get_completion_class(shell)
    assert kind is not None
    script = kind(click.get_current_context().find_root().command, {}, "headway", "_HEADWAY_COMPLETE").source()
    if as_json:
        print_notes({"shell": shell, "script": script}, [], as_json)
    else:
        click.echo(script)


def _among(names: Iterable[str]) -> Completer:
    return lambda context, typed: [CompletionItem(name) for name in names if name.startswith(typed)]


def _causes(context: click.Context, typed: str) -> list[CompletionItem]:
    before = typed[: typed.rfind(",") + 1]
    return _among(before + cause for cause in GATES)(context, typed)


def _paths(kind: str) -> Completer:
    return lambda context, typed: [CompletionItem(typed, type=kind)]


def _runs(context: click.Context, typed: str) -> list[CompletionItem]:
    """The shell gets a name unquoted, and the project may be someone else's, so only plain names are offered."""
    path = Path(context.params.get("project") or ".", ".headway", "project.sqlite").expanduser().absolute()
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0.2, uri=True)) as database:
            names = [str(name) for (name,) in database.execute("SELECT name FROM runs ORDER BY id DESC LIMIT 5000")]
    except sqlite3.Error:
        return []
    return _among(name for name in names if re.fullmatch(r"\w[\w.+=@%-]*", name))(context, typed)


# By the name of an option, or else by the first word of what the help calls its value.
_COMPLETERS = {
    "metric": _among(METRICS), "model": _among(MODELS), "TASK": _among(TASKS), "CAUSE": _causes, "RUN": _runs,
    "FILE": _paths("file"), "DATA": _paths("file"), "PATH": _paths("file"), "DIR": _paths("dir"),
}  # fmt: skip


class _Text(StringParamType):
    def __init__(self, complete: Completer) -> None:
        self._complete = complete

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        return self._complete(ctx, incomplete)


def completing(command: click.Command) -> click.Command:
    """Give each of its options and arguments that takes plain text the values to offer."""
    for parameter in command.params:
        value = re.findall(r"\w+", parameter.metavar or str(parameter.name).upper())[0]
        if parameter.type is click.STRING and (found := _COMPLETERS.get(str(parameter.name), _COMPLETERS.get(value))):
            parameter.type = _Text(found)
    return command
