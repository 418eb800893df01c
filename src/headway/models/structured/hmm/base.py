"""Baum-Welch, decoding and sampling, for any kind of emission. Names and shapes are hmmlearn's."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from headway.data.arrays import Array, Floats, Integers, offsets
from headway.data.errors import InputError
from headway.models.compiling import kernel
from headway.models.settings import check_choice, check_count, generator
from headway.models.structured.estimator import Estimator
from headway.models.structured.hmm.passes import Emissions, Passes
from headway.models.structured.lanes import padded
from headway.models.structured.state import State, floats, has_shape
from headway.models.threads import Threads, thread_count


@dataclass(frozen=True)
class Monitor:
    history: list[float]  # the log-likelihood before each iteration
    converged: bool  # never so merely because the iterations ran out

    @property
    def iter(self) -> int:
        return len(self.history)


@dataclass(eq=False, repr=False)
class HMM(Estimator):
    """`init_params` has a letter for each part that `fit` starts afresh, and `params` for each that it learns."""

    n_components: int = 1
    _: KW_ONLY
    n_iter: int = 100
    tol: float = 1e-2
    algorithm: str = "viterbi"
    params: str = "stemc"
    init_params: str = "stemc"
    random_state: Any = 0
    n_jobs: int | None = None

    @abstractmethod
    def _observations(self, X: Any) -> Array:
        """Return X as the kernels need it, or refuse it."""

    @abstractmethod
    def _start_emissions(self, X: Array, random: np.random.Generator) -> None: ...

    @abstractmethod
    def _emissions(self, X: Array | None = None) -> Emissions:
        """Check the parameters, which users may set by hand, and that they suit X."""

    @abstractmethod
    def _update_emissions(self, emissions: Any, statistics: Floats) -> None: ...

    def fit(self, X: Any, lengths: Any = None) -> Self:
        """`X` holds the sequences end to end, and `lengths` says how long each is."""
        X, states = self._observations(X), check_count("n_components", self.n_components)
        bounds, random, history = _bounds(lengths, len(X)), generator(self.random_state), list[float]()
        if not len(X):
            raise InputError("There is nothing to learn from: X is empty.")
        if self._starts("s", "startprob_"):
            self.startprob_: Floats = np.full(states, 1 / states)
        if self._starts("t", "transmat_"):
            self.transmat_: Floats = 0.7 * random.dirichlet(np.full(states, 4.0), states) + 0.3 * np.eye(states)
        self._start_emissions(X, random)

        with Threads(thread_count(self.n_jobs)) as threads:
            passes, converged = Passes(X, bounds, states, threads), False
            while len(history) < check_count("n_iter", self.n_iter) and not converged:
                emissions = self._emissions(X)
                likelihood, counts, statistics = passes.expect(emissions, self._links())
                if "s" in self.params:
                    self.startprob_ = normalised(counts[-2, :states], self.startprob_)
                if "t" in self.params:
                    self.transmat_ = normalised(counts[:-2, :states], self.transmat_)
                self._update_emissions(emissions, statistics)
                converged = bool(history) and likelihood - history[-1] < self.tol
                history.append(likelihood)
        self.monitor_ = Monitor(history, converged)
        self.converged_, self.n_iter_ = converged, len(history)
        return self

    def decode(self, X: Any, lengths: Any = None, algorithm: str | None = None) -> tuple[float, Integers]:
        """Return the states and their log-probability. `map` takes each step's likeliest, and not the best path."""
        check_choice("algorithm", algorithm or self.algorithm, ("viterbi", "map"))
        if (algorithm or self.algorithm) == "viterbi":
            return self._run(Passes.decode, X, lengths)
        posteriors = self.predict_proba(X, lengths)
        return float(np.log(posteriors.max(axis=1)).sum()), posteriors.argmax(axis=1)

    def predict(self, X: Any, lengths: Any = None) -> Integers:
        return self.decode(X, lengths)[1]

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Floats]:
        """Return the log-likelihood, and each state's posterior probability at each step."""
        return self._run(Passes.posteriors, X, lengths)

    def predict_proba(self, X: Any, lengths: Any = None) -> Floats:
        return self.score_samples(X, lengths)[1]

    def score(self, X: Any, lengths: Any = None) -> float:
        return self.score_samples(X, lengths)[0]

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[Array, Integers]:
        """Return observations and their states. The first state is `currstate`, if that is given."""
        random, states = generator(self.random_state if random_state is None else random_state), self.n_components
        check_choice("currstate", currstate, [None, *range(states)])
        chances = np.exp(self._links()[:-1, :states])
        chances[-1] = chances[-1] if currstate is None else np.arange(states) == currstate
        path = _walk(thresholds(chances), random.random(check_count("n_samples", n_samples, least=0)))
        return self._emissions().draw(path, random), path

    def _run(self, what: Any, X: Any, lengths: Any) -> Any:
        X, links = self._observations(X), self._links()
        with Threads(thread_count(self.n_jobs)) as threads:
            return what(Passes(X, _bounds(lengths, len(X)), self.n_components, threads), self._emissions(X), links)

    def _starts(self, letter: str, name: str) -> bool:
        return letter in self.init_params or not hasattr(self, name)

    def _links(self) -> Floats:
        states = check_count("n_components", self.n_components)
        steps, start = self._chances("transmat_", states, states), self._chances("startprob_", states)
        with np.errstate(divide="ignore"):
            return padded(np.log(np.vstack([steps, start, np.ones(states)])))

    def _parameter(self, name: str, *shape: int | None) -> Floats:
        found = np.array(self._fitted(name), np.float64, order="C")
        if not has_shape(found, shape) or not found.size or not np.isfinite(found).all():
            wanted = " by ".join(str(n or "any number") for n in shape)
            raise InputError(f"{name.lstrip('_')} must hold finite numbers, {wanted}. Its shape is {found.shape}.")
        return found

    def _chances(self, name: str, *shape: int | None) -> Floats:
        found = self._parameter(name, *shape)
        if (found < 0).any() or np.abs(found.sum(axis=-1) - 1).max() > 1e-3:
            raise InputError(f"{name} must hold probabilities, and each of its rows must sum to 1.")
        return found

    def _learnt(self) -> State:
        self._links()
        return {name: np.array(self._fitted(f"{name}_"), np.float64, order="C") for name in ("startprob", "transmat")}

    def _restore(self, state: State) -> None:
        """Subclasses restore their emissions first."""
        self.startprob_, self.transmat_ = floats(state, "startprob", None), floats(state, "transmat", None, None)
        self._links()
        self._emissions()


