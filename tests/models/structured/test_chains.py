import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from headway.models.compiling import kernel
from headway.models.structured.chains.links import forbidden
from headway.models.structured.chains.paths import best_paths, decode
from headway.models.structured.chains.sums import Room, sum_paths
from headway.models.structured.lanes import LANES, blank, exp, load, padded, store
from tests.models.structured.truths import every_path


@st.composite
def chains(draw):
    tags, length = draw(st.sampled_from([(1, 3), (2, 1), (2, 9), (3, 6), (4, 5), (5, 4), (8, 3), (9, 3), (17, 2)]))
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = draw(st.sampled_from([1, 30, 300, 900]))
    scores, links = size * random.normal(size=(length, tags)), size * random.normal(size=(tags + 2, tags))
    links[:, 1:][random.random((tags + 2, tags - 1)) < draw(st.sampled_from([0, 0.4]))] = -np.inf
    return scores, links


def summed(scores, links, weight=1.0):
    length, tags = scores.shape
    marginals, counts = blank(length, tags), blank(tags + 2, tags)
    log_sum = sum_paths(padded(scores, -np.inf), padded(links), weight, marginals, counts, Room.of(length, tags))
    assert not marginals[:, tags:].any() and not counts[:, tags:].any()
    return log_sum, marginals[:, :tags], counts[:, :tags]


def decoded(scores, links):
    path, table, bounds = np.empty(len(scores), np.int64), padded(scores, -np.inf), np.array([0, len(scores)])
    return decode(lambda start, stop, block: np.copyto(block, table[start:stop]), bounds, padded(links), path)[0], path


@given(chains())
def test_viterbi_finds_the_best_of_all_paths(chain):
    paths, totals = every_path(*chain)
    score, path = decoded(*chain)
    assert score == pytest.approx(totals.max(), rel=1e-12)
    assert path.tolist() == paths[totals.argmax()].tolist()


@given(chains(), st.integers(1, 40))
def test_the_n_best_are_the_top_of_all_paths(chain, wanted):
    paths, totals = every_path(*chain)
    found, scores = np.empty((wanted, len(chain[0])), np.int32), np.empty(wanted)
    count = best_paths(padded(chain[0], -np.inf), padded(chain[1]), found, scores)
    assert count == min(wanted, np.isfinite(totals).sum())
    assert scores[:count] == pytest.approx(np.sort(totals)[::-1][:count], rel=1e-12)
    by_path = dict(zip(map(tuple, paths), totals, strict=True))
    assert [by_path.pop(tuple(path)) for path in found[:count]] == pytest.approx(scores[:count], rel=1e-12)


@given(chains())
def test_sums_equal_those_over_all_paths(chain):
    paths, totals = every_path(*chain)
    chances = np.exp(totals - logsumexp(totals))
    tags = chain[0].shape[1]
    hot = np.eye(tags)[paths]
    marginals = np.einsum("p,ptk->tk", chances, hot)
    steps = np.einsum("p,pti,ptj->ij", chances, hot[:, :-1], hot[:, 1:])
    log_sum, found, counts = summed(*chain, weight=2.0)
    assert log_sum == pytest.approx(logsumexp(totals), rel=1e-12)
    assert found == pytest.approx(2 * marginals, abs=1e-10)
    assert counts == pytest.approx(2 * np.vstack([steps, marginals[0], marginals[-1]]), abs=1e-10)


@pytest.mark.parametrize("tags", [1, 2, 3, 4, 7, 9])
@pytest.mark.parametrize("length", [16, 17, 64, 65, 200])
def test_longer_sums_equal_the_plain_recursions(tags, length):
    random = np.random.default_rng(length)
    scores, links = 5 * random.normal(size=(length, tags)), 5 * random.normal(size=(tags + 2, tags))
    alphas, betas = [links[-2] + scores[0]], [links[-1]]
    for token in range(1, length):
        alphas.append(logsumexp(alphas[-1][:, None] + links[:-2], axis=0) + scores[token])
        betas.insert(0, logsumexp(links[:-2] + scores[-token] + betas[0], axis=1))
    alphas, betas, expected = np.array(alphas), np.array(betas), logsumexp(alphas[-1] + links[-1])
    steps = np.exp(alphas[:-1, :, None] + links[:-2] + (scores + betas)[1:, None] - expected).sum(axis=0)
    log_sum, marginals, counts = summed(scores, links)
    assert log_sum == pytest.approx(expected, rel=1e-12)
    assert marginals == pytest.approx(np.exp(alphas + betas - expected), abs=1e-10)
    assert counts[:-2] == pytest.approx(steps, abs=1e-9)


