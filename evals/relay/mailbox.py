"""The queue: a folder of N.request and N.reply files. It holds no expected answer and no score."""

import hashlib
import json
import threading
import time
from pathlib import Path
from typing import Any

PRINTED_BYTES = 26_000  # at once
QUIET_SECONDS, TICK = 3.0, 0.2
END = "end"  # the last request, which needs no reply


class Mailbox:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._numbers: dict[str, str] = {}
        self._lock = threading.Lock()

    def open(self) -> None:
        """Keeps the requests that an earlier run had answered, so that they are not asked again."""
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in [*self._pending(), END]:
            self._request(name).unlink(missing_ok=True)
        self._numbers = {self._request(n).read_text("utf-8"): n for n in self._having("reply")}

    def close(self) -> None:
        self._request(END).touch()

    def ask(self, body: dict[str, Any]) -> str:
        """Blocks until the reply is there."""
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        text = json.dumps({"messages": body["messages"], "schema": schema}, ensure_ascii=False)
        with self._lock:
            if text not in self._numbers:
                self._numbers[text] = str(max(map(int, self._numbers.values()), default=0) + 1)
                _write(self._request(self._numbers[text]), text)
        reply = self._reply(self._numbers[text])
        while not reply.exists():
            time.sleep(TICK)
        return reply.read_text("utf-8")

    def answer(self, replies: dict[str, Any]) -> None:
        if unknown := set(replies) - set(self._pending()):
            raise ValueError(f"no request {', '.join(sorted(unknown))} is waiting")
        for number, reply in replies.items():
            text = reply if isinstance(reply, str) else json.dumps(reply, ensure_ascii=False)
            _write(self._reply(number), text)

    def printed(self, wait: float, full: bool) -> str:
        """Instructions and schemas go by their labels once a request with them has been answered."""
        pending = self._settled(time.monotonic() + wait)
        if not pending:
            return "FINISHED" if self._request(END).exists() else "Nothing is waiting yet. Ask again."
        answered = [] if full else self._having("reply")
        known = {label for number in answered for label in _standing(self._read(number))}
        parts: list[str] = []
        for number in pending:
            request = self._read(number)
            standing = _standing(request)
            lines = [f"=== {label}\n{text}\n" for label, text in standing.items() if label not in known]
            lines.append(f"=== REQUEST {number} ({', '.join(standing)})")
            lines += [f"[{m['role']}] {m['content']}" for m in request["messages"] if m["role"] != "system"]
            part = "\n".join(lines)
            if parts and len("".join([*parts, part]).encode()) > PRINTED_BYTES:
                return "\n\n".join([*parts, f"{len(pending) - len(parts)} more will follow these."])
            parts.append(part)
            known |= set(standing)
        return "\n\n".join(parts)

    def _settled(self, deadline: float) -> list[str]:
        """Requests come in bursts, so this waits for a lull."""
        pending, since = self._pending(), time.monotonic()
        while time.monotonic() < deadline and not self._request(END).exists():
            if pending and time.monotonic() - since > QUIET_SECONDS:
                break
            time.sleep(TICK)
            if (now := self._pending()) != pending:
                pending, since = now, time.monotonic()
        return pending

    def _pending(self) -> list[str]:
        return sorted(self._having("request") - self._having("reply") - {END}, key=int)

    def _having(self, kind: str) -> set[str]:
        return {path.stem for path in self.folder.glob(f"*.{kind}")}

    def _read(self, number: str) -> Any:
        return json.loads(self._request(number).read_text("utf-8"))

    def _request(self, number: str) -> Path:
        return self.folder / f"{number}.request"

    def _reply(self, number: str) -> Path:
        return self.folder / f"{number}.reply"


def _standing(request: Any) -> dict[str, str]:
    """What many requests share, by label."""
    texts = [("SYSTEM", m["content"]) for m in request["messages"] if m["role"] == "system"]
    texts += [("SCHEMA", json.dumps(request["schema"], separators=(",", ":")))] if request["schema"] else []
    return {f"{kind}-{hashlib.sha256(text.encode()).hexdigest()[:5]}": text for kind, text in texts}


def _write(path: Path, text: str) -> None:
    """The other side never sees half a file."""
    partial = path.with_name(f"{path.name}.part")
    partial.write_text(text, "utf-8")
    partial.replace(path)
