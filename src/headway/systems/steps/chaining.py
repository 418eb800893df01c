"""Keeping to the tagging scheme once the scores of taggers have been mixed or shifted."""

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.rows import Rows
from headway.data.sentences import Sentences
lazy from headway.models.structured.chains import links, paths


def keeps_scheme(tags: tuple[str, ...], rows: Rows) -> bool:
    """Tell whether these labels open every span as BIO or BIOES has it. IOB1, for one, does not."""
    sentences = Sentences.of(rows.chain)
    counts = links.count_links(rows.labels[sentences.order], sentences.bounds, np.ones(len(sentences)), len(tags))
    return links.is_enforced("auto", tags, counts)


def likeliest_valid(tags: tuple[str, ...], chain: Integers | None, proba: Floats) -> Integers:
    """Return the tags with the largest product of probabilities, among the sequences that the scheme allows."""
    if proba.shape[1:] != (len(tags),):  # the kernel checks no index
        raise ValueError("its scores do not fit its tags")
    sentences, path = Sentences.of(chain), np.empty(len(proba), np.int64)

    def score(start: int, stop: int, scores: Floats) -> None:
        scores[:, : len(tags)] = np.log(proba[sentences.order[start:stop]].clip(1e-30))
        scores[:, len(tags) :] = -np.inf

    paths.decode(score, sentences.bounds, links.bans(tags, True), path)
    return sentences.by_row(path)
