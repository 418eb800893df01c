"""Which column plays which part."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from headway.data.errors import InputError, listing
from headway.data.header import key

# Each list is in order of preference. Only the first name is taken when several are present.
LABELS = ("label", "labels", "y_true", "true_label", "ground_truth", "truth", "actual", "target")
_PREDICTIONS = ("prediction", "predictions", "y_pred", "pred", "preds", "predicted", "predicted_label")
_PROBAS = ("proba", "probability", "prob", "y_proba", "y_prob")


@dataclass(frozen=True)
class Choices:
    """What the user said about the table. Whatever is left out is inferred."""

    label: str | None = None
    prediction: str | None = None
    id: str | None = None
    group: str | None = None
    weight: str | None = None
    ignore: Sequence[str] = ()
    task: str | None = None
    positive: str | None = None
    encoding: str | None = None
    usual: Mapping[str, Any] = field(default_factory=dict)  # a project's columns by role, taken if the table has them

    def is_key(self, name: str) -> bool:
        """Tell whether a cell could be the name of the label column, or of one of them."""
        wanted = [key(part) for part in (self.label, *self.label.split(","))] if self.label else LABELS
        is_family = self.label is not None and self.label.endswith("*") and key(name).startswith(key(self.label[:-1]))
        return (
            key(name) in (*wanted, key(self.usual.get("label", "label"))) or key(name).startswith("label_") or is_family
        )

    def completed(self, columns: Sequence[str]) -> Choices:
        keys = set(map(key, columns))
        roles = [role for role in ("label", "id", "group", "weight") if key(self.usual.get(role, "")) in keys]
        found = {
            role: getattr(self, role) or self.usual[role] for role in roles if role != "label" or "label" not in keys
        }
        ignore = self.ignore or [name for name in self.usual.get("ignore", ()) if key(name) in keys]
        return replace(self, **found, ignore=ignore)


@dataclass(frozen=True)
class Roles:
    """Column names by role. The three mappings go from a class or a label's name to its column."""

    split: str | None
    label: str | None
    prediction: str | None
    proba: str | None
    id: str | None
    group: str | None
    weight: str | None
    labels: Mapping[str, str] = field(default_factory=dict)
    predictions: Mapping[str, str] = field(default_factory=dict)
    probas: Mapping[str, str] = field(default_factory=dict)
    ignored: Sequence[str] = ()

    def taken(self) -> dict[str, list[str]]:
        """Return the columns of each role that has any."""
        columns = {
            "split": [self.split],
            "label": [self.label, *self.labels.values()],
            "prediction": [self.prediction, *self.predictions.values()],
            "proba": [self.proba, *self.probas.values()],
            "id": [self.id],
            "group": [self.group],
            "weight": [self.weight],
        }
        return {role: found for role, names in columns.items() if (found := [name for name in names if name])}


def assign_roles(columns: Sequence[str], choices: Choices, source: str) -> Roles:
    """Give each role its column: the one that the user named, else the one with the usual name."""
    choices = choices.completed(columns)
    named = {
        role: named_column(columns, name, f"--{role}", source)
        for role in ("label", "prediction", "id", "group", "weight")
        if (name := getattr(choices, role))
    }
    if "label" in named and named["label"] == named.get("prediction"):
        raise InputError(f"--label and --prediction both name {named['label']}. They need a column each.")
    ignored = [named_column(columns, name, "--ignore", source) for name in choices.ignore]
    free = [name for name in columns if name not in ignored and name not in named.values()]

    labels, predictions = _prefixed(free, ["label"]), _prefixed(free, ["prediction", "pred"])
    probas = _prefixed(free, ["proba", "prob", "probability"])
    answered = {key(name) for name in (*predictions, *probas)}
    plain_label = named.get("label") or usual_column(free, LABELS[:1], source)
    if not (plain_label or labels) and "label" in choices.usual:  # a project's own names for its several labels
        labels = {name: name for name in free if key(name) in answered}
    if not plain_label and any(key(name) in answered for name in labels):
        return Roles(
            usual_column(free, ["split"], source), None, None, None,
            named.get("id") or usual_column(free, ["id"], source), named.get("group"), named.get("weight"),
            labels, _matching(predictions, labels), _matching(probas, labels), ignored,
        )  # fmt: skip

    label = plain_label or usual_column(free, LABELS, source)
    if not label:
        raise InputError(
            f"{source} has no label column. Its columns are {_with_last(columns)}. Name it with --label COLUMN; "
            "for several labels a row, pair each label_<name> with prediction_<name> or proba_<name>."
        )
    prediction = named.get("prediction") or usual_column(free, _PREDICTIONS, source)
    # `prob_rain` beside a prediction may well be a feature, so the looser prefixes need company.
    probas = _prefixed(free, ["proba"]) or (probas if len(probas) > 1 or not prediction else {})
    proba = None if probas else usual_column(free, _PROBAS, source)
    if not (prediction or proba or probas):
        raise InputError(
            f"{source} has no prediction column. Its columns are {listing(columns, 12)}. "
            "Name it with --prediction COLUMN, or give a proba_<class> column for each class."
        )
    return Roles(
        usual_column(free, ["split"], source), label, prediction, proba,
        named.get("id") or usual_column(free, ["id"], source), named.get("group"), named.get("weight"),
        probas=probas, ignored=ignored,
    )  # fmt: skip


