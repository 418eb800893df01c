"""The scores that link tags, and which links a tagging scheme forbids.

Every kernel here takes two padded tables, both of log scores:

- `scores` is (tokens, width): each tag at each token. Its padding is −inf.
- `links` is (tags + 2, width): a row for each tag that a step leaves, then one for starting and one for ending. Its
  padding is 0.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from headway.data.arrays import Booleans, Floats, Integers, sums
from headway.data.spans import Scheme
from headway.models.compiling import inlined, unsigned
from headway.models.settings import check_choice
from headway.models.structured.lanes import load, padded

_STRAYS = 0.01  # the share of spans that may break a scheme, as slips, before it is taken not to be in use


@inlined
def row_of(scores: Floats, symbols: Integers | None, token: int) -> Any:
    """With `symbols`, the scores have a row for each symbol and not each token. The last is for all later ones too."""
    if symbols is None:
        return unsigned(token)
    return unsigned(min(symbols[unsigned(token)], len(scores) - 1))


@inlined
def with_ends(scores: Floats, links: Floats, token: int, lane: int) -> Any:
    """Some of a token's scores, with those of starting if it is the first, and of ending if it is the last."""
    score = load(scores, token, lane)
    if token == 0:
        score += load(links, len(links) - 2, lane)
    if token == len(scores) - 1:
        score += load(links, len(links) - 1, lane)
    return score


def link_rows(tags: int) -> Integers:
    """Return where the rows of the links of this many tags go, in those of a model that has since met more."""
    return np.r_[:tags, -2, -1]


def count_links(tags: Integers, bounds: Integers, weights: Floats, classes: int) -> Floats:
    """Return how often each link is taken, as (tags + 2, tags). No sentence may be empty."""
    before = np.roll(tags, 1).astype(np.int64)
    before[bounds[:-1]] = classes
    taken = np.concatenate([before * classes + tags, (classes + 1) * classes + tags[bounds[1:] - 1]])
    amounts = np.concatenate([np.repeat(weights, np.diff(bounds)), weights])
    return sums(taken, amounts, (classes + 2) * classes).reshape(classes + 2, classes)


def forbidden(classes: Sequence[object]) -> Booleans:
    """Return the links that BIO, BIOES or BILOU rule out, as (tags + 2, tags). Other tags rule out none."""
    scheme = Scheme.of(list(map(str, classes)))
    kinds, in_span = scheme.kind, scheme.kind >= 0
    is_open = in_span & ~scheme.closes
    goes_on = in_span & ~scheme.opens & np.isin(kinds, kinds[is_open & scheme.opens])
    must_go_on = is_open & np.isin(kinds, kinds[goes_on & scheme.closes])
    continues = is_open[:, None] & goes_on & (kinds[:, None] == kinds)
    steps = (goes_on | must_go_on[:, None]) & ~continues
    can_stand_alone = ~goes_on & ~must_go_on  # without such a tag, some lengths would have no path at all
    return np.vstack([steps, goes_on, must_go_on]) & can_stand_alone.any()


def is_enforced(valid_transitions: bool | str, classes: Sequence[object], counts: Floats) -> bool:
    """Read the setting. `auto` asks whether the links taken obey the scheme that the tags look like: IOB1 does not."""
    check_choice("valid_transitions", valid_transitions, ("auto", True, False))
    if valid_transitions != "auto":
        return bool(valid_transitions)
    banned = forbidden(classes)
    opening = Scheme.of(list(map(str, classes))).opens
    return bool(banned.any() and counts[banned].sum() <= _STRAYS * counts[:-1, opening].sum())


@lru_cache(maxsize=8)
def bans(classes: tuple[object, ...], enforced: bool) -> Floats:
    """Return what to add to the links so that no path takes a forbidden one."""
    return padded(np.where(forbidden(classes) & enforced, -np.inf, 0.0))
