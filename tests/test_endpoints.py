"""Whole turns against endpoints that misbehave as real ones do."""

import json
import os
import socket
import time

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models import client
from tests.command_line import plan, to_orders
from tests.crew import step
from tests.endpoint import HANG, KEY, Endpoint, Fault, Say
from tests.tea_shop import sql, statuses

PENDING = plan(("orders", "Order 1002"))
WITH_ADVICE = PENDING | {"advice": True}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(client, "_FIRST_PAUSE_SECONDS", 0.001)


def converse(shop, questions, *options):
    """One thread in one process, which remembers what it learns of the endpoint."""
    lines = "".join(json.dumps({"question": question, "thread": "t"}) + "\n" for question in questions)
    answers = shop.run("batch", *options, input=lines).lines
    assert [answer["status"] for answer in answers] == ["answered"] * len(questions), answers
    return answers


def form_of(request):
    return request.body.get("response_format", {}).get("type")


@pytest.mark.parametrize("status", [400, 422, 500])
@pytest.mark.parametrize(
    ("taken", "message"), [("json_object", "This response_format type is unavailable now"), (None, "no")]
)
def test_a_rejected_json_mode_gives_way_to_a_simpler_one_which_is_remembered(shop, status, message, taken):
    shop.script(lambda request: PENDING if form_of(request) == taken else Fault(status, message))
    converse(shop, ["First?", "Second?"])
    [second] = [request for request in shop.requests if "Second?" in request.user]
    assert form_of(second) == taken and '"tasks"' in second.system


def test_reasoning_is_neither_parsed_nor_shown(shop):
    thought = f"<think>Perhaps {json.dumps(plan(('orders', 'Order 1001')))}?</think>\n"
    replies = (
        f"{thought}```json\n{json.dumps(WITH_ADVICE)}\n```",
        f"{thought}Order 1002 is still pending [e1].",
    )
    answer = shop.script(*(Say(reply, chunk=3) for reply in replies)).ask()
    assert answer["answer"] == "Order 1002 is still pending [e1]."


def test_an_endpoint_that_wants_its_reasoning_back_with_tool_calls_holds_a_conversation(shop):
    def script(request):
        if any(
            "tool_calls" in message and "reasoning_content" not in message for message in request.messages
        ):
            return Fault(400, "The reasoning_content in the thinking mode must be passed back to the API.")
        task = {"task": request.user.rpartition("Question: ")[2]}
        call = ("finish", {}) if "Reports:" in request.user else ("transfer_to_orders", task)
        return Say(None, tool_calls=[call], reasoning="The orders worker knows.")

    first, second = converse(shop.script(script), ["Order 1001?", "Order 1002?"], "--mode", "supervisor")
    assert "shipped" in first["answer"] and "pending" in second["answer"]
    assert "Order 1001?" in shop.requests[-1].text and "worker knows" not in json.dumps(second)


CALL = json.dumps({"name": "Plan", "arguments": WITH_ADVICE})


@pytest.mark.parametrize(
    "replies",
    [
        [f"<tool_call>{CALL}</tool_call>"],
        [Say(None, tool_calls=[("Plan", WITH_ADVICE)])],
        ["I would look that order up.", WITH_ADVICE],
    ],
    ids=["as text", "native", "ignored"],
)
def test_a_call_in_any_form_is_read_or_repaired_and_never_shown(shop, replies):
    call = {"name": "answer", "arguments": {"text": "It is late. Order 1002 is still pending"}}
    answer = shop.script(*replies, json.dumps(call)).ask()
    assert "pending" in answer["answer"] and not set('{}"') & set(answer["answer"])


def test_small_talk_as_a_native_call_is_shown_as_words(shop):
    shop.script(Say(None, tool_calls=[("finish", {"reply": "Hello!"})]), step(finish=True, reply="Hello!"))
    assert shop.ask("Hi", "--mode", "supervisor")["answer"] == "Hello!" and len(shop.requests) == 1


