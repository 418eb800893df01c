"""Results as GitHub's Markdown, for a pull request."""

import re
from collections.abc import Iterable, Sequence

from headway.data.errors import printable
from headway.data.splits import split_title
from headway.diagnosis.result import Diagnosis, Finding
from headway.diagnosis.runs.results import Comparison, Ranking
from headway.views import run_words, words

# A word, without the punctuation of the sentence around it.
_WORD = re.compile(r"""(?<!\S)([("]*)(\S+?)([)",.:;]*)(?!\S)""")
# Markup, and what a forge makes a mention, a link, an emoji or a formula of.
_ACTIVE = re.compile(r"[\\`*_~\[\]|#@$&^]|<(?!=?$)|[!%]\w|:\S|\.[^\W\d]\w|(?i:www\.|gh-\d)|//|--")
# At the start of a line: a quotation, a list, a rule, or one of GitLab's commands.
_OPENING = re.compile(r"[>/]|[-+=]+$|\d+[.)]$")


def literal(text: str) -> str:
    """Put each word that could act in a code span. A backslash would not do: forges find mentions after parsing."""

    def quoted(match: re.Match[str]) -> str:
        before, word, after = match.groups()
        if not (_ACTIVE.search(match[0].rstrip(')",.:;')) or (match.start() == 0 and _OPENING.match(match[0]))):
            return match[0]
        fence = "`" * (1 + max(map(len, re.findall("`+", word)), default=0))
        gap = " " * (len(fence) > 1)
        return f"{before}{fence}{gap}{word}{gap}{fence}{after}"

    return _WORD.sub(quoted, printable(text).strip())


def diagnosis(result: Diagnosis, verbose: bool, about: Sequence[str] = ()) -> str:
    ladder = [[step.name, step.value, step.interval, step.basis] for step in words.ladder(result)]
    errors = words.standing_out(result, verbose)
    return _page(
        f"### {literal(result.summary)}",
        literal(" ".join(about)),
        _table([["", words.direction(result), "95% interval", "from"], *ladder], left=(0, 3)),
        literal(words.other_scores(result)),
        *(_finding(result, finding, number, verbose) for number, finding in enumerate(result.findings, 1)),
        _section(f"Where the errors are in {split_title(result.analysed or '')}", errors) if errors else "",
        _section("Remarks", (label + text for label, text in words.remarks(result, verbose))),
    )


def _finding(result: Diagnosis, finding: Finding, number: int, verbose: bool) -> str:
    return _section(
        f"Finding {number}. {words.title(finding)}: {words.cost(finding, result)}",
        (f"Next: {step}" for step in finding.next),
        " ".join([finding.summary, *finding.evidence[: None if verbose else 3]]),
    )


def ranking(result: Ranking, most: int | None) -> str:
    blocks = []
    for title, cells, more in run_words.standings(result, most):
        blocks += [f"### {literal(title)}", _table(cells, left=(1, 4)), literal(more)]
    return _page(*blocks, _notes(run_words.ranking_notes(result)))


def comparison(result: Comparison) -> str:
    return _page(
        f"### {literal(result.summary)}",
        _table(run_words.scores(result), left=(0,)),
        *(_section(title, texts) for title, texts in run_words.sides(result)),
        _table(run_words.knobs(result), left=(0, 1, 2)) if result.knobs else run_words.NO_KNOBS,
        _notes(result.notes),
    )


def _table(rows: Sequence[Sequence[str]], left: Sequence[int]) -> str:
    heading, *body = ([literal(cell).replace("|", r"\|") for cell in row] for row in rows)
    rule = ["---" if column in left else "--:" for column in range(len(heading))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, rule, *body))


def _section(title: str, items: Iterable[str], text: str = "") -> str:
    return _page(f"#### {literal(title)}", literal(text), "\n".join(f"- {literal(item)}" for item in items)).rstrip()


def _notes(notes: Sequence[str]) -> str:
    return _section("Notes", notes) if notes else ""


def _page(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"
