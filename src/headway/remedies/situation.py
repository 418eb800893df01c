"""What a remedy is shown, and what it answers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from headway.data.errors import InputError
from headway.diagnosis.result import Finding, Move
from headway.systems.course import Course
from headway.systems.features.embedded import backbones_of
from headway.systems.learners import mlp
from headway.systems.learners.own import last_step, make_estimator
from headway.systems.learners.tagger import make_tagger
from headway.systems.recipe import Recipe
from headway.systems.trees import usual_penalty

# What the built-in models do where neither the recipe nor their own choice says otherwise.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "trees": {"reg_alpha": 0.0, "subsample": 1.0, "colsample_bytree": 1.0},
    "linear": {"l1": 0.0},
    "svm": {"kernel": "rbf", "degree": 3},
    "linear-svm": {"penalty": "l2"},
    "mlp": mlp.DEFAULTS,
}


class Knob(NamedTuple):
    """One turn of one knob."""

    name: str  # the same for every turn of this knob
    text: str
    recipe: Recipe
    work: float = 1.0  # how long one of its models takes, against one of the same family so far
    is_urgent: bool = False  # it does not wait for quicker ones
    embedding: float = 0.0  # seconds that it takes besides, to put new items through a backbone


@dataclass(frozen=True)
class Situation:
    course: Course
    recipe: Recipe  # of the single model that leads
    chosen: Mapping[str, Any]
    moves: tuple[Move, ...] = ()
    finding: Finding | None = None
    folds: int = 3  # that there is time for, where a model is to learn from dev
    may_change_model: bool = True
    loss: float = 0.0  # the lead's, on dev

    @cached_property
    def _estimator(self) -> tuple[str, Any]:
        try:
            given = self.recipe.without("inputs").settings
            return last_step(make_estimator(self.course.factories[self.recipe.model], given))
        except InputError:
            return "", None

    @property
    def family(self) -> str:
        """A built-in's name, or the class of the user's own estimator."""
        return type(self._estimator[1]).__name__ if self.recipe.factories else self.recipe.model

    @cached_property
    def parameters(self) -> dict[str, Any]:
        if self.course.task.has_sentences:
            return {**make_tagger(self.recipe.model, {}).get_params(), **self.chosen, **self.recipe.settings}
        if not self.recipe.factories:
            penalty = {"reg_lambda": usual_penalty(self.classes)} if self.recipe.model == "trees" else {}
            return {**_DEFAULTS.get(self.recipe.model, {}), **penalty, **self.chosen, **self.recipe.settings}
        model = self._estimator[1]
        return dict(model.get_params(deep=False)) if hasattr(model, "get_params") else {}

    def turned(self, name: str, what: str, changes: Mapping[str, Any], work: float = 1.0) -> Iterator[Knob]:
        """Yield the recipe with those of these settings that the model has, if that changes any."""
        now, prefix = self.parameters, self._estimator[0] if self.recipe.factories else ""
        if changed := {key: value for key, value in changes.items() if key in now and now[key] != value}:
            text = ", ".join(f"{key} {_shown(now[key])} to {_shown(value)}" for key, value in changed.items())
            recipe = self.recipe.setting(**{prefix + key: value for key, value in changed.items()})
            unset = [key for key, value in changed.items() if value is None and not recipe.factories]
            yield Knob(name, f"{what} ({text})", recipe.without(*unset), work)

    def stepped(self, name: str, text: str, work: float = 1.0, /, **steps: Any) -> Iterator[Knob]:
        if (recipe := self.recipe.stepping(**steps)) != self.recipe:
            yield Knob(name, text, recipe, work)

    def about(self, finding: Finding | None) -> Situation:
        situation = replace(self, finding=finding)
        vars(situation).update(
            {name: value for name, value in vars(self).items() if name in ("_estimator", "parameters")}
        )
        return situation

    @property
    def classes(self) -> int:
        """Of each target; 0 for numbers."""
        return self.course.task.target_classes

    @property
    def inputs(self) -> pl.DataFrame:
        """Dev's columns, less those that the recipe drops."""
        return self.course.dev.features.drop(self.recipe.steps.get("drop_columns", ()), strict=False)

    @property
    def numbers(self) -> int:
        """How many of the data's columns hold numbers."""
        return self.course.dev.features.dtypes.count(pl.Float64())

    @property
    def is_all_embedded(self) -> bool:
        """Trees and forests have little to add to a linear model of embeddings alone."""
        return backbones_of(self.recipe).keys() >= set(self.course.dev.features.columns)

    @property
    def has_source(self) -> bool:
        """False where train and dev are the same rows, taking turns."""
        return len(self.course.train) > 0


def _shown(value: Any) -> str:
    return "unset" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)


Remedy = Callable[[Situation], Iterator[Knob]]  # yields nothing where it does not apply
