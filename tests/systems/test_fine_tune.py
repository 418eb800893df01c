import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import soundfile

from headway.data.errors import InputError
from headway.data.media import SOUND, TEXT
from headway.data.rows import Rows
from headway.data.tasks.classification import Classification
from headway.data.tasks.multilabel import Multilabel
from headway.data.tasks.regression import Regression
from headway.systems.features.embedded import CHANGES, embedded, written_changes
from headway.systems.learners import fine_tune
from headway.systems.learners.base import Effort
from headway.systems.member import fit_member
from headway.systems.recipe import Recipe
from headway.systems.saving import from_bytes, to_bytes
from headway.systems.senses.backbones import find_backbone, folder_of
from headway.systems.senses.synthesis import Change
from headway.systems.system import System
from tests.made_media import media_column

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
WORDS = np.array(["red", "cat", "bank", "tree", "seven", "walk", "cold", "moon"])
YES_OR_NO, QUICK = Classification(("no", "yes")), {"learning_rate": 3e-3, "epochs": 5}


@pytest.fixture(scope="module", params=["gelu"])
def small(request, tmp_path_factory):
    """A random backbone of three layers. With another activation than GELU, transformers runs it."""
    folder = tmp_path_factory.mktemp("backbone")
    shape = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    config = transformers.BertConfig(
        **shape, hidden_act=request.param, max_position_embeddings=16, initializer_range=0.05
    )
    transformers.BertModel(config).save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(folder_of(find_backbone(TEXT)) / name, folder)
    return find_backbone(TEXT, str(folder))


def rows_of(cells, labels):
    return Rows(labels, labels, None, np.ones(len(labels)), pl.DataFrame({"item": cells}))


def sentences(count, seed=0):
    """Their words as numbers, and as text."""
    codes = np.random.default_rng(seed).integers(len(WORDS), size=(count, 4))
    return codes, [" ".join(row) for row in WORDS[codes]]


def exclusive(count, seed):
    """Whether the first two words go together, which no sum over the words tells."""
    codes = np.random.default_rng(seed).integers([0, 2, 4, 4], [2, 4, 8, 8], size=(count, 4))
    return rows_of([" ".join(row) for row in WORDS[codes]], (codes[:, 0] + codes[:, 1]) % 2)


def member(backbone, rows, task=YES_OR_NO, **settings):
    fitted = fit_member(task, rows, Recipe("fine-tune", settings), Effort(0, 1, backbones={"item": backbone}))
    return fitted.member, fitted.chosen["unfreeze"]


def error(trained, rows):
    return np.mean((trained.scores(rows.features, len(rows))[:, 0] > 0.5) != rows.labels)


@pytest.mark.parametrize("small", ["gelu", "relu"], indirect=True)
def test_it_learns_what_a_frozen_backbone_cannot_and_stores_only_what_moved(small):
    train, dev = exclusive(400, 0), exclusive(300, 1)
    before = embedded(small, dev.features, "item")[0]
    (frozen, _), (tuned, unfrozen) = member(small, train, unfreeze=0), member(small, train, **QUICK)
    assert error(tuned, dev) < 0.05 < 0.2 < error(frozen, dev)
    assert unfrozen == 2
    assert {name[0] for name in tuned.learners[0].shifts} == {"1", "2"}
    assert not frozen.learners[0].shifts
    loaded = from_bytes(to_bytes(System(YES_OR_NO, [tuned], {"item": "text"})), lambda types: None)
    renamed = dev.features.select(item=pl.col("item") + " ")  # the same tokens, and not in the cache
    assert loaded.scores(renamed, 300) == pytest.approx(tuned.scores(dev.features, 300), abs=0.05)
    assert embedded(small, renamed, "item")[0] == pytest.approx(before, abs=0.02)


def test_layers_that_do_not_help_are_put_back(small):
    rows = exclusive(200, 0)
    spoilt, unfrozen = member(small, rows, learning_rate=50.0, hidden_layer_sizes=[])
    assert (unfrozen, spoilt.learners[0].shifts) == (0, {})
    assert np.array_equal(
        spoilt.scores(rows.features, 200), member(small, rows, unfreeze=0)[0].scores(rows.features, 200)
    )


