"""The chat model on its own: what it sends, learns, retries and caches."""

import asyncio
import os
import stat
from dataclasses import replace
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from models import client
from models.chat import open_chat
from models.errors import BadReplyError, ModelError, UnusableModelError
from models.prompt import Prompt
from models.trace import traced
from models.usage import metered
from tests.endpoint import HANG, KEY, Endpoint, Fault, Say

PROMPT = Prompt("test", "Follow the rules.", "How many?")


class Count(BaseModel):
    count: int
    unit: str = ""


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE_SECONDS", 0.001)


def reply(chat, prompt=PROMPT):
    return asyncio.run(chat.reply(prompt))


def count(chat):
    return asyncio.run(chat.structured(PROMPT, Count)).count


def formats(endpoint):
    return [request.body.get("response_format", {}).get("type") for request in endpoint.requests]


def test_history_is_plain_text_in_order_and_no_tools_are_offered():
    prompt = replace(PROMPT, examples=[("e?", "e.")], history=[("h?", "h.")], grammar="root ::= x")
    with Endpoint(["Three."]) as endpoint:
        assert reply(endpoint.chat(), prompt) == "Three."
    [request] = endpoint.requests
    assert [m["content"] for m in request.messages] == [
        "Follow the rules.",
        "e?",
        "e.",
        "h?",
        "h.",
        "How many?",
    ]
    assert all(message.keys() == {"role", "content"} for message in request.messages)
    assert request.body.keys() == {"model", "messages", "stream", "max_tokens", "temperature"}


def test_a_guided_endpoint_gets_the_grammar():
    prompt = replace(PROMPT, grammar='root ::= "It is 3"')
    with Endpoint(["It is 3"]) as endpoint:
        answer = asyncio.run(endpoint.chat(guided=True).reply(prompt))
    assert answer == "It is 3"
    assert endpoint.requests[0].body["grammar"] == prompt.grammar


def test_an_outage_does_not_cost_the_strict_mode():
    with Endpoint([Fault(500)] * 9 + [{"count": 3}]) as endpoint:
        chat = endpoint.chat()
        with pytest.raises(ModelError, match="busy or failing"):
            count(chat)
        assert count(chat) == 3
    assert formats(endpoint)[-1] == "json_schema"


def test_an_endpoint_that_ignores_the_schema_is_shown_it_from_then_on():
    with Endpoint(lambda request: {"count": 3} if '"count"' in request.system else "Three.") as endpoint:
        chat = endpoint.chat()
        assert (count(chat), count(chat)) == (3, 3)
    assert len(endpoint.requests) == 3


def test_a_json_mode_that_gives_empty_replies_is_dropped():
    with Endpoint([Fault(400), "  \n", {"count": 3}]) as endpoint:
        assert count(endpoint.chat()) == 3
    assert formats(endpoint) == ["json_schema", "json_object", None]


def test_schemas_are_sent_in_the_strict_subset():
    class Lookup(BaseModel):
        kind: Literal["lookup"]
        title: str = Field("", max_length=9)

    class Total(BaseModel):
        kind: Literal["total"]

    class Job(BaseModel):
        first: Lookup = Field(description="Runs first.")
        rest: list[Annotated[Lookup | Total, Field(discriminator="kind")]] = []

    with Endpoint([{"first": {"kind": "lookup"}}]) as endpoint:
        asyncio.run(endpoint.chat().structured(PROMPT, Job))
    schema = endpoint.requests[0].body["response_format"]["json_schema"]["schema"]
    assert schema["required"] == ["first", "rest"]
    assert schema["properties"]["first"] == {"$ref": "#/$defs/Lookup"}
    assert schema["properties"]["rest"]["items"].keys() == {"anyOf"}
    assert schema["$defs"]["Lookup"] == {
        "type": "object",
        "properties": {"kind": {"type": "string", "enum": ["lookup"]}, "title": {"type": "string"}},
        "required": ["kind", "title"],
        "additionalProperties": False,
    }


