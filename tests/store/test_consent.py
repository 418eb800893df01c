import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from headway import InputError
from headway.cli.main import main
from headway.store.consent import Consent
from tests.builders import customers

CODE = """
import pathlib
from sklearn.linear_model import LogisticRegression

pathlib.Path("imported").touch()

class Mine(LogisticRegression):
    pass

def make():
    return Mine()

def misses(labels, predictions):
    return (labels != predictions).mean()
"""


def run(folder, *arguments, user="author"):
    """Return the exit status, whether the project's code was imported, and the message."""
    (folder / "imported").unlink(missing_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("HEADWAY_CONFIG", str(folder.parent / f"{user}-config"))
        patch.setattr(sys, "path", list(sys.path))
        try:
            done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        finally:
            sys.modules.pop("mine", None)  # as in a new process
    return done.exit_code, (folder / "imported").exists(), done.stderr


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "mine.py").write_text(CODE)
    customers(1100).write_csv(folder / "data.csv")
    assert run(folder, "fit", "data.csv", "--label", "churn", "--model", "mine:make")[:2] == (0, True)
    return folder


def test_no_file_of_someone_elses_project_passes_for_a_library(folder):
    (folder / "imported").unlink()
    for library in ("polars", "click", "dask"):
        (folder / f"{library}.py").write_text("open('imported', 'w')")
    for arguments in (["runs"], ["diagnose"], ["review", "--summary"], ["fit", "--model", "trees", "--name", "b"]):
        # Each needs a new process, in which no library is loaded yet. It has nobody's consent.
        subprocess.run([sys.executable, "-m", "headway", *arguments], cwd=folder, capture_output=True, check=True)
        assert not (folder / "imported").exists()


def test_someone_elses_project_runs_none_of_its_code_until_trusted(folder):
    predict = ["predict", "data.csv", "--out", "out.csv", "--run", "make"]
    for arguments in (predict, ["test", "make"], ["curve", "make"], ["fit", "--run", "make"]):
        status, imported, message = run(folder, *arguments, user="guest")
        assert (status, imported) == (2, False) and "--trust mine" in message
    assert run(folder, *predict, "--trust", "mine", user="guest")[:2] == (0, True)
    assert run(folder, *predict, user="guest")[:2] == (0, True)


def test_a_metric_in_the_settings_needs_consent_too(folder):
    (folder / "headway.toml").write_text('metric = "mine:misses"')
    assert run(folder, "runs")[:2] == (2, False)
    assert run(folder, "runs", "--trust", "mine")[:2] == (0, True)


def test_consent_follows_a_moved_folder_but_not_a_namesake(folder):
    predict = ["predict", "data.csv", "--out", "out.csv"]
    assert run(shutil.copytree(folder, folder.with_name("moved")), *predict)[:2] == (0, True)
    namesake = shutil.copytree(folder, folder.with_name("namesake"))
    (namesake / "mine.py").write_text(CODE + "\n# altered")
    assert run(namesake, *predict)[:2] == (2, False)


def test_a_class_that_a_library_only_imports_is_not_taken_for_its_own(tmp_path):
    Consent(tmp_path).vet(["sklearn.tree._tree.Tree", "lightgbm.basic.Booster"])
    for name in ("lightgbm.basic.Path", "os.getcwd", "sklearn.datasets.load_iris"):
        with pytest.raises(InputError, match="--trust"):
            Consent(tmp_path).vet([name])
