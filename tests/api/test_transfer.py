"""Text, images and sound in a project."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from headway import InputError, Project
from headway.api.projects import transferring
from headway.api.projects.recording import open_course
from headway.remedies.catalogue import knobs_for
from headway.remedies.situation import Situation
from headway.systems.senses import backbones
from tests.builders import customers
from tests.made_media import SMALL_TEXT, hiss, hum, pictures, recordings, sentences, tones


def error(project, table, **options):
    return (project.predict(table, **options)["prediction"] != table["label"]).mean()


def dev(diagnosis):
    return diagnosis.rungs["dev"].value


def new_words():
    """No word that tells the topic is in both."""
    return {"train": sentences(30, 0, slice(5)), "dev": sentences(60, 1, slice(5, 10))}


def test_a_backbone_knows_words_that_training_never_had(tmp_path):
    project = Project(tmp_path)
    assert dev(project.fit(new_words(), "label", backbone="none", name="words")) > 0.4
    for model in ("linear", "trees", "svm", "auto"):
        assert dev(project.fit(model=model, backbone=SMALL_TEXT, name=model)) < 0.2
    assert error(project, sentences(30, 2, slice(5, 10)), run="linear") < 0.2
    runs = {run.name: run for run in project.runs().runs}
    assert runs["linear"].size_mb > 80 > runs["words"].size_mb and runs["linear"].chosen["backbone"] == SMALL_TEXT
    assert dev(project.fit(run="words")) > 0.4  # a recipe keeps what it had, whatever the project now names


def test_zero_shot_reads_the_names_of_the_classes_and_no_label(tmp_path):
    data = new_words()
    data["train"] = data["train"].with_columns(pl.col("label").shift(1, fill_value="weather"))  # every one is wrong
    assert dev(Project(tmp_path).fit(data, "label", model="zero-shot", backbone=SMALL_TEXT)) < 0.1


def test_classes_whose_names_say_nothing_are_described_in_a_file(tmp_path):
    codes = {"cooking": "A1", "football": "B2", "weather": "C3"}
    data = {split: table.with_columns(pl.col("label").replace(codes)) for split, table in new_words().items()}
    project, options = Project(tmp_path), {"model": "zero-shot", "backbone": SMALL_TEXT}
    with pytest.raises(InputError, match="--classes"):
        project.fit(data, "label", **options)
    for header, mark in (("", ","), ("class;meaning\n", ";")):
        (tmp_path / "classes.csv").write_text(
            header + "".join(f"{code}{mark}about {name}{', mostly' * bool(header)}\n" for name, code in codes.items())
        )
        assert dev(project.fit(data, "label", classes=tmp_path / "classes.csv", **options)) < 0.1
    with pytest.raises(InputError, match='"D4" has a description'):
        project.fit(classes={"D4": "cars"}, **options)


def test_a_folder_of_pictures_is_fitted_moved_tested_and_predicted(tmp_path):
    for path, label in pictures(tmp_path / "made", 60).rows():
        (tmp_path / "a" / "photos" / label).mkdir(parents=True, exist_ok=True)
        shutil.move(path, tmp_path / "a" / "photos" / label)
    assert dev(Project(tmp_path / "a").fit(tmp_path / "a" / "photos")) < 0.1
    project, new = Project(shutil.move(tmp_path / "a", tmp_path / "b")), pictures(tmp_path / "new", 20, 1)
    assert project.test().test.value < 0.2 and error(project, new) < 0.1
    answers = project.predict(tmp_path / "new").sort("file")
    assert (answers["prediction"] == new.sort("file")["label"]).mean() > 0.9
    assert project.predict(pl.DataFrame({"file": [new["file"][0], None]})).height == 2


def test_an_unreadable_file_is_named_and_the_rest_are_not_embedded_again(tmp_path, monkeypatch):
    from headway.systems.senses import measuring

    table, project = pictures(tmp_path / "photos", 30, seed=77), Project(tmp_path)
    Path(table["file"][3]).write_bytes(b"not a picture")
    with pytest.raises(InputError, match=r"77-3\.png"):
        project.fit({"train": table[:20], "dev": table[20:]}, "label")
    asked, real = [], measuring.changer
    monkeypatch.setattr(measuring, "changer", lambda change, *rest: asked.append(change) or real(change, *rest))
    monkeypatch.setattr("headway.api.projects.starting._diagnosed", lambda *given: None)
    project.fit({"train": table[4:20], "dev": table[20:]}, "label")
    assert not asked and project.runs().runs[0].dev < 0.3


def test_without_the_extra_there_is_a_first_system_and_a_line_on_what_it_would_add(tmp_path, monkeypatch):
    tones(tmp_path / "clips", 45).with_columns(note=sentences(45)["text"]).write_csv(tmp_path / "t.csv")
    monkeypatch.delenv("HEADWAY_BACKBONE")
    script = """
