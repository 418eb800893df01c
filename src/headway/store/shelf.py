"""The folder of each table and run. Its files are whole and on disk before the database names them."""

import os
import secrets
import shutil
import time
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from headway.data.errors import InputError
from headway.data.writing import cannot_write, write_whole

_ABANDONED = 24 * 3600  # seconds after which a draft belongs to no running command


@contextmanager
def draft(home: Path, files: Mapping[str, bytes]) -> Iterator[Path]:
    """Yield a folder that holds the files, and that is removed unless it has been published."""
    folder = _new_draft(home)
    try:
        for old in home.glob("draft-*"):
            with suppress(OSError):
                if time.time() - old.stat().st_mtime > _ABANDONED:
                    shutil.rmtree(old)
        folder.mkdir()
        for name, data in files.items():
            write_whole(folder / name, data)
        _sync(folder)
        yield folder
    except OSError as error:
        raise cannot_write(home, error) from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def publish(folder: Path, name: str) -> None:
    if (place := folder.with_name(name)).exists():  # from a command that was killed before its commit
        place.rename(_new_draft(folder.parent))
    folder.rename(place)
    _sync(folder.parent)


def read_file(path: Path, checksum: int | None) -> bytes:
    """Parquet has no checksums of its own, so a changed byte would be read as another number."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Restore it from a backup.") from error
    if checksum not in (None, zlib.crc32(data)):
        raise damaged(path)
    return data


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is damaged. Restore it from a backup.")


def _new_draft(home: Path) -> Path:
    return home / f"draft-{secrets.token_hex(8)}"


def _sync(folder: Path) -> None:
    """Put a folder's names on disk. Windows and some network drives neither allow nor need it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
