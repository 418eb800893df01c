"""Arguments that take one name or several."""

from collections.abc import Sequence


def several(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def joined(label: str | Sequence[str] | None) -> str | None:
    return None if label is None else ",".join(several(label))
