"""Judging tries by the project's limits, and storing each as a run."""

from collections import Counter
from dataclasses import replace

from headway.api.projects.judging import Judge, rules_digest
from headway.api.projects.recording import measured, new_run
from headway.api.projects.workspace import Workspace
from headway.data.dataset import positions
from headway.metrics.units import show
from headway.remedies.standings import Try
from headway.store.records import Run
from headway.systems.training import Trained
from headway.views.words import tries


class Ledger:
    def __init__(self, work: Workspace, start: Run) -> None:
        self.work, self.start, self.table = work, start, work.tables[start.table]
        self.judge, self.rules = Judge(work, self.table), rules_digest(work)
        self.tries: list[tuple[Run, Try]] = []
        self.root = start.attempt["root"] if start.attempt else start.id
        self.best_loss = 0.0
        self._packed: tuple[Trained, Run, bytes | None] | None = None

    def history(self, budget: float) -> tuple[set[str], Counter[str]]:
        """What earlier calls tried from the same first run, under the same rules.

        A try that failed goes again, since its cause may have been mended; one that ran out of time, with much more.
        """
        tried, misses = set(), Counter[str]()
        for run in self.work.store.runs():
            attempt = run.attempt or {}
            is_ours = (attempt.get("root"), attempt.get("rules")) == (self.root, self.rules)
            if run.recipe and (
                run.id == self.root or (is_ours and (not run.failure or (attempt["had"] or 0) > budget / 4))
            ):
                tried.add(run.resolved.key)
                misses.update({attempt["name"]: attempt["misses"]} if is_ours else {})
        return tried, misses

    def progress(self, step: str) -> None:
        metric = self.judge.scorer.metric
        score = show(metric.value_at(self.best_loss), metric.is_rate)
        self.work.progress(f"{score} after {tries(len(self.tries))}. {step}")

    def admits(self, trained: Trained) -> bool:
        if not self.work.settings.limits:
            return True
        run = replace(self.start, latency_ms=trained.latency_ms)
        if any(limit.metric.lower().startswith("size") for limit in self.work.settings.limits):
            run = self._pack(trained)[0]
        assert trained.dev.origin is not None and self.judge.rows.origin is not None
        dev = trained.dev.with_features(()).take(positions(self.judge.rows.origin, trained.dev.origin))
        return all(met is not False for _, _, met in self.judge.scores(run, dev)["limits"])

    def can_save(self, trained: Trained) -> bool:
        return self._pack(trained)[1] is not None

    def record(self, done: Try) -> None:
        knob, trained, model = done.proposal.knob, done.trained, None
        run = new_run(self.work, self.table, "", "improve", knob.recipe)
        if trained is not None:
            run = replace(run, chosen=trained.chosen, seconds=trained.seconds, latency_ms=trained.latency_ms)
            if self._packed is not None and self._packed[0] is trained:
                run, model = replace(run, size_mb=self._packed[1].size_mb), self._packed[2]
        finding = done.proposal.finding
        attempt = {
            "name": knob.name, "knob": knob.text, "cause": finding and finding.cause, "outcome": done.outcome,
            "root": self.root, "rules": self.rules, "had": done.failure and done.failure.had,
            "misses": done.misses,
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
