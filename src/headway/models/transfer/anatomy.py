"""Finding the layers of anyone's torch module, by watching rows go through it."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from numbers import Integral
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from headway.data.errors import InputError, listing, shorten
from headway.models.neural.network import cause_of, copied
from headway.models.settings import Rule

LAYER = Rule(lambda value: isinstance(value, str | Integral), "a layer's name or place")
LAYERS = LAYER | Rule(
    lambda value: isinstance(value, list | tuple | range) and all(map(LAYER.allows, value)), "a list of them"
)
_RESHAPING = ("Squeeze", "Unsqueeze", "View", "UnsafeView", "Reshape", "Select", "Slice", "Clone", "ToCopy")


def network_of(source: Any) -> nn.Module:
    """Return a copy of a module, or of a fitted estimator's, in evaluation mode and with nothing frozen."""
    module = source if isinstance(source, nn.Module) else getattr(source, "module_", None)
    if not isinstance(module, nn.Module) or isinstance(module, torch.jit.ScriptModule):
        raise InputError(
            f"{shorten(repr(source))} is not a network. Give a torch module that is not scripted, or one of Headway's "
            "networks after it has been fitted."
        )
    if next(module.parameters(), None) is None:
        raise InputError("The module has no weights. Give one with at least one layer that can learn.")
    module = copied(module)
    for value in module.parameters():
        value.requires_grad_(value.is_floating_point())
    is_coarse = next(module.parameters()).element_size() < 4  # half precision would round small steps away
    return module.float() if is_coarse else module


def tried(module: nn.Module, rows: Tensor) -> Tensor:
    """Return the module's outputs for a few rows, or say why it has none."""
    try:
        outputs = module(rows)
    except Exception as error:  # the code is the user's
        raise InputError(
            f"The module cannot take rows of shape {tuple(rows.shape[1:])}: {cause_of(error)}. "
            "Give X the shape that it was trained on."
        ) from error
    if not isinstance(outputs, Tensor) or outputs.shape[:1] != rows.shape[:1]:
        raise InputError("The module must return one tensor, with a row for each row of X. Wrap it in one that does.")
    return outputs


def flat(outputs: Tensor, rows: int | None = None) -> Tensor:
    """Say how many `rows` went in: a module that calls `squeeze()` loses the first dimension of a single one."""
    return outputs.reshape(1 if rows == 1 else len(outputs), -1)


def ends_squashed(outputs: Tensor) -> bool:
    """Whether a softmax or a sigmoid made these, however they were reshaped since."""
    step = outputs.grad_fn
    while step is not None and step.name().startswith(_RESHAPING):
        step = step.next_functions[0][0]
    return step is not None and step.name().startswith(("Softmax", "Sigmoid"))


@contextmanager
def watching(parts: Mapping[str, nn.Module], see: Callable[[str, tuple[Any, ...]], object]) -> Iterator[None]:
    """Tell `see` the name and arguments of each part that this thread calls."""
    thread = threading.get_ident()

    def hook(name: str, part: nn.Module, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        if threading.get_ident() == thread:
            see(name, (*arguments, *named.values()))

    with ExitStack() as hooks:
        for name, part in parts.items():
            hooks.enter_context(part.register_forward_pre_hook(partial(hook, name), with_kwargs=True))
        yield


def layers_in(module: nn.Module, rows: Tensor) -> dict[str, nn.ModuleList]:
    """Return the parts with weights by name, in the order in which they run. A norm goes with the layer before it."""
    parts = {name: part for name, part in module.named_modules() if _holds_weights(part)}
    order: dict[str, None] = {}
    with watching(parts, lambda name, arguments: order.setdefault(name)), torch.no_grad():
        tried(module, rows)
    layers: dict[str, nn.ModuleList] = {}
    for name in order:
        part = parts[name]
        if any(other.startswith(f"{name}." if name else "") for other in order if other != name):
            part = nn.ParameterList(part.parameters(recurse=False))  # its children are layers of their own
        if layers and all(value.ndim < 2 for value in part.parameters()):
            next(reversed(layers.values())).append(part)
        else:
            layers[name] = nn.ModuleList([part])
    return layers


def _holds_weights(part: nn.Module) -> bool:
    """A weight that is worked out from others, as under `weight_norm`, belongs to the part that uses it."""
    if isinstance(part, parametrize.ParametrizationList):
        return False
    return parametrize.is_parametrized(part) or next(part.parameters(recurse=False), None) is not None


def chosen(names: Sequence[str], wanted: Any) -> list[str]:
    """Return the layers that are meant by places, by names, or by the names of blocks that hold them."""
    found: set[str] = set()
    for one in [wanted] if isinstance(wanted, str | Integral) else wanted:
        if isinstance(one, Integral):
            meant = [names[int(one)]] if -len(names) <= int(one) < len(names) else []
        else:
            meant = [name for name in names if f"{name}.".startswith(f"{one}.")]
        if not meant:
            raise InputError(f"There is no layer {shorten(repr(one))}. From 0, they are {listing(names, 12)}.")
        found.update(meant)
    return [name for name in names if name in found]


def renew(layer: nn.Module) -> None:
    """Give a layer random weights, as if it had just been made."""
    for part in layer.modules():
        if hasattr(part, "reset_parameters"):
            part.reset_parameters()  # type: ignore[operator]
        else:
            for value in part.parameters(recurse=False):
                if value.ndim > 1:
                    nn.init.normal_(value, std=0.02)


class Flat(nn.Module):
    def forward(self, inputs: Tensor) -> Tensor:
        return flat(inputs)


class _ReachedError(Exception):
    """Carries a layer's input out of the module, with the name of the cut."""


class _Exit(nn.Module):
    def __init__(self, cut: str) -> None:
        super().__init__()
        self.cut = cut

    def forward(self, *arguments: Any, **named: Any) -> Tensor:
        raise _ReachedError((*arguments, *named.values())[0], self.cut)


class Beneath(nn.Module):
    """A module up to the part `cut`, which it loses. It gives what that part was given, whatever came afterwards."""

    def __init__(self, module: nn.Module, cut: str) -> None:
        super().__init__()
        parent, _, name = cut.rpartition(".")
        setattr(module.get_submodule(parent), name, _Exit(cut))
        self.source, self.cut = module, cut

    def forward(self, inputs: Tensor) -> Tensor:
        try:
            self.source(inputs)
        except _ReachedError as reached:
            features, cut = reached.args
            if cut != self.cut:  # this is part of a module that has been cut again, lower down
                raise
            return flat(features, len(inputs))
        raise InputError("The module did not call the layer at which it was cut. Choose another for cut.")
