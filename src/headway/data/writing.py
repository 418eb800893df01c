"""Writing a file whole or not at all."""

import os
import secrets
from pathlib import Path

from headway.data.errors import InputError


def write_whole(path: Path, data: bytes) -> None:
    """Whatever happens, `path` holds either what it held before or all of `data`."""
    if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
        _write(path, path, data)
        return
    name, path = path, path.resolve()  # a link stays a link
    draft = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.draft")
    try:
        _write(draft, name, data)
        try:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
        except OSError as error:
            raise cannot_write(name, error) from error
    finally:
        if draft.exists():
            draft.unlink()


def _write(place: Path, name: Path, data: bytes) -> None:
    try:
        with place.open("wb") as file:
            file.write(data)
            file.flush()
            if place.is_file():
                os.fsync(file.fileno())
    except OSError as error:
        raise cannot_write(name, error) from error


def cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(f"{path} cannot be written: {error.strerror}. Free some space, or choose another place.")
