"""One AutoML peer on one case. Run by `improve.py` with that peer's own interpreter."""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd


def main(peer: str, folder: Path, budget: float) -> None:
    warnings.simplefilter("ignore")
    table, untouched = (pd.read_parquet(folder / f"{name}.parquet") for name in ("table", "untouched"))
    for name in untouched.select_dtypes(exclude="number"):
        kind = pd.CategoricalDtype(sorted(table[name].dropna().unique()))
        table[name], untouched[name] = table[name].astype(kind), untouched[name].astype(kind)
    is_dev, numbers = table.pop("split") == "dev", table["label"].dtype.kind == "f"
    if peer == "autogluon":
        from autogluon.tabular import TabularPredictor

        start = time.perf_counter()
        model = TabularPredictor("label", "regression" if numbers else None, path=str(folder / "models"), verbosity=0)
        model.fit(table, time_limit=budget)
    else:
        from flaml import AutoML

        start, model, labels = time.perf_counter(), AutoML(), table.pop("label")
        options = (
            {"task": "regression", "metric": "rmse"} if numbers else {"task": "classification", "metric": "accuracy"}
        )
        if peer == "flaml_dev":
            options |= {"X_val": table[is_dev], "y_val": labels[is_dev]}
            table, labels = table[~is_dev], labels[~is_dev]
        model.fit(table, labels, time_budget=budget, verbose=0, **options)
    print(time.perf_counter() - start)
    np.save(folder / "answers.npy", np.asarray(model.predict(untouched), dtype=float))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), float(sys.argv[3]))
