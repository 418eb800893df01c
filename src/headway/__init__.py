"""Headway finds what holds a model back, what that costs, and what to do next."""

lazy from headway import models as models
lazy from headway.api.curves import compare_curves, learning_curve
lazy from headway.api.diagnose import diagnose
lazy from headway.api.display import Diagnosis
lazy from headway.api.embedding import embed
lazy from headway.api.estimators import diagnose_model
lazy from headway.api.human_level import human_level
lazy from headway.api.label_errors import find_label_errors
lazy from headway.api.pipelines import pipeline_ceilings
lazy from headway.api.project import Project
lazy from headway.api.slices import find_slices
lazy from headway.api.split import split
lazy from headway.api.tables import prediction_table
lazy from headway.api.tagging import read_conll, score_tags, span_f1
lazy from headway.data.errors import InputError
lazy from headway.diagnosis.slices.slice import Slice

__all__ = [
    "Diagnosis", "InputError", "Project", "Slice", "compare_curves", "diagnose", "diagnose_model", "embed",
    "find_label_errors", "find_slices", "human_level", "learning_curve", "pipeline_ceilings", "prediction_table",
    "read_conll", "score_tags", "span_f1", "split",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__
