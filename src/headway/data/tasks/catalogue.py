"""Tasks as plain data, for storing."""

from collections.abc import Mapping
from typing import Any

from headway.data.tasks.base import Task
from headway.data.tasks.classification import Classification
from headway.data.tasks.multilabel import Multilabel
from headway.data.tasks.regression import Regression
from headway.data.tasks.tagging import Tagging

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classification, Multilabel, Regression, Tagging)}


def task_record(task: Task) -> dict[str, Any]:
    return {"name": task.name, **vars(task)}


def task_from(record: Mapping[str, Any]) -> Task:
    fields = {name: tuple(value) if isinstance(value, list) else value for name, value in record.items()}
    return TASKS[str(fields.pop("name"))](**fields)
