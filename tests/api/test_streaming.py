"""Tables that are too large to hold, made small by shrinking what counts as large."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier

import headway
from headway.data.streaming import cutting, loading
from tests.builders import by_model, by_oracle, causes, world
from tests.large import shrink

pytestmark = pytest.mark.usefixtures("small_memory")


@pytest.fixture
def small_memory(monkeypatch):
    shrink(monkeypatch)


def held(table, **options):
    """The diagnosis of every row in memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loading, "HELD_CELLS", 10**12)
        return headway.diagnose(table, **options)


def streamed(table, **options):
    diagnosis = headway.diagnose(table, **options)
    assert any("random sample" in note for note in diagnosis.notes)
    return diagnosis


def rungs(diagnosis):
    return [
        number
        for split, rung in diagnosis.rungs.items()
        if split != "floor"
        for number in (rung.value, rung.low, rung.high, rung.n)
    ]


def rounded(diagnosis):
    """Text is cut at other rows, so its sums differ in their last digits."""
    return json.loads(json.dumps(diagnosis.to_dict()), parse_float=lambda text: round(float(text), 9))


def three_classes(n=12_000, seed=0):
    rng = np.random.default_rng(seed)
    label = rng.choice(3, n, p=[0.6, 0.3, 0.1])
    proba = softmax(2 * np.eye(3)[label] + 1.5 * rng.normal(size=(n, 3)), axis=1)
    return pl.DataFrame(
        {
            "split": rng.choice(["train", "dev"], n),
            "label": np.array(["a", "b", "c"])[label],
            **{f"proba_{name}": proba[:, j] for j, name in enumerate("abc")},
            "w": rng.gamma(2, size=n),
            "patient": rng.integers(60, size=n),
        }
    )


def amounts(n=12_000):
    rng = np.random.default_rng(0)
    label = 1e9 + 100 * rng.normal(size=n)
    return three_classes(n).select("split", "w", "patient", label=label, prediction=label + 30 * rng.normal(size=n))


def several_labels(n=12_000):
    rng, columns = np.random.default_rng(0), {}
    for name in "pq":
        truth = (rng.random(n) < 0.3) * 1.0
        columns[f"proba_{name}"] = (0.3 * truth + 0.7 * rng.random(n)).round(2)
        columns[f"label_{name}"] = pl.Series(np.where(rng.random(n) < 0.1, np.nan, truth)).fill_nan(None)
    return three_classes(n).select("split", "w", "patient", **columns)


@pytest.mark.parametrize(
    ("make", "metric"),
    [
        *((three_classes, name) for name in ("error", "balanced_error", "f1_macro", "precision_micro", "log_loss")),
        *((amounts, name) for name in ("rmse", "mae", "r2")),
        *((several_labels, name) for name in ("error", "f1_macro")),
    ],
)
@pytest.mark.parametrize("roles", [{"ignore": ["w", "patient"]}, {"weight": "w", "group": "patient"}])
def test_rungs_and_their_intervals_are_those_of_the_whole_table(make, metric, roles):
    ours, whole = (how(make(), metric=metric, **roles) for how in (streamed, held))
    assert rungs(ours)[::4] == pytest.approx(rungs(whole)[::4], rel=1e-9)
    assert rungs(ours) == pytest.approx(rungs(whole), rel=2e-3)
    assert [vars(one) for one in ours.classes] == [pytest.approx(vars(one)) for one in whole.classes]


