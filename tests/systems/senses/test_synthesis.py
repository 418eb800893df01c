import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.signal import welch

from headway.data.errors import InputError
from headway.data.media import IMAGE, SOUND, TEXT
from headway.systems.senses.sounds import read_sound
from headway.systems.senses.synthesis import KINDS, Change, changed, describe, signature
from headway.systems.senses.traits import traits

SENTENCE = "The parcel came on time, but two of the cups inside it were broken. "


def pixels(file, *change):
    return np.asarray(changed(file, Change(*change)), float)


def pitch_of(samples, rate=16_000):
    return np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples)


def test_a_flip_mirrors_its_share_of_the_images(picture, saved):
    file, plain = saved(picture, "a.png"), np.asarray(picture)
    results = [pixels(file, "flip", 0.3, seed) for seed in range(200)]
    mirrored = sum(np.array_equal(result, plain[:, ::-1]) for result in results)
    assert mirrored + sum(np.array_equal(result, plain) for result in results) == 200
    assert 45 < mirrored < 75


def test_a_crop_keeps_the_rest_of_each_side(saved):
    ramp = saved(Image.fromarray(np.tile(np.arange(250, dtype=np.uint8), (50, 1))), "ramp.png")
    crops = [pixels(ramp, "crop", 0.4, seed) for seed in range(10)]
    assert [np.ptp(crop) for crop in crops] == pytest.approx([150] * 10, abs=2)
    assert np.ptp([crop.min() for crop in crops]) > 50


def test_a_rotation_is_by_up_to_its_angle_with_corners_of_both_kinds(saved):
    bar = np.full((101, 101), 255, np.uint8)
    bar[49:52, 20:81] = 0
    file = saved(Image.fromarray(bar), "bar.png")
    turned = [pixels(file, "rotation", 30, seed)[..., 0] for seed in range(40)]
    angles = [np.degrees(np.arctan(np.polyfit(*np.nonzero(one[25:-25, 15:-15] < 128)[::-1], 1)[0])) for one in turned]
    assert -31 < min(angles) < -22 and 22 < max(angles) < 31
    assert 10 < sum(one[0, 0] == 0 for one in turned) < 30


def test_a_turn_is_by_one_two_or_three_quarters(picture, saved):
    file = saved(picture, "a.png")
    found = {changed(file, Change("turn", 1, seed)).tobytes() for seed in range(20)}
    assert found == {np.rot90(picture, quarters).tobytes() for quarters in (1, 2, 3)}


def test_blur_has_the_spread_that_it_says(saved):
    edge = saved(Image.fromarray(np.tile(np.uint8([0] * 150 + [255] * 150), (200, 1))), "edge.png")
    spread = np.diff(pixels(edge, "blur", 0.03)[0, :, 0])
    assert np.sqrt(np.cov(np.arange(299), aweights=spread, ddof=0)) == pytest.approx(0.03 * 200, rel=0.05)


def test_noise_and_brightness_have_their_sizes(saved):
    grey = saved(Image.new("L", (100, 100), 120), "grey.png")
    assert pixels(grey, "noise", 0.1).std() == pytest.approx(25.5, rel=0.02)
    assert pixels(grey, "noise", 0.1).mean() == pytest.approx(120, abs=0.5)
    assert (pixels(grey, "brightness", 0.5) == 60).all()


def test_compression_is_that_of_a_saved_file(picture, saved):
    with Image.open(saved(picture, "a.jpg", quality=15)) as rough:
        assert np.array_equal(pixels(saved(picture, "a.png"), "compression", 15), rough)


@pytest.mark.parametrize("kind", ["white_noise", "pink_noise", "recorded_noise"])
@pytest.mark.parametrize("ratio", [-5, 10, 30])
def test_noise_is_mixed_in_at_its_ratio(saved, tone, kind, ratio):
    file, pool = saved(tone(), "a.wav"), (str(saved(tone(1000, 0.2, 44_100), "hum.wav", 44_100)),)
    clean = read_sound(file).samples
    added = changed(file, Change(kind, ratio, 0, pool)).samples - clean
    assert 10 * np.log10((clean @ clean) / (added @ added)) == pytest.approx(ratio, abs=0.01)
    if kind == "recorded_noise":
        assert pitch_of(added) == pytest.approx(1000, abs=5)
    else:
        pitches, power = (part[4:-4] for part in welch(added))
        assert np.polyfit(np.log(pitches), np.log(power), 1)[0] == pytest.approx(-(kind == "pink_noise"), abs=0.1)


