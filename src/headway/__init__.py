"""Headway finds what holds a model back, what that costs, and what to do next."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headway.api.diagnose import diagnose
    from headway.api.display import Diagnosis
    from headway.data.errors import InputError

# Imported on first use, so that `headway --help` loads nothing heavy.
_HOMES = {
    "diagnose": "headway.api.diagnose",
    "Diagnosis": "headway.api.display",
    "InputError": "headway.data.errors",
}
__all__ = ["Diagnosis", "InputError", "diagnose"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'headway' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
