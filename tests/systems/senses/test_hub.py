"""Downloads, from a hub of the test's own. Its client reads its settings on import, so each use is a process."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from headway.data.errors import InputError
from headway.data.media import IMAGE, TEXT
from headway.systems.senses.backbones import find_backbone, folder_of

pytest.importorskip("huggingface_hub")
COMMIT = "ab" * 20
GOOD = {"config.json": b'{"model_type": "bert"}', "tokenizer.json": b"{}", "model.safetensors": bytes(3_000_000)}
MODELS = {
    "good": GOOD | {"pytorch_model.bin": b"pickled", "modeling.py": b"code"},
    "pickled": {"config.json": b"{}", "pytorch_model.bin": b"pickled"},
    "coded": GOOD | {"config.json": b'{"model_type": "own", "auto_map": {}}'},
}
_USER = """
import sys
from headway import InputError
from headway.systems.senses import backbones, hub
hub._PATIENCE = float(sys.argv[1])
for name in sys.argv[2:]:
    try:
        print(backbones.find_backbone("text", name).revision)
    except InputError as error:
        print(error)
print("torch" in sys.modules)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.command, self.path, self.headers["User-Agent"]))
        parts = self.path.split("?")[0].split("/")
        name = parts[parts.index("lab") + 1] if "lab" in parts else ""
        if name == "silent":
            self.server.is_over.wait()
            return
        files = MODELS.get(name, {})
        about = {"id": f"lab/{name}", "sha": COMMIT, "siblings": [{"rfilename": file} for file in files]}
        body = json.dumps(about).encode() if parts[1] == "api" and files else files.get(parts[-1])
        self.send_response(404 if body is None else 200)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(body or b"").hexdigest())
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body or b"")

    do_HEAD = do_GET

    def log_message(self, *parts):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.asked, server.is_over = [], threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01]).start()

        def find(*names, patience=30, **more):
            others = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
            own = {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "NO_PROXY": "*"}
            command = [sys.executable, "-c", _USER, str(patience), *names]
            done = subprocess.run(command, env=others | own | more, capture_output=True, text=True, check=True)
            return done.stdout.splitlines(), done.stderr

        yield find, server.asked
        server.is_over.set()
        server.shutdown()


def test_a_download_is_announced_takes_only_data_and_happens_once(hub):
    find, asked = hub
    lines, notices = find("lab/good", "lab/good")
    assert lines == [COMMIT, COMMIT, "False"]
    assert notices.startswith("Downloading lab/good (3 MB) from Hugging Face") and notices.count("\n") == 1
    fetched = [path.rpartition("/")[2] for verb, path, _ in asked if verb == "GET" and "/resolve/" in path]
    assert fetched == ["config.json", "tokenizer.json", "model.safetensors"]
    assert not any("torch" in agent or "telemetry" in path for _, path, agent in asked)
    asked.clear()
    assert find("lab/good", f"lab/good@{COMMIT}") == ([COMMIT, COMMIT, "False"], "")
    assert not asked


def test_a_model_that_cannot_be_used_is_refused_before_its_weights_come(hub):
    find, asked = hub
    pickled, coded, absent, odd, _ = find("lab/pickled", "lab/coded", "lab/absent", "not a/na/me")[0]
    assert "has no model.safetensors" in pickled
    assert "needs code of its own" in coded
    assert "neither a folder nor a model" in absent
    assert "neither a folder nor the name" in odd
    assert not any(verb == "GET" and path.endswith((".safetensors", ".bin")) for verb, path, _ in asked)


@pytest.mark.parametrize("settings", [{"HF_HUB_OFFLINE": "1"}, {"patience": 0.2}], ids=["offline", "no answer"])
def test_without_the_hub_it_says_what_to_do(hub, settings):
    (line, _), notices = hub[0]("lab/silent", **settings)
    assert line.startswith("lab/silent is not on this computer, and could not be downloaded")
    assert not notices


def test_a_folder_is_pinned_by_its_content(tmp_path):
    for name, content in GOOD.items():
        (tmp_path / name).write_bytes(content)
    backbone = find_backbone(TEXT, str(tmp_path))
    (tmp_path / "README.md").write_text("notes")
    assert folder_of(backbone) == tmp_path.resolve()
    with pytest.raises(InputError, match="is a backbone for text, not for images"):
        find_backbone(IMAGE, str(tmp_path))
    (tmp_path / "model.safetensors").write_bytes(b"other")
    with pytest.raises(InputError, match="has changed since it was used"):
        folder_of(backbone)
    (tmp_path / "model.safetensors").unlink()
    (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"a": "pytorch_model.bin"}}')
    with pytest.raises(InputError, match="not a safetensors file"):
        find_backbone(TEXT, str(tmp_path))
    with pytest.raises(InputError, match="There is no folder"):
        find_backbone(TEXT, str(tmp_path / "absent"))
