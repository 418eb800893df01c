import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import sqrtm
from scipy.sparse import csr_array
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator
from torch import nn

from headway.models import CORAL, DANN, DomainAdapter, LinearSVC, MLPClassifier, SelfTraining
from headway.models.neural.network import multilayer
from headway.models.transfer.alignment import coral, pooled_variance
from headway.models.transfer.contest import Contest
from tests.models.transfer.domains import FOGGED, IMAGES, SOURCE, X, y

TARGET = slice(900, None)


def blobs(seed, shares=(0.5, 0.5), rows=600):
    random = np.random.default_rng(seed)
    labels = random.choice(len(shares), rows, p=shares)
    return random.normal(size=(rows, 12)) + 3 * np.eye(12)[labels], labels


@pytest.mark.parametrize("is_plain", [True, False])
@pytest.mark.parametrize("votes", [1, 3])
def test_the_features_get_the_domains_gradient_reversed_and_the_critic_gets_it_as_it_is(is_plain, votes):
    torch.manual_seed(0)
    body, head, critic = multilayer(4, (6, 5), None), nn.Linear(5, 3), multilayer(5, (7,), votes)
    inputs, labels, weights = torch.randn(17, 4), torch.randint(3, (8, 1)), torch.rand(8, 1)
    loss = Contest(body, head, critic, is_plain).play(inputs, labels, weights, 0.25)

    features = body(inputs)
    classes = (nn.functional.cross_entropy(head(features[:8]), labels[:, 0], reduction="none") * weights[:, 0]).mean()
    is_target = (torch.arange(17) >= 8).float()[:, None].expand(17, votes)
    errors = nn.functional.binary_cross_entropy_with_logits(critic(features), is_target, reduction="none")
    errors = (errors * (head(features).softmax(1).detach() if votes > 1 else 1)).sum(1)
    domains = ((errors[:8] * weights[:, 0]).mean() + errors[8:].mean()) / 2
    assert float(loss) == pytest.approx(float((classes + domains).detach()))
    for part, aim in ((body, classes - 0.25 * domains), (head, classes), (critic, domains)):
        wanted = torch.autograd.grad(aim, list(part.parameters()), retain_graph=True)
        torch.testing.assert_close([value.grad for value in part.parameters()], list(wanted))


def test_dann_brings_the_domains_together_and_gains_on_the_target_in_any_units():
    units = 10.0 ** np.random.default_rng(0).integers(-3, 6, 64)
    source, target = X[SOURCE] * units, FOGGED[TARGET] * units
    plain, adapted = (DANN(epochs=40, strength=s).fit(source, y[SOURCE], X_target=target) for s in (0, 0.6))
    assert adapted.score(target, y[TARGET]) > plain.score(target, y[TARGET]) + 0.1

    def distance(model):
        ours, theirs = model.features(source), model.features(target)
        return np.linalg.norm(ours.mean(axis=0) - theirs.mean(axis=0)) / np.linalg.norm(ours.std(axis=0))

    assert distance(adapted) < 0.75 * distance(plain)
    logits = adapted.module_(torch.tensor(target, dtype=torch.float32))
    assert logits.softmax(1).detach().numpy() == pytest.approx(adapted.predict_proba(target), abs=1e-4)


@pytest.mark.parametrize("conditional", [True, False])
def test_dann_adapts_a_copy_of_a_users_module(conditional):
    torch.manual_seed(0)
    module = nn.Sequential(
        nn.Conv2d(1, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 32), nn.BatchNorm1d(32), nn.ReLU()
    )
    before, fogged = module[0].weight.clone(), np.float32(FOGGED[TARGET].reshape(-1, 1, 8, 8) / 16)
    plain, adapted = (
        DANN(module=module, epochs=20, strength=s, conditional=conditional).fit(
            IMAGES[SOURCE], y[SOURCE], X_target=fogged
        )
        for s in (0, 0.6)
    )
    assert adapted.score(fogged, y[TARGET]) > plain.score(fogged, y[TARGET]) + 0.05
    assert torch.equal(module[0].weight, before)


def test_dann_takes_sparse_rows_and_names_a_target_that_does_not_fit():
    model = DANN(epochs=8).fit(csr_array(X[SOURCE]), y[SOURCE], X_target=X[TARGET])
    assert model.score(csr_array(X[TARGET]), y[TARGET]) > 0.85
    for target in (X[:, :5], X[:0], np.full((3, 64), np.nan)):
        with pytest.raises(ValueError, match="In X_target"):
            model.fit(X, y, X_target=target)


