"""Two ways to solve the structured SVM's dual."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from headway.data.arrays import Floats
from headway.models.structured.learners.examples import Examples
from headway.models.structured.learners.objective import Progress, follow, half_square
from headway.models.structured.learners.planes import WorkingSet

_SWEEPS = 15  # over the working set, at most, between searches


def frank_wolfe(examples: Examples, prices: Floats, random: np.random.Generator) -> Iterator[Progress]:
    """Block-coordinate Frank-Wolfe (Lacoste-Julien et al., 2013), with pairwise steps (Osokin et al., 2016)."""
    planes, mean = WorkingSet(examples, prices), examples.zeros()
    for done in count(1):
        slack = planes.extend(random.permutation(len(examples)), steps=3, patience=0)
        follow(mean, planes.weights, done)
        yield Progress(mean, half_square(planes.weights) + slack, planes.dual())


def cutting_planes(examples: Examples, prices: Floats, random: np.random.Generator) -> Iterator[Progress]:
    """Add each example's most violated constraint, solve on those kept, and repeat (Tsochantaridis et al., 2005)."""
    planes, everyone, gaps = WorkingSet(examples, prices), np.arange(len(examples)), np.zeros(len(examples))
    while True:
        objective = planes.extend(everyone, steps=0, patience=3) + half_square(planes.weights)
        yield Progress(planes.weights, objective, planes.dual())
        enough = 0.25 * (objective - planes.dual())  # solving more finely is wasted while constraints are missing
        for sweep in range(_SWEEPS):
            unsettled = everyone if sweep % 5 == 0 else np.flatnonzero(gaps > 0.1 * enough / len(gaps))
            planes.improve(random.permutation(unsettled), gaps)
            if gaps.sum() <= enough:
                break
