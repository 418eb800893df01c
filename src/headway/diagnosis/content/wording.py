"""How some texts, images or clips differ from others, in words."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from headway.data.arrays import Floats
from headway.data.errors import shorten
from headway.diagnosis.slices.conditions import words_of

# Of a trait that is lower, and of one that is higher.
_PHRASES = {
    "length": ("are shorter", "are longer"),
    "word length": ("have shorter words", "have longer words"),
    "capitals": ("have fewer capitals", "have more capitals"),
    "digits": ("have fewer digits", "have more digits"),
    "punctuation": ("have less punctuation", "have more punctuation"),
    "odd spelling": ("have fewer odd spellings", "have more odd spellings"),
    "brightness": ("are darker", "are brighter"),
    "colour": ("are less colourful", "are more colourful"),
    "sharpness": ("are more blurred", "are sharper"),
    "grain": ("are smoother", "are grainier"),
    "blockiness": ("show less JPEG compression", "show more JPEG compression"),
    "tilt": ("are more upright", "are more tilted"),
    "size": ("are smaller", "are larger"),
    "aspect ratio": ("are narrower", "are wider"),
    "duration": ("are shorter", "are longer"),
    "loudness": ("are quieter", "are louder"),
    "brightness of tone": ("sound duller", "sound brighter"),
    "hiss": ("have a deeper background", "have a more hissing background"),
}
UNITS = {"duration": " s", "loudness": " dB", "background noise": " dB", "brightness of tone": " Hz", "hiss": " Hz"}
_WORDS = 4
_CLEAR = 4  # standard errors, which about one word in 30,000 passes by chance


def phrase(trait: str, higher: bool) -> str:
    """What the items do, as in "they are darker"."""
    return _PHRASES.get(trait, (f"have less {trait}", f"have more {trait}"))[higher]


def joined(phrases: Sequence[str]) -> str:
    """A verb is not said twice running."""
    verbs = ["", *(one.partition(" ")[0] + " " for one in phrases)]
    *first, last = (one.removeprefix(verb) for one, verb in zip(phrases, verbs, strict=False))
    return " and ".join(filter(None, [", ".join(first), last]))


def outranking(ours: Floats, others: Floats) -> float:
    """The chance that one of ours is above one of the others, where a tie counts half."""
    ordered = np.sort(others)
    return float(
        np.mean(np.searchsorted(ordered, ours, "left") + np.searchsorted(ordered, ours, "right")) / 2 / len(ordered)
    )


def telling_words(ours: pl.Series, others: pl.Series) -> str:
    """List the words that far more of our texts have; empty if there are none."""
    counts = [
        words_of(texts).list.unique().explode().drop_nulls().alias("word").value_counts(name=name)
        for name, texts in (("ours", ours), ("others", others))
    ]
    both = counts[0].join(counts[1], on="word", how="left").fill_null(0)
    here, there = pl.col("ours") / len(ours), pl.col("others") / len(others)
    pooled = (pl.col("ours") + pl.col("others")) / (len(ours) + len(others))
    surprise = (here - there) / (pooled * (1 - pooled) * (1 / len(ours) + 1 / len(others))).sqrt()
    clear = both.filter(pl.col("word").str.len_bytes() > 2, pl.col("ours") >= 5, here > 2 * there, surprise > _CLEAR)
    words = clear.sort(-surprise, "word")["word"].head(_WORDS)
    return joined([f'"{shorten(word, 24)}"' for word in words]) if len(words) else ""
