"""A review in progress."""

import os
from contextlib import ExitStack
from typing import Any, Self

from headway.api.output import check_table_output, write_table
from headway.api.projects.diagnosing import UNSEALED, answers_of
from headway.api.projects.home import Home
from headway.api.projects.ranking import about, chosen_run
from headway.api.results import ReviewSummary
from headway.data.errors import InputError, counted
from headway.data.splits import SPLITS
from headway.review import exchange
from headway.review.desk import Desk
from headway.store.marks import CHECKED, CORRECTION, Mark
lazy from headway.review.server import Server


class Review:
    """The queues of one run. `serve` opens them as a page, and the other methods work on them without it."""

    def __init__(self, home: Home, run: str | None, size: int, audit: str) -> None:
        if not 1 <= size <= 2000 or audit not in ("dev", "train"):
            raise InputError("A review takes 1 to 2,000 rows a queue, and audits dev or train.")
        self._server: Server | None = None
        with ExitStack() as stack:
            self._work = work = stack.enter_context(home.opened())
            self._run = chosen_run(work, run)
            table = work.tables[self._run.table]
            dataset = work.dataset(table, UNSEALED if audit == "train" else ["dev"])
            answers = {"dev": work.answered(self._run, dataset.rows.take(dataset.marking("dev")), "dev")}
            if audit == "train":
                if (seen := answers_of(work, self._run, dataset).get("train")) is None:
                    raise InputError(f"{self._run.name} has no predictions for train, which its audit needs.")
                answers["train"] = seen
            given = work.stored(table, {"dev", "test", audit})
            self._desk = Desk(work.store, self._run.name, given, work.scorer(answers["dev"]), answers, size)
            self._closing = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def serve(self, port: int = 0) -> str:
        """Start the page on 127.0.0.1, in the background. Return its address, which holds the launch token."""
        if self._server is None:
            self._server = self._closing.enter_context(Server(self._desk, port))
        return self._server.url

    def summary(self) -> ReviewSummary:
        """Each tag's ceiling, the measured share of wrong labels, and the corrections so far."""
        desk, marks = self._desk, self._work.store.marks
        return ReviewSummary(
            *about(desk.scorer.metric, self._work), self._run.name, desk.errors.sample.population,
            len(desk.done("errors")), tuple(sorted(desk.ceilings(), key=lambda tag: -tag.ceiling)), desk.audit(),
            len(marks.values(CHECKED)), len(marks.values(CORRECTION)),
        )  # fmt: skip

    def export(self, out: str | os.PathLike[str]) -> None:
        """Write the queue of errors, and every row with a tag, a note or a correction."""
        path = check_table_output(out, "correction")
        write_table(exchange.exported(self._desk, self._work.stored(self._work.tables[self._run.table], SPLITS)), path)

    def load(self, source: Any, encoding: str | None = None) -> None:
        """Import tags, notes and corrections: all of them, or none if a row is bad."""
        dataset = self._work.stored(self._work.tables[self._run.table], SPLITS)
        self._work.notes += exchange.take_in(self._work.store.marks, dataset, source, encoding)

    def revert(self) -> None:
        """Take every correction back."""
        marks = self._work.store.marks
        corrected = marks.values(CORRECTION)
        marks.add("revert", [Mark(kind, row, None) for row in corrected for kind in (CORRECTION, CHECKED)])
        self._work.note(f"Took back {counted(len(corrected), 'correction')}.")

    def close(self) -> None:
        self._closing.close()
