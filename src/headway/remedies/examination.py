"""Diagnosing the best system on a worker, while the tries go on."""

import time
from collections.abc import Callable
from concurrent.futures import Future

from headway.remedies.brief import Brief
from headway.remedies.crew import Crew, JobError, result_of
from headway.systems.training import Trained


class Examination:
    """`diagnose` is a job for the crew, of a recipe, a system and its answers on dev."""

    def __init__(
        self, crew: Crew, diagnose: Callable[..., Brief], known: Brief | None, loss: float, note: Callable[[str], None]
    ) -> None:
        self._crew, self._diagnose, self._note = crew, diagnose, note
        self.briefs = [known] if known else []
        self.wanted = known is None or abs(known.loss - loss) > 0.1 * loss
        self.job: Future[bytes] | None = None
        self._began = self._seconds = 0.0

    @property
    def latest(self) -> Brief:
        return self.briefs[-1] if self.briefs else Brief()

    def begin(self, trained: Trained, left: float) -> bool:
        """A later diagnosis is begun only if it will take a small part of the time that is left."""
        if self.job or not (self.wanted and self._crew.free):
            return False
        if self.briefs and max(self._seconds, trained.seconds) > left / 6:
            return False
        self.job = self._crew.start(self._diagnose, trained.recipe, trained.system, trained.dev.with_features(()))
        self.wanted, self._began = False, time.monotonic()
        return True

    def poll(self, limit: float) -> None:
        if (job := self.job) is None:
            return
        self._seconds = time.monotonic() - self._began
        if job.done():
            self.job = None
            try:
                self.briefs.append(result_of(job))
            except JobError as error:
                self._note(f"A diagnosis failed, so the search went on without it: {error}")
        elif self._seconds > limit:
            self._crew.stop(job)
            self.job = None
            self._note("A diagnosis took too much of the budget, so the search went on without it.")
