"""Classes with no examples or a few: by names and descriptions on text, and by attributes on digits."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import headway
from benchmarks.transfer.sets import Rows, run, usps
from headway.models import PrototypeClassifier, ZeroShotNetwork

SEEDS = range(5)
BACKBONES = {"minilm": "sentence-transformers/all-MiniLM-L6-v2", "mpnet": "sentence-transformers/all-mpnet-base-v2"}
TOPICS = {"amazon": "mobile phones and accessories", "imdb": "films", "yelp": "restaurants"}
# The bars that a seven-segment display lights for each digit.
BARS = ["abcdef", "bc", "abdeg", "abcdg", "bcfg", "acdfg", "acdefg", "abc", "abcdefg", "abcdfg"]


def embedded(table: pl.DataFrame, label: str, is_test: np.ndarray, embed) -> tuple[Rows, Rows]:
    rows = Rows(normalize(embed(table["text"])), table[label].to_numpy().astype(str))
    return rows.at(~is_test), rows.at(is_test)


def banking(data: Path, embed) -> tuple[Rows, Rows]:
    table = pl.read_parquet(data / "banking77/banking77.parquet")
    return embedded(table, "label", (table["split"] == "test").to_numpy(), embed)


def names(data: Path, backbone: str) -> None:
    embed = partial(headway.embed, backbone=backbone)
    sentences = pl.read_parquet(data / "sentiment_sentences/sentences.parquet")
    is_test = np.random.default_rng(0).random(len(sentences)) < 0.4
    print("Names alone; with train's rows unlabelled; five a class; logistic regression on the same five")
    for name, (train, test), classes in [
        ("banking77", banking(data, embed), None),
        ("sentiment", embedded(sentences, "label", is_test, embed), None),
        ("the sentences' topic", embedded(sentences, "source", is_test, embed), TOPICS),
    ]:
        model = PrototypeClassifier(classes or np.unique(train.y).tolist(), embed=embed)
        scores = [model.fit().score(*test), model.fit(train.X).score(*test)]
        for learner in (model, LogisticRegression(alpha=0.01)):
            scores.append(np.mean([learner.fit(*train.few(5, seed)).score(*test) for seed in SEEDS]))
        print(f"  {name}: {', '.join(f'{100 * score:.1f}' for score in scores)}", flush=True)


def unseen(title: str, train: Rows, test: Rows, count: int, models: dict) -> None:
    print(f"{title}: accuracy among {count} classes that were left out (chance is {100 / count:.0f}), and the spread")
    for name, model in models.items():
        results = []
        for seed in SEEDS:
            left = np.random.default_rng(seed).permutation(np.unique(train.y))[:count]
            asked = test.at(np.isin(test.y, left))
            model.fit(*train.at(~np.isin(train.y, left)))
            results.append((100 * np.mean(model.predict(asked.X, among=left) == asked.y), model.spread_))
        print("  {}: {:.1f}, {:.2f}".format(name, *np.mean(results, axis=0)), flush=True)


def margin(data: Path) -> None:
    attributes = {digit: [bar in lit for bar in "abcdefg"] for digit, lit in enumerate(BARS)}
    models = {"margin": ZeroShotNetwork(attributes), "no margin": ZeroShotNetwork(attributes, margin=None)}
    unseen("usps by attributes", *usps(data), 3, models)
    embed = partial(headway.embed, backbone=BACKBONES["minilm"])
    train, test = banking(data, embed)
    network = partial(ZeroShotNetwork, np.unique(train.y).tolist(), embed=embed)
    models = {
        "not trained": network(epochs=1, learning_rate=1e-12),
        "margin": network(),
        "no margin": network(margin=None),
    }
    unseen("banking77 by names", train, test, 20, models)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    run(__doc__, {name: partial(names, backbone=backbone) for name, backbone in BACKBONES.items()} | {"margin": margin})
