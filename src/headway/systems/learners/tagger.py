"""The models of `headway.models` that tag sentences, as learners: a score for each tag at each token."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from headway import models
from headway.data.arrays import Floats
from headway.data.errors import InputError, listing, shorten
from headway.data.numbers import as_text
from headway.data.rows import Rows
from headway.data.sentences import CHAIN, WORD, Sentences
from headway.systems.learners.base import Effort
from headway.systems.steps.chaining import keeps_scheme

USUAL_TAGGER = "crf"
OTHER_COLUMNS = "other_columns"  # a setting: read the features beside the word too
_NEAR = ("", "-1", "+1", "-1,0", "0,+1")  # where such a column is read; part of the stored format


@dataclass(frozen=True)
class Family:
    estimator: str  # its name in `headway.models`
    title: str
    takes_features: bool = True  # and not just words


TAGGERS = {
    "crf": Family("CRF", "a CRF"),
    "perceptron": Family("StructuredPerceptron", "a structured perceptron"),
    "structured-svm": Family("StructuredSVM", "a structured SVM"),
    "hmm": Family("HMMTagger", "an HMM", takes_features=False),
}
TAGGER_ALIASES = {family.estimator.lower(): name for name, family in TAGGERS.items()} | {
    "structured-perceptron": "perceptron", "svm": "structured-svm", "ssvm": "structured-svm", "hmm-tagger": "hmm",
}  # fmt: skip


@dataclass(frozen=True)
class Tagger:
    model: str  # in TAGGERS
    estimator: Any
    tags: tuple[str, ...]  # all of the task's, of which training may have lacked some
    others: tuple[str, ...]  # the columns that it reads beside the word
    keeps_scheme: bool  # its training tags never continued a span that had not begun

    @property
    def is_graded(self) -> bool:
        return hasattr(self.estimator, "predict_proba")

    @property
    def chosen(self) -> dict[str, Any]:
        """The model, and how long it chose to train."""
        is_own = self.estimator.get_params().get("max_iterations", 0) is None
        return {"model": self.model} | ({"max_iterations": self.estimator.n_iter_} if is_own else {})

    def scores(self, inputs: pl.DataFrame) -> Floats:
        sentences = Sentences.of(inputs[CHAIN].to_numpy())
        scores = np.zeros((inputs.height, len(self.tags)), np.float32)
        code = {tag: number for number, tag in enumerate(self.tags)}
        for rows in sentences.batches():
            batch = _as_lists(inputs[rows], self.others)
            if self.is_graded:
                columns = [code[tag] for tag in self.estimator.classes_]
                scores[rows[:, None], columns] = np.concatenate(self.estimator.predict_proba(batch))
            else:
                scores[rows, [code[tag] for tag in chain.from_iterable(self.estimator.predict(batch))]] = 1
        return scores[:, 1:] if len(self.tags) == 2 else scores

    def to_record(self) -> dict[str, Any]:
        return vars(self) | {"estimator": self.estimator.to_state()}

    @staticmethod
    def from_record(record: Mapping[str, Any]) -> Tagger:
        """The estimator checks every array that its kernels index into."""
        estimator = getattr(models, TAGGERS[record["model"]].estimator).from_state(record["estimator"])
        if not set(estimator.classes_) <= set(record["tags"]):
            raise ValueError("its tagger has tags that its task lacks")
        return Tagger(**{**record, "estimator": estimator})


def make_tagger(name: str, settings: Mapping[str, Any]) -> Any:
    """The estimator checks the values of its own settings, when it is fitted."""
    if name not in TAGGERS:
        raise InputError(
            f'"{shorten(name)}" is not a model for sentences. Choose {", ".join(TAGGERS)}, '
            "or train your own tagger elsewhere and record it with headway add."
        )
    estimator = getattr(models, TAGGERS[name].estimator)()
    allowed = [*estimator.get_params(), *[OTHER_COLUMNS] * TAGGERS[name].takes_features]
    if unknown := [setting for setting in settings if setting not in allowed]:
        raise InputError(f'The model {name} has no setting "{shorten(unknown[0])}". It has {listing(allowed, 20)}.')
    if not isinstance(settings.get(OTHER_COLUMNS, False), bool):
        raise InputError(f"{OTHER_COLUMNS} must be true or false.")
    return estimator.set_params(**{setting: value for setting, value in settings.items() if setting != OTHER_COLUMNS})


def fit_tagger(name: str, tags: tuple[str, ...], rows: Rows, settings: Mapping[str, Any], effort: Effort) -> Tagger:
    """A sentence counts by the mean weight of its tokens."""
    if WORD not in rows.features:
        raise InputError("The data has no words to learn from. Give it a column called word.")
    estimator, sentences = make_tagger(name, settings), Sentences.of(rows.chain)
    others = tuple(column for column in rows.features.columns if column != WORD and column[0] != "\t")
    others = others if settings.get(OTHER_COLUMNS) else ()
    usual = {"random_state": effort.seed, "n_jobs": effort.threads}
    estimator.set_params(**{key: usual[key] for key in usual.keys() & estimator.get_params().keys() - settings.keys()})
    weight = np.add.reduceat(rows.weight[sentences.order], sentences.starts) / sentences.lengths
    labels = sentences.lists(pl.Series(tags).gather(rows.labels))
    estimator.fit(_as_lists(rows.inputs, others), labels, sample_weight=weight / weight.mean())
    return Tagger(name, estimator, tags, others, keeps_scheme(tags, rows))


def _as_lists(inputs: pl.DataFrame, others: tuple[str, ...]) -> list[Any]:
    sentences = Sentences.of(inputs[CHAIN].to_numpy())
    words = sentences.lists(inputs[WORD].fill_null(""))
    if not others:
        return words
    keys = [f"{place}[{column}]" for column in others for place in _NEAR]
    columns = [sentences.lists(as_text(inputs[column]).fill_null("")) for column in others]
    return [_Described(own, cells, keys) for own, *cells in zip(words, *columns, strict=True)]


@dataclass(frozen=True)
class _Described:
    """A sentence as the built-in features of its words and the nearby values of other columns.

    Its dicts are made only as they are read, since those of a million tokens would take gigabytes.
    """

    words: list[str]
    others: list[list[str]]
    keys: list[str]

    def __len__(self) -> int:
        return len(self.words)

    def __iter__(self) -> Iterator[dict[str, str]]:
        near = []
        for own in self.others:
            before, after = ["", *own[:-1]], [*own[1:], ""]
            pairs = (list(map("{} {}".format, *pair, strict=False)) for pair in ((before, own), (own, after)))
            near += [own, before, after, *pairs]
        for token, *values in zip(models.token_features(self.words), *near, strict=True):
            token.update(zip(self.keys, values, strict=True))
            yield token
