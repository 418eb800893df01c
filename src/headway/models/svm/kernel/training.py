"""Training a kernel machine, from checked rows to its support vectors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.data.errors import InputError
from headway.models.compiling import bare_kernel, bare_loose_kernel, signed
from headway.models.svm.kernel.arrangement import arrange, suits_float32
from headway.models.svm.kernel.formulas import LINEAR, Formula
from headway.models.svm.kernel.gram import Computed, Gram
from headway.models.svm.kernel.pairs import Contest
from headway.models.svm.sample import Sample
from headway.models.svm.table import Table

_FEW = 1000  # rows, for which float64 costs next to nothing more
_LARGEST = 1e140  # kernel value


@dataclass(frozen=True)
class Source:
    """The kernel matrix of a sample, first in float32 if that is worth trying."""

    rows: Integers  # the sample's, in the matrix
    grams: Callable[[], Iterator[Gram]]
    shift: Floats | None = None  # that was taken off the rows under a linear kernel


def computed_source(table: Table, sample: Sample, formula: Formula, tolerance: float) -> Source:
    arrangement = arrange(table, sample.rows, formula)

    @cache
    def gram(dtype: type) -> Computed:
        return Computed.of(arrangement.space(table, sample.rows, dtype))

    def grams() -> Iterator[Gram]:
        if (
            len(sample.rows) > _FEW
            and tolerance >= 1e-5
            and suits_float32(gram(np.float32).space, gram(np.float32).reach)
        ):
            yield gram(np.float32)
        if not gram(np.float64).space.lengths.max(initial=1) * gram(np.float64).reach.max() < _LARGEST:
            raise InputError("The kernel's values are too large to compute with. Scale X, or lower gamma or degree.")
        yield gram(np.float64)

    return Source(np.arange(len(sample.rows)), grams, arrangement.shift if formula.kind == LINEAR else None)


def repeats_of(sample: Sample, weight: Floats) -> Floats:
    """How often each row was given. Weights that are all whole numbers count as repeats."""
    return sample.total(weight if (weight == np.round(weight)).all() else np.ones(len(weight)))


def scaled_gamma(table: Table, sample: Sample, repeats: Floats) -> float:
    """One over the columns times the variance of all cells."""
    mean = _moment(table, sample.rows, repeats, 0.0, False)
    variance = _moment(table, sample.rows, repeats, mean, True)
    return 1 / (table.width * variance) if variance > 0 else 1.0


@bare_loose_kernel
def _moment(table: Table, rows: Integers, repeats: Floats, centre: float, squared: bool) -> float:
    total = count = 0.0
    for i, row in enumerate(rows):
        own = (table.width - signed(table.starts[row + 1] - table.starts[row])) * centre * centre
        for cell in range(table.starts[row], table.starts[row + 1]):
            own += (table.values[cell] - centre) * (table.values[cell] - centre if squared else 1.0)
        total, count = total + repeats[i] * own, count + repeats[i]
    return total / count / table.width


def support_of(sample: Sample, codes: Integers, caps: Floats, contest: Contest) -> tuple[Integers, Floats]:
    """Return the given rows that are support vectors, by class and then by number, and their duals."""
    places = np.flatnonzero(np.count_nonzero(contest.duals, axis=0)[sample.owner])
    rows, owner = sample.given[places], sample.owner[places]
    duals = contest.duals.take(owner, axis=1)
    if len(sample.rows) < len(sample.given):
        _deal(duals, owner, caps[rows], contest.caps)
    order = np.lexsort([rows, codes[rows]])
    order = order[np.count_nonzero(duals, axis=0)[order] > 0]
    return rows[order], duals.take(order, axis=1)


@bare_kernel
def _deal(duals: Floats, owner: Integers, caps: Floats, totals: Floats) -> None:
    """Copies each come with their joint dual. Fill one to its cap and then the next, so that few are needed."""
    for slot in range(len(duals)):
        left = 0.0
        for i in range(len(owner)):
            joint = abs(duals[slot, i])
            left = joint if i == 0 or owner[i] != owner[i - 1] else left
            share = caps[i] if joint == totals[owner[i]] else min(left, caps[i])
            duals[slot, i], left = np.copysign(share, duals[slot, i]) + 0.0, max(left - share, 0)
