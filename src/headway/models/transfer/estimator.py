"""What the estimators that transfer from a network share."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError, counted
from headway.models.neural.design import RULES as DESIGN
from headway.models.neural.design import Design, hidden_widths
from headway.models.neural.loop import History, Plan, device_named, seeded
from headway.models.neural.network import cause_of, multilayer, outputs_of, parts_of
from headway.models.neural.plan import FRACTION
from headway.models.settings import (
    NOT_NEGATIVE,
    POSITIVE,
    Rule,
    all_or_nothing,
    check_settings,
    generator,
    one_of,
    sample_weights,
    whole,
)
from headway.models.transfer.anatomy import Beneath, Flat, ends_squashed, flat, layers_in, network_of, tried
from headway.models.transfer.lessons import CHUNK, input_scaler, paced
from headway.models.transfer.reading import TASKS, Reading, feeder, joined, sample
from headway.models.transfer.rows import check_order, checked_rows, cloned, stacked
from headway.models.transfer.targets import Target, Values, held_rows

AUTO = one_of("auto")
WIDTHS = DESIGN["hidden_layer_sizes"]
TASK = one_of("auto", *TASKS)
_RULES = {"epochs": whole(1) | AUTO, "batch_size": whole(1), "learning_rate": POSITIVE | AUTO, "alpha": NOT_NEGATIVE}
_SMALL = 1e5  # weights, beyond which the rate "auto" falls


@dataclass(eq=False, repr=False, kw_only=True)
class Network(BaseEstimator):  # type: ignore[misc]
    """The settings of training. A subclass adds its own, with their `_rules`, and sets `module_` as it fits."""

    epochs: int | str = "auto"
    batch_size: int = 64
    learning_rate: float | str = "auto"
    alpha: float = 1e-4
    random_state: Any = 0
    device: str | None = None
    _rules: ClassVar[Mapping[str, Rule]] = {}

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """A user's module that took a few rows may still fail in training."""
        try:
            with all_or_nothing(self):
                yield
        except (RuntimeError, AttributeError) as error:
            if isinstance(error, torch.OutOfMemoryError) or not isinstance(self._given(), nn.Module):
                raise
            raise InputError(
                f"Training the module failed: {cause_of(error)}. It must take any number of rows, return one tensor "
                "of floats in training mode too, and let a gradient through."
            ) from error

    def _begin(self, X: Any) -> tuple[Any, int]:
        """Check the settings, and return the rows and the seed."""
        check_settings(self, _RULES | dict(self._rules))
        device_named(self.device)  # this starts CUDA, whose random numbers cannot be seeded before
        X = checked_rows(self, X, reset=True)
        check_order(self, self._given())
        return X, int(generator(self.random_state).integers(2**31))

    def _given(self) -> Any:
        """The network that the user gave, if any."""
        return getattr(self, "source", getattr(self, "module", None))

    def _plan(self, rows: int, seed: int, steps: int, rate: float, module: nn.Module) -> Plan:
        """`steps` and `rate` are what "auto" means for a small network."""
        rate *= min(_SMALL / sum(value.numel() for value in module.parameters()), 1) ** 0.5
        rate = rate if isinstance(self.learning_rate, str) else self.learning_rate
        plan = paced(Plan(rate=rate, batch_size=self.batch_size, l2=self.alpha, seed=seed), rows, steps)
        return plan if isinstance(self.epochs, str) else replace(plan, epochs=self.epochs, patience=None)

    def _placed(self, module: nn.Module) -> nn.Module:
        return module.to(device_named(self.device))

    def _outputs(self, X: Any, through: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        check_is_fitted(self, "module_")
        X = checked_rows(self, X)
        feed, forward = feeder(X, self.module_), through or self.module_
        return outputs_of(lambda rows: flat(forward(feed(rows)), len(rows)).cpu(), torch.arange(X.shape[0]), CHUNK)

    def __sklearn_clone__(self) -> Self:
        return cloned(self, "source", "module", "embed")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        return tags


@dataclass(eq=False, repr=False)
class Featured(Network):
    """A network whose features come from hidden layers of its own, or from a copy of the user's `module`."""

    hidden_layer_sizes: int | Sequence[int] = (256,)
    _: KW_ONLY
    module: Any = None
    dropout: float = 0.2
    _rules: ClassVar[Mapping[str, Rule]] = {"hidden_layer_sizes": WIDTHS, "dropout": FRACTION}

    def _body(self, X: Any, weights: Floats | None = None) -> tuple[nn.Sequential, int]:
        """Return the layers from rows like these to the features, and how many those are."""
        if self.module is not None:
            module = network_of(self.module)
            if isinstance(self.module, BaseEstimator):  # its outputs are answers, and its features lie beneath them
                module = Beneath(module, list(layers_in(module, sample(X, module)))[-1])
            width = flat(tried(module, sample(X, module))).shape[1]
            return nn.Sequential(OrderedDict(module=module, flat=Flat())), width
        if X.ndim > 2:
            raise InputError(f"X has {X.ndim} dimensions. Flatten each row, or give a module that takes such rows.")
        if not (hidden := hidden_widths(Design(self.hidden_layer_sizes), X.shape[1], 1)):
            raise InputError("There must be at least one hidden layer. Give hidden_layer_sizes.")
        layers = multilayer(X.shape[1], hidden, None, dropout=self.dropout).named_children()
        return nn.Sequential(OrderedDict([("normalise", input_scaler(X, weights)), *layers])), hidden[-1]


@dataclass(frozen=True)
class Problem:
    """Training's rows, and then dev's."""

    X: Any
    target: Target
    held: Integers
    refit: bool  # the held rows are training's own, to be learnt once they have chosen
    seed: int
    X_source: Any = None

    @property
    def rows(self) -> Integers:
        return np.setdiff1d(self.target.known(), self.held)

    def paces(self, module: nn.Module, weights: Sequence[Tensor]) -> dict[Tensor, float]:
        """How fast each weight learns. A last layer that answers in a regression's own units takes steps in those."""
        paces, last = dict.fromkeys(weights, 1.0), parts_of(module)[-1]
        if isinstance(self.target, Values) and isinstance(last, nn.Linear):
            size = float(last.weight.detach().norm(dim=1).mean()) or 1.0
            paces |= {value: size for value in last.parameters() if value in paces}
        return paces

    def check_answers(self, module: nn.Module) -> None:
        """Refuse a module whose outputs, as they are, cannot be trained to give the target."""
        with torch.enable_grad():
            outputs = tried(module, sample(self.X, module))
        if not self.target.takes(width := flat(outputs).shape[1]):
            raise InputError(
                f"The network has {counted(width, 'output')}, and y needs {self.target.width:,}. "
                "FineTuner gives a network new outputs."
            )
        if ends_squashed(outputs) and not isinstance(self.target, Values):
            raise InputError("The module ends in a softmax or a sigmoid. Take that off, so that it returns logits.")


@dataclass(eq=False, repr=False, kw_only=True)
class OneTask(Network, ABC):
    """A network for classes, labels or values, whose training is stopped by dev rows, or else by some of its own."""

    task: str = "auto"
    validation_fraction: float = 0.2

    @abstractmethod
    def _trained(self, problem: Problem) -> tuple[nn.Module, History]: ...

    def _reading(self, X: Any, y: Any) -> Reading:
        return Reading.of(y, self.task)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, X_dev: Any = None, y_dev: Any = None) -> Self:
        with self._fitting():
            return self._solve(self._problem(X, y, sample_weight, X_dev, y_dev))

    def _problem(self, X: Any, y: Any, sample_weight: Any, X_dev: Any, y_dev: Any) -> Problem:
        check_settings(self, {"task": TASK, "validation_fraction": FRACTION})
        X, seed = self._begin(X)
        self.reading_ = reading = self._reading(X, y)
        target = reading.target(y, weights := sample_weights(sample_weight, X.shape[0]))
        if not len(target.known()):
            raise InputError("No row has both an answer and a weight above zero.")
        if X_dev is None and y_dev is None:
            return Problem(X, target, held_rows(target, self.validation_fraction, seed), True, seed)
        X_dev, dev_weights = dev_rows(self, X_dev, y_dev, weights)
        held = len(target) + reading.target(y_dev, dev_weights, "y_dev").known()
        return Problem(
            stacked(X, X_dev), reading.target(joined(y, y_dev), np.r_[weights, dev_weights]), held, False, seed
        )

    def _solve(self, problem: Problem) -> Self:
        with seeded(problem.seed):
            module, self.history_ = self._trained(problem)
        self.module_, self.task_ = module.eval(), self.reading_.task
        return self

    @property
    def classes_(self) -> Array:
        if self.reading_.task == Values.task:
            raise AttributeError("A regression has no classes_.")
        return (
            np.arange(np.prod(self.reading_.shape, dtype=int))
            if self.reading_.classes is None
            else self.reading_.classes
        )

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return self.reading_.predictions(outputs)

    @available_if(lambda self: getattr(self, "task_", self.task) != Values.task)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        outputs = self._outputs(X)
        return self.reading_.proba(outputs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, which for labels is the mean over them; or R²."""
        outputs = self._outputs(X)
        return self.reading_.score(outputs, y, sample_weights(sample_weight, len(outputs)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        task, source = getattr(self, "task_", self.task), self._given()
        # Until a fit shows the task, it is a guess. Only a classifier's folds are stratified, as sorted rows need.
        if task == Values.task or (task == "auto" and isinstance(source, BaseEstimator) and is_regressor(source)):
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_label=True)
        return tags


def dev_rows(estimator: Network, X_dev: Any, y_dev: Any, weights: Floats) -> tuple[Any, Floats]:
    """Return dev's rows, each with training's mean weight."""
    if X_dev is None or y_dev is None:
        raise InputError("Give both X_dev and y_dev, or neither.")
    X_dev = checked_rows(estimator, X_dev, "X_dev")
    return X_dev, np.full(X_dev.shape[0], weights.mean())
