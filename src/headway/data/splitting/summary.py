"""What a split holds, what it lacks, and what it can show."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from headway.data.dataset import Dataset
from headway.data.errors import counted, listing
from headway.data.sentences import Sentences
from headway.data.splits import SPLITS, split_title
from headway.data.splitting.sizes import CORRELATION, DISAGREEMENT, detectable


@dataclass(frozen=True, repr=False)
class SplitSummary:
    sizes: Mapping[str, int]
    folds: int  # 0 without S-fold validation
    optimistic: bool  # dev and test are one set
    detectable: float | None  # in error; for regression, as a share of the RMSE
    coverage: Mapping[str, Mapping[str, int]]  # class to its rows in each split
    lacking: Mapping[str, list[str]]  # split to the classes that it has no row of
    summary: str
    cautions: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"cautions": list(self.cautions)}


def summarise(dataset: Dataset, metric: str | None = None) -> SplitSummary:
    """What dev can detect is known for error and RMSE, so it is not put in words beside another `metric`."""
    parts = {SPLITS[code]: dataset.split == code for code in np.unique(dataset.split)}
    present = {split: dataset.task.presence(dataset.rows.labels[rows]) for split, rows in parts.items()}
    coverage = {name: {split: present[split][name] for split in parts} for name in dataset.task.label_choices}
    lacking = {
        split: names
        for split in parts
        if (names := [name for name, counts in coverage.items() if not counts[split] and any(counts.values())])
    }
    noun = dataset.task.row_name
    cautions = [
        f"{split_title(s)} lacks {listing(_rare(n, coverage[n], noun) for n in names)}." for s, names in lacking.items()
    ]
    if "test" not in parts:
        cautions.append(
            "Dev and test are one set, so a score that was chosen on it is optimistic. For a test set, give fit "
            "test=FILE too, or rows whose split is test."
        )
    if dataset.rows.group is not None and (shared := _shared_groups(dataset)):
        cautions.append(f"{counted(shared, 'group')} came with rows both in train and in another split.")

    folds, dev = (
        len(np.unique(dataset.fold[dataset.fold >= 0])),
        dataset.rows.with_features(()).take(dataset.marking("dev")),
    )
    summary = ", ".join(f"{rows.sum():,} {split_title(split)}" for split, rows in parts.items())
    summary += " tokens." if dataset.task.has_sentences else "."
    if folds:
        summary += f" That is few, so {len(dev):,} train and dev {noun}s take turns as dev, in {folds} folds."
    smallest = None
    if len(dev):
        amounts, units = not dataset.task.label_choices, int(dev.units().max()) + 1
        smallest = detectable(units, amounts)
        size = f"{smallest:.1%} of the RMSE" if amounts else f"{100 * smallest:.1f} points of error"
        given = (
            f"whose misses correlate at {CORRELATION}" if amounts else f"that disagree on {DISAGREEMENT:.0%} of rows"
        )
        unit = "sentence" if dev.chain is not None and units == len(Sentences.of(dev.chain)) else "group"
        basis = "" if dev.group is None else f", counting each of its {counted(units, unit)} as one row"
        if metric in (None, "error", "accuracy", "rmse"):
            summary += f" Dev can detect a difference of {size} between models {given}{basis}."
    else:
        cautions.append("There are no dev rows. Leave some split cells blank, or `headway fit` takes them from train.")
    sizes = {split: int(rows.sum()) for split, rows in parts.items()}
    return SplitSummary(sizes, folds, "test" not in parts, smallest, coverage, lacking, summary, tuple(cautions))


def _rare(name: str, counts: Mapping[str, int], noun: str) -> str:
    return f'"{name:.18}" ({counted(sum(counts.values()), noun)} in all)'


def _shared_groups(dataset: Dataset) -> int:
    group, trained = dataset.rows.group, dataset.split == SPLITS.index("train")
    assert group is not None
    return len(np.intersect1d(group[trained], group[~trained]))
