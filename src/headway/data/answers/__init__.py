"""Reading the labels and a model's outputs out of a table: one reader for each task."""

from dataclasses import replace
from functools import partial

from headway.data.answers.classification import read_class_labels, read_classification
from headway.data.answers.inference import infer_task, infer_task_of_labels
from headway.data.answers.multilabel import read_multilabel
from headway.data.answers.regression import read_regression
from headway.data.answers.result import Answers
from headway.data.answers.tagging import read_tag_labels, read_tagging
from headway.data.arrays import Integers
from headway.data.errors import InputError, listing
from headway.data.roles import Choices, Roles
from headway.data.table import Table

_READERS = {
    "classification": read_classification,
    "multilabel": read_multilabel,
    "regression": read_regression,
    "tagging": read_tagging,
}
_OF_CLASSES = {"classification": read_class_labels, "tagging": read_tag_labels}


def read_answers(table: Table, roles: Roles, splits: Integers, choices: Choices) -> Answers:
    task = _checked(choices.task or infer_task(table, roles, splits), table, roles, choices)
    answers = _READERS[task](table, roles, splits, choices.positive)
    return replace(answers, again=answers.again or partial(_anew, task, roles))


def _anew(task: str, roles: Roles, table: Table, splits: Integers) -> Answers:
    """Most readers decide nothing, so any rows can be read alone."""
    return _READERS[task](table, roles, splits, None)


def read_labels(table: Table, roles: Roles, splits: Integers, choices: Choices) -> Answers:
    """Read a table that has no predictions. The labels stand in for them."""
    task = _checked(choices.task or infer_task_of_labels(table, roles), table, roles, choices)
    if task in _OF_CLASSES:
        return _OF_CLASSES[task](table, roles, choices.positive)
    return _READERS[task](table, replace(roles, prediction=roles.label, predictions=roles.labels), splits, None)


def _checked(task: str, table: Table, roles: Roles, choices: Choices) -> str:
    if task not in _READERS:
        raise InputError(f'"{task}" is not a task. The tasks are {listing(_READERS)}.')
    if (task == "multilabel") != bool(roles.labels):
        raise InputError(
            f"{table.name} does not have the columns for {task}. Multilabel pairs each label_<name> with "
            "prediction_<name> or proba_<name>; the other tasks have one label column, named by --label."
        )
    if choices.positive is not None and task != "classification":
        raise InputError(f"--positive names a class, but {table.name} is read as {task}. Leave it out, or set --task.")
    return task
