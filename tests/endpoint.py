"""A scripted OpenAI-compatible server on loopback, for tests and benchmarks.

    with Endpoint([{"tasks": []}, Fault(429), "Hello"]) as endpoint:
        storedesk("ask", "Hi", env=endpoint.env)
        assert "Hi" in endpoint.requests[0].user

The script is a list of replies, taken in order, or a function from a Request to a reply. A reply
is text, a dict or Pydantic model (sent as JSON text), a Say or a Fault. The receipts check's calls go to
`checker` and are kept in `checks`; unless a test sets one, it finds no fault.
"""

import json
import re
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-scripted-0123456789"
_DIMENSIONS = 64


@dataclass
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def messages(self):
        return self.body.get("messages", [])

    @property
    def system(self):
        return "\n".join(_text_of(m) for m in self.messages if m["role"] in ("system", "developer"))

    @property
    def user(self):
        """The last user message."""
        return [_text_of(m) for m in self.messages if m["role"] == "user"][-1]

    @property
    def text(self):
        return "\n".join(map(_text_of, self.messages))

    @property
    def schema_name(self):
        """The name of the Pydantic class asked for, if one is."""
        return self.body.get("response_format", {}).get("json_schema", {}).get("name")

    @property
    def tokens(self):
        return count_tokens(self.text)


@dataclass
class Say:
    text: str | None = ""
    delay: float = 0.0
    finish_reason: str = "stop"
    tool_calls: list = field(default_factory=list)  # (name, arguments) pairs
    broken: bool = False  # the connection drops halfway through the body
    chunk: int = 0  # the body is sent in chunks of so many bytes
    reasoning: str = ""  # sent beside the text, as DeepSeek does
    thinking_tokens: int = 0  # counted in the total alone, as Gemini does


@dataclass
class Fault:
    status: int
    message: str = "scripted fault"
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    body: dict | str | None = None  # instead of OpenAI's error object


HANG = Say(delay=3600)  # ends when the endpoint closes


def count_tokens(text):
    return len(text) // 4 + 1


def faulting(*words):
    """A checker that faults each statement which holds one of these."""

    def checker(request):
        listed = re.findall(r'^\{"n":.*', request.user, re.MULTILINE)
        return {"faults": ["unsupported" * any(word in line for word in words) for line in listed]}

    return checker


class Endpoint:
    def __init__(self, script=(), delay=0.0):
        self.script = script if callable(script) else list(script)
        self.delay = delay  # added to every chat reply
        self.requests = []
        self.checker, self.checks = faulting(), []
        self.embedding_requests = []
        self.embedding_fault = None  # a Fault, to give in place of vectors
        self.most_at_once = 0
        self._active = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.endpoint = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def env(self):
        return {"STOREDESK_MODEL": "openai:scripted", "OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY}

    def chat(self, **options):
        from models.chat import open_chat

        return open_chat("openai:scripted", base_url=self.url, **{"api_key": KEY, **options})

    def close(self):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def answer(self, request):
        """The script's reply, once its delay has passed."""
        if self.checker and request.system.startswith("Check numbered statements"):
            self.checks.append(request)
            return _as_reply(self.checker(request))
        with self._lock:
            self.requests.append(request)
            self._active += 1
            self.most_at_once = max(self.most_at_once, self._active)
        try:
            reply = _as_reply(self._next(request))
            self._closed.wait(self.delay + reply.delay)
            return reply
        finally:
            with self._lock:
                self._active -= 1

    def _next(self, request):
        if callable(self.script):
            return self.script(request)
        try:
            return self.script.pop(0)
        except IndexError:
            return Fault(400, "the script has no reply left")


class _Server(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # the client gave up
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        if self.path == "/v1/embeddings":
            self._embed(request)
        elif self.path.partition("?")[0] != "/v1/chat/completions":
            self._fail(Fault(404, "no such route"))
        elif isinstance(reply := self.server.endpoint.answer(request), Fault):
            self._fail(reply)
        else:
            self._send(200, _completion(request, reply), broken=reply.broken, chunk=reply.chunk)

    def _embed(self, request):
        self.server.endpoint.embedding_requests.append(request)
        texts = request.body["input"]
        texts = [texts] if isinstance(texts, str) else texts
        is_text = all(isinstance(text, str) for text in texts)
        if fault := self.server.endpoint.embedding_fault if is_text else Fault(400, "no token ids"):
            self._fail(fault)
            return
        data = [{"object": "embedding", "index": i, "embedding": _vector(t)} for i, t in enumerate(texts)]
        self._send(200, {"object": "list", "model": request.body["model"], "data": data})

    def _fail(self, fault):
        self._send(fault.status, fault.body or {"error": {"message": fault.message}}, fault.headers)

    def _send(self, status, body, headers=(), broken=False, chunk=0):
        is_page = isinstance(body, str)
        payload = (body if is_page else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if is_page else "application/json")
        if chunk:
            pieces = [payload[start : start + chunk] for start in range(0, len(payload), chunk)]
            payload = b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])
            self.send_header("Transfer-Encoding", "chunked")
        else:
            self.send_header("Content-Length", str(len(payload)))
        for name, value in dict(headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload[: len(payload) // 2] if broken else payload)
        self.close_connection |= broken

    def log_message(self, *_):
        pass


def _as_reply(reply):
    if isinstance(reply, Say | Fault):
        return reply
    if hasattr(reply, "model_dump_json"):
        return Say(reply.model_dump_json())
    return Say(reply if isinstance(reply, str) else json.dumps(reply))


def _completion(request, say):
    message = {"role": "assistant", "content": say.text}
    choice = {"index": 0, "message": message, "finish_reason": say.finish_reason}
    if say.reasoning:
        message["reasoning_content"] = say.reasoning
    if say.tool_calls:
        message["tool_calls"] = [
            {
                "id": f"call_{len(request.messages)}_{i}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for i, (name, arguments) in enumerate(say.tool_calls)
        ]
        choice["finish_reason"] = "tool_calls"
    written = count_tokens((say.text or "") + "".join(json.dumps(call) for call in say.tool_calls))
    usage = {"prompt_tokens": request.tokens, "completion_tokens": written}
    return {
        "id": "scripted",
        "object": "chat.completion",
        "created": 0,
        "model": request.body["model"],
        "choices": [choice],
        "usage": {**usage, "total_tokens": sum(usage.values()) + say.thinking_tokens},
    }


def _text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _vector(text):
    """A bag of words, so that texts which share words are near each other."""
    vector = [0.01] * _DIMENSIONS
    for word in re.findall(r"\w+", text.lower()):
        vector[zlib.crc32(word.encode()) % _DIMENSIONS] += 1
    return vector
