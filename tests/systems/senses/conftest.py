import numpy as np
import pytest
import soundfile
from PIL import Image


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADWAY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "embeddings.sqlite"


@pytest.fixture
def picture():
    """Smooth, and unlike any turn or mirror of itself."""
    return Image.fromarray(np.random.default_rng(0).integers(256, size=(6, 8, 3), dtype=np.uint8)).resize((160, 120))


@pytest.fixture
def saved(tmp_path):
    def save(content, name, rate=16_000, **options):
        if isinstance(content, Image.Image):
            content.save(tmp_path / name, **options)
        else:
            soundfile.write(tmp_path / name, content, rate, **options)
        return tmp_path / name

    return save


@pytest.fixture
def tone():
    def make(pitch=440, seconds=0.5, rate=16_000):
        times = np.arange(round(seconds * rate)) / rate
        return 0.4 * np.sin(2 * np.pi * pitch * times) * np.sin(np.pi * times / seconds) ** 2

    return make
