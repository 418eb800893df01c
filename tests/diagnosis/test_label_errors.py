import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score

from headway import InputError, diagnose, find_label_errors
from headway.diagnosis.labels.errors import is_worth_fixing
from headway.diagnosis.labels.rate import Anchors, estimate_rate
from tests.builders import by_model, by_oracle, flipped, ladder, matrix, world

N, NAMES = 10_000, np.array(list("abcde"))


def problem(seed=0, skill=4.0):
    """True classes, and their exact probabilities given the inputs."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(5, size=N)
    return rng, truth, softmax(skill * (rng.normal(size=(N, 5)) + skill * np.eye(5)[truth]), axis=1)


@pytest.mark.parametrize("rate", [0.06, 0.15, 0.3])
def test_random_flips_are_counted_bounded_ranked_and_mended(rate):
    rng, truth, proba = problem()
    wrong = rng.random(N) < rate
    labels = np.where(wrong, (truth + rng.integers(1, 5, N)) % 5, truth)
    found = find_label_errors(NAMES[labels], proba, NAMES)
    assert found.rate == pytest.approx(wrong.mean(), rel=0.15)
    assert found.rate <= found.bound < rate + 0.04
    assert (found.pattern, found.worth_fixing) == ("random", True)
    assert sorted(found.ranking) == list(range(N))
    assert average_precision_score(wrong, -np.argsort(found.ranking)) > 0.95
    assert min(wrong[found.flagged].mean(), found.flagged[wrong].mean()) > 0.9
    assert (found.suggested == NAMES[truth])[found.flagged].mean() > 0.95


def test_the_bound_holds_95_times_in_100():
    held = []
    for seed in range(100):
        rng, truth, proba = problem(seed, skill=2.5)
        labels = np.where(rng.random(N) < 0.1, (truth + rng.integers(1, 5, N)) % 5, truth)
        held.append(find_label_errors(labels[:1000], proba[:1000]).bound >= 0.1)
    assert np.mean(held) >= 0.95


def test_systematic_flips_are_named():
    rng, truth, proba = problem()
    found = find_label_errors(NAMES[np.where((truth == 1) & (rng.random(N) < 0.4), 3, truth)], proba, NAMES)
    assert (found.pattern, found.rate) == ("systematic", pytest.approx(0.08, abs=0.015))
    assert '"b" labelled "d"' in found.summary


@pytest.mark.parametrize("seed", range(3))
def test_heavy_flips_one_way_are_not_taken_for_a_hard_problem(seed):
    """The disputes of the flipped class are level. Those of the other are the model's own, and follow its doubt."""
    rng = np.random.default_rng(seed)
    side, ease = (rng.random(5000) < 0.3).astype(int), rng.random(5000)
    doubt = np.where(side, 0.07, 0.26) + 0.22 * np.sqrt(ease)
    disputed = rng.random(5000) < np.where(side, 0.45 * ease, 0.38)
    rate = estimate_rate(Anchors(side, side ^ disputed, doubt, 0.6 * ease))
    assert rate.value == pytest.approx(0.7 * 0.38, abs=0.04)


def test_wrong_labels_that_the_model_learnt_by_heart_do_not_raise_the_rate():
    rng, truth, proba = problem(skill=3.0)
    wrong = rng.random(N) < 0.1
    labels = np.where(wrong, (truth + rng.integers(1, 5, N)) % 5, truth)
    copied = rng.random(N) < 0.025  # of a mislabelled row in train
    proba = np.where(copied[:, None], np.eye(5)[(truth + 1) % 5], 0.9 * proba + 0.02)
    assert find_label_errors(labels, proba).rate == pytest.approx(wrong.mean(), abs=0.02)


@pytest.mark.parametrize(
    ("strength", "offset"), [(0.5, -4.7), (1.5, -5.7), (3, -8), (2, 0), (4, -1), (1, -2), (0.5, -2), (0.7, -1)]
)
def test_calibrated_probabilities_of_clean_labels_flag_next_to_nothing(strength, offset):
    rng = np.random.default_rng(0)
    proba = expit(strength * rng.normal(size=50_000) + offset)
    assert find_label_errors((rng.random(50_000) < proba).astype(int), proba, [0, 1]).flagged.mean() < 0.002


def test_a_rate_of_0_6_is_worth_fixing_at_2_percent_error_but_not_at_10():
    assert (is_worth_fixing(0.006, 0.02), is_worth_fixing(0.006, 0.10)) == (True, False)
    for skill, error, worth in ((3.75, 0.02, True), (2.65, 0.10, False)):
        rng, truth, proba = problem(skill=skill)
        labels = np.where(np.arange(N) < 60, (truth + rng.integers(1, 5, N)) % 5, truth)
        assert np.mean(labels != proba.argmax(axis=1)) == pytest.approx(error, rel=0.15)
        assert find_label_errors(labels, proba).worth_fixing == worth


def test_multilabel_with_missing_labels():
    rng = np.random.default_rng(0)
    truth, wrong = rng.random((2, 3000, 4)) < np.array([0.4, 0.08])[:, None, None]
    labels = np.where(rng.random((3000, 4)) < 0.1, np.nan, truth ^ wrong)
    found = find_label_errors(labels, expit(4 * (4 * truth - 2 + rng.normal(size=truth.shape))))
    assert found.rate == pytest.approx(0.08, abs=0.015)
    assert (wrong & ~np.isnan(labels)).any(axis=1)[found.flagged].mean() > 0.9
    assert (found.suggested == truth)[found.flagged][~np.isnan(labels[found.flagged])].mean() > 0.97


