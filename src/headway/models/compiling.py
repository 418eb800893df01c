"""The ways in which loops are compiled. numba is slow to import, so only modules of kernels import this.

A kernel is compiled on first use, and kept on disk. Other threads may run while it does.
- In a `loose` one, sums may be reordered and fused, so that they vectorise. Infinities and NaN keep their meaning.
- A `bare` one makes no arrays, and counts no references to those that it is given, so a call costs far less.
- An `inlined` one is bare, and becomes part of each kernel that calls it.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

# An unsigned index spares numba's test for a negative one, which keeps loops from vectorising. A literal that is
# passed as signed(0) spares another compilation of the kernel that takes it.
signed: Any = np.int64
unsigned: Any = np.uint64


@cache
def _version(family: str) -> str:
    """A digest of the source of one family of models, and of what the families share."""
    home = Path(__file__).parent
    paths = sorted([*home.glob("*.py"), *home.glob(f"{family}/**/*.py")])
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:8]


@dataclass(frozen=True)
class _Compiler:
    is_loose: bool = False
    is_bare: bool = False
    is_inlined: bool = False

    def __call__[Function: Callable[..., Any]](self, function: Function) -> Function:
        options: dict[str, Any] = {
            "fastmath": {"reassoc", "contract", "nsz", "arcp"} if self.is_loose else False,
            "_nrt": not self.is_bare,
            "forceinline": self.is_inlined,
            "nogil": True,
            "error_model": "numpy",
            "no_cfunc_wrapper": True,
        }
        # The name goes into that of the cache's file. numba itself would keep code whose callees have since changed.
        function.__qualname__ += "_" + _version(function.__module__.removeprefix("headway.models.").partition(".")[0])
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # neither the package's folder nor the user's cache can be written to
            return njit(**options)(function)


kernel = _Compiler()
loose_kernel = _Compiler(is_loose=True)
bare_kernel = _Compiler(is_bare=True)
bare_loose_kernel = _Compiler(is_bare=True, is_loose=True)
inlined = _Compiler(is_bare=True, is_inlined=True)
inlined_loose = _Compiler(is_bare=True, is_loose=True, is_inlined=True)


def uncompiled[Function: Callable[..., Any]](function: Function) -> Function:
    """The kernel as plain Python.

    Call it so if it returns a tuple with arrays in it: numba crashes when Ctrl-C meets such a return.
    """
    return function.py_func  # type: ignore[attr-defined]
