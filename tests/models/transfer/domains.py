"""Small real tasks, made from the digits that come with scikit-learn, and modules such as a user would write."""

from functools import cache

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

from headway.models import MLPClassifier

_digits, _order = load_digits(), np.random.default_rng(0).permutation(1797)
X, y = _digits.data[_order], _digits.target[_order]
SOURCE, FEW, MANY, TEST = slice(900), slice(900, 940), slice(900, 1300), slice(1300, None)
IMAGES = np.float32(X.reshape(-1, 1, 8, 8) / 16)
SMEARED = (X + np.roll(X, 1, axis=1) + np.roll(X, 2, axis=1)) / 3  # other domains
FOGGED = X / 2 + 8 * np.random.default_rng(0).random(64)


class Convolutional(nn.Module):
    """Its parts are declared out of order, one is never used, and something follows the last."""

    def __init__(self):
        super().__init__()
        self.last = nn.Linear(32, 10)
        self.spare = nn.Linear(3, 3)
        self.middle = nn.Linear(6 * 36, 32)
        self.block = nn.Sequential(nn.Conv2d(1, 6, 3), nn.BatchNorm2d(6), nn.ReLU(inplace=True))

    def forward(self, images):
        return self.last(self.middle(self.block(images).flatten(1)).relu()).log_softmax(1)


@cache
def our_network():
    settings = {"max_iter": 40, "n_iter_no_change": None, "learning_rate_init": 0.01, "random_state": 0}
    return MLPClassifier((64, 32), alpha=0.1, **settings).fit(X[SOURCE], y[SOURCE])


@cache
def users_module():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        module = Convolutional()
    optimiser = torch.optim.Adam(module.parameters(), 0.01)
    for rows in np.tile(np.arange(900), 8).reshape(-1, 100):
        optimiser.zero_grad()
        nn.functional.nll_loss(module(torch.tensor(IMAGES[rows])), torch.tensor(y[rows])).backward()
        optimiser.step()
    return module.eval()


def source_and_rows(kind):
    return (our_network(), X) if kind == "ours" else (users_module(), IMAGES)


def state(network):
    return {name: value.clone() for name, value in getattr(network, "module_", network).state_dict().items()}


def unchanged(source, model):
    """Return the names of the source's weights and statistics that the model has exactly."""
    new = state(model)
    return {
        name
        for name, value in state(source).items()
        if any(f".{other}".endswith(f".{name}") and torch.equal(value, new[other]) for other in new)
    }
