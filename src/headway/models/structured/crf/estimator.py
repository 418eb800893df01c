"""The CRF as users meet it."""

import sys
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from headway.models.settings import (
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    check_settings,
    generator,
    one_of,
    warn_unconverged,
    whole,
)
from headway.models.structured.chains.links import is_enforced, link_rows
from headway.models.structured.chains.model import LinearChain
from headway.models.structured.chains.tagger import Tagger
from headway.models.structured.crf.adagrad import Descent
from headway.models.structured.crf.lbfgs import Stopping, minimise
from headway.models.structured.crf.likelihood import Likelihood
from headway.models.structured.crf.memory import Memory
from headway.models.structured.crf.support import Support, support
from headway.models.structured.features.corpus import Corpus, gather
from headway.models.structured.lanes import blank
from headway.models.structured.state import State
from headway.models.threads import Threads, thread_count

_MOST_ITERATIONS = 2_000
_PASSES, _STEPS = (5, 40), 8_000  # by default, as many passes within these bounds as make this many steps
_RULES = {
    "algorithm": one_of("adagrad", "lbfgs"),
    **dict.fromkeys(("c1", "min_freq", "epsilon", "delta"), NOT_NEGATIVE),
    "c2": NOT_NEGATIVE | NONE,
    "learning_rate": POSITIVE,
    "max_iterations": whole(1) | NONE,
    "num_memories": whole(1),
    "period": whole(1),
}


@dataclass(eq=False, repr=False, kw_only=True)
class CRF(Tagger):
    """A linear-chain conditional random field. Its settings are described in docs/structured.md."""

    algorithm: str = "adagrad"
    c1: float = 0.0
    c2: float | None = None
    max_iterations: int | None = None
    min_freq: float = 0
    all_possible_states: bool | None = None
    all_possible_transitions: bool | None = None
    valid_transitions: bool | str = "auto"
    learning_rate: float = 1.5
    num_memories: int = 6
    epsilon: float = 1e-5
    delta: float = 1e-5
    period: int = 10
    random_state: Any = 0
    n_jobs: int | None = None
    verbose: bool = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from sentences `X` and their tags `y`. `sample_weight` has one number for each sentence."""
        check_settings(self, _RULES)
        corpus = gather(X, y, sample_weight, zeros=not self._all(self.all_possible_states))
        memory = Memory.before(corpus)
        model = self._untrained(corpus, memory)
        if self.algorithm == "lbfgs":
            self._fit_exactly(corpus, model)
            memory.assume_trained(corpus)
        else:
            self._fit_stochastically(corpus, model, memory)
        self.chain_, self._memory, self.n_iter_ = model, memory, len(self.loss_curve_)
        return self

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Take one stochastic pass over these sentences, from where training stands. Features and tags may be new."""
        check_settings(self, _RULES)
        old = vars(self).get("chain_")
        corpus = gather(X, y, sample_weight, reader=old and old.reader, classes=old.classes if old else ())
        memory = Memory.before(corpus, old and self._memory)
        model, known = self._untrained(corpus, memory), len(old.weights) if old else 0
        if old:
            model.weights[:known, : old.weights.shape[1]] = old.weights
            model.links[link_rows(len(old.classes)), : old.links.shape[1]] = old.links
        with Descent(corpus, self._support(corpus), model, memory, self.learning_rate) as descent:
            loss = descent.go_on(float(self.c1), self._c2, generator(self.random_state), known)
        self.chain_, self._memory, self.loss_curve_, self.n_iter_ = model, memory, [loss], 1
        self.converged_ = False
        self.objective_: float | None = None
        return self

    @property
    def _c2(self) -> float:
        return float(self.c2) if self.c2 is not None else 1.0 if self.algorithm == "lbfgs" else 0.1

    def _all(self, setting: bool | None) -> bool:
        return self.algorithm != "lbfgs" if setting is None else setting

    def _support(self, corpus: Corpus) -> Support:
        return support(
            corpus, self._all(self.all_possible_states), self._all(self.all_possible_transitions), self.min_freq
        )

    def _report(self, iteration: int, loss: float) -> None:
        if self.verbose:
            print(f"Iteration {iteration}: loss {loss:,.4f}", file=sys.stderr)

    def _untrained(self, corpus: Corpus, memory: Memory) -> LinearChain:
        tags, enforced = len(corpus.classes), is_enforced(self.valid_transitions, corpus.classes, memory.link_counts)
        return LinearChain(
            corpus.reader, corpus.classes, blank(corpus.reader.size, tags), blank(tags + 2, tags), enforced
        )

    def _fit_exactly(self, corpus: Corpus, model: LinearChain) -> None:
        stopping = Stopping(self.max_iterations or _MOST_ITERATIONS, self.epsilon, self.delta, self.period)
        with Threads(thread_count(self.n_jobs)) as threads:
            loss = Likelihood(corpus, self._support(corpus), model, self._c2, threads)
            x, history, converged = minimise(loss, loss.curvature(), self.c1, self.num_memories, stopping, self._report)
        loss.place(x)
        if not converged and self.max_iterations is None:
            warn_unconverged(f"L-BFGS did not converge in {_MOST_ITERATIONS:,} iterations. Raise c2 or max_iterations.")
        self.loss_curve_, self.converged_ = history[1:], converged
        self.objective_ = history[-1]

    def _fit_stochastically(self, corpus: Corpus, model: LinearChain, memory: Memory) -> None:
        curve: list[float] = []
        with Descent(corpus, self._support(corpus), model, memory, self.learning_rate) as descent:
            passes = self.max_iterations or int(np.clip(_STEPS // descent.pieces, *_PASSES))
            for loss in descent.run(passes, float(self.c1), self._c2, generator(self.random_state)):
                curve.append(loss)
                self._report(len(curve), loss)
        self.loss_curve_, self.converged_, self.objective_ = curve, False, None  # it makes no test of convergence

    def _learnt(self) -> State:
        return super()._learnt() | self._memory.to_state()

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._memory = Memory.from_state(state, self.chain_.reader.size, len(self.chain_.classes))
