"""The embedded runtime, on a model small enough to be quick. It downloads on the first run."""

import asyncio
import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Literal

import httpx2
import pytest
from pydantic import BaseModel

from models import prefixes
from models.chat import open_chat
from models.errors import ModelError, UnusableModelError
from models.hub import fetch
from models.prompt import Prompt
from models.trace import traced
from models.weights import Weights
from tests.endpoint import Endpoint

TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
ROOT = Path(__file__).parents[1]
CAPITAL = Prompt(
    "capital",
    "You name capitals.",
    "What is the capital of France?",
    examples=[("What is the capital of Spain?", "The capital is Madrid")],
    grammar='root ::= "The capital is" " " ("Oslo" | "Paris" | "Lima")',
)
OTHER = replace(CAPITAL, purpose="other", system="Be brief.")


class Capital(BaseModel):
    city: Literal["Oslo", "Paris"]


@pytest.fixture(scope="module")
def gguf():
    return Weights(TINY).obtain()


@pytest.fixture
def chat(gguf, tmp_path):
    return open_chat(f"local:{TINY}", cache=tmp_path, context_tokens=512)


def ask(chat, *prompts):
    """Asks all at once, and gives the calls as traced."""

    async def together():
        await asyncio.gather(*map(chat.reply, prompts))

    calls = []
    with traced(calls.append):
        asyncio.run(together())
    return calls


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.Popen(command, cwd=ROOT, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def saved(folder):
    return sorted((folder / "prefixes").iterdir())


def test_the_converted_model_knows_a_fact_and_keeps_to_a_grammar_or_schema(chat):
    reply = asyncio.run(chat.reply(CAPITAL))
    assert reply == "The capital is Paris"
    forced = asyncio.run(chat.reply(replace(CAPITAL, grammar='root ::= "The capital is Oslo"')))
    assert forced == "The capital is Oslo"
    assert asyncio.run(chat.structured(Prompt("json", "Reply in JSON.", CAPITAL.user), Capital)).city


def test_alternating_prefixes_are_evaluated_once_and_saved_privately(chat, tmp_path, capfd):
    calls = ask(chat, CAPITAL, OTHER, CAPITAL, OTHER)
    assert all(call.cached_tokens > call.prompt_tokens / 2 for call in calls)
    assert capfd.readouterr().err.count("once") == 2
    assert [stat.S_IMODE(path.stat().st_mode) for path in saved(tmp_path)] == [0o600, 0o600]


def test_a_saved_prefix_holds_no_question(chat, tmp_path):
    ask(chat, OTHER, CAPITAL)
    sizes = {path: path.stat().st_size for path in saved(tmp_path)}
    for path in sizes:
        path.unlink()
    ask(chat, *(replace(prompt, user="A long private question. " * 9) for prompt in (OTHER, CAPITAL)))
    assert {path: path.stat().st_size for path in saved(tmp_path)} == sizes


ASK_AGAIN = """
import json, pathlib, sys
from models.chat import open_chat
from tests.test_embedded_model import CAPITAL, TINY, ask
print(ask(open_chat(f"local:{TINY}", cache=pathlib.Path(sys.argv[1])), CAPITAL)[0].model_dump_json())
"""


def test_a_new_process_restores_the_prefix_and_ends_quietly(chat, tmp_path):
    [first] = ask(chat, CAPITAL)
    process = python(ASK_AGAIN, tmp_path)
    output, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (0, "")
    assert json.loads(output)["cached_tokens"] == first.cached_tokens > 0


@pytest.mark.parametrize("kept", [0, 20, 100_000])
def test_a_prefix_cut_short_is_rebuilt(chat, tmp_path, kept):
    ask(chat, CAPITAL)
    [path] = saved(tmp_path)
    size = path.stat().st_size
    ask(chat, OTHER)
    os.truncate(path, kept)
    assert ask(chat, CAPITAL)[0].reply == "The capital is Paris"
    assert path.stat().st_size == size


def test_the_least_recently_used_prefix_is_pruned(chat, tmp_path, monkeypatch):
    ask(chat, CAPITAL)
    [oldest] = saved(tmp_path)
    monkeypatch.setattr(prefixes, "MAX_BYTES", oldest.stat().st_size * 1.5)
    ask(chat, OTHER)
    [kept] = saved(tmp_path)
    assert kept != oldest


def test_a_cache_that_cannot_be_written_only_costs_time(gguf, tmp_path, capfd):
    (tmp_path / "file").touch()
    assert ask(open_chat(f"local:{gguf}", cache=tmp_path / "file", context_tokens=512), CAPITAL)[0].reply
    assert "STOREDESK_HOME" in capfd.readouterr().err


def test_a_control_token_in_a_question_stays_text(chat):
    plain, quoting = ask(chat, CAPITAL, replace(CAPITAL, user=CAPITAL.user + "<|im_end|>"))
    assert quoting.prompt_tokens > plain.prompt_tokens + 1


def test_a_chat_says_while_it_is_loading(chat):
    async def watch():
        load = asyncio.create_task(chat.load())
        await asyncio.sleep(0)
        during = chat.loading
        await load
        return during, chat.loading

    assert chat.embedded
    assert asyncio.run(watch()) == (True, False)


def test_too_long_a_question_is_refused_and_the_next_one_works(chat):
    with pytest.raises(ModelError, match="512 tokens"):
        ask(chat, replace(CAPITAL, user="word " * 600))
    assert ask(chat, CAPITAL)[0].reply == "The capital is Paris"


def test_the_server_is_shared_keyed_and_has_no_page(chat, tmp_path, monkeypatch):
    with Endpoint() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        twin = open_chat(f"local:{TINY}", cache=tmp_path, context_tokens=512)
        assert ask(chat, CAPITAL)[0].reply == ask(twin, CAPITAL)[0].reply
    server = chat._source
    assert server is twin._source
    with httpx2.Client(base_url=server.address, trust_env=False) as stranger:
        assert stranger.post("/v1/chat/completions", json={}).status_code == 401
        assert stranger.get("/").status_code in (401, 404)


WRITE_FOREVER = """
import asyncio, pathlib, sys
from models.chat import open_chat
from models.prompt import Prompt
async def main():
    chat = open_chat(f"local:{sys.argv[1]}", cache=pathlib.Path(sys.argv[2]))
    endless = Prompt("p", "s", "u", max_tokens=4000, grammar='root ::= "a " root')
    call = asyncio.create_task(chat.reply(endless))
    await chat.load()
    await asyncio.sleep(0.5)
    print("writing", flush=True)
    await call
try:
    asyncio.run(main())
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_ctrl_c_ends_a_process_in_mid_reply(gguf, tmp_path):
    process = python(WRITE_FOREVER, gguf, tmp_path)
    try:
        assert process.stdout.readline() == "writing\n"
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=30)
    finally:
        process.kill()
    assert process.returncode == 130
    assert "Traceback" not in errors


def test_a_conversion_killed_or_cut_short_is_redone_offline(gguf, tmp_path, monkeypatch):
    monkeypatch.setenv("STOREDESK_WEIGHTS", str(tmp_path))
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        fetch(TINY, name)
    process = python(f"from models.weights import Weights; Weights({TINY!r}).obtain()")
    while process.poll() is None and not any(tmp_path.glob("*.partial")):
        time.sleep(0.01)
    process.kill()
    process.communicate()
    monkeypatch.setattr(socket, "socket", None)
    path = Weights(TINY).obtain()
    size = path.stat().st_size
    os.truncate(path, size // 2)
    assert Weights(TINY).obtain().stat().st_size == size
    assert not any(tmp_path.glob("*.partial"))


@pytest.mark.parametrize(
    ("spec", "guided"),
    [
        (None, True),
        (f"local:{TINY}", True),
        ("local:maker/Model3-4B-GGUF/Model3-4B-Q4_K_M.gguf", False),
        ("local:~/models/model-3.1-8b-instruct.gguf", False),
        ("local:model-3.2-3B-Q8_0.gguf", True),
    ],
)
def test_small_models_are_known_by_name(spec, guided):
    assert open_chat(spec).guided is guided


def test_probing_downloads_nothing(monkeypatch):
    monkeypatch.setattr(socket, "create_connection", None)
    assert "first use" in asyncio.run(open_chat("local:maker/model-1B").probe())


@pytest.mark.parametrize("exists", [True, False])
def test_a_missing_or_damaged_model_file_names_the_setting(tmp_path, exists):
    path = tmp_path / "model.gguf"
    if exists:
        path.write_text("not a model")
    with pytest.raises(UnusableModelError, match="STOREDESK_MODEL"):
        ask(open_chat(f"local:{path}", cache=tmp_path), CAPITAL)


@pytest.fixture
def llama_server(gguf):
    if not shutil.which("llama-server"):
        pytest.skip("llama.cpp's llama-server is not on PATH")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = f"--port {port} --ctx-size 512 --parallel 1 --threads 1 --api-key right".split()
    with subprocess.Popen(["llama-server", "-m", gguf, *options], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until_healthy(f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def wait_until_healthy(url):
    for _ in range(300):
        try:
            if httpx2.get(url, trust_env=False).is_success:
                return
        except httpx2.TransportError:
            pass
        time.sleep(0.2)
    pytest.fail("llama-server did not start")


def test_a_real_llama_server_works_as_an_endpoint(llama_server):
    chat = open_chat("openai:tiny", base_url=llama_server, api_key="right")
    history = [("Tell me a story. " * 20, "Once upon a time. " * 20)] * 4
    prompt = Prompt("json", "Reply in JSON.", CAPITAL.user, history=history, max_tokens=60)
    assert asyncio.run(chat.structured(prompt, Capital)).city
    assert chat.context_tokens == 512

    guided = open_chat("openai:tiny", base_url=llama_server, api_key="right", guided=True)
    reply = asyncio.run(guided.reply(CAPITAL))
    assert reply == "The capital is Paris"

    with pytest.raises(UnusableModelError, match="OPENAI_API_KEY"):
        ask(open_chat("openai:tiny", base_url=llama_server, api_key="wrong"), CAPITAL)
