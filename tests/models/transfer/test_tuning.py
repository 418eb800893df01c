import pickle

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from torch import nn

from headway.models import ConservativeTuner, FineTuner, LayerTransfer, MLPRegressor, ProgressiveNetwork
from headway.models.transfer.targets import Target, held_rows
from headway.models.transfer.tuning import most_unfrozen
from tests.models.transfer.domains import (
    FEW,
    IMAGES,
    MANY,
    SMEARED,
    SOURCE,
    TEST,
    X,
    our_network,
    source_and_rows,
    state,
    unchanged,
    users_module,
    y,
)

KINDS = ["ours", "users"]
PARITY = np.where(y % 2, "odd", "even")
INKED = (X[:, 20] > 8).astype(int)  # a task that the digits' features do not settle


@pytest.mark.parametrize("kind", KINDS)
def test_with_few_rows_only_the_new_layers_learn_and_they_beat_starting_afresh(kind):
    source, rows = source_and_rows(kind)
    few, before = slice(900, 935), state(source)
    labels = np.array(list("jihgfedcba"))[y]
    model = FineTuner(source).fit(rows[few], labels[few])
    assert model.unfrozen_ == []
    assert {name.split(".")[0] for name in before.keys() - unchanged(source, model)} <= {"output", "last"}
    afresh = ProgressiveNetwork(epochs=50, validation_fraction=0).fit(rows[few], labels[few])
    assert model.score(rows[TEST], labels[TEST]) > afresh.score(rows[TEST], labels[TEST]) + 0.05
    assert all(torch.equal(value, before[name]) for name, value in state(source).items())


def test_with_more_rows_old_layers_are_unfrozen_where_dev_confirms_it():
    dev = {"X_dev": X[TEST], "y_dev": INKED[TEST]}
    model = FineTuner(our_network(), epochs=15).fit(X[MANY], INKED[MANY], **dev)
    assert model.unfrozen_ == ["hidden1.linear", "hidden2.linear"]
    misses = 2 * (model.predict_proba(X[TEST])[:, 1] - INKED[TEST]) ** 2
    assert misses.mean() == pytest.approx(model.tried_[2], rel=1e-3)
    assert model.tried_[2] < 0.7 * model.tried_[0]


def test_layers_are_put_back_where_dev_does_not_confirm_them():
    dev = {"X_dev": IMAGES[TEST], "y_dev": y[TEST]}
    model = FineTuner(users_module(), epochs=2, learning_rate=1.0).fit(IMAGES[MANY], y[MANY], **dev)
    assert len(model.tried_) > 1
    assert model.unfrozen_ == []
    assert {"block.0.weight", "block.1.running_mean", "middle.weight"} <= unchanged(users_module(), model)


@given(st.integers(0, 10**6), st.integers(0, 10**6), st.integers(0, 50))
def test_more_rows_never_unfreeze_less(rows, more, layers):
    assert 0 == most_unfrozen(20, layers) <= most_unfrozen(rows, layers) <= most_unfrozen(rows + more, layers) <= layers


def test_a_depth_that_is_asked_for_is_the_one_that_learns_under_several_new_layers():
    model = FineTuner(users_module(), (16, 8), unfreeze=1, epochs=3, validation_fraction=0)
    model.fit(IMAGES[MANY], PARITY[MANY])
    assert (model.layers_, model.unfrozen_) == (["block.0", "middle"], ["middle"])
    kept = unchanged(users_module(), model)
    assert "middle.weight" not in kept
    assert {name for name in state(users_module()) if name.startswith("block")} <= kept
    assert [part.out_features for part in model.module_.head.modules() if isinstance(part, nn.Linear)] == [16, 8, 2]


