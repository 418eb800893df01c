import numpy as np
import pytest
import sklearn_crfsuite
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from headway.models import CRF, token_features
from headway.models.structured.chains.model import LinearChain
from headway.models.structured.crf.likelihood import Likelihood
from headway.models.structured.crf.support import support
from headway.models.structured.features.corpus import gather
from headway.models.structured.lanes import blank
from headway.models.threads import Threads
from tests.models.structured.truths import every_path, measurements, stories

BOTH = pytest.mark.parametrize("algorithm", ["adagrad", "lbfgs"])


def as_dicts(sentences):
    return [
        [
            {"word": word, "title": word.istitle(), "length": len(word) / 4, "before": sentence[n - 1] if n else "^"}
            for n, word in enumerate(sentence)
        ]
        for sentence in sentences
    ]


@BOTH
def test_it_learns_what_only_the_chain_can_tell(algorithm):
    model = CRF(algorithm=algorithm).fit(*stories(200))
    assert model.score(*stories(100, seed=1)) > 0.995
    assert model.classes_ == ["B-LOC", "B-PER", "I-LOC", "I-PER", "O"]


def test_the_gradient_equals_finite_differences():
    corpus = gather(*measurements(5), sample_weight=[1, 2, 0.5, 3, 1])
    model = LinearChain(corpus.reader, corpus.classes, blank(4, 3), blank(5, 3), False)
    loss = Likelihood(corpus, support(corpus, True, True, 0), model, 0.3, Threads(1))
    x = np.random.default_rng(0).normal(size=4 * 3 + 3 * 3)
    slopes = [(loss(x + step)[0] - loss(x - step)[0]) / 2e-6 for step in 1e-6 * np.eye(len(x))]
    assert loss(x)[1] == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"c1": 0.3, "c2": 0.05},
        {"c1": 0.5, "c2": 0.0},
        {"c2": 0.1, "all_possible_states": True, "all_possible_transitions": True},
        {"min_freq": 12},
    ],
    ids=str,
)
def test_lbfgs_reaches_crfsuites_optimum(settings):
    sentences, tags = stories(60, noise=0.3)
    dicts, tight = as_dicts(sentences), {"algorithm": "lbfgs", "epsilon": 1e-8, "delta": 1e-10}
    peer = sklearn_crfsuite.CRF(**tight, **settings).fit(dicts, tags)
    model = CRF(**tight, **settings, valid_transitions=False).fit(dicts, tags)
    assert model.converged_
    assert model.objective_ == pytest.approx(peer.training_log_.last_iteration["loss"], rel=1e-6)
    for ours, theirs in zip(
        model.predict_marginals_single(dicts[0]), peer.predict_marginals_single(dicts[0]), strict=True
    ):
        assert ours == pytest.approx(theirs, abs=1e-3)
    if settings.get("c2") != 0:  # only then is the optimum unique
        large = {pair: weight for pair, weight in peer.state_features_.items() if abs(weight) > 0.01}
        assert {pair: model.state_features_[pair] for pair in large} == pytest.approx(large, abs=2e-3)
        assert model.top_transitions(1)[0][2] == pytest.approx(
            max(peer.transition_features_.values(), key=abs), abs=2e-3
        )


@pytest.mark.parametrize("c1", [0, 0.5])
def test_many_stochastic_passes_come_near_the_optimum(c1):
    sentences, tags = stories(100, noise=0.3)
    settings = {"c1": c1, "c2": 1.0, "all_possible_states": True, "all_possible_transitions": True}

    def objective(model):
        weights = np.append(model.chain_.weights, model.chain_.links)
        return -model.log_probability(sentences, tags).sum() + (weights**2).sum() + c1 * np.abs(weights).sum()

    exact = CRF(algorithm="lbfgs", valid_transitions=False, **settings).fit(sentences, tags)
    quick = CRF(max_iterations=200, valid_transitions=False, **settings).fit(sentences, tags)
    assert objective(exact) == pytest.approx(exact.objective_)
    assert objective(quick) == pytest.approx(exact.objective_, rel=0.08)
    assert objective(CRF(max_iterations=200, c2=0).fit(sentences, tags)) > 1.5 * exact.objective_


