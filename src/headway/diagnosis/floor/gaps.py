"""Bias and variance, once the floor is known."""

from dataclasses import dataclass, field

from headway.data.splits import split_title
from headway.diagnosis.case import Case, Lead, Report, skipping
from headway.diagnosis.result import Need
from headway.metrics.estimate import Estimate


@dataclass(frozen=True)
class Floor:
    report: Report
    loss: Estimate | None = None
    source: str | None = None
    passed: bool = False
    gaps: dict[str, Estimate] = field(default_factory=dict)
    unsized: float | None = None  # with no floor: a clear step from train that is most of the loss


@dataclass(frozen=True)
class Unseen:
    """The model's loss on rows like train's that it was not trained on."""

    split: str
    loss: Estimate


def ladder_gaps(train: Estimate | None, unseen: Unseen | None, floor: Estimate) -> dict[str, Estimate]:
    if train is None:
        return {}
    gaps = {"avoidable_bias": (train - floor).at_least(0)}
    if unseen is not None:  # doing better than the floor on train is memorising, and nothing to be won back
        gaps["variance"] = unseen.loss - (train if train.value > floor.value else floor)
    return gaps


def ladder_leads(case: Case, unseen: Unseen | None, floor: Estimate, gaps: dict[str, Estimate], basis: str) -> Report:
    train = case.losses.get("train")
    if train is None:
        assert unseen is not None
        return without_train(case, unseen.loss - floor, basis)
    on_train = f"The model scores {case.score(train.value)} on its own training rows"
    summary = "The model does not fit even its training rows as well as it could."
    bias = Lead("avoidable_bias", gaps["avoidable_bias"], summary, "train", (f"{on_train}; {basis}.",))
    if unseen is None:
        need = Need("dev", "There are only training rows. Add held-out rows as dev to measure variance.")
        return Report((bias,), needs=(need,)) + skipping("variance", "It needs held-out rows.")
    on_unseen = f"{case.score(case.losses[unseen.split].value)} on {split_title(unseen.split)}"
    summary = "The model fits its training rows, but does not carry that over to new ones."
    return Report(
        (bias, Lead("variance", gaps["variance"], summary, unseen.split, (f"{on_train} and {on_unseen}; {basis}.",)))
    )


def without_train(case: Case, gain: Estimate, basis: str) -> Report:
    report = skipping("avoidable_bias", "It needs train rows.") + skipping("variance", "It needs train rows.")
    if case.is_finding(gain):
        summary = (
            f"{case.gap(gain.value)} can be gained ({basis}). Add predictions for the train rows to find the cause."
        )
    elif gain.high > case.large:
        summary = f"Up to {case.gap(gain.high)} might be gained. Add more rows, and predictions for the train rows."
    else:
        return report
    return report + Report(needs=(Need("train", summary),))
