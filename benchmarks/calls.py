"""Each feature as a command and as a call of the library, and timing one of them on a generated input."""

import json
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import headway
from benchmarks.projects import COMMAND
from benchmarks.shapes import Shape, Table, Texts, tables_of
from benchmarks.speed import measure

BUDGET = 5  # seconds, for improve
# What a program that has used Headway once has loaded.
_LOADED = [
    "benchmarks.calls", "lightgbm", "matplotlib.figure", "scipy.optimize", "headway.views.html", "headway.views.charts",
    *(f"headway.api.projects.{name}" for name in ("starting", "improving", "comparing", "growth", "reviewing")),
]  # fmt: skip


@dataclass(frozen=True)
class Feature:
    command: str | None  # FILE stands for the table, and OUT for a file of the same format
    call: Callable[[Any, Any], Any]  # of the project, and the table as a frame
    table: str | None = None
    after: str | None = None  # the feature whose project it starts from
    prepare: Callable[[pl.DataFrame], Any] = lambda frame: frame  # outside the timing
    tables_only: bool = False


def _review(project: Any, _: None) -> None:
    with project.review("ours") as review:
        review.summary()


def _outputs(predictions: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    proba = predictions.select(pl.selectors.starts_with("proba_")).to_numpy(order="c")
    return predictions["label"].str.slice(1).cast(int).to_numpy(), proba


def _losses(predictions: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    labels, proba = _outputs(predictions)
    return predictions.select(pl.selectors.starts_with("x")), labels != proba.argmax(axis=1)


FEATURES = {
    "diagnose": Feature("diagnose FILE", lambda _, table: headway.diagnose(table), "predictions"),
    "report": Feature(
        "diagnose FILE --report report.html", lambda _, table: headway.diagnose(table).to_html(), "predictions"
    ),
    "split": Feature("split FILE --label label --out OUT", lambda _, table: headway.split(table, "label"), "unsplit"),
    "fit": Feature(
        "fit FILE --label label --name ours",
        lambda project, table: project.fit(table, "label", name="ours", backbone="none" if "text" in table else None),
        "data",
    ),
    "add": Feature("add FILE --name theirs", lambda project, table: project.add(table, "theirs"), "predictions", "fit"),
    "improve": Feature(f"improve --budget {BUDGET}", lambda project, _: project.improve(BUDGET), after="fit"),
    "runs": Feature("runs", lambda project, _: project.runs(), after="add"),
    "compare": Feature("compare ours theirs", lambda project, _: project.compare("ours", "theirs"), after="add"),
    "curve": Feature("curve", lambda project, _: project.curve(), after="fit"),
    "review": Feature("review --summary", _review, after="fit"),
    "test": Feature("test", lambda project, _: project.test(), after="fit"),
    "predict": Feature("predict FILE --out OUT", lambda project, table: project.predict(table), "new", "fit"),
    "find_slices": Feature(None, lambda _, given: headway.find_slices(*given), "predictions", None, _losses, True),
    "find_label_errors": Feature(
        None,
        lambda _, given: headway.find_label_errors(*given, range(given[1].shape[1])),
        "predictions",
        None,
        _outputs,
        True,
    ),
}


@dataclass(frozen=True)
class Timer:
    """`folder` keeps the inputs, the projects and `results.json`. What that holds is not measured again."""

    folder: Path
    cap: float
    format: str

    def result(self, shape: Shape, name: str, way: str, is_wanted: bool = True) -> dict[str, Any] | None:
        """`way` is `command`, `library`, or `first` for the command with empty caches. None if it does not apply."""
        feature, path = FEATURES[name], self.folder / "results.json"
        if (way != "library" and not feature.command) or (feature.tables_only and not isinstance(shape, Table)):
            return None
        results = json.loads(path.read_text()) if path.exists() else {}
        if (key := f"{self._home(shape).name} {name} {way}") not in results and is_wanted:
            try:
                found = self._measured(shape, name, way)
            except TimeoutError, multiprocessing.TimeoutError:
                found = {"over": self.cap}
            print(key, found, file=sys.stderr, flush=True)
            results = (json.loads(path.read_text()) if path.exists() else {}) | {key: found}
            path.write_text(json.dumps(results, indent=1))
        return results.get(key)

    def _home(self, shape: Shape) -> Path:
        return self.folder / "-".join(map(str, [type(shape).__name__.lower(), *astuple(shape), self.format]))

    def _measured(self, shape: Shape, name: str, way: str) -> dict[str, Any]:
        feature, home = FEATURES[name], self._home(shape)
        if not (home / f"new.{self.format}").exists():
            home.mkdir(exist_ok=True)
            for table, frame in tables_of(shape).items():
                getattr(frame, f"write_{self.format}")(home / f"{table}.{self.format}")
        if feature.after and not (home / feature.after).exists():
            self.result(shape, feature.after, "command")
            if not (home / feature.after).exists():
                raise TimeoutError
        work, file = home / "work", home / f"{feature.table}.{self.format}" if feature.table else None
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(home / feature.after, work) if feature.after else work.mkdir()
        if way == "library":
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload(_LOADED)
            with context.Pool(1) as pool:
                return pool.apply_async(_called, (name, work, file)).get(self.cap)
        words = [{"FILE": file, "OUT": f"out.{self.format}"}.get(word, word) for word in feature.command.split()]
        words += ["--backbone", "none"] * (name == "fit" and isinstance(shape, Texts))  # those have their own benchmark
        caches = dict.fromkeys(["NUMBA_CACHE_DIR", "MPLCONFIGDIR"], str(work / "cache")) if way == "first" else {}
        with chdir(work):
            seconds, peak = measure([COMMAND, *words], 1, cap=self.cap, **caches)
        if way == "command" and any(other.after == name for other in FEATURES.values()):
            shutil.rmtree(home / name, ignore_errors=True)
            work.rename(home / name)
        return {"seconds": seconds, "peak": peak}


def _called(name: str, work: Path, file: Path | None) -> dict[str, Any]:
    feature = FEATURES[name]
    given = file and feature.prepare(pl.read_csv(file) if file.suffix == ".csv" else pl.read_parquet(file))
    start = time.perf_counter()
    answer = feature.call(headway.Project(work), given)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    found = (
        {"verdict": answer.verdict, "columns": answer.findings[0].columns[:3] if answer.findings else []}
        if name == "diagnose"
        else {}
    )
    return {"seconds": seconds, "peak": peak} | found


def timing_options(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES))
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    parser.add_argument("--cap", type=float, default=120, help="the seconds after which a measurement is given up")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs and results.json, which a later run adds to")
    return parser


@contextmanager
def timer_for(options: Any) -> Iterator[Timer]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        yield Timer(folder, options.cap, options.format)


def seconds_of(result: dict[str, Any] | None) -> str:
    if result is None or "over" in result:
        return "" if result is None else f"over {result['over']:g}"
    return f"{result['seconds']:.{2 if result['seconds'] < 1 else 1}f}"


def print_table(head: list[str], rows: list[list[str]]) -> None:
    lines = [f"| {' | '.join(cells)} |" for cells in (head, *rows)]
    print("", lines[0], "|---" * len(head) + "|", *lines[1:], sep="\n")
