import subprocess
import sys


def test_answering_a_table_loads_no_reader_of_media_and_no_solver():
    code = "import sys, headway.api.project, headway.api.projects.predicting; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True).stdout.split()
    assert "headway.systems.saving" in loaded
    assert not {"PIL", "soundfile", "scipy.linalg", "scipy.sparse", "sklearn", "numba", "torch"} & set(loaded)
