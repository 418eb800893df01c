"""Anyone's tagger, from its predictions."""

import numpy as np
import polars as pl
import pytest
from seqeval.metrics import f1_score

from benchmarks.tagging import commonest_tag, crf, sides, table_of
from headway import InputError, diagnose, score_tags
from tests.builders import causes, stories, write_conll

TRAIN, DEV = stories(900), stories(400, seed=1)


def tagged(train=TRAIN, dev=DEV, tagger=crf):
    tag = tagger(train)
    return {split: table_of(text, tag(sides(text)[0])) for split, text in {"train": train, "dev": dev}.items()}


def test_a_sound_tagger_gets_no_finding_though_words_and_greetings_repeat():
    greetings = [(["Thank", "you", "."], ["O"] * 3), (["Hi", "Bob"], ["O", "B-PER"])] * 30
    diagnosis = diagnose(tagged(TRAIN + greetings, DEV + greetings))
    assert (diagnosis.task, diagnosis.metric, diagnosis.verdict) == ("tagging", "span_f1", "none")
    assert not diagnosis.cautions


def test_sentences_that_train_repeats_do_not_flatter_the_challenger():
    once, twice = (diagnose(tagged(train)) for train in (TRAIN, TRAIN + TRAIN))
    assert twice.verdict == "none"
    assert twice.rungs["floor"].value == pytest.approx(once.rungs["floor"].value, abs=0.02)


def test_another_kind_of_text_is_mismatch():
    (finding,) = diagnose(tagged(dev=stories(400, seed=1, slang=True))).findings
    assert (finding.cause, finding.kind) == ("data_mismatch", "new_words") and finding.cost > 0.5


def test_known_words_with_other_tags_are_a_changed_rule():
    dev = [
        (words, ["B-PER" if word == "Mr" else tag for word, tag in zip(words, tags, strict=True)])
        for words, tags in DEV
    ]
    finding = diagnose(tagged(dev=dev), metric="error").findings[0]
    assert (finding.cause, finding.kind) == ("data_mismatch", "rule")
    assert '"Mr" is O in train and B-PER in dev' in finding.evidence[-1]


def test_sentences_in_both_splits_are_a_leak():
    diagnosis = diagnose(tagged(TRAIN + DEV[::2]))
    assert diagnosis.verdict == "leakage" and diagnosis.findings[0].rate == pytest.approx(0.5, abs=0.06)


def test_random_tags_are_suspected_and_listed_with_their_words():
    rng, names = np.random.default_rng(0), ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
    train, dev = (
        [(words, [str(rng.choice(names)) if rng.random() < 0.12 else tag for tag in tags]) for words, tags in text]
        for text in (TRAIN, DEV)
    )
    diagnosis = diagnose(tagged(train, dev), metric="error", suspects=True)
    assert diagnosis.verdict == "label_noise"
    surest = diagnosis.suspects.head(200)
    assert (surest["word"].str.contains("^[a-z]") == (surest["suggested"] == "O")).mean() > 0.95


def test_a_tagger_that_only_remembers_words_has_variance_on_unseen_ones():
    tables = tagged(tagger=commonest_tag)
    diagnosis = diagnose(tables)
    assert causes(diagnosis) == ["variance"]
    unseen = next(found for found in diagnosis.slices if found.rule == 'unseen_word == "yes"')
    new = tables["dev"].filter(~pl.col("word").is_in(tables["train"]["word"].implode()))
    assert (unseen.size, unseen.error) == (new.height, pytest.approx((new["label"] != new["prediction"]).mean()))


def test_slices_name_long_sentences_and_a_type_that_is_missed():
    guesses = [["O" if len(tags) > 14 or "LOC" in tag else tag for tag in tags] for _, tags in DEV]
    diagnosis = diagnose(table_of(DEV, guesses))
    rules = {found.rule: found for found in diagnosis.slices}
    assert any(rule.startswith("sentence_length > 1") for rule in rules)
    mended = [
        [true if "LOC" in true else g for true, g in zip(t, gs, strict=True)]
        for (_, t), gs in zip(DEV, guesses, strict=True)
    ]
    ceiling = f1_score(sides(DEV)[1], mended) - f1_score(sides(DEV)[1], guesses)
    assert rules['entity_type == "LOC"'].ceiling == pytest.approx(ceiling) == diagnosis.confusions[0].ceiling
    assert [(score.name, score.precision) for score in diagnosis.classes] == [("LOC", None), ("PER", 1.0)]


