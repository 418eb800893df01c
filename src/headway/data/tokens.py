"""Finding the sentences and the words in a table whose rows are tokens."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from headway.data.answers.inference import task_of
from headway.data.arrays import Booleans, Integers
from headway.data.conll import ANNOTATIONS, DOCUMENT, POSITION, TAG_NAMES, WORD_NAMES
from headway.data.errors import InputError, listing
from headway.data.header import key
from headway.data.limits import LONGEST_SENTENCE
from headway.data.numbers import as_text
from headway.data.roles import LABELS, Choices, named_column, usual_column
from headway.data.sentences import WORD, chain_of
from headway.data.table import Table
from headway.data.tasks.tagging import Tagging

_SENTENCE = re.compile(r"sent(ence)?(_?(id|idx|index|no|nr|num|number|#))?")
_NO_FEATURE = re.compile(r"split|fold|id|document|position|column_\d+|prediction|proba_.+")
_MAY_BE_TOKENS = "Each row was taken alone. If the rows are the tokens of sentences, pass --task tagging."
_NO_INPUTS = dict.fromkeys((*ANNOTATIONS, "label"), "annotation") | dict.fromkeys((POSITION, DOCUMENT), "a place")


@dataclass(frozen=True)
class Tokens:
    sentence: str  # the columns
    word: str | None
    opens: Booleans  # marks the first token of each sentence

    @property
    def chain(self) -> Integers:
        return chain_of(self.opens)

    @property
    def index(self) -> Integers:
        """Each row's sentence."""
        return self.opens.cumsum() - 1

    def words(self, table: Table) -> list[pl.Series]:
        """The feature that holds them, if the table has any."""
        return [as_text(table.written()[self.word]).fill_null("").str.normalize("NFC").alias(WORD)] if self.word else []

    def completed(self, choices: Choices, table: Table) -> Choices:
        """A sentence is a group without being named as one."""
        label, choices = _label_of(table, choices), choices.completed(table.frame.columns)
        group = None if key(choices.group or "") == key(self.sentence) else choices.group
        return replace(choices, task=Tagging.name, label=label or choices.label, group=group, usual={})

    def check_tagged(self, table: Table, labelled: Booleans, column: str) -> None:
        partly = np.logical_or.reduceat(labelled, np.flatnonzero(self.opens))[self.index]
        table.refuse(partly & ~labelled, column, "is no tag. Give every token of the sentence one, such as O.")


def no_inputs(table: Table) -> dict[str, str]:
    """New text comes without these, and a lemma or a finer tag would give the tag away. Return each with the reason."""
    return {name: _NO_INPUTS[key(name)] for name in table.frame.columns if key(name) in _NO_INPUTS}


def with_tokens(table: Table, splits: Integers, choices: Choices) -> tuple[Table, Tokens | None]:
    """Words in sentences may be meant to be classified one by one. If they can be, a note asks."""
    tokens = find_tokens(table, splits, choices)
    if tokens is None or choices.task or table.is_conll or not _suits_classification(table, tokens, choices):
        return table, tokens
    return replace(table, notes=(*table.notes, _MAY_BE_TOKENS)), None


def _suits_classification(table: Table, tokens: Tokens, choices: Choices) -> bool:
    """Tell whether the table has a label, and a group or a feature that no CoNLL file would have given it."""
    label, names = _label_of(table, choices) or "", set(map(key, table.frame.columns))
    named = [label, tokens.sentence, tokens.word, choices.prediction, choices.id, choices.weight, *choices.ignore]
    others = names - {key(name) for name in named if name} - set(ANNOTATIONS if names >= set(ANNOTATIONS) else ())
    has_label = choices.label is not None or key(label) in LABELS
    return has_label and (choices.group is not None or not all(map(_NO_FEATURE.fullmatch, others)))


def find_tokens(table: Table, splits: Integers, choices: Choices) -> Tokens | None:
    """In a table, rows are tokens where words stand beside a column that numbers their sentences."""
    if choices.task not in (None, Tagging.name):
        return None
    is_sure = choices.task is not None or table.is_conll
    columns = [
        name for name in table.frame.columns if key(name) not in map(key, [choices.label or "", *choices.ignore])
    ]
    word = usual_column(columns, WORD_NAMES, table.name)
    sentence = next((name for name in columns if _SENTENCE.fullmatch(key(name))), None)
    if is_sure and not sentence:
        if not choices.group:
            raise InputError(
                f"{table.name} does not say which sentence each token is in. Its columns are {listing(columns, 12)}. "
                "Give CoNLL, or a table with a token a row and a column called sentence."
            )
        sentence = named_column(columns, choices.group, "--group", table.name)
    if not sentence or not (is_sure or (word and _has_tags(table, choices))):
        return None

    cells = as_text(table.frame[sentence]).forward_fill()  # some tables name a sentence on its first row alone
    keys = pl.DataFrame({"source": table.source, "split": splits, "sentence": cells})
    opens = keys.select(pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))).to_series().to_numpy()
    is_scattered = keys.filter(opens).n_unique() < opens.sum() / 3
    # Where the column holds the sentence itself, a row asks about one word of it.
    if not is_sure and (is_scattered or opens.mean() > 2 / 3 or cells.head(1000).str.contains(r"\s\S+\s").any()):
        return None
    if is_scattered:
        again = int(np.flatnonzero(opens)[keys.filter(opens).to_struct().is_first_distinct().to_numpy().argmin()])
        raise InputError(
            f"{table.place(again)}: this sentence began further up. "
            "Sort the rows so that the tokens of each sentence follow one another, in their order."
        )
    starts = np.flatnonzero(opens)
    if (too_long := np.diff(starts, append=len(opens)) > LONGEST_SENTENCE).any():
        raise InputError(
            f"{table.place(starts[too_long.argmax()])}: this sentence is longer than the limit of "
            f"{LONGEST_SENTENCE:,} tokens. Cut it into sentences; in CoNLL, with blank lines."
        )
    return Tokens(sentence, word, opens)


def _label_of(table: Table, choices: Choices) -> str | None:
    choices = choices.completed(table.frame.columns)
    columns = [name for name in table.frame.columns if key(name) not in map(key, choices.ignore)]
    return usual_column(columns, [key(choices.label)] if choices.label else [*LABELS, *TAG_NAMES], table.name)


def _has_tags(table: Table, choices: Choices) -> bool:
    """Words in sentences may as well have a reading time, several labels, or one class of interest."""
    label = _label_of(table, choices)
    is_one = key(label or "") == "label" or not any(key(name).startswith("label_") for name in table.frame.columns)
    return label is not None and is_one and choices.positive is None and task_of(table.frame[label]) == "classification"
