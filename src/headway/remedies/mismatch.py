"""Remedies for training rows that differ from the target's. They work with any model."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from headway.data.arrays import Floats
from headway.data.errors import counted, listing
from headway.remedies.situation import Knob, Situation
from headway.systems.features.embedded import backbones_of
from headway.systems.pieces import count_pieces
from headway.systems.steps.alignment import distance

_CLEAR = 1.95  # a Kolmogorov-Smirnov statistic that chance passes once in a thousand
_NOTABLE = 0.03  # a rise in the share of a column that is missing


def _named(columns: list[str]) -> str:
    return listing(columns, 2) if len(columns) < 4 else counted(len(columns), "column")


def _moved(situation: Situation) -> list[str]:
    inputs = set(situation.inputs.columns)
    return [move.column for move in situation.moves if move.column in inputs]


def _moved_in_the_tail(situation: Situation) -> Iterator[str]:
    """A column that is mostly one value, such as 0, can change in all the rest and hardly show as drift."""
    course = situation.course
    if "tails" not in course.cache:  # the search asks before every try
        train = course.train.features.head(20_000)
        numbers = (cells for cells in course.dev.features if cells.dtype == pl.Float64 and cells.count())
        course.cache["tails"] = [c.name for c in numbers if _tails_differ(train[c.name].to_numpy(), c.to_numpy())]
    return filter(set(situation.inputs.columns).__contains__, course.cache["tails"])


def _tails_differ(ours: Floats, theirs: Floats) -> bool:
    distinct, counts = np.unique(theirs[~np.isnan(theirs)], return_counts=True)
    if counts.sum() - counts.max() >= len(theirs) / 2:
        return False
    rests = [np.sort(values[~np.isnan(values) & (values != distinct[counts.argmax()])]) for values in (ours, theirs)]
    return min(map(len, rests)) >= 10 and distance(*rests) > _CLEAR


def _costly(situation: Situation) -> list[str]:
    named = situation.finding.columns if situation.finding else ()
    moved = set(_moved(situation))
    return [name for name in named if name in moved]


def align(situation: Situation) -> Iterator[Knob]:
    """Right where a sensor or a unit changed; wrong where the population did, which dev then shows."""
    dev = situation.course.dev.features
    usable = [
        name
        for name in _moved(situation)
        if dev[name].drop_nulls().n_unique() > 1
        and dev[name].dtype in (pl.Float64, pl.String)
        and name not in backbones_of(situation.recipe)
    ]
    usable += [name for name in _moved_in_the_tail(situation) if name not in usable] if usable else []
    costly = [name for name in _costly(situation) if name in usable]
    for name, columns in (("align", usable), ("align the costly", costly if len(costly) < len(usable) else [])):
        if columns and not (name != "align" and "align" in situation.recipe.steps):
            yield from situation.stepped(
                name, f"map {_named(columns)} between train and the target", align=sorted(columns), transport=None
            )


def drop_unstable(situation: Situation) -> Iterator[Knob]:
    dev, steps = situation.course.dev.features, situation.recipe.steps
    lost = [name for name in _moved(situation) if dev[name].drop_nulls().n_unique() < 2]
    for name, columns in (("drop the lost", lost), ("drop", _costly(situation) or _moved(situation)[:3])):
        dropped = sorted({*columns, *steps.get("drop_columns", ())})
        if columns and len(dropped) < dev.width:
            yield from situation.stepped(name, f"drop {_named(columns)}", drop_columns=dropped)


def reweight(situation: Situation) -> Iterator[Knob]:
    if situation.has_source and situation.moves and not situation.is_all_embedded:
        yield from situation.stepped(
            "reweight", "weigh train rows by their likeness to dev's", 1.3, reweight=situation.folds, correct=None
        )


def class_shares(situation: Situation) -> Iterator[Knob]:
    what = "correct the class shares" if situation.classes else "correct the level and the slope of the answers"
    if "recalibrate" not in situation.recipe.steps:
        yield from situation.stepped("shares", f"{what} on dev", recalibrate="shares")


def _from_dev(situation: Situation) -> dict[str, int | None]:
    """There is no guessing the labels of rows whose labels are learnt from."""
    steps: dict[str, int | None] = {
        "learn_dev": situation.recipe.steps.get("learn_dev", situation.folds),
        "correct": None,
    }
    return steps | ({"self_train": None} if situation.course.unlabelled is None else {})


def target_rows(situation: Situation) -> Iterator[Knob]:
    """Learn from the target's labelled rows, with more weight than the others."""
    course, steps = situation.course, situation.recipe.steps
    marked = int(course.of_target.sum())
    if not situation.has_source:
        return
    even = (len(course.train) - marked) / (len(course.dev) + marked)
    weight = float(np.clip(round(even / 3), 2, 8))
    rows = {} if course.fold is not None else _from_dev(situation)
    if "target_weight" not in steps:
        text = f"learn from the target's rows too, each counting {weight:g} times"
        yield from situation.stepped("target rows", text, target_weight=weight, **rows)
    else:
        heavier = 4 * steps["target_weight"]
        if heavier < 8 * even:
            yield from situation.stepped("heavier", f"count the target's rows {heavier:g} times", target_weight=heavier)


