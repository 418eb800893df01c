"""Consensus labels beside crowd-kit's Dawid-Skene, and how well the floor's interval covers."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import headway


def timed(call: Callable[[], Any], repeats: int) -> tuple[Any, float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, float(np.median(times))


def floor_coverage(table: pl.DataFrame, team_error: float) -> float:
    """Keep 100 gold labels at a time: does the interval hold the error of whoever was chosen, on all gold labels?"""
    ids, covered = table.drop_nulls("gold")["id"].unique().sort(), []
    errors = dict(table.group_by("annotator").agg((pl.col("label") != pl.col("gold")).mean()).rows())
    for seed in range(40):
        kept = pl.col("id").is_in(ids.sample(100, seed=seed).implode())
        floor = headway.human_level(table.with_columns(pl.when(kept).then("gold"))).floor
        truth = team_error if floor.who == "the team" else errors[int(floor.who.split()[-1])]
        covered.append(floor.low <= truth <= floor.high)
    return float(np.mean(covered))


def main() -> None:
    from crowdkit.aggregation import DawidSkene

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    warnings.simplefilter("ignore")
    records = []
    for path in sorted((parser.parse_args().data / "crowd").glob("*.parquet")):
        table = pl.read_parquet(path)
        gold = dict(table.drop_nulls("gold").select("id", pl.col("gold").cast(pl.String)).unique().rows())
        votes = table.drop("gold").to_pandas()  # both get the same frame, and neither sees the gold labels
        level, ours = timed(partial(headway.human_level, votes), 7)
        labels, theirs = timed(
            partial(DawidSkene().fit_predict, votes.rename(columns={"id": "task", "annotator": "worker"})), 3
        )
        answers = dict(level.consensus.select("id", "label").rows()), labels.to_dict()
        errors = [np.mean([str(answer[item]) != truth for item, truth in gold.items()]) for answer in answers]
        records.append((path.stem, *errors, ours, theirs, theirs / ours, floor_coverage(table, errors[0])))
    columns = ["set", "error", "crowd-kit's", "seconds", "crowd-kit's seconds", "times faster", "floor covered"]
    results = pl.DataFrame(records, schema=columns, orient="row")
    with pl.Config(float_precision=4):
        print(results, results.drop("set").mean())
    print(f"Geometric mean: {np.exp(results['times faster'].log().mean()):.1f} times")


if __name__ == "__main__":
    main()
