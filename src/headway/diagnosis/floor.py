"""How good can a model be, and is this one held back by bias or by variance?"""

from dataclasses import dataclass, field, replace

from headway.data.splits import split_title
from headway.diagnosis.case import Z_CLEAR, Case, Lead, Pair, Report, join_pairs, noting, skipping
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.mismatch import Mismatch
from headway.diagnosis.result import Caution, Need
from headway.metrics.estimate import ZERO, Estimate


@dataclass(frozen=True)
class Floor:
    report: Report
    loss: Estimate | None = None
    source: str | None = None
    passed: bool = False
    gaps: dict[str, Estimate] = field(default_factory=dict)


@dataclass(frozen=True)
class _Unseen:
    """The model's loss on rows like train's that it was not trained on."""

    split: str
    loss: Estimate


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
        else _from_challenger(case, pairs, challenger, informative, unseen, mismatch, mislabelled)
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
        if share > 0.8 and floor.loss.value < 0.6 * unseen.loss.value and len(challenger.model.reliance) > 2:
            summary = (
                f"The floor rests on {column} almost alone. If the model cannot know it in use, pass --ignore for it."
            )
            floor = replace(floor, report=floor.report + Report(cautions=(Caution("one_column", summary, (column,)),)))
    if mismatch.hides_variance:
        leads = tuple(lead for lead in floor.report.leads if lead.cause != "variance")
        gaps = {name: gap for name, gap in floor.gaps.items() if name != "variance"}
        floor = replace(floor, report=replace(floor.report, leads=leads), gaps=gaps)
    return floor


def unseen_loss(case: Case, mismatch: Mismatch) -> _Unseen | None:
    split = next((split for split in ("train_dev", "dev", "test", "live") if split in case.losses), None)
    return None if split is None else _Unseen(split, case.losses[split] - (mismatch.offset if split == "dev" else ZERO))


