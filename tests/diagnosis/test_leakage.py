import tracemalloc

import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import pairwise_distances

from headway import diagnose
from headway.diagnosis.leakage.copies import find_overlap
from headway.diagnosis.leakage.neighbours import closeness
from tests.builders import by_model, by_oracle, causes, ladder, load, world

CLEAN = world(n=1500, splits=("train", "dev"), columns=8)
NAMES = [f"x{j}" for j in range(8)]


def by_forest(table):
    return by_model(table, RandomForestClassifier(40, random_state=0))


def with_copies(jitter=0.0):
    copies = CLEAN.head(1000).with_columns(split=pl.lit("dev"))
    noise = np.random.default_rng(1).normal(scale=jitter, size=(8, 1000))
    return pl.concat(
        [CLEAN, copies.with_columns(pl.col(name) + shake for name, shake in zip(NAMES, noise, strict=True))]
    )


@pytest.mark.parametrize(("jitter", "kind"), [(0, "copies"), (0.01, "near_copies")])
def test_the_cost_of_copies_is_what_they_flatter_by(jitter, kind):
    diagnosis = diagnose(by_forest(with_copies(jitter)))
    finding = diagnosis.findings[0]
    flattery = diagnose(by_forest(CLEAN)).rungs["dev"].value - diagnosis.rungs["dev"].value
    assert (finding.cause, finding.kind, finding.rate) == ("leakage", kind, pytest.approx(0.4, abs=0.02))
    assert finding.low < flattery < finding.high


def test_copies_cannot_hide_behind_a_row_number_or_a_date_of_export():
    table = by_forest(with_copies()).with_row_index("serial")
    table = table.with_columns(exported=pl.col("split").replace({"train": "2024-01-15", "dev": "2024-03-20"}))
    assert diagnose(table).findings[0].kind == "copies"


def test_leakage_comes_first_even_if_another_cause_is_dearer():
    diagnosis = diagnose(by_forest(with_copies()), human=0)
    assert causes(diagnosis) == ["leakage", "variance"]
    assert diagnosis.findings[0].cost < diagnosis.findings[1].cost


def test_copies_made_before_the_split_are_a_leak():
    split = np.random.default_rng(0).choice(["train", "dev"], size=2 * CLEAN.height, p=[0.7, 0.3])
    assert diagnose(by_forest(pl.concat([CLEAN, CLEAN]).with_columns(split=split))).verdict == "leakage"


def test_dev_that_is_all_copies_is_a_leak():
    assert (
        diagnose(by_forest(with_copies().filter(~pl.int_range(pl.len()).is_between(3000, 4499)))).verdict == "leakage"
    )


def test_copies_that_the_model_gains_nothing_from_are_a_caution():
    diagnosis = diagnose(by_oracle(with_copies()))
    assert (causes(diagnosis), diagnosis.cautions[0].kind) == ([], "overlap")


@pytest.mark.parametrize("levels", [1, 2, 4])
def test_rows_that_repeat_by_chance_are_no_leak(levels):
    table = by_forest(CLEAN.drop(NAMES[4:]).with_columns((pl.col(NAMES[:4]) * levels / 2).round()))
    assert table.select(NAMES[:4]).is_duplicated().mean() > 0.3
    assert "leakage" not in causes(diagnose(table))


@pytest.mark.parametrize("by_patient", [False, True])
def test_groups_leak_only_if_they_straddle_the_splits(by_patient):
    rng = np.random.default_rng(0)
    patient = np.arange(400).repeat(12)
    x = rng.normal(size=(400, 8))[patient] + 0.4 * rng.normal(size=(len(patient), 8))
    label = x[:, 0] + 2 * rng.normal(size=400)[patient] > 0
    in_dev = patient % 3 == 0 if by_patient else rng.random(len(patient)) < 0.3
    table = pl.DataFrame(x, schema=NAMES).with_columns(
        label=label, patient=patient, split=np.where(in_dev, "dev", "train")
    )
    kinds = [f.kind for f in diagnose(by_forest(table), group="patient").findings if f.cause == "leakage"]
    assert kinds == ([] if by_patient else ["groups"])


def test_reworded_text_is_a_near_copy():
    rng = np.random.default_rng(0)
    sentences = [" ".join(f"w{word}" for word in rng.integers(3000, size=25)) for _ in range(1600)]
    texts = [*sentences, *(f"RT {text.upper()}!" for text in sentences[:400])]
    table = pl.concat([ladder(n=1000, train=0), ladder(n=600, dev=20), ladder(n=400, dev=0)]).with_columns(
        text=pl.Series(texts)
    )
    assert diagnose(table).findings[0].kind == "near_copies"


def test_shared_ids_are_a_leak_but_ids_that_start_afresh_are_not():
    table = pl.concat([ladder(n=1000, train=0), ladder(n=600, dev=20), ladder(n=400, dev=0)])
    assert diagnose(table.with_columns(id=pl.int_range(2000) % 1600)).findings[0].kind == "ids"
    assert causes(diagnose(table.with_columns(id=pl.int_range(pl.len()).over("split")))) == []


def test_copies_in_test_are_a_caution():
    table = with_copies().with_columns(
        split=pl.when(pl.int_range(pl.len()) >= 4000).then(pl.lit("test")).otherwise("split")
    )
    assert "of the test rows are copies" in diagnose(by_forest(table)).cautions[0].summary


def test_the_nearest_row_is_the_one_that_brute_force_finds():
    points, queries = np.split(np.random.default_rng(0).normal(size=(900, 6)).astype(np.float32), [600])
    np.testing.assert_array_equal(
        closeness(queries, points)[0][:, 0], pairwise_distances(queries, points).argmin(axis=1)
    )
    second = pairwise_distances(points[:300], points).argsort(axis=1)[:, 1]
    np.testing.assert_array_equal(closeness(points[:300], points, own=True)[0][:, 0], second)


def test_memory_for_many_categories_grows_with_the_rows_alone():
    peaks = []
    for rows in (10_000, 40_000):
        codes = np.random.default_rng(0).integers(1000, size=(rows, 100))
        table = pl.DataFrame(codes).select(pl.all().cast(pl.String) + "c").hstack(ladder(n=rows // 2, train=5, dev=5))
        splits = load(table).splits
        tracemalloc.start()
        assert find_overlap(splits["train"], splits["dev"]) is None
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < min(4.5 * peaks[0], 200e6)


@pytest.mark.parametrize(("text", "is_leak"), [("the parcel numbered {} has still not come", True), ("no {}", False)])
def test_a_text_in_both_splits_is_a_copy_whatever_its_other_cells(text, is_leak):
    rng = np.random.default_rng(0)
    item = np.concatenate([np.tile(np.arange(300), 2), np.arange(150, 450)])
    labels = rng.integers(2, size=450)[item]
    table = pl.DataFrame(
        {
            "split": np.repeat(["train", "dev"], [600, 300]),
            "label": labels,
            "prediction": np.where(item < 300, labels, 0),
            "text": [text.format(number) for number in item],
            **{f"x{j}": rng.normal(size=900) for j in range(3)},
        }
    )
    diagnosis = diagnose(table)
    assert (diagnosis.verdict == "leakage") == is_leak
    assert not is_leak or diagnosis.findings[0].rate == 0.5
