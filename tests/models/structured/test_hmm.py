from collections import Counter

import numpy as np
import pytest
from hmmlearn import hmm
from sklearn.metrics import adjusted_rand_score

from headway.models import CRF, CategoricalHMM, GaussianHMM, HMMTagger
from tests.models.structured.truths import measurements, stories

CHAIN = {"startprob_": [0.6, 0.3, 0.1], "transmat_": [[0.8, 0.2, 0], [0.1, 0.7, 0.2], [0.2, 0.1, 0.7]]}
SYMBOLS = {"emissionprob_": [[0.8, 0.1, 0.1, 0], [0.1, 0.7, 0.1, 0.1], [0, 0.1, 0.3, 0.6]]}
MEANS = {"means_": [[0, 0], [4, 1], [1, 5]]}
SPREADS = {
    "diag": [[1, 2], [0.5, 1], [1, 1]],
    "full": [[[1, 0.5], [0.5, 1]], [[1, -0.3], [-0.3, 2]], [[2, 0], [0, 1]]],
    "spherical": [1, 2, 0.5],
    "tied": [[1, 0.4], [0.4, 2]],
}
KINDS = pytest.mark.parametrize("kind", ["symbols", *SPREADS])


def made(kind, peer=False, **settings):
    if kind == "symbols":
        model, parts = (hmm.CategoricalHMM if peer else CategoricalHMM)(3, init_params="", **settings), SYMBOLS
    else:
        settings |= {"covars_prior": 0, "covars_weight": 0 if kind in ("diag", "spherical") else 2} if peer else {}
        model = (hmm.GaussianHMM if peer else GaussianHMM)(3, kind, init_params="", **settings)
        parts = MEANS | {"covars_": SPREADS[kind]}
    for name, value in (CHAIN | parts).items():
        setattr(model, name, np.array(value, float))
    return model


@KINDS
def test_baum_welch_and_inference_equal_hmmlearns(kind):
    X, lengths = made(kind).sample(600)[0], [1, 99, 200, 300]
    ours, peer = (made(kind, peer, n_iter=4, tol=-np.inf).fit(X, lengths) for peer in (False, True))
    assert ours.monitor_.history == pytest.approx(list(peer.monitor_.history), rel=1e-9)
    for name in (*CHAIN, *(SYMBOLS if kind == "symbols" else MEANS)):
        assert getattr(ours, name) == pytest.approx(getattr(peer, name), abs=1e-8)
    assert ours.score(X, lengths) == pytest.approx(peer.score(X, lengths), rel=1e-9)
    assert ours.predict_proba(X, lengths) == pytest.approx(peer.predict_proba(X, lengths), abs=1e-8)
    assert ours.decode(X, lengths)[0] == pytest.approx(peer.decode(X, lengths)[0], rel=1e-9)
    for algorithm in ("viterbi", "map"):
        assert np.array_equal(ours.decode(X, lengths, algorithm)[1], peer.decode(X, lengths, algorithm)[1])
    assert not ours.monitor_.converged and ours.monitor_.iter == 4


@KINDS
def test_samples_follow_the_model_and_a_fresh_fit_finds_it(kind):
    truth = made(kind)
    X, states = truth.sample(20_000, random_state=1)
    steps = np.bincount(3 * states[:-1] + states[1:]).reshape(3, 3)
    assert steps / steps.sum(axis=1, keepdims=True) == pytest.approx(truth.transmat_, abs=0.02)
    if kind == "symbols":
        assert np.bincount(X[states == 2, 0]) / (states == 2).sum() == pytest.approx(truth.emissionprob_[2], abs=0.02)
    else:
        assert np.cov(X[states == 1].T) == pytest.approx(truth.covars_[1], abs=0.1)
    model = (CategoricalHMM(3, n_iter=1000) if kind == "symbols" else GaussianHMM(3, kind)).fit(X)
    assert model.monitor_.converged and np.diff(model.monitor_.history).min() > -1e-6
    assert model.score(X) > truth.score(X) - 5
    assert truth.sample(3, currstate=2)[1][0] == 2


