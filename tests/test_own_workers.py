"""Workers that shop.toml adds: their arguments, results, failures and approval."""

import asyncio
import json
import socket
import sys
import threading
from contextlib import contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import uvicorn
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp.server import MCPServer

from app.settings import Settings
from app.team import Team
from graph.state import Budget
from tests.command_line import by_schema, make_shop, model, plan
from tools.user_results import MAX_CHARACTERS, evidence_from

OWN = '[workers.own]\ndescription = "Ours."\ntool = "tools.py:run"\n'
READ_ONLY = OWN + "read_only = true\n"


@pytest.fixture
def shop_with(storedesk, tmp_path):
    def build(config, code=""):
        shop = make_shop(tmp_path / "shop", {"shop.toml": config, "tools.py": code})
        storedesk("trust", shop)
        return shop

    return build


@pytest.fixture
def ask(storedesk, shop_with):
    def run(config, code="", question="Go", *options, worker="own", env=None):
        shop = shop_with(config, code)
        return storedesk("ask", question, "--worker", worker, "--shop", shop, "--json", *options, env=env)

    return run


def test_the_planner_learns_of_a_new_worker_and_its_print_spoils_no_json(storedesk, shop_with):
    shop = shop_with(
        READ_ONLY, "print('loading')\ndef run(task):\n    print('noise')\n    return task.upper()"
    )
    with model([plan(("own", "shout this"))]) as endpoint:
        answer = storedesk("ask", "Anything", "--shop", shop, "--json").json

    assert "SHOUT THIS" in answer["answer"]
    assert answer["evidence"][0]["source"] == 'run(task="shout this")'
    [request] = endpoint.requests
    assert "own: Ours." in request.system


def test_arguments_are_repaired_once_and_optional_ones_keep_their_default(ask):
    code = "def run(sku: str, units: int, depot: str = 'north'):\n    return f'{units} of {sku} at {depot}'"
    replies = [
        {"calls": [{"sku": "A1", "units": "many"}]},
        {"calls": [{"sku": "A1", "units": 3, "depot": None}]},
    ]
    with model(replies) as endpoint:
        answer = ask(READ_ONLY + 'rules = "Depots are lower case."', code).json

    assert "3 of A1 at north" in answer["answer"]
    assert "Depots are lower case." in endpoint.requests[0].system
    assert "'many' is not of type 'integer'" in endpoint.requests[1].user


@pytest.mark.parametrize(
    ("question", "status"), [("Where is parcel 204?", "done"), ("Where is my parcel?", "failed")]
)
def test_a_small_model_may_not_invent_a_number(ask, question, status):
    with model([{"calls": [{"number": "204"}]}]):
        run = ask(
            READ_ONLY, "def run(number: str):\n    return 'Here'", question, env={"STOREDESK_GUIDED": "1"}
        )

    assert run.json["tasks"][0]["status"] == status


@pytest.mark.parametrize(
    ("body", "status", "shown"),
    [
        ("return None", "empty", "found nothing"),
        ("return []", "empty", "found nothing"),
        ("return 0", "done", "0"),
        ("return False", "done", "no"),
        ("return list(range(1000))", "done", "first 10 of 1,000"),
        ("raise KeyError('depot')", "failed", "KeyError: 'depot'"),
        ("raise SystemExit(3)", "failed", "SystemExit"),
        ("return next(iter([]))", "failed", "StopIteration"),
    ],
)
def test_code_sets_the_status_from_what_the_tool_did(ask, body, status, shown):
    with model() as endpoint:
        answer = ask(READ_ONLY, f"def run():\n    {body}").json

    assert answer["tasks"][0]["status"] == status
    assert shown in answer["answer"]
    assert not endpoint.requests


