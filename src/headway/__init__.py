"""Headway finds what holds a model back, what that costs, and what to do next."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headway import models as models
    from headway.api.curves import compare_curves, learning_curve
    from headway.api.diagnose import diagnose
    from headway.api.display import Diagnosis
    from headway.api.embedding import embed
    from headway.api.estimators import diagnose_model
    from headway.api.human_level import human_level
    from headway.api.label_errors import find_label_errors
    from headway.api.pipelines import pipeline_ceilings
    from headway.api.project import Project
    from headway.api.slices import find_slices
    from headway.api.split import split
    from headway.api.tables import prediction_table
    from headway.api.tagging import read_conll, score_tags, span_f1
    from headway.data.errors import InputError
    from headway.diagnosis.slices.slice import Slice

# Imported on first use, so that `headway --help` loads nothing heavy.
_HOMES = {
    "Diagnosis": "headway.api.display",
    "InputError": "headway.data.errors",
    "Project": "headway.api.project",
    "Slice": "headway.diagnosis.slices.slice",
    "compare_curves": "headway.api.curves",
    "diagnose": "headway.api.diagnose",
    "diagnose_model": "headway.api.estimators",
    "embed": "headway.api.embedding",
    "find_label_errors": "headway.api.label_errors",
    "find_slices": "headway.api.slices",
    "human_level": "headway.api.human_level",
    "learning_curve": "headway.api.curves",
    "pipeline_ceilings": "headway.api.pipelines",
    "prediction_table": "headway.api.tables",
    "read_conll": "headway.api.tagging",
    "score_tags": "headway.api.tagging",
    "span_f1": "headway.api.tagging",
    "split": "headway.api.split",
}
__all__ = [
    "Diagnosis", "InputError", "Project", "Slice", "compare_curves", "diagnose", "diagnose_model", "embed",
    "find_label_errors", "find_slices", "human_level", "learning_curve", "pipeline_ceilings", "prediction_table",
    "read_conll", "score_tags", "span_f1", "split",
]  # fmt: skip

if not TYPE_CHECKING:  # a type checker would take any misspelt name for one that this serves

    def __getattr__(name: str) -> Any:
        if name == "models":
            return import_module("headway.models")
        if name not in _HOMES:
            raise AttributeError(f"module 'headway' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