import importlib.util, sys
real = importlib.util.find_spec
importlib.util.find_spec = lambda name, *rest: None if name in ("torch", "transformers") else real(name, *rest)
from headway.cli.main import main
main(standalone_mode=False)
assert "torch" not in sys.modules
"""
    command = [sys.executable, "-c", script, "fit", "t.csv", "--label", "label", "--json"]
    result = json.loads(subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout)
    said = [note for note in result["about"] if "headway[deep]" in note]
    assert result["rungs"]["dev"]["value"] < 0.1 and len(said) == 1 and "log-mel" in said[0] and "TF-IDF" in said[0]


def test_offline_text_falls_back_on_its_words_unless_a_backbone_was_asked_for(tmp_path, monkeypatch):
    def offline(medium, name, say):
        raise InputError(f"{name} could not be downloaded.")

    monkeypatch.delenv("HEADWAY_BACKBONE")
    monkeypatch.setattr(transferring, "find_backbone", offline)
    assert any("only counts the words" in note for note in Project(tmp_path).fit(sentences(60), "label").about)
    with pytest.raises(InputError, match="could not be downloaded"):
        Project(tmp_path).fit(backbone=backbones.DEFAULTS["text"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"augment": "blur"}, "For this data there are recorded_noise"),
        ({"augment": "gain=loud"}, "must be a number"),
        ({"augment": "speed=0"}, "from 0.25 to 4"),
        ({"augment": "recorded_noise"}, "--noise FOLDER"),
        ({"noise": "nowhere"}, "nowhere is not there"),
        ({"backbone": "other=x"}, 'names "other"'),
        ({"model": "zero-shot"}, "one column of text"),
        ({"unlabelled": pl.DataFrame({"x": [1]})}, "lacks file"),
    ],
)
def test_a_wish_that_cannot_be_met_is_refused_and_not_remembered(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        Project(tmp_path).fit(tones(tmp_path / "clips", 15), "label", **options)
    assert not (tmp_path / "headway.toml").exists()


def test_synthesis_touches_training_rows_only(tmp_path):
    """Noise so loud that nothing can be heard would ruin dev's score, or train's, if it reached their rows."""
    data = {"train": tones(tmp_path, 45), "dev": tones(tmp_path, 30, 1)}
    found = Project(tmp_path).fit(data, "label", augment="white_noise=-50")
    assert found.rungs["train"].n == 45 and found.rungs["train"].value == dev(found) == 0


def chord(rng, length):
    """Notes that come and go, much as the classes' do."""
    return hum(rng, length, rng.uniform(400, 2200, 2)) * np.sin(np.arange(length) / 800) ** 4


