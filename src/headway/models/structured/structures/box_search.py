"""The best of all the boxes in an image, found exactly.

Between two rows, a box's score is a term for its left column plus a term for its right, so one sweep finds the best.
The cost is at most 1, so only boxes whose score is within 1 of the best so far need to be looked at singly.
"""

import numpy as np

from headway.data.arrays import Floats
from headway.models.compiling import kernel

type Box = tuple[int, int, int, int]  # top, left, bottom, right, as in image[top:bottom, left:right]
INSIDE, TOP, BOTTOM, LEFT, RIGHT = range(5)
_WORK = 2**21  # columns swept in one call


def best_box(gains: Floats, truth: Box | None = None) -> Box:
    """`gains` is (height, width, 5): what a pixel adds inside, and on each edge. With `truth`, add the cost."""
    height, width, _ = gains.shape
    best, box, rows = -np.inf, (0, 0, 1, 1), max(_WORK // (height * width), 1)
    for top in range(0, height, rows):
        best, box = _search(gains, top, min(top + rows, height), truth or box, float(truth is not None), best, box)
    return box


@kernel
def overlap(a: Box, b: Box) -> float:
    """Return the area that two boxes share, over the area that they cover."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


@kernel
def _search(gains: Floats, start: int, stop: int, truth: Box, stake: float, best: float, box: Box) -> tuple[float, Box]:
    height, width, _ = gains.shape
    lefts = np.empty(width)
    for top in range(start, stop):
        columns = np.zeros((width, 3))  # the sums between the two rows: inside, as a left edge, as a right edge
        for row in range(top, height):
            can_overlap = stake > 0 and top < truth[2] and row >= truth[0]
            before, most, first = 0.0, -np.inf, 0
            for last in range(width):
                columns[last, 0] += gains[row, last, INSIDE]
                columns[last, 1] += gains[row, last, LEFT]
                columns[last, 2] += gains[row, last, RIGHT]
                lefts[last] = columns[last, 1] - before
                if lefts[last] > most:
                    most, first = lefts[last], last
                before += columns[last, 0] + gains[top, last, TOP] + gains[row, last, BOTTOM]
                right = before + columns[last, 2] + stake
                if most + right <= best:
                    continue
                for left in range(0 if can_overlap else first, (last if can_overlap else first) + 1):
                    if lefts[left] + right > best:
                        rival = (top, left, row + 1, last + 1)
                        score = lefts[left] + right - stake * overlap(rival, truth)
                        if score > best:
                            best, box = score, rival
    return best, box
