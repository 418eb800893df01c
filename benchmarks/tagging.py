"""Sequence labelling in the loop: span F1 beside seqeval, coverage, verdicts on real corpora, and a million tokens."""

import argparse
import sys
import tempfile
import timeit
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import headway
from benchmarks.speed import measure
from headway.models import CRF

Text = list[tuple[list[str], list[str]]]  # each sentence's words and tags
FILES = {
    "wnut17 train": "wnut17/wnut17train.conll.gz",
    "wnut17 dev": "wnut17/emerging.dev.conll.gz",
    "wnut17 test": "wnut17/emerging.test.annotated.gz",
    "lines train": "ud_lines/en_lines-ud-train.conllu.gz",
    "lines dev": "ud_lines/en_lines-ud-dev.conllu.gz",
    "lines test": "ud_lines/en_lines-ud-test.conllu.gz",
    "ewt dev": "ud_ewt/en_ewt-ud-dev.conllu.gz",
    "ewt test": "ud_ewt/en_ewt-ud-test.conllu.gz",
}


def text_of(data: Path, name: str, column: str | None = None) -> Text:
    corpus = headway.read_conll(data / FILES[name])
    return list(zip(corpus.words, corpus[column] if column else corpus.tags, strict=True))


def sides(text: Text) -> tuple[list[list[str]], list[list[str]]]:
    return [words for words, _ in text], [tags for _, tags in text]


def crf(train: Text, **settings: float) -> Callable[[list[list[str]]], list[list[str]]]:
    return CRF(**settings).fit(*sides(train)).predict


def crfsuite(train: Text) -> Callable[[list[list[str]]], list[list[str]]]:
    """Someone else's tagger, with features of its own."""
    import sklearn_crfsuite

    def described(words: list[str]) -> list[dict[str, object]]:
        lower = ["", *map(str.lower, words), ""]
        return [
            {"w": lower[n + 1], "-1": lower[n], "+1": lower[n + 2], "title": word.istitle(), "upper": word.isupper()}
            | {f"end{k}": word[-k:] for k in (1, 2, 3, 4)}
            | {f"start{k}": word[:k] for k in (1, 2, 3)}
            for n, word in enumerate(words)
        ]

    words, tags = sides(train)
    model = sklearn_crfsuite.CRF(algorithm="pa", max_iterations=10).fit(list(map(described, words)), tags)
    return lambda sentences: [model.predict_single(described(words)) for words in sentences]


def commonest_tag(train: Text) -> Callable[[list[list[str]]], list[list[str]]]:
    counts = defaultdict[str, Counter[str]](Counter)
    for words, tags in train:
        for word, tag in zip(words, tags, strict=True):
            counts[word][tag] += 1
    usual = {word: tags.most_common(1)[0][0] for word, tags in counts.items()}
    other = Counter(usual.values()).most_common(1)[0][0]
    return lambda sentences: [[usual.get(word, other) for word in words] for words in sentences]


def table_of(text: Text, guesses: list[list[str]] | None = None) -> pl.DataFrame:
    words, tags = sides(text)
    columns = {"word": words, "label": tags} | ({} if guesses is None else {"prediction": guesses})
    return pl.DataFrame(columns).with_row_index("sentence").explode(list(columns))


def span_speed(data: Path) -> None:
    from seqeval.metrics import f1_score

    tagger, (words, tags) = crf(text_of(data, "wnut17 train")), sides(text_of(data, "wnut17 test"))
    guesses = tagger(words)
    for times in (1, 43):
        given = tags * times, guesses * times
        ours, theirs = (
            min(timeit.repeat(partial(score, *given), number=1, repeat=7 if times == 1 else 3))
            for score in (headway.span_f1, f1_score)
        )
        apart = abs(headway.span_f1(*given) - f1_score(*given))
        print(
            f"span F1 of {times * sum(map(len, tags)):,} tokens: {1000 * ours:.1f} ms, seqeval {1000 * theirs:.0f} ms, "
            f"{theirs / ours:.1f} times; they differ by {apart:.0e}"
        )


def coverage(data: Path) -> None:
    """Samples of sentences, drawn with replacement from a tagged set whose own score is then the truth."""
    rng = np.random.default_rng(0)
    for train, held, score in (("wnut17 train", "wnut17 test", "f1"), ("lines train", "ewt test", "error")):
        words, tags = sides(text_of(data, held))
        guesses = crf(text_of(data, train))(words)
        truth = getattr(headway.score_tags(tags, guesses), score).value
        for size in (100, 1000):
            draws = rng.integers(len(tags), size=(1000, size)).tolist()
            found = [getattr(headway.score_tags([tags[n] for n in d], [guesses[n] for n in d]), score) for d in draws]
            print(f"{score} on {size:,} sentences of {held}: {np.mean([e.low <= truth <= e.high for e in found]):.1%}")


