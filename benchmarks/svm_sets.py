"""The data that the SVMs are timed on. Each function returns training rows, their labels, test rows and theirs."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_matrix
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import scale

import headway

Split = tuple[Any, np.ndarray, Any, np.ndarray]


def _cut(rows: Any, labels: Any, first: int) -> Split:
    codes = np.unique(np.asarray(labels), return_inverse=True)[1]
    return rows[:first], codes[:first], rows[first:], codes[first:]


def _svmlight(path: Path, columns: int) -> tuple[Any, np.ndarray]:
    rows, labels = load_svmlight_file(str(path), n_features=columns)
    return csr_matrix(
        (rows.data, rows.indices.astype(np.int32), rows.indptr.astype(np.int32)), rows.shape
    ), labels.astype(int)


def _text(frame: pl.DataFrame) -> Split:
    frame = frame.sample(fraction=1, shuffle=True, seed=0)
    rows = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit_transform(frame["text"])
    return _cut(rows, frame["label"], 4 * len(frame) // 5)


def letter(data: Path) -> Split:
    frame = pl.read_parquet(data / "letter" / "letter.parquet")
    return _cut(np.ascontiguousarray(scale(frame.drop("label").to_numpy())), frame["label"], 16_000)


def usps(data: Path) -> Split:
    arrays = np.load(data / "usps" / "usps.npz")
    return arrays["X_train"] / 255, arrays["y_train"], arrays["X_test"] / 255, arrays["y_test"]


def mnist5k(data: Path) -> Split:
    arrays = np.load(data / "mnist5k" / "mnist5k.npz")
    return _cut(arrays["X"] / 255, arrays["y"], 4000)


def a9a(data: Path) -> Split:
    return (*_svmlight(data / "a9a" / "train.svm.gz", 123), *_svmlight(data / "a9a" / "test.svm.gz", 123))


def ocr_letters(data: Path) -> Split:
    rows, labels = _svmlight(data / "ocr_letters" / "train_struct.txt.gz", 128)
    order = np.random.default_rng(0).permutation(len(labels))[:16_000]
    return _cut(rows[order].toarray(), labels[order], 12_000)


def housing(data: Path) -> Split:
    """Whether a district is dearer than the median."""
    frame = pl.read_parquet(data / "housing" / "housing.parquet").drop_nulls().sample(fraction=1, shuffle=True, seed=0)
    value, rows = frame["median_house_value"], frame.drop("median_house_value").select(pl.selectors.numeric())
    return _cut(np.ascontiguousarray(scale(rows.to_numpy())), value > value.median(), 16_000)


def yeast(data: Path) -> Split:
    """Its first label."""
    frame, labels = pl.read_parquet(data / "yeast" / "yeast.parquet").drop("split"), pl.selectors.starts_with("label_")
    return _cut(np.ascontiguousarray(scale(frame.drop(labels).to_numpy())), frame.select(labels).to_series(), 1900)


def banking77(data: Path) -> Split:
    return _text(pl.read_parquet(data / "banking77" / "banking77.parquet"))


def sentiment(data: Path) -> Split:
    return _text(pl.read_parquet(data / "sentiment_sentences" / "sentences.parquet"))


def genres(data: Path) -> Split:
    """Which of three corpora a sentence is from."""
    corpora = ("ud_ewt", "ud_lines", "wnut17")
    files = [(name, headway.read_conll(path)) for name in corpora for path in sorted((data / name).glob("*.gz"))]
    rows = [(" ".join(words), name) for name, corpus in files for words in corpus.words]
    return _text(pl.DataFrame(rows, ["text", "label"], orient="row"))


TABLES = (letter, usps, mnist5k, a9a, ocr_letters, housing, yeast)
TEXTS = (banking77, sentiment, genres)