@BOTH
def test_l1_and_the_support_leave_weights_at_zero(algorithm):
    data = stories(100, noise=0.2)
    full, sparse = (CRF(algorithm=algorithm, c1=c1, all_possible_states=True).fit(*data) for c1 in (0, 1))
    assert len(sparse.state_features_) < len(full.state_features_) / 2
    seen = CRF(algorithm=algorithm, all_possible_states=False, all_possible_transitions=False).fit(*data)
    assert ("word:met", "B-PER") in full.state_features_.keys() - seen.state_features_.keys()
    assert ("O", "I-PER") not in seen.transition_features_


def test_every_answer_equals_brute_force():
    sentences, tags = measurements(30, length=5)
    model = CRF().fit(sentences, tags)
    paths, totals = every_path(sentences[0] @ model.chain_.weights[:, :3], model.chain_.links[:, :3])
    chances, order = np.exp(totals - logsumexp(totals)), np.argsort(-totals)
    assert model.predict_single(sentences[0]) == paths[order[0]].tolist()
    marginals = [list(token.values()) for token in model.predict_marginals(sentences)[0]]
    assert marginals == pytest.approx(np.einsum("p,ptk->tk", chances, np.eye(3)[paths]))
    best = model.predict_n_best(sentences[:1], 10**6)[0]
    assert [path for path, _ in best] == paths[order].tolist()
    assert [chance for _, chance in best] == pytest.approx(chances[order])
    assert model.log_probability([sentences[0]] * 2, [paths[7], [9] * 5]) == pytest.approx(
        [np.log(chances[7]), -np.inf]
    )


def test_predict_and_predict_proba_never_disagree():
    sentences, tags = measurements(300, noise=3)
    model = CRF().fit(sentences, tags)
    path, proba = np.concatenate(model.predict(sentences)), np.vstack(model.predict_proba(sentences))
    exact = np.array([list(token.values()) for sentence in model.predict_marginals(sentences) for token in sentence])
    agree = exact.argmax(axis=1) == path
    assert not agree.all() and (proba.astype(np.float32).argmax(axis=1) == path).all()
    assert proba[agree] == pytest.approx(exact[agree], abs=2e-6) and proba.sum(axis=1) == pytest.approx(1)


def test_paths_keep_to_bio_only_if_training_did():
    sentences, tags = stories(100)
    jumbled = [list(np.random.default_rng(n).permutation(sentence)) for n, sentence in enumerate(sentences)]

    def strays(model):
        pairs = [pair for path in model.predict(jumbled) for pair in zip(["O", *path], path, strict=False)]
        return sum(tag[0] == "I" and before[1:] != tag[1:] for before, tag in pairs)

    rough = {"algorithm": "lbfgs", "max_iterations": 3}
    assert strays(CRF(**rough, valid_transitions=False).fit(sentences, tags)) > 0
    assert strays(CRF(**rough).fit(sentences, tags)) == 0
    iob1 = [tags[0], *([tag.replace("B-", "I-") for tag in path] for path in tags[1:])]
    assert CRF().fit(sentences, iob1).score(sentences[1:], iob1[1:]) > 0.99


def test_a_weight_is_as_good_as_repeats():
    sentences, tags = stories(30, noise=0.3)
    weights = np.arange(30) % 3
    repeated = np.repeat(np.arange(30), weights)
    weighted = CRF(algorithm="lbfgs", delta=0).fit(sentences, tags, weights)
    copied = CRF(algorithm="lbfgs", delta=0).fit([sentences[n] for n in repeated], [tags[n] for n in repeated])
    assert weighted.objective_ == pytest.approx(copied.objective_)
    assert CRF().fit([["a"]] * 2, [["x"], ["y"]], [1, 4]).predict_proba([["a"]])[0][0] == pytest.approx(
        [0.2, 0.8], abs=0.05
    )


