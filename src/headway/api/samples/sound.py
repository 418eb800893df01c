"""Three kinds of signal. Those to learn from are clean, and the rest have the drone of a workshop behind them."""

import io

import numpy as np
import soundfile

from headway.data.arrays import Floats

_RATE, _SECONDS = 8000, 0.5
_CLIPS = {"train": 40, "dev": 25, "test": 25}  # of each kind
_BENDS = {"rising": lambda t: t - 0.5, "falling": lambda t: 0.5 - t, "steady": lambda t: 0 * t}  # octaves


def files() -> dict[str, bytes]:
    rng, sounds = np.random.default_rng(0), {}
    for split, count in _CLIPS.items():
        for kind in _BENDS:
            for number in range(count):
                noise = _drone(rng, _SECONDS) * (0.01 if split == "train" else 1)
                sounds[f"clips/{split}/{kind}/{number}.wav"] = _signal(kind, rng) + noise
    sounds |= {f"workshop/{number}.wav": _drone(rng, 2) for number in range(12)}
    sounds |= {f"new/{number}.wav": _signal(kind, rng) + _drone(rng, _SECONDS) for number, kind in enumerate(_BENDS)}
    return {name: _wav(samples) for name, samples in sounds.items()}


def _signal(kind: str, rng: np.random.Generator) -> Floats:
    time = np.linspace(0, 1, int(_RATE * _SECONDS))
    pitch = rng.uniform(600, 900) * 2 ** (rng.uniform(0.5, 1) * _BENDS[kind](time))
    phase = 2 * np.pi * pitch.cumsum() / _RATE
    return (np.sin(phase) + 0.4 * np.sin(2 * phase)) * np.sin(np.pi * time) ** 0.3


def _drone(rng: np.random.Generator, seconds: float) -> Floats:
    """A motor's harmonics, over hiss that comes and goes."""
    time, harmonics = np.arange(int(_RATE * seconds)) / _RATE, np.arange(1, 13)[:, None]
    motor = rng.uniform(0, 0.3, harmonics.shape) * np.sin(2 * np.pi * rng.uniform(90, 200) * harmonics * time)
    swell = np.exp(1.5 * np.sin(2 * np.pi * (rng.uniform(0.5, 3) * time + rng.random())))
    return rng.uniform(0.2, 1) * (motor.sum(axis=0) + swell * rng.normal(0, 0.3, len(time)))


def _wav(samples: Floats) -> bytes:
    soundfile.write(file := io.BytesIO(), 0.9 * samples / np.abs(samples).max(), _RATE, format="WAV")
    return file.getvalue()
