"""One text or one file, and the name that its content goes by."""

import hashlib
from pathlib import Path

import numpy as np
lazy from PIL import Image

from headway.data.media import IMAGE, TEXT, content_of
lazy from headway.systems.senses.sounds import RATE, Sound

type Item = str | Path | None  # a text, a file, or missing
type Decoded = str | Image.Image | Sound


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def identity(item: str | Path) -> bytes:
    """A hash of the content. A file that is too large is refused unread."""
    return digest(item) if isinstance(item, str) else content_of(item)


def typical(medium: str) -> Decoded:
    """A sentence, a small photograph or a second of sound, for trying a backbone."""
    rng = np.random.default_rng(0)
    if medium == TEXT:
        return "The parcel came on time, but two of the cups inside it were broken."
    if medium == IMAGE:
        return Image.fromarray(rng.integers(256, size=(240, 320, 3), dtype=np.uint8))
    return Sound(rng.normal(0, 0.1, RATE).astype(np.float32), RATE)