def test_outlying_numbers_are_judged_by_the_usual_miss_for_their_size():
    rng = np.random.default_rng(0)
    predictions = rng.uniform(10, 100, 2000)
    labels = predictions * (1 + 0.05 * rng.normal(size=2000))
    labels[:10] *= 10
    found = find_label_errors(labels, predictions)
    assert np.flatnonzero(found.flagged).tolist() == sorted(found.ranking[:10]) == list(range(10))


@pytest.mark.parametrize(
    ("labels", "proba", "classes", "message"),
    [
        (["a", "z"], [[0.5, 0.5]] * 2, "ab", '"z" is not among'),
        (["a", "b"], [[0.5, 0.5], [2, -1]], "ab", "Row 1.*logits"),
        (["a", "b"], [[0.5, 0.5], [np.nan, 1]], "ab", "Row 1"),
        (["a", None], [[0.5, 0.5]] * 2, "ab", "Label 1 is missing"),
        (["a", "b"], [[0.5, 0.5]] * 2, "abc", "2 columns"),
        (["a"], [[0.5, 0.5]] * 2, "ab", "1 labels"),
    ],
)
def test_bad_input_is_refused(labels, proba, classes, message):
    with pytest.raises(InputError, match=message):
        find_label_errors(labels, proba, classes)


def test_train_rows_are_cross_fitted_and_test_rows_left_alone():
    clean = world(n=1000, splits=("train", "dev", "test"))
    clean = clean.with_columns(label=(pl.col("x0") + pl.col("x1") > 0).cast(int))
    forest = RandomForestClassifier(30, random_state=0)
    table = by_model(flipped(clean, 0.1), forest)  # it knows its training labels by heart, the wrong ones too
    suspects = diagnose(table.with_columns(proba=forest.predict_proba(matrix(table))[:, 1]), suspects=True).suspects
    assert dict(suspects["split"].value_counts().rows()) == {"train": 2000, "dev": 1000}
    flagged = suspects.filter("flagged", split="train")["row"].to_numpy() - 1
    assert len(flagged) > 150
    assert (table["label"] != clean["label"]).to_numpy()[flagged].mean() > 0.85


def test_train_rows_are_left_out_if_they_cannot_be_cross_fitted():
    diagnosis = diagnose(by_oracle(world(n=300)).select("split", "label", "proba"), suspects=True)
    assert set(diagnosis.suspects["split"]) == {"train_dev", "dev"}
    assert any("leave out train" in note for note in diagnosis.notes)
    with pytest.raises(InputError, match="out-of-sample"):
        diagnose(ladder(n=100, dev=10), suspects=True)


@pytest.mark.parametrize(("strength", "n"), [(0.5, 5000), (1, 500), (1, 5000)])
def test_a_weak_model_is_not_taken_for_wrong_labels(strength, n):
    alarms = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        proba = expit(strength * rng.normal(size=n))
        found = find_label_errors((rng.random(n) < proba).astype(int), proba)
        alarms += found.worth_fixing or found.flagged.any()
    assert alarms <= 2


def test_hard_answers_cannot_tell_flips_from_mistakes():
    rng, truth, _ = problem()
    found = find_label_errors(truth, np.eye(5)[np.where(rng.random(N) < 0.2, (truth + 1) % 5, truth)])
    assert (found.flagged.any(), found.worth_fixing, found.bound > 0.15) == (False, False, True)


def test_a_few_flips_are_flagged_if_the_model_is_nearly_perfect():
    _, truth, proba = problem(skill=6)
    found = find_label_errors(np.where(np.arange(N) < 100, (truth + 1 + np.arange(N) % 4) % 5, truth), proba)
    assert found.flagged[:100].mean() > 0.9
    assert found.flagged[100:].sum() <= 5


def test_sorting_the_rows_changes_nothing_even_with_tied_probabilities():
    rng, truth, proba = problem()
    labels, proba = np.where(rng.random(N) < 0.08, rng.integers(5, size=N), truth), (proba.round(1) + 0.01) / 1.05
    proba /= proba.sum(axis=1, keepdims=True)
    order = np.argsort(labels)
    one, other = find_label_errors(labels, proba), find_label_errors(labels[order], proba[order])
    assert one.rate == pytest.approx(other.rate, abs=1e-9)
    np.testing.assert_array_equal(one.flagged[order], other.flagged)


def test_one_noisy_label_among_several_is_named_and_flagged():
    rng = np.random.default_rng(0)
    truth, wrong = rng.random((2000, 4)) < 0.4, rng.random((2000, 4)) < [0, 0, 0.2, 0]
    proba = expit(4 * (4 * truth - 2 + rng.normal(size=truth.shape)))
    columns = {
        f"{kind}_{name}": v[:, j]
        for kind, v in (("label", truth ^ wrong), ("proba", proba))
        for j, name in enumerate("abcd")
    }
    errors = diagnose(pl.DataFrame(columns)).label_errors
    assert errors.n_flagged == pytest.approx(wrong.sum(), rel=0.15)
    assert 'most of all in "c"' in errors.summary


def test_a_label_that_is_unknown_on_every_row_changes_nothing():
    rng = np.random.default_rng(0)
    truth = rng.random((2000, 3)) < 0.4
    labels, proba = truth ^ (rng.random((2000, 3)) < 0.1), expit(4 * truth - 2 + rng.normal(size=truth.shape))
    without = find_label_errors(labels[:, 1:], proba[:, 1:])
    found = find_label_errors(np.where([True, False, False], np.nan, labels), proba)
    assert (found.rate, found.summary) == (pytest.approx(without.rate), without.summary)
    np.testing.assert_array_equal(found.score, without.score)
