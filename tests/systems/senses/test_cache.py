import shutil
import sqlite3
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

from headway.data.errors import InputError
from headway.data.media import IMAGE, TEXT
from headway.systems.senses import cache
from headway.systems.senses.cache import Cache
from headway.systems.senses.measuring import Gauge, measured
from headway.systems.senses.synthesis import Change


class Counter:
    """Measures an item as its length or width, and remembers what it was asked."""

    def __init__(self, medium):
        self.medium, self.seen, self.stop_at = medium, [], None

    def prepare(self, item):
        if len(self.seen) == self.stop_at:
            raise KeyboardInterrupt
        self.seen.append(len(item) if self.medium == TEXT else item.width)
        return [np.array(self.seen[-1:])]

    def __call__(self, items, settings=(), change=None, keep=True):
        cache._caches.clear()  # as in a new process
        rows = measured(self.medium, settings, lambda: Gauge(self.prepare), items, change, lambda text: None, keep)
        return [None if row is None else int(row[0]) for row in rows]


def test_an_item_is_measured_once_for_each_content_setting_and_change(fresh_cache, saved, tmp_path):
    count, one = Counter(IMAGE), saved(Image.new("RGB", (3, 1)), "one.png")
    copy = shutil.copy(one, tmp_path / "copy.png")
    assert count([one, None, copy, one]) == [3, None, 3, 3]
    assert (count([copy]), count.seen) == ([3], [3])
    saved(Image.new("RGB", (50, 9)), "one.png")
    assert count([one, copy]) == [50, 3]
    count([copy], settings=[224])
    count([copy], change=Change("blur", 0.1))
    count([copy], change=Change("blur", 0.1, seed=1))
    assert count.seen == [3, 50, 3, 3, 3]


def test_every_bad_file_is_counted_and_the_work_on_the_others_is_kept(fresh_cache, saved, tmp_path):
    count, good = Counter(IMAGE), [saved(Image.new("RGB", (width, 1)), f"{width}.png") for width in (1, 2)]
    (tmp_path / "words.png").write_text("not a picture")
    with (tmp_path / "huge.png").open("wb") as file:
        file.truncate(1_100_000_000)
    bad = [tmp_path / name for name in ("words.png", "huge.png", "gone.png")]
    with pytest.raises(InputError, match="3 files cannot be used") as caught:
        count([good[0], *bad, good[1]])
    assert all(str(file) in str(caught.value) for file in bad)
    assert (count(good), count.seen) == ([1, 2], [1, 2])
    with pytest.raises(InputError, match="And 15 more"):
        count([tmp_path / f"gone{number}.png" for number in range(25)])


def test_an_interruption_loses_only_the_batch_in_hand(fresh_cache):
    count, texts = Counter(TEXT), ["a" * length for length in range(600)]
    count.stop_at = 550
    with pytest.raises(KeyboardInterrupt):
        count(texts)
    count.seen, count.stop_at = [], None
    assert count(texts) == list(range(600))
    assert len(count.seen) == 600 - 512


def test_without_keep_nothing_is_written(fresh_cache):
    assert Counter(TEXT)(["abc"], keep=False) == [3]
    assert not fresh_cache.parent.exists()


def test_a_damaged_or_unwritable_cache_only_costs_time(fresh_cache, tmp_path, monkeypatch):
    count = Counter(TEXT)
    count(["abc"])
    database = sqlite3.connect(fresh_cache, isolation_level=None)
    database.execute("UPDATE rows SET numbers = ?", [np.float32(7).tobytes()])
    database.close()
    assert count(["abc"]) == [3]
    fresh_cache.write_bytes(b"rubbish" * 1000)
    assert count(["abc"]) == count(["abc"]) == [3]
    assert len(count.seen) == 3
    monkeypatch.setenv("HEADWAY_CACHE", str(fresh_cache / "under a file"))
    assert count(["abc"]) == [3]


def test_the_oldest_rows_go_when_it_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "DISK_BYTES", 200_000)
    keys = [bytes([number]) for number in range(200)]
    for key in keys:
        Cache(tmp_path / "rows", True).put({key: np.zeros(1000, np.float32)})
    left = Cache(tmp_path / "rows", True).get(keys)
    assert sorted(left) == keys[-len(left) :]
    assert 20 < len(left) <= 50
    assert (tmp_path / "rows").stat().st_size < 220_000


_WRITER = """
import itertools, sys, pathlib, numpy
from headway.systems.senses.cache import Cache
cache = Cache(pathlib.Path(sys.argv[1]), True)
for turn in itertools.count(int(sys.argv[2]), 2):
    cache.put({f"{turn} {row}".encode(): numpy.full(384, turn) for row in range(50)})
    print(turn, flush=True)
"""


def test_writers_that_are_killed_side_by_side_leave_what_they_finished(tmp_path):
    command = [sys.executable, "-c", _WRITER, tmp_path / "rows"]
    with (
        subprocess.Popen([*command, "0"], stdout=subprocess.PIPE) as one,
        subprocess.Popen([*command, "1"], stdout=subprocess.PIPE) as other,
    ):
        try:
            turns = [int(writer.stdout.readline()) for _ in range(5) for writer in (one, other)]
        finally:
            one.kill()
            other.kill()
    rows = Cache(tmp_path / "rows", True).get([f"{turn} 49".encode() for turn in turns])
    assert sorted(row.mean() for row in rows.values()) == sorted(turns)
