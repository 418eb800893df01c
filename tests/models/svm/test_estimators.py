"""What both estimators promise: scikit-learn's contract, clear errors, progress, Ctrl-C and bounded memory."""

import _thread
import copy
import threading
import time
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy.sparse import coo_array, csr_array
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from headway.models import SVC, LinearSVC
from tests.models.svm.problems import blobs, plain, words

both = pytest.mark.parametrize("kind", [SVC, LinearSVC])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVC(kernel="linear"),
        SVC(kernel="precomputed"),
        SVC(probability=True),
        LinearSVC(),
        LinearSVC("l1", "logistic"),
    ],
    ids=str,
)
def test_every_check_of_scikit_learns_passes(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert (
        len(results) > 50
        and [(one["check_name"], one["exception"]) for one in results if one["status"] == "failed"] == []
    )


@both
def test_a_grid_search_over_a_pipeline_scores_as_with_scikit_learns(kind):
    (x, y), grid = blobs(classes=3), {f"{kind.__name__.lower()}__C": [1e-3, 0.1, 10]}
    ours, peer = (
        GridSearchCV(make_pipeline(StandardScaler(), one()), grid, cv=3).fit(pd.DataFrame(x), y).cv_results_
        for one in (kind, getattr(svm, kind.__name__))
    )
    assert ours["mean_test_score"] == pytest.approx(peer["mean_test_score"], abs=0.011)


def spoilt(value):
    x, y = blobs(20)
    x[3, 2] = value
    return x, y


def broken(field, value):
    x, y = words(20)
    x = x.astype(np.float32 if value < 0 else float)
    getattr(x, field)[5] = value
    return x, y


@both
@pytest.mark.parametrize(
    ("given", "message"),
    [
        (spoilt(np.nan), "NaN"),
        (spoilt(np.inf), "infinity"),
        (spoilt(1e200), "too large"),
        ((csr_array(spoilt(np.nan)[0]), spoilt(0)[1]), "NaN"),
        ((np.ones((4, 2)), [1, 1, 1, 1]), "only 1 class"),
        ((np.ones((4, 2)), [0, 1, 1]), "inconsistent numbers of samples: 4 and 3"),
        ((np.ones(4), [0, 1, 1, 0]), "Expected 2D array"),
        ((np.ones((4, 0)), [0, 1, 1, 0]), "0 feature"),
        ((np.eye(4), [0, 1, np.nan, 0]), "NaN"),
        ((np.eye(4), [0.5, 1, 0.1, 0]), "Unknown label type"),
        ((np.eye(4), [0, 1, 1, 0], [1, -1, 1, 1]), "sample_weight must be 4 numbers"),
        ((np.eye(4), [0, 1, 1, 0], [1, 0, 0, 1]), "Only 1 class"),
        (broken("indices", 10**6), "indices point outside"),
        (broken("indices", -1), "indices point outside"),
        (broken("indptr", 10**6), "indices point outside"),
    ],
)
def test_bad_data_is_refused_by_name_and_the_last_fit_is_kept(kind, given, message):
    x, y = blobs(30, 3)
    model = kind().fit(x, y)
    before = model.decision_function(x)
    with pytest.raises(ValueError, match=message):
        model.fit(*given)
    assert np.array_equal(model.decision_function(x), before)


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(C=0), SVC(C=np.nan), SVC(gamma=-1), SVC(kernel="gauss"), SVC(degree=1.5), SVC(n_jobs=0), SVC(tol=0),
        LinearSVC(C=np.inf), LinearSVC(loss="l1"), LinearSVC(max_iter=-1), LinearSVC(multi_class="crammer_singer"),
    ],
    ids=str,
)  # fmt: skip
def test_a_bad_setting_is_named(estimator):
    name = str(estimator).partition("(")[2].partition("=")[0]
    with pytest.raises(ValueError, match=f"^{name} must be"):
        estimator.fit(*blobs(20))


