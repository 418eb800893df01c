import copy
import json
from functools import cache

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator, ValidationError

from headway import Project, diagnose, split
from headway.cli.main import main
from tests import make_schemas
from tests.builders import by_oracle, customers, graded, in_dev, ladder, stories, world
from tests.made_media import pictures

RNG = np.random.default_rng(0)
VOTES = pl.DataFrame(
    {"id": np.arange(180) // 3, "annotator": ["a", "b", "c"] * 60, "gold": np.arange(180) // 3 % 2}
).with_columns(label=pl.col("gold") ^ pl.Series(RNG.random(180) < 0.1).cast(int))


@cache
def published(command):
    return json.loads(CliRunner().invoke(main, ["schema", command]).stdout)


def check(command, document):
    Draft202012Validator(published(command)).validate(json.loads(json.dumps(document, allow_nan=False)))
    return document


@pytest.fixture(scope="module")
def rich():
    return diagnose(by_oracle(in_dev(world(n=500), x0=pl.col("x0") + 2)), annotations=VOTES).to_dict()


@pytest.mark.parametrize("command", make_schemas.DOCUMENTS)
def test_a_published_schema_follows_the_code(command):
    Draft202012Validator.check_schema(published(command))
    assert published(command) == make_schemas.schema_of(command), "Run: python -m tests.make_schemas"


def test_a_diagnosis_with_every_part_fits(rich):
    parts = ["findings", "drift", "slices", "confusions", "calibration", "human", "two_by_three", "classes", "gaps"]
    assert all(check("diagnose", rich)[part] for part in parts)


def test_every_task_fits(tmp_path):
    amounts, marks = RNG.normal(size=(2, 80)), RNG.random((80, 4))
    words, tags = zip(*stories(30), strict=True)
    images = pictures(tmp_path, 24).with_columns(prediction=pl.lit("down"))
    tables = [
        ladder(n=500, train=1, train_dev=9, dev=10, test=20, live=40),
        pl.DataFrame({"label": amounts[0], "prediction": amounts.sum(axis=0)}),
        pl.DataFrame(marks, ["label_a", "label_b", "proba_a", "proba_b"]).with_columns(pl.col("^label.*$").round()),
        pl.DataFrame({"word": words, "label": tags, "prediction": [[*one[1:], "O"] for one in tags]}),
        {"train": images, "dev": images},
    ]
    documents = [check("diagnose", diagnose(table).to_dict()) for table in tables]
    assert [one["task"] for one in documents[:4]] == ["classification", "regression", "multilabel", "tagging"]
    assert documents[3]["other_scores"] and "original" in documents[4]["examples"]["copies"][0]


def test_the_other_commands_fit(tmp_path):
    project = Project(tmp_path)
    check("diagnose", project.add(graded(range(20), rows=100, test_wrong=[1]), "a").to_dict())
    project.add(graded(range(5, 15), rows=100, test_wrong=[2]), "b")
    check("runs", project.runs().to_dict())
    check("compare", project.compare("a", "b").to_dict())
    check("test", project.test().to_dict())
    with project.review() as review:
        check("review", review.summary().to_dict())
    check("split", split(customers(100), "churn").to_dict())
    VOTES.write_csv(tmp_path / "votes.csv")
    shown = CliRunner().invoke(main, ["diagnose", "--annotations", str(tmp_path / "votes.csv"), "--json"])
    check("annotations", json.loads(shown.stdout))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda whole: whole.pop("verdict"),
        lambda whole: whole.update(verdict="bad_luck"),
        lambda whole: whole.update(format=2),
        lambda whole: whole.update(extra=1),
        lambda whole: whole["findings"][0].update(cost="0.1"),
        lambda whole: whole["findings"][0].update(cause="none"),
        lambda whole: whole["findings"][0].pop("low"),
        lambda whole: whole["rungs"].update(holdout=whole["rungs"]["dev"]),
        lambda whole: whole["rungs"]["dev"].update(n=0.5),
        lambda whole: whole["slices"][0]["conditions"][0].update(column=None),
        lambda whole: whole["calibration"]["bins"].append({}),
    ],
)
def test_a_spoilt_diagnosis_does_not_fit(rich, spoil):
    spoil(spoilt := copy.deepcopy(rich))
    with pytest.raises(ValidationError):
        check("diagnose", spoilt)
