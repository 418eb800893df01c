"""A diagnosis on one screen."""

import textwrap
from collections.abc import Iterator

from rich.text import Text

from headway.data.errors import listing
from headway.diagnosis.result import Diagnosis, Finding
from headway.views import words

_IN_FULL = 2  # findings; the rest get a line each unless everything is asked for
_BLOCKS, _PLAIN = "█▒", "#-"


def render(diagnosis: Diagnosis, width: int = 80, verbose: bool = False, ascii_only: bool = False) -> Text:
    """Colour only repeats what the words say."""
    width = min(max(width, 60), 100)
    lines = [*_wrapped(diagnosis.summary, width, style="bold"), Text()]
    lines += [*_ladder(diagnosis, width, _PLAIN if ascii_only else _BLOCKS), Text()]
    for number, finding in enumerate(diagnosis.findings, 1):
        lines += _finding(diagnosis, finding, number, width, verbose)
    remarks = [
        *(("To settle: " if not diagnosis.findings else "Still open: ", need.summary) for need in diagnosis.settle),
        *(("Caution: ", caution.summary) for caution in diagnosis.cautions),
        *(("Note: ", note) for note in diagnosis.notes),
    ]
    if verbose:
        remarks += [(f"Skipped {skip.check}: ", skip.reason) for skip in diagnosis.skipped]
    elif diagnosis.skipped:
        remarks.append(
            (
                "Skipped: ",
                f"{listing((s.check.replace('_', ' ') for s in diagnosis.skipped), 8)} (see --verbose).",
            )
        )
    for label, text in [*remarks, ("Read as: ", words.reading(diagnosis))]:
        for line in _wrapped(label + text, width, hanging=2):
            line.highlight_regex(f"^{label}", "yellow" if label == "Caution: " else "bold")
            lines.append(line)
    return Text("\n").join(lines)


def _wrapped(text: str, width: int, indent: int = 0, hanging: int = 0, style: str = "") -> list[Text]:
    first, rest = " " * indent, " " * (indent + hanging)
    wrapped = textwrap.wrap(
        words.printable(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
    return [Text(line, style) for line in wrapped]


def _ladder(diagnosis: Diagnosis, width: int, marks: str) -> Iterator[Text]:
    steps = words.ladder(diagnosis)
    yield from _wrapped(f"{words.direction(diagnosis)} ({marks[1]} is the 95% interval)", width, style="dim")
    name, value, interval, basis = (
        max(len(getattr(s, part)) for s in steps) for part in ("name", "value", "interval", "basis")
    )
    room = max(width - name - value - interval - basis - 10, 10)
    start = min(0.0, *(step.rung.low for step in steps))
    scale = room / ((max(step.rung.high for step in steps) - start) or 1)
    for step in steps:
        low, high = (round((end - start) * scale) for end in (step.rung.low, step.rung.high))
        bar = marks[0] * low + marks[1] * max(high - low, bool(step.interval))
        yield Text.assemble(
            f"  {step.name:{name}} {step.value:>{value}}  ",
            (f"{bar[:room]:{room}}", "red" if step.findings else "blue"),
            (f"  {step.interval:>{interval}}  {step.basis:>{basis}}", "dim"),
        )


def _finding(diagnosis: Diagnosis, finding: Finding, number: int, width: int, verbose: bool) -> Iterator[Text]:
    yield from _wrapped(f"{number}. {words.title(finding)}: {words.cost(finding, diagnosis)}", width, style="bold")
    if verbose or number <= _IN_FULL:
        brief = 3 if number == 1 and len(diagnosis.findings) == 1 else 2 if number == 1 else 0
        yield from _wrapped(finding.summary, width, indent=3)
        for evidence in finding.evidence if verbose else finding.evidence[:brief]:
            yield from _wrapped(evidence, width, indent=3, hanging=2)
    for step in finding.next if verbose or number == 1 else finding.next[:1]:
        yield from _wrapped(f"-> {step}", width, indent=3, hanging=3, style="green")
    yield Text()
