"""Reaching a Dask scheduler, or starting one on this computer."""

import logging
import os
import signal
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from headway.data.errors import InputError, how_to_install
from headway.models.threads import cores
from headway.remedies.crew import worker_environment

PATIENCE = 15  # seconds, for the scheduler and for a worker
# Even with no dashboard a scheduler serves HTTP, by default on a port that another cluster may have.
LOCAL = {
    "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False},
    "silence_logs": logging.CRITICAL,
}  # fmt: skip


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield a client that has at least one worker. The address `local` starts a worker for each core."""
    try:
        import distributed
    except ImportError as error:
        raise InputError(f"--cluster needs Dask. Install it with: {how_to_install('cluster')}") from error
    dask: Any = distributed
    with ExitStack() as stack:
        log = logging.getLogger("distributed.client")  # it prints a traceback where we give a message
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        try:
            if address == "local":
                with _spawning(worker_environment(1)):
                    cluster = dask.LocalCluster(n_workers=cores(), threads_per_worker=1, memory_limit=None, **LOCAL)
                stack.callback(_end, cluster)
            client = dask.Client(cluster if address == "local" else address, timeout=PATIENCE, set_as_default=False)
            stack.callback(client.close)
            client.wait_for_workers(1, PATIENCE)
        except (OSError, ValueError) as error:
            raise InputError(
                f"The cluster at {address} has no scheduler or no workers to be reached: {error}"
            ) from error
        yield client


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


def send_along(modules: Iterable[str]) -> None:
    """Workers have the installed packages, but not a module in the project's folder, nor those beside it."""
    installed = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]
    homes = {name: _home(module) for name, module in list(sys.modules.items()) if "." not in name}
    wanted = {homes.get(name.partition(".")[0]) for name in modules}
    own = {home for home in wanted if home and not any(map(home.is_relative_to, installed))}
    for name, home in homes.items():
        if home in own and name not in ("headway", "__main__"):
            cloudpickle.register_pickle_by_value(sys.modules[name])


def _home(module: object) -> Path | None:
    """The folder that a module or a package was imported from."""
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return file and Path(file).resolve().parents[Path(file).name == "__init__.py"]
