"""Wrong labels, beside cleanlab: false flags, the estimated rate, the ranking, and speed."""

import argparse
import time
import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import headway
from benchmarks.faults import Bench
from benchmarks.tables import TABLES

NAMES = ("adult", "letter", "usps", "a9a", "mnist5k", "office_caltech", "ocr_letters", "digits")
NOISES = (("none", 0.0), ("random", 0.05), ("random", 0.15), ("random", 0.3), ("next class", 0.1), ("next class", 0.2))


def planted(
    data: Path, name: str, keep: Path | None, seed: int
) -> Iterator[tuple[str, float, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the noise, its rate, the labels, which are wrong, and probabilities cross-fitted on those labels.

    Odd seeds use the table's sound model, and even ones a linear model, which is often much weaker.
    """
    bench, linear = None, make_pipeline(StandardScaler(), LogisticRegression(alpha=10.0))
    for noise, rate in NOISES:
        saved = keep and keep / f"{name}-{noise}-{rate}-{seed}.npz"
        if saved and saved.exists():
            yield noise, rate, *np.load(saved).values()
            continue
        bench = bench or Bench(TABLES[name](data), seed)
        part = (bench.train + bench.train_dev + bench.dev)[:8000]
        labels = bench.flipped(part, rate).labels
        if noise == "next class":  # only even classes are affected, twice as often
            chosen = (bench.rng.random(len(part)) < 2 * rate) & (part.labels % 2 == 0)
            labels = np.where(chosen, (part.labels + 1) % (part.labels.max() + 1), part.labels)
        proba = cross_val_predict(
            linear if seed % 2 == 0 else bench.real.sound(), bench.matrix(part), labels, cv=3, method="predict_proba"
        )
        if saved:
            np.savez(saved, labels, labels != part.labels, proba)
        yield noise, rate, labels, labels != part.labels, proba


def by_headway(labels: np.ndarray, proba: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the flags, the rate, and a score that is higher for a likelier error."""
    found = headway.find_label_errors(labels, proba, range(proba.shape[1]))
    return found.flagged, found.rate, -np.argsort(found.ranking)


def by_cleanlab(labels: np.ndarray, proba: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    from cleanlab.count import num_label_issues
    from cleanlab.filter import find_label_issues
    from cleanlab.rank import get_label_quality_scores

    rate = num_label_issues(labels, proba) / len(labels)
    return find_label_issues(labels, proba, n_jobs=1), rate, -get_label_quality_scores(labels, proba)


def on_planted(data: Path, keep: Path | None) -> None:
    records = []
    for name in NAMES:
        for noise, rate, labels, wrong, proba in chain(planted(data, name, keep, 5), planted(data, name, keep, 6)):
            for tool in (by_headway, by_cleanlab):
                flagged, estimate, score = tool(labels, proba)
                precision = average_precision_score(wrong, score) if rate else None
                records.append(
                    (
                        name,
                        noise,
                        tool.__name__,
                        None if rate else flagged.mean(),
                        abs(estimate - wrong.mean()),
                        precision,
                    )
                )
    columns = ["table", "noise", "tool", "flagged when clean", "error of the rate", "average precision"]
    results = pl.DataFrame(records, schema=columns, orient="row")
    with pl.Config(tbl_rows=-1, float_precision=4):
        for by in (["table", "tool"], ["noise", "tool"], ["tool"]):
            print(results.group_by(by, maintain_order=True).agg(pl.selectors.float().mean()))


def on_real(data: Path) -> None:
    """Only rows that cleanlab flagged were reviewed, so the truth favours it. CIFAR-10H has votes on every row."""
    for name in ("cifar10", "mnist", "imdb", "20news", "cifar10h"):
        table = pl.read_parquet(data / "label_errors" / f"{name.removesuffix('h')}.parquet").sort("id")
        proba = table.select(pl.selectors.starts_with("proba_"))
        classes = [column.removeprefix("proba_") for column in proba.columns]
        labels = table["label"].cast(pl.String).replace_strict(classes, range(len(classes))).to_numpy()
        wrong = table["is_error"].fill_null(False).to_numpy()
        if name == "cifar10h":
            votes = pl.read_parquet(data / "cifar10h" / "counts.parquet").sort("id")
            wrong = votes.select(f"count_{c}" for c in classes).to_numpy().argmax(axis=1) != labels
        for tool in (by_headway, by_cleanlab):
            _, rate, score = tool(labels, proba.to_numpy().clip(0, 1))  # cleanlab refuses 1.00001
            precision = average_precision_score(wrong, score)
            print(f"{name:9} {tool.__name__:12} AP {precision:.3f}; rate {rate:.2%} for {wrong.mean():.2%} known")


def speed() -> None:
    from cleanlab.filter import find_label_issues

    rng, rows = np.random.default_rng(0), 1_000_000
    truth = rng.integers(10, size=rows)
    proba = softmax(rng.normal(size=(rows, 10)) + 4 * np.eye(10)[truth], axis=1)
    labels = np.where(rng.random(rows) < 0.1, rng.integers(10, size=rows), truth)
    calls = {
        "Headway": lambda: headway.find_label_errors(labels, proba, range(10)),
        "cleanlab": lambda: find_label_issues(labels, proba),
        "cleanlab, one process": lambda: find_label_issues(labels, proba, n_jobs=1),
    }
    for name, call in calls.items():
        times = []
        for _ in range(3):
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        print(f"1,000,000 rows by 10 classes, {name}: {np.median(times):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["quality", "speed"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the probabilities")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.part != "speed":
        on_planted(options.data, options.keep)
        on_real(options.data)
    if options.part != "quality":
        speed()


if __name__ == "__main__":
    main()
