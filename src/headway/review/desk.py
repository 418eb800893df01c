"""The three queues, and what can be done to their rows. Rows are known by their numbers in the project."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from headway.data.arrays import Integers
from headway.data.dataset import Dataset, positions
from headway.data.errors import InputError
from headway.data.limits import LONGEST_NOTE, LONGEST_TAG
from headway.data.media import is_media
from headway.data.rows import Rows
from headway.data.sentences import Sentences
from headway.diagnosis.labels.audit import Audit
from headway.diagnosis.sampling import draw
from headway.diagnosis.tags import TagCeiling, sample_errors
from headway.metrics.scorer import Scorer, UndefinedError
from headway.review.audit import audit_so_far, fixed_draw
from headway.store.marks import CHECKED, CORRECTION, NOTE, SEEN, TAG, VERDICT, Mark
from headway.store.store import Store

DONE = {"errors": SEEN, "audit": VERDICT, "correct": CHECKED}  # the mark that finishes a row of each queue


class Desk:
    """`dataset` has the labels of the user's files. `answers` is the run's, for dev and the audited split."""

    def __init__(
        self, store: Store, run: str, dataset: Dataset, scorer: Scorer, answers: Mapping[str, Rows], size: int
    ) -> None:
        self.store, self.run, self.scorer, self.task = store, run, scorer, scorer.task
        try:
            self.errors = sample_errors(scorer, answers["dev"], size)
        except UndefinedError as error:
            raise InputError(f"{run} cannot be scored: {error}.") from error
        self.audited = list(answers)[-1]
        self.sample = fixed_draw(store, scorer, self.audited, answers[self.audited])
        # No model has a say in which labels are corrected, and dev and test rows have the same chance.
        order = _shuffled(dataset.rows.with_features(()).take(dataset.marking("dev") | dataset.marking("test")))
        self.queues = {
            "errors": self.errors.sample.rows.tolist(),
            "audit": self._with_more(self.sample.rows, VERDICT, size),
            "correct": self._with_more(order, CHECKED, size),
        }
        shown = np.unique([row for queue in self.queues.values() for row in queue])
        self.dataset = dataset.take(positions(shown, dataset.numbers))
        self.all_rows, self.dev = dataset.rows, answers["dev"]  # for the sentences around tokens
        self.wrong = _among(answers["dev"], self.errors.sample.rows)
        self._sampled = _among(answers[self.audited], self.sample.rows)

    def _with_more(self, order: Integers, kind: str, size: int) -> list[int]:
        """A queue that was finished goes on with as many rows again."""
        done = int(np.isin(order, list(self.store.marks.values(kind))).sum())
        return order[: (done // size + 1) * size].tolist()

    def done(self, queue: str) -> set[int]:
        return set(self.store.marks.values(DONE[queue])).intersection(self.queues[queue])

    def ceilings(self) -> list[TagCeiling]:
        return self.errors.ceilings(self.store.marks.tags(), self.done("errors"))

    def audit(self) -> Audit | None:
        labels = self._sampled.labels.copy()
        corrections = self.store.marks.values(CORRECTION)
        for place, row in enumerate(self.sample.rows.tolist()):
            if row in corrections:
                labels[place] = self.task.read_label(corrections[row])
        return audit_so_far(self.store, self.scorer, self.audited, self.sample, replace(self._sampled, labels=labels))

    def given_label(self, row: int) -> str:
        place = positions(np.array([row]), self.dataset.numbers)
        return str(self.task.written(self.dataset.rows.labels[place])[0])

    def files(self, row: int) -> list[pl.Series]:
        """The row's cell in each column of images or sounds. A row that is in no queue has none."""
        place = positions(np.array([row]), self.dataset.numbers)
        return [cells.gather(place) for cells in self.dataset.rows.features if is_media(cells) and place[0] >= 0]

    def act(self, queue: str, row: int, action: str, value: str) -> None:
        if row not in self.queues[queue]:
            raise InputError("That row is not in this queue.")
        marks = self.store.marks
        with self.store.database.writing():
            if queue != "errors" and action == "label":
                marks.add(queue, self._judged(queue, row, value))
            elif queue == "errors" and action in ("tag", "note", "seen"):
                seen = [] if row in marks.values(SEEN) else [Mark(SEEN, row, "")]
                marks.add(queue, [*self._remarked(row, action, value), *seen])
            else:
                raise InputError("That cannot be done in this queue.")

    def _remarked(self, row: int, action: str, value: str) -> list[Mark]:
        if action == "note":
            note = checked_note(value)
            return [] if note == self.store.marks.values(NOTE).get(row) else [Mark(NOTE, row, note)]
        if action == "tag":
            tags = self.store.marks.tags()
            name = tag_named(value, tags)
            return [Mark(TAG, row, None if row in tags.get(name, ()) else "", name)]
        return []

    def _judged(self, queue: str, row: int, value: str) -> list[Mark]:
        label = str(self.task.written(self.task.read_label(value)[None])[0])
        if queue == "audit":
            return [Mark(VERDICT, row, label)]
        return [Mark(CHECKED, row, ""), Mark(CORRECTION, row, None if label == self.given_label(row) else label)]


def tag_named(text: str, known: Mapping[str, object]) -> str:
    """Return the tag that is meant: one in use, whatever its case, or a new one."""
    name = " ".join(text.split())
    if not 0 < len(name) <= LONGEST_TAG or ";" in name or not name.isprintable():
        raise InputError(f"A tag has 1 to {LONGEST_TAG} characters, and no semicolon.")
    return next((tag for tag in known if tag.casefold() == name.casefold()), name)


def checked_note(text: str) -> str | None:
    if len(text) > LONGEST_NOTE:
        raise InputError(f"A note has at most {LONGEST_NOTE:,} characters.")
    return text.strip().encode(errors="replace").decode() or None


def _shuffled(rows: Rows) -> Integers:
    """Return the rows' numbers. Tokens come by the sentence, so that a span is corrected whole."""
    assert rows.origin is not None
    if rows.chain is None:
        return draw(rows.origin, np.ones(len(rows)), len(rows), salt=3).rows
    sentences = Sentences.of(rows.chain)
    firsts = replace(rows.take(sentences.firsts), chain=None)
    return rows.origin[sentences.rows_of(positions(_shuffled(firsts), rows.origin[sentences.firsts]))]


def _among(rows: Rows, numbers: Integers) -> Rows:
    assert rows.origin is not None
    return rows.with_features(()).take(positions(numbers, rows.origin))