def test_new_outputs_may_be_values_in_any_units_or_labels_with_gaps():
    values = 1e6 + 1e4 * y + 0.5
    assert FineTuner(our_network(), unfreeze=0).fit(X[MANY], values[MANY]).score(X[TEST], values[TEST]) > 0.7
    labels = np.c_[y % 2, y > 4]
    gappy = np.where(np.random.default_rng(0).random(labels.shape) < 0.3, np.nan, labels)
    model = FineTuner(our_network(), unfreeze=0).fit(X[MANY], gappy[MANY])
    assert (model.predict(X[TEST]) == labels[TEST]).mean() == pytest.approx(model.score(X[TEST], labels[TEST]))
    assert model.score(X[TEST], labels[TEST]) > 0.9


def test_a_tuned_network_can_be_cloned_copied_and_tuned_again():
    first = FineTuner(users_module(), unfreeze=0, validation_fraction=0).fit(IMAGES[FEW], PARITY[FEW])
    second = FineTuner(first, unfreeze=0).fit(torch.tensor(IMAGES[MANY]), torch.tensor(y[MANY]))
    assert second.score(IMAGES[TEST], y[TEST]) > 0.9
    for twin in (pickle.loads(pickle.dumps(second)), clone(second).fit(IMAGES[MANY], y[MANY])):
        assert np.array_equal(twin.predict_proba(IMAGES[TEST]), second.predict_proba(IMAGES[TEST]))


def test_a_module_that_looks_tokens_up_gets_whole_numbers():
    class Reader(nn.Module):
        def __init__(self):
            super().__init__()
            self.words = nn.Embedding(5, 8)
            self.layer = nn.TransformerEncoderLayer(8, 2, 16, 0.0, batch_first=True)
            self.last = nn.Linear(8, 3)

        def forward(self, tokens):
            return self.last(self.layer(self.words(tokens)).mean(1))

    tokens = np.random.default_rng(0).integers(5, size=(200, 4))
    has_zero = (tokens == 0).any(axis=1)
    torch.manual_seed(0)
    model = FineTuner(Reader(), unfreeze="all", epochs=20, learning_rate=0.01, validation_fraction=0)
    assert model.fit(tokens, has_zero).score(tokens, has_zero) > 0.95
    assert model.layers_ == ["words", "layer.self_attn", "layer.linear1", "layer.linear2"]


