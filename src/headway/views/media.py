"""Images and sounds for a browser. Each is decoded and written anew, so no file's own bytes reach a page."""

import io
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

import soundfile

from headway.data.errors import InputError
from headway.data.media import IMAGE, medium_of_file, showable
from headway.systems.senses.images import read_image
from headway.systems.senses.sounds import RATE, Sound, at_rate, read_sound

THUMBNAIL, LARGE = 256, 1280  # pixels along the longer side
SECONDS = 6  # of a clip in a report
_FASTEST = 48_000


@dataclass(frozen=True)
class Encoded:
    content: bytes
    mimetype: str
    is_cut: bool = False

    @property
    def uri(self) -> str:
        return f"data:{self.mimetype};base64,{b64encode(self.content).decode()}"


def encoded(cell: bytes | None, small: bool) -> Encoded | None:
    """None for a file that may not be shown, or cannot be read."""
    if (path := showable(cell)) is None:
        return None
    try:
        return _image(path, small) if medium_of_file(path) == IMAGE else _sound(path, small)
    except InputError:
        return None


def _image(path: Path, small: bool) -> Encoded:
    side, file = THUMBNAIL if small else LARGE, io.BytesIO()
    image = read_image(path, side)
    if (scale := side / max(image.size)) < 1:  # `thumbnail` can leave a strip with no pixels
        image = image.resize((max(round(image.width * scale), 1), max(round(image.height * scale), 1)))
    image.info.clear()  # comments and the like
    # Compression would hide the grain or the blocks that a person is looking for. In a small image it saves little.
    if lossless := not small or max(image.size) <= THUMBNAIL // 4:
        image.save(file, "PNG", compress_level=1)
    else:
        image.save(file, "JPEG", quality=85)
    return Encoded(file.getvalue(), "image/png" if lossless else "image/jpeg")


def _sound(path: Path, small: bool) -> Encoded:
    sound, file = read_sound(path), io.BytesIO()
    kept = Sound(sound.samples[: SECONDS * sound.rate] if small else sound.samples, sound.rate)
    rate = RATE if small else min(max(sound.rate, 8000), _FASTEST)
    soundfile.write(file, at_rate(kept, rate).clip(-1, 1), rate, format="MP3" if small else "WAV")
    return Encoded(file.getvalue(), "audio/mpeg" if small else "audio/wav", len(kept.samples) < len(sound.samples))
