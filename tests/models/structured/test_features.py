from collections import Counter, OrderedDict, UserList
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from headway.models import CRF, HMMTagger, StructuredPerceptron, StructuredSVM, token_features
from headway.models.structured.features import dicts
from headway.models.structured.features.dicts import DictReader
from headway.models.structured.features.templates import TokenReader, shapes
from headway.models.structured.features.vectors import VectorReader
from tests.models.structured.truths import measurements, stories

TAGGERS = pytest.mark.parametrize("kind", [CRF, HMMTagger, StructuredPerceptron, StructuredSVM])
NAMES = st.sampled_from(["a", "b", "", "é", "1", "\n", "\0", "\ud800", np.str_("2")])
FLAT = st.one_of(NAMES, st.booleans(), st.integers(-2, 2), st.floats(-9, 9))
VALUES = st.one_of(FLAT, st.none(), st.lists(NAMES, max_size=3), st.dictionaries(st.sampled_from("xy"), FLAT))


def written(reader, read):
    """Each token's features by name."""
    names, tokens = reader.names(read.features), [Counter() for _ in read.starts[1:]]
    for token, name, value in zip(np.repeat(range(len(tokens)), np.diff(read.starts)), names, read.values, strict=True):
        tokens[token][name] += value
    return tokens


def obvious(token, prefix=""):
    features = Counter()
    for key, value in token.items():
        if isinstance(value, dict):
            features.update(obvious(value, f"{prefix}{key}:"))
        elif isinstance(value, str | list):
            features.update(f"{prefix}{key}:{item}" for item in ([value] if isinstance(value, str) else value))
        elif value:
            features[prefix + key] = value
    return features


@pytest.mark.parametrize("values", [st.floats(-9, 9), FLAT, VALUES], ids=["numbers", "flat", "nested"])
@given(data=st.data())
def test_dicts_are_read_as_the_obvious_loop_reads_them(values, data):
    sentences = data.draw(st.lists(st.lists(st.dictionaries(NAMES, values), max_size=4), max_size=4))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dicts, "_BLOCK", 5)
        patch.setattr(dicts, "_HANDFUL", 2)
        reader, read = DictReader().learn(sentences)
        expected = [obvious(token) for sentence in sentences for token in sentence]
        assert written(reader, read) == written(reader, reader.read(sentences)) == expected
    assert written(reader, reader.read([[{"new": 1, "a": "new"}]])) == [{}]


def test_a_vocabulary_grows_without_mixing_features_up():
    tokens = [{"a": str(n), f"k{n % 700}": str(n % 3)} for n in range(5_000)]
    reader, read = DictReader().learn([tokens])
    assert written(reader, read) == list(map(obvious, tokens))


@given(st.lists(st.lists(st.text("aB1İß-\n\0", max_size=5), max_size=4), max_size=3))
def test_tokens_have_the_features_that_token_features_shows(sentences):
    expected = [obvious(token) for sentence in sentences for token in token_features(sentence)]
    assert written(*TokenReader().learn(sentences)) == expected


def test_the_built_in_features_are_those_that_stored_models_rely_on():
    assert shapes(["McDonald's", "3.14", "ÉTÉ", "", "a\nb"]) == ["XxXx'x", "d.d", "X", "", "x\nx"]
    assert token_features(["In", "Paris", "now"])[1] == {
        "bias": "", "word": "Paris", "lower": "paris", "shape": "Xx", "prefix1": "p", "prefix2": "pa", "prefix3": "par",
        "suffix1": "s", "suffix2": "is", "suffix3": "ris", "suffix4": "aris", "-1:lower": "in", "+1:lower": "now",
        "-1:shape": "Xx", "+1:shape": "x", "-1:suffix2": "in", "+1:suffix2": "ow", "-2:lower": "", "+2:lower": "",
    }  # fmt: skip


def wide_indices(matrix):
    matrix = sparse.csr_matrix(matrix)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        wide_indices,
        sparse.coo_array,
        lambda x: x.astype(np.float32),
        lambda x: [{"v": row} for row in x],
        lambda x: [{"v": row[:3].tolist(), "last": np.float32(row[3])} for row in x],
        lambda x: [OrderedDict(enumerate(row)) for row in x],
        lambda x: [MappingProxyType({"in": {"v": tuple(row)}}) for row in x],
    ],
)
def test_every_form_of_vectors_gives_one_model(form):
    sentences, tags = measurements(20)
    sentences = [np.round(4 * x) / 4 for x in sentences]
    plain, formed = (
        CRF(all_possible_states=True).fit(X, tags).predict_proba(X) for X in (sentences, [*map(form, sentences)])
    )
    assert np.array(formed) == pytest.approx(np.array(plain))


def test_lists_of_names_are_features():
    reader, read = DictReader().learn([[["a", "b", "a"], (), {b"c"}]])
    assert written(reader, read) == [{"a": 2, "b": 1}, {}, {"c": 1}]


