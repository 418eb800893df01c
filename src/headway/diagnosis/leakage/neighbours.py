"""The nearest training rows to a row, over columns of any type."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from headway.data.arrays import Floats, Integers
from headway.data.features import as_numbers, is_free_text
from headway.data.media import is_media
from headway.systems.perceived import bare, is_perceived, views_in

_WIDTH = 48
_SLOTS = 4096
_CHUNK = 50_000
_BLOCKS = 32
_CROWD = 6  # the neighbour whose distance says how crowded a row's surroundings are


@dataclass(frozen=True)
class Space:
    """Places rows so that each column counts about equally. A row takes 48 numbers at most."""

    scales: dict[str, tuple[float, float]]  # mean and spread of each column of numbers or dates
    texts: frozenset[str]

    @staticmethod
    def fit(features: pl.DataFrame) -> Space:
        sample = [cells for cells in map(bare, features.head(_CHUNK)) if not is_media(cells)]
        numbers = {c.name: as_numbers(c).drop_nulls().to_numpy() for c in sample if c.dtype != pl.String}
        scales = {name: (v.mean(), v.std() or 1.0) if len(v) else (0.0, 1.0) for name, v in numbers.items()}
        return Space(scales, frozenset(cells.name for cells in sample if is_free_text(cells)))

    def place(self, features: pl.DataFrame) -> Floats:
        rows = int(np.clip(20 * _CHUNK // max(features.width, 1), 1000, _CHUNK))
        return np.vstack([self._place(chunk) for chunk in features.iter_slices(rows)])

    def _place(self, features: pl.DataFrame) -> Floats:
        rng = np.random.default_rng(0)
        codes = rng.standard_normal((_SLOTS, 32), dtype=np.float32)
        points = np.vstack([self._column(cells, codes).T for cells in features], dtype=np.float32).T
        if points.shape[1] > _WIDTH:  # a random projection keeps distances roughly as they are
            points = points @ rng.standard_normal((points.shape[1], _WIDTH), dtype=np.float32)
        return np.ascontiguousarray(points)

    def _column(self, cells: pl.Series, codes: Floats) -> Floats:
        if cells.name in self.scales:
            mean, spread = self.scales[cells.name]
            scaled = (as_numbers(cells).to_numpy() - mean) / spread
            return np.where(np.isnan(scaled), -0.5, scaled.clip(-30, 30))[:, None]
        if is_media(bare(cells)):
            return 2 * np.nan_to_num(views_in(cells)[0]) if is_perceived(cells) else np.zeros((len(cells), 1))
        cells = bare(cells).fill_null("").str.to_lowercase()
        if cells.name not in self.texts:
            return codes[(cells.hash() % _SLOTS).to_numpy(), :6] / np.float32(np.sqrt(6))
        words = cells.str.extract_all(r"\w+|^")
        slots = (words.explode().hash() % _SLOTS).to_numpy().astype(np.int64)
        starts = np.concatenate([[0], words.list.len().cum_sum().to_numpy()]).astype(np.int64)
        bag = csr_array((np.ones(len(slots), dtype=np.float32), slots, starts), (len(cells), _SLOTS)) @ codes
        return 2 * bag / np.linalg.norm(bag, axis=1, keepdims=True).clip(1e-9)


def closeness(queries: Floats, points: Floats, own: bool = False) -> tuple[Integers, Floats]:
    """Return each query's few nearest points, and their distances as a share of the crowd's distance.

    The nearest in each of several blocks stands in for a full sort. With `own`, the queries are the
    first of the points, and none is its own neighbour.
    """
    lengths = (points * points).sum(axis=1)
    bounds = np.linspace(0, len(points), min(_BLOCKS, len(points)) + 1).astype(int)
    nearest = np.empty((len(queries), len(bounds) - 1), dtype=np.int64)
    for block, (start, stop) in enumerate(pairwise(bounds)):
        for first in range(0, len(queries), 128):
            distances = (-2 * queries[first : first + 128]) @ points[start:stop].T
            distances += lengths[start:stop]
            if own:
                same = np.arange(max(first, start), min(first + len(distances), stop))
                distances[same - first, same - start] = np.inf
            nearest[first : first + 128, block] = start + distances.argmin(axis=1)
    exact = np.linalg.norm(points[nearest] - queries[:, None], axis=2)
    order = np.argsort(exact, axis=1, kind="stable")[:, :_CROWD]
    nearest, exact = np.take_along_axis(nearest, order, axis=1), np.take_along_axis(exact, order, axis=1)
    return nearest, np.divide(exact, exact[:, -1:], out=np.ones_like(exact), where=exact[:, -1:] > 0)


def neighbourhoods(features: pl.DataFrame, others: pl.DataFrame | None) -> Integers | None:
    """Number small neighbourhoods of the first rows, if the rows come in tight clusters.

    They do if each is far nearer one row than the rest, or than `others`, rows of the same kind, are to any.
    """
    features = features.head(_CHUNK)
    space = Space.fit(features)
    points = space.place(features)

    def gap(queries: Floats, own: bool) -> float:
        return float(np.median(np.linalg.norm(points[closeness(queries, points, own)[0][:, 0]] - queries, axis=1)))

    twinned = np.median(closeness(points[:300], points, own=True)[1][:, 0]) < 0.4
    if not twinned and (
        others is None or gap(points[:300], True) > 0.7 * gap(space.place(others[:300, features.columns]), False)
    ):
        return None
    anchors = points[: int(np.clip(len(points) // 60, 10, 300))]
    return ((anchors * anchors).sum(axis=1) - 2 * points @ anchors.T).argmin(axis=1)
