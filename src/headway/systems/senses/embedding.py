"""Items as vectors."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from headway.data.arrays import Floats
from headway.data.media import IMAGE, TEXT
from headway.systems.senses import plain
from headway.systems.senses.backbones import PLAIN, Backbone, folder_of, is_exact, settings_of
from headway.systems.senses.cache import user_cache
from headway.systems.senses.items import Item, Say, digest, unsaid
from headway.systems.senses.measuring import Gauge, measured, stacked
from headway.systems.senses.sounds import RATE, Sound
from headway.systems.senses.synthesis import Changes, Decoded

__all__ = ["Item", "embed", "gauge_of", "typical"]


def embed(
    backbone: Backbone, items: Sequence[Item], change: Changes = None, say: Say = unsaid, keep: bool = True
) -> list[Floats]:
    """Return (rows, width) for each of one to three depths, the best default first. A missing item's row is NaN."""
    widths = _widths(backbone, say, keep)
    rows = measured(backbone.medium, settings_of(backbone), lambda: gauge_of(backbone, say), items, change, say, keep)
    return [np.ascontiguousarray(part) for part in np.hsplit(stacked(rows, sum(widths)), np.cumsum(widths)[:-1])]


def gauge_of(backbone: Backbone, say: Say = unsaid) -> Gauge:
    if backbone.name == PLAIN:
        return plain.GAUGES[backbone.medium]
    folder = folder_of(backbone, say)
    from headway.systems.senses.networks.loading import frozen

    network = frozen(backbone, folder, is_exact())
    return Gauge(network.reader.prepare, lambda batch: np.hstack(network.embed(batch)), 2 * backbone.size)


def typical(medium: str) -> Decoded:
    """A sentence, a small photograph or a second of sound, for timing."""
    rng = np.random.default_rng(0)
    if medium == TEXT:
        return "The parcel came on time, but two of the cups inside it were broken."
    if medium == IMAGE:
        return Image.fromarray(rng.integers(256, size=(240, 320, 3), dtype=np.uint8))
    return Sound(rng.normal(0, 0.1, RATE).astype(np.float32), RATE)


def _widths(backbone: Backbone, say: Say, keep: bool) -> list[int]:
    if backbone.name == PLAIN:
        return [plain.WIDTHS[backbone.medium]]
    cache, key = user_cache(keep), digest(f"widths {settings_of(backbone)}")
    if (widths := cache.get([key]).get(key)) is None:
        folder = folder_of(backbone, say)
        from headway.systems.senses.networks.loading import frozen

        network = frozen(backbone, folder, is_exact())
        parts = network.embed([network.reader.prepare(typical(backbone.medium))])
        cache.put({key: (widths := np.array([part.shape[1] for part in parts], np.float32))})
    return [int(width) for width in widths]
