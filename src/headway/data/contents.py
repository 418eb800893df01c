"""What a local file holds: its bytes, unpacked, and its text as UTF-8."""

import gzip
import io
import os
import re
import zlib
from pathlib import Path

import charset_normalizer

from headway.data.errors import InputError
from headway.data.limits import LONGEST_LINE, check_unpacked, most_unpacked

GZIP = b"\x1f\x8b"  # how such a file begins
_UNMEASURED = 100_000_000  # bytes: a gzip file that comes to more is measured before it is held


def read_text(name: str, encoding: str | None) -> bytes:
    """Return a text file, gzipped or not, as UTF-8 with `\\n` line ends."""
    return to_utf8(read_bytes(name), name, encoding)


def local_path(source: str | os.PathLike[str]) -> Path:
    """Return the path that the user means, with `~` as their home."""
    name = os.fspath(source)
    if re.match(r"[a-z][a-z0-9+]+://", name, re.IGNORECASE):
        raise InputError(f"{name} is a URL. Headway reads local files only: download it first.")
    if "\0" in name:
        raise InputError(f"{name!r} is not a path, since it holds a NUL byte.")
    return Path(os.path.expanduser(name))  # noqa: PTH111 - unlike Path.expanduser, it never raises


def read_bytes(name: str) -> bytes:
    path = local_path(name)
    try:
        if path.is_char_device() or path.is_block_device():  # it may never end
            raise InputError(f"{name} is a device, and not a file. Check the path.")
        data = path.read_bytes()
        return _gunzipped(data, name) if data.startswith(GZIP) else data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name} is a damaged gzip file ({error}). Save it again.") from error
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}. Check the path.") from error


def _gunzipped(data: bytes, name: str) -> bytes:
    with gzip.open(io.BytesIO(data)) as stream:
        if len(head := stream.read(_UNMEASURED)) < _UNMEASURED:
            return head
        del head
        size = stream.seek(most_unpacked(len(data)) + 1)  # holds nothing, and stops at the end
        check_unpacked(size, len(data), name, "If it truly holds so much, unpack it first.")
        stream.seek(0)
        return stream.read(size)


def _check_lines(data: bytes, name: str) -> None:
    start = 0
    while len(data) - start > LONGEST_LINE:
        if not (end := 1 + max(data.rfind(mark, start, start + LONGEST_LINE + 1) for mark in b"\n\r")):
            line = data.count(b"\n", 0, start) + 1
            raise InputError(
                f"{name}, line {line} is longer than the limit of {LONGEST_LINE / 1e6:,.0f} MB. Write one row a line."
            )
        start = end


def to_utf8(data: bytes, name: str, encoding: str | None) -> bytes:
    _check_lines(data, name)
    if encoding is None and data.isascii() and b"\r" not in data and b"\0" not in data:  # there is nothing to change
        return data
    # A sample too short to look like bad prose makes the first encoding that decodes win.
    match = (
        encoding
        or charset_normalizer.from_bytes(
            data, steps=1, chunk_size=4, threshold=100, cp_isolation=["utf_8", "utf_16", "cp1252"]
        ).best()
    )
    way_out = "Name its encoding with --encoding, or save it as UTF-8 CSV, xlsx or Parquet."
    try:
        text = data.decode(match) if isinstance(match, str) else "\0" if match is None else str(match)
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{name} cannot be read as {encoding}: {error}. {way_out}") from error
    del match
    if "\0" in text:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or cp1252. {way_out}")
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").encode()
