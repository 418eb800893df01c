"""Time and memory of `diagnose` and `predict` on tables that are larger than memory allows.

The rungs are checked against a count by Polars alone, whose time is what one pass over the answers costs at least.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.speed import large_table, measure

_PART = 1_000_000


def write(path: Path, rows: int) -> None:
    """Twenty features and a shifted dev set, made a million rows at a time."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        parts = [Path(folder, str(number)) for number in range(-(-rows // _PART))]
        for number, part in enumerate(parts):
            large_table(min(_PART, rows - number * _PART), shift=1.0, seed=number).write_ipc(part)
        whole = pl.scan_ipc(parts)
        whole.sink_csv(path) if path.suffix == ".csv" else whole.sink_parquet(path)


def counted(path: Path) -> tuple[dict[str, tuple[int, float]], float]:
    """Return each split's rows and error, and the seconds taken."""
    start, rows = time.perf_counter(), pl.scan_csv(path) if path.suffix == ".csv" else pl.scan_parquet(path)
    wrong = (pl.col("proba") > 0.5) != (pl.col("label") == 1)
    found = rows.group_by("split").agg(pl.len(), wrong.mean()).collect(engine="streaming")
    return {split: (size, error) for split, size, error in found.rows()}, time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000, help="of Parquet; also a tenth, and a tenth as CSV")
    parser.add_argument("--folder", type=Path, help="where to keep the tables, 10 GB in all, for another run")
    options = parser.parse_args()
    command, tenth = Path(sys.executable).with_name("headway"), options.rows // 10

    with tempfile.TemporaryDirectory() as scratch:
        folder, result = options.folder or Path(scratch), Path(scratch, "result.json")

        def table(rows: int, ending: str) -> Path:
            if not (path := folder / f"{rows}{ending}").exists():
                write(path, rows)
            return path

        def diagnosed(path: Path, *more: str) -> dict[str, object]:
            seconds, peak = measure(
                ["sh", "-c", f'"$@" > {result}', "sh", command, "diagnose", path, "--json", *more], 1
            )
            found, (truth, floor) = json.loads(result.read_text()), counted(path)
            exact = all(
                found["rungs"][split]["n"] == size and abs(found["rungs"][split]["value"] - error) < 1e-12
                for split, (size, error) in truth.items()
            )
            name = " ".join(["diagnose", path.name, *more])
            print(
                f"{name:46} {seconds:6.1f} s {peak:5.2f} GB  {found['verdict']}, "
                f"rungs {'exact' if exact else 'WRONG'}; Polars counts the errors alone in {floor:.1f} s",
                flush=True,
            )
            return found

        small = diagnosed(table(tenth, ".parquet"))
        print("  the same result:", diagnosed(table(tenth, ".parquet"), "--cluster", "local") == small)
        diagnosed(table(tenth, ".csv"))
        diagnosed(table(options.rows, ".parquet"))

        data, project = Path(scratch, "data.parquet"), ["--project", Path(scratch)]
        large_table(20_000, 0).drop("proba").write_parquet(data)
        measure([command, "fit", data, "--label", "label", *project], 1)
        for path in (table(tenth // 10, ".parquet"), table(tenth, ".parquet")):
            seconds, peak = measure([command, "predict", path, "--out", Path(scratch, "out.parquet"), *project], 1)
            print(f"{'predict ' + path.name:46} {seconds:6.1f} s {peak:5.2f} GB", flush=True)


if __name__ == "__main__":
    main()
