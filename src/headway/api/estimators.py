"""`headway.diagnose_model`."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
lazy from xgboost import DMatrix

from headway.api.arguments import joined, several
from headway.api.diagnose import diagnose
from headway.api.display import Diagnosis
from headway.api.model_inputs import Given, read_splits
from headway.api.tables import are_sentences, feature_name, is_too_wide, prediction_table
from headway.data.answers.multilabel import as_flags
from headway.data.arrays import Floats
from headway.data.classes import find_class
from headway.data.errors import InputError, listing
from headway.data.numbers import as_text, to_numbers
from headway.data.outputs import as_columns, as_scores, class_names
from headway.data.roles import Choices
from headway.data.signatures import parameters_of

_NO_FEATURES = (
    "The sparse inputs are too large to be read as features, so the checks that need features were skipped. "
    "For those, give the whole pipeline and its raw texts or columns."
)


def diagnose_model(
    estimator: Any, *, train: Any = None, train_dev: Any = None, dev: Any = None, test: Any = None, live: Any = None,
    label: str | Sequence[str] | None = None, inputs: str | Sequence[str] | None = None, classes: Any = None,
    **options: Any,
) -> Diagnosis:  # fmt: skip
    """Have a fitted estimator answer each split, and diagnose it. The estimator is not changed.

    Args:
        estimator: Anything with scikit-learn's `predict`, and `predict_proba` if it can; or a Booster.
        train, train_dev, dev, test, live: Each `(X, y)`, or a frame or a path that holds the labels too.
        label: The column of labels in a frame, by default `label`. For multilabel, several, in the model's order.
        inputs: The columns of a frame that the model reads, in order, if it does not know them by name.
        classes: The name of each class, where the model knows only their numbers.
        options: Those of `headway.diagnose`.

    Raises:
        InputError: With the place, the cause and the way out.
    """
    known = parameters_of(diagnose).keys() - {"table", "prediction"}
    if unknown := sorted(options.keys() - known):
        raise TypeError(f"diagnose_model() got an unexpected keyword argument {unknown[0]!r}")
    if inspect.isclass(estimator) or not hasattr(estimator, "predict"):
        raise InputError(
            f"Expected a fitted estimator, with a predict method, not {type(estimator).__name__}. For a network, "
            "diagnose its outputs: headway.diagnose(headway.prediction_table(labels, logits=logits))."
        )
    sources = {"train": train, "train_dev": train_dev, "dev": dev, "test": test, "live": live}
    sources = {split: source for split, source in sources.items() if source is not None}
    if not sources:
        raise InputError("Give the rows to diagnose it on, as in train=(X_train, y_train), dev=(X_dev, y_dev).")
    named = [role for role in ("id", "group", "weight") if options.get(role) is not None]
    roles: dict[str, Any] = {role: _column(role, options[role]) for role in named}
    ignore, task = several(options.get("ignore", ())), options.get("task")
    choices = Choices(joined(label), **roles, ignore=ignore, task=task, encoding=options.get("encoding"))
    splits = read_splits(estimator, sources, choices, inputs)
    is_bare = any(is_too_wide(given.features) for given in splits.values())
    tables = {}
    for split, given in splits.items():
        if progress := options.get("progress"):
            progress(f"Predicting {split}")
        try:
            tables[split] = _answered(estimator, replace(given, features=None) if is_bare else given, classes, task)
        except InputError as error:
            raise InputError(f"{split}: {error}") from error.__cause__
    task = task or _task_of(estimator, next(iter(tables.values())))
    options |= {role: feature_name(column) for role, column in roles.items()}
    options |= {"ignore": list(map(feature_name, ignore)), "task": task}
    diagnosis = diagnose(_aligned(tables), **options)
    return replace(diagnosis, notes=(*diagnosis.notes, _NO_FEATURES)) if is_bare else diagnosis


def _column(role: str, name: Any) -> str:
    if np.ndim(name):
        raise InputError(f'{role}= names a column. Add the values to each frame, as in X.assign(w=...), {role}="w".')
    return str(name)


def _answered(estimator: Any, given: Given, classes: Any, task: str | None) -> pl.DataFrame:
    prediction, proba = _asked(partial(_predict, estimator), given), None
    if are_sentences(given.labels):
        return prediction_table(given.labels, prediction, features=given.features)
    truth, own = as_columns(given.labels, "labels"), getattr(estimator, "classes_", None)
    if truth.width > 1 and any(as_flags(cells)[1].any() for cells in truth):
        raise InputError("Labels in several columns must be 0 or 1. Diagnose other outputs one at a time.")
    if hasattr(given.inputs, "columns") and len(prediction) == given.inputs.shape[1] != truth.height:
        raise InputError(
            "The model answered once for each column, as one that reads a list of texts does. Name the column of "
            f"texts with inputs=. It was given {listing(given.inputs.columns)}."
        )
    if hasattr(estimator, "predict_proba"):
        proba = _asked(estimator.predict_proba, given)
    elif task != "regression" and _kind(estimator) is None and _are_chances(prediction, truth, classes):
        prediction, proba = None, _as_chances(prediction)
        own = np.array([-1, 1]) if classes is None and _are_signs(truth) else None
    if truth.width == 1 and proba is not None:
        proba = _shared_out(proba)
    if truth.width > 1:
        if isinstance(proba, list):  # a matrix for each label, with a column for each value that training had
            values = own if isinstance(own, list) else [[0, 1]] * len(proba)
            flags = [as_flags(as_columns(seen, "classes").to_series())[0] for seen in values]
            proba = np.column_stack([one @ seen for one, seen in zip(proba, flags, strict=True)])
    elif classes is not None:
        if own is not None and class_names(own) != [str(number) for number in range(len(own))]:
            raise InputError(f"The model has classes of its own ({listing(own)}), so leave classes= out.")
        classes = dict(enumerate(class_names(classes)))
    elif own is not None and not isinstance(own, list):
        # As text, labels and predictions are classes, and cannot be taken for the places of classes.
        truth = as_text(truth.to_series()).to_frame()
        prediction = None if prediction is None else as_text(as_columns(prediction, "prediction").to_series())
        classes = own
    return prediction_table(truth, prediction, proba=proba, classes=classes, features=given.features)


def _predict(estimator: Any, inputs: Any) -> Any:
    if hasattr(estimator, "inplace_predict"):  # XGBoost's Booster, whose `predict` takes only its own kind of matrix
        names = None if hasattr(inputs, "columns") else estimator.feature_names
        inputs = DMatrix(inputs, feature_names=names, enable_categorical=True)
    return estimator.predict(inputs)


def _asked(method: Callable[[Any], Any], given: Given) -> Any:
    try:
        return method(given.inputs)
    except Exception as error:
        raise InputError(
            f"The estimator failed to predict ({type(error).__name__}: {error}). It must be fitted, and its inputs "
            "must be as in training: (X, y) hands X over with its types as they are."
        ) from error


def _kind(estimator: Any) -> str | None:
    """`classifier` or `regressor`, if it says so as scikit-learn's estimators do."""
    try:
        return estimator.__sklearn_tags__().estimator_type
    except AttributeError:
        return "classifier" if hasattr(estimator, "classes_") else None