@pytest.mark.parametrize("model", [DANN((16,), epochs=15, learning_rate=0.03), CORAL(), DomainAdapter()], ids=repr)
def test_they_are_scikit_learn_estimators(model):
    check_estimator(model, on_skip=None)


@given(st.integers(0, 1000), st.integers(1, 6))
def test_coral_gives_rows_the_other_domains_mean_and_covariance(seed, width):
    random = np.random.default_rng(seed)
    units = 10.0 ** random.integers(-4, 5, width)
    rows, like = (
        random.normal(size=(100, width)) @ (np.eye(width) + random.random((width, width)) / 3) + shift
        for shift in (0, 2)
    )
    moved = coral(rows * units, like * units, ridge=1e-10)(rows * units) / units
    assert moved.mean(axis=0) == pytest.approx(like.mean(axis=0))
    assert np.cov(moved.T) == pytest.approx(np.cov(like.T), abs=1e-5)


def test_coral_on_more_columns_than_rows_is_the_plain_formula():
    random = np.random.default_rng(0)
    rows, like = random.normal(size=(60, 130)), 1 + 2 * random.normal(size=(110, 130))
    unit = np.sqrt(pooled_variance(rows, like))
    own, wanted = (sqrtm(np.cov((each / unit).T, bias=True) + 0.3 * np.eye(130)) for each in (rows, like))
    expected = (rows - rows.mean(axis=0)) / unit @ np.linalg.solve(own, wanted) * unit + like.mean(axis=0)
    assert coral(rows, like, ridge=0.3)(rows) == pytest.approx(expected)


@pytest.mark.parametrize("few", [1, 3, 10])
def test_coral_does_little_harm_with_a_few_rows_of_an_unshifted_target(few):
    plain = CORAL().fit(X[:600], y[:600]).score(X[900:], y[900:])
    assert CORAL().fit(X[:600], y[:600], X_target=X[700 : 700 + few]).score(X[900:], y[900:]) > plain - 0.03


@pytest.mark.parametrize("adapter", [CORAL, DomainAdapter])
@pytest.mark.parametrize(
    "estimator",
    [
        None,
        KNeighborsClassifier(15),
        MLPClassifier(8, max_iter=20, learning_rate_init=0.02, n_iter_no_change=None, random_state=0),
    ],
)
def test_a_change_of_gain_and_offset_is_undone(adapter, estimator):
    (rows, labels), (target, truth) = blobs(0), blobs(1)
    target = 3 * target + np.linspace(20, -20, 12) * (-1) ** np.arange(12)
    assert adapter(estimator).fit(rows, labels).score(target, truth) < 0.7
    assert adapter(estimator).fit(rows, labels, X_target=target).score(target, truth) > 0.93


def test_other_class_shares_are_not_taken_for_a_shift():
    (rows, labels), (target, truth) = blobs(0, (1 / 3,) * 3), blobs(1, (0.85, 0.1, 0.05))
    model = DomainAdapter().fit(rows, labels, X_target=target)
    assert model.shares_ == pytest.approx([0.85, 0.1, 0.05], abs=0.06)
    assert model.score(target, truth) > 0.95 > CORAL().fit(rows, labels, X_target=target).score(target, truth)


def test_self_training_learns_what_only_the_target_shows():
    (rows, labels), (target, truth) = blobs(0), blobs(1)
    target[:, :2] -= 2 * np.eye(2)[truth]  # the old signal fades,
    target[:, 6:] += 2 * truth[:, None] - 1  # and a new one appears
    model = SelfTraining().fit(rows, labels, X_target=target)
    assert model.score(target, truth) > SelfTraining().fit(rows, labels).score(target, truth) + 0.1
    assert len(model.guesses_.rows) == pytest.approx(0.7 * len(target), abs=2)
    with pytest.raises(ValueError, match="needs probabilities"):
        SelfTraining(LinearSVC()).fit(rows, labels, X_target=target)


def test_a_users_module_can_be_the_classifier():
    (rows, labels), (target, truth) = blobs(0), blobs(1)
    torch.manual_seed(0)
    module = nn.Sequential(nn.Flatten(), nn.Linear(12, 2))
    rows, target = rows.reshape(-1, 3, 4), (target + 5 * np.eye(12)[0]).reshape(-1, 3, 4)
    assert CORAL(module).fit(rows, labels, X_target=target).score(target, truth) > 0.9


def test_the_estimators_in_numpy_do_not_import_torch():
    code = "import sys; from headway.models import DomainAdapter, PrototypeClassifier; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
