"""A backbone's files as a network, on the best device and in the fastest precision that is native to it."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features  # type: ignore[import-untyped]

from headway.data.errors import InputError
from headway.data.media import TEXT
from headway.models.neural.loop import best_device
from headway.systems.senses.backbones import Backbone
from headway.systems.senses.hub import settings_in
from headway.systems.senses.items import typical
from headway.systems.senses.networks.families import family_of
from headway.systems.senses.networks.network import Network
lazy from headway.systems.senses.networks.general import General


def load(backbone: Backbone, folder: Path, exact: bool) -> Network:
    """A new copy, with float32 weights and nothing to train. It has been tried on one item."""
    config = settings_in(folder, "config.json")
    try:
        network: Network
        if family := family_of(folder, config):
            network = family(backbone, folder, config)
        else:
            network = General(backbone, folder)
        top = len(network.layers)
        network.depths = [top] if backbone.medium == TEXT or top < 4 else [top, top * 3 // 4, top // 2]
        network.is_narrow = not exact and network.may_narrow and _has_bfloat16()
        network.requires_grad_(False).eval().to(best_device())
        parts = network.embed([network.reader.prepare(typical(backbone.medium))])
        if not all(np.isfinite(part).all() for part in parts):
            raise ValueError("its outputs are not numbers")
        network.widths = [part.shape[1] for part in parts]
    except InputError:
        raise
    except Exception as error:  # the files are a stranger's, and each family fails in its own way
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise InputError(
            f"{backbone.name} cannot be used as a backbone ({type(error).__name__}: {cause}). "
            f"Choose another, or if its files are damaged, replace those in {folder}."
        ) from error
    return network


@lru_cache(maxsize=3)
def frozen(backbone: Backbone, folder: Path, exact: bool) -> Network:
    """The copy that this process shares."""
    return load(backbone, folder, exact).settled()


def _has_bfloat16() -> bool:
    """Where it is emulated, it is slower than float32."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(get_host_cpu_features().get("avx512bf16"))
