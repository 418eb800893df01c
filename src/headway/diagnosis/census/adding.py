"""Adding up what the chunks return."""

from typing import Any


def added[Part](one: Part, other: Part) -> Part:
    """Add numbers, arrays and spreads, wherever they lie in dicts and lists. A key that one dict lacks counts as 0."""
    ours: Any = one
    theirs: Any = other
    if isinstance(ours, dict):
        ours = ours | theirs | {key: added(ours[key], theirs[key]) for key in ours.keys() & theirs.keys()}
    elif isinstance(ours, list):
        ours = [added(*pair) for pair in zip(ours, theirs, strict=True)]
    else:
        ours = ours + theirs
    return ours
