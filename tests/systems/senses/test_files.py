"""Files as people save them give what clean ones do, and bad ones are named."""

import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import headway
from headway.data.errors import InputError
from headway.data.media import IMAGE, SOUND
from headway.systems.senses.backbones import PLAIN, Backbone
from headway.systems.senses.embedding import embed
from headway.systems.senses.images import read_image
from headway.systems.senses.sounds import at_rate, read_sound
from headway.systems.senses.traits import traits


def distance(one, other):
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize(
    ("name", "mode", "within"),
    [
        ("a.png", "RGBA", 0), ("a.bmp", "RGB", 0), ("a.ppm", "RGB", 0), ("a.tif", "CMYK", 0), ("a.jpg", "CMYK", 3),
        ("a.webp", "RGB", 4), ("a.gif", "RGB", 8), ("a.png", "P", 16),
    ],
)  # fmt: skip
def test_a_format_or_a_mode_changes_nothing(picture, saved, name, mode, within):
    assert distance(read_image(saved(picture.convert(mode), name)), picture) <= within


@pytest.mark.parametrize(("name", "dtype", "white"), [
    ("a.png", np.uint8, 255), ("a.png", np.uint16, 65535), ("a.tif", np.uint16, 65535), ("a.tif", np.float32, 1),
    ("a.pgm", np.uint16, 65535),
])  # fmt: skip
def test_grey_of_any_depth_is_the_same_grey(picture, saved, name, dtype, white):
    grey = picture.convert("L")
    deep = Image.fromarray((np.asarray(grey, float) * white / 255).astype(dtype))
    assert distance(read_image(saved(deep, name)), grey.convert("RGB")) == 0


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.webp"])
@pytest.mark.parametrize(
    ("tag", "turn"), [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (6, "ROTATE_90"), (8, "ROTATE_270")]
)
def test_a_photograph_is_turned_as_its_camera_says(picture, saved, name, tag, turn):
    exif = Image.Exif()
    exif[0x0112] = tag
    assert distance(read_image(saved(picture.transpose(Image.Transpose[turn]), name, exif=exif)), picture) < 4


@pytest.mark.parametrize(("name", "mode"), [("a.png", "RGBA"), ("a.png", "LA"), ("a.gif", "RGBA")])
def test_what_is_transparent_is_white(saved, name, mode):
    drawing = Image.new("RGBA", (8, 8), (0, 0, 0, 0))
    drawing.putpixel((1, 1), (0, 0, 0, 255))
    read = read_image(saved(drawing.convert(mode), name))
    assert (read.getpixel((0, 0)), read.getpixel((1, 1))) == ((255, 255, 255), (0, 0, 0))


def test_a_large_photograph_is_read_small_in_any_format_and_keeps_its_size_as_a_trait(picture, saved):
    files = [saved(picture.resize((2001, 1501)), name) for name in ("a.jpg", "a.bmp")]
    assert [read_image(file).size for file in files] == [(501, 376)] * 2
    assert distance(*map(read_image, files)) < 3
    assert traits(IMAGE, files)["size"].to_list() == pytest.approx([np.sqrt(2001 * 1501)] * 2)


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_by_the_header(saved, side):
    file = saved(Image.new("L", (1, 1)), "bomb.png")
    data = file.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    file.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(InputError, match=r"bomb\.png has more than 120 million pixels"):
        read_image(file)


@pytest.mark.parametrize(
    ("name", "rate", "channels", "subtype"),
    [
        ("a.wav", 44_100, 2, "PCM_24"), ("a.wav", 8000, 1, "PCM_16"), ("a.wav", 96_000, 6, "FLOAT"),
        ("a.wav", 11_025, 1, "PCM_U8"), ("a.flac", 48_000, 2, "PCM_24"), ("a.aiff", 22_050, 1, "PCM_32"),
        ("a.ogg", 44_100, 2, "VORBIS"), ("a.mp3", 44_100, 2, "MPEG_LAYER_III"),
    ],
)  # fmt: skip
def test_a_sound_is_the_same_at_any_rate_depth_and_count_of_channels(saved, tone, name, rate, channels, subtype):
    file = saved(np.tile(tone(rate=rate)[:, None], channels), name, rate, subtype=subtype)
    assert distance(at_rate(read_sound(file)), tone()) < 0.005


