import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageEnhance, ImageOps
from scipy.stats import kstest

import headway
from headway.api.sight import sight_for
from headway.diagnosis.content import sight
from headway.diagnosis.content.clusters import dense_losses
from headway.diagnosis.content.twins import Archive
from headway.diagnosis.humans.ladder import Humans
from headway.diagnosis.leakage.removal import leaking_rows
from headway.diagnosis.mismatch.content_drift import gist_difference
from headway.diagnosis.slices.finder import Losses
from headway.diagnosis.verdict import diagnose_predictions
from headway.metrics.catalogue import METRICS
from headway.systems.perceived import perceived
from headway.systems.senses.backbones import Backbone
from tests.albums import album, altered, answered, clip, saved, written
from tests.builders import DATA, causes, load
from tests.cli.test_schema import check
from tests.made_media import media_column

DEV, ROWS = range(200, 300), np.arange(300)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("album")


@pytest.fixture(scope="module")
def photos(folder):
    return album(folder)


@pytest.fixture(scope="module")
def clips(folder):
    return album(folder, clip)


def diagnosed(table, folder, **options):
    return headway.diagnose(written(table, folder), **options)


def cloud(vectors):
    vectors = vectors.astype(np.float32)
    return perceived(pl.Series("x", ["a"] * len(vectors)), [vectors], vectors, pl.DataFrame())


@pytest.mark.parametrize("kind", ["photos", "clips"])
def test_a_challenger_learns_from_the_files_and_alike_items_are_no_copies(kind, folder, request):
    diagnosis = diagnosed(answered(request.getfixturevalue(kind), 0.3), folder)
    assert causes(diagnosis) == ["variance"] and diagnosis.rungs["floor"].value < 0.05
    assert not (diagnosis.drift or diagnosis.cautions or diagnosis.clusters or diagnosis.slices)
    assert diagnosis.roles["feature"] == ["input"] and list(diagnosis.examples) == ["errors"]
    assert sum("--backbone auto" in note for note in diagnosis.notes) == 1


@pytest.mark.parametrize(
    ("kind", "alter", "ending", "found"),
    [
        ("photos", lambda image: image, "same.png", "copies"),
        ("photos", lambda image: image.resize((100, 90)), "large.jpg", "near_copies"),
        ("photos", ImageOps.mirror, "mirror.webp", "near_copies"),
        ("photos", lambda image: image.crop((3, 2, 47, 46)), "crop.png", "near_copies"),
        ("clips", lambda samples: samples[333:-900] / 2, "cut.ogg", "near_copies"),
    ],
)
def test_remade_files_are_leakage_and_the_remedy_finds_their_originals(kind, alter, ending, found, folder, request):
    table = altered(request.getfixturevalue(kind), folder, DEV[:40], alter, ending, sources=range(40))
    diagnosis = diagnosed(answered(table, np.where(np.isin(ROWS, DEV[:40]), 0, 0.4)), folder)
    leak = diagnosis.findings[0]
    assert (leak.cause, leak.kind, leak.rate) == ("leakage", found, pytest.approx(0.4, abs=0.02))
    for copy in diagnosis.examples["copies"]:
        assert int(copy.inputs["input"].split("-")[0]) - 200 == int(copy.original.inputs["input"].split(".")[0])
    splits = load(folder / "table.csv").splits
    marked = splits["train"].origin[leaking_rows(splits["train"], splits["dev"], {})]
    assert set(marked) <= set(range(40)) and len(marked) >= 38


def test_where_all_items_are_alike_none_is_a_copy(tmp_path):
    rng, times = np.random.default_rng(0), np.arange(2000) / 8000
    beeps = [saved(np.sin(2000 * times + rng.random()) / 2, tmp_path / f"{n}.wav") for n in range(30)]
    blanks = [saved(Image.new("L", (20, 20), 5 * n), tmp_path / f"{n}.png") for n in range(30)]
    silences = [saved(np.zeros(n + 1), tmp_path / f"quiet{n}.wav") for n in range(30)]
    for names in (beeps, blanks, silences):
        cells = media_column("x", [tmp_path / name for name in names])
        assert Archive(cells[:20], keep=False).twins_of(cells[20:]).remoteness.min() >= 1


@settings(max_examples=15)
@given(st.integers(0, 99), st.integers(0, 50), st.sampled_from(["", "x", " ", "é!"]))
def test_a_text_with_one_slip_is_a_copy_of_its_original_alone(row, place, slip):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefghijklmnop"), 5)) for _ in range(60)]
    texts = [" ".join(rng.choice(words, 10)) for _ in range(101)]
    edited = (texts[row][:place] + slip + texts[row][place + 1 :]).upper()
    twins = Archive(pl.Series(texts[:100]), keep=False).twins_of(pl.Series([edited, texts[100], None]))
    assert twins.nearest[twins.remoteness < 1].tolist() == [row]


