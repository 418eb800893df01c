import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from headway import InputError, diagnose, diagnose_model
from tests.builders import customers

# So few rows that no challenger is trained, which keeps these quick.
X = np.random.default_rng(0).normal(size=(45, 3)).round(3)
NOISY = X + np.random.default_rng(1).normal(size=X.shape)
CODES, BINARY, SEVERAL = NOISY.argmax(axis=1), (NOISY[:, 0] > 0).astype(int), (NOISY > 0).astype(int)
FRAME = pd.DataFrame(X, columns=["a b", "c", "d"])
SMALL = {"min_data_in_leaf": 3, "verbose": -1}


def score(estimator, dev, metric=None, **options):
    return diagnose_model(estimator, dev=dev, metric=metric, **options).rungs["dev"].value


@pytest.mark.parametrize(
    "names",
    [
        ["z", "b", "k"], [26, 3, 7], [3, 1, 2], [1, -1, 0], [2.0, 0.0, 1.0], ["10", "2", "1"], ["2", "0", "1"],
        ["30%", "5%", "10%"], ["1,000", "500", "2,000"], ["$5", "$10", "$1"], ["'=a", "=b", "-1"],
    ],
)  # fmt: skip
def test_probabilities_follow_the_estimators_classes(names):
    y = np.array(names)[CODES]
    model = LogisticRegression().fit(X, y)
    assert score(model, (X, y), "log_loss") == pytest.approx(metrics.log_loss(y, model.predict_proba(X)))


def test_a_class_that_training_lacked_takes_no_other_classs_column():
    model, y = LogisticRegression(class_weight={0: 1, 1: 0.01}).fit(X, BINARY), 2 * BINARY
    assert {one.name: one.n for one in diagnose_model(model, dev=(X, y)).classes}["2"] == BINARY.sum()
    truth = np.where(BINARY, 0, model.predict_proba(X)[:, 0])
    found = score(model, (X, y), lambda labels, proba: float(proba[np.arange(len(labels)), labels].mean()))
    assert found == pytest.approx(truth.mean())


def test_it_is_the_diagnosis_of_the_table_that_one_would_write():
    model, splits = LogisticRegression().fit(X[:15], BINARY[:15]), {"train": slice(15), "live": slice(15, 30)}
    splits |= {"train_dev": slice(30, 35), "dev": slice(35, 40), "test": slice(40, 45)}
    table = pl.DataFrame(X, ["x0", "x1", "x2"]).with_columns(
        label=BINARY, prediction=model.predict(X), proba_0=model.predict_proba(X)[:, 0],
        proba_1=model.predict_proba(X)[:, 1],
    )  # fmt: skip
    options = {"human": "1%", "metric": "f1", "positive": 0, "ignore": "x2"}
    found = diagnose_model(model, **{split: (X[rows], BINARY[rows]) for split, rows in splits.items()}, **options)
    assert found.to_dict() == diagnose({split: table[rows] for split, rows in splits.items()}, **options).to_dict()


@pytest.mark.parametrize(
    "model", [RidgeClassifier(), FixedThresholdClassifier(LogisticRegression(), threshold=0.8)], ids=type
)
def test_the_answers_are_those_of_predict(model):
    y = BINARY == 1
    assert score(model.fit(X, y), (X, y)) == pytest.approx(1 - model.score(X, y))


def test_a_regressor_of_few_whole_numbers_is_no_classifier():
    model = DecisionTreeRegressor().fit(X[:20], CODES[:20])
    assert score(model, (X, CODES[:, None])) == pytest.approx(metrics.root_mean_squared_error(CODES, model.predict(X)))


@pytest.mark.parametrize("model", [DecisionTreeClassifier(max_depth=2), OneVsRestClassifier(LogisticRegression())])
def test_several_labels(model):
    model.fit(X, SEVERAL)
    proba = model.predict_proba(X)
    proba = np.column_stack([one[:, 1] for one in proba]) if isinstance(proba, list) else proba
    frame = FRAME.assign(**dict(zip("zyx", SEVERAL.T, strict=True)))
    expected = pytest.approx(metrics.roc_auc_score(SEVERAL, proba))
    assert score(model, (X, sparse.csr_array(SEVERAL)), "roc_auc") == expected
    assert score(model, frame.iloc[:, ::-1], "roc_auc", label=["z", "y", "x"], inputs=FRAME.columns) == expected


