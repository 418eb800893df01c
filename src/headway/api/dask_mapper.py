"""One job on every piece, on Dask. Dask redoes elsewhere whatever a lost worker had."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import dask.config

from headway.data.errors import InputError
from headway.data.streaming.mapping import in_order
from headway.remedies import worker
from headway.remedies.crew import packed, unpacked
from headway.remedies.scheduler import PATIENCE

_MOST_BEGUN = 64  # pieces; their results may all be waiting for the first


@dataclass(frozen=True)
class OnDask:
    client: Any

    def __call__[Item, Result](self, job: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        try:
            # As a task, and not scattered: the scheduler can then make it again, should every worker that has it go.
            shared, token = self._submit(bytes, packed((_versions(), job))), os.urandom(8).hex()
            room = min(2 * sum(self.client.nthreads().values()) + 1, _MOST_BEGUN)
        except OSError as error:
            raise _gone(error) from error

        def start(item: Item) -> Any:
            return self._submit(worker.work, token, shared, packed((_apply, [item])), 1)

        return in_order(start, self._result, items, room)

    def _submit(self, *call: Any) -> Any:
        try:
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
                return self.client.submit(*call, pure=False)
        except Exception as error:  # Dask raises a plain Exception for a client that has lost its scheduler
            raise _gone(error) from error

    def _result(self, task: Any) -> Any:
        patience = PATIENCE
        try:
            while (answer := self._awaited(task, patience)) is None:
                self.client.wait_for_workers(1, PATIENCE)
                patience = min(2 * patience, 8 * PATIENCE)
        except Exception as error:
            raise _gone(error) from error
        return unpacked(answer, InputError)

    def _awaited(self, task: Any, seconds: float) -> bytes | None:
        try:
            return task.result(seconds)
        except TimeoutError:
            return None


def _versions() -> str:
    """Polars hashes text in its own way in each version, and rows are matched by their hashes."""
    return f"Headway {version('headway')} and Polars {version('polars')}"


def _apply[Item, Result](shared: tuple[str, Callable[[Item], Result]], item: Item, threads: int) -> Result:
    wanted, job = shared
    if wanted != _versions():
        raise InputError(f"A worker has {_versions()}, and this computer {wanted}. Install the same on both.")
    return job(item)


def _gone(error: Exception) -> InputError:
    return InputError(
        f"The cluster did not finish the work ({type(error).__name__}: {error}). "
        "Check that its scheduler and workers are up, have Headway installed, and have 2 GB for each thread."
    )