@pytest.mark.parametrize(
    ("kind", "alter", "ending", "words"),
    [
        ("photos", lambda image: image.resize((24, 24)), "small.png", "smaller"),
        ("photos", lambda image: ImageEnhance.Brightness(image).enhance(0.3), "dark.png", "darker"),
        ("clips", lambda x: x + np.random.default_rng(0).normal(0, 0.1, len(x)), "hiss.wav", "more background noise"),
    ],
)  # fmt: skip
def test_drift_is_named_by_the_users_column_and_in_words(kind, alter, ending, words, folder, request):
    table = altered(request.getfixturevalue(kind), folder, DEV, alter, ending)
    diagnosis = diagnosed(answered(table, np.where(ROWS >= 200, 0.5, 0.03)), folder)
    finding = diagnosis.findings[0]
    assert (finding.cause, finding.kind, finding.columns) == ("data_mismatch", "inputs", ("input",))
    assert words in finding.summary and [move.column for move in diagnosis.drift] == ["input"]
    assert all(ending in example.inputs["input"] for example in diagnosis.examples["dev"])


def test_the_test_of_embeddings_has_its_level_and_measures_a_known_shift():
    rng = np.random.default_rng(0)

    def difference(rows, shift):
        return gist_difference(cloud(rng.normal(size=(2 * rows, 8))), cloud(rng.normal(size=(rows, 8)) + shift), (1, 1))

    assert kstest([difference(100, 0)[1] for _ in range(200)], "uniform").pvalue > 0.01
    assert difference(5000, np.eye(8)[0] * 2)[0] == pytest.approx(0.6827, abs=0.02)  # within one deviation


def test_errors_that_ignore_the_content_make_no_cluster_and_those_that_gather_do():
    rng, alarms = np.random.default_rng(0), 0
    kinds = rng.integers(10, size=300)
    cells = cloud(rng.normal(size=(10, 16))[kinds] + rng.normal(0, 0.5, (300, 16)))
    for trial in range(60):
        loss = rng.lognormal(0, 1.5, 300) if trial % 2 else 1.0 * (rng.random(300) < 0.2)
        alarms += any(True for _ in dense_losses(cells, Losses(loss, np.ones(300)), 0.025))
    assert alarms <= 2
    loss = 1.0 * (rng.random(300) < np.where(kinds == 3, 0.8, 0.1))
    (rows,) = dense_losses(cells, Losses(loss, np.ones(300)), 0.025)
    assert (kinds[rows] == 3).mean() > 0.8 and len(rows) > 0.7 * (kinds == 3).sum()


def test_dark_photos_that_fail_are_a_cluster_and_a_slice_that_can_be_applied_again(photos, folder, monkeypatch):
    dark = ROWS % 4 == 0
    table = altered(photos, folder, ROWS[dark], lambda image: ImageEnhance.Brightness(image).enhance(0.3), "dim.png")
    diagnosis = diagnosed(answered(table, np.where(dark, 0.9, 0.02)), folder)
    (cluster,) = diagnosis.clusters
    assert "darker" in cluster.summary and cluster.size == pytest.approx(25, abs=4)
    assert cluster.ceiling == pytest.approx(cluster.size * cluster.error / 100)
    assert all("dim" in example.inputs["input"] for example in cluster.examples) and "-dim.png" in str(diagnosis)
    record = check("diagnose", diagnosis.to_dict())["clusters"][0]
    assert set(record["examples"][0]) == {"split", "label", "prediction", "inputs"}
    assert "(input)" in diagnosis.slices[0].rule
    with pytest.raises(headway.InputError, match="is not one"):
        diagnosis.slices[0].mask(table)
    monkeypatch.chdir(folder)
    assert (diagnosis.slices[0].mask(table) == dark).mean() > 0.9


def test_wrong_labels_are_shown_and_listed_by_their_paths(photos, folder):
    wrong = ROWS % 7 == 0
    table = answered(photos, 0).with_columns(
        label=pl.when(pl.Series(wrong)).then(pl.col("label").shift(-1)).otherwise("label")
    )
    diagnosis = diagnosed(table, folder, suspects=True)
    spoilt = set(table.filter(wrong)["input"])
    assert {example.inputs["input"] for example in diagnosis.examples["suspects"]} <= spoilt
    assert set(diagnosis.suspects["input"][:30]) <= spoilt


def test_unreadable_and_missing_files_are_named_and_change_no_rung(photos, folder):
    (folder / "broken.png").write_bytes(b"no image")
    (folder / "cut.png").write_bytes((folder / "0.png").read_bytes()[:200])
    table = answered(photos, 0.3)
    files = table["input"].clone().scatter([3, 210, 220, 230], ["broken.png", "cut.png", "gone.png", None])
    diagnosis = diagnosed(table.with_columns(files), folder)
    (caution,) = diagnosis.cautions
    assert "broken.png" in caution.summary and "cut.png" in caution.summary and "gone.png" in " ".join(diagnosis.notes)
    assert diagnosis.rungs["dev"] == diagnosed(table, folder).rungs["dev"] and causes(diagnosis) == ["variance"]


