"""A backbone's folder is stored as data files are, so that one inside the project moves with it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from headway.systems.recipe import Recipe

_INSIDE = "./"  # which no name on Hugging Face begins with


def as_stored(recipe: Recipe, project: Path) -> Recipe:
    def relative(name: str) -> str:
        return _INSIDE + Path(name).relative_to(project).as_posix() if Path(name).is_relative_to(project) else name

    return _renamed(recipe, relative)


def as_used(recipe: Recipe, project: Path) -> Recipe:
    return _renamed(recipe, lambda name: str(project / name) if name.startswith(_INSIDE) else name)


def _renamed(recipe: Recipe, rename: Callable[[str], str]) -> Recipe:
    backbones = {
        column: {**one, "name": rename(one["name"])} for column, one in recipe.steps.get("backbones", {}).items()
    }
    recipe = replace(recipe, blend=tuple(_renamed(member, rename) for member in recipe.blend))
    return recipe.stepping(backbones=backbones) if backbones else recipe
