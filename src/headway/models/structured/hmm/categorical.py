"""An HMM that emits symbols."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from headway.data.arrays import Array, Floats, Integers
from headway.data.errors import InputError
from headway.models.compiling import kernel
from headway.models.settings import check_count
from headway.models.structured.chains.links import row_of
from headway.models.structured.hmm.base import HMM, normalised, thresholds
from headway.models.structured.lanes import LANES, blank, load, padded, store
from headway.models.structured.state import State, floats

_MOST_CELLS = 2**26


class _Symbols:
    """A symbol that no state emits tells nothing about the states, so it is passed over like a missing value."""

    def __init__(self, chances: Floats) -> None:
        self._chances = chances  # (states, symbols)
        by_symbol = np.vstack([chances.T, np.zeros(len(chances))])  # the last row is for every later symbol
        by_symbol[~by_symbol.any(axis=1)] = 1
        with np.errstate(divide="ignore"):
            self.table = padded(np.log(by_symbol), -np.inf)

    def score(self, X: Array, scores: Floats) -> None:
        _copy_rows(self.table, X, scores)

    def no_statistics(self) -> Floats:
        return blank(*self.table.shape)

    def count(self, X: Array, posteriors: Floats, statistics: Floats) -> None:
        _add_rows(posteriors, X, statistics)

    def draw(self, states: Integers, random: np.random.Generator) -> Array:
        symbols, draws = np.empty(len(states), np.int64), random.random(len(states))
        for state, limits in enumerate(thresholds(self._chances)):
            symbols[states == state] = np.searchsorted(limits, draws[states == state], "right")
        return symbols[:, None]


@dataclass(eq=False, repr=False, kw_only=True)
class CategoricalHMM(HMM):
    """Symbols are whole numbers from 0. `n_features` is how many there are; by default, the largest seen and one."""

    n_features: int | None = None

    def _observations(self, X: Any) -> Array:
        found = np.asarray(X)
        found = found[:, 0] if found.ndim == 2 and found.shape[1] == 1 else found
        if found.ndim != 1 or found.dtype.kind not in "biuf":
            raise InputError(
                "X must be one column of symbols, as whole numbers. np.unique(X, return_inverse=True) numbers them."
            )
        with np.errstate(invalid="ignore"):
            symbols = np.require(found.astype(np.int64, copy=False), requirements=["C", "A", "W"])
        if len(found) and (symbols.min() < 0 or (found.dtype.kind == "f" and (symbols != found).any())):
            row = np.argmax((symbols < 0) | (symbols != found))
            raise InputError(f"X[{row}] is {found[row]}, but a symbol must be a whole number of 0 or more.")
        return symbols

    def _start_emissions(self, X: Array, random: np.random.Generator) -> None:
        needed = int(X.max()) + 1
        if self._starts("e", "emissionprob_"):
            symbols = needed if self.n_features is None else check_count("n_features", self.n_features, needed)
            if symbols * self.n_components > _MOST_CELLS:
                raise InputError(
                    f"{symbols:,} symbols are too many for {self.n_components:,} states. Number them from 0."
                )
            counts = np.bincount(X, minlength=symbols) * random.gamma(2.0, size=(self.n_components, symbols))
            self.emissionprob_ = normalised(counts, counts)
        known = self._chances("emissionprob_", self.n_components, None).shape[1]
        if needed > known:
            raise InputError(f"X holds the symbol {needed - 1}, but emissionprob_ has only {known} columns.")

    def _emissions(self, X: Array | None = None) -> _Symbols:
        return _Symbols(self._chances("emissionprob_", self.n_components, None))

    def _update_emissions(self, emissions: _Symbols, statistics: Floats) -> None:
        if "e" in self.params:
            self.emissionprob_ = normalised(statistics[:-1, : self.n_components].T, self.emissionprob_)

    def _learnt(self) -> State:
        return super()._learnt() | {"emissionprob": self._chances("emissionprob_", self.n_components, None)}

    def _restore(self, state: State) -> None:
        self.emissionprob_ = floats(state, "emissionprob", None, None)
        super()._restore(state)


@kernel
def _copy_rows(table: Floats, symbols: Integers, scores: Floats) -> None:
    for step in range(len(symbols)):
        for lane in range(0, table.shape[1], LANES):
            store(scores, step, lane, load(table, row_of(table, symbols, step), lane))


@kernel
def _add_rows(posteriors: Floats, symbols: Integers, table: Floats) -> None:
    for step in range(len(symbols)):
        row = row_of(table, symbols, step)
        for lane in range(0, table.shape[1], LANES):
            store(table, row, lane, load(table, row, lane) + load(posteriors, step, lane))
