"""A diagnosis on one screen."""

import textwrap
from collections.abc import Iterator

from rich.text import Text

from headway.data.errors import counted, listing, shorten
from headway.data.splits import split_title
from headway.diagnosis.humans.level import HumanLevel
from headway.diagnosis.result import Diagnosis, Finding
from headway.metrics.units import show, show_gap, show_range
from headway.views import words

_IN_FULL = 2  # findings; the rest get a line each unless everything is asked for
_SLICES = {"row": 2, "token": 3}  # for tokens: unseen words, a length and a type of span
_CLUSTERS = 2
_BLOCKS, _PLAIN = "█▒", "#-"


def render(diagnosis: Diagnosis, width: int = 80, verbose: bool = False, ascii_only: bool = False) -> Text:
    """Colour only repeats what the words say."""
    width = fitting(width)
    lines = [*wrapped(diagnosis.summary, width, style="bold"), Text()]
    lines += [*_ladder(diagnosis, width, _PLAIN if ascii_only else _BLOCKS)]
    lines += [*wrapped(words.other_scores(diagnosis), width, indent=2), Text()]
    for number, finding in enumerate(diagnosis.findings, 1):
        lines += _finding(diagnosis, finding, number, width, verbose)
    lines += _errors(diagnosis, width, verbose)
    remarks = [
        *([("People: ", diagnosis.human.summary)] if diagnosis.human else []),
        *(("To settle: " if not diagnosis.findings else "Still open: ", need.summary) for need in diagnosis.settle),
        *(("Caution: ", caution.summary) for caution in diagnosis.cautions),
        *(("Note: ", note) for note in diagnosis.notes),
    ]
    if verbose:
        remarks += [(f"Skipped {skip.check}: ", skip.reason) for skip in diagnosis.skipped]
    elif diagnosis.skipped:
        remarks.append(
            ("Skipped: ", f"{listing((s.check.replace('_', ' ') for s in diagnosis.skipped), 8)} (see --verbose).")
        )
    for label, text in [*remarks, ("Read as: ", words.reading(diagnosis))]:
        for line in wrapped(label + text, width, hanging=2):
            line.highlight_regex(f"^{label}", "yellow" if label == "Caution: " else "bold")
            lines.append(line)
    return Text("\n").join(lines)


def render_human_level(level: HumanLevel, width: int = 80) -> Text:
    width = fitting(width)
    lines = wrapped(level.summary, width, style="bold")
    for source, part in level.by_source.items():
        figure = f"{show(part.value, True)} ({show_range(part.low, part.high, True)})"
        lines += wrapped(f"{shorten(source)}: {figure}, for {part.who} on {part.n:,} items", width, indent=2)
    lines += [Text(), Text(f"The best of {counted(len(level.annotators), 'annotator')} (--json has all)", "dim")]
    for person in level.annotators[:10]:
        error = "not judged" if person.error is None else f"{show(person.error, True)} wrong of {person.judged:,}"
        lines += wrapped(f"{shorten(person.name)}: {error}", width, indent=2)
    return Text("\n").join(lines)


def _errors(diagnosis: Diagnosis, width: int, verbose: bool) -> list[Text]:
    """Unless everything is asked for, only what stands out."""
    rate, shown = diagnosis.is_rate, []
    for found in diagnosis.slices[: None if verbose else _SLICES[diagnosis.row_name]]:
        shown.append(f"{found.rule}{f' ({found.kind})' if found.kind else ''}: {words.figures(found, diagnosis)}.")
    for cluster in diagnosis.clusters[: None if verbose else _CLUSTERS]:
        examples = filter(
            None, (words.brief(one, cluster.column, 70) for one in cluster.examples[: 3 if verbose else 1])
        )
        such = f" For example: {quoted}." if (quoted := ", ".join(f'"{one}"' for one in examples)) else ""
        shown.append(f"{words.cluster_title(cluster)}: {words.figures(cluster, diagnosis)}.{such}")
    for confusion in diagnosis.confusions[: None if verbose else 1]:
        ceiling = show_gap(confusion.ceiling, rate)
        shown.append(f"{words.confused(confusion)}: {confusion.share:.0%} of mistakes, ceiling {ceiling}.")
    calibration, labels = diagnosis.calibration, diagnosis.label_errors
    if calibration and (verbose or calibration.state != "calibrated"):
        shown.append(calibration.summary)
    suspected = any(finding.suspected for finding in diagnosis.findings)
    if labels and (verbose or diagnosis.suspects is not None or (labels.worth_fixing and not suspected)):
        shown.append(labels.summary)
    lines = [Text(f"Where the errors are in {split_title(diagnosis.analysed or '')}", "bold")] if shown else []
    lines += [line for text in shown for line in wrapped(text, width, indent=2, hanging=2)]
    if verbose or diagnosis.human:
        lines += _two_by_three(diagnosis)
    return [*lines, Text()] if lines else []


def _two_by_three(diagnosis: Diagnosis) -> Iterator[Text]:
    if diagnosis.two_by_three:
        yield Text(f"{'':18}{'general':>10}{'target':>10}", "bold")
    for name, cells in words.two_by_three(diagnosis):
        yield Text(f"  {name:16}{cells[0] or '-':>10}{cells[1] or '-':>10}")


def fitting(width: int) -> int:
    return min(max(width, 60), 100)


def wrapped(text: str, width: int, indent: int = 0, hanging: int = 0, style: str = "") -> list[Text]:
    first, rest = " " * indent, " " * (indent + hanging)
    lines = textwrap.wrap(
        words.printable(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
    return [Text(line, style) for line in lines]


def _ladder(diagnosis: Diagnosis, width: int, marks: str) -> Iterator[Text]:
    steps = words.ladder(diagnosis)
    yield from wrapped(f"{words.direction(diagnosis)} ({marks[1]} is the 95% interval)", width, style="dim")
    name, value, interval, basis = (
        max(len(getattr(s, part)) for s in steps) for part in ("name", "value", "interval", "basis")
    )
    room = max(width - name - value - interval - basis - 10, 10)
    start = min(0.0, *(step.rung.low for step in steps))
    scale = room / ((max(step.rung.high for step in steps) - start) or 1)
    for step in steps:
        low, high = (round((end - start) * scale) for end in (step.rung.low, step.rung.high))
        bar = marks[0] * low + marks[1] * max(high - low, step.rung.low < step.rung.high)
        yield Text.assemble(
            f"  {step.name:{name}} {step.value:>{value}}  ",
            (f"{bar[:room]:{room}}", "red" if step.findings else "blue"),
            (f"  {step.interval:>{interval}}  {step.basis:>{basis}}", "dim"),
        )


def _finding(diagnosis: Diagnosis, finding: Finding, number: int, width: int, verbose: bool) -> Iterator[Text]:
    yield from wrapped(f"{number}. {words.title(finding)}: {words.cost(finding, diagnosis)}", width, style="bold")
    if verbose or number <= _IN_FULL:
        brief = 3 if number == 1 and len(diagnosis.findings) == 1 else 2 if number == 1 else 0
        yield from wrapped(finding.summary, width, indent=3)
        for evidence in finding.evidence if verbose else finding.evidence[:brief]:
            yield from wrapped(evidence, width, indent=3, hanging=2)
    for step in finding.next if verbose or number == 1 else finding.next[:1]:
        yield from wrapped(f"-> {step}", width, indent=3, hanging=3, style="green")
    yield Text()
