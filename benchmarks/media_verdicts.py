"""How often the diagnosis finds a fault planted in real text, photos and clips, with a backbone and without."""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import soundfile
from PIL import Image, ImageFilter
from scipy.signal import spectrogram
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import headway
from benchmarks.media_sets import unpacked
from headway.systems.senses.synthesis import Change, changed

FAULTS = ("none", "near copies", "drift", "wrong labels", "random errors", "a cluster of errors")
_PLANTED = {"near copies": "leakage", "drift": "data_mismatch", "wrong labels": "label_noise"}


@dataclass(frozen=True)
class Source:
    table: pl.DataFrame  # item, label, and whether it is in a hidden kind of row
    model: Callable[[], Any]  # the system to be diagnosed, which shares no features with the diagnosis
    copied: Callable[[str], str]
    spoilt: Callable[[str], str]


def texts(data: Path, scratch: Path) -> Source:
    table = pl.read_parquet(data / "banking77" / "banking77.parquet")
    table = table.filter(pl.col("label").is_in(table["label"].unique().sort().gather_every(5).implode()))
    hidden = pl.col("text").str.contains(r"(?i)\b(atm|cash)\b")
    return Source(
        table.sample(1600, seed=0).select("label", item="text", hidden=hidden),
        lambda: make_pipeline(TfidfVectorizer(ngram_range=(1, 2)), LogisticRegression(alpha=0.01, max_iter=300)),
        lambda text: str(changed(text, Change("typos", 0.03))).lower() + " ok",
        lambda text: str(changed(text, Change("typos", 0.15))),
    )


def photos(data: Path, scratch: Path) -> Source:
    """The webcam's and the camera's photos are of the same few objects, so any random split of them leaks."""

    def saved(name: str, quality: int, alter: Callable[[Image.Image], Image.Image]) -> Callable[[str], str]:
        def write(path: str) -> str:
            with Image.open(path) as image:
                alter(image).save(out := f"{path}.{name}.jpg", quality=quality)
            return out

        return write

    def pixels(path: str) -> np.ndarray:
        with Image.open(path) as image:
            grey = np.asarray(image.convert("L").resize((48, 48)), float)
        return np.concatenate(
            [np.abs(slope).reshape(8, 6, 8, 6).mean(axis=(1, 3)) for slope in np.gradient(grey)], None
        )

    table = unpacked(data, "office_caltech_photos", scratch).filter(pl.col("domain").is_in(["amazon", "caltech"]))
    hidden = pl.col("label").is_in(["laptop_computer", "monitor"]) & (pl.col("domain") == "amazon")
    return Source(
        table.select("label", item="file", hidden=hidden),
        _forest(pixels),
        saved("small", 60, lambda image: image.resize((72, 72))),
        saved("blurred", 90, lambda image: image.filter(ImageFilter.GaussianBlur(2.5))),
    )


