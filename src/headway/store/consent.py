"""Importing code that a project names, but only with this user's consent, which is kept outside the project."""

import hashlib
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy from platformdirs import user_config_path

from headway.data.errors import InputError, shorten
from headway.systems.imports import expect_user_code

# Classes that hold a fitted model's numbers, though skops does not list them as safe.
_PLAIN = re.compile(
    r"(sklearn|lightgbm|xgboost)(\.(?!externals)\w+)*\._?[A-Z]\w*|collections\.(OrderedDict|defaultdict)|numpy\.dtype"
)
_NAME = re.compile(r"\w+(\.\w+)*(:\w+)?")


def imported(name: str, folder: Path) -> Callable[..., Any]:
    """Import `module:attribute`, from `folder` if it is not installed."""
    module, _, attribute = name.partition(":")
    expect_user_code()
    try:
        found = getattr(_module(module.removesuffix(".py"), folder), attribute)
    except Exception as error:
        raise InputError(f"{name} cannot be loaded: {type(error).__name__}: {error}") from error
    if not callable(found):
        raise InputError(f"{name} is not a function.")
    return found


def _module(module: str, folder: Path) -> Any:
    # Last on the path, and only when it is needed: a file there could stand in for a package that a library tries.
    if _installed(module) is None and _local(module, folder) is not None:
        sys.path.append(str(folder))
    return import_module(module)


def _is_plain(name: str) -> bool:
    """The class must be the library's own, and not one that its module has merely imported."""
    module, _, attribute = name.rpartition(".")
    try:
        found = getattr(import_module(module), attribute) if _PLAIN.fullmatch(name) else None
    except ImportError, AttributeError:
        return False
    return isinstance(found, type) and found.__module__ == module


def _installed(module: str) -> ModuleSpec | None:
    top = module.partition(".")[0]
    return getattr(sys.modules[top], "__spec__", None) if top in sys.modules else find_spec(top)


def _local(module: str, folder: Path) -> ModuleSpec | None:
    PathFinder.invalidate_caches()
    return PathFinder.find_spec(module.partition(".")[0], [str(folder)])


class Consent:
    """Consent is for a name at one place on this computer, or, so that a folder can move, beside the same code."""

    def __init__(self, folder: Path, trusted: Iterable[str] = ()) -> None:
        self.folder = folder
        self._given: set[str] = set()
        for module in trusted:
            self.give(module.partition(":")[0].removesuffix(".py"))

    def give(self, name: str) -> None:
        """`name` is a module, or `module:attribute`."""
        self._given.add(name)
        with suppress(OSError):  # with nowhere to keep it, it holds for this command
            for path in self._records(name):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{name} in {self.folder}\n", encoding="utf-8")

    def load(self, name: str) -> Callable[..., Any]:
        self._require(name)
        found = imported(name, self.folder)
        self.give(name)  # the code beside it may have been edited, or compiled, since
        return found

    def saved(self, types: Sequence[str]) -> None:
        """Whoever has trained a model has run the code of its parts."""
        for name in types:
            if not _is_plain(name):
                self.give(":".join(name.rsplit(".", 1)))

    def vet(self, types: Sequence[str]) -> None:
        """Refuse the parts of a saved model unless they are plain or consented to."""
        names = [":".join(name.rsplit(".", 1)) for name in types if not _is_plain(name)]
        for name in names:
            self._require(name)
        for name in names:
            self.load(name)

    def _require(self, name: str) -> None:
        module = name.partition(":")[0]
        if not _NAME.fullmatch(name):
            raise InputError(f'"{shorten(name, 80)}" is not code that can be imported. Write it as module:function.')
        parents = [module.rsplit(".", depth)[0] for depth in range(module.count(".") + 1)]
        if not any(
            wanted in self._given or any(map(Path.exists, self._records(wanted))) for wanted in (name, *parents)
        ):
            raise InputError(
                f"This project asks to run the code {name}, which you have not named here before. "
                f"Read it, and if you trust it, pass --trust {module}."
            )

    def _records(self, name: str) -> list[Path]:
        module = name.partition(":")[0]
        spec = (_installed(module) or _local(module, self.folder)) if _NAME.fullmatch(name) else None
        if spec is None:
            return []
        place = Path(spec.origin or next(iter(spec.submodule_search_locations or ""), ""))
        keys = [str(place.resolve()) if spec.has_location or spec.origin is None else "built in"]
        if place.is_absolute() and place.resolve().is_relative_to(self.folder):
            keys.append(self._code_in_folder())
        home = Path(os.environ.get("HEADWAY_CONFIG") or user_config_path("headway")) / "consent"
        return [home / hashlib.sha256(f"{name}\n{key}".encode(errors="replace")).hexdigest() for key in keys]

    def _code_in_folder(self) -> str:
        """A digest of all that could be imported from the folder. Hidden folders and environments cannot be."""
        digest = hashlib.sha256()
        for root, folders, files in os.walk(self.folder):
            folders[:] = sorted(f for f in folders if f.isidentifier() and not Path(root, f, "pyvenv.cfg").exists())
            for path in (Path(root, file) for file in sorted(files) if file.endswith((".py", ".pyc", ".so", ".pyd"))):
                with suppress(OSError):
                    digest.update(bytes(path.relative_to(self.folder)) + hashlib.sha256(path.read_bytes()).digest())
            if any(Path(root, f).is_symlink() for f in folders):  # what it leads to is not read, so it cannot move
                digest.update(bytes(self.folder))
        return digest.hexdigest()
