"""What the command line's tests share: a small shop, a scripted model, and a real terminal."""

import os
import pty
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.endpoint import Endpoint, Fault

ROOT = Path(__file__).parent.parent
MAIN = [sys.executable, str(ROOT / "main.py")]

# A shell starts a background job with SIGINT ignored, and the processes under test would inherit that.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

ORDERS = """\
order_id,order_date,status,country,total
1001,2026-11-03,shipped,France,120.50
1002,2026-12-09,processing,Spain,80.25
1003,2026-12-20,shipped,France,19.25
"""


def make_shop(folder, files=()):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in {"orders.csv": ORDERS, **dict(files)}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def plan(*tasks, **more):
    """A planner's reply. Each task is (worker, text, *needs), and they are numbered t1, t2, ..."""
    numbered = [(f"t{number}", *task) for number, task in enumerate(tasks, 1)]
    return {"tasks": [{"id": i, "worker": w, "task": t, "needs": n} for i, w, t, *n in numbered]} | more


def remembering(request):
    """A planner's reply to "Remember that ...", and else `to_orders`."""
    note = request.user.partition("Question: Remember that ")[2]
    return {"remember": note} if note else to_orders(request)


def by_schema(**replies):
    """A script that answers by the name of the class asked for. A reply may be a function of the request."""

    def script(request):
        reply = replies.get(request.schema_name, Fault(400, f"nothing scripted for {request.schema_name}"))
        return reply(request) if callable(reply) else reply

    return script


def to_orders(request):
    """A planner that gives the question to the orders worker."""
    return plan(("orders", request.user.rpartition("Question: ")[2]))


@contextmanager
def model(script=()):
    """The scripted endpoint, set as the chat and the embedding model of this test's environment."""
    with Endpoint(script) as endpoint:
        os.environ.update(endpoint.env, STOREDESK_EMBEDDINGS="openai:words")
        yield endpoint


@contextmanager
def stopped_after(command, until, then=signal.SIGKILL, **options):
    """A process of its own. The block runs once `until()` holds, and then the process gets the signal."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            deadline = time.monotonic() + 120
            while not until():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.05)
            yield
            process.send_signal(then)
            process.wait(60)
        finally:
            process.kill()


class Terminal:
    """`python main.py ARGUMENTS` on a pseudo-terminal."""

    def __init__(self, *arguments):
        self._ours, theirs = pty.openpty()
        self.process = subprocess.Popen(
            [*MAIN, *map(str, arguments)],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
        )
        os.close(theirs)
        self.screen, self._read_to = "", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def expect(self, text, seconds=120):
        deadline = time.monotonic() + seconds
        while (found := self.screen.find(text, self._read_to)) < 0:
            ready = select.select([self._ours], [], [], max(deadline - time.monotonic(), 0))[0]
            assert ready, f"{text!r} never came:\n{self.screen}"
            try:
                self.screen += os.read(self._ours, 65536).decode(errors="replace")
            except OSError:
                raise AssertionError(f"it ended without {text!r}:\n{self.screen}") from None
        self._read_to = found + len(text)

    def answer(self, question, line):
        self.expect(question)
        os.write(self._ours, f"{line}\n".encode())
