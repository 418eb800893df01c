from html.parser import HTMLParser

import polars as pl
import pytest

from headway import diagnose
from headway.views import terminal
from tests.builders import by_oracle, in_dev, ladder, world

HOSTILE = "<script>alert(1)</script>[red]$x^$\x1b[2J"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def hostile():
    table = by_oracle(in_dev(world(n=600), x0=pl.col("x0") + 2)).rename({"x0": HOSTILE[:25], "x1": HOSTILE[25:]})
    return diagnose(table.with_columns(pl.col("label").replace_strict({0: "no", 1: HOSTILE})))


def test_the_report_is_one_offline_page_with_the_verdict_and_the_chart(hostile):
    page = Page(hostile.to_html())
    assert {"html", "svg", "h1"} <= page.tags
    assert all(link.startswith("#") for link in page.links)
    assert hostile.summary in page.text
    assert all(step in page.text for step in hostile.findings[0].next)


def test_users_text_stays_text(hostile):
    for html in (hostile.to_html(), hostile._repr_html_()):
        assert "script" not in Page(html).tags
        assert "<script>alert(1)</script>[red]$x^$" in Page(html).text
    assert "\x1b" not in repr(hostile)
    assert "[red]" in repr(hostile)


def test_the_notebook_form_is_a_fragment(hostile):
    assert not {"html", "body"} & Page(hostile._repr_html_()).tags


def test_the_same_diagnosis_gives_the_same_page(hostile):
    assert hostile.to_html() == hostile.to_html()


def test_the_terminal_view_fits_one_screen_and_draws_to_scale():
    diagnosis = diagnose(ladder(train=10, train_dev=11, dev=20, test=20), human=0.05)
    lines = terminal.render(diagnosis, ascii_only=True).plain.splitlines()
    assert max(map(len, lines)) <= 80
    assert len(lines) <= 30
    bars = {line.split()[0]: line.count("#") for line in lines if "#" in line}
    assert bars["dev"] == pytest.approx(2 * bars["train"], abs=2)
    assert bars["train"] == pytest.approx(2 * bars["floor"], abs=2)


@pytest.mark.parametrize("metric", ["r2", "rmse"])
def test_negative_and_huge_scores_can_be_drawn(metric):
    diagnosis = diagnose(
        pl.DataFrame({"label": [1.5, 2.5, 3.5, 9.5], "prediction": [-4e12, 2, 7e11, 1]}), metric=metric
    )
    assert max(map(len, repr(diagnosis).splitlines())) <= 80
    assert "svg" in Page(diagnosis.to_html()).tags
