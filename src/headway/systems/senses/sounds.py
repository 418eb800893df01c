"""Sound files as one channel of samples, and their spectra."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
lazy from scipy.signal import resample_poly

from headway.data.arrays import Floats
from headway.data.errors import InputError
from headway.data.limits import LARGEST_MEDIA_FILE, MOST_SECONDS

RATES = (1000, 384_000)
RATE, WINDOW, HOP = 16_000, 400, 160  # of spectra: 25 ms, every 10 ms
_LOUDEST = 16  # times full scale
_UNSAID = 2**63 - 1  # the length that libsndfile gives a stream, which it then fails to read
_BLOCK = 2**20  # samples read at a time, over all channels
_FRAMES = 4096  # transformed at a time
_NEARLY_ALL = 0.99  # of the length that a header gives: writers are often out by a few bytes


@dataclass(frozen=True)
class Sound:
    samples: Floats  # float32; full scale is 1
    rate: int


def read_sound(path: Path) -> Sound:
    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream.fileno(), closefd=False) as file:
            rate, size = file.samplerate, _BLOCK // file.channels
            if not RATES[0] <= rate <= RATES[1]:
                raise InputError(f"{path} has {rate:,} samples a second; the limits are {RATES[0]:,} and {RATES[1]:,}.")
            if file.frames == _UNSAID:
                raise InputError(f"{path} does not say how long it is, as when it was written to a pipe.")
            if file.frames > MOST_SECONDS * rate:
                raise InputError(f"{path} is longer than {MOST_SECONDS // 60} minutes, which is the limit.")
            blocks = []
            while len(block := file.read(size, "float32", always_2d=True)):
                if not np.isfinite(block).all():
                    raise InputError(f"{path} has samples that are not numbers.")
                blocks.append(block @ np.full(file.channels, 1 / file.channels, np.float32))
            if blocks and _is_cut_short(file, path, sum(map(len, blocks))):
                raise InputError(f"{path} ends before its sound does. Copy or download it again.")
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read as a sound: {error.error_string.rstrip('.')}.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if not blocks:
        raise InputError(f"{path} holds no sound.")
    samples = np.concatenate(blocks)
    if (peak := np.abs(samples).max()) > _LOUDEST:  # 16-bit numbers, saved as floats
        samples /= max(peak, 2**15)
    return Sound(samples, rate)


def _is_cut_short(file: soundfile.SoundFile, path: Path, frames: int) -> bool:
    """libsndfile reads as far as a file goes, and only its log tells that the header promised more."""
    log = file.extra_info
    sizes = re.findall(r"(?:data|SSND|Data Size|Riff size) *: (\d+) \(should be (\d+)\)", log)
    # What was written to a pipe gives some vast size for one that was not yet known.
    if any(int(found) < _NEARLY_ALL * int(said) <= LARGEST_MEDIA_FILE for said, found in sizes):
        return True
    if "lacks an end-of-stream bit" in log and "Junk after the last page" in log:  # Ogg, in the middle of a page
        return True
    # An MP3's length is a guess unless it has a Xing header.
    return frames < _NEARLY_ALL * file.frames and (
        file.format != "MP3" or bool(re.search(rb"(Xing|Info)\0\0\0", path.read_bytes()))
    )


def resampled(samples: Floats, ratio: float) -> Floats:
    """Return about `ratio` samples for each of these."""
    if ratio == 1:
        return samples
    near = Fraction(ratio).limit_denominator(1000)
    return resample_poly(samples, near.numerator, near.denominator).astype(np.float32, copy=False)


def at_rate(sound: Sound, rate: int = RATE) -> Floats:
    return resampled(sound.samples, rate / sound.rate)


def mel_power(samples: Floats, bands: int) -> Floats:
    """Return (frames, bands) for samples at RATE, as Whisper has them: centred frames, with silence after the end."""
    padded = np.pad(np.pad(samples, (0, WINDOW)), (WINDOW // 2, 0), "reflect")
    frames = sliding_window_view(padded, WINDOW)[: len(samples) : HOP]
    taper = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
    parts = (np.fft.rfft(frames[start : start + _FRAMES] * taper) for start in range(0, len(frames), _FRAMES))
    return np.concatenate([(part.real**2 + part.imag**2) @ _mel_filters(bands) for part in parts])


def mel_edges(bands: int) -> Floats:
    """In Hz, on Slaney's scale, which is even below 1,000 Hz and logarithmic above. Band `i` peaks at edge `i + 1`."""
    step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / step, bands + 2)
    return np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(step * (mels - 15)))


@cache
def _mel_filters(bands: int) -> Floats:
    edges, pitches = mel_edges(bands), np.fft.rfftfreq(WINDOW, 1 / RATE)
    triangles = [np.interp(pitches, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return (np.stack(triangles, axis=1) * 2 / (edges[2:] - edges[:-2])).astype(np.float32)
