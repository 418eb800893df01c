import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from headway.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"```python\n(import .*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    )
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs_and_shows_something(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[#)]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_shows_the_demos_verdict(tmp_path):
    shown = CliRunner().invoke(main, ["demo", str(tmp_path), "--budget", "1"]).stdout
    verdict = re.search(r"^(.* holds this model back most):", shown, re.MULTILINE)[1]
    assert verdict in PAGES[0].read_text(encoding="utf-8")