def _from_human(
    case: Case, human: Estimate, unseen: _Unseen | None, noise: Estimate, by_challenger: Floor | None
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
    gaps = _gaps(train, unseen, loss)
    return Floor(
        report + _leads(case, unseen, loss + noise, _gaps(train, unseen, loss + noise), basis), loss, "human", gaps=gaps
    )


def _from_challenger(
    case: Case,
    pairs: dict[str, Pair],
    challenger: Challenger,
    informative: bool,
    unseen: _Unseen | None,
    mismatch: Mismatch,
    mislabelled: float,
) -> Floor | None:
    """The challenger stands in for the floor only where it matches or beats the model."""
    scorer, train, own = case.scorer, case.losses.get("train"), challenger.own
    assert own.challenger is not None
    # Compare on every held-out row that is like train's.
    usable = [split for split in pairs if split == "train_dev" or not (mismatch.found and challenger.home != "dev")]
    compared = [pairs[split] for split in usable if pairs[split].challenger is not None]
    held = join_pairs(compared) if compared else own if challenger.home != "train" else None
    gain = None if held is None or held.challenger is None else scorer.excess(held.model, held.challenger)
    if train is not None:
        bias = scorer.excess(own.model, own.challenger)  # on the same rows: far more exact than a difference of rungs
        if case.is_finding(bias) and not (gain and (bias - gain).exceeds(0, z=2)):
            floor = (Estimate.exactly(train.value) - bias).at_least(0)
            gaps = _gaps(train, unseen, floor) | {"avoidable_bias": bias}
            basis = f"a challenger that never saw those rows does {case.gap(bias.value)} better"
            return Floor(_leads(case, unseen, floor, gaps, basis), floor, "challenger", gaps=gaps)
    if unseen is None:
        return None

    if gain is None or held is None or held.challenger is None:
        gain = unseen.loss - scorer.loss(own.challenger)
        basis = f"a challenger scores {case.score(scorer.value(own.challenger))} on train rows that it never saw"
    else:
        scores = [case.score(scorer.value(rows)) for rows in (held.challenger, held.model)]
        basis = f"on the same {len(held.model):,} held-out rows, a challenger scores {scores[0]} to its {scores[1]}"
    # It had less time and fewer rows than the model, so it may fall a little short and still match.
    allowance = (1.4 ** (1 / scorer.metric.power) - 1) * unseen.loss.value + case.large / 10
    if not case.is_finding(gain) and (not informative or (-gain.value > allowance and (-gain).exceeds(0, z=1.645))):
        return None
    floor = (unseen.loss - Estimate.exactly(max(gain.value, 0.0))).at_least(0)
    if train is None:
        return Floor(_without_train(case, gain, basis), floor, "challenger")
    # The paired gain is shared out as the ladder does: bias up to the train rung, variance beyond it.
    above = min(max(train.value - mislabelled - floor.value, 0.0), max(gain.value, 0.0))
    gaps = {"avoidable_bias": _scaled(gain, above), "variance": _scaled(gain, max(gain.value, 0.0) - above)}
    if gain.value <= 0:
        gaps["variance" if train.value < floor.value else "avoidable_bias"] = gain.at_least(0)
    report = _leads(case, unseen, floor, gaps, basis)
    if gain.value <= 0:
        report += noting(f"The floor is put at the model's own score: {basis}.")
    return Floor(report, floor, "challenger", gaps=gaps)


def _scaled(whole: Estimate, part: float) -> Estimate:
    """A part of a gain. The larger part has the gain's own margins; the smaller is never clear alone."""
    shifted = whole - Estimate.exactly(whole.value - part)
    if part <= whole.value / 2:
        return Estimate(part, 0.0, shifted.high) if part > 0 else ZERO
    return whole.times(part / whole.value) if whole.value > 0 else ZERO


def _gaps(train: Estimate | None, unseen: _Unseen | None, floor: Estimate) -> dict[str, Estimate]:
    if train is None:
        return {}
    gaps = {"avoidable_bias": (train - floor).at_least(0)}
    if unseen is not None:  # doing better than the floor on train is memorising, and nothing to be won back
        gaps["variance"] = unseen.loss - (train if train.value > floor.value else floor)
    return gaps


def _leads(case: Case, unseen: _Unseen | None, floor: Estimate, gaps: dict[str, Estimate], basis: str) -> Report:
    train = case.losses.get("train")
    if train is None:
        assert unseen is not None
        return _without_train(case, unseen.loss - floor, basis)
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


def _without_train(case: Case, gain: Estimate, basis: str) -> Report:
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


def _without_floor(case: Case, unseen: _Unseen | None, challenger: Challenger | None, passed: bool = False) -> Floor:
    train = case.losses.get("train")
    why = (
        "The features here teach a challenger much less than the model knows" if challenger
        else "There are no features, or too few rows, to train a challenger on"
    )  # fmt: skip
    way_out = "the score of a better person or team" if passed else "a human figure"
    needs = [Need("human", f"Give {way_out} with --human, or add all the model's features as columns, to set a floor.")]
    report = skipping("avoidable_bias", f"{why}, and there is no human figure to use.")
    gaps = {}
    if train is None:
        needs.append(Need("train", "Add predictions for the train rows, to tell bias from variance."))
    elif unseen is None:
        needs.append(Need("dev", "Add held-out rows as dev, to measure variance."))
    else:
        gaps["variance"] = step = unseen.loss - train
        known = f"Variance is at most {case.gap(max(step.high, 0))}."
        if step.exceeds(case.min_cost, Z_CLEAR):
            known = (
                f"The model loses {case.gap(step.value)} from train to {split_title(unseen.split)}, "
                "but how much of that can be won back depends on the floor."
            )
        bias = f"could be anything up to {case.gap(train.value)}" if case.matters(train.value) else "is negligible"
        report += noting(f"{known} Avoidable bias {bias}.")
    nothing_left = unseen is not None and unseen.loss.value == 0 and unseen.loss.high < case.large
    return Floor(report + Report(needs=() if nothing_left else tuple(needs)), gaps=gaps)
