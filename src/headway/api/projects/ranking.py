"""Every run in order, and the one that a command takes."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple
from typing import Any

from headway.api.projects.judging import Judge, rules_digest
from headway.api.projects.workspace import Workspace
from headway.data.errors import InputError
from headway.data.rows import Rows
from headway.diagnosis.runs.results import LimitCheck, Ranking, Standing
from headway.metrics.estimate import Estimate
from headway.metrics.metric import Metric
from headway.store.records import Run

_CELLS = 1_000_000  # of stored answers, in one batch
_LACKS = {
    "has_model": "no saved model",
    "recipe": "no recipe to train again",
    "can_be_tested": "neither a saved model nor predictions for test",
}


def about(metric: Metric, work: Workspace) -> tuple[str, str, bool, bool, str, tuple[str, ...]]:
    """The fields that every answer starts with."""
    title = f"weighted {metric.title}" if work.settings.weights else metric.title
    return metric.name, title, metric.higher_is_better, metric.is_rate, work.task.row_name, tuple(work.notes)


def rank(work: Workspace) -> Ranking:
    runs = work.store.runs()
    scored = [run for run in runs if not run.failure]
    if not scored:
        raise InputError(
            "This project has no runs yet. Start with headway fit DATA --label COLUMN, or headway add FILE."
        )
    reference = work.reference()
    judges = {reference.id: Judge(work, reference)}
    metric, rules, kept = judges[reference.id].scorer.metric, rules_digest(work), work.store.scores()
    fresh: dict[int, tuple[str, Any]] = {}
    yardsticks = {number: work.yardstick(work.tables[number], reference) for number in {run.table for run in scored}}
    stale = [run for run in scored if kept.get(run.id, ("",))[0] != f"{rules}:{yardsticks[run.table].id}"]
    for table in {yardsticks[run.table].id: yardsticks[run.table] for run in stale}.values():
        judge = judges.get(table.id) or Judge(work, table)
        for run, dev in _answered(work, [run for run in stale if yardsticks[run.table].id == table.id], judge.rows):
            if len(fresh) % 200 == 100:
                work.progress(f"Scoring run {len(fresh) + 1:,} of {len(stale):,}")
            kept[run.id] = fresh[run.id] = f"{rules}:{table.id}", judge.scores(run, dev)
    if fresh:
        work.store.keep_scores(fresh)

    def rows_of(number: int) -> tuple[str, int]:  # the same for a table that has only gained or lost columns
        return work.tables[number].dev_rows, work.tables[number].sizes["train"]

    leaks = set(map(rows_of, work.store.fact("leaky tables") or ()))
    leaky = {
        run.id for run in scored if rows_of(run.table) in leaks and not (run.recipe and run.recipe.uses("drop_copies"))
    }
    leaky.update(work.store.fact("leaky runs") or ())

    def order(run: Run) -> tuple[Any, ...]:
        scores, table = kept[run.id][1], yardsticks[run.table]
        met = _meets([LimitCheck(*check) for check in scores["limits"]])
        loss = round(scores["loss"][0], 12) if scores["loss"] else 0
        standing = scores["loss"] is None, run.id in leaky, (True, None, False).index(met)
        return table.id != reference.id, -table.id, *standing, loss, not run.has_model, -run.id

    standings = []
    for place, run in enumerate(sorted(scored, key=order), 1):
        scores, table = kept[run.id][1], work.tables[run.table]
        alike, checks = table.dev_rows == reference.dev_rows, tuple(LimitCheck(*check) for check in scores["limits"])
        score = astuple(metric.from_loss(Estimate(*scores["loss"]))) if scores["loss"] else (None, None, None)
        remark = "flattered by leakage from train" if run.id in leaky else scores["remark"]
        standings.append(
            Standing(
                run.name, place if alike and not remark else None, score[0], score[1], score[2], table.sizes["dev"],
                alike, table.dev_rows, _meets(checks), checks, remark, run.has_model, run.source, run.created,
                run.recipe.to_dict() if run.recipe else None, run.chosen, run.recipe.seed if run.recipe else None,
                table.digest, run.versions, run.latency_ms, run.size_mb, run.attempt["knob"] if run.attempt else None,
            )
        )  # fmt: skip
    failed = tuple({"name": run.name, "reason": run.failure} for run in runs if run.failure)
    return Ranking(*about(metric, work), tuple(standings), failed, len(work.store.tested_runs()))


def _answered(work: Workspace, runs: Sequence[Run], dev: Rows) -> Iterator[tuple[Run, Rows]]:
    bare, size = dev.with_features(()), min(_CELLS // (len(dev) * (len(work.task.label_choices) + 1)) + 1, 100)
    for run, outputs in zip(runs, work.store.dev_outputs(runs, size), strict=True):
        yield run, work.answered_by(outputs, run, bare)


def chosen_run(work: Workspace, name: str | None, needs: str | None = None, verb: str = "Took", when: str = "") -> Run:
    """Return the run named, or the best. `needs` is an attribute of `Run` that it must have."""
    lack = _LACKS.get(needs or "")
    if name is not None:
        run = work.run_named(name)
        if needs and not getattr(run, needs):
            way_out = f"Train it with headway fit --run {run.name}." if run.recipe else "It was trained elsewhere."
            raise InputError(f"{run.name} has {lack}. {way_out}")
        return run
    runs, standings = {run.name: run for run in work.store.runs()}, rank(work).runs
    best = next((one for one in standings if not needs or getattr(runs[one.name], needs)), None)
    if best is None:
        raise InputError(f"Every run here has {lack}. Train one with headway fit DATA --label COLUMN.")
    passed = "" if best is standings[0] else f" that can be used: {standings[0].name} has {lack}"
    broken = "" if best.meets_limits is not False else " It breaks a limit."
    other = "" if best.comparable else " It was scored on other dev rows than today's."
    work.note(f"{verb} {best.name}, the best run{when}{passed}.{broken}{other}")
    return runs[best.name]


def _meets(checks: Sequence[LimitCheck]) -> bool | None:
    results = [check.met for check in checks]
    return False if False in results else None if None in results else True
