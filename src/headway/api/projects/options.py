"""What a caller passes to `fit` and `add`, as settings and recipes."""

import inspect
import json
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

from headway.data.errors import InputError
from headway.data.tasks.base import Task
from headway.store.consent import Consent
from headway.store.records import Run
from headway.systems.learners.catalogue import ALIASES
from headway.systems.learners.tagger import TAGGER_ALIASES, USUAL_TAGGER
from headway.systems.member import check_recipe
from headway.systems.recipe import Recipe


@dataclass(frozen=True)
class Wish:
    """What the caller said of the system to train."""

    model: str | None
    settings: Mapping[str, Any]
    seed: int | None
    run: str | None  # whose recipe to start from
    augment: Sequence[str] | None = None  # each KIND or KIND=STRENGTH
    is_new: Collection[str] = ()  # the aids that were named in this call


def named_code(given: Any, consent: Consent, code: dict[str, Callable[..., Any]]) -> str | None:
    """Return the name that a project records. Naming code, or handing it over, is consent to run it."""
    if given is None or isinstance(given, str):
        if given is None or ":" not in given:
            return given
        module, _, attribute = given.partition(":")
        consent.give(name := f"{module.removesuffix('.py')}:{attribute}")
        code[name] = consent.load(name)
        return name
    if hasattr(given, "fit") and not inspect.isclass(given):
        name, given = f"<program>:{type(given).__name__}", partial(deepcopy, given)
    elif not callable(given):
        raise InputError(f"Expected a name, a function or an estimator, not {type(given).__name__}.")
    else:
        module, attribute = getattr(given, "__module__", ""), getattr(given, "__name__", "function")
        if importable := module != "__main__" and getattr(sys.modules.get(module), attribute, None) is given:
            consent.give(f"{module}:{attribute}")
        name = f"{module if importable else '<program>'}:{attribute}"
    while "<" in name and code.get(name, given) is not given:
        name += "'"
    code[name] = given
    return name


def recipe_of(wish: Wish, run: Run | None, task: Task) -> Recipe:
    """Start from the run's recipe if there is one. Another model keeps its steps, but not its settings."""
    model, settings, seed, base = wish.model, wish.settings, wish.seed, run.recipe if run else None
    if run is not None and base is None:
        raise InputError(f"{run.name} was trained elsewhere, so it has no recipe to start from.")
    if run is not None and settings:
        base = run.resolved
    try:
        settings = json.loads(json.dumps(settings, allow_nan=False, default=lambda value: value.item()))
    except (AttributeError, ValueError, TypeError) as error:
        raise InputError("Settings must be numbers, text, true or false, or lists of them.") from error
    if seed is not None and not 0 <= seed < 100_000:
        raise InputError("The seed must be a whole number from 0 to 99,999.")
    usual, aliases = (USUAL_TAGGER, TAGGER_ALIASES) if task.has_sentences else ("trees", ALIASES)
    base = base or Recipe(usual if settings else "auto")
    if model is not None:
        plain = model if ":" in model else model.lower().replace("_", "-")
        model = aliases.get(plain, plain)
    if model not in (None, base.model):
        base = Recipe(model or "", {}, base.steps, base.seed)
    if base.blend and settings:
        raise InputError(f"An ensemble has no settings of its own. Name a model too, as in --model {usual}.")
    recipe = Recipe(
        base.model, {**base.settings, **settings}, base.steps, base.seed if seed is None else seed, base.blend
    )
    check_recipe(recipe, task)
    return recipe