def test_the_penalty_on_weights_gives_ridge_regression_towards_the_source():
    random = np.random.default_rng(0)
    rows, values, source = random.normal(size=(30, 4)), random.normal(size=30), nn.Linear(4, 1, bias=False)
    start = np.array([0.5, 0.5, -0.5, 0.5])
    source.weight.data = torch.tensor(start[None], dtype=torch.float32)
    values /= values.std()
    fixed = {"epochs": 400, "learning_rate": 0.01, "validation_fraction": 0}
    model = ConservativeTuner(source, weight_penalty=2.0, output_penalty=0, **fixed).fit(rows, values)
    wanted = np.linalg.solve(rows.T @ rows / 30 + 2 * np.eye(4), rows.T @ values / 30 + 2 * start)
    assert model.module_.weight.detach().numpy()[0] == pytest.approx(wanted, abs=1e-3)

    model = ConservativeTuner(source, weight_penalty=0, output_penalty=3.0, **fixed).fit(rows, values)
    wanted = np.linalg.lstsq(rows, (values + 3 * rows @ start) / 4)[0]
    assert model.module_.weight.detach().numpy()[0] == pytest.approx(wanted, abs=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_either_penalty_keeps_what_plain_training_forgets(kind):
    source, rows = source_and_rows(kind)
    few = 900 + np.flatnonzero(y[MANY] < 3)[:40]  # and the other classes are never seen again
    smeared = SMEARED.reshape(rows.shape) / X.max() * rows.max()

    def scores(weight_penalty, output_penalty, **more):
        model = ConservativeTuner(source, weight_penalty=weight_penalty, output_penalty=output_penalty)
        model.set_params(epochs=60, learning_rate=0.01, validation_fraction=0).fit(smeared[few], y[few], **more)
        return model.score(rows[TEST], y[TEST]), model.score(smeared[few], y[few])

    plain, _ = scores(0, 0)
    for old, new in (scores(1.0, 0), scores(0, 1.0, X_source=rows[SOURCE])):
        assert old > plain + 0.1
        assert new > 0.85


def test_a_regressor_in_tiny_units_is_tuned_and_not_wrecked():
    rows = np.random.default_rng(0).normal(size=(600, 3))
    old, new = 1e-5 * rows[:, 0], 1e-5 * (rows[:, 0] + rows[:, 1])
    source = MLPRegressor((16,), learning_rate_init=0.01, random_state=0).fit(rows[:400], old[:400])
    model = ConservativeTuner(source, epochs=200, validation_fraction=0).fit(rows[400:450], new[400:450])
    assert model.score(rows[450:], new[450:]) > 0.85 > 0.6 > source.score(rows[450:], new[450:])


@pytest.mark.parametrize(
    ("layers", "copied"),
    [([0], {"block"}), ("block", {"block"}), (["last", 1], {"middle", "last"}), ([0, -1], {"block", "last"})],
)
def test_exactly_the_chosen_layers_are_copied_and_stay_as_they_were(layers, copied):
    model = LayerTransfer(users_module(), layers, epochs=25, validation_fraction=0).fit(IMAGES[MANY], y[MANY])
    assert unchanged(users_module(), model) == {
        name for name in state(users_module()) if name.split(".")[0] in {*copied, "spare"}
    }
    assert model.score(IMAGES[TEST], y[TEST]) > 0.85


def test_layers_that_are_not_chosen_start_afresh_and_chosen_ones_may_learn():
    still = {"epochs": 1, "learning_rate": 1e-6, "validation_fraction": 0}
    model = LayerTransfer(our_network(), ["hidden2", "output"], freeze=False, **still).fit(X[FEW], y[FEW])
    old, new = state(our_network()), state(model)
    assert 0 < (new["hidden2.linear.weight"] - old["hidden2.linear.weight"]).abs().max() < 1e-5
    assert abs(np.corrcoef(new["hidden1.linear.weight"].ravel(), old["hidden1.linear.weight"].ravel())[0, 1]) < 0.1


@given(st.lists(st.integers(-1, 4), min_size=1, max_size=40), st.floats(0, 0.9))
def test_held_rows_have_answers_and_leave_every_class_a_row(codes, share):
    codes = np.array(codes)
    held = held_rows(Target.of_classes(codes, 5), share, 0)
    assert (codes[held] >= 0).all()
    assert set(np.delete(codes, held)) == set(codes)


@pytest.mark.parametrize(
    ("model", "labels", "message"),
    [
        (lambda: FineTuner("resnet"), y, "is not a network"),
        (lambda: FineTuner(MLPRegressor()), y, "after it has been fitted"),
        (lambda: FineTuner(users_module()), y, r"cannot take rows of shape \(64,\)"),
        (lambda: FineTuner(our_network(), cut="top"), y, "hidden1.linear, hidden2.linear and output"),
        (lambda: FineTuner(our_network(), cut=0), y, "Nothing is left"),
        (lambda: FineTuner(our_network(), unfreeze=-1), y, "unfreeze must be"),
        (lambda: FineTuner(our_network()), np.full(len(y), np.nan), "every one is missing"),
        (lambda: ConservativeTuner(our_network()), PARITY, "has the class 'even'"),
        (lambda: ConservativeTuner(nn.Linear(64, 5)), PARITY, "has 5 outputs, and y needs 2"),
        (lambda: ConservativeTuner(nn.Sequential(nn.Linear(64, 10), nn.Softmax(1))), y, "returns logits"),
        (lambda: LayerTransfer(our_network(), range(3)), y, "every layer is frozen"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_half_fitted(model, labels, message):
    model = model()
    with pytest.raises(ValueError, match=message):
        model.fit(X[FEW], labels[FEW])
    assert not [name for name in vars(model) if name.endswith("_")]