@pytest.mark.parametrize(("context", "refused"), [("", 1), ("4096", 0)])
def test_fifty_turns_fit_a_small_context(shop, context, refused):
    def too_long(request):
        return request.tokens + request.body["max_tokens"] > 4096

    os.environ.update(STOREDESK_CONTEXT=context, OPENAI_API_KEY="x")  # a local server takes any key
    shop.script(
        lambda r: Fault(400, "The maximum context length is 4096 tokens.") if too_long(r) else PENDING
    )
    questions = [f"Question {n}: " + "word " * 300 + "?" for n in range(50)]
    converse(shop, questions)
    taken = [request for request in shop.requests if not too_long(request)]
    assert len(shop.requests) - len(taken) == refused
    for request, question in zip(taken, questions, strict=True):
        assert request.system.startswith("Plan how") and request.user.endswith(question)
    assert questions[-2] in taken[-1].text


def test_retry_after_is_obeyed(shop):
    times = []

    def script(_):
        times.append(time.monotonic())
        return PENDING if times[1:] else Fault(429, headers={"Retry-After": "0.3"})

    assert shop.script(script).ask()["status"] == "answered"
    assert times[1] - times[0] >= 0.3


def minimax(code):
    return Fault(200, body={"base_resp": {"status_code": code, "status_msg": f"refused {KEY}"}})


@pytest.mark.parametrize(
    ("fault", "setting"),
    [
        (Fault(401, f"Incorrect API key provided: {KEY}"), "OPENAI_API_KEY"),
        (Fault(402, "Insufficient Balance"), "OPENAI_API_KEY"),
        (Fault(429, body={"error": {"message": "Quota", "code": "insufficient_quota"}}), "OPENAI_API_KEY"),
        (minimax(1004), "OPENAI_API_KEY"),
        (minimax(2049), "OPENAI_API_KEY"),
        (Fault(404, f"The model does not exist for {KEY}"), "STOREDESK_MODEL"),
        (Fault(400, "Model Not Exist"), "STOREDESK_MODEL"),
    ],
)
def test_a_wrong_setting_is_named_at_once_and_the_key_is_not(shop, fault, setting):
    run = shop.script(fault).run("ask", "Hi")
    [message] = run.stderr.splitlines()
    assert (run.code, run.stdout, len(shop.requests)) == (1, "", 1)
    assert setting in message and KEY not in message


def test_a_refused_connection_names_the_address_without_its_password(shop):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"http://me:hunter2@127.0.0.1:{unheard.getsockname()[1]}/v1"
        run = shop.run("ask", "Hi", env={"OPENAI_BASE_URL": address})
    assert run.code == 1 and "OPENAI_BASE_URL" in run.stderr and "hunter2" not in run.stderr


def test_an_echoed_key_is_in_no_trace_traceback_or_stored_file(shop, home):
    echo = Fault(400, f"Bad request with {KEY}")
    shop.endpoint.embedding_fault = echo
    shop.script(plan(("orders", "Order 1002"), ("analyst", "Total"), advice=True), *[echo] * 9)
    env = {"STOREDESK_TRACEBACK": "1", "STOREDESK_CACHE_REPLIES": "on"}
    runs = [shop.run("ask", question, "--thread", "t", "--trace", env=env) for question in ("One?", "Two?")]
    runs.append(shop.run("search", "returns", env=env))
    assert [run.code for run in runs] == [0, 1, 1] and "Bad request with [key]" in runs[0].stdout
    assert not any(KEY in run.stdout + run.stderr for run in runs)
    assert not any(KEY.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


HALF = json.dumps(sql("SELECT sum(total) FROM orders"))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (HANG, "STOREDESK_TIMEOUT"),
        (Say(HALF, broken=True), "broke off"),
        (Say(HALF, finish_reason="length"), "cut off"),
        (Say(HALF, finish_reason="insufficient_system_resource"), "broke off"),
        (Say(HALF, finish_reason="content_filter"), "withheld"),
    ],
)
def test_a_reply_that_never_ends_or_ends_early_leaves_the_evidence_in_hand(shop, fault, cause):
    os.environ["STOREDESK_TIMEOUT"] = "4"
    answer = shop.script(plan(("orders", "Order 1002"), ("analyst", "Total")), *[fault] * 3).ask()
    assert (answer["status"], statuses(answer)) == ("partial", ["done", "failed"])
    assert "pending" in answer["answer"] and cause in answer["answer"] and "1,561" not in answer["answer"]


