"""Projects in a zip file, each with what its runs answered when it was made."""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from headway import Project


def write_fixture(*fills):
    """Each function fills a project, and writes a file `new.*` for it to answer."""
    with tempfile.TemporaryDirectory() as scratch:
        for fill in fills:
            (folder := Path(scratch, fill.__name__)).mkdir()
            with chdir(folder):  # so that no path of this computer is stored
                fill(project := Project())
            for run in project.runs().runs:
                answers = project.predict(next(folder.glob("new.*")), run=run.name).select("^(prediction|proba_.*)$")
                answers.with_columns(dev=run.dev).write_csv(folder / f"expected {run.name}.csv", float_precision=6)
        shutil.make_archive(str(Path(sys.argv[1]).with_suffix("")), "zip", scratch)