def test_a_label_with_one_value_in_training_keeps_its_probability():
    model = DecisionTreeClassifier().fit(X, np.column_stack([BINARY, np.ones(45, int), np.zeros(45, int)]))
    assert score(model, (X, SEVERAL), lambda labels, proba: float(proba.mean(axis=0) @ [0, 1, 10])) == pytest.approx(1)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_boosters_numbers_are_read_by_their_form(library):
    def trained(y, ours, theirs, **settings):
        if library == "lightgbm":
            model = lightgbm.train({"objective": ours, **SMALL, **settings}, lightgbm.Dataset(FRAME, y), 5)
            return model, model.predict(FRAME)
        xgboost = pytest.importorskip("xgboost")
        model = xgboost.train({"objective": theirs, **settings}, xgboost.DMatrix(FRAME, y), 5)
        return model, model.predict(xgboost.DMatrix(FRAME))

    shuffled = FRAME.iloc[:, ::-1].assign(region="north")
    model, proba = trained(BINARY, "binary", "binary:logistic")
    assert score(model, (shuffled, BINARY), "log_loss") == pytest.approx(metrics.log_loss(BINARY, proba))
    assert score(model, (X, BINARY), "log_loss") == pytest.approx(metrics.log_loss(BINARY, proba))
    model, proba = trained(CODES, "multiclass", "multi:softprob", num_class=3)
    names, expected = np.array(["z", "b", "k"]), pytest.approx(metrics.log_loss(CODES, proba))
    assert score(model, (shuffled, names[CODES]), "log_loss", classes=names) == expected
    with pytest.raises(InputError, match="classes="):
        score(model, (shuffled, names[CODES]))
    model, amounts = trained(CODES, "regression", "reg:squarederror")
    assert score(model, (shuffled, CODES)) == pytest.approx(metrics.root_mean_squared_error(CODES, amounts))


@pytest.mark.parametrize("form", ["pandas", "polars", "lazy", "csv", "parquet"])
def test_a_pipeline_gets_its_own_columns_from_a_frame_or_a_file(form, tmp_path):
    if form in ("polars", "lazy"):
        pytest.importorskip("sklearn", "1.9")  # the oldest does not take Polars 2 for a frame
    table = customers(45, noise=0.1).with_columns(cost=pl.col("age") % 3 + 1, member=pl.col("age") % 2 == 0)
    frame = pd.DataFrame(table.to_dict(as_series=False))
    steps = make_column_transformer((OneHotEncoder(), ["plan", "member"]), (SimpleImputer(), ["spend", "usage"]))
    inputs = frame[["spend", "plan", "member", "usage"]]
    model = make_pipeline(steps, LogisticRegression()).fit(inputs, frame["churn"])
    table.write_csv(tmp_path / "csv"), table.write_parquet(tmp_path / "parquet")
    dev = {"pandas": frame.set_index("customer_id"), "polars": table, "lazy": table.lazy()}.get(form, tmp_path / form)
    found = diagnose_model(model, dev=dev, label="Churn", weight="cost", id="customer_id", metric="log_loss")
    expected = metrics.log_loss(frame["churn"], model.predict_proba(inputs), sample_weight=frame["cost"])
    assert found.rungs["dev"].value == pytest.approx(expected)
    assert "region" in found.roles["feature"] and "churn" not in found.roles["feature"]


def test_a_model_with_no_names_gets_the_columns_in_the_first_splits_order():
    model, frame = Ridge().fit(X, NOISY[:, 0]), FRAME.assign(label=NOISY[:, 0], patient=np.arange(45) // 3)
    found = diagnose_model(model, train=frame[:21], dev=frame.iloc[21:, ::-1], group="patient")
    assert found.rungs["dev"].value == pytest.approx(
        metrics.root_mean_squared_error(NOISY[21:, 0], model.predict(X[21:]))
    )


def test_texts_and_their_sparse_vectors():
    texts = [f"the {['bad', 'good'][int(row[0] > 0)]} film number {i}" for i, row in enumerate(X)]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, BINARY)
    expected, frame = pytest.approx(1 - model.score(texts, BINARY)), pl.DataFrame({"review": texts, "label": BINARY})
    assert score(model, (texts, list(BINARY))) == score(model, frame) == expected
    assert score(model, frame.with_columns(stars=3), inputs="review") == expected
    wide = sparse.hstack([model[0].transform(texts), sparse.csr_array((45, 6000))], "csr")
    found = diagnose_model(model := LogisticRegression().fit(wide, BINARY), dev=(wide, BINARY))
    assert found.rungs["dev"].value == pytest.approx(1 - model.score(wide, BINARY))
    assert found.roles["feature"] == [] and "too large" in found.notes[-1]


