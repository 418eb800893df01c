import json
import os
import pickle
import subprocess
import sys
import zlib
from contextlib import suppress

import numpy as np
import pytest

from headway import models
from headway.models import (
    CRF,
    CategoricalHMM,
    GaussianHMM,
    HMMTagger,
    StructuredPerceptron,
    StructuredSVM,
    token_features,
)
from tests.models.structured.truths import Subset, measurements, pictures, points, stories, subsets, trees

WORDS, TAGS = stories(8)
CASES = {
    "tokens": (CRF(), (WORDS, TAGS)),
    "dicts": (CRF(algorithm="lbfgs", c1=0.1), ([*map(token_features, WORDS)], TAGS)),
    "vectors": (CRF(), measurements(8)),
    "words": (HMMTagger(), (WORDS, TAGS)),
    "chain": (StructuredSVM(), (WORDS, TAGS)),
    "classes": (StructuredPerceptron(models.MultiClass(intercept=False)), points(9)),
    "tree": (StructuredPerceptron(models.DependencyTree(9)), trees(3)),
    "box": (StructuredPerceptron(models.BoundingBox((0, 2))), pictures(3)),
    "symbols": (CategoricalHMM(2, n_iter=3), ([0, 1, 2, 2, 1, 0],)),
    "full": (GaussianHMM(2, "full", n_iter=3), points(30)[:1]),
    "spherical": (GaussianHMM(2, "spherical", n_iter=3), points(30)[:1]),
}


def answers(model, X):
    return repr([model.predict(X), hasattr(model, "predict_proba") and model.predict_proba(X)])


@pytest.mark.parametrize("case", CASES)
def test_a_saved_model_gives_the_same_answers(case, tmp_path):
    model, data = CASES[case]
    state = model.fit(*data).to_state()
    for item in state.values():
        if isinstance(item, np.ndarray):
            assert item.flags.c_contiguous and item.dtype.kind in "iuf"
        else:
            assert json.loads(json.dumps(item, allow_nan=False)) == item
    model.save(tmp_path / "model")
    twin = type(model).load(str(tmp_path / "model"))
    assert answers(twin, data[0]) == answers(model, data[0]) and repr(twin.to_state()) == repr(state)
    assert answers(pickle.loads(pickle.dumps(model)), data[0]) == answers(model, data[0])  # as joblib sends it


def damaged(item):
    """Yield values that are wrong for certain, and then ones that only may be."""
    yield True, None
    if isinstance(item, np.ndarray):
        yield from ((True, other) for other in (item.astype(np.int16), item[None], item.tolist()))
        for wrong in (
            [np.nan, np.inf] if item.dtype.kind == "f" else [-1, 2**40 + 2**31] if item.dtype == np.int64 else []
        ):
            yield item.dtype.kind == "f", np.where(np.arange(item.size).reshape(item.shape) == 0, wrong, item)
        yield from (
            (False, other) for other in (item[:-1], item[..., :-1], item[:0], item[::-1], np.concatenate([item, item]))
        )
    elif isinstance(item, list):
        yield from [(True, [*item, item[0]]), (True, [[]]), (False, item[:-1]), (False, []), (False, [*item, "new"])]
    elif isinstance(item, dict):
        yield True, {"nonsense": 1}
        yield True, item | {"n_jobs": "all"}
        yield from ((False, item | {"n_components": n}) for n in (0, 1, 9, "2"))
    elif isinstance(item, str):
        yield from ((False, other) for other in ("", "tokens", "dicts", "words", "vectors", "Chain", "MultiClass"))
    else:
        yield from [(True, "1"), (False, type(item)(0)), (False, item + 1), (False, -item), (False, item * 10**12)]


@pytest.mark.parametrize("case", CASES)
def test_a_damaged_state_is_refused_or_else_is_safe_to_use(case):
    model, data = CASES[case]
    state = model.fit(*data).to_state()
    for name, item in state.items():
        for is_wrong, other in damaged(item):
            with pytest.raises(ValueError) if is_wrong else suppress(ValueError):
                twin = type(model).from_state(state | {name: other})
                if not is_wrong:
                    assert len(twin.predict(data[0])) == len(data[0])


def test_weights_must_fit_the_features_and_the_tags():
    state = CRF().fit(WORDS, TAGS).to_state()
    for change in ({"codes": state["codes"][:-9]}, {"classes": TAGS[0][:1]}, {"strings": state["strings"][:5]}):
        with pytest.raises(ValueError, match="damaged"):
            CRF.from_state(state | change)


def test_another_file_or_model_is_named(tmp_path):
    HMMTagger().fit(WORDS, TAGS).save(tmp_path / "hmm")
    with pytest.raises(ValueError, match="'HMMTagger', not a CRF"):
        CRF.load(tmp_path / "hmm")
    (tmp_path / "cut").write_bytes((tmp_path / "hmm").read_bytes()[:-9])
    with pytest.raises(ValueError, match="cut is not a saved model"):
        HMMTagger.load(tmp_path / "cut")


def test_a_users_structure_is_given_again_and_never_stored():
    X, y = subsets(9)
    model = StructuredPerceptron(Subset()).fit(X, y)
    with pytest.raises(ValueError, match="Pass it as structure="):
        StructuredPerceptron.from_state(model.to_state())
    assert StructuredPerceptron.from_state(model.to_state(), structure=Subset()).predict(X) == model.predict(X)


def test_another_process_trains_the_same_model_and_loads_nothing_more(tmp_path):
    sentences = [[{"w": word, "letters": set(word)} for word in sentence] for sentence in WORDS]
    script = (
        f"import sys; from headway.models import CRF; CRF().fit({sentences}, {TAGS}).save(sys.argv[1]); "
        "assert not {'sklearn', 'headway.models.structured.hmm'} & set(sys.modules)"
    )
    CRF().fit(sentences, TAGS).save(tmp_path / "here")
    subprocess.run(
        [sys.executable, "-c", script, tmp_path / "there"], env=os.environ | {"PYTHONHASHSEED": "7"}, check=True
    )
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()


def test_what_stored_weights_refer_to_has_not_changed():
    features = models.DependencyTree(20).joint_features([("Cats", "NOUN"), "sleep", "!"], [2, 0, 2])[0]
    assert zlib.crc32(features.astype("<i8").tobytes()) == 3701284803
    state = HMMTagger().fit([["Ada's"]], [["x"]]).to_state()
    assert [(state["strings"][code >> 32], state["strings"][code % 2**32]) for code in state["codes"]] == [
        ("word", "Ada's"), ("ending4", "Xx'x da's"), ("ending3", "Xx'x a's"), ("ending2", "Xx'x 's"),
        ("ending1", "Xx'x s"), ("ending0", "Xx'x "), ("any", ""),
    ]  # fmt: skip
