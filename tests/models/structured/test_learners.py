import _thread
import threading

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from sklearn.svm import LinearSVC

from headway.models import (
    CRF,
    BoundingBox,
    CategoricalHMM,
    Chain,
    DependencyTree,
    MultiClass,
    StructuredPerceptron,
    StructuredSVM,
)
from tests.models.structured.truths import Subset, measurements, pictures, points, stories, subsets, trees

SOLVERS = ("frank_wolfe", "cutting_planes", "subgradient")
EVERY = pytest.mark.parametrize(
    ("structure", "make"),
    [
        (MultiClass(), points),
        (None, stories),
        (DependencyTree(12), trees),
        (BoundingBox((0, 1)), pictures),
        (Subset(), subsets),
    ],
    ids=["classes", "chain", "tree", "box", "own"],
)


def objective(model, X, y):
    structure, weights, slack = model.structure_, model.weights_, 0
    for x, truth in zip(map(structure.prepare, X), y, strict=True):
        rival = structure.best_with_cost(x, truth, weights)
        features = [structure.joint_features(x, output) for output in (rival, truth)]
        scores = [weights[f[0]] @ f[1] if isinstance(f, tuple) else weights @ f.ravel() for f in features]
        slack += structure.cost(truth, rival) + scores[0] - scores[1]
    return weights @ weights / 2 + model.C * slack


@EVERY
def test_the_perceptron_learns_every_structure(structure, make):
    assert StructuredPerceptron(structure).fit(*make(80)).score(*make(50, seed=1)) > 0.85


@EVERY
def test_the_three_solvers_reach_one_objective(structure, make):
    X, y = make(20)
    models = [StructuredSVM(structure, C=0.05, solver=solver, tol=0.02).fit(X, y) for solver in SOLVERS]
    tight = StructuredSVM(structure, C=0.05, tol=1e-3).fit(X, y)
    for model in models:
        assert model.converged_ and model.objective_ == pytest.approx(objective(model, X, y))
        assert model.objective_ - model.gap_ <= tight.objective_ <= model.objective_ + tight.gap_
        assert model.objective_ == pytest.approx(tight.objective_, rel=0.021)


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_objective_is_that_of_the_quadratic_programme(solver):
    (X, y), structure = subsets(6), Subset()
    outputs = [{a, b} for a in range(4) for b in range(a)]
    rows = [
        (
            np.append(structure.joint_features(x, truth) - structure.joint_features(x, rival), np.eye(6)[n]),
            structure.cost(truth, rival),
        )
        for n, (x, truth) in enumerate(zip(X, y, strict=True))
        for rival in outputs
    ]
    planes, costs = map(np.array, zip(*rows, strict=True))
    constraints = {"type": "ineq", "fun": lambda v: planes @ v - costs}
    truth = minimize(
        lambda v: v[:16] @ v[:16] / 2 + 0.2 * v[16:].sum(), np.ones(22), constraints=constraints, tol=1e-10
    )
    tol = 5e-3 if solver == "subgradient" else 1e-6
    model = StructuredSVM(structure, C=0.2, solver=solver, tol=tol).fit(X, y)
    assert model.objective_ == pytest.approx(truth.fun, rel=2 * tol)


@pytest.mark.parametrize("solver", SOLVERS[:2])
def test_two_classes_give_the_ordinary_svm_with_twice_the_c(solver):
    X, y = points(100, classes=2)
    model = StructuredSVM(MultiClass(), C=0.05, solver=solver, tol=1e-9, max_iter=10_000).fit(X, y)
    peer = LinearSVC(C=0.1, loss="hinge", tol=1e-9, max_iter=10**6).fit(X, y)
    negative, positive = model.structure_.coefficients(model.weights_)
    assert positive - negative == pytest.approx(np.append(peer.coef_, peer.intercept_), abs=1e-4)


