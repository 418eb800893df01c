"""Random forests, grown by scikit-learn and kept as arrays, so that no later version of it has to read them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from sklearn import ensemble

from headway.data.arrays import Floats, Integers
from headway.systems.learners.base import Effort, Model, Setting, Taught
from headway.systems.learning import Lesson
lazy from headway.systems.learners.forest_walk import add_leaves

_MOST_ROWS = 100_000  # for one tree
_MOST_CELLS = 20_000_000  # of the leaves' values, for the trees that are grown at one time


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees in a row. A left child follows its parent; a leaf's values are sparse."""

    roots: Integers
    feature: Integers  # -1 at a leaf
    threshold: Floats
    right: Integers
    starts: Integers  # (nodes + 1,) into the next two
    columns: Integers
    values: Floats
    width: int

    def __post_init__(self) -> None:
        """The kernel checks no index, and these may have come from a file."""
        nodes, inner = len(self.feature), np.flatnonzero(self.feature >= 0)
        indices = (self.roots, self.feature, self.right, self.starts, self.columns)
        sound = (
            all(array.ndim == 1 and array.dtype.kind == "i" for array in indices)
            and self.threshold.shape == self.right.shape == (nodes,) == (len(self.starts) - 1,)
            and self.values.shape == self.columns.shape
            and ((self.roots >= 0) & (self.roots < nodes)).all()
            and ((self.right[inner] > inner) & (self.right[inner] < nodes)).all()
            and ((self.starts >= 0) & (self.starts <= len(self.values))).all()
            and ((self.columns >= 0) & (self.columns < self.width)).all()
        )
        if not sound:
            raise ValueError("its trees do not hold together")

    def scores(self, matrix: Floats) -> Floats:
        if self.feature.max() >= matrix.shape[1]:
            raise ValueError("its trees ask for a column that is not there")
        total = np.zeros((len(matrix), self.width))
        nodes, leaves = (self.feature, self.threshold, self.right), (self.starts, self.columns, self.values)
        add_leaves(np.ascontiguousarray(matrix, dtype=np.float32), self.roots, nodes, leaves, total)
        return total / len(self.roots)


def fit_forest(lesson: Lesson, given: Mapping[str, Any], effort: Effort) -> Taught:
    classes, (rows, columns) = lesson.target.classes, lesson.matrix.shape
    chosen = {
        "n_estimators": 200 if rows < 20_000 else 100,
        "extra_trees": False,
        "min_samples_leaf": 1 if classes > 2 else 2,
        "max_features": round(columns**-0.5, 4) if classes else 0.4,
    } | dict(given)
    settings = chosen | {"max_features": float(chosen["max_features"])}
    family, count = "ExtraTrees" if settings.pop("extra_trees") else "RandomForest", int(settings.pop("n_estimators"))
    if rows > _MOST_ROWS:
        settings |= {"bootstrap": True, "max_samples": _MOST_ROWS}
    grower = getattr(ensemble, family + ("Classifier" if classes else "Regressor"))
    batch, trees = max(_MOST_CELLS // (min(rows, _MOST_ROWS) * lesson.width), effort.threads), []
    weight = lesson.weight if np.ptp(lesson.weight) > 0 else None
    for done in range(0, count, batch):
        grown = grower(
            min(batch, count - done), n_jobs=effort.threads, random_state=effort.seed * 10_007 + done, **settings
        )
        grown.fit(lesson.matrix, lesson.target.values, weight)
        trees += [_as_arrays(tree.tree_, lesson.width) for tree in grown.estimators_]
    feature, threshold, right, counts, leaf_columns, values = (
        np.concatenate(part) for part in zip(*trees, strict=True)
    )
    sizes = np.array([len(tree[0]) for tree in trees])
    roots = (sizes.cumsum() - sizes).astype(np.int32)
    starts = np.concatenate([[0], counts.cumsum()]).astype(np.int32)
    forest = Forest(
        roots, feature, threshold, right + np.repeat(roots, sizes), starts, leaf_columns, values, lesson.width
    )
    return Taught(forest, chosen=chosen)


def float32_below(thresholds: Floats) -> Floats:
    """Inputs are float32, so the largest float32 that is not above a threshold draws the same line."""
    near = thresholds.astype(np.float32)
    return np.where(near > thresholds, np.nextafter(near, np.float32(-np.inf)), near)


def _as_arrays(tree: Any, width: int) -> tuple[Any, ...]:
    leaf = tree.children_left < 0
    values = tree.value[:, 0, -width:] * leaf[:, None]
    threshold = float32_below(tree.threshold)
    node, column = np.nonzero(values)
    feature, right = np.where(leaf, -1, tree.feature).astype(np.int32), tree.children_right.astype(np.int32)
    counts = np.bincount(node, minlength=len(leaf))
    return feature, threshold, right, counts, column.astype(np.int16), values[node, column].astype(np.float32)


_SETTINGS = {
    "n_estimators": Setting(int, 1),
    "max_depth": Setting(int, 1, 1000),
    "min_samples_leaf": Setting(int, 1, 1e9),
    "max_features": Setting(float, 1e-4, 1),
    "extra_trees": Setting(bool),
}
MODEL = Model("dense", fit_forest, _SETTINGS)
