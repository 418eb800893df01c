import subprocess
import sys


def test_answering_a_table_loads_no_reader_of_media_and_no_solver():
    code = "import sys, headway.api.project, headway.api.projects.predicting; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "headway.systems.saving" in loaded
    assert not {"PIL", "soundfile", "scipy.linalg", "scipy.sparse", "sklearn", "numba", "torch"} & set(loaded)


def test_lightgbm_is_loaded_without_its_partners_and_again_with_them_for_a_users_code():
    code = """
import sys
from headway.systems.imports import load_lightgbm, spare_partners
from headway.store.consent import imported
spare_partners()
load_lightgbm()
assert "sklearn" not in sys.modules
model = imported("lightgbm:LGBMRegressor", None)(verbosity=-1, n_jobs=1)
assert model.fit([[0], [1]], [2, 2]).predict([[0]]) == 2
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_opening_a_project_loads_nothing_that_trains_or_diagnoses():
    code = "import sys, headway; headway.Project; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "headway.api.project" in loaded
    assert not {"scipy", "headway.models", "headway.diagnosis.case"} & set(loaded)
