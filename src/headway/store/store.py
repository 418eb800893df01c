"""Tables and runs. Their records and files never change, and are read back against their checksums."""

import json
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from headway.data.dataset import Dataset, Layout, fingerprint
from headway.data.errors import InputError, shorten
from headway.data.rows import Rows
from headway.data.splits import SPLITS
from headway.data.streaming.mapping import OnThreads
from headway.data.tasks.catalogue import task_from, task_record
from headway.data.writing import cannot_write
from headway.store import columns, shelf
from headway.store.database import Database
from headway.store.marks import Marks
from headway.store.places import as_stored, as_used
from headway.store.records import Run, StoredTable, now
from headway.systems.recipe import Recipe

FOLDER = ".headway"
_ROWS, _MODEL = "rows.parquet", "model.safetensors"
_CHECKSUMS, _RECORD = "checksums of ", "record"  # a fact for each folder, with one for each file and for its record
_SEAL = "seal of "  # a fact for each fact, with its checksum
_MISSHAPEN = (ValueError, TypeError, LookupError, AttributeError, RecursionError, OSError)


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
        """A seal that is older than its fact is not that fact's: an earlier Headway writes none."""
        found = self.database.query(
            "SELECT value, (SELECT value FROM facts WHERE name = ? AND rowid > own.rowid) FROM facts AS own "
            "WHERE name = ?", _SEAL + name, name,
        )  # fmt: skip
        with _or_damaged(self.database.path):
            for text, seal in found:
                if seal not in (None, str(zlib.crc32(text.encode()))):
                    raise shelf.damaged(self.database.path)
                return json.loads(text)
        return None

    def set_fact(self, name: str, value: Any) -> None:
        text = json.dumps(value)
        rows = [(name, text), (_SEAL + name, str(zlib.crc32(text.encode())))]
        self.database.insert_all("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)

    def tables(self) -> dict[int, StoredTable]:
        found = {}
        with _or_damaged(self.database.path):
            for number, digest, record in self._records("table", "digest"):
                layout = Layout(**record["layout"] | {"notes": tuple(record["layout"]["notes"])})
                task = task_from(record["task"])
                found[number] = StoredTable(
                    number, digest, task, layout, record["sizes"], record["dev_rows"], tuple(record["absent"])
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
            files, text = {_ROWS: columns.dataset_bytes(dataset, self.folder.parent)}, json.dumps(record)
            with shelf.draft(self.folder, files) as draft:
                number = self.database.insert("INSERT INTO tables VALUES (NULL, ?, ?)", digest, text)
                self._publish(draft, f"table-{number}", text, files)
        return number

    def dataset(self, table: StoredTable, splits: Collection[str]) -> Dataset:
        codes = [SPLITS.index(split) for split in splits]

        def parse(data: bytes) -> Dataset:
            return columns.read_dataset(data, self.folder.parent, table.task, table.layout, codes, "dev" in splits)

        return self._read(f"table-{table.id}", _ROWS, parse)

    def runs(self) -> list[Run]:
        """Oldest first."""
        found = []
        with _or_damaged(self.database.path):
            for number, name, record in self._records("run", "name"):
                record["recipe"] = record["recipe"] and as_used(Recipe.from_dict(record["recipe"]), self.folder.parent)
                record |= {"task": task_from(record["task"]), "outputs": tuple(record["outputs"])}
                found.append(Run(**record, name=name, id=number))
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
        files, text = files | ({_MODEL: model} if model else {}), json.dumps(record)
        with shelf.draft(self.folder, files) as draft, self.database.writing():
            name, number = run.name, 1
            while self._is_taken(name):
                name = f"{run.name}-{(number := number + 1)}"
            number = self.database.insert("INSERT INTO runs VALUES (NULL, ?, ?)", name, text)
            self._publish(draft, f"run-{number}", text, files)
        return replace(run, name=name, id=number)

    def outputs(self, run: Run, split: str) -> Rows:
        return self._read(f"run-{run.id}", f"{SPLITS[SPLITS.index(split)]}.parquet", columns.read_outputs)

    def dev_outputs(self, runs: Sequence[Run], batch: int) -> Iterator[Rows]:
        """Reading a run takes longer than scoring it, so a `batch` of them is read while the last one is in use."""
        batches = [runs[start : start + batch] for start in range(0, len(runs), batch)]
        files = ([self._read(f"run-{run.id}", "dev.parquet", bytes) for run in some] for some in batches)
        for some, outputs in zip(batches, OnThreads(1)(_outputs_if_sound, files), strict=True):
            yield from outputs or (self.outputs(run, "dev") for run in some)  # which names the damaged one

    def model(self, run: Run) -> bytes:
        return self._read(f"run-{run.id}", _MODEL, bytes)

    def scores(self) -> dict[int, tuple[str, Any]]:
        """Each with what it was worked out from. A damaged one is left out, and so is worked out again."""
        found = {}
        for run, sealed, text in self.database.query("SELECT run, yardstick, record FROM scores"):
            yardstick = str(sealed).rpartition(" ")[0]
            if sealed == _sealed(yardstick, str(text)):
                found[run] = yardstick, json.loads(text)
        return found

    def keep_scores(self, scores: Mapping[int, tuple[str, Any]]) -> None:
        """They can be worked out again, so a project that cannot be written to does without."""
        texts = {run: json.dumps(record) for run, (_, record) in scores.items()}
        rows = [(run, _sealed(scores[run][0], text), text) for run, text in texts.items()]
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

    def _publish(self, draft: Path, name: str, record: str, files: Mapping[str, bytes]) -> None:
        contents = {_RECORD: record.encode(), **files}
        self.set_fact(_CHECKSUMS + name, {part: zlib.crc32(data) for part, data in contents.items()})
        shelf.publish(draft, name)

    def _records(self, kind: str, title: str) -> Iterator[tuple[int, str, Any]]:
        """Yield the number, the title and the record of each table or run. Those of early projects have no checksum."""
        statement = (
            f"SELECT id, own.{title}, record, value FROM {kind}s AS own "
            f"LEFT JOIN facts ON facts.name = '{_CHECKSUMS}{kind}-' || id ORDER BY id"
        )
        for number, name, text, checksums in self.database.query(statement):
            if checksums and json.loads(checksums)[_RECORD] != zlib.crc32(text.encode()):
                raise shelf.damaged(self.database.path)
            yield int(number), name, json.loads(text)

    def _read[Read](self, folder: str, name: str, parse: Callable[[bytes], Read]) -> Read:
        path, checksums = self.folder / folder / name, self.fact(_CHECKSUMS + folder) or {}
        with _or_damaged(path):
            return parse(shelf.read_file(path, checksums.get(name)))


def _outputs_if_sound(files: Sequence[bytes]) -> list[Rows] | None:
    with suppress(*_MISSHAPEN, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return columns.read_all_outputs(files)
    return None


def _sealed(yardstick: str, record: str) -> str:
    return f"{yardstick} {zlib.crc32(record.encode())}"


@contextmanager
def _or_damaged(path: Path) -> Iterator[None]:
    """What Headway wrote can fail to be read back only if something else has changed it."""
    try:
        yield
    except InputError:
        raise
    except (*_MISSHAPEN, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise shelf.damaged(path) from error
