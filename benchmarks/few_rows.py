"""`headway fit` on few labelled rows, beside training from scratch; and banking77 with five a class, or none."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import headway
from benchmarks.media_sets import unpacked

DEV = 400  # rows at most, but for banking77


def error(train: pl.DataFrame, dev: pl.DataFrame, **options: object) -> float:
    with tempfile.TemporaryDirectory() as folder:
        return headway.Project(folder).fit({"train": train, "dev": dev}, "label", **options).rungs["dev"].value


def drawn(table: pl.DataFrame, each: int, seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return so many rows of each class, and the rest."""
    table = table.sample(fraction=1, shuffle=True, seed=seed)
    is_drawn = pl.int_range(pl.len()).over("label") < each
    return table.filter(is_drawn), table.filter(~is_drawn)


def few_rows(name: str, table: pl.DataFrame, each: int, draws: int) -> None:
    """From scratch is the better of the default model and a network, on the features that need no backbone."""
    table = table.sample(fraction=1, shuffle=True, seed=99)
    dev, rest, errors = table[:DEV], table[DEV:], []
    for seed in range(draws):
        train = drawn(rest, each, seed)[0]
        errors.append(
            [error(train, dev, **one) for one in ({}, {"backbone": "none"}, {"backbone": "none", "model": "mlp"})]
        )
    ours, plain, network = np.mean(errors, axis=0)
    ratio = ours / min(plain, network)
    print(
        f"{name:28} {ours:6.1%}   from scratch {plain:6.1%}, or {network:6.1%} by mlp   ratio {ratio:.2f}", flush=True
    )


def banking(table: pl.DataFrame, draws: int) -> None:
    train, test = (table.filter(split=split).drop("split") for split in ("train", "test"))
    blind = train.with_columns(pl.col("label").shuffle(0))  # to show that no label is read
    print(f"banking77, no examples: {1 - error(blind, test, model='zero-shot'):.1%}", flush=True)
    parts = [drawn(train, 5, seed) for seed in range(draws)]
    for title, options in (
        ("", lambda rest: {}),
        (", and the other texts unlabelled", lambda rest: {"unlabelled": rest.drop("label")}),
        (", from scratch", lambda rest: {"backbone": "none"}),
    ):
        scores = [1 - error(few, test, **options(rest)) for few, rest in parts]
        print(
            f"banking77, five a class{title}: {np.mean(scores):.1%} ({min(scores):.1%} to {max(scores):.1%})",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["sentences", "photos", "clips", "banking77"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--draws", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "sentences" in given.sets:
            table = pl.read_parquet(given.data / "sentiment_sentences" / "sentences.parquet")
            few_rows(
                "100 sentences", table.select("text", "label").unique("text", maintain_order=True), 50, given.draws
            )
        for name, folder in (("photos", "office_caltech_photos"), ("clips", "fsdd")):
            if name in given.sets:
                table = unpacked(given.data, folder, Path(scratch)).select("file", "label")
                few_rows(f"five {name} a class", table, 5, given.draws)
    if "banking77" in given.sets:
        banking(pl.read_parquet(given.data / "banking77" / "banking77.parquet"), given.draws)


if __name__ == "__main__":
    main()
