"""Networks: the speed of training beside skorch and scikit-learn, planted faults, and a network under a chain."""

import time
import warnings
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from sklearn import neural_network
from threadpoolctl import threadpool_limits

from benchmarks.network_faults import faults, repairs
from benchmarks.network_sets import NUMBERS, load, loss_of
from benchmarks.structured.shared import parser, splits, timed
from headway import models

# The table, the hidden layers, and the epochs.
CONTESTS = [
    ("letter", (64,), 20), ("letter", (256,), 20), ("letter", (256, 256), 10), ("housing", (256, 256), 8),
    ("mnist5k", (256,), 10), ("a9a", (512,), 2), ("usps", (1024, 1024), 3),
]  # fmt: skip


def skorch_net(name: str, widths: list[int], epochs: int, seed: int):
    """With what makes it quickest: fused Adam, no callbacks, and no rows held out."""
    import skorch

    torch.manual_seed(seed)
    layers = [torch.nn.Linear(*pair) for pair in pairwise(widths)]
    for layer in layers:
        torch.nn.init.xavier_uniform_(layer.weight)
    module = torch.nn.Sequential(*[part for layer in layers for part in (layer, torch.nn.ReLU())][:-1])
    kind = skorch.NeuralNetRegressor
    if name not in NUMBERS:
        kind = partial(skorch.NeuralNetClassifier, criterion=torch.nn.CrossEntropyLoss)
    return kind(
        module, optimizer=torch.optim.Adam, optimizer__fused=True, lr=1e-3, max_epochs=epochs, batch_size=200,
        iterator_train__shuffle=True, train_split=None, callbacks="disable",
    )  # fmt: skip


def speed(data: Path) -> None:
    """The same layers, Adam steps, batches and epochs on float32. Each side's least time and mean loss, of 3 seeds."""
    print("data | layers | epochs | Headway: time, test loss | skorch | scikit-learn | times faster than each")
    for name, hidden, epochs in CONTESTS:
        x, y, test_x, test_y = load(data, name)
        kind, results = "MLPRegressor" if name in NUMBERS else "MLPClassifier", []
        widths = [x.shape[1], *hidden, 1 if name in NUMBERS else y.max() + 1]
        for seed in range(3):
            same = {"hidden_layer_sizes": hidden, "max_iter": epochs, "random_state": seed}
            sides = (
                (getattr(models, kind)(**same, normalise=False, device="cpu"), y),
                (skorch_net(name, widths, epochs, seed), y[:, None].astype(np.float32) if name in NUMBERS else y),
                (getattr(neural_network, kind)(**same), y),
            )
            for model, labels in sides:
                seconds, _ = timed(partial(model.fit, y=labels), lambda rows=x: rows, 1)
                results.append((seconds, loss_of(name, model.predict(test_x).ravel(), test_y)))
        table = np.reshape(results, (3, 3, 2))
        seconds, losses = table[..., 0].min(axis=0), table[..., 1].mean(axis=0)
        cells = " | ".join(f"{one:.3f} s, {loss:.4f}" for one, loss in zip(seconds, losses, strict=True))
        ratios = ", ".join(f"{one / seconds[0]:.1f}" for one in seconds[1:])
        print(f"{name} | {hidden} | {epochs} | {cells} | {ratios}", flush=True)


def chains(data: Path) -> None:
    """Every model has its defaults."""
    train, _, test = splits(data, "ocr_letters")
    sides = {
        "CRF": models.CRF(n_jobs=1),
        "StructuredSVM": models.StructuredSVM(),
        "NeuralTagger, crf": models.NeuralTagger(loss="crf", device="cpu"),
        "NeuralTagger, hinge": models.NeuralTagger(loss="hinge", device="cpu"),
    }
    print("model | time | letters right | words right")
    for name, model in sides.items():
        type(model)(**model.get_params()).fit(train.inputs[:2], train.tags[:2])  # to compile
        start = time.perf_counter()
        model.fit(train.inputs, train.tags)
        seconds, guesses = time.perf_counter() - start, model.predict(test.inputs)
        words = Counter(list(guess) == tags for guess, tags in zip(guesses, test.tags, strict=True))
        print(
            f"{name} | {seconds:.1f} s | {test.score(guesses):.1f} | {100 * words[True] / len(guesses):.1f}", flush=True
        )
    alone = models.MLPClassifier(
        (256, 256), dropout=0.3, learning_rate="cosine", learning_rate_init=3e-3, max_iter=model.n_iter_, random_state=0
    ).fit(np.vstack(train.inputs), np.concatenate(train.tags))
    print(f"the same network with no chain | | {test.score([alone.predict(np.vstack(test.inputs))]):.1f}")


PARTS = {"speed": speed, "faults": faults, "repairs": repairs, "chains": chains}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    options.add_argument("--threads", type=int, default=1)
    given = options.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(given.threads)
    with threadpool_limits(given.threads):
        for part in given.parts:
            PARTS[part](given.data)


if __name__ == "__main__":
    main()
