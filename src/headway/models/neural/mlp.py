"""Multilayer perceptrons, as scikit-learn estimators."""

import copy
import os
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import issparse
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from headway.data.arrays import LARGEST, Array, Floats
from headway.data.errors import InputError, shorten
from headway.models.neural.cures import SOUND
from headway.models.neural.design import RULES, SHAPE, Design
from headway.models.neural.examples import Examples, Loss, check_answered
from headway.models.neural.layers import layers_of
from headway.models.neural.loop import device_named
from headway.models.neural.saving import module_state, plain_settings, restore_module, stored_design
from headway.models.neural.supervised import adapt, fit_network, new_network
from headway.models.settings import (
    SWITCH,
    all_or_nothing,
    check_settings,
    generator,
    sample_weights,
    warn_unconverged,
    whole,
)
from headway.models.structured import state as stored

_RULES = RULES | {"warm_start": SWITCH, "verbose": SWITCH | whole(0)}
_FEW = 200  # rows, up to which a weight of 2 is exactly a row given twice
_FORMAT = 1
_INPUT: dict[str, Any] = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}


@dataclass(eq=False, repr=False, kw_only=True)
class _MLP(Design, BaseEstimator, ABC):  # type: ignore[misc]
    random_state: Any = None
    warm_start: bool = False
    verbose: bool | int = False
    device: str | None = None

    @abstractmethod
    def _targets(self, y: Any, goes_on: bool) -> tuple[Floats, Loss, int]:
        """Return them as `Examples` has them, with their loss and the number of outputs."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_settings(self, _RULES)
        goes_on, rng = self.warm_start and hasattr(self, "module_"), generator(self.random_state)
        with all_or_nothing(self):
            examples, held = self._examples(X, y, sample_weight, goes_on), None
            if self.early_stopping:
                examples, held = examples.split(self.validation_fraction, rng)
            seed, shape = int(rng.integers(2**31)), plain_settings({name: getattr(self, name) for name in SHAPE})
            if not goes_on:
                module, self._epochs = new_network(self, self.n_features_in_, examples.outputs, seed), 0
                adapt(module, examples)
                self._layout = repr(module)
            elif (shape, examples.outputs) == (self._shape, self.n_outputs_):
                module = copy.deepcopy(self.module_)
            else:
                raise InputError("warm_start cannot go on with other layers or other outputs. Turn it off.")
            self.training_ = fit_network(
                module, self, examples, held, seed=seed + self._epochs, device=device_named(self.device),
                is_new=not goes_on, tell=self._tell,
            )  # fmt: skip
            self.module_: torch.nn.Sequential = module
            self._shape: dict[str, Any] = shape
            self.n_outputs_: int = examples.outputs
            self._record()
        if self.training_.state != SOUND:
            warn_unconverged(" ".join([self.training_.summary, *self.training_.knobs[:1]]), depth=1)
        elif not self.converged_ and self.n_iter_no_change is not None:
            warn_unconverged(f"Training reached max_iter ({self.max_iter:,}) before it converged. Raise it.", depth=1)
        return self

    def _examples(self, X: Any, y: Any, sample_weight: Any, goes_on: bool) -> Examples:
        check_answered(y)
        X, y = validate_data(self, X, y, multi_output=True, reset=not goes_on, **_INPUT)
        targets, loss, outputs = self._targets(y.toarray() if issparse(y) else y, goes_on)
        if max(X.max(), -X.min(), abs(targets).max()) > LARGEST:
            raise InputError(f"X or y holds a number beyond {LARGEST:g}, too large to compute with. Scale it.")
        examples = Examples(X, targets, sample_weights(sample_weight, len(targets)), loss, outputs)
        if not examples.weight.all():
            examples = examples.take(np.flatnonzero(examples.weight))
        are_counts = examples.weight.sum() <= _FEW and not (examples.weight % 1).any()
        return examples.merged().repeated() if are_counts and self.shuffle else examples

    def _tell(self, epoch: int, loss: float) -> None:
        if self.verbose:
            print(f"Iteration {epoch}: loss {loss:.6g}", file=sys.stderr)

    def _record(self) -> None:
        history = self.training_.history
        self.loss_curve_, self.validation_loss_ = list(history.loss), list(history.held_out)
        self.loss_, self.best_loss_, self.n_iter_ = history.loss[-1], min(history.loss), len(history.loss)
        self.gradient_norms_ = np.array(history.gradients)
        self.converged_ = history.converged and self.training_.state == SOUND
        self._epochs += self.n_iter_

    def _raw(self, X: Any) -> Floats:
        """In float64, so that a row's answer does not depend on the rows that come with it."""
        check_is_fitted(self, "module_")
        return layers_of(self.module_).raw(validate_data(self, X, reset=False, **_INPUT))

    @property
    def coefs_(self) -> list[Floats]:
        return layers_of(self.module_).weights

    @property
    def intercepts_(self) -> list[Floats]:
        return layers_of(self.module_).biases

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file."""
        check_is_fitted(self, "module_")
        state = {
            "model": type(self).__name__, "format": _FORMAT, "settings": plain_settings(self.get_params()),
            "shape": self._shape, "inputs": self.n_features_in_, "outputs": self.n_outputs_,
            "columns": list(getattr(self, "feature_names_in_", ())),
        }  # fmt: skip
        stored.write_state(state | self._learnt() | module_state(self.module_), Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The model comes back without the record of its training."""
        state, model = stored.read_state(Path(path)), cls()
        stored.check_heading(state, cls.__name__, _FORMAT, model.get_params())
        design, model._shape, model._epochs = stored_design(state), state["shape"], 0
        model.n_features_in_, model.n_outputs_ = stored.whole(state, "inputs", 1), stored.whole(state, "outputs", 1)
        model._rebuild(design, state)
        if columns := stored.texts(state, "columns"):
            model.feature_names_in_ = np.array(columns, object)
        model._restore(state)
        return model.set_params(**state["settings"])

    def _learnt(self) -> stored.State:
        """What only this kind of model has."""
        return {}

    def _restore(self, state: stored.State) -> None:
        pass

    def __getstate__(self) -> dict[str, Any]:
        """With the module as arrays, unless it was rebuilt by hand, so that skops can store this without pickle."""
        state = dict(super().__getstate__())
        if "module_" in state and repr(self.module_) == state.get("_layout"):
            state["module_"] = module_state(self.module_)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if isinstance(state.get("module_"), dict):
            self._rebuild(Design(**self._shape), state["module_"])

    def _rebuild(self, design: Design, weights: stored.State) -> None:
        self.module_ = new_network(design, self.n_features_in_, self.n_outputs_, 0)
        self._layout = repr(self.module_)
        restore_module(self.module_, weights)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class MLPClassifier(ClassifierMixin, _MLP):  # type: ignore[misc]
    """A multilayer perceptron for classes, or for a matrix of labels. Its settings are in docs/networks.md."""

    def _targets(self, y: Any, goes_on: bool) -> tuple[Floats, Loss, int]:
        y = column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y
        check_classification_targets(y)
        if y.ndim == 2:
            if not np.isin(y, (0, 1)).all():
                raise InputError("y has several columns, so each must be a label that holds 0 or 1.")
            self.classes_: Array = np.arange(y.shape[1])
            self.multilabel_ = True
            return y.astype(float), "logistic", y.shape[1]
        if not goes_on:
            self.classes_ = np.unique(y)
        elif self.multilabel_ or not np.isin(y, self.classes_).all():
            raise InputError("warm_start cannot go on with classes that the first fit lacked. Turn it off.")
        if len(self.classes_) < 2:
            raise InputError(f"y has only 1 class, {shorten(self.classes_[0])}. At least two classes are needed.")
        self.multilabel_, codes = False, np.searchsorted(self.classes_, y)[:, None].astype(float)
        return (codes, "softmax", len(self.classes_)) if len(self.classes_) > 2 else (codes, "logistic", 1)

    def _learnt(self) -> stored.State:
        return {"classes": self.classes_.tolist(), "multilabel": self.multilabel_}

    def _restore(self, state: stored.State) -> None:
        self.classes_ = np.array(stored.value(state, "classes", list))
        self.multilabel_ = stored.value(state, "multilabel", bool)
        count = self.n_outputs_ if self.multilabel_ else max(self.n_outputs_, 2)
        stored.require(self.classes_.shape == (count,), "its classes do not match its outputs")

    def predict_proba(self, X: Any) -> Floats:
        raw = self._raw(X)
        if self.multilabel_:
            return expit(raw)
        return softmax(raw, axis=1) if raw.shape[1] > 1 else expit(np.hstack([-raw, raw]))

    def predict_log_proba(self, X: Any) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> Array:
        proba = self.predict_proba(X)
        return (proba > 0.5).astype(int) if self.multilabel_ else self.classes_[proba.argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class MLPRegressor(RegressorMixin, _MLP):  # type: ignore[misc]
    """A multilayer perceptron for one number or several. Its settings are in docs/networks.md."""

    def _targets(self, y: Any, goes_on: bool) -> tuple[Floats, Loss, int]:
        targets = check_array(y.reshape(len(y), -1), dtype=float, input_name="y")
        return targets, "squared", targets.shape[1]

    def predict(self, X: Any) -> Floats:
        raw = self._raw(X)
        return raw[:, 0] if raw.shape[1] == 1 else raw

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
