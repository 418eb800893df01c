import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, csr_matrix
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel

from headway.models import SVC
from tests.models.svm.problems import blobs, examine, gram, plain, words

KERNELS = [
    {"kernel": "rbf", "gamma": 0.2},
    {"kernel": "linear", "gamma": 1.0, "C": 0.1},
    {"kernel": "poly", "gamma": 0.1, "coef0": 1.0, "degree": 3},
    {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.2},
]


def assert_agrees(x, y, weight=None, **settings):
    ours, peer = SVC(**settings).fit(x, y, weight), svm.SVC(**settings).fit(x, y, weight)
    (objective, violation), scale = (
        examine(ours, x, y, 1.0 if weight is None else weight),
        1.0 if weight is None else weight,
    )
    assert violation < 1.5e-3
    assert objective == pytest.approx(examine(peer, x, y, scale)[0], rel=1e-4)
    assert (ours.predict(x) == peer.predict(x)).mean() >= 0.99
    return ours, peer


@pytest.mark.parametrize("settings", KERNELS, ids=lambda settings: settings["kernel"])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_every_attribute_equals_libsvms(settings, classes, shape):
    (x, y), new = blobs(classes=classes), blobs(70, seed=1)[0]
    y, settings = np.array([3, 26, 7, -1])[y], settings | {"tol": 1e-8, "decision_function_shape": shape}
    ours, peer = SVC(**settings).fit(x, y), svm.SVC(**settings).fit(x, y)
    for name in (
        "support_",
        "n_support_",
        "classes_",
        "support_vectors_",
        "class_weight_",
        "shape_fit_",
        "fit_status_",
    ):
        assert np.array_equal(getattr(ours, name), getattr(peer, name)), name
    for name in ("dual_coef_", "intercept_", *["coef_"] * (settings["kernel"] == "linear")):
        assert getattr(ours, name) == pytest.approx(getattr(peer, name), abs=5e-3), name
    assert ours.n_iter_.shape == peer.n_iter_.shape
    assert ours.decision_function(new) == pytest.approx(peer.decision_function(new), abs=1e-4)
    assert np.array_equal(ours.predict(new), peer.predict(new))


@pytest.mark.parametrize("gamma", ["scale", "auto"])
@pytest.mark.parametrize("form", [np.array, csr_matrix])
def test_gamma_by_name_is_scikit_learns_with_weights_and_copies_too(gamma, form):
    x, y = blobs(fill=0.5)
    x, y = form(np.vstack([x, x[:50]]) * 3), np.append(y, y[:50])
    weight, settings = np.random.default_rng(0).uniform(0.5, 2, 250), {"gamma": gamma, "tol": 1e-8}
    ours, peer = (kind(**settings, class_weight="balanced").fit(x, y, weight) for kind in (SVC, svm.SVC))
    assert ours.decision_function(x) == pytest.approx(peer.decision_function(x), abs=1e-5)
    assert type(ours.dual_coef_).__name__[:3] == type(peer.dual_coef_).__name__[:3]


@given(
    seed=st.integers(0, 10**6), classes=st.integers(2, 4), c=st.sampled_from([1e-6, 1e-2, 1, 1e3, 1e6]),
    gamma=st.sampled_from([1e-8, 1e-3, 0.3, 1e2, 1e6]), kernel=st.sampled_from(["rbf", "rbf", "linear"]),
    copies=st.booleans(), unscaled=st.booleans(), weighted=st.booleans(),
)  # fmt: skip
def test_extreme_problems_meet_the_kkt_conditions_and_libsvms_objective(
    seed, classes, c, gamma, kernel, copies, unscaled, weighted
):
    (x, y), rng = blobs(90, 4, classes, seed), np.random.default_rng(seed)
    x = x * [1, 30, 1e-3, 100] + [0, 500, 0, 2000] if unscaled else x
    x = x[rng.integers(0, 40, 90)] if copies else x  # with labels that disagree
    weight = rng.uniform(0.1, 3, 90) if weighted else np.ones(90)
    settings = {"C": min(c, 1e3) if kernel == "linear" and unscaled else c, "gamma": gamma, "kernel": kernel}
    ours, centred = SVC(**settings).fit(x, y, weight), x - x.mean(axis=0)
    objective, violation = examine(ours, x, y, weight)
    assert violation < 2e-3
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        peer = svm.SVC(**settings, max_iter=20_000).fit(centred, y, weight)
    assert objective >= examine(peer, centred, y, weight)[0] * (1 - 1e-4)


