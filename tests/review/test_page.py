import http.client
import json
import shutil
from urllib.parse import urlsplit

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from headway import Project
from tests.builders import customers, graded, stories, write_conll

MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


@pytest.fixture(scope="module")
def browser():
    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed)


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    project.add(graded(range(200), rows=2000, test_wrong=range(9), remark=[MARKUP]), "run")
    return project


@pytest.fixture
def page(browser):
    page, complaints = browser.new_page(), []
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda message: "Content Security" in message.text and complaints.append(message.text))
    yield page
    page.close()
    assert not complaints


def opened(page, review):
    page.goto(review.serve())
    expect(page.locator("#position")).to_contain_text("Row")


def test_errors_are_tagged_from_the_keyboard_faster_than_the_server_answers(project, page):
    with project.review() as review:
        opened(page, review)
        page.keyboard.type("tblurry\n\n1\n\ntdark and cold\n1nlook again\n\n")
        expect(page.locator("#position")).to_contain_text("Row 5 of 100")
        expect(page.locator("#tags tbody tr").first).to_contain_text("blurry375%7.5 points")
        expect(page.locator("#tags tbody tr").last).to_contain_text("dark and cold125%2.5 points")
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#note")).to_have_value("look again")
        page.keyboard.type("uu")
        expect(page.locator("#tags tbody tr").first).to_contain_text("blurry250%")
        expect(page.locator("#note")).to_have_value("")
    with project.review() as review:
        opened(page, review)
        expect(page.locator("#position")).to_contain_text("Row 5 of 100")
        assert [(tag.tag, tag.n) for tag in review.summary().tags] == [("blurry", 2), ("dark and cold", 1)]


def test_users_text_stays_text(project, page):
    with project.review() as review:
        opened(page, review)
        page.keyboard.type(f"t{MARKUP}\n")
        expect(page.locator("#tags")).to_contain_text(MARKUP)
        expect(page.locator("#fields")).to_contain_text(MARKUP)
        assert page.locator("img, b").count() == 0 and page.title() == "Headway review"


def test_labels_are_audited_and_corrected_without_predictions(project, page):
    answers = []
    with project.review() as review:
        opened(page, review)
        page.on("response", lambda response: answers.append(response))
        page.keyboard.type("a\n\n\n")
        expect(page.locator("#summary")).to_contain_text("0 of 3 rows so far")
        page.keyboard.type("c" + "1" * 12)
        expect(page.locator("#position")).to_contain_text("Row 13 of 100")
        page.keyboard.type("tneither\n")
        expect(page.locator("#problem")).to_contain_text('"neither" is not a class')
        rows = [answer.json()["row"] for answer in answers if answer.ok]
        assert max(row["id"] for row in rows) > 2000
        assert {name for row in rows for name in row} == {"id", "fields", "more", "label", "done", "answer"}
        assert review.summary().corrections == sum(row["label"] == "1" for row in rows[4:16]) > 0
    page.keyboard.type("1")
    expect(page.locator("#problem")).to_contain_text("was not saved")


def test_several_labels_are_switched_and_then_confirmed(tmp_path, page):
    table = customers(300).select("usage", label_a=pl.lit(1) * (pl.col("usage") > -9), label_b=pl.col("usage") > 9)
    project = Project(tmp_path)
    project.fit(table, model="constant")
    with project.review() as review:
        page.goto(review.serve())
        expect(page.locator("#position")).to_contain_text("This queue is empty")
        page.keyboard.type("c12\n")
        expect(page.locator("#summary")).to_contain_text("1 label corrected")
    assert project.split().table.filter(label_a=0)["label_b"].to_list() == [1]


def test_only_the_launched_address_is_let_in(project):
    with project.review() as review:
        url = urlsplit(review.serve())
        token, row = {"X-Token": url.query.removeprefix("token=")}, review._desk.queues["errors"][0]

        def ask(path, headers, body=None):
            connection = http.client.HTTPConnection(url.hostname, url.port)
            connection.request("POST" if body else "GET", path, body, {"Content-Type": "application/json"} | headers)
            with connection.getresponse() as response:
                connection.close()
                return response.status, response.headers

        tag = json.dumps({"action": "tag", "value": "x"})
        assert url.hostname == "127.0.0.1"
        for wrong in (
            {},
            {"X-Token": "guess"},
            token | {"Host": "other.test"},
            token | {"Origin": "http://other.test"},
        ):
            for path, body in (("/", None), ("/review.js", None), ("/api/errors", None), (f"/api/errors/{row}", tag)):
                assert ask(path, wrong, body)[0] == 403
        assert review.summary().tags == ()
        for path in ("/../headway.toml", "/static/review.js", "/api/errors/..%2Fproject.sqlite", "/api/test"):
            assert ask(path, token)[0] == 404
        assert ask("/api/errors/2001", token, tag)[0] == ask(f"/api/errors/{row}", token, "[1]")[0] == 400
        status, headers = ask(f"/api/errors/{row}", token, tag)
        assert status == 200 and "default-src 'none'; script-src 'self';" in headers["Content-Security-Policy"]


def test_a_token_is_shown_in_its_sentence_with_the_spans_marked(tmp_path, page):
    text = [(words, tags, tags) for words, tags in stories(30)]
    words = ["Ann", "Lee", "saw", MARKUP, "in", "Rome"]
    text.append((words, ["B-PER", "I-PER", "O", "O", "O", "B-LOC"], ["B-PER", "O", "O", "O", "O", "B-LOC"]))
    project = Project(tmp_path)
    project.add(write_conll(tmp_path / "theirs.conll", text))
    with project.review() as review:
        opened(page, review)
        expect(page.locator("#sentence .label mark")).to_have_text(["Ann LeePER", "RomeLOC"])
        expect(page.locator("#sentence .odd")).to_have_text(["Ann LeePER", "AnnPER"])
        expect(page.locator("#sentence .own")).to_have_text(["Lee", "Lee"])
        expect(page.locator("#sentence .prediction")).to_contain_text(MARKUP)
        assert page.locator("#sentence img").count() == 0

        page.keyboard.press("c")  # a sentence is corrected from its start, with no prediction in sight
        expect(page.locator("#sentence h3")).to_have_text(["Label"])
        expect(page.locator("#sentence bdi").first).to_have_class("own")
        page.keyboard.type("tI-LOC\n")
        expect(page.locator("#sentence bdi").nth(1)).to_have_class("own")
        expect(page.locator("#sentence p > :first-child small")).to_have_text("LOC")
