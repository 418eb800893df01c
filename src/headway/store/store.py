"""Tables and runs. Files are whole and on disk before the database names them, and never change afterwards."""

import json
import os
import secrets
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from headway.data.dataset import Dataset, Layout, fingerprint
from headway.data.errors import InputError, shorten
from headway.data.rows import Rows
from headway.data.splits import SPLITS
from headway.data.tasks.catalogue import task_from, task_record
from headway.data.writing import cannot_write, write_whole
from headway.store import columns
from headway.store.database import Database
from headway.store.marks import Marks
from headway.store.places import as_stored, as_used
from headway.store.records import Run, StoredTable, now
from headway.systems.recipe import Recipe

FOLDER = ".headway"
_ABANDONED = 24 * 3600  # seconds after which a draft belongs to no running command


def is_project(folder: Path) -> bool:
    return (folder / FOLDER / "project.sqlite").is_file()


class Store:
    def __init__(self, project: Path) -> None:
        self.folder = project / FOLDER
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise cannot_write(self.folder, error) from error
        self.database = Database(self.folder)
        self.marks = Marks(self.database)

    def fact(self, name: str) -> Any:
        found = self.database.query("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(found[0][0]) if found else None

    def set_fact(self, name: str, value: Any) -> None:
        self.database.insert("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def tables(self) -> dict[int, StoredTable]:
        found = {}
        for number, digest, text in self.database.query("SELECT id, digest, record FROM tables ORDER BY id"):
            record = json.loads(text)
            layout = Layout(**record["layout"] | {"notes": tuple(record["layout"]["notes"])})
            task = task_from(record["task"])
            found[number] = StoredTable(
                int(number), digest, task, layout, record["sizes"], record["dev_rows"], tuple(record["absent"])
            )
        return found

    def save_table(self, dataset: Dataset) -> int:
        """Return its id, which is an earlier table's if that holds the same."""
        digest, sizes = dataset.digest(), {split: int(dataset.marking(split).sum()) for split in SPLITS}
        dev_rows = fingerprint(dataset.numbers[dataset.marking("dev")])
        counts = dataset.task.presence(dataset.rows.labels)
        record = {
            "task": task_record(dataset.task),
            "layout": asdict(dataset.layout),
            "sizes": sizes,
            "dev_rows": dev_rows,
            "absent": [name for name in dataset.task.class_names if not counts[name]],
        }
        with self.database.writing():
            if found := self.database.query("SELECT id FROM tables WHERE digest = ?", digest):
                return int(found[0][0])
            with self._draft({"rows.parquet": columns.dataset_bytes(dataset, self.folder.parent)}) as draft:
                number = self.database.insert("INSERT INTO tables VALUES (NULL, ?, ?)", digest, json.dumps(record))
                self._publish(draft, f"table-{number}")
        return number

    def dataset(self, table: StoredTable, splits: Collection[str]) -> Dataset:
        path, codes = self.folder / f"table-{table.id}" / "rows.parquet", [SPLITS.index(split) for split in splits]
        return columns.read_dataset(path, self.folder.parent, table.task, table.layout, codes, in_folds="dev" in splits)

    def runs(self) -> list[Run]:
        """Oldest first."""
        found = []
        for number, name, text in self.database.query("SELECT id, name, record FROM runs ORDER BY id"):
            record = json.loads(text)
            record["recipe"] = record["recipe"] and as_used(Recipe.from_dict(record["recipe"]), self.folder.parent)
            record |= {"task": task_from(record["task"]), "outputs": tuple(record["outputs"])}
            found.append(Run(**record, name=name, id=int(number)))
        return found

    def count_runs(self) -> int:
        return int(self.database.query("SELECT COUNT(*) FROM runs")[0][0])

    def check_name(self, name: str) -> None:
        if not 0 < len(name.strip()) == len(name) <= 100 or not name.isprintable():
            raise InputError("A run's name must be 1 to 100 printable characters, with no spaces around them.")
        if self._is_taken(name):
            raise InputError(f'There is a run called "{shorten(name)}" already. Give this one another --name.')

    def save_run(self, run: Run, outputs: Mapping[str, Rows], model: bytes | None = None) -> Run:
        """If the name has been taken, a number is added to it."""
        files = {
            f"{split}.parquet": columns.output_bytes(rows, coarse=split == "train") for split, rows in outputs.items()
        }
        run = replace(run, outputs=tuple(outputs), has_model=model is not None)
        record = {name: value for name, value in vars(run).items() if name not in ("id", "name")}
        recipe = run.recipe and as_stored(run.recipe, self.folder.parent).to_dict()
        record |= {"task": task_record(run.task), "recipe": recipe}
        with self._draft(files | ({"model.safetensors": model} if model else {})) as draft, self.database.writing():
            name, number = run.name, 1
            while self._is_taken(name):
                name = f"{run.name}-{(number := number + 1)}"
            number = self.database.insert("INSERT INTO runs VALUES (NULL, ?, ?)", name, json.dumps(record))
            self._publish(draft, f"run-{number}")
        return replace(run, name=name, id=number)

    def outputs(self, run: Run, split: str) -> Rows:
        return columns.read_outputs(self.folder / f"run-{run.id}" / f"{SPLITS[SPLITS.index(split)]}.parquet")

    def model(self, run: Run) -> bytes:
        return columns.read_bytes(self.folder / f"run-{run.id}" / "model.safetensors")

    def scores(self) -> dict[int, tuple[str, Any]]:
        rows = self.database.query("SELECT run, yardstick, record FROM scores")
        return {run: (yardstick, json.loads(record)) for run, yardstick, record in rows}

    def keep_scores(self, scores: Mapping[int, tuple[str, Any]]) -> None:
        """They can be worked out again, so a project that cannot be written to does without."""
        rows = [(run, yardstick, json.dumps(record)) for run, (yardstick, record) in scores.items()]
        with suppress(InputError):
            self.database.insert_all("INSERT OR REPLACE INTO scores VALUES (?, ?, ?)", rows)

    def tested_runs(self) -> list[int]:
        """The run of each use of the test rows."""
        return [run for (run,) in self.database.query("SELECT run FROM tests ORDER BY id")]

    def count_test(self, run: Run) -> list[int]:
        with self.database.writing():
            self.database.insert("INSERT INTO tests VALUES (NULL, ?, ?)", run.id, now())
            return self.tested_runs()

    def _is_taken(self, name: str) -> bool:
        return bool(self.database.query("SELECT 1 FROM runs WHERE name = ?", name))

    @contextmanager
    def _draft(self, files: Mapping[str, bytes]) -> Iterator[Path]:
        draft = self.folder / f"draft-{secrets.token_hex(8)}"
        try:
            for old in self.folder.glob("draft-*"):
                with suppress(OSError):
                    if time.time() - old.stat().st_mtime > _ABANDONED:
                        shutil.rmtree(old)
            draft.mkdir()
            for name, data in files.items():
                write_whole(draft / name, data)
            _sync(draft)
            yield draft
        except OSError as error:
            raise cannot_write(self.folder, error) from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _publish(self, draft: Path, name: str) -> None:
        if (place := self.folder / name).exists():  # from a command that was killed before its commit
            place.rename(self.folder / f"draft-{secrets.token_hex(8)}")
        draft.rename(place)
        _sync(self.folder)


def _sync(folder: Path) -> None:
    """Put a folder's names on disk. Windows and some network drives neither allow nor need it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