@pytest.mark.parametrize(
    ("metric", "exact"), [("roc_auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score)]
)
@pytest.mark.parametrize("decimals", [1, 12])
def test_a_ranking_is_within_what_it_states_and_exact_on_ties(metric, exact, decimals):
    table = by_oracle(world(n=20_000, splits=("dev",))).select("label", pl.col("proba").round(decimals))
    diagnosis = streamed(table, metric=metric)
    (note,) = [note for note in diagnosis.notes if "in bins" in note]
    slack = float(note.removesuffix(".").split()[-1])
    assert abs(diagnosis.rungs["dev"].value - exact(table["label"], table["proba"])) <= slack + 1e-12
    assert slack == 0 if decimals == 1 else 0 < slack < 0.006


def broken_slice(n=9000):
    table = by_oracle(world(n=n))
    return table.with_columns(
        proba=pl.when((pl.col("x4") > 0.8) & (pl.col("split") == "dev")).then(1 - pl.col("proba")).otherwise("proba")
    )


def check_counts(diagnosis, dev):
    wrong = ((dev["proba"] > 0.5) != dev["label"]).to_numpy()
    assert "x4" in diagnosis.slices[0].rule
    for found in diagnosis.slices:
        inside = found.mask(dev)
        assert found.size == inside.sum()
        assert (found.error, found.rest) == pytest.approx((wrong[inside].mean(), wrong[~inside].mean()))
        assert found.ceiling == pytest.approx(wrong[inside].sum() / len(wrong))
        assert found.high - found.low == pytest.approx(3.92 * wrong[inside].std() / inside.sum() ** 0.5, rel=0.1)
    assert {one.label: one.n for one in diagnosis.confusions} == {
        str(label): int((wrong & (dev["label"] == label).to_numpy()).sum()) for label in (0, 1)
    }


def test_slices_and_confusions_count_every_row_and_a_file_gives_what_its_frame_does(tmp_path):
    table = broken_slice()
    table.write_parquet(tmp_path / "p[1].parquet", row_group_size=5000)
    table.write_csv(tmp_path / "p.csv")
    diagnosis = streamed(tmp_path / "p[1].parquet")
    check_counts(diagnosis, table.filter(split="dev"))
    assert diagnosis.verdict == "data_mismatch"
    assert rounded(diagnosis) == rounded(streamed(tmp_path / "p.csv")) == rounded(streamed(table))


def test_slices_of_a_table_in_memory_count_every_row_too(monkeypatch):
    monkeypatch.setattr("headway.diagnosis.checks._SAMPLE", 2000)
    dev = broken_slice().filter(split="dev")
    check_counts(held(dev), dev)


def test_the_sample_does_not_depend_on_how_the_table_is_cut(monkeypatch):
    table = three_classes().drop("w", "patient")
    first = streamed(table)
    monkeypatch.setattr(cutting, "PIECE_CELLS", 7777)
    assert streamed(table).calibration == first.calibration


def test_a_sheet_as_people_save_it_gives_the_clean_result(tmp_path):
    table = amounts().select("split", pl.col("label", "prediction").sub(1e9 - 900).round(3), id=pl.int_range(pl.len()))
    lines = table.write_csv(separator=";", decimal_comma=True).splitlines()
    totals = f";{table['label'].sum():.2f};{table['prediction'].sum():.2f};Summe".replace(".", ",")
    body = [*lines[1:5000], "", lines[0], *lines[5000:9000], lines[0], *lines[9000:]]
    text = "\r\n".join(["Prognosen für Mai", "", lines[0].upper(), ";kg;kg;", *body, totals, ""])
    (tmp_path / "p.csv").write_bytes(text.replace("split;label;prediction;id", lines[0].upper()).encode("cp1252"))
    diagnosis = streamed(tmp_path / "p.csv")
    assert rungs(diagnosis) == pytest.approx(rungs(held(table)), rel=1e-3)
    assert rungs(diagnosis)[::4] == pytest.approx(rungs(held(table))[::4])
    assert any("holds totals" in note for note in diagnosis.notes)


def test_a_file_for_each_split_with_other_spellings_and_types(tmp_path):
    table = by_oracle(world(n=5000, splits=("train", "dev", "test")))
    parts = {split: table.filter(split=split).drop("split") for split in ("train", "dev", "test")}
    parts["train"].write_parquet(tmp_path / "a.parquet")
    parts["dev"].rename(str.upper).with_columns(pl.col("LABEL").cast(pl.Float64)).write_csv(tmp_path / "b.csv")
    files = {"train": tmp_path / "a.parquet", "dev": tmp_path / "b.csv", "test": parts["test"].select("label", "proba")}
    assert rungs(streamed(files)) == pytest.approx(rungs(held(table)))


def test_a_rare_class_and_rows_with_no_label_are_counted_wherever_they_lie():
    table = three_classes().select("split", "label", prediction="label")
    table[[7001, 9000], "label"], table[[11_000, 11_500], "label"] = "rare", None
    table[[7001, 9000], "split"] = "dev"
    ours, whole = streamed(table), held(table)
    assert ours.classes == whole.classes and ours.classes[-1].n == 2
    assert "Left out 2 rows with no label (the table, row 11001 is the first)." in ours.notes


def test_a_positive_class_that_the_sample_would_lack_is_still_scored():
    table = pl.DataFrame(
        {"label": np.isin(np.arange(60_000), [30_000, 50_001]), "prediction": np.arange(60_000) == 30_000}
    )
    assert streamed(table, metric="recall").rungs["dev"].value == 0.5


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("proba_a", "0,9x", 'line 9002: "0,9x" in proba_a is not a number'),
        ("split", "trian", 'line 9002: "trian" in split is not a split'),
        ("w", "-1", 'line 9002: "-1" in w is not a weight'),
        ("patient", "1,2", "line 9002: 8 cells, but the header on line 1 has 7"),
    ],
)
def test_a_bad_cell_deep_in_a_file_is_named_by_its_line(tmp_path, column, cell, message):
    table = three_classes().cast(pl.String)
    table[9000, column] = cell
    table.write_csv(tmp_path / "p.csv", quote_style="never" if column == "patient" else "necessary")
    with pytest.raises(headway.InputError, match=message):
        headway.diagnose(tmp_path / "p.csv", weight="w")


