"""A few measures of each item that a person understands. They name drift and slices in the diagnosis."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from PIL import Image

from headway.data.arrays import Array, Floats
from headway.data.media import IMAGE, SOUND, TEXT
from headway.data.progress import unsaid
from headway.systems.senses.images import FULL_SIZE, square
from headway.systems.senses.items import Item
from headway.systems.senses.measuring import Gauge, measured, stacked
from headway.systems.senses.sounds import Sound, at_rate, mel_edges, mel_power
from headway.systems.senses.synthesis import Changes

NAMES = {
    TEXT: ("length", "word length", "capitals", "digits", "punctuation", "odd spelling"),
    IMAGE: ("brightness", "contrast", "colour", "sharpness", "grain", "blockiness", "tilt", "size", "aspect ratio"),
    SOUND: ("duration", "loudness", "background noise", "brightness of tone", "hiss", "clipping"),
}
_SIDE = 96  # at which the whole picture is measured
_PATCH = 256  # the side of the centre, which is measured pixel by pixel
_BLOCK = 8  # JPEG's
_BANDS = 40
_SILENCE = 1e-12  # of power
# The letters that usually follow each letter in English.
_FOLLOWERS = (
    "abcdfgiklmnprstuvwxy baeilorsuy cacehiklortuy daddegilorsuvy eabcdefgilmnopqrstvwxy faefilortuy gaeghilnorsu "
    "haeiortuy iabcdefgklmnoprstvxz jaeou keins ladefiklopstuy mabeimopsuy nacdefgiklnostuvy oabcdfgiklmnoprstuvwy "
    "paehiloprstuy qu racdefgiklmnoprstuvy sacefhiklmopstuy tacehilmorstuwy uabcdegilmnprsty vaeio waehinors xacpit "
    "yeimos zaei"
)
_USUAL = {(run[0], letter) for run in _FOLLOWERS.split() for letter in run[1:]}


def traits(medium: str, items: Sequence[Item], change: Changes = None, keep: bool = True) -> pl.DataFrame:
    """A missing item's traits are null."""
    gauge = Gauge(_MEASURES[medium])
    rows = measured(medium, ["traits"], lambda: gauge, items, change, unsaid, keep)
    return pl.DataFrame(stacked(rows, len(NAMES[medium])).astype(float), NAMES[medium], orient="row").fill_nan(None)


def _of_text(text: str) -> list[Array]:
    words, lower = text.split(), text.lower()
    capitals, digits = sum(map(str.isupper, text)), sum(map(str.isdigit, text))
    printed = sum(map(len, words))
    punctuation = printed - sum(map(str.isalnum, text))
    pairs = [pair for pair in pairwise(lower) if "a" <= pair[0] <= "z" and "a" <= pair[1] <= "z"]
    odd = sum(pair not in _USUAL for pair in pairs) / max(len(pairs), 1)
    shares = [count / max(printed, 1) for count in (capitals, digits, punctuation)]
    return [np.array([len(text), printed / max(len(words), 1), *shares, odd])]


def _of_image(image: Image.Image) -> list[Array]:
    pixels = np.asarray(square(image, _SIDE), np.float32) / 255
    red, green, blue = pixels.transpose(2, 0, 1)
    grey = 0.299 * red + 0.587 * green + 0.114 * blue
    colour = (np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)).mean()
    down, across = np.gradient(grey)
    bends = np.mean(np.diff(grey, 2, axis=0) ** 2) + np.mean(np.diff(grey, 2, axis=1) ** 2)
    slopes = np.mean(down**2 + across**2) + 1e-9
    tilt = np.mean(4 * (down * across) ** 2 / (down**2 + across**2 + 1e-9)) / slopes  # 0 for upright edges
    left, top = (max(side - _PATCH, 0) // (2 * _BLOCK) * _BLOCK for side in image.size)
    box = (left, top, min(left + _PATCH, image.width), min(top + _PATCH, image.height))
    patch = np.asarray(image.crop(box).convert("L"), np.float32) / 255
    size = [image.info[FULL_SIZE], image.width / image.height]
    sharpness = np.sqrt(bends / slopes)
    return [np.array([grey.mean(), grey.std(), colour, sharpness, _grain(patch), _blockiness(patch), tilt, *size])]


def _grain(grey: Floats) -> float:
    """The spread of noise, from the lower half of the second differences, where edges are not."""
    if min(grey.shape) < 3:
        return 0
    rough = np.abs(np.diff(np.diff(grey, 2, axis=0), 2, axis=1)).ravel()
    half = len(rough) // 2
    return float(np.partition(rough, half)[: half + 1].mean() / (6 * 0.325))  # that mean, for normal noise of 1


def _blockiness(grey: Floats) -> float:
    """How much larger the steps between blocks are than steps in general: about 1 without compression."""
    if min(grey.shape) <= _BLOCK:
        return 1
    steps = [np.abs(np.diff(grey, axis=axis)).mean(axis=1 - axis) + 1e-4 for axis in (0, 1)]
    return float(sum(step[_BLOCK - 1 :: _BLOCK].mean() for step in steps) / sum(step.mean() for step in steps))


def _of_sound(sound: Sound) -> list[Array]:
    power = mel_power(at_rate(sound), _BANDS).astype(float) + _SILENCE
    pitches = mel_edges(_BANDS)
    widths = pitches[2:] - pitches[:-2]
    spectrum = power.mean(axis=0) * widths
    floor = np.quantile(power, 0.1, axis=0) * widths  # what each band holds when little else is heard
    loudness = 10 * np.log10(np.mean(np.square(sound.samples, dtype=float)) + _SILENCE)
    background = 10 * np.log10(floor.sum() / spectrum.sum())
    tone, hiss = (band @ pitches[1:-1] / band.sum() for band in (spectrum, floor))
    clipping = np.mean(np.abs(sound.samples) >= 0.99)
    return [np.array([len(sound.samples) / sound.rate, loudness, background, tone, hiss, clipping])]


_MEASURES: dict[str, Callable[[Any], list[Array]]] = {TEXT: _of_text, IMAGE: _of_image, SOUND: _of_sound}
