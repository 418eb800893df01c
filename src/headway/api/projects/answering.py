"""One piece of the rows, answered. It needs nothing of the project, so a worker can do it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import polars as pl

from headway.api.projects.new_rows import Misfit, features_of, matched
from headway.data.errors import InputError, listing
from headway.data.header import key
from headway.data.progress import Say
from headway.data.sentences import WORD
from headway.data.table import Table
from headway.data.tokens import Tokens
from headway.systems.features.embedded import embed_ahead
from headway.systems.system import System

Part = Callable[[], tuple[Table, Tokens | None]]  # reads some of the rows, wherever it is called


@dataclass(frozen=True)
class Answered:
    frame: pl.DataFrame | None  # the input's rows with the columns of answers; None if all were blank
    notes: Sequence[str]
    misfits: Sequence[Misfit] = ()


@dataclass(frozen=True)
class Answerer:
    system: System
    run: str
    absent: Collection[str]  # classes that only the project's other tables have
    say: Say

    def __call__(self, part: Part) -> Answered:
        (table, tokens), system = part(), self.system
        if table.frame.is_empty():
            return Answered(None, table.notes)
        words, chain = (tokens.words(table), tokens.chain) if tokens else ([], None)
        needed = [name for name in system.columns if not (words and name == WORD)]
        names = matched(needed, table, system.kinds, self.run)
        columns, misfits = features_of(table, names, system.kinds)
        features = pl.DataFrame([*words, *columns])
        try:
            embed_ahead(system.sources, features, self.say)
            answers = system.task.output_columns(system.answer_unlabelled(features, table.frame.height, chain))
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The model of {self.run} failed: {error}. Train it again: headway fit --run {self.run}."
            ) from error
        gone = {f"proba_{name}" for name in self.absent}
        answers = [cells for cells in answers if cells.name not in gone]
        frame = table.written([found for name, found in names.items() if system.kinds[name].startswith("number")])
        taken = {key(cells.name) for cells in answers}
        replaced = [name for name in frame.columns if key(name) in taken]
        notes = [f"The input's own {listing(replaced)} was replaced."] if replaced else []
        return Answered(frame.drop(replaced).with_columns(answers), (*table.notes, *notes), misfits)
