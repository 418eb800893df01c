"""A normal distribution for each state, laid out so that kernels work on eight states at once."""

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError
from headway.models.compiling import kernel
from headway.models.structured.lanes import LANES, blank, load, padded, repeat, spread, store


class Normals:
    """Tables have a row for each pair of a column with itself and, if `linked`, with each column before it."""

    table = None

    def __init__(self, means: Floats, covariances: Floats, linked: bool) -> None:
        """`means` is (states, columns). So is `covariances`, unless `linked` makes it a matrix for each state."""
        self.means, self._linked, columns = means, linked, means.shape[1]
        self._pairs = np.tril_indices(columns)
        try:
            self._roots = np.linalg.cholesky(covariances if linked else covariances[:, :, None, None])
        except np.linalg.LinAlgError:
            raise InputError("covars_ must be positive definite.") from None
        if linked:
            whitening, spreads = np.linalg.inv(self._roots)[:, *self._pairs], np.diagonal(self._roots, 0, 1, 2)
        else:
            self._roots = spreads = self._roots[:, :, 0, 0]
            whitening = 1 / spreads
        heights = -np.log(spreads * np.sqrt(2 * np.pi)).sum(axis=1)
        self._centres, self._whitening, self._heights = (
            padded(means.T),
            padded(whitening.T),
            padded(heights[None], -np.inf),
        )

    def score(self, X: Array, scores: Floats) -> None:
        _log_densities(X, self._centres, self._whitening, self._heights, self._linked, scores)

    def no_statistics(self) -> Floats:
        """Rows for the weight, then each column's offset from the mean, then each pair's product of offsets."""
        return blank(1 + len(self._centres) + len(self._whitening), len(self.means))

    def count(self, X: Array, posteriors: Floats, statistics: Floats) -> None:
        _add_moments(X, posteriors, self._centres, self._linked, statistics)

    def moments(self, statistics: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each state's weight, and the sums of its offsets and of their products, shaped as the parameters."""
        states, columns = self.means.shape
        weights, offsets, pairs = np.split(statistics[:, :states].T, [1, 1 + columns], axis=1)
        if not self._linked:
            return weights[:, 0], offsets, pairs
        products = np.empty((states, columns, columns))
        products[:, *self._pairs] = products[:, *self._pairs[::-1]] = pairs
        return weights[:, 0], offsets, products

    def draw(self, states: Integers, random: np.random.Generator) -> Array:
        noise = random.normal(size=(len(states), self.means.shape[1]))
        for state, root in enumerate(self._roots):
            own = noise[states == state]
            noise[states == state] = own @ root.T if self._linked else own * root
        return self.means[states] + noise


@kernel
def _log_densities(X: Floats, means: Floats, whitening: Floats, heights: Floats, linked: bool, scores: Floats) -> None:
    for step in range(len(X)):
        for lane in range(0, means.shape[1], LANES):
            distance, pair = spread(0.0), 0
            for column in range(len(means)):
                white = spread(0.0)
                for other in range(0 if linked else column, column + 1):
                    white += (repeat(X, step, other) - load(means, other, lane)) * load(whitening, pair, lane)
                    pair += 1
                distance += white * white
            store(scores, step, lane, load(heights, 0, lane) - spread(0.5) * distance)


@kernel
def _add_moments(X: Floats, posteriors: Floats, means: Floats, linked: bool, sums: Floats) -> None:
    """Moments are taken about the old means, where they lose no digits."""
    for step in range(len(X)):
        for lane in range(0, means.shape[1], LANES):
            weight, pair = load(posteriors, step, lane), 1 + len(means)
            store(sums, 0, lane, load(sums, 0, lane) + weight)
            for column in range(len(means)):
                offset = weight * (repeat(X, step, column) - load(means, column, lane))
                store(sums, 1 + column, lane, load(sums, 1 + column, lane) + offset)
                for other in range(0 if linked else column, column + 1):
                    product = offset * (repeat(X, step, other) - load(means, other, lane))
                    store(sums, pair, lane, load(sums, pair, lane) + product)
                    pair += 1
