"""Which network reads a medium, and exactly which weights it has."""

import os
import time
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from headway.data.errors import InputError
from headway.data.media import IMAGE, SOUND, TEXT
from headway.data.progress import Say, unsaid
from headway.models.neural.extra import has_torch, needs_torch
from headway.systems.senses.cache import user_cache
from headway.systems.senses.hub import cached, fetching, folder_revision, settings_in, weights_in
from headway.systems.senses.items import digest, typical
lazy from headway.systems.senses.embedding import gauge_of

PLAIN = "none"  # pixels or log-mel, with no network
DEFAULTS = {
    TEXT: "sentence-transformers/all-MiniLM-L6-v2",
    IMAGE: "facebook/dinov2-small",
    SOUND: "openai/whisper-tiny",
}
_PLURALS = {TEXT: "text", IMAGE: "images", SOUND: "sound"}
_POOLINGS = {"cls_token": "first", "max_tokens": "max", "lasttoken": "last"}
_LONGEST = 512  # tokens in a window


@dataclass(frozen=True)
class Backbone:
    """Plain data, which is stored with saved systems."""

    medium: str
    name: str  # on Hugging Face, or an absolute folder, or PLAIN
    revision: str = ""  # a commit, or a hash of the folder
    size: int = 0  # the side of an image, or the tokens in a window of text
    pooling: str = "mean"  # of a text's tokens
    prefix: str = ""  # put before each text


def has_deep() -> bool:
    return has_torch() and find_spec("transformers") is not None


def find_backbone(medium: str, name: str = "auto", say: Say = unsaid) -> Backbone:
    """Pin the backbone, and download it if it is not here. Without the extra, "auto" is PLAIN for images and sound."""
    if name == PLAIN or (name == "auto" and medium != TEXT and not has_deep()):
        if medium == TEXT:
            raise InputError("Text has no embedding without a backbone.")
        return Backbone(medium, PLAIN)
    name = DEFAULTS[medium] if name == "auto" else name
    _require_deep(name)
    if not name:
        raise InputError('The backbone has no name. Give "auto", "none", a name on Hugging Face or a folder.')
    if (folder := Path(os.path.expanduser(name))).is_dir():  # noqa: PTH111 - Path's raises for an unknown user
        return _described(medium, str(folder.resolve()), folder_revision(folder), folder)
    if folder.is_absolute() or name.startswith("."):
        raise InputError(f"There is no folder {name}.")
    name, _, revision = name.partition("@")
    if (here := cached(name, revision)) is not None and _medium_in(here):
        return _described(medium, name, here.name, here)
    with fetching(name, revision, say) as folder:
        return _described(medium, name, folder.name, folder)


def folder_of(backbone: Backbone, say: Say = unsaid) -> Path:
    """Where the pinned files are. They are downloaded again if they have gone."""
    _require_deep(backbone.name)
    if (folder := Path(backbone.name)).is_absolute():
        if not folder.is_dir():
            raise InputError(f"The backbone's folder, {folder}, is gone. Put it back, or fit again.")
        if folder_revision(folder) != backbone.revision:
            raise InputError(f"The backbone in {folder} has changed since it was used. Put it back, or fit again.")
        return folder
    if (here := cached(backbone.name, backbone.revision)) is not None:
        return here
    with fetching(backbone.name, backbone.revision, say) as folder:
        return folder


def is_exact() -> bool:
    """Whether the user has asked for float32 throughout."""
    asked = os.environ.get("HEADWAY_PRECISION") or "auto"
    if asked not in ("auto", "float32"):
        raise InputError(f'HEADWAY_PRECISION is "auto" or "float32", not "{asked}".')
    return asked == "float32"


def settings_of(backbone: Backbone) -> list[object]:
    """All that its embeddings depend on. A folder's hash stands for it, wherever it lies."""
    return [asdict(backbone) | {"name": "" if backbone.revision else backbone.name}, is_exact()]


def cost_of(backbone: Backbone) -> tuple[float, float]:
    """Return the milliseconds that one typical item takes once the backbone is loaded, and its megabytes."""
    cache, key = user_cache(), digest(f"cost {settings_of(backbone)}")
    if (known := cache.get([key]).get(key)) is None:
        gauge, item, seconds = gauge_of(backbone), typical(backbone.medium), []
        for _ in range(4):
            began = time.perf_counter()
            gauge.finish([gauge.prepare(item)])
            seconds.append(time.perf_counter() - began)
        files = [] if backbone.name == PLAIN else weights_in(folder_of(backbone))
        known = np.array([1000 * min(seconds), sum(file.stat().st_size for file in files) / 1e6], np.float32)
        cache.put({key: known})
    return float(known[0]), float(known[1])


def _require_deep(name: str) -> None:
    if not has_deep():
        raise InputError(needs_torch(f"The backbone {name}"))


def preprocessing(folder: Path) -> dict[str, Any]:
    joint = settings_in(folder, "processor_config.json")
    return (
        settings_in(folder, "preprocessor_config.json")
        or joint.get("image_processor")
        or joint.get("feature_extractor")
        or {}
    )


def _medium_in(folder: Path) -> str | None:
    if "sampling_rate" in (about := preprocessing(folder)):
        return SOUND
    if about:
        return IMAGE
    return TEXT if any(any(folder.glob(pattern)) for pattern in ("tokenizer.json", "vocab.*", "*.model")) else None


def _described(medium: str, name: str, revision: str, folder: Path) -> Backbone:
    config, found = settings_in(folder, "config.json"), _medium_in(folder)
    if "auto_map" in config:
        raise InputError(f"{name} needs code of its own, which Headway does not run. Choose another backbone.")
    if "model_type" not in config:
        raise InputError(f"{name} is not a model in the format of transformers. Choose another backbone.")
    if found is None:
        raise InputError(f"{name} has neither a tokenizer nor a preprocessor_config.json. Save that beside the model.")
    if found != medium:
        raise InputError(f"{name} is a backbone for {_PLURALS[found]}, not for {_PLURALS[medium]}.")
    if medium == IMAGE:
        about = preprocessing(folder)
        size = (about.get("do_center_crop") and about.get("crop_size")) or about.get("size") or 224
        return Backbone(medium, name, revision, size if isinstance(size, int) else min(filter(None, size.values())))
    if medium == SOUND:
        return Backbone(medium, name, revision)
    places = config.get("max_position_embeddings")
    limits = [
        settings_in(folder, "sentence_bert_config.json").get("max_seq_length"),
        settings_in(folder, "tokenizer_config.json").get("model_max_length"),
        places and places - 2 * (config.get("pad_token_id") == 1),  # RoBERTa's kin count theirs from 2
        _LONGEST,
    ]
    modes = settings_in(folder, "1_Pooling/config.json")
    pooling = next((way for mode, way in _POOLINGS.items() if modes.get(f"pooling_mode_{mode}")), "mean")
    prefix = "query: " if "e5" in Path(name).name.lower().split("-") else ""  # as that family was trained
    return Backbone(medium, name, revision, int(min(filter(None, limits))), pooling, prefix)
