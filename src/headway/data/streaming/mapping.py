"""Doing one job on every piece, a few at a time, with the results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

from headway.data.progress import Say


class Mapper(Protocol):
    def __call__[Item, Result](self, job: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        """Items are drawn only as there is room for them, so a later one may depend on earlier results."""


@dataclass(frozen=True)
class OnThreads:
    """Polars and NumPy let go of the interpreter, so threads are enough."""

    count: int

    def __call__[Item, Result](self, job: Callable[[Item], Result], items: Iterable[Item], /) -> Iterator[Result]:
        with ThreadPoolExecutor(self.count) as pool:
            yield from in_order(lambda item: pool.submit(job, item), lambda run: run.result(), items, self.count + 1)


def telling[Result](results: Iterable[Result], count: int, doing: str, say: Say) -> Iterator[Result]:
    """Say how far the pass has come, at each tenth."""
    say(doing)
    for done, result in enumerate(results, 1):
        if done < count and 10 * done // count > 10 * (done - 1) // count:
            say(f"{doing}: {done / count:.0%}")
        yield result


def in_order[Item, Started, Result](
    start: Callable[[Item], Started], finish: Callable[[Started], Result], items: Iterable[Item], room: int
) -> Iterator[Result]:
    """Keep at most `room` items begun and not yet handed on, which is what bounds the memory."""
    begun: deque[Started] = deque()
    for item in items:
        begun.append(start(item))
        if len(begun) >= room:
            yield finish(begun.popleft())
    while begun:
        yield finish(begun.popleft())
