"""One step down the gradient: clipping, penalties, and SGD, momentum or Adam.

The classes of `torch.optim` take seconds to import PyTorch's compiler, and longer over a step of a small network than
its arithmetic does. This calls the fused kernels that they call.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from headway.models.neural.plan import Plan

_TINY = 1e-15


@dataclass(frozen=True)
class Group:
    """Parameters that are trained at `pace` times the plan's rate."""

    parameters: Iterable[Tensor]
    pace: float = 1.0


@dataclass(frozen=True)
class _Slot:
    """A parameter, and what the optimiser remembers of it."""

    value: Tensor
    moments: tuple[Tensor, ...]
    steps: Tensor  # one cell of the optimiser's


class Optimiser:
    def __init__(self, groups: Sequence[Group], plan: Plan) -> None:
        self._plan = plan
        self._sets: dict[tuple[float, bool, torch.dtype], list[_Slot]] = {}  # by pace, whether penalised, and type
        paces = {value: group.pace for group in groups for value in group.parameters}
        self.parameters = [value for value, pace in paces.items() if value.requires_grad and pace > 0]
        self._steps = torch.zeros(len(paces), dtype=torch.float32, device=next(iter(paces), torch.empty(0)).device)
        count = {"sgd": 0, "momentum": int(plan.momentum > 0), "adam": 2}[plan.optimiser]
        for value, steps in zip(self.parameters, self._steps, strict=False):
            slot = _Slot(value, tuple(torch.zeros_like(value) for _ in range(count)), steps)
            is_penalised = value.ndim > 1 and bool(plan.l1 or plan.l2)
            self._sets.setdefault((float(paces[value]), is_penalised, value.dtype), []).append(slot)

    def step(self, rate: float) -> None:
        """Use the parameters' gradients up. One that has none, such as the head of an absent task, stays as it is."""
        with torch.no_grad():
            if self._plan.clip is not None:
                torch.nn.utils.clip_grad_norm_(self.parameters, self._plan.clip, foreach=True)
            self._steps.add_(1)
            for (pace, is_penalised, _), slots in self._sets.items():
                if missed := [slot.steps for slot in slots if slot.value.grad is None]:
                    torch._foreach_sub_(missed, 1)
                    slots = [slot for slot in slots if slot.value.grad is not None]
                if slots:
                    self._move(slots, float(rate * pace), is_penalised)
        for value in self.parameters:
            value.grad = None

    def _move(self, slots: list[_Slot], rate: float, is_penalised: bool) -> None:
        plan = self._plan
        values = [slot.value for slot in slots]
        gradients = [value.grad for value in values if value.grad is not None]
        moments = [list(each) for each in zip(*(slot.moments for slot in slots), strict=True)]
        decay = float(plan.l2) if is_penalised else 0.0
        if is_penalised and plan.l1:
            torch._foreach_add_(gradients, torch._foreach_sign(values), alpha=plan.l1)
        if plan.optimiser == "adam":
            steps = [slot.steps for slot in slots]
            torch._fused_adam_(
                values, gradients, moments[0], moments[1], [], steps, lr=rate, beta1=plan.beta_1, beta2=plan.beta_2,
                weight_decay=decay, eps=plan.epsilon, amsgrad=False, maximize=False,
            )  # fmt: skip
        else:
            torch._fused_sgd_(
                values, gradients, moments[0] if moments else [], lr=rate, momentum=plan.momentum if moments else 0.0,
                weight_decay=decay, dampening=0.0, nesterov=bool(plan.nesterov and moments), maximize=False,
                is_first_step=False,
            )  # fmt: skip

    def penalty(self) -> float:
        plan = self._plan
        weights = [slot.value.detach() for (_, paid, _), slots in self._sets.items() if paid for slot in slots]
        squares = sum(norm**2 for norm in norms(weights)) if plan.l2 else 0.0
        return plan.l2 * squares / 2 + (plan.l1 * sum(norms(weights, 1)) if plan.l1 else 0.0)

    def sweep(self) -> None:
        """Zero what is decaying towards the denormal numbers, on which some processors are a hundred times slower.

        The processor's own switch for this holds for one thread, and would change the sums of the caller's code too.
        """
        for (_, is_penalised, _), slots in self._sets.items():
            for slot in slots:
                for moment, least in zip(slot.moments, (_TINY**1.5, _TINY**2.2), strict=False):
                    torch.hardshrink(moment, least, out=moment)
                if is_penalised:
                    torch.hardshrink(slot.value.detach(), _TINY, out=slot.value.detach())


def norms(tensors: list[Tensor], order: int = 2) -> list[float]:
    return torch.stack(torch._foreach_norm(tensors, order)).tolist() if tensors else []