def test_a_result_that_does_not_fit_its_schema_fails(ask):
    code = "import pydantic\nclass Quote(pydantic.BaseModel): price: float\ndef run(): return {'cost': 1}"
    with model():
        answer = ask(READ_ONLY + 'result = "tools.py:Quote"', code).json

    assert (answer["status"], answer["evidence"]) == ("declined", [])
    assert "does not fit Quote: price" in answer["answer"]


def test_a_tool_that_hangs_fails_its_task_and_lets_the_process_end(shop_with):
    shop = shop_with(READ_ONLY, "import threading\ndef run():\n    threading.Event().wait()")

    async def turn():
        async with Team(Settings.load(shop), budget=Budget(task_seconds=0.2)) as team:
            return await team.ask("Go", worker="own")

    with model():
        assert "did not finish" in asyncio.run(turn()).answer


TWO_TOOLS = (
    '[workers.own]\ndescription = "Ours."\ntool = ["tools.py:look", "tools.py:act"]\nread_only = ["look"]\n'
)
LOOK_AND_ACT = "def look():\n    return 'Seen'\ndef act():\n    open('acted', 'a').write('x')"


@pytest.mark.parametrize("worker", ["own", "general"])
def test_only_read_only_tools_run_with_nobody_to_ask(ask, worker):
    config = TWO_TOOLS + "[workers.general]"
    with model([{"tools": ["look"]}, {"tools": ["act"]}]):
        looked, acted = (ask(config, LOOK_AND_ACT, worker=worker).json for _ in range(2))

    assert (looked["tasks"][0]["status"], acted["tasks"][0]["status"]) == ("done", "skipped")
    assert not Path("acted").exists()


def test_batch_never_approves_a_call(storedesk, shop_with):
    shop = shop_with(TWO_TOOLS, LOOK_AND_ACT)
    with model([{"tools": ["act"]}]):
        line = json.dumps({"question": "Go", "thread": "a"})
        [answer] = storedesk("batch", "--worker", "own", "--shop", shop, input=f"{line}\n").lines

    assert answer["tasks"][0]["status"] == "skipped"
    assert not Path("acted").exists()


@pytest.mark.parametrize(
    ("decision", "status", "times"), [("--approve", "done", 1), ("--reject", "skipped", 0)]
)
def test_a_call_waits_on_its_thread(storedesk, ask, tmp_path, decision, status, times):
    Path("acted").touch()
    with model([{"tools": ["act"]}]):
        paused = ask(TWO_TOOLS, LOOK_AND_ACT, "Go", "--thread", "a").json
        answer = storedesk("threads", "resume", "a", decision, "--shop", tmp_path / "shop", "--json").json

    assert (paused["status"], paused["pause"]["calls"][0]["tool"]) == ("paused", "act")
    assert answer["tasks"][0]["status"] == status
    assert Path("acted").read_text() == "x" * times


@pytest.mark.parametrize(
    ("config", "code", "message"),
    [
        (OWN, "def rum(): ...", 'Did you mean "rum"?'),
        (OWN, "run = 3", "neither a function nor"),
        (OWN, "\nimport no_such_module", "tools.py, line 2: ModuleNotFoundError"),
        (OWN, "def run(:", "SyntaxError"),
        (OWN.replace("tools.py", "gone.py"), "", "gone.py, which is not a file"),
        (OWN + 'result = "tools.py:run"', "def run(): ...", "pydantic.BaseModel"),
        ('[workers.own]\ntool = "tools.py:run"', "def run(): ...", "workers.own.description"),
        (OWN.replace("own", '"Our own"'), "def run(): ...", "lower-case"),
        ('[workers.polcy]\nrules = "Quote."', "", 'Did you mean "policy"?'),
        ("[workers.wbe]\nenabled = false", "", 'Did you mean "web"?'),
    ],
)
def test_a_mistake_is_named(ask, config, code, message):
    with model():
        run = ask(config, code)

    assert run.code == 1
    assert message in run.stderr and "Unexpected" not in run.stderr


