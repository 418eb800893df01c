"""The one way in which loops are compiled. numba is slow to import, so only modules of kernels import this."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered and fused, so that they vectorise. Infinities and NaN keep their meaning.
_REORDERING = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk. Other threads may run meanwhile."""
    return _compiled(function)


def loose_kernel(function: Function) -> Function:
    """A kernel whose arithmetic may be done in another order."""
    return _compiled(function, fastmath=_REORDERING)


def bare_kernel(function: Function) -> Function:
    """A kernel that makes no arrays. It counts no references to those that it is given, so a call costs far less."""
    return _compiled(function, _nrt=False)


def bare_loose_kernel(function: Function) -> Function:
    return _compiled(function, _nrt=False, fastmath=_REORDERING)


def _compiled(function: Function, **options: Any) -> Any:
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written to
        return njit(**options)(function)
