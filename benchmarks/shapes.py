"""Generated inputs of several shapes, each with the answers of a sound model that meets a mismatch on dev."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import softmax

MOVED = ("x0", "x1", "x2")  # the columns of a table that differ on dev


def _splits(rows: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(["train", "train_dev", "dev", "test"], size=rows, p=[0.6, 0.15, 0.15, 0.1])


def _answers(label: np.ndarray, scores: np.ndarray, split: np.ndarray) -> dict[str, object]:
    proba = softmax(scores.astype(np.float32), axis=1)
    names = pl.Series([f"c{k}" for k in range(proba.shape[1])])
    return {"split": split, "label": names[label]} | {
        f"proba_{name}": p for name, p in zip(names, proba.T, strict=True)
    }


@dataclass(frozen=True)
class Table:
    """Each class is a normal cloud in a few columns, anywhere in the table. The rest are correlated noise.

    One column in ten is a category, and one in ten has gaps. The model knows the clouds' centres.
    """

    rows: int
    columns: int
    classes: int
    telling: int  # how many columns the classes differ in
    apart: float  # the spread of the centres

    def predictions(self, seed: int = 0, shift: float = 2.0) -> pl.DataFrame:
        rng = np.random.default_rng(seed)
        centres = rng.normal(size=(self.classes, self.telling))
        centres = (centres - centres.mean(axis=0)) / centres.std(axis=0) * self.apart
        label, split = rng.integers(self.classes, size=self.rows), _splits(self.rows, rng)
        signal = centres[label] + rng.normal(size=(self.rows, self.telling))
        signal[split == "dev", : len(MOVED)] += shift * np.sign(centres[0, : len(MOVED)])
        factors, levels = rng.normal(size=(8, self.rows)), pl.Series([f"k{k}" for k in range(12)])
        features = [pl.Series(f"x{j}", signal[:, j]) for j in range(self.telling)]
        for j in range(self.telling, self.columns):
            noise = pl.Series(f"x{j}", factors[j % 8] + rng.normal(size=self.rows))
            if j % 10 == 9:
                noise = levels[rng.integers(12, size=self.rows)].alias(noise.name)
            elif j % 10 == 8:
                noise = noise.scatter(np.flatnonzero(rng.random(self.rows) < 0.05), None)
            features.append(noise)
        shuffled = pl.DataFrame([features[j] for j in rng.permutation(self.columns)])
        scores = signal @ centres.T - (centres**2).sum(axis=1) / 2
        return shuffled.hstack(pl.DataFrame(_answers(label, scores, split)))


def _words(count: int, rng: np.random.Generator) -> pl.Series:
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    return pl.Series(["".join(rng.choice(syllables, rng.integers(2, 5))) for _ in range(count)])


def _zipf(kinds: int, size: int | tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    return (kinds ** rng.random(size)).astype(int) - 1


@dataclass(frozen=True)
class Texts:
    """Sentences of 16 words, of which a few belong to the class. On dev, most of those are lost."""

    rows: int
    classes: int = 10

    def predictions(self, seed: int = 0) -> pl.DataFrame:
        rng = np.random.default_rng(seed)
        words, common, own = _words(20_000, rng), 15_000, 5000 // self.classes
        label, split = rng.integers(self.classes, size=self.rows), _splits(self.rows, rng)
        telling = rng.random((self.rows, 16)) < np.where(split == "dev", 0.05, 0.2)[:, None]
        chosen = np.where(
            telling, common + own * label[:, None] + _zipf(own, telling.shape, rng), _zipf(common, telling.shape, rng)
        )
        text = pl.select(text=pl.concat_str([words[column] for column in chosen.T], separator=" "))
        scores = 0.01 * rng.random((self.rows, self.classes))
        scores[np.arange(self.rows), label] += 5 * telling.sum(axis=1)
        return text.hstack(pl.DataFrame(_answers(label, scores, split)))


@dataclass(frozen=True)
class Sentences:
    """Sentences of 20 tokens with names of three kinds in them. On dev, many names have lost their capitals."""

    rows: int  # tokens

    def predictions(self, seed: int = 0) -> pl.DataFrame:
        rng = np.random.default_rng(seed)
        words, tags = _words(20_000, rng), pl.Series(["O", "B-PER", "B-LOC", "B-ORG"])
        sentence = np.arange(self.rows) // 20
        split, tag = _splits(sentence[-1] + 1, rng)[sentence], rng.choice(4, self.rows, p=[0.85, 0.05, 0.05, 0.05])
        word = words[5000 * tag + _zipf(5000, self.rows, rng)]
        capital = (tag > 0) & (rng.random(self.rows) < np.where(split == "dev", 0.6, 0.97))
        word = word.str.to_titlecase().zip_with(pl.Series(capital), word)
        return pl.DataFrame(
            {"sentence": sentence, "token": word, "split": split, "label": tags[tag], "prediction": tags[tag * capital]}
        )


Shape = Table | Texts | Sentences

SHAPES: dict[str, Shape] = {
    "small": Table(2000, 12, 3, 6, 0.7),
    "large": Table(500_000, 20, 2, 6, 0.5),
    "wide": Table(3000, 5000, 2, 10, 0.4),
    "many-class": Table(15_000, 40, 1000, 30, 1.0),
    "text": Texts(10_000),
    "tagger": Sentences(100_000),
}


def tables_of(shape: Shape) -> dict[str, pl.DataFrame]:
    """The same rows with answers, with their split alone, with no split, and with no labels either."""
    predictions = shape.predictions()
    data = predictions.drop(pl.selectors.matches("^(proba_|prediction$)"))
    return {"predictions": predictions, "data": data, "unsplit": data.drop("split"), "new": data.drop("split", "label")}
