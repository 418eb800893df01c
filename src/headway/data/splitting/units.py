"""What must stay together, and what must be spread evenly."""

from collections.abc import Sequence

import numpy as np
import polars as pl
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from headway.data.arrays import Integers, count_distinct
from headway.data.dataset import Dataset
from headway.data.features import as_numbers, typed
from headway.data.ordering import mixed_hashes, row_hashes, shared_files
from headway.data.repeats import shared_texts
from headway.data.splitting.dealing import Deck

_DISTINCT = 0.2  # with fewer different rows than this share, repeats are chance and no copies
_BINS = 5
_MOST_VALUES = 200  # of a column to stratify by; rarer ones share a stratum


def deck_of(dataset: Dataset, strata: Sequence[pl.Series], aside: Sequence[str], by_time: bool) -> Deck:
    """`aside` names features that two copies may differ in, such as the source that each came from.

    Under a split `by_time`, a text that comes again later is what the model will meet, and binds no rows.
    """
    rows = dataset.rows
    content = row_hashes(rows.features.drop(aside, strict=False), len(rows))
    kind = dataset.task.kinds_of_row(rows.labels)
    stratum = kind
    for cells in strata:
        codes = _coarse(typed(cells)[0])
        stratum = np.unique(stratum * (codes.max() + 1) + codes, return_inverse=True)[1]
    key = mixed_hashes(content, rows.labels, row_hashes(dataset.names[:, :1], len(rows)))
    shares_ids = rows.identity is not None and _DISTINCT * len(rows) < count_distinct(rows.identity) < len(rows)
    group = rows.identity if rows.group is None and shares_ids else rows.group
    return Deck(_units(_copies(rows.features, content, by_time), group), kind, stratum, key)


def _copies(features: pl.DataFrame, content: Integers, by_time: bool) -> Integers:
    """Number the rows so that those of one file, one text or the same `content` have one number."""
    if (files := shared_files(features)) is not None:
        return np.unique(files, return_inverse=True)[1]
    copies = np.unique(content, return_inverse=True)[1]
    if copies.max() + 1 <= max(_DISTINCT * len(copies), 10):
        copies = np.arange(len(copies))
    if by_time or (texts := shared_texts(features)) is None:
        return copies
    return np.unique(np.where(texts > 0, -texts, copies), return_inverse=True)[1]


def _units(copies: Integers, group: Integers | None) -> Integers:
    if group is None:
        return copies
    groups = np.unique(group, return_inverse=True)[1]
    if copies.max() + 1 == len(copies):
        return groups
    nodes = groups.max() + copies.max() + 2
    links = coo_array((np.ones(len(groups)), (groups, groups.max() + 1 + copies)), shape=(nodes, nodes))
    joined = connected_components(links, directed=False)[1][groups]
    # A few common rows can chain most groups into one, which could not be split at all.
    return joined if np.bincount(joined).max() <= max(0.3 * len(groups), int(np.bincount(groups).max())) else groups


def _coarse(cells: pl.Series) -> Integers:
    if cells.dtype != pl.String and cells.n_unique() > 4 * _BINS:
        values = as_numbers(cells).to_numpy()
        edges = np.nanquantile(values, np.arange(1, _BINS) / _BINS)
        return np.where(np.isnan(values), _BINS, np.searchsorted(edges, values))
    codes = cells.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    common = np.argsort(-np.bincount(codes), kind="stable")[:_MOST_VALUES]
    return np.where(np.isin(codes, common), codes + 1, 0)
