"""The reference pages name all that the code has, and nothing that it lacks."""

import ast
import inspect
import re
from pathlib import Path

import click
import pytest

import headway
from headway.cli import completion
from headway.cli.main import main
from headway.store import settings
from headway.systems.learners.catalogue import MODELS
from headway.systems.learners.tagger import OTHER_COLUMNS, TAGGERS, make_tagger

ROOT = Path(__file__).parents[1]


def sections(page):
    parts = re.split(r"^#+ (.*)\n", (ROOT / "docs" / page).read_text(encoding="utf-8"), flags=re.MULTILINE)
    return dict(zip((title.lower().strip("`") for title in parts[1::2]), parts[2::2], strict=True))


def rows(text):
    """The cells of the tables' rows, without their headings."""
    lines = re.findall(r"^\| (.*)\|\n(?!\|-)", text, re.MULTILINE)
    return [re.split(r"(?<!\\)\|", line) for line in lines]


def names(*cells):
    return {name for cell in cells for name in re.findall(r"(?:^|[ (,])`\[*([\w:-]+)", cell)}


def listed(text):
    return names(*(row[0] for row in rows(text)))


@pytest.mark.parametrize("command", main.commands)
def test_a_commands_options_are_listed(command):
    """An option has a row in its command's section, or in a shared section that this links to."""
    page = sections("commands.md")
    shared = [page[anchor] for anchor in re.findall(r"\]\(#([\w-]+)\)", page[command])]
    options = [one for one in main.commands[command].params if isinstance(one, click.Option)]
    assert listed("\n".join([page[command], *shared])) | {"--json"} == {
        name for option in options for name in (*option.opts, *option.secondary_opts)
    }


def test_the_keys_of_headway_toml_are_listed():
    text = sections("settings.md")["headway.toml"]
    assert listed(text) == {*settings._TOP, *settings._DATA}
    for table, keys in (("limits", settings._LIMIT), ("weights", settings._WEIGHT)):
        assert names(next(row[1] for row in rows(text) if table in row[0])) >= set(keys)


def test_the_environment_variables_are_listed():
    source = "\n".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    read = set(re.findall(r'(?:environ\.get\(|environ\[|getenv\(|envvar=)"(\w+)"', source))
    read |= set(re.findall(r"\bHEADWAY_[A-Z_]+", source))
    assert {name for name in listed(sections("settings.md")["environment variables"]) if name[:3] != "HF_"} == read


def test_every_model_is_listed_with_its_settings():
    page = {name: names(row[2]) for row in rows(sections("settings.md")["model settings"]) for name in names(row[0])}
    known = {name: set() for name in completion.MODELS} | {name: set(model.settings) for name, model in MODELS.items()}
    for name, family in TAGGERS.items():  # a structure is an object, which no setting can hold
        known[name] = {*make_tagger(name, {}).get_params(), *[OTHER_COLUMNS] * family.takes_features} - {"structure"}
    del page["module:factory"]
    assert page == known


def test_the_public_names_are_listed():
    page = sections("library.md")
    assert listed(page["headway"]) | {"Diagnosis", "InputError", "Project", "Slice"} == set(headway.__all__)
    assert listed(page["headway.models"]) == set(headway.models.__all__)
    for kind in (headway.Diagnosis, headway.Project):
        members = inspect.getmembers(kind, lambda one: inspect.isfunction(one) or isinstance(one, property))
        assert listed(page[kind.__name__.lower()]) == {name for name, _ in members if name[0] != "_"}


@pytest.mark.parametrize("package", [headway, headway.models], ids=lambda package: package.__name__)
def test_every_lazy_name_is_exported_and_can_be_imported(package):
    imports = [node for node in ast.parse(inspect.getsource(package)).body if getattr(node, "is_lazy", False)]
    assert {alias.name for node in imports for alias in node.names} - {"models"} == set(package.__all__)
    assert all(getattr(package, name).__name__ == name for name in package.__all__)


def test_each_library_reaches_diagnose_in_three_lines():
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "integrations.md").read_text(encoding="utf-8"), re.S)
    uses = [part.splitlines() for block in blocks for part in block.split("\n\n") if "headway.diagnose" in part]
    assert len(uses) >= 6 and max(map(len, uses)) <= 3
