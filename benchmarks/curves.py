"""Learning curves: foretell the loss at full size from a quarter of the data."""

import argparse
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.linear_model import RidgeClassifierCV, RidgeCV
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import headway
from benchmarks.faults import Bench
from benchmarks.tables import TABLES


def models(bench: Bench) -> dict[str, object]:
    forest, ridge, neighbours = (ExtraTreesClassifier, RidgeClassifierCV, KNeighborsClassifier)
    if bench.numbers:
        forest, ridge, neighbours = (ExtraTreesRegressor, RidgeCV, KNeighborsRegressor)
    return {
        "forest": forest(40, max_features="sqrt", random_state=0),
        "linear": make_pipeline(MaxAbsScaler(), ridge()),
        "neighbours": make_pipeline(MaxAbsScaler(), neighbours()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    records = []
    for name, load in TABLES.items():
        bench = Bench(load(options.data), options.seed)
        whole = bench.train + bench.train_dev + bench.dev
        x, y = bench.matrix(whole), whole.labels
        for kind, model in models(bench).items():
            curve = headway.learning_curve(model, x[: len(y) // 4], y[: len(y) // 4])
            # The truth is five-fold cross-validation on everything, which trains on four fifths of it.
            folds = KFold(5).split(x)
            loss = np.concatenate([bench.losses(clone(model).fit(x[a], y[a]), whole[b]) for a, b in folds]).mean()
            truth, told, now = (
                np.sqrt(loss) if bench.numbers else loss,
                curve.forecast(3.2).score,
                curve.forecast(1).score,
            )
            covered = told.low <= truth <= told.high
            records.append((curve.can_tell, covered, abs(told.value / truth - 1), abs(now.value / truth - 1)))
            print(
                f"{name:19}{kind:11}now {now.value:.3g}, true {truth:.3g},",
                f"told {told.value:.3g} ({told.low:.3g} to {told.high:.3g})",
                "" if curve.can_tell else "cannot tell",
                "" if covered else "MISSED",
                flush=True,
            )
    results = pl.DataFrame(
        records, schema=["can_tell", "covered", "relative error", "of assuming no gain"], orient="row"
    )
    print(results.group_by("can_tell").agg(pl.len(), pl.all().mean()), results.mean())


if __name__ == "__main__":
    main()