def clips(data: Path, scratch: Path) -> Source:
    noises = tuple(unpacked(data, "esc10_noise", scratch)["file"])

    def trimmed(path: str) -> str:
        samples, rate = soundfile.read(path)
        soundfile.write(out := f"{path}.mp3", samples[len(samples) // 40 : -len(samples) // 20], rate)
        return out

    def noisy(path: str) -> str:
        sound: Any = changed(Path(path), Change("recorded_noise", 5, pool=noises))
        soundfile.write(out := f"{path}.noisy.wav", sound.samples.clip(-1, 1), sound.rate)
        return out

    def spectrum(path: str) -> np.ndarray:
        power = spectrogram(soundfile.read(path)[0], nperseg=64)[2]
        return np.log(np.concatenate([part.mean(axis=1) for part in np.array_split(power, 3, axis=1)]) + 1e-9)

    hidden = (pl.col("speaker") == "jackson") & (pl.col("label") < "5")
    table = unpacked(data, "fsdd", scratch).select("label", item="file", hidden=hidden)
    return Source(table, _forest(spectrum), trimmed, noisy)


SOURCES = {"text": texts, "photos": photos, "clips": clips}


def _forest(measure: Callable[[str], np.ndarray]) -> Callable[[], Any]:
    features = FunctionTransformer(lambda paths: np.array([measure(path) for path in paths]))
    return lambda: make_pipeline(features, ExtraTreesClassifier(60, random_state=0))


def planted(source: Source, seed: int) -> Iterator[tuple[str, pl.DataFrame]]:
    """Yield each fault's table of predictions. Odd seeds have no train-dev."""
    rng, table = np.random.default_rng(seed), source.table.sample(fraction=1, shuffle=True, seed=seed)
    splits = rng.choice(["train", "train_dev", "dev"], len(table), p=[0.7, 0, 0.3] if seed % 2 else [0.5, 0.2, 0.3])
    train, dev = np.flatnonzero(splits == "train"), np.flatnonzero(splits == "dev")
    items, labels = table["item"].to_numpy(), table["label"].to_numpy()
    classes = np.unique(labels)

    def others(given: np.ndarray) -> np.ndarray:
        return classes[(np.searchsorted(classes, given) + rng.integers(1, len(classes), len(given))) % len(classes)]

    def answered(model: Any, shown: np.ndarray, given: np.ndarray) -> pl.DataFrame:
        proba = {f"proba_{name}": column for name, column in zip(classes, model.predict_proba(shown).T, strict=True)}
        return pl.DataFrame({"split": splits, "item": list(shown), "label": list(given), **proba})

    model = source.model().fit(items[train], labels[train])
    yield "none", answered(model, items, labels)
    shown, given, third = items.copy(), labels.copy(), len(dev) // 3
    shown[dev[:third]], given[dev[:third]] = [source.copied(one) for one in items[train[:third]]], labels[train[:third]]
    yield "near copies", answered(model, shown, given)
    shown = items.copy()
    shown[dev] = [source.spoilt(one) for one in items[dev]]
    yield "drift", answered(model, shown, labels)
    given = np.where(rng.random(len(labels)) < 0.2, others(labels), labels)
    yield "wrong labels", answered(source.model().fit(items[train], given[train]), items, given)
    for fault, chance in (("random errors", 0.15), ("a cluster of errors", np.where(table["hidden"], 0.8, 0.1))):
        answers = np.where(rng.random(len(labels)) < chance, others(labels), labels)
        yield (
            fault,
            pl.DataFrame({"split": splits, "item": list(items), "label": list(labels), "prediction": list(answers)}),
        )


def is_right(fault: str, diagnosis: headway.Diagnosis, hidden: set[str]) -> bool:
    """The models do have bias and variance, so those are not counted. Any other finding must be the planted one."""
    if fault == "random errors":
        return not (diagnosis.clusters or diagnosis.slices)
    if fault == "a cluster of errors":
        shown = [example.inputs["item"] in hidden for cluster in diagnosis.clusters for example in cluster.examples]
        return sum(shown) > len(shown) / 2
    found = [finding for finding in diagnosis.findings if finding.cause in _PLANTED.values()]
    named = fault != "drift" or all(finding.columns == ("item",) for finding in found)
    return named and [finding.cause for finding in found] == ([_PLANTED[fault]] if fault in _PLANTED else [])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--sources", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--faults", nargs="+", choices=FAULTS, default=FAULTS)
    parser.add_argument("--backbones", nargs="+", default=["none", "auto"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[10, 11, 12, 13])
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the files and the tables")
    options = parser.parse_args()

    records = []
    with tempfile.TemporaryDirectory() as temporary:
        scratch = (options.keep or Path(temporary)).absolute()
        for name in options.sources:
            source = SOURCES[name](options.data, scratch)
            hidden = set(source.table.filter("hidden")["item"])
            for seed, fault, table in ((one, *case) for one in options.seeds for case in planted(source, one)):
                table.write_parquet(file := scratch / f"{name} {seed} {fault}.parquet", mkdir=True)
                for backbone in options.backbones if fault in options.faults else ():
                    start = time.perf_counter()
                    diagnosis = headway.diagnose(file, backbone=backbone)
                    right, seconds = is_right(fault, diagnosis, hidden), time.perf_counter() - start
                    found = ", ".join(f"{f.cause} {f.cost:.2f}" for f in diagnosis.findings) or diagnosis.verdict
                    mark, clusters = "right" if right else "WRONG", len(diagnosis.clusters)
                    print(
                        f"{mark} {name}/{seed} {fault}, {backbone}: {found}; {clusters} clusters ({seconds:.1f} s)",
                        flush=True,
                    )
                    records.append((fault, f"{name}, {backbone}", right))

    results = pl.DataFrame(records, schema=["fault", "read", "right"], orient="row")
    with pl.Config(tbl_cols=-1):
        print(f"Right, of {len(options.seeds)}:")
        print(results.pivot("read", index="fault", values="right", aggregate_function="sum"))


if __name__ == "__main__":
    main()
