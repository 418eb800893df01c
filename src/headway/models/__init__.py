"""Estimators that know nothing of the rest of Headway."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headway.models.structured.crf.estimator import CRF
    from headway.models.structured.features.templates import token_features

# Imported on first use, so that one model loads no other.
_HOMES = {
    "CRF": "structured.crf.estimator",
    "token_features": "structured.features.templates",
}
__all__ = [
    "CRF",
    "token_features",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'headway.models' has no attribute {name!r}")
    return getattr(import_module(f"headway.models.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
