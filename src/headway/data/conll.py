"""CoNLL and CoNLL-U: a token a line, and a blank line between sentences."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from headway.data.errors import InputError, counted, shorten
from headway.data.header import HEAD_ROWS, IsKey, column_names, key
from headway.data.sentences import WORD
from headway.data.spans import OUTSIDE
from headway.data.table import Table

SENTENCE, DOCUMENT, POSITION = "sentence", "document", "position"
ANNOTATIONS = ("lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")  # CoNLL-U's, after the word
WORD_NAMES = (WORD, "token", "words", "tokens", "form")
TAG_NAMES = ("label", "labels", "tag", "tags", "ner", "ner_tag", "ner_tags", "gold", "upos", "pos")

_ENDING = re.compile(r"\.(conll[-_]?\w*|iob2?|bio|bioes|bmes)(\.gz|\.txt)*$", re.IGNORECASE)
_NOT_A_WORD = r"^\d+[-.]\d+\t"  # in CoNLL-U: a range of words that are written as one, or an empty node
_HEAD_BYTES = 1 << 17
_MOST = 0.9
_LONGEST = 1000  # lines between blank ones, on average
_LIKE_A_TAG = r"^([BIES]-.+|[A-Z$]+|#)$"


def is_conll(data: bytes, name: str, is_key: IsKey, expected: bool) -> bool:
    """Go by the name, or else by the look of a file that has no header. `expected` says that tokens are wanted."""
    head = data[:_HEAD_BYTES].decode(errors="replace")
    if _ENDING.search(Path(name).name) or head.lstrip().startswith("-DOCSTART-"):
        return True
    blocks = [block.split("\n") for block in re.split(r"\n(?:[ \t]*\n)+", head.strip())]
    lines = [line.strip() for block in blocks for line in block if not line.startswith("# ")]
    cells = [line.split("\t") if "\t" in line else line.split() for line in lines if line]
    if len(cells) < 2:
        return expected and not any(map(is_key, re.split(r"[,;\t|]", head)))
    endings = Counter(cell for row in set(map(tuple, cells)) for cell in set(row[1:] or row))
    has_breaks = 1 + len(cells) / _LONGEST < len(blocks) <= len(cells) / 1.5
    if _is_header(cells[0], endings[cells[0][-1]]):  # a table has its sentences in a column, and few blank lines
        return has_breaks and len(blocks) > len(cells) / 100 + 3 and not any("sent" in key(c) for c in cells[0])
    # A word may well be "label" or "target", but then its tag comes again with other words, as no header's cell does.
    for row in cells[:HEAD_ROWS]:
        names = re.findall(r'[^,;|\t "]+', "\t".join(row))
        if len(names) > 1 and any(map(is_key, names)) and endings[row[-1]] == 1:
            return False
    width, count = Counter(map(len, cells)).most_common(1)[0]
    is_delimited = sum(bool(re.search("[,;]", row[0])) for row in cells) > len(cells) / 2
    return not is_delimited and (expected or (has_breaks and width > 1 and count >= _MOST * len(cells)))


def _is_header(cells: Sequence[str], recurrences: int) -> bool:
    names = set(map(key, cells))
    return recurrences == 1 and not names.isdisjoint(WORD_NAMES) and not names.isdisjoint(TAG_NAMES)


def read_tokens(data: bytes, name: str, answers: Sequence[str]) -> Table:
    """Return a row for each token, with its sentence's number. `answers` names a plain CoNLL file's last columns."""
    lines, width, numbered = _token_lines(data, name)
    odd = lines.filter((pl.col("cells").list.len() != width) | (pl.col("cells").list.first() == ""))
    if odd.height:
        cells = [cell for cell in odd["cells"][0] if cell]
        raise InputError(
            f'{name}, line {odd["line"][0]}: "{shorten(" ".join(cells))}" has {counted(len(cells), "column")}, but '
            f"the other lines have {width}. Write one token a line, with a blank line between sentences."
        )
    if lines["cells"].list.last().str.contains(r'^"[^"]').all():  # a spreadsheet has put every cell in quotes
        bare = pl.element().str.replace(r'^"(.+)"$', "${1}").str.replace_all('""', '"', literal=True)
        lines = lines.with_columns(pl.col("cells").list.eval(bare))
    if width == 2 and _are_chunks(lines["cells"].list.first()) and not _are_chunks(lines["cells"].list.last()):
        lines = lines.with_columns(pl.col("cells").list.reverse())
    first, last = lines["cells"][0].to_list(), lines["cells"].list.last()
    if _is_header(first, int((last == last[0]).sum())):
        names, lines = column_names(first, name), lines.slice(1)
    else:
        names = _names(width, numbered, answers)
    frame = pl.DataFrame([lines["cells"].list.get(j).alias(column) for j, column in enumerate(names)])
    opens = lines["block"].diff().fill_null(1) != 0
    if numbered:
        opens = _checked_order(frame.to_series(), opens, lines["line"], name)
    about = [opens.cum_sum().cast(pl.Int64).alias(SENTENCE)]
    if lines["document"].max():  # named after its file, so that no two files seem to share one
        about.append((f"{name} " + lines["document"].cast(pl.String)).alias(DOCUMENT))
    frame = pl.DataFrame([*(cells for cells in about if cells.name not in frame), *frame])
    return replace(Table.of(frame, name, "line", lines["line"].cast(pl.Int64).to_numpy()), is_conll=True)


def _token_lines(data: bytes, name: str) -> tuple[pl.DataFrame, int, bool]:
    """Return the lines that hold tokens, how many cells most have, and whether each begins with its place."""
    text = pl.col("text")
    is_break = ~text.str.contains(r"\S") | text.str.contains(r"^\s*-DOCSTART-")
    lines = (
        pl.DataFrame({"text": pl.Series([data.decode()]).str.split("\n").explode().str.strip_chars_end(" \t")})
        .with_row_index("line", 1)
        .with_columns(block=is_break.cum_sum(), document=text.str.contains(r"^(-DOCSTART-|# newdoc)").cum_sum())
        .filter(~is_break)
    )
    hashed = text.str.starts_with("#")
    if not (plain := lines.filter(~hashed)["text"].head(5000)).len():
        raise InputError(f"{name} has no tokens.")
    # Where tabs part the columns, a word may hold a space.
    tabbed = text.str.contains("\t", literal=True) & (2 * plain.str.contains("\t", literal=True).sum() > len(plain))
    tidy = pl.when(tabbed).then(text.str.replace_all(r" +\t[ \t]*|\t[ \t]+", "\t"))
    lines = lines.with_columns(cells=tidy.otherwise(text.str.strip_chars(" \t").str.replace_all(r"[ \t]+", "\t")))
    if numbered := _are_numbered(lines.filter(~hashed)["cells"].head(5000)):
        lines = lines.filter(~hashed & ~pl.col("cells").str.contains(_NOT_A_WORD))
    lines = lines.with_columns(pl.col("cells").str.split("\t"))
    cells = lines.filter(~hashed)["cells"]
    width = int(cells.list.len().mode().to_numpy().max())
    # Above a sentence, `# text = ...` is a comment, but `# O` and `#hashtag O` are tokens.
    last, fits = pl.col("cells").list.last(), pl.col("cells").list.len() == width
    is_tag = last.is_in(cells.list.last().unique().implode()) | last.str.contains(_LIKE_A_TAG)
    remark = text.str.contains(r"^#+(\s|$)|^#.*[=:]") & ~(fits & (is_tag | tabbed))
    return lines.filter(~remark | ((~remark).cum_sum().over("block") > 0)).drop("text"), width, numbered


def _are_chunks(cells: pl.Series) -> bool:
    tags = cells.head(5000)
    spans = tags.str.contains(r"^[BIES]-\w")
    return spans.any() and (spans | (tags == OUTSIDE)).sum() >= _MOST * len(tags)


def _are_numbered(lines: pl.Series) -> bool:
    places = lines.filter(~lines.str.contains(_NOT_A_WORD)).str.extract(r"^(\d{1,9})\t").cast(pl.Int64)
    return len(places) > 0 and ((places.diff() == 1) | (places <= 1)).sum() >= _MOST * len(places)


def _checked_order(places: pl.Series, opens: pl.Series, lines: pl.Series, name: str) -> pl.Series:
    """A count that starts afresh opens a sentence, with or without a blank line."""
    numbers = places.cast(pl.Int64, strict=False)
    afresh = numbers == min(numbers.drop_nulls().to_numpy().min(), 1)
    if not (follows := (afresh | (~opens & (numbers.diff() == 1))).fill_null(False)).all():
        row = int(follows.to_numpy().argmin())
        raise InputError(
            f'{name}, line {lines[row]}: the word numbered "{shorten(places[row])}" does not follow the one before '
            "it. Words count up from 1 in each sentence: look for a lost line, or a stray blank one."
        )
    return afresh


def _names(width: int, numbered: bool, answers: Sequence[str]) -> list[str]:
    inputs = [POSITION, WORD] if numbered else [WORD]
    if numbered and width - len(inputs) - len(ANNOTATIONS) in (0, 1):
        return [*inputs, *ANNOTATIONS, "prediction"][:width]
    own = list(answers[: width - len(inputs)])
    return [*inputs, *(f"column_{j + 1}" for j in range(len(inputs), width - len(own))), *own]
