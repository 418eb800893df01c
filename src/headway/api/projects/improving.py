"""`improve` from start to end: the search, with every try stored as a run."""

import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from headway.api.projects.diagnosing import diagnose_trained, examiner, kept_brief
from headway.api.projects.predicting import load_system
from headway.api.projects.ranking import Judge, chosen_run, rules_digest
from headway.api.projects.recording import check_scoring, measured, new_run, open_course
from headway.api.projects.telling import step_of, tell
from headway.api.projects.workspace import Workspace
from headway.data.dataset import positions
from headway.data.errors import InputError
from headway.metrics.estimate import Estimate
from headway.metrics.units import show
from headway.remedies.crew import open_crew
from headway.remedies.evidence import Contender, scores_of
from headway.remedies.planner import Planner
from headway.remedies.search import Hooks, Search, Try
from headway.remedies.story import Improvement
from headway.store.records import Run
from headway.systems.course import Course
from headway.systems.recipe import Recipe
from headway.systems.training import Trained
from headway.views.words import tries

_CLOSING = 0.15  # seconds, to stop the workers and tell the story


def improve(
    work: Workspace, name: str | None, budget: float, began: float, cluster: str | None, keep_model: bool
) -> Improvement:
    """`began` is when the budget started, on the monotonic clock."""
    if not any(run.recipe for run in work.store.runs()):
        raise InputError(
            "Added runs have no recipe to change. Train a first system with headway fit, then improve that."
        )
    start = chosen_run(work, name, "has_model")
    assert start.recipe is not None
    table = work.tables[start.table]
    check_scoring(work, table)
    course, ledger = open_course(work, table, start.recipe), _Ledger(work, start)
    with _catching_interrupt() as stopped, open_crew(course, cluster) as crew:
        trained = _as_trained(work, course, start)
        planner = Planner(course, not keep_model, *ledger.history(budget), kept_brief(work, start))
        diagnose = partial(diagnose_trained, examiner(work, {"dev": trained.dev}))
        hooks = Hooks(diagnose, ledger.admits, ledger.can_save, stopped, ledger.progress, work.note)
        search = Search(course, crew, planner, hooks, trained, _lead(work, course, trained))
        ledger.best_loss = search.best.loss
        for done in search.run(began + budget - _CLOSING - 5e-7 * trained.scores.size, budget):
            ledger.record(done)
        how = "interrupted" if stopped() else "exhausted" if search.exhausted else "budget"
    return tell(work, course, start, ledger.tries, search.diagnoses, how, began)


