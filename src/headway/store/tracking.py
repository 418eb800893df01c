"""An experiment in MLflow, which mirrors a project's runs."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

lazy from mlflow import MlflowClient
lazy from mlflow.entities import Metric, Param, RunTag

from headway.data.errors import InputError, how_to_install, shorten

_ID = "headway.id"
_SQLITE = "sqlite:///"
_LONGEST = 500  # characters in a parameter or a tag, which every store takes


class Experiment:
    def __init__(self, client: Any, name: str, artifacts: str | None) -> None:
        found = client.get_experiment_by_name(name)
        self._client, self._id = client, found.experiment_id if found else client.create_experiment(name, artifacts)
        self._runs: dict[str, Any] = {}
        page = client.search_runs([self._id], f"tags.`{_ID}` LIKE '%'")
        while page:
            self._runs |= {run.data.tags[_ID]: run for run in page}
            page = page.token and client.search_runs([self._id], f"tags.`{_ID}` LIKE '%'", page_token=page.token)

    def tags_of(self, identity: str) -> Mapping[str, str]:
        return self._runs[identity].data.tags if identity in self._runs else {}

    def keep(
        self, identity: str, name: str, created: str, seconds: float, params: Mapping[str, Any],
        metrics: Mapping[str, float], tags: Mapping[str, Any], files: Mapping[str, str],
    ) -> tuple[str, str]:  # fmt: skip
        """Write whatever the run lacks there. Return its id, and `created`, `updated` or `unchanged`."""
        client, known = self._client, self._runs.get(identity)
        start = round(1000 * datetime.fromisoformat(created).timestamp())
        run = known or client.create_run(self._id, start, {_ID: identity}, name)
        number, now = run.info.run_id, round(1000 * time.time())
        for file, text in files.items():  # before the tags, which say that they are there
            client.log_text(number, text, file)
        batch = (
            [Metric(k, value, now, 0) for k, value in metrics.items() if run.data.metrics.get(k) != value],
            [Param(k, value) for k, value in _plain(params).items() if k not in run.data.params],
            [RunTag(k, value) for k, value in _plain(tags).items() if run.data.tags.get(k) != value],
        )
        if any(batch):
            client.log_batch(number, *batch, synchronous=True)
        if run.info.status != "FINISHED":
            client.set_terminated(number, end_time=start + round(1000 * seconds))
        return number, "created" if known is None else "updated" if files or any(batch) else "unchanged"


def _plain(values: Mapping[str, Any]) -> dict[str, str]:
    return {re.sub(r"[^\w.\- ]", "_", name)[:250]: shorten(value, _LONGEST) for name, value in values.items()}


def without_password(text: str) -> str:
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


@contextmanager
def experiment_at(uri: str, name: str) -> Iterator[Experiment]:
    """MLflow reads its switches from the environment, as it is imported and at each call."""
    switches = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": os.environ.get("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2"),  # 7 take minutes
    }
    before = {switch: os.environ[switch] for switch in switches if switch in os.environ}
    os.environ.update(switches)
    try:
        with _explained(uri):
            uri, artifacts = _checked_file(uri) if uri.startswith(_SQLITE) else (uri, None)
            yield Experiment(MlflowClient(uri), name, artifacts)
    finally:
        for switch in switches:
            del os.environ[switch]
        os.environ.update(before)


def _checked_file(uri: str) -> tuple[str, str]:
    """Return the store's full address, and a place for its files beside it.

    MLflow would try a bad file for minutes, and add its tables to any other database.
    """
    name, mark, query = uri.removeprefix(_SQLITE).partition("?")
    path = Path(name).expanduser().resolve()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database:
            tables = {row[0] for row in database.execute("SELECT name FROM sqlite_master")}
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{path} cannot be an MLflow store: {error}. Give another file.") from error
    if tables and "experiments" not in tables:
        raise InputError(f"{path} is a database, but not MLflow's. Give another file.")
    return f"{_SQLITE}{path.as_posix()}{mark}{query}", (path.parent / "mlruns" / "headway").as_uri()


@contextmanager
def _explained(uri: str) -> Iterator[None]:
    try:
        from mlflow.exceptions import MlflowException
        from sqlalchemy.exc import SQLAlchemyError
    except ImportError as error:
        raise InputError(f"The export needs MLflow. Install it with: {how_to_install('mlflow')}") from error
    try:
        yield
    except (MlflowException, SQLAlchemyError, ImportError, OSError) as error:  # a store may need a driver
        raise InputError(
            without_password(
                f"MLflow could not write to {uri}: {shorten(without_password(str(error)), 300)} Give the address of a "
                "running server, or a file, as in sqlite:///mlflow.db. What was exported before is kept."
            )
        ) from error
