"""The challenger as the floor."""

from headway.diagnosis.case import Case, Pair, join_pairs, noting
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.floor.gaps import Floor, Unseen, ladder_gaps, ladder_leads, without_train
from headway.diagnosis.mismatch.outcome import Mismatch
from headway.metrics.estimate import ZERO, Estimate


def from_challenger(
    case: Case,
    pairs: dict[str, Pair],
    challenger: Challenger,
    informative: bool,
    unseen: Unseen | None,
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
            gaps = ladder_gaps(train, unseen, floor) | {"avoidable_bias": bias}
            basis = f"a challenger that never saw those rows does {case.gap(bias.value)} better"
            return Floor(ladder_leads(case, unseen, floor, gaps, basis), floor, "challenger", gaps=gaps)
    if unseen is None:
        return None

    if gain is None or held is None or held.challenger is None:
        gain = unseen.loss - scorer.loss(own.challenger)
        basis = f"a challenger scores {case.score(scorer.value(own.challenger))} on train rows that it never saw"
    else:
        scores = [case.score(scorer.value(rows)) for rows in (held.challenger, held.model)]
        size = f"{len(held.model):,} held-out {case.task.row_name}s"
        basis = f"on the same {size}, a challenger scores {scores[0]} to its {scores[1]}"
    # It had less time and fewer rows than the model, so it may fall a little short and still match.
    allowance = (1.4 ** (1 / scorer.metric.power) - 1) * unseen.loss.value + case.large / 10
    if not case.is_finding(gain) and (not informative or (-gain.value > allowance and (-gain).exceeds(0, z=1.645))):
        return None
    floor = (unseen.loss - Estimate.exactly(max(gain.value, 0.0))).at_least(0)
    if train is None:
        return Floor(without_train(case, gain, basis), floor, "challenger")
    # The paired gain is shared out as the ladder does: bias up to the train rung, variance beyond it.
    above = min(max(train.value - mislabelled - floor.value, 0.0), max(gain.value, 0.0))
    gaps = {"avoidable_bias": _scaled(gain, above), "variance": _scaled(gain, max(gain.value, 0.0) - above)}
    if gain.value <= 0:
        gaps["variance" if train.value < floor.value else "avoidable_bias"] = gain.at_least(0)
    report = ladder_leads(case, unseen, floor, gaps, basis)
    if gain.value <= 0:
        report += noting(
            f"The floor is the model's own score on new rows like train's, as a second model is no better: {basis}."
        )
    return Floor(report, floor, "challenger", gaps=gaps)


def _scaled(whole: Estimate, part: float) -> Estimate:
    """A part of a gain. The larger part has the gain's own margins; the smaller is never clear alone."""
    shifted = whole - Estimate.exactly(whole.value - part)
    if part <= whole.value / 2:
        return Estimate(part, 0.0, shifted.high) if part > 0 else ZERO
    return whole.times(part / whole.value) if whole.value > 0 else ZERO
