"""A chain's search for violations, as one kernel, so that a whole pass of a learner can be compiled."""

from typing import NamedTuple

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import kernel, signed
from headway.models.structured.chains.links import bans
from headway.models.structured.chains.paths import Trellis, advance, trace
from headway.models.structured.features.corpus import Corpus
from headway.models.structured.features.sentences import Sentences, score_tokens
from headway.models.structured.lanes import LANES, blank, load, padded, store
from headway.models.structured.learners.examples import TAG_BITS, Examples, Parts, Violation, compile_search


class ChainSearch(NamedTuple):
    sentences: Sentences
    tags: Integers
    spans: Integers  # (examples, 2): each one's first token, and the one after its last
    bans: Floats
    # Working space, of which a violation's arrays are views:
    links: Floats
    trellis: Trellis
    scores: Floats
    path: Integers
    terms: Integers
    amounts: Floats


def chain_examples(corpus: Corpus, size: int, enforced: bool) -> Examples:
    bounds, tags, used = corpus.sentences.bounds, len(corpus.classes), corpus.weights > 0
    lengths, banned = np.diff(bounds)[used], bans(tuple(corpus.classes), enforced)
    longest, spans = lengths.max(), np.column_stack([bounds[:-1], bounds[1:]])[used]
    room = blank(longest, tags), np.empty(longest, np.int64), np.empty(4 * longest, np.int64), np.empty(4 * longest)
    search = ChainSearch(corpus.sentences, corpus.tags, spans, banned, padded(banned), Trellis.of(longest, tags), *room)
    return Examples(search, Parts(size, banned.shape[1], corpus.sentences), corpus.weights[used], lengths)


@kernel
def _violation(search: ChainSearch, example: int, weights: Floats, with_cost: bool) -> Violation:
    sentences, all_tags, spans, banned, links, trellis, scores, path, terms, amounts = search
    first, last, classes, width = spans[example, 0], spans[example, 1], len(links) - 2, links.shape[1]
    table, tags = weights.reshape(len(weights) // width, width), all_tags[first:last]
    steps = len(table) - classes  # the first row of the steps between tags
    score_tokens(sentences, first, last, table, classes, scores)
    if with_cost:
        for token in range(len(tags)):
            scores[token, tags[token]] -= 1
    if len(tags) > 1:
        for tag in range(classes):
            for lane in range(0, width, LANES):
                store(links, tag, lane, load(table, steps + tag, lane) + load(banned, tag, lane))
    advance(scores, None, (signed(0), len(tags)), signed(0), links, trellis)
    trace(links, trellis, path[: len(tags)])

    count, cost = 0, 0.0
    for token in range(len(tags)):
        is_wrong = path[token] != tags[token]
        if is_wrong:
            part = len(weights) + ((first + token) << TAG_BITS)
            terms[count], terms[count + 1] = part + tags[token], part + path[token]
            count, cost = count + 2, cost + 1
        if token and (is_wrong or path[token - 1] != tags[token - 1]):
            terms[count] = (steps + tags[token - 1]) * width + tags[token]
            terms[count + 1] = (steps + path[token - 1]) * width + path[token]
            count += 2
    for n in range(count):
        amounts[n] = 1 - 2 * (n % 2)
    return terms[:count], amounts[:count], cost


compile_search(ChainSearch, _violation)
