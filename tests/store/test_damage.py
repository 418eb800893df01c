"""A project that has been damaged or forged gives a message, and never a crash or other numbers."""

import json
import re
import shutil
import sqlite3
from contextlib import closing, suppress

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from headway import InputError, Project
from headway.store.settings import read_settings
from headway.systems import saving
from headway.systems.learners.boosted_text import check_text
from tests.builders import customers
from tests.damage import damaged

RULES = """\
metric = "cost"
human = "1%"
costs = { yes = { no = 10 } }
limits = [{ metric = "recall", min = 0.5, where = 'age > 30' }, { metric = "size_mb", max = 9 }]
weights = [{ where = 'label == "yes"', weight = 10 }]
"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("whole"))
    project.fit(customers(300), "churn", model="trees", settings={"n_estimators": 3})
    return project


@pytest.fixture
def project(whole, tmp_path):
    return Project(shutil.copytree(whole.folder, tmp_path / "copy"))


@pytest.fixture(scope="module")
def arrays(whole):
    return safetensors.numpy.load_file(whole.folder / ".headway" / "run-1" / "model.safetensors")


@pytest.fixture(scope="module")
def trees(arrays):
    return next(text for array in arrays.values() if (text := array.tobytes()).startswith(b"tree\n"))


def execute(project, statement):
    with closing(sqlite3.connect(project.folder / ".headway" / "project.sqlite")) as connection, connection:
        assert connection.execute(statement).rowcount


def forged(arrays, old, new):
    """Return the model with a change, and the checksum that fits it."""
    parts = {name: array for name, array in arrays.items() if name != "checksum"}
    for name, array in parts.items():
        if array.dtype == np.uint8:
            parts[name] = np.frombuffer(re.sub(old, new, array.tobytes(), count=1), np.uint8)
    return safetensors.numpy.save(parts | {"checksum": saving._checksum(parts)})


@pytest.mark.parametrize("name", ["table-1/rows.parquet", "run-1/dev.parquet"])
def test_one_changed_bit_in_a_stored_file_is_noticed(project, name):
    path = project.folder / ".headway" / name
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 1
    path.write_bytes(data)
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        project.review()


@pytest.mark.parametrize(
    "statement",
    [
        """UPDATE tables SET record = replace(record, '"dev"', '"dew"')""",
        """UPDATE runs SET record = replace(record, '"yes"', '"yet"')""",
        "UPDATE runs SET record = x'ff'",
        """UPDATE facts SET value = replace(value, '"yes"', '"yet"') WHERE name = 'task'""",
    ],
)
def test_a_changed_record_is_noticed(project, statement):
    execute(project, statement)
    with pytest.raises(InputError, match=r"project\.sqlite is damaged"):
        project.runs()


def test_a_fact_that_an_earlier_headway_wrote_again_is_not_taken_for_damage(project):
    execute(project, "INSERT OR REPLACE INTO facts SELECT name, ' ' || value FROM facts WHERE name = 'task'")
    assert project.runs().runs


def test_a_changed_score_is_worked_out_again(project):
    before = project.runs().runs[0].dev
    execute(project, "UPDATE scores SET record = replace(record, '[0.', '[0.9')")
    assert project.runs().runs[0].dev == before


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (rb"left_child=\d", b"left_child=0"),  # a loop
        (rb"right_child=-?\d", lambda found: found[0][:12] + b"9" * (len(found[0]) - 12)),
        (rb"split_feature=\d", b"split_feature=x"),
        (rb"max_feature_idx=\d+", b"max_feature_idx=0"),
        (rb"num_tree_per_iteration=1", b"num_tree_per_iteration=3"),
        (rb"objective=binary", b"objective=\n"),
        (rb"tree_sizes=", b"tree_sizes=9"),
        (rb"\[boosting: ", b"[boosting"),
    ],
)
def test_trees_that_would_crash_lightgbm_never_reach_it(arrays, old, new):
    with pytest.raises(InputError, match="do not hold together"):
        saving.from_bytes(forged(arrays, old, new), print)


@pytest.mark.parametrize("objective", ["regression", "binary", "multiclass"])
@pytest.mark.parametrize("spread", [0, 70])
def test_whatever_lightgbm_writes_passes_the_check(objective, spread):
    import lightgbm

    codes = np.random.default_rng(0).integers(spread + 1, size=(2000, 3)).astype(float)  # with none, a tree is a leaf
    classes = {"num_class": 3} if objective == "multiclass" else {}
    data = lightgbm.Dataset(codes, (codes[:, 0] + (np.arange(2000) > 1500)) % 2, categorical_feature=[0, 1])
    text = lightgbm.train({"objective": objective, "verbose": -1, **classes}, data, 3).model_to_string()
    assert ("cat_boundaries" in text) == bool(spread)
    check_text(text.encode())


@given(st.data())
def test_trees_that_pass_the_check_are_safe_to_use(trees, data):
    import lightgbm

    spot = data.draw(st.sampled_from([found.start() for found in re.finditer(rb"\d", trees[:4000])]))
    text = trees[:spot] + data.draw(st.sampled_from([b"0", b"1", b"9", b"-", b" ", b"\n"])) + trees[spot + 1 :]
    with suppress(ValueError, lightgbm.basic.LightGBMError):
        check_text(text)
        booster = lightgbm.Booster(model_str=text.decode())
        assert len(booster.predict(np.random.default_rng(0).normal(size=(50, booster.num_feature())))) == 50


@pytest.mark.parametrize(("old", "new"), [(rb'"yes"', b"7"), (rb'"number"', b"0"), (rb'"age"', b"null")])
def test_a_system_whose_names_are_not_text_is_refused(arrays, old, new):
    assert saving.from_bytes(forged(arrays, old, old), print).columns
    with pytest.raises(InputError, match="cannot be loaded"):
        saving.from_bytes(forged(arrays, old, new), print)


@pytest.mark.parametrize("value", ["[" * 3000, "9" * 400, "9" * 5000, "nan"], ids=["deep", "large", "vast", "nan"])
def test_a_limit_that_is_no_usable_number_is_refused(tmp_path, value):
    (tmp_path / "headway.toml").write_text(RULES.replace("max = 9", f"max = {value}"))
    with pytest.raises(InputError, match=r"headway\.toml"):
        read_settings(tmp_path)


def test_a_weight_too_small_to_divide_by_is_refused(tmp_path):
    (tmp_path / "headway.toml").write_text(RULES.replace("weight = 10", "weight = 1e-320"))
    with pytest.raises(InputError, match="a weight above 0"):
        read_settings(tmp_path)


def test_no_damage_to_the_settings_gives_anything_but_a_ranking_or_a_message(project):
    (path := project.folder / "headway.toml").write_text(RULES)
    assert len(project.runs().runs[0].limits) == 2

    @settings(max_examples=150)
    @given(damaged(RULES.encode()))
    def ranks(data):
        path.write_bytes(data)
        with suppress(InputError):
            assert json.dumps(project.runs().to_dict(), allow_nan=False)

    ranks()


def test_no_damage_to_a_file_of_tags_imports_a_part_of_it(project):
    with project.review() as session:
        session.export(path := project.folder / "tags.csv")
        rows = [line.split(",")[0] for line in path.read_text().splitlines()[1:4]]
        sound = "row,tags,note,correction\n" + "".join(f"{row},a; b,so,yes\n" for row in rows)

        @given(damaged(sound.encode()))
        def imports(data):
            path.write_bytes(data)
            before = session.summary().to_dict()
            try:
                session.load(path)
            except InputError:
                assert session.summary().to_dict() == before

        imports()
