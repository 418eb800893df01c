"""Classifying with no examples or a few, as an estimator."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from headway.data.arrays import Array, Floats
from headway.data.errors import InputError
from headway.models.settings import all_or_nothing, check_settings
from headway.models.transfer.meanings import EMBED, Embed, class_vectors, embedded, places_in
from headway.models.transfer.prototypes import fit_prototypes
from headway.models.transfer.rows import checked_classes, checked_rows, cloned


@dataclass(eq=False, repr=False)
class PrototypeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes the nearest class, where one encoder places both the rows and the classes' names or descriptions.

    `classes` is a list of names, or a dict from each class to a text or a vector. `embed` turns texts into vectors,
    whether they are the classes' or the rows of X. Classes need no examples; where they have some, those move them.
    """

    classes: Any = None
    _: KW_ONLY
    embed: Embed | None = None

    def fit(self, X: Any = None, y: Any = None, *, X_target: Any = None) -> Self:
        """Rows without labels help too: give them as X with no y, or as `X_target` beside examples."""
        check_settings(self, {"embed": EMBED})
        with all_or_nothing(self):
            self.classes_, vectors = class_vectors(self.classes, self.embed)
            rows = self._rows(vectors if X is None else X, reset=True)
            if rows.shape[1:] != vectors.shape[1:]:
                raise InputError(
                    f"Each row of X has the shape {rows.shape[1:]}, and each class's vector {vectors.shape[1:]}. "
                    "Embed both with one encoder, or let ZeroShotNetwork learn to join them."
                )
            pools = [rows] if y is None and X is not None else []
            pools += [] if X_target is None else [self._rows(X_target, "X_target")]
            labels = None if y is None else places_in(self.classes_, checked_classes(y, len(rows)))
            pool = np.vstack(pools) if pools else None
            self.prototypes_ = fit_prototypes(vectors, None if y is None else rows, labels, pool)
        return self

    def _rows(self, X: Any, name: str = "X", reset: bool = False) -> Floats:
        return checked_rows(self, embedded(X, self.embed), name, reset=reset, sparse=False)

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self, "prototypes_")
        return self.prototypes_.proba(self._rows(X))

    def predict(self, X: Any) -> Array:
        proba = self.predict_proba(X)
        return self.classes_[proba.argmax(axis=1)]

    def __sklearn_clone__(self) -> Self:
        return cloned(self, "embed")
