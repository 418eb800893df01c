import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from headway import InputError, diagnose, prediction_table
from tests.builders import load

PROBA = np.array([[0.7, 0.2, 0.1], [0.1, 0.3, 0.6], [0.2, 0.5, 0.3]])
PETS = ["dog", "ant", "cat"]


def chance_of_truth(table):
    """The probability of each row's label, as `diagnose` reads it, in the table's order."""
    rows = load(table).splits["dev"]
    return rows.proba[np.arange(len(rows)), rows.labels][np.argsort(rows.origin)]


@given(
    st.sampled_from([PETS, [26, 3, 7], [2, 0, 1], [-1, 1, 0], [2.0, 0.5, 1.0], ["a", "A", "b c"], ["007", "7", "NA"]]),
    st.permutations(range(3)),
    st.sampled_from(["values", "numbers", "numbers by name", "frame", "logits"]),
)
def test_a_column_stays_with_its_class_in_any_order(classes, order, form):
    classes, places = [classes[j] for j in order], np.array([0, 2, 1])
    labels = [classes[j] for j in places]
    table = {
        "values": lambda: prediction_table(labels, proba=PROBA, classes=np.array(classes)),
        "numbers": lambda: prediction_table(places, places, proba=PROBA, classes=dict(enumerate(classes))),
        "numbers by name": lambda: prediction_table(
            places, proba=PROBA, classes={str(classes[j]): j for j in (2, 0, 1)}
        ),
        "frame": lambda: prediction_table(labels, proba=pd.DataFrame(PROBA, columns=classes)),
        "logits": lambda: prediction_table(labels, logits=np.log(PROBA) + 900, classes=classes),
    }[form]()
    assert chance_of_truth(table) == pytest.approx([0.7, 0.6, 0.5])


def test_one_column_is_the_second_classs():
    for table in (
        prediction_table([True, False], proba=[0.9, 0.2]),
        prediction_table(["a", "b"], proba=[[0.9], [0.2]], classes=["b", "a"]),
        prediction_table([1.0, 0.0], logits=np.log([9, 0.25])),
    ):
        assert chance_of_truth(table) == pytest.approx([0.9, 0.8])


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
def test_tensors_are_taken_with_their_gradients(dtype):
    torch = pytest.importorskip("torch")
    inputs = torch.arange(12.0).reshape(3, 2, 2).requires_grad_()
    logits = torch.tensor(PROBA, requires_grad=True).log().to(getattr(torch, dtype))
    table = prediction_table(torch.tensor([0, -100, 1]), logits=logits, classes=PETS, features=inputs)
    assert table["label"].to_list() == ["dog", None, "ant"] and table["x3"].to_list() == [3, 7, 11]
    assert table.select("^proba_.*$").to_numpy() == pytest.approx(logits.double().softmax(1).detach().numpy())
    assert prediction_table(list(torch.tensor([0, 2, 1])), logits.argmax(1)).rows() == [(0, 0), (2, 2), (1, 1)]


def test_a_pipelines_answers_are_lined_up_by_name():
    ranked = [sorted(zip(row, PETS, strict=True), reverse=True) for row in PROBA]
    every = [[{"label": name, "score": score} for score, name in row] for row in ranked]
    zero_shot = [{"sequence": "", "labels": [n for _, n in row], "scores": [s for s, _ in row]} for row in ranked]
    for answers in (every, zero_shot):
        assert chance_of_truth(prediction_table(["dog", "cat", "cat"], answers)) == pytest.approx([0.7, 0.6, 0.3])
        numbered = prediction_table([0, 2, 2], answers, classes=dict(enumerate(PETS)))
        assert chance_of_truth(numbered) == pytest.approx([0.7, 0.6, 0.3])
    for best in ([row[0] for row in every], [row[:2] for row in every]):
        assert prediction_table(PETS, best).to_dict(as_series=False) == {
            "label": PETS,
            "prediction": ["dog", "cat", "ant"],
        }
    several = prediction_table(np.eye(3), every, classes=["cat", "dog", "ant"])
    assert several["proba_cat"].to_list() == [0.1, 0.6, 0.3] and several["label_cat"].to_list() == [1, 0, 0]


def test_several_labels_take_a_sigmoid_each():
    labels = pd.DataFrame({"b": [1, 0, 1], "a": [1, 1, 0]})
    table = prediction_table(labels, labels[["a", "b"]], logits=np.log([[3, 1], [1, 9], [4, 1]]))
    assert table.row(1, named=True) == pytest.approx(
        {"label_b": 0, "label_a": 1, "prediction_b": 0, "prediction_a": 1, "proba_b": 0.5, "proba_a": 0.9}
    )


