"""How often 95% intervals cover the truth, by simulation.

The truth is the metric on two million rows from the same process.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl
from scipy.special import expit, softmax

from headway.data.rows import Rows
from headway.data.tasks.base import Task
from headway.data.tasks.classification import Classification
from headway.data.tasks.multilabel import Multilabel
from headway.data.tasks.regression import Regression
from headway.metrics.catalogue import choose_metric
from headway.metrics.scorer import Scorer, UndefinedError

Draw = Callable[[np.random.Generator, int], Rows]
GROUP_SIZE = 8
DESIGNS = ("plain", "weights", "groups", "both")


def _design(rng: np.random.Generator, n: int, design: str) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """Return weights (10 on a tenth of the rows, or log-normal), groups, and a difficulty that each group shares."""
    weight = np.where(rng.random(n) < 0.1, 10.0, 1.0) if design == "weights" else np.ones(n)
    if design == "both":
        weight = rng.lognormal(sigma=0.7, size=n)
    if design not in ("groups", "both"):
        return weight, None, rng.normal(size=n)
    group = rng.integers(n // GROUP_SIZE, size=n)
    return weight, group, rng.normal(size=n // GROUP_SIZE)[group]


def classes(rng: np.random.Generator, n: int, shares: tuple[float, ...], skill: float, design: str) -> Rows:
    weight, group, difficulty = _design(rng, n, design)
    labels = rng.choice(len(shares), size=n, p=shares)
    scores = rng.normal(size=(n, len(shares)))
    scores[np.arange(n), labels] += skill - difficulty
    proba = softmax(1.3 * scores + np.log(shares), axis=1)
    return Rows(labels, proba.argmax(axis=1), proba, weight, pl.DataFrame(), group)


def mislabelled(rng: np.random.Generator, n: int, shares: tuple[float, ...], design: str) -> Rows:
    """A model that is all but perfect, so that its few errors are wrong labels, on which it is very sure."""
    rows, drawn = classes(rng, n, shares, 5.0, design), rng.choice(len(shares), size=n, p=shares)
    return replace(rows, labels=np.where(rng.random(n) < 0.03, drawn, rows.labels))


def several_labels(rng: np.random.Generator, n: int, design: str) -> Rows:
    weight, group, difficulty = _design(rng, n, design)
    labels = (rng.random((n, 4)) < [0.5, 0.3, 0.2, 0.15]).astype(float)
    proba = expit((2 * labels - 1) * (2 - difficulty[:, None]) + 1.5 * rng.normal(size=(n, 4)))
    labels[:, 1:][rng.random((n, 3)) < 0.2] = np.nan
    return Rows(labels, (proba > 0.5).astype(float), proba, weight, pl.DataFrame(), group)


def numbers(rng: np.random.Generator, n: int, tails: str, design: str) -> Rows:
    weight, group, shared = _design(rng, n, design)
    signal = 2 * rng.normal(size=n)
    own = rng.normal(size=n) if tails == "normal" else rng.laplace(size=n)
    return Rows(signal + own + 0.5 * shared, signal, None, weight, pl.DataFrame(), group)


def mean_cubed_root_error(labels: np.ndarray, predictions: np.ndarray, sample_weight: object = None) -> float:
    return float(np.average(np.abs(labels - predictions) ** (1 / 3), weights=sample_weight))


def hit_rate(labels: np.ndarray, predictions: np.ndarray, sample_weight: object = None) -> float:
    return float(np.average(labels == predictions, weights=sample_weight))


@dataclass(frozen=True)
class Setting:
    name: str
    task: Task
    draw: Draw
    metrics: tuple[object, ...]
    sizes: tuple[int, ...]


def settings() -> Iterator[Setting]:
    shared = ("error", "balanced_error", "log_loss", "roc_auc", "average_precision")
    binary = (*shared, "precision", "recall", "f1", "cost", hit_rate)
    many = (*shared, "precision_macro", "f1_macro", "f1_micro")
    two, five = Classification(("0", "1"), 1), Classification(tuple("abcde"))
    for design in DESIGNS:
        for name, task, shares, skill, metrics in (
            ("balanced", two, (0.5, 0.5), 1.8, binary),
            ("10% positive", two, (0.9, 0.1), 2.5, binary),
            ("five classes", five, (0.4, 0.25, 0.15, 0.12, 0.08), 3.0, many),
        ):
            draw = partial(classes, shares=shares, skill=skill, design=design)
            yield Setting(f"{name}, {design}", task, draw, metrics, (100, 400, 2000))
        draw = partial(mislabelled, shares=(0.7, 0.3), design=design)
        yield Setting(f"wrong labels, {design}", two, draw, shared, (100, 400, 2000))
        draw = partial(several_labels, design=design)
        yield Setting(f"multilabel, {design}", Multilabel(tuple("abcd")), draw, many, (100, 400, 2000))
        for tails in ("normal", "laplace"):
            draw = partial(numbers, tails=tails, design=design)
            metrics = ("rmse", "mae", "r2", mean_cubed_root_error)
            yield Setting(f"{tails} errors, {design}", Regression(), draw, metrics, (100, 400, 2000))


def coverage(setting: Setting, metric: object, size: int, runs: int, population: Rows) -> tuple[float, float]:
    """Return the share of intervals that hold the truth, and the mean number of wrong rows in a sample."""
    costs = [[0, 1], [5, 0]] if metric == "cost" else None
    scorer = Scorer(setting.task, choose_metric(metric, setting.task, population.head(20_000), costs))
    truth = scorer.value(population)
    rng = np.random.default_rng(size)
    covered, errors = [], []
    for _ in range(runs):
        rows = setting.draw(rng, size)
        try:
            loss = scorer.loss(rows)
        except UndefinedError:
            continue
        covered.append(loss.low <= truth <= loss.high)
        errors.append(np.count_nonzero(setting.task.row_loss(rows)))
    return float(np.mean(covered)), float(np.mean(errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4000)
    parser.add_argument("--only", default="", help="part of a setting's name")
    parser.add_argument("--metrics", nargs="+", help="only these")
    options = parser.parse_args()
    results = []
    for setting in settings():
        if options.only not in setting.name:
            continue
        population = setting.draw(np.random.default_rng(0), 2_000_000)
        for metric in setting.metrics:
            name = getattr(metric, "__name__", metric)
            if options.metrics and name not in options.metrics:
                continue
            found = [coverage(setting, metric, size, options.runs, population) for size in setting.sizes]
            results += [(name, share, errors) for share, errors in found]
            cells = "  ".join(f"{share:6.1%} ({errors:4.0f} errors)" for share, errors in found)
            print(f"{setting.name:26} {name:22} {cells}", flush=True)
    table = pl.DataFrame(results, schema=["metric", "coverage", "errors"], orient="row")
    enough = pl.col("coverage").filter(pl.col("errors") >= 30)
    summary = table.group_by("metric", maintain_order=True).agg(
        settings=pl.len(),
        lowest=pl.col("coverage").min(),
        under_93=(pl.col("coverage") < 0.93).sum(),
        from_30_errors=enough.len(),
        highest_from_30_errors=enough.max(),
        over_97=(enough > 0.97).sum(),
    )
    with pl.Config(tbl_rows=-1):
        print(summary)


if __name__ == "__main__":
    main()
