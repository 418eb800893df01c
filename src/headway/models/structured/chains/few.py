"""The inner loops of `paths.py` and `sums.py` for up to four tags.

With so few, a token's arithmetic is brief, and the time goes on waiting for the token before. So what passes from one
to the next stays in registers. Tags that the chain lacks stand at −inf, or have no chance, whatever links they meet.
"""

from typing import Any

import numpy as np

from headway.data.arrays import Floats, Integers
from headway.models.compiling import bare_kernel, inlined, unsigned
from headway.models.lanes import larger, largest, smaller, total
from headway.models.structured.chains.links import row_of, with_ends
from headway.models.structured.lanes import LANES, bits_above, exp, first_four, load, spread, store

FEW = 4
_AHEAD = 16  # tokens: the odds of a later one are worked out while this one waits


@inlined
def _rows(table: Floats, tags: int) -> tuple[Any, Any, Any, Any]:
    last = tags - 1
    return load(table, 0, 0), load(table, min(1, last), 0), load(table, min(2, last), 0), load(table, min(3, last), 0)


@inlined
def _times(lanes: Any, rows: tuple[Any, Any, Any, Any]) -> Any:
    a, b, c, d = first_four(lanes)
    return (a * rows[0] + b * rows[1]) + (c * rows[2] + d * rows[3])


@bare_kernel
def advance_few(
    scores: Floats, symbols: Integers | None, start: int, links: Floats, best: Floats, pointers: Integers
) -> float:
    """Move the first row of `best` on over these tokens, and return what was subtracted from it on the way.

    A token has one pointer: each tag has a bit in its low byte and a bit in its high byte.
    """
    rows, last, taken_off = _rows(links, len(links) - 2), load(best, 0, 0), 0.0
    for token in range(len(pointers)):
        a, b, c, d = first_four(last)
        a, b, c, d = a + rows[0], b + rows[1], c + rows[2], d + rows[3]
        early, late = larger(b, a), larger(d, c)
        are_late = bits_above(late, early)
        pointers[unsigned(token), 0] = (
            are_late << LANES | (are_late & bits_above(d, c)) | (~are_late & bits_above(b, a))
        )
        last = larger(late, early) + load(scores, row_of(scores, symbols, start + token), 0)
        if token & 31 == 31 and largest(last) > -np.inf:
            top = largest(last)
            last, taken_off = last - top, taken_off + top
    store(best, 0, 0, last)
    return taken_off


@bare_kernel
def advance_two(
    scores: Floats, symbols: Integers | None, start: int, links: Floats, best: Floats, pointers: Integers
) -> float:
    """The same for two tags, where plain numbers are quicker than a vector."""
    one, two, taken_off = best[0, 0], best[0, 1], 0.0
    stay, rise, fall, keep = links[0, 0], links[0, 1], links[1, 0], links[1, 1]
    for token in range(len(pointers)):
        a, b, c, d = one + stay, two + fall, one + rise, two + keep
        pointers[unsigned(token), 0] = (b > a) + 2 * (d > c)
        row = row_of(scores, symbols, start + token)
        one, two = larger(b, a) + scores[row, 0], larger(d, c) + scores[row, 1]
        if token & 31 == 31 and max(one, two) > -np.inf:
            top = max(one, two)
            one, two, taken_off = one - top, two - top, taken_off + top
    best[0, 0], best[0, 1] = one, two
    return taken_off


@inlined
def trace_few(pointers: Integers, last: int, path: Integers) -> None:
    for token in range(len(path) - 1, -1, -1):
        path[unsigned(token)] = last
        bits = pointers[unsigned(token), 0] >> last
        last = (bits & 1) | (bits >> (LANES - 1) & 2)


@bare_kernel
def forward_few(scores: Floats, links: Floats, steps: Floats, alphas: Floats) -> tuple[float, float]:
    """Return the log of the sum, and the least odds of reaching a tag. The last row of `alphas` sums to 1."""
    length, tags = len(scores), len(links) - 2
    rows, reach, least, log_sum = _rows(steps, tags), spread(1.0), spread(1.0), 0.0
    ahead = min(_AHEAD, length)
    for later in range(length + ahead):
        if later < length:
            score = with_ends(scores, links, later, 0)
            top = largest(score)
            store(alphas, later, 0, exp(score - top))
            log_sum += top
        token = later - ahead
        if token >= 0:
            least, alpha = smaller(least, reach), reach * load(alphas, token, 0)
            size = total(alpha)
            if not 1e-20 < size < 1e20 or token == length - 1:
                alpha, log_sum = alpha * (1 / size), log_sum + np.log(size)
            store(alphas, token, 0, alpha)
            reach = _times(alpha, rows)
    return log_sum, -largest(0.0 - least)


@bare_kernel
def backward_few(alphas: Floats, weight: float, tags: int, steps: Floats, back_steps: Floats, pairs: Floats) -> None:
    """Each tag's probability flows back to the tags that lead to it, which needs no table but `alphas`."""
    rows, back_rows, alpha = _rows(steps, tags), _rows(back_steps, tags), load(alphas, len(alphas) - 1, 0)
    beta, first = spread(weight), spread(0.0)
    second = third = fourth = first
    for token in range(len(alphas) - 1, 0, -1):
        store(alphas, token, 0, alpha * beta)
        before = load(alphas, token - 1, 0)
        onward = beta * (alpha / _times(before, rows))
        alpha, beta = before, _times(onward, back_rows)
        a, b, c, d = first_four(alpha)
        first, second, third, fourth = first + a * onward, second + b * onward, third + c * onward, fourth + d * onward
    store(alphas, 0, 0, alpha * beta)
    for tag, sums in enumerate((first, second, third, fourth)):
        store(pairs, tag, 0, sums)
