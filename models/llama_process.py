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

Json = dict[str, Any]

_START = "import sys; sys.path.insert(0, sys.argv[1]); from models.llama_process import serve; serve()"
_ENDED = {"error": {"message": "the model's process has ended"}}


class ServerProcess:
    """Answers `first`, which may be empty, as soon as the model has loaded."""

    def __init__(self, gguf: Path, context_tokens: int, adapter: Path, first: Json) -> None:
        arguments = map(str, (Path(__file__).parents[1], gguf, context_tokens, adapter))
        # One core is left for the parent, which would otherwise hold up all of llama.cpp's threads.
        threads = {"OMP_THREAD_LIMIT": str(max(1, (os.cpu_count() or 1) - 1))}
        command = [sys.executable, "-P", "-c", _START, *arguments]
        self._child = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=threads | os.environ)
        self._lock = threading.Lock()
        self._first, self._first_reply = first, _ENDED
        atexit.register(self._stop)
        self._send(first)

    def wait_until_loaded(self) -> bool:
        """Call it once, before any request. False if the model did not load."""
        self._first_reply = self._receive()
        return self._first_reply is not _ENDED

    def handle_completions(self, request: Json) -> Json:
        if request == self._first:
            return self._first_reply
        with self._lock:
            self._send(request)
            return self._receive()

    def _send(self, request: Json) -> None:
        assert self._child.stdin
        with suppress(OSError, ValueError):  # the missing reply shows that the process has ended
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()

    def _receive(self) -> Json:
        assert self._child.stdout
        with suppress(OSError, ValueError):
            return dict(json.loads(self._child.stdout.readline()))
        return _ENDED

    def _stop(self) -> None:
        self._child.kill()
        self._child.communicate()


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # keeps llama.cpp's own output out of the replies
    gguf, context_tokens, adapter = sys.argv[2:]
    server = start_server(Path(gguf), int(context_tokens), adapter=Path(adapter))
    for request in map(json.loads, sys.stdin):
        print(json.dumps(request and server.handle_completions(request)), file=replies, flush=True)
