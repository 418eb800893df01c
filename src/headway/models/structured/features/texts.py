"""Many texts in one array, and their hashes."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from headway.data.arrays import Integers, offsets, stretches
from headway.models.compiling import kernel
from headway.models.structured.features.sentences import bounds_of

_CODE = "utf-32-le", "surrogatepass"


class Texts(NamedTuple):
    """Many texts, as stretches of one."""

    letters: Integers  # uint32 code points
    starts: Integers
    stops: Integers

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        encoded = "\0".join(texts).encode(*_CODE)
        letters = np.zeros(len(encoded) // 4 + 1, np.uint32)
        letters[:-1] = np.frombuffer(encoded, "<u4")
        stops = np.flatnonzero(letters == 0)
        if len(stops) != len(texts):  # there are none, or one holds the separator
            stops = bounds_of(texts)[1:] + np.arange(len(texts))
        return cls(letters, np.concatenate([[0], stops + 1])[:-1], stops)

    def only(self, which: Integers) -> Texts:
        """Return these texts, without the letters of the rest."""
        lengths = self.stops[which] - self.starts[which]
        bounds = offsets(lengths)
        return Texts(self.letters[stretches(self.starts[which], lengths)], bounds[:-1], bounds[1:])

    def strings(self) -> list[str]:
        whole = self.letters.astype("<u4", copy=False).tobytes().decode(*_CODE)
        return [whole[start:stop] for start, stop in zip(self.starts.tolist(), self.stops.tolist(), strict=True)]

    def hashes(self) -> Integers:
        """Return 63 bits for each text. The chance that two of a million texts share them is 1 in 18 million."""
        return _hashes(self.letters, self.starts, self.stops)


@kernel
def mixed(state: int, more: int) -> int:
    """Fold a number into a hash. The tree model's stored weights depend on this."""
    state = (state ^ more) * 0x2545F4914F6CDD1D
    return state ^ (state >> 29 & 0x7FFFFFFFF)


@kernel
def _hashes(letters: Integers, starts: Integers, stops: Integers) -> Integers:
    hashes = np.empty(len(starts), np.int64)
    for n in range(len(starts)):
        state = mixed(stops[n] - starts[n], 0x1B873593)
        for place in range(np.uintp(starts[n]), np.uintp(stops[n])):
            state = mixed(state, letters[place])
        hashes[n] = state & 0x7FFFFFFFFFFFFFFF
    return hashes
