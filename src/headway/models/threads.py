"""Sharing work among the cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Self

_GLANCE = 0.1  # seconds


def cores() -> int:
    return os.process_cpu_count() or 1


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
        self.count, self._ended, self._is_busy = count, False, False
        self._pool = ThreadPoolExecutor(count - 1) if count > 1 else None  # the caller works too

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._ended = True
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    @property
    def free(self) -> int:
        """How many threads a `map` from here would use: inside another `map`, only its own."""
        return 1 if self._is_busy else self.count

    def map[Item, Result](self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        if self._pool is None or self.free == 1 or len(items) < 2:
            return [work(item) for item in items]
        waiting, results = enumerate(items), dict[int, Result]()

        def drain() -> None:
            for place, item in waiting:
                self.check()
                results[place] = work(item)

        self._is_busy = True
        futures = [self._pool.submit(drain) for _ in range(min(self.count, len(items)) - 1)]
        drain()
        for future in futures:
            if not future.cancel():
                while not wait([future], _GLANCE).done:  # on Windows, Ctrl-C does not break into a wait with no end
                    pass
                future.result()
        self._is_busy = False
        return [results[place] for place in range(len(items))]

    def check(self) -> None:
        if self._ended:
            raise InterruptedError
