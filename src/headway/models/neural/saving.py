"""An estimator's settings and torch module as plain values and arrays, for `structured/state.py` to write."""

from typing import Any

import numpy as np
import torch
from torch import nn

from headway.data.errors import InputError
from headway.models.neural.design import RULES, SHAPE, Design
from headway.models.settings import check_settings
from headway.models.structured.state import State, require, value

_PREFIX = "module."


def plain_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Those that JSON can hold."""
    plain = {name: np.asarray(item).tolist() if isinstance(item, np.generic | np.ndarray | list | tuple) else item
             for name, item in settings.items()}  # fmt: skip
    return {name: item for name, item in plain.items() if isinstance(item, str | int | float | list | None)}


def stored_design(state: State) -> Design:
    require(value(state, "shape", dict).keys() == set(SHAPE), "its layers are unknown")
    check_settings(design := Design(**state["shape"]), RULES)
    return design


def module_state(module: nn.Module) -> State:
    return {_PREFIX + name: item.cpu().numpy().copy(order="C") for name, item in module.state_dict().items()}


def restore_module(module: nn.Module, state: State) -> None:
    arrays = {name.removeprefix(_PREFIX): item for name, item in state.items() if name.startswith(_PREFIX)}
    require(all(isinstance(item, np.ndarray) for item in arrays.values()), "a weight is not an array")
    try:
        module.load_state_dict({name: torch.tensor(item) for name, item in arrays.items()})
    except RuntimeError as error:
        raise InputError(f"The saved weights do not fit the network: {' '.join(str(error).split())}") from error
    module.eval()
