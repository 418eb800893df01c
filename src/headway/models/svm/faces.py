"""Newton steps for a quadratic objective whose variables each lie between zero and a signed cap.

With a huge C or unscaled columns, steps on one or two variables at a time zigzag for millions of turns. Here all the
free ones move together to their best values, and one that meets a bound on the way stays there.
"""

import numpy as np

from headway.data.arrays import Floats
from headway.models.compiling import bare_loose_kernel, loose_kernel
from headway.models.svm.cholesky import drop_column, factorise, solve_factored

_RIDGE = 1e-13  # where the matrix is singular it makes the step long, and a bound then ends it


@loose_kernel
def settle(matrix: Floats, caps: Floats, values: Floats, slopes: Floats, most_steps: int, keep_sum: int) -> None:
    """Raise the objective, whose derivatives are `slopes` and whose curvature is minus `matrix`. Both move in place."""
    size = total = len(values)
    free, step, level, bend, factor = np.arange(size), np.empty(size), np.empty(size), np.empty(size), matrix.copy()
    largest = 0.0
    for k in range(size):
        largest = max(largest, matrix[k, k])
    for k in range(size):
        factor[k, k] += _RIDGE * size * (matrix[k, k] or largest)
    for _ in range(min(most_steps, size - keep_sum) * factorise(factor)):
        for k in range(size):
            step[k] = slopes[free[k]] - keep_sum * slopes[free[0]]
        solve_factored(factor, step[:size])
        if keep_sum:
            _balance(factor, step[:size], level[:size])
        bend[:], rise, curvature = 0, 0.0, 0.0
        for k in range(size):
            for j in range(total):
                bend[j] += step[k] * matrix[free[k], j]
        for k in range(size):
            rise, curvature = rise + step[k] * slopes[free[k]], curvature + step[k] * bend[free[k]]
        length, stopped, bound = rise / curvature if curvature > 0 else np.inf, -1, 0.0
        for k in range(size):
            edge = max(caps[free[k]], 0) if step[k] > 0 else min(caps[free[k]], 0)
            if step[k] != 0 and (edge - values[free[k]]) / step[k] < length:
                length, stopped, bound = (edge - values[free[k]]) / step[k], k, edge
        if not (rise > 0 and rise + abs(curvature) + length < np.inf):
            return
        for k in range(size):
            cap = caps[free[k]]
            values[free[k]] = min(max(values[free[k]] + length * step[k], min(cap, 0)), max(cap, 0))
        for j in range(total):
            slopes[j] -= length * bend[j]
        if stopped < 0:
            return
        values[free[stopped]], size = bound, size - 1
        for k in range(stopped, size):
            free[k] = free[k + 1]
        drop_column(factor, stopped, size)


@bare_loose_kernel
def _balance(factor: Floats, step: Floats, level: Floats) -> None:
    """Turn a Newton step into the best one that sums to zero. `level` is room to work in."""
    for k in range(len(step)):
        level[k] = 1.0
    solve_factored(factor, level)
    steps = levels = left = 0.0
    for k in range(len(step)):
        steps, levels = steps + step[k], levels + level[k]
    for k in range(len(step)):
        step[k] -= steps / levels * level[k]
        left += step[k]
    for k in range(len(step)):  # what rounding left
        step[k] -= left / len(step)