def test_rejected_parameters_are_dropped_or_respelt_and_remembered(shop):
    def script(request):
        if "max_tokens" in request.body:
            return Fault(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        if "temperature" in request.body:
            return Fault(400, "Unsupported value: 'temperature' does not support 0.0 with this model.")
        return to_orders(request)

    converse(shop.script(script), ["Order 1001?", "Order 1002?"])
    assert list(map(form_of, shop.requests)) == ["json_schema"] * 4
    assert "max_completion_tokens" in shop.requests[-1].body


def test_embeddings_are_sent_as_text_past_any_proxy_and_no_tokenizer_is_fetched(shop):
    os.environ["TIKTOKEN_CACHE_DIR"] = str(shop.folder.parent / "no-tokenizers")
    with Endpoint() as proxy:
        address = proxy.url.removesuffix("/v1")
        os.environ.update(http_proxy=address, https_proxy=address, no_proxy="", NO_PROXY="")
        passages = shop.run("search", "shipping costs", "--json").json["passages"]
    assert passages[0]["source"] == "shipping.md > Shipping" and shop.endpoint.embedding_requests


ODD = ["\ud800", "\0", "\x1b[2J", "{0}", "%s", "[e1]", "NOT_FOUND", "1e999", "9" * 5000, "t1", "Order 1001"]
WORDS = st.lists(st.sampled_from(ODD) | st.text(max_size=5), max_size=3).map(" ".join)
WORKERS = st.sampled_from(["orders", "analyst", "policy", "web"])
TASKS = st.lists(
    st.fixed_dictionaries({"id": WORDS, "worker": WORKERS, "name": WORKERS, "task": WORDS}), max_size=2
)
ANY_REPLY = st.fixed_dictionaries(
    {"tasks": TASKS, "calls": TASKS},
    optional={"advice": st.booleans(), **dict.fromkeys(["reply", "language", "sql", "missing"], WORDS)},
)


@settings(
    derandomize=True,
    max_examples=40,
    phases=["generate"],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(ANY_REPLY, WORDS, st.sampled_from(["planner", "supervisor"]))
def test_whatever_the_model_writes_a_turn_ends_in_an_answer_that_can_be_stored(shop, fields, words, mode):
    shop.run("threads", "delete", "t")
    shop.script(lambda request: fields if "response_format" in request.body else words)
    answer = shop.ask("Well?", "--mode", mode, "--thread", "t")
    assert answer["answer"] and "Error:" not in answer["answer"]


OUT_OF_ROOM = Fault(400, "Could not finish the message because max_tokens or model output limit was reached.")


@pytest.mark.parametrize(
    "spent",
    [OUT_OF_ROOM, Say('{"tasks":', finish_reason="length", thinking_tokens=1190)],
    ids=["OpenAI", "Gemini"],
)
def test_a_limit_spent_on_hidden_thinking_is_raised(shop, spent):
    assert shop.script(spent, PENDING).ask()["status"] == "answered"
    first, second = (request.body["max_tokens"] for request in shop.requests)
    assert second > first + 1000


def test_check_passes_a_model_that_thinks_past_its_limit(shop):
    assert "(answers)" in shop.script(OUT_OF_ROOM).run("check").stdout


def test_a_bad_key_that_comes_as_a_400_is_sent_once_and_named(shop):
    error = {"code": 400, "message": "API key not valid. Please pass a valid API key."}
    run = shop.script(lambda _: Fault(400, body=[{"error": error}])).run("ask", "Hi")
    assert (run.code, len(shop.requests)) == (1, 1) and "OPENAI_API_KEY" in run.stderr


@pytest.mark.parametrize("route", ["", "/", "/chat/completions"])
def test_a_query_in_the_address_stays_a_query(shop, route):
    os.environ["OPENAI_BASE_URL"] = f"{shop.endpoint.url}{route}?api-version=2024-10-21"
    assert shop.script(PENDING).ask()["status"] == "answered"
    assert shop.requests[0].path == "/v1/chat/completions?api-version=2024-10-21"
    assert shop.requests[0].headers["api-key"] == os.environ["OPENAI_API_KEY"]


def test_a_search_has_the_headers_that_searxngs_limiter_asks_for(shop, web):
    shop.script("").ask("tea prices", "--worker", "web")
    headers = web.searches[0].headers
    assert (headers["user-agent"], headers["accept"], headers["accept-encoding"]) == (
        "Storedesk",
        "*/*",
        "gzip",
    )
    assert headers["accept-language"]