class _Ledger:
    """Judges tries by the project's limits, and stores them."""

    def __init__(self, work: Workspace, start: Run) -> None:
        self.work, self.start, self.table = work, start, work.tables[start.table]
        self.judge, self.rules = Judge(work, self.table), rules_digest(work)
        self.tries: list[tuple[Run, Try]] = []
        self.best_loss = 0.0
        self._packed: tuple[Trained, Run, bytes | None] | None = None

    def history(self, budget: float) -> tuple[set[str], Counter[str]]:
        """What earlier calls tried under the same rules. One that ran out of time may go again with much more."""
        tried, misses = set(), Counter[str]()
        for run in self.work.store.runs():
            if run.recipe and not run.attempt and run.table == self.table.id:
                tried.add(_resolved(run).key)
            attempt = run.attempt if run.table == self.table.id else None
            if (
                attempt
                and run.recipe
                and attempt["rules"] == self.rules
                and (attempt["had"] is None or attempt["had"] > budget / 4)
            ):
                tried.add(run.recipe.key)
                misses[attempt["name"]] += attempt["misses"]
        return tried, misses

    def progress(self, step: str) -> None:
        metric = self.judge.scorer.metric
        score = show(metric.from_loss(Estimate.exactly(self.best_loss)).value, metric.is_rate)
        self.work.progress(f"{score} after {tries(len(self.tries))}. {step}")

    def admits(self, trained: Trained) -> bool:
        if not self.work.settings.limits:
            return True
        run = replace(self.start, latency_ms=trained.latency_ms)
        if any(limit.metric.lower().startswith("size") for limit in self.work.settings.limits):
            run = self._pack(trained)[0]
        assert trained.dev.origin is not None and self.judge.rows.origin is not None
        dev = trained.dev.with_features(()).take(positions(self.judge.rows.origin, trained.dev.origin))
        return all(met for _, _, met in self.judge.scores(run, dev)["limits"])

    def can_save(self, trained: Trained) -> bool:
        return self._pack(trained)[1] is not None

    def record(self, done: Try) -> None:
        knob, trained, model = done.proposal.knob, done.trained, None
        run = new_run(self.work, self.table, "", "improve", knob.recipe)
        if trained is not None:
            run = replace(run, chosen=trained.chosen, seconds=trained.seconds, latency_ms=trained.latency_ms)
            if self._packed is not None and self._packed[0] is trained:
                run, model = replace(run, size_mb=self._packed[1].size_mb), self._packed[2]
        step = step_of("", done, self.judge.scorer)
        attempt = {
            "name": knob.name, "knob": knob.text, "cause": step.cause, "outcome": step.outcome, "rules": self.rules,
            "had": done.failure and done.failure.had,
            "misses": 2 if step.outcome in ("failed", "measured") else int(not done.useful),
        }  # fmt: skip
        failure = done.failure.reason if done.failure else None
        run = replace(run, name=f"try-{self.work.store.count_runs() + 1}", attempt=attempt, failure=failure)
        with self.work.store.database.writing():
            if done.kept and knob.name == "copies":
                self.work.store.set_fact("leaky tables", [*(self.work.store.fact("leaky tables") or ()), self.table.id])
            run = self.work.store.save_run(run, {"dev": trained.dev} if trained else {}, model if done.kept else None)
        self.tries.append((run, replace(done, trained=trained and replace(trained, dev=trained.dev.with_features(())))))
        if done.kept and trained is not None:
            self.best_loss = self.judge.scorer.value(trained.dev)

    def _pack(self, trained: Trained) -> tuple[Run, bytes | None]:
        if self._packed is None or self._packed[0] is not trained:
            self._packed = trained, *measured(self.work, self.start, trained)
        return self._packed[1:]


def _as_trained(work: Workspace, course: Course, run: Run) -> Trained:
    assert run.recipe is not None and course.scorer is not None
    system, dev = load_system(work, run), work.answered(run, course.dev, "dev")
    if system.task.label_choices != work.task.label_choices:
        raise InputError(
            f"The project has met new classes since {run.name}. Train it again: headway fit --run {run.name}."
        )
    recipe = _resolved(run)
    return Trained(
        recipe,
        replace(system, task=work.task),
        scores_of(course.scorer, dev),
        dev,
        run.chosen,
        run.seconds or 1.0,
        run.latency_ms or 0.0,
    )


def _resolved(run: Run) -> Recipe:
    assert run.recipe is not None
    return replace(run.recipe, model=run.chosen["model"]) if run.recipe.model == "auto" else run.recipe


def _lead(work: Workspace, course: Course, start: Trained) -> Contender:
    """An ensemble's first member is its best."""
    assert course.scorer is not None
    recipe = start.recipe
    while recipe.blend:
        recipe = recipe.blend[0]
    wanted = recipe.stepping(threshold=None)
    for run in reversed(work.store.runs() if start.recipe.blend else []):
        is_alike = run.recipe and not run.failure and work.tables[run.table].dev_rows == work.reference().dev_rows
        if (
            is_alike
            and _resolved(run).stepping(threshold=None) == wanted
            and len(dev := work.answered(run, course.dev, "dev")) == len(course.dev)
        ):
            return Contender.of(course.scorer, _resolved(run), run.chosen, dev)
    return Contender.of(
        course.scorer, recipe, start.chosen if recipe is start.recipe else {"model": recipe.model}, start.dev
    )


@contextmanager
def _catching_interrupt() -> Iterator[Callable[[], bool]]:
    """The first Ctrl-C only asks the search to end, so that nothing is left half done. A second is a real one."""
    asked = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield asked.is_set
        return

    def ask(*signalled: object) -> None:
        asked.set()
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, ask)
    try:
        yield asked.is_set
    finally:
        signal.signal(signal.SIGINT, before)
