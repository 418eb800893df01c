"""Fingerprints, which a new size, a new encoding or a slip of the finger hardly changes.

An embedding is made to bring different items of one kind together. These keep the fine detail that tells them apart.
"""

from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.fft import dctn, ifft, irfft, next_fast_len, rfft
from scipy.ndimage import uniform_filter1d

from headway.data.arrays import Array, Floats
from headway.data.media import IMAGE, SOUND, TEXT, medium_or_text
from headway.data.ordering import MIX
from headway.data.progress import unsaid
from headway.diagnosis.content.reading import leniently
from headway.systems.features.embedded import items_of
from headway.systems.senses.images import square
from headway.systems.senses.measuring import Gauge, measured, stacked
from headway.systems.senses.sounds import Sound, at_rate, read_sound

_SIDE, _WAVES = 48, 20  # of the thumbnail, and the cosines kept along each side
_RATE, _WINDOW, _BINS = 4000, 1024, slice(16, 464)  # 60 to 1,800 Hz, which every codec keeps
_SECONDS = 20  # of a clip that are compared
_SLOTS, _LETTERS = 1024, 4000
MIRROR = np.tile(np.array([1, -1], np.float32), _WAVES**2 // 2)  # turns an image's print into its mirror image's


def prints_of(cells: pl.Series, keep: bool) -> Floats:
    """Return rows of length 1; or of zeros, for an item that is missing, unreadable or blank."""
    if (medium := medium_or_text(cells)) == TEXT:
        rows = _of_texts(cells)
    else:
        gauge, width = _GAUGES[medium]
        found = leniently(
            lambda some: measured(medium, ["prints", 1], lambda: gauge, some, None, unsaid, keep), items_of(cells)
        )[0]
        rows = np.nan_to_num(stacked(found, width))
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.where(lengths > 0.5, rows / lengths.clip(0.5), 0).astype(np.float32)


def _of_image(image: Image.Image) -> list[Array]:
    """The cosine transform of a grey thumbnail, weighted so that edges count for more than light and shade."""
    waves = dctn(np.asarray(square(image, _SIDE).convert("L"), np.float32), norm="ortho")[:_WAVES, :_WAVES]
    return [(waves * np.hypot(*np.indices(waves.shape))).ravel()]


def _of_sound(sound: Sound) -> list[Array]:
    """The ripples of the whole clip's spectrum. They do not depend on where it begins."""
    frames = sliding_window_view(np.pad(_samples(sound), _WINDOW // 2), _WINDOW)[:: _WINDOW // 8]
    power = (np.abs(rfft(frames * np.hanning(_WINDOW))) ** 2).mean(axis=0)[_BINS]
    level = np.log(power + power.max() * 1e-4 + 1e-30)
    return [level - _smoothed(level, 12)]


def _of_texts(texts: pl.Series) -> Floats:
    """The runs of three bytes in each text's words, hashed, with a sign so that collisions cancel."""
    words = texts.fill_null("").str.head(_LETTERS).str.to_lowercase().str.extract_all(r"\w+").list.join(" ")
    rows = np.zeros((len(texts), _SLOTS), np.float32)
    for row, text in zip(rows, words, strict=True):
        letters = np.frombuffer(f" {text} ".encode(), np.uint8).astype(np.uint64)
        hashes = np.unique(letters[:-2] << 16 | letters[1:-1] << 8 | letters[2:]) * MIX >> 40
        row[:] = np.bincount((hashes >> 14).astype(int), (hashes >> 13 & 1) * 2.0 - 1, _SLOTS)
    return rows


class Waveforms:
    """Two takes of one word have much the same spectrum, but only a copy has the same waveform."""

    def __init__(self) -> None:
        self._read = lru_cache(maxsize=2000)(lambda path: _samples(read_sound(path)))
        self.work = 0  # samples compared

    def distance(self, one: Path, other: Path) -> float:
        """1 less the correlation of the shorter clip with the part of the longer that it fits best."""
        short, long = sorted((self._read(one), self._read(other)), key=len)
        size = next_fast_len(len(short) + len(long))
        self.work += size
        spectra = [rfft(samples, size) for samples in (short, long)]
        # Both pass through one filter that levels the spectrum, or any two clips of a steady note would match.
        powers = np.abs(spectra) ** 2
        power = _smoothed((powers / (powers.max(axis=1, keepdims=True) + 1e-30)).sum(axis=0), size // 80)
        spectra = [spectrum / np.sqrt(power + power.max() * 1e-3 + 1e-30) for spectrum in spectra]
        matches = np.abs(ifft(spectra[1] * spectra[0].conj(), size))  # the envelope: a lag may fall between samples
        lag = int(matches.argmax())
        lag -= size * (lag >= len(long))
        ours, theirs = (irfft(spectrum, size) for spectrum in spectra)
        lengths = np.linalg.norm(ours) * np.linalg.norm(theirs[max(lag, 0) : max(lag + len(short), 0)])
        return abs(1 - 2 * float(matches.max() / lengths)) if lengths else 1.0


def _samples(sound: Sound) -> Floats:
    samples = at_rate(Sound(sound.samples[: _SECONDS * sound.rate], sound.rate), _RATE)
    return samples - samples.mean()


def _smoothed(values: Floats, reach: int) -> Floats:
    return uniform_filter1d(values, 2 * reach + 1, output=float, mode="nearest")


_GAUGES = {
    IMAGE: (Gauge(_of_image, enough=2 * _SIDE), _WAVES**2),
    SOUND: (Gauge(_of_sound), _BINS.stop - _BINS.start),
}
