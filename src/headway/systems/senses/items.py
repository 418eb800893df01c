"""One text or one file, and the name that its content goes by."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from headway.data.media import content_of

Item: TypeAlias = str | Path | None  # a text, a file, or missing
Say: TypeAlias = Callable[[str], None]


def unsaid(text: str) -> None:
    """Stands for `say` where nobody listens."""


def digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]


def identity(item: str | Path) -> bytes:
    """A hash of the content. A file that is too large is refused unread."""
    return digest(item) if isinstance(item, str) else content_of(item)
