"""Boosted trees on very many rows. Every row meets every node: with no branches, many rows go at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.models.compiling import kernel
from headway.systems.learners.forest import float32_below
from headway.systems.learners.linear import linked

_BLOCK = 512  # rows
_CODES = 256  # the last stands for a missing category


@dataclass(frozen=True)
class Flat:
    """A parent comes before its children. A child from 0 up is a node, and a child `~n` is leaf `n`."""

    starts: Integers  # (trees + 1,) into the nodes
    roots: Integers
    nodes: Integers  # (nodes, 5): column, left, right, whether a gap goes left, and a row of `lefts` or -1
    thresholds: Floats
    lefts: Array  # (nodes on categories, codes)
    leaves: Floats
    width: int
    classes: int

    @staticmethod
    def of(model: dict[str, Any]) -> Flat:
        """`model` is LightGBM's `dump_model`."""
        nodes, thresholds, lefts, leaves = (
            list[list[int]](),
            list[float](),
            [np.zeros(_CODES, dtype=bool)],
            list[float](),
        )

        def add(node: dict[str, Any]) -> int:
            if "leaf_value" in node:
                leaves.append(node["leaf_value"])
                return ~(len(leaves) - 1)
            place, by_category = len(nodes), node["decision_type"] == "=="
            if by_category:
                lefts.append(np.isin(np.arange(_CODES), [int(code) for code in str(node["threshold"]).split("||")]))
            thresholds.append(0.0 if by_category else node["threshold"])
            gap_left = node["default_left"] if node["missing_type"] == "NaN" else thresholds[-1] >= 0  # else a gap is 0
            nodes.append([node["split_feature"], 0, 0, gap_left, len(lefts) - 1 if by_category else -1])
            nodes[place][1:3] = add(node["left_child"]), add(node["right_child"])
            return place

        starts, roots = [0], []
        for tree in model["tree_info"]:
            roots.append(add(tree["tree_structure"]))
            starts.append(len(nodes))
        width, packed = model["num_tree_per_iteration"], np.array(nodes, dtype=np.int32).reshape(-1, 5)
        classes = width if width > 1 else 2 * model["objective"].startswith("binary")
        limits = float32_below(np.clip(thresholds, -3e38, 3e38))
        return Flat(
            np.array(starts),
            np.array(roots, dtype=np.int32),
            packed,
            limits,
            np.array(lefts),
            np.array(leaves),
            width,
            classes,
        )

    def scores(self, matrix: Floats) -> Floats:
        if not 0 <= self.nodes[:, 0].min(initial=0) <= self.nodes[:, 0].max(initial=0) < matrix.shape[1]:
            raise ValueError("its trees ask for a column that is not there")
        raw = np.zeros((self.width, len(matrix)))
        _add_leaves(matrix, self.starts, self.roots, self.nodes, self.thresholds, self.lefts, self.leaves, raw)
        return linked(raw.T, self.classes)


@kernel
def _add_leaves(
    matrix: Floats, starts: Integers, roots: Integers, nodes: Integers, thresholds: Floats,
    lefts: Array, leaves: Floats, raw: Floats
) -> None:  # fmt: skip
    columns = np.zeros((matrix.shape[1], _BLOCK), np.float32)
    codes, at = np.zeros((matrix.shape[1], _BLOCK), np.uint8), np.empty(_BLOCK, np.int32)
    for first in range(0, len(matrix), _BLOCK):
        count = min(_BLOCK, len(matrix) - first)
        for row in range(count):
            for column in range(matrix.shape[1]):
                value = columns[column, row] = matrix[first + row, column]
                codes[column, row] = int(value) if 0 <= value < _CODES else _CODES - 1
        for tree in range(len(roots)):
            at[:] = roots[tree]
            for node in range(starts[tree], starts[tree + 1]):
                here, left, right, limit = np.int32(node), nodes[node, 1], nodes[node, 2], thresholds[node]
                values, own = columns[nodes[node, 0]], codes[nodes[node, 0]]
                if nodes[node, 4] >= 0:
                    goes_left = lefts[nodes[node, 4]]
                    for row in range(_BLOCK):
                        child = left if goes_left[own[row]] else right
                        at[row] = child if at[row] == here else at[row]
                elif nodes[node, 3]:
                    for row in range(_BLOCK):
                        child = right if values[row] > limit else left
                        at[row] = child if at[row] == here else at[row]
                else:
                    for row in range(_BLOCK):
                        child = left if values[row] <= limit else right
                        at[row] = child if at[row] == here else at[row]
            total = raw[tree % len(raw), first : first + count]
            for row in range(count):
                total[row] += leaves[~at[row]]
