"""Working out a row of numbers for each of many items: once for each content, a batch at a time, and kept."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from headway.data.arrays import Array, Floats
from headway.data.errors import InputError
from headway.data.media import IMAGE, SOUND, TEXT
from headway.data.progress import Say
from headway.systems.senses.cache import user_cache
from headway.systems.senses.items import Item, digest, identity
from headway.systems.senses.synthesis import Changes, changer, signature

VERSIONS = {TEXT: 4, IMAGE: 4, SOUND: 5}  # of the arithmetic in this package: rows cached under another are not used
_NOUNS = {TEXT: "texts", IMAGE: "images", SOUND: "sounds"}
_BATCH = {TEXT: 512, IMAGE: 32, SOUND: 128}  # items between writes to the cache
_BATCH_NUMBERS = 2_000_000  # a batch also ends when it holds this many
_QUIET = 1  # seconds between lines of progress
_NAMED = 10  # files in an error


@dataclass(frozen=True)
class Gauge:
    prepare: Callable[[Any], list[Array]]  # a decoded item, as pieces of bounded size
    finish: Callable[[list[list[Array]]], Floats] = lambda batch: np.stack([pieces[0] for pieces in batch])
    enough: int = 0  # as for `read_image`


def measured(
    medium: str,
    settings: Sequence[object],
    gauge: Callable[[], Gauge],
    items: Sequence[Item],
    change: Changes,
    say: Say,
    keep: bool,
) -> list[Floats | None]:
    """Return each item's row. `settings` is all that the gauge depends on, and it is made only if there is work."""
    prefix = digest(json.dumps([VERSIONS[medium], medium, settings, signature(change, medium)]))
    keys, faults = dict[str | Path, bytes](), list[str]()
    for item in dict.fromkeys(items):
        if item is None:
            continue
        if isinstance(item, str) != (medium == TEXT):
            raise TypeError(f"An item of {medium} cannot be a {type(item).__name__}.")
        try:
            keys[item] = prefix + identity(item)
        except InputError as error:
            faults.append(str(error))
    cache = user_cache(keep)
    rows = cache.get(list(keys.values()))
    if waiting := [item for item, key in keys.items() if key not in rows]:
        made, spoke = gauge(), time.monotonic()
        if medium == TEXT:
            waiting.sort(key=lambda text: len(str(text)))  # a batch then has few lengths
        for done, batch in _batches(medium, made, waiting, keys, change, faults):
            new = dict(zip(batch, made.finish(list(batch.values())).astype(np.float32), strict=True))
            cache.put(new)
            rows |= new
            if done < len(waiting) and time.monotonic() > spoke + _QUIET:
                say(f"Embedding {_NOUNS[medium]}: {done:,} of {len(waiting):,}")
                spoke = time.monotonic()
    if faults:
        raise InputError(_listed(faults))
    return [None if item is None else rows[keys[item]] for item in items]


def _batches(
    medium: str,
    gauge: Gauge,
    items: list[str | Path],
    keys: dict[str | Path, bytes],
    change: Changes,
    faults: list[str],
) -> Iterator[tuple[int, dict[bytes, list[Array]]]]:
    """Yield how many items are done, and the next few by key. Those that cannot be read are added to `faults`."""
    batch, seen, numbers = dict[bytes, list[Array]](), set[bytes](), 0
    alter = changer(change, medium, gauge.enough)
    for done, item in enumerate(items, 1):
        if keys[item] not in seen:
            try:
                batch[keys[item]] = pieces = gauge.prepare(alter(item))
                seen.add(keys[item])
                numbers += sum(piece.size for piece in pieces)
            except InputError as error:
                faults.append(str(error))
        if batch and (len(batch) >= _BATCH[medium] or numbers >= _BATCH_NUMBERS or done == len(items)):
            yield done, batch
            batch, numbers = {}, 0


def _listed(faults: list[str]) -> str:
    faults = list(dict.fromkeys(faults))
    if len(faults) == 1:
        return f"{faults[0]} Replace it, or leave it out."
    lines = faults[:_NAMED] + [f"And {len(faults) - _NAMED:,} more."] * (len(faults) > _NAMED)
    return " ".join([f"{len(faults):,} files cannot be used. Replace them, or leave them out.", *lines])


def stacked(rows: Sequence[Floats | None], width: int) -> Floats:
    """A missing item's row is NaN."""
    blank = np.full(width, np.nan, np.float32)
    return np.array([blank if row is None else row for row in rows], np.float32).reshape(len(rows), width)
