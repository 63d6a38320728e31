"""The installed package works from any folder, even one with modules named like its own."""

import json
import subprocess
import venv
import zipfile
from pathlib import Path

import pytest

from tests.command_line import ROOT
from tools.query import pandas_available

pytestmark = pytest.mark.packaging


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done.stdout


def megabytes(folder):
    return int(run("du", "-sm", folder).split()[0])


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """A new environment, which gets no dependency but those that the package declares."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True, with_pip=True)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_installed_command_finds_its_sample_shop(programs, tmp_path, source):
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
        [package] = tmp_path.glob("storedesk-*.whl")
    run(programs / "pip", "uninstall", "--yes", "storedesk")
    run(programs / "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", package)
    Path("data").mkdir()
    for decoy in ("tools.py", "app.py", "pandas.py", "data/__init__.py"):
        Path(decoy).write_text("raise SystemExit('the wrong module')")

    def storedesk(*arguments):
        return json.loads(run(programs / "storedesk", *arguments, "--json"))

    assert storedesk("order", "O001203")["found"]
    assert "returns.md" in storedesk("search", "return window")["passages"][0]["source"]
    assert "synthesize" in storedesk("graph")["mermaid"]
    assert "105" in storedesk("ask", "/show cancelled_orders")["answer"]
    assert storedesk("query", "SELECT count(*) FROM orders", "--export", "a.xlsx")["rows"] == [[3000]]
    if source == "wheel" and pandas_available():
        code = ("query", "--pandas", "result = len(orders)")
        refused = subprocess.run([programs / "storedesk", *code], capture_output=True, text=True)
        assert refused.returncode == 1 and "pip install '.[pandas]'" in refused.stderr
        assert megabytes(programs.parent) < 850
        run(programs / "pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", f"{package}[pandas]")
        assert storedesk(*code)["rows"] == [[3000]]


def test_the_wheel_holds_the_reader_and_every_data_file(programs, tmp_path):
    run(programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    [wheel] = tmp_path.glob("storedesk-*.whl")
    held = set(zipfile.ZipFile(wheel).namelist())
    packages = ("app", "graph", "workers", "tools", "index", "data", "models")
    assert {"models/reader.gguf", *run("git", "-C", ROOT, "ls-files", *packages).splitlines()} <= held
