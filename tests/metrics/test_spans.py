import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics as peer

from headway import InputError, score_tags, span_f1

TAG = st.sampled_from(["O", "O", *(f"{mark}-{kind}" for mark in "BIES" for kind in ("PER", "a-b"))])


@given(st.lists(st.lists(st.tuples(TAG, TAG, st.booleans()), max_size=8), max_size=6))
def test_span_scores_equal_seqevals_port_of_conlleval(sentences):
    tags = [["B-PER"], *([true for true, _, _ in sentence] for sentence in sentences)]
    guesses = [["B-PER"], *([true if right else other for true, other, right in sentence] for sentence in sentences)]
    ours = score_tags(tags, guesses)
    with warnings.catch_warnings(action="ignore"):
        report = peer.classification_report(tags, guesses, output_dict=True)
    whole = report["micro avg"]
    assert span_f1(tags, guesses) == pytest.approx(whole["f1-score"]) == ours.f1.value
    assert (ours.precision.value, ours.recall.value) == pytest.approx((whole["precision"], whole["recall"]))
    assert 1 - ours.error.value == pytest.approx(peer.accuracy_score(tags, guesses))
    for score in ours.classes:
        theirs = report[score.name]
        assert (score.n, score.recall or 0, score.precision or 0) == pytest.approx(
            (theirs["support"], theirs["recall"], theirs["precision"])
        )


@pytest.mark.parametrize(
    ("tags", "guesses", "f1"),
    [
        ([["O", "B-X", "I-X"]], [["O", "I-X", "I-X"]], 1.0),  # an I with no B opens a span
        ([["B-X", "I-X"]], [["B-X", "I-Y"]], 0.0),
        ([["I-X", "B-X"]], [["I-X", "I-X"]], 0.0),
        ([["B-X"], ["I-X"]], [["B-X"], ["O"]], 2 / 3),  # no span crosses into the next sentence
        ([["U-X", "B-X", "L-X"]], [["B-X", "B-X", "I-X"]], 1.0),
        ([["B", "I", "O", "B"]], [["B", "I", "O", "O"]], 2 / 3),
        ([["B-X", "O"]], [["B-X", "[PAD]"]], 1.0),
        ([["O"]], [["B-X"]], 0.0),
        ([["O"]], [["O"]], 0.0),
    ],
)
def test_odd_sequences_of_tags(tags, guesses, f1):
    assert span_f1(tags, guesses) == pytest.approx(f1)


@pytest.mark.parametrize("tags", [["NOUN", "VERB"], ["SYM", "INTJ", "B-X"], ["E", "S", "O"], list("BIGSEA")])
def test_other_tags_are_not_taken_for_chunk_tags(tags):
    scores = score_tags([tags], [tags[::-1]])
    assert scores.f1 is None and {score.name for score in scores.classes} == set(tags)
    with pytest.raises(InputError, match="mark no spans"):
        span_f1([tags], [tags])


@pytest.mark.parametrize(
    ("tags", "guesses", "message"),
    [
        ([["O"], ["O", "O"]], [["O"], ["O"]], "Sentence 1 has 2 tags, but 1 prediction"),
        ([["O"]], [], "tags for 1 sentence, but predictions for 0"),
        (["B-X", "O"], ["B-X", "O"], "a list of tags for each sentence"),
        ([[]], [[]], "no tokens"),
    ],
)
def test_tags_that_do_not_line_up_are_refused(tags, guesses, message):
    with pytest.raises(InputError, match=message):
        span_f1(tags, guesses)


def test_intervals_cover_when_the_mistakes_of_a_sentence_go_together():
    rng, names = np.random.default_rng(0), np.array(["O", "B-X", "I-X"])

    def sample(sentences):
        tags = rng.choice(3, (sentences, 20), p=[0.6, 0.25, 0.15])
        slips = rng.random(tags.shape) < rng.choice([0.01, 0.6], (sentences, 1), p=[0.8, 0.2])
        return score_tags(names[tags].tolist(), names[np.where(slips, rng.integers(3, size=tags.shape), tags)].tolist())

    truth, samples = sample(30_000), [sample(100) for _ in range(300)]
    for score in ("f1", "error"):
        covered = [getattr(s, score).low <= getattr(truth, score).value <= getattr(s, score).high for s in samples]
        assert 0.92 <= np.mean(covered) <= 0.995
