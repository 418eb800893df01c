"""Adapting any classifier to unlabelled rows of another domain. Only a torch module as the classifier needs torch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError
from headway.models.settings import POSITIVE, Rule, all_or_nothing, check_settings, number, sample_weights, whole
from headway.models.transfer.alignment import Affine, align, coral
from headway.models.transfer.rows import checked_classes, checked_rows
from headway.models.transfer.self_training import self_train
lazy from headway.models.transfer.conservative import ConservativeTuner

_MOST_COLUMNS = 10_000  # whose covariance is taken apart


@dataclass(eq=False, repr=False)
class _Adapter(ClassifierMixin, BaseEstimator, ABC):  # type: ignore[misc]
    estimator: Any = None
    _rules: ClassVar[Mapping[str, Rule]] = {}

    @abstractmethod
    def _adapted(self, rows: Floats, codes: Integers, weights: Floats, target: Floats) -> Any:
        """Return the fitted classifier, and set `map_` if the target's rows must be moved for it."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, X_target: Any = None) -> Self:
        """`X_target` are unlabelled rows of the target domain. Without them, nothing is adapted."""
        check_settings(self, self._rules)
        with all_or_nothing(self):
            rows = self._rows(X, reset=True)
            y, weights = checked_classes(y, len(rows)), sample_weights(sample_weight, len(rows))
            rows, y, weights = (each[weights > 0] for each in (rows, y, weights))
            self.classes_, codes = np.unique(y, return_inverse=True)
            if len(self.classes_) < 2:
                raise InputError("y has only 1 class among the rows that have weight. At least two classes are needed.")
            if sample_weight is not None and _weight_name(self._new()) is None:
                raise InputError(f"{type(self.estimator).__name__} takes no sample_weight. Leave it out.")
            self.map_: Affine | None = None
            if X_target is None:
                self.estimator_ = self._fitted(rows, codes, weights)
            else:
                self.estimator_ = self._adapted(rows, codes, weights, self._rows(X_target, "X_target"))
        return self

    def _rows(self, X: Any, name: str = "X", reset: bool = False) -> Floats:
        X = checked_rows(self, X, name, reset=reset, sparse=False)
        return X.reshape(len(X), -1).astype(float)

    def _shaped(self, rows: Floats) -> Floats:
        return rows if self.estimator is None else rows.reshape(len(rows), *self.row_shape_)

    def _new(self) -> Any:
        if self.estimator is None:
            penalty = {"alpha": 10.0} if hasattr(LogisticRegression(), "alpha") else {"C": 0.1}  # scikit-learn 1.9
            return make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000, **penalty))
        if hasattr(self.estimator, "fit"):
            return clone(self.estimator)
        if not hasattr(self.estimator, "named_parameters"):
            raise InputError("estimator must be a classifier with a fit method, or a torch module that returns logits.")
        return ConservativeTuner(self.estimator, task="classification", weight_penalty=0, output_penalty=0)

    def _fitted(self, rows: Floats, codes: Integers, weights: Floats) -> Any:
        name = _weight_name(model := self._new())
        options = {name: weights} if name and (weights != 1).any() else {}
        if options and self.estimator is None:
            options["standardscaler__sample_weight"] = weights
        with config_context(enable_metadata_routing=False):  # under it, a pipeline would refuse these names
            model.fit(self._shaped(rows), codes, **options)
        if (count := len(getattr(model, "classes_", self.classes_))) > len(self.classes_):
            raise InputError(
                f"The module has {count:,} outputs, and y has {len(self.classes_):,} classes. "
                "Give it new outputs with estimator=FineTuner(module)."
            )
        return model

    def _moved(self, X: Any) -> Floats:
        check_is_fitted(self, "estimator_")
        rows = self._rows(X)
        return self._shaped(rows if self.map_ is None else self.map_(rows))

    def predict(self, X: Any) -> Array:
        """Answer for rows of the target domain."""
        rows = self._moved(X)
        return self.classes_[self.estimator_.predict(rows)]

    @available_if(lambda self: hasattr(self._new(), "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        rows = self._moved(X)
        return self.estimator_.predict_proba(rows)


def _weight_name(model: Any) -> str | None:
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        return (name := _weight_name(last)) and f"{step}__{name}"
    return "sample_weight" if has_fit_parameter(model, "sample_weight") else None


def _check_width(rows: Floats) -> None:
    if rows.shape[1] > _MOST_COLUMNS:
        raise InputError(
            f"X has {rows.shape[1]:,} columns, and aligning takes up to {_MOST_COLUMNS:,}. "
            "Reduce them first, or use SelfTraining or DANN."
        )


@dataclass(eq=False, repr=False)
class CORAL(_Adapter):
    """Gives the source's rows the target's mean and covariance, and fits `estimator` on them.

    By default that is a logistic regression on standardised columns. `ridge` is added to each covariance, in units of
    the columns' variances.
    """

    _: KW_ONLY
    ridge: float = 1.0
    _rules: ClassVar[Mapping[str, Rule]] = {"ridge": POSITIVE}

    def _adapted(self, rows: Floats, codes: Integers, weights: Floats, target: Floats) -> Any:
        _check_width(rows)
        return self._fitted(coral(rows, target, self.ridge)(rows), codes, weights)


@dataclass(eq=False, repr=False)
class SelfTraining(_Adapter):
    """Fits `estimator` again and again, on the source and on more and more of its own surest answers for the target.

    After `rounds` it takes the share `keep` of each class's answers. `guesses_` has those rows.
    """

    _: KW_ONLY
    rounds: int = 3
    keep: float = 0.7
    _rules: ClassVar[Mapping[str, Rule]] = {
        "rounds": whole(1),
        "keep": number("a number above 0 and up to 1", lambda value: 0 < value <= 1),
    }

    def _adapted(
        self, rows: Floats, codes: Integers, weights: Floats, target: Floats, shares: Floats | None = None
    ) -> Any:
        if not hasattr(self._new(), "predict_proba"):
            raise InputError(f"Self-training needs probabilities, and this {type(self.estimator).__name__} gives none.")

        def fit(rows: Floats, codes: Integers, weights: Floats) -> Callable[[Floats], Floats]:
            model = self._fitted(rows, codes, weights)
            return lambda others: model.predict_proba(self._shaped(others))

        self.guesses_ = self_train(fit, rows, codes, target, weights, shares, self.rounds, self.keep)
        return self._fitted(*self.guesses_.added_to(rows, codes, weights, target))


class DomainAdapter(SelfTraining):
    """The adaptation to try first: each column of the target gets the source's mean and spread, then self-training.

    Classes may be more or less common in the target; `shares_` is the estimate that was allowed for.
    """

    def _adapted(
        self, rows: Floats, codes: Integers, weights: Floats, target: Floats, shares: Floats | None = None
    ) -> Any:
        _check_width(rows)
        self.map_, self.shares_ = align(rows, codes, target)
        return super()._adapted(rows, codes, weights, self.map_(target), self.shares_)
