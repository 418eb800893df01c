import gzip
import re

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headway import InputError, read_conll
from headway.data.loading import load_dataset
from headway.data.roles import Choices
from tests.builders import DATA, load

WORDS = [["#", "Ann", "said", '"', "label", '"'], ["#fun", "in", "São", "Paulo", ","], ["NA", "007", "'=", "#"]]
TAGS = [["O", "B-PER", "O", "O", "O", "O"], ["O", "O", "B-LOC", "I-LOC", "O"], ["O", "B-PER", "O", "O"]]

UNIVERSAL = """\
# newdoc id = a
# text = I don't # 10 000
1\tI\tI\tPRON\tPRP\t_\t2\tnsubj\t_\t_
2-3\tdon't\t_\t_\t_\t_\t_\t_\t_\t_
2\tdo\tdo\tAUX\tVBP\t_\t0\troot\t_\t_
3\tn't\tnot\tPART\tRB\t_\t2\tadvmod\t_\t_
3.1\tgo\tgo\tVERB\tVB\t_\t_\t_\t2:conj\t_
4\t#\t#\tSYM\tNN\t_\t5\tcompound\t_\t_
5\t10 000\t10 000\tNUM\tCD\t_\t2\tobj\t_\t_

# text = _
1\t_\t_\tPUNCT\tNFP\t_\t0\troot\t_\t_
"""


def conll(words=WORDS, tags=TAGS, between="\t", gap="\n", above=""):
    lines = [
        [f"{word}{between}{tag}\n" for word, tag in zip(*pair, strict=True)] for pair in zip(words, tags, strict=True)
    ]
    return gap.join(above + "".join(sentence) for sentence in lines)


def read(tmp_path, content):
    (tmp_path / "a.conll").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_conll(tmp_path / "a.conll")