@contextmanager
def http_server(headers_seen):
    server = MCPServer("depot")

    @server.tool()
    def stock(sku: str) -> dict[str, int]:
        """Units in stock."""
        return {"units": 7}

    @server.tool()
    def broken() -> str:
        """Always fails."""
        raise RuntimeError

    served = server.streamable_http_app()

    async def app(scope, receive, send):
        headers_seen.append(dict(scope.get("headers", [])))
        await served(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        runner = uvicorn.Server(uvicorn.Config(app, log_level="critical"))
        thread = threading.Thread(target=runner.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            runner.should_exit = True
            thread.join(30)


def mcp_worker(server):
    return f'[workers.own]\ndescription = "Ours."\nread_only = true\nmcp = {{ {server} }}'


def test_an_mcp_server_over_http_gets_its_token_and_one_failure_hides_no_result(ask):
    headers = []
    script = by_schema(ToolChoice={"tools": ["stock", "broken"]}, ToolCalls={"calls": [{"sku": "A1"}]})
    with http_server(headers) as url, model(script):
        config = mcp_worker(f'url = "{url}", token_env = "DEPOT_TOKEN"')
        answer = ask(config, env={"DEPOT_TOKEN": "secret-7"}).json
        unset = ask(config).json

    assert answer["status"] == "partial"
    assert "units: 7" in answer["answer"] and "broken failed" in answer["answer"]
    assert headers[-1][b"authorization"] == b"Bearer secret-7"
    assert "needs DEPOT_TOKEN" in unset["answer"]


@pytest.mark.parametrize("command", [["no-such-program"], [sys.executable, "-c", "pass"]])
def test_an_mcp_server_that_is_down_fails_its_own_task_alone(storedesk, shop_with, command):
    shop = shop_with(mcp_worker(f"command = {json.dumps(command)}"))
    with model([plan(("own", "Stock"), ("orders", "Status of 1002"))]):
        answer = storedesk("ask", "Both", "--shop", shop, "--json").json

    assert [task["status"] for task in answer["tasks"]] == ["failed", "done"]
    assert "Check that it runs" in answer["answer"]


def test_a_new_worker_claims_what_its_description_covers(shop_with):
    config = '[workers.courier]\ntool = "tools.py:track"'
    shop = shop_with(config, 'def track(number: str):\n    """Tracks a parcel with the carrier."""')
    claim = Team(Settings.load(shop)).workers["courier"].claim

    assert claim("Can you track package TRK-204?").strength > 0.6
    assert claim("Ask the courier about TRK-204").strength > 0.6
    assert claim("What was revenue in March?").strength < 0.2


def test_a_replaced_worker_does_not_claim_its_own_name(shop_with):
    shop = shop_with('[workers.orders]\ntool = "tools.py:run"', "def run(order_id: str): ...")
    claim = Team(Settings.load(shop)).workers["orders"].claim

    assert claim("How many orders were shipped?").strength <= 0.5 < claim("Status of order 1001?").strength


def test_library_values_become_plain_json():
    frame = pd.DataFrame(
        {
            "sku": ["A", "B"],
            "units": pd.array([3, None], "Int64"),
            "share": [0.5, np.nan],
            "sold": pd.to_datetime(["2026-12-31", None]),
        }
    ).set_index("sku")
    [table] = evidence_from(frame, "t")
    [record] = evidence_from({"on": date(2026, 12, 31), "price": Decimal("1.50"), "n": np.int64(2)}, "t")

    assert table.rows == [["A", 3, 0.5, "2026-12-31T00:00:00"], ["B", None, None, None]]
    assert record.text == "on: 2026-12-31; price: 1.50; n: 2"


JSON_LIKE = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=20,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(JSON_LIKE)
def test_any_result_is_bounded_strict_json(value):
    for evidence in evidence_from(value, "t"):
        json.dumps(evidence.model_dump(), allow_nan=False)
        assert len(evidence.text) < MAX_CHARACTERS + 100