def normalised(counts: Floats, old: Any) -> Floats:
    """A row with no counts stays as it was."""
    sums = counts.sum(axis=-1, keepdims=True)
    return np.divide(counts, sums, out=np.array(old, np.float64), where=sums > 1e-290)


def thresholds(chances: Floats) -> Floats:
    """Return running sums that end in exactly 1, so that a draw from [0, 1) falls before the end."""
    sums = np.cumsum(chances, axis=1)
    return sums / sums[:, -1:]


def _bounds(lengths: Any, steps: int) -> Integers:
    found = np.array([steps] if lengths is None else lengths)
    are_counts = (
        found.ndim == 1 and found.dtype.kind in "iuf" and ((found >= 0) & (found <= steps) & (found % 1 == 0)).all()
    )
    if not are_counts or found.sum() != steps:
        raise InputError(f"lengths must be whole numbers that add up to {steps:,}, the number of rows in X.")
    return offsets(found.astype(np.int64))


@kernel
def _walk(limits: Floats, draws: Floats) -> Integers:
    """The last row of `limits` is for the first step."""
    path, state = np.empty(len(draws), np.int64), len(limits) - 1
    for step in range(len(draws)):
        after = 0
        while draws[step] >= limits[state, after]:
            after += 1
        path[step] = state = after
    return path
