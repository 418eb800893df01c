"""Telling the caller what is being done."""

from collections.abc import Callable

type Say = Callable[[str], None]  # given a few words as each step begins


def unsaid(text: str) -> None:
    """Stands for `say` or `progress` where nobody listens."""
