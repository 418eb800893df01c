"""Writing a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from headway.data.errors import InputError


@contextmanager
def whole_file(name: Path) -> Iterator[BinaryIO]:
    """Whatever happens, the file holds either what it held before or all that was written."""
    is_device = name.exists() and not name.is_file()  # it cannot be replaced
    path = name if is_device else name.resolve()  # a link stays a link
    draft = path if is_device else path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            if not is_device:
                os.fsync(file.fileno())
        if not is_device:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
    except OSError as error:
        raise cannot_write(name, error) from error
    finally:
        if not is_device:
            with suppress(OSError):
                draft.unlink()


def write_whole(path: Path, data: bytes) -> None:
    with whole_file(path) as file:
        file.write(data)


def cannot_write(path: Path, error: OSError) -> InputError:
    return InputError(f"{path} cannot be written: {error.strerror or error}. Free some space, or choose another place.")
