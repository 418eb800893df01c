"""Image files, as a viewer shows them: upright, in RGB, on white."""

import math
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from headway.data.errors import InputError
from headway.data.limits import MOST_PIXELS

WORKING_SIDE = 640
FULL_SIZE = "full size"  # the side of a square with as many pixels
# Pillow knows more, and hands some of them to other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "AVIF", "PPM")


def read_image(path: Path, enough: int = 0) -> Image.Image:
    """Return the first frame, halved until it has no more pixels than a square of WORKING_SIDE, or of `enough`.

    The size that it had is in `info[FULL_SIZE]`.
    """
    Image.init()
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about odd metadata, and about a size that is checked here
            Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN]) as image,
        ):
            (width, height), factor = image.size, 1
            if width * height > MOST_PIXELS:
                raise Image.DecompressionBombError
            while width * height > (factor * max(enough, WORKING_SIDE)) ** 2:
                factor *= 2
            image.draft(None, (max(width // factor, 1), max(height // factor, 1)))  # a JPEG is then decoded small
            factor //= round(max(width, height) / max(image.size))
            result = _in_colour(_upright(image)).reduce(max(factor, 1))
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has more than {MOST_PIXELS / 1e6:.0f} million pixels, which is the limit.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not an image in a format that Headway reads.") from error
    except Exception as error:  # each of Pillow's decoders has its own
        raise InputError(f"{path} cannot be read as an image: {error}.") from error
    result.info = {FULL_SIZE: math.sqrt(width * height)}
    return result


def _upright(image: Image.Image) -> Image.Image:
    image.load()
    with suppress(Exception):  # a viewer shows a photograph whose metadata is damaged
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        values = np.nan_to_num(np.asarray(image, np.float32))
        whites = (65535,) if image.mode.startswith("I;16") else (1, 255, 65535)
        white = next((top for top in whites if values.max() <= top), values.max())
        image = Image.fromarray(np.rint(values * (255 / white)).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def square(image: Image.Image, side: int) -> Image.Image:
    """The whole image, stretched: a crop could cut off what the label is about."""
    return image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3.0)
