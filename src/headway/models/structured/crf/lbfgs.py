"""L-BFGS, which becomes OWL-QN (Andrew and Gao, 2007) under an L1 penalty."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from headway.data.arrays import Floats
from headway.models.compiling import loose_kernel

_TRIES = 40


@dataclass(frozen=True)
class Stopping:
    iterations: int
    epsilon: float  # for the gradient's length, as a share of the weights'
    delta: float  # for the objective's fall over `period` iterations, as a share of it
    period: int


def minimise(
    smooth: Callable[[Floats], tuple[float, Floats]],
    curvature: Floats,
    l1: float,
    memories: int,
    stopping: Stopping,
    report: Callable[[int, float], None],
) -> tuple[Floats, list[float], bool]:
    """Minimise `smooth(x) + l1 * |x|` from 0. Returns x, the objective at each iteration, and whether it converged.

    `curvature` is a guess at the Hessian's diagonal, up to a factor.
    """
    x: Floats = np.zeros(len(curvature))
    softness = 1 / curvature
    moves, changes = np.empty((memories, len(x))), np.empty((memories, len(x)))
    products, remembered, scale = np.empty(memories), 0, 0.0
    objective, gradient = smooth(x)
    history = [objective]
    while True:
        slope = _least_slope(x, gradient, l1) if l1 else gradient
        is_level = dot(slope, slope) <= stopping.epsilon**2 * max(dot(x, x), 1)
        has_settled = (
            len(history) > stopping.period and history[-1 - stopping.period] - objective <= stopping.delta * objective
        )
        if is_level or has_settled or len(history) > stopping.iterations:
            return x, history, is_level or has_settled
        scale = scale if remembered else 1 / np.sqrt(dot(slope, slope * softness))
        direction = _direction(slope, softness, scale, moves, changes, products, remembered)

        step = 1.0
        for _ in range(_TRIES):
            trial = _stepped(x, direction, step, slope, l1 > 0)
            move = trial - x
            value, new_gradient = smooth(trial)
            value += l1 * np.abs(trial).sum() if l1 else 0.0
            expected = dot(slope, move)
            if value <= objective + 1e-4 * expected and value < objective:
                break
            parabola = expected / (2 * (objective + expected - value)) if value > objective + expected else 0.5
            step *= min(max(0.1, parabola), 0.5)
        else:
            if not remembered:  # not even straight downhill gains anything that a float can show
                return x, history, True
            remembered = 0
            continue

        change = new_gradient - gradient
        if (product := dot(move, change)) > 0:
            slot = remembered % memories
            moves[slot], changes[slot], products[slot] = move, change, product
            scale, remembered = product / dot(change, change * softness), remembered + 1
        x, objective, gradient = trial, value, new_gradient
        history.append(objective)
        report(len(history) - 1, objective)


@loose_kernel
def dot(a: Floats, b: Floats) -> float:
    """Unlike BLAS, this starts no threads, and gives one answer however many there are."""
    total = 0.0
    for n in range(len(a)):
        total += a[n] * b[n]
    return total


def _least_slope(x: Floats, gradient: Floats, l1: float) -> Floats:
    """Return the smallest subgradient."""
    return np.where(x == 0, gradient - np.clip(gradient, -l1, l1), gradient + np.copysign(l1, x))


@loose_kernel
def _stepped(x: Floats, direction: Floats, step: float, slope: Floats, keep_signs: bool) -> Floats:
    """With `keep_signs`, a weight stops at 0, and leaves 0 only downhill."""
    trial = np.empty(len(x))
    for n in range(len(x)):
        moved = x[n] + step * direction[n]
        side = x[n] if x[n] else -slope[n]
        trial[n] = 0.0 if keep_signs and moved * side <= 0 else moved
    return trial


@loose_kernel
def _direction(
    slope: Floats, softness: Floats, scale: float, moves: Floats, changes: Floats, products: Floats, remembered: int
) -> Floats:
    """The two-loop recursion."""
    direction, amounts = np.empty(len(slope)), np.empty(len(moves))
    for n in range(len(slope)):
        direction[n] = -slope[n]
    oldest = max(remembered - len(moves), 0)
    for age in range(remembered - 1, oldest - 1, -1):
        slot = age % len(moves)
        amounts[slot] = amount = dot(moves[slot], direction) / products[slot]
        for n in range(len(slope)):
            direction[n] -= amount * changes[slot, n]
    for n in range(len(slope)):
        direction[n] *= scale * softness[n]
    for age in range(oldest, remembered):
        slot = age % len(moves)
        amount = amounts[slot] - dot(changes[slot], direction) / products[slot]
        for n in range(len(slope)):
            direction[n] += amount * moves[slot, n]
    return direction