def test_a_reordered_dict_keeps_its_keys_with_their_values():
    token = OrderedDict(a="x", b="y")
    token.move_to_end("a")
    assert written(*DictReader().learn([[token]])) == [{"a:x": 1, "b:y": 1}]


@pytest.mark.parametrize("reader", [TokenReader, DictReader])
def test_a_sentence_whose_length_is_not_its_number_of_tokens_is_refused(reader):
    class Short(list):
        def __len__(self):
            return 9

    for sentence in (
        Short(["a" if reader is TokenReader else {"a": 1}]),
        pd.DataFrame({"word": ["a", "b"]}),
        sparse.eye_array(2),
    ):
        with pytest.raises(ValueError, match="list"):
            reader().learn([sentence])


def test_a_malformed_sparse_matrix_is_refused():
    matrix = sparse.csr_array(np.eye(2))
    matrix.indices[1] = 7
    with pytest.raises(ValueError, match="malformed"):
        VectorReader().learn([matrix])


@TAGGERS
@pytest.mark.parametrize("form", ["tokens", "dicts", "vectors"])
def test_an_empty_sentence_gets_an_empty_answer(kind, form):
    sentences, tags = measurements(10) if form == "vectors" else stories(10)
    sentences = list(map(token_features, sentences)) if form == "dicts" else sentences
    model, plain = kind().fit([[], *sentences], [[], *tags]), kind().fit(sentences, tags)
    assert model.predict([[], sentences[0], []]) == [[], plain.predict(sentences)[0], []]
    assert model.predict([]) == [] and model.predict([[]]) == [[]]
    if hasattr(model, "predict_proba"):
        assert model.predict_proba([[]])[0].shape == (0, len(model.classes_))
        assert model.predict_marginals([[]]) == [[]] and model.predict_n_best([[]]) == [[([], 1.0)]]


@pytest.mark.parametrize(
    ("sentences", "tags", "message"),
    [
        ([[], [{"a": 1}, {"size": np.nan}]], [[], "xy"], r"tags\[1\] is 'xy'"),
        ([[], [{"a": 1}, {"size": np.nan}]], [[], [0, 1]], r'sentences\[1\]\[1\]: the feature "size" is nan'),
        ([[{"a": {"b": 10**400}}]], [[0]], 'the feature "a:b" is 1000'),
        ([[{"a": 10**400}]], [[0]], 'the feature "a" is 1000'),
        ([[{"v": [1, np.inf]}]], [[0]], 'the feature "v" holds inf'),
        ([[{"v": [1, 2]}, {"v": [1]}]], [[0, 1]], r'\[0\]\[1\]: the feature "v" has 1 numbers, but had 2'),
        ([[{"v": object()}]], [[0]], 'the feature "v" is <object'),
        ([[{"a": 1}, "word"]], [[0, 1]], r"sentences\[0\]\[1\] is 'word'"),
        ([["word", None]], [[0, 1]], r"sentences\[0\]\[1\] is None"),
        ([[1, 2]], [[0, 1]], "A token is 1"),
        ([[[1, 2]], [[1, np.nan]]], [[0], [1]], r"sentences\[1\]\[0\]: feature 1 is nan"),
        ([[[1, 2]], [[1]]], [[0], [1]], r"sentences\[1\] has 1 columns, and not 2"),
        (["a text"], [[0]], "Split text into tokens"),
        ([["a", "b"]], [[0]], r"sentences\[0\] has 2 tokens, but 1 tag"),
        ([["a"]], [], "1 sentence, but tags for 0"),
        ([["a"]], [[None]], "A tag is None"),
        ([["a"]], [[np.nan]], "A tag is nan"),
        ([["a"] * 2001], [range(2001)], "The limit is 2,000"),
        ([[]], [[]], "nothing to learn"),
    ],
)
def test_bad_input_is_named(sentences, tags, message):
    with pytest.raises(ValueError, match=message):
        CRF().fit(sentences, tags)


def test_a_model_says_what_kind_of_token_it_takes():
    with pytest.raises(ValueError, match="takes a text for each token"):
        CRF().fit([["a"]], [[0]]).predict([[{"a": 1}]])
    with pytest.raises(ValueError, match="3 columns, and not 4"):
        CRF().fit(*measurements(3)).predict([np.ones((2, 3))])


def test_a_sentence_may_make_its_dicts_as_they_are_read_and_few_are_held_at_once(monkeypatch):
    class Token(dict):
        alive = most = 0

        def __init__(self, word):
            super().__init__(word=word)
            Token.alive += 1
            Token.most = max(Token.most, Token.alive)

        def __del__(self):
            Token.alive -= 1

    class Lazy(UserList):
        def __iter__(self):
            return map(Token, self.data)

    monkeypatch.setattr(dicts, "_BLOCK", 100)
    words, tags = [["a", "b"], ["b", "c", "a"]] * 500, [[0, 1], [1, 1, 0]] * 500
    lazy, plain = CRF().fit(list(map(Lazy, words)), tags), CRF().fit([[{"word": w} for w in s] for s in words], tags)
    assert lazy.state_features_ == plain.state_features_ and Token.most < 400
