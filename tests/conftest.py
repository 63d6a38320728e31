"""Every test gets its own home, working folder and environment, and a way to run the command line."""

import json
import os
from dataclasses import dataclass
from unittest import mock

import pytest
from typer.testing import CliRunner

from app.cli import main

PLUGINS = ("pace", "browser", "postgres", "cluster", "crew", "folders", "garden_shop", "served", "tea_shop")
pytest_plugins = [f"tests.{name}" for name in PLUGINS]

OUTSIDE_SETTINGS = ("STOREDESK_", "OPENAI_", "TAVILY_", "BRAVE_", "LANGSMITH_", "LANGCHAIN_")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty STOREDESK_HOME. The developer's own settings and `.env` are out of reach."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.chdir(tmp_path_factory.mktemp("working"))
    kept = {name: value for name, value in os.environ.items() if not name.startswith(OUTSIDE_SETTINGS)}
    with mock.patch.dict(os.environ, kept | {"STOREDESK_HOME": str(folder)}, clear=True):
        yield folder


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        assert self.code == 0, self.stderr
        return json.loads(self.stdout)

    @property
    def lines(self):
        assert self.code == 0, self.stderr
        return [json.loads(line) for line in self.stdout.splitlines()]


@pytest.fixture
def storedesk():
    """Runs the command line in this process: `storedesk("order", "1001", "--json").json`."""

    def run(*arguments, input=None, env=None):
        with CliRunner().isolation(input=input, env=env) as (stdout, stderr, _):
            with pytest.raises(SystemExit) as stopped:
                main([str(argument) for argument in arguments])
            return Run(stopped.value.code or 0, stdout.getvalue().decode(), stderr.getvalue().decode())

    return run