def test_a_bad_reply_is_repaired_once():
    with Endpoint([{"count": "many"}, {"count": 3}, "no", "still no"]) as endpoint:
        with metered() as usage:
            assert count(endpoint.chat()) == 3
        with pytest.raises(BadReplyError, match="no complete JSON object"):
            count(endpoint.chat())
    assert usage.model_calls == 2
    assert "How many?" in endpoint.requests[1].user
    assert "count: Input should be a valid integer" in endpoint.requests[1].user


OVERFLOWS = [
    {"message": "This model's maximum context length is 4096 tokens. However, you requested 9000 tokens."},
    {"message": "You passed 9000 input tokens. However, the model's context length is only 4096 tokens."},
    {"message": "The decoder prompt (length 9000) is longer than the maximum model length of 4096."},
    {"message": "the request exceeds the available context size", "n_prompt_tokens": 9000, "n_ctx": 4096},
]


def fifty_turns(error):
    """The requests that were too long for a 4,096-token endpoint."""

    def too_long(request):
        return request.tokens + request.body["max_tokens"] > 4096

    async def converse(chat):
        history = []
        for turn in range(50):
            question = f"Question {turn}?"
            answer = await chat.reply(replace(PROMPT, user=question, history=tuple(history)))
            last = endpoint.requests[-1]
            assert (last.system, last.user) == (PROMPT.system, question)
            assert turn == 0 or f"Question {turn - 1}?" in last.text
            history.append((question, answer))

    with Endpoint(lambda r: Fault(400, body={"error": error}) if too_long(r) else "word " * 150) as endpoint:
        asyncio.run(converse(endpoint.chat()))
    return sum(map(too_long, endpoint.requests))


@pytest.mark.parametrize("error", OVERFLOWS)
def test_the_context_size_is_learnt_from_one_error(error):
    assert fifty_turns(error) == 1


def test_an_overflow_that_names_no_size_is_learnt_from_too():
    assert 1 <= fifty_turns({"message": "invalid params, context window exceeds limit (2013)"}) <= 3


def test_a_question_that_cannot_fit_is_refused_whole():
    with (
        Endpoint([Fault(400, body={"error": OVERFLOWS[0]})]) as endpoint,
        pytest.raises(ModelError, match=r"4,096 tokens.*STOREDESK_CONTEXT"),
    ):
        count(endpoint.chat())
    assert len(endpoint.requests) == 1


@pytest.mark.parametrize("wait", ["86400", "Fri, 01 Jan 2100 00:00:00 GMT"])
def test_a_wait_past_the_time_limit_is_not_begun(wait):
    with (
        Endpoint([Fault(429, headers={"Retry-After": wait})]) as endpoint,
        pytest.raises(ModelError, match="HTTP 429"),
    ):
        reply(endpoint.chat())


@pytest.mark.parametrize(
    "fault", [Fault(503), Say("half", broken=True), Fault(200, body={"error": {"code": 502, "message": "x"}})]
)
def test_a_passing_fault_is_retried(fault):
    with Endpoint([fault, fault, "ok"]) as endpoint:
        assert reply(endpoint.chat()) == "ok"


@pytest.mark.parametrize(
    "body", ["<html>Sign in</html>", {"choices": []}, {"choices": None}, {"choices": [1]}]
)
def test_a_reply_that_is_no_completion_is_explained(body):
    with Endpoint([Fault(200, body=body)]) as endpoint, pytest.raises(ModelError, match="OPENAI_BASE_URL"):
        reply(endpoint.chat())


@pytest.mark.parametrize("text", [None, "<think>Let me see", f"<think>{'hm ' * 500}</think>Thr"])
def test_a_model_that_runs_out_while_reasoning_is_given_room(text):
    with Endpoint([Say(text, finish_reason="length"), "Three.", "Four."]) as endpoint:
        chat = endpoint.chat()
        assert (reply(chat), reply(chat)) == ("Three.", "Four.")
    assert [request.body["max_tokens"] for request in endpoint.requests] == [600, 6600, 6600]


