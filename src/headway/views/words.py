"""The wording that the terminal and the report share."""

from collections.abc import Sequence
from dataclasses import dataclass

from headway.data.errors import counted, listing, shorten
from headway.data.media import IMAGE, medium_of_file
from headway.data.spans import OTHER_ENDS
from headway.data.splits import main_split, split_title
from headway.diagnosis.causes import TITLES
from headway.diagnosis.confusions import Confusion
from headway.diagnosis.result import Cluster, Diagnosis, Example, Finding, Rung
from headway.diagnosis.runs.results import Scored
from headway.diagnosis.slices.slice import Slice
from headway.metrics.catalogue import METRICS
from headway.metrics.units import show, show_gap, show_range

_SLICES = {"row": 2, "token": 3}  # for tokens: unseen words, a length and a type of span
_CLUSTERS = 2
_A_PATTERN = 3  # mistakes of one kind
_GAP_AT = {
    "train": "avoidable_bias",
    "train_dev": "variance",
    "dev": "data_mismatch",
    "test": "dev_overfit",
    "live": "real_world",
}


@dataclass(frozen=True)
class Step:
    """One rung as it is shown, with the findings on the step that leads down to it."""

    name: str
    rung: Rung
    value: str
    interval: str
    basis: str
    findings: tuple[Finding, ...]


def tries(count: int) -> str:
    return f"{count:,} {'try' if count == 1 else 'tries'}"


def ladder(diagnosis: Diagnosis) -> list[Step]:
    steps = []
    for split, rung in diagnosis.rungs.items():
        interval = "" if rung.low == rung.high else show_range(rung.low, rung.high, diagnosis.is_rate)
        basis = (
            counted(rung.n, diagnosis.row_name)
            if rung.n is not None
            else f"{rung.source}{', passed' if rung.passed else ''}"
        )
        if rung.target is not None:
            interval = f"target {show(rung.target, diagnosis.is_rate)}"
        findings = tuple(finding for finding in diagnosis.findings if _rung_of(finding, diagnosis) == split)
        steps.append(Step(split_title(split), rung, show(rung.value, diagnosis.is_rate), interval, basis, findings))
    return steps


def other_scores(diagnosis: Diagnosis) -> str:
    scores = [
        f"{METRICS[name].title} {show(rung.value, True)} ({show_range(rung.low, rung.high, True)})"
        for name, rung in diagnosis.other_scores.items()
    ]
    split = split_title(main_split(diagnosis.rungs))
    return f"By other measures, {split} has {', '.join(scores)}." if scores else ""


def _rung_of(finding: Finding, diagnosis: Diagnosis) -> str | None:
    if finding.kind == "dev_and_test":
        return "test"
    if finding.cause == "label_noise":
        return "train" if finding.kind == "train_only" else "dev"
    if finding.cause == "variance":
        return next((split for split in diagnosis.rungs if split not in ("floor", "train")), None)
    return next((split for split, cause in _GAP_AT.items() if cause == finding.cause), None)


def title(finding: Finding) -> str:
    return ("suspected " * bool(finding.suspected) + TITLES[finding.cause]).capitalize()


def cost(finding: Finding, diagnosis: Diagnosis) -> str:
    return f"{show_gap(finding.cost, diagnosis.is_rate)} ({show_range(finding.low, finding.high, diagnosis.is_rate)})"


def row_loss(value: float, diagnosis: Diagnosis) -> str:
    """Write a mean of rows' own losses: a share of wrong answers, or for numbers a mean absolute error."""
    return show(value, is_rate=bool(diagnosis.classes))


def confused(confusion: Confusion) -> str:
    if confusion.prediction == OTHER_ENDS:
        return f'"{shorten(confusion.label, 24)}" found with the wrong ends'
    return f'"{shorten(confusion.label, 24)}" taken for "{shorten(confusion.prediction, 24)}"'


def figures(found: Slice | Cluster, diagnosis: Diagnosis) -> str:
    error, rest = (row_loss(value, diagnosis) for value in (found.error, found.rest))
    size = counted(found.size, diagnosis.row_name)
    facts = f"{error} on {size}, against {rest} on the rest; {show_gap(found.gain, diagnosis.is_rate)} at stake"
    return facts if diagnosis.classes else f"mean miss {facts}"


def layout(examples: Sequence[Example]) -> str:
    """Images fit narrow cards. Texts and players need wide ones."""
    first = examples[0]
    return (
        ""
        if all(name in first.files and medium_of_file(text or "") == IMAGE for name, text in first.inputs.items())
        else "wide"
    )


