"""Turning knobs one at a time until the time is up, and yielding each try for the caller to store."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass

from headway.metrics.scorer import UndefinedError
from headway.remedies.evidence import Contender
from headway.remedies.examination import Examination
from headway.remedies.fitting import Failure, Fitting
from headway.remedies.planner import Planner, Proposal
from headway.remedies.standings import Standings, Try
from headway.systems.training import parts_of, train, untrained

_BETWEEN_ENSEMBLES = 4  # new models
_TICK = 0.05


@dataclass
class Clock:
    deadline: float  # on the monotonic clock
    budget: float
    stopped: Callable[[], bool]  # asked to, by Ctrl-C
    each: float  # seconds that every try adds to the work after the search

    @property
    def left(self) -> float:
        return 0.0 if self.stopped() else self.deadline - time.monotonic()


class Search:
    """Workers train the models. What only works on their answers, such as an ensemble, is done here."""

    def __init__(
        self, planner: Planner, standings: Standings, fitting: Fitting, examination: Examination,
        clock: Clock, progress: Callable[[str], None],
    ) -> None:  # fmt: skip
        self.planner, self.standings, self.fitting, self.examination = planner, standings, fitting, examination
        self.clock, self.progress = clock, progress
        self.exhausted = False
        self._pending: list[tuple[Proposal, Contender]] = []  # each with the lead that it was made from
        self._idle_in: tuple[int, ...] | None = None  # the state in which there was last nothing to begin
        self._awaits_worker = False
        self._fresh = 0  # models since the last ensemble
        self._slowest = 0.05 + 6e-6 * min(len(standings.best.dev), 4000) * standings.trained.scores.shape[1]

    def run(self) -> Iterator[Try]:
        while self._left > 0:
            self.fitting.poll()
            self.examination.poll(max(0.6 * self.clock.budget, 5))
            yield from self._finished()
            if self.examination.begin(self.standings.trained, self._left):
                self.progress("Diagnosing")
            if self._fresh >= _BETWEEN_ENSEMBLES and self._left > 2 * self._slowest:
                yield from self._ensemble()
            if self._launch():
                continue
            if not (self._pending or self.examination.job or self._awaits_worker):
                break
            jobs = [*self.fitting.jobs, *filter(None, [self.examination.job])]
            wait(jobs, _TICK, FIRST_COMPLETED) if jobs else time.sleep(_TICK / 5)
        self.exhausted &= not (self._pending or self.examination.job)
        self.fitting.poll()
        self.fitting.end("it was interrupted." if self.clock.stopped() else "the budget ended first.")
        yield from self._finished()
        yield from self._ensemble()
        for proposal in self.planner.threshold(self.standings.best):
            if self._has_time:
                yield from self._judged(proposal, self.standings.lead)

    @property
    def _left(self) -> float:
        """Less the time for one last ensemble."""
        return self.clock.left - min(1.3 * self._slowest, self.clock.budget / 5)

    @property
    def _has_time(self) -> bool:
        return self.clock.left > 0.7 * self._slowest

    def _launch(self) -> bool:
        """Begin the first proposal that there is time for, if a worker is free or it needs none."""
        fitting, standings, budget = self.fitting, self.standings, self.clock.budget
        # While the first diagnosis is on its way, models are only trained, in case they are wanted.
        ahead = self.examination.job is not None and not self.examination.briefs and self.clock.left > 0.6 * budget
        state = len(self.planner.tried), len(self._pending), len(self.examination.briefs), fitting.crew.free, ahead
        if state == self._idle_in:
            return False
        self._idle_in, self._awaits_worker = state, False
        each = fitting.seconds_for(standings.lead.recipe.model) / fitting.crew.size
        folds = next((count for count in (5, 4, 3) if count * each < budget / 10), 2)
        proposals = self.planner.proposals(standings.lead, standings.best, self.examination.briefs, folds)
        busy, self.exhausted = {proposal.knob.name for proposal, _ in self._pending}, True
        for proposal, seconds in self._cheap_first(proposals):
            needed = untrained(proposal.knob.recipe, fitting.known)
            new = [recipe for recipe in needed if fitting.is_new(recipe)]
            self.exhausted = False
            # With very many classes, weighing answers on dev takes far longer than judging a model does.
            afterwards = self._slowest / 2 if parts_of(proposal.knob.recipe) else min(self._slowest / 2, budget / 10)
            if proposal.knob.name in busy or (ahead and not new) or seconds + afterwards > self._left:
                continue
            if new and not fitting.has_room:
                self._awaits_worker, self._idle_in = True, None if fitting.crew.free else state
                return False
            for recipe in new:
                fitting.begin(
                    recipe, None if proposal.knob.embedding else proposal.knob.work, max(budget / 2, 3 * seconds, 4)
                )
            if not ahead:
                self.planner.tried.add(proposal.knob.recipe.key)
                self._pending.append((proposal, standings.lead))
                self.progress(f"Trying: {proposal.knob.text}")
            self._idle_in = None
            return True
        return False

    def _cheap_first(self, proposals: Iterator[Proposal]) -> Iterator[tuple[Proposal, float]]:
        """One that would take much of the budget waits until the quicker ones have had their turn."""
        later = []
        for proposal in proposals:
            seconds = proposal.knob.work * self.fitting.cost(untrained(proposal.knob.recipe, self.fitting.known))
            seconds += proposal.knob.embedding
            if seconds > self.clock.budget / 4 and not proposal.knob.is_urgent:
                later.append((proposal, seconds))
            else:
                yield proposal, seconds
        yield from later

    def _finished(self) -> Iterator[Try]:
        for entry in list(self._pending):
            proposal, parent = entry
            needed = untrained(proposal.knob.recipe, self.fitting.known)
            failure = next(filter(None, (self.fitting.failed.get(recipe.key) for recipe in needed)), None)
            if failure is None and not needed and self.clock.left < -self.clock.budget / 50:
                failure = Failure("the budget ended first.", 0.0)
            if failure or not needed:
                self._pending = [other for other in self._pending if other is not entry]
                self._fresh += untrained(proposal.knob.recipe, {}) != untrained(parent.recipe, {})
                yield from self._judged(proposal, parent, failure)

    def _ensemble(self) -> Iterator[Try]:
        self._fresh, latencies = 0, {key: one.latency_ms for key, one in self.fitting.known.items()}
        for proposal in self.planner.ensembles(self.standings.pool.values(), self.standings.best, latencies):
            if proposal.knob.recipe.key in self.planner.tried or not self._has_time:
                return
            for done in self._judged(proposal, self.standings.lead):
                yield done
            if done.outcome != "breaks a limit":
                return

    def _judged(self, proposal: Proposal, parent: Contender, failure: Failure | None = None) -> Iterator[Try]:
        """Yield one try. The time that the caller takes to store it counts as this step's."""
        start, done = time.monotonic(), Try(proposal, failure=failure)
        if failure is None:
            try:
                trained = train(self.fitting.course, proposal.knob.recipe, self.fitting.known)
                done = self.standings.judge(proposal, parent, trained)
            except (UndefinedError, ValueError) as error:
                done = Try(proposal, failure=Failure(f"{error}."))
        self.planner.tried.add(proposal.knob.recipe.key)
        self.planner.misses[proposal.knob.name] += done.misses
        if done.kept and done.gain is not None:
            self.examination.wanted |= done.gain.excludes_zero() or proposal.knob.name == "copies"
        self.clock.deadline -= self.clock.each
        yield done
        if proposal.knob.recipe.blend or done.kept or "threshold" in proposal.knob.recipe.steps:
            self._slowest = max(self._slowest, min(time.monotonic() - start, self.clock.budget / 6))
