"""The wording about runs, for the terminal and Markdown alike. A table's first row heads it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from headway.data.errors import counted, listing, shorten
from headway.diagnosis.runs.comparison import Side
from headway.diagnosis.runs.results import Comparison, Export, Ranking, Standing
from headway.metrics.units import show, show_range
from headway.views import words

NO_KNOBS = "No recorded knob differs."
_EXAMPLES = 3
_UNSAVED = "(no model)"


def standings(result: Ranking, most: int | None) -> Iterator[tuple[str, list[list[str]], str]]:
    """For each set of dev rows that runs were scored on: a title, a table, and what the table leaves out."""

    def row(run: Standing) -> list[str]:
        scored = run.dev is not None and run.low is not None and run.high is not None
        score = [show(run.dev or 0, result.is_rate), show_range(run.low or 0, run.high or 0, result.is_rate)]
        return [str(run.rank or ""), shorten(run.name, 32), *(score if scored else ["", ""]), _remarks(run)]

    groups = dict[str, list[Standing]]()
    for run in result.runs:
        groups.setdefault(run.dev_rows, []).append(run)
    for runs in groups.values():
        rows = counted(runs[0].n, f"{'' if runs[0].comparable else 'other '}dev {result.row_name}")
        title = f"{words.direction(result)}, on {rows}" if runs[0].comparable else f"Not ranked: scored on {rows}"
        more = len(runs) - len(runs[:most])
        cells = [["", "run", "dev", "95% interval", ""], *map(row, runs[:most])]
        yield title, cells, f"and {more:,} more (--all shows them)" if more else ""


def ranking_notes(result: Ranking) -> list[str]:
    notes = [*result.notes]
    if any(run.recipe and not run.has_model for run in result.runs):
        notes.append("Only a try that was kept has its model saved. headway fit --run NAME trains another again.")
    reasons = dict[str, list[str]]()
    for one in result.failed:
        reasons.setdefault(one["reason"], []).append(one["name"])
    notes += [f"No score for {listing(names)}: {shorten(why, 200)}" for why, names in list(reasons.items())[:_EXAMPLES]]
    if len(reasons) > _EXAMPLES:
        notes.append("More tries have no score. --json has the reasons.")
    if result.test_uses:
        notes.append(f"The test {result.row_name}s have been used {counted(result.test_uses, 'time')}.")
    return notes


def scores(result: Comparison) -> list[list[str]]:
    rows = [
        [shorten(name), show(score.value, result.is_rate), show_range(score.low, score.high, result.is_rate)]
        for name, score in zip((result.first, result.second), result.scores.values(), strict=True)
    ]
    return [["on " + counted(result.n, f"dev {result.row_name}"), result.metric_title, "95% interval"], *rows]


def sides(result: Comparison) -> Iterator[tuple[str, list[str]]]:
    """What the second run wins, then what it loses: each a title and its sentences."""
    for verb, side in (("wins", result.won), ("loses", result.lost)):
        yield f"{result.second} {verb} {counted(side.n, result.row_name)}", list(_side(result, side))


def knobs(result: Comparison) -> list[list[str]]:
    rows = [[name, *map(_knob, values)] for name, values in result.knobs.items()]
    return [["knob", shorten(result.first, 28), shorten(result.second, 28)], *rows]


def export(result: Export) -> Iterator[str]:
    states = ", ".join(f"{count:,} {state}" for state, count in Counter(run.state for run in result.runs).items())
    yield f'{counted(len(result.runs), "run")} in the experiment "{result.experiment}" at {result.uri}: {states}.'
    if bare := sum(not run.has_diagnosis for run in result.runs):
        yield f"No diagnosis was made for {words.tries(bare)} of improve. Name a run to export its diagnosis too."
    yield from (f"Note: {note}" for note in result.notes)


def _remarks(run: Standing) -> str:
    broken = [f"breaks {check.limit} ({check.value:.4g})" for check in run.limits if check.met is False]
    unknown = [f"unknown: {check.limit}" for check in run.limits if check.met is None]
    if remarks := [*filter(None, [run.remark]), *broken, *unknown]:
        return "; ".join(remarks)
    what = shorten(run.tried or run.chosen.get("model") or "added", 38)
    return what if run.has_model else f"{what} {_UNSAVED}"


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
