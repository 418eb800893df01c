"""Image files, as a viewer shows them: upright, in RGB, on white."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from headway.data.errors import InputError

MOST_PIXELS = 120_000_000
# Pillow knows more, and hands some of them to other programs.
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "WEBP", "TIFF", "AVIF", "PPM")


def read_image(path: Path, enough: int = 0) -> Image.Image:
    """Return the first frame. A JPEG may come back smaller, which is much faster, with sides of `enough` or more."""
    Image.init()
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about odd metadata, and about a size that is checked here
            with Image.open(path, formats=[name for name in _FORMATS if name in Image.OPEN]) as image:
                if image.width * image.height > MOST_PIXELS:
                    raise Image.DecompressionBombError
                if enough:
                    image.draft(None, (enough, enough))
                ImageOps.exif_transpose(image, in_place=True)
                return _in_colour(image)
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} has more than {MOST_PIXELS / 1e6:.0f} million pixels, which is the limit.") from error
    except UnidentifiedImageError as error:
        raise InputError(f"{path} is not an image in a format that Headway reads.") from error
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise InputError(f"{path} cannot be read as an image: {error}.") from error


def _in_colour(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        values = np.nan_to_num(np.asarray(image, np.float32))
        white = (
            65535 if image.mode.startswith("I;16") else next((top for top in (1, 255) if values.max() <= top), 65535)
        )
        image = Image.fromarray(np.rint(values * (255 / white)).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def square(image: Image.Image, side: int) -> Image.Image:
    """The whole image, stretched: a crop could cut off what the label is about."""
    return image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3.0)
