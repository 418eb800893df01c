import os
import shutil
import subprocess
import sys
from pathlib import Path

import headway


def test_a_cached_kernel_follows_a_change_in_the_kernel_that_it_calls(tmp_path):
    shutil.copytree(Path(headway.__file__).parent, tmp_path / "headway", ignore=shutil.ignore_patterns("__pycache__"))
    models, start = tmp_path / "headway" / "models", "from headway.models.compiling import kernel\n"
    (models / "outer.py").write_text(f"{start}from headway.models.inner import g\n@kernel\ndef f(): return g()\n")
    for answer in (1, 22):
        (models / "inner.py").write_text(f"{start}@kernel\ndef g(): return {answer}\n")
        command = [sys.executable, "-c", "from headway.models.outer import f; print(f())"]
        shown = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
        assert shown.stdout.strip() == str(answer), shown.stderr