def dev_rows(situation: Situation) -> Iterator[Knob]:
    """Where dev is like train it is simply more data, worth having if it adds a twentieth."""
    course = situation.course
    if (
        course.fold is None
        and len(course.dev) > len(course.train) / 20
        and not situation.recipe.steps.keys() & {"learn_dev", "correct"}
    ):
        yield from situation.stepped("dev rows", "learn from dev's rows too", **_from_dev(situation))


def corrector(situation: Situation) -> Iterator[Knob]:
    is_single = count_pieces(situation.course, situation.recipe) == 1
    if is_single and situation.classes <= 6 and len(situation.course.dev) >= 200:
        yield from situation.stepped(
            "correct", "a small second model, learnt from dev, that corrects the first", correct=True, recalibrate=None
        )


def damage(situation: Situation) -> Iterator[Knob]:
    """Blank cells as often as dev has them blank, and add noise to columns that are more spread out there."""
    course, missing, noise = situation.course, {}, {}
    for name in _moved(situation):
        ours, theirs = course.train.features[name], course.dev.features[name]
        before, after = ours.null_count() / len(ours), theirs.null_count() / len(theirs)
        if after - before > _NOTABLE and after < 1:
            missing[name] = round((after - before) / (1 - before), 2)
        if ours.dtype == pl.Float64 and min(ours.count(), theirs.count()) > 10:
            usual, seen = (float(np.var(cells.drop_nulls().to_numpy())) for cells in (ours, theirs))
            if seen > 1.1 * usual:
                noise[name] = float(f"{np.sqrt(seen - usual):.2g}")
    if missing:
        yield from situation.stepped(
            "gaps", f"blank cells of {_named(list(missing))} as dev has them", 1.5, missing=missing
        )
    if noise:
        yield from situation.stepped(
            "noise", f"add noise like dev's to {_named(list(noise))}", 1.5, noise=noise, align=None
        )


def mere_damage(situation: Situation) -> Iterator[Knob]:
    """Columns that have spread out or grown gaps, but have stayed where they were, are spoilt and not shifted."""
    train, dev = situation.course.train.features, situation.course.dev.features
    numbers = [
        name
        for name in _moved(situation)
        if dev[name].dtype == pl.Float64 and min(dev[name].count(), train[name].count()) > 10
    ]
    pairs = [[frame[name].drop_nulls().to_numpy() for frame in (train, dev)] for name in numbers]
    if np.sum([abs(ours.mean() - theirs.mean()) > 0.25 * theirs.std() for ours, theirs in pairs]) <= len(pairs) / 5:
        yield from damage(situation)