def cluster_title(cluster: Cluster) -> str:
    return f"A cluster in {cluster.column}, of {cluster.summary}{f' ({cluster.kind})' if cluster.kind else ''}"


def brief(example: Example, column: str, limit: int) -> str:
    """The beginning of a text, or the end of a path."""
    text = example.inputs.get(column) or ""
    return shorten(text[::-1], limit)[::-1] if column in example.files else shorten(text, limit)


def standing_out(diagnosis: Diagnosis, verbose: bool) -> list[str]:
    """Where the errors are. Unless everything is asked for, only what stands out."""
    rate, shown = diagnosis.is_rate, []
    for found in diagnosis.slices[: None if verbose else _SLICES[diagnosis.row_name]]:
        shown.append(f"{found.rule}{f' ({found.kind})' if found.kind else ''}: {figures(found, diagnosis)}.")
    for cluster in diagnosis.clusters[: None if verbose else _CLUSTERS]:
        examples = filter(None, (brief(one, cluster.column, 70) for one in cluster.examples[: 3 if verbose else 1]))
        such = f" For example: {quoted}." if (quoted := ", ".join(f'"{one}"' for one in examples)) else ""
        shown.append(f"{cluster_title(cluster)}: {figures(cluster, diagnosis)}.{such}")
    commonest = [one for one in diagnosis.confusions[:1] if one.n >= _A_PATTERN]
    for confusion in diagnosis.confusions if verbose else commonest:
        ceiling = show_gap(confusion.ceiling, rate)
        shown.append(f"{confused(confusion)}: {confusion.share:.0%} of mistakes, ceiling {ceiling}.")
    calibration, labels = diagnosis.calibration, diagnosis.label_errors
    if calibration and (verbose or calibration.state != "calibrated"):
        shown.append(calibration.summary)
    suspected = any(finding.suspected for finding in diagnosis.findings)
    if labels and (verbose or diagnosis.suspects is not None or (labels.worth_fixing and not suspected)):
        shown.append(labels.summary)
    return shown


def remarks(diagnosis: Diagnosis, verbose: bool) -> list[tuple[str, str]]:
    """What follows the findings: each a label and a text."""
    said = [
        *([("People: ", diagnosis.human.summary)] if diagnosis.human else []),
        *(("To settle: " if not diagnosis.findings else "Still open: ", need.summary) for need in diagnosis.settle),
        *(("Caution: ", caution.summary) for caution in diagnosis.cautions),
        *(("Note: ", note) for note in diagnosis.notes),
    ]
    if verbose:
        said += [(f"Skipped {skip.check}: ", skip.reason) for skip in diagnosis.skipped]
    elif diagnosis.skipped:
        said.append(
            ("Skipped: ", f"{listing((s.check.replace('_', ' ') for s in diagnosis.skipped), 8)} (see --verbose).")
        )
    return [*said, ("Read as: ", reading(diagnosis))]


def two_by_three(diagnosis: Diagnosis) -> list[tuple[str, list[str]]]:
    columns = list(diagnosis.two_by_three.values())
    return [
        (
            row.replace("_", " "),
            ["" if (cell := column[row]) is None else show(cell.value, diagnosis.is_rate) for column in columns],
        )
        for row in (columns[0] if columns else ())
    ]


def direction(diagnosis: Diagnosis | Scored) -> str:
    name = diagnosis.metric_title
    return f"{name[0].upper()}{name[1:]}, {'higher' if diagnosis.higher_is_better else 'lower'} is better"


def ignored_by_reason(diagnosis: Diagnosis) -> dict[str, list[str]]:
    reasons: dict[str, list[str]] = {}
    for column, reason in diagnosis.ignored.items():
        reasons.setdefault(reason, []).append(column)
    return reasons


def reading(diagnosis: Diagnosis) -> str:
    """Say in one sentence what the table was taken to be."""
    parts = []
    for role, columns in diagnosis.roles.items():
        if role == "feature":
            parts.append(f"{counted(len(columns), role)} ({listing(columns, 2)})" if columns else "no features")
        elif len(columns) > 1:
            parts.append(f"{len(columns)} {role} columns")
        else:
            parts.append(role if columns == [role] else f'{role} "{shorten(columns[0])}"')
    parts = [diagnosis.task_title, "columns: " + ", ".join(parts)]
    parts += [f"ignored {listing(columns, 2)} ({reason})" for reason, columns in ignored_by_reason(diagnosis).items()]
    return "; ".join(parts) + "."