@pytest.mark.parametrize(
    ("kernel", "message"),
    [("precomputed", "square"), (lambda a, b: a, "returned the shape"), (lambda a, b: a @ b.T * np.nan, "NaN")],
)
def test_a_kernel_matrix_of_the_wrong_kind_is_refused(kernel, message):
    with pytest.raises(ValueError, match=message):
        SVC(kernel=kernel).fit(*blobs(20))


@both
def test_every_form_of_a_sparse_matrix_gives_the_same_model_and_is_left_as_it_was(kind):
    x, y = words(100, 300)
    backwards = np.concatenate([np.arange(a, b)[::-1] for a, b in zip(x.indptr, x.indptr[1:], strict=False)])
    forms = [
        csr_array((x.data, x.indices.astype(np.int64), x.indptr.astype(np.int64)), x.shape),
        csr_array((x.data[backwards], x.indices[backwards], x.indptr), x.shape),
        csr_array((x.data.repeat(2) / 2, x.indices.repeat(2), 2 * x.indptr), x.shape),
        coo_array(x), x.tocsc(), np.asfortranarray(plain(x)),
    ]  # fmt: skip
    expected = kind(tol=1e-12).fit(x, y).decision_function(x)
    for form in forms:
        before = copy.deepcopy(form)
        assert kind(tol=1e-12).fit(form, y).decision_function(form) == pytest.approx(expected, abs=1e-5)
        assert np.array_equal(getattr(form, "indices", 0), getattr(before, "indices", 0))


@both
def test_it_is_saved_without_pickle(kind):
    x, y = blobs(classes=3)
    saved = skops.io.dumps(model := kind().fit(x, y))
    loaded = skops.io.loads(saved, trusted=[f"{kind.__module__}.{kind.__name__}", "numpy.dtype"])
    assert np.array_equal(loaded.decision_function(x), model.decision_function(x))


@pytest.mark.parametrize("name", ["n_support_", "dual_coef_", "intercept_", "support_vectors_"])
def test_a_stored_model_whose_parts_do_not_fit_is_refused(name):
    model = SVC().fit(*blobs(classes=3))
    setattr(model, name, getattr(model, name)[:-1])
    with pytest.raises(ValueError, match="do not match"):
        copy.deepcopy(model)


@both
def test_progress_is_shown_only_when_asked(kind, capsys):
    kind().fit(*blobs(classes=3))
    assert capsys.readouterr() == ("", "")
    kind(verbose=True).fit(*blobs(classes=3))
    shown = capsys.readouterr()
    assert "of 3" in shown.err and not shown.out


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("estimator", "shape"),
    [(SVC(), (300_000, 20, 3)), (LinearSVC("l1", "hinge"), (9001, 1100, 4))],
    ids=str,
)
def test_ctrl_c_ends_a_long_fit_and_its_threads(estimator, shape, jobs):
    x, y = blobs(*shape)
    with pytest.warns(ConvergenceWarning):  # so that all is compiled
        clone(estimator).set_params(max_iter=1).fit(x, y)
    before, start = set(threading.enumerate()), time.process_time()
    (timer := threading.Timer(0.7, _thread.interrupt_main)).start()
    with pytest.raises(KeyboardInterrupt):
        estimator.set_params(n_jobs=jobs).fit(x, y)
    timer.join()
    assert set(threading.enumerate()) <= before and time.process_time() - start < 10  # it would take minutes


@both
def test_memory_stays_within_the_stated_limit_on_100_000_rows(kind):
    x, y = blobs(100_000, 10, spread=0.5)
    kind().fit(x[:5000], y[:5000])
    tracemalloc.start()
    model = kind(n_jobs=1).fit(x, y)
    assert model.score(x, y) > 0.9
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * x.nbytes + 200 * len(x) + (210 * 2**20 if kind is SVC else 0)


@both
def test_scikit_learns_own_parameters_can_be_handed_over(kind):
    (x, y), peer = blobs(), getattr(svm, kind.__name__)()
    model = kind(**peer.get_params()).fit(x, y)
    assert np.array_equal(model.predict(x), peer.fit(x, y).predict(x)) and not hasattr(model, "predict_proba")