FORMS = {
    "tabs": conll(),
    "spaces": conll(between=" "),
    "aligned": conll(between="    "),
    "tabs and spaces": conll(between=" \t\t"),
    "one line typed with a space": conll().replace("said\t", "said "),
    "a tab on the break line": conll(gap="\t\n"),
    "many blank lines": "\n\n" + conll(gap="\n \n\n") + "\n\n",
    "no last line end": conll().rstrip(),
    "spaces at line ends": conll().replace("\n", " \n"),
    "documents": "-DOCSTART- -X- -X- O\n\n" + conll(between=" ", gap="\n-DOCSTART- O\n\n"),
    "a document with no blank line": conll(gap="-DOCSTART-\n"),
    "comments": conll(above="# id = 1\n# newdoc\n#source: web\n"),
    "comments among spaces": conll(between=" ", above="# newpar\n# text = a b c\n"),
    "a header": "token\ttag\n" + conll(),
    "middle columns": conll(between=" NN I-NP "),
    "every cell in quotes": re.sub(r"[^\t\n]+", lambda cell: '"' + cell[0].replace('"', '""') + '"', conll()),
    "CRLF": conll().replace("\n", "\r\n"),
    "CR": conll().replace("\n", "\r"),
    "BOM": conll().encode("utf-8-sig"),
    "UTF-16": conll().encode("utf-16"),
    "cp1252": conll().encode("cp1252"),
    "gzip": gzip.compress(conll().encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_file(tmp_path, form):
    corpus = read(tmp_path, FORMS[form])
    assert (corpus.words, corpus.tags, len(corpus)) == (WORDS, TAGS, 3)


@given(st.lists(st.lists(st.text("#\"'a1,=-\u00a0é", min_size=1, max_size=4), min_size=1), max_size=5), st.booleans())
def test_any_tokens_come_back_as_written(tmp_path_factory, sentences, tabbed):
    words = [["The", "start"], *sentences]
    tags = [["O"] * len(sentence) for sentence in words]
    corpus = read(tmp_path_factory.mktemp("any"), conll(words, tags, "\t" if tabbed else " "))
    assert (corpus.words, corpus.tags) == (words, tags)


def test_chunk_tags_may_stand_before_their_words(tmp_path):
    corpus = read(tmp_path, "O\twho\nO\tis\nB-ACTOR\tann\nI-ACTOR\tO\n\nO\t#\n")
    assert (corpus.words, corpus.tags[0][2:]) == ([["who", "is", "ann", "O"], ["#"]], ["B-ACTOR", "I-ACTOR"])


def test_two_layers_of_tags_are_not_taken_for_labels_and_predictions(tmp_path):
    (tmp_path / "eng.testa").write_text("Ann NNP B-NP B-PER\nran VBD B-VP O\n. . O O\n\n" * 9)
    with pytest.raises(InputError, match="the labels mark NP and VP, but the predictions PER"):
        load(tmp_path / "eng.testa")


def test_a_hash_that_opens_a_sentence_is_a_token_though_no_other_word_has_its_tag(tmp_path):
    assert read(tmp_path, "# newdoc\n# SYM\none NUM\nfan NOUN\n").tags == [["SYM", "NUM", "NOUN"]]


@pytest.mark.parametrize(
    ("content", "task"),
    [
        ("target NOUN NOUN\nlabel NOUN VERB\nran VERB VERB\n\n" * 5, "tagging"),
        ("word\tlabel\tprediction\n" + "Ann\tNOUN\tNOUN\nran\tVERB\tNOUN\n\n" * 9, "tagging"),
        ("label\tprediction\ncat\tcat\ndog\tcat\ndog\tdog\n\n" * 5, "classification"),
        ("Our results\n\nword\tlabel\tprediction\n" + "Ann\ta\ta\nran\tb\ta\n" * 9, "classification"),
        ("word\tlabel\tprediction\n" + ("Ann\ta\ta\nran\tb\ta\n" * 9 + "\n") * 2, "classification"),
    ],
)
def test_conll_is_told_from_a_table_whatever_its_name(tmp_path, content, task):
    (tmp_path / "eng.testa").write_text(content)
    assert load(tmp_path / "eng.testa").task.name == task


WORDS_TABLE = pl.DataFrame(
    {"sentence": [n // 4 for n in range(80)], "word": list("abcde") * 16, "label": list("XY") * 40, "prediction": "X"}
)


@pytest.mark.parametrize(
    ("table", "choices", "task", "asks"),
    [
        (WORDS_TABLE, {}, "tagging", False),
        (WORDS_TABLE.with_columns(frequency=pl.col("sentence") % 3), {}, "classification", True),
        (WORDS_TABLE.with_columns(frequency=pl.col("sentence") % 3), {"task": "tagging"}, "tagging", False),
        (WORDS_TABLE.with_columns(pos=pl.col("word")).rename({"label": "tag"}), {}, "tagging", False),
        (WORDS_TABLE, {"group": "sentence"}, "classification", True),
        (
            WORDS_TABLE.select("label", "prediction", form="word", sent=pl.col("sentence") % 2),
            {},
            "classification",
            False,
        ),
    ],
)
def test_a_table_with_features_or_groups_of_its_own_is_classified_row_by_row(table, choices, task, asks):
    read = load(table, **choices)
    assert (read.task.name, any("--task tagging" in note for note in read.notes)) == (task, asks)


def test_conllu_gives_its_words_without_ranges_and_empty_nodes(tmp_path):
    corpus = read(tmp_path, UNIVERSAL)
    assert corpus.words == [["I", "do", "n't", "#", "10 000"], ["_"]]
    assert corpus.tags == [["PRON", "AUX", "PART", "SYM", "NUM"], ["PUNCT"]]
    assert corpus.heads == [[2, 0, 2, 5, 2], [0]]
    assert corpus["XPOS"][1] == ["NFP"] and corpus["deprel"][0][0] == "nsubj"


def test_numbered_lines_have_the_word_second(tmp_path):
    corpus = read(tmp_path, "#\tsource\t[2009]\t\t\n1\tAnn\tB-PER\n2\tran\tO\n1\tGo\tO\n")
    assert (corpus.words, corpus.tags) == ([["Ann", "ran"], ["Go"]], [["B-PER", "O"], ["O"]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (conll().replace("said\tO", "said"), 'line 3: "said" has 1 column, but the other lines have 2'),
        (conll().replace("#fun\tO", "#fun"), 'line 8: "#fun" has 1 column'),
        (conll().replace("said\tO", "\tO"), 'line 3: "O" has 1 column'),
        (conll(between=" ").replace("São", "San José"), 'line 10: "San José B-LOC" has 3 columns'),
        (UNIVERSAL.replace("\tadvmod", ""), "line 6: .* has 9 columns, but the other lines have 10"),
        (UNIVERSAL.replace("\n4\t#", "\n\n4\t#"), 'line 9: the word numbered "4" does not follow'),
        ("# only a comment\n\n", "has no tokens"),
    ],
)
def test_a_malformed_line_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=f"a.conll.* {message}"):
        read(tmp_path, content)


def test_a_head_outside_its_sentence_is_named(tmp_path):
    with pytest.raises(InputError, match='line 8: "9" in head'):
        _ = read(tmp_path, UNIVERSAL.replace("\t5\tcompound", "\t9\tcompound")).heads
    with pytest.raises(InputError, match="has no heads"):
        _ = read(tmp_path, conll()).heads


@pytest.mark.skipif(not DATA.is_dir(), reason="needs ../shared/data")
@pytest.mark.parametrize(
    ("name", "sentences", "tokens"),
    [
        ("wnut17/wnut17train.conll.gz", 3394, 62730),
        ("wnut17/emerging.dev.conll.gz", 1009, 15733),
        ("wnut17/emerging.test.annotated.gz", 1287, 23394),
        ("ud_ewt/en_ewt-ud-dev.conllu.gz", 2001, 25147),
        ("ud_lines/en_lines-ud-train.conllu.gz", 3457, 64684),
    ],
)
def test_real_corpora_have_their_published_sizes(name, sentences, tokens):
    corpus = read_conll(DATA / name)
    assert (len(corpus), sum(map(len, corpus.words))) == (sentences, tokens)


@pytest.mark.parametrize("form", ["frame", "jsonl", "parquet"])
def test_a_sentence_a_row_with_lists_of_words_and_tags_equals_conll(tmp_path, form):
    frame = pl.DataFrame({"id": [7, 8, 9, 10], "tokens": [[], *WORDS], "ner_tags": [[], *TAGS]})
    source = frame if form == "frame" else tmp_path / f"a.{form}"
    frame.write_ndjson(tmp_path / "a.jsonl")
    frame.write_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.conll").write_text(conll(), encoding="utf-8")
    ours, expected = (load_dataset(one, Choices())[0] for one in (source, tmp_path / "a.conll"))
    assert ours.task == expected.task and ours.rows.features.equals(expected.rows.features)
    assert (ours.rows.labels == expected.rows.labels).all() and (ours.rows.chain == expected.rows.chain).all()


def test_a_list_of_tags_that_is_too_short_is_named():
    frame = pl.DataFrame({"tokens": WORDS * 5, "tags": [*TAGS * 4, TAGS[0], ["O"], TAGS[2]]})
    with pytest.raises(InputError, match="row 14: tags does not have one tag for each word"):
        load_dataset(frame, Choices())
