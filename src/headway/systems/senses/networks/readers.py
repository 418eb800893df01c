"""A decoded item as a network's input: one piece for an image, and a piece for each window of a text or a sound."""

from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from headway.data.arrays import Array, Floats
from headway.systems.senses.backbones import Backbone, preprocessing
from headway.systems.senses.images import square
from headway.systems.senses.sounds import HOP, RATE, Sound, at_rate, mel_power

MOST_WINDOWS = 8  # of a text; the rest is not read
MARGINS = (100, 300)  # frames of silence before and after a clip
_LETTERS = 20  # more than a token has on average, in any language
_WINDOW = 10  # seconds, where the backbone does not say
_SHORTEST = 0.1  # seconds; a shorter clip is followed by silence


class Reader(Protocol):
    def prepare(self, item: Any) -> list[Array]: ...


class Tokens:
    """Pieces are (tokens,)."""

    def __init__(self, backbone: Backbone, tokenizer: Any) -> None:
        self._backbone, self._tokenizer = backbone, tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(backbone.size)

    def prepare(self, item: str) -> list[Array]:
        text = item[: MOST_WINDOWS * self._backbone.size * _LETTERS].encode(errors="replace").decode()
        first = self._tokenizer.encode(self._backbone.prefix + text)
        return [np.array(window.ids or [0]) for window in [first, *first.overflowing[: MOST_WINDOWS - 1]]]


class Pixels:
    """Pieces are (side, side, 3)."""

    def __init__(self, backbone: Backbone, folder: Path) -> None:
        about = preprocessing(folder)
        mean, spread = about.get("image_mean", 0.5), about.get("image_std", 0.5)
        if not about.get("do_normalize", True):
            mean, spread = 0, 1
        self._side = side = backbone.size
        # As whole lines, since NumPy is slow to broadcast over three colours.
        self._mean, self._spread = (
            np.broadcast_to(255 * np.float32(each), (side, 3)).copy() for each in (mean, spread)
        )

    def prepare(self, item: Image.Image) -> list[Array]:
        return [(np.asarray(square(item, self._side)) - self._mean) / self._spread]


class Spectra:
    """Whisper's log-mel. Pieces are (frames, bands).

    It was trained on 30 seconds at a time. A little silence on each side keeps nearly all that so much would give.
    """

    def __init__(self, bands: int, frames: int) -> None:
        self._bands, self._seconds = bands, (frames - sum(MARGINS)) * HOP / RATE

    def prepare(self, item: Sound) -> list[Array]:
        padded = (np.pad(window, np.multiply(MARGINS, HOP)) for window in windows(item, RATE, self._seconds))
        powers = (mel_power(window, self._bands) for window in padded)
        return [np.log10(np.maximum(power, np.maximum(power.max() * 1e-8, 1e-10))) / 4 + 1 for power in powers]


class Waves:
    """Pieces are whatever the backbone's own extractor makes of each window."""

    def __init__(self, extractor: Any) -> None:
        self._extractor = extractor

    def prepare(self, item: Sound) -> list[Array]:
        rate, name = self._extractor.sampling_rate, self._extractor.model_input_names[0]
        made = (self._extractor(window, sampling_rate=rate)[name][0] for window in windows(item, rate, _WINDOW))
        return [np.array(piece, np.float32) for piece in made]


def windows(sound: Sound, rate: int, seconds: float) -> list[Floats]:
    """Cut into as few equal parts as will each be no longer than this."""
    samples = at_rate(sound, rate)
    samples = np.pad(samples, (0, max(int(_SHORTEST * rate) - len(samples), 0)))
    return np.array_split(samples, -(-len(samples) // int(seconds * rate)))
