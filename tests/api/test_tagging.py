"""Sequence labelling in a project."""

import gzip
import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from seqeval.metrics import f1_score

from benchmarks.tagging import sides, table_of
from headway import InputError, Project, diagnose, read_conll, split
from headway.cli.main import main
from headway.data.loading import load_dataset
from headway.data.roles import Choices
from headway.data.sentences import Sentences
from headway.systems.course import course_of
from headway.systems.learners.tagger import TAGGERS, Tagger
from headway.systems.pieces import dev_folds
from headway.systems.recipe import Recipe
from headway.systems.saving import from_bytes, to_bytes
from headway.systems.training import train
from tests.builders import DATA, stories, write_conll

THANKS = [(["Thanks", "!"], ["O", "O"])] * 5
TRAIN, DEV, TEST = (THANKS + stories(size, seed) for seed, size in enumerate((500, 200, 200)))


def files(folder, **texts):
    return {name: write_conll(folder / f"{name}.conll", text) for name, text in texts.items()}


def tags_of(frame):
    return frame.group_by("sentence", maintain_order=True).agg("prediction")["prediction"].to_list()


def f1_of(project, text, **options):
    words, tags = sides(text)
    return f1_score(tags, tags_of(project.predict(words, **options)))


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.fit(files(tmp_path, train=TRAIN, dev=DEV, test=TEST))
    return project


