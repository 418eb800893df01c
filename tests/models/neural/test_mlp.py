import copy
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import neural_network
from sklearn.datasets import load_digits, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import check_estimator

from headway import InputError
from headway.models import MLPClassifier, MLPRegressor
from headway.models.neural.backprop import Backprop
from headway.models.neural.layers import layers_of
from headway.models.neural.loop import seeded
from headway.models.neural.network import ACTIVATIONS, multilayer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 4))
TARGETS = {
    "two classes": (MLPClassifier, np.where(X[:, 0] > 0, "yes", "no")),
    "three classes": (MLPClassifier, X[:, :3].argmax(axis=1)),
    "labels": (MLPClassifier, (X[:, :3] > 0).astype(int)),
    "a number": (MLPRegressor, (X[:, 0] - X[:, 0].mean()) / X[:, 0].std()),
    "numbers": (MLPRegressor, (X[:, :2] - X[:, :2].mean(axis=0)) / X[:, :2].std(axis=0)),
}


def answers(model, rows):
    return getattr(model, "predict_proba", model.predict)(rows)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning", "ignore:Can't check dok")
@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
@pytest.mark.parametrize("settings", [{}, {"dropout": 0.1, "batch_norm": True}])
def test_scikit_learns_checks_pass(kind, settings):
    check_estimator(kind(16, max_iter=40, learning_rate_init=0.02, **settings))


@given(
    st.sampled_from(list(ACTIVATIONS)),
    st.booleans(),
    st.lists(st.sampled_from([3, 130]), max_size=3),
    st.integers(0, 9),
)
def test_gradients_are_autograds_and_plain_arrays_answer_as_the_module(activation, batch_norm, hidden, seed):
    with seeded(seed):
        module = multilayer(100, hidden, 4, activation=activation, batch_norm=batch_norm)
        inputs, slope = torch.randn(128, 100), torch.randn(128, 4) / 128
    twin, backprop = copy.deepcopy(module), Backprop(module)
    torch.testing.assert_close(backprop.forward(inputs), twin(inputs), atol=1e-4, rtol=1e-4)
    backprop.backward(slope)
    twin(inputs).backward(slope)
    for ours, theirs in zip(module.parameters(), twin.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad, atol=1e-4, rtol=1e-3)
    np.testing.assert_allclose(layers_of(module).raw(inputs.numpy()), module.eval()(inputs).detach(), atol=1e-4)


def test_dropout_drops_its_share_keeps_the_mean_and_blocks_the_same_slopes():
    module = torch.nn.Sequential(torch.nn.Dropout(0.3))
    backprop, ones = Backprop(module), torch.ones(333, 301)
    with seeded(0):
        outputs = backprop.forward(ones)
    assert (outputs == 0).float().mean() == pytest.approx(0.3, abs=0.005)
    assert outputs.mean() == pytest.approx(1, abs=0.01)
    assert torch.equal(backprop._ways_back[0](ones), outputs)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("solver", [{"momentum": 0}, {"nesterovs_momentum": False}, {}, {"solver": "adam"}])
def test_from_the_same_weights_it_takes_scikit_learns_steps(target, solver):
    kind, y = TARGETS[target]
    settings = {"activation": "tanh", "alpha": 0.5, "batch_size": 20, "shuffle": False, "warm_start": True}
    settings |= {"solver": "sgd"} | solver
    ours = kind((7, 5), normalise=False, max_iter=1, random_state=0, **settings).fit(X, y)
    theirs = getattr(neural_network, kind.__name__)(hidden_layer_sizes=(7, 5), max_iter=1, **settings).fit(X, y)
    theirs.coefs_, theirs.intercepts_ = ours.coefs_, ours.intercepts_
    before = answers(ours, X)
    for model in (ours, theirs):
        model.set_params(max_iter=6, learning_rate_init=0.02).fit(X, y)
    assert abs(answers(ours, X) - before).max() > 0.03
    np.testing.assert_allclose(answers(ours, X), answers(theirs, X), atol=2e-4)


def test_with_no_hidden_layer_it_is_weighted_ridge_regression():
    y, weight = 1000 + 50 * X @ [1, -2, 0, 3] + RNG.normal(size=60), RNG.uniform(0, 3, 60)
    settings = {"solver": "sgd", "learning_rate_init": 0.1, "n_iter_no_change": None, "normalise": False}
    ours, theirs = MLPRegressor((), alpha=20, **settings).fit(X, y, weight), Ridge(20).fit(X, y, weight)
    np.testing.assert_allclose(ours.coefs_[0][:, 0], theirs.coef_, atol=0.01)
    np.testing.assert_allclose(ours.intercepts_[0], theirs.intercept_, atol=0.01)


