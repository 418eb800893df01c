"""Items as vectors."""

from collections.abc import Sequence

import numpy as np

from headway.data.arrays import Floats
from headway.data.progress import Say, unsaid
from headway.systems.senses import plain
from headway.systems.senses.backbones import PLAIN, Backbone, folder_of, is_exact, settings_of
from headway.systems.senses.cache import user_cache
from headway.systems.senses.items import Item, digest
from headway.systems.senses.measuring import VERSIONS, Gauge, measured, stacked
from headway.systems.senses.synthesis import Changes
lazy from headway.systems.senses.networks.loading import frozen
lazy from headway.systems.senses.networks.network import Network

__all__ = ["Item", "embed", "gauge_of", "network_of"]


def embed(
    backbone: Backbone, items: Sequence[Item], change: Changes = None, say: Say = unsaid, keep: bool = True
) -> list[Floats]:
    """Return (rows, width) for each of one to three depths, the best default first. A missing item's row is NaN."""
    rows = measured(backbone.medium, settings_of(backbone), lambda: gauge_of(backbone, say), items, change, say, keep)
    widths = _widths(backbone, say, keep)
    return [np.ascontiguousarray(part) for part in np.hsplit(stacked(rows, sum(widths)), np.cumsum(widths)[:-1])]


def network_of(backbone: Backbone, say: Say = unsaid) -> Network:
    """The copy that this process shares."""
    folder = folder_of(backbone, say)
    return frozen(backbone, folder, is_exact())


def gauge_of(backbone: Backbone, say: Say = unsaid, network: Network | None = None) -> Gauge:
    if backbone.name == PLAIN:
        return plain.GAUGES[backbone.medium]
    used = network_of(backbone, say) if network is None else network
    return Gauge(used.reader.prepare, lambda batch: np.hstack(used.embed(batch)), 2 * backbone.size)


def _widths(backbone: Backbone, say: Say, keep: bool) -> list[int]:
    if backbone.name == PLAIN:
        return [plain.WIDTHS[backbone.medium]]
    cache, key = user_cache(keep), digest(f"widths {VERSIONS[backbone.medium]} {settings_of(backbone)}")
    if (widths := cache.get([key]).get(key)) is None:
        cache.put({key: (widths := np.array(network_of(backbone, say).widths, np.float32))})
    return [int(width) for width in widths]
