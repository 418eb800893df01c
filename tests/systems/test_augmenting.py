from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageFilter

from headway.data.rows import Rows
from headway.systems.augmenting.copies import altered_copies
from headway.systems.augmenting.matching import likeliest_changes
from headway.systems.features.blocks import Blocks, merged
from headway.systems.features.depths import _RIDGES, _held_out_loss
from headway.systems.senses.synthesis import KINDS, Change
from tests.made_media import hiss, media_column, pictures, sentences, tones


def cells(table):
    return media_column("file", map(Path, table["file"]))


@pytest.mark.parametrize("decibels", [20, 5])
def test_the_kind_and_the_ratio_of_devs_noise_are_found(tmp_path, decibels):
    kinds = {kind: ladder for kind, ladder in KINDS["sound"].items() if kind != "recorded_noise"}
    train, dev = cells(tones(tmp_path, 60)), cells(tones(tmp_path, 60, 1, hiss, decibels))
    assert likeliest_changes(train, dev, kinds) == [Change("white_noise", decibels)]


def test_blur_is_found_and_nothing_where_nothing_differs(tmp_path):
    train, alike = cells(pictures(tmp_path, 60)), cells(pictures(tmp_path, 60, 1))
    blurred = cells(pictures(tmp_path, 60, 2, lambda image, rng: image.filter(ImageFilter.GaussianBlur(1.44))))
    assert likeliest_changes(train, blurred, KINDS["image"]) == [Change("blur", 0.03)]
    assert likeliest_changes(train, alike, KINDS["image"]) == []


def test_copies_keep_their_originals_label_and_group_and_do_not_depend_on_the_order():
    table = sentences(30).unique("text", maintain_order=True)
    numbers = np.arange(table.height)
    rows = Rows(numbers % 3, numbers, None, np.ones(table.height), table.select("text"), origin=numbers)
    made = [
        altered_copies(some, "text", [[Change("typos", 0.2)]], 1, 0)[0] for some in (rows, rows.take(numbers[::-1]))
    ]
    copies = made[0]
    assert copies.features.equals(made[1].features) and not set(copies.features["text"]) & set(table["text"])
    assert np.array_equal(copies.labels, rows.labels[copies.origin]) and len(copies) == 3 * len(rows)
    assert pl.DataFrame([copies.origin, copies.group]).n_unique() == len(np.unique(copies.group)) == len(rows)
    assert copies.weight.sum() == pytest.approx(rows.weight.sum())


@given(st.integers(0, 1000), st.integers(2, 5))
def test_the_held_out_loss_is_that_of_ridge_regression_fitted_fold_by_fold(seed, folds):
    rng = np.random.default_rng(seed)
    rows, wanted, fold = rng.normal(size=(20, 6)), rng.normal(size=(20, 2)), np.arange(20) % folds
    wide = np.column_stack([rows, np.ones(20)])

    def slowly(ridge, out):
        slopes = np.linalg.solve(wide[~out].T @ wide[~out] + ridge * np.eye(7), wide[~out].T @ wanted[~out])
        return ((wide[out] @ slopes - wanted[out]) ** 2).sum()

    truth = min(sum(slowly(ridge, fold == k) for k in range(folds)) for ridge in _RIDGES)
    assert _held_out_loss(rows @ rows.T, wanted, fold) == pytest.approx(truth)


def test_blocks_multiply_as_one_matrix():
    from scipy.sparse import random_array

    rng = np.random.default_rng(0)
    blocks = Blocks(rng.normal(size=(9, 3)), random_array((9, 5), density=0.4, format="csr", rng=rng))
    whole, right, left = merged(blocks).toarray(), rng.normal(size=(8, 2)), rng.normal(size=(2, 4))
    assert blocks.shape == whole.shape and blocks @ right == pytest.approx(whole @ right)
    assert blocks[np.array([7, 1])].T @ left == pytest.approx(whole[[7, 1]].T @ left)
