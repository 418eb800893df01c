"""Is the first remedy advised a good one? And does `improve` help where the mismatch is real: four hospitals?"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import headway
from benchmarks.spoilt import DEV_ROWS, Case, cases
from headway.api.projects.predicting import load_system
from headway.api.projects.recording import open_course
from headway.remedies.catalogue import knobs_for
from headway.remedies.situation import Situation
from headway.systems.training import train

_TRAIN_ROWS = 3000  # every remedy is trained, so the tables are kept small


def faults(made: dict[str, Case]) -> dict[str, tuple[Case, dict]]:
    """Each with the options of its first system."""
    made = {name: replace(case, train=case.train[:_TRAIN_ROWS]) for name, case in made.items()}
    clean = made["clean"]
    bench, tree = clean.bench, DecisionTreeRegressor if clean.bench.numbers else DecisionTreeClassifier
    lost = bench.by_importance[: max(1, len(bench.by_importance) // 12)]

    def on_target(change: object) -> Case:
        return replace(clean, dev=change(clean.dev), untouched=change(clean.untouched))

    def emptied(part: object) -> object:
        blanks = (pl.lit(None, part.features[name].dtype).alias(name) for name in lost)
        return replace(part, features=part.features.with_columns(blanks))

    return {
        "shifted": (made["shifted"], {}),
        "mislabelled": (made["mislabelled"], {}),
        "flipped": (replace(clean, train=bench.flipped(clean.train, 0.3)), {}),
        "noisy inputs": (on_target(lambda part: bench.altered(part, bench.varying, jitter=0.7)), {}),
        "lost column": (on_target(emptied), {}),
        "underfit": (clean, {"settings": {"num_leaves": 2, "n_estimators": 8}}),
        "overfit": (clean, {"model": tree}),
    }


def gains(case: Case, options: dict, folder: Path) -> tuple[str, list[tuple[str, float]]] | None:
    """Return the finding, and what each of its remedies gains on the untouched rows, in the order advised."""
    project = headway.Project(folder)
    diagnosis = project.fit(case.table(), task="regression" if case.bench.numbers else "classification", **options)
    if not diagnosis.findings:
        return None
    with project._home.opened() as work:
        run = work.run_named(diagnosis.run)
        recipe = run.resolved
        course, finding, known = open_course(work, work.tables[run.table], recipe), diagnosis.findings[0], {}
        features = case.untouched.features.with_columns(pl.selectors.numeric().cast(pl.Float64))

        def error(system: object) -> float:
            answers = system.answer_unlabelled(features, features.height).prediction
            return case.error(work.task.written(answers).cast(float).to_numpy())

        before = error(load_system(work, run))
        knobs = knobs_for(Situation(course, recipe, run.chosen, diagnosis.drift, folds=2), finding)
        found = [(knob.name, before - error(train(course, knob.recipe, known).system)) for knob in knobs]
    return f"{finding.cause}/{finding.kind}", found


def first_remedies(data: Path, tables: list[str], seed: int) -> None:
    verdicts = []
    for table in tables:
        for fault, (case, options) in faults(cases(data, table, seed)).items():
            with tempfile.TemporaryDirectory() as scratch:
                cause, found = gains(case, options, Path(scratch)) or ("no finding", [])
            best = max((gain for _, gain in found), default=0)
            if found and best >= 0.5:
                verdicts.append(found[0][1] >= best / 2)
            mark = "" if not found or best < 0.5 else "right" if verdicts[-1] else "WRONG"
            print(
                f"{table}, {fault}: {cause} {mark}: " + ", ".join(f"{name} {gain:.1f}" for name, gain in found),
                flush=True,
            )
    print(f"The first gained half of the best in {sum(verdicts)} of {len(verdicts)}, given half a point to gain.")


def hospitals(data: Path, budget: float, seeds: int) -> None:
    """Half of the target hospital's rows are dev, and the other half are untouched."""
    heart, results = pl.read_parquet(data / "heart" / "heart.parquet").drop("num"), []
    for hospital in heart["hospital"].unique().sort():
        for seed in range(seeds):
            target = heart.filter(hospital=hospital).sample(fraction=1, shuffle=True, seed=seed)
            dev, untouched = target.head(len(target) // 2), target.slice(len(target) // 2)
            with tempfile.TemporaryDirectory() as scratch:
                project = headway.Project(scratch)
                project.fit(
                    {"train": heart.filter(pl.col("hospital") != hospital), "dev": dev}, "disease", ignore="hospital"
                )
                story = project.improve(budget)
                answers = [
                    project.predict(untouched, run=run)["prediction"].cast(int) for run in (story.start, story.best)
                ]
            results.append([100 * (one != untouched["disease"]).mean() for one in answers] + [100 * story.estimate])
        print(f"{hospital:12} first, improved, its estimate: {np.mean(results[-seeds:], axis=0).round(1)}", flush=True)
    print(f"{'mean':12} first, improved, its estimate: {np.mean(results, axis=0).round(2)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--tables", nargs="*", default=list(DEV_ROWS))
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--halvings", type=int, default=5, help="of each hospital")
    options = parser.parse_args()
    if options.tables:
        first_remedies(options.data, options.tables, options.seed)
    if options.halvings:
        hospitals(options.data, 10, options.halvings)


if __name__ == "__main__":
    main()
