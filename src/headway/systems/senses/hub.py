"""The files of a backbone: in a folder, in Hugging Face's cache, or on its hub. Only data is ever fetched."""

import json
import logging
import math
import os
import re
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any

lazy import huggingface_hub.constants
lazy from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

from headway.data.errors import InputError, shorten
from headway.data.media import content_of
from headway.data.progress import Say
from headway.systems.senses.items import digest

WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_WANTED = re.compile(
    r"(config|preprocessor_config|processor_config|sentence_bert_config|1_Pooling/config|vocab|added_tokens"
    r"|tokenizer|tokenizer_config|special_tokens_map|model\.safetensors\.index)\.json|(vocab|merges)\.txt"
    r"|[\w.]+\.model|model(-\d+-of-\d+)?\.safetensors"
)
_PATIENCE = 10  # seconds to wait for the hub's first answer


def settings_in(folder: Path, file: str) -> dict[str, Any]:
    """The content of a JSON file, or an empty mapping where there is none."""
    try:
        return dict(json.loads((folder / file).read_bytes()))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{folder / file} cannot be read: {error}.") from error


def weights_in(folder: Path) -> list[Path]:
    if (folder / WEIGHTS).exists():
        return [folder / WEIGHTS]
    names = sorted(set(settings_in(folder, _INDEX).get("weight_map", {}).values()))
    if odd := [name for name in names if not (_WANTED.fullmatch(name) and name.endswith(".safetensors"))]:
        raise InputError(f"{folder / _INDEX} names {shorten(odd[0])}, which is not a safetensors file of the model.")
    return [folder / name for name in names]


def folder_revision(folder: Path) -> str:
    """A hash of all that is read from the folder."""
    names = sorted(file.relative_to(folder).as_posix() for file in [*folder.glob("*"), *folder.glob("1_Pooling/*")])
    require_safe(str(folder), names)
    weights_in(folder)  # which checks the index
    wanted = filter(_WANTED.fullmatch, names)
    return digest(str([(name, content_of(folder / name, math.inf)) for name in wanted])).hex()


def require_safe(name: str, files: Collection[str]) -> None:
    if "config.json" not in files:
        raise InputError(f"{name} has no config.json, so it is not a model in the format of transformers.")
    if WEIGHTS not in files and _INDEX not in files:
        raise InputError(
            f"{name} has no {WEIGHTS}. Headway loads no other weights, since pickled ones can run code. "
            "If you trust it, load it with transformers, call save_pretrained, and name that folder."
        )


def cached(name: str, revision: str = "") -> Path | None:
    """The model's folder in Hugging Face's cache, if it is there whole. This never uses the network."""
    hub = _hub()
    try:
        config = hub.try_to_load_from_cache(name, "config.json", revision=revision or None)
    except ValueError as error:
        raise InputError(f'"{name}" is neither a folder nor the name of a model on Hugging Face.') from error
    if not isinstance(config, str):
        return None
    weights = weights_in(Path(config).parent)
    return Path(config).parent if weights and all(file.exists() for file in weights) else None


@contextmanager
def fetching(name: str, revision: str, say: Say) -> Iterator[Path]:
    """Yield the folder with its small files, for the caller to check. The weights come last, if that went well."""
    hub = _hub()
    with _explained(name):
        about = _promptly(lambda: hub.model_info(name, revision=revision or None))
    files = {file.rfilename for file in about.siblings or [] if _WANTED.fullmatch(file.rfilename)}
    require_safe(name, files)
    weights = [WEIGHTS] if WEIGHTS in files else sorted(file for file in files if file.endswith(".safetensors"))
    with _explained(name):
        addresses = [hub.hf_hub_url(name, file, revision=revision or None) for file in weights]
        size = _promptly(lambda: sum(hub.get_hf_file_metadata(address).size or 0 for address in addresses))
    notice = f"Downloading {name} ({size / 1e6:,.0f} MB) from Hugging Face, into {hub.constants.HF_HUB_CACHE}."
    logging.getLogger("headway").warning(notice)  # which is seen even where nobody listens to `say`
    say(f"Downloading {name}")

    def fetch(file: str, wanted: str) -> Path:
        with _explained(name):
            return Path(hub.hf_hub_download(name, file, revision=wanted))

    folder = fetch("config.json", revision or "main").parent  # which records the commit that "main" stands for
    for file in sorted(files - {"config.json"}):
        if not file.endswith(".safetensors"):
            fetch(file, folder.name)
    yield folder
    for file in weights:
        fetch(file, folder.name)


def _hub() -> Any:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return huggingface_hub


def _promptly(question: Callable[[], Any]) -> Any:
    """On a thread that can be abandoned, since looking up a host's address has no time limit."""
    answer: Future[Any] = Future()

    def ask() -> None:
        try:
            answer.set_result(question())
        except Exception as error:
            answer.set_exception(error)

    Thread(target=ask, daemon=True).start()
    return answer.result(_PATIENCE)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    log = logging.getLogger("huggingface_hub")
    level, had_bars = log.level, not are_progress_bars_disabled()
    log.setLevel(logging.CRITICAL)
    if had_bars:
        disable_progress_bars()
    try:
        yield
    except Exception as error:  # the hub's client lets through the errors of whichever HTTP library it uses
        if getattr(getattr(error, "response", None), "status_code", 0) in (401, 403, 404):
            raise InputError(
                f'"{name}" is neither a folder nor a model on Hugging Face that is open to you.'
            ) from error
        cause = str(error).partition("\n")[0].rstrip(".") or "no answer"
        raise InputError(
            f"{name} is not on this computer, and could not be downloaded from Hugging Face ({cause}). "
            "Connect and try again, or give --backbone a folder that holds it, or none."
        ) from error
    finally:
        log.setLevel(level)
        if had_bars:
            enable_progress_bars()
