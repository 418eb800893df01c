"""Writes two stored projects, of sounds and of images: python -m tests.store.make_deep_fixture OUT.zip.

A fixture that has been released is never made again.
"""

from pathlib import Path
from unittest.mock import patch

from headway.api.projects import recording
from tests.made_media import hiss, pictures, tones
from tests.store.stored_answers import write_fixture


def stepping(**steps):
    """For the steps that only `improve` adds."""
    real = recording.completed
    return patch.object(recording, "completed", lambda *given: real(*given).stepping(**steps))


def sounds(project):
    tones(Path("new"), 3, 2, hiss, 10).write_csv("new.csv")
    tones(Path("clips"), 9).write_csv("train.csv")
    tones(Path("clips"), 6, 1, hiss, 10).write_csv("dev.csv")
    project.fit({"train": "train.csv", "dev": "dev.csv"}, "label", backbone="none", augment="gain")
    project.fit(model="mlp", settings={"hidden_layer_sizes": [3]})
    with stepping(transport="moments"):
        project.fit(model="linear", name="adapted")


def images(project):
    pictures(Path("new"), 2, 2).write_csv("new.csv")
    pictures(Path("photos"), 6).write_csv("train.csv")
    pictures(Path("photos"), 4, 1).write_csv("dev.csv")
    project.fit({"train": "train.csv", "dev": "dev.csv"}, "label", backbone="none", model="linear")


write_fixture(sounds, images)
