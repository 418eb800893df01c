"""A diagnosis on one screen."""

import textwrap
from collections.abc import Iterator, Sequence

from rich.text import Text

from headway.data.errors import counted, printable, shorten
from headway.data.splits import split_title
from headway.diagnosis.humans.level import HumanLevel
from headway.diagnosis.result import Diagnosis, Finding
from headway.metrics.units import show, show_range
from headway.views import words

_IN_FULL = 2  # findings; the rest get a line each unless everything is asked for
_MARKS = {False: "█▒", True: "#-"}  # for a bar and its interval, by whether they must be ASCII


def render(diagnosis: Diagnosis, width: int = 80, verbose: bool = False, ascii_only: bool = False) -> Text:
    """Colour only repeats what the words say."""
    width = fitting(width)
    lines = [*wrapped(diagnosis.summary, width, style="bold"), Text()]
    lines += [*_ladder(diagnosis, width, ascii_only)]
    lines += [*wrapped(words.other_scores(diagnosis), width, indent=2), Text()]
    for number, finding in enumerate(diagnosis.findings, 1):
        lines += _finding(diagnosis, finding, number, width, verbose)
    lines += _errors(diagnosis, width, verbose)
    for label, text in words.remarks(diagnosis, verbose):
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
    shown = words.standing_out(diagnosis, verbose)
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
    lines = textwrap.wrap(printable(text), width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)
    return [Text(line, style) for line in lines]


def bars(intervals: Sequence[tuple[float, float]], room: int, ascii_only: bool) -> list[str]:
    """Draw each to one scale: solid up to its low end, and shaded from there to its high end."""
    start, (solid, shaded) = min(0.0, *(low for low, _ in intervals)), tuple(_MARKS[ascii_only])
    scale, drawn = room / ((max(high for _, high in intervals) - start) or 1), []
    for low, high in intervals:
        first, last = round((low - start) * scale), round((high - start) * scale)
        drawn.append((solid * first + shaded * max(last - first, low < high))[:room])
    return drawn


def _ladder(diagnosis: Diagnosis, width: int, ascii_only: bool) -> Iterator[Text]:
    steps = words.ladder(diagnosis)
    yield from wrapped(
        f"{words.direction(diagnosis)} ({_MARKS[ascii_only][1]} is the 95% interval)", width, style="dim"
    )
    name, value, interval, basis = (
        max(len(getattr(s, part)) for s in steps) for part in ("name", "value", "interval", "basis")
    )
    room = max(width - name - value - interval - basis - 10, 10)
    for step, bar in zip(steps, bars([(s.rung.low, s.rung.high) for s in steps], room, ascii_only), strict=True):
        yield Text.assemble(
            f"  {step.name:{name}} {step.value:>{value}}  ",
            (f"{bar:{room}}", "red" if step.findings else "blue"),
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
