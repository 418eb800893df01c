"""Walking rows down a forest. It has a file of its own because numba is slow to import."""

from headway.data.arrays import Floats, Integers
from headway.models.compiling import kernel

_BLOCK = 4096  # rows that go through one tree while it is in the cache


@kernel
def add_leaves(
    matrix: Floats, roots: Integers, nodes: tuple[Integers, Floats, Integers],
    leaves: tuple[Integers, Integers, Floats], total: Floats,
) -> None:  # fmt: skip
    (feature, threshold, right), (starts, columns, values) = nodes, leaves
    for first in range(0, len(matrix), _BLOCK):
        for root in roots:
            for row in range(first, min(first + _BLOCK, len(matrix))):
                node = root
                while feature[node] >= 0:
                    node = node + 1 if matrix[row, feature[node]] <= threshold[node] else right[node]
                for cell in range(starts[node], starts[node + 1]):
                    total[row, columns[cell]] += values[cell]
