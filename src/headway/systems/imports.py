"""Importing less."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hiding(*packages: str) -> Iterator[None]:
    """LightGBM imports its optional partners if it finds them, which takes longer than most diagnoses."""
    hidden = [name for name in packages if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
