"""Faults of training, planted by their settings: whether they are named, and whether `improve` mends them."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import headway
from benchmarks.network_sets import NUMBERS, load, loss_of
from headway.data.tasks.base import Target
from headway.systems.learners.base import Effort
from headway.systems.learners.mlp import fit_mlp
from headway.systems.learning import Lesson

ROWS, SEEDS, BUDGET = 1500, (1, 2), 15
SETS = ("letter", "housing", "a9a", "usps", "mnist5k", "ocr_letters", "yeast")
HARM = 1.15  # times the loss of the first sound network, for a fault to count


def layers(depth: int, **settings) -> dict:
    return {"hidden_layer_sizes": [48] * depth, **settings}


PLANTED = {
    "sound": [
        layers(2), layers(1, activation="tanh"), layers(5, activation="gelu"), layers(8, batch_norm=True),
        layers(2, dropout=0.4), layers(2, solver="sgd"), layers(3, learning_rate_init=0.01, clip=1),
        layers(2, alpha=0.3),
    ],
    "vanishing": [
        layers(10, activation="logistic"), layers(6, activation="logistic", solver="sgd"), layers(8, init=0.01),
        layers(4, init=0.01, solver="sgd"),
    ],
    "exploding": [
        layers(3, solver="sgd", learning_rate_init=5), layers(3, learning_rate_init=1), layers(8, init=1, max_iter=60),
        layers(10, init=1, activation="tanh", max_iter=60),
    ],
    "unfinished": [
        layers(2, max_iter=2), layers(2, learning_rate_init=1e-5, max_iter=50), layers(2, learning_rate_init=1e-7),
    ],
}  # fmt: skip


def faults(data: Path) -> None:
    """Through the learner of `headway fit --model mlp`."""
    found = {state: Counter[str]() for state in PLANTED}
    harmless = Counter[str]()
    for name in SETS:
        x, y, test_x, test_y = load(data, name)
        classes = 0 if name in NUMBERS else y.max() + 1
        for seed in SEEDS:
            rows, fold = np.random.default_rng(seed).permutation(len(y))[:ROWS], -np.sign(np.arange(ROWS) % 5)
            lesson, sound = Lesson(x[rows], [], Target(y[rows].astype(float), classes), np.ones(ROWS), fold), None
            for state, settings in ((state, one) for state, many in PLANTED.items() for one in many):
                taught = fit_mlp([lesson], settings, Effort(seed, 1))
                scores = taught.learner.scores(test_x[:3000])
                guesses = scores.argmax(axis=1) if classes > 2 else scores[:, 0] > 0.5 if classes else scores[:, 0]
                loss, named = loss_of(name, guesses, test_y[:3000]), taught.chosen["training"]
                sound = sound or loss
                if state != "sound" and loss < HARM * sound:
                    harmless[state] += 1
                    continue
                found[state][named] += 1
                if named != state:
                    print(f"  {name}, seed {seed}, {settings}: {named}, with a loss of {loss:.3f} against {sound:.3f}")
    print("planted | named " + " | ".join(PLANTED) + " | did no harm")
    for state, counts in found.items():
        print(state, *(counts[named] for named in PLANTED), harmless[state], sep=" | ")


def repairs(data: Path) -> None:
    """`improve` may turn only the network's own knobs. Each fault is planted in one table, in turn."""
    print("data | settings | named | dev loss before | after | of a sound network")
    planted = [one for state, many in PLANTED.items() if state != "sound" for one in many]
    for place, settings in enumerate(planted):
        name = ("letter", "housing")[place % 2]
        x, y = (part[:4000] for part in load(data, name)[:2])
        table = pl.DataFrame(x).with_columns(label=y if name in NUMBERS else np.char.add("class ", y.astype(str)))
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            sound = headway.Project(other).fit(table, label="label", model="mlp", settings=PLANTED["sound"][0])
            before = (project := headway.Project(one)).fit(table, label="label", model="mlp", settings=settings)
            project.improve(budget=BUDGET, keep_model=True)
            losses = before.rungs["dev"].value, project.runs().to_dict()["runs"][0]["dev"], sound.rungs["dev"].value
        print(name, settings, before.training.fault, *(f"{loss:.3g}" for loss in losses), sep=" | ", flush=True)
