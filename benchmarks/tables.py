"""The real tables that faults are planted in, each with a model that is sound on it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.datasets import load_digits, load_svmlight_file
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

MOST_ROWS = 16_000


@dataclass(frozen=True)
class RealTable:
    features: pl.DataFrame
    labels: np.ndarray  # class codes, (rows, labels) of 0 and 1, or floats
    sound: Callable[[], Any]

    @property
    def task(self) -> str:
        return "multilabel" if self.labels.ndim == 2 else "regression" if self.labels.dtype.kind == "f" else "classes"


def _codes(values: Any) -> np.ndarray:
    return np.unique(np.asarray(values), return_inverse=True)[1]


def _frame(matrix: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame(matrix.astype(float), schema=[f"x{j}" for j in range(matrix.shape[1])])


def _boosted() -> Any:
    return HistGradientBoostingClassifier(l2_regularization=1.0, early_stopping=True, max_iter=200, random_state=0)


def _forest() -> Any:
    return ExtraTreesClassifier(200, random_state=0)


def _parquet(data: Path, name: str, label: str, drop: tuple[str, ...] = ()) -> tuple[pl.DataFrame, np.ndarray]:
    frame = pl.read_parquet(data / name / f"{name}.parquet")
    return frame.drop(label, *drop), frame[label].to_numpy()


def adult(data: Path) -> RealTable:
    features, labels = _parquet(data, "adult", "income", ("split",))
    return RealTable(features, _codes(labels), _boosted)


def letter(data: Path) -> RealTable:
    features, labels = _parquet(data, "letter", "label")
    return RealTable(features, _codes(labels), _forest)


def housing(data: Path, label: str = "median_house_value") -> RealTable:
    features, labels = _parquet(data, "housing", label)
    return RealTable(
        features, labels, lambda: HistGradientBoostingRegressor(max_iter=300, early_stopping=True, random_state=0)
    )


def usps(data: Path) -> RealTable:
    arrays = np.load(data / "usps" / "usps.npz")
    pixels = np.vstack([arrays["X_train"], arrays["X_test"]]).reshape(-1, 8, 2, 8, 2).mean(axis=(2, 4))
    return RealTable(_frame(pixels.reshape(-1, 64)), _codes(np.r_[arrays["y_train"], arrays["y_test"]]), _boosted)


def a9a(data: Path) -> RealTable:
    matrix, labels = load_svmlight_file(str(data / "a9a" / "train.svm.gz"), n_features=123)
    return RealTable(_frame(matrix.toarray()), _codes(labels), lambda: LogisticRegression(alpha=10.0, max_iter=500))


def multilabel(data: Path, name: str = "yeast") -> RealTable:
    frame = pl.read_parquet(data / name / f"{name}.parquet").drop("split")
    labels = pl.selectors.starts_with("label_")
    return RealTable(frame.drop(labels), frame.select(labels).to_numpy().astype(int), _forest)


def mnist(data: Path) -> RealTable:
    arrays = np.load(data / "mnist5k" / "mnist5k.npz")
    pixels = arrays["X"].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4)).reshape(-1, 196)
    network = MLPClassifier((128,), alpha=0.3, max_iter=60, random_state=0)
    return RealTable(_frame(pixels), _codes(arrays["y"]), lambda: make_pipeline(MaxAbsScaler(), network))


def office(data: Path) -> RealTable:
    arrays = np.load(data / "office_caltech" / "resnet18.npz")
    linear = LogisticRegression(alpha=100.0, max_iter=300)
    return RealTable(_frame(arrays["X"]), _codes(arrays["y"]), lambda: make_pipeline(StandardScaler(), linear))


def ocr(data: Path) -> RealTable:
    matrix, labels = load_svmlight_file(str(data / "ocr_letters" / "train_struct.txt.gz"))
    return RealTable(_frame(matrix.toarray()), _codes(labels), _forest)


def digits(data: Path) -> RealTable:
    pixels, labels = load_digits(return_X_y=True)
    return RealTable(_frame(pixels), labels, _boosted)


def marriage(data: Path) -> RealTable:
    features, labels = _parquet(data, "adult", "relationship", ("split",))
    return RealTable(features, _codes(labels), _boosted)


TABLES = {
    "adult": adult,
    "letter": letter,
    "housing": housing,
    "usps": usps,
    "a9a": a9a,
    "yeast": multilabel,
    "mnist5k": mnist,
    "office_caltech": office,
    "ocr_letters": ocr,
    "digits": digits,
    "adult_relationship": marriage,
    "housing_income": lambda data: housing(data, "median_income"),
}
