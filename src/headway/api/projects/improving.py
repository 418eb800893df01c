"""`improve` from start to end: the search, with every try stored as a run."""

import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from headway.api.projects.aids import take_aids
from headway.api.projects.diagnosing import diagnose_trained, examiner, keep_brief, kept_brief
from headway.api.projects.ledger import Ledger
from headway.api.projects.predicting import load_system
from headway.api.projects.ranking import chosen_run, rank
from headway.api.projects.recording import check_scoring, open_course
from headway.api.projects.telling import tell
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError
from headway.metrics.scorer import Scorer
from headway.remedies.crew import open_crew
from headway.remedies.evidence import Contender, scores_of
from headway.remedies.examination import Examination
from headway.remedies.fitting import Fitting
from headway.remedies.planner import Planner
from headway.remedies.search import Clock, Search
from headway.remedies.standings import Standings
from headway.remedies.story import Improvement
from headway.store.records import Run
from headway.store.settings import update_settings
from headway.systems.course import Course
from headway.systems.training import Trained

_CLOSING = 0.15  # seconds, to stop the workers and tell the story


def improve(
    work: Workspace,
    name: str | None,
    budget: float,
    began: float,
    cluster: str | None,
    keep_model: bool,
    aids: Mapping[str, Any],
) -> Improvement:
    """`began` is when the budget started, on the monotonic clock."""
    if not any(run.recipe for run in work.store.runs()):
        raise InputError(
            "Added runs have no recipe to change. Train a first system with headway fit, then improve that."
        )
    start = chosen_run(work, name, "has_model", "Began from", " until then")
    assert start.recipe is not None
    table = work.tables[start.table]
    checking = time.monotonic()
    check_scoring(work, table)
    closing = _CLOSING + 2 * (time.monotonic() - checking)  # the story reads dev's rows twice, as that did once
    if (data := work.store.fact("data")) is not None and work.tables[data].sizes != table.sizes:
        work.note(
            f"The data has other rows than {start.name} was trained on, and they were not used. "
            f"First run headway fit --run {start.name}."
        )
    is_latest = name is None or name == next((one.name for one in rank(work).runs if one.has_model), None)
    lasting = take_aids(work, aids)
    course, ledger = open_course(work, table, start.recipe), Ledger(work, start)
    if lasting:
        update_settings(work.folder, {}, lasting)
    assert course.scorer is not None
    with _catching_interrupt() as stopped, open_crew(course, cluster) as crew:
        trained = _as_trained(work, course, start)
        standings = Standings(course.scorer, trained, _lead(work, course, trained), ledger.admits, ledger.can_save)
        ledger.best_loss = standings.best.loss
        diagnose = partial(diagnose_trained, examiner(work, {"dev": trained.dev}))
        examination = Examination(crew, diagnose, kept_brief(work, start), standings.best.loss, work.note)
        planner = Planner(course, not keep_model, *(ledger.history(budget) if is_latest else (set(), Counter())))
        planner.tried.add(trained.recipe.key)
        each = _closing_time(course.scorer, trained)
        clock = Clock(
            began + budget - closing - each * (10 + min(work.store.count_runs(), 300) / 2), budget, stopped, each
        )
        search = Search(planner, standings, Fitting(course, crew, trained), examination, clock, ledger.progress)
        for done in search.run():
            ledger.record(done)
        how = "interrupted" if stopped() else "exhausted" if search.exhausted else "budget"
    best = next((run for run, done in reversed(ledger.tries) if done.kept), start)
    if examination.briefs:
        keep_brief(work, best, examination.latest)
    if not standings.within_limits:
        work.note("No try met the limits, so the best run still breaks one.")
    if any(f.cause == "leakage" and f.cost for f in examination.latest.findings) and not best.resolved.uses(
        "drop_copies"
    ):
        work.note("The leak could not be removed, so these scores are too good. Split the data again.")
    return tell(work, course, start, ledger.tries, examination.briefs, how, began)


def _closing_time(scorer: Scorer, trained: Trained) -> float:
    """The seconds that the allowance for selection takes for each run: to read it, score it, and find its pulls."""
    start = time.monotonic()
    scorer.linearised(trained.dev)
    return 0.003 + 3 * (time.monotonic() - start) + 2e-8 * trained.scores.size


def _as_trained(work: Workspace, course: Course, run: Run) -> Trained:
    assert run.recipe is not None and course.scorer is not None
    system, dev = load_system(work, run), work.answered(run, course.dev, "dev")
    if not course.scorer.is_defined(dev):
        raise InputError(
            f"{run.name} cannot be scored by {course.scorer.metric.title}. Start from a model with probabilities."
        )
    if system.task.label_choices != work.task.label_choices:
        raise InputError(
            f"The project has met new classes since {run.name}. Train it again: headway fit --run {run.name}."
        )
    recipe = run.resolved
    return Trained(
        recipe,
        replace(system, task=work.task),
        scores_of(course.scorer, dev),
        dev,
        run.chosen,
        run.seconds or 1.0,
        run.latency_ms or 0.0,
    )


def _lead(work: Workspace, course: Course, start: Trained) -> Contender:
    """An ensemble's first member is its best."""
    assert course.scorer is not None
    recipe = start.recipe
    while recipe.blend:
        recipe = recipe.blend[0]
    recipe = recipe.stepping(subsample=None) if start.recipe.blend else recipe  # bagging's own step
    wanted = recipe.stepping(threshold=None)
    for run in reversed(work.store.runs() if start.recipe.blend else []):
        is_alike = run.recipe and not run.failure and work.tables[run.table].dev_rows == work.reference().dev_rows
        if (
            is_alike
            and run.resolved.stepping(threshold=None) == wanted
            and len(dev := work.answered(run, course.dev, "dev")) == len(course.dev)
        ):
            return Contender.of(course.scorer, run.resolved, run.chosen, dev)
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
