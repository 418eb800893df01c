"""Newton steps on the duals that are between their bounds.

With a huge C or unscaled columns, steps on two duals at a time zigzag for millions of turns. Here all the free duals
move together to their best values, and one that meets a bound on the way stays there.
"""

import numpy as np

from headway.data.arrays import Floats
from headway.models.compiling import bare_loose_kernel, loose_kernel

_RIDGE = 1e-13  # where the kernel is singular it makes the step long, and a bound then ends it


def settled(matrix: Floats, caps: Floats, duals: Floats, slopes: Floats, most_steps: int) -> Floats:
    """Return better duals, with the same sum. `matrix` holds their kernel values."""
    scale = np.abs(matrix.diagonal()).max()
    try:
        factor = np.linalg.cholesky(matrix + np.diag(np.full(len(matrix), _RIDGE * len(matrix) * scale)), upper=True)
    except np.linalg.LinAlgError:  # the kernel is not positive definite
        return duals
    duals = duals.copy()
    _walk(matrix, np.ascontiguousarray(factor), caps, duals, slopes.copy(), most_steps)
    return duals


@loose_kernel
def _walk(matrix: Floats, factor: Floats, caps: Floats, duals: Floats, slopes: Floats, most_steps: int) -> None:
    size = total = len(duals)
    free, step, level, bend = np.arange(size), np.empty(size), np.empty(size), np.empty(size)
    for _ in range(min(most_steps, size - 1)):
        for k in range(size):
            step[k], level[k] = slopes[free[k]] - slopes[free[0]], 1.0
        solve_factored(factor, step[:size])
        solve_factored(factor, level[:size])
        ratio, mean, rise, curvature = step[:size].sum() / level[:size].sum(), 0.0, 0.0, 0.0
        for k in range(size):
            step[k] -= ratio * level[k]
            mean += step[k] / size
        bend[:] = 0
        for k in range(size):
            step[k] -= mean
            for j in range(total):
                bend[j] += step[k] * matrix[free[k], j]
        for k in range(size):
            rise, curvature = rise + step[k] * slopes[free[k]], curvature + step[k] * bend[free[k]]
        length, stopped, bound = rise / curvature if curvature > 0 else np.inf, -1, 0.0
        for k in range(size):
            edge = max(caps[free[k]], 0) if step[k] > 0 else min(caps[free[k]], 0)
            if step[k] != 0 and (edge - duals[free[k]]) / step[k] < length:
                length, stopped, bound = (edge - duals[free[k]]) / step[k], k, edge
        if not (rise > 0 and length < np.inf):
            return
        for k in range(size):
            cap = caps[free[k]]
            duals[free[k]] = min(max(duals[free[k]] + length * step[k], min(cap, 0)), max(cap, 0))
        if stopped < 0:
            return
        for j in range(total):
            slopes[j] -= length * bend[j]
        duals[free[stopped]], size = bound, size - 1
        for k in range(stopped, size):
            free[k] = free[k + 1]
        _drop_column(factor, stopped, size)


@bare_loose_kernel
def solve_factored(factor: Floats, vector: Floats) -> None:
    """In place. `factor` is upper triangular, and `factor.T @ factor` is the matrix."""
    size = np.uint64(len(vector))
    for i in range(len(vector)):
        value = vector[i] = vector[i] / factor[i, i]
        for j in range(np.uint64(i + 1), size):
            vector[j] -= value * factor[i, j]
    for i in range(len(vector) - 1, -1, -1):
        value = vector[i]
        for j in range(np.uint64(i + 1), size):
            value -= factor[i, j] * vector[j]
        vector[i] = value / factor[i, i]


@bare_loose_kernel
def _drop_column(factor: Floats, column: int, size: int) -> None:
    """Close the gap, and make the factor triangular again by Givens rotations. `size` is the new one."""
    for i in range(size + 1):
        for j in range(np.uint64(max(column, i - 1)), np.uint64(size)):
            factor[i, j] = factor[i, j + np.uint64(1)]
    for i in range(column, size):
        length = np.hypot(factor[i, i], factor[i + 1, i])
        cosine, sine, upper, lower = factor[i, i] / length, factor[i + 1, i] / length, factor[i], factor[i + 1]
        for j in range(np.uint64(i), np.uint64(size)):
            upper[j], lower[j] = cosine * upper[j] + sine * lower[j], cosine * lower[j] - sine * upper[j]
