"""Tables that are too large to hold, made small by shrinking what counts as large."""

import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier

import headway
from headway.data.files import read_table
from headway.data.streaming import cutting, loading
from headway.data.table import joined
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


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.lists(st.lists(st.text('ab,"\né', min_size=1), min_size=2, max_size=2), min_size=1, max_size=30),
    st.integers(1, 60),
)
def test_the_pieces_of_a_text_file_are_the_file(tmp_path_factory, rows, size):
    path, frame = tmp_path_factory.mktemp("cut") / "p.csv", pl.DataFrame(rows, schema=["label", "x"], orient="row")
    frame = frame.select(pl.format("a{}a", pl.col(name)).alias(name) for name in frame.columns)
    frame.write_csv(path)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting, "MOST_PIECE_BYTES", size)
        pieces = cutting.Cutter("label".__eq__, None)(path, "").pieces
    table = joined([piece.read() for piece in pieces])
    assert table.frame.equals(frame)
    assert table.position.tolist() == read_table(path, "label".__eq__).position.tolist()


def test_one_stray_quotation_mark_does_not_stop_the_cutting(tmp_path, monkeypatch):
    monkeypatch.setattr("headway.data.limits.LONGEST_CELL", 1000)
    monkeypatch.setattr(cutting, "MOST_PIECE_BYTES", 2000)
    (tmp_path / "p.csv").write_text('label,pipe\na,5" wide\n' + "b,narrow\n" * 5000)
    pieces = cutting.Cutter("label".__eq__, None)(tmp_path / "p.csv", "").pieces
    assert len(pieces) > 10 and joined([piece.read() for piece in pieces]).frame["pipe"][0] == '5" wide'
