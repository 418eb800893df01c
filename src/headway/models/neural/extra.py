"""Whether PyTorch is there, found out without the seconds that importing it takes."""

from importlib.util import find_spec

from headway.data.errors import how_to_install

HOW_TO_INSTALL = how_to_install("deep")


def has_torch() -> bool:
    return find_spec("torch") is not None


def needs_torch(what: str) -> str:
    return f"{what} needs PyTorch, which is not installed. Install it with: {HOW_TO_INSTALL}"
