"""Every run, scored by today's metric, limits, weights and labels."""

import hashlib
import inspect
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from headway.api.projects.workspace import Workspace
from headway.data.dataset import Dataset
from headway.data.errors import InputError
from headway.data.rows import Rows
from headway.diagnosis.runs.results import LimitCheck, Ranking, Standing
from headway.metrics.estimate import Estimate
from headway.metrics.metric import Metric
from headway.metrics.scorer import Scorer, UndefinedError
from headway.metrics.units import read_amount
from headway.store.records import Run, StoredTable, versions
from headway.store.settings import FILE, Limit

_MEASURED = {"latency_ms": "latency_ms", "latency": "latency_ms", "size_mb": "size_mb", "size": "size_mb"}
_LACKS = {
    "has_model": "no saved model",
    "recipe": "no recipe to train again",
    "can_be_tested": "neither a saved model nor predictions for test",
}


class Judge:
    """Scores runs on the dev rows of one table."""

    def __init__(self, work: Workspace, table: StoredTable) -> None:
        self.work, self.plain = work, _dev(work, table)
        self.rows = work.weighed(self.plain).rows
        self.scorer = work.scorer(self.rows)
        self.limits = [self._limit(limit) for limit in work.settings.limits]

    def scores(self, run: Run, dev: Rows | None = None) -> dict[str, Any]:
        """`dev` is the run's answers, if it has not been saved."""
        bare = self.rows.with_features(())
        rows = self.work.answered(run, bare, "dev") if dev is None else dev
        try:
            loss, remark = astuple(self.scorer.loss(rows)), None
        except UndefinedError as error:
            loss, remark = None, str(error)
        return {"loss": loss, "remark": remark, "limits": [astuple(check(run, rows)) for check in self.limits]}

    def _limit(self, limit: Limit) -> Callable[[Run, Rows], LimitCheck]:
        """Limits go by the plain rows: a weight on one class would distort its precision."""
        measured, scorer, weight = _MEASURED.get(limit.metric.lower()), None, self.plain.rows.weight
        if measured and (limit.where or any(isinstance(end, str) for end in (limit.min, limit.max))):
            raise InputError(f"{FILE}: a limit on {limit.metric} takes a plain number, and no where.")
        if not measured:
            try:
                scorer = self.work.scorer(self.plain.rows, limit.metric)
            except InputError as error:
                raise InputError(
                    f"{FILE}, [[limits]]: {error} A limit may also be on latency_ms or size_mb."
                ) from error
            weight = weight * self.work.meeting(limit.where, self.plain) if limit.where else weight
            if not weight.any():
                self.work.note(f"The limit {limit} covers no dev row. Check its spelling in {FILE}.")
        least, most = (
            default if end is None else _amount(end, scorer, f"{FILE}: the limit on {limit.metric}")
            for end, default in ((limit.min, -float("inf")), (limit.max, float("inf")))
        )

        def check(run: Run, rows: Rows) -> LimitCheck:
            value = getattr(run, measured) if measured else None
            if scorer is not None:
                with suppress(UndefinedError):
                    loss = scorer.value(rows.reweighted(weight / rows.weight).take(weight > 0))
                    value = scorer.metric.value_at(loss)
            return LimitCheck(str(limit), value, None if value is None else least - 1e-12 <= value <= most + 1e-12)

        return check


def _amount(given: float | str, scorer: Scorer | None, what: str) -> float:
    is_plain = scorer is None or not (scorer.metric.is_rate or isinstance(given, str))
    return float(given) if is_plain or scorer is None else read_amount(given, scorer.metric, what)


def _dev(work: Workspace, table: StoredTable) -> Dataset:
    """In the order of the rows' numbers, which is that of stored outputs."""
    dataset = work.corrected(table, ["dev"])
    return dataset.take(dataset.numbers.argsort())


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
    for done, run in enumerate(scored):
        table = yardsticks[run.table]
        if kept.get(run.id, ("",))[0] != (stamp := f"{rules}:{table.id}"):
            if len(fresh) % 200 == 100:
                work.progress(f"Scoring run {done + 1:,} of {len(scored):,}")
            judges[table.id] = judges.get(table.id) or Judge(work, table)
            kept[run.id] = fresh[run.id] = stamp, judges[table.id].scores(run)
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


def rules_digest(work: Workspace) -> str:
    """A digest of everything but the rows that a score depends on."""
    settings = work.settings
    code = []
    for name in (settings.metric or "", *(limit.metric for limit in settings.limits)):
        if ":" in name:
            try:
                code.append(Path(inspect.getfile(work.load(name))).read_bytes())
            except (TypeError, OSError):  # no source to tell a change by, so nothing is reused
                code.append(secrets.token_bytes())
    parts = (
        settings.metric or ("cost" if settings.costs else work.task.metrics[0]),
        settings.costs,
        settings.limits,
        settings.weights,
        work.task,
        work.store.marks.labels_version(),
    )
    tables = max(work.tables) if settings.weights or any(limit.where for limit in settings.limits) else 0
    return hashlib.sha256(repr((parts, code, tables, versions()["headway"])).encode()).hexdigest()[:20]
