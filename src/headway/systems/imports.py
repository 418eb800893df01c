"""Importing less. LightGBM imports its optional partners if it finds them, which takes longer than most diagnoses."""

import sys
from importlib import import_module
from typing import Any

_PARTNERS = ("sklearn", "pandas", "pyarrow", "dask")
_spared: list[str] = []  # to be hidden from it
_hidden: list[str] = []  # that were


def spare_partners() -> None:
    """For a process that is Headway's own. In a user's program, LightGBM is left as it is."""
    _spared[:] = _PARTNERS


def expect_user_code() -> None:
    """It may need LightGBM's scikit-learn classes, so a copy that lacks them is forgotten."""
    if _hidden:
        for name in [name for name in sys.modules if name.partition(".")[0] == "lightgbm"]:
            del sys.modules[name]
    _spared.clear()
    _hidden.clear()


def load_lightgbm() -> Any:
    hidden = [] if "lightgbm" in sys.modules else [name for name in _spared if name not in sys.modules]
    _hidden.extend(hidden)
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        return import_module("lightgbm")
    finally:
        for name in hidden:
            del sys.modules[name]
