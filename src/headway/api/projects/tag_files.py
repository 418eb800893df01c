"""A tagger's answers as CoNLL or CoNLL-U."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from headway.api.output import check_place, ending, write_bytes
from headway.api.projects.workspace import Workspace
from headway.data.conll import ANNOTATIONS, DOCUMENT, POSITION, SENTENCE, TAG_NAMES
from headway.data.contents import read_text
from headway.data.errors import InputError
from headway.data.header import key
from headway.data.numbers import as_text
from headway.data.roles import LABELS, usual_column
from headway.data.table import Table
from headway.data.tokens import Tokens

ENDINGS = (".conll", ".conllu")
_WRITTEN, _REMEMBERED = "written tag files", 200


def check_tag_output(work: Workspace, out: str | os.PathLike[str], source: Any) -> Path:
    """Nothing in such a file tells predicted tags from true ones, so only one that this project wrote is replaced."""
    path = Path(out).expanduser()
    return check_place(path, source, lambda: _digest(path) in (work.store.fact(_WRITTEN) or ()))


def as_conll(table: Table, tokens: Tokens, tags: pl.Series, label: str) -> bytes:
    """The word comes first and the tag last, after the label if there is one, which is what conlleval reads."""
    frame = table.written()
    places = (key(tokens.sentence), SENTENCE, DOCUMENT, POSITION, "prediction")
    others = [name for name in frame.columns if name != tokens.word and key(name) not in places]
    truth = usual_column(others, [label, *LABELS, *TAG_NAMES], table.name)
    names = [str(tokens.word), *sorted(others, key=lambda name: name == truth)]
    cells = pl.DataFrame([as_text(frame[name]).str.replace_all(r"[\t\r\n]", " ").replace("", None) for name in names])
    cells = cells.fill_null("_").with_columns(tags)
    between = "\t" if any(column.str.contains(" ", literal=True).any() for column in cells) else " "
    lines = cells.select(pl.concat_str(pl.all(), separator=between)).to_series()
    gaps = pl.Series(["", "\n"]).gather(pl.Series(tokens.opens).cast(pl.UInt8))
    return ((gaps + lines).str.join("\n").item().removeprefix("\n") + "\n\n").encode()


def as_conllu(table: Table, tags: pl.Series, column: str, encoding: str | None) -> bytes:
    """The input file itself, with its comments and ranges, and the tags in their own column."""
    if not table.is_conll or table.frame.columns[-len(ANNOTATIONS) :] != list(ANNOTATIONS):
        raise InputError(f"CoNLL-U can be written only for CoNLL-U, which {table.name} is not. Write .conll or .csv.")
    lines = pl.Series(read_text(table.name, encoding).decode().split("\n"))
    cells = table.frame.with_columns(tags.alias(column if column in ANNOTATIONS else "upos"))
    filled = cells.select(pl.concat_str(pl.exclude(SENTENCE, DOCUMENT), separator="\t")).to_series()
    return lines.scatter(table.position - 1, filled).str.join("\n").item().encode()


def write_tags(
    work: Workspace, path: Path, table: Table, tokens: Tokens, tags: pl.Series, encoding: str | None
) -> None:
    column = key(work.settings.data.get("label", ""))
    if ending(path) == ".conllu":
        write_bytes(as_conllu(table, tags, column, encoding), path)
    else:
        write_bytes(as_conll(table, tokens, tags, column), path)
    with suppress(InputError), work.store.database.writing():
        work.store.set_fact(_WRITTEN, [_digest(path), *(work.store.fact(_WRITTEN) or ())][:_REMEMBERED])


def _digest(path: Path) -> str:
    with suppress(OSError):
        return hashlib.sha256(path.read_bytes()).hexdigest()[:24]
    return ""
