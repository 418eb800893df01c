"""The kernel support vector classifier, as a scikit-learn estimator."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array, csr_matrix, issparse, isspmatrix
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError
from headway.models.settings import (
    NOT_NEGATIVE,
    POSITIVE,
    SWITCH,
    Rule,
    all_or_nothing,
    check_settings,
    number,
    one_of,
    warn_unconverged,
    whole,
)
from headway.models.svm import inputs
from headway.models.svm.kernel.calibration import fit_sigmoids, probabilities
from headway.models.svm.kernel.decomposition import Limits
from headway.models.svm.kernel.formulas import KINDS, Formula, formula_of
from headway.models.svm.kernel.given import called, given_source
from headway.models.svm.kernel.machine import Finish, Machine, Product, Weights, length, machine_of, part_of, tallies
from headway.models.svm.kernel.pairs import Contest, Referee, new_contest
from headway.models.svm.kernel.training import computed_source, repeats_of, scaled_gamma, support_of
from headway.models.svm.progress import Progress
from headway.models.svm.sample import Sample, sample_of
from headway.models.svm.table import as_table, dense
from headway.models.threads import Threads, thread_count

_RULES = inputs.SHARED_RULES | {
    "C": number("a number above 0", lambda value: value > 0),
    "kernel": one_of(*KINDS, "precomputed") | Rule(callable, "a function"),
    "degree": whole(0),
    "gamma": one_of("scale", "auto") | NOT_NEGATIVE,
    "coef0": number("a finite number", math.isfinite),
    "shrinking": SWITCH,
    "probability": SWITCH | one_of("deprecated"),  # which scikit-learn's get_params gives for False
    "cache_size": POSITIVE,
    "max_iter": whole(-1),
    "decision_function_shape": one_of("ovr", "ovo"),
    "break_ties": SWITCH,
    "warm_start": SWITCH,
}
_LARGEST_CAP = 1e100  # stands for an infinite C


class SVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A support vector classifier with the parameters and attributes of `sklearn.svm.SVC`, and two more.

    `n_jobs` is the number of threads, by default one for each core. With `warm_start`, a fit to the same rows begins
    from the last one's solution. With `probability`, `predict` gives the likeliest class. `cache_size` is the
    megabytes of kernel values that each thread may hold. `shrinking` and `random_state` change nothing.
    """

    def __init__(
        self, *, C: float = 1.0, kernel: str | Callable[[Any, Any], Any] = "rbf", degree: int = 3,
        gamma: str | float = "scale", coef0: float = 0.0, shrinking: bool = True, probability: bool = False,
        tol: float = 1e-3, cache_size: float = 200, class_weight: Any = None, verbose: bool | int = False,
        max_iter: int = -1, decision_function_shape: str = "ovr", break_ties: bool = False, random_state: Any = None,
        warm_start: bool = False, n_jobs: int | None = None,
    ) -> None:  # fmt: skip
        self.C, self.kernel, self.degree, self.gamma, self.coef0 = C, kernel, degree, gamma, coef0
        self.shrinking, self.probability, self.tol, self.cache_size = shrinking, probability, tol, cache_size
        self.class_weight, self.verbose, self.max_iter = class_weight, verbose, max_iter
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.random_state, self.warm_start, self.n_jobs = random_state, warm_start, n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_settings(self, _RULES)
        with all_or_nothing(self):
            self._fit(self._checked(X, self.kernel, reset=True), y, sample_weight)
        return self

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> None:
        labels = inputs.checked_labels(self, length(X), y, sample_weight, balance_by_weight=False)
        caps = np.minimum(min(self.C, _LARGEST_CAP) * labels.costs, _LARGEST_CAP)
        table = as_table(X) if self.kernel in tuple(KINDS) else None
        sample = sample_of(table, labels.codes, len(labels.classes), caps)
        limits, progress = Limits(self.tol, self.max_iter, self.cache_size * 2**20), Progress("SVC", bool(self.verbose))
        repeats = repeats_of(sample, labels.weight)
        if table is None:
            formula, source = Formula(), given_source(self.kernel, X, sample, limits.memory)
        else:
            gamma = scaled_gamma(table, sample, repeats) if self.gamma == "scale" else self.gamma
            gamma = 1 / table.width if gamma == "auto" else gamma
            formula = formula_of(str(self.kernel), float(gamma), self.coef0, self.degree)
            source = computed_source(table, sample, formula, self.tol)

        were_rough: list[bool] = []
        with Threads(thread_count(self.n_jobs)) as threads:

            def solved(totals: Floats, start: Floats | None) -> Contest:
                contest = new_contest(source.rows, sample.edges, totals, start, self._is_calibrated)
                were_rough.append(Referee(limits, threads, progress).hold(contest, source.grams()))
                return contest

            contest, self._sigmoids = solved(sample.total(caps), self._start(sample, labels.codes, caps)), None
            if self._is_calibrated:
                self._sigmoids = fit_sigmoids(contest, repeats, lambda totals: solved(totals, contest.duals))

        violations, intercepts, sizes = contest.standings.T
        if not np.isfinite(contest.standings).all():
            raise InputError("The solution is too large to compute with. Scale X, or lower C.")
        support, duals = support_of(sample, labels.codes, caps, contest)
        self.classes_, self.class_weight_, self.n_iter_ = labels.classes, labels.class_weight, contest.steps
        self.shape_fit_ = getattr(X, "shape", (len(caps),))
        self._formula: list[Any] = list(formula)
        self._kernel, self._caps = self.kernel, caps[support]
        self.dtype_ = np.dtype(np.float32 if were_rough[0] else float)
        self._keep(X, support, np.bincount(labels.codes[support], minlength=len(labels.classes)), duals, intercepts)
        if source.shift is not None:
            self.intercept_: Floats = self.intercept_ - self._sign * (
                self.pair_weights().matrix @ (self.support_vectors_ @ source.shift)
            )
        self._machine = self._built()
        self.fit_status_ = int(violations.max() >= self.tol or limits.exceed_float64(sizes.max()))
        progress.show(f"{len(support):,} support vectors after {contest.steps.sum():,} steps")
        if self.fit_status_:
            warn_unconverged(_shortfall(contest, limits))

    def _checked(self, X: Any, kernel: Any, reset: bool) -> Any:
        if callable(kernel) and not inputs.is_matrix(X):
            return X  # such as strings, which only the user's kernel understands
        if issparse(X) and kernel == "precomputed":
            raise TypeError("Sparse precomputed kernels are not supported.")
        rows = inputs.checked_rows(self, X, reset)
        return X if callable(kernel) and not isinstance(X, list) and not issparse(X) else rows

    def _start(self, sample: Sample, codes: Integers, caps: Floats) -> Floats | None:
        """The last solution, if its support vectors are still there with the same classes."""
        if not (self.warm_start and hasattr(self, "support_") and self.shape_fit_[0] == len(codes)):
            return None
        classes = len(sample.edges) - 1
        if (
            classes != len(self.n_support_)
            or (codes[self.support_] != np.arange(classes).repeat(self.n_support_)).any()
        ):
            return None
        last, given, start = np.abs(self.pair_weights().duals), np.zeros(len(codes)), []
        for duals in np.where(last == self._caps, caps[self.support_], last):  # one at its cap stays at its cap
            given[self.support_] = duals
            start.append(sample.total(given))
        return np.array(start)

    def _keep(self, X: Any, support: Integers, counts: Integers, duals: Floats, intercepts: Floats) -> None:
        self.support_, self.n_support_ = support.astype(np.int32), counts.astype(np.int32)
        self.dual_coef_, self.intercept_ = self._sign * duals, self._sign * intercepts
        self.support_vectors_ = X[support] if self.kernel in tuple(KINDS) else np.empty((0, 0))
        self._support_rows = _safe_indexing(X, support) if callable(self.kernel) else None
        if issparse(self.support_vectors_):
            self.dual_coef_ = (csr_matrix if isspmatrix(X) else csr_array)(self.dual_coef_)

    @property
    def _sign(self) -> int:
        """With two classes, scikit-learn's positive one is the second."""
        return -1 if len(self.n_support_) == 2 else 1

    def pair_weights(self) -> Weights:
        """The duals and intercepts, with the first class of each pair positive even if there are only two."""
        return Weights(self.n_support_, self._sign * dense(self.dual_coef_), self._sign * self.intercept_)

    def _built(self) -> Machine:
        weights, kernel, vectors, support = self.pair_weights(), self._kernel, self.support_vectors_, self.support_
        if callable(kernel):
            kept = self._support_rows
            return Product.of_kernel(weights, lambda X, part: called(kernel, part_of(X, part), kept))
        if kernel == "precomputed":
            return Product.of_kernel(weights, lambda X, part: X[part].take(support, axis=1))
        return machine_of(vectors, weights, Formula(*self._formula), self.dtype_ == np.float32)

    @property
    def coef_(self) -> Any:
        """For the linear kernel: (pairs, columns)."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        slopes = self._sign * (self.pair_weights().matrix @ self.support_vectors_)
        return type(self.dual_coef_)(slopes) if issparse(slopes) else slopes

    def _answers(self, X: Any, finish: Finish) -> Array:
        if "_machine" not in vars(self):
            check_is_fitted(self, "_machine")
        return self._machine.answers(self._checked(X, self._kernel, reset=False), finish, thread_count(self.n_jobs))

    def decision_function(self, X: Any) -> Floats:
        def finish(values: Floats) -> Floats:
            if len(values) == 1:
                return -values[0]
            return values.T if self.decision_function_shape == "ovo" else tallies(values, len(self.classes_), True)

        return self._answers(X, finish)

    def predict(self, X: Any) -> Array:
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")

        def finish(values: Floats) -> Array:
            if self._sigmoids is not None:
                return probabilities(values, self._sigmoids, len(self.classes_)).argmax(axis=1)
            return tallies(values, len(self.classes_), bool(self.break_ties) and len(values) > 1).argmax(axis=1)

        codes = self._answers(X, finish)
        return self.classes_[codes]

    @property
    def _is_calibrated(self) -> bool:
        return bool(self.probability) and str(self.probability) != "deprecated"

    @property
    def probA_(self) -> Floats:
        """The first class of a pair has the probability 1 / (1 + exp(probA_ * libsvm's decision value + probB_))."""
        return np.empty(0) if self._sigmoids is None else -self._sigmoids[:, 0]

    @property
    def probB_(self) -> Floats:
        return np.empty(0) if self._sigmoids is None else -self._sigmoids[:, 1]

    @available_if(lambda self: self._is_calibrated)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self, "_machine")
        if (sigmoids := self._sigmoids) is None:
            raise NotFittedError("predict_proba is not available when fitted with probability=False")
        return self._answers(X, lambda values: probabilities(values, sigmoids, len(self.classes_)))

    @available_if(lambda self: self._is_calibrated)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        return np.log(self.predict_proba(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise, tags.input_tags.sparse = self.kernel == "precomputed", self.kernel != "precomputed"
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_machine"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "support_" in state:
            self._machine = self._built()


def _shortfall(contest: Contest, limits: Limits) -> str:
    violation, steps = contest.standings[:, 0].max(), contest.steps[contest.standings[:, 0].argmax()]
    if violation < limits.tolerance:
        cause = "its terms are too large for the precision of float64"
    else:
        cause = f"after {steps:,} steps its violation is {violation:.3g}, and tol is {limits.tolerance:g}"
    return (
        f"The SVM did not converge: {cause}. Scale X, for example with StandardScaler, or lower C, or raise max_iter."
    )
