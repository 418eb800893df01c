"""Writes two stored projects, of sounds and of images: python -m tests.store.make_deep_fixture OUT.zip.

A fixture that has been released is never made again.
"""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest.mock import patch

from headway import Project
from headway.api.projects import recording
from tests.made_media import hiss, pictures, tones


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


with tempfile.TemporaryDirectory() as scratch:
    for fill in (sounds, images):
        (folder := Path(scratch, fill.__name__)).mkdir()
        with chdir(folder):  # so that no path of this computer is stored
            fill(project := Project())
        for run in project.runs().runs:
            answers = project.predict(folder / "new.csv", run=run.name).select("^(prediction|proba_.*)$")
            answers.with_columns(dev=run.dev).write_csv(folder / f"expected {run.name}.csv", float_precision=6)
    shutil.make_archive(str(Path(sys.argv[1]).with_suffix("")), "zip", scratch)
