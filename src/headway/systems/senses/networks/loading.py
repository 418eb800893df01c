"""A backbone's files as a network, on the best device and in the fastest precision that is native to it."""

from functools import lru_cache
from pathlib import Path

import torch

from headway.data.errors import InputError
from headway.data.media import TEXT
from headway.systems.senses.backbones import Backbone
from headway.systems.senses.hub import settings_in
from headway.systems.senses.networks.families import FAMILIES
from headway.systems.senses.networks.network import Network
from headway.systems.senses.networks.packed import Dense


def load(backbone: Backbone, folder: Path) -> Network:
    """A new copy, in float32, with nothing to train."""
    config = settings_in(folder, "config.json")
    if config.get("model_type") not in FAMILIES:
        raise InputError(f"{backbone.name} is of a family that Headway cannot run.")
    network = FAMILIES[config["model_type"]](backbone, folder, config)
    top = len(network.layers)
    network.depths = [top] if backbone.medium == TEXT else [top, top * 3 // 4, top // 2]
    return network.requires_grad_(False).eval().to("cuda" if torch.cuda.is_available() else "cpu")


@lru_cache(maxsize=3)
def frozen(backbone: Backbone, folder: Path, exact: bool) -> Network:
    """The copy that this process shares."""
    network = load(backbone, folder)
    if not exact and torch.cpu.get_capabilities().get("avx512_bf16"):
        for module in network.modules():
            if isinstance(module, Dense):
                module.bfloat16()
    return network