def _are_chances(prediction: Any, truth: pl.DataFrame, classes: Any) -> bool:
    """A Booster's `predict` gives probabilities for classes, and nothing says so but their form."""
    answers = as_columns(prediction, "prediction")
    if not all(dtype.is_float() for dtype in answers.dtypes):
        return False
    is_binary = classes is not None or all(to_numbers(c).drop_nulls().is_in([0.0, 1.0]).all() for c in truth)
    is_binary = is_binary or (_are_signs(truth) and _are_fractions(answers.to_numpy()))
    return answers.width > truth.width or (is_binary and bool((answers.to_numpy() % 1).any()))


def _are_signs(truth: pl.DataFrame) -> bool:
    """LightGBM takes two classes as -1 and 1 too."""
    labels = to_numbers(truth.to_series()).drop_nulls()
    return truth.width == 1 and (labels.abs() == 1).all() and (labels < 0).any()


def _are_fractions(scores: Floats) -> bool:
    return not ((scores < 0) | (scores > 1)).any()


def _as_chances(prediction: Any) -> Any:
    if not _are_fractions(as_scores(prediction, "prediction")):
        raise InputError(
            "The labels look like classes, but the answers are not between 0 and 1. For amounts, give "
            'task="regression". For margins, diagnose headway.prediction_table(labels, logits=margins).'
        )
    return prediction


def _shared_out(proba: Any) -> Any:
    """LightGBM's one-against-all objective gives each class a chance of its own, and they do not sum to 1."""
    if not isinstance(proba, np.ndarray) or proba.ndim != 2 or proba.shape[1] < 2 or not _are_fractions(proba):
        return proba
    sums = proba.sum(axis=1, keepdims=True)
    return proba if np.allclose(sums, 1) or not sums.all() else proba / sums


def _task_of(estimator: Any, table: pl.DataFrame) -> str | None:
    if "label" not in table or table["label"].dtype == pl.List:
        return None
    return {"classifier": "classification", "regressor": "regression"}.get(_kind(estimator) or "")


def _aligned(tables: Mapping[str, pl.DataFrame]) -> Mapping[str, pl.DataFrame]:
    """Check that the splits name the same labels, and give a class that the model never met no probability."""
    first = next(iter(tables.values()))
    names, classes = (
        [c.removeprefix(role) for c in first.columns if c.startswith(role)] for role in ("label_", "proba_")
    )
    for split, table in tables.items():
        if (own := [c.removeprefix("label_") for c in table.columns if c.startswith("label_")]) != names:
            raise InputError(
                f"{split} has the labels {listing(own)}, and another split {listing(names)}. Give them in one order."
            )
    if names or not classes:
        return tables
    labels = pl.concat([as_text(table["label"]) for table in tables.values()]).drop_nulls().unique()
    unseen = [label for label in labels if label.isdecimal() and find_class(label, classes) is None]
    zeros = {f"proba_{label}": pl.lit(0.0) for label in sorted(unseen)}
    return {split: table.with_columns(**zeros) for split, table in tables.items()}