def test_sixteen_bit_numbers_saved_as_floats_are_scaled(saved, tone):
    assert distance(read_sound(saved(tone() * 2**15, "a.wav", subtype="FLOAT")).samples, tone()) < 1e-6


def test_a_stream_of_unknown_length_is_not_called_too_long(saved, tone):
    content = (file := saved(tone(), "piped.flac")).read_bytes()
    file.write_bytes(content[:22] + bytes(4) + content[26:])  # the count of samples
    with pytest.raises(InputError, match="does not say how long it is"):
        read_sound(file)


def test_a_sound_that_is_too_long_empty_or_not_numbers_is_refused(saved):
    with pytest.raises(InputError, match=r"long\.flac is longer than 10 minutes"):
        read_sound(saved(np.zeros(601_000), "long.flac", 1000))
    with pytest.raises(InputError, match="holds no sound"):
        read_sound(saved(np.zeros(0), "empty.wav"))
    with pytest.raises(InputError, match="not numbers"):
        read_sound(saved(np.array([0, np.nan]), "nan.wav", subtype="FLOAT"))


def test_the_smallest_and_the_blankest_files_have_features_and_traits(saved):
    images = [saved(Image.new("RGB", size), f"{size[0]}.png") for size in ((1, 1), (2, 900), (5000, 3))]
    sounds = [saved(np.zeros(length), f"{length}.wav", rate) for length, rate in ((1, 48_000), (3, 8000), (9000, 8000))]
    for medium, files in ((IMAGE, images), (SOUND, sounds)):
        assert np.isfinite(embed(Backbone(medium, PLAIN), files)[0]).all()
        assert np.isfinite(traits(medium, files).to_numpy()).all()


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.gif", "a.webp", "a.tif", "a.bmp", "a.wav", "a.flac", "a.ogg"])
def test_a_damaged_file_is_read_or_named(picture, saved, tone, name):
    medium = SOUND if name[2:] in ("wav", "flac", "ogg") else IMAGE
    file, rng = (
        saved(picture.resize((16, 12)) if medium == IMAGE else tone(seconds=0.05), name),
        np.random.default_rng(0),
    )
    whole, refused = np.frombuffer(file.read_bytes(), np.uint8), 0
    for turn in range(20):
        data = whole[: len(whole) // 2].copy() if turn % 4 == 0 else whole.copy()
        data[rng.integers(min(len(data), 60), size=2)] = rng.integers(256, size=2)
        (copy := file.with_stem(str(turn))).write_bytes(data.tobytes())
        try:
            assert np.isfinite(embed(Backbone(medium, PLAIN), [copy], keep=False)[0]).all()
        except InputError as error:
            assert str(copy) in str(error)
            refused += 1
    assert refused


@pytest.mark.parametrize("name", ["a.wav", "a.aiff", "a.au", "a.flac", "a.ogg", "a.mp3"])
def test_a_sound_that_is_cut_short_is_refused(saved, name):
    file = saved(np.random.default_rng(0).normal(0, 0.1, 48_000), name)
    assert len(read_sound(file).samples) == 48_000
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=r"ends before its sound does|lost sync"):
        read_sound(file)


@pytest.mark.parametrize("said", [2**32 - 1, 0x7FFFF000, 32_008])
def test_a_wav_whose_writer_did_not_know_or_miscounted_its_size_is_read_whole(saved, tone, said):
    file = saved(tone(seconds=1), "a.wav")
    whole, data = read_sound(file), file.read_bytes()
    place = data.index(b"data") + 4
    file.write_bytes(data[:place] + struct.pack("<I", said) + data[place + 4 :])
    assert np.array_equal(read_sound(file).samples, whole.samples)


def test_a_nul_byte_in_a_path_is_refused():
    with pytest.raises(InputError, match="NUL"):
        headway.embed(["a\0.png"], "none")