def test_a_long_stretch_with_no_probabilities_is_refused():
    table = by_oracle(world(n=20_000, splits=("dev",))).select("label", "proba", prediction=pl.col("proba") > 0.5)
    table[list(range(19_000, 20_000)), "proba"] = None
    with pytest.raises(headway.InputError, match="proba is not a probability"):
        headway.diagnose(table)


def leaky(jitter, n=8000):
    """A third of dev is train over again, and the model has learnt train by heart."""
    table = world(n=n, splits=("train", "dev"), columns=8)
    copies = table.filter(split="train").sample(n // 2, seed=0).with_columns(split=pl.lit("dev"))
    noise = np.random.default_rng(1).normal(size=(8, n // 2)) * jitter
    table = pl.concat([table, copies.with_columns(pl.col(f"x{j}") + noise[j] for j in range(8))])
    return by_model(table, KNeighborsClassifier(1))


@pytest.mark.parametrize(("jitter", "kind"), [(0, "copies"), (0.02, "near_copies")])
def test_copies_are_found_though_their_originals_are_not_in_the_sample(jitter, kind):
    finding = streamed(leaky(jitter)).findings[0]
    assert (finding.cause, finding.kind) == ("leakage", kind)
    assert finding.rate == pytest.approx(1 / 3, abs=0.12 if jitter else 0.03)


def test_a_text_is_found_in_train_whatever_the_other_columns_hold():
    rng = np.random.default_rng(0)
    said = np.concatenate([np.arange(12_000), np.arange(1500), np.arange(12_000, 13_500)])  # half of dev is in train
    label = rng.integers(2, size=13_500)[said]
    table = pl.DataFrame(
        {
            "split": ["train"] * 12_000 + ["dev"] * 3000,
            "text": [f"this is the review with number {number}" for number in said],
            "x": rng.normal(size=len(said)),
            "label": label,
            "prediction": np.where(said < 12_000, label, 0),
        }
    )
    finding = streamed(table).findings[0]
    assert finding.cause == "leakage" and finding.rate == pytest.approx(0.5, abs=0.05)


def test_rows_that_repeat_by_chance_are_no_leak_and_a_row_number_is_no_feature():
    table = world(n=8000, splits=("train", "dev", "test")).with_columns(pl.selectors.matches(r"^x\d").mul(1.5).round())
    table = by_oracle(table).sample(fraction=1, shuffle=True, seed=0).with_row_index("k")
    diagnosis = streamed(table)
    assert "leakage" not in causes(diagnosis) and not diagnosis.cautions
    assert diagnosis.ignored == {"k": "a row number"}


def test_test_rows_that_are_in_train_are_counted():
    table = by_oracle(world(n=5000, splits=("train", "dev", "test")))
    table = pl.concat([table, table.head(5000).with_columns(split=pl.lit("test"))])
    (caution,) = streamed(table).cautions
    assert float(caution.summary.split("%")[0]) == pytest.approx(50, abs=4)


def test_a_function_is_scored_on_the_sample_and_says_so():
    diagnosis = streamed(amounts().drop("w", "patient"), metric=metrics.median_absolute_error)
    assert diagnosis.rungs["dev"].n == 1500 and any("all its rows at once" in note for note in diagnosis.notes)


def test_tokens_are_never_sampled(monkeypatch):
    monkeypatch.setattr(loading, "HELD_CELLS", 100)
    words = np.random.default_rng(0).choice(["the", "cat", "sat"], 6000)
    table = pl.DataFrame({"sentence": np.arange(6000) // 6, "word": words, "label": words, "prediction": words})
    assert headway.diagnose(table).task == "tagging"


@pytest.mark.parametrize("seed", range(4))
def test_the_rarer_class_is_positive_by_the_count_of_every_row(seed):
    label = np.random.default_rng(seed).permutation(["cat"] * 6001 + ["dog"] * 6000)
    assert streamed(pl.DataFrame({"label": label, "prediction": label[::-1]})).positive == "dog"


def test_an_unnamed_row_of_sums_is_left_out_though_the_values_have_both_signs(tmp_path):
    label = np.random.default_rng(0).normal(size=12_000) * 5
    table = pl.DataFrame({"label": label, "prediction": 0.9 * label})
    pl.concat([table, table.sum()]).write_csv(tmp_path / "p.csv")
    assert streamed(tmp_path / "p.csv").rungs["dev"].n == 12_000


def test_the_sample_is_drawn_from_the_rows_that_count():
    table = three_classes().with_columns(w=pl.int_range(pl.len()) % 400 == 200)
    assert rungs(headway.diagnose(table, weight="w")) == pytest.approx(rungs(held(table, weight="w")))


def test_a_column_whose_values_each_come_twice_is_no_id():
    table = three_classes().with_columns(user=pl.format("u{}", pl.int_range(pl.len()) // 3))
    assert streamed(table).ignored == held(table).ignored == {}


def test_annotated_rows_are_placed_though_the_sample_lacks_them():
    table = three_classes().drop("w", "patient").with_columns(id=pl.format("r{}", pl.int_range(pl.len())))
    items = pl.concat([table.filter(split=split).head(200) for split in ("train", "dev")])
    slips = (pl.col("split") == "dev") & (pl.int_range(pl.len()) % 3 == 0)
    votes = pl.concat(
        items.select(
            "id", annotator=pl.lit(name), gold="label", label=pl.when(slips).then(pl.lit("c")).otherwise("label")
        )
        for name in ("first", "second")
    )
    ours, whole = (how(table, annotations=votes).two_by_three for how in (streamed, held))
    assert ours["target"]["human"] == whole["target"]["human"] != whole["general"]["human"] == ours["general"]["human"]


def test_a_projects_few_test_rows_among_many_are_left_out(tmp_path):
    known = world(n=300, splits=("train", "dev", "test"))
    headway.Project(tmp_path).fit(known, "label", model="linear")
    table = by_oracle(pl.concat([world(1, 12_000, ("dev",)), known.filter(split="test").head(40)]).drop("split"))
    diagnosis = streamed(table, project=tmp_path)
    assert diagnosis.rungs["dev"].n == 12_000 and any("Left out 40 test rows" in note for note in diagnosis.notes)


def test_a_folder_of_parts_is_one_table_and_a_vector_may_be_missing_for_long(tmp_path):
    table = by_oracle(world(n=4000)).with_columns(
        v=pl.when(pl.int_range(pl.len()) > 6000).then(pl.concat_list("x0", "x1"))
    )
    for (split,), rows in table.group_by("split"):
        (folder := tmp_path / f"split={split}").mkdir()
        rows.drop("split").write_parquet(folder / "0.parquet")
        rows.drop("split").clear().write_parquet(folder / "1.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert rungs(streamed(tmp_path)) == pytest.approx(rungs(held(table)))
    assert "v_1" in streamed(table).roles["feature"]
