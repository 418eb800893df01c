"""`headway improve` beside FLAML and AutoGluon, which get twice the time, on rows that none of them saw."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import headway
from benchmarks.speed import ENVIRONMENT
from benchmarks.spoilt import CONDITIONS, DEV_ROWS, Case, cases

SYSTEMS = ("headway", "flaml_dev", "flaml_pooled", "autogluon")


def ours(case: Case, budget: float, folder: Path) -> dict:
    """The command is timed from outside. The first system's own time is not part of the budget."""
    project = headway.Project(folder)

    def error() -> float:
        return case.error(project.predict(case.untouched.features)["prediction"].cast(float).to_numpy())

    start = time.perf_counter()
    project.fit(case.table(), task="regression" if case.bench.numbers else "classification")
    fitting, first, start = time.perf_counter() - start, error(), time.perf_counter()
    command = [Path(sys.executable).with_name("headway"), "improve", "--budget", str(budget), "--json"]
    story = json.loads(subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, check=True).stdout)
    seconds = time.perf_counter() - start
    kept = [step["knob"] for step in story["steps"] if step["kept"]]
    figures = {"estimate": case.points(story["estimate"]), "dev": case.points(story["after"]["value"])}
    return {
        "error": error(),
        "first": first,
        "seconds": seconds,
        "fitting": fitting,
        "tries": len(story["steps"]),
        "kept": kept,
    } | figures


def theirs(peer: str, python: Path, case: Case, budget: float, folder: Path) -> dict:
    case.table().write_parquet(folder / "table.parquet")
    case.untouched.features.write_parquet(folder / "untouched.parquet")
    command = [python.absolute(), Path(__file__).with_name("peer_automl.py").resolve(), peer, folder, str(2 * budget)]
    done = subprocess.run(command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    return {"error": case.error(np.load(folder / "answers.npy")), "seconds": float(done.stdout.split()[-1])}


def summarise(results: dict[str, dict], budget: float) -> None:
    print(f"\nBudget {budget:g} s. Error on untouched rows, in points.")
    print(f"{'':32}{'sound':>8}{'first':>8}{'improve':>8}{'its own':>8}{'FLAML':>8}{'AutoGl.':>8}{'seconds':>8}")
    rows = []
    for name, own in results.items():
        table, condition, given, system = name.split()
        if system == "headway" and float(given) == budget:
            peers = [
                results.get(f"{table} {condition} {given} {peer}", {}).get("error", np.nan) for peer in SYSTEMS[1:]
            ]
            row = [
                own["sound"],
                own["first"],
                own["error"],
                own["estimate"],
                np.min(peers[:2]),
                peers[2],
                own["seconds"],
            ]
            print(f"{table + ', ' + condition:32}" + "".join(f"{figure:8.2f}" for figure in row))
            rows.append((CONDITIONS.index(condition), *row, own["dev"]))
    if not rows:
        return
    condition, sound, _, error, estimate, flaml, _, seconds, dev = np.array(rows).T
    for code, name in enumerate(CONDITIONS):
        if (own := (condition == code) & ~np.isnan(flaml)).any():
            excess = [(errors - sound)[own].clip(0).sum() for errors in (error, flaml)]
            print(
                f"{name}: no worse on {(error <= flaml)[own].sum()} of {own.sum()}; "
                f"mean {error[own].mean():.2f} against "
                f"{flaml[own].mean():.2f}; summed excess {excess[0]:.2f} against {excess[1]:.2f}"
            )
    print(f"Estimate less error: mean {np.mean(estimate - error):+.2f}, size {np.abs(estimate - error).mean():.2f}")
    print(f"The plain dev score less the error: mean {np.mean(dev - error):+.2f}. Longest run: {seconds.max():.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--peers", type=Path, default=Path(".peers"))
    parser.add_argument("--tables", nargs="*", default=list(DEV_ROWS))
    parser.add_argument("--conditions", nargs="+", default=CONDITIONS)
    parser.add_argument("--systems", nargs="+", default=SYSTEMS)
    parser.add_argument("--budgets", nargs="+", type=float, default=[10, 60])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="a file for the results; what it holds is not measured again")
    options = parser.parse_args()
    results = json.loads(options.keep.read_text()) if options.keep and options.keep.exists() else {}
    for budget in options.budgets:
        for table in options.tables:
            made = None
            for condition, system in ((c, s) for c in options.conditions for s in options.systems):
                name, python = (
                    f"{table} {condition} {budget:g} {system}",
                    options.peers / system.split("_")[0] / "bin" / "python",
                )
                if name in results or (system == "autogluon" and (condition != "clean" or not python.exists())):
                    continue
                case = (made := made or cases(options.data, table, options.seed))[condition]
                with tempfile.TemporaryDirectory() as scratch:
                    result = (
                        ours(case, budget, Path(scratch))
                        if system == "headway"
                        else theirs(system, python, case, budget, Path(scratch))
                    )
                results[name] = result | {"sound": case.sound_error()}
                print(name, results[name], file=sys.stderr, flush=True)
                if options.keep:
                    options.keep.write_text(json.dumps(results, indent=1))
        summarise(results, budget)


if __name__ == "__main__":
    main()
