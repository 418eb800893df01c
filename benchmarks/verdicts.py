"""How often the verdict names the planted fault, and how often it finds one in a sound model."""

import argparse
import json
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import polars as pl

import headway
from benchmarks.faults import Planted, plant
from benchmarks.tables import TABLES


def planted_tables(data: Path, name: str, seed: int, keep: Path) -> Iterator[Planted]:
    """Plant the faults, or read them back if an earlier run kept them."""
    folder = keep / f"{name}-{seed}"
    if not (folder / "index.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        index = []
        with warnings.catch_warnings(action="ignore"):
            for case in plant(TABLES[name](data), seed):
                case.table.write_parquet(folder / f"{case.name}.parquet")
                index.append([case.name, case.group, case.causes, bool(case.took)])
        (folder / "index.json").write_text(json.dumps(index))
    for case, group, causes, took in json.loads((folder / "index.json").read_text()):
        yield Planted(case, group, tuple(causes), pl.read_parquet(folder / f"{case}.parquet"), took)


def is_right(causes: tuple[str, ...], found: list[str]) -> bool:
    """With no fault there must be no finding. Otherwise the planted causes must come first."""
    return set(found[: len(causes)]) == set(causes) if causes else not found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--seeds", nargs="+", type=int, default=[5, 6])
    parser.add_argument("--only", default="", help="part of a fault's name")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the planted tables")
    options = parser.parse_args()

    records = []
    with tempfile.TemporaryDirectory() as scratch:
        for name, seed in ((name, seed) for name in options.tables for seed in options.seeds):
            for case in planted_tables(options.data, name, seed, options.keep or Path(scratch)):
                if options.only not in case.name:
                    continue
                if not case.took:
                    print(f"skip  {name}/{seed} {case.name}: the fault did not take", flush=True)
                    continue
                start = time.perf_counter()
                diagnosis = headway.diagnose(case.table)
                right = is_right(case.causes, [finding.cause for finding in diagnosis.findings])
                found = ", ".join(f"{f.cause}{f'/{f.kind}' if f.kind else ''} {f.cost:.3g}" for f in diagnosis.findings)
                seconds = time.perf_counter() - start
                mark = "right" if right else "WRONG"
                print(f"{mark} {name}/{seed} {case.name}: {found or diagnosis.verdict} ({seconds:.1f} s)", flush=True)
                records.append((case.group, case.name, not case.causes, right))

    results = pl.DataFrame(records, schema=["group", "fault", "sound", "right"], orient="row")
    tally = [pl.col("right").sum(), pl.len().alias("of")]
    with pl.Config(tbl_rows=-1):
        print(results.group_by("group", "fault").agg(tally).sort("group", "fault"))
        print(results.group_by("group").agg(tally).sort("group"))
        print("Sound models with no finding:", results.filter("sound").select(tally).row(0))


if __name__ == "__main__":
    main()
