"""A project's answers in the terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from headway.data.errors import counted, printable, shorten
from headway.data.splits import split_title
from headway.data.splitting.summary import SplitSummary
from headway.diagnosis.curves.run_curve import RunCurve
from headway.diagnosis.runs.results import Comparison, FinalCheck, Ranking, ReviewSummary
from headway.metrics.units import show, show_estimate, show_gap, show_range
from headway.views import run_words
from headway.views.terminal import bars, fitting, wrapped

_CLASSES = 12


def paragraphs(texts: Iterable[str], width: int) -> Text:
    return Text("\n").join(line for text in texts for line in wrapped(text, fitting(width), hanging=2))


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[Text]:
    """The first row is the heading. The columns in `left` are aligned left, and the others right."""
    cells = [[printable(cell) for cell in row] for row in rows]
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
    lines = list[Text]()
    for title, cells, more in run_words.standings(result, most):
        lines += [*([Text()] if lines else []), *wrapped(title, fitting(width), style="bold")]
        lines += [*table(cells, left=(1, 4)), *wrapped(more, fitting(width), indent=2, style="dim")]
    return whole(lines, run_words.ranking_notes(result), width)


def comparison(result: Comparison, width: int) -> Text:
    width = fitting(width)
    lines = [*wrapped(result.summary, width, style="bold"), Text(), *table(run_words.scores(result))]
    for title, texts in run_words.sides(result):
        lines += [Text(), *wrapped(title, width, style="bold")]
        lines += [line for text in texts for line in wrapped(text, width, indent=2, hanging=2)]
    knobs = table(run_words.knobs(result), left=(0, 1, 2)) if result.knobs else [Text(run_words.NO_KNOBS)]
    return whole([*lines, Text(), *knobs], result.notes, width)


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
        share = show_estimate(audit.rate, True)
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
    drawn = bars([(score.low, score.high) for _, score in points], width - 52, ascii_only)
    on_train = ["" if value is None else show(value, rate) for value in result.on_train] + ["forecast"] * len(later)
    rows = [
        [f"{size:,}", own, show(score.value, rate), show_range(score.low, score.high, rate), bar]
        for (size, score), own, bar in zip(points, on_train, drawn, strict=True)
    ]
    heading = [f"{result.row_name}s", "train", "dev", "95% interval", ""]
    return whole(
        [*wrapped(result.summary, width, style="bold"), Text(), *table([heading, *rows], left=(4,))],
        result.notes,
        width,
    )
