import json
import subprocess
import sys
import zipfile
from pathlib import Path


def test_the_demo_runs_from_the_built_wheel_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    assert {"py.typed", "schemas"} <= {path.name for path in (tmp_path / "site" / "headway").iterdir()}
    script = "import headway.cli.main as m; assert 'site/headway' in m.__file__.replace(chr(92), '/'); m.main()"
    command = [sys.executable, "-c", script, "demo", "--budget", "20", "--json"]
    shown = subprocess.run(command, cwd=tmp_path / "site", check=True, capture_output=True)
    result = json.loads(shown.stdout)
    assert result["verdict"] == "data_mismatch"
    assert result["improve"]["after"]["value"] < result["rungs"]["dev"]["value"] / 2
    assert "<svg" in (tmp_path / "site" / "headway-demo" / "report.html").read_text(encoding="utf-8")
