"""Transfer from a network trained on usps to a few rows of mnist5k, and multi-task learning, against doing without."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import nn

from benchmarks.transfer.sets import Rows, mnist, multilabel, run, usps
from headway.models import (
    ConservativeTuner,
    FineTuner,
    LayerTransfer,
    MLPClassifier,
    MultiTaskNetwork,
    ProgressiveNetwork,
)

SEEDS = range(3)
EACH = (3, 10, 100)  # rows of each class


def perceptron(rows: Rows) -> MLPClassifier:
    return MLPClassifier((256, 128, 64), max_iter=15, random_state=0).fit(*rows)


def convolutional(rows: Rows) -> nn.Module:
    """A module such as a user would bring, trained with plain PyTorch."""
    torch.manual_seed(0)
    module = nn.Sequential(
        nn.Unflatten(1, (1, 16, 16)), nn.Conv2d(1, 8, 3, 2, 1), nn.ReLU(), nn.Conv2d(8, 16, 3, 2, 1), nn.ReLU(),
        nn.Flatten(), nn.Linear(256, 64), nn.ReLU(), nn.Linear(64, 10),
    )  # fmt: skip
    optimiser, (X, y) = torch.optim.Adam(module.parameters(), 3e-3), map(torch.from_numpy, rows)
    for _ in range(10):
        for batch in torch.randperm(len(y)).split(64):
            optimiser.zero_grad()
            nn.functional.cross_entropy(module(X[batch]), y[batch]).backward()
            optimiser.step()
    return module


def table(data: Path, models: dict) -> None:
    target, test = mnist(data)
    print(f"Accuracy on mnist5k with {', '.join(map(str, EACH))} rows a class")
    for name, model in models.items():
        scores = [np.mean([model.fit(*target.few(each, seed)).score(*test) for seed in SEEDS]) for each in EACH]
        print(f"  {name}: {', '.join(f'{100 * score:.1f}' for score in scores)}", flush=True)


def tuning(data: Path, trained) -> None:
    source = trained(usps(data)[0])
    models = {
        "from scratch": LayerTransfer(source, []),
        "FineTuner": FineTuner(source),
        "FineTuner, all frozen": FineTuner(source, unfreeze=0),
        "ConservativeTuner": ConservativeTuner(source),
        "LayerTransfer, the first layer": LayerTransfer(source, [0]),
        "LayerTransfer, the last two": LayerTransfer(source, [-2, -1]),
    }
    table(data, models)


def forgetting(data: Path) -> None:
    (old, old_test), (new, new_test) = usps(data), mnist(data)
    source = perceptron(old)
    print("Accuracy on mnist5k and on usps, after 10 rows a class of mnist5k")
    print(f"  the source: {100 * source.score(*new_test):.1f}, {100 * source.score(*old_test):.1f}")
    for name, weights, outputs, more in [
        ("no penalty", 0, 0, {}),
        ("on weights, 0.1", 0.1, 0, {}),
        ("on outputs, 0.1", 0, 0.1, {}),
        ("on outputs, 1, with X_source", 0, 1, {"X_source": old.X}),
    ]:
        model = ConservativeTuner(source, weight_penalty=weights, output_penalty=outputs)
        scores = [[model.fit(*new.few(10, seed), **more).score(*new_test), model.score(*old_test)] for seed in SEEDS]
        print("  {}: {:.1f}, {:.1f}".format(name, *100 * np.mean(scores, axis=0)), flush=True)


def progressive(data: Path) -> None:
    """The unrelated source has learnt usps with the pixels in another order."""
    rows = usps(data)[0]
    sources = {
        "no source": None,
        "usps": perceptron(rows),
        "usps, convolutional": convolutional(rows),
        "unrelated": perceptron(Rows(rows.X[:, np.random.default_rng(0).permutation(256)], rows.y)),
    }
    table(data, {name: ProgressiveNetwork(source) for name, source in sources.items()})


def multitask(data: Path, name: str) -> None:
    train, test = multilabel(data, name)
    print(f"{name}: the labels' mean accuracy and mean area under the ROC curve")
    for missing in (0, 0.7):
        for shared in (True, False):
            scores = []
            for seed in SEEDS:
                y = np.where(np.random.default_rng(seed).random(train.y.shape) < missing, np.nan, train.y)
                model = MultiTaskNetwork(shared=shared, random_state=seed).fit(train.X, y)
                proba = np.column_stack([each[:, 1] for each in model.predict_proba(test.X).values()])
                scores.append((model.score(*test), roc_auc_score(test.y, proba)))
            way = f"{missing:.0%} missing, {'shared' if shared else 'separate'}"
            print("  {}: {:.1f}, {:.1f}".format(way, *100 * np.mean(scores, axis=0)), flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {trained.__name__: partial(tuning, trained=trained) for trained in (perceptron, convolutional)}
    parts |= {"forgetting": forgetting, "progressive": progressive}
    run(__doc__, parts | {name: partial(multitask, name=name) for name in ("emotions", "yeast")})