@pytest.mark.usefixtures("one_worker")
def test_improve_makes_train_like_dev_with_the_users_noise(tmp_path):
    data = {"train": tones(tmp_path / "clips", 120), "dev": tones(tmp_path / "clips", 90, 1, hiss, -5)}
    project = Project(tmp_path)
    project.fit(data, "label")
    story = project.improve(60, noise=recordings(tmp_path / "noise", [hiss] * 4), keep_model=True)
    step = next(step for step in story.steps if "altered to be like dev's" in step.knob)
    assert "recorded noise at -5 dB" in step.knob and step.dev < story.before.value / 4 and story.before.value > 0.1
    assert not any(advice.need == "noise" for advice in story.advice)
    assert error(project, tones(tmp_path / "new", 60, 2, hiss, -5)) < 0.05
    assert 'noise = ["noise"]' in (tmp_path / "headway.toml").read_text()


@pytest.mark.parametrize(("makers", "overfits"), [([chord], True), ([chord] * 3, True), ([hiss] * 3, False)])
def test_a_pool_of_noise_that_the_model_learns_by_heart_is_noticed(tmp_path, makers, overfits):
    data = {"train": tones(tmp_path, 150), "dev": tones(tmp_path, 90, 1, makers[0], -10)}
    found = Project(tmp_path).fit(data, "label", noise=recordings(tmp_path / "n", makers), augment="recorded_noise=-10")
    assert any("overfits it" in note for note in found.about) == overfits


