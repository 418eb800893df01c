"""The one loop that trains every network."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from headway.data.errors import InputError
from headway.models.neural.history import Ending, History
from headway.models.neural.optimiser import Group, Optimiser, norms
from headway.models.neural.plan import Plan

__all__ = ["Group", "History", "Plan", "best_device", "device_named", "seeded", "train"]

BatchLoss = Callable[[Tensor, float], Tensor]
_LOOK_EVERY = 16  # steps of an epoch between measurements of the gradient
_SWEEP_EVERY = 128
_LEAST_RATE = 1e-6  # at which the adaptive schedule gives up


def best_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def device_named(name: str | None) -> torch.device:
    """None is the best that there is."""
    try:
        return best_device() if name is None else torch.empty(0, device=name).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise InputError(f"The device {name!r} cannot be used: {str(error).splitlines()[0]}. Try 'cpu'.") from error


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Inside, torch's random numbers follow the seed. Afterwards they go on as if nothing had been drawn."""
    cards = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else range(0)  # type: ignore[no-untyped-call]
    with torch.random.fork_rng(cards):
        for source in (torch.default_generator, *(torch.cuda.default_generators[card] for card in cards)):
            source.manual_seed(int(seed))
        yield


def train(
    module: nn.Module,
    rows: int,
    batch_loss: BatchLoss,
    plan: Plan,
    *,
    groups: Sequence[Group] | None = None,
    held_out: Callable[[], float | Tensor] | None = None,
    tell: Callable[[int, float], None] = lambda epoch, loss: None,
) -> History:
    """Train `module` in place, on the device where it is (see `best_device`), and leave it in evaluation mode.

    `batch_loss` takes the numbers of a batch's rows (int64, on the CPU) and the share of the steps that are done, and
    returns the batch's mean loss. If that needs no gradient, then it has set the parameters' `.grad` itself.

    `groups` says what is trained and how fast; by default, all that requires a gradient. The rest is frozen: it costs
    no gradient, and its batch norm and dropout stay in evaluation mode.

    `held_out` gives a loss on other rows. It is called in evaluation mode, before training and after each epoch, and
    the best weights by it are the ones kept. Training that diverges keeps its best weights too. So does Ctrl-C, which
    is then raised again. `tell` hears each epoch's number and loss.
    """
    optimiser = Optimiser([Group(module.parameters())] if groups is None else groups, plan)
    if not optimiser.parameters or rows < 1:
        raise InputError(f"There is nothing to train: {'every layer is frozen' if rows else 'there are no rows'}.")
    with seeded(plan.seed), torch.enable_grad(), _others_frozen(module, optimiser.parameters) as learning:
        return _Run(module, learning, optimiser, plan, held_out).go(rows, batch_loss, tell)


@contextmanager
def _others_frozen(module: nn.Module, trained: list[Tensor]) -> Iterator[list[nn.Module]]:
    """Yield the parts of the module that belong in training mode."""
    chosen = set(trained)
    others: list[Tensor] = [value for value in module.parameters() if value.requires_grad and value not in chosen]

    def learning(part: nn.Module) -> Iterator[nn.Module]:
        held = list(part.parameters())
        if not held or not chosen.isdisjoint(held):
            yield part
            for child in part.children():
                yield from learning(child)

    parts, had_cudnn = list(learning(module)), torch.backends.cudnn.enabled
    try:
        # cuDNN refuses to pass a gradient back through a recurrent layer in evaluation mode, as a frozen one is.
        if any(isinstance(part, nn.RNNBase) and part not in parts for part in module.modules()):
            torch.backends.cudnn.enabled = False
        for value in others:
            value.requires_grad_(False)
        for value in trained:
            value.grad = None
        module.eval()
        yield parts
    finally:
        torch.backends.cudnn.enabled = had_cudnn
        module.eval()
        for value in trained:
            value.grad = None
        for value in others:
            value.requires_grad_(True)


