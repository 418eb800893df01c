import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax

from headway import diagnose
from tests.builders import by_oracle, causes, flipped, logit, matrix, world

CLEAN = by_oracle(world())


@pytest.mark.parametrize("rate", [0.07, 0.2])
@pytest.mark.parametrize("features", [True, False])
def test_flipped_labels_are_suspected_at_their_rate_and_cost(rate, features):
    table = flipped(CLEAN, rate)
    diagnosis = diagnose(table if features else table.select("split", "label", "proba"))
    finding = diagnosis.findings[0]
    assert (causes(diagnosis), finding.suspected) == (["label_noise"], True)
    assert "suspicion" in finding.summary
    assert finding.rate == pytest.approx(rate, rel=0.2)
    assert finding.cost == pytest.approx(diagnosis.rungs["dev"].value - diagnose(CLEAN).rungs["dev"].value, abs=0.025)


def test_noise_is_not_counted_again_as_bias_against_a_human_floor():
    assert causes(diagnose(flipped(CLEAN, 0.15), human=0.105)) == ["label_noise"]


@pytest.mark.parametrize(("splits", "where"), [(["dev"], "dev labels"), (["train", "train_dev"], "training labels")])
def test_noise_in_some_splits_is_placed(splits, where):
    noisy = pl.col("split").is_in(splits)
    finding = diagnose(pl.concat([CLEAN.filter(~noisy), flipped(CLEAN.filter(noisy), 0.15)])).findings[0]
    assert finding.cause == "label_noise"
    assert where in finding.summary


def test_shuffled_numbers_are_suspected():
    table, rng = world(), np.random.default_rng(0)
    signal = logit(matrix(table))
    labels = np.where(rng.random(table.height) < 0.15, rng.permutation(signal), signal) + rng.normal(size=table.height)
    finding = diagnose(table.with_columns(label=labels, prediction=0.85 * signal)).findings[0]
    assert (finding.cause, finding.rate) == ("label_noise", pytest.approx(0.15, abs=0.04))


@pytest.mark.parametrize("n", [400, 3000, 50_000])
def test_calibrated_probabilities_of_a_hard_problem_are_not_suspected(n):
    rng, alarms, tries = np.random.default_rng(n), 0, 0
    for strength in (0.1, 0.3, 0.5, 0.8, 1.2, 2, 4):
        for offset in (0, -1, -2.5, -5):
            proba = expit(strength * rng.normal(size=n) + offset)
            alarms += bool(
                diagnose(
                    pl.DataFrame({"label": rng.random(n) < proba, "proba_true": proba, "proba_false": 1 - proba})
                ).findings
            )
        for classes in (3, 10):
            proba = softmax(2 * strength * rng.normal(size=(n, classes)), axis=1)
            labels = (rng.random((n, 1)) > proba.cumsum(axis=1)).sum(axis=1)
            table = pl.DataFrame(proba, schema=[f"proba_{c}" for c in range(classes)]).with_columns(label=labels)
            alarms += bool(diagnose(table).findings)
        tries += 6
    assert alarms / tries < 0.05


def test_an_overconfident_model_is_not_mistaken_for_noise():
    assert causes(diagnose(CLEAN.select("split", "label", proba=(pl.col("x0") > 0) * 0.998 + 0.001))) == []


def test_flips_in_one_direction_are_suspected_with_their_classes():
    table = world().with_columns(truth=(pl.col("x0") + pl.col("x1") > 0).cast(int))
    kept = pl.Series(np.random.default_rng(0).random(table.height) > 0.25)
    table = table.with_columns(label=pl.col("truth") * kept, prediction="truth").drop("truth")
    finding = diagnose(table).findings[0]
    assert (finding.kind, finding.cost) == ("one_way", pytest.approx(0.125, abs=0.02))
    assert 'the "1" rows may be mislabelled, most as "0"' in finding.summary


def test_heavy_noise_in_train_alone_is_not_called_bias():
    table = pl.concat([flipped(CLEAN.filter(split="train"), 0.3), CLEAN.filter(pl.col("split") != "train")])
    assert causes(diagnose(table)) == ["label_noise"]


def test_the_finding_the_estimate_and_the_list_agree():
    diagnosis = diagnose(flipped(CLEAN, 0.07), suspects=True)
    assert diagnosis.label_errors.rate == diagnosis.findings[0].rate
    assert diagnosis.label_errors.worth_fixing
    assert diagnosis.label_errors.n_flagged == diagnosis.suspects.filter("flagged", split="dev").height > 100


@pytest.mark.parametrize(("fault", "cause"), [("flips", "label_noise"), ("fewer", "data_mismatch"), ("harder", None)])
def test_a_lean_in_train_that_the_ladder_hides_is_found(fault, cause):
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    x = rng.normal(size=(12_000, 2))
    y, is_train = (
        np.searchsorted([-0.5, 0.5], x[:, 0] + (0.1 if fault == "flips" else 0.3) * rng.normal(size=12_000)),
        np.arange(12_000) < 10_000,
    )
    kept = np.ones(12_000, dtype=bool)
    if fault == "flips":
        y = np.where(is_train & (y == 0) & (rng.random(12_000) < 0.52), 2, y)
    else:
        kept = ~is_train | (rng.random(12_000) < np.where(y == 0 if fault == "fewer" else x[:, 0] < -1, 0.02, 1))
    model = LogisticRegression().fit(np.c_[x, x**2, np.tanh(4 * x + 2)][is_train & kept], y[is_train & kept])
    proba = model.predict_proba(np.c_[x, x**2, np.tanh(4 * x + 2)])
    table = pl.DataFrame(
        {"label": y, "split": np.where(is_train, "train", "dev"), **{f"proba_{j}": p for j, p in enumerate(proba.T)}}
    )
    found = [finding.cause for finding in diagnose(table.filter(kept)).findings]
    assert found[:1] == ([cause] if cause else [])
