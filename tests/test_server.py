"""The HTTP API, on a real server."""

import asyncio
import csv
import io
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import quote

import httpx
import pandas as pd
import pytest

from tests.command_line import plan
from tests.crew import Stub, step
from tests.endpoint import HANG, Endpoint, Fault
from tests.served import Gate, events_of, team_on
from tests.waiting import wait_until
from tools.query import pandas_available

ONE_TASK = plan(("orders", "the order"))


def test_a_turn_streams_its_events_and_is_kept_on_its_thread(desk, serve):
    server, name = serve(desk(ONE_TASK).team), "returns / März?"
    with server.streaming(thread=name) as response:
        events = list(events_of(response))
    assert response.headers["content-type"].startswith("text/event-stream")
    kinds = ["planned", "task_started", "task_finished", "answer_text", "finished"]
    assert [event["type"] for event in events] == kinds
    path = f"/api/threads/{quote(name, safe='')}"
    assert server.http.get(path).json()["turns"] == [events[-1]["answer"]]
    assert "Found the order." in server.http.get(path, params={"format": "markdown"}).text
    assert [thread["name"] for thread in server.http.get("/api/threads").json()] == [name]
    assert [server.http.delete(path).status_code for _ in range(2)] == [204, 404]
    assert server.http.get(path).status_code == 404


def test_the_supervisor_answers_too(desk, serve):
    server = serve(desk(step(("orders", "the order"), finish=True)).team)
    assert server.ask(mode="supervisor").json()["answer"] == "Found the order. [e1]"


def test_a_plan_waits_for_its_decision(desk, serve):
    server = serve(desk(ONE_TASK).team)
    [task] = server.ask(thread="t", review_plan=True).json()["pause"]["tasks"]

    def edit(**change):
        decision = {"action": "edit", "tasks": [task | change]}
        return server.http.post("/api/resume", json={"thread": "t", "decision": decision})

    assert edit(worker="nobody").status_code == 422
    assert edit(task="another order").json()["answer"] == "Found another order. [e1]"


@pytest.mark.parametrize("stream", [True, False])
def test_a_dropped_connection_stops_the_turn_and_frees_the_thread(desk, serve, stream):
    gate = Gate()
    server = serve(desk(lambda _: ONE_TASK, workers={"orders": Stub(gate)}).team)

    async def leave():
        async with httpx.AsyncClient(base_url=server.url, timeout=120) as http:
            body = {"question": "First?", "thread": "t", "stream": stream}
            asking = asyncio.create_task(http.post("/api/ask", json=body))
            await asyncio.to_thread(wait_until, lambda: gate.waiting)
            asking.cancel()

    asyncio.run(leave())
    wait_until(lambda: gate.stopped)
    gate.opened = True
    answer = server.ask("Second?", thread="t").json()
    assert (answer["status"], answer["question"], answer["turn"]) == ("answered", "Second?", 1)


def test_a_thread_survives_a_drop_at_any_moment(desk, serve):
    server = serve(desk(lambda _: ONE_TASK).team)
    for delay in range(0, 60, 3):
        thread = f"new{delay}" if delay % 2 else "old"
        with server.streaming("Dropped?", thread=thread):
            time.sleep(delay / 1000)
        assert server.ask("Next?", thread=thread).json()["answer"] == "Found the order. [e1]"


def test_a_thread_takes_one_question_at_a_time(desk, serve):
    gate = Gate()
    server = serve(desk(ONE_TASK, workers={"orders": Stub(gate)}).team)
    with server.streaming(thread="t") as first:
        assert server.ask(thread="t", stream=True).status_code == 409
        gate.opened = True
        assert list(events_of(first))[-1]["answer"]["status"] == "answered"


def test_a_hundred_conversations_run_at_once_and_stay_apart(desk, serve):
    gate = Gate(lambda brief: f"Found {brief.task}.")
    shop = desk(lambda asked: plan(("orders", asked.user.split()[-1])), workers={"orders": Stub(gate)})
    server, names = serve(shop.team), [f"case{n}" for n in range(100)]
    with ThreadPoolExecutor(len(names)) as pool:
        replies = [pool.submit(server.ask, name, thread=name) for name in names]
        wait_until(lambda: gate.waiting == len(names))
        gate.opened = True
    assert [reply.result().json()["answer"] for reply in replies] == [f"Found {n}. [e1]" for n in names]


def test_an_unusable_model_is_an_error_with_its_cause(desk, serve):
    server = serve(desk(lambda _: Fault(401)).team)
    plain = server.ask()
    with server.streaming() as response:
        assert list(events_of(response)) == [plain.json()]
    assert plain.status_code == 502 and "OPENAI_API_KEY" in plain.json()["error"]["message"]


