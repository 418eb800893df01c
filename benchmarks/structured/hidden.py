"""HMMs on one thread, beside the faster of hmmlearn's two modes, from the same start."""

import logging
from functools import partial

import numpy as np
from hmmlearn import hmm

from benchmarks.structured.shared import timed
from headway import models

STEPS, ITERATIONS = 200_000, 5


def parameters(kind: str, states: int, seed: int) -> dict:
    random = np.random.default_rng(seed)
    steps = (np.eye(states) + random.dirichlet(np.ones(states), states)) / 2
    chain = {"startprob_": np.full(states, 1 / states), "transmat_": steps}
    if kind == "CategoricalHMM":
        return chain | {"emissionprob_": random.dirichlet(np.full(50, 0.5), states)}
    return chain | {"means_": 2 * random.normal(size=(states, 3)), "covars_": np.ones((states, 3))}


def made(library, kind: str, states: int, seed: int, **settings):
    model = getattr(library, kind)(states, n_iter=ITERATIONS, tol=-np.inf, init_params="", **settings)
    for name, value in parameters(kind, states, seed).items():
        setattr(model, name, value)
    return model


def compare(kind: str, states: int, lengths: list[int]) -> None:
    X = made(models, kind, states, 0).sample(STEPS)[0]

    def fit(make, repeats: int) -> tuple:
        return timed(lambda model: model.fit(X, lengths), make, repeats)

    seconds, ours = fit(partial(made, models, kind, states, 1, n_jobs=1), 5)
    modes = [fit(partial(made, hmm, kind, states, 1, implementation=mode), 1) for mode in ("log", "scaling")]
    peer_seconds, peer = min(modes, key=lambda mode: mode[0])
    (decoding, path), (peer_decoding, peer_path) = (
        timed(partial(m.predict, lengths=lengths), lambda: X) for m in (ours, peer)
    )
    apart = abs(ours.monitor_.history[-1] / peer.monitor_.history[-1] - 1)
    print(
        f"{kind} | {states} | {len(lengths):,} | {1e3 * seconds:.0f} ms | {peer_seconds / seconds:.1f} | "
        f"{1e3 * decoding:.1f} ms | {peer_decoding / decoding:.1f} | {apart:.0e} | {np.mean(path == peer_path):.2%}",
        flush=True,
    )


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # hmmlearn says that it has not converged
    print("model | states | sequences | fit | times faster | decode | times faster | likelihoods apart | same states")
    for kind in ("CategoricalHMM", "GaussianHMM"):
        for lengths in ([20] * (STEPS // 20), [STEPS]):
            for states in (2, 4, 16):
                compare(kind, states, lengths)
