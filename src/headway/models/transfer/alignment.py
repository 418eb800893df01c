"""Affine maps that make one domain's rows look like another's."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.linalg import cholesky, solve_triangular

from headway.data.arrays import Floats, Integers

_FLOOR = 0.1  # of the pooled variance, added to each domain's: a column that is constant in one is not blown up
_DOUBT = 2.0  # domains move along the directions that part the classes more often than chance would have it
_ENOUGH = 100  # rows, whose mean and covariance are taken as they are
_RAREST = 0.05  # no class is taken to have less than this much of its share in the source


@dataclass(frozen=True)
class Affine:
    """`rows @ matrix + offset`. A matrix of one dimension is its own diagonal."""

    matrix: Floats
    offset: Floats

    def __call__(self, rows: Floats) -> Floats:
        return (rows * self.matrix if self.matrix.ndim == 1 else rows @ self.matrix) + self.offset


def moments(rows: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Return each column's mean and variance."""
    mean = np.average(rows.astype(np.float64, copy=False), axis=0, weights=weights)
    return mean, np.average((rows - mean) ** 2, axis=0, weights=weights)


def pooled_variance(rows: Floats, like: Floats) -> Floats:
    """Return each column's variance over both domains, counted equally; 1 where there is none."""
    (mean, variance), (other_mean, other_variance) = moments(rows), moments(like)
    pooled = (variance + other_variance) / 2 + (mean - other_mean) ** 2 / 4
    return np.where(pooled > (1e-12 * mean) ** 2, pooled, 1.0)


def match_moments(rows: Floats, like: Floats, weights: Floats | None = None) -> Affine:
    """Standardisation by domain: the map that gives each column of `rows` the mean and spread that it has in `like`.

    `weights` are those of the rows of `like`.
    """
    (mean, variance), (wanted_mean, wanted_variance) = moments(rows), moments(like, weights)
    floor = _FLOOR * pooled_variance(rows, like)
    stretch = np.sqrt((wanted_variance + floor) / (variance + floor))
    return Affine(stretch, wanted_mean - stretch * mean)


def coral(rows: Floats, like: Floats, ridge: float = 1.0) -> Affine:
    """The map that gives `rows` the mean and covariance of `like`.

    Each covariance first gains `ridge` times the columns' pooled variances, so that their units do not matter. Where
    `like` is too few to be believed, `rows` stand in for those that it lacks.
    """
    unit, doubt = np.sqrt(pooled_variance(rows, like)), max(1 - len(like) / _ENOUGH, 0)
    (mean, variance), wanted_mean = moments(rows), moments(like)[0]
    own, wanted = (rows - mean) / (unit * np.sqrt(len(rows))), (like - wanted_mean) / (unit * np.sqrt(len(like)))
    if doubt:
        wanted = np.vstack([np.sqrt(1 - doubt) * wanted, np.sqrt(doubt) * own])
        noise = doubt * variance / unit**2 / len(like)  # in each column's move
        signal = max(float(np.mean(((wanted_mean - mean) / unit) ** 2 - noise)), 1e-12)
        wanted_mean = mean + (wanted_mean - mean) * signal / (signal + noise)
    matrix = _times_power(_times_power(None, own, ridge, -0.5), wanted, ridge, 0.5)
    matrix *= unit
    matrix /= unit[:, None]
    return Affine(matrix, wanted_mean - mean @ matrix)


def _times_power(left: Floats | None, root: Floats, ridge: float, power: float) -> Floats:
    """`left` times a power of `root.T @ root` with the ridge added. Only the shorter side of `root` is taken apart."""
    is_wide, ridge = len(root) < root.shape[1], max(ridge, 1e-10)
    values, vectors = np.linalg.eigh(root @ root.T if is_wide else root.T @ root)
    if is_wide:
        is_real = values > 1e-12 * values[-1]
        values, vectors = values[is_real], root.T @ (vectors[:, is_real] / np.sqrt(values[is_real]))
    rest = ridge**power if is_wide else 0.0  # in the directions that the rows do not reach
    gains = (np.maximum(values, 0) + ridge) ** power - rest
    found = ((vectors if left is None else left @ vectors) * gains) @ vectors.T
    found += rest * (np.eye(len(found)) if left is None else left)
    return found


def class_means(rows: Floats, labels: Integers, classes: int) -> Floats:
    """Return (classes, columns), with zeros for a class that has no rows."""
    means = np.zeros((classes, rows.shape[1]), rows.dtype)
    for label in np.unique(labels):
        means[label] = rows[labels == label].mean(axis=0)
    return means


def shrunk_covariance(residuals: Floats, trust: float = 0.5) -> Floats:
    """Return the share `trust` of their covariance, and a sphere for the rest, so that few rows give a usable one."""
    covariance = residuals.T @ residuals / len(residuals)
    sphere = max(float(covariance.trace()) / len(covariance), 1e-12)
    return trust * covariance + (1 - trust) * sphere * np.eye(len(covariance), dtype=covariance.dtype)


def target_shares(rows: Floats, labels: Integers, target: Floats) -> Floats:
    """Estimate each class's share of the target's rows. `labels` count from 0.

    The mean moves between domains for two reasons. Other shares move it only among the class means; the domain moves it
    in any direction. So the movement elsewhere says how much of the movement among the class means to believe.
    """
    shares = np.bincount(labels) / len(labels)
    free = int(np.count_nonzero(shares)) - 1
    if not 0 < free < rows.shape[1]:
        return shares
    centre, unit = moments(rows)[0], np.sqrt(pooled_variance(rows, target))
    scaled = (rows - centre) / unit
    means = class_means(scaled, labels, len(shares))
    root = cholesky(shrunk_covariance(scaled - means[labels]), lower=True)
    means = solve_triangular(root, means.T, lower=True).T
    moved = solve_triangular(root, (moments(target)[0] - centre) / unit, lower=True)

    changes = np.sqrt(shares)[:, None] * (np.eye(len(shares)) - shares)  # of the shares: each row adds up to 0
    left, reach, right = np.linalg.svd(changes @ means, full_matrices=False)
    left, reach, among = left[:, :free], reach[:free], right[:free] @ moved
    noise = max(_DOUBT * (moved @ moved - among @ among) / (len(moved) - free), 1 / len(rows) + 1 / len(target))
    sizes = np.geomspace(1e-5, 1, 30)[:, None]  # the variance of the change, chosen by its marginal likelihood
    variances = sizes * reach**2 + noise
    best = np.argmin((np.log(variances) + among**2 / variances).sum(axis=1))
    found = np.maximum(shares + changes.T @ left @ (sizes[best] * reach / variances[best] * among), _RAREST * shares)
    return found / found.sum()


def align(rows: Floats, labels: Integers, target: Floats) -> tuple[Affine, Floats]:
    """Return the map from the target's rows onto the source's, and the target's estimated class shares.

    The source is first reweighted to those shares. Otherwise the map would take other shares for a shift, and undo it.
    """
    shares = target_shares(rows, labels, target)
    return match_moments(target, rows, shares[labels] / np.bincount(labels)[labels]), shares
