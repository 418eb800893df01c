"""Arguments that take one name or several."""

from collections.abc import Iterable, Sequence


def several(names: str | Sequence[str]) -> list[str]:
    """pandas may name a column by a number."""
    return list(map(str, names if isinstance(names, Iterable) and not isinstance(names, str) else [names]))


def joined(label: str | Sequence[str] | None) -> str | None:
    return None if label is None else ",".join(several(label))