def cases(data: Path) -> Iterator[tuple[str, str | None, Text, Text, Callable[..., object] | None]]:
    """Yield a name, the cause that should lead, train, dev, and someone else's tagger or None for `fit`."""
    texts, rng = {name: text_of(data, name) for name in FILES}, np.random.default_rng(0)

    def dealt(text: Text) -> tuple[Text, Text]:
        shuffled = [text[n] for n in rng.permutation(len(text))]
        return shuffled[len(text) // 4 :], shuffled[: len(text) // 4]

    def noisy(text: Text) -> Text:
        names = sorted({tag for _, tags in text for tag in tags})
        return [(words, [str(rng.choice(names)) if rng.random() < 0.1 else t for t in tags]) for words, tags in text]

    def renamed(text: Text) -> Text:
        return [(words, [{"AUX": "VERB", "SCONJ": "ADP"}.get(tag, tag) for tag in tags]) for words, tags in text]

    sound = {
        "lines train, dev": (texts["lines train"], texts["lines dev"]),
        "lines train, test": (texts["lines train"], texts["lines test"]),
        "lines dev, test": (texts["lines dev"], texts["lines test"]),
        "ewt dev, test": (texts["ewt dev"], texts["ewt test"]),
        "ewt test, dev": (texts["ewt test"], texts["ewt dev"]),
        "ewt XPOS": (text_of(data, "ewt dev", "xpos"), text_of(data, "ewt test", "xpos")),
        **{f"{name} dealt": dealt(texts[name]) for name in ("wnut17 train", "wnut17 test", "lines train", "ewt dev")},
    }
    apart = [
        ("lines train", "ewt dev"),
        ("lines train", "ewt test"),
        ("ewt dev", "lines dev"),
        ("wnut17 train", "wnut17 dev"),
    ]
    for tagger in (None, crfsuite):
        yield from ((name, None, *pair, tagger) for name, pair in sound.items())
        yield from ((f"{one}, {other}", "data_mismatch", texts[one], texts[other], tagger) for one, other in apart)
        train, dev = sound["lines train, dev"]
        yield "lines, other tags in dev", "data_mismatch", train, renamed(dev), tagger
        yield "lines, a tenth of the tags at random", "label_noise", noisy(train), noisy(dev), tagger
        for name in ("lines train, dev", "wnut17 train dealt"):
            yield (
                f"{name}, a third of dev in train",
                "leakage",
                sound[name][0] + sound[name][1][::3],
                sound[name][1],
                tagger,
            )
    yield "lines, each word's commonest tag", "variance", train, dev, commonest_tag
    yield "lines, a penalty far too strong", "avoidable_bias", train, dev, partial(crf, algorithm="lbfgs", c2=300)


def verdicts(data: Path) -> None:
    right = Counter[tuple[bool, bool]]()
    for name, cause, train, dev, tagger in cases(data):
        if tagger is None:
            with tempfile.TemporaryDirectory() as folder:
                diagnosis = headway.Project(folder).fit({"train": table_of(train), "dev": table_of(dev)})
        else:
            tag, parts = tagger(train), {"train": train, "dev": dev}
            diagnosis = headway.diagnose({split: table_of(text, tag(sides(text)[0])) for split, text in parts.items()})
        first = next((finding.cause for finding in diagnosis.findings), None)
        right[cause is None, first == cause] += 1
        found = ", ".join(f"{f.cause}/{f.kind} {100 * f.cost:.1f}" for f in diagnosis.findings) or diagnosis.verdict
        cautions = [caution.kind for caution in diagnosis.cautions]
        print(
            f"{'  ' if first == cause else '! '}{'fit' if tagger is None else 'diagnose':9}{name:48}{found}", *cautions
        )
    for is_sound, title in ((True, "sound, with no finding"), (False, "faulty, with the right first finding")):
        print(f"{right[is_sound, True]} of {right[is_sound, True] + right[is_sound, False]} {title}")


def write_large(text: Text, tokens: int, path: Path, seed: int) -> None:
    """Real sentences, with a letter or two put before some words, so that the vocabulary grows as real ones do."""
    rng = np.random.default_rng(seed)
    count = round(tokens / np.mean([len(words) for words, _ in text]))
    table = table_of([text[n] for n in rng.integers(len(text), size=count)])
    letters = pl.Series(["", *(a + b for a in "abcdefgh" for b in ("", *"aeiou"))])
    fronts = letters.gather(rng.integers(1, len(letters), table.height) * (rng.random(table.height) < 0.15))
    gaps = pl.Series(["", "\n"]).gather(table["sentence"].is_last_distinct().cast(pl.UInt8))
    path.write_text((fronts + table["word"] + "\t" + table["label"] + "\n" + gaps).str.join().item(), encoding="utf-8")


def million(data: Path) -> None:
    for name, text in (
        ("entities", text_of(data, "wnut17 train")),
        ("XPOS", text_of(data, "ewt dev", "xpos") + text_of(data, "ewt test", "xpos")),
    ):
        for tokens in (250_000, 1_000_000):
            with tempfile.TemporaryDirectory() as folder:
                train, dev, out = (Path(folder, f"{part}.conll") for part in ("train", "dev", "out"))
                write_large(text, tokens, train, 0)
                write_large(text, tokens // 20, dev, 1)
                commands = {
                    "fit": ["fit", f"train={train}", f"dev={dev}", "-C", folder],
                    "predict": ["predict", train, "--out", out, "-C", folder],
                    "diagnose": ["diagnose", out],
                }
                figures = {c: measure([sys.executable, "-m", "headway", *words], 1) for c, words in commands.items()}
            shown = "; ".join(f"{command} {s:.1f} s, {peak:.2f} GB" for command, (s, peak) in figures.items())
            print(f"{name}, {len({t for _, tags in text for t in tags})} tags, {tokens:,} tokens: {shown}", flush=True)


def main() -> None:
    parts = {"spans": span_speed, "coverage": coverage, "verdicts": verdicts, "million": million}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", choices=parts)
    given = parser.parse_args()
    for name in [given.only] if given.only else parts:
        parts[name](given.data)


if __name__ == "__main__":
    main()