def test_every_recording_is_drawn_whatever_its_name_or_place(saved, tone, tmp_path):
    file, pitches = saved(tone(), "a.wav"), (1000, 2000, 3000)
    pool = tuple(str(saved(np.pad(tone(pitch), (0, 50_000)), f"{pitch}.wav")) for pitch in pitches)
    added = [changed(file, Change("recorded_noise", -20, seed, pool)).samples for seed in range(20)]
    assert {round(pitch_of(one), -2) for one in added} == set(pitches)
    moved = tuple(str(shutil.copy(old, tmp_path / f"{place}.wav")) for place, old in enumerate(reversed(pool)))
    assert np.array_equal(changed(file, Change("recorded_noise", -20, 0, moved)).samples, added[0])
    assert signature(Change("recorded_noise", 0, 0, moved), SOUND) == signature(
        Change("recorded_noise", 0, 0, pool), SOUND
    )


def test_gain_scales_and_clips_and_speed_moves_length_and_pitch(saved, tone):
    file = saved(tone(), "a.wav")
    assert changed(file, Change("gain", -20)).samples == pytest.approx(tone() / 10, abs=1e-4)
    assert changed(file, Change("gain", 20)).samples.max() == 1
    faster = changed(file, Change("speed", 1.25)).samples
    assert (len(faster), pitch_of(faster)) == (6400, 550)


def edits(one, other):
    """The fewest letters dropped, added, replaced or swapped."""
    table = np.add.outer(np.arange(len(one) + 1), np.arange(len(other) + 1)).tolist()
    for i, a in enumerate(one):
        for j, b in enumerate(other):
            swap = (
                table[i - 1][j - 1] + 1 if i and j and (a, b) == (other[j - 1], one[i - 1]) else len(one) + len(other)
            )
            table[i + 1][j + 1] = min(table[i][j] + (a != b), table[i][j + 1] + 1, table[i + 1][j] + 1, swap)
    return table[-1][-1]


def test_typos_come_at_their_rate():
    found = sum(edits(SENTENCE, changed(SENTENCE, Change("typos", 0.06, seed))) for seed in range(150))
    assert found / (150 * sum(map(str.isalpha, SENTENCE))) == pytest.approx(0.06, rel=0.15)


@given(st.text(), st.floats(0, 1))
def test_typos_repeat_and_touch_only_letters(text, rate):
    result = changed(text, Change("typos", rate))
    assert result == changed(text, Change("typos", rate))
    assert [one for one in result if not one.isalpha()] == [one for one in text if not one.isalpha()]
    assert changed(text, Change("typos", 0)) == text


def test_changes_are_made_and_described_in_turn(saved, tone):
    both = [Change("gain", 20), Change("gain", -20)]
    assert changed(saved(tone(), "a.wav"), both).samples.max() == pytest.approx(0.1)
    assert describe(both) == "a gain of +20 dB, then a gain of -20 dB"


def test_every_rung_of_every_ladder_works_on_the_smallest_items(saved):
    items = {TEXT: "", IMAGE: saved(Image.new("L", (1, 1)), "a.png"), SOUND: saved(np.zeros(1), "a.wav")}
    for medium, ladders in KINDS.items():
        for change in (Change(kind, rung, 0, (str(items[SOUND]),)) for kind in ladders for rung in ladders[kind]):
            assert np.isfinite(traits(medium, [items[medium]], change, keep=False).to_numpy()).all()


@pytest.mark.parametrize(
    ("change", "medium", "words"),
    [
        (Change("blur", 0.1), SOUND, "not a change for sound"),
        (Change("typos", 2), TEXT, "from 0 to 1, not 2"),
        (Change("speed", float("nan")), SOUND, "not nan"),
        (Change("recorded_noise", 5), SOUND, "at least one sound file"),
    ],
)
def test_a_change_that_cannot_be_made_says_why(change, medium, words):
    with pytest.raises(InputError, match=words):
        signature(change, medium)


@pytest.mark.parametrize(
    ("medium", "kind", "strengths", "trait"),
    [
        (TEXT, "typos", (0, 0.1, 0.3), "odd spelling"),
        (IMAGE, "brightness", (0.4, 1, 1.6), "brightness"),
        (IMAGE, "noise", (0, 0.02, 0.1), "grain"),
        (IMAGE, "blur", (0.05, 0.02, 0), "sharpness"),
        (IMAGE, "compression", (100, 30, 8), "blockiness"),
        (SOUND, "gain", (-20, 0, 6), "loudness"),
        (SOUND, "white_noise", (30, 15, 0), "background noise"),
        (SOUND, "speed", (1.25, 1, 0.8), "duration"),
    ],
)
def test_a_change_moves_the_trait_that_names_it(picture, saved, tone, medium, kind, strengths, trait):
    picture.paste("white", (30, 30, 90, 70))
    item = {TEXT: SENTENCE * 5, IMAGE: saved(picture, "a.png"), SOUND: saved(tone(), "a.wav")}[medium]
    low, middle, high = (traits(medium, [item], Change(kind, strength))[trait][0] for strength in strengths)
    assert low < middle < high
