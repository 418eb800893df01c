"""Plain data that describes one system."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Recipe:
    model: str = "auto"  # a built-in's name, or module:factory
    settings: Mapping[str, Any] = field(default_factory=dict)  # the model's own
    steps: Mapping[str, Any] = field(default_factory=dict)  # on the rows before it, and on its answers after it
    seed: int = 0
    blend: tuple[Recipe, ...] = ()  # the members of an ensemble

    @property
    def factories(self) -> list[str]:
        """The code that it names."""
        own = [self.model] if ":" in self.model else []
        return list(dict.fromkeys([*own, *(name for member in self.blend for name in member.factories)]))

    @property
    def takes_frame(self) -> bool:
        """The user's own estimator reads the columns as they are."""
        return self.settings.get("inputs") == "frame"

    @property
    def makes_copies(self) -> bool:
        """It trains on altered copies of the rows too."""
        return "augment" in self.steps or "synthesis" in self.steps

    def uses(self, step: str) -> bool:
        return step in self.steps or any(member.uses(step) for member in self.blend)

    @cached_property
    def key(self) -> str:
        return json.dumps(self.to_dict(), sort_keys=True)

    def setting(self, **settings: Any) -> Recipe:
        return replace(self, settings={**self.settings, **settings})

    def without(self, *settings: str) -> Recipe:
        return replace(self, settings={name: value for name, value in self.settings.items() if name not in settings})

    def stepping(self, **steps: Any) -> Recipe:
        """A step given as None is taken out."""
        return replace(
            self, steps={name: value for name, value in {**self.steps, **steps}.items() if value is not None}
        )

    def knobs(self) -> dict[str, Any]:
        """Every choice by name, for telling two recipes apart."""
        members = {"members": [member.model for member in self.blend]} if self.blend else {}
        names = {column: one["name"] for column, one in self.steps.get("backbones", {}).items()}
        backbones = {"backbone": ", ".join((names | self.steps.get("other_backbones", {})).values())} if names else {}
        steps = self.stepping(backbones=None, other_backbones=None).steps
        return {"model": self.model, **members, **self.settings, **backbones, **steps, "seed": self.seed}

    def to_dict(self) -> dict[str, Any]:
        return json.loads(json.dumps(asdict(self)))

    @staticmethod
    def from_dict(record: Mapping[str, Any]) -> Recipe:
        blend = tuple(map(Recipe.from_dict, record["blend"]))
        return Recipe(record["model"], record["settings"], record["steps"], record["seed"], blend)
