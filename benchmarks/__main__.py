"""Run every benchmark, or those named, one after another, and keep what each prints."""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

_DEEP = ("torch", "transformers")


@dataclass(frozen=True)
class Benchmark:
    reads_data: bool = True
    modules: tuple[str, ...] = ()  # that it cannot run without
    peers: tuple[str, ...] = ()  # in environments of their own; it runs without them, unless `needs_first`
    needs_first: bool = False
    one_thread: bool = False


BENCHMARKS = {
    "features": Benchmark(reads_data=False),
    "tenfold": Benchmark(reads_data=False),
    "scale": Benchmark(reads_data=False),
    "speed": Benchmark(peers=("skore", "deepchecks")),
    "projects": Benchmark(),
    "verdicts": Benchmark(),
    "coverage": Benchmark(reads_data=False),
    "slices": Benchmark(peers=("pysubgroup",)),
    "label_errors": Benchmark(modules=("cleanlab",)),
    "consensus": Benchmark(modules=("crowdkit",)),
    "curves": Benchmark(),
    "improve": Benchmark(peers=("flaml", "autogluon"), needs_first=True),
    "remedies": Benchmark(),
    "svm": Benchmark(modules=("sklearnex", "liblinear")),
    "structured.taggers": Benchmark(modules=("sklearn_crfsuite",), one_thread=True),
    "structured.hidden": Benchmark(reads_data=False, modules=("hmmlearn",), one_thread=True),
    "structured.shapes": Benchmark(one_thread=True),
    "structured.scale": Benchmark(one_thread=True),
    "tagging": Benchmark(modules=("sklearn_crfsuite", "seqeval")),
    "networks": Benchmark(modules=("torch", "skorch")),
    "transfer.networks": Benchmark(modules=_DEEP, one_thread=True),
    "transfer.adaptation": Benchmark(modules=("torch", "skada"), one_thread=True),
    "transfer.zero_shot": Benchmark(modules=_DEEP, one_thread=True),
    "embedding": Benchmark(modules=_DEEP),
    "fine_tune": Benchmark(modules=_DEEP),
    "few_rows": Benchmark(modules=_DEEP),
    "synthesis": Benchmark(modules=_DEEP),
    "media_verdicts": Benchmark(modules=_DEEP),
}


def run(name: str, data: Path, peers: Path, out: Path) -> str:
    """Return how it went, beginning with `done`, `skipped` or `failed`."""
    benchmark = BENCHMARKS[name]
    absent = [peer for peer in benchmark.peers if not (peers / peer / "bin" / "python").exists()]
    lacking = [module for module in benchmark.modules if find_spec(module) is None]
    lacking += [peer for peer in benchmark.peers[:1] if benchmark.needs_first and peer in absent]
    wants = [f"{', '.join(lacking)} (make peers)"] * bool(lacking)
    wants += [f"the data in {data} (--data)"] * (benchmark.reads_data and not data.is_dir())
    if wants:
        return f"skipped for want of {' and '.join(wants)}"
    command = [sys.executable, "-u", "-m", f"benchmarks.{name}"]
    command += ["--data", str(data)] * benchmark.reads_data + ["--peers", str(peers)] * bool(benchmark.peers)
    environment = os.environ | ({"OMP_NUM_THREADS": "1"} if benchmark.one_thread else {})
    out.mkdir(parents=True, exist_ok=True)
    start, figures, log = time.perf_counter(), out / f"{name}.txt", out / f"{name}.log"
    with figures.open("w") as printed, log.open("w") as errors:
        if subprocess.run(command, env=environment, stdout=printed, stderr=errors).returncode:
            return f"failed: see {log}"
    without = f", without {' and '.join(absent)}" if absent else ""
    return f"done in {time.perf_counter() - start:.0f} s{without}: {figures}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--peers", type=Path, default=Path(".peers"))
    parser.add_argument("--out", type=Path, default=Path("benchmark-results"), help="the folder for what they print")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"{unknown[0]} is no benchmark. Choose from {', '.join(BENCHMARKS)}.")
    outcomes = []
    for name in options.names or BENCHMARKS:
        print(f"{name:20}", end="", flush=True)
        outcomes.append(run(name, options.data, options.peers, options.out))
        print(outcomes[-1], flush=True)
    sys.exit(any(outcome.startswith("failed") for outcome in outcomes))


if __name__ == "__main__":
    main()
