"""Turning knobs one at a time until the time is up, and yielding each try for the caller to store."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace

from headway.metrics.estimate import Estimate
from headway.metrics.scorer import Scorer, UndefinedError
from headway.remedies.brief import Brief
from headway.remedies.crew import Crew, JobError, result_of
from headway.remedies.evidence import Contender, Evidence
from headway.remedies.fitting import Failure, Fitting
from headway.remedies.planner import PROBE, Planner, Proposal
from headway.remedies.situation import Knob
from headway.systems.course import Course
from headway.systems.pieces import count_pieces
from headway.systems.recipe import Recipe
from headway.systems.training import Trained, train, untrained

_BETWEEN_ENSEMBLES = 4  # new models
_TICK = 0.05


@dataclass(frozen=True)
class Try:
    proposal: Proposal
    trained: Trained | None = None
    gain: Estimate | None = None  # over the best at the time; for a probe, over the model that it halves
    kept: bool = False
    useful: bool = False  # kept, or built on
    breaks_limit: bool = False
    failure: Failure | None = None


@dataclass(frozen=True)
class Hooks:
    """What the search needs of its project."""

    diagnose: Callable[..., Brief]  # a job for the crew, of a recipe, a system and its answers on dev
    admits: Callable[[Trained], bool]  # within the limits
    can_save: Callable[[Trained], bool]
    stopped: Callable[[], bool]
    progress: Callable[[str], None]
    note: Callable[[str], None]


class Search:
    """`best` is what would be handed over. `lead` is the single model that knobs are turned on."""

    def __init__(
        self, course: Course, crew: Crew, planner: Planner, hooks: Hooks, start: Trained, lead: Contender
    ) -> None:
        assert course.scorer is not None
        self.course, self.crew, self.planner, self.hooks, self.scorer = course, crew, planner, hooks, course.scorer
        self.fitting = Fitting(course, crew, {start.recipe.key: start})
        if "threshold" in start.recipe.steps:
            plain, system = start.recipe.stepping(threshold=None), replace(start.system, decision=None)
            self.fitting.known[plain.key] = replace(
                start, recipe=plain, system=system, dev=system.decided(course.dev, start.scores)
            )
        self.best, self.lead, self.trained = _contender(self.scorer, start), lead, start
        self.within_limits = hooks.admits(start)
        self.diagnoses = [planner.diagnosis] if planner.diagnosis else []
        planner.diagnosed_loss = self.best.loss
        self.exhausted = False
        planner.pool[start.recipe.key] = self.best
        planner.tried.add(start.recipe.key)
        self._pending: list[tuple[Proposal, Contender]] = []  # each with the lead that it was made from
        self._seconds = {lead.chosen.get("model"): start.seconds}  # of one model of each family
        self._diagnosing: tuple[Future[bytes], float, float] | None = None  # the job, its start, the loss it is about
        self._diagnosis_seconds, self._wants_diagnosis = start.seconds, not self.diagnoses
        self._fresh, self._ensemble_seconds = 0, 0.0
        self._deadline = self._budget = 0.0

    def run(self, deadline: float, budget: float) -> Iterator[Try]:
        self._deadline, self._budget = deadline, budget
        while not self.hooks.stopped() and self._left > 0:
            self.fitting.poll()
            self._attend_to_diagnosis()
            yield from self._finished()
            if self._fresh >= _BETWEEN_ENSEMBLES and self._left > 2 * self._ensemble_seconds:
                yield from self._ensemble()
            if self._launch():
                continue
            jobs = [*self.fitting.jobs, *(self._diagnosing[:1] if self._diagnosing else ())]
            if not (self._pending or self._diagnosing) and self.crew.free:
                break
            wait(jobs, max(min(_TICK, self._left), 0), FIRST_COMPLETED) if jobs else time.sleep(0.005)
        self.fitting.poll()
        self.fitting.end("it was interrupted." if self.hooks.stopped() else "the budget ended first.")
        yield from self._finished()
        if not self.hooks.stopped() and self._left + self._reserve > self._ensemble_seconds:
            yield from self._ensemble()
            for proposal in self.planner.threshold(self.best):
                if proposal.knob.recipe.key not in self.planner.tried:
                    yield self._judged(proposal, self.lead)

    @property
    def _reserve(self) -> float:
        """Time for one last ensemble."""
        guess = 0.05 + 4e-6 * min(len(self.course.dev), 4000) * self.trained.scores.shape[1]
        return min(max(1.3 * self._ensemble_seconds, guess), self._budget / 5)

    @property
    def _left(self) -> float:
        return self._deadline - self._reserve - time.monotonic()

    def _attend_to_diagnosis(self) -> None:
        if self._diagnosing is not None:
            job, start, loss = self._diagnosing
            if job.done():
                self._diagnosing, self._diagnosis_seconds = None, time.monotonic() - start
                try:
                    self.diagnoses.append(result_of(job))
                    self.planner.diagnosis, self.planner.diagnosed_loss = self.diagnoses[-1], loss
                except JobError as error:
                    self.hooks.note(f"A diagnosis failed, so the search went on without it: {error}")
            elif time.monotonic() - start > max(0.6 * self._budget, 5):
                self.crew.stop(job)
                self._diagnosing, self._diagnosis_seconds = None, self._budget
                self.hooks.note("A diagnosis took too much of the budget, so the search went on without it.")
        elif (
            self._wants_diagnosis
            and self.crew.free
            and (not self.diagnoses or self._diagnosis_seconds < self._left / 6)
        ):
            self.hooks.progress("Diagnosing again" if self.diagnoses else "Diagnosing")
            job = self.crew.start(self.hooks.diagnose, self.trained.recipe, self.trained.system, self.best.dev)
            self._diagnosing, self._wants_diagnosis = (job, time.monotonic(), self.best.loss), False

    def _launch(self) -> bool:
        """Begin the first proposal that there is time for, if a worker is free or it needs none."""
        ahead = self._diagnosing is not None and not self.diagnoses  # until the first diagnosis, only train ahead
        if ahead and not self.fitting.has_room:
            return False
        each = self._seconds.get(self.lead.chosen.get("model"), 1.0)
        folds = next((k for k in (5, 4, 3) if k * each / self.crew.size < self._budget / 10), 2)
        busy, self.exhausted = {proposal.knob.name for proposal, _ in self._pending}, not self._pending
        for proposal in self._cheap_first(self.planner.proposals(self.lead, self.best, folds)):
            needed = untrained(proposal.knob.recipe, self.fitting.known)
            if proposal.knob.name in busy or proposal.knob.recipe.key in self.planner.tried:
                continue
            if ahead and (not needed or any(map(self.fitting.is_under_way, needed))):
                continue
            self.exhausted = False
            new = [recipe for recipe in needed if not self.fitting.is_under_way(recipe)]
            seconds = self._cost(new, proposal.knob)
            if seconds > self._left or (ahead and any(recipe.key in self.fitting.failed for recipe in new)):
                continue
            if new and not self.fitting.has_room:
                return False
            for recipe in new:
                if recipe.key not in self.fitting.failed:
                    self.fitting.begin(recipe, max(self._budget / 2, 3 * seconds, 4))
            if not ahead:
                self.planner.tried.add(proposal.knob.recipe.key)
                self._pending.append((proposal, self.lead))
                self.hooks.progress(f"Trying: {proposal.knob.text}")
            return True
        return False

    def _cheap_first(self, proposals: Iterator[Proposal]) -> Iterator[Proposal]:
        """One that would take much of the budget waits until the quicker ones have had their turn."""
        later = []
        for proposal in proposals:
            if self._cost(untrained(proposal.knob.recipe, self.fitting.known), proposal.knob) > self._budget / 4:
                later.append(proposal)
            else:
                yield proposal
        yield from later

    def _cost(self, recipes: list[Recipe], knob: Knob) -> float:
        """A family that has not been timed yet is given its chance."""
        fits = [recipe for recipe in recipes if self.fitting.ready_for(recipe) is None]
        pieces = sum(count_pieces(self.course, recipe) for recipe in fits)
        each = max((self._seconds.get(recipe.model, 0.3) for recipe in fits), default=0.0)
        return each * knob.work * max(pieces / self.crew.size, 1)

    def _finished(self) -> Iterator[Try]:
        for entry in list(self._pending):
            needed = untrained(entry[0].knob.recipe, self.fitting.known)
            failures = [self.fitting.failed[recipe.key] for recipe in needed if recipe.key in self.fitting.failed]
            if failures or not needed:
                self._pending = [other for other in self._pending if other is not entry]
                self.planner.misses[entry[0].knob.name] += 2 * bool(failures)
                yield Try(entry[0], failure=failures[0]) if failures else self._judged(*entry)

    def _ensemble(self) -> Iterator[Try]:
        start, known, self._fresh = time.monotonic(), self.fitting.known, 0
        for proposal in self.planner.ensembles(self.best, {key: one.latency_ms for key, one in known.items()}):
            if proposal.knob.recipe.key in self.planner.tried:
                break
            yield (done := self._judged(proposal, self.lead))
            self._ensemble_seconds = max(self._ensemble_seconds, min(time.monotonic() - start, self._budget / 5))
            if not done.breaks_limit or self._left + self._reserve < self._ensemble_seconds:
                break

    def _judged(self, proposal: Proposal, parent: Contender) -> Try:
        recipe, planner = proposal.knob.recipe, self.planner
        planner.tried.add(recipe.key)
        try:
            trained = train(self.course, recipe, self.fitting.known)
            new = _contender(self.scorer, trained)
        except (UndefinedError, ValueError) as error:
            planner.misses[proposal.knob.name] += 2
            return Try(proposal, failure=Failure(f"{error}."))
        if not recipe.blend and not recipe.steps.keys() & {"align", "correct", "subsample"}:
            self._seconds[recipe.model] = trained.seconds / max(
                proposal.knob.work if recipe.key != self.lead.recipe.key else 1, 1
            )
        if proposal.knob.name == PROBE:
            planner.misses[PROBE] += 2
            return Try(proposal, trained, Evidence.of(self.scorer, parent, new).gain)

        against_best, against_lead = (Evidence.of(self.scorer, old, new) for old in (self.best, self.lead))
        admitted, ends_leak = (
            self.hooks.admits(trained),
            recipe.uses("drop_copies") and not self.best.recipe.uses("drop_copies"),
        )
        # A leak's score was never real, and a system that breaks a limit was never an option.
        kept = (ends_leak and (admitted or not self.within_limits)) or (
            admitted and (against_best.confirms or not self.within_limits)
        )
        kept = kept and self.hooks.can_save(trained)
        is_first = kept and (ends_leak or not self.within_limits or not self.best.recipe.blend)
        leads = not recipe.blend and (is_first or (admitted and against_lead.promises))
        if ends_leak and kept:
            planner.pool.clear()
        if admitted and proposal.knob.name not in ("ensemble", "threshold"):
            planner.pool[recipe.key] = new
            self._fresh += bool(untrained(recipe, {}) != untrained(parent.recipe, {}))
        if kept:
            self._wants_diagnosis |= ends_leak or (proposal.finding is not None and against_best.clarity > 2)
            self.best, self.trained, self.within_limits = new, trained, admitted
        if leads:
            self.lead = new
        elif not kept and not (parent is not self.lead and Evidence.of(self.scorer, parent, new).promises):
            planner.misses[proposal.knob.name] += 1 + (against_lead.smooth_clarity < -4)
        return Try(proposal, trained, against_best.gain, kept, kept or leads, not admitted)


def _contender(scorer: Scorer, trained: Trained) -> Contender:
    return Contender.of(scorer, trained.recipe, trained.chosen, trained.dev)
