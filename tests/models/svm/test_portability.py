import os
import shutil
import subprocess
import sys
from pathlib import Path

import headway

SCRIPT = """
import numpy as np
from sklearn import svm
from headway.models import SVC, LinearSVC, lanes
from tests.models.svm.problems import blobs

assert lanes.STRIP_BYTES == 32 and "site" in lanes.__file__
for fill in (1.0, 0.1):
    x, y = blobs(1300, 50, 3, fill=fill)
    for kind, settings in ((SVC, {"decision_function_shape": "ovo"}), (LinearSVC, {"tol": 1e-9})):
        ours, peer = (one(**settings).fit(x, y).decision_function(x) for one in (kind, getattr(svm, kind.__name__)))
        assert np.abs(ours - peer).max() < 0.01
print("agreed")
"""


def test_the_kernels_are_right_on_a_generic_cpu_and_where_nothing_can_be_written(tmp_path):
    site, blocked = tmp_path / "site", tmp_path / "blocked"
    shutil.copytree(Path(headway.__file__).parent, site / "headway", ignore=shutil.ignore_patterns("__pycache__"))
    # A file where a folder must go stops root too, which permissions would not.
    for path in [blocked, *(init.with_name("__pycache__") for init in site.rglob("__init__.py"))]:
        path.touch()
    kept = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    settings = {"NUMBA_CPU_NAME": "generic", "HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    settings["PYTHONPATH"] = os.pathsep.join([str(site), str(Path(__file__).parents[3])])
    shown = subprocess.run([sys.executable, "-c", SCRIPT], env=kept | settings, capture_output=True, text=True)
    assert shown.stdout.strip() == "agreed", shown.stderr
    assert not list(tmp_path.rglob("*.nbi"))