def test_files_that_dev_has_lost_are_named(photos, folder):
    table = photos.with_columns(input=pl.when(pl.col("split") != "dev").then("input"))
    finding = diagnosed(answered(table, np.where(ROWS >= 200, 0.6, 0.02)), folder).findings[0]
    assert (finding.kind, finding.columns) == ("lost_column", ("input",))


def test_a_large_table_is_sampled_but_its_rungs_and_its_copies_are_not(photos, folder, monkeypatch):
    monkeypatch.setitem(sight._ROWS, "image", 100)
    table = altered(photos, folder, DEV[:50], lambda image: image, "again.png", sources=range(50))
    diagnosis = diagnosed(answered(table, np.where(np.isin(ROWS, DEV[:50]), 0, 0.5)), folder)
    assert "100 of 150 train rows and 50 of 100 dev rows" in " ".join(diagnosis.notes)
    assert diagnosis.rungs["dev"].n == 100 and diagnosis.findings[0].rate == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(
    "reshaped",
    [
        lambda table: table.gather([0, 1, 2, 297, 298]),
        lambda table: table.drop("split"),
        lambda table: table.with_columns(split=pl.lit("test")),
        lambda table: table.with_columns(pl.col("split").replace({"train_dev": "live"})),
        lambda table: table.with_columns(input=pl.lit("0.png")),
        lambda table: table.with_columns(pl.col("label", "prediction").str.len_bytes() + 0.5),
        lambda table: table.to_dummies(["label", "prediction"]),
        lambda table: table.with_columns(item=pl.col("input").str.replace("png", "wav"), gist=pl.Series(ROWS % 5)),
    ],
)  # fmt: skip
def test_tables_of_every_shape_get_a_report_that_never_shows_test_rows(reshaped, photos, clips, folder):
    diagnosis = diagnosed(reshaped(answered(photos, np.where(ROWS >= 200, 0.6, 0.1))), folder)
    assert all(example.split != "test" for examples in diagnosis.examples.values() for example in examples)
    assert json.dumps(diagnosis.to_dict(), allow_nan=False) and "Made with Headway" in diagnosis.to_html()


def test_the_command_imports_no_torch_and_writes_nothing(photos, folder, tmp_path, monkeypatch):
    for variable in ("HEADWAY_CACHE", "HF_HOME"):
        monkeypatch.setenv(variable, str(tmp_path / variable))
    file = written(answered(photos, 0.3), folder)
    before = set(folder.iterdir())
    code = "import sys; from headway.cli.main import main; main(standalone_mode=False); print(*sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", code, "diagnose", file], cwd=tmp_path, text=True).split()
    assert "Variance" in said and not {"torch", "transformers", "huggingface_hub"} & set(said)
    assert not list(tmp_path.iterdir()) and set(folder.iterdir()) == before


def test_a_table_without_files_loads_none_of_their_readers():
    code = "import sys, headway; headway.diagnose; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "headway.diagnosis.checks" in loaded and not {"PIL", "soundfile"} & loaded


def test_a_backbone_that_has_gone_gives_way_to_plain_features(photos, folder):
    predictions = load(written(answered(photos, 0.3), folder))
    gone = sight.Sight({"input": Backbone("image", str(folder / "gone"), "1", 224)})
    diagnosis = diagnose_predictions(predictions, METRICS["error"], Humans(None, None), sight=gone)
    assert causes(diagnosis) == ["variance"] and "without its backbone" in diagnosis.notes[0]


def test_a_backbone_for_one_column_fetches_none_for_the_others(photos, folder, monkeypatch):
    monkeypatch.setattr("headway.api.sight.find_backbone", lambda medium, name, say: Backbone(medium, name))
    words = pl.Series([f"this is photo {row}" for row in ROWS])
    predictions = load(written(answered(photos, 0.3).with_columns(words=words), folder))
    own = sight.Sight({"input": Backbone("image", "own")})
    for asked, usual, names in [
        (["Words=mine"], sight.PLAIN_SIGHT, {"words": "mine"}),
        (["words=mine"], own, {"words": "mine", "input": "own"}),
        (["words=mine", "auto"], own, {"words": "mine", "input": "auto"}),
        (["input=none"], own, {}),
    ]:
        found = sight_for(predictions, asked, usual, print)[1].backbones
        assert {column: one.name for column, one in found.items()} == names


def test_a_backbone_needs_something_to_read():
    with pytest.raises(headway.InputError, match="needs a column of sentences"):
        headway.diagnose(pl.DataFrame({"label": [0, 1], "prediction": [0, 0], "age": [3, 4]}), backbone="auto")


@pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")
def test_a_backbone_finds_the_faults_planted_in_real_text(tmp_path):
    pytest.importorskip("transformers")
    from benchmarks.media_verdicts import is_right, planted, texts

    source = texts(DATA, tmp_path)
    hidden = set(source.table.filter("hidden")["item"])
    for fault, table in planted(source, seed=1):
        assert is_right(fault, headway.diagnose(table, backbone="auto"), hidden), fault
