"""Changing an item as the world might: the same content and the same change always give the same result."""

import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from headway.data.arrays import Floats
from headway.data.errors import InputError, listing
from headway.data.media import IMAGE, SOUND, TEXT, medium_of_file
from headway.systems.senses.images import read_image
from headway.systems.senses.items import Decoded, digest, identity
from headway.systems.senses.sounds import Sound, at_rate, read_sound, resampled


@dataclass(frozen=True)
class Change:
    kind: str
    strength: float
    seed: int = 0
    pool: tuple[str, ...] = ()  # files of recorded noise


type Changes = Change | Sequence[Change] | None
RECORDED_NOISE = "recorded_noise"  # the one kind that needs a pool


def in_turn(change: Changes) -> Sequence[Change]:
    return [change] if isinstance(change, Change) else change or []


def describe(change: Changes) -> str:
    return ", then ".join(_kind(step).words.format(step.strength, 100 * step.strength) for step in in_turn(change))


def changed(item: str | Path, change: Changes, medium: str | None = None) -> Decoded:
    """Decode the item and alter it."""
    if (medium := medium or (TEXT if isinstance(item, str) else medium_of_file(item))) is None:
        raise InputError(f"{item} does not have the ending of an image or a sound.")
    return changer(change, medium)(item)


def changer(change: Changes, medium: str, enough: int = 0) -> Callable[[str | Path], Decoded]:
    """As `changed`, for many items. `enough` is as for `read_image`."""
    steps = [(_kind(step, medium), replace(step, pool=tuple(_pool(step).values()))) for step in in_turn(change)]

    def alter(item: str | Path) -> Decoded:
        result: Decoded
        if isinstance(item, str):
            result = item
        else:
            result = _image(item, identity(item), enough) if medium == IMAGE else read_sound(item)
        for place, (kind, step) in enumerate(steps):
            # The strength is left out, so that the steps of a ladder differ in nothing else.
            seed = identity(item) + digest(f"{place} {step.kind} {step.seed}")
            before, result = result, kind.apply(result, step, np.random.default_rng(int.from_bytes(seed)))
            if isinstance(before, Image.Image) and isinstance(result, Image.Image):
                result.info = before.info
        return result

    return alter


def signature(change: Changes, medium: str) -> list[Any]:
    """All that decides what the change does. This also checks it, and so keeps its faults apart from the items'."""
    steps = in_turn(change)
    for step in steps:
        _kind(step, medium)
    return [(step.kind, float(step.strength), int(step.seed), list(_pool(step))) for step in steps]


@lru_cache(maxsize=128)  # the search for a change tries many on the same few images
def _image(path: Path, content: bytes, enough: int) -> Image.Image:
    return read_image(path, enough)


def _flipped(image: Image.Image, change: Change, rng: Generator) -> Image.Image:
    return ImageOps.mirror(image) if rng.random() < change.strength else image


def _cropped(image: Image.Image, change: Change, rng: Generator) -> Image.Image:
    size = np.array(image.size)
    corner = rng.random(2) * change.strength * size
    box = np.clip([*corner, *(corner + (1 - change.strength) * size)], 0, [*size, *size])
    return image.resize(image.size, Image.Resampling.BICUBIC, tuple(box))


def _rotated(image: Image.Image, change: Change, rng: Generator) -> Image.Image:
    """The corners are black, as most tools leave them, or else take the colour of the edges."""
    pixels, angle = np.asarray(image), rng.uniform(-1, 1) * change.strength
    edges = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    colour = tuple(int(value) for value in np.median(edges, axis=0)) if rng.random() < 0.5 else "black"
    return image.rotate(angle, Image.Resampling.BILINEAR, fillcolor=colour)


def _turned(image: Image.Image, change: Change, rng: Generator) -> Image.Image:
    return image.rotate(90 * int(rng.integers(1, 4)), expand=True) if rng.random() < change.strength else image


def _blurred(image: Image.Image, change: Change, rng: Generator) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(change.strength * min(image.size)))


def _grainy(image: Image.Image, change: Change, rng: Generator) -> Image.Image:
    pixels = rng.standard_normal((image.height, image.width, 3), np.float32)
    pixels *= 255 * change.strength
    pixels += np.asarray(image)
    return Image.fromarray(np.rint(pixels, out=pixels).clip(0, 255, out=pixels).astype(np.uint8))


def _compressed(image: Image.Image, change: Change, rng: Generator) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", quality=round(change.strength))
    return Image.open(file).convert("RGB")


def _lit(image: Image.Image, change: Change, rng: Generator) -> Image.Image:
    return ImageEnhance.Brightness(image).enhance(change.strength)


def _pool(change: Change) -> dict[str, str]:
    """The files of noise by content, in the order of that, so that their names change nothing."""
    if change.kind != RECORDED_NOISE:
        return {}
    if not change.pool:
        raise InputError("Recorded noise needs at least one sound file of noise.")
    return dict(sorted((identity(Path(file)).hex(), file) for file in change.pool))


@lru_cache(maxsize=64)
def _noise(path: Path, content: bytes, rate: int) -> Floats:
    return at_rate(read_sound(path), rate)


def _mixed(sound: Sound, noise: Floats, decibels: float) -> Sound:
    power, noise_power = np.mean(np.square(sound.samples, dtype=float)), np.mean(np.square(noise, dtype=float))
    scale = np.sqrt(power / noise_power) * 10 ** (-decibels / 20) if noise_power else 0
    return Sound((sound.samples + scale * noise).astype(np.float32), sound.rate)


