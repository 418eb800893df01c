"""Modules and tables as users have them."""

import threading

import numpy as np
import polars as pl
import pytest
import torch
from sklearn.base import is_regressor
from sklearn.model_selection import cross_val_score
from torch import nn

from headway.data.errors import InputError
from headway.models import (
    CORAL,
    DANN,
    ConservativeTuner,
    FineTuner,
    LayerTransfer,
    MLPClassifier,
    MLPRegressor,
    NeuralTagger,
    ProgressiveNetwork,
    ZeroShotNetwork,
)
from headway.models.neural.loop import Group, Plan, seeded, train
from tests.models.transfer.domains import FEW, IMAGES, TEST, X, our_network, users_module, y

TUNERS = [FineTuner, ConservativeTuner, LayerTransfer, ProgressiveNetwork]


class Squeezing(nn.Module):
    def __init__(self, outputs, ending=lambda values: values):
        super().__init__()
        with seeded(0):
            self.first, self.last, self.ending = nn.Linear(64, 8), nn.Linear(8, outputs), ending

    def forward(self, rows):
        return self.ending(self.last(self.first(rows).relu().squeeze())).squeeze()


def test_the_sources_columns_in_another_order_are_refused():
    frame = pl.DataFrame(X[FEW])
    source = FineTuner(our_network(), unfreeze=0).fit(frame, y[FEW])
    for model in (ConservativeTuner(source, epochs=1), DANN(module=source, epochs=1)):
        with pytest.raises(InputError, match="another order"):
            model.fit(frame.select(frame.columns[::-1]), y[FEW])
        model.fit(frame, y[FEW])


def test_rows_sorted_by_class_are_cross_validated_in_stratified_folds():
    rows = np.concatenate([np.flatnonzero(y == digit)[-21:] for digit in range(3)])
    assert cross_val_score(FineTuner(our_network(), unfreeze=0), X[rows], y[rows], cv=3).min() > 0.8
    assert is_regressor(ConservativeTuner(MLPRegressor()))


def test_a_few_scattered_whole_numbers_are_not_taken_for_classes():
    ages = [23, 45, 31, 67, 52, 38, 29, 71, 45, 58]
    with pytest.raises(InputError, match="classes or amounts"):
        FineTuner(our_network()).fit(X[:10], ages)


def test_a_tuned_network_can_be_cut_again_below_its_first_cut():
    tuned = FineTuner(our_network(), unfreeze=0).fit(X[FEW], y[FEW])
    again, direct = (FineTuner(each, cut=1, unfreeze=0).fit(X[FEW], y[FEW]) for each in (tuned, our_network()))
    np.testing.assert_allclose(again.predict_proba(X[TEST]), direct.predict_proba(X[TEST]))


def test_fine_tuning_a_progressive_network_builds_on_its_newest_column():
    source = ProgressiveNetwork(our_network(), (16, 7), epochs=1).fit(X[FEW], y[FEW])
    assert FineTuner(source, unfreeze=0).fit(X[FEW], y[FEW]).module_.head.output.in_features == 7


@pytest.mark.parametrize("kind", TUNERS)
@pytest.mark.parametrize("outputs", [1, 3])
def test_a_module_that_squeezes_answers_for_a_single_row(kind, outputs):
    model = kind(Squeezing(outputs), epochs=1).fit(X[FEW], y[FEW] % max(outputs, 2))
    np.testing.assert_allclose(model.predict_proba(X[:1]), model.predict_proba(X[:2])[:1], atol=1e-4)


def test_a_sigmoid_is_found_behind_a_change_of_shape():
    with pytest.raises(InputError, match="softmax or a sigmoid"):
        ConservativeTuner(Squeezing(1, torch.sigmoid)).fit(X[FEW], y[FEW] % 2)


def test_a_layer_under_weight_norm_is_one_layer():
    normed = nn.utils.parametrizations.weight_norm
    with seeded(0):
        source = nn.Sequential(normed(nn.Linear(64, 8)), nn.ReLU(), normed(nn.Linear(8, 10)))
    assert LayerTransfer(source, epochs=1).fit(X[FEW], y[FEW]).layers_ == ["0", "2"]