def test_mistakes_are_counted_by_the_span():
    tags, guesses = "B-A I-A O B-A I-A I-A O B-B O O B-A", "O O O B-A O B-A O B-A O B-B B-A"
    diagnosis = diagnose(table_of([(list("abcdefghijk"), tags.split())] * 10, [guesses.split()] * 10))
    assert {(one.label, one.prediction, one.n) for one in diagnosis.confusions} == {
        ("A", "O", 10), ("A", "(other ends)", 10), ("B", "A", 10), ("O", "B", 10),
    }  # fmt: skip


def test_conllevals_input_and_a_table_of_tokens_score_as_the_lists_do(tmp_path):
    (words, tags), table = sides(DEV), tagged()["dev"]
    guesses = table.group_by("sentence", maintain_order=True).agg("prediction")["prediction"].to_list()
    scores = score_tags(tags, guesses)
    named_once = pl.when(pl.col("sentence").is_first_distinct()).then(pl.format("Sentence: {}", "sentence"))
    sources = [
        (write_conll(tmp_path / "out.txt", zip(words, tags, guesses, strict=True)), {}),
        (table.select(named_once.alias("Sentence #"), Word="word", Tag="label", prediction="prediction"), {}),
        (table.drop("word").rename({"sentence": "utterance"}), {"task": "tagging", "group": "utterance"}),
    ]
    for source, options in sources:
        diagnosis = diagnose(source, metric="f1", **options).to_dict()
        for ours, theirs in (
            (diagnosis["rungs"]["dev"], scores.f1),
            (diagnosis["other_scores"]["error"], scores.error),
        ):
            assert ours == pytest.approx(vars(theirs) | {"n": table.height})


def test_parts_of_speech_are_scored_by_token():
    table = table_of(DEV).with_columns(label=pl.col("label").replace_strict({"O": "VERB"}, default="NOUN"))
    table = table.with_columns(prediction=pl.lit("VERB"))
    assert diagnose(table).rungs["dev"].value == pytest.approx((table["label"] == "NOUN").mean())
    with pytest.raises(InputError, match="unless its tags mark spans"):
        diagnose(table, metric="span_f1")


def test_a_table_that_asks_about_one_word_of_a_sentence_stays_classification():
    rows = [("the bank was closed", word, n % 2, n % 3 % 2) for n, word in enumerate(["bank", "closed"] * 20)]
    table = pl.DataFrame(rows, schema=["sentence", "word", "label", "prediction"], orient="row")
    assert diagnose(table).task == "classification"


def test_words_with_reading_times_stay_regression():
    table, rng = table_of(DEV[:20]), np.random.default_rng(0)
    times = {name: pl.Series(rng.normal(size=table.height)) for name in ("label", "prediction")}
    assert diagnose(table.with_columns(**times)).task == "regression"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.sort("word"), "this sentence began further up"),
        (lambda table: table.with_columns(table["label"].clone().scatter(1, None)), "row 2: the empty cell .* no tag"),
    ],
)
def test_a_table_with_broken_sentences_is_refused(spoil, message):
    with pytest.raises(InputError, match=message):
        diagnose(spoil(table_of(DEV, sides(DEV)[1])), task="tagging")


def test_votes_on_tokens_give_a_floor_for_token_error_alone():
    table = table_of(DEV[:30], sides(DEV[:30])[1]).with_row_index("id")
    votes = pl.concat([table.select("id", "label", annotator=pl.lit(name)) for name in "abc"])
    assert diagnose(table, metric="error", annotations=votes).human is not None
    with pytest.raises(InputError, match="make no spans"):
        diagnose(table, annotations=votes)
