"""Pictures, sounds and sentences whose classes are known by construction."""

import numpy as np
import polars as pl
import soundfile
from PIL import Image, ImageDraw

from headway.data.media import media_cell

RATE = 8000
SMALL_TEXT = "sentence-transformers/all-MiniLM-L6-v2"
_TOPICS = {
    "cooking": ["soup", "bread", "onions", "recipe", "oven", "pasta", "butter", "sauce", "pancakes", "garlic"],
    "football": [
        "goalkeeper",
        "penalty",
        "striker",
        "offside",
        "stadium",
        "referee",
        "midfielder",
        "league",
        "kickoff",
        "goal",
    ],
    "weather": ["rain", "snow", "thunder", "forecast", "fog", "sunshine", "storm", "frost", "drizzle", "clouds"],
}
_FRAMES = ("we talked about the {} and the {}", "there is news of {} and {} today", "tell me about {} or {} please")


def pictures(folder, count, seed=0, spoil=lambda image, rng: image):
    """Fine stripes that run across or down, on a disc."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, rows = np.random.default_rng(seed), []
    for k in range(count):
        label = ("across", "down")[k % 2]
        wave = np.sin(np.arange(48) * rng.uniform(0.5, 0.9) + rng.uniform(0, 6)) * np.ones((48, 1))
        grey = 128 + rng.uniform(30, 60) * (wave.T if label == "across" else wave)
        image = Image.fromarray((grey[..., None] + rng.uniform(-40, 40, 3)).astype(np.uint8))
        ImageDraw.Draw(image).circle(tuple(rng.uniform(8, 40, 2)), 7, tuple(rng.integers(256, size=3)))
        spoil(image, rng).save(path := folder / f"{seed}-{k}.png")
        rows.append((str(path), label))
    return pl.DataFrame(rows, ["file", "label"], orient="row")


def hum(rng, length, pitches):
    time = np.arange(length) / RATE
    return sum(np.sin(2 * np.pi * pitch * time + rng.uniform(0, 6)) for pitch in pitches) / np.sqrt(len(pitches) / 2)


def hiss(rng, length):
    return rng.normal(size=length)


def tones(folder, count, seed=0, noise=None, decibels=0):
    """A note of one of three pitches, which swells and fades. `noise` gives samples whose power is 1."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, rows = np.random.default_rng(seed), []
    for k in range(count):
        length = int(rng.uniform(0.25, 0.35) * RATE)
        samples = hum(rng, length, [(500, 1000, 2000)[k % 3] * rng.uniform(0.9, 1.1)]) * np.hanning(length) ** 2
        samples += 0.003 * hiss(rng, length)
        if noise is not None:
            samples += noise(rng, length) * samples.std() * 10 ** (-decibels / 20)
        soundfile.write(path := folder / f"{seed}-{k}.wav", 0.08 * samples, RATE)
        rows.append((str(path), ("low", "middle", "high")[k % 3]))
    return pl.DataFrame(rows, ["file", "label"], orient="row")


def recordings(folder, makers):
    folder.mkdir(parents=True)
    for k, make in enumerate(makers):
        soundfile.write(folder / f"{k}.wav", 0.1 * make(np.random.default_rng(k), RATE), RATE)
    return folder


def sentences(count, seed=0, words=slice(None)):
    """`words` chooses among each topic's ten."""
    rng, topics = np.random.default_rng(seed), [list(_TOPICS)[k % 3] for k in range(count)]
    texts = [rng.choice(_FRAMES).format(*rng.choice(_TOPICS[topic][words], 2, replace=False)) for topic in topics]
    return pl.DataFrame({"text": texts, "label": topics})


def media_column(name, paths):
    """Of files that no page may show."""
    return pl.Series(name, [path and media_cell(path, False) for path in paths], pl.Binary)
