"""The structured learners as users meet them."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy from sklearn.utils import ClassifierTags

from headway.data.errors import InputError
from headway.models.settings import check_choice, check_count, check_number, generator, warn_unconverged
from headway.models.structured.estimator import Estimator
from headway.models.structured.learners.dual import cutting_planes, frank_wolfe
from headway.models.structured.learners.examples import Examples
from headway.models.structured.learners.objective import solve
from headway.models.structured.learners.perceptron import perceptron
from headway.models.structured.learners.subgradient import subgradient
from headway.models.structured.state import State, pack, require, unpack, value
from headway.models.structured.structures.base import Structure, paired
from headway.models.structured.structures.box import BoundingBox
from headway.models.structured.structures.chain import Chain
from headway.models.structured.structures.multiclass import MultiClass
from headway.models.structured.structures.tree import DependencyTree

_BUILT_IN: dict[str, Any] = {kind.__name__: kind for kind in (BoundingBox, Chain, DependencyTree, MultiClass)}
_SOLVERS = {"frank_wolfe": frank_wolfe, "cutting_planes": cutting_planes, "subgradient": subgradient}
_FOUND = "structure."  # begins the name of whatever the structure stores


@dataclass(eq=False, repr=False)
class Learner(Estimator):
    """With no `structure`, it is a tagger."""

    structure: Structure | None = None

    def predict(self, X: Any) -> Any:
        return self._fitted("structure_").predict(X, self.weights_)

    def score(self, X: Any, y: Any) -> float:
        """Return the share of right classes, tags, heads or whole answers, or the mean overlap of boxes."""
        guesses, outputs = paired(self.predict(X), y)
        return self.structure_.accuracy(outputs, guesses)

    @property
    def classes_(self) -> Any:
        classes = self._fitted("structure_").classes
        return np.array(classes) if isinstance(self.structure_, MultiClass) else list(classes)

    def __sklearn_tags__(self) -> Any:
        """With classes, scikit-learn must know to stratify its folds."""
        tags = super().__sklearn_tags__()
        if isinstance(self.structure, MultiClass):
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> tuple[Structure, Examples]:
        if not isinstance(self.structure, Structure | None):
            raise InputError(f"structure must be an instance of a subclass of Structure, not {self.structure!r}.")
        return (Chain() if self.structure is None else self.structure).examples(X, y, sample_weight)

    def _learnt(self) -> State:
        structure = self._fitted("structure_")
        found = {_FOUND + name: item for name, item in structure.to_state().items()}
        is_own = type(structure) not in _BUILT_IN.values()
        return {"structure": "own" if is_own else type(structure).__name__, **found, **pack("weights", self.weights_)}

    def _restore(self, state: State) -> None:
        kind = value(state, "structure", str)
        require(kind == "own" or kind in _BUILT_IN, "its structure is unknown")
        if kind == "own" and not isinstance(self.structure, Structure):
            raise InputError("This model has a structure of your own, and code is never stored. Pass it as structure=.")
        blueprint: Any = self.structure if kind == "own" else _BUILT_IN[kind]()
        found = {name.removeprefix(_FOUND): item for name, item in state.items() if str(name).startswith(_FOUND)}
        structure = blueprint.restored(found)
        if "structure" not in state["settings"]:  # it is there only if it was left as None
            self.structure = structure
        self.structure_, self.weights_ = structure, unpack(state, "weights", structure.size)


@dataclass(eq=False, repr=False, kw_only=True)
class StructuredPerceptron(Learner):
    """Adds the true output's features to the weights and takes away the predicted one's, and averages the weights."""

    max_iter: int = 10
    average: bool = True
    shuffle: bool = True
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        passes, random = check_count("max_iter", self.max_iter), generator(self.random_state) if self.shuffle else None
        structure, examples = self._examples(X, y, sample_weight)
        weights, self.mistakes_ = perceptron(examples, passes, self.average, random)
        self.structure_, self.weights_ = structure, weights
        self.n_iter_, self.converged_ = len(self.mistakes_), self.mistakes_[-1] == 0
        return self


@dataclass(eq=False, repr=False, kw_only=True)
class StructuredSVM(Learner):
    """Minimises ½‖w‖² + C × the sum of the slacks, until the duality gap is `tol` of that, or less."""

    C: float = 0.3
    solver: str = "frank_wolfe"
    tol: float = 0.01
    max_iter: int = 1000
    random_state: Any = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_choice("solver", self.solver, _SOLVERS)
        price, tol = check_number("C", self.C, positive=True), check_number("tol", self.tol)
        passes = check_count("max_iter", self.max_iter)
        structure, examples = self._examples(X, y, sample_weight)
        prices = price * examples.weights
        solver = _SOLVERS[self.solver](examples, prices, generator(self.random_state))
        weights, self.objective_, self.gap_, self.n_iter_ = solve(examples, prices, solver, passes, tol)
        self.structure_, self.weights_ = structure, weights
        self.converged_ = self.gap_ <= tol * self.objective_ < math.inf
        if not self.converged_:
            warn_unconverged(
                f"The gap is {self.gap_:.3g} of an objective of {self.objective_:.3g} after {passes:,} passes. "
                "Raise max_iter or tol, lower C, or scale the features.",
                depth=1,
            )
        return self
