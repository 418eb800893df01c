"""Checking LightGBM's model text. It follows the indices there unchecked, and aborts on a tree that it cannot parse."""

import re

_TREE = re.compile(rb"Tree=\d+\n((?:\w+=[-+.a-z0-9 ]*\n){1,22})\n+")
_END = re.compile(
    rb"end of trees\n\nfeature_importances:\n(\w+=\d+\n)*\n"
    rb"parameters:\n(\[\w+: [ -~]*\]\n)+\nend of parameters\n[\w:\n]*"
)
_OBJECTIVE = re.compile(rb"\w+( \w+(:[\d.]+)?)*")
_OF_NODES = (b"split_gain", b"threshold", b"decision_type", b"internal_value", b"internal_weight", b"internal_count")


def check_text(text: bytes) -> None:
    try:
        is_sound = b"\0" not in text and _holds_together(text)
    except KeyError, ValueError:
        is_sound = False
    if not is_sound:
        raise ValueError("its trees do not hold together")


def _holds_together(text: bytes) -> bool:
    start = text.index(b"\nTree=") + 1
    head = _entries(text[:start].removeprefix(b"tree\n"))
    width, columns, sizes = int(head[b"num_class"]), int(head[b"max_feature_idx"]) + 1, _whole(head[b"tree_sizes"])
    widths = {int(head[b"num_tree_per_iteration"]), *map(int, re.findall(rb"num_class:(\S*)", head[b"objective"]))}
    if widths != {width} or width < 1 or len(sizes) % width or not _OBJECTIVE.fullmatch(head[b"objective"]):
        return False
    for size in sizes:
        tree = _TREE.fullmatch(text, start, start + size)
        if not (tree and _is_tree(_entries(tree[1]), columns)):
            return False
        start += size
    return bool(_END.fullmatch(text, start))


def _is_tree(tree: dict[bytes, bytes], columns: int) -> bool:
    """A child from 0 up is a node, and a child `~n` is leaf `n`."""
    leaves, sets = int(tree[b"num_leaves"]), int(tree[b"num_cat"])
    if tree[b"is_linear"] != b"0" or len(_real(tree[b"leaf_value"])) != leaves or leaves < 1:
        return False
    float(tree[b"shrinkage"])
    if leaves == 1:
        return True
    left, right, features = (_whole(tree[name]) for name in (b"left_child", b"right_child", b"split_feature"))
    edges = _whole(tree[b"cat_boundaries"]) if sets else [0]
    splits = zip(_real(tree[b"threshold"]), _whole(tree[b"decision_type"]), strict=True)
    return (
        {len(left), len(features), *(len(_real(tree[name])) for name in _OF_NODES)} == {leaves - 1}
        and len(_real(tree[b"leaf_weight"])) == len(_whole(tree[b"leaf_count"])) == leaves
        and sorted(left + right) == [*range(-leaves, 0), *range(1, leaves - 1)]  # one parent for all but the root
        and 0 <= min(features) <= max(features) < columns
        and (len(edges), edges[0], edges) == (sets + 1, 0, sorted(edges))
        and (not sets or edges[-1] == len(_whole(tree[b"cat_threshold"])))
        and all(0 <= threshold < sets for threshold, kind in splits if kind & 1)  # it numbers a set of categories
    )


def _entries(lines: bytes) -> dict[bytes, bytes]:
    return {name: value for name, _, value in (line.partition(b"=") for line in re.split(rb"[\r\n]", lines))}


def _whole(numbers: bytes) -> list[int]:
    return [int(number) for number in numbers.split()]


def _real(numbers: bytes) -> list[float]:
    return [float(number) for number in numbers.split()]
