"""Checking settings and data, so that no kernel meets anything that it cannot take."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError, shorten
from headway.models.settings import NONE, POSITIVE, SWITCH, Rule, one_of, sample_weights, whole
from headway.models.svm.table import well_formed

SHARED_RULES = {
    "tol": POSITIVE,
    "class_weight": Rule(lambda value: isinstance(value, dict), "a dict") | one_of("balanced") | NONE,
    "verbose": SWITCH | whole(0),
    "n_jobs": Rule(lambda value: isinstance(value, Integral) and value != 0, "a whole number other than 0") | NONE,
}


def is_matrix(X: Any) -> bool:
    """Of numbers, as against things that only a user's kernel can compare."""
    try:
        return issparse(X) or ((array := np.asarray(X)).ndim == 2 and array.dtype.kind in "biuf")
    except ValueError:  # ragged
        return False


def checked_rows(estimator: Any, X: Any, reset: bool, sort: bool = True) -> Any:
    """Return a finite array or CSR matrix of float64."""
    if issparse(X) and X.format == "csr" and X.ndim == 2 and X.dtype != float:
        X = well_formed(X)  # SciPy trusts its indices as it converts
    if not _is_plainly_sound(estimator, X, reset):
        X = validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=np.float64, order="C")
    else:
        X, estimator.n_features_in_ = X.astype(float, copy=False), X.shape[1]
    return well_formed(X, sort) if issparse(X) else X


def _is_plainly_sound(estimator: Any, X: Any, reset: bool) -> bool:
    """scikit-learn's checks take longer than answering a row does."""
    values = X.data if issparse(X) and X.format == "csr" else X
    if type(values) is not np.ndarray or values.dtype.char not in "dfl" or X.ndim != 2 or not 0 < values.size < 100_000:
        return False
    fits = reset or X.shape[1] == estimator.n_features_in_
    return fits and not hasattr(estimator, "feature_names_in_") and bool(np.isfinite(values).all())


class Labels(NamedTuple):
    classes: Array
    codes: Integers
    weight: Floats  # of each row, as given
    class_weight: Floats

    @property
    def costs(self) -> Floats:
        return self.weight * self.class_weight[self.codes]


def checked_labels(estimator: Any, rows: int, y: Any, sample_weight: Any, balance_by_weight: bool) -> Labels:
    if y is None:
        raise InputError(f"{type(estimator).__name__} requires y to be passed, but the target y is None.")
    is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"
    if not is_plain:
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    if len(y) != rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {rows:,} and {len(y):,}.")
    classes, codes = np.unique(y, return_inverse=True)
    if is_plain and len(classes) > rows / 2:  # for its warning that these may not be classes at all
        check_classification_targets(y)
    if len(classes) < 2:
        raise InputError(f"y has only 1 class, {shorten(classes[0])}. At least two classes are needed.")
    weight, class_weight = sample_weights(sample_weight, rows), np.ones(len(classes))
    if isinstance(estimator.class_weight, dict):
        class_weight = compute_class_weight(estimator.class_weight, classes=classes, y=y)
    elif estimator.class_weight == "balanced":
        totals = np.bincount(codes, weight if balance_by_weight else None)
        class_weight = totals.sum() / (len(classes) * np.where(totals > 0, totals, np.inf))
    if not (np.isfinite(class_weight) & (class_weight >= 0)).all():
        raise InputError("Each class_weight must be a finite number, and not negative.")
    labels = Labels(classes, codes, weight, class_weight)
    if np.count_nonzero(np.bincount(codes, labels.costs)) < 2:
        raise InputError("Only 1 class, or none, has rows whose weight is above zero. At least two are needed.")
    return labels
