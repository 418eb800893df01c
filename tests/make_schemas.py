"""Derive the JSON Schemas in `src/headway/schemas/` from the results' own types: `python -m tests.make_schemas`."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import polars as pl

from headway.api import results
from headway.api.split import Split
from headway.cli.completion import TASKS
from headway.data.splits import SPLITS
from headway.diagnosis.causes import TITLES
from headway.diagnosis.humans.level import HumanLevel
from headway.diagnosis.result import FORMAT

FOLDER = Path(__file__).parents[1] / "src" / "headway" / "schemas"


@dataclass
class Annotations:
    """What `diagnose --annotations` prints with no predictions."""

    human: HumanLevel


DOCUMENTS = {
    "diagnose": results.RunDiagnosis, "runs": results.Ranking, "compare": results.Comparison,
    "test": results.FinalCheck, "review": results.ReviewSummary, "improve": results.Improvement, "split": Split,
    "export": results.Export, "annotations": Annotations,
}  # fmt: skip
SIMPLE = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}

# Where `to_dict` departs from the types, or says more than they do.
LEFT_OUT = {"Example.files"}  # and every frame
OPTIONAL = {"RunDiagnosis.run", "RunDiagnosis.about"}  # and every field that is None by default
NARROWED = {
    "RunDiagnosis.task": {"enum": TASKS},
    "RunDiagnosis.verdict": {"enum": [*TITLES, "none", "undetermined"]},
    "RunDiagnosis.rungs": {"propertyNames": {"enum": ["floor", *SPLITS]}},
    "RunDiagnosis.gaps": {"propertyNames": {"enum": list(TITLES)}},
    "Finding.cause": {"enum": list(TITLES)},
}


def hints(kind):
    """`result.py` imports some of its types for checkers only."""
    homes = ["calibration", "confusions", "humans.level", "labels.errors", "slices.slice"]
    late = {name: value for home in homes for name, value in vars(import_module(f"headway.diagnosis.{home}")).items()}
    return get_type_hints(kind, localns=late | vars(sys.modules[kind.__module__]) | {"pl": pl})


def record(kind, known):
    types, properties, required = hints(kind), {}, []
    for field in fields(kind):
        name = f"{kind.__name__}.{field.name}"
        if name not in LEFT_OUT and pl.DataFrame not in (types[field.name], *get_args(types[field.name])):
            properties[field.name] = described(types[field.name], known) | NARROWED.get(name, {})
            required += [field.name] * (field.default is not None and name not in OPTIONAL)
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def described(kind, known):
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any:
        return {}
    if kind in SIMPLE:
        return {"type": SIMPLE[kind]}
    if origin in (Union, UnionType):
        is_simple = all(part in SIMPLE for part in parts)
        return {"type": [SIMPLE[p] for p in parts]} if is_simple else {"anyOf": [described(p, known) for p in parts]}
    if origin in (tuple, list):
        return {"type": "array", "items": described(parts[0], known)}
    if origin in (Mapping, dict):
        return {"type": "object", "additionalProperties": described(parts[1], known)}
    assert is_dataclass(kind), f"{kind} has no form in JSON"
    if kind.__name__ not in known:
        known[kind.__name__] = {}  # it may hold its own kind
        has_words = not kind.__doc__.startswith(f"{kind.__name__}(")
        known[kind.__name__] = ({"description": kind.__doc__.splitlines()[0]} if has_words else {}) | record(
            kind, known
        )
    return {"$ref": f"#/$defs/{kind.__name__}"}


def schema_of(command):
    known = {}
    whole = record(DOCUMENTS[command], known)
    whole["properties"] = {"format": {"const": FORMAT}, **whole["properties"]}
    whole["required"].insert(0, "format")
    title = f"headway {command.replace('annotations', 'diagnose --annotations')} --json"
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": title}
    return head | whole | {"$defs": dict(sorted(known.items()))}


def laid_out(value, depth=0):
    """As `json.dumps` with an indent, but what fits on a line stays on one."""
    if not isinstance(value, dict) or len(json.dumps(value)) < 90:
        return json.dumps(value)
    lines = [f"{'  ' * (depth + 1)}{json.dumps(name)}: {laid_out(part, depth + 1)}" for name, part in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{'  ' * depth}}}"


if __name__ == "__main__":
    for command in DOCUMENTS:
        (FOLDER / f"{command}.json").write_text(laid_out(schema_of(command)) + "\n", encoding="utf-8")
