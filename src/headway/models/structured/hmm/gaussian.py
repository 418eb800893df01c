"""An HMM that emits vectors of measurements."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
lazy from sklearn.cluster import KMeans
lazy from sklearn.exceptions import ConvergenceWarning

from headway.data.arrays import Array, Floats
from headway.data.errors import InputError
from headway.models.settings import check_choice, check_number
from headway.models.structured.hmm.base import HMM
from headway.models.structured.hmm.normals import Normals
from headway.models.structured.state import State, array, floats

_LARGEST = 1e50
_SAMPLE = 2_000  # rows from which the first means are found


@dataclass(eq=False, repr=False)
class GaussianHMM(HMM):
    """No variance falls below `min_covar`, which by default is a millionth of that column's variance."""

    covariance_type: str = "diag"
    _: KW_ONLY
    min_covar: float | None = None

    @property
    def covars_(self) -> Floats:
        """Each state's whole matrix. It can also be set in the short form that suits `covariance_type`."""
        found = self._covariances()
        return found if self._linked else found[:, :, None] * np.eye(found.shape[1])

    @covars_.setter
    def covars_(self, covariances: Any) -> None:
        self._covars_ = covariances

    @property
    def _linked(self) -> bool:
        check_choice("covariance_type", self.covariance_type, ("diag", "full", "spherical", "tied"))
        return self.covariance_type in ("full", "tied")

    def _covariances(self) -> Floats:
        """Return (states, columns, columns) if the columns are linked, and else (states, columns)."""
        states, columns = self._parameter("means_", self.n_components, None).shape
        dimensions = np.ndim(self._fitted("_covars_"))
        short = {"tied": (columns, columns), "spherical": (states,) if dimensions == 1 else (states, columns)}
        is_whole = dimensions == 3 or self.covariance_type == "full"
        shape = (states, columns, columns) if is_whole else short.get(self.covariance_type, (states, columns))
        found = self._parameter("_covars_", *shape)
        if self._linked:
            if np.abs(found - found.swapaxes(-1, -2)).max() > 1e-6 * np.abs(found).max():
                raise InputError("covars_ must be symmetric.")
            return np.broadcast_to(found, (states, columns, columns)).copy()
        return np.broadcast_to(
            np.diagonal(found, 0, 1, 2) if is_whole else found.reshape(states, -1), (states, columns)
        ).copy()

    def _observations(self, X: Any) -> Array:
        try:
            found = np.require(X, np.float64, ["C", "A", "W", "E"])
        except (TypeError, ValueError) as error:
            raise InputError(f"X must be a matrix of numbers, with a row for each step ({error}).") from None
        found = found[:, None] if found.ndim == 1 else found
        if found.ndim != 2 or not found.shape[1]:
            raise InputError(f"X has the shape {found.shape}. Give one row for each step, and the sequences' lengths.")
        if len(found) and not -_LARGEST <= found.min() <= found.max() <= _LARGEST:
            row, column = np.argwhere(~(np.abs(found) <= _LARGEST))[0]
            raise InputError(f"X[{row}, {column}] is {found[row, column]}. Give a finite number.")
        return found

    def _start_emissions(self, X: Array, random: np.random.Generator) -> None:
        centre = np.einsum("ij->j", X) / len(X)  # np.mean is slow down a narrow table
        variances = np.einsum("ij,ij->j", offsets := X - centre, offsets) / len(X)
        variances[variances <= 1e-24 * centre**2] = 1  # a constant column
        least = None if self.min_covar is None else check_number("min_covar", self.min_covar, positive=True)
        self._floors = 1e-6 * variances if least is None else np.full(len(centre), least)
        if self._starts("m", "means_"):
            if len(X) < self.n_components:
                raise InputError(f"X has fewer rows than the {self.n_components} states. Lower n_components.")
            sample = offsets[random.choice(len(X), min(len(X), max(_SAMPLE, self.n_components)), replace=False)]
            self.means_ = centre + np.sqrt(variances) * _clusters(
                sample / np.sqrt(variances), self.n_components, random
            )
        if self._starts("c", "_covars_"):
            first = np.diag(variances) if self._linked else variances
            self.covars_ = self._constrained(np.array([first] * self.n_components), np.ones(self.n_components))

    def _emissions(self, X: Array | None = None) -> Normals:
        means = self._parameter("means_", self.n_components, None)
        if X is not None and X.shape[1] != means.shape[1]:
            raise InputError(f"X has {X.shape[1]} columns, but the model has {means.shape[1]}.")
        return Normals(means, self._covariances(), self._linked)

    def _update_emissions(self, emissions: Normals, statistics: Floats) -> None:
        weights, offsets, products = emissions.moments(statistics)
        used, covariances = weights > 1e-200, self._covariances()
        shifts = np.zeros_like(offsets)
        if "m" in self.params:
            shifts[used] = offsets[used] / weights[used, None]
            self.means_ = emissions.means + shifts
        if "c" in self.params:
            explained = shifts[:, :, None] * shifts[:, None, :] if self._linked else shifts**2
            covariances[used] = (products[used].T / weights[used]).T - explained[used]
            self.covars_ = self._constrained(covariances, weights)

    def _constrained(self, covariances: Floats, weights: Floats) -> Floats:
        """Return the likeliest covariances of the right type that keep to the floors."""
        if self.covariance_type == "spherical":
            return np.maximum(covariances.mean(axis=1), self._floors.min())
        if self.covariance_type == "diag":
            return np.maximum(covariances, self._floors)
        if self.covariance_type == "tied":
            covariances = np.average(covariances, 0, weights)
        units = np.sqrt(np.outer(self._floors, self._floors))
        sizes, axes = np.linalg.eigh(covariances / units)
        return (axes * np.maximum(sizes, 1)[..., None, :]) @ axes.swapaxes(-1, -2) * units

    def _learnt(self) -> State:
        means = self._parameter("means_", self.n_components, None)
        return super()._learnt() | {"means": means, "covars": self._covariances()}

    def _restore(self, state: State) -> None:
        self.means_ = floats(state, "means", None, None)
        self.covars_ = array(state, "covars", np.float64, *[None] * (2 + self._linked))
        super()._restore(state)


def _clusters(rows: Floats, count: int, random: np.random.Generator) -> Floats:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # about having fewer distinct rows than states
        return KMeans(count, n_init=4, random_state=random.integers(2**31)).fit(rows).cluster_centers_
