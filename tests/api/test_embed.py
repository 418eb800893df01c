import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import soundfile
from PIL import Image

import headway

TEXTS = ["My card has not come.", "I am still waiting for the card.", None, "The soup was cold."]


@pytest.fixture
def files(tmp_path):
    Image.new("RGB", (9, 9), "red").save(tmp_path / "a.PNG")
    soundfile.write(tmp_path / "a.wav", np.sin(np.arange(999)), 8000)
    return str(tmp_path / "a.PNG"), str(tmp_path / "a.wav")


def shown(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("column", [list, iter, pl.Series, pd.Series, lambda cells: pd.Series(cells, dtype="string")])
def test_texts_that_mean_the_same_lie_near(column):
    card, waiting, missing, soup = vectors = headway.embed(column(TEXTS))
    assert (vectors.shape, vectors.dtype) == ((4, 384), np.float32)
    assert np.linalg.norm(card - waiting) < 0.8 * np.linalg.norm(card - soup)
    assert np.isnan(missing).all()


def test_no_items_give_no_rows():
    assert headway.embed([]).shape == (0, 384)


def test_what_is_cached_needs_no_torch():
    total = headway.embed(TEXTS[:2]).sum()
    code = f"import headway, sys; print(headway.embed({TEXTS[:2]}).sum(), 'torch' in sys.modules)"
    assert shown(code).split() == [str(total), "False"]


def test_without_the_extra_files_get_plain_features_and_text_says_what_to_install(files):
    code = f"""
import importlib.util, sys
find, extra = importlib.util.find_spec, {{"torch", "transformers", "huggingface_hub"}}
importlib.util.find_spec = lambda name, *more: None if name in extra else find(name, *more)
import headway
print([headway.embed([file], cache=False).shape for file in {files}], extra & set(sys.modules))
try:
    headway.embed(["a"])
except headway.InputError as error:
    print(error)
"""
    shapes, refusal = shown(code).splitlines()
    assert shapes == "[(1, 448), (1, 361)] set()"
    assert "headway[deep]" in refusal


def test_kind_overrides_the_endings(files, tmp_path):
    Image.new("RGB", (9, 9), "red").save(tmp_path / "scan", "BMP")
    assert np.array_equal(headway.embed([tmp_path / "scan"], "none", kind="image"), headway.embed(files[:1], "none"))
    assert headway.embed(files, kind="text").shape == (2, 384)


def test_what_cannot_be_embedded_says_why(files, tmp_path):
    (tmp_path / "a.heic").write_bytes(b"a photo")
    for items, options, words in [
        ("one sentence", {}, "not one str"),
        (pl.DataFrame({"a": ["b"]}), {}, "not one DataFrame"),
        ({"text": ["a"]}, {}, "not one dict"),
        ({"a", "b"}, {}, "not one set"),
        ([str(tmp_path / "a.heic")], {}, "do not show what these files are"),
        (["~scan.jpg"], {"backbone": "none"}, r"~scan\.jpg cannot be read"),
        (["a"], {"backbone": None}, "a folder, not None"),
        (["a"], {"backbone": ""}, "has no name"),
        (["a", 3], {}, "Item 1 is of type int"),
        (files, {}, "do not show what these files are"),
        ([files[0], files[0], "notes.txt"], {"backbone": "none"}, r"notes\.txt cannot be read"),
        (["a"], {"kind": "video"}, 'not "video"'),
        (["a"], {"depth": 1}, "depth is 0, not 1"),
        (["a"], {"backbone": "none"}, "no embedding without a backbone"),
    ]:
        with pytest.raises(headway.InputError, match=words):
            headway.embed(items, **options)