def test_a_local_server_needs_no_key_and_is_reached_past_any_proxy(monkeypatch):
    with Endpoint(["ok"]) as endpoint, Endpoint() as proxy:
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert reply(endpoint.chat(api_key=None)) == "ok"
    assert KEY not in repr(endpoint.requests)


@pytest.mark.parametrize(
    ("spec", "options", "setting"),
    [
        ("gpt-4o", {}, "STOREDESK_MODEL"),
        ("openai:", {}, "STOREDESK_MODEL"),
        ("openai:m", {}, "OPENAI_API_KEY"),
        ("openai:m", {"api_key": "sk-“1”"}, "OPENAI_API_KEY"),
        ("openai:m", {"base_url": "localhost:11434"}, "OPENAI_BASE_URL"),
        ("openai:m", {"base_url": "http://localhost:port/v1"}, "OPENAI_BASE_URL"),
    ],
)
def test_a_malformed_setting_is_named(spec, options, setting):
    with pytest.raises(UnusableModelError, match=setting):
        open_chat(spec, **options)


def test_a_hundred_calls_are_in_flight_at_once():
    async def crowd(chat):
        calls = [asyncio.create_task(chat.reply(PROMPT)) for _ in range(100)]
        async with asyncio.timeout(60):
            while endpoint.most_at_once < 100:
                await asyncio.sleep(0.05)
        for call in calls:
            call.cancel()

    with Endpoint(lambda _: HANG) as endpoint:
        asyncio.run(crowd(endpoint.chat()))
    assert len(endpoint.requests) == 100


def test_calls_are_counted_and_traced():
    calls = []
    with Endpoint(["Three."]) as endpoint, metered() as usage, traced(calls.append):
        reply(endpoint.chat())
    [call] = calls
    assert (call.purpose, call.messages, call.reply) == ("test", endpoint.requests[0].messages, "Three.")
    assert usage.prompt_tokens == call.prompt_tokens == endpoint.requests[0].tokens


def test_the_reply_cache_answers_the_same_request_only_and_survives_damage(tmp_path):
    with Endpoint(["one", "two", "three"]) as endpoint:
        assert reply(endpoint.chat(replies=tmp_path)) == "one"
        [entry] = tmp_path.iterdir()
        assert stat.S_IMODE(entry.stat().st_mode) == 0o600
        with metered() as usage:
            assert reply(endpoint.chat(replies=tmp_path)) == "one"
        assert (usage.cached_calls, usage.prompt_tokens) == (1, endpoint.requests[0].tokens)
        assert reply(endpoint.chat(replies=tmp_path), replace(PROMPT, user="And now?")) == "two"
        entry.write_text("{")
        assert reply(endpoint.chat(replies=tmp_path)) == "three"


def test_the_reply_cache_drops_what_was_used_least_recently(tmp_path, monkeypatch):
    with Endpoint(["one", "two", "new"]) as endpoint:
        other = replace(PROMPT, user="And now?")
        for prompt in (PROMPT, other):
            reply(endpoint.chat(replies=tmp_path), prompt)
        for entry in tmp_path.iterdir():
            os.utime(entry, (0, 0))
        reply(endpoint.chat(replies=tmp_path))
        monkeypatch.setattr("models.replies.MAX_BYTES", entry.stat().st_size * 1.5)
        chat = endpoint.chat(replies=tmp_path)
        assert (reply(chat), reply(chat, other)) == ("one", "new")


def test_probing_asks_the_endpoint():
    with Endpoint(["OK", Fault(401)]) as endpoint:
        assert endpoint.url in asyncio.run(endpoint.chat().probe())
        with pytest.raises(UnusableModelError):
            asyncio.run(endpoint.chat().probe())
