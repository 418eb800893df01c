"""Do the texts, images or clips of one set of rows differ from those of another?"""

import numpy as np
import polars as pl
from scipy.special import chdtrc, ndtr

from headway.data.arrays import Floats
from headway.diagnosis.content.sight import NOUNS
from headway.diagnosis.content.wording import UNITS, joined, outranking, phrase, telling_words
from headway.diagnosis.result import Move
from headway.systems.perceived import bare, gists_in, medium_in, traits_in

_NAMED = 3  # traits
_FEWEST = 5


def gist_difference(before: pl.Series, after: pl.Series, worth: tuple[float, float]) -> tuple[float, float]:
    """Return the total variation between two normal clouds so far apart, and the chance of that by Hotelling's test."""
    ours, theirs = (gists_in(cells.drop_nulls()).astype(float) for cells in (before, after))
    count = len(ours) + len(theirs)
    if min(len(ours), len(theirs)) < _FEWEST:
        return 0.0, 1.0
    both = np.vstack([ours, theirs])[:, : count // 5]
    white, spreads, _ = np.linalg.svd(both - both.mean(axis=0), full_matrices=False)
    white = white[:, spreads > 1e-6] * np.sqrt(count)
    if not white.shape[1]:
        return 0.0, 1.0
    gap = float(((white[: len(ours)].mean(axis=0) - white[len(ours) :].mean(axis=0)) ** 2).sum())
    luck = 1 / (len(ours) * worth[0]) + 1 / (len(theirs) * worth[1])
    real = max(gap - luck * white.shape[1], 0)
    within = max(1 - real * len(ours) * len(theirs) / count**2, 1e-9)  # of the variance along the gap
    return float(2 * ndtr(np.sqrt(real / within) / 2) - 1), float(chdtrc(white.shape[1], gap / luck))


def in_words(before: pl.Series, after: pl.Series, size: float, sizes: dict[str, float]) -> Move:
    """`sizes` has the traits that clearly moved. The embedding may have moved without them."""
    noun, traits = NOUNS[medium_in(before)], (traits_in(before.drop_nulls()), traits_in(after.drop_nulls()))
    ranked = sorted((name for name in sizes if sizes[name] >= max(sizes.values()) / 2), key=lambda name: -sizes[name])
    phrases, figures, words = [], [], ""
    for name in ranked[:_NAMED]:
        ours, theirs = (frame[name].to_numpy() for frame in traits)
        odds = outranking(theirs, ours) - 0.5
        phrases.append(phrase(name, odds > 0) if abs(odds) > sizes[name] / 3 else f"differ in {name}")
        figures.append(f"{name} from {_usual(ours)} to {_usual(theirs)}{UNITS.get(name, '')}")
    if bare(before).dtype == pl.String and (words := telling_words(*(bare(c).drop_nulls() for c in (after, before)))):
        figures.append(f"words such as {words}")
    if size > 2 * max(sizes.values(), default=0) or (words and size > max(sizes.values(), default=0)):
        phrases = ["use other words" if words else "are of another kind", *phrases[: _NAMED - 1]]
    change = f"the {noun} {joined(phrases)}"
    return Move(
        before.name, size, change, detail="; ".join(figures) or f"the {noun} are of another kind, by their embeddings"
    )


def _usual(values: Floats) -> str:
    return f"{float(f'{values.mean():.3g}'):,g}"