class _Run:
    def __init__(
        self,
        module: nn.Module,
        learning: list[nn.Module],
        optimiser: Optimiser,
        plan: Plan,
        held_out: Callable[[], float | Tensor] | None,
    ) -> None:
        self._learning, self._optimiser, self._plan, self._held_out = learning, optimiser, plan, held_out
        self._layers = _layers(module, optimiser.parameters)
        self._state = [value.detach() for value in optimiser.parameters]
        self._state += [buffer for part in learning for buffer in part.buffers(recurse=False)]
        self._best = [value.clone() for value in self._state]
        self._step, self._slowing, self._peak = 0, 1.0, -math.inf
        self._first: tuple[float, tuple[float, ...]] = (math.nan, ())

    def go(self, rows: int, batch_loss: BatchLoss, tell: Callable[[int, float], None]) -> History:
        plan = self._plan
        losses, scores, gradients, weights = [], [], [], []
        least = math.inf if self._held_out is None else self._score(self._held_out)
        best_epoch, idle = 0, 0
        ending: Ending = "out_of_epochs"
        is_last_kept = False
        try:
            for epoch in range(1, plan.epochs + 1):
                loss, sizes = self._epoch(rows, batch_loss)
                tell(epoch, loss)
                losses.append(loss)
                gradients.append(sizes)
                weights.append(tuple(norms([value.detach() for value in self._layers.values()])))
                if self._held_out is None:
                    score = loss + self._optimiser.penalty()
                else:
                    scores.append(score := self._score(self._held_out))
                if not math.isfinite(loss + score + sum(weights[-1])):
                    ending = "diverged"
                    break
                idle = 0 if score < least - plan.tolerance else idle + 1
                if score < least:
                    least, best_epoch = score, epoch
                    torch._foreach_copy_(self._best, self._state)
                if plan.patience is not None and idle >= plan.patience:
                    if plan.schedule != "adaptive" or plan.rate * self._slowing <= _LEAST_RATE:
                        ending = "converged"
                        break
                    self._slowing, idle = self._slowing / 5, 0
            is_last_kept = self._held_out is None and ending != "diverged"
        finally:
            if not is_last_kept:
                torch._foreach_copy_(self._state, self._best)
        return History(
            first_loss=self._first[0],
            peak_loss=self._peak,
            loss=tuple(losses),
            held_out=tuple(scores),
            layers=tuple(self._layers),
            first_gradients=self._first[1],
            gradients=tuple(gradients),
            weights=tuple(weights),
            kept_epoch=len(losses) if is_last_kept else best_epoch,
            ending=ending,
        )

    def _epoch(self, rows: int, batch_loss: BatchLoss) -> tuple[float, tuple[float, ...]]:
        """Return the mean loss, and the mean size of each layer's gradient."""
        plan, count = self._plan, self._plan.batches(rows)
        steps = count * plan.epochs
        self._set_training(True)
        losses, sizes = [], []
        order = torch.randperm(rows) if plan.shuffle else torch.arange(rows)
        for place, batch in enumerate(order.tensor_split(count)):
            loss = batch_loss(batch, self._step / steps)
            if loss.requires_grad:
                loss.backward()  # type: ignore[no-untyped-call]
                loss = loss.detach()
            losses.append(loss)
            if place % _LOOK_EVERY == 0:
                sizes.append(self._gradient_sizes())
                if self._step == 0:
                    self._first = (float(loss), tuple(sizes[0]))
            self._optimiser.step(plan.rate_at(self._step, steps) * self._slowing)
            self._step += 1
            if self._step % _SWEEP_EVERY == 0:
                self._optimiser.sweep()
        stacked = torch.stack(losses)
        self._peak = max(self._peak, float(stacked.max()))
        return float(stacked.mean()), tuple(sum(each) / len(sizes) for each in zip(*sizes, strict=True))

    def _gradient_sizes(self) -> list[float]:
        return norms([value.new_zeros(1) if value.grad is None else value.grad for value in self._layers.values()])

    def _score(self, held_out: Callable[[], float | Tensor]) -> float:
        self._set_training(False)
        with torch.no_grad():
            score = float(held_out())
        return math.inf if math.isnan(score) else score

    def _set_training(self, is_training: bool) -> None:
        for part in self._learning:
            if part.training != is_training:
                part.training = is_training  # `train()` would reach the frozen parts inside it


def _layers(module: nn.Module, trained: list[Tensor]) -> dict[str, Tensor]:
    """The trained matrices and filters, by name. Where there are none, whatever is trained."""
    chosen = set(trained)
    named: dict[str, Tensor] = {
        name.removesuffix(".weight"): value for name, value in module.named_parameters() if value in chosen
    }
    return {name: value for name, value in named.items() if value.ndim > 1} or named
