"""A beam search over sets of bits.

Rows are sorted by expected loss and then by loss, so the rows that share a word are nearly alike in both. Counting
the bits of each word then gives a rule's size and its summed loss in one pass, for any kind of loss.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from headway.data.arrays import Array, Floats, Integers, sums
from headway.diagnosis.slices.candidates import gather_candidates, pack, reordered
from headway.diagnosis.slices.conditions import all_met
from headway.diagnosis.slices.polish import FEWEST, LARGEST, Rule, polished
from headway.diagnosis.slices.surprise import Surprise, thresholds

_SAMPLE = 24_000  # of the rows with high loss, and as many of the others
_CELLS = 20_000_000
_BEAMS = (32, 16)
_BREVITY = 0.97  # a further condition must raise the surprise by 3%


def search(features: pl.DataFrame, loss: Floats, depth: int, false_alarms: float, clustering: float) -> Iterator[Rule]:
    """Yield rules whose loss is clearly high, each beyond what those before it explain.

    `clustering` is how many rows are worth one independent row.
    """
    if not (loss > loss.mean()).any():
        return
    rng = np.random.default_rng(0)
    rows = _sample(loss, min(_SAMPLE, max(_CELLS // max(features.width, 1), 4000) // 2), rng)
    # A few huge losses would drown the evidence of many large ones.
    features, loss = features[rows], np.minimum(loss[rows], np.quantile(loss[loss > loss.mean()], 0.85))
    candidates = gather_candidates(features, loss, FEWEST)
    if not candidates.conditions:
        return
    needed = thresholds(candidates.considered, depth, false_alarms) * clustering
    surprise, expected = Surprise.of(loss), np.full(len(loss), loss.mean())
    owner, bits, order = np.zeros(len(loss), dtype=np.int8), candidates.bits, np.arange(len(loss))
    means = [-np.inf]
    while len(means) < np.iinfo(owner.dtype).max:
        chosen = _Beam(bits, candidates.family, loss[order], expected[order], surprise, needed).best()
        rule = tuple(candidates.conditions[i] for i in chosen)
        inside = all_met(rule, features)
        totals = np.array([[inside.sum()], [loss[inside].sum()], [expected[inside].sum()]])
        if not rule or surprise(*totals)[0] < needed[len(rule) - 1]:
            return
        rule = polished(rule, features, loss, expected, surprise)
        yield rule

        # From here on, a row is expected to do as the worst slice that it is in does.
        inside = all_met(rule, features)
        means.append(float(loss[inside].mean()))
        owner[inside & (np.array(means)[owner] < means[-1])] = len(means) - 1
        before, expected = expected, (sums(owner, loss) / np.maximum(np.bincount(owner), 1))[owner]
        if np.array_equal(before, expected):
            return
        order = np.argsort(owner, kind="stable")
        bits = reordered(candidates.bits, order)


def _sample(loss: Floats, most: int, rng: np.random.Generator) -> Integers:
    """Return rows by falling loss. Sampling by the loss alone, as a case-control study does, keeps tests valid."""
    high = loss > loss.mean()
    parts = [
        rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))
        for rows in (np.flatnonzero(high), np.flatnonzero(~high))
    ]
    rows = np.concatenate(parts)
    return rows[np.argsort(-loss[rows], kind="stable")]


class _Beam:
    def __init__(
        self, bits: Array, family: Integers, loss: Floats, expected: Floats, surprise: Surprise, needed: Floats
    ) -> None:
        self.bits, self.family, self.surprise, self.needed = bits, family, surprise, needed
        self.everything = pack(np.ones(len(loss), dtype=bool))
        word, sizes = np.arange(len(loss)) // (8 * bits.itemsize), np.bitwise_count(self.everything)
        means = [sums(word, values, len(sizes)) / np.maximum(sizes, 1) for values in (loss, expected)]
        self.per_word = np.column_stack([np.ones(len(sizes)), *means]).astype(np.float32)
        self._both, self._counts = np.empty_like(bits), np.empty(bits.shape, dtype=np.float32)

    def best(self) -> tuple[int, ...]:
        """Return the rule that passes its threshold by most, as indices of conditions."""
        beam: list[tuple[int, ...]] = [()]
        best, margin = beam[0], -np.inf
        for length in range(1, len(self.needed) + 1):
            scores = self._extended(beam)
            children = _best_of_families(scores, self.family, each=_BEAMS[0] if length == 1 else 2)
            rules = {tuple(sorted((*beam[parent], child))): scores[parent, child] for parent, child in children}
            if not rules:
                break
            beam = sorted(rules, key=lambda rule: -rules[rule])[: _BEAMS[min(length, 2) - 1]]
            rule, score = self._improved(beam[0], rules[beam[0]])
            beam = list(dict.fromkeys([rule, *beam]))
            if (passed := score * _BREVITY ** (length - 1) - self.needed[length - 1]) > margin:
                best, margin = rule, passed
        return best

    def _extended(self, rules: list[tuple[int, ...]]) -> Floats:
        """Return (rules, conditions): the surprise of each rule with each further condition."""
        totals = np.empty((len(rules), len(self.bits), 3))
        sizes = np.empty((len(rules), 1))
        for i, rule in enumerate(rules):
            rows = np.bitwise_and.reduce([self.everything, *self.bits[list(rule)]])
            np.bitwise_and(self.bits, rows, out=self._both)
            self._counts[:] = np.bitwise_count(self._both)
            totals[i], sizes[i] = self._counts @ self.per_word, np.bitwise_count(rows).sum()
        size = totals[..., 0]
        useful = (size >= FEWEST) & (size < sizes) & (size <= LARGEST * self.surprise.rows)
        return np.where(useful, self.surprise(size, totals[..., 1], totals[..., 2]), -np.inf)

    def _improved(self, rule: tuple[int, ...], score: float) -> tuple[tuple[int, ...], float]:
        """Swap one condition at a time while that helps: the first was chosen without knowing the others."""
        for _ in range(3 * (len(rule) > 1)):
            shorter = [rule[:i] + rule[i + 1 :] for i in range(len(rule))]
            scores = self._extended(shorter)
            parent, child = np.unravel_index(scores.argmax(), scores.shape)
            if scores[parent, child] <= score + 1e-3:
                break
            rule, score = tuple(sorted((*shorter[parent], int(child)))), scores[parent, child]
        return rule, score


def _best_of_families(scores: Floats, family: Integers, each: int) -> Iterator[tuple[int, int]]:
    """Yield (rule, condition) for the best few conditions of each rule, no two from one family."""
    for parent, row in enumerate(scores):
        order = np.argsort(-row, kind="stable")
        firsts = np.sort(np.unique(family[order], return_index=True)[1])[:each]
        yield from ((parent, int(child)) for child in order[firsts] if np.isfinite(row[child]))
