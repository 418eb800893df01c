"""Sentences with names made of random syllables. Those to learn from have capitals, and the rest have none."""

import numpy as np

_SENTENCES = {"train": 600, "dev": 300, "test": 300}
_NEW = 5
_SYLLABLES = ("ka", "lo", "mi", "ren", "to", "va", "shi", "dor", "be", "nu", "sal", "te", "gor", "pi", "zan", "fe")
_FRAMES = (
    "PER flew to LOC", "PER has joined ORG", "ORG opened an office in LOC", "we met PER in LOC", "ORG hired PER",
    "PER wrote to PER", "the train from LOC was late", "shares in ORG fell", "PER said that ORG would grow",
    "ORG sold its plant to ORG", "it rained in LOC", "a letter from PER came", "LOC elected PER", "PER left LOC",
    "an offer from ORG was refused", "PER left ORG",
)  # fmt: skip
_TIMES = ("", "today", "on Monday", "in March", "last week", "on Friday", "in June")


def files() -> dict[str, bytes]:
    rng, texts = np.random.default_rng(0), {}
    for split, count in _SENTENCES.items():
        sentences = (_sentence(rng, in_chat=split != "train") for _ in range(count))
        texts[f"{split}.conll"] = "".join("".join(f"{word} {tag}\n" for word, tag in one) + "\n" for one in sentences)
    texts["new.txt"] = "".join(
        " ".join(word for word, _ in _sentence(rng, in_chat=True)[:-1]) + ".\n" for _ in range(_NEW)
    )
    return {name: text.encode() for name, text in texts.items()}


def _sentence(rng: np.random.Generator, in_chat: bool) -> list[tuple[str, str]]:
    tokens = []
    for word in f"{rng.choice(_FRAMES)} {rng.choice(_TIMES)} .".split():
        if word.isupper():
            names = ["".join(rng.choice(_SYLLABLES, 3)).title() for _ in range(rng.integers(1, 3))]
            tokens += [(name, f"{'I' if place else 'B'}-{word}") for place, name in enumerate(names)]
        else:
            tokens.append((word if tokens else word.title(), "O"))
    return [(word.lower(), tag) for word, tag in tokens] if in_chat else tokens
