"""Writes a stored project in today's format: python -m tests.store.make_fixture OUT.zip.

Run it once for each new format. A fixture that has been released is never made again.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl

from headway import Project
from tests.builders import customers


def with_text(table):
    return table.with_columns(remark=pl.format("a {} customer aged {}", "plan", "age"))


with tempfile.TemporaryDirectory() as scratch:
    project = Project(scratch)
    table = with_text(customers(360, noise=0.1)).with_columns(split=pl.Series(["train", "dev", "test"] * 120))
    table.write_csv(project.folder / "data.csv")
    with_text(customers(5, seed=1)).write_csv(project.folder / "new.csv")
    project.fit(project.folder / "data.csv", "churn", settings={"n_estimators": 8})
    for model, settings in (
        ("linear", {}),
        ("forest", {"n_estimators": 3}),
        ("kernel", {"centres": 30}),
        ("constant", {}),
    ):
        project.fit(model=model, settings=settings)
    project.add(table.select("customer_id", "split", "churn", prediction=pl.lit("no")), "elsewhere")
    project.test("elsewhere")
    with project.review("trees") as review:
        desk = review._desk
        for row in desk.queues["errors"][:2]:
            desk.act("errors", row, "tag", "odd")
        for row in desk.queues["audit"][:3]:
            desk.act("audit", row, "label", "yes")
        desk.act(
            "correct", next(row for row in desk.queues["correct"] if desk.given_label(row) == "no"), "label", "yes"
        )
    expected = [
        {"run": run.name, "dev": run.dev, "proba_yes": proba}
        for run in project.runs().runs
        for proba in (
            project.predict(project.folder / "new.csv", run=run.name)["proba_yes"] if run.has_model else [None]
        )
    ]
    pl.DataFrame(expected).write_csv(project.folder / "expected.csv")
    shutil.make_archive(str(Path(sys.argv[1]).with_suffix("")), "zip", scratch)