def test_a_million_steps_equal_hmmlearns():
    X, peer = made("symbols").sample(10**6)[0], made("symbols", peer=True, implementation="scaling")
    (score, posteriors), (expected, theirs) = made("symbols").score_samples(X), peer.score_samples(X)
    assert score == pytest.approx(expected, rel=1e-10) and np.abs(posteriors - theirs).max() < 1e-9
    (score, path), logs = (
        made("symbols").decode(X),
        {k: np.log(np.array(v) + 1e-300) for k, v in (CHAIN | SYMBOLS).items()},
    )
    parts = logs["startprob_"][path[:1]], logs["transmat_"][path[:-1], path[1:]], logs["emissionprob_"][path, X[:, 0]]
    assert sum(map(np.sum, parts)) == pytest.approx(score, rel=1e-11) == peer.decode(X)[0]


def test_a_symbol_that_training_lacked_is_decoded_from_its_neighbours():
    model = CategoricalHMM(2).fit([0, 0, 0, 0, 0, 0, 2, 2, 2, 2, 2, 2] * 20)
    for strange in (1, 3, 10**12):
        X = [0, strange, 0, 2, strange, 2]
        assert adjusted_rand_score(model.predict(X), [0, 0, 0, 1, 1, 1]) == 1
        assert np.isfinite(model.score(X)) and model.predict_proba(X).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("length", [2, 10_000])
def test_an_impossible_sequence_scores_nothing_but_decodes(length):
    model = CategoricalHMM(2)
    model.startprob_, model.transmat_, model.emissionprob_ = [1, 0], [[0.5, 0.5], [0, 1]], np.eye(2)
    X = [0, 1] + [0, 1] * length + [0, 0]
    score, path = model.decode(X, [2, 2 * length, 0, 2])
    assert score == model.score(X, [2, 2 * length, 0, 2]) == -np.inf
    assert path[[0, 1, 2, -2, -1]].tolist() == [0, 1, 0, 0, 0]
    assert model.predict_proba(X, [2, 2 * length, 0, 2]).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("kind", SPREADS)
def test_constant_columns_and_spare_states_do_no_harm(kind):
    X = np.column_stack([[0.0, 0, 0, 1, 1, 1] * 10, np.full(60, 0.1), [0.0, 0, 0, 2, 2, 2] * 10])
    model = GaussianHMM(4, kind).fit(X)
    assert np.isfinite(model.score(X)) and not set(model.predict(X)[X[:, 0] == 0]) & set(model.predict(X)[X[:, 0] == 1])


def test_units_and_threads_change_nothing():
    X, lengths = made("full").sample(80_000)[0], [40] * 2_000
    one, two = (GaussianHMM(3, "full", n_iter=3, n_jobs=n).fit(X, lengths) for n in (1, 2))
    assert np.array_equal(one.covars_, two.covars_)
    odd = X * [1e-6, 1e5] + [1, 0]
    assert np.array_equal(GaussianHMM(3, "full", n_iter=3).fit(odd, lengths).predict(odd), one.predict(X))


def test_params_says_what_is_learnt():
    model = made("diag", params="c").fit(made("full").sample(300)[0])
    assert model.means_.tolist() == MEANS["means_"] and model.transmat_.tolist() == CHAIN["transmat_"]
    assert not np.allclose(model.covars_, made("diag").covars_)