def test_the_commands_from_fit_to_test(tmp_path, monkeypatch):
    def run(*words):
        result = CliRunner().invoke(main, [*words, "--json"], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    monkeypatch.chdir(tmp_path)
    paths = files(tmp_path, train=TRAIN, dev=DEV, test=TEST)
    (tmp_path / "odd.annotated.gz").write_bytes(gzip.compress(paths["dev"].read_bytes()))
    first = run("fit", "train=train.conll", "dev=odd.annotated.gz", "test=test.conll")
    assert (first["task"], first["metric"], first["findings"]) == ("tagging", "span_f1", [])
    assert first["rungs"]["dev"]["value"] == pytest.approx(f1_of(Project(), DEV)) and f1_of(Project(), DEV) > 0.85

    run("fit", "--set", "c2=3000", "--name", "timid")
    assert [one["name"] for one in run("runs")["runs"]] == ["crf", "timid"]
    assert run("compare", "timid", "crf")["winner"] == "crf"
    points = run("curve")["points"]
    assert points[-1]["rows"] == first["rungs"]["train"]["n"]
    assert points[-1]["value"] == pytest.approx(first["rungs"]["dev"]["value"], abs=0.02)
    assert run("test")["test"]["value"] == pytest.approx(f1_of(Project(), TEST))


@pytest.mark.parametrize("command", ["runs", "compare crf hmm", "curve", "test", "predict dev.conll --out a.csv"])
def test_sizes_are_said_in_tokens(project, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    project.fit(model="hmm")
    output = CliRunner().invoke(main, command.split(), catch_exceptions=False).stdout
    assert "tokens" in output and not re.search(r"\brows?\b", output)


@pytest.mark.parametrize("model", TAGGERS)
def test_every_tagger_answers_from_its_saved_model_as_it_did_on_dev(tmp_path, model):
    project = Project(tmp_path)
    dev = project.fit(files(tmp_path, train=TRAIN, dev=DEV), model=model).rungs["dev"]
    assert dev.value == pytest.approx(f1_of(project, DEV))
    assert dev.value > (0.4 if model == "hmm" else 0.8)  # an HMM cannot hear the word that tells a name's type


def test_predictions_come_back_as_a_run_on_the_same_rows(project, tmp_path):
    project.predict(tmp_path / "dev.conll", tmp_path / "mine.conll")
    project.predict(tmp_path / "test.conll", tmp_path / "sealed.csv")
    project.add(tmp_path / "mine.conll", "alone")
    project.add({"dev": tmp_path / "mine.conll", "test": project.predict(tmp_path / "test.conll")[:, :4]}, "both")
    runs = project.runs().runs
    assert [run.rank for run in runs] == [1, 2, 3] and len({run.dev for run in runs}) == 1
    with pytest.raises(InputError, match="no dev rows"):
        project.add(tmp_path / "sealed.csv")


def test_a_tag_mended_in_the_file_counts_at_once(project, tmp_path):
    words, tags = sides(DEV)
    guesses = tags_of(project.predict(words))
    mended = [*guesses[:100], *tags[100:]]
    write_conll(tmp_path / "dev.conll", zip(words, mended, strict=True))
    (run,) = project.runs().runs
    assert run.dev == pytest.approx(f1_score(mended, guesses)) and run.dev > f1_score(tags, guesses)


def test_words_alone_are_tagged_and_no_other_file_is_overwritten(project, tmp_path):
    words = [["word", "#", "Mr", "Bakodu"], ['"', "in", "Lomiga", ",", "NA"]]
    source, out = write_conll(tmp_path / "new.txt", [[sentence] for sentence in words]), tmp_path / "new.conll.gz"
    for _ in range(2):
        frame = project.predict(source, out)
    assert (read_conll(out).words, read_conll(out).tags) == (words, tags_of(frame))
    assert (tags_of(frame)[0][3], tags_of(frame)[1][2]) == ("B-PER", "B-LOC")
    with pytest.raises(InputError, match="holds something else"):
        project.predict(source, tmp_path / "train.conll")
    source = source.with_suffix(".conll")
    for text, message in (("Mr Lee ran\nSo did I\n", "a sentence a line"), ("Mr Lee ran\nGo now\nSo did I", "line 2")):
        source.write_text(text)
        with pytest.raises(InputError, match=message):
            project.predict(source)


def test_plain_text_is_cut_into_tokens(project, tmp_path):
    source = tmp_path / "new.txt"
    source.write_text("Mr Bakodu didn't pay $3.50, did he?\n\nYes.\nAsk @ann (a@b.org) or see https://b.org/x.\n")
    frame = project.predict(source, tmp_path / "new.conll")
    assert [" ".join(words) for words in read_conll(tmp_path / "new.conll").words] == [
        "Mr Bakodu didn't pay $ 3.50 , did he ?", "Yes .", "Ask @ann ( a@b.org ) or see https://b.org/x .",
    ]  # fmt: skip
    assert frame["prediction"][1] == "B-PER" and any("a sentence a line" in note for note in project.notes)


@pytest.mark.parametrize(
    "text", ["Mr NNP O\nLee NNP B-PER\n", "Mr NNP x\nLee NNP y\n\n" * 5, "New York\tN\tx\nis\tV\tx\n\n" * 2]
)
def test_columns_in_a_txt_file_are_not_taken_for_plain_text(project, tmp_path, text):
    (tmp_path / "new.txt").write_text(text)
    assert project.predict(tmp_path / "new.txt").height == len([line for line in text.split("\n") if line])


def universal(text):
    lines = []
    for n, (words, tags) in enumerate(text):
        lines += [*[f"# newdoc id = {n}"] * (n % 10 == 0), f"# text = {' '.join(words)}", "1-2\tboth" + "\t_" * 8]
        for place, (word, tag) in enumerate(zip(words, tags, strict=True), 1):
            upos = "_" if tag == "_" else "NOUN" if tag == "O" else "PROPN"
            lines.append(f"{place}\t{word}\t{tag}\t{upos}\t{tag}\t_\t0\troot\t_\t_")
        lines.append("")
    return "\n".join(lines) + "\n"


def test_conllu_is_learnt_from_its_words_alone_and_filled_in(tmp_path):
    (tmp_path / "all.conllu").write_text(universal(TRAIN))
    (tmp_path / "blind.conllu").write_text(blind := universal([(words, ["_"] * len(words)) for words, _ in DEV]))
    project = Project(tmp_path)
    diagnosis = project.fit(tmp_path / "all.conllu")
    assert (diagnosis.metric, diagnosis.roles["label"], diagnosis.roles["feature"]) == ("error", ["upos"], ["word"])
    project.predict(tmp_path / "blind.conllu", tmp_path / "out.conllu")
    written = (tmp_path / "out.conllu").read_text()
    assert written.replace("\tNOUN", "\t_").replace("\tPROPN", "\t_") == blind
    truth = [tag != "O" for _, tags in DEV for tag in tags]
    assert np.mean((read_conll(tmp_path / "out.conllu").table["upos"] == "PROPN").to_numpy() == truth) > 0.99


@pytest.mark.parametrize("label", [None, "xpos"])
def test_conll_that_is_written_has_the_label_beside_the_prediction(tmp_path, label):
    for name, text in (("train", TRAIN), ("dev", DEV)):
        (tmp_path / f"{name}.conllu").write_text(universal(text))
    project = Project(tmp_path)
    dev = project.fit({name: tmp_path / f"{name}.conllu" for name in ("train", "dev")}, label).rungs["dev"]
    project.predict(tmp_path / "dev.conllu", tmp_path / "out.conll")
    assert diagnose(tmp_path / "out.conll").rungs["dev"].value == pytest.approx(dev.value)


def test_a_split_keeps_sentences_their_copies_and_documents_whole(tmp_path):
    text = stories(1200)
    table = split(write_conll(tmp_path / "all.conll", text + text[:100]), out=tmp_path / "split.csv").table
    sentences = table.group_by("sentence").agg(pl.col("word").str.join(" "), pl.col("split").unique())
    assert sentences.explode("split").unique(["word", "split"])["word"].is_unique().all()
    assert sentences.explode("split")["split"].value_counts()["count"].sort().to_list() == pytest.approx(
        [260, 260, 780], abs=5
    )
    again = Project(tmp_path).fit(tmp_path / "split.csv")
    assert again.task == "tagging" and again.split.sizes == dict(table["split"].value_counts().rows())
    assert Project(tmp_path).split().table.equals(table.select("sentence", "word", "label", "split").cast(pl.String))

    (tmp_path / "all.conllu").write_text(universal(text))
    documents = split(tmp_path / "all.conllu").table.unique(["document", "split"])
    assert documents.height == 120 and documents["split"].n_unique() == 3


def test_columns_beside_the_word_are_read_when_asked_for(tmp_path):
    rng = np.random.default_rng(0)
    marks = [rng.choice(["x", "y"], len(words)).tolist() for words, _ in DEV]
    text = [(words, own, [mark.upper() for mark in own]) for (words, _), own in zip(DEV, marks, strict=True)]
    project = Project(tmp_path)
    assert project.fit(files(tmp_path, train=text[:120], dev=text[120:])).rungs["dev"].value > 0.4
    assert project.fit(settings={"other_columns": True}).rungs["dev"].value < 0.01
    frame = project.predict(write_conll(tmp_path / "new.conll", [columns[:2] for columns in text[120:]]))
    assert (frame["prediction"] == frame["column_2"].str.to_uppercase()).mean() > 0.99
    with pytest.raises(InputError, match="lacks column_2"):
        project.predict([["word"]])


def test_improve_learns_the_targets_text_and_keeps_spans_valid(tmp_path):
    dev, test = (stories(200, seed, slang=True) for seed in (1, 2))
    project = Project(tmp_path)
    assert project.fit(files(tmp_path, train=TRAIN, dev=dev)).verdict == "data_mismatch"
    story = project.improve(budget=15)
    assert not [step.reason for step in story.steps if step.reason and not re.search("budget|time", step.reason)]
    assert story.before.value < 0.2 and f1_of(project, test) > max(story.estimate - 0.06, 0.7)
    for tags in tags_of(project.predict(sides(test)[0])):
        assert all(before[1:] == tag[1:] for before, tag in zip(["O", *tags], tags, strict=False) if tag[0] == "I")


def test_text_with_no_sentence_breaks_can_still_be_cross_fitted(tmp_path):
    unbroken = [[[cell for sentence in DEV for cell in sentence[column]] for column in (0, 1)]]
    course = course_of(load_dataset(files(tmp_path, train=TRAIN, dev=unbroken), Choices())[0])
    trained = train(course, Recipe("crf", steps={"learn_dev": 3}))
    assert len(trained.system.members) == 3 and course.task.row_loss(trained.dev).mean() < 0.03


@pytest.mark.parametrize("grouped", [False, True])
def test_no_fold_of_dev_learns_from_a_copy_or_the_group_of_what_it_answers(grouped):
    long = [sentence for sentence in stories(400, seed=3) if len(sentence[0]) >= 5][:150]
    dev = table_of(long + (stories(150, seed=4) if grouped else long[::-1]))
    tables = {"train": table_of(TRAIN).with_columns(pair=-1), "dev": dev.with_columns(pair=pl.col("sentence") % 150)}
    choices = Choices(task="tagging", group="pair") if grouped else Choices(ignore=["pair"])
    course = course_of(load_dataset(tables, choices)[0])
    sentences, fold = Sentences.of(course.dev.chain), dev_folds(course)
    kin = course.dev.group[sentences.firsts] if grouped else sentences.texts(course.dev.features["word"])
    assert len(set(zip(kin, fold[sentences.firsts], strict=True))) == 150 and len(set(fold)) > 1


def test_a_limit_may_ask_about_the_traits_of_tokens(project, tmp_path):
    settings = tmp_path / "headway.toml"
    settings.write_text(
        settings.read_text() + "[[limits]]\nmetric = 'span_recall'\nmin = 1\nwhere = 'entity_type == \"LOC\"'\n"
    )
    (run,) = project.runs().runs
    recall = next(score.recall for score in project.diagnose().classes if score.name == "LOC")
    assert run.limits[0].value == pytest.approx(recall, abs=0.02) and run.meets_limits is False


def test_a_saved_tagger_is_checked_before_it_is_used(project, tmp_path, monkeypatch):
    system = from_bytes((tmp_path / ".headway" / "run-1" / "model.safetensors").read_bytes(), print)
    record = system.members[0].learners[0].to_record()
    state = record["estimator"]
    for spoilt in ({"estimator": state | {"weights": state["weights"][:-1]}}, {"tags": ("O",)}, {"model": "os"}):
        monkeypatch.setattr(Tagger, "to_record", lambda self, spoilt=spoilt: record | spoilt)
        with pytest.raises(InputError, match="saved model"):
            from_bytes(to_bytes(system), print)
    monkeypatch.undo()
    narrow = replace(system, task=replace(system.task, classes=("B-X", "I-X", "O")), members=system.members * 2)
    with pytest.raises(ValueError, match="do not fit its tags"):
        narrow.answer_unlabelled(pl.DataFrame({"word": ["Hi"]}), 1, np.ones(1, int))


def test_a_project_that_classifies_words_one_by_one_goes_on_so(tmp_path):
    project = Project(tmp_path)
    assert project.fit(table_of(DEV), model="constant").task == "classification"
    assert project.fit(table_of(DEV), run="constant").task == "classification"


def test_a_project_remembers_that_its_table_holds_sentences(tmp_path):
    table_of(DEV).rename({"label": "Tag"}).with_columns(POS=pl.col("word").str.head(1)).write_csv(tmp_path / "a.csv")
    project = Project(tmp_path)
    assert [project.fit(tmp_path / "a.csv").task, project.fit(model="hmm").task] == ["tagging"] * 2


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (DEV, {"model": "trees", "task": "tagging"}, '"trees" is not a model for sentences. Choose crf'),
        (DEV, {"settings": {"leaves": 3}}, 'crf has no setting "leaves"'),
        (DEV, {"settings": {"c2": -1}}, "c2"),
        (DEV, {"model": "crf", "task": "classification"}, "crf tags the tokens of sentences"),
        (DEV[:9], {}, "9 labelled sentences"),
        ([(words, words) for words, _ in DEV], {}, "different tags, past the limit"),
    ],
)
def test_what_makes_no_sense_is_refused(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        Project(tmp_path).fit(table_of(text), **options)


@pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")
@pytest.mark.parametrize(("dev", "verdict"), [("ud_ewt/en_ewt", "data_mismatch"), ("ud_lines/en_lines", "none")])
def test_fiction_is_no_training_for_the_web(tmp_path, dev, verdict):
    paths = {"train": DATA / "ud_lines/en_lines-ud-train.conllu.gz", "dev": DATA / f"{dev}-ud-dev.conllu.gz"}
    assert Project(tmp_path).fit(paths).verdict == verdict