def test_a_silent_stream_is_kept_alive(desk, serve, monkeypatch):
    monkeypatch.setattr("app.server.turns.PING_SECONDS", 0.05)
    with serve(desk(ONE_TASK, workers={"orders": Stub(Gate())}).team).streaming() as response:
        assert ": ping" in response.iter_lines()


def test_the_tools_give_what_the_commands_give(sample, storedesk):
    sql = "SELECT status, count(*) AS n FROM orders GROUP BY 1 ORDER BY 1"
    assert sample.http.post("/api/query", json={"sql": sql}).json() == storedesk("query", sql, "--json").json
    [[order]] = sample.http.post("/api/query", json={"sql": "SELECT min(order_id) FROM orders"}).json()[
        "rows"
    ]
    assert sample.http.get(f"/api/orders/{order}").json() == storedesk("order", order, "--json").json
    assert sample.http.get("/api/orders/nothing").json()["found"] is False
    found = sample.http.get("/api/search", params={"text": "return window", "limit": 2}).json()["passages"]
    assert len(found) == 2 and "returns.md" in found[0]["source"]
    assert sample.http.post("/api/query", json={"sql": "DROP TABLE orders"}).status_code == 422


def test_a_download_holds_every_row(sample):
    asked = {"sql": "SELECT order_id, '=1+1' AS note FROM orders"}
    total = sample.http.post("/api/query", json=asked).json()["total_rows"]
    text = sample.http.post("/api/export", json=asked).content.decode("utf-8-sig")
    rows = list(csv.reader(io.StringIO(text)))
    assert len(rows) == total + 1 and rows[1][1] == "'=1+1"
    sheet = sample.http.post("/api/export?format=xlsx", json=asked).content
    assert list(pd.read_excel(io.BytesIO(sheet), engine="calamine")["note"]) == ["=1+1"] * total


@pytest.mark.skipif(not pandas_available(), reason="pandas code cannot be confined here")
def test_a_download_of_pandas_code_holds_more_rows_than_a_result_shows(sample):
    download = sample.http.post("/api/export", json={"code": "result = list(range(10_001))"})
    assert len(download.text.splitlines()) == 10_002


def test_only_a_trend_or_ranking_is_charted(sample):
    def chart(*rows):
        return sample.http.post("/api/chart", json={"columns": ["name", "total"], "rows": rows})

    assert "&lt;b&gt;" in chart(["<b>", 2], ["c", 1]).text
    assert chart(["a", "x"], ["b", "y"]).status_code == 204
    assert chart(["a", 1], ["b"]).status_code == 422


def test_the_suggested_questions_are_answered(sample):
    suggested = sample.http.get("/api/shop").json()["suggestions"]
    assert {item["worker"] for item in suggested} == {"analyst", "orders", "policy"}
    answers = [sample.ask(item["message"]).json() for item in suggested if item["worker"] != "policy"]
    assert [answer["status"] for answer in answers] == ["answered"] * (len(suggested) - 2)


def test_suggestions_follow_the_shop(serve, home, tmp_path):
    rows = "".join(f"A-{n},2024-03-{n:02},{('open', 'sent')[n % 2]}\n" for n in range(1, 29))
    (tmp_path / "orders.csv").write_text(f"OrderId,OrderDate,OrderStatus\n{rows}")
    (tmp_path / "faq.md").write_text("# Help\n\n## Do you ship abroad?\n\nYes, to all of Europe.\n")
    with Endpoint() as endpoint:
        shop = serve(team_on(endpoint, home, shop=tmp_path)).http.get("/api/shop").json()
    assert [item["question"] for item in shop["suggestions"]] == [
        "Orders by month",
        "Orders by status",
        "What data is there?",
        "Where is order A-28?",
        "Do you ship abroad?",
    ]


def test_the_schema_describes_the_routes_and_events(desk, serve):
    http = serve(desk().team).http
    schema = http.get("/openapi.json").json()
    assert {"/api/ask", "/api/jobs", "/v1/chat/completions"} <= set(schema["paths"])
    assert {"Answer", "TaskFinished", "Failed"} <= set(schema["components"]["schemas"])
    assert http.get("/docs").status_code == 404


def test_the_command_serves_until_it_is_interrupted():
    command = [sys.executable, Path(__file__).parent.parent / "main.py", "serve", "--port", "0"]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        Endpoint([HANG]) as endpoint,
        subprocess.Popen(command, env=os.environ | endpoint.env, **options) as process,
    ):
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            assert "<title>Storedesk" in httpx.get(address, timeout=60).text
            asked = {"question": "Hi", "stream": True}
            with httpx.stream("POST", f"{address}/api/ask", json=asked, timeout=60) as response:
                wait_until(lambda: endpoint.requests)
                process.send_signal(signal.SIGINT)
                assert [event["error"]["status"] for event in events_of(response)] == [503]
            assert "Traceback" not in process.communicate(timeout=60)[1]
            assert process.returncode == 0
        finally:
            process.kill()
