"""The shipped reader, on its real model. It downloads on the first run."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

from models.chat import open_chat
from models.errors import ModelError, UnusableModelError
from models.gbnf import pattern_of
from models.prompt import Prompt
from models.reader import ADAPTER, Reader
from models.trace import traced
from models.usage import metered
from workers.requests.grammar import grammar, model_input
from workers.requests.prompt import EXAMPLES
from workers.requests.request import written
from workers.requests.syntax import parse

ROOT = Path(__file__).parents[1]


def read(message, previous="", most=1, rules=None):
    async def first_few():
        found = []
        asked = model_input(message, previous), rules or grammar(message, previous)
        async for candidate in open_chat(None).candidates(*asked):
            found.append(candidate)
            if len(found) == most:
                break
        return found

    return asyncio.run(first_few())


def python(code):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", code], cwd=ROOT, text=True, **pipes)


def test_only_the_default_model_reads_requests():
    assert open_chat(None).reads_requests
    assert not open_chat("local:HuggingFaceTB/SmolLM2-135M-Instruct").reads_requests
    assert not open_chat("openai:big", base_url="http://127.0.0.1:1/v1").reads_requests


def test_the_adapter_is_small_enough_to_ship():
    assert ADAPTER.stat().st_size <= 25_000_000


@pytest.mark.parametrize(
    ("previous", "message", "steps"),
    [
        ("", "how many crème pots did we sell in May?", 'show units where "crème pots" during may'),
        ('show sales where "Peru" during q2', "and by month?", 'show sales by month where "Peru" during q2'),
        ("", "what are they saying about us", "themes"),
        ("", "7731 died. return or warranty?", 'order "7731" ask can_return, warranty'),
        ("", "sales easter wknd", "show sales during weekend of easter"),
        ('show sales where "Peru" during q2', "where is order #88123", 'order "#88123" ask status'),
    ],
)
def test_a_plain_message_is_read_surely_in_one_counted_call(previous, message, steps):
    calls = []
    with metered() as usage, traced(calls.append):
        [(text, probability)] = read(message, previous)
    assert written(parse(text)) == steps
    assert 0.5 < probability <= 1
    assert (usage.model_calls, [call.reply for call in calls]) == (1, [text])
    assert usage.prompt_tokens > 0 < usage.completion_tokens


def test_further_candidates_are_distinct_allowed_and_reuse_the_prompt():
    message, calls = "blue ones, numbers", []
    with traced(calls.append):
        found = read(message, most=3)
    assert len({text for text, _ in found}) == 3
    assert sum(probability for _, probability in found) <= 1.01
    assert all(pattern_of(grammar(message)).fullmatch(f" {text}\n".encode()) for text, _ in found)
    assert all(call.cached_tokens >= calls[0].prompt_tokens - 1 for call in calls[1:])


def test_a_reading_that_the_grammar_forces_stays_improbable():
    [(text, probability)] = read("sales last month", rules=r'root ::= " chat\n"')
    assert text == "chat"
    assert probability < 0.01


def test_other_scripts_are_copied_whole_and_broken_characters_do_no_harm():
    assert '緑茶セット"' in read("how many 緑茶セット did we sell \udcff")[0].text


def test_too_long_an_input_is_refused_and_the_next_is_read():
    with pytest.raises(ModelError, match="shorter"):
        read("🫖" * 1300, rules=r'root ::= " chat\n"')
    assert read("thanks!")[0].text == "chat"


def test_a_missing_adapter_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("STOREDESK_ADAPTER", str(tmp_path / "none.gguf"))
    with pytest.raises(UnusableModelError, match="STOREDESK_ADAPTER"):
        read("hello")


def test_the_model_without_its_adapter_still_fills_in_a_schema(tmp_path):
    class Weather(BaseModel):
        city: Literal["Oslo", "Lima"]

    prompt = Prompt("arguments", "Name the city that is asked about, in JSON.", "Is it raining in Lima?")
    assert asyncio.run(open_chat(None, cache=tmp_path).structured(prompt, Weather)).city == "Lima"


READ = """
import asyncio, sys
from models.chat import open_chat
async def main(rules):
    chat = open_chat(None)
    await chat.load()
    print("reading", flush=True)
    await anext(chat.candidates(" hello =>", rules))
"""


def test_a_new_process_reads_without_the_endpoint_client():
    process = python(READ + r"""asyncio.run(main('root ::= " chat\\n"')); print("openai" in sys.modules)""")
    assert process.communicate(timeout=300)[0].split() == ["reading", "False"]
    assert process.returncode == 0


def test_a_message_read_ahead_is_not_given_for_another():
    asked = [(model_input(text), grammar(text, "")) for text in ("sales in may", "top 3 products")]
    reader = Reader(ADAPTER)
    reader.start_early(*asked[0])

    async def readings():
        await reader.start()
        return [(await anext(reader.candidates(*each))).text for each in reversed(asked)]

    assert asyncio.run(readings()) == [read("top 3 products")[0].text, read("sales in may")[0].text]


def test_ctrl_c_ends_a_process_in_mid_reading():
    process = python(
        READ + """try: asyncio.run(main('root ::= " a" root'))\nexcept KeyboardInterrupt: sys.exit(130)"""
    )
    try:
        assert process.stdout.readline() == "reading\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.3)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=30)
    finally:
        process.kill()
    assert (process.returncode, errors) == (130, "")


def test_a_grammar_as_a_pattern_knows_a_beginning_even_inside_a_character():
    pattern = pattern_of('root ::= "a (" word-list ")"\nword-list ::= ("é" | [0-9]{1,2}) (" #" word-list)?\n')
    assert pattern.fullmatch("a (é #12)".encode())
    assert pattern.fullmatch("a (é".encode()[:-1], partial=True)
    assert not pattern.fullmatch(b"a (123", partial=True)


def test_a_server_that_is_dropped_at_once_stops():
    """On one core, the thread that drops it gets ahead of the server's own."""
    script = (
        "import os; from models.llama import start_server\n"
        "from models.weights import DEFAULT_MODEL, Weights\n"
        "if hasattr(os, 'sched_setaffinity'): os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})\n"
        "for _ in range(4): start_server(Weights(DEFAULT_MODEL).obtain(), 512)"
    )
    one_thread = os.environ | {"OMP_THREAD_LIMIT": "1"}
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=ROOT, env=one_thread, timeout=600).returncode == 0
    )


@pytest.mark.parametrize(("asked", "steps"), EXAMPLES)
def test_a_chat_model_may_end_its_turn_as_its_examples_do(asked, steps):
    previous, _, message = asked.rpartition(" >> ")
    assert pattern_of(grammar(message, previous, in_chat=True)).fullmatch(steps.encode())