@BOTH
def test_units_and_offsets_do_not_matter_much(algorithm):
    (sentences, tags), (fresh, truth) = measurements(300), measurements(300, seed=1)
    plain = CRF(algorithm=algorithm).fit(sentences, tags).score(fresh, truth)
    scale, offset = np.array([1e4, 1, 30, 1e3]), np.array([0, 200, -900, 0]) * (algorithm == "adagrad")
    model = CRF(algorithm=algorithm).fit([x * scale + offset for x in sentences], tags)
    assert model.score([x * scale + offset for x in fresh], truth) > plain - 0.01 > 0.88


def test_one_long_sequence_trains_as_well_as_many_short_ones():
    fresh = measurements(1, seed=1, length=5_000)
    long, short = CRF().fit(*measurements(1, length=20_000)), CRF().fit(*measurements(1_000, length=20))
    assert long.score(*fresh) > short.score(*fresh) - 0.01


def test_partial_fit_takes_new_words_and_tags():
    sentences, tags = stories(400)
    model = CRF().partial_fit([["so", "on"]], [["O", "O"]])
    for start in range(0, 400, 20):
        model.partial_fit(sentences[start : start + 20], tags[start : start + 20])
    assert model.classes_[0] == "O" and model.score(*stories(100, seed=1)) > 0.99


@BOTH
def test_partial_fit_goes_on_from_a_fit_and_from_a_saved_model(algorithm):
    model, more = CRF(algorithm=algorithm).fit(*stories(200)), ([["we", "sang"]] * 20, [["O", "B-SONG"]] * 20)
    twin = CRF.from_state(model.to_state()).partial_fit(*more)
    with pytest.raises(ValueError, match=r"sentences\[0\]\[1\] is 7"):
        model.partial_fit([["novel", 7]], [["O", "B-NEW"]])
    model.partial_fit(*more)
    assert np.array_equal(model.chain_.weights, twin.chain_.weights)
    assert model.predict(more[0][:1]) == more[1][:1] and model.score(*stories(100, seed=1)) > 0.98


@BOTH
def test_a_fit_stopped_by_its_limit_has_not_converged(algorithm):
    model = CRF(algorithm=algorithm, max_iterations=3).fit(*stories(50))
    assert (model.converged_, model.n_iter_, len(model.loss_curve_)) == (False, 3, 3)


def test_threads_change_nothing():
    sentences, tags = stories(2_500, noise=0.2)
    one, two = (CRF(algorithm="lbfgs", max_iterations=5, n_jobs=n).fit(sentences, tags) for n in (1, 2))
    assert np.array_equal(one.chain_.weights, two.chain_.weights) and one.predict(sentences) == two.predict(sentences)


def test_the_strongest_features_are_the_cues():
    sentences, tags = stories(200)
    model = CRF().fit([[{"word": t["word"], "-1": t["-1:lower"]} for t in token_features(s)] for s in sentences], tags)
    assert model.top_features(1, "B-PER")[0][:2] == ("-1:met", "B-PER")
    assert [abs(w) for *_, w in model.top_features(9)] == sorted(map(abs, model.state_features_.values()))[::-1][:9]


def test_scikit_learn_can_clone_and_search_it():
    search = GridSearchCV(CRF(algorithm="lbfgs", max_iterations=20), {"c1": [1e4, 0.01]}, cv=2).fit(*stories(40))
    assert search.best_params_ == {"c1": 0.01}
    assert repr(clone(search.best_estimator_)) == "CRF(algorithm='lbfgs', c1=0.01, max_iterations=20)"
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_).predict([["a"]])


@pytest.mark.parametrize(
    "setting",
    [{"algorithm": "ap"}, {"c1": -1}, {"c2": np.nan}, {"max_iterations": 0}, {"valid_transitions": "BIO"}],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
        CRF(**setting).fit([["a"]], [["x"]])
