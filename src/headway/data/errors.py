"""The error that users can act on, and the wording that its messages share."""

import re
from collections.abc import Iterable

# Control characters, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class InputError(ValueError):
    """Bad input. The message names the place, the cause and the way out."""

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))  # it quotes the input, and ends up on a terminal


def printable(text: object) -> str:
    """Write control characters as escapes, so that users' text cannot drive a terminal."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def shorten(text: object, limit: int = 40) -> str:
    """Return a cell or a name, cut to fit in a sentence."""
    whole = str(text)
    return whole if len(whole) <= limit else whole[: limit - 3] + "..."


def listing(names: Iterable[object], limit: int = 4) -> str:
    """Return `a, b and c`, or `a, b, c, d and 7 more`."""
    shown = [shorten(name) for name in names]
    if len(shown) > limit + 1:
        shown = [*shown[:limit], f"{len(shown) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    """Return `1 row` or `1,200 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def how_to_install(extra: str) -> str:
    return f'pip install "headway[{extra}]" (in a clone: pip install ".[{extra}]")'
