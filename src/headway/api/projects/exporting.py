"""A project's runs, as MLflow's."""

import hashlib
import json
import secrets
from collections.abc import Sequence
from typing import Any

from headway.api.projects.diagnosing import diagnose_run, diagnosis_stamp
from headway.api.projects.ranking import rank
from headway.api.projects.workspace import Workspace
from headway.api.results import RunDiagnosis
from headway.data.errors import InputError
from headway.diagnosis.runs.results import Export, Exported, Standing
from headway.store.records import Run
from headway.store.tracking import experiment_at, without_password

_DIAGNOSED = "headway.diagnosed"  # under which metric, labels and floor


def export_runs(work: Workspace, uri: str, names: Sequence[str], experiment: str) -> Export:
    """Nothing here reads the test rows: the ranking is on dev, and a diagnosis on the open splits."""
    if not uri.strip():
        raise InputError("Give MLflow's address: that of a server, or a file, as in sqlite:///mlflow.db.")
    ranking, named = rank(work), {work.run_named(name).name for name in names}
    runs, done = {run.name: run for run in work.store.runs()}, []
    stamp = hashlib.sha256(diagnosis_stamp(work).encode()).hexdigest()[:16]
    work.progress("Opening the MLflow store")
    with experiment_at(uri, experiment) as target:
        project = _identity(work)
        for standing in (one for one in ranking.runs if not named or one.name in named):
            work.progress(f"Exporting {standing.name}")
            run = runs[standing.name]
            identity = f"{project}/{run.id}/{run.created}"  # copies of a project go on to number their runs alike
            metrics, tags, files = _scores(standing, ranking.metric), _tags(standing), {}
            diagnosed = target.tags_of(identity).get(_DIAGNOSED)
            is_wanted = bool(named or diagnosed) or run.source != "improve" or standing is ranking.runs[0]
            if is_wanted and diagnosed != stamp:
                diagnosis = RunDiagnosis(**vars(diagnose_run(work, run)), run=run.name, about=())
                metrics = _ladder(diagnosis) | metrics
                tags |= {"headway.verdict": diagnosis.verdict, _DIAGNOSED: stamp}
                files = {
                    "diagnosis.json": json.dumps(diagnosis.to_dict(), indent=2, allow_nan=False),
                    "report.html": diagnosis.to_html(),
                    "summary.md": diagnosis.to_markdown(),
                }
            number, state = target.keep(
                identity, run.name, run.created, run.seconds or 0, _params(run), metrics, tags, files
            )
            done.append(Exported(run.name, number, state, is_wanted))
    return Export(without_password(uri), experiment, tuple(done), tuple(work.notes))


def _identity(work: Workspace) -> str:
    """It moves with the project, whose folder may be renamed."""
    with work.store.database.writing():
        if work.store.fact("identity") is None:
            work.store.set_fact("identity", secrets.token_hex(8))
        return work.store.fact("identity")


def _params(run: Run) -> dict[str, Any]:
    return (run.recipe.knobs() if run.recipe else {}) | {f"chosen.{k}": value for k, value in run.chosen.items()}


def _scores(run: Standing, metric: str) -> dict[str, float]:
    name = _plain(metric)
    figures = {f"dev_{name}": run.dev, f"dev_{name}_low": run.low, f"dev_{name}_high": run.high, "dev_n": run.n}
    figures |= {"latency_ms": run.latency_ms, "size_mb": run.size_mb}
    return {name: value for name, value in figures.items() if value is not None}


def _ladder(diagnosis: RunDiagnosis) -> dict[str, float]:
    name = _plain(diagnosis.metric)
    rungs = {f"{split}_{name}": rung.value for split, rung in diagnosis.rungs.items()}
    return rungs | {f"gap_{cause}_{name}": gap.value for cause, gap in diagnosis.gaps.items()}


def _plain(metric: str) -> str:
    """A function's name may hold what MLflow refuses in a key."""
    return "".join(mark if mark.isalnum() else "_" for mark in metric).strip("_")


def _tags(run: Standing) -> dict[str, Any]:
    facts = {name: getattr(run, name) for name in ("source", "rank", "meets_limits", "remark", "dev_rows", "data")}
    facts |= {f"version.{package}": version for package, version in run.versions.items()}
    return {f"headway.{name}": "" if value is None else value for name, value in facts.items()}
