"""The data and the clock of these benchmarks."""

import argparse
import gc
import gzip
import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

import headway

FILES = {
    "wnut17": ("wnut17train.conll.gz", "emerging.dev.conll.gz", "emerging.test.annotated.gz"),
    "ud_ewt": ("en_ewt-ud-dev.conllu.gz", None, "en_ewt-ud-test.conllu.gz"),
    "ud_lines": ("en_lines-ud-train.conllu.gz", "en_lines-ud-dev.conllu.gz", "en_lines-ud-test.conllu.gz"),
    "ocr_letters": ("train_struct.txt.gz", None, "test_struct.txt.gz"),
}


@dataclass(frozen=True)
class Part:
    inputs: list  # tokens, or for letters a matrix of pixels
    tags: list

    @property
    def has_tokens(self) -> bool:
        return not isinstance(self.inputs[0], np.ndarray)

    def dicts(self) -> list:
        """Made afresh each time, since Python remembers a string's hash."""
        if self.has_tokens:
            return [word_dicts(sentence) for sentence in self.inputs]
        return [[{str(n): 1.0 for n in np.flatnonzero(row).tolist()} for row in word] for word in self.inputs]

    def score(self, guesses: list) -> float:
        """Span F1 for entities, and else accuracy, in points."""
        if any("O" in tags for tags in self.tags):
            return 100 * headway.span_f1(self.tags, [list(guess) for guess in guesses])
        return 100 * np.mean([a == b for a, b in zip(chain(*self.tags), chain(*guesses), strict=True)])


def word_dicts(words: list[str]) -> list[dict]:
    """The kind of features that CRFsuite's users write."""
    tokens = []
    for n, word in enumerate(words):
        token = {"bias": 1.0, "lower": word.lower(), "end3": word[-3:], "end2": word[-2:], "start3": word[:3]}
        token["upper"], token["title"], token["digit"] = word.isupper(), word.istitle(), word.isdigit()
        if n:
            near = words[n - 1]
            token["-1:lower"], token["-1:title"], token["-1:upper"] = near.lower(), near.istitle(), near.isupper()
        else:
            token["first"] = True
        if n + 1 < len(words):
            near = words[n + 1]
            token["+1:lower"], token["+1:title"], token["+1:upper"] = near.lower(), near.istitle(), near.isupper()
        else:
            token["last"] = True
        tokens.append(token)
    return tokens


def splits(data: Path, name: str) -> tuple[Part, Part, Part]:
    """Return train, dev and test. Where there is no dev file, a fifth of train is set aside."""
    train, dev, test = (file and _read(data / name / file) for file in FILES[name])
    if dev is None:
        orders = np.split(np.random.default_rng(0).permutation(len(train.tags)), [len(train.tags) // 5])
        dev, train = (Part([train.inputs[n] for n in order], [train.tags[n] for n in order]) for order in orders)
    return train, dev, test


def _read(path: Path) -> Part:
    if "struct" not in path.name:
        corpus = headway.read_conll(path)
        return Part(corpus.words, corpus.tags)
    lines = [line.split() for line in gzip.decompress(path.read_bytes()).decode().splitlines()]
    words = [list(letters) for _, letters in groupby(lines, key=lambda cells: cells[1])]
    pixels = [np.zeros((len(word), 128)) for word in words]
    for row, cells in zip(chain(*pixels), lines, strict=True):
        row[[int(cell.split(":")[0]) - 1 for cell in cells[2:]]] = 1
    return Part(pixels, [[cells[0] for cells in word] for word in words])


def timed(work: Callable[[Any], Any], make: Callable[[], Any] = lambda: None, repeats: int = 3) -> tuple[float, Any]:
    """Return the least time that `work` takes on what `make` gives, and its result."""
    times = []
    for _ in range(repeats):
        given = make()
        gc.collect()
        start = time.perf_counter()
        result = work(given)
        times.append(time.perf_counter() - start)
    return min(times), result


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--data", type=Path, default=Path("../shared/data"))
    return options
