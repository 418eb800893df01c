"""Slice search: how often it finds a planted slice, how often it cries wolf, and how fast it is."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import headway
from benchmarks.faults import Bench
from benchmarks.speed import measure
from benchmarks.tables import TABLES

NAMES = ("adult", "letter", "housing", "a9a", "usps", "adult_relationship", "housing_income")


def random_slice(features: pl.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """One to three conditions, with thresholds anywhere, that 2% to 10% of the rows meet."""
    while True:
        rows = np.ones(features.height, dtype=bool)
        for name in rng.choice(features.columns, rng.integers(1, 4), replace=False):
            cells = features[name]
            value = cells.drop_nulls().sample(1, seed=int(rng.integers(2**31)))[0]
            met = (
                cells == value if cells.dtype == pl.String else cells <= value if rng.random() < 0.5 else cells > value
            )
            rows &= met.fill_null(False).to_numpy()
        if 0.02 <= rows.mean() <= 0.1:
            return rows


def spoilt(loss: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Half of the slice's rows go wrong, on top of the model's own errors."""
    bad = 1.0 if np.isin(loss, (0, 1)).all() else loss + 4 * loss.mean()
    return np.where(rows & (rng.random(len(loss)) < 0.5), bad, loss)


def best_match(slices: list[headway.Slice], features: pl.DataFrame, planted: np.ndarray) -> float:
    masks = [found.mask(features) for found in slices[:3]]
    return max(((mask & planted).sum() / (mask | planted).sum() for mask in masks), default=0.0)


def held_out(name: str, data: Path) -> tuple[pl.DataFrame, np.ndarray]:
    bench = Bench(TABLES[name](data), seed=0)
    rows = bench.train_dev + bench.dev
    loss = bench.losses(bench.sound, rows)
    return rows.features, np.sqrt(loss) if bench.numbers else loss


def quality(data: Path, trials: int) -> None:
    totals = np.zeros(3, dtype=int)
    for name in NAMES:
        (features, loss), rng = held_out(name, data), np.random.default_rng(2)
        counts = np.zeros(3, dtype=int)
        for _ in range(trials):
            planted = random_slice(features, rng)
            counts[0] += best_match(headway.find_slices(features, spoilt(loss, planted, rng)), features, planted) >= 0.7
            counts[1] += bool(headway.find_slices(features, rng.permutation(loss)))
            counts[2] += bool(headway.find_slices(features[:300], rng.permutation(loss)[:300] ** 2))
        totals += counts
        print(
            f"{name:20} found {counts[0]}; false alarms {counts[1]}, and {counts[2]} on 300 rows; of {trials}",
            flush=True,
        )
    print("found {:.1%}; false alarms {:.1%}, and {:.1%} on 300 rows".format(*totals / trials / len(NAMES)))


def speed(data: Path, peers: Path) -> None:
    features, loss = held_out("adult", data)
    rng = np.random.default_rng(0)
    for size in (50_000, 500_000):
        drawn = rng.integers(len(loss), size=size)
        table = features[drawn].with_columns(pl.col("fnlwgt") + rng.integers(1000, size=size))
        planted = ((table["age"] > 47) & (table["sex"] == "Female") & (table["hours_per_week"] <= 38)).to_numpy()
        wrong = spoilt(np.where(rng.random(size) < 0.5, loss[drawn], rng.permutation(loss[drawn])), planted, rng) > 0
        for form, frame in (("Polars", table), ("pandas", table.to_pandas())):
            times = []
            for _ in range(3):
                start = time.perf_counter()
                slices = headway.find_slices(frame, wrong)
                times.append(time.perf_counter() - start)
            match = best_match(slices, table, planted)
            print(f"{size:,} rows, Headway from {form}: {np.median(times):.3f} s, Jaccard {match:.2f}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "table.parquet"
            table.with_columns(wrong=wrong, planted=planted).write_parquet(path)
            script = (
                f"import headway, polars; t = polars.read_parquet('{path}'); headway.find_slices(t[:, :-2], t['wrong'])"
            )
            print(f"  peak memory of a whole process: {measure([sys.executable, '-c', script], 1)[1]:.2f} GB")
            if (python := peers / "pysubgroup" / "bin" / "python").exists():
                run = [
                    python,
                    Path(__file__).with_name("peer_slices.py"),
                    path,
                    *(["BeamSearch", "DFS"] if size > 50_000 else []),
                ]
                printed = subprocess.run(run, stdout=subprocess.PIPE, check=True).stdout
                for name, (seconds, match) in json.loads(printed.splitlines()[-1]).items():
                    print(f"  pysubgroup {name}: {seconds:.2f} s, Jaccard {match:.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["quality", "speed"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--peers", type=Path, default=Path(".peers"))
    parser.add_argument("--trials", type=int, default=100)
    options = parser.parse_args()
    if options.part != "speed":
        quality(options.data, options.trials)
    if options.part != "quality":
        speed(options.data, options.peers)


if __name__ == "__main__":
    main()
