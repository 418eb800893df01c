"""Cholesky factors, for use inside kernels. LAPACK's own threads would contend with ours, and it cannot drop a column.

A factor is upper triangular, and `factor.T @ factor` is the matrix. Nothing below the diagonal is read.
"""

import numpy as np

from headway.data.arrays import Floats
from headway.models.compiling import bare_loose_kernel, unsigned

_ROUNDING = 1e-14  # of a diagonal entry


@bare_loose_kernel
def factorise(matrix: Floats) -> bool:
    """In place. A pivot that rounding has eaten is raised; return whether none was clearly negative."""
    size, is_definite = unsigned(len(matrix)), True
    for i in range(len(matrix)):
        first, least = unsigned(i), _ROUNDING * abs(matrix[i, i]) + 1e-300
        for k in range(0, i - 3, 4):
            a, b, c, d = matrix[k, i], matrix[k + 1, i], matrix[k + 2, i], matrix[k + 3, i]
            for j in range(first, size):
                matrix[i, j] -= a * matrix[k, j] + b * matrix[k + 1, j] + c * matrix[k + 2, j] + d * matrix[k + 3, j]
        for k in range(i // 4 * 4, i):
            a = matrix[k, i]
            for j in range(first, size):
                matrix[i, j] -= a * matrix[k, j]
        is_definite &= matrix[i, i] > -1e6 * least
        root = np.sqrt(max(abs(matrix[i, i]), least))
        for j in range(first, size):
            matrix[i, j] /= root
        matrix[i, i] = root
    return is_definite


@bare_loose_kernel
def solve_factored(factor: Floats, vector: Floats) -> None:
    """In place."""
    size = unsigned(len(vector))
    for i in range(len(vector)):
        value = vector[i] = vector[i] / factor[i, i]
        for j in range(unsigned(i + 1), size):
            vector[j] -= value * factor[i, j]
    for i in range(len(vector) - 1, -1, -1):
        value = vector[i]
        for j in range(unsigned(i + 1), size):
            value -= factor[i, j] * vector[j]
        vector[i] = value / factor[i, i]


@bare_loose_kernel
def drop_column(factor: Floats, column: int, size: int) -> None:
    """Close the gap, and make the factor triangular again by Givens rotations. `size` is the new one."""
    for i in range(size + 1):
        for j in range(unsigned(max(column, i - 1)), unsigned(size)):
            factor[i, j] = factor[i, j + unsigned(1)]
    for i in range(column, size):
        length = np.hypot(factor[i, i], factor[i + 1, i])
        cosine, sine, upper, lower = factor[i, i] / length, factor[i + 1, i] / length, factor[i], factor[i + 1]
        for j in range(unsigned(i), unsigned(size)):
            upper[j], lower[j] = cosine * upper[j] + sine * lower[j], cosine * lower[j] - sine * upper[j]
