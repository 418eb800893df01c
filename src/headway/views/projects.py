"""A project's answers in the terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from headway.data.errors import counted, listing, shorten
from headway.data.splits import split_title
from headway.data.splitting.summary import SplitSummary
from headway.diagnosis.curves.run_curve import RunCurve
from headway.diagnosis.runs.comparison import Side
from headway.diagnosis.runs.results import Comparison, FinalCheck, Ranking, ReviewSummary, Standing
from headway.metrics.units import show, show_gap, show_range
from headway.views import words
from headway.views.terminal import fitting, wrapped

_CLASSES, _EXAMPLES = 12, 3


def paragraphs(texts: Iterable[str], width: int) -> Text:
    return Text("\n").join(line for text in texts for line in wrapped(text, fitting(width), hanging=2))


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[Text]:
    """The first row is the heading. The columns in `left` are aligned left, and the others right."""
    cells = [[words.printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, j: int) -> str:
        return set_cell_size(cell, widths[j]) if j in left else " " * (widths[j] - cell_len(cell)) + cell

    lines = ["  " + "  ".join(padded(cell, j) for j, cell in enumerate(row) if widths[j]) for row in cells]
    return [Text(line.rstrip(), "dim" if i == 0 else "") for i, line in enumerate(lines)]


def whole(lines: Iterable[Text], notes: Iterable[str], width: int) -> Text:
    remarks = [line for note in notes for line in wrapped(f"Note: {note}", fitting(width), hanging=2)]
    return Text("\n").join([*lines, *([Text(), *remarks] if remarks else [])])


def split(summary: SplitSummary, notes: Sequence[str], width: int) -> Text:
    lines = wrapped(summary.summary, fitting(width), style="bold")
    if summary.coverage:
        rarest = sorted(summary.coverage, key=lambda name: sum(summary.coverage[name].values()))[:_CLASSES]
        counts = [
            [shorten(name, 24), *(f"{n:,}" for n in row.values())]
            for name, row in summary.coverage.items()
            if name in rarest
        ]
        heading = "class" if len(rarest) == len(summary.coverage) else "rarest classes"
        lines += [Text(), *table([[heading, *map(split_title, summary.sizes)], *counts])]
    return whole([*lines, *([Text()] if summary.cautions else []), *_cautions(summary, width)], notes, width)


def _cautions(summary: SplitSummary, width: int) -> Iterator[Text]:
    for caution in summary.cautions:
        yield from wrapped(f"Caution: {caution}", fitting(width), hanging=2, style="yellow")


def with_preamble(about: Sequence[str], summary: SplitSummary | None, diagnosis: Text, width: int) -> Text:
    texts = [*about[:1], *([f"Split: {summary.summary}"] if summary else []), *about[1:]]
    lines = [paragraphs(texts, width), *(_cautions(summary, width) if summary else ()), Text()] if texts else []
    return Text("\n").join([*lines, diagnosis])


def ranking(result: Ranking, width: int, most: int | None) -> Text:
    def row(run: Standing) -> list[str]:
        scored = run.dev is not None and run.low is not None and run.high is not None
        score = [show(run.dev or 0, result.is_rate), show_range(run.low or 0, run.high or 0, result.is_rate)]
        return [str(run.rank or ""), shorten(run.name, 32), *(score if scored else ["", ""]), _remarks(run)]

    lines, groups = list[Text](), dict[str, list[Standing]]()
    for run in result.runs:
        groups.setdefault(run.dev_rows, []).append(run)
    for runs in groups.values():
        rows = counted(runs[0].n, f"{'' if runs[0].comparable else 'other '}dev {result.row_name}")
        title = f"{words.direction(result)}, on {rows}" if runs[0].comparable else f"Not ranked: scored on {rows}"
        lines += [*([Text()] if lines else []), *wrapped(title, fitting(width), style="bold")]
        lines += table([["", "run", "dev", "95% interval", ""], *map(row, runs[:most])], left=(1, 4))
        if most is not None and len(runs) > most:
            lines.append(Text(f"  and {len(runs) - most:,} more (--all shows them)", "dim"))
    notes = [*result.notes]
    if result.failed:
        notes.append(f"Tries that failed: {listing(one['name'] for one in result.failed)}. --json has the reasons.")
    if result.test_uses:
        notes.append(f"The test {result.row_name}s have been used {counted(result.test_uses, 'time')}.")
    return whole(lines, notes, width)


def _remarks(run: Standing) -> str:
    broken = [f"breaks {check.limit} ({check.value:.4g})" for check in run.limits if check.met is False]
    unknown = [f"unknown: {check.limit}" for check in run.limits if check.met is None]
    return "; ".join([*filter(None, [run.remark]), *broken, *unknown]) or ("" if run.has_model else "no model")


def comparison(result: Comparison, width: int) -> Text:
    width, rate = fitting(width), result.is_rate
    scores = [
        [shorten(name), show(score.value, rate), show_range(score.low, score.high, rate)]
        for name, score in zip((result.first, result.second), result.scores.values(), strict=True)
    ]
    lines = [*wrapped(result.summary, width, style="bold"), Text()]
    lines += table(
        [["on " + counted(result.n, f"dev {result.row_name}"), result.metric_title, "95% interval"], *scores]
    )
    for verb, side in (("wins", result.won), ("loses", result.lost)):
        lines += [Text(), *wrapped(f"{result.second} {verb} {counted(side.n, result.row_name)}", width, style="bold")]
        lines += [line for text in _side(result, side) for line in wrapped(text, width, indent=2, hanging=2)]
    knobs = [[name, *map(_knob, values)] for name, values in result.knobs.items()]
    heading = ["knob", shorten(result.first, 28), shorten(result.second, 28)]
    lines += [Text(), *(table([heading, *knobs], left=(0, 1, 2)) if knobs else [Text("No recorded knob differs.")])]
    return whole(lines, result.notes, width)


def _side(result: Comparison, side: Side) -> Iterator[str]:
    for found in side.slices:
        before, after = (show(loss, result.counts_errors) for loss in (found.first, found.second))
        what = "error" if result.counts_errors else "mean miss"
        yield f"{found.rule}: {what} {before}, then {after}, on {counted(found.size, result.row_name)}."
    for row in side.rows[:_EXAMPLES]:
        place = (
            f"id {row['id']}" if "id" in row else " ".join(f"{k} {v}" for k, v in row.items() if k in ("line", "row"))
        )
        place += f" ({_answer(row['word'])})" if "word" in row else ""
        label, first, second = (_answer(row[name]) for name in ("label", "first", "second"))
        yield f"{place}, labelled {label}: {first}, then {second}."


def _answer(value: Any) -> str:
    return show(value, False) if isinstance(value, float) else f'"{shorten(value, 24)}"'


def _knob(value: Any) -> str:
    if isinstance(value, list | dict):
        return shorten(listing(value, 2), 28)
    return "-" if value is None else shorten(f"{value:.4g}" if isinstance(value, float) else value, 28)


def final_check(result: FinalCheck, width: int) -> Text:
    width, rate = fitting(width), result.is_rate
    rows = [
        [name, show(rung.value, rate), show_range(rung.low, rung.high, rate), f"{rung.n:,}"]
        for name, rung in (("dev", result.dev), ("test", result.test))
        if rung is not None
    ]
    if result.picked_from > 1:
        rows.insert(
            1, [f"dev, allowing for a pick among {result.picked_from:,} runs", show(result.expected, rate), "", ""]
        )
    lines = [*wrapped(result.summary, width, style="bold"), Text()]
    lines += table([[shorten(result.run), result.metric_title, "95% interval", f"{result.row_name}s"], *rows])
    lines += [line for step in result.next for line in wrapped(f"-> {step}", width, hanging=3, style="green")]
    uses = [f"The test {result.row_name}s have been used {counted(result.uses, 'time')}."] if result.uses else []
    return whole(lines, [*uses, *result.notes], width)


def review(result: ReviewSummary, width: int) -> Text:
    width, rate = fitting(width), result.is_rate
    lines = wrapped(
        f"Reviewed {result.reviewed:,} of the {counted(result.errors, 'dev error')} of {result.run}.",
        width,
        style="bold",
    )
    tags = [
        [
            shorten(tag.tag),
            str(tag.n),
            f"{tag.share:.0%}",
            show_gap(tag.ceiling, rate),
            show_range(tag.low, tag.high, rate),
        ]
        for tag in result.tags
        if tag.n
    ]
    lines += table([["tag", f"{result.row_name}s", "share", "ceiling", "95% interval"], *tags]) if tags else []
    if (audit := result.audit) is not None:
        share = f"{show(audit.rate.value, True)} ({show_range(audit.rate.low, audit.rate.high, True)})"
        lines += wrapped(
            f"Audit: {share} of the {audit.split} labels are wrong, from {counted(audit.n, result.row_name)}.", width
        )
    if result.checked or result.corrections:
        lines += wrapped(f"Labels: {result.checked:,} checked, {result.corrections:,} corrected.", width)
    return whole(lines, result.notes, width)


def curve(result: RunCurve, width: int, ascii_only: bool) -> Text:
    width, rate = fitting(width), result.measure.is_rate
    later = [result.forecast(times) for times in (2, 10)] if result.can_tell else []
    points = [*result.points.items(), *((forecast.rows, forecast.score) for forecast in later)]
    start = min(0.0, *(score.low for _, score in points))
    scale, marks = (width - 52) / ((max(score.high for _, score in points) - start) or 1), "#-" if ascii_only else "█▒"
    rows = []
    for i, (size, score) in enumerate(points):
        own = (
            "forecast"
            if i >= len(result.on_train)
            else ""
            if (value := result.on_train[i]) is None
            else show(value, rate)
        )
        low, high = (round((end - start) * scale) for end in (score.low, score.high))
        rows.append(
            [
                f"{size:,}",
                own,
                show(score.value, rate),
                show_range(score.low, score.high, rate),
                marks[0] * low + marks[1] * max(high - low, 1),
            ]
        )
    heading = [f"{result.row_name}s", "train", "dev", "95% interval", ""]
    return whole(
        [*wrapped(result.summary, width, style="bold"), Text(), *table([heading, *rows], left=(4,))],
        result.notes,
        width,
    )