def _with_recording(sound: Sound, change: Change, rng: Generator) -> Sound:
    path = Path(change.pool[rng.integers(len(change.pool))])
    noise = _noise(path, identity(path), sound.rate)
    audible = np.flatnonzero(noise) if noise.any() else [0]  # recordings are often padded with silence
    places = rng.choice(audible) + np.arange(len(sound.samples))
    return _mixed(sound, noise[audible[0] : audible[-1] + 1].take(places - audible[0], mode="wrap"), change.strength)


def _with_hiss(sound: Sound, change: Change, rng: Generator) -> Sound:
    return _mixed(sound, rng.standard_normal(len(sound.samples), np.float32), change.strength)


def _with_rumble(sound: Sound, change: Change, rng: Generator) -> Sound:
    size = 2 ** len(sound.samples).bit_length()
    spectrum = np.fft.rfft(rng.standard_normal(size, np.float32))
    spectrum /= np.sqrt(np.maximum(np.fft.rfftfreq(size, 1 / sound.rate), 20))  # flat below hearing
    return _mixed(sound, np.fft.irfft(spectrum)[: len(sound.samples)], change.strength)


def _amplified(sound: Sound, change: Change, rng: Generator) -> Sound:
    return Sound((sound.samples * np.float32(10 ** (change.strength / 20))).clip(-1, 1), sound.rate)


def _hurried(sound: Sound, change: Change, rng: Generator) -> Sound:
    return Sound(resampled(sound.samples, 1 / change.strength), sound.rate)


_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_BESIDE = {key: row[max(at - 1, 0) : at] + row[at + 1 : at + 2] for row in _KEYBOARD for at, key in enumerate(row)}


def _mistyped(text: str, change: Change, rng: Generator) -> str:
    """A letter is dropped, doubled, swapped with the next, or replaced by a key beside it."""
    letters = list(text)
    chances, slips, sides = rng.random((3, len(text)))
    for at in np.flatnonzero(chances < change.strength):
        letter, slip = text[at], int(4 * slips[at])
        if not letter.isalpha() or letters[at] != letter:
            continue
        if slip == 0 and (beside := _BESIDE.get(letter.lower())):
            key = beside[int(sides[at] * len(beside))]
            letters[at] = key.upper() if letter.isupper() else key
        elif slip == 1 and text[at + 1 : at + 2].isalpha():
            letters[at], letters[at + 1] = text[at + 1], letter
        else:
            letters[at] = letter * 2 if slip == 2 else ""
    return "".join(letters)


@dataclass(frozen=True)
class _Kind:
    medium: str
    apply: Callable[[Any, Change, Generator], Decoded]
    words: str  # {0} is the strength, and {1} a hundred times that
    limits: tuple[float, float]
    ladder: tuple[float, ...]  # mildest first


_RATIOS = (30, 20, 15, 10, 5, 0, -5)  # signal to noise, in dB
_KINDS = {
    "flip": _Kind(IMAGE, _flipped, "mirroring {1:g}% of the images", (0, 1), (0.5, 1)),
    "crop": _Kind(IMAGE, _cropped, "cropping {1:g}% of the side", (0, 0.95), (0.1, 0.2, 0.35, 0.5)),
    "rotation": _Kind(IMAGE, _rotated, "rotation by up to {0:g} degrees", (0, 180), (10, 20, 45, 90, 180)),
    "turn": _Kind(IMAGE, _turned, "quarter turns of {1:g}% of the images", (0, 1), (0.5, 1)),
    "blur": _Kind(IMAGE, _blurred, "blur of {1:g}% of the side", (0, 1), (0.0025, 0.005, 0.01, 0.02, 0.03, 0.05)),
    "noise": _Kind(IMAGE, _grainy, "noise of {1:g}% of white", (0, 1), (0.02, 0.05, 0.1, 0.15, 0.2, 0.3)),
    "compression": _Kind(IMAGE, _compressed, "JPEG compression at quality {0:g}", (1, 100), (50, 30, 15, 8, 4)),
    "brightness": _Kind(IMAGE, _lit, "brightness at {1:g}%", (0, 100), (0.8, 1.25, 0.6, 1.6, 0.4, 2.5, 0.2)),
    RECORDED_NOISE: _Kind(SOUND, _with_recording, "recorded noise at {0:g} dB", (-60, 120), _RATIOS),
    "white_noise": _Kind(SOUND, _with_hiss, "white noise at {0:g} dB", (-60, 120), _RATIOS),
    "pink_noise": _Kind(SOUND, _with_rumble, "pink noise at {0:g} dB", (-60, 120), _RATIOS),
    "gain": _Kind(SOUND, _amplified, "a gain of {0:+g} dB", (-120, 120), (-6, 6, -12, 12, -20, 20, -30)),
    "speed": _Kind(SOUND, _hurried, "speed at {1:g}%", (0.25, 4), (0.95, 1.05, 0.9, 1.1, 0.8, 1.25)),
    "typos": _Kind(TEXT, _mistyped, "typos in {1:g}% of the letters", (0, 1), (0.01, 0.03, 0.06, 0.1, 0.2)),
}
KINDS: Mapping[str, Mapping[str, Sequence[float]]] = {
    medium: {name: kind.ladder for name, kind in _KINDS.items() if kind.medium == medium}
    for medium in (TEXT, IMAGE, SOUND)
}


def _kind(change: Change, medium: str | None = None) -> _Kind:
    known = KINDS[medium] if medium else _KINDS
    if change.kind not in known:
        raise InputError(
            f'"{change.kind}" is not a change for {medium or "any input"}: there are {listing(known, 20)}.'
        )
    kind = _KINDS[change.kind]
    low, high = kind.limits
    if not low <= change.strength <= high:
        raise InputError(f"The strength of {change.kind} is from {low:g} to {high:g}, not {change.strength:g}.")
    return kind
