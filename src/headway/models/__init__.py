"""Estimators that know nothing of the rest of Headway."""

from typing import TYPE_CHECKING, NoReturn

from headway.models.neural.extra import has_torch, needs_torch
lazy from headway.models.neural.mlp import MLPClassifier, MLPRegressor
lazy from headway.models.neural.tagger import NeuralTagger
lazy from headway.models.structured.crf.estimator import CRF
lazy from headway.models.structured.features.templates import token_features
lazy from headway.models.structured.hmm.categorical import CategoricalHMM
lazy from headway.models.structured.hmm.gaussian import GaussianHMM
lazy from headway.models.structured.hmm.tagger import HMMTagger
lazy from headway.models.structured.learners.estimators import StructuredPerceptron, StructuredSVM
lazy from headway.models.structured.structures.base import Structure
lazy from headway.models.structured.structures.box import BoundingBox
lazy from headway.models.structured.structures.chain import Chain
lazy from headway.models.structured.structures.multiclass import MultiClass
lazy from headway.models.structured.structures.tree import DependencyTree
lazy from headway.models.svm.kernel.estimator import SVC
lazy from headway.models.svm.linear.estimator import LinearSVC
lazy from headway.models.transfer.adapters import CORAL, DomainAdapter, SelfTraining
lazy from headway.models.transfer.by_prototypes import PrototypeClassifier
lazy from headway.models.transfer.conservative import ConservativeTuner
lazy from headway.models.transfer.dann import DANN
lazy from headway.models.transfer.fine_tuner import FineTuner
lazy from headway.models.transfer.layer_transfer import LayerTransfer
lazy from headway.models.transfer.multitask import MultiTaskNetwork
lazy from headway.models.transfer.progressive import ProgressiveNetwork
lazy from headway.models.transfer.zero_shot import ZeroShotNetwork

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
]  # fmt: skip
_DEEP = [
    "ConservativeTuner", "DANN", "FineTuner", "LayerTransfer", "MLPClassifier", "MLPRegressor", "MultiTaskNetwork",
    "NeuralTagger", "ProgressiveNetwork", "ZeroShotNetwork",
]  # fmt: skip

if not TYPE_CHECKING and not has_torch():  # a type checker would take any misspelt name for one that is served here
    for _name in _DEEP:  # so that `import *` and `help` work without the extra
        __all__.remove(_name)
        del globals()[_name]

    def __getattr__(name: str) -> NoReturn:
        if name in _DEEP:
            raise ImportError(needs_torch(name))
        raise AttributeError(f"module 'headway.models' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
