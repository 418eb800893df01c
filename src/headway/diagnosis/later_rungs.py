"""Does the score hold up on test and in live use?"""

from headway.data.splits import split_title
from headway.diagnosis.case import Case, Lead, Report, noting
from headway.diagnosis.challenger import Challenger
from headway.diagnosis.mismatch.drift import moved_columns, shares_differ
from headway.metrics.estimate import Estimate

_NOTABLE = 0.1


def later_gaps(case: Case) -> dict[str, Estimate]:
    losses, gaps = case.losses, {}
    if "dev" in losses and "test" in losses:
        gaps["dev_overfit"] = losses["test"] - losses["dev"]
    if "live" in losses and (before := _before_live(case)):
        gaps["real_world"] = losses["live"] - losses[before]
    return gaps


def check_later_rungs(case: Case, challenger: Challenger | None) -> Report:
    """`challenger`, if informative, says which columns matter."""
    gaps, report = later_gaps(case), Report()
    if "dev_overfit" in gaps:
        report += Report((_on_test(case, gaps["dev_overfit"], challenger),))
    elif "test" in case.losses:
        report += noting(
            "Test rows give one number and are never searched for causes. To search them, give them as dev."
        )
    if "real_world" in gaps and (before := _before_live(case)):
        # Which columns moved is asked of dev, so that the test rows stay out of it.
        compared = "dev" in case.splits and case.is_finding(gaps["real_world"])
        moves = moved_columns(case.splits["dev"], case.splits["live"])[:5] if compared else []
        evidence = (_scores(case, before, "live"), *(f"{move.column}: {move.change}." for move in moves))
        summary = f"The model does worse in live use than on {split_title(before)}, so that is the wrong target."
        report += Report(
            (Lead("real_world", gaps["real_world"], summary, "live", evidence, tuple(m.column for m in moves)),)
        )
    return report


def _before_live(case: Case) -> str | None:
    return next((split for split in ("test", "dev", "train_dev") if split in case.losses), None)


def _scores(case: Case, first: str, second: str) -> str:
    one, other = (f"{case.score(case.losses[split].value)} on {split_title(split)}" for split in (first, second))
    return f"The model scores {one} and {other}."


def _on_test(case: Case, gap: Estimate, challenger: Challenger | None) -> Lead:
    evidence = (_scores(case, "dev", "test"),)
    if case.is_finding(gap) and _differ(case, challenger):
        summary = "Dev and test do not come from one distribution, so dev does not foretell test."
        return Lead("data_mismatch", gap, summary, "test", evidence, kind="dev_and_test")
    return Lead(
        "dev_overfit",
        gap,
        "Choices made on dev have fitted its accidents: the score does not hold on test.",
        "test",
        evidence,
    )


def _differ(case: Case, challenger: Challenger | None) -> bool:
    dev, test = case.splits["dev"], case.splits["test"]
    filled = {cells.name for cells in test.features if cells.count()}  # a test file may come without features
    if challenger is not None:
        filled &= {name for name, share in challenger.model.reliance.items() if share >= 0.01}
    if any(move.size >= _NOTABLE and move.column in filled for move in moved_columns(dev, test)):
        return True
    return shares_differ(dev, test, *(case.task.strata(rows.labels, dev.labels) for rows in (dev, test)))
