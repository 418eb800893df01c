"""Lines of progress on standard error, for `verbose`."""

import sys
import time
from collections.abc import Callable

_EVERY = 0.5  # seconds


class Progress:
    def __init__(self, name: str, is_shown: bool) -> None:
        self._name, self._is_shown, self._start = name, is_shown, time.monotonic()
        self._next = self._start

    def __call__(self, line: Callable[[], str]) -> None:
        """The line is only made if it is time for one."""
        if self._is_shown and time.monotonic() >= self._next:
            self._next = time.monotonic() + _EVERY
            self.show(line())

    def show(self, line: str) -> None:
        if self._is_shown:
            print(f"{self._name}, {time.monotonic() - self._start:.1f} s: {line}", file=sys.stderr, flush=True)
