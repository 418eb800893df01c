"""The same jobs on Dask distributed."""

import logging
import os
import signal
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import cloudpickle

from headway.data.errors import InputError
from headway.models.threads import cores
from headway.remedies import worker
from headway.remedies.crew import Crew, packed, worker_environment
from headway.systems.course import Course

_PATIENCE = 15  # seconds, for the scheduler and for its first worker


class ClusterCrew(Crew):
    """Dask runs a job again elsewhere if its worker dies. It cannot stop one, so a hung job keeps its worker."""

    def __init__(self, course: Course, address: str) -> None:
        try:
            import distributed
        except ImportError as error:
            raise InputError(
                '--cluster needs Dask. Install Headway with its extra: pip install ".[cluster]".'
            ) from error
        self._jobs: dict[Future[bytes], Any] = {}
        self._token = os.urandom(8).hex()
        with ExitStack() as stack:
            dask: Any = distributed
            try:
                if address == "local":
                    with _spawning(worker_environment(1)):
                        options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": logging.CRITICAL}
                        cluster = dask.LocalCluster(
                            n_workers=cores(), threads_per_worker=1, memory_limit=None, **options
                        )
                    stack.callback(_end, cluster)
                self._client = dask.Client(
                    cluster if address == "local" else address, timeout=_PATIENCE, set_as_default=False
                )
                stack.callback(self._client.close)
                self._client.wait_for_workers(1, _PATIENCE)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"The cluster at {address} has no scheduler or no workers to be reached: {error}"
                ) from error
            _send_code_along(course)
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


@contextmanager
def _spawning(environment: Mapping[str, str]) -> Iterator[None]:
    """Processes started inside have this environment, and leave Ctrl-C to this one."""
    before = dict(os.environ)
    os.environ.update(environment)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]) if sys.platform != "win32" else None
    try:
        yield
    finally:
        if mask is not None:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.environ.clear()
        os.environ.update(before)


def _end(cluster: Any) -> None:
    """Kill the workers, which would otherwise be given some seconds to finish their jobs."""
    logging.getLogger("distributed.batched").setLevel(logging.WARNING)  # or a last message to one prints a traceback
    for nanny in cluster.workers.values():
        nanny.auto_restart = False
        with suppress(OSError, TypeError):
            os.kill(nanny.pid, signal.SIGTERM)
    cluster.close()


def _send_code_along(course: Course) -> None:
    """Workers have the installed packages, but not a module that lies in the project's folder."""
    installed = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]
    for code in course.code:
        module = sys.modules.get(str(getattr(code, "__module__", "")).partition(".")[0])
        file = getattr(module, "__file__", None)
        if module and file and not any(Path(file).resolve().is_relative_to(place) for place in installed):
            cloudpickle.register_pickle_by_value(module)
