"""Time and memory of whole commands, beside skore's checks and deepchecks' suite.

The peers pin old libraries, so each lives in its own environment: `make peers` builds them.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

import headway
from benchmarks.faults import Bench
from benchmarks.tables import adult, letter

ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | {
    "DISABLE_LATEST_VERSION_CHECK": "1",  # deepchecks would otherwise call home
    "DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY": "1",
}
# Peak memory is inherited from the process that forks, so a small one stands between.
# The cap is an alarm, since a wait with a timeout looks only every 50 ms.
_MEASURE = (
    "import resource, signal, subprocess, sys, time; signal.signal(signal.SIGALRM, lambda *_: sys.exit(124)); "
    "signal.setitimer(signal.ITIMER_REAL, float(sys.argv[1])); "
    "start = time.perf_counter(); subprocess.run(sys.argv[2:], check=True); "
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def measure(
    command: list[object], repeats: int, less_training: bool = False, cap: float = 86_400, **variables: str
) -> tuple[float, float]:
    """Return the median seconds and the peak gigabytes. A run of over `cap` seconds raises TimeoutError."""
    runs = []
    for _ in range(repeats):
        done = subprocess.run(
            [sys.executable, "-c", _MEASURE, str(cap), *map(str, command)],
            env=ENVIRONMENT | variables,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise (TimeoutError if done.returncode == 124 else ChildProcessError)(done.stderr)
        words = done.stdout.split()
        runs.append((float(words[-2]) - (float(words[-3]) if less_training else 0), int(words[-1]) * 1024 / 1e9))
    return statistics.median(seconds for seconds, _ in runs), max(peak for _, peak in runs)


def large_table(rows: int, shift: float, seed: int = 0) -> pl.DataFrame:
    """Twenty features, four of them categories, with numbers at full precision."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 16))
    kinds = rng.integers(12, size=(rows, 4))
    split = rng.choice(["train", "train_dev", "dev"], size=rows, p=[0.8, 0.1, 0.1])

    def chance() -> np.ndarray:
        return expit(2 * x[:, 0] + x[:, 1] * x[:, 2] + np.sin(2 * x[:, 3]) + (kinds[:, 0] < 4))

    label = rng.random(rows) < chance()
    x[split == "dev", 0] += shift
    columns = {f"x{j}": x[:, j] for j in range(16)} | {
        f"kind{j}": np.char.add("k", kinds[:, j].astype(str)) for j in range(4)
    }
    return pl.DataFrame(columns | {"split": split, "label": label * 1, "proba": chance()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--peers", type=Path, default=Path(".peers"))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    command = [Path(sys.executable).with_name("headway")]

    def report(name: str, *arguments: object, table: Path | None = None) -> None:
        seconds, peak = measure([*command, *arguments], options.repeats)
        start = time.perf_counter()
        library = (
            ""
            if table is None
            else f"{headway.diagnose(table).verdict}, {time.perf_counter() - start:.2f} s in the library"
        )
        print(f"{name:44} {seconds:6.2f} s {peak:5.2f} GB  {library}", flush=True)

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "predictions.csv"
        report("--help", "--help")
        large_table(2000, 0).select("split", "label", "proba").write_csv(path)
        report("2,000 rows, no features", "diagnose", path, table=path)
        headway.diagnose(large_table(2000, 0))  # loads the libraries, for the timings in the library

        for real in (adult, letter):
            bench = Bench(real(options.data), seed=0)
            shifted = bench.altered(bench.dev, bench.varying[:3], shift=1.5)
            for fault, dev in (("sound", bench.dev), ("shifted", shifted)):
                bench.table(bench.sound, dev=dev).write_csv(path)
                report(f"{real.__name__}, 16,000 rows, {fault}", "diagnose", path, table=path)
            report("  with --report", "diagnose", path, "--report", path.with_suffix(".html"))
            for peer in ("skore", "deepchecks"):
                if (python := options.peers / peer / "bin" / "python").exists():
                    run = [python, Path(__file__).with_name("peers.py"), peer, path]
                    seconds, peak = measure(run, 1, less_training=True)
                    print(f"  {peer:42} {seconds:6.2f} s {peak:5.2f} GB", flush=True)

        for fault, shift in (("sound", 0.0), ("shifted", 1.0)):
            table = large_table(1_000_000, shift)
            table.write_csv(path)
            table.write_parquet(path.with_suffix(".parquet"))
            for file in (path, path.with_suffix(".parquet")):
                report(f"1,000,000 rows by 20, {fault}, {file.suffix}", "diagnose", file, table=file)


if __name__ == "__main__":
    main()
