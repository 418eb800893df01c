"""Where the pieces of a table are worked on: on this computer's threads, or on Dask."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from headway.data.streaming.mapping import Mapper, OnThreads
from headway.models.threads import cores
lazy from headway.api.dask_mapper import OnDask
lazy from headway.remedies.scheduler import connected, send_along

_MOST_THREADS = 4  # each holds a piece, and Polars has threads of its own


@contextmanager
def mapper_on(cluster: str | None, here: Mapper | None = None, modules: Iterable[str] = ()) -> Iterator[Mapper]:
    """`here` serves where there is no cluster. `modules` are those whose code the jobs may hold."""
    if cluster is None:
        yield here or OnThreads(min(cores(), _MOST_THREADS))
        return
    with connected(cluster) as client:
        send_along(modules)
        yield OnDask(client)
