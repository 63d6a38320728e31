"""llama.cpp's server in a child process, which takes one request a line and ends when its input does.

Loading a model holds Python's lock, so only another process can do it while this one imports.
"""

import atexit
import json
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from models.llama import start_server

_START = "import sys; sys.path.insert(0, sys.argv[1]); from models.llama_process import serve; serve()"


class ServerProcess:
    def __init__(self, gguf: Path, context_tokens: int, adapter: Path) -> None:
        command = [
            sys.executable,
            "-P",
            "-c",
            _START,
            Path(__file__).parents[1],
            gguf,
            context_tokens,
            adapter,
        ]
        self._child = Popen(list(map(str, command)), stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
        self._lock = threading.Lock()
        atexit.register(self._stop)

    def is_ready(self) -> bool:
        """Waits for the model to load."""
        return "error" not in self.handle_completions({})

    def handle_completions(self, request: dict[str, Any]) -> dict[str, Any]:
        assert self._child.stdin and self._child.stdout
        with self._lock, suppress(OSError, ValueError):
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()
            return dict(json.loads(self._child.stdout.readline()))
        return {"error": {"message": "the model's process has ended"}}

    def _stop(self) -> None:
        self._child.kill()
        self._child.communicate()


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever llama.cpp prints is no reply
    gguf, context_tokens, adapter = sys.argv[2:]
    server = start_server(Path(gguf), int(context_tokens), adapter=Path(adapter))
    for request in map(json.loads, sys.stdin):
        print(json.dumps(request and server.handle_completions(request)), file=replies, flush=True)