@pytest.mark.parametrize("settings", KERNELS, ids=lambda settings: settings["kernel"])
@pytest.mark.parametrize("cache_size", [200, 0.3])
def test_float32_and_working_sets_reach_libsvms_solution(settings, cache_size):
    ours, _ = assert_agrees(*blobs(1500, 30), **settings | {"gamma": settings["gamma"] / 5}, cache_size=cache_size)
    assert ours.dtype_ == np.float32


@pytest.mark.parametrize("cache_size", [1.5, 0.2])
def test_dear_kernel_rows_that_do_not_all_fit_reach_libsvms_solution(cache_size):
    assert_agrees(*blobs(1100, 100), gamma=0.01, cache_size=cache_size)


def test_threads_that_share_dear_kernel_rows_find_the_same_solution():
    x, y = blobs(2200, 1000)
    one, several = (SVC(n_jobs=jobs).fit(x, y) for jobs in (1, 3))
    assert np.array_equal(one.dual_coef_, several.dual_coef_) and one.score(x, y) > 0.95


def test_a_huge_c_is_finished_in_float64():
    ours, _ = assert_agrees(*blobs(1100, 3, spread=0.4), C=1e4, gamma=0.3, tol=1e-4)
    assert ours.dtype_ == np.float64


def test_free_rows_that_outnumber_the_cache_still_converge():
    ours, _ = assert_agrees(*blobs(1500, 8, spread=1.5), C=30, gamma=0.1, cache_size=0.1)
    assert (np.abs(ours.dual_coef_) < 30).sum() > 2 * np.sqrt(0.1 * 2**20 / 4)


@pytest.mark.parametrize("rows", [300, 1300])
@pytest.mark.parametrize(
    "make", [lambda rows: words(rows, classes=3), lambda rows: blobs(rows, 100, 3, fill=0.15)], ids=["lists", "strips"]
)
def test_sparse_rows_give_libsvms_solution_and_the_same_as_dense_ones(make, rows):
    x, y = make(rows)
    settings = {"kernel": "poly", "gamma": 0.3, "coef0": 1.0, "degree": 2, "class_weight": {0: 3}}
    ours, _ = assert_agrees(csr_matrix(x), y, **settings)
    assert np.array_equal(SVC(**settings).fit(plain(x), y).decision_function(x), ours.decision_function(plain(x)))


