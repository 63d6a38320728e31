"""Downloads, against a stand-in for the model hub."""

import os
import re
import subprocess
import sys
import threading
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from models import weights
from models.embeddings import DEFAULT_MODEL
from models.encoder import ONNX_FILES, SAFETENSORS_FILE
from models.hub import REVISIONS, fetch
from models.matcher import MODEL as MATCHER
from tests.command_line import MAIN, ROOT, make_shop, stopped_after

WEIGHTS = b"GGUF" * 500_000
OBTAIN = """
import sys
from models.errors import ModelError
from models.weights import Weights
try:
    print(Weights(sys.argv[1]).obtain())
except ModelError as error:
    sys.exit(str(error))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.asked.append(self.path)
        content = self.server.files.get(re.sub("/resolve/[^/]+", "", self.path[1:]), b"")
        self.send_response(200 if content else 404)
        commit = re.search("/resolve/([0-9a-f]{40})/", self.path)
        self.send_header("X-Repo-Commit", commit[1] if commit else "0" * 40)
        self.send_header("ETag", f"{zlib.crc32(content):064x}")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = memoryview(self.do_HEAD())
        with suppress(ConnectionError):
            self.wfile.write(content[: len(content) // 2])
            self.server.flowing.wait(120)
            self.wfile.write(content[len(content) // 2 :])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    """For new processes, since the hub client reads its settings on import."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {"maker/Tiny-GGUF/tiny-q8_0.gguf": WEIGHTS}
        server.asked, server.flowing = [], threading.Event()
        server.flowing.set()
        server.env = os.environ | {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "STOREDESK_WEIGHTS": str(tmp_path / "weights"),
            "no_proxy": "127.0.0.1",
        }
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def finished(command, env):
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=120)


@pytest.fixture
def obtain(hub):
    return lambda name, **settings: finished([sys.executable, "-c", OBTAIN, name], hub.env | settings)


def test_the_makers_gguf_is_downloaded_once_and_again_if_cut_short(hub, obtain):
    first = obtain("maker/Tiny")
    path = Path(first.stdout.strip())
    assert path.read_bytes() == WEIGHTS
    assert "2 MB" in first.stderr

    hub.asked.clear()
    assert obtain("maker/Tiny").stdout == first.stdout
    assert not hub.asked

    os.truncate(path, 1000)
    assert obtain("maker/Tiny").stdout == first.stdout
    assert path.read_bytes() == WEIGHTS


def test_the_makers_gguf_is_found_with_capitals_in_its_name(hub, obtain):
    hub.files = {"maker/Tiny-GGUF/Tiny-Q8_0.gguf": WEIGHTS}
    assert Path(obtain("maker/Tiny").stdout.strip()).read_bytes() == WEIGHTS


def test_the_default_model_is_asked_for_at_its_revision_alone(hub, obtain):
    obtain(weights.DEFAULT_MODEL)
    files = [path.partition("/resolve/")[2] for path in hub.asked if "/resolve/" in path]
    assert files == [f"{REVISIONS[weights.DEFAULT_MODEL]}/config.json"]


def test_an_unknown_model_is_named(obtain):
    assert "does not give maker/Other/config.json" in obtain("maker/Other").stderr


def test_a_first_run_offline_says_what_is_missing(obtain):
    failed = obtain("maker/Tiny", HF_HUB_OFFLINE="1")
    assert "Check the network" in failed.stderr
    assert "Traceback" not in failed.stderr


def test_a_killed_download_starts_again_and_leaves_nothing_behind(hub, obtain, tmp_path):
    def parts():
        return list(tmp_path.rglob("*.incomplete"))

    hub.flowing.clear()
    with stopped_after([sys.executable, "-c", OBTAIN, "maker/Tiny"], until=parts, cwd=ROOT, env=hub.env):
        pass
    hub.flowing.set()
    assert Path(obtain("maker/Tiny").stdout.strip()).read_bytes() == WEIGHTS
    assert not parts()


@pytest.mark.parametrize("encoder", [DEFAULT_MODEL, "maker/Encoder"])
def test_once_the_search_models_are_downloaded_the_hub_is_not_asked_again(hub, tmp_path, encoder):
    for name in ("tokenizer.json", ONNX_FILES[0]):
        hub.files[f"{encoder}/{name}"] = fetch(DEFAULT_MODEL, name).read_bytes()
    for name in ("tokenizer.json", "config.json", SAFETENSORS_FILE):
        hub.files[f"{MATCHER}/{name}"] = fetch(MATCHER, name).read_bytes()
    shop = make_shop(tmp_path / "shop", {"returns.md": "Items can be returned within 30 days."})
    command = [*MAIN, "ask", "When can items be returned?", "--worker", "policy", "--shop", shop]
    env = hub.env | {"STOREDESK_EMBEDDINGS": f"local:{encoder}"}
    assert "30 days" in finished(command, env).stdout and hub.asked
    hub.asked.clear()
    assert "30 days" in finished(command, env | {"STOREDESK_HOME": str(tmp_path / "new")}).stdout
    assert not hub.asked
