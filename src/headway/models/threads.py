"""Sharing work among the cores."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_GLANCE = 0.1  # seconds


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does, except that None is every core.

    None yields to OMP_NUM_THREADS, which joblib sets in its workers, so that a parallel search is not crowded.
    """
    if n_jobs is None:
        allowed = os.environ.get("OMP_NUM_THREADS", "")
        return max(min(int(allowed), cores()), 1) if allowed.isdecimal() else cores()
    return n_jobs if n_jobs > 0 else max(cores() + 1 + n_jobs, 1)


class Threads:
    """Threads for the length of a `with`. Kernels cannot be interrupted, so each call to one should be short.

    Work that loops for long calls `check` as it goes, and so ends when Ctrl-C or an error has ended the `with`.
    """

    def __init__(self, count: int) -> None:
        self.count, self._ended = count, False
        self._pool = ThreadPoolExecutor(count) if count > 1 else None
        self._owner = threading.get_ident()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._ended = True
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    @property
    def free(self) -> int:
        """How many threads a `map` from here would use: inside another `map`, only its own."""
        return self.count if threading.get_ident() == self._owner else 1

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        if self._pool is None or self.free == 1 or len(items) < 2:
            return [work(item) for item in items]
        futures = [self._pool.submit(work, item) for item in items]
        for future in futures:
            while not wait([future], _GLANCE).done:  # on Windows, Ctrl-C does not break into a wait with no end
                pass
            future.result()
        return [future.result() for future in futures]

    def check(self) -> None:
        if self._ended:
            raise InterruptedError