def assign_data_roles(columns: Sequence[str], choices: Choices, source: str) -> Roles:
    """The same for a table with no predictions. Several labels are named `a,b,c` or `tag_*`, or called label_<name>."""
    named = {
        role: named_column(columns, name, f"--{role}", source)
        for role in ("id", "group", "weight")
        if (name := getattr(choices, role))
    }
    ignored = [named_column(columns, name, "--ignore", source) for name in choices.ignore]
    free = [name for name in columns if name not in ignored and name not in named.values()]
    found = _label_columns(free, choices.label, source)
    several = len(found) > 1 or choices.task == "multilabel"
    labels = {re.sub(r"(?i)^label[_ ]\s*(?=.)", "", column): column for column in found} if several else {}
    rest = [name for name in free if name not in found]
    return Roles(
        usual_column(rest, ["split"], source), None if several else found[0], None, None,
        named.get("id") or usual_column(rest, ["id"], source), named.get("group"), named.get("weight"),
        labels, ignored=ignored,
    )  # fmt: skip


def _with_last(columns: Sequence[str]) -> str:
    """The label is most often the last column, so a long list leaves out its middle."""
    return listing(columns if len(columns) <= 20 else [*columns[:12], "...", *columns[-4:]], 20)


def _label_columns(columns: Sequence[str], wanted: str | None, source: str) -> list[str]:
    if wanted is None:
        several = list(_prefixed(columns, ["label"]).values())
        one = usual_column(columns, LABELS[:1] if len(several) > 1 else LABELS, source)
        if one is None and len(several) < 2:
            raise InputError(
                f"{source} has no label column. Its columns are {_with_last(columns)}. Name it with --label COLUMN."
            )
        return [one] if one else several
    if key(wanted) not in map(key, columns):
        if wanted.endswith("*") and (starting := [c for c in columns if key(c).startswith(key(wanted[:-1]))]):
            return starting
        if "," in wanted:
            return [named_column(columns, part.strip(), "--label", source) for part in wanted.split(",")]
    return [named_column(columns, wanted, "--label", source)]


def named_column(columns: Sequence[str], name: str, option: str, source: str) -> str:
    found = name if name in columns else usual_column(columns, [key(name)], source)
    if not found:
        raise InputError(f'{source} has no column "{name}" for {option}. Its columns are {listing(columns, 12)}.')
    return found


def usual_column(columns: Sequence[str], names: Iterable[str], source: str) -> str | None:
    for name in names:
        found = [column for column in columns if key(column) == name]
        if len(found) > 1:
            raise InputError(f"{source}: {listing(found)} could each be the {name}. Rename all but one.")
        if found:
            return found[0]
    return None


def _prefixed(columns: Sequence[str], prefixes: Sequence[str]) -> dict[str, str]:
    for prefix in prefixes:
        matches = [re.fullmatch(rf"{prefix}[_ ]\s*(.+)", column, re.IGNORECASE) for column in columns]
        if any(matches):
            return {match[1]: match[0] for match in matches if match}
    return {}


def _matching(outputs: Mapping[str, str], labels: Mapping[str, str]) -> dict[str, str]:
    by_key = {key(name): column for name, column in outputs.items()}
    return {name: by_key[key(name)] for name in labels if key(name) in by_key}
