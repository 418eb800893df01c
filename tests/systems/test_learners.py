import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, LogisticRegression

from headway.data.tasks.base import Target
from headway.systems.learners.base import Effort
from headway.systems.learners.catalogue import MODELS, teach
from headway.systems.learners.forest import Forest
from headway.systems.learning import Lesson
from headway.systems.screening import blanked


def lesson(classes, rows=400, sparse=False):
    rng = np.random.default_rng(classes)
    x = rng.normal(size=(rows, 5)).astype(np.float32)
    signal = x[:, 0] + x[:, 1] ** 2 + rng.normal(size=rows)
    y = np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal) if classes else signal
    y = y.astype(float) if classes else (y - y.mean()) / y.std()
    return Lesson(csr_array(x) if sparse else x, [0] * 5, Target(y, classes), np.ones(rows), np.full(rows, -1))


def scores(name, given, **settings):
    return teach(MODELS[name], given, settings, Effort(0, 1)).learner.scores(given.matrix)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_regression_equals_scikit_learns(classes, sparse):
    given = lesson(classes, sparse=sparse)
    peer = LogisticRegression(tol=1e-8).fit(given.matrix.astype(float), given.target.values)
    assert scores("linear", given, l2=1.0) == pytest.approx(
        peer.predict_proba(given.matrix)[:, -given.width :], abs=2e-3
    )


def test_logistic_regression_of_many_classes_comes_as_low_as_scikit_learns():
    rng = np.random.default_rng(0)
    y, weight = np.arange(1500) % 150, rng.uniform(0.5, 1.5, 1500)
    x, weight = (rng.normal(size=(150, 12))[y] + rng.normal(size=(1500, 12))).astype(np.float32), weight / weight.mean()
    given = Lesson(x, [0] * 12, Target(y.astype(float), 150), weight, np.full(1500, -1))
    ours = teach(MODELS["linear"], given, {"l2": 1.0}, Effort(0, 1)).learner
    peer = LogisticRegression(tol=1e-6, max_iter=1000).fit(x.astype(float), y, weight)

    def objective(proba, slopes):
        return -weight @ np.log(proba[np.arange(1500), y]) + (slopes**2).sum() / 2

    assert objective(ours.scores(x), ours.slopes) == pytest.approx(objective(peer.predict_proba(x), peer.coef_), 2e-3)


def test_trees_on_thousands_of_columns_keep_the_telling_ones_and_take_the_whole_matrix():
    x = np.random.default_rng(0).normal(size=(900, 1500)).astype(np.float32)
    y = (np.abs(x[:, -1]) > 0.7) * 1.0
    given = Lesson(x[:600], [0] * 1500, Target(y[:600], 2), np.ones(600), np.full(600, -1))
    assert np.count_nonzero(blanked(given).matrix.any(axis=0)) == 1000
    settings = {"n_estimators": 3, "colsample_bytree": 1.0, "learning_rate": 0.5}
    found = teach(MODELS["trees"], given, settings, Effort(0, 1)).learner.scores(x[600:])
    assert np.mean((found[:, 0] > 0.5) != y[600:]) < 0.05


def test_l1_and_l2_together_equal_the_elastic_net():
    given = lesson(0)
    peer = ElasticNet(alpha=50 / 400, l1_ratio=0.8, tol=1e-9).fit(given.matrix.astype(float), given.target.values)
    found = teach(MODELS["linear"], given, {"l1": 40.0, "l2": 10.0}, Effort(0, 1)).learner
    assert found.slopes[:, 0] == pytest.approx(peer.coef_, abs=1e-3)
    assert (found.slopes == 0).sum() == (peer.coef_ == 0).sum() > 0


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_forest_as_arrays_answers_as_scikit_learn_does(classes):
    given, settings = lesson(classes), {"n_estimators": 15, "min_samples_leaf": 2, "max_features": 0.5}
    peer = (RandomForestClassifier if classes else RandomForestRegressor)(random_state=0, **settings)
    peer.fit(given.matrix, given.target.values)
    expected = peer.predict_proba(given.matrix)[:, -given.width :] if classes else peer.predict(given.matrix)[:, None]
    assert scores("forest", given, **settings) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("field", ["roots", "right", "starts", "columns"])
@pytest.mark.parametrize("value", [-5, 30_000])
def test_a_forest_that_would_be_walked_out_of_bounds_is_refused(field, value):
    parts = vars(teach(MODELS["forest"], lesson(2), {"n_estimators": 2}, Effort(0, 1)).learner)
    parts[field][0] = value
    with pytest.raises(ValueError, match="do not hold together"):
        Forest(**parts)


def test_kernel_ridge_equals_scikit_learns():
    given = lesson(0)
    peer = KernelRidge(alpha=0.5, kernel="rbf", gamma=1.5 / (2 * given.matrix.var(axis=0).sum()))
    expected = peer.fit(given.matrix.astype(float), given.target.values).predict(given.matrix.astype(float))
    assert scores("kernel", given, gamma=1.5, l2=0.5)[:, 0] == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if model.view != "items"])
def test_a_class_that_training_lacks_gets_no_probability(name):
    given = lesson(2)
    proba = scores(
        name, Lesson(given.matrix, given.sizes, Target(2 * given.target.values, 3), given.weight, given.fold)
    )
    assert proba.sum(axis=1) == pytest.approx(1) and not proba[:, 1].any()


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_boosted_trees_laid_flat_answer_as_lightgbm_does(classes):
    from headway.systems.learners.boosted_walk import Flat

    given, rng = lesson(classes, rows=1500), np.random.default_rng(0)
    given.matrix[:, 1] = (given.matrix[:, 1] * 3).round() % 7
    given.matrix[:, :2][rng.random((1500, 2)) < 0.1] = np.nan
    mixed = Lesson(given.matrix, [0, 8, 0, 0, 0], given.target, given.weight, given.fold)
    booster = teach(MODELS["trees"], mixed, {"n_estimators": 30}, Effort(0, 1)).learner._booster
    fresh = np.where(rng.random((1500, 5)) < 0.1, rng.choice([np.nan, 0, 7, 250], (1500, 5)), given.matrix).astype(
        np.float32
    )
    assert Flat.of(booster.dump_model()).scores(fresh) == pytest.approx(
        booster.predict(fresh).reshape(1500, -1), abs=1e-12
    )
