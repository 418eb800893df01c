"""Estimators that know nothing of the rest of Headway."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headway.models.structured.crf.estimator import CRF
    from headway.models.structured.features.templates import token_features
    from headway.models.structured.hmm.categorical import CategoricalHMM
    from headway.models.structured.hmm.gaussian import GaussianHMM
    from headway.models.structured.hmm.tagger import HMMTagger
    from headway.models.structured.learners.estimators import StructuredPerceptron, StructuredSVM
    from headway.models.structured.structures.base import Structure
    from headway.models.structured.structures.box import BoundingBox
    from headway.models.structured.structures.chain import Chain
    from headway.models.structured.structures.multiclass import MultiClass
    from headway.models.structured.structures.tree import DependencyTree
    from headway.models.svm.kernel.estimator import SVC
    from headway.models.svm.linear.estimator import LinearSVC

# Imported on first use, so that one model loads no other.
_HOMES = {
    "BoundingBox": "structured.structures.box",
    "CRF": "structured.crf.estimator",
    "CategoricalHMM": "structured.hmm.categorical",
    "Chain": "structured.structures.chain",
    "DependencyTree": "structured.structures.tree",
    "GaussianHMM": "structured.hmm.gaussian",
    "HMMTagger": "structured.hmm.tagger",
    "MultiClass": "structured.structures.multiclass",
    "Structure": "structured.structures.base",
    "StructuredPerceptron": "structured.learners.estimators",
    "StructuredSVM": "structured.learners.estimators",
    "LinearSVC": "svm.linear.estimator",
    "SVC": "svm.kernel.estimator",
    "token_features": "structured.features.templates",
}
__all__ = [
    "CRF",
    "SVC",
    "BoundingBox",
    "CategoricalHMM",
    "Chain",
    "DependencyTree",
    "GaussianHMM",
    "HMMTagger",
    "LinearSVC",
    "MultiClass",
    "Structure",
    "StructuredPerceptron",
    "StructuredSVM",
    "token_features",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'headway.models' has no attribute {name!r}")
    return getattr(import_module(f"headway.models.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
