"""Fitting and tagging on one thread, beside CRFsuite, with settings chosen on dev."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import sklearn_crfsuite

from benchmarks.structured.shared import FILES, Part, parser, splits, timed
from headway.models import CRF, HMMTagger, StructuredPerceptron, StructuredSVM

EQUAL = 0.3  # points
OURS = partial(CRF, n_jobs=1)
PEER = sklearn_crfsuite.CRF
# For each side: the model, the name of its limit, the limits to try, and its other settings to try.
CONTESTS = {
    "CRF": (
        (OURS, "max_iterations", (1, 2, 3, 4, 5, 7, 10), [{}]),
        (
            PEER,
            "max_iterations",
            (10, 15, 20, 25, 30, 35, 40, 50, 60, 70, 85, 100),
            [{"c2": 0.01}, {"c2": 0.1}, {"c2": 1.0}, {"c1": 0.1, "c2": 0.1}],
        ),
    ),
    "perceptron": (
        (StructuredPerceptron, "max_iter", (1, 2, 3, 4, 5, 7, 10, 15, 20), [{}]),
        (PEER, "max_iterations", (1, 2, 3, 4, 5, 7, 10, 15, 20), [{"algorithm": "ap"}]),
    ),
}


def choose(train: Part, dev: Part) -> dict:
    """Return each side's settings, for each contest."""
    fitting, held = train.dicts(), dev.dicts()

    def score(kind: Callable, settings: dict) -> float:
        return dev.score(kind(**settings).fit(fitting, train.tags).predict(held))

    chosen = {}
    for contest, sides in CONTESTS.items():  # the fewest iterations that come near what both sides can reach
        goal = min(max(score(kind, o | {name: limits[-1]}) for o in others) for kind, name, limits, others in sides)
        tries = [
            (kind, [o | {name: limit} for limit in limits for o in others]) for kind, name, limits, others in sides
        ]
        chosen[contest] = [next(s for s in settings if score(kind, s) >= goal - EQUAL) for kind, settings in tries]

    ours, theirs = OURS(algorithm="lbfgs").fit(fitting, train.tags), PEER().fit(fitting, train.tags)
    curves = np.array(ours.loss_curve_), np.array([step["loss"] for step in theirs.training_log_.iterations])
    goal = 1.001 * min(curve[-1] for curve in curves)
    chosen["L-BFGS"] = [{"algorithm": "lbfgs", "max_iterations": int(np.argmax(curve <= goal)) + 1} for curve in curves]
    return chosen


def compare(name: str, train: Part, test: Part, chosen: dict) -> None:
    def row(what: str, ours: tuple, theirs: tuple) -> None:
        cells = [f"{seconds:.3f} s, {test.score(guesses):.2f}" for seconds, guesses in (ours, theirs)]
        print(f"{name} | {what} | {cells[0]} | {cells[1]} | {theirs[0] / ours[0]:.1f}", flush=True)

    models = {}
    for contest, settings in chosen.items():
        results = []
        for kind, own in zip((StructuredPerceptron if contest == "perceptron" else OURS, PEER), settings, strict=True):
            model = kind(**own)
            seconds, _ = timed(partial(model.fit, y=train.tags), train.dicts, 2 if kind is PEER else 4)
            results.append((seconds, model.predict(test.dicts())))
            models[contest, kind is PEER] = model
        row(f"{contest} {settings}", *results)

    ours, theirs = models["CRF", False], models["CRF", True]
    row("tagging from dicts", *(timed(model.predict, test.dicts, 7) for model in (ours, theirs)))
    raw = OURS().fit(train.inputs, train.tags)
    row(
        "tagging from the input",
        timed(raw.predict, lambda: test.inputs, 7),
        timed(lambda _: theirs.predict(test.dicts())),
    )
    for model in (OURS(), StructuredPerceptron(), StructuredSVM(), HMMTagger()):
        seconds, _ = timed(partial(model.fit, y=train.tags), lambda: train.inputs, 1)
        score = test.score(model.predict(test.inputs))
        print(f"{name} | {type(model).__name__} with its defaults | {seconds:.3f} s, {score:.2f}")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("names", nargs="*", default=list(FILES))
    options.add_argument("--keep", type=Path, help="a folder in which to keep the chosen settings between runs")
    given = options.parse_args()
    print("data | what | Headway: time, test score | CRFsuite | times faster")
    for name in given.names:
        train, dev, test = splits(given.data, name)
        kept = given.keep and given.keep / f"{name}.json"
        chosen = json.loads(kept.read_text()) if kept and kept.exists() else choose(train, dev)
        if kept:
            kept.write_text(json.dumps(chosen))
        compare(name, train, test, chosen)


if __name__ == "__main__":
    main()
