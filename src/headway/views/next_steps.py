"""Which command to run after a fit."""

from headway.diagnosis.result import Diagnosis

_REVIEW = "`headway review` shows the mistakes one by one."


def after_fit(diagnosis: Diagnosis) -> str:
    if diagnosis.verdict == "none":
        more = f" To gain more, look for better inputs or labels: {_REVIEW}"
        is_flawless = diagnosis.classes and not diagnosis.confusions
        return f"Next: `headway test` checks the score on the sealed rows.{'' if is_flawless else more}"
    if diagnosis.verdict == "undetermined":
        return f"Next: `headway improve` needs no verdict. It tries other models and keeps what dev confirms. {_REVIEW}"
    if diagnosis.findings[0].suspected:
        return "Next: `headway review` has you check a sample of the labels, and `headway improve` acts on the rest."
    return f"Next: `headway improve` acts on this. {_REVIEW}"
