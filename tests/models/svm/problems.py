"""Seeded problems, and the objectives and optimality conditions written out in NumPy."""

import itertools

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.metrics.pairwise import pairwise_kernels


def blobs(rows=200, columns=6, classes=2, seed=0, spread=1.0, fill=1.0):
    """Classes that overlap. With `fill` below 1, only that share of the cells is not zero."""
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    x = rng.normal(size=(classes, columns))[y] * 2 / np.sqrt(columns * fill) + spread * rng.normal(size=(rows, columns))
    return x * (rng.random(x.shape) < fill), y


def words(rows=300, columns=3000, classes=2, seed=0):
    """Sparse rows of length 1, whose columns are as unevenly common as words are."""
    rng = np.random.default_rng(seed)
    y, chance = np.arange(rows) % classes, 1 / np.arange(3, columns + 3)
    cells = rng.choice(columns, (rows, 12), p=chance / chance.sum())
    cells[:, :2] = (cells[:, :2] // classes * classes + y[:, None]) % columns
    x = csr_array((np.ones(cells.size), (np.arange(rows).repeat(12), cells.ravel())), (rows, columns))
    x = csr_array(x / np.sqrt((x * x).sum(axis=1))[:, None])
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    return x, y


def plain(matrix):
    return matrix.toarray() if issparse(matrix) else matrix


def gram(model, one, other):
    if model.kernel == "rbf":  # by differences, which lose no digits
        squares = sum((a[:, None] - b) ** 2 for a, b in zip(plain(one).T, plain(other).T, strict=True))
        return np.exp(-model.gamma * squares)
    settings = {"gamma": model.gamma, "coef0": model.coef0, "degree": model.degree}
    return pairwise_kernels(one, other, model.kernel, filter_params=True, **settings)


def examine(model, x, y, weight=1.0):
    """Return the dual objective and the worst violation of the KKT conditions, for ours or for scikit-learn's."""
    codes, count = np.searchsorted(model.classes_, y), len(model.classes_)
    caps = model.C * model.class_weight_[codes] * weight
    duals = np.zeros((count - 1, len(y)))
    duals[:, model.support_] = np.abs(plain(model.dual_coef_))
    matrix, objective, violation = gram(model, x, x[model.support_]), 0.0, 0.0
    for (a, b), intercept in zip(itertools.combinations(range(count), 2), model.intercept_, strict=True):
        sign = (codes == a) * 1.0 - (codes == b)
        alpha = np.where(codes == a, duals[b - 1], duals[a]) * (sign != 0)
        assert (alpha <= caps * (1 + 1e-12)).all() and abs(alpha @ sign) <= 1e-9 * alpha.sum()
        values = matrix @ (alpha * sign)[model.support_]
        objective += alpha.sum() - (alpha * sign) @ values / 2
        shortfall = (1 - sign * (values + (-intercept if count == 2 else intercept))) * (sign != 0)
        violation = max(violation, (shortfall * (alpha < caps * (1 - 1e-9))).max(), (-shortfall * (alpha > 0)).max())
    return objective, violation


def linear_objective(model, x, y, loss, penalty="l2", c=1.0, weight=1.0, scaling=1.0):
    signs = np.where(y[:, None] == model.classes_[-len(model.coef_) :], 1, -1)
    margins = signs * (x @ model.coef_.T + model.intercept_)
    shortfall = np.maximum(1 - margins, 0)
    losses = {"hinge": shortfall, "squared_hinge": shortfall**2, "logistic": np.logaddexp(0, -margins)}[loss]
    slopes = np.append(model.coef_, model.intercept_ / scaling)
    return (np.abs(slopes).sum() if penalty == "l1" else slopes @ slopes / 2) + c * np.sum(weight * losses.sum(axis=1))
