import copy
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from headway import InputError
from headway.models import NeuralTagger
from headway.models.neural.loop import seeded


def path_scores(scorer, sentence):
    """Every path, and its score."""
    scores = scorer(torch.tensor(sentence).float(), torch.tensor([len(sentence)]))
    count = scores.shape[1]
    paths = torch.tensor(list(product(range(count), repeat=len(sentence))))
    links = scorer.links[count, paths[:, 0]] + scorer.links[count + 1, paths[:, -1]]
    links = links + scorer.links[paths[:, :-1], paths[:, 1:]].sum(1)
    return paths, scores[torch.arange(len(sentence)), paths].sum(1) + links


def brute_loss(scorer, loss, sentence, tags):
    paths, scores = path_scores(scorer, sentence)
    wrong = (paths != torch.tensor(tags)).sum(1)
    return (scores.logsumexp(0) if loss == "crf" else (scores + wrong).max()) - scores[wrong.argmin()]


def puzzle(count, seed):
    """A token's signs give its tag only by their product, and a blank token repeats the tag before it."""
    rng = np.random.default_rng(seed)
    tags = np.cumsum(rng.random((count, 6)) < 0.05, axis=1) % 2 ^ rng.integers(0, 2, (count, 1))
    signs = rng.choice([-1.0, 1.0], tags.shape)
    inputs = np.stack([signs, signs * (2 * tags - 1)], axis=2) * (rng.random((count, 6, 1)) < 0.6)
    return list(inputs), np.array(["even", "odd"])[tags].tolist()


@settings(max_examples=12)
@given(st.sampled_from(["crf", "hinge"]), st.booleans(), st.integers(0, 99))
def test_a_step_follows_the_gradient_of_the_loss_over_all_paths(loss, is_own, seed):
    rng = np.random.default_rng(seed)
    sentences = [rng.normal(size=(length, 4)) for length in (3, 1, 4, 2)]
    tags, weights = [[0, 1, 2], *(rng.integers(0, 3, len(one)).tolist() for one in sentences[1:])], rng.uniform(1, 3, 4)
    with seeded(seed):
        module = nn.Sequential(nn.Linear(4, 5), nn.Tanh()) if is_own else None
    plain = {"solver": "sgd", "momentum": 0, "alpha": 0, "dropout": 0, "learning_rate": "constant"}
    one, two = (
        NeuralTagger(5, loss=loss, module=module, learning_rate_init=0.05, max_iter=steps, **plain).fit(
            sentences, tags, weights
        )
        for steps in (1, 2)
    )
    scorer = copy.deepcopy(one.module_)
    total = sum(
        w * brute_loss(scorer, loss, *pair) for w, *pair in zip(weights / weights.sum(), sentences, tags, strict=True)
    )
    total.backward()
    assert two.loss_curve_[1] == pytest.approx(total.item(), rel=1e-4)
    for (name, before), after in zip(scorer.named_parameters(), two.module_.parameters(), strict=True):
        rate = 0.5 if name == "links" else 0.05
        torch.testing.assert_close((before - after) / rate, before.grad, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("loss", ["crf", "hinge"])
def test_it_learns_what_takes_both_a_hidden_layer_and_the_chain(loss):
    train, test = puzzle(200, 0), puzzle(200, 1)
    joint = NeuralTagger(16, loss=loss, max_iter=30, dropout=0, learning_rate_init=0.02).fit(*train)
    linear = NeuralTagger((), loss=loss, max_iter=30, learning_rate_init=0.02).fit(*train)
    assert joint.score(*test) > 0.93 and linear.score(*test) < 0.65  # alone, a network could reach 0.8


def test_answers_are_those_of_brute_force_and_outlive_saving(tmp_path):
    sentences, tags = puzzle(30, 0)
    model = NeuralTagger(8, max_iter=5, batch_norm=True, early_stopping=True).fit([[], *sentences], [[], *tags])
    model.save(tmp_path / "tagger")
    asked = [sentences[0] + 0.1, [], sentences[1][:3] - 0.2]
    for tagger in (model, NeuralTagger.load(tmp_path / "tagger")):
        guesses, marginals = tagger.predict(asked), tagger.predict_marginals(asked)
        assert guesses[1] == marginals[1] == [] == tagger.predict([[]])[0]
        for n in (0, 2):
            paths, scores = path_scores(model.module_, asked[n])
            assert guesses[n] == [model.classes_[tag] for tag in paths[scores.argmax()]]
            odd = scores.detach().softmax(0) @ paths.float()
            np.testing.assert_allclose([token["odd"] for token in marginals[n]], odd, atol=1e-5)


class Reader(nn.Module):
    """Each word beside the first of its sentence."""

    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(2, 4)

    def forward(self, ids, lengths):
        firsts = torch.cat([sentence[:1].expand(len(sentence)) for sentence in ids.split(lengths.tolist())])
        return self.words(ids) * self.words(firsts).roll(1, 1)


def test_a_users_module_reads_ids_with_their_sentences_and_is_left_as_it_was(tmp_path):
    rng = np.random.default_rng(0)
    sentences = [rng.integers(0, 2, rng.integers(1, 8)) for _ in range(60)]
    tags = [(sentence == sentence[0]).astype(int).tolist() for sentence in sentences]
    with seeded(0):
        module = Reader()
    before = module.words.weight.clone()
    model = NeuralTagger(module=module, max_iter=40, learning_rate_init=0.05).fit(sentences, tags)
    assert model.predict(sentences) == tags and torch.equal(module.words.weight, before)
    model.save(tmp_path / "tagger")
    assert NeuralTagger.load(tmp_path / "tagger", module=Reader()).predict(sentences) == tags
    with pytest.raises(InputError, match="module of your own"):
        NeuralTagger.load(tmp_path / "tagger")


@pytest.mark.parametrize("loss", ["crf", "hinge"])
def test_training_that_overflows_warns_and_still_answers(loss):
    sentences, tags = puzzle(80, 0)
    with pytest.warns(UserWarning, match="exploded"):
        model = NeuralTagger((8, 8), loss=loss, solver="sgd", learning_rate_init=1e12).fit(sentences, tags)
    assert len(model.predict(sentences)[0]) == 6 and not model.converged_


@pytest.mark.parametrize(
    ("sentences", "message"),
    [
        ([["a", "b"], ["c"]], r"sentences\[0\] must be an array of numbers"),
        ([[[1, 2], [3, 4]], [[np.nan, 1]]], r"sentences\[1\]\[0\] holds a number that is not finite"),
        ([[[1, 2], [3, 4]], [[1]]], r"sentences\[1\] have the shape"),
        ([[1, 2], [3]], "Make it a vector"),
        ([[[1, 2]], [[1, 2]]], "has 1 token, but 2 tags"),
    ],
)
def test_bad_sentences_are_named(sentences, message):
    with pytest.raises(InputError, match=message):
        NeuralTagger().fit(sentences, [["x", "y"], ["x"]])
