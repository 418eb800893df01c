"""`headway.prediction_table`."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from scipy.special import expit, softmax

from headway.data import outputs
from headway.data.arrays import Floats, all_classes
from headway.data.classes import find_class
from headway.data.errors import InputError, counted, listing
from headway.data.header import key
from headway.data.inputs import as_frame
from headway.data.numbers import as_text

_SPARSE_COLUMNS, _SPARSE_CELLS = 5000, 50_000_000  # the most that are made dense
_ROLE = re.compile(r"(label|prediction|pred|proba|prob|probability)(_.*)?|y_proba?")


def prediction_table(
    labels: Any, prediction: Any = None, *, proba: Any = None, logits: Any = None, classes: Any = None,
    features: Any = None,
) -> pl.DataFrame:  # fmt: skip
    """Make the table that `diagnose` reads, for one split, from arrays, tensors, lists or frames.

    Args:
        labels: A class or a number for each row; (rows, labels) of 0 and 1; or a list of tags for each sentence.
        prediction: The model's answers in the same form, or the output of a pipeline of transformers.
        proba: (rows, classes) or (rows, labels). For two classes, that of the second will do.
        logits: The same, before softmax or sigmoid.
        classes: The class of each column, or a mapping between classes and their numbers. Labels and predictions
            may then be those numbers. Without it, the labels must be the columns' numbers, from 0.
        features: A frame, a mapping of columns, a matrix, a list of texts, or the sentences of a tagger.
    """
    if (prediction is None and proba is None and logits is None) or (proba is not None and logits is not None):
        raise InputError("Give the model's outputs: a prediction, and if there are any, either proba or logits.")
    prediction = list(prediction) if isinstance(prediction, Iterator) else prediction  # as a pipeline answers a dataset
    if are_sentences(labels):
        return _tagged(features, labels, prediction)
    truth = outputs.as_columns(labels, "labels")
    if outputs.is_from_pipeline(answers := proba if prediction is None else prediction):
        prediction, proba = outputs.read_pipeline(answers)
        prediction = None if truth.width > 1 and proba is not None else prediction
    guess = None if prediction is None else outputs.as_columns(prediction, "prediction")
    inputs = None if features is None else _features(features, truth)
    for name, frame in (("prediction", guess), ("features", inputs)):
        _check_rows(name, truth.height if frame is None else frame.height, truth.height)
    if guess is not None and guess.width != truth.width:
        raise InputError(
            f"prediction has {counted(guess.width, 'column')}, and labels {truth.width}. "
            "Give a score for each class as proba= or logits=."
        )
    given, scores = proba if logits is None else logits, None
    if given is not None:
        scores = outputs.as_scores(given, "proba" if logits is None else "logits")
        _check_rows("proba" if logits is None else "logits", len(scores), truth.height)
        if logits is not None:
            scores = _from_logits(scores, truth)
    table = (_several if truth.width > 1 else _single)(truth, guess, scores, outputs.headings(given), classes)
    return pl.DataFrame([*table, *([] if inputs is None else inputs)])


def _check_rows(name: str, rows: int, labels: int) -> None:
    if rows != labels:
        raise InputError(f"There are {counted(labels, 'label')}, but {name} has {counted(rows, 'row')}.")


def _from_logits(logits: Floats, truth: pl.DataFrame) -> Floats:
    if truth.width > 1 and (truth.sum_horizontal() == 1).all():
        raise InputError(
            "Every row of labels has a single 1, so the logits could need softmax or sigmoid. For one class a row, "
            "give labels.argmax(1). For several, give the sigmoid of the logits as proba=."
        )
    return expit(logits) if truth.width > 1 or logits.shape[1] == 1 else softmax(logits, axis=1)


def _single(
    truth: pl.DataFrame, guess: pl.DataFrame | None, scores: Floats | None, headings: list[str], classes: Any
) -> list[pl.Series]:
    labels = truth.to_series().alias("labels")
    columns = [labels if scores is None else outputs.without_ignored(labels)]
    columns += [] if guess is None else [guess.to_series().alias("prediction")]
    names = None if classes is None else outputs.class_names(classes)
    if names is not None:
        columns = [outputs.by_name(cells, classes) for cells in columns]
    chances = []
    if scores is not None:
        scores = scores if names and len(names) == 1 else all_classes(scores)
        if len(headings) > 1:
            known = names or as_text(labels).drop_nulls().unique().to_list()
            if all(find_class(name, headings) is None for name in known):
                raise InputError(
                    f"No label is among the classes {listing(headings)}, which head the scores. Give the labels by "
                    "those names, or number them with classes=, such as a pipeline's model.config.id2label."
                )
            names = headings
        names = names or outputs.numbered_classes(columns[0], scores.shape[1])
        chances = _named("proba", names, scores)
    values = as_text(columns[0]).drop_nulls().unique().sort()
    if names and len(values) and all(find_class(value, names) is None for value in values):
        raise InputError(f"The labels are {listing(values)}, but the classes are {listing(names)}. Check classes=.")
    return [columns[0].alias("label"), *columns[1:], *chances]


def _several(
    truth: pl.DataFrame, guess: pl.DataFrame | None, scores: Floats | None, headings: list[str], classes: Any
) -> list[pl.Series]:
    names = truth.columns if classes is None else outputs.class_names(classes)
    if len(names) != truth.width:
        raise InputError(f"labels has {truth.width} columns, but classes names {len(names)}.")
    if set(truth.columns) == set(names):
        truth = truth.select(names)
    if guess is not None and set(guess.columns) == set(names):
        guess = guess.select(names)
    if headings and set(headings) != set(names):
        raise InputError(
            f"The scores are for {listing(headings)}, but the labels are {listing(names)}. Name the columns of "
            "labels with classes=."
        )
    return [
        *_named("label", names, truth),
        *([] if guess is None else _named("prediction", names, guess)),
        *([] if scores is None else _named("proba", headings or names, scores)),
    ]


def _named(role: str, names: Sequence[str], columns: Any) -> list[pl.Series]:
    if columns.shape[1] != len(names):
        raise InputError(f"There are {columns.shape[1]} columns of scores for the classes {listing(names, 8)}.")
    names = [re.sub(r"^\s*'(?=[-=+@])", "", name) for name in names]  # as the reader takes it off the cells
    return [pl.Series(f"{role}_{name}", columns[:, j]) for j, name in enumerate(names)]


def are_sentences(values: Any) -> bool:
    """Tell lists of words or tags from a row of values each."""
    filled = (one for one in values if not isinstance(one, list) or one) if isinstance(values, list | tuple) else ()
    first = next(iter(filled), None)
    return isinstance(first, list) and isinstance(first[0], str)


def _tagged(sentences: Any, labels: Any, prediction: Any) -> pl.DataFrame:
    if prediction is None or not are_sentences(sentences):
        raise InputError(
            "The labels are lists of tags, which need a prediction, and the words of each sentence as features. "
            "For several labels a row, give a matrix of 0 and 1."
        )
    columns = {"word": sentences, "label": labels, "prediction": prediction}
    lengths = [len(tags) for tags in labels]
    for name, given in (("features", sentences), ("prediction", prediction)):
        if [len(one) for one in given] != lengths:
            raise InputError(f"{name} must have a list for each sentence, as long as that of its labels.")
    return pl.DataFrame({name: [list(map(str, one)) for one in lists] for name, lists in columns.items()})


def is_too_wide(matrix: Any) -> bool:
    """Tell whether it is a sparse matrix that is not to be made dense."""
    rows, columns = matrix.shape if hasattr(matrix, "toarray") else (0, 0)
    return bool(columns > _SPARSE_COLUMNS or rows * columns > _SPARSE_CELLS)


def feature_name(column: str) -> str:
    """A name that would be taken for a label's or an output's gets a prefix."""
    return f"feature_{column}" if _ROLE.fullmatch(key(column)) else column


def _features(given: Any, truth: pl.DataFrame) -> pl.DataFrame:
    if is_too_wide(given):
        raise InputError(
            f"features is a sparse matrix of {given.shape[0]:,} by {given.shape[1]:,}, past the limit of "
            f"{_SPARSE_COLUMNS:,} columns or {_SPARSE_CELLS:,} cells. Give what it was made from, or leave it out."
        )
    frame = as_inputs(given)
    # A pipeline may be handed the labels among its columns, and leave them out itself.
    copies = [
        name
        for cells in truth
        for name in frame.columns
        if key(name) in (key(cells.name), "label") and as_text(frame[name]).equals(as_text(cells))
    ]
    return pl.DataFrame([cells.alias(feature_name(cells.name)) for cells in frame if cells.name not in copies])


def as_inputs(given: Any) -> pl.DataFrame:
    """Return what a model is given as a frame."""
    given = outputs.off_device(given.toarray() if hasattr(given, "toarray") else given)
    if hasattr(given, "to_frame"):
        return outputs.as_columns(given, "input")
    first = given[0] if getattr(given, "ndim", 0) == 1 or (isinstance(given, list | tuple) and given) else None
    if isinstance(first, str):
        return as_frame({"text": given}, "features")
    if are_sentences(given) and len(set(map(len, given))) > 1:  # texts that are already cut into words
        return as_frame({"text": [" ".join(map(str, words)) for words in given]}, "features")
    if isinstance(first, dict):
        return pl.DataFrame(list(given), infer_schema_length=None, strict=False)
    return as_frame(
        {name: outputs.off_device(c) for name, c in given.items()} if type(given) is dict else given, "features"
    )