def test_a_billion_columns_cost_nothing_and_unseen_ones_count_in_distances():
    x, y = words(120, 500)
    wide = csr_array((x.data, x.indices.astype(np.int64) * 2_000_000, x.indptr), (120, 10**9))
    ours, peer = SVC(gamma=1.0, tol=1e-8).fit(wide[:80], y[:80]), svm.SVC(gamma=1.0, tol=1e-8).fit(x[:80], y[:80])
    assert ours.decision_function(wide[80:]) == pytest.approx(peer.decision_function(x[80:]), abs=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
def test_given_and_called_kernels_equal_the_built_in_one(classes):
    (x, y), new, asked = blobs(400, classes=classes), blobs(50, seed=1)[0], []

    def function(one, other):
        asked.append(len(one) * len(other))
        return rbf_kernel(one, other, gamma=0.2)

    expected = svm.SVC(gamma=0.2, tol=1e-7).fit(x, y)
    wanted = pytest.approx(expected.decision_function(new), abs=1e-4)
    given_ = SVC(kernel="precomputed", tol=1e-7).fit(function(x, x), y)
    assert given_.decision_function(function(new, x)) == wanted
    assert np.array_equal(given_.support_, expected.support_)
    assert SVC(kernel=function, tol=1e-7).fit(x, y).decision_function(new) == wanted
    asked.clear()
    assert SVC(kernel=function, tol=1e-7, cache_size=0.2).fit(x, y).decision_function(new) == wanted
    assert max(asked) < 400 * 400


def test_a_users_kernel_may_compare_strings():
    def shared_letters(ones, others):
        return np.array([[len(set(one) & set(other)) for other in others] for one in ones])

    model = SVC(kernel=shared_letters, C=10).fit(["abc", "abd", "xyz", "wxy"], ["early", "early", "late", "late"])
    assert model.predict(["zy", "cab"]).tolist() == ["late", "early"]


@pytest.mark.parametrize("seed", range(4))
def test_a_sigmoid_kernel_that_is_far_from_definite_ends_at_a_stationary_point(seed):
    x, y = blobs(300, seed=seed)
    model = SVC(kernel="sigmoid", gamma=3.0, coef0=(-2.0, 2.0)[seed % 2], C=100).fit(x, y)
    assert np.linalg.eigvalsh(gram(model, x, x))[0] < -1
    assert examine(model, x, y)[1] < 1.5e-3


def test_two_points_with_a_huge_c_give_the_closed_form():
    model = SVC(kernel="linear", C=np.inf).fit([[0.0, 0.0], [3.0, 4.0]], [0, 1])
    assert model.coef_[0] == pytest.approx([6 / 25, 8 / 25]) and model.intercept_ == pytest.approx([-1])
    twice = SVC(C=1e12).fit([[1.0], [1.0]], [0, 1])
    assert twice.decision_function([[1.0]]) == pytest.approx([0], abs=1e-3)


@pytest.mark.parametrize("settings", [{"max_iter": 5}, {"kernel": "poly", "gamma": 1.0, "degree": 4, "C": 1e4}])
def test_a_fit_that_falls_short_ends_and_says_so(settings):
    x, y = blobs(60, 2)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = SVC(**settings).fit(x * 1e3 + 1e4, y)
    assert model.fit_status_ == 1 and model.n_iter_[0] <= settings.get("max_iter", 10**7)


@pytest.mark.parametrize("rows", [300, 1300])
def test_an_answer_depends_on_neither_order_nor_threads_nor_company(rows):
    x, y = blobs(rows, 40, 3)
    order, settings = np.random.default_rng(0).permutation(rows), {"decision_function_shape": "ovo", "cache_size": 1}
    one, other = SVC(**settings, n_jobs=1).fit(x, y), SVC(**settings, n_jobs=3).fit(x[order], y[order])
    many = np.tile(x, (8, 1))
    assert np.array_equal(one.decision_function(many), other.decision_function(many))
    assert np.array_equal(one.decision_function(x[7:8]), one.decision_function(x)[7:8])


def test_rows_far_beyond_float32_get_the_exact_answer():
    x, y = blobs(1200)
    model, far = SVC(kernel="poly", gamma=0.1).fit(x, y), x[:5] * 1e20
    exact = gram(model, far, model.support_vectors_) @ model.dual_coef_[0]
    assert model.dtype_ == np.float32 and model.decision_function(far) == pytest.approx(exact, rel=1e-6)


def test_a_class_whose_rows_weigh_nothing_is_never_predicted():
    x, y = blobs(classes=3)
    model = SVC(gamma=0.2).fit(x, y, y != 1)
    assert np.array_equal(model.predict(x), SVC(gamma=0.2).fit(x[y != 1], y[y != 1]).predict(x))


@pytest.mark.parametrize("break_ties", [False, True])
def test_ties_fall_as_in_scikit_learn(break_ties):
    x, y = blobs(60, 2, 5)
    settings, new = {"kernel": "linear", "tol": 1e-8, "break_ties": break_ties}, blobs(2000, 2, spread=3)[0]
    ours, peer = SVC(**settings).fit(x, y), svm.SVC(**settings).fit(x, y)
    assert np.array_equal(ours.predict(new), peer.predict(new))
    assert (ours.predict(new) == ours.decision_function(new).argmax(axis=1)).all() == break_ties


@pytest.mark.parametrize("classes", [2, 3])
def test_a_warm_path_ends_where_cold_fits_do_in_fewer_steps(classes):
    (x, y), warm, steps = blobs(600, classes=classes), SVC(gamma=0.2, warm_start=True), np.zeros(2)
    for c in [*np.geomspace(0.1, 10, 20), 3.0]:
        cold = SVC(gamma=0.2, C=c).fit(x, y)
        objective, violation = examine(warm.set_params(C=c).fit(x, y), x, y)
        assert violation < 1.5e-3 and objective == pytest.approx(examine(cold, x, y)[0], rel=1e-4)
        steps += warm.n_iter_.sum(), cold.n_iter_.sum()
    assert steps[0] < 0.8 * steps[1]
    for other in (blobs(600, classes=classes, seed=5), blobs(100, classes=4)):  # a stale start does no harm
        assert examine(warm.fit(*other), *other)[1] < 1.5e-3


@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_near_the_true_ones_and_predict_is_their_argmax(classes):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 3))
    truth = np.exp(1.5 * x @ rng.normal(size=(3, classes)))
    truth /= truth.sum(axis=1, keepdims=True)
    y = (truth.cumsum(axis=1) < rng.random((6000, 1))).sum(axis=1)
    model = SVC(probability=True, gamma=0.05).fit(x[:1500], y[:1500])
    proba = model.predict_proba(x[1500:])
    assert proba.sum(axis=1) == pytest.approx(1) and np.abs(proba - truth[1500:]).mean() < 0.03
    assert log_loss(y[1500:], proba) < log_loss(y[1500:], truth[1500:]) + 0.03
    assert np.array_equal(model.predict(x[1500:]), proba.argmax(axis=1))


