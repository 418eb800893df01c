"""What a user's function takes."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from typing import Any


def parameters_of(call: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """The annotations are not evaluated, since they may name types that were imported only for a checker."""
    return inspect.signature(call, annotation_format=Format.STRING).parameters