def test_a_tagger_is_scored_by_its_spans():
    class Capitals:
        def predict(self, sentences):
            return [["B-PER" if word.istitle() else "O" for word in words] for words in sentences]

    dev = [["Ann", "ran"], ["Run", "Bo"]], [["B-PER", "O"], ["O", "B-PER"]]
    assert score(Capitals(), dev) == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"estimator": LogisticRegression()}, "must be fitted"),
        ({"estimator": LogisticRegression}, "Expected a fitted estimator"),
        ({"estimator": print}, "prediction_table"),
        ({"dev": None}, "Give the rows"),
        ({"dev": X}, r"dev must be \(X, y\)"),
        ({"dev": FRAME}, "dev has no label column"),
        ({"dev": (FRAME[["c"]], CODES)}, "dev lacks a b and d"),
        ({"dev": (FRAME, CODES[1:])}, "dev: There are 44 labels"),
        ({"dev": (FRAME, ["x", "y", "z"] * 15)}, "but the classes are 1, 2 and 3"),
        ({"dev": (FRAME, NOISY)}, "must be 0 or 1"),
        ({"dev": "nowhere.csv"}, "nowhere.csv cannot be read"),
        ({"weight": np.ones(45)}, "weight= names a column"),
        ({"classes": ["a", "b", "c"]}, "classes of its own"),
        ({"estimator": Ridge().fit(X[:, :2], CODES)}, "reads 2 columns, but dev has 3"),
    ],
)
def test_bad_input_is_named(changes, message):
    given = {"estimator": LogisticRegression().fit(FRAME, CODES + 1), "dev": (FRAME, CODES + 1)} | changes
    with pytest.raises(InputError, match=message):
        diagnose_model(**given)


def test_a_misspelt_option_is_refused_before_any_work():
    with pytest.raises(TypeError, match="'metrik'"):
        diagnose_model(None, metrik="f1")


def test_columns_may_be_named_by_numbers():
    table = pd.DataFrame(np.c_[BINARY, X, CODES + 1])
    model = LogisticRegression().fit(table[[3, 1]], table[0])
    expected = 1 - model.score(table[[3, 1]], table[0], sample_weight=table[4])
    assert score(model, table, label=0, inputs=[3, 1], weight=4) == pytest.approx(expected)


def test_several_labels_may_be_words_but_not_several_classes():
    words = np.array(["no", "yes"])[SEVERAL]
    model = DecisionTreeClassifier(max_depth=1).fit(X, words)
    expected = np.mean([metrics.roc_auc_score(SEVERAL[:, j], p[:, 1]) for j, p in enumerate(model.predict_proba(X))])
    assert score(model, (X, words), "roc_auc") == pytest.approx(expected)
    colours = np.array(["red", "blue"])[SEVERAL]
    with pytest.raises(InputError, match="must be 0 or 1"):
        score(model.fit(X, colours), (X, colours))


def test_a_booster_of_signs_is_a_classifier_unless_it_answers_below_zero():
    signs = 2 * BINARY - 1
    model = lightgbm.train({"objective": "binary", **SMALL}, lightgbm.Dataset(X, signs), 5)
    assert score(model, (X, signs), "log_loss") == pytest.approx(metrics.log_loss(signs, model.predict(X)))
    model = lightgbm.train({"objective": "regression", **SMALL}, lightgbm.Dataset(X, signs), 5)
    assert score(model, (X, signs)) == pytest.approx(metrics.root_mean_squared_error(signs, model.predict(X)))


def test_chances_of_one_class_against_all_are_shared_out():
    model = lightgbm.train({"objective": "multiclassova", "num_class": 3, **SMALL}, lightgbm.Dataset(X, CODES), 5)
    chances = model.predict(X)
    expected = metrics.log_loss(CODES, chances / chances.sum(axis=1, keepdims=True))
    assert score(model, (X, CODES), "log_loss") == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:.*gblinear. is deprecated")
def test_xgboosts_linear_booster_its_sparse_columns_and_its_margins():
    xgboost = pytest.importorskip("xgboost")
    columns = sparse.csc_matrix(X.clip(0))
    data = xgboost.DMatrix(columns, BINARY)
    model = xgboost.train({"objective": "binary:logistic", "booster": "gblinear"}, data, 5)
    assert score(model, (columns, BINARY), "log_loss") == pytest.approx(metrics.log_loss(BINARY, model.predict(data)))
    with pytest.raises(InputError, match="logits=margins"):
        score(xgboost.train({"objective": "binary:logitraw"}, data, 5), (columns, BINARY))


def test_texts_as_lists_of_words_and_a_frame_that_does_not_say_where_they_are():
    words = [["dull", "film"], ["fine"], ["a", "fine", "film"], ["dull"]] * 3
    labels = [0, 1, 1, 1] * 3
    model = make_pipeline(TfidfVectorizer(analyzer=list), LogisticRegression()).fit(words, labels)
    assert score(model, (words, labels)) == pytest.approx(1 - model.score(words, labels))
    with pytest.raises(InputError, match="inputs="):
        score(model, pd.DataFrame({"text": map(" ".join, words), "source": "web", "label": labels}))
