"""The networks against transformers: the real defaults, and small random models of other families."""

import json
import shutil

import numpy as np
import pytest

from headway.data.errors import InputError
from headway.data.media import IMAGE, SOUND, TEXT
from headway.systems.senses.backbones import find_backbone, folder_of
from headway.systems.senses.embedding import embed
from headway.systems.senses.sounds import read_sound

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
TEXTS = ["My card has not come yet.", "", "Où est la gare ? 駅はどこ", "word " * 150, "Where is my new card?"]
SMALL = {"hidden_size": 16, "num_hidden_layers": 4, "num_attention_heads": 2, "intermediate_size": 24}


@pytest.fixture(autouse=True)
def exact(monkeypatch):
    monkeypatch.setenv("HEADWAY_PRECISION", "float32")
    with torch.no_grad():
        yield


def error(ours, theirs):
    return np.linalg.norm(ours - np.asarray(theirs)) / np.linalg.norm(theirs)


def random_model(folder, family, shard="1GB", **settings):
    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **settings)).eval()
    for value in model.parameters():
        value.add_(0.2 * torch.randn_like(value))
    model.save_pretrained(folder, max_shard_size=shard)
    return model


def text_model(folder, family, **settings):
    model = random_model(folder, family, vocab_size=30_522, **settings)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(folder_of(find_backbone(TEXT)) / name, folder)
    return model


def mean_tokens(model, texts):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder_of(find_backbone(TEXT)))
    return torch.cat([model(tokenizer(text, return_tensors="pt").input_ids)[0].mean(1) for text in texts])


def normalised(picture):
    pixels = (np.asarray(picture) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]


def test_the_default_for_text_is_that_of_transformers():
    backbone = find_backbone(TEXT)
    model = transformers.AutoModel.from_pretrained(folder_of(backbone))
    assert error(embed(backbone, TEXTS)[0], mean_tokens(model, TEXTS)) < 1e-4


def test_the_default_for_images_is_that_of_transformers_at_each_depth(picture, saved):
    backbone, picture = find_backbone(IMAGE), picture.resize((224, 224))
    model = transformers.AutoModel.from_pretrained(folder_of(backbone))
    hidden = model(normalised(picture), output_hidden_states=True).hidden_states
    for ours, depth in zip(embed(backbone, [saved(picture, "a.png")]), (12, 9, 6), strict=True):
        assert error(ours, model.layernorm(hidden[depth])[:, 0]) < 1e-4


def test_the_default_for_sound_is_that_of_transformers_where_a_clip_and_its_margins_fill_thirty_seconds(saved, tone):
    backbone, file = find_backbone(SOUND), saved(tone(seconds=26), "a.wav")
    extractor = transformers.AutoFeatureExtractor.from_pretrained(folder_of(backbone))
    spectra = extractor(np.pad(read_sound(file).samples, (16_000, 0)), sampling_rate=16_000, return_tensors="pt")
    frames = transformers.AutoModel.from_pretrained(folder_of(backbone)).encoder(**spectra)[0]
    assert error(embed(backbone, [file])[0], frames[:, 50:1350].mean(1)) < 1e-3


@pytest.mark.parametrize("precision", ["float32", "auto"])
def test_an_embedding_depends_on_its_batch_and_precision_only_by_rounding(picture, saved, tone, monkeypatch, precision):
    from headway.systems.senses.embedding import gauge_of
    from headway.systems.senses.synthesis import changed

    clips = [tone(), np.zeros(1), tone(900), tone(200, 2)]
    images = [saved(picture.rotate(angle), f"{angle}.png") for angle in (0, 90)]
    sounds = [saved(clip, f"{place}.wav") for place, clip in enumerate(clips)]
    for medium, items in ((TEXT, TEXTS), (IMAGE, images), (SOUND, sounds)):
        monkeypatch.setenv("HEADWAY_PRECISION", "float32")
        together = np.hstack(embed(find_backbone(medium), items))
        monkeypatch.setenv("HEADWAY_PRECISION", precision)
        gauge = gauge_of(find_backbone(medium))
        alone = [gauge.finish([gauge.prepare(changed(item, None))])[0] for item in items]
        assert max(map(error, alone, together, strict=True)) < (1e-4 if precision == "float32" else 0.05)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("mpnet", SMALL),
        ("roberta", SMALL | {"shard": "1MB"}),
        ("bert", SMALL | {"hidden_act": "relu"}),
        ("distilbert", {"dim": 16, "n_layers": 2, "n_heads": 2, "hidden_dim": 24}),
        ("t5", {"d_model": 16, "num_layers": 2, "num_heads": 2, "d_ff": 24, "d_kv": 8}),
    ],
)
def test_another_family_for_text_is_that_of_transformers(tmp_path, family, settings):
    model = text_model(tmp_path, family, **settings)
    ours = embed(find_backbone(TEXT, str(tmp_path)), TEXTS)[0]
    assert error(ours, mean_tokens(model.encoder if family == "t5" else model, TEXTS)) < 1e-4


