"""Newton steps on the duals that are between their bounds.

With a huge C or unscaled columns, steps on two duals at a time zigzag for millions of turns. Here all the free duals
move together to their best values, and one that meets a bound on the way stays there.
"""

import numpy as np

from headway.data.arrays import Floats
from headway.models.compiling import loose_kernel
from headway.models.svm.cholesky import drop_column, factorise, solve_factored

_RIDGE = 1e-13  # where the kernel is singular it makes the step long, and a bound then ends it


def settled(matrix: Floats, caps: Floats, duals: Floats, slopes: Floats, most_steps: int) -> Floats:
    """Return better duals, with the same sum. `matrix` holds their kernel values."""
    factor, duals = matrix.copy(), duals.copy()
    factor.flat[:: len(matrix) + 1] += _RIDGE * len(matrix) * np.abs(matrix.diagonal()).max()
    if factorise(factor):
        _walk(matrix, factor, caps, duals, slopes.copy(), most_steps)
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
        drop_column(factor, stopped, size)
