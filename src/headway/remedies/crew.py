"""Workers that can be stopped in the middle of a job: processes on this computer, or a Dask cluster.

The course goes to each worker once. Jobs travel by cloudpickle, between this command and its own workers only.
"""

import os
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from subprocess import PIPE, Popen
from typing import Any, Self

import cloudpickle

from headway.data.errors import InputError
from headway.models.threads import cores
from headway.systems.course import Course
lazy from headway.remedies.cluster import ClusterCrew

_MOST_WORKERS = 8
_START = "import sys; sys.path[:] = sys.argv[2:]; from headway.remedies import worker; worker.serve(sys.argv[1] == '1')"
_CELLS = 200_000_000  # of all workers' copies of the rows


class JobError(Exception):
    """A job failed, or took its worker with it."""


class Crew(ABC):
    """A job is `function(course, *arguments, threads=...)`."""

    size: int

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    @abstractmethod
    def start(self, function: Callable[..., Any], *arguments: Any) -> Future[bytes]:
        """There must be a free worker."""

    @abstractmethod
    def stop(self, job: Future[bytes]) -> None: ...

    @property
    @abstractmethod
    def free(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

    def map(
        self, function: Callable[..., Any], jobs: Sequence[Sequence[Any]], progress: Callable[[int], None]
    ) -> list[Any]:
        started: list[Future[bytes]] = []
        while not (len(started) == len(jobs) and all(job.done() for job in started)):
            while len(started) < len(jobs) and self.free:
                progress(len(started))
                started.append(self.start(function, *jobs[len(started)]))
            wait([job for job in started if not job.done()], 0.2, FIRST_COMPLETED)
        try:
            return [result_of(job) for job in started]
        except JobError as error:
            raise InputError(f"Training failed: {error}") from error


def result_of(job: Future[bytes]) -> Any:
    if job.exception() is not None:
        raise JobError("its worker died, perhaps for lack of memory.")
    return unpacked(job.result(), JobError)


def unpacked(answer: bytes, failing: type[Exception]) -> Any:
    """Return the result in a worker's answer, or raise its failure."""
    failure, result = cloudpickle.loads(answer)
    if failure is not None:
        raise failing(failure)
    return result


def open_crew(course: Course, cluster: str | None) -> Crew:
    if cluster is None:
        return LocalCrew(course)
    return ClusterCrew(course, cluster)


def worker_environment(threads: int) -> dict[str, str]:
    """Python would put the current folder on a worker's path, where a project's file could pass for a library."""
    limits = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS", "LOKY_MAX_CPU_COUNT")
    return dict.fromkeys(limits, str(threads)) | {"PYTHONSAFEPATH": "1"}


class _Hand:
    """One process, and a thread that waits for its answers. A pool's processes could not be killed one by one."""

    def __init__(self, threads: int, own_code: bool) -> None:
        command = [sys.executable, "-c", _START, str(int(own_code)), *sys.path]
        environment = os.environ | worker_environment(threads)
        # In a session of its own, so that Ctrl-C is left to this process.
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True)
        self._thread = ThreadPoolExecutor(1)
        self.job: Future[bytes] | None = None

    def give(self, *order: Any) -> Future[bytes]:
        self.job = self._thread.submit(self._ask, order)
        return self.job

    def _ask(self, order: tuple[Any, ...]) -> bytes:
        assert self._process.stdin is not None
        cloudpickle.dump(order, self._process.stdin)
        self._process.stdin.flush()
        return cloudpickle.load(self._process.stdout)

    def dismiss(self) -> None:
        if sys.platform != "win32":  # with whatever it started
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._thread.shutdown()
        with suppress(OSError):
            self._process.__exit__(None, None, None)
        self._process.wait()


class LocalCrew(Crew):
    def __init__(self, course: Course) -> None:
        cells = (len(course.train) + len(course.dev)) * (course.dev.features.width + 20)
        self.size = max(min(cores(), _MOST_WORKERS, _CELLS // cells), 1)
        self._threads, self._own_code = cores() // self.size, bool(course.code)
        self._course = packed(course)
        self._hands = [_Hand(self._threads, self._own_code) for _ in range(self.size)]

    @property
    def free(self) -> int:
        return sum(hand.job is None or hand.job.done() for hand in self._hands)

    def start(self, function: Callable[..., Any], *arguments: Any) -> Future[bytes]:
        for job in [hand.job for hand in self._hands if hand.job and hand.job.done() and hand.job.exception()]:
            self.stop(job)
        hand = next(hand for hand in self._hands if hand.job is None or hand.job.done())
        return hand.give("", b"" if hand.job else self._course, packed((function, arguments)), self._threads)

    def stop(self, job: Future[bytes]) -> None:
        for place, hand in enumerate(self._hands):
            if hand.job is job:
                hand.dismiss()
                self._hands[place] = _Hand(self._threads, self._own_code)

    def close(self) -> None:
        while self._hands:
            self._hands.pop().dismiss()


def packed(thing: Any) -> bytes:
    try:
        return cloudpickle.dumps(thing)
    except Exception as error:
        raise InputError(
            f"Your estimator or metric cannot be sent to a worker: {error}. Define it in a module."
        ) from error
