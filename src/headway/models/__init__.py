"""Estimators that know nothing of the rest of Headway."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from headway.models.neural.extra import has_torch, needs_torch

if TYPE_CHECKING:
    from headway.models.neural.mlp import MLPClassifier, MLPRegressor
    from headway.models.neural.tagger import NeuralTagger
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
    from headway.models.transfer.adapters import CORAL, DomainAdapter, SelfTraining
    from headway.models.transfer.by_prototypes import PrototypeClassifier
    from headway.models.transfer.conservative import ConservativeTuner
    from headway.models.transfer.dann import DANN
    from headway.models.transfer.fine_tuner import FineTuner
    from headway.models.transfer.layer_transfer import LayerTransfer
    from headway.models.transfer.multitask import MultiTaskNetwork
    from headway.models.transfer.progressive import ProgressiveNetwork
    from headway.models.transfer.zero_shot import ZeroShotNetwork

# Imported on first use, so that one model loads no other.
_HOMES = {
    "BoundingBox": "structured.structures.box",
    "CRF": "structured.crf.estimator",
    "CategoricalHMM": "structured.hmm.categorical",
    "Chain": "structured.structures.chain",
    "DependencyTree": "structured.structures.tree",
    "GaussianHMM": "structured.hmm.gaussian",
    "HMMTagger": "structured.hmm.tagger",
    "MLPClassifier": "neural.mlp",
    "MLPRegressor": "neural.mlp",
    "MultiClass": "structured.structures.multiclass",
    "NeuralTagger": "neural.tagger",
    "Structure": "structured.structures.base",
    "StructuredPerceptron": "structured.learners.estimators",
    "StructuredSVM": "structured.learners.estimators",
    "LinearSVC": "svm.linear.estimator",
    "SVC": "svm.kernel.estimator",
    "DANN": "transfer.dann",
    "FineTuner": "transfer.fine_tuner",
    "ConservativeTuner": "transfer.conservative",
    "LayerTransfer": "transfer.layer_transfer",
    "MultiTaskNetwork": "transfer.multitask",
    "ProgressiveNetwork": "transfer.progressive",
    "CORAL": "transfer.adapters",
    "SelfTraining": "transfer.adapters",
    "DomainAdapter": "transfer.adapters",
    "PrototypeClassifier": "transfer.by_prototypes",
    "ZeroShotNetwork": "transfer.zero_shot",
    "token_features": "structured.features.templates",
}
__all__ = [
    "CORAL",
    "CRF",
    "DANN",
    "SVC",
    "BoundingBox",
    "CategoricalHMM",
    "Chain",
    "ConservativeTuner",
    "DependencyTree",
    "DomainAdapter",
    "FineTuner",
    "GaussianHMM",
    "HMMTagger",
    "LayerTransfer",
    "LinearSVC",
    "MLPClassifier",
    "MLPRegressor",
    "MultiClass",
    "MultiTaskNetwork",
    "NeuralTagger",
    "ProgressiveNetwork",
    "PrototypeClassifier",
    "SelfTraining",
    "Structure",
    "StructuredPerceptron",
    "StructuredSVM",
    "ZeroShotNetwork",
    "token_features",
]
_IN_NUMPY = ("transfer.adapters", "transfer.by_prototypes")
_DEEP = [name for name, home in _HOMES.items() if home.startswith(("neural.", "transfer.")) and home not in _IN_NUMPY]
_ABSENT = [] if has_torch() else _DEEP
for _name in _ABSENT:  # so that `import *` and `help` work without the extra
    __all__.remove(_name)


if not TYPE_CHECKING:  # a type checker would take any misspelt name for one that this serves

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'headway.models' has no attribute {name!r}")
        if name in _ABSENT:
            raise ImportError(needs_torch(name))
        return getattr(import_module(f"headway.models.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
