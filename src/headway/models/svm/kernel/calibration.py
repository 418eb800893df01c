"""Probabilities from decision values: Platt's sigmoid for each pair, coupled as by Wu, Lin and Weng (2004)."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from headway.data.arrays import Floats, Integers, owners, sums
from headway.models.compiling import kernel
from headway.models.svm.kernel.pairs import Contest, all_pairs, sides

FOLDS = 5
_LEAST_SLOPE = 1e-3  # on very few rows held-out values can point the wrong way, which would turn every answer round
_SURE = 1e-7  # the least probability in a pair
_CELLS = 2**22  # of the systems that are solved together


def fit_sigmoids(full: Contest, repeats: Floats, solved: Callable[[Floats], Contest]) -> Floats:
    """Return (pairs, 2): a slope and an offset, fitted to decision values of rows that were held out.

    `solved` trains with other caps. Of a row that was given many times only some copies are held out, as new rows will
    be copies of it too. A class with too few rows to spare any is judged by the values in `full`.
    """
    codes = owners(full.edges)
    is_spared, fold = sums(codes, repeats)[codes] >= FOLDS, np.arange(len(codes)) % FOLDS  # rows are as if shuffled
    kept, decisions = full.caps * (1 - np.maximum(1 / repeats, 1 / FOLDS)), full.decisions.copy()
    for k in range(FOLDS):
        if (held := is_spared & (fold == k)).any():
            decisions[:, held] = solved(np.where(held, kept, full.caps)).decisions[:, held]
    return _sigmoids(decisions, full.caps * (repeats.sum() / full.caps.sum()), full.edges, full.pairs)


@kernel
def _sigmoids(decisions: Floats, weight: Floats, edges: Integers, pairs: Integers) -> Floats:
    """Newton's method, with steps halved until they gain. The targets are smoothed as Platt did."""
    found = np.empty((len(pairs), 2))
    for pair in range(len(pairs)):
        both = sides(edges, pairs[pair, 0], pairs[pair, 1])
        slope, offset, best, step_slope, step_offset = _LEAST_SLOPE, 0.0, np.inf, 0.0, 0.0
        for _ in range(200):
            a, b = max(slope + step_slope, _LEAST_SLOPE), offset + step_offset
            loss = along = across = mixed = 0.0
            steep = flat = 1e-9
            for begin, end, slot, sign in both:
                wanted = 0.5 + sign * (0.5 - 1 / (weight[begin:end].sum() + 2))
                for i in range(begin, end):
                    value = decisions[slot, i]
                    odds = a * value + b
                    small = np.exp(-abs(odds))
                    error = weight[i] * ((1 if odds > 0 else small) / (1 + small) - wanted)
                    bend = weight[i] * small / (1 + small) ** 2
                    loss += weight[i] * (max(odds, 0) + np.log1p(small) - wanted * odds)
                    along, across = along + error * value, across + error
                    steep, mixed, flat = steep + bend * value * value, mixed + bend * value, flat + bend
            if loss < best:
                slope, offset, best, determinant = a, b, loss, steep * flat - mixed * mixed
                step_slope = (mixed * across - flat * along) / determinant
                step_slope = max(step_slope, _LEAST_SLOPE - slope) if determinant > 0 else 0.0
                step_offset = -(across + mixed * step_slope) / flat
            else:
                step_slope, step_offset = step_slope / 2, step_offset / 2
            if abs(step_slope) + abs(step_offset) < 1e-6:
                break
        found[pair, 0], found[pair, 1] = slope, offset
    return found


def probabilities(decisions: Floats, sigmoids: Floats, classes: int) -> Floats:
    """Return (rows, classes) from (pairs, rows)."""
    first = expit(decisions.T * sigmoids[:, 0] + sigmoids[:, 1]).clip(_SURE, 1 - _SURE)
    if classes == 2:
        return np.hstack([first, 1 - first])
    step = max(_CELLS // classes**2, 1)
    return np.vstack([_coupled(first[start : start + step], classes) for start in range(0, len(first), step)])


def _coupled(first: Floats, classes: int) -> Floats:
    (one, other), own = all_pairs(classes).T, np.arange(classes)
    wins = np.zeros((len(first), classes, classes))
    wins[:, one, other], wins[:, other, one] = first, 1 - first
    # Minimise the sum of (wins[j, i] * p[i] - wins[i, j] * p[j])² where p sums to 1. Adding 1 makes it definite.
    form = 1 - wins * wins.transpose(0, 2, 1)
    form[:, own, own] += (wins * wins).sum(axis=1)
    found = np.linalg.solve(form, np.ones((classes, 1)))[:, :, 0].clip(0)
    return found / found.sum(axis=1, keepdims=True)
