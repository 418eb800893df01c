"""`headway.Project`."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import polars as pl

from headway.api import results
from headway.api.arguments import joined, several
from headway.api.output import check_table_output
from headway.api.projects.data_files import files_of
from headway.api.projects.home import Home
from headway.api.projects.ranking import chosen_run, rank
from headway.api.split import Split, split, written_out
from headway.data.errors import InputError
from headway.data.progress import unsaid
from headway.data.splits import SPLITS
from headway.store.consent import Consent
lazy from headway.api.projects.comparing import compare_runs
lazy from headway.api.projects.diagnosing import diagnose_run
lazy from headway.api.projects.exporting import export_runs
lazy from headway.api.projects.growth import curve_of
lazy from headway.api.projects.improving import improve
lazy from headway.api.projects.options import Wish, named_code
lazy from headway.api.projects.predicting import predict_rows
lazy from headway.api.projects.reviewing import Review
lazy from headway.api.projects.starting import add, fit
lazy from headway.api.projects.testing import final_check

PathLike = str | os.PathLike[str]
Names = str | Sequence[str]


class Project:
    """A folder that keeps an honest record of every try. Each method is the command of the same name.

    Args:
        folder: The first `fit` or `add` makes it a project.
        trust: Modules whose code the project may import.
        progress: Called with a few words as each step begins.

    Attributes:
        last_run: The run that the latest `predict` used.
        row_name: What that run answers, `row` or `token`.
    """

    def __init__(
        self, folder: PathLike = ".", *, trust: Names = (), progress: Callable[[str], None] | None = None
    ) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.last_run: str | None = None
        self.row_name = "row"
        self._home = Home(self.folder, Consent(self.folder, several(trust)), progress or unsaid)

    @property
    def notes(self) -> list[str]:
        """What the latest call chose or noticed."""
        return self._home.notes

    def __repr__(self) -> str:
        return f"Project({str(self.folder)!r})"

    def split(self, data: Any = None, label: Names | None = None, out: PathLike | None = None, **options: Any) -> Split:
        """With `data`, the same as `headway.split`. Without, the project's rows and splits, to train elsewhere."""
        if data is not None:
            return split(data, label, out, **options)
        if label or any(options.values()):
            raise InputError("With no data, split only writes out the project's own. Give the data with these options.")
        with self._home.opened() as work:
            if (number := work.store.fact("data")) is None:
                raise InputError("This project has only added runs, and no data of its own. Give the data to split.")
            dataset = work.corrected(work.tables[number], SPLITS)
            inputs = [path for _, path in files_of(work.settings.data, self.folder)]
            return written_out(dataset, None if out is None else check_table_output(out, "split", inputs))

    def fit(
        self, data: Any = None, label: Names | None = None, *, model: Any = None,
        settings: Mapping[str, Any] | None = None, name: str | None = None, seed: int | None = None,
        run: str | None = None, metric: Any = None, human: float | str | None = None,
        human_target: float | str | None = None, positive: object = None, target: str | None = None,
        group: str | None = None, time: str | None = None, stratify: Names = (), test: bool | None = None,
        id: str | None = None, weight: str | None = None, ignore: Names | None = None, task: str | None = None,
        encoding: str | None = None, backbone: Any = None, augment: Names | None = None, unlabelled: Any = None,
        noise: Any = None, classes: Any = None,
    ) -> results.RunDiagnosis:  # fmt: skip
        """Train a system, record it as a run, and diagnose it.

        Args:
            data: A path or a frame, several, or a mapping from split to one. By default, the project's.
            model: A built-in's name, `module:factory`, a function that makes an estimator, or an estimator.
            settings: The model's own, such as `{"num_leaves": 63}`.
            run: Start from this run's recipe.
            backbone: `auto`, `none`, a name on Hugging Face or a folder; or a mapping from column to one.
            augment: Changes to make in copies of the training rows, each `KIND` or `KIND=STRENGTH`.
            unlabelled: A path or a frame of more rows like dev's, which need no labels.
            noise: Recordings of background noise: a folder, a table of paths, or files.
            classes: What each class means: a mapping, or a table of two columns.

        The rest are as for `headway.split` and `headway.diagnose`, and are remembered in `headway.toml`.
        """
        reading = {
            "label": joined(label), "id": id, "group": group, "weight": weight, "task": task, "encoding": encoding,
            "ignore": None if ignore is None else several(ignore), "target": target, "time": time,
            "stratify": several(stratify) or None, "test": test,
        }  # fmt: skip
        scoring = self._scoring(metric, human, human_target, positive)
        aids = {"backbone": backbone, "unlabelled": unlabelled, "noise": noise, "classes": classes}
        changes, said = None if augment is None else several(augment), [k for k, v in aids.items() if v is not None]
        wish = Wish(self._named(model), settings or {}, seed, run, changes, said)
        return fit(self._home, data, reading, scoring, aids, wish, name)

    def add(
        self, predictions: Any, name: str | None = None, *, latency_ms: float | None = None,
        size_mb: float | None = None, new_dev: bool = False, metric: Any = None, human: float | str | None = None,
        human_target: float | str | None = None, positive: object = None, label: str | None = None,
        prediction: str | None = None, id: str | None = None, group: str | None = None, weight: str | None = None,
        ignore: Names | None = None, task: str | None = None, encoding: str | None = None,
    ) -> results.RunDiagnosis:  # fmt: skip
        """Record the predictions of a model trained elsewhere, seal their test rows, and diagnose the rest.

        Args:
            predictions: What `headway.diagnose` takes.
            latency_ms, size_mb: The model's own figures, for the project's limits.
            new_dev: Rank the project on this table's dev rows from now on.
        """
        reading = {
            "label": label, "prediction": prediction, "id": id, "group": group, "weight": weight, "task": task,
            "ignore": None if ignore is None else several(ignore), "encoding": encoding,
        }  # fmt: skip
        scoring, figures = (
            self._scoring(metric, human, human_target, positive),
            {"latency_ms": latency_ms, "size_mb": size_mb},
        )
        return add(self._home, predictions, reading, scoring, figures, name, new_dev)

    def diagnose(
        self, run: str | None = None, *, suspects: bool = False, backbone: str | list[str] | None = None, **scoring: Any
    ) -> results.RunDiagnosis:
        """Diagnose a run, by default the best.

        `backbone`, `metric`, `human`, `human_target` and `min_cost` hold for this call.
        """
        given = {name: value for name, value in scoring.items() if value is not None}
        given |= {"metric": self._named(given["metric"])} if "metric" in given else {}
        with self._home.opened() as work:
            chosen = chosen_run(work, run)
            work.settings = replace(work.settings, **given)
            work.reload()
            diagnosis = diagnose_run(work, chosen, suspects, backbone)
            return results.RunDiagnosis(**vars(diagnosis), run=chosen.name, about=tuple(work.notes))

    def improve(
        self, budget: float = 60, *, run: str | None = None, cluster: str | None = None, keep_model: bool = False,
        unlabelled: Any = None, noise: Any = None, began: float | None = None,
    ) -> results.Improvement:  # fmt: skip
        """Turn the knobs of the dearest cause one at a time, and keep what dev confirms.

        Args:
            budget: The most seconds to take.
            run: The run to start from. By default, the best that has a model.
            cluster: The address of a Dask scheduler, or `local`.
            keep_model: Try no other family of model.
            unlabelled, noise: As for `fit`, and remembered likewise.
            began: When the budget started, by `time.monotonic`. By default, now.
        """
        began = monotonic() if began is None else began
        if not 0 < budget < float("inf"):
            raise InputError("The budget must be a number of seconds above 0.")
        with self._home.opened() as work:
            aids = {"unlabelled": unlabelled, "noise": noise}
            return results.Improvement(**vars(improve(work, run, budget, began, cluster, keep_model, aids)))

    def runs(self) -> results.Ranking:
        """Rank every run by today's metric, limits, weights and labels."""
        with self._home.opened() as work:
            return results.Ranking(**vars(rank(work)))

    def compare(self, first: str, second: str | None = None) -> results.Comparison:
        """Say what the second run gains over the first, on which rows and slices, and by which knobs.

        The second is by default the best run that has a model, or else the best of all.
        """
        with self._home.opened() as work:
            second = second or max(rank(work).runs, key=lambda run: run.has_model).name
            return results.Comparison(**vars(compare_runs(work, work.run_named(first), work.run_named(second))))

    def curve(self, run: str | None = None, *, cluster: str | None = None) -> results.RunCurve:
        """Train a run's recipe on growing parts of the data, and say what more would buy."""
        with self._home.opened() as work:
            return results.RunCurve(**vars(curve_of(work, chosen_run(work, run, "recipe"), cluster)))

    def test(self, run: str | None = None) -> results.FinalCheck:
        """Score a run on the sealed test rows. Every use is counted."""
        with self._home.opened() as work:
            return results.FinalCheck(**vars(final_check(work, chosen_run(work, run, "can_be_tested"))))

    def predict(
        self, data: Any, out: PathLike | None = None, *,
        run: str | None = None, encoding: str | None = None, cluster: str | None = None,
    ) -> pl.DataFrame:  # fmt: skip
        """Return the rows in order with a `prediction` column, and probabilities where there are any.

        A tagger takes a list of sentences too, each a list of words, and `out` may be CoNLL or CoNLL-U. `cluster`
        is a Dask scheduler's address, or `"local"`.
        """
        frames = list[pl.DataFrame]()
        self._predict(data, out, run, encoding, cluster, frames.append)
        return pl.concat(frames)

    def write_predictions(
        self, data: Any, out: PathLike, *,
        run: str | None = None, encoding: str | None = None, cluster: str | None = None,
    ) -> int:  # fmt: skip
        """As `predict`, but keep no rows, so that the table may be larger than memory. Return how many there were."""
        heights = list[int]()
        self._predict(data, out, run, encoding, cluster, lambda frame: heights.append(frame.height))
        return sum(heights)

    def _predict(
        self, data: Any, out: PathLike | None, run: str | None,
        encoding: str | None, cluster: str | None, keep: Callable[[pl.DataFrame], None],
    ) -> None:  # fmt: skip
        with self._home.opened() as work:
            chosen = chosen_run(work, run, "has_model")
            predict_rows(work, chosen, data, out, encoding, cluster, keep)
            self.last_run, self.row_name = chosen.name, chosen.task.row_name

    def review(self, run: str | None = None, *, size: int = 100, audit: str = "dev") -> Review:
        """Open a run's errors and the project's labels for review. Use it in a `with`, or close it when done.

        Args:
            size: The rows in each queue.
            audit: The split whose labels the second queue measures, `dev` or `train`.
        """
        return Review(self._home, run, size, audit)

    def export(self, mlflow: str, runs: Names = (), *, experiment: str | None = None) -> results.Export:
        """Copy runs to MLflow, or bring up to date those that are there.

        Args:
            mlflow: The address of a tracking server, or of a store such as `sqlite:///mlflow.db`.
            runs: By default, all.
            experiment: By default, the name of the project's folder.
        """
        with self._home.opened() as work:
            return results.Export(**vars(export_runs(work, mlflow, several(runs), experiment or self.folder.name)))

    def _named(self, given: Any) -> str | None:
        return named_code(given, self._home.consent, self._home.code)

    def _scoring(self, metric: Any, human: Any, human_target: Any, positive: object) -> dict[str, Any]:
        positive = None if positive is None else str(positive)
        return {"metric": self._named(metric), "human": human, "human_target": human_target, "positive": positive}
