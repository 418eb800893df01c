"""Choosing the floor: a human figure, the challenger, or none."""

from dataclasses import replace

from headway.data.errors import counted
from headway.data.features import is_free_text
from headway.data.splits import split_title
from headway.diagnosis.case import Z_CLEAR, Case, Pair, Report, noting, skipping
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.floor.by_challenger import from_challenger
from headway.diagnosis.floor.gaps import Floor, Unseen, ladder_gaps, ladder_leads
from headway.diagnosis.mismatch.outcome import Mismatch
from headway.diagnosis.result import Caution, Need
from headway.metrics.estimate import ZERO, Estimate
from headway.systems.perceived import is_perceived

_MEANWHILE = "Whatever the floor, what can help is more training rows, a pretrained model, or regularising."


def check_floor(
    case: Case,
    pairs: dict[str, Pair],
    challenger: Challenger | None,
    informative: bool,
    mismatch: Mismatch,
    noise: Estimate,
) -> Floor:
    """`noise` is the part of the loss that suspected wrong labels explain."""
    unseen = unseen_loss(case, mismatch)
    # Noise that lifts train above the held-out rows is no bias.
    mislabelled = noise.value if unseen and case.losses.get("train", ZERO).value > unseen.loss.value else 0.0
    human = case.human
    if human is None and case.human_target is not None:  # it serves for train too, unless the model beats it there
        beaten = "train_dev" in case.losses and case.losses["train_dev"].value < case.human_target.value
        human = None if beaten else case.human_target
    by_challenger = (
        None
        if challenger is None
        else from_challenger(case, pairs, challenger, informative, unseen, mismatch, mislabelled)
    )
    if human is None:
        floor = by_challenger or _without_floor(case, unseen, challenger)
    elif unseen is None or not (human - unseen.loss).exceeds(0, z=1.96):
        floor = _from_human(case, human, unseen, noise, by_challenger)
    else:
        floor = by_challenger or replace(
            _without_floor(case, unseen, challenger, passed=True), loss=human, source="human", passed=True
        )
        passed = (
            f"The model has passed human level: {case.score(unseen.loss.value)} on {split_title(unseen.split)} "
            f"against {case.score(human.value)}. That figure says nothing about the floor any more."
        )
        floor = replace(floor, report=Report(cautions=(Caution("passed_human", passed),)) + floor.report)
    if challenger is not None and floor.source == "challenger" and floor.loss is not None and unseen is not None:
        column, share = max(challenger.model.reliance.items(), key=lambda item: item[1])
        is_content = is_perceived(challenger.own.model.features[column])  # which is the very input
        if (
            not is_content
            and share > 0.8
            and floor.loss.value < 0.6 * unseen.loss.value
            and len(challenger.model.reliance) > 2
        ):
            summary = (
                f"The floor rests on {column} almost alone. If the model cannot know it in use, pass --ignore for it."
            )
            floor = replace(floor, report=floor.report + Report(cautions=(Caution("one_column", summary, (column,)),)))
    if mismatch.hides_variance:
        leads = tuple(lead for lead in floor.report.leads if lead.cause != "variance")
        gaps = {name: gap for name, gap in floor.gaps.items() if name != "variance"}
        floor = replace(floor, report=replace(floor.report, leads=leads), gaps=gaps, unsized=None)
    return floor


def unseen_loss(case: Case, mismatch: Mismatch) -> Unseen | None:
    split = next((split for split in ("train_dev", "dev", "test", "live") if split in case.losses), None)
    return None if split is None else Unseen(split, case.losses[split] - (mismatch.offset if split == "dev" else ZERO))


def _from_human(
    case: Case, human: Estimate, unseen: Unseen | None, noise: Estimate, by_challenger: Floor | None
) -> Floor:
    loss, train = human, case.losses.get("train")
    basis = f"human level is {case.score(human.value)}"
    report = Report()
    if noise.value > 0:
        basis += f", and suspected wrong labels add {case.gap(noise.value)}"
    if unseen is not None and unseen.loss.value < human.value:
        report += noting("The model has reached or passed human level, so that figure may no longer be the floor.")
    if by_challenger and by_challenger.loss and case.is_finding(loss - by_challenger.loss):
        summary = f"A challenger scores {case.score(by_challenger.loss.value)}, past human level: more can be gained."
        report += Report(cautions=(Caution("floor_too_high", summary),))
    gaps = ladder_gaps(train, unseen, loss)
    return Floor(
        report + ladder_leads(case, unseen, loss + noise, ladder_gaps(train, unseen, loss + noise), basis),
        loss,
        "human",
        gaps=gaps,
    )


def _without_floor(case: Case, unseen: Unseen | None, challenger: Challenger | None, passed: bool = False) -> Floor:
    train = case.losses.get("train")
    why = (
        "A challenger trained on these features was not shown to match the model" if challenger
        else "There are no features, or too few rows, to train a challenger on"
    )  # fmt: skip
    way_out = "the score of a better person or team" if passed else "a human figure"
    example = ": four misses are --human 4%" if case.scorer.metric.name == "error" else ""
    how = "" if passed else f" To get one, answer 100 dev rows without their labels, and score yourself{example}."
    advice = f"Give {way_out} with --human,{_other_way(case)} to set a floor.{how}"
    needs = [Need("human", advice)]
    report = skipping("avoidable_bias", f"{why}, and there is no human figure to use.")
    gaps, unsized = {}, None
    if train is None:
        needs.append(Need("train", "Add predictions for the train rows, to tell bias from variance."))
    elif unseen is None:
        needs.append(Need("dev", "Add held-out rows as dev, to measure variance."))
    else:
        gaps["variance"] = step = unseen.loss - train
        known = f"Variance is at most {case.gap(max(step.high, 0))}."
        if step.exceeds(case.min_cost, Z_CLEAR):
            unsized = step.value if step.value > 2 * train.value else None
            known = (
                f"The model loses {case.gap(step.value)} from train to {split_title(unseen.split)}, "
                "but how much of that can be won back depends on the floor."
            )
        bias = f"could be anything up to {case.gap(train.value)}" if case.matters(train.value) else "is negligible"
        report += noting(f"{known} Avoidable bias {bias}.")
        if unsized:
            needs[0] = Need("human", f"{advice} {_MEANWHILE}")
    if unseen is not None and unseen.loss.value == 0:  # no floor could be lower
        needs = _flawless(case, unseen)
    return Floor(report + Report(needs=tuple(needs)), gaps=gaps, unsized=unsized)


def _flawless(case: Case, unseen: Unseen) -> list[Need]:
    if unseen.loss.high < case.large:
        return []
    rows = counted(len(case.splits[unseen.split]), f"{split_title(unseen.split)} {case.task.row_name}")
    summary = f"The model makes no mistakes on {rows}, but so few could hide {case.gap(unseen.loss.high)}. Add more."
    return [Need("rows", summary, unseen.split)]


def _other_way(case: Case) -> str:
    """What would let the challenger see what the model sees."""
    features = next(iter(case.splits.values())).features
    if case.task.has_sentences or any(map(is_perceived, features)):
        return ""
    if any(map(is_free_text, features)):
        return " or have the text read by a --backbone,"
    return " or add the model's features as numbers or categories,"
