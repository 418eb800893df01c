import numpy as np
import polars as pl
import pytest

from headway import InputError, diagnose
from tests.builders import load


def table(label, prediction=None, **more):
    return pl.DataFrame({"label": label, **({} if prediction is None else {"prediction": prediction}), **more})


def error(frame, **choices):
    rows = load(frame, **choices).splits["dev"]
    return np.mean(rows.labels != rows.prediction)


def test_classes_are_kept_as_typed(tmp_path):
    names = ["007", "1.1", "1.10", "7", "NA", "no", "null"]
    (tmp_path / "p.csv").write_text("label,prediction\n" + "".join(f"{name},{name}\n" for name in names * 3))
    assert load(tmp_path / "p.csv").task.classes == tuple(names)


@pytest.mark.parametrize(
    ("labels", "predictions"),
    [
        (["1", "0"], ["1.0", "0.0"]),
        ([1, 0], [1.0, 0.0]),
        (["True", "False"], ["true", "false"]),
        ([True, False], [1, 0]),
        (["Spam ", "ham"], ["spam", "Ham"]),
        (["Spam", "spam", "ham"], ["spam", "Spam", "ham"]),
        (["007", "1.10"], [7.0, 1.1]),
        ([3, 26], [3, 26]),
        (["caf\u00e9", "tea"], ["cafe\u0301", "tea"]),
    ],
)
def test_other_spellings_are_the_same_class(labels, predictions):
    assert error(table(labels * 10, predictions * 10)) == 0
    assert len(load(table(labels * 10, predictions * 10)).task.classes) == 2


def test_letters_that_the_model_tells_apart_by_case_stay_apart():
    assert error(table(["a", "A"] * 10 + ["a"], ["a", "A"] * 10 + ["A"])) == pytest.approx(1 / 21)


def test_na_among_numbered_classes_is_a_missing_label():
    predictions = load(table(["0", "1", "NA"] * 5, ["0", "1", "1"] * 5))
    assert predictions.task.classes == ("0", "1")
    assert "5 rows with no label" in predictions.notes[0]


def test_a_class_with_no_rows_has_an_undefined_recall():
    frame = table(
        ["a", "b", "a", "b"], proba_a=[0.8, 0.1, 0.1, 0.1], proba_b=[0.1, 0.8, 0.1, 0.8], proba_c=[0.1, 0.1, 0.8, 0.1]
    )
    diagnosis = diagnose(frame, metric="recall")
    assert [score.recall for score in diagnosis.classes] == [0.5, 1.0, None]
    assert diagnosis.rungs["dev"].value == 0.75


def test_rounding_in_probabilities_is_accepted():
    assert error(table(["a", "b"], proba_a=[1.00001, 0.3], proba_b=[0.0, 0.6999])) == 0


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([0.9, float("nan")], [0.1, 0.5], "row 2.*proba_a is not a probability"),
        ([0.9, 2.3], [0.1, -1.0], "row 2.*logits"),
        ([0.9, 0.3], [0.1, 0.3], "row 2.*sum to 0.6"),
    ],
)
def test_bad_probabilities_are_refused_with_the_row(a, b, message):
    with pytest.raises(InputError, match=message):
        load(table(["a", "b"], proba_a=a, proba_b=b))


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (["A", "B", "B"], "A"),
        (["A", "A", "B"], "B"),
        (["A", "B"], "B"),
        (["1", "1", "0"], "1"),
        (["1", "1", "-1"], "1"),
        (["yes", "yes", "no"], "yes"),
        (["spam", "spam", "not spam"], "spam"),
    ],
)
def test_the_positive_class_is_conventional_or_else_the_rarer(labels, positive):
    diagnosis = diagnose(table(labels * 5, labels * 5), metric="f1")
    assert diagnosis.positive == positive
    assert f'positive "{positive}"' in " ".join(repr(diagnosis).split())


def test_a_lone_proba_belongs_to_the_class_that_it_rises_with():
    frame = table(["fraud", "fraud", "fine"] * 10, proba=[0.9, 0.8, 0.2] * 10)
    assert (load(frame).task.positive_name, error(frame)) == ("fraud", 0)
    with pytest.raises(InputError, match="call it proba_fraud"):
        load(frame, positive="fine")


def test_probabilities_in_the_prediction_column_are_read_as_such():
    assert error(table([0, 1, 1, 0], [0.2, 0.7, 0.4, 0.1])) == 0.25


def test_numbered_probability_columns_follow_the_sorted_classes():
    assert error(table(["dog", "cat"], proba_0=[0.1, 0.8], proba_1=[0.9, 0.2])) == 0


def test_labels_and_predictions_with_no_class_in_common_are_refused():
    with pytest.raises(InputError, match="same class names"):
        load(table(["cat", "dog"], [0, 1]))
    with pytest.raises(InputError, match="same class names"):
        load(table(["cat", "dog"] * 30, ["cat", "hound"] * 30))


def test_a_missing_prediction_is_refused():
    with pytest.raises(InputError, match=r"row 2.*flatter"):
        load(table(["a", "b", "b"], ["a", None, "b"]))


COUNTS = np.random.default_rng(0).integers(200, size=1000)


@pytest.mark.parametrize(
    ("labels", "predictions", "task"),
    [
        (COUNTS % 5, COUNTS % 4, "classification"),
        (COUNTS % 5, COUNTS % 5 + 0.2, "regression"),
        (COUNTS, COUNTS + COUNTS[::-1] % 7, "regression"),
        (COUNTS, np.where(COUNTS[::-1] % 3, COUNTS, COUNTS[::-1]), "classification"),
        (COUNTS, COUNTS[::-1], "classification"),
        (COUNTS / 7, COUNTS / 7, "regression"),
    ],
)
def test_the_task_is_inferred(labels, predictions, task):
    assert load(table(labels, predictions)).task.name == task


def test_multilabel_error_skips_missing_labels():
    frame = pl.DataFrame(
        {"label_a": [1, 0, None], "label_b": ["yes", None, "no"], "prediction_a": [1, 1, 1], "proba_b": [0.9, 0.9, 0.1]}
    )
    diagnosis = diagnose(frame)
    assert (diagnosis.task, diagnosis.rungs["dev"].value) == ("multilabel", 0.25)


def test_part_of_speech_tags_are_ordinary_classes():
    assert load(table(["NOUN", "VERB"], ["NOUN", "NOUN"])).task.classes == ("NOUN", "VERB")
