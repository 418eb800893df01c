"""What is written down about each table and each run."""

import platform
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Any

from headway.data.dataset import Layout
from headway.data.tasks.base import Task
from headway.systems.recipe import Recipe

_PACKAGES = ("headway", "numpy", "scipy", "polars", "scikit-learn", "lightgbm")


@dataclass(frozen=True)
class StoredTable:
    """One version of the data, or the rows of some added predictions."""

    id: int
    digest: str
    task: Task
    layout: Layout
    sizes: Mapping[str, int]  # the rows that are scored as each split
    dev_rows: str  # their fingerprint
    absent: tuple[str, ...] = ()  # classes of its task that none of its rows has


@dataclass(frozen=True)
class Run:
    name: str
    source: str  # "fit", "add" or "improve"
    table: int
    task: Task  # which numbers the classes of its outputs
    created: str
    versions: Mapping[str, str]
    recipe: Recipe | None = None
    chosen: Mapping[str, Any] = field(default_factory=dict)  # what the recipe left to the model
    corrections: int = 0  # labels that were corrected when it was trained
    seconds: float | None = None
    latency_ms: float | None = None
    size_mb: float | None = None
    failure: str | None = None
    attempt: Mapping[str, Any] | None = None  # what `improve` knows of a try
    outputs: tuple[str, ...] = ()  # the splits that it has predictions for
    has_model: bool = False
    id: int = 0

    @property
    def resolved(self) -> Recipe:
        """Its recipe, with the model that `auto` or `svm` chose."""
        assert self.recipe is not None
        return (
            replace(self.recipe, model=self.chosen["model"])
            if self.recipe.model in ("auto", "svm") and self.chosen
            else self.recipe
        )

    @property
    def can_be_tested(self) -> bool:
        return self.has_model or "test" in self.outputs


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@cache
def versions(*more: str) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for name in (*_PACKAGES, *more):
        if (installed := next(iter(metadata.distributions(name=name)), None)) is not None:
            found[name] = installed.version
    return found