def test_probabilities_come_from_held_out_rows_so_an_overfitted_model_is_not_sure():
    x, y = blobs(400, 20, spread=30)
    model = SVC(probability=True, C=100).fit(x, y)
    assert (model.decision_function(x) > 0).tolist() == (y == 1).tolist()
    assert np.abs(model.predict_proba(blobs(400, 20, seed=1, spread=30)[0]) - 0.5).mean() < 0.08


def test_probabilities_hold_for_very_few_rows_and_for_very_few_kinds_of_row():
    x, y = np.array([[0.0], [0.2], [3.0], [6.0], [6.1]]), [0, 0, 1, 2, 2]
    assert SVC(probability=True, C=10).fit(x, y).predict(x[[0, 4]]).tolist() == [0, 2]
    x, y = np.repeat([[0.0], [1.0]], 100, axis=0), np.repeat([0, 1, 0, 1], [80, 20, 10, 90])
    assert SVC(probability=True).fit(x, y).predict_proba([[0], [1]])[:, 1] == pytest.approx([0.2, 0.9], abs=0.03)


def test_a_linear_kernel_on_many_classes_and_columns_makes_no_slopes_for_each_pair():
    random = np.random.default_rng(0)
    x, y = 3 + random.normal(size=(240, 1500)), np.arange(240) % 120
    settings = {"kernel": "linear", "tol": 1e-7, "decision_function_shape": "ovo"}
    SVC(**settings).fit(x[:9], y[:9] % 3).predict(x[:9])  # compiling allocates too
    tracemalloc.start()
    decisions = SVC(**settings).fit(x, y).decision_function(x[:5])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * decisions.shape[1] * x[0].nbytes
    assert decisions == pytest.approx(svm.SVC(**settings).fit(x, y).decision_function(x[:5]), abs=1e-5)
