"""Scoring a run by today's metric, limits, weights and labels."""

import hashlib
import inspect
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from headway.api.projects.workspace import Workspace
from headway.data.dataset import Dataset
from headway.data.errors import InputError
from headway.data.rows import Rows
from headway.diagnosis.runs.results import LimitCheck
from headway.metrics.scorer import Scorer, UndefinedError
from headway.metrics.units import read_amount
from headway.store.records import Run, StoredTable, versions
from headway.store.settings import FILE, Limit

_MEASURED = {"latency_ms": "latency_ms", "latency": "latency_ms", "size_mb": "size_mb", "size": "size_mb"}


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


def rules_digest(work: Workspace) -> str:
    """A digest of everything but the rows that a score depends on."""
    settings = work.settings
    code = []
    for name in (settings.metric or "", *(limit.metric for limit in settings.limits)):
        if ":" in name:
            try:
                code.append(Path(inspect.getfile(work.load(name))).read_bytes())
            except TypeError, OSError:  # no source to tell a change by, so nothing is reused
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
