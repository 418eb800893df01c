"""What people say about rows. Marks are only ever added, so each can be taken back."""

from collections.abc import Sequence
from typing import NamedTuple

from headway.store.database import Database
from headway.store.records import now

TAG, NOTE, SEEN = "tag", "note", "seen"
VERDICT = "verdict"  # the true label, as found in an audit; it changes no label
CHECKED, CORRECTION = "checked", "correction"
RELABELLED = "relabelled"  # a label that changed in the user's own file


class Mark(NamedTuple):
    kind: str
    row: int
    value: str | None  # None takes an earlier mark away
    name: str = ""  # of a tag


class Marks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, origin: str, marks: Sequence[Mark]) -> int:
        """Add marks as one action, and return its id."""
        if not marks:
            return 0
        with self._database.writing():
            action = self._database.insert("INSERT INTO actions VALUES (NULL, ?, ?, 0)", origin, now())
            rows = [(action, mark.kind, int(mark.row), mark.name, mark.value) for mark in marks]
            self._database.insert_all("INSERT INTO marks VALUES (NULL, ?, ?, ?, ?, ?)", rows)
        return action

    def take_back(self, actions: Sequence[int]) -> None:
        self._database.insert_all("UPDATE actions SET undone = 1 WHERE id = ?", [(action,) for action in actions])

    def values(self, kind: str) -> dict[int, str]:
        return {row: value for (row, _), value in self._current(kind).items() if value is not None}

    def tags(self) -> dict[str, set[int]]:
        """Return the rows of each tag, in the order in which the tags were first used."""
        found: dict[str, set[int]] = {}
        for (row, name), value in self._current(TAG).items():
            found.setdefault(name, set()).update([] if value is None else [row])
        return found

    def undo(self, origins: Sequence[str]) -> tuple[str, int] | None:
        """Take back the latest action from one of these origins. Return its origin and its row."""
        with self._database.writing():
            found = self._database.query(
                f"SELECT id, origin FROM actions WHERE NOT undone AND origin IN ({', '.join('?' * len(origins))}) "
                "ORDER BY id DESC LIMIT 1",
                *origins,
            )
            if not found:
                return None
            self.take_back([found[0][0]])
            return found[0][1], self._database.query("SELECT row FROM marks WHERE action = ?", found[0][0])[0][0]

    def labels_version(self) -> list[int]:
        """Changes whenever a label does."""
        statement = f"SELECT COUNT(*), TOTAL(marks.id) {_STANDING} kind IN (?, ?)"
        return list(self._database.query(statement, CORRECTION, RELABELLED)[0])

    def _current(self, kind: str) -> dict[tuple[int, str], str | None]:
        rows = self._database.query(f"SELECT row, name, value {_STANDING} kind = ? ORDER BY marks.id", kind)
        return {(row, name): value for row, name, value in rows}


_STANDING = "FROM marks JOIN actions ON actions.id = marks.action WHERE NOT undone AND"
