"""Time SVC and LinearSVC beside scikit-learn, scikit-learn-intelex and liblinear, at equal objective."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from threadpoolctl import threadpool_limits

from benchmarks import svm_sets as sets
from headway.models import SVC, LinearSVC
from headway.models.svm.kernel.machine import Weights
from headway.models.svm.table import dense
from headway.models.threads import cores

THREADS = (1, cores())
EQUAL = 1e-3  # in the objective


def timed(work: Callable[[], Any], threads: int = 1) -> tuple[float, Any]:
    """The best of as many runs as fit in 0.6 seconds."""
    times: list[float] = []
    with threadpool_limits(threads):
        while sum(times) < 0.6 and len(times) < 300:
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
    return min(times), result


def show(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def dual_objective(model: Any, x: Any) -> float:
    duals = Weights(np.asarray(model.n_support_), dense(model.dual_coef_), model.intercept_).matrix
    vectors, total = x[model.support_], abs(duals).sum()
    settings = {"gamma": model.gamma, "coef0": model.coef0, "degree": model.degree}
    for first in range(0, len(model.support_), 2000):
        block = pairwise_kernels(
            dense(vectors), dense(vectors[first : first + 2000]), model.kernel, filter_params=True, **settings
        )
        total -= (duals[:, first : first + 2000].toarray() * (duals @ block)).sum() / 2
    return total


def race(
    name: str, split: sets.Split, counts: tuple[int, ...], libsvm: bool = True, **settings: Any
) -> list[list[float]]:
    """Return the gains in fit and in predict, for each count of threads. intelex also gets the rows as float32."""
    from sklearnex.svm import SVC as IntelSVC

    (x, y, new, truth), gains = split, []
    settings = {"gamma": 1 / (x.shape[1] * float(dense(x[:1000]).var()))} | settings

    def run(make: Callable[..., Any], threads: int, dtype: type = np.float64) -> tuple[float, float, Any, float]:
        rows, unseen = x.astype(dtype), new.astype(dtype)
        fit, model = timed(lambda: make(**settings).fit(rows, y), threads)
        predict, answers = timed(lambda: model.predict(unseen), threads)
        return fit, predict, model, (answers == truth).mean()

    peers = {"libsvm": run(svm.SVC, 1)} if libsvm else {}
    SVC(**settings).fit(x, y).predict(new)
    for threads in counts:
        peers["intelex"] = run(partial(IntelSVC, n_jobs=threads), threads, np.float32)
        ours, cells = run(partial(SVC, n_jobs=threads), threads), list[object]()
        for step in (0, 1):
            best = min(peers, key=lambda peer: peers[peer][step])
            cells += [ours[step], f"{peers[best][step]:.3g} {best}", peers[best][step] / ours[step]]
        truest = peers.get("libsvm", peers["intelex"])
        excess = dual_objective(ours[2], x) / dual_objective(truest[2], x) - 1
        show(name, threads, *cells, f"{excess:+.0e}", f"{ours[3]:.2%}, {truest[3]:.2%}")
        gains.append([cells[2], cells[5]])
    return gains


def kernel(data: Path) -> None:
    show("RBF", "threads", "fit", "peer", "times", "predict", "peer", "times", "objective", "accuracy, and the peer's")
    gains = np.array([race(load.__name__, load(data), THREADS) for load in sets.TABLES])
    print("geometric means of fit and predict, by threads:", np.exp(np.log(gains).mean(axis=0)).round(1).tolist())


def other(data: Path) -> None:
    """Other kernels, settings and kinds of input, on one thread."""
    usps, housing, ocr = sets.usps(data), sets.housing(data), sets.ocr_letters(data)
    few = tuple(part[:6000] for part in housing)
    for name, split in (("usps", usps), ("housing, 6,000 rows", few)):
        race(f"{name}, linear", split, (1,), kernel="linear")
        race(f"{name}, polynomial", split, (1,), kernel="poly", coef0=1.0)
        race(f"{name}, sigmoid", split, (1,), kernel="sigmoid", gamma=0.003)
    race("housing, 6,000 rows, C = 1,000", few, (1,), C=1000)
    race("housing, 6,000 rows, gamma = 10", few, (1,), gamma=10.0)
    race("ocr_letters, sparse", (csr_matrix(ocr[0][:6000]), ocr[1][:6000], csr_matrix(ocr[2]), ocr[3]), (1,))
    race("genres, sparse text", tuple(part[:6000] for part in sets.genres(data)), (1,), gamma=1.0)
    x, y = usps[0][:4000], usps[1][:4000]
    for name, rows, settings in (
        ("precomputed", rbf_kernel(x), {"kernel": "precomputed"}),
        ("callable", x, {"kernel": rbf_kernel}),
        ("probabilities", x, {"probability": True}),
    ):
        peer, ours = (timed(partial(kind(**settings).fit, rows, y))[0] for kind in (svm.SVC, partial(SVC, n_jobs=1)))
        show(f"usps, 4,000 rows, {name}", 1, ours, f"{peer:.3g} libsvm", peer / ours)
    for warm in (False, True):
        model, path = SVC(warm_start=warm, n_jobs=1), np.geomspace(0.1, 100, 20)
        show(
            f"20 values of C on housing, warm_start={warm}",
            timed(lambda m=model, p=path: [m.set_params(C=c).fit(*few[:2]) for c in p])[0],
        )


def primal_objective(slopes: np.ndarray, x: Any, y: np.ndarray, loss: str, penalty: str) -> float:
    """`slopes` is (columns + 1, problems)."""
    margins = np.where(y[:, None] == np.unique(y)[-slopes.shape[1] :], 1, -1) * (x @ slopes[:-1] + slopes[-1])
    short = np.maximum(1 - margins, 0)
    losses = np.logaddexp(0, -margins) if loss == "logistic" else short if loss == "hinge" else short**2
    return losses.sum() + (np.abs(slopes).sum() if penalty == "l1" else (slopes**2).sum() / 2)


def _slopes(model: Any) -> np.ndarray:
    return np.vstack([model.coef_.T, model.intercept_])


def _tuned_liblinear(x: Any, y: np.ndarray, solvers: tuple[int, ...], is_equal: Callable[[np.ndarray], bool]) -> float:
    """Each solver at the loosest tolerance that reaches the objective. Turning rows into its own form is not timed."""
    from liblinear.liblinearutil import parameter, problem, train

    rows, best = problem(y, csr_matrix(x), bias=1), np.inf
    for solver in solvers:
        for tolerance in (3, 1, 0.5, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4):
            seconds, model = timed(partial(train, rows, parameter(f"-s {solver} -e {tolerance} -B 1 -q")))
            labels = model.get_labels()
            slopes = np.ctypeslib.as_array(model.w, (x.shape[1] + 1, len(labels) if len(labels) > 2 else 1))
            slopes = slopes[:, np.argsort(labels)] if len(labels) > 2 else slopes * np.sign(labels[0] - labels[1])
            if is_equal(slopes) or seconds > min(best, 5):
                best = min(best, seconds) if is_equal(slopes) else best
                break
    return best


_LIBLINEAR = {
    ("squared_hinge", "l2"): (2, 1), ("hinge", "l2"): (3,), ("logistic", "l2"): (0, 7), ("squared_hinge", "l1"): (5,),
}  # fmt: skip


def linear_race(name: str, split: sets.Split, loss: str = "squared_hinge", penalty: str = "l2") -> list[float]:
    x, y, new, truth = split
    make = partial(LinearSVC, penalty, loss)
    least = primal_objective(_slopes(make(tol=1e-7).fit(x, y)), x, y, loss, penalty)

    def excess(slopes: np.ndarray) -> float:
        return primal_objective(slopes, x, y, loss, penalty) / least - 1

    peer = LogisticRegression(solver="liblinear") if loss == "logistic" else svm.LinearSVC(penalty, loss)
    default, peer = timed(partial(peer.fit, x, y))
    tuned = _tuned_liblinear(x, y, _LIBLINEAR[loss, penalty], lambda slopes: excess(slopes) <= EQUAL)
    ours, model = timed(partial(make(n_jobs=1).fit, x, y))
    equal = [timed(partial(make(tol=EQUAL, n_jobs=threads).fit, x, y), threads)[0] for threads in THREADS]
    gains = [min(default, tuned) / seconds for seconds in equal]
    objectives = f"{excess(_slopes(model)):.0e}, {excess(_slopes(peer)):.0e}"
    show(
        name,
        ours,
        *equal,
        default,
        tuned,
        *gains,
        objectives,
        f"{model.score(new, truth):.2%}, {peer.score(new, truth):.2%}",
    )
    return gains


def linear(data: Path) -> None:
    show(
        "Linear",
        "default",
        "tol=1e-3",
        "all threads",
        "scikit-learn",
        "liblinear",
        "times",
        "all threads",
        "excess",
        "accuracy",
    )
    gains = [linear_race(load.__name__, load(data)) for load in sets.TABLES if load is not sets.mnist5k]
    print("geometric means, by threads:", [round(geometric_mean(column), 1) for column in zip(*gains, strict=True)])
    for load in (sets.mnist5k, *sets.TEXTS):
        linear_race(load.__name__, load(data))


def losses(data: Path) -> None:
    for load in (sets.housing, sets.sentiment):
        for loss, penalty in list(_LIBLINEAR)[1:]:
            linear_race(f"{load.__name__}, {loss}, {penalty}", load(data), loss, penalty)


def small(data: Path) -> None:
    show(
        "ms", "fit 200 rows", "scikit-learn", "predict a row", "scikit-learn", "the same, from all rows", "scikit-learn"
    )
    for kind in (SVC, LinearSVC):
        for load in (*sets.TABLES, sets.sentiment):
            (x, y, new, _), fits, rows = load(data), [], [[], []]
            for make in (kind, getattr(svm, kind.__name__)):
                fits.append(timed(partial(make().fit, x[:200], y[:200]), cores())[0])
                for times, size in zip(rows, (200, 4000), strict=True):
                    (answer := partial(make().fit(x[:size], y[:size]).predict, new[:1]))()
                    times.append(timed(answer, cores())[0])
            show(f"{kind.__name__}, {load.__name__}", *(1000 * seconds for seconds in (*fits, *rows[0], *rows[1])))


_FRESH = """
import time, tracemalloc
start = time.perf_counter()
from sklearn.datasets import make_classification
from {} import {} as Model
loaded = time.perf_counter()
x, y = make_classification({}, 50, n_informative=10, flip_y=0.03, random_state=0)
made = time.perf_counter()
Model().fit(x, y).predict(x[:1000])
done = time.perf_counter()
tracemalloc.start()
Model().fit(x, y)
print(loaded - start, done - made, tracemalloc.get_traced_memory()[1] / 1e6)
"""


def fresh(data: Path) -> None:
    """In a new process each time."""
    show("", "imports, s", "fit and predict, s", "MB that a fit allocates")
    for name, rows in (("SVC", 200), ("SVC", 5000), ("LinearSVC", 200)):
        with tempfile.TemporaryDirectory() as cache:
            runs = [
                ("first use", "headway.models", rows),
                ("cached", "headway.models", rows),
                ("scikit-learn", "sklearn.svm", rows),
            ]
            for title, module, size in runs + [("cached", "headway.models", 100_000)] * ((name, rows) != ("SVC", 200)):
                command = [sys.executable, "-c", _FRESH.format(module, name, size)]
                shown = subprocess.run(
                    command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, capture_output=True, check=True
                )
                show(f"{name}, {size:,} rows, {title}", *map(float, shown.stdout.split()))


PARTS = {part.__name__: part for part in (kernel, other, linear, losses, small, fresh)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in arguments.parts:
        PARTS[part](arguments.data)
