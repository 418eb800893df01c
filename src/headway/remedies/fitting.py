"""Models in training on a crew."""

import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from headway.remedies.crew import Crew, JobError, result_of
from headway.systems.course import Course
from headway.systems.member import Fitted
from headway.systems.pieces import ADAPTATIONS, Piece, count_pieces, fit_piece
from headway.systems.recipe import Recipe
from headway.systems.system import Member
from headway.systems.training import Known, Trained, assembled


@dataclass
class _Fit:
    recipe: Recipe
    count: int
    limit: float  # seconds for each piece
    work: float | None  # None if its time says nothing of its family's
    jobs: list[tuple[Future[bytes], float]] = field(default_factory=list)  # each with its start


@dataclass(frozen=True)
class Failure:
    reason: str
    had: float | None = None  # the seconds that it had, if it ran out of them


class Fitting:
    """What has been trained goes into `known`, and what could not be into `failed`."""

    def __init__(self, course: Course, crew: Crew, start: Trained) -> None:
        self.course, self.crew = course, crew
        self.known: Known = {start.recipe.key: start}
        if "threshold" in start.recipe.steps:
            plain, system = start.recipe.stepping(threshold=None), replace(start.system, decision=None)
            self.known[plain.key] = replace(
                start, recipe=plain, system=system, dev=system.decided(course.dev, start.scores)
            )
        self._seconds = {start.recipe.model: start.seconds}  # of one model of each family
        self.failed: dict[str, Failure] = {}
        self._fits: dict[str, _Fit] = {}
        self._waiting: deque[_Fit] = deque()

    @property
    def has_room(self) -> bool:
        return not self._waiting and self.crew.free > 0

    @property
    def jobs(self) -> list[Future[bytes]]:
        return [job for fit in self._fits.values() for job, _ in fit.jobs if not job.done()]

    def is_new(self, recipe: Recipe) -> bool:
        return recipe.key not in self._fits and recipe.key not in self.failed

    def seconds_for(self, model: str) -> float:
        """A family that has not been timed yet is given its chance."""
        return self._seconds.get(model, 0.3)

    def cost(self, recipes: Sequence[Recipe]) -> float:
        """The seconds that training these would take, with every worker free."""
        fits = [recipe for recipe in recipes if self.is_new(recipe) and self.ready_for(recipe) is None]
        pieces = sum(count_pieces(self.course, recipe) for recipe in fits)
        return max((self.seconds_for(recipe.model) for recipe in fits), default=0.0) * max(pieces / self.crew.size, 1)

    def ready_for(self, recipe: Recipe) -> Fitted | None:
        """The trained model that this recipe only adapts, if there is one."""
        plain = self.known.get(recipe.stepping(**dict.fromkeys(ADAPTATIONS)).key)
        # Target rows within train are mapped before the model sees them, so that takes a new one.
        if (
            plain is None
            or count_pieces(self.course, recipe) > 1
            or ("align" in recipe.steps and self.course.is_target is not None)
        ):
            return None
        (member,) = plain.system.members
        return Fitted(member, plain.chosen, float("inf")) if isinstance(member, Member) else None

    def begin(self, recipe: Recipe, work: float | None, limit: float) -> None:
        """`work` is how long one of its models should take, against the family's usual."""
        self._fits[recipe.key] = _Fit(
            recipe, count_pieces(self.course, recipe), limit, work if self.ready_for(recipe) is None else None
        )
        self._waiting.append(self._fits[recipe.key])
        self._hand_out()

    def poll(self) -> None:
        for fit in list(self._fits.values()):
            try:
                if len(fit.jobs) == fit.count and all(job.done() for job, _ in fit.jobs):
                    pieces: list[Piece] = [result_of(job) for job, _ in fit.jobs]
                    self.known[fit.recipe.key] = assembled(self.course, fit.recipe, pieces)
                    if fit.work is not None:
                        self._seconds[fit.recipe.model] = self.known[fit.recipe.key].seconds / fit.work
                    del self._fits[fit.recipe.key]
                elif any(not job.done() and time.monotonic() - start > fit.limit for job, start in fit.jobs):
                    self._give_up(fit, Failure(f"it ran out of time after {fit.limit:.1f} s.", fit.limit))
            except JobError as error:
                self._give_up(fit, Failure(str(error)))
        self._hand_out()

    def end(self, reason: str) -> None:
        """Free the cores for the last steps."""
        self.failed |= dict.fromkeys(self._fits, Failure(reason, 0.0))
        self._fits.clear()
        self.crew.close()

    def _hand_out(self) -> None:
        while self._waiting and self.crew.free:
            fit = self._waiting[0]
            job = self.crew.start(_piece, fit.recipe, len(fit.jobs), self.ready_for(fit.recipe))
            fit.jobs.append((job, time.monotonic()))
            if len(fit.jobs) == fit.count:
                self._waiting.popleft()

    def _give_up(self, fit: _Fit, failure: Failure) -> None:
        for job, _ in fit.jobs:
            if not job.done():
                self.crew.stop(job)
        self._waiting = deque(other for other in self._waiting if other is not fit)
        self.failed[fit.recipe.key] = failure
        del self._fits[fit.recipe.key]


def _piece(course: Course, recipe: Recipe, k: int, ready: Fitted | None, threads: int) -> Piece:
    return fit_piece(course, recipe, k, threads, ready)
