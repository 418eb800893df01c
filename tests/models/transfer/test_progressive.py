import numpy as np
import pytest
import torch

from headway.models import ProgressiveNetwork
from tests.models.transfer.domains import FEW, IMAGES, MANY, SOURCE, TEST, X, our_network, users_module, y

QUICK = {"epochs": 20, "validation_fraction": 0}


def test_earlier_tasks_outputs_stay_identical():
    rows = torch.tensor(IMAGES[TEST][:200])
    second = ProgressiveNetwork(users_module(), **QUICK).fit(IMAGES[MANY], y[MANY] % 2)
    third = ProgressiveNetwork(second, (16, 16, 16), **QUICK).fit(IMAGES[MANY], y[MANY] + 0.5)
    with torch.no_grad():
        assert np.array_equal(third.predict(rows, column=0), users_module()(rows).numpy())
        assert torch.equal(third.module_(rows, 1), second.module_(rows))
    assert np.array_equal(third.predict(rows, column=1), second.predict(rows))
    assert second.score(IMAGES[TEST], y[TEST] % 2) > 0.95
    assert third.score(IMAGES[TEST], y[TEST] + 0.5) > 0.7


def test_our_own_network_keeps_its_classes_as_the_first_column():
    model = ProgressiveNetwork(our_network(), **QUICK).fit(X[FEW], y[FEW] > 4)
    assert np.array_equal(model.predict(X[TEST], column=0), our_network().predict(X[TEST]))
    with pytest.raises(ValueError, match="no column 2"):
        model.predict(X[TEST], column=2)


def test_a_related_source_helps_and_an_unrelated_one_costs_little():
    shuffled = np.random.default_rng(0).permutation(y[SOURCE])
    unrelated = ProgressiveNetwork(None, (64, 32), **QUICK).fit(X[SOURCE], shuffled)

    def accuracy(source):
        model = ProgressiveNetwork(source, epochs=60, validation_fraction=0)
        parts = [slice(start, start + 40) for start in (900, 1000, 1100)]
        return np.mean([model.fit(X[few], y[few]).score(X[TEST], y[TEST]) for few in parts])

    alone = accuracy(None)
    assert accuracy(our_network()) > alone + 0.05
    assert accuracy(unrelated) > alone - 0.03
