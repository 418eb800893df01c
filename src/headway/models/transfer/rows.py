"""Checks on X, which may be a table, a sparse matrix, or images and the like in any number of dimensions."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse, vstack
from sklearn.base import clone
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from headway.data.arrays import LARGEST, Array
from headway.data.errors import InputError, listing
from headway.models.neural.examples import check_answered


def as_array(given: Any) -> Any:
    """Turn a tensor into an array, wherever it is, and leave anything else as it is."""
    if not hasattr(given, "requires_grad"):
        return given
    tensor = given.detach().cpu()
    return (tensor.float() if tensor.is_floating_point() and tensor.element_size() < 4 else tensor).numpy()


def checked_rows(estimator: Any, X: Any, name: str = "X", *, reset: bool = False, sparse: bool = True) -> Any:
    """Return a finite array or CSR matrix, whose rows are like those of the first X unless this is the first."""
    try:
        X = validate_data(estimator, as_array(X), reset=reset, accept_sparse=sparse and "csr", allow_nd=True)
    except ValueError as error:
        raise InputError(str(error) if name == "X" else f"In {name}: {error}") from error
    if reset:
        estimator.row_shape_ = X.shape[1:]
    elif X.shape[1:] != estimator.row_shape_:
        raise InputError(f"Each row of {name} has the shape {X.shape[1:]}, but training's had {estimator.row_shape_}.")
    if max(float(X.max()), -float(X.min())) > LARGEST:
        raise InputError(f"{name} holds a number beyond {LARGEST:g}, which is too large to compute with. Scale it.")
    return X


def check_order(estimator: Any, source: Any) -> None:
    """Refuse the source's own columns in another order: its weights go by place."""
    given, known = (list(getattr(each, "feature_names_in_", ())) for each in (estimator, source))
    if given != known and set(given) == set(known):
        raise InputError(f"X has the source's columns in another order. Put them as it had them: {listing(known)}.")


def checked_classes(y: Any, rows: int) -> Array:
    if y is None:
        raise InputError("A classifier requires y to be passed, but the target y is None.")
    check_answered(y)
    try:
        y = check_array(column_or_1d(as_array(y), warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
    except (TypeError, ValueError) as error:
        raise InputError(f"y must have one class for each row. {error}") from error
    if len(y) != rows:
        raise InputError(f"X and y have inconsistent numbers of samples: {rows:,} and {len(y):,}.")
    return y


def stacked(*parts: Any) -> Any:
    return vstack([csr_array(part) for part in parts], "csr") if any(map(issparse, parts)) else np.concatenate(parts)


def cloned(estimator: Any, *kept: str) -> Any:
    """As scikit-learn's `clone`, but what the settings named `kept` have learnt is not thrown away."""
    settings = estimator.get_params(deep=False)
    return type(estimator)(
        **{name: value if name in kept else clone(value, safe=False) for name, value in settings.items()}
    )
