"""Dependency trees, scored arc by arc (McDonald, Crammer and Pereira, 2005), where a wrong head costs 1.

Features are hashed. Their templates and their hash are part of the stored format.
"""

import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError, counted, shorten
from headway.models.compiling import kernel
from headway.models.settings import check_choice
from headway.models.structured.chains.tagger import share_right
from headway.models.structured.features.templates import shapes
from headway.models.structured.features.texts import mixed
from headway.models.structured.state import State, value, whole
from headway.models.structured.structures.arborescence import best_heads
from headway.models.structured.structures.built_in import BuiltIn

_LONGEST = 2_000  # words: time and memory grow with the square
_BITS = range(8, 29)
_BETWEEN = 12  # how many of the words between a child and its head are looked at
# What each template joins: h and c are the head's and the child's words, H and C their tags, < and > the tags before
# and after the head, and ( and ) those before and after the child.
_SOURCES = "hcHC<>()"
_TEMPLATES = "h H hH c C cC hc HC hC Hc hHC HcC hHcC H>(C <H(C H>C) <HC) H>C H(C <HC HC)"
_USES = np.array([[(_SOURCES + " ").index(letter) for letter in name.ljust(4)] for name in _TEMPLATES.split()])
_MOST = 2 * len(_USES) + _BETWEEN  # features of one arc


@dataclass(eq=False)
class DependencyTree(BuiltIn):
    """An input is a list of words, or of (word, tag) pairs. An output has each word's head, from 1, or 0 for the root.

    There are `2 ** bits` weights. Trees have a single root if every tree in training has.
    """

    bits: int = 21

    def __post_init__(self) -> None:
        check_choice("bits", self.bits, _BITS)
        self.size, self.single_root = 1 << int(self.bits), True

    def joint_features(self, x: Any, y: Any) -> tuple[Integers, Floats]:
        x = self._arrays(x)
        features = _tree_features(x, _heads(y, len(x) - 3), self.size)
        return features, np.ones(len(features))

    def best(self, x: Any, weights: Floats) -> list[int]:
        return best_heads(_arc_scores(self._arrays(x), self.checked(weights)), self.single_root).tolist()

    def cost(self, y: Any, guess: Any) -> float:
        return float(np.count_nonzero(np.not_equal(y, guess)))

    def best_with_cost(self, x: Any, y: Any, weights: Floats) -> list[int]:
        scores = _arc_scores(self._arrays(x), self.checked(weights))
        scores[np.arange(1, len(scores)), _heads(y, len(scores) - 1)] -= 1  # as good as adding 1 to every other arc
        return best_heads(scores, self.single_root).tolist()

    def _encode(self, x: Any) -> Integers:
        """Return a word's and a tag's hash for a margin, the root, each token, and a margin."""
        if isinstance(x, str) or not hasattr(x, "__len__") or len(x) > _LONGEST:
            raise InputError(f"A sentence must be a list of at most {_LONGEST:,} tokens.")
        tokens = [[token] if isinstance(token, str) else token for token in x]
        for token in tokens:
            if not (
                isinstance(token, list | tuple | np.ndarray) and len(token) and all(isinstance(p, str) for p in token)
            ):
                raise InputError(f"A token is {shorten(repr(token))}, but must be a word, or a word and its tag.")
        words = [token[0].lower() for token in tokens]
        stand_ins = zip(tokens, words, shapes([token[0] for token in tokens]), strict=True)
        tags = ["\t".join(token[1:]) or f"{shape} {word[-2:]}" for token, word, shape in stand_ins]
        hashes = [
            [zlib.crc32(text.encode(errors="surrogatepass")) for text in pair] for pair in zip(words, tags, strict=True)
        ]
        return np.array([[-1, -1], [-2, -2], *hashes, [-1, -1]], np.int64)

    def fitted(self, inputs: list[Any], outputs: list[Any]) -> Self:
        roots = 0
        for n, (x, y) in enumerate(zip(self.prepare_all(inputs), outputs, strict=True)):
            try:
                heads = _heads(y, len(x.arrays) - 3)
            except InputError as error:
                raise InputError(f"y[{n}]: {error}") from None
            above, roots = np.append(0, heads), max(roots, int(np.count_nonzero(heads == 0)))
            for _ in range(len(heads).bit_length()):
                above = above[above]
            if above.any():
                raise InputError(
                    f"y[{n}] is not a tree: word {np.argmax(above > 0)} does not lead to the root, which is 0."
                )
        return self._with(single_root=roots <= 1)

    def accuracy(self, outputs: list[Any], guesses: list[Any]) -> float:
        return share_right([_heads(y, len(guess)) for y, guess in zip(outputs, guesses, strict=True)], guesses)

    def to_state(self) -> State:
        return {"bits": int(self.bits), "single_root": self.single_root}

    def restored(self, state: State) -> Self:
        bits = whole(state, "bits", _BITS[0], _BITS[-1])
        return self._with(bits=bits, size=1 << bits, single_root=value(state, "single_root", bool))


def _heads(y: Any, words: int) -> Integers:
    heads = np.array(y)
    if heads.shape != (words,) or (
        words and not (heads.dtype.kind in "iu" and 0 <= heads.min() <= heads.max() <= words)
    ):
        raise InputError(
            f"A sentence of {counted(words, 'word')} takes as many heads, each a whole number from 0 to {words}."
        )
    return heads.astype(np.int64)


@kernel
def _arc_features(x: Integers, head: int, child: int, size: int, sources: Integers, features: Integers) -> int:
    """Write the arc's features, and return how many they are. `sources` is working space."""
    h, c = head + 1, child + 1
    sources[0], sources[1], sources[2], sources[3] = x[h, 0], x[c, 0], x[h, 1], x[c, 1]
    sources[4], sources[5], sources[6], sources[7] = x[h - 1, 1], x[h + 1, 1], x[c - 1, 1], x[c + 1, 1]
    side, distance = 1 if head > child else -1, abs(head - child)
    reach = side * (distance if distance <= 5 else 6 if distance <= 10 else 7)
    count = 0
    for template in range(len(_USES)):
        state = mixed(template + 1, 0)
        for slot in range(4):
            state = mixed(state, sources[_USES[template, slot]])
        features[count], features[count + 1] = mixed(state, 8 * side) & size - 1, mixed(state, reach) & size - 1
        count += 2
    ends = mixed(mixed(mixed(side, 0), x[h, 1]), x[c, 1])
    for step in range(1, min(distance, _BETWEEN + 1)):
        features[count] = mixed(mixed(ends, x[c + side * step, 1]), 0) & size - 1
        count += 1
    return count


@kernel
def _arc_scores(x: Integers, weights: Floats) -> Floats:
    """Return (child, head) scores, where 0 is the root."""
    nodes = len(x) - 2
    scores, sources, features = np.zeros((nodes, nodes)), np.full(9, 0), np.full(_MOST, 0)
    for child in range(1, nodes):
        for head in range(nodes):
            score = 0.0
            for n in range(_arc_features(x, head, child, len(weights), sources, features)):
                score += weights[features[n]]
            scores[child, head] = score
    return scores


@kernel
def _tree_features(x: Integers, heads: Integers, size: int) -> Integers:
    sources, features, count = np.full(9, 0), np.full(_MOST * len(heads), 0), np.int64(0)
    for child in range(len(heads)):
        count += _arc_features(x, heads[child], child + 1, size, sources, features[count:])
    return features[:count]