def test_where_the_frozen_backbone_makes_no_mistakes_the_run_is_the_linear_model(small):
    rows = exclusive(100, 0)
    rows = replace(rows, labels=rows.features["item"].str.starts_with("red").cast(int).to_numpy())
    kept, unfrozen = member(small, rows, **QUICK)
    linear = fit_member(YES_OR_NO, rows, Recipe("linear"), Effort(0, 1, backbones={"item": small})).member
    assert unfrozen == 0
    assert np.array_equal(kept.scores(rows.features, 100), linear.scores(rows.features, 100))


def test_numbers_and_several_labels_are_learnt_and_an_empty_cell_gets_an_answer(small):
    codes, texts = sentences(200)
    texts[0], counts = None, (codes[:, :, None] == [0, 1]).sum(axis=1)
    prices = rows_of(texts, 1000 + 50.0 * counts[:, 0])
    trained, _ = member(small, prices, Regression(), unfreeze=1, hidden_layer_sizes=[8], **QUICK)
    assert np.abs(trained.scores(prices.features, 200)[:, 0] - prices.labels).mean() < 10
    labels = rows_of(texts, (counts > 0) * 1.0)
    labels.labels[::7, 0] = np.nan
    trained, _ = member(small, labels, Multilabel(("red", "cat")), unfreeze=1, **QUICK)
    assert len(trained.learners) == 1
    assert np.mean((trained.scores(labels.features, 200) > 0.5) == (counts > 0)) > 0.95


@pytest.mark.parametrize("room", [0, 10**9])
def test_training_sees_the_frozen_embeddings_and_runs_the_lower_layers_once(small, monkeypatch, room):
    from headway.systems.senses.networks import tunable

    monkeypatch.setenv("HEADWAY_PRECISION", "float32")
    monkeypatch.setattr(tunable, "KEPT_BYTES", room)
    texts = pl.Series(["red cat " * 20, None, "moon", *sentences(30)[1]])
    features = pl.DataFrame(
        {"item": texts, CHANGES + "item": [written_changes([Change("typos", 0.5)]), None, None] * 11}
    )
    body, calls = fine_tune._body(small, 0, True), []
    body.layers[0].register_forward_hook(lambda *_: calls.append(1))
    encode = tunable.Tunable(body, 2, fine_tune._decoder(features, "item", small), np.zeros(32, np.float32))
    gradients = []
    for body.budget in (1024, 1):  # the second is in so many groups that their activations are not held
        calls.clear()
        vectors = encode(torch.arange(33))
        assert vectors.detach().numpy() == pytest.approx(np.nan_to_num(embedded(small, features, "item")[0]), abs=1e-5)
        gradients += torch.autograd.grad(vectors[:, 0].sum(), body.layers[2].widen.weight)
    assert bool(calls) == (room == 0)
    assert torch.allclose(*gradients, atol=1e-5)


def test_the_real_backbone_for_sound_is_tuned_on_files(tmp_path):
    high, files = np.arange(12) % 2, [tmp_path / f"{place}.wav" for place in range(12)]
    for place, file in enumerate(files):
        soundfile.write(file, 0.3 * np.sin(np.arange(1600) * (0.1 + high[place] + place / 200)), 16_000)
    rows = rows_of(media_column("item", files), high)
    trained, _ = member(find_backbone(SOUND), rows.head(8), unfreeze=1, epochs=1)
    assert error(trained, rows.take(slice(8, None))) == 0


def test_it_says_which_column_it_needs(small):
    rows = exclusive(40, 0)
    rows = replace(rows, features=rows.features.with_columns(other="item"))
    both = Effort(0, 1, backbones={"item": small, "other": small})
    with pytest.raises(InputError, match="--set column=item"):
        fit_member(YES_OR_NO, rows, Recipe("fine-tune"), both)
    with pytest.raises(InputError, match="needs a column of text, images or sounds"):
        fit_member(YES_OR_NO, rows, Recipe("fine-tune"), Effort(0, 1))
    assert fit_member(YES_OR_NO, rows, Recipe("fine-tune", {"column": "other"}), both).chosen["column"] == "other"
