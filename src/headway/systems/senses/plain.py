"""Features of images and sounds that need no network."""

import numpy as np
from PIL import Image

from headway.data.arrays import Array, Floats
from headway.data.media import IMAGE, SOUND
from headway.systems.senses.images import square
from headway.systems.senses.measuring import Gauge
from headway.systems.senses.sounds import Sound, at_rate, mel_power

_SIDE, _THUMBNAIL, _CELLS, _DIRECTIONS, _SHADES = 64, 8, 4, 12, 4
_BANDS, _STAGES = 40, 6
_RANGE = 1e-5  # of power: what is fainter than this beside the loudest counts as silence


def _image_features(image: Image.Image) -> list[Array]:
    """A thumbnail, the share of each colour, and the directions of edges in each cell of a grid."""
    small = square(image, _SIDE)
    pixels = np.asarray(small)
    thumbnail = np.asarray(small.reduce(_SIDE // _THUMBNAIL)).ravel() / 255
    colours = np.bincount((pixels // (256 // _SHADES)).reshape(-1, 3) @ _SHADES ** np.arange(3), minlength=_SHADES**3)
    down, across = np.gradient(pixels.mean(axis=2))
    direction = np.arctan2(down, across) / np.pi * _DIRECTIONS
    strength, lower = np.hypot(down, across), np.floor(direction).astype(int)
    band = np.arange(_SIDE) * _CELLS // _SIDE
    cell = (band[:, None] * _CELLS + band) * _DIRECTIONS
    edges = np.zeros(_CELLS**2 * _DIRECTIONS)
    for side, share in ((lower, lower + 1 - direction), (lower + 1, direction - lower)):
        edges += np.bincount((cell + side % _DIRECTIONS).ravel(), (strength * share).ravel(), len(edges))
    return [np.concatenate([thumbnail / _THUMBNAIL, _rooted(colours) / 2, 2 * _rooted(edges)])]


def _rooted(counts: Array) -> Floats:
    return np.sqrt(counts / max(counts.sum(), 1e-9))


def _sound_features(sound: Sound) -> list[Array]:
    """The log-mel spectrum in each stage of the clip, and how much each band varies and flutters."""
    power = mel_power(at_rate(sound), _BANDS)
    level = np.log10(power + np.maximum(power.max() * _RANGE, 1e-12))
    # Stages hold equal shares of the loudness, so that silence before and after does not move them.
    loudness = np.cbrt(power.sum(axis=1)) + 1e-9
    progress = (np.cumsum(loudness) - loudness / 2) / loudness.sum() * _STAGES
    weights = loudness * np.exp(-2 * (progress - 0.5 - np.arange(_STAGES)[:, None]) ** 2)
    stages = weights @ level / weights.sum(axis=1, keepdims=True)
    flutter = np.abs(np.diff(level, axis=0, prepend=level[:1])).mean(axis=0)
    overall = stages.mean(axis=0)
    shape = [(stages - overall).ravel(), (overall - overall.mean()) / 2, level.std(axis=0), flutter, [overall.mean()]]
    return [np.concatenate(shape)]


GAUGES = {IMAGE: Gauge(_image_features), SOUND: Gauge(_sound_features)}
WIDTHS = {IMAGE: 3 * _THUMBNAIL**2 + _SHADES**3 + _CELLS**2 * _DIRECTIONS, SOUND: (_STAGES + 3) * _BANDS + 1}