@pytest.mark.parametrize(
    ("kind", "change", "X", "lengths", "message"),
    [
        ("symbols", {}, [0, -1], None, r"X\[1\] is -1"),
        ("symbols", {}, [0, 1.5], None, r"X\[1\] is 1.5"),
        ("symbols", {}, [0, np.nan], None, r"X\[1\] is nan"),
        ("symbols", {}, ["a"], None, "whole numbers"),
        ("symbols", {}, [0, 1], [3, -1], "add up to 2"),
        ("symbols", {}, [0, 1], [1], "add up to 2"),
        ("symbols", {"transmat_": np.eye(2)}, [0], None, "transmat_ must hold finite numbers, 3 by 3"),
        ("symbols", {"startprob_": [1, 1, 1]}, [0], None, "sum to 1"),
        ("diag", {}, [[0, np.nan]], None, r"X\[0, 1\] is nan"),
        ("diag", {}, [[0, 1, 2]], None, "3 columns"),
        ("diag", {"covars_": np.zeros((3, 2))}, [[0, 1]], None, "positive definite"),
        ("tied", {"covars_": [[1, 1], [0, 1]]}, [[0, 1]], None, "symmetric"),
    ],
)
def test_bad_input_is_named(kind, change, X, lengths, message):
    model = made(kind)
    for name, value in change.items():
        setattr(model, name, value)
    with pytest.raises(ValueError, match=message):
        model.predict(X, lengths)


def test_the_tagger_without_smoothing_is_plain_counting():
    sentences, tags = stories(50, noise=0.3)
    pairs = [list(zip(*pair, strict=True)) for pair in zip(sentences, tags, strict=True)]
    emitted = Counter(pair for sentence in pairs for pair in sentence)
    steps = Counter(step for path in tags for step in zip(["^", *path], [*path, "$"], strict=True))
    seen = Counter(tag for path in tags for tag in ["^", *path])
    expected = [
        sum(np.log(emitted[pair] / seen[pair[1]]) for pair in sentence)
        + sum(np.log(steps[step] / seen[step[0]]) for step in zip(["^", *path], [*path, "$"], strict=True))
        for sentence, path in zip(pairs, tags, strict=True)
    ]
    assert HMMTagger(smoothing=0).fit(sentences, tags).joint_log_probability(sentences, tags) == pytest.approx(expected)


@pytest.mark.parametrize("smoothing", [0, 0.2])
def test_unknown_words_are_tagged_by_their_form(smoothing):
    words = {
        "VERB": "walking talking eating be",
        "ADV": "slowly badly oddly soon",
        "NUM": "12 7 1999 one",
        "NAME": "Ann Bo Cy Di",
    }
    sentences, tags = zip(*(([word], [tag]) for tag in words for word in words[tag].split()), strict=True)
    model = HMMTagger(smoothing=smoothing).fit(sentences, tags)
    assert model.predict([["jumping"], ["calmly"], ["345"], ["Eve"], ["Soon"]]) == [
        ["VERB"],
        ["ADV"],
        ["NUM"],
        ["NAME"],
        ["ADV"],
    ]
    assert model.predict_proba([["☃", "", "be"]])[0].sum(axis=1) == pytest.approx(1)


def test_the_tagger_takes_vectors_and_dicts():
    (X, y), (fresh, truth) = measurements(300), measurements(300, seed=1)
    assert (
        HMMTagger().fit([x + 50 for x in X], y).score([x + 50 for x in fresh], truth)
        > CRF().fit(X, y).score(fresh, truth) - 0.01
    )
    sentences, tags = stories(100)
    dicts = [[{"word": word, "bias": 1.0, "length": len(word)} for word in sentence] for sentence in sentences]
    assert (
        HMMTagger().fit(dicts, tags).score(dicts, tags) > HMMTagger().fit(sentences, tags).score(sentences, tags) - 0.02
    )


def test_the_hmm_prefers_a_sequence_that_it_never_saw_and_the_crf_does_not():
    sentences = [["n", "c"]] * 9 + [["p", "a"]] * 9 + [["n", "a"]]
    tags = [["N", "V"]] * 9 + [["P", "V"]] * 9 + [["N", "D"]]
    assert HMMTagger().fit(sentences, tags).predict([["n", "a"]]) == [["N", "V"]]
    assert CRF().fit(sentences, tags).predict([["n", "a"]]) == [["N", "D"]]
