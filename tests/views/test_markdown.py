import re

import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from headway import Project, diagnose
from headway.cli.main import main
from headway.data.errors import printable
from headway.views.markdown import _section, _table
from tests.builders import by_oracle, graded, in_dev, ladder, world

PIECES = [
    *"\\`*_~[]()<>|#@$&!%:/.-+=\"' \n\x1b",
    *["a", "12", "é", "www", "com", "http", "GH-", "amp;", "img", "``"],
]
HOSTILE = ["a|b\\|`c``", "<img src=x>", "![a](//b)", "@team #12", "**a** _b_", "www.a.io", "$x$ :+1:", "&lt;\x1b[2J"]
# What GitHub finds in the text that is left after parsing, outside code.
FOUND_LATER = re.compile(r"@\w|#\d|://|www\.|:[\w+]+:|\$|GH-\d")


def parsed(page):
    """Return the blocks of a page, and the text of each. Nothing may be in them but text and code."""
    tokens, texts = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(page), []
    for token in tokens:
        if token.type == "inline":
            assert {child.type for child in token.children} <= {"text", "code_inline"}
            assert not any(FOUND_LATER.search(child.content) for child in token.children if child.type == "text")
            texts.append("".join(child.content for child in token.children))
    return [token.tag for token in tokens if token.nesting >= 0 and token.type != "inline"], texts


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join).filter(str.strip))
@example("1. a")
@example("- - -")
@example("> a")
@example("a < b <i > c")
@example(":a:")
def test_any_text_reads_back_as_it_was_in_every_place(text):
    shown = printable(text).strip()
    assert parsed(_section(text, [text], text)) == (["h4", "p", "ul", "li", "p"], [shown] * 3)
    assert parsed(_table([[text, "b"], ["c", text]], left=(0,)))[1] == [shown, "b", "c", shown]


def test_the_summary_has_the_verdict_the_ladder_and_what_to_do():
    diagnosis = diagnose(ladder(n=2000, train=8, dev=12), human="1%")
    blocks, texts = parsed(diagnosis.to_markdown())
    assert (blocks[0], texts[0], blocks.count("tr")) == ("h3", diagnosis.summary, 4)
    assert [texts[texts.index(rung) + 1] for rung in ("floor", "train", "dev")] == ["1.0%", "8.0%", "12.0%"]
    assert all(f"Next: {step}" in texts for finding in diagnosis.findings for step in finding.next)


def test_columns_and_classes_stay_text():
    table = by_oracle(in_dev(world(n=600), x0=pl.col("x0") + 2)).rename({"x0": HOSTILE[0], "x1": HOSTILE[1]})
    table = table.with_columns(pl.col("label").replace_strict({0: HOSTILE[2], 1: HOSTILE[3]}))
    text = " ".join(parsed(diagnose(table).to_markdown(verbose=True))[1])
    assert all(name in text for name in HOSTILE[:4])


def test_the_names_of_runs_stay_text(tmp_path):
    project, names = Project(tmp_path), [printable(name) for name in HOSTILE]
    for number, name in enumerate(names):
        diagnosis = project.add(graded(range(10 + 10 * number), rows=200), name)
    assert f"Run: {names[-1]}." in parsed(diagnosis.to_markdown())[1][1]
    assert parsed(project.runs().to_markdown())[1][7::5][: len(names)] == names
    assert "and 6 more (--all shows them)" in parsed(project.runs().to_markdown(most=2))[1]
    comparison = project.compare(names[3], names[0])
    assert {comparison.summary, f"{names[0]} wins 30 rows"} <= set(parsed(comparison.to_markdown())[1])
    for line, result in ((["runs"], project.runs()), (["compare", names[3], names[0]], comparison)):
        assert CliRunner().invoke(main, [*line, "-C", tmp_path, "--markdown"]).stdout == result.to_markdown()


@pytest.mark.parametrize(("extra", "status"), [("--fail-on=undetermined", 1), ("--report=r.html", 0), ("--json", 2)])
def test_the_command_prints_the_summary_and_nothing_else(tmp_path, monkeypatch, extra, status):
    monkeypatch.chdir(tmp_path)
    ladder(n=2000, train=8, dev=12).write_csv("p.csv")
    done = CliRunner().invoke(main, ["diagnose", "p.csv", "--markdown", extra])
    assert (done.exit_code, done.stdout) == (status, "" if status == 2 else diagnose("p.csv").to_markdown())
