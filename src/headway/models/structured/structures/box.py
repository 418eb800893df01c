"""One bounding box in each image (Blaschko and Lampert, 2008), where the cost is 1 − overlap."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
lazy from scipy.ndimage import correlate1d

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError, shorten
from headway.models.compiling import kernel
from headway.models.settings import check_count
from headway.models.structured.state import LARGEST, State, array, floats, require, value
from headway.models.structured.structures.box_search import BOTTOM, LEFT, RIGHT, TOP, Box, best_box, overlap
from headway.models.structured.structures.built_in import BuiltIn

_LONGEST = 1_024  # pixels on a side: the search's time grows with the cube
_LEVELS = 12
_REGIONS = 9  # the inside, the four edges, and the four lines just beyond them
_SAMPLE = 64  # images from which the levels are found


@dataclass(eq=False)
class BoundingBox(BuiltIn):
    """An input is a (height, width) or (height, width, channels) array. An output is (top, left, bottom, right).

    Each channel is averaged around each pixel at each of the `radii`, and the average is cut into levels. The joint
    features count the pixels at each level, inside the box, along each edge, and just beyond each edge.
    """

    radii: tuple[int, ...] = (0, 1, 2, 4, 8)
    cuts: Floats = field(init=False, repr=False)  # (averages, levels - 1)
    area: float = field(init=False, repr=False)  # of a usual box

    def joint_features(self, x: Any, y: Any) -> Floats:
        x = self._arrays(x)
        top, left, bottom, right = _box(y, x.shape)
        rows, columns = slice(top, bottom), slice(left, right)
        edges = x[top, columns], x[bottom - 1, columns], x[rows, left], x[rows, right - 1]
        beyond = (
            x[top - 1 : top, columns],
            x[bottom : bottom + 1, columns],
            x[rows, left - 1 : left],
            x[rows, right : right + 1],
        )
        counts = [
            np.bincount(region.ravel(), minlength=self.size // _REGIONS)
            for region in (x[rows, columns], *edges, *beyond)
        ]
        return (np.column_stack(counts) * self._units).ravel()

    def best(self, x: Any, weights: Floats) -> Box:
        return best_box(self._gains(x, weights))

    def cost(self, y: Any, guess: Any) -> float:
        return 1 - overlap(_box(y), _box(guess))

    def best_with_cost(self, x: Any, y: Any, weights: Floats) -> Box:
        gains = self._gains(x, weights)
        return best_box(gains, _box(y, gains.shape))

    def _encode(self, x: Any) -> Integers:
        """Return (height, width, averages) levels, each numbered apart from those of the other averages."""
        averages = self._averages(x)
        if len(averages) != len(self.cuts):
            raise InputError(
                f"An image must have {len(self.cuts) // len(self.radii)} channels, as those in training had."
            )
        levels = [n * _LEVELS + np.searchsorted(self.cuts[n], average) for n, average in enumerate(averages)]
        return np.stack(levels, axis=2).astype(np.uint16)

    def fitted(self, inputs: list[Any], outputs: list[Any]) -> Self:
        areas = []
        for n, (x, y) in enumerate(zip(inputs, outputs, strict=True)):
            try:
                top, left, bottom, right = _box(y, _image(x).shape)
            except InputError as error:
                raise InputError(f"Example {n}: {error}") from None
            areas.append((bottom - top) * (right - left))
        alike = [x for x in inputs if np.shape(x)[2:] == np.shape(inputs[0])[2:]]  # `prepare` refuses the rest
        seen = np.hstack([self._sampled(x) for x in alike[:: -(-len(alike) // _SAMPLE)]])
        cuts = np.array([np.quantile(np.unique(row), np.arange(_LEVELS - 1) / (_LEVELS - 1)) for row in seen])
        return self._knowing(cuts, float(np.mean(areas)))

    def accuracy(self, outputs: list[Any], guesses: list[Any]) -> float:
        return float(np.mean([overlap(_box(y), guess) for y, guess in zip(outputs, guesses, strict=True)]))

    def to_state(self) -> State:
        return {"radii": np.array(self.radii, np.int64), "cuts": self.cuts.copy(), "area": self.area}

    def restored(self, state: State) -> Self:
        radii, area = array(state, "radii", np.int64, None), value(state, "area", float)
        cuts = floats(state, "cuts", None, _LEVELS - 1)
        require(len(radii) and radii.min() >= 0 and len(cuts) and len(cuts) % len(radii) == 0, "its radii do not fit")
        require(1 <= area <= _LONGEST**2, "area is out of range")
        return self._with(radii=tuple(radii.tolist()))._knowing(cuts, area)

    def _knowing(self, cuts: Floats, area: float) -> Self:
        if len(cuts) * _LEVELS > 2**16:
            raise InputError(f"Channels times radii come to {len(cuts):,}. The limit is {2**16 // _LEVELS:,}.")
        return self._with(cuts=cuts, area=area, size=len(cuts) * _LEVELS * _REGIONS)

    @property
    def _units(self) -> Floats:
        """Counts are taken as shares of a usual box and of its side, so that one C suits boxes of any size."""
        return np.array([12 / self.area] + [1.5 / self.area**0.5] * (_REGIONS - 1))

    def _averages(self, x: Any) -> Floats:
        """Return (averages, height, width). Each is summed afresh, so that like pixels get exactly like averages."""
        image, sums = _image(x), []
        check_count("The number of radii", len(self.radii))
        for radius in self.radii:
            side = 2 * min(check_count("A radius", radius, least=0), _LONGEST) + 1
            sums.append(correlate1d(correlate1d(image, np.ones(side), 0), np.ones(side), 1) / side**2)
        return np.concatenate(sums, axis=2).transpose(2, 0, 1)

    def _sampled(self, x: Any) -> Floats:
        averages = self._averages(x)
        return averages.reshape(len(averages), -1)[:, :: averages[0].size // 2**12 + 1]

    def _gains(self, x: Any, weights: Floats) -> Floats:
        return _pixel_gains(self._arrays(x), self.checked(weights).reshape(-1, _REGIONS) * self._units)


def _image(x: Any) -> Array:
    try:
        image = np.asarray(x, np.float64)
    except TypeError, ValueError:
        image = np.empty(0)
    if image.ndim not in (2, 3) or not image.size or max(image.shape[:2]) > _LONGEST:
        raise InputError(
            f"An image must be numbers, as (height, width) or with channels last, at most {_LONGEST:,} a side."
        )
    if not (np.abs(image) <= LARGEST).all():
        raise InputError("An image holds a number that is not finite.")
    return np.atleast_3d(image)


def _box(y: Any, shape: tuple[int, ...] = (_LONGEST, _LONGEST)) -> Box:
    try:
        top, left, bottom, right = map(int, y)
        if [top, left, bottom, right] == list(y) and 0 <= top < bottom <= shape[0] and 0 <= left < right <= shape[1]:
            return top, left, bottom, right
    except TypeError, ValueError, OverflowError:
        pass
    raise InputError(
        f"A box is {shorten(repr(y))}, but must be whole numbers (top, left, bottom, right) "
        "that enclose some pixels of its image."
    )


@kernel
def _pixel_gains(levels: Integers, weights: Floats) -> Floats:
    """Return what each pixel adds, inside and on each edge. An edge also answers for the line beyond it."""
    height, width, averages = levels.shape
    gains = np.zeros((height + 2, width + 2, 5))
    for row in range(1, height + 1):
        for column in range(1, width + 1):
            for average in range(averages):
                level = levels[row - 1, column - 1, average]
                for region in range(5):
                    gains[row, column, region] += weights[level, region]
                gains[row + 1, column, TOP] += weights[level, TOP + 4]
                gains[row - 1, column, BOTTOM] += weights[level, BOTTOM + 4]
                gains[row, column + 1, LEFT] += weights[level, LEFT + 4]
                gains[row, column - 1, RIGHT] += weights[level, RIGHT + 4]
    return gains[1:-1, 1:-1]