def test_more_classes_give_crammer_and_singers_svm():
    (X, y), weights = points(100), np.arange(100) % 3
    model = StructuredSVM(MultiClass(intercept=False), C=0.05, tol=1e-9, max_iter=10_000).fit(X, y, weights)
    peer = LinearSVC(C=0.05, multi_class="crammer_singer", fit_intercept=False, tol=1e-9)
    peer.fit(np.repeat(X, weights, axis=0), np.repeat(y, weights))
    assert model.structure_.coefficients(model.weights_) == pytest.approx(peer.coef_, abs=1e-4)


def test_the_perceptron_is_the_textbooks():
    (X, y), structure = subsets(30), Subset()
    weights, history = np.zeros(16), []
    for x, truth in [*zip(X, y, strict=True)] * 2:
        guess = structure.best(x, weights)
        weights = weights + (structure.joint_features(x, truth) - structure.joint_features(x, guess)).ravel()
        history.append(weights)
    for average, expected in [(True, np.mean(history, axis=0)), (False, weights)]:
        model = StructuredPerceptron(structure, max_iter=2, shuffle=False, average=average).fit(X, y)
        assert model.weights_ == pytest.approx(expected)
        assert not model.converged_


def test_the_perceptron_stops_once_it_has_separated_the_data():
    model = StructuredPerceptron(max_iter=100, average=False).fit(*stories(50))
    assert model.converged_ and model.n_iter_ < 100 and model.score(*stories(50)) == 1


@pytest.mark.parametrize(("kind", "make"), [(Chain, measurements), (MultiClass, points)])
def test_the_compiled_search_is_the_four_methods(kind, make):
    class Plain(kind):
        def cost(self, y, guess):
            return super().cost(y, guess)

    X, y = make(15)
    assert Plain().examples(X, y, None)[1].lengths is None is not kind().examples(X, y, None)[1].lengths
    for learner in (StructuredPerceptron(), StructuredSVM(C=0.02, tol=1e-8)):
        compiled, plain = (
            learner.set_params(structure=s).fit(X, y, np.arange(15) % 3).weights_ for s in (kind(), Plain())
        )
        assert compiled == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_unscaled_data_and_a_huge_c_end_with_a_warning(solver):
    X, y = points(40)
    with pytest.warns(ConvergenceWarning, match="gap"):
        model = StructuredSVM(MultiClass(), C=1e9, solver=solver, max_iter=20).fit(X * [1e6, 1, 1e-6, 0], y)
    assert not model.converged_ and model.n_iter_ == 20 and np.isfinite(model.weights_).all()


def test_two_points_with_a_huge_c_get_the_widest_margin():
    model = StructuredSVM(MultiClass(), C=1e10, tol=1e-4).fit([[-1], [1]], [0, 1])
    assert model.structure_.coefficients(model.weights_) == pytest.approx(np.array([[-0.5, 0], [0.5, 0]]), abs=1e-3)


@pytest.mark.parametrize(
    ("model", "limit", "data"),
    [
        (StructuredSVM(tol=0), "max_iter", measurements(500)),
        (StructuredPerceptron(), "max_iter", measurements(500)),
        (CRF(), "max_iterations", measurements(500)),
        (CategoricalHMM(3, tol=-np.inf, n_jobs=2), "n_iter", (np.arange(10**5) % 7, [10] * 10**4)),
    ],
    ids=["svm", "perceptron", "crf", "hmm"],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_ctrl_c_ends_a_fit(model, limit, data):
    model.set_params(**{limit: 2}).fit(*data)  # compiling is not what is to be interrupted
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, _thread.interrupt_main).start()
        model.set_params(**{limit: 10**9}).fit(*data)
    assert model.n_iter_ == 2


def test_scikit_learn_can_cross_validate_it():
    X, y = points(90)
    order = np.argsort(y)
    assert cross_val_score(StructuredSVM(MultiClass()), X[order], y[order], cv=3, scoring="f1_macro").min() > 0.8