@pytest.mark.parametrize(
    ("features", "columns"),
    [
        (sparse.csr_array(np.eye(2)), {"x0": [1, 0], "x1": [0, 1]}),
        (["so good", "so bad"], {"text": ["so good", "so bad"]}),
        (np.array(["so good", "so bad"]), {"text": ["so good", "so bad"]}),
        (pd.Series(["so good", "so bad"], [5, 3], name="review"), {"review": ["so good", "so bad"]}),
        ([{"a": 1}, {"b": "x"}], {"a": [1, None], "b": [None, "x"]}),
        (np.array([[1, "x"], [2, "y"]], object), {"x0": [1, 2], "x1": ["x", "y"]}),
        (pl.DataFrame({"churn": [0, 1], "prob_rain": [0.5, 0.1]}), {"feature_prob_rain": [0.5, 0.1]}),
    ],
)
def test_features_become_columns_and_never_hold_the_labels(features, columns):
    table = prediction_table(pd.Series([0, 1], name="churn"), [1, 1], features=features)
    assert table.to_dict(as_series=False) == {"label": [0, 1], "prediction": [1, 1], **columns}


def test_sentences_are_scored_by_their_spans():
    words, tags = [["Ann", "ran"], [], ["to", "New", "York"]], [["B-PER", "O"], [], ["O", "B-LOC", "I-LOC"]]
    table = prediction_table(tags, [["B-PER", "O"], [], ["O", "B-LOC", "O"]], features=words)
    assert diagnose(table).rungs["dev"].value == 0.5


@pytest.mark.parametrize(
    ("labels", "given", "message"),
    [
        (PETS, {}, "Give the model's outputs"),
        (PETS, {"proba": PROBA}, "classes=model.classes_"),
        ([1, 2, 3], {"logits": PROBA}, 'The label "3" is not the number'),
        ([0, 1, 2], {"proba": PROBA, "classes": [1, 2, 3]}, "could be classes, or the places"),
        ([0, 1, 2], {"proba": PROBA, "classes": ["1", "2", "0"]}, "could be classes, or the places"),
        ([-1, 1, 1], {"proba": [0.1, 0.2, 0.3], "classes": ["no", "yes"]}, "holds -1"),
        (["x", "y", "z"], {"proba": PROBA, "classes": PETS}, "but the classes are dog"),
        (PETS, {"proba": PROBA, "classes": PETS[:2]}, "3 columns of scores"),
        (PETS, {"proba": PROBA, "classes": ["a", "a", "b"]}, "each class once"),
        (PETS, {"proba": PROBA, "classes": {1: "a", 2: "b", 3: "c"}}, "counting from 0"),
        ([0, 1, 2], {"proba": pd.DataFrame(PROBA, columns=PETS)}, "No label is among the classes"),
        (PETS, {"proba": pd.DataFrame(PROBA, columns=["x", "y", "z"]), "classes": PETS}, "No label is among"),
        ([0, 1, 2], {"prediction": PROBA}, "as proba= or logits="),
        ([0, 1], {"proba": PROBA}, "2 labels, but proba has 3 rows"),
        ([0, 1], {"prediction": [0, 1], "features": PROBA}, "features has 3 rows"),
        ([0, 1, 2], {"logits": [PROBA[:2], PROBA[2:]]}, "in batches"),
        ([0, 1, 2], {"logits": PROBA[None]}, r"shape is \(1, 3, 3\)"),
        (np.eye(3), {"logits": PROBA}, "softmax or sigmoid"),
        ([[0, 1], [2]], {"prediction": [0, 1]}, "differ in length"),
        ([0], {"prediction": [{"answer": 1}]}, "a label and a score"),
        ([0], {"prediction": [0], "features": sparse.csr_array((1, 5001))}, "past the limit"),
        ([["O", "O"]], {"prediction": [["O"]], "features": [["a", "b"]]}, "as long as"),
        ([], {"prediction": []}, "its shape is"),
    ],
)
def test_what_could_be_misread_is_refused(labels, given, message):
    with pytest.raises(InputError, match=message):
        prediction_table(labels, **given)


def test_a_pipeline_may_answer_lazily():
    answers = ({"label": name, "score": 0.9} for name in "ab")
    assert prediction_table(["a", "a"], answers)["prediction"].to_list() == ["a", "b"]


def test_a_level_of_the_index_may_be_a_column_too():
    features = pd.DataFrame({"age": [30, 40], "site": ["x", "y"]}).set_index(["age", "site"], drop=False)
    table = prediction_table([0, 1], [0, 0], features=features.drop(columns="site"))
    assert table.select("age", "site").rows() == [(30, "x"), (40, "y")]
