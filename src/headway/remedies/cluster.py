"""The same jobs on Dask distributed."""

import os
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, suppress
from typing import Any

from headway.data.errors import InputError
from headway.remedies import worker
from headway.remedies.crew import Crew, packed
from headway.remedies.scheduler import connected, send_along
from headway.systems.course import Course


class ClusterCrew(Crew):
    """Dask runs a job again elsewhere if its worker dies. It cannot stop one, so a hung job keeps its worker."""

    def __init__(self, course: Course, address: str) -> None:
        self._jobs: dict[Future[bytes], Any] = {}
        self._token = os.urandom(8).hex()
        with ExitStack() as stack:
            self._client = stack.enter_context(connected(address))
            send_along(str(getattr(code, "__module__", "")) for code in course.code)
            (self._course,) = self._client.scatter([packed(course)], broadcast=True, hash=False)
            self._count()
            self._closing = stack.pop_all()

    @property
    def free(self) -> int:
        return max(self.size - sum(not job.done() for job in self._jobs), 0)

    def start(self, function: Callable[..., Any], *arguments: Any) -> Future[bytes]:
        job: Future[bytes] = Future()

        def settle(done: Any) -> None:
            with suppress(InvalidStateError):
                try:
                    job.set_result(done.result())
                except BaseException as error:  # a cancelled task raises no plain exception
                    job.set_exception(RuntimeError(error))

        self._jobs = {other: task for other, task in self._jobs.items() if not other.done()}
        try:
            task = self._client.submit(
                worker.work, self._token, self._course, packed((function, arguments)), 1, pure=False
            )
            self._count()
        except Exception as error:  # the scheduler has gone, or every copy of the course
            raise InputError(f"The cluster has gone ({error}). What was done so far is saved.") from error
        self._jobs[job] = task
        task.add_done_callback(settle)
        return job

    def stop(self, job: Future[bytes]) -> None:
        """It goes on counting as busy."""

    def close(self) -> None:
        self._closing.close()

    def _count(self) -> None:
        self.size = max(sum(self._client.nthreads().values()), 1)