def test_l1_silences_the_columns_that_say_nothing():
    plain, sparing = (MLPRegressor(8, l1=l1, learning_rate_init=0.01, random_state=0, max_iter=400) for l1 in (0, 0.5))
    idle = [abs(model.fit(X, X[:, 0]).coefs_[0][1:]).max() for model in (plain, sparing)]
    assert idle[1] < 0.02 < 0.1 < idle[0]
    assert sparing.score(X, X[:, 0]) > 0.95


def test_units_change_nothing_and_the_module_answers_in_them():
    x, _ = make_moons(300, noise=0.1, random_state=0)
    y, stretched = x[:, 0] * x[:, 1], x * [1e-5, 1e6] + [0, 3e7]
    plain = MLPRegressor(max_iter=20, random_state=0).fit(x, y)
    model = MLPRegressor(max_iter=20, random_state=0).fit(stretched, 1e5 * y + 1e6)
    np.testing.assert_allclose((model.predict(stretched) - 1e6) / 1e5, plain.predict(x), atol=0.01)
    np.testing.assert_allclose(
        model.module_(torch.tensor(stretched).float()).detach()[:, 0], model.predict(stretched), rtol=1e-5
    )


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_it_reads_digits_with_every_regulariser_and_stops_early(form):
    x, y = load_digits(return_X_y=True)
    model = MLPClassifier(
        (64, 64), dropout=0.2, batch_norm=True, clip=5, init="he", early_stopping=True, learning_rate_init=0.01,
        n_iter_no_change=5, random_state=0,
    ).fit(form(x[::2]), y[::2])  # fmt: skip
    assert model.score(x[1::2], y[1::2]) > 0.95
    assert model.converged_ and model.n_iter_ == len(model.loss_curve_) == len(model.validation_loss_) < 100
    assert model.gradient_norms_.shape == (model.n_iter_, 3) and (model.gradient_norms_ > 0).all()


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_column_that_never_varied_has_no_say(form):
    model = MLPRegressor(max_iter=5).fit(form(X * [1, 1, 1, 0]), X[:, 0])
    np.testing.assert_allclose(model.predict(X * [1, 1, 1, 1e6]), model.predict(X * [1, 1, 1, 0]))


def test_a_fit_that_its_limit_stops_does_not_report_convergence():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not MLPClassifier(max_iter=3).fit(X, X[:, 0] > 0).converged_


def test_ctrl_c_leaves_the_last_fit_in_place(monkeypatch):
    model = MLPRegressor(max_iter=2, warm_start=True).fit(X, X[:, 0])
    before = model.predict(X)

    def interrupt(self, epoch, loss):
        raise KeyboardInterrupt

    monkeypatch.setattr(MLPRegressor, "_tell", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, X[:, 1])
    assert np.array_equal(model.predict(X), before)


@pytest.mark.parametrize("target", TARGETS)
def test_a_saved_model_gives_the_same_answers(tmp_path, target):
    (kind, y), frame = TARGETS[target], pd.DataFrame(X, columns=list("abcd"))
    model = kind(np.array([5, 3]), batch_norm=True, dropout=0.1, max_iter=2).fit(frame, y)
    model.set_params(activation="tanh").save(tmp_path / "model")
    for twin in (kind.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(twin.predict(frame), model.predict(frame))
        assert np.array_equal(answers(twin, frame), answers(model, frame))
    with pytest.raises(InputError, match="not a MLP"):
        (MLPRegressor if kind is MLPClassifier else MLPClassifier).load(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"hidden_layer_sizes": (8, 0)}, "hidden_layer_sizes must be"),
        ({"hidden_layer_sizes": (10**6, 10**6)}, "the limit is"),
        ({"solver": "lbfgs"}, "solver must be 'adam' or"),
        ({"dropout": 1}, "dropout must be"),
        ({"batch_norm": True, "batch_size": 1}, "at least 2 rows"),
        ({"device": "abacus"}, "cannot be used"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        MLPRegressor(**settings).fit(X, X[:, 0])


def test_without_torch_the_import_says_what_to_install():
    script = "import sys; sys.modules['torch'] = None; import headway.models as m; print(m.__all__); m.MLPRegressor"
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "SVC" in shown.stdout and "MLP" not in shown.stdout
    assert 'pip install "headway[deep]"' in shown.stderr
