import warnings

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.sparse import csr_array, csr_matrix
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from headway.models import LinearSVC
from tests.models.svm.problems import blobs, linear_objective, plain, words

KINDS = [(loss, penalty) for loss in ("squared_hinge", "hinge", "logistic") for penalty in ("l2", "l1")]
SHAPES = {
    "tall": lambda: blobs(2000, 7),
    "square": lambda: blobs(200, 70),
    "sparse": lambda: (csr_matrix((made := blobs(900, 40, fill=0.1))[0]), made[1]),
    "wide": lambda: blobs(40, 1100),
    "words": words,
}


def least(x, y, loss, penalty, c=1.0, weight=None, most=200_000):
    """By liblinear, or by linear programming where it has no solver."""
    weight = np.ones(len(y)) if weight is None else weight
    if (loss, penalty) == ("hinge", "l1"):
        signed = np.column_stack([plain(x), np.ones(len(y))]) * (2 * y - 1)[:, None]
        costs, rows = np.append(np.ones(2 * signed.shape[1]), c * weight), np.hstack([-signed, signed, -np.eye(len(y))])
        return linprog(costs, csr_array(rows), -np.ones(len(y))).fun
    settings = {"C": c, "tol": 1e-8, "max_iter": most, "random_state": 0}
    with warnings.catch_warnings(action="ignore"):
        if loss == "logistic":
            peer = LogisticRegression(solver="liblinear", l1_ratio=float(penalty == "l1"), **settings)
        else:
            peer = svm.LinearSVC(penalty, loss, **settings)
        return linear_objective(peer.fit(x, y, weight), x, y, loss, penalty, c, weight)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("loss", "penalty"), KINDS)
def test_the_objective_is_the_least_and_the_gap_is_honest(shape, loss, penalty):
    x, y = SHAPES[shape]()
    best, model = least(x, y, loss, penalty, most=3000), LinearSVC(penalty, loss).fit(x, y)
    assert model.gap_ <= 1e-4
    assert 0.998 < linear_objective(model, x, y, loss, penalty) / best < 1.00011  # the peer may be a little short
    for rough in (LinearSVC(penalty, loss, tol=0.2).fit(x, y), model):
        assert linear_objective(rough, x, y, loss, penalty) * (1 - rough.gap_) <= best * (1 + 1e-9)


@given(
    seed=st.integers(0, 10**6), kind=st.sampled_from(KINDS), c=st.sampled_from([1e-6, 1e-2, 1, 1e2, 1e4]),
    columns=st.sampled_from([1, 4, 30]), copies=st.booleans(), unscaled=st.booleans(), weighted=st.booleans(),
)  # fmt: skip
@example(seed=837709, kind=("hinge", "l1"), c=1e4, columns=1, copies=False, unscaled=False, weighted=False)
def test_extreme_problems_are_solved_no_worse_than_by_liblinear(seed, kind, c, columns, copies, unscaled, weighted):
    (x, y), rng = blobs(80, columns, seed=seed), np.random.default_rng(seed)
    x = (x + rng.normal(size=columns) * 3) * 10 ** rng.uniform(-3, 3, columns) if unscaled else x
    x = x[rng.integers(0, 40, 80)] if copies else x
    weight = rng.uniform(0.1, 3, 80) if weighted else np.ones(80)
    model = LinearSVC(kind[1], kind[0], C=c).fit(x, y, weight)
    assert linear_objective(model, x, y, *kind, c, weight) <= least(x, y, *kind, c, weight, most=300) * (1 + 1.1e-4)


@pytest.mark.parametrize("make", [blobs, words])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"fit_intercept": False},
        {"intercept_scaling": 7},
        {"class_weight": {0: 5, 1: 0.3}},
        {"class_weight": "balanced"},
    ],
)
def test_coefficients_and_predictions_equal_liblinears(make, classes, settings):
    (x, y), settings = make(201, classes=classes), settings | {"tol": 1e-12, "max_iter": 10_000}
    weight = np.random.default_rng(0).uniform(0, 1 + y)
    ours, peer = LinearSVC(**settings).fit(x, y, weight), svm.LinearSVC(**settings | {"tol": 1e-8}).fit(x, y, weight)
    assert ours.coef_ == pytest.approx(peer.coef_, abs=1e-4)
    assert ours.intercept_ == pytest.approx(peer.intercept_, abs=1e-4)
    assert np.array_equal(ours.predict(x), peer.predict(x))


@pytest.mark.parametrize("make", [lambda: blobs(300, 40), words])
def test_l1_leaves_exact_zeros_where_liblinear_does(make):
    x, y = make()
    ours, peer = (
        LinearSVC("l1", C=0.1, tol=1e-9).fit(x, y),
        svm.LinearSVC("l1", C=0.1, tol=1e-7, max_iter=10**5).fit(x, y),
    )
    assert np.array_equal(ours.coef_ == 0, peer.coef_ == 0) and 0 < (ours.coef_ == 0).mean() < 1


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
def test_newton_takes_over_where_coordinate_descent_crawls(loss):
    x, y = words(600, 1500)
    unscaled = csr_array(np.column_stack([plain(x), np.random.default_rng(0).normal(2000, 300, 600)]))
    model, without = LinearSVC(loss=loss).fit(unscaled, y), least(x, y, loss, "l2")
    assert model.n_iter_ > 300 and 0.98 * without < linear_objective(model, unscaled, y, loss) < without * (1 + 1e-4)


@pytest.mark.parametrize(("loss", "columns"), [("squared_hinge", 150), ("logistic", 1100)])
def test_threads_that_share_one_problem_find_the_same_solution(loss, columns):
    x, y = blobs(3_000_000 // columns, columns)
    one, several = (LinearSVC(loss=loss, n_jobs=jobs, tol=1e-9, C=0.01).fit(x, y) for jobs in (1, 3))
    assert one.coef_ == pytest.approx(several.coef_, abs=1e-4)


@pytest.mark.parametrize("make", [blobs, words])
def test_a_fit_stopped_by_its_limit_says_so(make):
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = LinearSVC(loss="hinge", max_iter=1).fit(*make())
    assert model.gap_ > 1e-4 and model.n_iter_ == 1


def test_only_the_logistic_loss_has_probabilities():
    x, y = blobs()
    padded = np.column_stack([x, np.ones(len(x))])  # the intercept is penalised too
    ours = LinearSVC(loss="logistic", tol=1e-12).fit(x, y)
    peer = LogisticRegression(solver="newton-cholesky", fit_intercept=False, tol=1e-10).fit(padded, y)
    assert ours.predict_proba(x) == pytest.approx(peer.predict_proba(padded), abs=1e-5)
    assert not hasattr(LinearSVC(), "predict_proba")