def test_a_long_text_is_read_in_windows_up_to_a_limit(tmp_path):
    text_model(tmp_path, "roberta", max_position_embeddings=34, **SMALL)
    texts = ["cat " * words + end * 9 for words in (100, 300) for end in ("dog ", "sun ")]
    within, other, beyond, same = embed(find_backbone(TEXT, str(tmp_path)), texts)[0]
    assert error(within, other) > 1e-3
    assert error(beyond, same) < 1e-5


@pytest.mark.parametrize(
    ("family", "settings", "read"),
    [
        ("resnet", {"embedding_size": 4, "hidden_sizes": [8] * 4, "depths": [1] * 4}, lambda x: x[0].mean((2, 3))),
        ("vit", SMALL | {"image_size": 32}, lambda x: x[0][:, 0]),
        (
            "clip",
            {"vision_config": SMALL | {"image_size": 32, "patch_size": 8}, "text_config": SMALL},
            lambda x: x[0][:, 0],
        ),
    ],
)
def test_another_family_for_images_is_that_of_transformers(tmp_path, picture, saved, family, settings, read):
    model, picture = random_model(tmp_path, family, **settings), picture.resize((32, 32))
    about = {"size": 32, "image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(about))
    ours = embed(find_backbone(IMAGE, str(tmp_path)), [saved(picture, "a.png")])
    assert error(ours[0], read(getattr(model, "vision_model", model)(normalised(picture)))) < 1e-4


def test_another_family_for_sound_is_that_of_transformers(tmp_path, saved, tone):
    model = random_model(tmp_path, "wav2vec2", conv_dim=[8] * 7, **SMALL)
    (extractor := transformers.Wav2Vec2FeatureExtractor()).save_pretrained(tmp_path)
    files = [saved(tone(seconds=seconds), f"{seconds}.wav") for seconds in (0.5, 0.2, 0.001, 11)]
    ours = embed(find_backbone(SOUND, str(tmp_path)), files)[0]
    for file, row in zip(files[:2], ours, strict=False):
        given = extractor(read_sound(file).samples, sampling_rate=16_000, return_tensors="pt")
        assert error(row, model(**given)[0].mean(1)) < 1e-4
    assert np.isfinite(ours).all()


@pytest.mark.parametrize("activation", ["gelu", "relu"], ids=["ours", "general"])
@pytest.mark.parametrize("fault", ["cut short", "a layer short"])
def test_weights_that_are_damaged_or_missing_are_never_made_up(tmp_path, activation, fault):
    text_model(tmp_path, "bert", hidden_act=activation, **SMALL)
    if fault == "cut short":
        (tmp_path / "model.safetensors").write_bytes((tmp_path / "model.safetensors").read_bytes()[:9000])
    else:
        config = json.loads((tmp_path / "config.json").read_text())
        (tmp_path / "config.json").write_text(json.dumps(config | {"num_hidden_layers": 5}))
    with pytest.raises(InputError, match="cannot be used as a backbone"):
        embed(find_backbone(TEXT, str(tmp_path)), ["a"])


def test_a_text_is_pooled_as_its_backbone_says(tmp_path):
    model = text_model(tmp_path, "bert", **SMALL)
    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    first = model(**tokenizer(TEXTS, padding=True, return_tensors="pt"))[0][:, 0]
    assert error(embed(find_backbone(TEXT, str(tmp_path)), TEXTS)[0], first) < 1e-4