def test_a_path_that_falls_far_behind_and_then_wins_is_not_lost():
    scores = np.array([[0, -500.0]] * 4 + [[-500.0, 0]] * 5)
    links = np.array([[0, -np.inf], [-np.inf, 0], [0, 0], [0, 0]])
    log_sum, marginals, _ = summed(scores, links)
    assert log_sum == pytest.approx(-2000) and marginals[:, 1] == pytest.approx(1)


def test_a_chain_with_no_path_sums_to_nothing():
    scores, links = np.array([[0, -np.inf], [-np.inf, 0]]), np.array([[0, -np.inf], [0, 0], [0, 0], [0, 0]])
    log_sum, marginals, counts = summed(scores, links)
    assert log_sum == decoded(scores, links)[0] == -np.inf and not marginals.any() and not counts.any()


@pytest.mark.parametrize("size", [1, 300])
@pytest.mark.parametrize("tags", [2, 3, 4, 5])
def test_a_million_steps_stay_exact(size, tags):
    """Every fifth token can take only tag 0, so the answer is that of short chains, side by side."""
    random = np.random.default_rng(0)
    links, piece = size * random.normal(size=(tags + 2, tags)), size * (3 + random.normal(size=(5, tags)))
    piece[-1, 1:], links[-2], links[-1] = -np.inf, links[0], 0
    paths, totals = every_path(piece, links)
    scores = np.tile(piece, (200_000, 1))
    log_sum, marginals, _ = summed(scores, links)
    assert log_sum == pytest.approx(200_000 * logsumexp(totals), rel=1e-10)
    expected = np.einsum("p,ptk->tk", np.exp(totals - logsumexp(totals)), np.eye(tags)[paths])
    assert np.abs(marginals.reshape(-1, 5, tags) - expected).max() < 1e-10
    score, path = decoded(scores, links)
    assert score == pytest.approx(200_000 * totals.max(), rel=1e-10)
    assert (path.reshape(-1, 5) == paths[totals.argmax()]).all()


def test_exp_is_as_good_as_the_last_digit_of_its_argument():
    def exponentials(table):
        for row in range(len(table)):
            store(table, row, 0, exp(load(table, row, 0)))
        return table

    powers = np.append(np.linspace(-699, 700, 8 * 500 - 3), [0, -701, -np.inf]).reshape(-1, LANES)
    expected = [math.exp(power) if power > -700 else 0 for power in powers.ravel()]
    assert kernel(exponentials)(powers).ravel() == pytest.approx(expected, rel=1e-13, abs=0)  # a digit of 700


def allowed(classes):
    names = [*classes, "start", "end"]
    return {(names[row], classes[column]) for row, column in np.argwhere(~forbidden(classes))}


def test_bio_lets_a_span_go_on_only_from_its_own_type():
    links = allowed(["B-a", "B-b", "I-a", "O"])
    assert {before for before, tag in links if tag == "I-a"} == {"B-a", "I-a", "end"}
    assert len(links) == 6 * 4 - 3


def test_bioes_makes_a_span_end():
    links = allowed(["B-a", "E-a", "I-a", "O", "S-a"])
    assert {tag for before, tag in links if before in ("B-a", "I-a")} == {"I-a", "E-a"}
    assert {tag for before, tag in links if before == "end"} == {"E-a", "O", "S-a"}
    assert {tag for before, tag in links if before in ("start", "E-a", "S-a", "O")} == {"B-a", "O", "S-a"}


@pytest.mark.parametrize("classes", [["NOUN", "VERB"], ["BIG", "INTJ"], ["I-a", "O"], ["B-a", "E-a"], [0, 1]])
def test_other_tags_forbid_nothing(classes):
    assert not forbidden(classes).any()
