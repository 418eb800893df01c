"""Does the dev score hold on test?"""

from headway.data.predictions import Predictions
from headway.data.progress import unsaid
from headway.diagnosis.causes import knobs
from headway.diagnosis.humans.ladder import Humans
from headway.diagnosis.later_rungs import check_later_rungs
from headway.diagnosis.opening import open_case
from headway.metrics.estimate import Estimate
from headway.metrics.metric import Metric
from headway.metrics.units import show_range


def judge_test(
    predictions: Predictions, metric: Metric, picked_from: int, optimism: float
) -> tuple[str, Estimate, str, tuple[str, ...]]:
    """Return the verdict, the gap, a summary and what to do next. `predictions` has dev and test."""
    case = open_case(predictions, metric, Humans(None, None), None, unsaid)[0]
    (lead,) = check_later_rungs(case, None).leads
    gap, amount = lead.cost, case.gap(abs(lead.cost.value))
    interval = show_range(gap.low, gap.high, metric.is_rate)
    scores = f"{case.score(case.losses['test'].value)} on test, against {case.score(case.losses['dev'].value)} on dev"
    picking = f" Being picked from {picked_from:,} runs explains about {case.gap(optimism)}." if optimism > 0 else ""
    # This is the one question asked, so it has the whole of its 5% to itself.
    if gap.low <= 0 or not case.matters(gap.value):
        return "holds", gap, f"The score holds: {scores} (a gap of {interval}{' points' * metric.is_rate}).", ()
    if lead.cause == "data_mismatch":
        return lead.cause, gap, f"{lead.summary} It scores {scores}.", knobs(lead.cause, lead.kind)
    summary = f"The dev set is overfitted by {amount} ({interval}): {scores}.{picking}"
    return "dev_overfit", gap, summary, knobs("dev_overfit")
