"""The linear support vector classifier, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from headway.data.arrays import Array, Floats
from headway.data.errors import InputError
from headway.models.settings import (
    POSITIVE,
    SWITCH,
    all_or_nothing,
    check_settings,
    one_of,
    warn_unconverged,
    whole,
)
from headway.models.svm import inputs
from headway.models.svm.linear.objective import LOSSES, Problem
from headway.models.svm.linear.solver import Solution, Solver
from headway.models.svm.progress import Progress
from headway.models.svm.sample import sample_of
from headway.models.svm.table import as_table, dense, fill_of, rearranged
from headway.models.threads import Threads, thread_count

_RULES = inputs.SHARED_RULES | {
    "penalty": one_of("l1", "l2"),
    "loss": one_of(*LOSSES),
    "dual": one_of("auto") | SWITCH,
    "C": POSITIVE,
    "multi_class": one_of("ovr"),
    "fit_intercept": SWITCH,
    "intercept_scaling": POSITIVE,
    "max_iter": whole(0),
}
_FINEST = 1e-10  # gap. Rounding may keep a smaller one out of reach, which is no cause for a warning.
_LARGEST = 1e70  # value in X
_WORTH_THREADS = 2e5  # cells, times the classes


class LinearSVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A linear classifier with the parameters, attributes and objective of `sklearn.svm.LinearSVC`.

    `loss` may also be "logistic", and every loss goes with either penalty. A fit ends when its objective is proved to
    be within the share `tol` of the least; `gap_` is the share that was proved. `n_jobs` is the number of threads, by
    default one for each core. `dual` and `random_state` are accepted, and change nothing.
    """

    def __init__(
        self, penalty: str = "l2", loss: str = "squared_hinge", *, dual: str | bool = "auto", tol: float = 1e-4,
        C: float = 1.0, multi_class: str = "ovr", fit_intercept: bool = True, intercept_scaling: float = 1,
        class_weight: Any = None, verbose: bool | int = 0, random_state: Any = None, max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self.penalty, self.loss, self.dual, self.tol, self.C = penalty, loss, dual, tol, C
        self.multi_class, self.fit_intercept, self.intercept_scaling = multi_class, fit_intercept, intercept_scaling
        self.class_weight, self.verbose, self.random_state = class_weight, verbose, random_state
        self.max_iter, self.n_jobs = max_iter, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_settings(self, _RULES)
        with all_or_nothing(self):
            X = inputs.checked_rows(self, X, reset=True, sort=False)
            labels = inputs.checked_labels(self, X.shape[0], y, sample_weight, balance_by_weight=True)
            constant = float(self.intercept_scaling) if self.fit_intercept else 0.0
            solutions = self._solved(X, labels, constant)
            slopes, self.gap_ = (
                np.array([one.slopes for one in solutions]),
                float(np.max([one.gap for one in solutions])),
            )
            if not np.isfinite(self.gap_) or (self.gap_ > self.tol and abs(X).max() > _LARGEST):
                raise InputError("The objective is too large to compute with. Scale X, or lower C.")
            self.classes_, self.n_iter_ = labels.classes, int(max(one.turns for one in solutions))
            self.coef_, self.intercept_ = slopes[:, : X.shape[1]], constant * slopes[:, -1] if constant else 0.0
        if self.gap_ > max(self.tol, _FINEST):
            message = (
                f"The linear SVM did not converge: after {self.n_iter_:,} iterations its gap is {self.gap_:.3g}, "
                f"and tol is {self.tol:g}. Scale X, for example with StandardScaler, or lower C, or raise max_iter."
            )
            warn_unconverged(message, depth=1)
        return self

    def _solved(self, X: Any, labels: inputs.Labels, constant: float) -> list[Solution]:
        given, classes = as_table(X), len(labels.classes)
        sample = sample_of(given, labels.codes, classes, labels.weight)
        is_dense = X.size > X.shape[0] * X.shape[1] / 4 and fill_of(given, sample.rows)[1].mean() > 1 / 4
        table = rearranged(given, sample.rows, np.zeros(given.width) if is_dense else None, float, constant)
        codes, costs = sample.codes, self.C * sample.total(labels.weight)
        progress, positives, done = Progress("LinearSVC", bool(self.verbose)), range(classes == 2, classes), list[int]()

        def solved(positive: int) -> Solution:
            # As in liblinear, "the rest" of several classes takes no class weight.
            own = costs * np.where((codes == positive) | (classes == 2), labels.class_weight[codes], 1.0)
            own, signs = np.maximum(own, 1e-100), np.where(codes == positive, 1.0, -1.0)
            problem = Problem(table, np.arange(len(codes)), signs, own, LOSSES[self.loss], self.penalty == "l1")
            solution = solver.solve(problem)
            done.append(positive)
            return solution

        def tell(gap: float) -> None:
            progress(
                lambda: f"{len(done):,} of {len(positives):,} classes solved; gap {gap:.3g}, to reach {self.tol:g}"
            )

        is_large = len(table.values) * len(positives) > _WORTH_THREADS
        with Threads(thread_count(self.n_jobs) if is_large else 1) as threads:
            solver = Solver(table, constant, float(self.tol), int(self.max_iter), threads, tell)
            solutions = threads.map(solved, positives)
        progress.show(f"gap {max(one.gap for one in solutions):.3g}")
        return solutions

    def decision_function(self, X: Any) -> Floats:
        if "coef_" not in vars(self):
            check_is_fitted(self, "coef_")
        values = inputs.checked_rows(self, X, reset=False, sort=False) @ self.coef_.T
        values = dense(values) + self.intercept_
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: Any) -> Array:
        values = self.decision_function(X)
        return self.classes_[(values > 0).astype(int) if values.ndim == 1 else values.argmax(axis=1)]

    @available_if(lambda self: self.loss == "logistic")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability against the rest, scaled to sum to 1."""
        values = self.decision_function(X)
        return softmax(log_expit(np.column_stack([-values, values]) if values.ndim == 1 else values), axis=1)

    def sparsify(self) -> Self:
        check_is_fitted(self, "coef_")
        self.coef_ = csr_matrix(self.coef_)
        return self

    def densify(self) -> Self:
        check_is_fitted(self, "coef_")
        self.coef_ = dense(self.coef_)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
