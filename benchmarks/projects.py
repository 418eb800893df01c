"""A project's speed: fit beside tuned LightGBM, predict on a million rows, a thousand runs, and the review page."""

import argparse
import json
import statistics
import sys
import tempfile
import time
import urllib.request
from dataclasses import replace
from pathlib import Path

import lightgbm
import numpy as np
import polars as pl

import headway
from benchmarks.speed import large_table, measure
from headway.store.store import Store

COMMAND = Path(sys.executable).with_name("headway")


def report(name: str, folder: Path, *arguments: object, repeats: int = 3) -> None:
    seconds, peak = measure([COMMAND, *arguments, "--project", folder], repeats)
    print(f"{name:58} {seconds:6.2f} s {peak:5.2f} GB", flush=True)


def timed(name: str, call: object) -> None:
    start = time.perf_counter()
    call()
    print(f"{name:58} {time.perf_counter() - start:6.2f} s", flush=True)


def tuned_lightgbm(table: pl.DataFrame, trials: int) -> dict[str, float]:
    """Search at random by five-fold cross-validation on train, then learn from all of train."""
    coded = table.with_columns(pl.selectors.string().exclude("split").rank("dense") - 1)
    features = [name for name in table.columns if name not in ("split", "income")]
    kinds = [j for j, name in enumerate(features) if table[name].dtype == pl.String]
    parts = {
        split: (part[features].to_numpy(), part["income"].to_numpy()) for (split,), part in coded.group_by("split")
    }
    rng, tried = np.random.default_rng(0), []
    for _ in range(trials):
        settings = {
            "objective": "binary", "verbosity": -1, "learning_rate": 10 ** rng.uniform(-1.7, -1),
            "num_leaves": int(2 ** rng.uniform(3, 7)), "min_data_in_leaf": int(2 ** rng.uniform(1, 6)),
            "feature_fraction": rng.uniform(0.3, 1), "lambda_l2": 10 ** rng.uniform(-2, 1.5),
            "max_bin": int(rng.choice([255, 1023])),
        }  # fmt: skip
        data = lightgbm.Dataset(*parts["train"], categorical_feature=kinds, params=settings)
        losses = lightgbm.cv(settings, data, 3000, callbacks=[lightgbm.early_stopping(40, verbose=False)])
        tried.append((losses["valid binary_logloss-mean"][-1], len(losses["valid binary_logloss-mean"]), settings))
    _, rounds, settings = min(tried, key=lambda one: one[0])
    model = lightgbm.train(settings, lightgbm.Dataset(*parts["train"], categorical_feature=kinds), rounds)
    return {
        split: float(np.mean((model.predict(parts[split][0]) > 0.5) != parts[split][1])) for split in ("dev", "test")
    }


def first_system(adult: Path, folder: Path, trials: int) -> None:
    for attempt in range(3):
        report("fit on adult, diagnosis included", folder / str(attempt), "fit", adult, "--label", "income", repeats=1)
    project = headway.Project(folder / "library")
    timed("  in the library", lambda: project.fit(adult, "income"))
    if trials:
        result, peer = project.test(), tuned_lightgbm(project.split().table, trials)
        print(f"  error: dev {result.dev.value:.2%}, test {result.test.value:.2%}")
        print(f"  tuned LightGBM: dev {peer['dev']:.2%}, test {peer['test']:.2%}")
    pl.read_parquet(adult).sample(1_000_000, with_replacement=True, seed=0).write_csv(folder / "million.csv")
    report(
        "predict, a million rows of adult, CSV",
        project.folder,
        "predict",
        folder / "million.csv",
        "--out",
        folder / "out.csv",
    )


def many_runs(folder: Path) -> None:
    store = Store(folder)
    first, rng = store.runs()[0], np.random.default_rng(0)
    dev = store.outputs(first, "dev")
    for _ in range(999):
        store.save_run(first, {"dev": replace(dev, prediction=dev.prediction ^ (rng.random(len(dev)) < 0.02))})
    store.database.close()
    for metric in ("error", "f1", "roc_auc"):
        (folder / "headway.toml").write_text(f'metric = "{metric}"')
        report(f"runs, 1,000 runs, all scored again by {metric}", folder, "runs", repeats=1)
    report("runs, 1,000 runs", folder, "runs")
    report("  with --json", folder, "runs", "--json")
    timed("  in the library", headway.Project(folder).runs)


def large_project(folder: Path) -> None:
    data, out = folder / "large.csv", folder / "out.csv"
    table = large_table(1_000_000, 0).drop("split", "proba")
    table.write_csv(data)
    table.write_parquet(data.with_suffix(".parquet"))
    report("split, a million rows by 20", folder, "split", data, "--out", folder / "split.csv", "--fresh", repeats=1)
    report("fit, a million rows by 20", folder, "fit", data, repeats=1)
    report("predict, a million rows by 20, CSV", folder, "predict", data, "--out", out)
    report("  as Parquet", folder, "predict", data.with_suffix(".parquet"), "--out", out.with_suffix(".parquet"))
    timed("  in the library", lambda: headway.Project(folder).predict(table))
    report("review, until the page can be opened", folder, "review", "--summary")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with headway.Project(folder).review() as review:
        address, token = review.serve().split("?token=")

        def ask(path: str, **body: str) -> dict:
            headers = {"X-Token": token, "Content-Type": "application/json"}
            request = urllib.request.Request(
                f"{address}api/{path}", json.dumps(body).encode() if body else None, headers
            )
            with opener.open(request) as response:
                return json.load(response)

        for queue in ("errors", "audit", "correct"):
            row, times = ask(queue)["row"], []
            while row:
                if queue == "errors":
                    ask(f"errors/{row['id']}", action="tag", value=f"tag {row['id'] % 8}")
                start = time.perf_counter()
                row = ask(f"{queue}/{row['id']}", action="seen" if queue == "errors" else "label", value="1")["row"]
                times.append(1000 * (time.perf_counter() - start))
            print(f"  next row in {queue}, saved: median {statistics.median(times):.1f} ms, worst {max(times):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--trials", type=int, default=30, help="of the search that tunes LightGBM")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        first_system((options.data / "adult" / "adult.parquet").resolve(), Path(scratch), options.trials)
        many_runs(Path(scratch) / "library")
    with tempfile.TemporaryDirectory() as scratch:
        large_project(Path(scratch))


if __name__ == "__main__":
    main()
