"""The maximum spanning arborescence, by Chu, Liu and Edmonds's contraction of cycles, in quadratic time."""

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import kernel

_NEW, _ON_PATH, _ROOTED, _MERGED = range(4)


@kernel
def best_heads(scores: Floats, single_root: bool) -> Integers:
    """Return the head of each node after the root, which is node 0. `scores[child, head]` is overwritten.

    A row and column stand for a group: at first one node, and later a cycle of groups.
    """
    nodes = len(scores)
    arcs = np.arange(nodes * nodes).reshape(nodes, nodes)  # the original arc that each cell stands for
    state, group, path = np.full(nodes, _NEW), np.arange(nodes), np.empty(nodes, np.int64)
    entering, outer, gain = np.full(2 * nodes, 0), np.full(2 * nodes, 0), np.empty(nodes)
    state[0], groups, apart = _ROOTED, nodes, nodes - 1
    for start in range(1, nodes):
        row, depth = start, 0
        while state[row] == _NEW:
            head = -1
            for other in range(1 if single_root and apart > 1 else 0, nodes):  # a single root is the last resort
                if other != row and state[other] != _MERGED and (head < 0 or scores[row, other] > scores[row, head]):
                    head = other
            entering[group[row]], gain[row], state[row], path[depth] = arcs[row, head], scores[row, head], _ON_PATH, row
            depth += 1
            if state[head] == _ON_PATH:
                for other in range(nodes):  # to enter the cycle is to give up one of its arcs
                    scores[head, other] -= gain[head]
                while path[depth - 1] != head:
                    member, depth, apart = path[depth - 1], depth - 1, apart - 1
                    state[member], outer[group[member]] = _MERGED, groups
                    for other in range(nodes):
                        if scores[member, other] - gain[member] > scores[head, other]:
                            scores[head, other], arcs[head, other] = (
                                scores[member, other] - gain[member],
                                arcs[member, other],
                            )
                        if scores[other, member] > scores[other, head]:
                            scores[other, head], arcs[other, head] = scores[other, member], arcs[other, member]
                outer[group[head]] = groups
                state[head], group[head], groups, depth = _NEW, groups, groups + 1, depth - 1
            row = head
        for step in range(depth):
            state[path[step]] = _ROOTED

    heads = np.full(nodes - 1, 0)
    # Outermost first: a group's arc overrules those of the groups that it enters.
    for current in range(groups - 1, 0, -1):
        if entering[current] >= 0:
            inner, head = divmod(entering[current], nodes)
            heads[inner - 1] = head
            while inner != current:
                entering[inner], inner = -1, outer[inner]
    return heads
