import io
import re
import shutil

import numpy as np
import polars as pl
import pytest
from PIL import Image
from playwright.sync_api import expect

import headway
from headway.data.media import media_cell
from headway.review.server import make_app
from headway.views.media import SECONDS, THUMBNAIL, encoded
from tests.albums import album, answered, clip, photo, saved, written
from tests.review.test_page import browser, opened, page  # noqa: F401 - fixtures

MARKUP = "<b onclick='x'>&amp;.png"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def with_wrong(table, files):
    """The last dev rows are the only errors, and have these files."""
    rows = np.arange(len(table) - len(files), len(table))
    table = table.with_columns(table["input"].clone().scatter(rows, files))
    return answered(table, np.isin(np.arange(len(table)), rows))


@pytest.fixture
def strays(folder):
    """Errors whose files lie inside the folder, outside it in three ways, and inside but broken."""
    rng = np.random.default_rng(1)
    for name in ("up.png", "whole.png", "linked.png"):
        saved(photo(0, rng), folder.parent / name)
    (folder / "link.png").symlink_to(folder.parent / "linked.png")
    (folder / "broken.png").write_text("<script>alert(1)</script>")
    inside = [saved(photo(0, rng), folder / MARKUP), saved(photo(1, rng).resize((2000, 1000)), folder / "large.tiff")]
    files = [*inside, "../up.png", str(folder.parent / "whole.png"), "link.png", "broken.png"]
    return written(with_wrong(album(folder, rows=60), files), folder)


def added(table, tmp_path):
    project = headway.Project(tmp_path)
    project.add(table, "run")
    return project


def test_the_report_is_one_file_that_shows_only_what_is_under_the_datas_folder(strays, folder, tmp_path, page):  # noqa: F811
    headway.diagnose(strays).save_report(tmp_path / "report.html")
    shutil.rmtree(folder)
    page.goto((tmp_path / "report.html").as_uri())
    widths = dict(page.eval_on_selector_all("img", "all => all.map(one => [one.alt, one.naturalWidth])"))
    assert widths == {MARKUP: 48, "large.tiff": THUMBNAIL} and page.locator("b, script").count() == 0
    for name in ("up.png", "whole.png", "link.png", "broken.png"):
        expect(page.locator(".card", has_text=name)).to_contain_text("not shown")


@pytest.mark.parametrize(("size", "shown"), [((3000, 2), (THUMBNAIL, 1)), ((2, 3000), (1, THUMBNAIL))])
def test_a_thin_strip_has_a_thumbnail(folder, size, shown):
    Image.new("RGB", size).save(folder / "strip.png")
    assert Image.open(io.BytesIO(encoded(media_cell(folder / "strip.png", True), small=True).content)).size == shown


def test_the_report_plays_the_beginning_of_a_clip(folder, tmp_path, page):  # noqa: F811
    long = saved(np.tile(clip(0, np.random.default_rng(0)), 100), folder / "long.flac")
    headway.diagnose(written(with_wrong(album(folder, clip, 30), [long]), folder)).save_report(tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    played = page.eval_on_selector("audio", "async one => { one.muted = true; await one.play(); return one.duration; }")
    assert played == pytest.approx(SECONDS, abs=0.2) and (tmp_path / "report.html").stat().st_size < 150_000
    expect(page.locator(".card")).to_contain_text("long.flac (its beginning)")


def test_the_page_shows_only_what_is_under_the_datas_folder(strays, tmp_path, page):  # noqa: F811
    widths = {}
    with added(strays, tmp_path).review() as review:
        opened(page, review)
        for position in range(1, 7):
            expect(page.locator("#position")).to_contain_text(f"Row {position} of 6")
            page.wait_for_load_state("networkidle")
            name = page.locator("#fields dd").first.inner_text()
            if name in (MARKUP, "large.tiff"):
                widths[name] = page.eval_on_selector("img", "async one => (await one.decode(), one.naturalWidth)")
            else:
                expect(page.locator("#media")).to_contain_text("cannot be read" if "broken" in name else "outside")
            page.keyboard.press("Enter")
        review.export(tmp_path / "tags.csv")
    assert widths == {MARKUP: 48, "large.tiff": 1000}
    assert {"../up.png", "large.tiff"} <= set(pl.read_csv(tmp_path / "tags.csv")["input"])


def test_a_clip_plays_by_itself_and_again_on_a_key(folder, tmp_path, page):  # noqa: F811
    with added(written(answered(album(folder, clip, 30), 1), folder), tmp_path).review() as review:
        opened(page, review)
        page.keyboard.press("Enter")
        expect(page.locator("#position")).to_contain_text("Row 2")
        expect(page.locator("audio")).to_have_js_property("ended", True)
        expect(page.locator("audio")).to_have_js_property("duration", 3800 / 8000)
        page.eval_on_selector("audio", "one => { one.onplay = () => { one.dataset.again = 'yes'; }; }")
        page.keyboard.press("p")
        expect(page.locator("audio")).to_have_attribute("data-again", "yes")


def test_a_folder_for_each_class_is_reviewed_and_its_near_copies_are_called_out(folder, tmp_path, page):  # noqa: F811
    rng = np.random.default_rng(0)
    for number in range(40):
        (place := folder / "ab"[number % 2]).mkdir(exist_ok=True)
        saved(image := photo(0, rng), place / f"{number}.png")
        saved(image.resize((40, 40)), place / f"{number}.jpg")
    project = headway.Project(tmp_path)
    diagnosis = project.fit(folder, backbone="none")
    assert "copies_in_folds" in [caution.kind for caution in diagnosis.cautions]
    pairs = [(one.inputs["file"], one.original.inputs["file"]) for one in diagnosis.examples["copies"]]
    assert all(one != other and one[:-3] == other[:-3] for one, other in pairs)
    with project.review() as review:
        opened(page, review)
        assert page.eval_on_selector("img", "async one => (await one.decode(), one.naturalWidth)") in (40, 48)


def test_files_are_served_by_row_under_the_pages_guards(strays, folder, tmp_path):
    with added(strays, tmp_path).review() as review:
        client = make_app(review._desk, "secret", {"localhost"}).test_client()
        screens = [client.get(f"/api/errors?token=secret&position={n}").json["row"] for n in range(6)]
        rows = {screen["fields"][0][1]: screen["id"] for screen in screens}

        def status(path, token="secret", **headers):
            with client.get(f"/media/{path}?token={token}", headers=headers) as response:
                return response.status_code

        own = f"{rows['large.tiff']}/0"
        assert [name for name, row in rows.items() if status(f"{row}/0") == 200] in (
            [MARKUP, "large.tiff"],
            ["large.tiff", MARKUP],
        )
        assert status(own, "guess") == status(own, Origin="http://other.test") == status(own, Host="other.test") == 403
        assert status(own, Range="bytes=0-9") == 206
        assert {
            status(path) for path in ("0/0", f"{rows[MARKUP]}/1", "9" * 30 + "/0", "large.tiff", "../table.csv")
        } == {404}
        (folder / "large.tiff").unlink()  # and a link to elsewhere takes its place
        Image.new("RGB", (5, 5)).save(tmp_path / "other.tiff")
        (folder / "large.tiff").symlink_to(tmp_path / "other.tiff")
        assert status(own) == 404
        # The folder of a file may say which split it is in.
        names = [client.get(f"/api/correct?token=secret&position={n}").json["row"]["fields"][0][1] for n in range(20)]
        assert "whole.png" in names and not any(re.search(r"[/\\]", name) for name in names)