@pytest.mark.parametrize("kind", [MLPClassifier, DANN, CORAL])
def test_a_missing_answer_among_texts_does_not_become_a_class(kind):
    with pytest.raises(InputError, match=r"y\[2\] is None or NaN"):
        kind().fit(X[:5], ["a", "b", np.nan, "a", "b"])


def test_an_adapter_refuses_a_module_with_more_outputs_than_classes():
    with pytest.raises(InputError, match="10 outputs, and y has 2 classes"):
        CORAL(users_module()).fit(IMAGES[FEW], y[FEW] % 2)


def test_among_takes_a_series_and_names_a_class_that_it_does_not_know():
    model = ZeroShotNetwork({"a": [1, 0], "b": [0, 1], "c": [1, 1]}, epochs=1).fit(X[:4], list("abab"))
    assert set(model.predict(X[:9], among=pl.Series(["b", "c"]))) <= {"b", "c"}
    with pytest.raises(InputError, match=r"among names \W?d\W"):
        model.predict(X[:9], among=["b", "d"])


def test_a_tagger_takes_a_float64_module_and_refuses_one_of_another_width():
    sentences, tags = [X[:3], X[3:5]], [list("aba"), list("ba")]
    model = NeuralTagger(module=nn.Linear(64, 4).double(), max_iter=1).fit(sentences, tags)
    assert list(map(len, model.predict(sentences))) == [3, 2]
    with pytest.raises(InputError, match=r"cannot take tokens of shape \(64,\)"):
        NeuralTagger(module=nn.Linear(3, 4)).fit(sentences, tags)


@pytest.mark.parametrize("is_frozen", [True, False])
def test_cudnn_is_off_only_while_a_recurrent_layer_is_frozen(is_frozen):
    module, seen = nn.Sequential(nn.Linear(2, 2), nn.GRU(2, 2)), set()

    def batch_loss(batch, progress):
        seen.add(torch.backends.cudnn.enabled)
        return module(torch.ones(3, 2))[0].sum()

    train(module, 2, batch_loss, Plan(epochs=1), groups=[Group((module[0] if is_frozen else module).parameters())])
    assert seen == {not is_frozen} and torch.backends.cudnn.enabled


def test_names_that_are_not_in_the_order_of_a_modules_outputs_are_refused():
    source, names = (
        our_network().module_,
        np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]),
    )
    with pytest.raises(InputError, match=r"stand for \W?zero\W+one\W+two"):
        ConservativeTuner(source).fit(X[:200], names[y[:200]])
    in_order = np.sort(names)[y]
    assert ConservativeTuner(source, epochs=1).fit(X[:200], in_order[:200]).score(X[TEST], in_order[TEST]) > 0.8


class Odd(Squeezing):
    def __init__(self, way, **attributes):
        super().__init__(10)
        vars(self).update(attributes, way=way)

    def forward(self, rows):
        return self.way(self, rows)


@pytest.mark.parametrize("kind", TUNERS)
def test_a_module_may_name_its_arguments_and_keep_what_it_worked_out(kind):
    module = Odd(lambda self, rows: self.last(input=self.first(input=rows)))
    module.latest = module(torch.ones(1, 64))
    assert kind(module, epochs=1).fit(X[FEW], y[FEW]).predict(X[:3]).shape == (3,)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.LazyLinear(10), "no values yet"),
        (Odd(lambda self, rows: rows, lock=threading.Lock()), "cannot be copied"),
        (Odd(lambda self, rows: rows.edges), "cannot take rows.*edges"),
        (Odd(lambda self, rows: self.last(self.first(rows.view(2, 64)))), "any number of rows"),
        (Odd(lambda self, rows: self.last(self.first(rows).sigmoid().add_(1))), "inplace operation"),
    ],
    ids=["lazy", "locked", "for graphs", "one size of batch", "in place"],
)
def test_a_module_that_cannot_be_trained_is_refused_with_the_cause(module, message):
    with pytest.raises(InputError, match=message):
        ConservativeTuner(module, epochs=1).fit(X[FEW], y[FEW])