def clouds(rows, seed, shifted):
    """Three classes in twelve columns. The target's columns have other units."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(0)
    labels = rng.integers(3, size=rows)
    values = fixed.normal(size=(3, 12))[labels] + rng.normal(size=(rows, 12))
    values = values * fixed.uniform(0.5, 2, 12) + 2 * fixed.normal(size=12) if shifted else values
    return pl.DataFrame(values).with_columns(label=pl.Series(np.array(["a", "b", "c"])[labels]))


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize(
    ("model", "steps"),
    [
        ("linear", {"transport": "moments"}),
        ("trees", {"transport": "moments", "self_train": True}),
        ("linear", {"transport": "coral", "learn_dev": 2}),
        ("dann", {}),
    ],
)
def test_adaptation_repairs_a_shift_and_the_saved_system_holds_the_repair(tmp_path, monkeypatch, model, steps, given):
    project, data = Project(tmp_path), {"train": clouds(300, 1, False), "dev": clouds(240, 2, True)}
    plain = dev(project.fit(data, "label", model="linear"))
    monkeypatch.setattr("headway.api.projects.recording.completed", lambda *given: given[2].stepping(**steps))
    pool = {"unlabelled": clouds(300, 3, True).drop("label")} if given else {}
    found = project.fit(model=model, name="adapted", settings={"epochs": 40} if model == "dann" else {}, **pool)
    assert plain > 0.2 and dev(found) < plain * (0.75 if model == "dann" else 0.5) and found.rungs["train"].value < 0.1
    assert error(project, clouds(2000, 4, True), run="adapted") == pytest.approx(dev(found), abs=0.04)


@pytest.mark.usefixtures("one_worker")
def test_copies_of_dev_and_test_rows_are_not_taken_as_unlabelled(tmp_path):
    table, project = customers(300), Project(tmp_path)
    pl.concat([table, customers(40, 1)]).drop("churn").write_csv(tmp_path / "more.csv")
    notes = project.fit(table, "churn", model="linear", unlabelled=tmp_path / "more.csv").about
    assert any(note.startswith("Left out 300 rows of") for note in notes)
    assert any("the 40 unlabelled rows" in step.knob for step in project.improve(60, keep_model=True).steps)
    (tmp_path / "more.csv").unlink()
    with pytest.raises(InputError, match=r"more\.csv as unlabelled, but it is not there"):
        project.fit()
    project.fit(unlabelled="")
    assert "unlabelled" not in (tmp_path / "headway.toml").read_text()


def test_rows_that_share_a_file_stay_in_one_split_and_are_a_leak_if_they_did_not(tmp_path):
    rng = np.random.default_rng(0)
    once = pictures(tmp_path / "photos", 60).with_columns(label=pl.Series(rng.choice(["a", "b"], 60)))
    table = pl.concat([once] * 4).with_columns(x=rng.normal(size=240))  # nothing here can be learnt
    assert dev(Project(tmp_path / "a").fit(table, "label", model="linear")) > 0.3
    torn = Project(tmp_path / "b").fit({"train": table[:180], "dev": table[180:]}, "label", model="kernel")
    assert dev(torn) < 0.1 and any("copies of train rows" in one.summary for one in (*torn.findings, *torn.cautions))


def test_the_paths_of_files_that_are_not_there_cannot_give_the_class_away(tmp_path):
    table = customers(300).with_columns(churn=pl.Series(np.random.default_rng(0).choice(["yes", "no"], 300)))
    table = table.with_columns(photo=pl.format("{}/{}.jpg", "churn", pl.int_range(300) % 100))
    table = table.with_columns(photo=pl.when(pl.int_range(300) > 1).then("photo"))
    assert dev(Project(tmp_path).fit(table, "churn", model="linear")) > 0.35


def test_a_moved_file_is_found_again_and_an_overwritten_one_is_refused(tmp_path):
    for path, label in pictures(tmp_path / "made", 60).rows():
        (tmp_path / "photos" / label).mkdir(parents=True, exist_ok=True)
        shutil.move(path, tmp_path / "photos" / label)
    project = Project(tmp_path)
    project.fit(tmp_path / "photos")
    for path in list((tmp_path / "photos").glob("*/*")):
        path.rename(path.with_stem(f"new {path.stem}"))
    assert project.test().test.value < 0.2
    for path in (tmp_path / "photos").glob("*/*"):
        path.write_bytes(path.read_bytes() + b" ")
    for command in (project.test, project.curve):
        with pytest.raises(InputError, match="has changed since the data was read"):
            command()


@pytest.mark.parametrize("named", [False, True])
def test_improve_downloads_no_other_backbone_in_the_place_of_one_that_was_named(tmp_path, monkeypatch, named):
    monkeypatch.delenv("HEADWAY_BACKBONE")
    monkeypatch.setattr(transferring, "STRONGER_TEXT", SMALL_TEXT)
    project = Project(tmp_path)
    run = project.fit(new_words(), "label", model="linear", backbone=SMALL_TEXT if named else None).run
    with project._home.opened() as work:
        start = work.run_named(run)
        situation = Situation(open_course(work, work.tables[start.table], start.recipe), start.recipe, start.chosen)
    texts = [knob.text for knob in knobs_for(situation, None)]
    assert any("e5-small" in text for text in texts) != named and "fine-tune the backbone" in texts


def test_sentences_with_no_spaces_are_text_and_no_id(tmp_path):
    rng, words = np.random.default_rng(0), {"good": "好棒美赞优", "bad": "差烂糟劣坏"}
    labels = rng.choice(list(words), 200)
    texts = ["".join([*rng.choice(list("这个东西我们今天觉得很"), 8), rng.choice(list(words[one]))]) for one in labels]
    assert dev(Project(tmp_path).fit(pl.DataFrame({"text": texts, "label": labels}), "label")) < 0.1


def test_a_backbone_in_the_projects_folder_moves_with_it(tmp_path):
    shutil.copytree(backbones.folder_of(backbones.find_backbone("text", SMALL_TEXT)), tmp_path / "a" / "reader")
    Project(tmp_path / "a").fit(new_words(), "label", model="linear", backbone=tmp_path / "a" / "reader")
    project = Project(shutil.move(tmp_path / "a", tmp_path / "b"))
    assert project.runs().runs[0].recipe["steps"]["backbones"]["text"]["name"] == str(project.folder / "reader")
    assert error(project, sentences(30, 3, slice(5, 10))) < 0.2 and dev(project.fit(run="linear")) < 0.2
